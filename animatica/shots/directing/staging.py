"""Stages a shot: plans its blocking, and states its directions as the protocol's constraints."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...body.actor import Actor
from ...errors import AnimaticaError
from ...motion.arrays import GROUND, Bools, Floats, Y, length
from ...motion.filters import dilate
from ...synthesis.blocking.marks import Mark, segment_at
from ...synthesis.blocking.planner import Blocking, Staging, plan_blocking
from ...synthesis.constraints import Constraints, KeyPose, Pin, RootPath
from ...synthesis.trajectory import StartPlacement, Trajectory, bearings
from ..segments import Segment
from .acting import Acting
from .directions import Directions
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
    def is_planned(self) -> bool:
        """Whether the blocking decides where the body goes, and no root path of the user's."""
        directions = self.directions
        has_path = directions.path is not None or any(s.path is not None for s in self.segments)
        is_led = any(len(path.frames) > 1 for path in self.given.paths)
        if is_led and (directions.marks or has_path):
            raise AnimaticaError(
                "a path with its own frames cannot be mixed with marks or a path at the clips' pace"
            )
        return not is_led and bool(
            directions.marks or has_path or directions.obstacles or directions.grips
        )

    @cached_property
    def staging(self) -> Staging:
        """What the blocking is planned from: the user's marks first, and then those that we add.

        A placed key pose is a mark too, and so is where to stand for a grip that is out of reach.
        """
        directions, start = self.directions, self.start
        keys = Trajectory.of(self.given, self.actor, self.fps)
        headings = keys.headings | keys.pose_headings
        start = StartPlacement(
            keys.positions.get(0, start.position), headings.get(0, start.heading)
        )
        keyed = [
            Mark(position, headings.get(frame), frame, name="the key pose")
            for frame, position in keys.positions.items()
            if frame
        ]
        staging = Staging(
            paced_segments(self.segments, self.actor),
            start,
            self.fps,
            self.actor.size,
            directions.marks,
            directions.path,
            directions.obstacles,
        ).with_segments_assigned()
        staging = replace(staging, marks=(*staging.marks, *keyed))
        for grip in sorted(directions.grips, key=lambda grip: grip.frames[0]):
            plan = plan_blocking(staging)
            roots, facing = plan.positions[grip.frames], plan.headings[grip.frames]
            if not is_in_reach(grip, roots, facing, staging.size):
                coming_from = _last_mark_before(staging, plan, grip.frames[0])
                number = segment_at(staging.segments, grip.frames[0])
                stance = (
                    None if staging.segments[number].travels else self.segments[number].reference
                )
                room = room_to_stand(stance, self.actor)
                marks = standing_marks(grip, coming_from, staging.floor_plan, room, staging.size)
                staging = replace(staging, marks=(*staging.marks, *marks))
        return staging

    @cached_property
    def blocking(self) -> Blocking:
        """The planned blocking, or for a shot that is not planned, the curve through its keys."""
        if self.is_planned:
            plan = plan_blocking(self.staging)
            return replace(plan, arrivals=plan.arrivals[: len(self.directions.marks)])
        total = sum(segment.frames for segment in self.segments)
        keys = Trajectory.of(Constraints((self.start.path,)) + self.given, self.actor, self.fps)
        curve = keys.curve() if keys.leads else keys.position_keys[1]
        positions = np.pad(curve, ((0, total - len(curve)), (0, 0)), "edge")
        steps = np.gradient(positions, axis=0) if keys.leads else np.zeros((total, 3))
        return Blocking(positions, keys.meet_headings(bearings(steps, 0.1 / self.fps)))

    @cached_property
    def acting(self) -> Acting:
        directions, plan = self.directions, self.blocking if self._needs_body else None
        if plan is None:
            return Acting(obstacles=directions.obstacles)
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

    @property
    def _needs_body(self) -> bool:
        return bool(self.directions.grips or self.directions.looks)

    def _keyed_frames(self) -> Bools:
        """The frames (T,) of the root path. A body that stands has none, and is free to act."""
        plan, segments = self.blocking, self.staging.segments
        steps = length(np.diff(plan.positions, axis=0)) + np.abs(np.diff(plan.headings)) > 1e-7
        keyed = np.append(steps, False) | np.append(False, steps)
        keyed[0], keyed[-1] = True, keyed[-1] or segments[-1].travels
        timed = [mark.frame for mark in self.directions.marks if mark.frame is not None]
        keyed[timed] = True
        # Without these, a gait would walk on where it should wait for the next segment.
        travels = np.repeat([each.travels for each in segments], [s.frames for s in segments])
        last_of_gait = travels & dilate(~travels, 1) & np.append(~travels[1:], False)
        return keyed | last_of_gait

    def _hints(self, plan: Blocking) -> Iterator[KeyPose]:
        """Key poses of the closed fingers and the turned head, at each grip's and look's ends."""
        person, size = self.actor.person, self.actor.size
        assert person
        for grip in self.directions.grips:
            joints, rotations = closed_fingers(person, grip, size)
            for frame in sorted(set(grip.frames[[0, -1]].tolist())) if len(joints) else ():
                yield KeyPose(frame, joints, rotations)
        for look in self.directions.looks:
            for row in sorted({0, len(look.frames) - 1}):
                frame = int(look.frames[row])
                eyes = plan.positions[frame] + (self.floor + _EYE_HEIGHT * size) * Y
                rotation = head_rotation(person, look.positions[row] - eyes, plan.headings[frame])
                yield KeyPose(frame, np.array([person.roles["head"]]), rotation[None])


def _last_mark_before(staging: Staging, plan: Blocking, frame: int) -> Floats:
    """The position (3,) of the last mark that the body reaches by a frame, or else its start."""
    reached = [(at, n) for n, at in enumerate(plan.arrivals) if at is not None and at <= frame]
    if staging.path is not None or any(segment.path is not None for segment in staging.segments):
        return plan.positions[frame]
    return (staging.marks[max(reached)[1]] if reached else staging.start).position * GROUND
