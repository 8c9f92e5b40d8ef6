"""Tells insects, spiders and other bodies with six or more legs by their rest pose, not names."""

import numpy as np

from ...motion import Skeleton
from ...motion.arrays import GROUND, length
from .limbs import Limb, main_chain

MANY_LEGS = 6

_SHORTEST_LEG = 0.12  # of the longest chain from the root: an ant's front leg is about 0.3 of it
_FOOT_HEIGHT = (
    0.25  # of a leg's length: a rigger leaves the last joint up to this far off the floor
)
_SAME_LENGTH = 0.1  # bones that differ by less than this share are copies of each other
_SPRAWLED = 0.7  # how far out a leg reaches for its drop: 35°, which is wider than a skirt flares


def grounded_branches(skeleton: Skeleton) -> list[list[int]]:
    """The chains that reach the floor at rest and have a twin, if there are `MANY_LEGS` or more.

    They are legs, or else the strands of a long skirt or cape. A tail or a trunk has no twin.
    """
    heights = skeleton.rest_positions[:, 1] - skeleton.rest_positions[:, 1].min()
    low_tips = (skeleton.reach == 0) & (heights < _FOOT_HEIGHT * skeleton.reach[0])
    if low_tips.sum() < MANY_LEGS:  # as on most bodies, which this spares the search
        return []
    long = skeleton.reach > _SHORTEST_LEG * skeleton.reach[0]
    chains, tops = [], [0]
    for top in tops:
        chain = main_chain(skeleton, top)
        for joint in chain:
            branches = [child for child in skeleton.children[joint] if long[child]]
            if len(branches) > 1 and heights[joint] >= _FOOT_HEIGHT * heights[0]:  # not toes
                tops += branches
                break
        else:
            if heights[chain[-1]] < _FOOT_HEIGHT * skeleton.reach[top]:
                chains.append(chain)
    if len(chains) < MANY_LEGS:
        return []
    return [chain for chain in chains if len(_copies(skeleton, chain, chains)) > 1]


def skirt_joints(skeleton: Skeleton, chains: list[list[int]]) -> set[int]:
    """The joints of those `grounded_branches` that are many alike, around two that are not."""
    copies = [len(_copies(skeleton, chain, chains)) for chain in chains]
    if 2 not in copies:
        return set()
    strands = (chain for chain, number in zip(chains, copies, strict=True) if number >= MANY_LEGS)
    return {joint for chain in strands for joint in chain}


def count_like(skeleton: Skeleton, leg: Limb, chains: list[list[int]]) -> int:
    """How many of the chains are copies of this leg, itself included."""
    own = next((chain for chain in chains if leg.joints[1] in chain), None)
    return len(_copies(skeleton, own, chains)) if own else 0


def count_sprawled(skeleton: Skeleton, chains: list[list[int]]) -> int:
    """How many of the chains reach out sideways, as an insect's legs do and cloth does not."""
    spans = [np.subtract(*skeleton.rest_positions[[chain[0], chain[-1]]]) for chain in chains]
    return sum(bool(length(span * GROUND) > _SPRAWLED * span[1]) for span in spans)


def _copies(skeleton: Skeleton, chain: list[int], chains: list[list[int]]) -> list[list[int]]:
    """Those of the `chains` whose bones are as many and as long as this one's."""
    bones = length(skeleton.offsets[chain[1:]])
    return [
        other
        for other in chains
        if len(other) == len(chain)
        and np.abs(length(skeleton.offsets[other[1:]]) - bones).sum() <= _SAME_LENGTH * bones.sum()
    ]
