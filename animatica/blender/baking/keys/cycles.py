"""Makes the action of a looping take cyclic, with its travel adding up from round to round."""

import numpy as np
from bpy.types import FCurve

from ....motion import Clip, quat
from ....motion.blending import yaw_between
from ....notes import Note, warning
from ....progress import Steps
from ...scene import fcurves
from .keyframes import ActionWriter, is_still

_CLOSED = np.radians(1.0)  # a joint that is turned farther from its first pose opens the loop
_TRAVELS = 5e-4  # metres: a location that ends farther from where it starts adds up


def loop_notes(take: Clip) -> tuple[bool, list[Note]]:
    """Whether a take is to get a cyclic action, and notes on why a loop cannot repeat smoothly."""
    if not take.loop or len(take) < 3:
        return False, []
    first, last = take.rotations[[0, -1]]
    if quat.angle(quat.mul(last[1:], quat.inv(first[1:]))).max(initial=0.0) > _CLOSED:
        text = "The loop's last pose is not its first, so its action is not cyclic"
        return False, [warning("loop_opened", text)]
    if (turn := abs(float(yaw_between(first[0], last[0])))) > _CLOSED:
        text = (
            f"The loop turns by {np.degrees(turn):.0f}°, which F-curves cannot add up, "
            "so each round starts facing as the first does"
        )
        return True, [warning("loop_turns", text, figures={"angle_deg": float(np.degrees(turn))})]
    return True, []


def make_cyclic(writer: ActionWriter, keyed: set[str], metres_per_unit: float) -> Steps[None]:
    """Have every curve repeat over the take's frames. Those not `keyed` are first cut to those.

    `metres_per_unit` is the unit of the bones' locations.
    """
    for path, index in [(curve.data_path, curve.array_index) for curve in writer.curves()]:
        curve = writer.curves().find(path, index=index)
        if path not in keyed and fcurves.plays(curve):
            writer.cut_to_the_take(curve)
        if fcurves.plays(curve) and not is_still(curve):
            unit = 1.0 if path == "location" else metres_per_unit
            _add_cycles_modifier(curve, adds_up=_travel(curve) * unit > _TRAVELS)
        yield


def _travel(curve: FCurve) -> float:
    """How far a location's last key is from its first. Any other channel has no travel."""
    if not curve.data_path.endswith("location"):
        return 0.0
    return abs(curve.keyframe_points[-1].co[1] - curve.keyframe_points[0].co[1])


def _add_cycles_modifier(curve: FCurve, adds_up: bool) -> None:
    modifier = curve.modifiers.new("CYCLES")
    for side in ("mode_before", "mode_after"):
        setattr(modifier, side, "REPEAT_OFFSET" if adds_up else "REPEAT")
