"""One F-curve's keyframes as arrays, which are read and written in bulk."""

from typing import Any

import numpy as np
from bpy.types import FCurve
from numpy.typing import NDArray

from ....motion.bezier import BezierKeys
from ...access import read_array
from ...scene import fcurves
from .channel_keys import STILL

Keyframes = dict[str, NDArray[Any]]  # by attribute of Blender's `Keyframe`: (keys, width)

_FREE_HANDLE, _ALIGNED_HANDLE = 0, 3  # Blender's numbers for those handle types
_HANDLE_TYPES = ("handle_left_type", "handle_right_type")
_SELECTIONS = ("select_control_point", "select_left_handle", "select_right_handle")
_KEYFRAME_ATTRIBUTES = {  # the width and type of each
    "co": (2, np.float32),
    "handle_left": (2, np.float32),
    "handle_right": (2, np.float32),
    "interpolation": (1, np.uint8),
    "easing": (1, np.uint8),
    "type": (1, np.uint8),
    "back": (1, np.float32),
    "amplitude": (1, np.float32),
    "period": (1, np.float32),
    **dict.fromkeys(_SELECTIONS, (1, np.bool_)),
}


def is_still(curve: FCurve) -> bool:
    """Whether a curve has keys and one value throughout."""
    if curve.modifiers or not curve.keyframe_points:
        return False
    parts = ("co", "handle_left", "handle_right")
    values = [read_array(curve.keyframe_points, part, 2)[:, 1] for part in parts]
    return bool(np.ptp(values) < STILL)


def reduce_to_one_key(curve: FCurve, time: float) -> None:
    """Replace the keys of a curve that is still by one on this action frame."""
    key = np.array([[time, curve.keyframe_points[0].co[1]]], np.float32)
    replace_keyframes(curve, {"co": key})


def bezier_keyframes(keys: BezierKeys, index: int, first_time: float, step: float) -> Keyframes:
    """One component's keyframes. The take's frames are `step` apart, from `first_time` on.

    Handles reach a third of the way to the next key, so time runs evenly along each segment.
    """
    points = np.column_stack([first_time + keys.frames * step, keys.values[:, index]])
    thirds = np.diff(keys.frames) / 3
    before, after = np.append(thirds[0], thirds), np.append(thirds, thirds[-1])
    left = np.column_stack([before * step, before * keys.slopes_in[:, index]])
    right = np.column_stack([after * step, after * keys.slopes_out[:, index]])
    interpolations = np.where(np.append(keys.is_straight, False), fcurves.LINEAR, fcurves.BEZIER)
    types = np.where(keys.corners, _FREE_HANDLE, _ALIGNED_HANDLE).astype(np.uint8)[:, None]
    return {
        "co": points.astype(np.float32),
        "handle_left": (points - left).astype(np.float32),
        "handle_right": (points + right).astype(np.float32),
        "interpolation": interpolations.astype(np.uint8)[:, None],
        **dict.fromkeys(_HANDLE_TYPES, types),
        # Blender selects new keys, and the animator's first move would then drag them all.
        **dict.fromkeys(_SELECTIONS, np.zeros(types.shape, bool)),
    }


def read_keyframes(curve: FCurve) -> Keyframes:
    """The curve's keyframes, with free handles: automatic ones would shift with new neighbours."""
    points = curve.keyframe_points
    read = {name: read_array(points, name, *kind) for name, kind in _KEYFRAME_ATTRIBUTES.items()}
    return blank_keyframes(len(points)) | read


def blank_keyframes(count: int) -> Keyframes:
    """Arrays (count, width) for every attribute of a keyframe: zeros, and free handles."""
    blank = {
        name: np.zeros((count, width), dtype)
        for name, (width, dtype) in _KEYFRAME_ATTRIBUTES.items()
    }
    return {name: np.full((count, 1), _FREE_HANDLE, np.uint8) for name in _HANDLE_TYPES} | blank


def replace_keyframes(curve: FCurve, keyframes: Keyframes) -> None:
    """Make the curve play exactly these keyframes. Without handles, Blender computes them."""
    _reset_curve_settings(curve)
    points = curve.keyframe_points
    points.clear()
    points.add(len(keyframes["co"]))
    for attribute, array in keyframes.items():
        points.foreach_set(attribute, array.reshape(-1))
    if "handle_left" not in keyframes:
        points.handles_recalc()


def _reset_curve_settings(curve: FCurve) -> None:
    """Unmute a curve, and remove its extrapolation, sampled points and modifiers."""
    if curve.group and curve.group.mute:
        for neighbour in curve.group.channels:  # the group's other curves must stay silent
            neighbour.mute = True
        curve.group.mute = False
    if curve.mute:
        curve.mute = False
    if curve.extrapolation != "CONSTANT":
        curve.extrapolation = "CONSTANT"
    if curve.sampled_points:
        curve.convert_to_keyframes(*map(round, curve.range()[:]))
    while curve.modifiers:
        curve.modifiers.remove(curve.modifiers[0])
