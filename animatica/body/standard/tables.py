"""Skeletons from tables of text, and clips brought into a fixed skeleton's joint order."""

from collections.abc import Sequence

import numpy as np

from ...errors import AnimaticaError
from ...motion import Clip, Skeleton, rigid
from ...motion.arrays import Floats

_SAME_OFFSET = 1e-3  # metres


def parse_table(table: str) -> tuple[list[str], Floats]:
    """The names and the numbers (rows, columns) of a text in which each line starts with a name."""
    rows = [line.split() for line in table.strip().splitlines()]
    return [row[0] for row in rows], np.array([row[1:] for row in rows], dtype=float)


def skeleton_from_rows(names: list[str], rows: Floats) -> Skeleton:
    """The skeleton for rows of parent index and offset, with its lowest joint on the floor."""
    return Skeleton(names, rows[:, 0].astype(int), rows[:, 1:4]).on_the_floor()


def has_same_tree(skeleton: Skeleton, other: Skeleton, order: list[int]) -> bool:
    """Whether the skeleton's joints, taken in that `order`, have the same parents as `other`'s."""
    parents = [skeleton.parents[joint] for joint in order[1:]]
    return parents == [order[parent] for parent in other.parents[1:]]


def matching_joint_order(skeleton: Skeleton, other: Skeleton) -> list[int] | None:
    """The skeleton's index for each joint of `other`, if only joint order or names differ."""
    if len(skeleton) != len(other):
        return None
    if set(skeleton.names) == set(other.names):
        order = [skeleton.index(name) for name in other.names]
    else:
        order = list(range(len(skeleton)))
    error = np.abs(skeleton.offsets[order[1:]] - other.offsets[1:]).max(initial=0)
    return order if has_same_tree(skeleton, other, order) and error < _SAME_OFFSET else None


def with_joint_order(clip: Clip, skeleton: Skeleton, order: list[int]) -> Clip:
    """The same motion on `skeleton`, whose joint n is the clip's joint `order[n]`."""
    names = dict(zip((clip.skeleton.names[j] for j in order), skeleton.names, strict=True))
    return clip.replace(
        skeleton=skeleton,
        rotations=clip.rotations if order == sorted(order) else clip.rotations[:, order],
        translations=None if clip.translations is None else clip.translations[:, order],
        resting=frozenset(names[name] for name in clip.resting),
        contacts={names[name]: planted for name, planted in clip.contacts.items()},
        missing={names[name]: flags for name, flags in clip.missing.items()},
    )


def on_standard_skeleton(clip: Clip, skeletons: Sequence[Skeleton]) -> Clip:
    """The clip in the joint order and fixed bones of the skeleton that it matches, or an error."""
    for skeleton in skeletons:
        if order := matching_joint_order(clip.skeleton, skeleton):
            return with_joint_order(rigid.without_translations(clip), skeleton, order)
    raise AnimaticaError("the motion is not on this format's skeleton; retarget it first")
