"""Bones and objects that are scaled to zero, which is how animators hide them.

A transform with no scale has no rotation, and the bones below it have no length, so a pose can be
neither read from it nor solved through it. Such a scale is set aside while that is done.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from bpy.types import FCurve, Object

from ...motion.rigid import HIDDEN_SCALE, ZERO_SCALE, full_size, full_size_note
from ...notes import Note
from ..access import view_layer
from . import fcurves, timeline
from .channels import Values, bone_name_in, bone_path, read_values, write_values
from .playback import active_curves, live_strips, strip_curves
from .state import restoring_frame


@contextmanager
def at_full_size(armature: Object) -> Iterator[list[Note]]:
    """Hold at full size each scale channel that reaches zero, on the rig and its parent objects.

    Yields a note that names them, or no note if there are none.
    """
    owners = [armature]
    while parent := owners[-1].parent:
        owners.append(parent)
    found = [(owner, *zero_scales(owner)) for owner in owners]
    names = [bone_name_in(path) or owner.name for owner, scales, _ in found for path in scales]
    if not names:
        yield []
        return
    with restoring_frame(timeline.scene_of(armature)), ExitStack() as undo:
        for owner, full_scales, zero_curves in found:
            for curve in zero_curves:
                curve.mute = True
                undo.callback(setattr, curve, "mute", False)
            undo.callback(write_values, owner, read_values(owner, full_scales))
            write_values(owner, full_scales)
        view_layer().update()  # for the objects' world matrices
        yield [full_size_note(names)]


def replace_zero_scales(owner: Object) -> None:
    """Permanently make each zero scale a thousandth of its full size, which also hides a part.

    Exporters invert the bones' matrices: given a zero, they write nonsense or no motion at all.
    """
    full_scales, zero_curves = zero_scales(owner)
    for curve in zero_curves:
        tiny = HIDDEN_SCALE * full_scales[curve.data_path][curve.array_index]
        for key in curve.keyframe_points:
            if abs(key.co[1]) < abs(tiny):
                key.co[1] = key.handle_left[1] = key.handle_right[1] = tiny
        curve.update()
    for path, scale in read_values(owner, full_scales).items():
        pairs = zip(scale, full_scales[path], strict=True)
        nonzero = [
            current if abs(current) > ZERO_SCALE else HIDDEN_SCALE * full for current, full in pairs
        ]
        write_values(owner, {path: nonzero})


def zero_scales(owner: Object) -> tuple[Values, list[FCurve]]:
    """The full size of each scale that is zero now or on a key, and the curves with such keys."""
    scales: Values = {"scale": list(owner.scale[:]), "delta_scale": list(owner.delta_scale[:])}
    if owner.pose:
        scales |= {bone_path(bone.name, "scale"): list(bone.scale[:]) for bone in owner.pose.bones}
    full_scales: Values = {
        path: [1.0 if abs(value) < ZERO_SCALE else value for value in scale]
        for path, scale in scales.items()
        if min(map(abs, scale)) < ZERO_SCALE
    }
    zero_curves = []
    for curve in (*active_curves(owner), *strip_curves(live_strips(owner))):
        path = curve.data_path
        if path in scales and fcurves.plays(curve):
            keys = fcurves.key_points(curve)
            if (size := full_size(keys[:, 0], keys[:, 1:])) is not None:
                full_scales.setdefault(path, scales[path])
                full_scales[path][curve.array_index] = float(size[0])
                zero_curves.append(curve)
    return full_scales, zero_curves
