"""Skeletons from rows of text, and clips brought into a fixed skeleton's joint order."""

from collections.abc import Sequence

import numpy as np

from ...errors import AnimaticaError
from ...motion import Clip, Skeleton, rigid
from ...motion.arrays import Floats


def parse(table: str) -> tuple[list[str], Floats]:
    rows = [line.split() for line in table.strip().splitlines()]
    return [row[0] for row in rows], np.array([row[1:] for row in rows], dtype=float)


def standing(names: list[str], rows: Floats) -> Skeleton:
    """From rows of parent and offset, with the lowest joint on the floor."""
    return Skeleton(names, rows[:, 0].astype(int), rows[:, 1:4]).on_the_floor()


def conformed(clip: Clip, skeletons: Sequence[Skeleton], needed: str) -> Clip:
    """The clip on whichever of these skeletons it has, whatever the order of its joints."""
    own = clip.skeleton
    for skeleton in skeletons:
        if set(own.names) != set(skeleton.names):
            continue
        order = [own.index(name) for name in skeleton.names]
        same_tree = [own.parents[joint] for joint in order[1:]] == [
            order[p] for p in skeleton.parents[1:]
        ]
        if same_tree and np.abs(own.offsets[order[1:]] - skeleton.offsets[1:]).max() < 1e-3:
            stiff = rigid.without_translations(clip)
            return stiff.replace(skeleton=skeleton, rotations=stiff.rotations[:, order])
    raise AnimaticaError(
        f"this format holds only {needed}, and the motion is on another skeleton; write BVH or glTF"
    )
