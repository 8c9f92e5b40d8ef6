"""Tasks on single joints: where a point is, where a bone points, and how a joint is turned.

Each has `weights` (T,), per metre or radian of error. It does not apply on frames with weight 0.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ...motion import quat
from ...motion.arrays import Floats, X, Y, Z, across, dot, length, unit
from .poses import WORLD, Errors, Poses, Task, huber_weights


@dataclass(frozen=True, eq=False)
class PositionTask:
    """A joint is at world `positions` (T, 3). See `huber_weights` for `huber_delta`."""

    joint: int
    positions: Floats
    weights: Floats
    huber_delta: float = math.inf

    @property
    def joints(self) -> list[int]:
        return [self.joint]

    def errors(self, poses: Poses) -> Iterator[Errors]:
        frames, weights = poses.weighted(self.weights)
        points = poses.position(self.joint)[frames]
        moves = self.positions[poses.frames][frames] - points
        weights = huber_weights(weights, length(moves), self.huber_delta)
        yield Errors.of_moves(frames, self.joint, points, moves, weights)


@dataclass(frozen=True, eq=False)
class RayTask:
    """A joint is seen at a pixel: it is on the ray from a camera's `origin` along `rays` (T, 3).

    The rays are unit vectors, and the error is in metres from the ray.
    """

    joint: int
    origin: Floats
    rays: Floats
    weights: Floats
    huber_delta: float = math.inf

    @property
    def joints(self) -> list[int]:
        return [self.joint]

    def errors(self, poses: Poses) -> Iterator[Errors]:
        frames, weights = poses.weighted(self.weights)
        points, rays = poses.position(self.joint)[frames], self.rays[poses.frames][frames]
        moves = across(self.origin - points, rays)
        weights = huber_weights(weights, length(moves), self.huber_delta)
        to_ray = quat.between(Z, rays)
        for axis in (X, Y):
            directions = quat.rotate(to_ray, axis)
            yield Errors.of_points(
                frames, self.joint, points, directions, dot(moves, directions), weights
            )


@dataclass(frozen=True, eq=False)
class OrientationTask:
    """A joint has world `rotations` (T, 4). Only the joints below `base` turn for that."""

    joint: int
    rotations: Floats
    weights: Floats
    base: int = WORLD

    @property
    def joints(self) -> list[int]:
        return [self.joint]

    def errors(self, poses: Poses) -> Iterator[Errors]:
        frames, weights = poses.weighted(self.weights)
        turns = quat.mul(
            self.rotations[poses.frames][frames], quat.inv(poses.rotation(self.joint)[frames])
        )
        yield Errors.of_turns(frames, self.joint, quat.to_rotvec(turns), weights, self.base)


@dataclass(frozen=True, eq=False)
class DirectionTask:
    """The bone from joint `start` to joint `end` points along unit `directions` (T, 3).

    It turns as `joint` does. If that is a hinge along the bone, `pivot` (3,) is the point of its
    axis that is nearest to `start`, in its frame.
    """

    joint: int
    start: int
    end: int
    directions: Floats
    weights: Floats
    pivot: Floats | None = None

    @property
    def joints(self) -> list[int]:
        return [self.end]

    def errors(self, poses: Poses) -> Iterator[Errors]:
        frames, weights = poses.weighted(self.weights)
        starts, ends = poses.position(self.start), poses.position(self.end)
        pivots = starts if self.pivot is None else poses.point(self.joint, self.pivot)
        moves = (self.directions[poses.frames] - unit(ends - starts))[frames]
        levers = unit(ends - pivots)[frames]
        errors = Errors.of_moves(frames, self.joint, levers, moves, weights)
        errors.gradients[:, 3:] = 0.0  # a direction does not change as its bone travels
        yield errors


@dataclass(frozen=True, eq=False)
class IgnoreLargeErrors:
    """A task whose errors well above `largest` fade to 0, so that they are not chased.

    After a first solve, a large error is a conflict with another task, and is best left alone.
    """

    task: Task
    largest: float

    @property
    def joints(self) -> Iterable[int]:
        return self.task.joints

    def errors(self, poses: Poses) -> Iterator[Errors]:
        for errors in self.task.errors(poses):
            yield replace(errors, values=errors.values / (1 + (errors.values / self.largest) ** 4))


@dataclass(frozen=True, eq=False)
class TouchTask:
    """A `point` on a joint is at `other_points` (T, 3) on the `other` joint, each in its own frame.

    It is beside them by world `offsets` (T, 3). See `huber_weights` for `huber_delta`.
    The joint moves relative to `base`. If that is the other joint, both go to meet each other.
    """

    joint: int
    point: Floats
    other: int
    other_points: Floats
    offsets: Floats
    weights: Floats
    base: int
    huber_delta: float

    @property
    def joints(self) -> list[int]:
        return [self.joint, self.other]

    def errors(self, poses: Poses) -> Iterator[Errors]:
        frames, weights = poses.weighted(self.weights)
        points = poses.point(self.joint, self.point)[frames]
        places = poses.point(self.other, self.other_points[poses.frames])
        moves = (places + self.offsets[poses.frames])[frames] - points
        weights = huber_weights(weights, length(moves), self.huber_delta)
        yield Errors.of_moves(frames, self.joint, points, moves, weights, self.base)
