"""Each frame of an example as a vector, such that near vectors look alike on screen."""

from dataclasses import dataclass

import numpy as np

from ..motion import Clip, Skeleton, quat
from ..motion.arrays import Floats, Ints, length
from ..motion.axes import GROUND, Y

_LOOK_AHEAD = 0.12  # seconds: a difference in speed counts as the distance it makes in this time


@dataclass(frozen=True)
class Freedom:
    """How a take may leave its example's ground: only in the ways that the example itself does.

    So an idle stays on its spot and a straight walk keeps its direction, however long they run.
    """

    travels: bool
    turns: bool

    @classmethod
    def of(cls, clip: Clip) -> "Freedom":
        path = (clip.root_positions - clip.root_positions[0]) * GROUND
        pace = length(path[-1]) * clip.fps / len(clip)
        size = body_size(clip)
        travels = bool(length(path).max() > size or pace > size / 4)
        return cls(travels, turns=bool(np.ptp(np.unwrap(headings(clip))) > np.radians(75)))


def body_size(clip: Clip) -> float:
    """The longest chain from the root: about half a person's height, plus an arm."""
    return float(clip.skeleton.reach[0]) or 1.0


def headings(clip: Clip) -> Floats:
    return quat.twist(clip.rotations[:, 0], Y)


def telling_joints(skeleton: Skeleton) -> Ints:
    """All but those of the smallest branches, such as fingers."""
    large = skeleton.reach[list(skeleton.parents)] >= 0.2 * skeleton.reach[0]
    return np.flatnonzero(large | (np.array(skeleton.parents) <= 0))


def describe(clip: Clip, freedom: Freedom) -> Floats:
    """(T, F): where the joints are and how they move, in body sizes, seen from the root."""
    skeleton, size = clip.skeleton, body_size(clip)
    joints = telling_joints(skeleton)
    positions, turns = clip.world(joints)
    # A point off each bone's line makes twist and the turn of an end bone count too.
    markers = positions + quat.rotate(turns, np.full(3, 0.05 * size))
    speeds = np.gradient(markers, axis=0) * clip.fps * _LOOK_AHEAD
    anchor = clip.root_positions if freedom.travels else clip.root_positions[:1]
    points = np.stack([markers - (anchor * GROUND)[:, None], speeds], axis=2)
    if freedom.turns:
        points = quat.rotate(quat.about(Y, -headings(clip))[:, None, None], points)
    # Long bones count most, so that forty finger joints do not outvote two legs.
    bones = length(skeleton.offsets) / size
    bones[0] = 0.3
    weights = (bones[joints] + 0.005) ** 1.5
    points *= (np.sqrt(weights / weights.sum()) / size)[:, None, None]
    features = points.reshape(len(clip), -1)
    return (features - features.mean(axis=0)).astype(np.float32)
