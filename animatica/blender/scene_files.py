"""Files that only Blender can read or write. Opening one replaces the open scene."""

import os
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object, Scene

from ..errors import AnimaticaError
from ..motion import Clip
from ..words import listed
from . import compat, timeline
from .building import add_clip
from .playback import actions_for, active_curves, live_strips, slot_for


def open_scene(path: Path, kind: str, trust_scripts: bool) -> None:
    """`kind` is a name from the table of formats."""
    try:
        if kind == "blend":
            bpy.context.preferences.filepaths.use_scripts_auto_execute = trust_scripts
            bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=trust_scripts)
            return
        empty_scene()
        if kind == "fbx":
            result = bpy.ops.import_scene.fbx(filepath=str(path), use_image_search=False)
        elif kind == "usd":
            result = bpy.ops.wm.usd_import(filepath=str(path), import_materials=False)
        else:
            result = bpy.ops.import_scene.gltf(filepath=str(path), import_pack_images=False)
    except RuntimeError as error:
        lines = [line for line in str(error).splitlines() if line.strip()]
        crashed = any("Traceback" in line for line in lines)
        cause = "it is damaged or cut short" if crashed else lines[0].removeprefix("Error: ")
        raise AnimaticaError(f"Blender cannot read it: {cause}") from error
    if "FINISHED" not in result:
        raise AnimaticaError("Blender cannot read it: it is damaged or cut short")


def empty_scene() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def save_blend(path: Path) -> None:
    """A copy of the open file. The open file keeps its own name."""
    try:
        bpy.ops.wm.save_as_mainfile(filepath=os.path.abspath(path), copy=True, check_existing=False)
    except RuntimeError as error:
        raise AnimaticaError(
            f"Blender cannot save it: {str(error).removeprefix('Error: ')}"
        ) from error


def choose_armature(name: str | None) -> Object:
    """The armature of that name, else the only one, the only animated one, or the active one."""
    everywhere = [o for o in bpy.data.objects if o.type == "ARMATURE" and o.users_scene]
    in_scene = [o for o in everywhere if bpy.context.scene in o.users_scene]
    if not everywhere:
        raise AnimaticaError("there is no armature in it")
    if name is not None:
        for armature in in_scene + everywhere:
            if armature.name == name:
                return armature
        raise AnimaticaError(
            f"there is no armature {name!r}; it has {listed(o.name for o in everywhere)}"
        )
    found = in_scene or everywhere
    found = [o for o in found if active_curves(o) or live_strips(o)] or found
    active: Any = bpy.context.view_layer.objects.active
    if len(found) > 1 and active not in found:
        raise AnimaticaError(
            f"it has several armatures, {listed(o.name for o in found)}; choose with --armature"
        )
    return found[0] if len(found) == 1 else active


def named_actions(armature: Object, kind: str) -> dict[str, Action]:
    """The rig's actions, by the names they have in the file."""
    tracks = armature.animation_data.nla_tracks if armature.animation_data else ()
    # Before 4.4 the glTF importer adds the object's name to an action's, but not to its track's.
    stashed = (
        {s.action: t.name for t in tracks for s in t.strips} if kind in ("gltf", "glb") else {}
    )
    return {stashed.get(action, action.name): action for action in actions_for(armature)}


def key_rate(armature: Object, action: Action) -> float | None:
    """The rate of an action whose evenly spaced keys fall between the scene's frames."""
    curves: Any = compat.curves(action, slot_for(armature, action)[0])
    points = max((curve.keyframe_points for curve in curves), key=len, default=())
    if len(points) < 2:
        return None
    keys = np.empty(2 * len(points), np.float32)
    points.foreach_get("co", keys)
    seconds = (keys[::2] - keys[0]) / timeline.scene_rate(bpy.context.scene)
    for rate in (24, 30, 25, 60, 50, 48, 120, 100, 30 / 1.001, 24 / 1.001, 60 / 1.001):
        steps = np.diff(np.rint(seconds * rate))
        if np.abs(seconds * rate - np.rint(seconds * rate)).max() < 0.01 and steps.min() >= 1:
            return float(rate)
    return None


def show_range(scene: Scene, action: Action) -> None:
    """Make the scene's frame range the action's."""
    scale = timeline.time_scale(scene)
    scene.frame_start, scene.frame_end = (round(frame / scale) for frame in action.frame_range)


def new_scene(clip: Clip) -> None:
    """Replace the open scene with one that holds just this clip, at its own rate, from frame 1."""
    empty_scene()
    scene = bpy.context.scene
    scene.render.fps = max(round(clip.fps), 1)
    scene.render.fps_base = scene.render.fps / clip.fps
    armature = add_clip(clip, "Armature", start=1)
    show_range(scene, armature.animation_data.action)
