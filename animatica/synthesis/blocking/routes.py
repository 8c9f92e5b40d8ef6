"""Routes: smooth lines on the ground through a body's goals, along its paths, round obstacles."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ...motion.arrays import Floats, Ints, length
from ...motion.filters import close_gaps, dilate, gaussian_filter, runs
from ...motion.resample import values_at
from ..trajectory import arc_lengths, bearings
from .obstacles import FloorPlan

SPACING = 0.05  # metres between a route's points, for a person
_MAX_POINTS = 20_000  # a longer route has wider gaps
_ON_PATH = 0.05  # metres: a goal that is nearer to a path is on it
_LEAVING_DISTANCE = 0.8  # metres before a goal beside a path at which the route leaves the path
# A route is pushed clear in rounds, each smoothed over a smaller share of its rounding. Smoothing
# spreads a push out, so it is made stronger.
_PUSH_WIDTHS, _PUSH_GAIN = (1.0, 0.6, 0.35, 0.2), 1.5
_CLEARANCE_SLOPE = 0.3  # metres of clearance that a route gains with each metre from a close goal
_DETOUR_MARGIN = 1.0  # metres before and after a blocked part of a path that its detour replaces


@dataclass(frozen=True, eq=False)
class Route:
    """`points` (N, 3) on the ground, about evenly spaced. Those at the `goals` (G,) are exact."""

    points: Floats
    goals: Ints

    @cached_property
    def distances(self) -> Floats:
        """The metres (N,) along the route to each point."""
        return arc_lengths(self.points)

    @cached_property
    def bearings(self) -> Floats:
        """The unwrapped direction (N,) in which it runs at each point, in radians."""
        return bearings(np.gradient(self.points, axis=0), 0.0)


class Guide:
    """A path that the user drew, with the number of the point that the body has `reached`."""

    def __init__(self, points: Floats, size: float) -> None:
        self._points, self._size = evenly_spaced(points, SPACING * size), size
        self.reached = 0
        self.end = self._points[-1]

    def section(self, start: Floats, end: Floats, to_its_end: bool) -> Floats:
        """The points (N, 3) of the path to follow from `start` to `end`, without those two.

        The next section goes on from there.
        """
        first = self.reached
        last = self.reached = len(self._points) - 1 if to_its_end else self._nearest(end)
        points = self._points[first : last + 1]
        leaving, near = round(_LEAVING_DISTANCE / SPACING), _ON_PATH * self._size
        # A body that is beside the path joins it and leaves it at a slant, but walks to its start.
        joins_late = first > 0 and length(points[0] - start) > near
        leaves_early = length(points[-1] - end) > near
        return points[leaving if joins_late else 1 : -leaving if leaves_early else -1]

    def go_back_to(self, position: Floats, earliest: int) -> None:
        """Have the next section start by this position, for a body that did not finish the last."""
        self.reached = earliest
        self.reached = self._nearest(position)

    def _nearest(self, position: Floats) -> int:
        """The point ahead that is nearest to a position. Of two passes by it, the first counts."""
        distances = length(self._points[self.reached :] - position)
        start, stop = runs(distances < distances.min() + 2 * SPACING * self._size)[0]
        return self.reached + start + int(distances[start:stop].argmin())


def evenly_spaced(points: Floats, spacing: float) -> Floats:
    """A polyline (N, 3) with new points, at least two, at about this spacing in metres."""
    distances = arc_lengths(points)
    count = int(np.clip(round(distances[-1] / spacing), 1, _MAX_POINTS)) + 1
    return values_at(distances, points, np.linspace(0, distances[-1], count))


def round_obstacles(line: Floats, floor_plan: FloorPlan, size: float) -> Floats:
    """A polyline (N, 3) with a detour in place of each part that is too near to an obstacle."""
    if not floor_plan.obstacles:
        return line
    if len(line) == 2:
        return np.vstack([line[0], floor_plan.way_round(*line), line[1]])
    line = evenly_spaced(line, SPACING * size)
    blocked = floor_plan.distances(line) < _clearances(line, [0, len(line) - 1], floor_plan) - 1e-6
    parts, done = [], 0
    for start, stop in runs(close_gaps(dilate(blocked, _DETOUR_MARGIN / SPACING), 1)):
        parts += [line[done : start + 1], floor_plan.way_round(line[start], line[stop - 1])]
        done = stop - 1
    return np.concatenate([*parts, line[done:]])


def smooth_route(
    sections: Sequence[Floats], rounding: float, floor_plan: FloorPlan, size: float
) -> Route:
    """The route along polylines (N, 3), of which each starts where the one before it ends.

    Its corners are rounded over about `rounding` metres, but it keeps to the sections' ends and
    clear of obstacles, like an elastic band (Quinlan and Khatib, 1993).
    """
    spaced = [evenly_spaced(section, SPACING * size) for section in sections]
    points = np.concatenate([spaced[0][:1], *(section[1:] for section in spaced)])
    goals = np.cumsum([0, *(len(section) - 1 for section in spaced)])
    places, clearances = points[goals], _clearances(points, goals.tolist(), floor_plan)
    # Where a section has found no way round, pushing its points out would only tear it.
    clearances[dilate(floor_plan.distances(points) < 0, _DETOUR_MARGIN / SPACING)] = -np.inf
    sigma = rounding / (SPACING * size)
    points = gaussian_filter(points, sigma)
    for share in _PUSH_WIDTHS:
        pushes = floor_plan.pushed_out(points, clearances) - points
        points = points + _PUSH_GAIN * gaussian_filter(pushes, share * sigma)
        points = points + _bumps(places - points[goals], goals, 3 * sigma)
    return Route(points, goals[1:])


def _clearances(points: Floats, goals: list[int], floor_plan: FloorPlan) -> Floats:
    """The clearance (N,) that each point needs: less beside a goal that has less itself."""
    distances, own = arc_lengths(points), floor_plan.distances(points[goals])
    near_goals = own + _CLEARANCE_SLOPE * np.abs(distances[:, None] - distances[goals])
    return np.minimum(near_goals.min(axis=1), floor_plan.clearance)


def _bumps(shifts: Floats, goals: Ints, width: float) -> Floats:
    """Offsets (N, 3) that are `shifts` at the `goals`, and fade within `width` points of each."""
    offsets = np.zeros((goals[-1] + 1, 3))
    for number, (first, last) in enumerate(pairwise(goals.tolist())):
        fades = np.arange(last - first + 1) / min(max(width, 1.0), last - first)
        weights = (np.cos(np.pi * np.minimum(fades, 1.0))[:, None] + 1) / 2
        offsets[first : last + 1] = weights * shifts[number] + weights[::-1] * shifts[number + 1]
    return offsets
