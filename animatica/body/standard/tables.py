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


def order_in(own: Skeleton, other: Skeleton) -> list[int] | None:
    """If both are one skeleton but for the joints' order or names: where `own` has each joint."""
    if len(own) != len(other):
        return None
    named = set(own.names) == set(other.names)
    order = [own.index(name) for name in other.names] if named else list(range(len(own)))
    parents = [own.parents[joint] for joint in order[1:]]
    apart = np.abs(own.offsets[order[1:]] - other.offsets[1:]).max(initial=0)
    return order if parents == [order[p] for p in other.parents[1:]] and apart < 1e-3 else None


def reordered(clip: Clip, skeleton: Skeleton, order: list[int]) -> Clip:
    """The clip on a skeleton whose joints are its own, in that `order`."""
    names = {
        clip.skeleton.names[own]: name for own, name in zip(order, skeleton.names, strict=True)
    }
    return clip.replace(
        skeleton=skeleton,
        rotations=clip.rotations if order == sorted(order) else clip.rotations[:, order],
        translations=None if clip.translations is None else clip.translations[:, order],
        resting=frozenset(names[name] for name in clip.resting),
        contacts={names[name]: planted for name, planted in clip.contacts.items()},
        missing={names[name]: flags for name, flags in clip.missing.items()},
    )


def conformed(clip: Clip, skeletons: Sequence[Skeleton]) -> Clip:
    """The clip on whichever of these skeletons it has, with their joint order and fixed bones."""
    for skeleton in skeletons:
        if order := order_in(clip.skeleton, skeleton):
            return reordered(rigid.without_translations(clip), skeleton, order)
    raise AnimaticaError("the motion is not on this format's skeleton; retarget it first")
