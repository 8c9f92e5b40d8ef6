"""Bones and objects that are scaled to zero, which is how animators hide them.

A transform with no scale has no rotation, and the bones below it have no length, so a pose can be
neither read from it nor solved through it. Such a scale is set aside while that is done.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import bpy
from bpy.types import FCurve, Object

from ..motion.scaling import STAND_IN, ZERO, full_size, full_size_note
from . import curves, timeline
from .playback import active_curves, strip_curves
from .state import preserved
from .values import Values, bone_in, bone_path, read_values, write_values


@contextmanager
def at_full_size(armature: Object) -> Iterator[list[str]]:
    """Hold at full size each scale channel that reaches zero, on the rig and its parent objects.

    Yields a note that names them, or no note if there are none.
    """
    owners = [armature]
    while owners[-1].parent:
        owners.append(owners[-1].parent)
    found = [(owner, *zero_scales(owner)) for owner in owners]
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
        bpy.context.view_layer.update()  # for the objects' world matrices
        yield [full_size_note(names)]


def replace_zero_scales(owner: Object) -> None:
    """For good, make each zero scale a thousandth of its full size, which hides a part as well.

    Exporters invert the bones' matrices: given a zero, they write nonsense or no motion at all.
    """
    full, zero_curves = zero_scales(owner)
    for curve in zero_curves:
        tiny = STAND_IN * full[curve.data_path][curve.array_index]
        for key in (key for key in curve.keyframe_points if abs(key.co[1]) < abs(tiny)):
            key.co[1] = key.handle_left[1] = key.handle_right[1] = tiny
        curve.update()
    for path, scale in read_values(owner, full).items():
        pairs = zip(scale, full[path], strict=True)
        write_values(owner, {path: [now if abs(now) > ZERO else STAND_IN * f for now, f in pairs]})


def zero_scales(owner: Object) -> tuple[Values, list[FCurve]]:
    """The full size of each scale that is zero now or on a key, and the curves with such keys."""
    scales: Values = {"scale": list(owner.scale[:]), "delta_scale": list(owner.delta_scale[:])}
    for bone in owner.pose.bones if owner.pose else ():
        scales[f"{bone_path(bone.name)}.scale"] = list(bone.scale[:])
    full: Values = {
        path: [1.0 if abs(value) < ZERO else value for value in scale]
        for path, scale in scales.items()
        if min(map(abs, scale)) < ZERO
    }
    zero_curves = []
    for curve in (*active_curves(owner), *strip_curves(owner)):
        path = curve.data_path
        if path in scales and curves.plays(curve) and (size := _full_size(curve)) is not None:
            full[path] = full.get(path) or scales[path]
            full[path][curve.array_index] = size
            zero_curves.append(curve)
    return full, zero_curves


def _full_size(curve: FCurve) -> float | None:
    keys = curves.key_points(curve)
    size = full_size(keys[:, 0], keys[:, 1:])
    return None if size is None else float(size[0])
