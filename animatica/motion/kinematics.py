"""Forward kinematics, from parent-relative transforms to world ones, and its reverse."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from . import quat
from .arrays import Floats, Ints

_BLOCK = 32_768  # joint-frames per step: few enough to stay in the processor's cache
_MIN_BLOCK_FRAMES = 256


def forward(parents: Sequence[int], rotations: Floats, offsets: Floats) -> tuple[Floats, Floats]:
    """World positions (T, J, 3) and rotations (T, J, 4) from parent-relative ones."""
    # Joints come first, so that each joint's frames lie together in memory. These copies start out
    # relative to the parents, and are converted in place from the root down.
    positions = np.array(offsets.swapaxes(0, 1), dtype=float, order="C")
    rotations = np.array(rotations.swapaxes(0, 1), dtype=float, order="C")
    step = max(_BLOCK // len(parents), _MIN_BLOCK_FRAMES)
    for start in range(0, rotations.shape[1], step):
        frames = slice(start, start + step)
        _to_world(tuple(parents), positions[:, frames], rotations[:, frames])
    return positions.swapaxes(0, 1), rotations.swapaxes(0, 1)


def _to_world(parents: tuple[int, ...], positions: Floats, rotations: Floats) -> None:
    """Convert parent-relative offsets (J, T, 3) and rotations (J, T, 4) in place."""
    for joints, their_parents in generations(parents):
        rotations[joints] = quat.mul(rotations[their_parents], rotations[joints])
    bones = quat.rotate(rotations[list(parents)], positions)  # the roots' rows are not used
    for joints, their_parents in generations(parents):
        positions[joints] = positions[their_parents] + bones[joints]


def local_rotations(parents: Sequence[int], world_rotations: Floats) -> Floats:
    """Parent-relative rotations (..., J, 4) from world ones."""
    rotations = quat.mul(quat.inv(world_rotations[..., list(parents), :]), world_rotations)
    rotations[..., 0, :] = world_rotations[..., 0, :]
    return rotations


def local_offsets(parents: Sequence[int], positions: Floats, world_rotations: Floats) -> Floats:
    """Offsets (..., J, 3) in the parent's frame from world poses. The root's is its position."""
    bones = positions - positions[..., list(parents), :]
    offsets = quat.rotate(quat.inv(world_rotations[..., list(parents), :]), bones)
    offsets[..., 0, :] = positions[..., 0, :]
    return offsets


@lru_cache(maxsize=64)
def generations(parents: tuple[int, ...]) -> list[tuple[Ints, Ints]]:
    """For each depth below the roots, from the top: the joints (N,) there, and their parents."""
    depths: list[int] = []
    groups: dict[int, list[int]] = {}
    for joint, parent in enumerate(parents):
        depths.append(0 if parent < 0 else depths[parent] + 1)
        groups.setdefault(depths[-1], []).append(joint)
    parent_of = np.array(parents)
    return [(np.array(groups[depth]), parent_of[groups[depth]]) for depth in range(1, len(groups))]
