"""The open scene as a file, through Blender's exporters. They write to a scratch path only."""

import errno
import hashlib
import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
from bpy.types import Image, Object

from ..errors import AnimaticaError
from ..formats.gltf.writing import as_text
from ..outputs import check_room, side_folder
from ..words import count, listed
from .playback import active_curves
from .scene_files import check_support
from .values import bone_in
from .zero_scale import replace_zero_scales


def save_scene(path: Path, kind: str, armature: Object, name: str = "") -> list[str]:
    """Save the open scene as a .blend, or its frames as another format. Returns the notes.

    `path` is a scratch path from `outputs.replacing`, and `name` names the motion in the file.
    """
    check_support(kind)
    name, notes = name or bpy.context.scene.name, []
    visible = armature.visible_get()  # then hidden things, such as bone shapes, are left out
    if kind != "blend":
        for rig in (found for found in bpy.context.scene.objects if found.pose):
            replace_zero_scales(rig)
    try:
        if kind == "blend":
            bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, check_existing=False)
        elif kind == "fbx":
            _export_fbx(path, name, visible)
        elif kind in ("gltf", "glb"):
            _export_gltf(path, kind, name, visible)
        else:
            notes = _export_usd(path)
        check_room(path)
    except OSError as error:
        raise AnimaticaError(f"cannot write the output: {error.strerror}") from error
    except RuntimeError as error:
        raise AnimaticaError(f"cannot write the output: {_cause(error, kind)}") from error
    return notes


def _cause(error: RuntimeError, kind: str) -> str:
    """Why an exporter failed. One that is written in Python reports a whole traceback."""
    lines = [line for line in str(error).splitlines() if line and not line.startswith("Location:")]
    cause = re.sub(r"^(Error: |\w+Error: \[Errno \d+\] )", "", lines[-1])
    # When writing a .blend stops short, Blender reports its failure to delete the file twice.
    if kind == "blend" and cause.endswith(os.strerror(errno.ENOENT)):
        return f"{os.strerror(errno.ENOSPC)}, or the disk failed"
    return cause


def _export_fbx(path: Path, name: str, visible: bool) -> None:
    _show_rest_poses()
    bpy.context.scene.name = name  # FBX names the motion after the scene
    bpy.ops.export_scene.fbx(
        filepath=str(path),
        use_visible=visible,
        add_leaf_bones=False,
        bake_anim_simplify_factor=0.0,
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=False,
    )


def _show_rest_poses() -> None:
    """Without a skin, an FBX rests as the current frame shows: so key one before the range."""
    scene = bpy.context.scene
    frame = scene.frame_start - 2
    for armature in (found for found in scene.objects if found.type == "ARMATURE"):
        for curve in active_curves(armature):
            bone = armature.pose.bones.get(bone_in(curve.data_path) or "")
            channel = bone and bone.bl_rna.properties.get(curve.data_path.rpartition(".")[2])
            if channel and getattr(channel, "is_array", False):
                curve.keyframe_points.insert(frame, channel.default_array[curve.array_index])
    scene.frame_set(frame)


def _export_gltf(path: Path, kind: str, name: str, visible: bool) -> None:
    """As one file, with what the scene plays as its one animation."""
    binary = side_folder(path) / "scene.glb"
    binary.parent.mkdir()
    bpy.ops.export_scene.gltf(
        filepath=str(binary),
        export_format="GLB",
        use_visible=visible,
        export_animation_mode="ACTIVE_ACTIONS",
        export_nla_strips_merged_animation_name=name,
        export_anim_single_armature=False,  # Blender 4.2 would merge every other action in
        export_frame_range=True,
        export_anim_slide_to_zero=True,
        export_optimize_animation_size=False,
        export_def_bones=any(
            o.pose and any(b.constraints for b in o.pose.bones) for o in bpy.data.objects
        ),
    )
    if kind == "gltf":
        path.write_bytes(as_text(binary.read_bytes()))
        binary.unlink()
    else:
        binary.replace(path)


def _export_usd(path: Path) -> list[str]:
    """Export into the side folder, where Blender also puts the textures. Returns the notes."""
    notes = _rename_bones_for_usd()
    folder = side_folder(path)
    folder.mkdir()
    stage = folder / f"scene{path.suffix}"
    with TemporaryDirectory() as copies:
        for image in list(bpy.data.images):
            _name_by_content(image.make_local(), Path(copies))
        bpy.ops.wm.usd_export(
            filepath=str(stage), export_animation=True, export_armatures=True, allow_unicode=True
        )
    stage.replace(path)
    beside = sorted(f.relative_to(folder).as_posix() for f in folder.rglob("*") if f.is_file())
    if beside:
        notes.append(f"It needs {count(len(beside), 'file')} written beside it: {listed(beside)}")
    return notes


def _rename_bones_for_usd() -> list[str]:
    """Give each bone a USD identifier of its own, and return a note of those that changed.

    Blender would give "Arm.L" and "Arm_L" the same one, and the skeleton could not be read back.
    """
    changed = []
    for armature in {found.data for found in bpy.context.scene.objects if found.pose}:
        # Names that are valid already come first, and so stay as they are.
        bones = sorted(armature.bones, key=lambda bone: not bone.name.isidentifier())
        for bone, name in zip(bones, _usd_identifiers([b.name for b in bones]), strict=True):
            if name != bone.name:
                changed.append(f"{bone.name} > {name}")
            if name != _usd_identifier(bone.name):
                bone.name = name
    if not changed:
        return []
    return [f"USD allows only letters, digits and _ in names, so these changed: {listed(changed)}"]


def _usd_identifiers(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in map(_usd_identifier, names):
        while name in taken:
            name += "_"
        taken[name] = None
    return list(taken)


def _usd_identifier(name: str) -> str:
    """The name as Blender's exporter writes it."""
    valid = "".join(letter if f"_{letter}".isidentifier() else "_" for letter in name)
    return valid if valid.isidentifier() else f"_{valid}"


def _name_by_content(image: Image, folder: Path) -> None:
    """Point an image at a copy in `folder` that has a hash of its bytes in its name.

    The exporter keeps that name, so the texture is never mistaken for another file.
    """
    if image.source not in ("FILE", "TILED") or not any(image.size):  # `size` loads it
        return
    if not image.packed_files:
        image.pack()
    tiles = {str(each.tile_number): each.packed_file.data for each in image.packed_files}
    name = Path(bpy.path.basename(image.filepath) or bpy.path.clean_name(image.name))
    digest = hashlib.sha256(b"".join(tiles.values())).hexdigest()[:8]
    copy = str(folder / f"{digest}-{name.stem}{name.suffix or '.' + image.file_format.lower()}")
    for tile, data in tiles.items():
        Path(copy.replace("<UDIM>", tile)).write_bytes(data)
    image.unpack(method="REMOVE")
    image.filepath = copy
