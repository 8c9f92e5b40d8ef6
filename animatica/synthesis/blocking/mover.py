"""`Mover`: writes a body's positions and headings, one move after another."""

from collections.abc import Sequence

import numpy as np

from ...motion.arrays import Floats, Ints, length, smoothstep, wrap_angle
from ...motion.filters import gaussian_filter, rate_limited
from ...motion.resample import values_at
from ..trajectory import StartPlacement, arc_lengths, forward_vectors
from .goals import WALKED_TURN, RouteGoal, end_bearings
from .obstacles import FloorPlan
from .routes import Route, smooth_route
from .timing import FASTEST, MAX_YAW_RATE, RouteState, RouteTimer, step_seconds, turn_seconds

_TURN_OVERLAP = 0.3  # the share of a turn on the spot that is made while starting or stopping
_LEAD_IN = 0.8  # metres for a person, for which a route runs straight along a mark's heading
_PATH_ROUNDING = 0.1  # metres over which the corners of a drawn path are rounded
_FACING_TIME = 0.8  # seconds in which a body that passes a mark turns to its heading, and back
_ROUNDING, _ROUNDING_TIME = 0.25, 0.15  # other corners: over so many metres, plus seconds of travel


class Mover:
    """A body on T frames, which have been decided up to `frame`. It stands still on all later ones.

    speeds    (T,) the speed in m/s at which it travels on each frame, when it does
    bearings  (T,) the angle from its heading to its travel
    arrivals  the frame on which it got to each goal that it reached
    """

    def __init__(
        self,
        start: StartPlacement,
        speeds: Floats,
        bearings: Floats,
        floor_plan: FloorPlan,
        fps: float,
        size: float,
    ) -> None:
        self.speeds, self.bearings, self.floor_plan = speeds, bearings, floor_plan
        self.fps, self.size = fps, size
        self.positions = np.tile(start.position, (len(speeds), 1))
        self.headings = np.full(len(speeds), start.heading)
        self.frame = 0
        self.arrivals: dict[RouteGoal, int] = {}

    @property
    def position(self) -> Floats:
        return self.positions[self.frame].copy()

    @property
    def heading(self) -> float:
        return float(self.headings[self.frame])

    def wait_until(self, frame: int) -> None:
        self.frame = max(self.frame, frame)

    def step_to(self, goal: RouteGoal, last: int) -> None:
        """Step and turn at once to a goal nearby, by frame `last`; to a timed one just in time."""
        shift, mark = goal.mark.position - self.position, goal.mark
        turn = 0.0 if mark.heading is None else float(wrap_angle(mark.heading - self.heading))
        needed = self.fps * max(step_seconds(float(length(shift)), self.size), turn_seconds(turn))
        if mark.frame is not None:
            self.wait_until(mark.frame - round(needed))
        due = last if mark.frame is None else mark.frame
        frames = int(np.clip(due - self.frame, np.ceil(needed / FASTEST), np.ceil(needed)))
        if frames:
            # A move that does not fit is cut short, so that the body still ends at rest.
            fitting = min(frames, last - self.frame)
            weights = smoothstep(np.arange(1, fitting + 1) / max(fitting, 1)) * fitting / frames
            self._append(self.position + weights[:, None] * shift, self.heading + weights * turn)
            if fitting < frames:
                return
        self.arrivals[goal] = self.frame

    def travel(
        self, goals: Sequence[RouteGoal], sections: Sequence[Floats], last: int, in_stride: bool
    ) -> RouteGoal | None:
        """Go along polylines to their goals without a stop between, as far as frame `last` allows.

        The body starts at its pace if it is `in_stride` and faces the way. Otherwise it starts from
        rest, and first turns on the spot if it must. If it would have to wait at a goal that it is
        to pass, it does not move, and that goal is returned.
        """
        route, final = self._route(goals, sections), goals[-1]
        turn_in = float(wrap_angle(route.bearings[0] - self.bearings[self.frame] - self.heading))
        turn_out = 0.0
        if final.stops and final.mark.heading is not None:
            arrival = route.bearings[-1] - self.bearings[last if final.due is None else final.due]
            turn_out = float(wrap_angle(final.mark.heading - arrival))
        speed = self.speeds[self.frame] if in_stride and abs(turn_in) < WALKED_TURN else 0.0
        start = RouteState(self.frame + self._standing_frames(turn_in), 0.0, speed)
        if start.frame >= last:
            return None
        walked, arrivals = self._time(route, goals, start, self._standing_frames(turn_out), last)
        if early := _first_early_goal(goals, arrivals, last):
            return early
        end = walked[-1].frame
        if final in arrivals and final.stops:
            end = arrivals[final] = min(end + self._standing_frames(turn_out), last)
        self.arrivals |= arrivals

        frames = np.arange(self.frame, end + 1)
        along = np.interp(frames, [s.frame for s in walked], [s.distance for s in walked])
        headings = self._headings_along(route, along, frames)
        for goal in arrivals:
            if goal.mark.heading is not None:
                headings += self._turn_to(goal, frames, headings)
        self._append(values_at(route.distances, route.points, along)[1:], headings[1:])
        return None

    def _headings_along(self, route: Route, along: Floats, frames: Ints) -> Floats:
        """The headings of a body so many metres `along` a route, turning from its present one."""
        headings = np.interp(along, route.distances, route.bearings) - self.bearings[frames]
        headings = rate_limited(headings[:, None], MAX_YAW_RATE / self.fps)[:, 0]
        headings = gaussian_filter(headings, 0.1 * self.fps)
        turn = float(wrap_angle(headings[0] - self.heading))
        turned = smoothstep((frames - self.frame) / self._turn_frames(turn))
        return self.heading + turn * turned + headings - headings[0]

    def _route(self, goals: Sequence[RouteGoal], sections: Sequence[Floats]) -> Route:
        """The smooth route along the sections, which leaves and meets each heading that it can."""
        headings = [self.heading, *(goal.mark.heading for goal in goals)]
        led = []
        for number, (goal, section) in enumerate(zip(goals, sections, strict=True)):
            if goal.guide is None:
                section = self._with_lead_in(section, headings[number], 0.0)
                section = self._with_lead_in(section[::-1], headings[number + 1], np.pi)[::-1]
            led.append(section)
        rounding = _ROUNDING * self.size + _ROUNDING_TIME * self.speeds[self.frame]
        if any(goal.guide for goal in goals):
            rounding = _PATH_ROUNDING * self.size
        return smooth_route(led, rounding, self.floor_plan, self.size)

    def _with_lead_in(self, section: Floats, heading: float | None, reverse: float) -> Floats:
        """A polyline that starts along a heading, if that is near its own direction and is free."""
        if heading is None:
            return section
        direction = heading + self.bearings[self.frame] + reverse
        if abs(wrap_angle(direction - end_bearings(section, self.size)[0])) > WALKED_TURN:
            return section
        distance = min(_LEAD_IN * self.size, arc_lengths(section)[1] / 3)
        point = section[0] + distance * forward_vectors(direction)
        if self.floor_plan.distances(point[None])[0] < self.floor_plan.clearance:
            return section
        return np.insert(section, 1, point, axis=0)

    def _time(
        self,
        route: Route,
        goals: Sequence[RouteGoal],
        start: RouteState,
        turn_frames: int,
        last: int,
    ) -> tuple[list[RouteState], dict[RouteGoal, int]]:
        """The states from `start` on, and the frame of each arrival. A last turn is left time."""
        halt = last if last < len(self.speeds) - 1 else None
        timer = RouteTimer(route, self.speeds, goals[-1].stops, halt, self.fps, self.size)
        walked, distances = [start], route.distances[route.goals].tolist()
        for goal, distance in zip(goals, distances, strict=True):
            if goal.due is None and goal is not goals[-1]:
                continue
            hurry = 1.0
            if goal.due is not None:
                due = goal.due - turn_frames if goal is goals[-1] else goal.due
                hurry = timer.hurry_for(walked[-1], distance, due, goal.slowest)
                if goal.stops and hurry == goal.slowest:  # it will wait anyway
                    hurry = 1.0
            walked += timer.advance(walked[-1], distance, last, hurry)
        along, arrivals = np.array([state.distance for state in walked]), {}
        for goal, distance in zip(goals, distances, strict=True):
            if along[-1] > distance - 0.01 * self.size:
                arrivals[goal] = walked[int(np.abs(along - distance).argmin())].frame
        return walked, arrivals

    def _turn_to(self, goal: RouteGoal, frames: Ints, headings: Floats) -> Floats:
        """The angles to add to the headings on these frames, to have a goal's own on arrival."""
        assert goal.mark.heading is not None
        arrival = self.arrivals[goal]
        turn = float(wrap_angle(goal.mark.heading - headings[arrival - self.frame]))
        span = self._turn_frames(turn) if goal.stops else _FACING_TIME * self.fps
        span = max(min(span, arrival - self.frame), 1)
        return turn * (1 - smoothstep(np.abs(frames - arrival) / span))

    def _turn_frames(self, angle: float) -> float:
        return max(turn_seconds(angle) * self.fps, 1.0)

    def _standing_frames(self, angle: float) -> int:
        """The frames for which the body stays on its spot, to turn so far at a start or stop."""
        if abs(angle) < WALKED_TURN:
            return 0
        return round((1 - _TURN_OVERLAP) * self._turn_frames(angle))

    def _append(self, positions: Floats, headings: Floats) -> None:
        """Decide the next frames. The body stands at the last of them from then on."""
        if len(positions):
            first, self.frame = self.frame + 1, self.frame + len(positions)
            self.positions[first:], self.headings[first:] = positions[-1], headings[-1]
            self.positions[first : self.frame + 1] = positions
            self.headings[first : self.frame + 1] = headings


def _first_early_goal(
    goals: Sequence[RouteGoal], arrivals: dict[RouteGoal, int], last: int
) -> RouteGoal | None:
    """The first goal that is passed before its frame, or for the final one before frame `last`."""
    for goal in goals:
        wanted = goal.mark.frame
        if goal is goals[-1] and (goal.due is not None or goal.is_direction_only):
            wanted = last
        if wanted is not None and not goal.stops and arrivals.get(goal, last) < wanted - 1:
            return goal
    return None
