"""Pose features: each frame as a few joints' positions and velocities, relative to the heading.

They are those of motion matching (Clavet 2016), without the future trajectory. Joins, loops and
search by example all compare frames by them.
"""

import numpy as np

from ...body.standard import SOMA30
from ...motion import Clip, quat
from ...motion.arrays import GROUND, Floats, Y, length
from ...motion.filters import derivative

_CENTRE = ("Hips", "Chest", "Head")
_LEFT = ("LeftForeArm", "LeftHand", "LeftShin", "LeftFoot", "LeftToeBase")
_RIGHT = tuple(name.replace("Left", "Right") for name in _LEFT)
FEATURE_JOINTS = (*_CENTRE, *_LEFT, *_RIGHT)
HANDS = [FEATURE_JOINTS.index("LeftHand"), FEATURE_JOINTS.index("RightHand")]
ANKLES = [FEATURE_JOINTS.index("LeftFoot"), FEATURE_JOINTS.index("RightFoot")]
_OTHER_SIDE = [FEATURE_JOINTS.index(name) for name in (*_CENTRE, *_RIGHT, *_LEFT)]
_LOOK_AHEAD = 0.15  # seconds: a difference in velocity counts as the distance it makes in this time
_FAST = 1.5  # m/s: in a joint that is faster, a difference in velocity is less easily seen
# Arms blend from one pose to another unnoticed, but feet that differ must slide or step.
_JOIN_WEIGHTS = np.array([3.0, 1.0, 1.0, *(0.4, 0.4, 1.0, 1.5, 1.0) * 2])


def matching_features(clip: Clip) -> Floats:
    """The features (T, K, 2, 3) of a clip on SOMA-30, for the K `FEATURE_JOINTS`.

    For each joint: its position in metres from the ground under the hips, and its velocity over
    the ground in m/s. Both are turned so that the hips face +Z.
    """
    positions = clip.positions([SOMA30.index(name) for name in FEATURE_JOINTS])
    offsets = positions - (clip.root_positions * GROUND)[:, None]
    points = np.stack([offsets, derivative(positions, clip.fps)], axis=2)
    facing_forward = quat.about(Y, -quat.twist(clip.rotations[:, 0], Y))
    return quat.rotate(facing_forward[:, None, None], points).astype(np.float32)


def mirrored_features(features: Floats) -> Floats:
    """The features (T, K, 2, 3) of the same motion, left for right."""
    return features[:, _OTHER_SIDE] * np.array([-1, 1, 1], np.float32)


def join_vectors(features: Floats) -> Floats:
    """Features (T, K, 2, 3) as vectors (T, 6 K), whose distance is the gap at a cut in metres."""
    positions, velocities = features[:, :, 0], features[:, :, 1]
    ahead = _LOOK_AHEAD / np.sqrt(1 + length(velocities) / _FAST)
    points = np.concatenate([positions, velocities * ahead[..., None]], axis=2)
    weights = np.sqrt(_JOIN_WEIGHTS / _JOIN_WEIGHTS.sum())[:, None]
    return (points * weights).reshape(len(features), -1).astype(np.float32)
