"""`Mover`: writes a body's positions and headings, one move after another."""

from collections.abc import Sequence

import numpy as np

from ...motion.arrays import Floats, Ints, length, smoothstep, wrap_angle
from ...motion.filters import gaussian_filter, rate_limited
from ...motion.resample import values_at
from ..trajectory import StartPlacement, arc_lengths, forward_vectors
from .goals import WALKED_TURN, Goal, end_bearings
from .obstacles import FloorPlan
from .routes import Route, smooth_route
from .timing import FASTEST, Position, RouteTimer, step_seconds, turn_seconds

_TURN_OVERLAP = 0.3  # the share of a turn on the spot that is made while starting or stopping
_LEAD_IN = 0.8  # metres for a person, for which a route runs straight along a mark's heading
_PATH_ROUNDING = 0.1  # metres over which the corners of a drawn path are rounded
_FACING_TIME = 0.8  # seconds in which a body that passes a mark turns to its heading, and back
_MAX_YAW_RATE = 3.5  # radians per second


class Mover:
    """A body on T frames, which have been decided up to `frame`. It stands still on all later ones.

    paces     (T,) the speed in m/s at which it travels on each frame, when it does
    bearings  (T,) the angle from its heading to its travel
    arrivals  the frame on which it got to each goal that it reached
    """

    def __init__(
        self,
        start: StartPlacement,
        paces: Floats,
        bearings: Floats,
        floor_plan: FloorPlan,
        fps: float,
        size: float,
    ) -> None:
        self.paces, self.bearings, self.floor_plan = paces, bearings, floor_plan
        self.fps, self.size = fps, size
        self.positions = np.tile(start.position, (len(paces), 1))
        self.headings = np.full(len(paces), start.heading)
        self.frame = 0
        self.arrivals: dict[Goal, int] = {}

    @property
    def position(self) -> Floats:
        return self.positions[self.frame].copy()

    @property
    def heading(self) -> float:
        return float(self.headings[self.frame])

    def wait_until(self, frame: int) -> None:
        self.frame = max(self.frame, frame)

    def step_to(self, goal: Goal, last: int) -> None:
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
        self, goals: Sequence[Goal], legs: Sequence[Floats], last: int, in_stride: bool
    ) -> Goal | None:
        """Go along polylines to their goals without a stop between, by frame `last` at the latest.

        The body starts at its pace if it is `in_stride` and faces the way. Otherwise it starts from
        rest, and first turns on the spot if it must. If it would have to wait at a goal that it is
        to pass, it does not move, and that goal is returned.
        """
        route, first, final = self._route(goals, legs), self.frame, goals[-1]
        turn_in = float(wrap_angle(route.bearings[0] - self.bearings[first] - self.heading))
        turn_out = 0.0
        if final.stops and final.mark.heading is not None:
            arrival = route.bearings[-1] - self.bearings[min(final.due or last, last)]
            turn_out = float(wrap_angle(final.mark.heading - arrival))
        in_stride = in_stride and abs(turn_in) < WALKED_TURN
        start = Position(first + self._standing_frames(turn_in), 0.0, self.paces[first] * in_stride)
        if start.frame >= last:
            return None
        walked = self._time(route, goals, start, self._standing_frames(turn_out), last)
        for goal in goals:
            wanted = last if goal is final and (goal.due or goal.is_open) else goal.mark.frame
            if not goal.stops and self.arrivals.get(goal, last) < (wanted or 0) - 1:
                for each in goals:
                    self.arrivals.pop(each, None)
                return goal
        reached = final in self.arrivals
        end = min(walked[-1].frame + reached * self._standing_frames(turn_out), last)

        frames = np.arange(first, end + 1)
        along = np.interp(frames, [p.frame for p in walked], [p.distance for p in walked])
        headings = np.interp(along, route.distances, route.bearings) - self.bearings[frames]
        headings = rate_limited(headings[:, None], _MAX_YAW_RATE / self.fps)[:, 0]
        headings = gaussian_filter(headings, 0.1 * self.fps)
        turn_in = float(wrap_angle(headings[0] - self.heading))
        headings += self.heading + turn_in - headings[0]
        headings -= turn_in * (1 - smoothstep((frames - first) / self._turn_frames(turn_in)))
        if reached and final.stops:
            self.arrivals[final] = end
        for goal in goals:
            if goal in self.arrivals and goal.mark.heading is not None:
                headings += self._turn_to(goal, frames, headings)
        self._append(values_at(route.distances, route.points, along)[1:], headings[1:])
        return None

    def _route(self, goals: Sequence[Goal], legs: Sequence[Floats]) -> Route:
        """The smooth route along the legs, which leaves and meets each heading that it can."""
        headings = [self.heading, *(goal.mark.heading for goal in goals)]
        led = []
        for number, (goal, leg) in enumerate(zip(goals, legs, strict=True)):
            if goal.guide is None:
                leg = self._with_lead_in(leg, headings[number], 0.0)
                leg = self._with_lead_in(leg[::-1], headings[number + 1], np.pi)[::-1]
            led.append(leg)
        rounding = 0.25 * self.size + 0.15 * self.paces[self.frame]
        if any(goal.guide for goal in goals):
            rounding = _PATH_ROUNDING * self.size
        return smooth_route(led, rounding, self.floor_plan, self.size)

    def _with_lead_in(self, leg: Floats, heading: float | None, reverse: float) -> Floats:
        """A polyline that starts along a heading, if that is near its own direction and is free."""
        if heading is None:
            return leg
        direction = heading + self.bearings[self.frame] + reverse
        if abs(wrap_angle(direction - end_bearings(leg, self.size)[0])) > WALKED_TURN:
            return leg
        distance = min(_LEAD_IN * self.size, arc_lengths(leg)[1] / 3)
        point = leg[0] + distance * forward_vectors(direction)
        if self.floor_plan.distances(point[None])[0] < self.floor_plan.clearance:
            return leg
        return np.insert(leg, 1, point, axis=0)

    def _time(
        self, route: Route, goals: Sequence[Goal], start: Position, turn_frames: int, last: int
    ) -> list[Position]:
        """The positions from `start` on. Records each arrival, and leaves time for a last turn."""
        halt = last if last < len(self.paces) - 1 else None
        timer = RouteTimer(route, self.paces, goals[-1].stops, halt, self.fps, self.size)
        walked, distances = [start], route.distances[route.goals].tolist()
        for goal, distance in zip(goals, distances, strict=True):
            if goal.due is None and goal is not goals[-1]:
                continue
            hurry = 1.0
            if goal.due is not None:
                due = goal.due - turn_frames * (goal is goals[-1])
                hurry = timer.hurry_for(walked[-1], distance, due, goal.slowest)
                if goal.stops and hurry == goal.slowest:  # it will wait anyway
                    hurry = 1.0
            walked += timer.advance(walked[-1], distance, last, hurry)
        along = np.array([position.distance for position in walked])
        for goal, distance in zip(goals, distances, strict=True):
            if along[-1] > distance - 0.01 * self.size:
                self.arrivals[goal] = walked[int(np.abs(along - distance).argmin())].frame
        return walked

    def _turn_to(self, goal: Goal, frames: Ints, headings: Floats) -> Floats:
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
