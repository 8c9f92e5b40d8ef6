"""The open scene as a file, through Blender's exporters. They write to a scratch path only."""

import errno
import hashlib
import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import numpy as np
from bpy.types import Image, Object

from ...errors import AnimaticaError
from ...formats.gltf.writer import glb_to_gltf
from ...notes import Note, info, warning
from ...outputs import check_room, side_folder
from ...words import count, listed
from ..access import armature_data, current_scene, pose_bones
from ..scene.channels import bone_name_in
from ..scene.playback import active_curves
from ..scene.zero_scale import replace_zero_scales
from .importers import check_support


def save_scene(path: Path, kind: str, armature: Object, name: str = "") -> list[Note]:
    """Save the open scene as a .blend, or its frames as another format. Returns the notes.

    `path` is a scratch path from `outputs.replacing`, and `name` names the motion in the file.
    """
    check_support(kind)
    name, notes = name or current_scene().name, []
    # Leave out hidden things, such as bone shapes, unless the rig is one of them.
    visible_only = armature.visible_get()
    if kind != "blend":
        for rig in _armatures():
            replace_zero_scales(rig)
    try:
        if kind == "blend":
            bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, check_existing=False)
        elif kind == "fbx":
            _export_fbx(path, name, visible_only)
        elif kind in ("gltf", "glb"):
            _export_gltf(path, kind, name, visible_only)
        else:
            notes = _export_usd(path)
        check_room(path)
    except OSError as error:
        raise AnimaticaError(f"cannot write the output: {error.strerror}") from error
    except RuntimeError as error:
        raise AnimaticaError(f"cannot write the output: {_failure_cause(error, kind)}") from error
    return notes


def _armatures() -> list[Object]:
    return [each for each in current_scene().objects if each.pose]


def _failure_cause(error: RuntimeError, kind: str) -> str:
    """Why an exporter failed, in one line. Those written in Python report a whole traceback."""
    lines = [line for line in str(error).splitlines() if line and not line.startswith("Location:")]
    cause = re.sub(r"^(Error: |\w+Error: \[Errno \d+\] )", "", lines[-1])
    # When writing a .blend stops short, Blender reports its failure to delete the file twice.
    if kind == "blend" and cause.endswith(os.strerror(errno.ENOENT)):
        return f"{os.strerror(errno.ENOSPC)}, or the disk failed"
    return cause


def _export_fbx(path: Path, name: str, visible_only: bool) -> None:
    """Export the scene's frames as an FBX with one take, called `name`."""
    _go_to_rest_pose()
    current_scene().name = name  # FBX names the motion after the scene
    bpy.ops.export_scene.fbx(
        filepath=str(path),
        use_visible=visible_only,
        add_leaf_bones=False,
        bake_anim_simplify_factor=0.0,
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=False,
    )


def _go_to_rest_pose() -> None:
    """Key every armature's rest pose on a frame before the scene's range, and go to that frame.

    Without a skin, an FBX takes its rest pose from the current frame.
    """
    scene = current_scene()
    frame = scene.frame_start - 2
    for armature in _armatures():
        for curve in active_curves(armature):
            bone = pose_bones(armature).get(bone_name_in(curve.data_path))
            channel = bone and bone.bl_rna.properties.get(curve.data_path.rpartition(".")[2])
            if channel and getattr(channel, "is_array", False):
                curve.keyframe_points.insert(frame, channel.default_array[curve.array_index])
    scene.frame_set(frame)


def _export_gltf(path: Path, kind: str, name: str, visible_only: bool) -> None:
    """Export one self-contained glTF or GLB, with what the scene plays as its one animation."""
    binary = side_folder(path) / "scene.glb"
    binary.parent.mkdir()
    bpy.ops.export_scene.gltf(
        filepath=str(binary),
        export_format="GLB",
        use_visible=visible_only,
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
        path.write_bytes(glb_to_gltf(binary.read_bytes()))
        binary.unlink()
    else:
        binary.replace(path)


def _export_usd(path: Path) -> list[Note]:
    """Export a USD by way of the side folder, where Blender puts the textures. Returns notes."""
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
        text = f"It needs {count(len(beside), 'file')} written beside it: {listed(beside)}"
        notes.append(info("side_files", text, figures={"files": len(beside)}))
    return notes


def _rename_bones_for_usd() -> list[Note]:
    """Give each bone a USD identifier of its own, and return a note of those that changed.

    Blender would give "Arm.L" and "Arm_L" the same one, and the skeleton could not be read back.
    """
    renamed = []
    for armature in set(map(armature_data, _armatures())):
        taken = set()
        # Names that are valid already come first, and so stay as they are.
        for bone in sorted(armature.bones, key=lambda bone: not bone.name.isidentifier()):
            name = _usd_identifier(bone.name)
            while name in taken:
                name += "_"
            taken.add(name)
            if name != bone.name:
                renamed.append((bone.name, name))
            if name != _usd_identifier(bone.name):
                bone.name = name
    if not renamed:
        return []
    changes = listed(f"{old} > {new}" for old, new in renamed)
    text = f"USD allows only letters, digits and _ in names, so these changed: {changes}"
    return [warning("usd_names_changed", text, joints=[old for old, _ in renamed])]


def _usd_identifier(name: str) -> str:
    """The name as Blender's USD exporter writes it, with "_" for each invalid character."""
    valid = "".join(letter if f"_{letter}".isidentifier() else "_" for letter in name)
    return valid if valid.isidentifier() else f"_{valid}"


def _name_by_content(image: Image, folder: Path) -> None:
    """Point an image at a copy in `folder` that has a hash of its bytes in its name.

    The exporter keeps that name, so the texture is never mistaken for another file.
    """
    if image.source not in ("FILE", "TILED") or not np.any(np.array(image.size)):  # loads it
        return
    if not image.packed_files:
        image.pack()
    tiles = {
        str(each.tile_number): each.packed_file.data
        for each in image.packed_files
        if each.packed_file
    }
    name = Path(bpy.path.basename(image.filepath) or bpy.path.clean_name(image.name))
    digest = hashlib.sha256(b"".join(tiles.values())).hexdigest()[:8]
    copy = str(folder / f"{digest}-{name.stem}{name.suffix or '.' + image.file_format.lower()}")
    for tile, data in tiles.items():
        Path(copy.replace("<UDIM>", tile)).write_bytes(data)
    image.unpack(method="REMOVE")
    image.filepath = copy
