"""Stages a shot: plans its blocking, and states its directions as the protocol's constraints."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...body.actor import Actor
from ...errors import AnimaticaError
from ...motion.arrays import Bools, Floats, Y, length
from ...synthesis.blocking.marks import Mark, segment_at
from ...synthesis.blocking.misses import pace_misses
from ...synthesis.blocking.obstacles import HEADROOM, STEP_OVER
from ...synthesis.blocking.planner import Blocking, BlockingRequest, plan_blocking
from ...synthesis.constraints import Constraints, KeyPose, Pin, RootPath
from ...synthesis.trajectory import StartPlacement, Trajectory, bearings
from ..segments import Segment
from .acting import Acting
from .directions import Directions, Grip
from .gaze import head_rotation
from .grips import Hold, closed_fingers, is_in_reach, room_to_stand, standing_marks
from .paces import paced_segments

_EYE_HEIGHT = 1.6  # metres for a person


@dataclass(frozen=True, eq=False)
class StagedShot:
    """A shot's directions, and what follows from them. Each result is worked out on first use."""

    segments: Sequence[Segment]
    directions: Directions
    given: Constraints
    start: StartPlacement
    actor: Actor
    fps: float
    floor: float

    @property
    def _has_timed_path(self) -> bool:
        """Whether a root path with its own frames leads the body."""
        return any(len(path.frames) > 1 for path in self.given.paths)

    @cached_property
    def is_planned(self) -> bool:
        """Whether the blocking decides where the body goes. Raises if a root path contradicts it.

        Obstacles alone leave the references their own way, unless that leads into one.
        """
        directions = self.directions
        has_path = directions.path is not None or any(s.path is not None for s in self.segments)
        if self._has_timed_path and (directions.marks or has_path):
            raise AnimaticaError(
                "a path with its own frames cannot be mixed with marks or a path at the clips' pace"
            )
        if self._has_timed_path:
            return False
        if directions.marks or has_path or directions.grips:
            return True
        if not directions.obstacles:
            return False
        floor_plan = self.request.floor_plan
        straight_on = plan_blocking(replace(self.request, obstacles=())).positions
        return bool(floor_plan.distances(straight_on).min() < floor_plan.clearance)

    @cached_property
    def request(self) -> BlockingRequest:
        """What the blocking is planned from: the user's marks first, and then those that we add.

        A placed key pose is a mark too, and so is where to stand for a grip that is out of reach.
        """
        directions, size = self.directions, self.actor.size
        keys = Trajectory.of(self.given, self.actor, self.fps)
        headings = keys.headings | keys.pose_headings
        keyed = [
            Mark(position, headings.get(frame), frame, name="the key pose")
            for frame, position in keys.positions.items()
        ]
        start = self.start
        for mark in (*directions.marks, *keyed):
            if mark.frame == 0:
                heading = start.heading if mark.heading is None else mark.heading
                start = StartPlacement(mark.position, heading)
        low, high = self.floor + STEP_OVER * size, self.floor + HEADROOM * size
        if self.given.ground is not None:  # which may lead up or down to any of them
            low, high = -np.inf, np.inf
        request = BlockingRequest(
            paced_segments(self.segments, self.actor),
            start,
            self.fps,
            size,
            directions.marks,
            directions.path,
            tuple(each for each in directions.obstacles if each.top > low and each.bottom < high),
        ).with_segments_assigned()
        request = replace(request, marks=(*request.marks, *(mark for mark in keyed if mark.frame)))
        for grip in sorted(directions.grips, key=lambda grip: grip.frames[0]):
            request = replace(request, marks=(*request.marks, *self._marks_for(grip, request)))
        return request

    def _marks_for(self, grip: Grip, request: BlockingRequest) -> list[Mark]:
        """The marks that bring a grip within reach: none, if the request's plan does so already."""
        plan, first = plan_blocking(request), grip.frames[0]
        if is_in_reach(grip, plan.positions[grip.frames], plan.headings[grip.frames], request.size):
            return []
        number = segment_at(request.segments, first)
        stance = None if request.segments[number].travels else self.segments[number].reference
        coming_from, room = _coming_from(request, plan, first), room_to_stand(stance, self.actor)
        return standing_marks(grip, coming_from, request.floor_plan, room, request.size)

    @cached_property
    def blocking(self) -> Blocking:
        """The planned blocking. For a shot that is not planned, about where the body will go."""
        if self.is_planned:
            plan = plan_blocking(self.request)
            return replace(plan, arrivals=plan.arrivals[: len(self.directions.marks)])
        if not self._has_timed_path:
            plan = plan_blocking(self.request)
            return Blocking(plan.positions, plan.headings)
        total = sum(segment.frames for segment in self.segments)
        keys = Trajectory.of(Constraints((self.start.path,)) + self.given, self.actor, self.fps)
        curve = keys.curve()
        positions = np.pad(curve, ((0, total - len(curve)), (0, 0)), "edge")
        steps = np.gradient(positions, axis=0)
        headings = keys.meet_headings(bearings(steps, 0.1 / self.fps))
        paced = paced_segments(self.segments, self.actor)
        notes = pace_misses(positions, paced, self.fps, self.actor.size)
        return Blocking(positions, headings, notes=tuple(notes))

    @cached_property
    def acting(self) -> Acting:
        directions = self.directions
        if not (directions.grips or directions.looks):
            return Acting(obstacles=directions.obstacles)
        plan = self.blocking
        holds = tuple(
            Hold.of(g, plan.positions[g.frames], plan.headings[g.frames], self.actor, self.floor)
            for g in directions.grips
        )
        return Acting(holds, directions.looks, directions.obstacles, tuple(self._hints(plan)))

    @cached_property
    def constraints(self) -> Constraints:
        """The shot's own constraints, after a root path for its blocking and its grips' pins."""
        pins = tuple(Pin(hold.joint, hold.grip.frames, hold.wrists) for hold in self.acting.holds)
        if not self.is_planned:
            return Constraints(pins=pins) + self.given
        plan, frames = self.blocking, np.flatnonzero(self._keyed_frames())
        path = RootPath(frames, plan.positions[frames], plan.headings[frames])
        return Constraints((path,), pins=pins) + self.given

    def _keyed_frames(self) -> Bools:
        """The frames (T,) of the root path. A body that stands has none, and is free to act."""
        plan, segments = self.blocking, self.request.segments
        steps = length(np.diff(plan.positions, axis=0)) + np.abs(np.diff(plan.headings)) > 1e-7
        keyed = np.append(steps, False) | np.append(False, steps)
        keyed[0], keyed[-1] = True, keyed[-1] or segments[-1].travels
        timed = [mark.frame for mark in self.directions.marks if mark.frame is not None]
        keyed[timed] = True
        # Without these, a gait would walk on where it should wait for the next segment.
        travels = np.repeat([each.travels for each in segments], [s.frames for s in segments])
        last_of_gait = travels & np.append(~travels[1:], False)
        return keyed | last_of_gait

    def _hints(self, plan: Blocking) -> Iterator[KeyPose]:
        """Key poses of the closed fingers and the turned head, at each grip's and look's ends."""
        person, size = self.actor.person, self.actor.size
        assert person
        for grip in self.directions.grips:
            joints, rotations = closed_fingers(person, grip, size)
            if len(joints):
                ends = sorted(set(grip.frames[[0, -1]].tolist()))
                yield from (KeyPose(frame, joints, rotations) for frame in ends)
        for look in self.directions.looks:
            for row in sorted({0, len(look.frames) - 1}):
                frame = int(look.frames[row])
                eyes = plan.positions[frame] + (self.floor + _EYE_HEIGHT * size) * Y
                rotation = head_rotation(person, look.positions[row] - eyes, plan.headings[frame])
                yield KeyPose(frame, np.array([person.roles["head"]]), rotation[None])


def _coming_from(request: BlockingRequest, plan: Blocking, frame: int) -> Floats:
    """Where (3,) a body comes from on a frame: its place on a path, its last mark, or its start."""
    if request.path is not None or any(segment.path is not None for segment in request.segments):
        return plan.positions[frame]
    reached = [(at, n) for n, at in enumerate(plan.arrivals) if at is not None and at <= frame]
    return (request.marks[max(reached)[1]] if reached else request.start).position
