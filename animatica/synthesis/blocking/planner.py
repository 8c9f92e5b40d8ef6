"""Plans the blocking of a shot: each stretch of segments goes to its goals, or stands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...motion.arrays import Floats, length
from ...motion.filters import gaussian_filter
from ...notes import Note
from ..trajectory import StartPlacement, forward_vectors
from .goals import Goal, end_bearings, is_short, with_stops
from .marks import Mark, PacedSegment, assign_segments, first_frames, in_playing_order, stretches
from .misses import goal_miss, obstacle_misses
from .mover import Mover
from .obstacles import FloorPlan, Obstacle
from .routes import Guide, round_obstacles
from .timing import STEPPING_SPEED

CLEARANCE = 0.38  # metres from a person's root to an obstacle: the shoulders and a swinging arm
_SAME_PLACE = 0.3  # metres: a mark so near to the end of a path stands for that end


@dataclass(frozen=True, eq=False)
class Staging:
    """What a shot's blocking is planned from.

    size  the body's, which is 1 for a person
    path  (N, 3) a path that all travelling segments follow, unless they have their own
    """

    segments: tuple[PacedSegment, ...]
    start: StartPlacement
    fps: float
    size: float
    marks: tuple[Mark, ...] = ()
    path: Floats | None = None
    obstacles: tuple[Obstacle, ...] = ()

    @property
    def floor_plan(self) -> FloorPlan:
        return FloorPlan(self.obstacles, CLEARANCE * self.size)

    def with_segments_assigned(self) -> "Staging":
        """The same, with every mark in a segment."""
        marks = assign_segments(self.marks, self.segments, self.start.position, self.fps)
        return replace(self, marks=tuple(marks))


@dataclass(frozen=True, eq=False)
class Blocking:
    """Where a body is to be on each of a shot's T frames.

    positions  (T, 3) on the ground, in metres
    headings   (T,) in radians, unwrapped: 0 faces +Z, and pi/2 faces +X
    arrivals   for each mark, the frame on which the body is there, or None if it misses it
    notes      a miss for each thing that cannot be met, with its frames
    """

    positions: Floats
    headings: Floats
    arrivals: tuple[int | None, ...] = ()
    notes: tuple[Note, ...] = ()


def plan_blocking(staging: Staging) -> Blocking:
    """The blocking that meets the marks and follows the paths, at the segments' own paces."""
    return Planner(staging).blocking()


class Planner:
    """Moves a body through a staging. `goals` are all that it went for, each with its segment.

    To measure a segment's way, give its number as `at_own_pace`: the planning then ends with that
    segment, and the body does not hurry or wait for its end.
    """

    def __init__(self, staging: Staging, at_own_pace: int | None = None) -> None:
        self._at_own_pace = at_own_pace
        self._staging = staging = staging.with_segments_assigned()
        segments, size = staging.segments, staging.size
        self._firsts, self._order = first_frames(segments), in_playing_order(staging.marks)
        frames = [segment.frames for segment in segments]
        paces = np.repeat([s.pace.speed or STEPPING_SPEED * size for s in segments], frames)
        bearings = np.repeat(np.unwrap([segment.pace.bearing for segment in segments]), frames)
        bearings = gaussian_filter(bearings, 0.2 * staging.fps)
        self.mover = Mover(staging.start, paces, bearings, staging.floor_plan, staging.fps, size)
        self._guide = None if staging.path is None else Guide(staging.path, size)
        self.goals: list[Goal] = []
        for stretch in stretches(segments):
            self.mover.wait_until(self._firsts[stretch.start] - 1)
            if segments[stretch.start].travels:
                self._travel(stretch)
            else:
                self._stand(stretch)
            if at_own_pace in stretch:
                break

    def blocking(self) -> Blocking:
        mover, staging = self.mover, self._staging
        arrivals: list[int | None] = [None] * len(staging.marks)
        notes = []
        for goal in self.goals:
            if goal.is_open:
                continue
            if note := goal_miss(goal, mover, self._last_frame(goal.mark)):
                notes.append(note)
            elif goal.index is not None:
                frame = goal.mark.frame
                arrivals[goal.index] = mover.arrivals.get(goal) if frame is None else frame
        notes += obstacle_misses(mover.positions, staging.obstacles, staging.size)
        return Blocking(mover.positions, mover.headings, tuple(arrivals), tuple(notes))

    def _stand(self, stretch: range) -> None:
        """Stand through these segments, but for stepping or walking to their own marks."""
        last = self._firsts[stretch.stop] - 1
        for segment in stretch:
            for goal in self._mark_goals(segment, None):
                self.goals.append(goal := replace(goal, stops=True))
                self.mover.wait_until(self._firsts[segment] - 1)
                self._go([goal], self._legs([goal]), last, in_stride=False)

    def _travel(self, stretch: range) -> None:
        """Go through these segments' goals, from one stop to the next."""
        mover, last = self.mover, self._firsts[stretch.stop] - 1
        goals, on_path = self._travel_goals(stretch), self._guide.reached if self._guide else 0
        if stretch.stop < len(self._staging.segments):  # a standing segment follows
            goals[-1] = replace(goals[-1], stops=True)
        legs = self._legs(goals)
        goals, start = with_stops(goals, legs, mover.bearings[last], mover.size), 0
        # If a leg does not begin where the body is, the one before it has used up the time.
        while (
            start < len(goals)
            and length(legs[start][0] - mover.position) < _SAME_PLACE * mover.size
        ):
            stop = (
                next(n for n in range(start, len(goals)) if goals[n].stops or n == len(goals) - 1)
                + 1
            )
            early = self._go(goals[start:stop], legs[start:stop], last, in_stride=mover.frame == 0)
            if early:
                goals[goals.index(early)] = replace(early, stops=True)
            else:
                start = stop
        self.goals += goals
        if self._guide and goals[-1].guide is self._guide and goals[-1] not in mover.arrivals:
            self._guide.go_back_to(mover.position, on_path)

    def _go(self, goals: list[Goal], legs: list[Floats], last: int, in_stride: bool) -> Goal | None:
        """Go through goals to the last of them, and stay there until any frame that it has.

        If the body would get to a goal too early to pass it, do nothing, and return that goal.
        """
        legs = [np.vstack([self.mover.position, legs[0][1:]]), *legs[1:]]
        is_onward = goals[-1].is_open and goals[-1].due is None
        if is_short(np.concatenate(legs), self.mover.size) and not is_onward:
            for goal in goals:
                self.mover.step_to(goal, last)
        elif early := self.mover.travel(goals, legs, last, in_stride):
            return early
        self.mover.wait_until(goals[-1].mark.frame or 0)
        return None

    def _legs(self, goals: Sequence[Goal]) -> list[Floats]:
        """The polyline to each goal from the one before: along its path, and round obstacles."""
        start, legs, mover = self.mover.position, [], self.mover
        for goal in goals:
            end = goal.mark.position
            path = goal.guide.leg(start, end, goal.ends_path) if goal.guide else np.zeros((0, 3))
            legs.append(
                round_obstacles(np.vstack([start, path, end]), mover.floor_plan, mover.size)
            )
            start = end
        return legs

    def _travel_goals(self, stretch: range) -> list[Goal]:
        """The goals of travelling segments: their marks and paths, or else a way to head."""
        staging, goals = self._staging, []
        for number in stretch:
            path = staging.segments[number].path
            guide = self._guide if path is None else Guide(path, staging.size)
            own = self._mark_goals(number, guide)
            ends_shared = guide and not any(s.travels for s in staging.segments[number + 1 :])
            if guide and (path is not None or ends_shared):
                own = self._with_path_end(own, guide, number)
            if own and own[-1].due is None and number != self._at_own_pace:
                own[-1] = replace(own[-1], due=self._firsts[number + 1] - 1)
            goals += own
        if not goals or goals[-1].mark.segment != stretch[-1]:
            goals.append(self._onward_goal(stretch, goals))
        return goals

    def _mark_goals(self, segment: int, guide: Guide | None) -> list[Goal]:
        """A goal for each of a segment's marks, in order."""
        marks = self._staging.marks
        return [
            Goal(marks[index], index, marks[index].frame, guide)
            for index in self._order
            if marks[index].segment == segment
        ]

    def _with_path_end(self, goals: list[Goal], guide: Guide, segment: int) -> list[Goal]:
        """The goals and then the end of their path, unless the last of them is there already."""
        if goals and length(goals[-1].mark.position - guide.end) < _SAME_PLACE * self.mover.size:
            return [*goals[:-1], replace(goals[-1], ends_path=True)]
        end = Mark(guide.end, segment=segment, name="the end of the path")
        return [*goals, Goal(end, guide=guide, ends_path=True)]

    def _onward_goal(self, stretch: range, goals: list[Goal]) -> Goal:
        """Where segments with no goal of their own go: to the next mark, along the path, or on.

        A mark of the standing segments that follow is reached before those start.
        """
        staging, mover, last = self._staging, self.mover, self._firsts[stretch.stop] - 1
        later = (staging.marks[n] for n in self._order)
        if mark := next((m for m in later if (m.segment or 0) >= stretch.stop), None):
            between = staging.segments[stretch.stop : (mark.segment or 0) + 1]
            if any(segment.travels for segment in between):
                return Goal(Mark(mark.position), guide=self._guide, is_open=True)
            mark = replace(mark, frame=None, segment=stretch[-1])
            due = None if self._at_own_pace in stretch else last
            return Goal(mark, due=due, guide=self._guide, is_open=True)
        if self._guide:
            return Goal(Mark(self._guide.end), guide=self._guide, ends_path=True, is_open=True)
        places = np.array([mover.position, *(goal.mark.position for goal in goals)])
        heading = goals[-1].mark.heading if goals else mover.heading
        direction = (
            end_bearings(places, mover.size)[1]
            if heading is None
            else heading + mover.bearings[last]
        )
        distance = mover.paces[mover.frame : last + 1].sum() / mover.fps + mover.size
        ahead = places[-1:] + distance * forward_vectors(direction)
        return Goal(
            Mark(mover.floor_plan.pushed_out(ahead, CLEARANCE * mover.size)[0]), is_open=True
        )

    def _last_frame(self, mark: Mark) -> int:
        """The last frame of the stretch that a mark is in."""
        stretch = next(run for run in stretches(self._staging.segments) if mark.segment in run)
        return self._firsts[stretch.stop] - 1
