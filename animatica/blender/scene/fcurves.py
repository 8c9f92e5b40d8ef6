"""F-curves read in bulk, with the values that Blender's own evaluation gives."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from bpy.types import FCurve

from ...motion import resample
from ...motion.arrays import Floats, Ints
from ..access import read_array

CONSTANT, LINEAR, BEZIER = range(3)  # Blender's numbers for a key's interpolation
_ON_A_KEY = 1e-4  # frames: within this, Blender takes the key's own value


def plays(curve: FCurve) -> bool:
    """Whether the curve has keys, and neither it nor its group is muted."""
    return not (curve.mute or curve.is_empty or (curve.group and curve.group.mute))


def key_points(curve: FCurve) -> Floats:
    """Each key's frame and value, (N, 2)."""
    return read_array(curve.keyframe_points, "co", 2)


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
        keys = np.empty((len(rows), key_count, 2), np.float32)
        for row, flat in zip(members, keys.reshape(len(rows), -1), strict=True):
            curves[row].keyframe_points.foreach_get("co", flat)
        while len(rows):  # baked animation has the same key frames on every curve
            alike = (keys[..., 0] == keys[0, :, 0]).all(axis=1)
            group = [curves[row] for row in rows[alike]]
            values[rows[alike]] = _evaluate_group(group, keys[0, :, 0], keys[alike, :, 1], times)
            rows, keys = rows[~alike], keys[~alike]
    return values


def _evaluate_group(
    curves: list[FCurve], key_frames: Floats, key_values: Floats, times: Floats
) -> Floats:
    """Values (C, T) of curves that share their `key_frames` (K,) and have `key_values` (C, K)."""
    key_frames = key_frames.astype(float)
    before, after, fraction = resample.bracket(key_frames, times)
    on_next_key = (key_frames[after] - times < _ON_A_KEY) & (fraction > 0)
    before = np.where(on_next_key, after, before)
    values = key_values[:, before]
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
