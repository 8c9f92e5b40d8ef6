"""Goals: the places that one stretch of segments goes to, and at which of them the body stops."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...motion.arrays import Floats, wrap_angle
from ..trajectory import arc_lengths
from .marks import Mark
from .routes import Guide

SHORT_LEG = 0.8  # metres for a person: a shorter way is stepped sideways or backwards, as it lies
WALKED_TURN = np.radians(45)  # a larger turn at a start or a stop is made on the spot
_SAME_PLACE = 0.1  # metres: between two goals that are nearer, the body stays where it is
_SHARPEST_CORNER = np.radians(110)  # at a sharper one, the body stops and turns
# As multiples of its own pace, how slowly a body goes rather than arrive early and wait:
SLOWEST_TO_A_FRAME, SLOWEST_TO_AN_END = 0.55, 0.85


@dataclass(frozen=True, eq=False)
class Goal:
    """A place to go to, along a `guide` if there is one.

    mark       the place, with any heading and frame
    index      the number of that mark among the shot's; None for a goal that the planner added
    due        the frame on which to be there. None if the body only passes, at its own pace
    ends_path  it is the end of its guide
    is_open    it only gives a direction to go in, and need not be reached
    stops      the body comes to rest there
    """

    mark: Mark
    index: int | None = None
    due: int | None = None
    guide: Guide | None = None
    ends_path: bool = False
    is_open: bool = False
    stops: bool = False

    @property
    def slowest(self) -> float:
        """The least multiple of its own pace at which the body goes there."""
        return SLOWEST_TO_AN_END if self.mark.frame is None else SLOWEST_TO_A_FRAME


def end_bearings(leg: Floats, size: float) -> tuple[float, float]:
    """The directions in radians in which a polyline (N, 3) starts and ends, over half a step."""
    distances = arc_lengths(leg)
    near = min(0.3 * size, distances[-1])
    second, last_but_one = (
        np.array([np.interp(distance, distances, axis) for axis in leg.T])
        for distance in (near, distances[-1] - near)
    )
    (x, _, z), (end_x, _, end_z) = second - leg[0], leg[-1] - last_but_one
    return float(np.arctan2(x, z)), float(np.arctan2(end_x, end_z))


def is_short(leg: Floats, size: float) -> bool:
    """Whether a polyline (N, 3) is too short to be worth turning towards and walking along."""
    return bool(arc_lengths(leg)[-1] < SHORT_LEG * size)


def with_stops(
    goals: Sequence[Goal], legs: Sequence[Floats], bearing: float, size: float
) -> list[Goal]:
    """The goals, with `stops` set for each whose corner or heading cannot be taken in stride.

    `legs` has the polyline that leads to each goal, and `bearing` is the gait's, as in `Pace`.
    """
    decided = []
    for goal, leg, onward in zip(goals, legs, [*legs[1:], None], strict=True):
        arrival = end_bearings(leg, size)[1]
        corner = (
            0.0 if onward is None else float(wrap_angle(end_bearings(onward, size)[0] - arrival))
        )
        stays = any(
            way is not None and arc_lengths(way)[-1] < _SAME_PLACE * size for way in (leg, onward)
        )
        stops = goal.stops or stays or abs(corner) > _SHARPEST_CORNER
        if goal.mark.heading is not None:
            askew = wrap_angle(goal.mark.heading + bearing - arrival - corner / 2)
            stops |= bool(abs(askew) + abs(corner) / 4 > WALKED_TURN)
        decided.append(replace(goal, stops=stops))
    return decided
