"""F-curves read in bulk, with the values that Blender's own evaluation gives."""

import ctypes
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from bpy.types import FCurve

from ...motion import resample
from ...motion.arrays import Floats, Ints
from ..access import read_array

CONSTANT, LINEAR, BEZIER = range(3)  # Blender's numbers for a key's interpolation
_ON_A_KEY = 1e-4  # frames: within this, Blender takes the key's own value
_MANY_KEYS = 32  # from here on, copying a curve's keys from memory is quicker than `foreach_get`
_POINT_OFFSET = 12  # bytes into a key (a `BezTriple`): its left handle's three floats come first


def plays(curve: FCurve) -> bool:
    """Whether the curve has keys, and neither it nor its group is muted."""
    return not (curve.mute or curve.is_empty or (curve.group and curve.group.mute))


def key_points(curve: FCurve) -> Floats:
    """Each key's frame and value, (N, 2)."""
    return _stacked_key_points([curve], len(curve.keyframe_points))[0]


def _stacked_key_points(curves: Sequence[FCurve], key_count: int) -> Floats:
    """The frames and values (C, K, 2) of the keys of curves that all have `key_count` keys."""
    if key_count >= _MANY_KEYS and (keys := _copy_key_points(curves, key_count)) is not None:
        return keys
    keys = np.empty((len(curves), key_count, 2), np.float32)
    for curve, points in zip(curves, keys, strict=True):
        curve.keyframe_points.foreach_get("co", points.reshape(-1))
    return keys


def _copy_key_points(curves: Sequence[FCurve], key_count: int) -> Floats | None:
    """`_stacked_key_points` straight from Blender's memory, or None if that is not as expected.

    `foreach_get` calls a getter for each key, which on baked animation takes longer than all the
    rest of sampling. A curve's keys are one C array, and nothing outside that array is read.
    """
    first, second, last = (curves[0].keyframe_points[key] for key in (0, 1, key_count - 1))
    stride = second.as_pointer() - first.as_pointer()
    is_array = last.as_pointer() - first.as_pointer() == stride * (key_count - 1)
    points = np.empty((len(curves), key_count), np.uint64)  # each holds two float32, as one item
    if not is_array or stride < _POINT_OFFSET + points.itemsize:
        return None
    key_array = ctypes.c_char * (stride * key_count)
    for row, curve in enumerate(curves):
        memory: Any = key_array.from_address(curve.keyframe_points[0].as_pointer())
        points[row] = np.ndarray(key_count, np.uint64, memory, _POINT_OFFSET, (stride,))
    keys = points.view(np.float32).reshape(len(curves), key_count, 2)
    return keys if keys[0, [0, -1]].tolist() == [list(first.co[:]), list(last.co[:])] else None


def densest_key_frames(curves: Iterable[FCurve]) -> Floats:
    """The key frames (N,) of the curve with the most keys. Empty if there are no curves."""
    return max((key_points(curve)[:, 0] for curve in curves), key=len, default=np.empty(0))


def evaluate(curves: Sequence[FCurve], times: Floats) -> Floats:
    """The curves' values (C, T) at action frames (T,). Blender is asked only where it must be."""
    values = np.empty((len(curves), len(times)), np.float32)
    rows_by_key_count = defaultdict(list)
    for row, curve in enumerate(curves):
        only_keys = curve.extrapolation == "CONSTANT" and not curve.modifiers
        if only_keys and (key_count := len(curve.keyframe_points)):
            rows_by_key_count[key_count].append(row)
        else:
            values[row] = list(map(curve.evaluate, times.tolist()))

    for key_count, members in rows_by_key_count.items():
        rows = np.array(members)
        keys = _stacked_key_points([curves[row] for row in members], key_count)
        key_frames, key_values = keys[..., 0].copy(), keys[..., 1].copy()
        while len(rows):  # baked animation has the same key frames on every curve
            alike = (key_frames == key_frames[0]).all(axis=1)
            group = [curves[row] for row in rows[alike].tolist()]
            values[rows[alike]] = _evaluate_group(group, key_frames[0], key_values[alike], times)
            rows, key_frames, key_values = rows[~alike], key_frames[~alike], key_values[~alike]
    return values


def _evaluate_group(
    curves: list[FCurve], key_frames: Floats, key_values: Floats, times: Floats
) -> Floats:
    """Values (C, T) of curves that share their `key_frames` (K,) and have `key_values` (C, K)."""
    key_frames = key_frames.astype(float)
    before, after, fraction = resample.bracket(key_frames, times)
    on_next_key = (key_frames[after] - times < _ON_A_KEY) & (fraction > 0)
    before = np.where(on_next_key, after, before)
    values = key_values.take(before, axis=1)
    between = np.flatnonzero((before < after) & (times - key_frames[before] >= _ON_A_KEY))
    if not len(between):
        return values
    low, high = values[:, between], key_values[:, after[between]]
    values[:, between] = low + (high - low) * fraction[between]
    interpolations = np.empty(len(key_frames), np.uint8)
    for row, curve in enumerate(curves):
        curve.keyframe_points.foreach_get("interpolation", interpolations)
        curved = between[interpolations[before[between]] != LINEAR]
        if len(curved) and not _is_flat(curve, key_values[row], interpolations):
            values[row, curved] = list(map(curve.evaluate, times[curved].tolist()))
    return values


def _is_flat(curve: FCurve, key_values: Floats, interpolations: Ints) -> bool:
    """Whether the curve has one value throughout: level keys and handles, and no easing mode."""
    if (key_values != key_values[0]).any() or interpolations.max() > BEZIER:
        return False
    return all(
        (read_array(curve.keyframe_points, side, 2)[:, 1] == key_values[0]).all()
        for side in ("handle_left", "handle_right")
    )
