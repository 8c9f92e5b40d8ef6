"""The open scene as a file, through Blender's exporters. They write to a scratch path only."""

import errno
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Action, Object

from ...errors import AnimaticaError
from ...formats import json_fields as js
from ...formats.engines import GameEngine
from ...formats.gltf.document import Document
from ...formats.gltf.document_copy import DocumentCopy
from ...formats.gltf.writer import take_extras
from ...notes import Note, warning
from ...outputs import check_room, side_folder
from ...words import listed
from ..access import active_action, armature_data, current_scene, pose_bones, scene_armatures
from ..baking.keys.keyframes import is_still
from ..baking.keys.markers import marked_footsteps
from ..builder import MAX_NAME_BYTES
from ..scene.channels import bone_name_in, bone_path
from ..scene.playback import active_curves, curves_for
from ..scene.timeline import scene_rate
from ..scene.zero_scale import replace_zero_scales
from . import take_tracks, textures
from .importers import check_support
from .usd_export import export_usd

Takes = Mapping[str, Action | None]  # by their names in the file


def save_scene(
    path: Path,
    kind: str,
    armature: Object,
    takes: Takes | None = None,
    engine: GameEngine | None = None,
    are_own_takes: bool = True,
) -> list[Note]:
    """Save the open scene as a .blend, or export it. Returns the notes.

    `path` is a scratch path from `outputs.replacing`. A lone take is whatever the scene plays over
    its frame range. Several are actions of the armature, each over its own range. If they
    `are_own_takes`, and not another rig's, the animation of shape keys and props goes with them.
    """
    takes = takes or {current_scene().name: active_action(armature)}
    check_support(kind)
    notes = []
    if kind != "blend":
        missing = [image for image in textures.material_images() if not textures.has_pixels(image)]
        notes += textures.left_out_notes(missing, "their files are missing")
        for rig in scene_armatures():
            replace_zero_scales(rig)
        if len(takes) > 1:
            take_tracks.put_on_tracks(
                armature, {name: each for name, each in takes.items() if each}
            )
    try:
        if kind == "blend":
            bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, check_existing=False)
        elif kind == "fbx":
            notes += _export_fbx(path, armature, takes, engine)
        elif kind in ("gltf", "glb"):
            _export_gltf(path, kind, armature, takes, are_own_takes)
        else:
            notes += export_usd(path)
        check_room(path)
    except OSError as error:
        raise AnimaticaError(f"cannot write the output: {error.strerror}") from error
    except RuntimeError as error:
        raise AnimaticaError(f"cannot write the output: {_failure_cause(error, kind)}") from error
    return notes


def _failure_cause(error: RuntimeError, kind: str) -> str:
    """Why an exporter failed, in one line. Those written in Python report a whole traceback."""
    lines = [line for line in str(error).splitlines() if line and not line.startswith("Location:")]
    cause = re.sub(r"^(Error: |\w+Error: \[Errno \d+\] )", "", lines[-1])
    # When writing a .blend stops short, Blender reports its failure to delete the file twice.
    if kind == "blend" and cause.endswith(os.strerror(errno.ENOENT)):
        return f"{os.strerror(errno.ENOSPC)}, or the disk failed"
    return cause


def _export_fbx(
    path: Path, armature: Object, takes: Takes, engine: GameEngine | None
) -> list[Note]:
    """Export an FBX with its textures inside it. Returns notes on what it cannot hold."""
    name, first = next(iter(takes.items()))
    if len(takes) > 1 and first:
        take_tracks.play_a_copy(armature, first)  # to key the rest pose in
    _go_to_rest_pose()
    current_scene().name = name  # FBX names a lone take after the scene
    conventions: dict[str, Any] = {}
    if engine:  # the file states the scene's unit, so that no node is scaled
        conventions["apply_scale_options"] = "FBX_SCALE_ALL"
    if engine and engine.fbx_up == "z":
        conventions |= {"axis_up": "Z", "axis_forward": "Y"}
    fbx = side_folder(path) / "textures.fbx"  # the textures' paths in it are named after the file
    fbx.parent.mkdir()
    with textures.textures_as_files():
        bpy.ops.export_scene.fbx(
            filepath=str(fbx),
            use_visible=armature.visible_get(),  # which leaves out bone shapes and the like
            add_leaf_bones=False,
            bake_anim_simplify_factor=0.0,
            bake_anim_use_all_actions=False,
            bake_anim_use_nla_strips=len(takes) > 1,
            path_mode="COPY",
            embed_textures=True,
            **conventions,
        )
        images = list(filter(textures.has_pixels, textures.material_images()))
    written = fbx.replace(path).read_bytes()
    lost = [image for image in images if os.fsencode(Path(image.filepath).name) not in written]
    notes = textures.left_out_notes(lost, "FBX holds only those wired straight into the shader")
    if cut := [name for name in takes if len(name.encode()) > MAX_NAME_BYTES]:
        text = f"Blender cuts names to {MAX_NAME_BYTES} bytes, which shortens {listed(cut)}"
        notes.append(warning("takes_renamed", text))
    return notes


def _go_to_rest_pose() -> None:
    """Key every armature's rest pose on a frame before the scene's range, and go to that frame.

    Without a skin, an FBX takes its rest pose from the current frame.
    """
    scene = current_scene()
    frame = scene.frame_start - 2
    for armature in scene_armatures():
        for curve in active_curves(armature):
            bone = pose_bones(armature).get(bone_name_in(curve.data_path))
            channel = bone and bone.bl_rna.properties.get(curve.data_path.rpartition(".")[2])
            if channel and getattr(channel, "is_array", False):
                curve.keyframe_points.insert(frame, channel.default_array[curve.array_index])
    scene.frame_set(frame)


def _export_gltf(
    path: Path, kind: str, armature: Object, takes: Takes, are_own_takes: bool
) -> None:
    """Export one self-contained glTF or GLB, with an animation for each take."""
    binary = side_folder(path) / "scene.glb"
    binary.parent.mkdir()
    has_controls = any(
        o.pose and any(b.constraints for b in o.pose.bones) for o in bpy.data.objects
    )
    if has_controls:
        _keep_moving_roots(armature, takes)
    bpy.ops.export_scene.gltf(
        filepath=str(binary),
        export_format="GLB",
        use_visible=armature.visible_get(),  # which leaves out bone shapes and the like
        export_animation_mode="ACTIONS" if len(takes) > 1 else "ACTIVE_ACTIONS",
        export_nla_strips_merged_animation_name=next(iter(takes)),
        export_anim_single_armature=False,  # Blender 4.2 would merge every other action in
        export_frame_range=len(takes) == 1,
        export_anim_slide_to_zero=True,
        export_optimize_animation_size=False,
        export_def_bones=has_controls,
    )
    document = Document(binary.read_bytes())
    binary.unlink()
    _label_animations(document, takes, are_own_takes)
    copy = DocumentCopy(document, binary.parent)
    path.write_bytes((copy.as_json() if kind == "gltf" else copy.as_glb()).data)


def _keep_moving_roots(armature: Object, takes: Takes) -> None:
    """Count a control rig's root bone among its deform bones, if any take moves that bone."""
    curves = (
        curve for action in takes.values() if action for curve in curves_for(armature, action)
    )
    moving = {curve.data_path for curve in curves if not is_still(curve)}
    for bone in armature_data(armature).bones:
        is_root = bone.parent is None and any(each.use_deform for each in bone.children_recursive)
        if is_root and bone_path(bone.name, "location") in moving:
            bone.use_deform = True


def _label_animations(document: Document, takes: Takes, are_own_takes: bool) -> None:
    """Put the takes' animations first, with their names, rate and footsteps.

    Of several takes, each also gets the channels of any other animation of its name, such as its
    shape keys'. The rest follow. All that is left out unless they `are_own_takes`.
    """
    animations, scene = document.all("animations"), current_scene()
    others: dict[str, js.Json] = {}
    if len(takes) > 1:
        others = {animation["name"]: animation for animation in animations}
        animations = [_pop_animation(others, name, action) for name, action in takes.items()]
    for animation, (name, action) in zip(animations, takes.items(), strict=False):
        frames = scene.frame_start, scene.frame_end
        if action and len(takes) > 1:
            frames = round(action.frame_range[0]), round(action.frame_range[1])
        steps = marked_footsteps(action, *frames) if action else []
        animation |= {"name": name, "extras": take_extras(steps, scene_rate(scene))}
        if are_own_takes and (namesake := others.pop(name, None)):
            first = len(animation["samplers"])
            animation["samplers"] += namesake["samplers"]
            animation["channels"] += [
                channel | {"sampler": first + channel["sampler"]}
                for channel in namesake["channels"]
            ]
    if animations:
        document.json["animations"] = animations + (list(others.values()) if are_own_takes else [])


def _pop_animation(by_name: dict[str, js.Json], take: str, action: Action | None) -> js.Json:
    """Remove and return a take's animation, which is named after the take's action."""
    if action is None or action.name not in by_name:
        raise AnimaticaError(f"Blender's glTF exporter left out the take {take!r}")
    return by_name.pop(action.name)
