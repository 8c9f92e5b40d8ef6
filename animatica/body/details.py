"""Fingers and face: the joints that a reference can best do without."""

import re

from ..motion import Skeleton

_DETAIL_NAME = re.compile(
    r"thumb|index|middle|ring(?![a-z])|pinky|little|finger|eye|jaw|tongue|teeth|brow|cheek|nose",
    re.IGNORECASE,
)
_SMALL = 0.3  # of the longest chain from the root; a hand's reach is about 0.15 of it


def detail_joints(skeleton: Skeleton) -> frozenset[str]:
    """Everything below a small joint that fans out (a hand, a head), or small and named so."""
    small = skeleton.reach < _SMALL * skeleton.reach[0]
    found: set[int] = set()
    for joint, parent in enumerate(skeleton.parents[1:], start=1):
        fans_out = small[parent] and len(skeleton.children[parent]) >= 3
        named = small[parent] and _DETAIL_NAME.search(skeleton.names[joint])
        if parent in found or fans_out or named:
            found.add(joint)
    return frozenset(skeleton.names[joint] for joint in found)
