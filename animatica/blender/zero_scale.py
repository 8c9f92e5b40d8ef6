"""Bones and objects that are scaled to zero, which is how animators hide them.

A transform with no scale has no rotation, and the bones below it have no length, so a pose can be
neither read from it nor solved through it. Such a scale is set aside while that is done.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
from bpy.types import FCurve, Object

from ..words import listed
from . import curves, timeline
from .playback import active_curves, strip_curves
from .state import preserved
from .values import Values, bone_in, bone_path, read_values, write_values

_ZERO = 1e-6
_NEARLY_ZERO = 1.001e-3  # of a curve's largest key: 0.001 is a common stand-in for 0


@contextmanager
def at_full_size(armature: Object) -> Iterator[list[str]]:
    """Hold at full size each scale channel that reaches zero, on the rig and its parent objects.

    Yields a note that names them, or no note if there are none.
    """
    owners = [armature]
    while owners[-1].parent:
        owners.append(owners[-1].parent)
    found = [(owner, *_zero_scales(owner)) for owner in owners]
    names = [bone_in(path) or owner.name for owner, scales, _ in found for path in scales]
    if not names:
        yield []
        return
    with preserved(timeline.scene_of(armature)), ExitStack() as undo:
        for owner, scales, zero_curves in found:
            for curve in zero_curves:
                curve.mute = True
                undo.callback(setattr, curve, "mute", False)
            undo.callback(write_values, owner, read_values(owner, scales))
            write_values(owner, scales)
        yield [f"The scale of {listed(names)} reaches 0, so the motion is taken at full size"]


def _zero_scales(owner: Object) -> tuple[Values, list[FCurve]]:
    """The full size of each scale that is zero now or on a key, and the curves with such keys."""
    scales: Values = {"scale": list(owner.scale[:])}
    for bone in owner.pose.bones if owner.pose else ():
        scales[f"{bone_path(bone.name)}.scale"] = list(bone.scale[:])
    full: Values = {
        path: [1.0 if abs(value) < _ZERO else value for value in scale]
        for path, scale in scales.items()
        if min(map(abs, scale)) < _ZERO
    }
    zero_curves = []
    for curve in (*active_curves(owner), *strip_curves(owner)):
        path = curve.data_path
        if path in scales and curves.plays(curve) and (size := _full_size(curve)) is not None:
            full.setdefault(path, scales[path])[curve.array_index] = size
            zero_curves.append(curve)
    return full, zero_curves


def _full_size(curve: FCurve) -> float | None:
    """The key that is farthest in time from any zero key, or None if the curve has no zero key.

    The largest key would not do, since a scale often overshoots next to the zero.
    """
    keys = np.empty(2 * len(curve.keyframe_points), np.float32)
    curve.keyframe_points.foreach_get("co", keys)
    frames, sizes = keys[::2], np.abs(keys[1::2])
    is_zero = sizes <= max(_ZERO, _NEARLY_ZERO * sizes.max(initial=0.0))
    if not is_zero.any():
        return None
    if is_zero.all():
        return 1.0
    zeros = np.concatenate([[-np.inf], frames[is_zero], [np.inf]])
    after = np.searchsorted(zeros, frames)
    distances = np.minimum(zeros[after] - frames, frames - zeros[after - 1])
    return float(keys[1::2][distances.argmax()])
