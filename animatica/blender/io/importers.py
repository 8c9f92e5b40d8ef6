"""Opening files with Blender, which replaces the open scene, and finding the rig in them.

A file's `kind` is its format's name in the table of formats, such as "blend", "fbx" or "glb".
"""

from collections.abc import Set
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Action, Object

from ...errors import AnimaticaError
from ...files import record_inputs
from ...formats.rates import COMMON_RATES
from ...motion import Clip, Skeleton
from ...notes import Note, warning
from ...words import listed
from .. import access, compat
from ..access import current_scene
from ..builder import add_armature
from ..scene import playback, timeline
from ..scene.channels import bone_name_in
from ..scene.fcurves import densest_key_frames, key_points

RATE_UNKNOWN_PROPERTY = "animatica_rate_unknown"  # on a scene whose file's rate could not be read
_FBX_HEAD_BYTES = 4096  # an ASCII FBX names itself within these, after any comments
_MIN_SLIDE = 0.01  # of the parent bone's length: location keys that vary less do not slide a bone
_ON_A_FRAME = 0.01  # frames: a key this near a whole frame is on it


def open_scene(path: Path, kind: str, trust_scripts: bool) -> None:
    """Replace the open scene with a file's. A .blend's scripts run only with `trust_scripts`."""
    check_support(kind)
    try:
        if kind == "blend":
            assert bpy.context.preferences
            bpy.context.preferences.filepaths.use_scripts_auto_execute = trust_scripts
            bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=trust_scripts)
            return
        _open_empty_scene()
        if kind == "fbx":
            result = _import_fbx(path)
        elif kind == "usd":
            result = bpy.ops.wm.usd_import(filepath=str(path))
        else:
            result = bpy.ops.import_scene.gltf(filepath=str(path), import_pack_images=False)
    except RuntimeError as error:
        lines = [line for line in str(error).splitlines() if line.strip()]
        cause = lines[0].removeprefix("Error: ")
        if any("Traceback" in line for line in lines):
            cause = "it is damaged or cut short, or Blender's importer fails on it"
        raise AnimaticaError(f"Blender cannot read it: {cause}") from error
    if "FINISHED" not in result:
        raise AnimaticaError("Blender cannot read it: it is damaged or cut short")
    if kind == "usd":
        record_inputs(compat.usd_dependencies(path))
        if rate := compat.usd_rate(path):
            timeline.set_rate(current_scene(), rate)
        else:
            current_scene()[RATE_UNKNOWN_PROPERTY] = True


def new_scene(clip: Clip) -> tuple[Object, Skeleton, list[Note]]:
    """Replace the open scene with one at the clip's rate that has only an armature for it.

    Returns the armature, the skeleton with its joints named as the bones are, and notes.
    """
    _open_empty_scene()
    scene = current_scene()
    scene.name = clip.name or scene.name
    timeline.set_rate(scene, clip.fps)
    armature, skeleton = add_armature(clip.skeleton, "Armature")
    if not (shortened := [name for name in clip.skeleton.names if name not in skeleton.names]):
        return armature, skeleton, []
    text = f"Shortened names that are too long for Blender: {listed(shortened)}"
    return armature, skeleton, [warning("names_shortened", text, joints=shortened)]


def check_support(kind: str) -> None:
    """Refuse a format that this build of Blender can neither import nor export."""
    if kind == "usd" and not compat.HAS_USD:
        raise AnimaticaError("this Blender was built without USD; use one from blender.org")


def _open_empty_scene() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def _import_fbx(path: Path) -> Set[str]:
    """Import a binary FBX with Blender's Python importer, and an ASCII one with its newer one.

    Returns the operator's result.
    """
    with path.open("rb") as file:
        head = file.read(_FBX_HEAD_BYTES)
    if head.startswith(b"Kaydara FBX Binary") or b"FBX" not in head:
        result = bpy.ops.import_scene.fbx(filepath=str(path), use_image_search=False)
        _snap_keys_to_frames(current_scene().render.fps_base)
        return result
    if not compat.READS_ASCII_FBX:
        raise AnimaticaError("an ASCII FBX needs Blender 4.5 or newer; or save it as binary")
    return bpy.ops.wm.fbx_import(filepath=str(path))


def _snap_keys_to_frames(fps_base: float) -> None:
    """Rescale actions whose keys are `fps_base` frames apart, so that they are one frame apart.

    The FBX importer forgets `fps_base`, so keys at 29.97 fps end up 1.001 frames apart.
    """
    if fps_base == 1:
        return
    for action in bpy.data.actions:
        curves = playback.object_curves(action)
        steps = np.diff(densest_key_frames(curves))
        if len(steps) and abs(np.median(steps) - fps_base) < abs(np.median(steps) - 1):
            for curve in curves:
                keys = key_points(curve)
                keys[:, 0] = np.round((keys[:, 0] - 1) / fps_base + 1, 3)
                curve.keyframe_points.foreach_set("co", keys.ravel())
                curve.update()


def ignored_slides(armature: Object) -> list[str]:
    """The bones whose location keys do nothing, because the FBX importer has connected them."""
    names: list[str] = []
    for curve in playback.active_curves(armature):
        bone = access.armature_data(armature).bones.get(bone_name_in(curve.data_path))
        if bone and bone.parent and bone.use_connect and curve.data_path.endswith(".location"):
            values = key_points(curve)[:, 1]
            if len(values) and np.ptp(values) > _MIN_SLIDE * bone.parent.length:
                names.append(bone.name)
    return list(dict.fromkeys(names))


def has_bones() -> bool:
    """Whether any armature in the open file has a bone."""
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
    candidates = in_scene or everywhere
    candidates = [o for o in candidates if playback.is_animated(o)] or candidates
    if len(candidates) == 1:
        return candidates[0]
    active = access.view_layer().objects.active
    if active is None or active not in candidates:
        names = listed(o.name for o in candidates)
        raise AnimaticaError(f"it has several armatures, {names}; choose with --armature")
    return active


def named_actions(armature: Object, kind: str) -> dict[str, Action]:
    """The rig's actions, by the names they have in the file."""
    track_names = {}
    if kind in ("gltf", "glb"):
        # Before 4.4 the importer adds the object's name to an action's, but not to its track's.
        tracks = access.nla_tracks(armature)
        track_names = {strip.action: track.name for track in tracks for strip in track.strips}
    return {track_names.get(a, a.name): a for a in playback.actions_for(armature)}


def key_rate(armature: Object, action: Action) -> float | None:
    """A common frame rate at which all the action's keys fall on whole frames, or None."""
    frames = densest_key_frames(playback.curves_for(armature, action))
    if len(frames) < 2:
        return None
    seconds = (frames - frames[0]) / timeline.scene_rate(current_scene())
    for rate in sorted(COMMON_RATES, key=lambda rate: (rate != 24, not rate.is_integer())):
        whole = np.rint(seconds * rate)
        if np.abs(seconds * rate - whole).max() < _ON_A_FRAME and np.diff(whole).min() >= 1:
            return float(rate)
    return None
