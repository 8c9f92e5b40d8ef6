"""Many F-curves at many times, with the values that Blender's own evaluation gives."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from bpy.types import FCurve

from ..motion import resample
from ..motion.arrays import Floats

LINEAR = 1
_ON_A_KEY = 1e-4  # frames: within this, Blender takes the key's own value


def plays(curve: FCurve) -> bool:
    return not (curve.mute or curve.is_empty or (curve.group and curve.group.mute))


def evaluate(curves: Sequence[FCurve], times: Floats) -> Floats:
    """Values (curves, times). Keys are read in bulk; only curved stretches are asked of Blender."""
    values = np.empty((len(curves), len(times)), np.float32)
    by_size = defaultdict(list)
    for row, curve in enumerate(curves):
        simple = curve.extrapolation == "CONSTANT" and not curve.modifiers
        by_size[len(curve.keyframe_points) if simple else 0].append(row)
    for row in by_size.pop(0, ()):
        values[row] = list(map(curves[row].evaluate, times.tolist()))

    for size, members in by_size.items():
        rows = np.array(members)
        keys = np.empty((len(rows), size, 2), np.float32)
        for row, flat in zip(members, keys.reshape(len(rows), -1), strict=True):
            curves[row].keyframe_points.foreach_get("co", flat)
        while len(rows):  # baked animation has the same key times on every curve
            alike = (keys[..., 0] == keys[0, :, 0]).all(axis=1)
            group = [curves[row] for row in rows[alike]]
            values[rows[alike]] = _sharing_times(group, keys[0, :, 0], keys[alike, :, 1], times)
            rows, keys = rows[~alike], keys[~alike]
    return values


def _sharing_times(curves: list[FCurve], frames: Floats, keyed: Floats, times: Floats) -> Floats:
    frames = frames.astype(float)
    before, after, share = resample.bracket(frames, times)
    before = np.where(frames[after] - times < _ON_A_KEY, np.where(share > 0, after, before), before)
    values = keyed[:, before]
    between = np.flatnonzero((before < after) & (times - frames[before] >= _ON_A_KEY))
    if not len(between):
        return values
    low, high = values[:, between], keyed[:, after[between]]
    values[:, between] = low + (high - low) * share[between]
    kinds = np.empty(len(frames), np.uint8)
    for row, curve in enumerate(curves):
        curve.keyframe_points.foreach_get("interpolation", kinds)
        curved = between[kinds[before[between]] != LINEAR]
        if len(curved) and not _is_flat(curve, keyed[row], kinds):
            values[row, curved] = list(map(curve.evaluate, times[curved].tolist()))
    return values


def _is_flat(curve: FCurve, keyed: Floats, kinds: np.ndarray) -> bool:
    """Level keys with level handles, and none of the easing modes that overshoot."""
    if (keyed != keyed[0]).any() or kinds.max() > LINEAR + 1:
        return False
    handles = np.empty((2, len(keyed) * 2), np.float32)
    curve.keyframe_points.foreach_get("handle_left", handles[0])
    curve.keyframe_points.foreach_get("handle_right", handles[1])
    return bool((handles[:, 1::2] == keyed[0]).all())


def key_points(curve: FCurve) -> Floats:
    """(N, 2): each key's frame and value."""
    keys = np.empty(2 * len(curve.keyframe_points), np.float32)
    curve.keyframe_points.foreach_get("co", keys)
    return keys.reshape(-1, 2)
