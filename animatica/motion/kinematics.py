"""Between a joint's place relative to its parent and its place in the world."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from . import quat
from .arrays import Floats, Ints

_BLOCK = 8192  # joint-frames per step: few enough to stay in the processor's cache


def forward(parents: Sequence[int], rotations: Floats, offsets: Floats) -> tuple[Floats, Floats]:
    """World positions (T, J, 3) and turns (T, J, 4) from parent-relative ones."""
    # Joints first, so that each joint's frames lie together in memory.
    turns = np.array(rotations.swapaxes(0, 1), dtype=float, order="C")
    positions = np.array(offsets.swapaxes(0, 1), dtype=float, order="C")
    for joints, above in generations(tuple(parents)):
        step = max(_BLOCK // len(joints), 256)
        for start in range(0, len(rotations), step):
            span = slice(start, start + step)
            parent = turns[above, span]
            moved = quat.rotate(parent, positions[joints, span])
            positions[joints, span] = positions[above, span] + moved
            turns[joints, span] = quat.mul(parent, turns[joints, span])
    return positions.swapaxes(0, 1), turns.swapaxes(0, 1)


def local_rotations(parents: Sequence[int], turns: Floats) -> Floats:
    """Parent-relative rotations (..., J, 4) from world turns."""
    rotations = quat.mul(quat.inv(turns[..., list(parents), :]), turns)
    rotations[..., 0, :] = turns[..., 0, :]
    return rotations


def local_offsets(parents: Sequence[int], positions: Floats, turns: Floats) -> Floats:
    """Offsets in the parent's frame (..., J, 3) from world positions and turns."""
    above = list(parents)
    offsets = quat.rotate(quat.inv(turns[..., above, :]), positions - positions[..., above, :])
    offsets[..., 0, :] = positions[..., 0, :]
    return offsets


@lru_cache(maxsize=64)
def generations(parents: tuple[int, ...]) -> list[tuple[Ints, Ints]]:
    """Joints and their parents, grouped by depth below the roots: each group is one array step."""
    depths: list[int] = []
    groups: dict[int, list[int]] = {}
    for joint, parent in enumerate(parents):
        depths.append(0 if parent < 0 else depths[parent] + 1)
        groups.setdefault(depths[-1], []).append(joint)
    above = np.array(parents)
    return [(np.array(groups[depth]), above[groups[depth]]) for depth in range(1, len(groups))]
