"""Which joints below a hand are fingers, and which finger each is."""

from itertools import pairwise

import numpy as np

from ...motion import Skeleton
from ...motion.arrays import Floats, across, dot, length, unit
from .roles import FINGERS, Roles, finger_roles, name_hints

# Which fingers a hand has, by how many there are beside the thumb.
_FINGERS_BY_COUNT = {
    1: ("Index",),
    2: ("Index", "Middle"),
    3: ("Index", "Middle", "Little"),
    4: ("Index", "Middle", "Ring", "Little"),
}


def find_fingers(
    skeleton: Skeleton, hand: int, side: str, positions: Floats, forward: Floats
) -> Roles:
    """The finger roles below a hand's joint, by their names if those are clear, else by position.

    `positions` (J, 3) is a pose in the world, in which the body faces `forward`.
    """
    chains, from_wrist = _finger_chains(skeleton, hand), positions - positions[hand]
    named = []
    for chain in chains:
        names = FINGERS.keys() & name_hints(skeleton.names[chain[-1]])
        if len(names) == 1:
            named.append((names.pop(), chain))
    fingers = dict(named)
    if len(fingers) < len(named) or len(named) < max(len(chains) - 1, 1):
        fingers = _name_by_position(chains, from_wrist, forward)
    roles: Roles = {}
    for name, chain in fingers.items():
        joints = _without_palm_bones(chain, from_wrist, name)
        if len(joints) >= 2:
            roles.update(zip(finger_roles(side, name), joints, strict=False))
    return roles


def _finger_chains(skeleton: Skeleton, hand: int) -> list[list[int]]:
    """The unbranched chains, of two joints or more, that end in a leaf below the hand."""
    chains = []
    for leaf in skeleton.below(hand)[1:]:
        if skeleton.children[leaf]:
            continue
        chain, parent = [leaf], skeleton.parents[leaf]
        while parent != hand and len(skeleton.children[parent]) == 1:
            chain.insert(0, parent)
            parent = skeleton.parents[parent]
        if len(chain) >= 2:
            chains.append(chain)
    return chains


def _name_by_position(
    chains: list[list[int]], positions: Floats, forward: Floats
) -> dict[str, list[int]]:
    """The chains by finger name, from joint positions (J, 3) relative to the wrist.

    The thumb points away from the others, which follow in their order across the hand.
    """
    if not 2 <= len(chains) <= 5:
        return {}
    second_joints = [_without_palm_bones(chain, positions, "Thumb")[:2][-1] for chain in chains]
    seconds, tips = positions[second_joints], positions[[chain[-1] for chain in chains]]
    axis = unit(np.median(tips, axis=0))
    thumb_scores = length(across(unit(tips), axis)) - length(seconds) / length(tips).max()
    thumb = int(np.argmax(thumb_scores + 0.2 * dot(unit(tips), forward)))
    others = chains[:thumb] + chains[thumb + 1 :]
    knuckles = positions[[_without_palm_bones(chain, positions, "Index")[0] for chain in others]]
    towards_thumb = across(seconds[thumb] - knuckles.mean(axis=0), axis)
    row = np.linalg.svd(knuckles - knuckles.mean(axis=0))[2][0]
    order = np.argsort(-(knuckles @ row) * np.sign(row @ towards_thumb))
    names = _FINGERS_BY_COUNT[len(others)]
    return {"Thumb": chains[thumb]} | {names[rank]: others[n] for rank, n in enumerate(order)}


def _without_palm_bones(chain: list[int], positions: Floats, finger: str) -> list[int]:
    """A finger's chain from its knuckle on. `positions` (J, 3) are relative to the wrist."""
    for start, (here, after) in enumerate(pairwise(positions[chain])):
        outward = dot(unit(after - here), unit(after)) > 0.4
        if outward and (finger == "Thumb" or length(here) > 0.55 * length(after)):
            return chain[start:]
    return chain[-1:]
