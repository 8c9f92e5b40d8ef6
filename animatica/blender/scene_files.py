"""Opening files with Blender, which replaces the open scene, and finding the rig in them."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object, Scene

from ..errors import AnimaticaError
from ..files import record_inputs
from ..formats.rates import COMMON
from ..motion import Clip
from ..words import listed
from . import compat, timeline
from .building import add_clip
from .curves import key_points
from .playback import actions_for, active_curves, live_strips, slot_for
from .values import bone_in

RATE_UNKNOWN = "animatica_rate_unknown"
_FBX_HEAD_BYTES = 4096  # an ASCII FBX names itself within these, after any comments


def open_scene(path: Path, kind: str, trust_scripts: bool) -> None:
    """`kind` is a name from the table of formats."""
    check_support(kind)
    try:
        if kind == "blend":
            bpy.context.preferences.filepaths.use_scripts_auto_execute = trust_scripts
            bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=trust_scripts)
            return
        empty_scene()
        if kind == "fbx":
            result = _import_fbx(path)
        elif kind == "usd":
            result = bpy.ops.wm.usd_import(filepath=str(path), import_materials=False)
        else:
            result = bpy.ops.import_scene.gltf(filepath=str(path), import_pack_images=False)
    except RuntimeError as error:
        lines = [line for line in str(error).splitlines() if line.strip()]
        crashed = any("Traceback" in line for line in lines)
        cause = lines[0].removeprefix("Error: ")
        if crashed:
            cause = "it is damaged or cut short, or Blender's importer fails on it"
        raise AnimaticaError(f"Blender cannot read it: {cause}") from error
    if "FINISHED" not in result:
        raise AnimaticaError("Blender cannot read it: it is damaged or cut short")
    if kind == "usd":
        record_inputs(compat.usd_dependencies(path))
    if kind == "usd" and (rate := compat.usd_rate(path)):
        set_rate(bpy.context.scene, rate)
    elif kind == "usd":
        bpy.data.scenes[0][RATE_UNKNOWN] = True


def _import_fbx(path: Path) -> Any:
    """Import a binary FBX with Blender's Python importer, and an ASCII one with its newer one."""
    with path.open("rb") as file:
        head = file.read(_FBX_HEAD_BYTES)
    if head.startswith(b"Kaydara FBX Binary") or b"FBX" not in head:
        result = bpy.ops.import_scene.fbx(filepath=str(path), use_image_search=False)
        _undo_rate_drift(bpy.context.scene.render.fps_base)
        return result
    if not compat.READS_ASCII_FBX:
        raise AnimaticaError("an ASCII FBX needs Blender 4.5 or newer; or save it as binary")
    return bpy.ops.wm.fbx_import(filepath=str(path))


def _undo_rate_drift(base: float) -> None:
    """The FBX importer forgets `fps_base`, so keys at 29.97 fps end up 1.001 frames apart."""
    for action in bpy.data.actions if base != 1 else ():
        curves = [curve for slot in compat.slots(action) for curve in compat.curves(action, slot)]
        steps = np.diff(max((key_points(curve)[:, 0] for curve in curves), key=len, default=[0]))
        if len(steps) and abs(np.median(steps) - base) < abs(np.median(steps) - 1):
            for curve in curves:
                keys = key_points(curve)
                keys[:, 0] = np.round((keys[:, 0] - 1) / base + 1, 3)
                curve.keyframe_points.foreach_set("co", keys.ravel())
                curve.update()


def check_support(kind: str) -> None:
    if kind == "usd" and not bpy.app.build_options.usd:
        raise AnimaticaError("this Blender was built without USD; use one from blender.org")


def ignored_slides(armature: Object) -> list[str]:
    """Bones whose location keys do nothing, because the FBX importer has connected them."""
    found = []
    for curve in active_curves(armature):
        bone = armature.data.bones.get(bone_in(curve.data_path) or "")
        if bone and bone.use_connect and curve.data_path.endswith(".location"):
            keys = key_points(curve)
            found += [bone.name] * bool(
                len(keys) and np.ptp(keys[:, 1]) > 0.01 * bone.parent.length
            )
    return list(dict.fromkeys(found))


def empty_scene() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def has_bones() -> bool:
    return any(armature.bones for armature in bpy.data.armatures)


def has_actions() -> bool:
    return bool(bpy.data.actions)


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
    frames = max((key_points(curve)[:, 0] for curve in curves), key=len, default=np.zeros(1))
    if len(frames) < 2:
        return None
    seconds = (frames - frames[0]) / timeline.scene_rate(bpy.context.scene)
    for rate in sorted(COMMON, key=lambda rate: (rate != 24, not rate.is_integer())):
        steps = np.diff(np.rint(seconds * rate))
        if np.abs(seconds * rate - np.rint(seconds * rate)).max() < 0.01 and steps.min() >= 1:
            return float(rate)
    return None


def show_range(scene: Scene, action: Action) -> None:
    """Make the scene's frame range the action's."""
    scale = timeline.time_scale(scene)
    scene.frame_start, scene.frame_end = (round(frame / scale) for frame in action.frame_range)


def set_rate(scene: Scene, fps: float) -> None:
    scene.render.fps = max(round(fps), 1)
    scene.render.fps_base = scene.render.fps / fps


def new_scene(clip: Clip) -> list[str]:
    """Replace the open scene with just this clip, at its own rate, from frame 1. Returns notes."""
    empty_scene()
    scene = bpy.context.scene
    scene.name = clip.name or scene.name
    set_rate(scene, clip.fps)
    armature = add_clip(clip, "Armature", start=1)
    show_range(scene, armature.animation_data.action)
    changed = [name for name in clip.skeleton.names if name not in armature.data.bones]
    return [f"Shortened names that are too long for Blender: {listed(changed)}"] * bool(changed)
