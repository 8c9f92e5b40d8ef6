"""Makes the action of a looping take cyclic, with its travel adding up from round to round."""

import numpy as np
from bpy.types import FCurve

from ....motion import Clip, quat
from ....motion.arrays import GROUND, Y, length
from ....motion.blending import yaw_between
from ....notes import warning
from ....progress import Steps
from .keyframes import is_still
from .writer import ActionWriter

_CLOSED = np.radians(1.0)  # a joint that is turned farther from its first pose opens the loop
_TRAVELS = 5e-4  # metres: a location that ends farther from where it starts adds up
_ON_THE_SPOT = 0.01  # metres: a loop that covers less ground does not climb either


def checked_loop(take: Clip) -> Clip:
    """The take, with a note if it cannot repeat smoothly. If it does not close, it is no `loop`."""
    if not take.loop:
        return take
    if len(take) < 3:
        return take.replace(loop=False)
    turn, changes = _turn(take), quat.mul(take.rotations[-1], quat.inv(take.rotations[0]))
    changes[0] = quat.mul(quat.about(Y, -turn), changes[0])
    if quat.angle(changes).max() > _CLOSED:
        text = "The loop's last pose is not its first, so its action is not cyclic"
        return take.replace(loop=False).noting(warning("loop_opened", text))
    if abs(turn) <= _CLOSED:
        return take
    degrees = abs(float(np.degrees(turn)))
    text = (
        f"The loop turns by {degrees:.0f}°, which F-curves cannot add up, "
        "so each round starts where the first does"
    )
    return take.noting(warning("loop_turns", text, figures={"angle_deg": degrees}))


def make_cyclic(
    writer: ActionWriter, take: Clip, keyed: set[str], metres_per_unit: float
) -> Steps[None]:
    """Have every curve repeat over the take's frames. Those not `keyed` are first cut to those.

    `metres_per_unit` is the unit of the bones' locations.
    """
    # In a turn, the hips and each IK handle end at offsets of their own, and would drift apart.
    covers_ground = length((take.root_positions[-1] - take.root_positions[0]) * GROUND)
    travels = covers_ground > _ON_THE_SPOT and abs(_turn(take)) <= _CLOSED
    for curve in writer.playing_curves():
        if curve.data_path not in keyed:
            writer.cut_to_the_take(curve)
        if not is_still(curve):
            unit = 1.0 if curve.data_path == "location" else metres_per_unit
            is_travel = curve.data_path in keyed and _travel(curve) * unit > _TRAVELS
            _add_cycles_modifier(curve, adds_up=bool(travels and is_travel))
        yield


def _turn(take: Clip) -> float:
    """The angle in radians by which the root's heading ends away from where it starts."""
    return float(yaw_between(take.rotations[0, 0], take.rotations[-1, 0]))


def _travel(curve: FCurve) -> float:
    """How far a location's last key is from its first. Any other channel has no travel."""
    if not curve.data_path.endswith("location"):
        return 0.0
    return abs(curve.keyframe_points[-1].co[1] - curve.keyframe_points[0].co[1])


def _add_cycles_modifier(curve: FCurve, adds_up: bool) -> None:
    modifier = curve.modifiers.new("CYCLES")
    for side in ("mode_before", "mode_after"):
        setattr(modifier, side, "REPEAT_OFFSET" if adds_up else "REPEAT")
