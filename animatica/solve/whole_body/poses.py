"""What the solver and its tasks exchange: a clip's world poses, and linearised errors."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Protocol

import numpy as np

from ...motion import Clip, kinematics, quat
from ...motion.arrays import Floats, Ints, cross

WORLD = -1  # as a joint: the world, which nothing moves


class Poses:
    """The world positions and rotations of some of a clip's joints, on T of its `frames`.

    A task has values for all of the clip's frames, and picks those of the poses with `frames`.
    """

    def __init__(
        self,
        clip: Clip,
        joints: Iterable[int],
        frames: slice = slice(None),
        rotations: Mapping[int, Floats] | None = None,
        root_shift: Floats | float = 0.0,
    ) -> None:
        """Pose these joints, with other local `rotations` (T, 4) for some, and the root shifted."""
        skeleton = clip.skeleton
        self.frames: slice | Ints = frames
        needed = sorted({joint for end in {0, *joints} for joint in skeleton.lineage(end)})
        self._columns = {joint: column for column, joint in enumerate(needed)}
        local = clip.rotations[frames, needed]
        for joint, rotation in (rotations or {}).items():
            local[:, self._columns[joint]] = rotation
        if clip.translations is None:
            offsets = np.repeat(skeleton.offsets[None, needed], len(local), axis=0)
        else:
            offsets = clip.translations[frames, needed]
        offsets[:, 0] = clip.root_positions[frames] + root_shift
        parents = [self._columns.get(skeleton.parents[joint], -1) for joint in needed]
        self._positions, self._rotations = kinematics.forward(parents, local, offsets)
        self._axes = quat.to_matrix(self._rotations.swapaxes(0, 1))

    def __len__(self) -> int:
        return len(self._positions)

    def weighted(self, weights: Floats) -> tuple[Ints, Floats]:
        """The poses (N,) on whose frames a task's `weights` are not 0, and those weights (N,)."""
        rows = np.flatnonzero(weights[self.frames])
        return rows, weights[self.frames][rows]

    def position(self, joint: int) -> Floats:
        """A joint's world position (T, 3)."""
        return self._positions[:, self._columns[joint]]

    def rotation(self, joint: int) -> Floats:
        """A joint's world rotation (T, 4)."""
        return self._rotations[:, self._columns[joint]]

    def axes(self, joint: int) -> Floats:
        """A joint's world rotation as matrices (T, 3, 3)."""
        return self._axes[self._columns[joint]]

    def transforms(self, joints: Ints, block: slice) -> tuple[Floats, Floats]:
        """The world positions (N, T, 3) and axes (N, T, 3, 3) of N joints, in some of the poses."""
        columns = [self._columns[joint] for joint in joints]
        return self._positions.swapaxes(0, 1)[columns, block], self._axes[columns, block]

    def point(self, joint: int, local: Floats) -> Floats:
        """The world position (T, 3) of a point, (3,) or (T, 3), in a joint's frame."""
        return self.position(joint) + turned(self.axes(joint), local)


def turned(axes: Floats, vectors: Floats) -> Floats:
    """Vectors (3,) or (N, 3) rotated by matrices (N, 3, 3)."""
    return np.einsum("...ij,...j->...i", axes, vectors)


def huber_weights(weights: Floats | float, distances: Floats, huber_delta: float) -> Floats:
    """Weights (N,) that fall once a goal is missed by more than `huber_delta` metres.

    A goal that is out of reach then pulls no harder, and the body is not contorted for it.
    """
    return weights / np.sqrt(np.maximum(np.abs(distances) / huber_delta, 1.0))


@dataclass(frozen=True, eq=False)
class Errors:
    """N scalar errors, each with what it takes to find its row of the Jacobian.

    frames     (N,) the pose on which each is measured
    joints     (N,) the joint whose motion changes it
    bases      (N,) the joint that this motion is relative to, or `WORLD`
    gradients  (N, 6) how it shrinks as the joint turns about the world's origin, and as it moves
    values     (N,) what is left to go, in metres or radians
    weights    (N,) what each value is multiplied by, before it is squared
    """

    frames: Ints
    joints: Ints
    bases: Ints
    gradients: Floats
    values: Floats
    weights: Floats

    @classmethod
    def of_points(
        cls,
        frames: Ints,
        joint: int | Ints,
        points: Floats,
        directions: Floats,
        distances: Floats,
        weights: Floats | float,
        base: int | Ints = WORLD,
    ) -> "Errors":
        """World `points` (N, 3) on a joint are to go `distances` (N,) along unit `directions`."""
        gradients = np.empty((len(frames), 6))
        gradients[:, :3], gradients[:, 3:] = cross(points, directions), directions
        return cls._of(frames, joint, base, gradients, distances, weights)

    @classmethod
    def of_moves(
        cls,
        frames: Ints,
        joint: int,
        points: Floats,
        moves: Floats,
        weights: Floats,
        base: int = WORLD,
        axes: Sequence[int] = (0, 1, 2),
    ) -> "Errors":
        """World `points` (N, 3) on a joint are to make `moves` (N, 3), along these world `axes`."""
        count, directions = len(axes), np.tile(np.eye(3)[list(axes)], (len(frames), 1))
        frames, points, weights = (
            frames.repeat(count),
            points.repeat(count, 0),
            weights.repeat(count),
        )
        return cls.of_points(
            frames, joint, points, directions, moves[:, axes].ravel(), weights, base
        )

    @classmethod
    def of_turns(
        cls, frames: Ints, joint: int, turns: Floats, weights: Floats, base: int = WORLD
    ) -> "Errors":
        """A joint is to turn by world rotation vectors (N, 3)."""
        gradients = np.tile(np.eye(3, 6), (len(frames), 1))
        return cls._of(frames.repeat(3), joint, base, gradients, turns.ravel(), weights.repeat(3))

    @classmethod
    def _of(
        cls,
        frames: Ints,
        joint: int | Ints,
        base: int | Ints,
        gradients: Floats,
        values: Floats,
        weights: Floats | float,
    ) -> "Errors":
        joints, bases = np.full(len(frames), joint), np.full(len(frames), base)
        return cls(frames, joints, bases, gradients, values, np.full(len(frames), weights))

    @classmethod
    def joined(cls, parts: Sequence["Errors"]) -> "Errors":
        """All the errors of one or more parts."""
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __getitem__(self, rows: Ints | slice) -> "Errors":
        return Errors(*(getattr(self, field.name)[rows] for field in fields(self)))


class Task(Protocol):
    """A goal for the solver. A new behaviour is a new class with these two members."""

    @property
    def joints(self) -> Iterable[int]:
        """The joints whose poses it reads."""

    def errors(self, poses: Poses) -> Iterable[Errors]:
        """How far these poses are from it. An inequality has errors only where it is at stake."""
