"""Plans the blocking of a shot: each stretch of segments goes to its goals, or stands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...motion.arrays import Floats, length, unit
from ...motion.filters import gaussian_filter
from ...notes import Note
from ..trajectory import StartPlacement, forward_vectors
from .goals import RouteGoal, end_bearings, is_short, with_stops
from .marks import Mark, PacedSegment, assign_segments, first_frames, in_playing_order, stretches
from .misses import goal_miss, obstacle_misses
from .mover import Mover
from .obstacles import FloorPlan, Obstacle
from .routes import Guide, round_obstacles
from .timing import STEPPING_SPEED

CLEARANCE = 0.38  # metres from a person's root to an obstacle: the shoulders and a swinging arm
_PATH_END = 0.3  # metres: a mark so near to the end of a path stands for that end
_LEFT_BEHIND = 0.3  # metres from a goal, beyond which the body does not go on to the next


@dataclass(frozen=True, eq=False)
class BlockingRequest:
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

    def with_segments_assigned(self) -> "BlockingRequest":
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


def plan_blocking(request: BlockingRequest) -> Blocking:
    """The blocking that meets the marks and follows the paths, at the segments' own paces."""
    return Planner(request).blocking()


class Planner:
    """Moves a body as a request asks. `goals` are all that it went for, each with its segment.

    To measure a segment's way, give its number as `at_own_pace`: the planning then ends with that
    segment, and the body does not hurry or wait for its end.
    """

    def __init__(self, request: BlockingRequest, at_own_pace: int | None = None) -> None:
        self._at_own_pace = at_own_pace
        self._request = request = request.with_segments_assigned()
        segments, size = request.segments, request.size
        self._firsts, self._order = first_frames(segments), in_playing_order(request.marks)
        frames = [segment.frames for segment in segments]
        speeds = np.repeat([s.pace.speed or STEPPING_SPEED * size for s in segments], frames)
        bearings = np.repeat(np.unwrap([segment.pace.bearing for segment in segments]), frames)
        bearings = gaussian_filter(bearings, 0.2 * request.fps)
        self.mover = Mover(request.start, speeds, bearings, request.floor_plan, request.fps, size)
        self._guide = None if request.path is None else Guide(request.path, size)
        self.goals: list[RouteGoal] = []
        for stretch in stretches(segments):
            self.mover.wait_until(self._firsts[stretch.start] - 1)
            if segments[stretch.start].travels:
                self._travel(stretch)
            else:
                self._stand(stretch)
            if at_own_pace in stretch:
                break

    def blocking(self) -> Blocking:
        mover, request = self.mover, self._request
        arrivals: list[int | None] = [None] * len(request.marks)
        notes = []
        for goal in self.goals:
            if goal.is_direction_only:
                continue
            if note := goal_miss(goal, mover, self._last_frame(goal.mark)):
                notes.append(note)
            elif goal.index is not None:
                frame = goal.mark.frame
                arrivals[goal.index] = mover.arrivals.get(goal) if frame is None else frame
        notes += obstacle_misses(mover.positions, request.obstacles, request.size)
        return Blocking(mover.positions, mover.headings, tuple(arrivals), tuple(notes))

    def _stand(self, stretch: range) -> None:
        """Stand through these segments, but for stepping or walking to their own marks."""
        last = self._firsts[stretch.stop] - 1
        for segment in stretch:
            for goal in self._mark_goals(segment, None):
                self.goals.append(goal := replace(goal, stops=True))
                self.mover.wait_until(self._firsts[segment] - 1)
                self._go([goal], self._sections([goal]), last, in_stride=False)

    def _travel(self, stretch: range) -> None:
        """Go through these segments' goals, from one stop to the next."""
        mover, last = self.mover, self._firsts[stretch.stop] - 1
        goals = self._travel_goals(stretch)
        reached_before = self._guide.reached if self._guide else 0
        if stretch.stop < len(self._request.segments):  # a standing segment follows
            goals[-1] = replace(goals[-1], stops=True)
        sections = self._sections(goals)
        goals, start = with_stops(goals, sections, mover.bearings[last], mover.size), 0
        while start < len(goals):
            if length(sections[start][0] - mover.position) > _LEFT_BEHIND * mover.size:
                break  # the time ran out on the way to the goal before
            stops = [n for n in range(start, len(goals)) if goals[n].stops]
            part = slice(start, stops[0] + 1 if stops else len(goals))
            if early := self._go(goals[part], sections[part], last, in_stride=mover.frame == 0):
                goals[goals.index(early)] = replace(early, stops=True)
            else:
                start = part.stop
        self.goals += goals
        if self._guide and goals[-1].guide is self._guide and goals[-1] not in mover.arrivals:
            self._guide.go_back_to(mover.position, reached_before)

    def _go(
        self, goals: list[RouteGoal], sections: list[Floats], last: int, in_stride: bool
    ) -> RouteGoal | None:
        """Go through goals to the last of them, and stay there until any frame that it has.

        If the body would get to a goal too early to pass it, do nothing, and return that goal.
        """
        sections = [np.vstack([self.mover.position, sections[0][1:]]), *sections[1:]]
        is_onward = goals[-1].is_direction_only and goals[-1].due is None
        if is_short(np.concatenate(sections), self.mover.size) and not is_onward:
            for goal in goals:
                self.mover.step_to(goal, last)
        elif early := self.mover.travel(goals, sections, last, in_stride):
            return early
        self.mover.wait_until(goals[-1].mark.frame or 0)
        return None

    def _sections(self, goals: Sequence[RouteGoal]) -> list[Floats]:
        """The polyline to each goal from the one before: along its path, and round obstacles.

        Each goal's guide is advanced to it.
        """
        start, sections, mover = self.mover.position, [], self.mover
        for goal in goals:
            end = goal.mark.position
            path = (
                goal.guide.section(start, end, goal.ends_path) if goal.guide else np.zeros((0, 3))
            )
            sections.append(
                round_obstacles(np.vstack([start, path, end]), mover.floor_plan, mover.size)
            )
            start = end
        return sections

    def _travel_goals(self, stretch: range) -> list[RouteGoal]:
        """The goals of travelling segments: their marks and paths, or else a way to head."""
        request, goals = self._request, []
        for number in stretch:
            path = request.segments[number].path
            guide = self._guide if path is None else Guide(path, request.size)
            own = self._mark_goals(number, guide)
            ends_shared = guide and not any(s.travels for s in request.segments[number + 1 :])
            if guide and (path is not None or ends_shared):
                own = self._with_path_end(own, guide, number)
            if own and own[-1].due is None and number != self._at_own_pace:
                own[-1] = replace(own[-1], due=self._firsts[number + 1] - 1)
            goals += own
        if not goals or goals[-1].mark.segment != stretch[-1]:
            goals.append(self._onward_goal(stretch, goals))
        return goals

    def _mark_goals(self, segment: int, guide: Guide | None) -> list[RouteGoal]:
        """A goal for each of a segment's marks, in order."""
        marks = self._request.marks
        return [
            RouteGoal(marks[index], index, marks[index].frame, guide)
            for index in self._order
            if marks[index].segment == segment
        ]

    def _with_path_end(self, goals: list[RouteGoal], guide: Guide, segment: int) -> list[RouteGoal]:
        """The goals and then the end of their path, unless the last of them is there already."""
        if goals and length(goals[-1].mark.position - guide.end) < _PATH_END * self.mover.size:
            return [*goals[:-1], replace(goals[-1], ends_path=True)]
        end = Mark(guide.end, segment=segment, name="the end of the path")
        return [*goals, RouteGoal(end, guide=guide, ends_path=True)]

    def _onward_goal(self, stretch: range, goals: list[RouteGoal]) -> RouteGoal:
        """Where segments with no goal of their own go: to the next mark, along the path, or on.

        A mark of the standing segments that follow is reached before those start.
        """
        request, mover, last = self._request, self.mover, self._firsts[stretch.stop] - 1
        later = (request.marks[n] for n in self._order)
        if mark := next((m for m in later if (m.segment or 0) >= stretch.stop), None):
            between = request.segments[stretch.stop : (mark.segment or 0) + 1]
            if onward := [segment for segment in between if segment.travels]:
                place = self._short_of(mark, goals, len(stretch), onward)
                return RouteGoal(Mark(place), guide=self._guide, is_direction_only=True)
            mark = replace(mark, frame=None, segment=stretch[-1])
            due = None if self._at_own_pace in stretch else last
            return RouteGoal(mark, due=due, guide=self._guide, is_direction_only=True)
        if self._guide:
            return RouteGoal(
                Mark(self._guide.end), guide=self._guide, ends_path=True, is_direction_only=True
            )
        places = np.array([mover.position, *(goal.mark.position for goal in goals)])
        heading = goals[-1].mark.heading if goals else mover.heading
        direction = (
            end_bearings(places, mover.size)[1]
            if heading is None
            else heading + mover.bearings[last]
        )
        distance = mover.speeds[mover.frame : last + 1].sum() / mover.fps + mover.size
        ahead = places[-1:] + distance * forward_vectors(direction)
        return RouteGoal(
            Mark(mover.floor_plan.pushed_out(ahead, CLEARANCE * mover.size)[0]),
            is_direction_only=True,
        )

    def _short_of(
        self, mark: Mark, goals: list[RouteGoal], segments: int, onward: list[PacedSegment]
    ) -> Floats:
        """How far so many `segments` go towards a mark, leaving the `onward` ones their share."""
        mover = self.mover
        way = mark.position - (goals[-1].mark.position if goals else mover.position)
        covered = sum(each.pace.speed * each.frames for each in onward) / mover.fps
        left = min(covered, float(length(way)) * len(onward) / (len(onward) + segments))
        place = mark.position - left * unit(way)
        return mover.floor_plan.pushed_out(place[None], mover.floor_plan.clearance)[0]

    def _last_frame(self, mark: Mark) -> int:
        """The last frame of the stretch that a mark is in."""
        stretch = next(run for run in stretches(self._request.segments) if mark.segment in run)
        return self._firsts[stretch.stop] - 1
