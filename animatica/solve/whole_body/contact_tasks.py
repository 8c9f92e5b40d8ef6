"""Tasks on a body's surface: staying above the floor, touching it, and holding still on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...motion.arrays import GROUND, Bools, Floats, Y, length, path_of
from ..surfaces import Surface
from .poses import Errors, Poses, huber_weights, turned

_SLACK_WEIGHT = 0.1  # of an inequality's weight, where it is met with little to spare


def inequality(gaps: Floats, weight: float) -> tuple[Floats, Floats]:
    """The errors and weights (N,) for gaps (N,) that are small, and must not be negative.

    A gap that is still open has no error, but resists change. Without that, a step that clears an
    obstacle would be undone by the next one, which no longer sees it.
    """
    return np.maximum(-gaps, 0.0), np.where(gaps < 0, weight, _SLACK_WEIGHT * weight)


@dataclass(frozen=True, eq=False)
class FloorTask:
    """S surfaces stay above the `floor`: a height in metres, or one for each of them (T, S).

    `weight` is per metre under it. Surfaces more than `margin` metres above it are not looked at.
    """

    surfaces: Sequence[Surface]
    floor: float | Floats
    weight: float
    margin: float

    @property
    def joints(self) -> list[int]:
        return [surface.joint for surface in self.surfaces]

    def errors(self, poses: Poses) -> Iterator[Errors]:
        floors = self.floor[poses.frames] if isinstance(self.floor, np.ndarray) else self.floor
        floors = np.broadcast_to(floors, (len(poses), len(self.surfaces)))
        for surface, floor in zip(self.surfaces, floors.T, strict=True):
            if len(frames := surface.frames_below(poses, floor + self.margin)):
                points = surface.lowest(poses, frames)
                gaps = points[:, 1] - floor[frames]
                if (near := gaps < self.margin).any():
                    errors = inequality(gaps[near], self.weight)
                    yield Errors.of_points(frames[near], surface.joint, points[near], Y, *errors)


@dataclass(frozen=True, eq=False)
class HeightTask:
    """The lowest point of some surfaces is at world `heights` (T,), with `weights` (T,)."""

    surfaces: Sequence[Surface]
    heights: Floats
    weights: Floats
    huber_delta: float = np.inf

    @property
    def joints(self) -> list[int]:
        return [surface.joint for surface in self.surfaces]

    def errors(self, poses: Poses) -> Iterator[Errors]:
        frames, weights = poses.weighted(self.weights)
        points = np.array([surface.lowest(poses, frames) for surface in self.surfaces])
        lowest = points[..., 1].argmin(axis=0)
        points, joints = points[lowest, np.arange(len(frames))], np.array(self.joints)[lowest]
        rises = self.heights[poses.frames][frames] - points[:, 1]
        yield Errors.of_points(
            frames, joints, points, Y, rises, huber_weights(weights, rises, self.huber_delta)
        )


@dataclass(frozen=True, eq=False)
class HoldTask:
    """A part does not slide over the ground while it is `held` (T,), wherever that leaves it.

    pivots  (3,) or (T - 1, 3) the point in the joint's frame that stays until the next frame
    moves   (T - 1, 3) how far that point is meant to move all the same, as on a treadmill
    """

    joint: int
    pivots: Floats
    held: Bools
    moves: Floats
    weight: float
    huber_delta: float = np.inf

    @property
    def joints(self) -> list[int]:
        return [self.joint]

    def errors(self, poses: Poses) -> Iterator[Errors]:
        if len(rows := np.flatnonzero(self.held[poses.frames])):
            points, moves = (values[rows] for values in self.misses(poses))
            weights = huber_weights(self.weight, length(moves), self.huber_delta)
            yield Errors.of_moves(rows, self.joint, points, moves, weights, axes=(0, 2))

    def pinned(self, poses: Poses, shares: Floats) -> "PinTask":
        """A task that takes the part these `shares` (T,) of the way to its places in the poses.

        The places depend on all of a clip's frames, so a solve of only some of them needs this.
        """
        points, moves = self.misses(poses)
        to_local = poses.axes(self.joint).swapaxes(1, 2)
        pivots = turned(to_local, points - poses.position(self.joint))
        places = points + shares[:, None] * moves
        return PinTask(self.joint, pivots, places, self.weight * self.held, self.huber_delta)

    def misses(self, poses: Poses) -> tuple[Floats, Floats]:
        """The pivot (T, 3) in the world, and the way (T, 3) from there to its place while held."""
        origins, axes, frames = poses.position(self.joint), poses.axes(self.joint), poses.frames
        # Poses may be several frames apart. Between two, the pivot is then the mean of those.
        pivots = path_of(np.broadcast_to(self.pivots, self.moves.shape))[frames]
        pivots = np.diff(pivots, axis=0) / np.diff(np.arange(len(self.held))[frames])[:, None]
        before = origins[:-1] + turned(axes[:-1], pivots)
        after = origins[1:] + turned(axes[1:], pivots)
        slid = path_of(after - before) - path_of(self.moves)[frames]
        # Each run of held frames has its own place, which is where the part is on average.
        rows = np.flatnonzero(self.held[frames])
        run = np.cumsum(~self.held)[frames][rows]
        _, starts, counts = np.unique(run, return_index=True, return_counts=True)
        moves = np.zeros(slid.shape)
        if len(rows):
            places = np.add.reduceat(slid[rows], starts) / counts[:, None]
            moves[rows] = (places.repeat(counts, axis=0) - slid[rows]) * GROUND
        return np.vstack([before, after[-1:]]), moves


@dataclass(frozen=True, eq=False)
class PinTask:
    """`pivots` (T, 3) in a joint's frame are over world `places` (T, 3), with `weights` (T,)."""

    joint: int
    pivots: Floats
    places: Floats
    weights: Floats
    huber_delta: float

    @property
    def joints(self) -> list[int]:
        return [self.joint]

    def errors(self, poses: Poses) -> Iterator[Errors]:
        frames, weights = poses.weighted(self.weights)
        points = poses.point(self.joint, self.pivots[poses.frames])[frames]
        moves = (self.places[poses.frames][frames] - points) * GROUND
        weights = huber_weights(weights, length(moves), self.huber_delta)
        yield Errors.of_moves(frames, self.joint, points, moves, weights, axes=(0, 2))
