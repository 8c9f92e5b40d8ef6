"""Goals: the places that one stretch of segments goes to, and at which of them the body stops."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...motion.arrays import Floats, wrap_angle
from ...motion.resample import values_at
from ..trajectory import arc_lengths, heading_of
from .marks import Mark
from .routes import Guide

SHORT_WAY = 0.8  # metres for a person: a shorter way is stepped sideways or backwards, as it lies
WALKED_TURN = np.radians(45)  # a larger turn at a start or a stop is made on the spot
_NO_WAY = 0.1  # metres: between two goals that are nearer, the body stays where it is
_HALF_STEP = 0.3  # metres, over which a way's direction at its ends is measured
_SHARPEST_CORNER = np.radians(110)  # at a sharper one, the body stops and turns
# As multiples of its own pace, how slowly a body goes rather than arrive early and wait:
SLOWEST_TO_A_FRAME, SLOWEST_TO_AN_END = 0.55, 0.85


@dataclass(frozen=True, eq=False)
class RouteGoal:
    """A place to go to, along a `guide` if there is one.

    mark               the place, with any heading and frame
    index              that mark's number among the shot's; None for a goal that the planner added
    due                the frame on which to be there. None if the body only passes, at its pace
    ends_path          it is the end of its guide
    is_direction_only  the body heads for it, but need not reach it
    stops              the body comes to rest there
    """

    mark: Mark
    index: int | None = None
    due: int | None = None
    guide: Guide | None = None
    ends_path: bool = False
    is_direction_only: bool = False
    stops: bool = False

    @property
    def slowest(self) -> float:
        """The least multiple of its own pace at which the body goes there."""
        return SLOWEST_TO_AN_END if self.mark.frame is None else SLOWEST_TO_A_FRAME


def end_bearings(section: Floats, size: float) -> tuple[float, float]:
    """The directions in radians in which a polyline (N, 3) starts and ends, over half a step."""
    distances = arc_lengths(section)
    near = min(_HALF_STEP * size, distances[-1])
    second, last_but_one = values_at(distances, section, np.array([near, distances[-1] - near]))
    return heading_of(second - section[0]), heading_of(section[-1] - last_but_one)


def is_short(section: Floats, size: float) -> bool:
    """Whether a polyline (N, 3) is too short to be worth turning towards and walking along."""
    return bool(arc_lengths(section)[-1] < SHORT_WAY * size)


def with_stops(
    goals: Sequence[RouteGoal], sections: Sequence[Floats], bearing: float, size: float
) -> list[RouteGoal]:
    """The goals, with `stops` set for each whose corner or heading cannot be taken in stride.

    `sections` has the polyline that leads to each goal, and `bearing` is the gait's, as in `Pace`.
    """
    decided = []
    for goal, section, onward in zip(goals, sections, [*sections[1:], None], strict=True):
        arrival = end_bearings(section, size)[1]
        corner = (
            0.0 if onward is None else float(wrap_angle(end_bearings(onward, size)[0] - arrival))
        )
        stays = any(
            way is not None and arc_lengths(way)[-1] < _NO_WAY * size for way in (section, onward)
        )
        stops = goal.stops or stays or abs(corner) > _SHARPEST_CORNER
        if goal.mark.heading is not None:
            # In passing, the body faces halfway round the corner, give or take a quarter of it.
            askew = wrap_angle(goal.mark.heading + bearing - arrival - corner / 2)
            stops |= bool(abs(askew) + abs(corner) / 4 > WALKED_TURN)
        decided.append(replace(goal, stops=stops))
    return decided
