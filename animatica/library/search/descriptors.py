"""Describes a motion by short overlapping windows, so that two performers' can be compared.

A window has the mean pose, the pose's two slowest changes (the first terms of a discrete cosine
transform), the travel, and how hard each joint moves. Its phase and pace then matter little.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np

from ...motion.arrays import Floats, Ints, length
from ..analysis.features import ANKLES, FEATURE_JOINTS

WINDOW = 24  # frames: a step, a kick or a punch fits in 0.8 s
_STRIDE = 8  # frames from one window to the next
_COSINES = 3  # the mean, a drift one way, and a swing out and back
# Performers differ most in how they hold their arms, so those count half. Toes add only noise.
_PART_WEIGHTS = {"Head": 1.0, "ForeArm": 0.5, "Hand": 0.5, "Shin": 1.0, "Foot": 1.0}
_WEIGHTS = {
    number: weight
    for number, name in enumerate(FEATURE_JOINTS)
    for part, weight in _PART_WEIGHTS.items()
    if name.endswith(part)
}
_TRAVEL_SECONDS = 0.5  # the hips' velocity counts as the distance that it makes in this time
_STILL = 0.05  # m/s: below this, a joint's motion is sway or noise


@dataclass(frozen=True, eq=False)
class Windows:
    """A motion's N windows.

    starts   the first frame (N,) of each
    vectors  their descriptors (N, D), whose distance is small for like motion
    weights  (N,), which sum to 1. Busy windows weigh more, so a kick outweighs the wait before it
    """

    starts: Ints
    vectors: Floats
    weights: Floats

    @property
    def summary(self) -> Floats:
        """One descriptor (D,) of the whole motion."""
        return self.weights @ self.vectors


def describe(features: Floats, most: int) -> Windows:
    """At `most` so many windows, spread evenly over a motion's `matching_features`."""
    size = min(WINDOW, len(features))
    last = len(features) - size
    starts = np.rint(np.linspace(0, last, min(ceil(last / _STRIDE) + 1, most))).astype(int)
    frames = starts[:, None] + np.arange(size)
    poses, velocities = (values[frames] for values in _poses_and_velocities(features))

    cosines = np.cos(np.arange(_COSINES)[:, None] * (np.arange(size) + 0.5) * np.pi / size)
    cosines[1:] *= np.sqrt(2)  # which makes them orthonormal
    shapes = cosines @ poses / size
    travel = velocities[:, :, 0].mean(axis=1) * _TRAVEL_SECONDS
    # By the square root of its speed, whether a joint moves counts for more than how fast.
    efforts = np.sqrt(np.sqrt((velocities**2).mean(axis=1)) + _STILL)
    vectors = np.hstack([part.reshape(len(starts), -1) for part in (shapes, travel, efforts)])

    bounce = np.abs(velocities[:, :, 0, 1]).mean(axis=1)
    activity = length(velocities[:, :, 1:]).mean(axis=(1, 2)) + bounce + _STILL
    weights = activity / activity.sum()
    return Windows(starts, vectors.astype(np.float32), weights.astype(np.float32))


def _poses_and_velocities(features: Floats) -> tuple[Floats, Floats]:
    """Each frame's pose (T, P), and the velocities (T, J, 3) of the hips and then of the limbs.

    Limbs are relative to the hips. Speeds grow only by their logarithm above 1 m/s, so that a
    sprint is nearer to a jog than a jog is to a walk.
    """
    hips = features[:, :1]
    limbs = (features[:, list(_WEIGHTS)] - hips) * np.array([*_WEIGHTS.values()])[:, None, None]
    lower_ankle = features[:, ANKLES, 0, 1].min(axis=1)
    heights = hips[:, 0, 0, 1] - lower_ankle, lower_ankle
    poses = np.column_stack([limbs[:, :, 0].reshape(len(features), -1), *heights])
    velocities = np.concatenate([hips, limbs], axis=1)[:, :, 1]
    speeds = np.maximum(length(velocities), 1e-6)[..., None]
    return poses, velocities * np.log1p(speeds) / speeds
