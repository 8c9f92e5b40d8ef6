"""The G1's joints as hinge angles, and back."""

import numpy as np

from ..motion import quat
from ..motion.arrays import Floats, cross
from ..motion.kinematics import forward
from .standard.g1 import AXES, G1, HINGES, LIMITS, MOUNTS

# Angles in the "rest zero" convention are larger by this: zero is then Kimodo's rest pose.
REST_ZERO_SHIFT = quat.twist(MOUNTS, AXES)

_STIFFNESS = 0.1  # metres: a radian away from the projection costs as much as this distance
_MOVES = np.array([[joint in G1.below(hinge) for joint in range(len(G1))] for hinge in HINGES])


def to_rotations(angles: Floats) -> Floats:
    """Joint rotations (T, 34, 4) for hinge angles (T, 29)."""
    rotations = quat.identity(len(angles), len(G1))
    rotations[:, HINGES] = quat.mul(MOUNTS, quat.about(AXES, angles))
    return rotations


def around(angles: Floats, middle: Floats) -> Floats:
    """The same turns, each within half a turn of the `middle` of its hinge's range."""
    return (angles - middle + np.pi) % (2 * np.pi) - np.pi + middle


def to_angles(rotations: Floats, clamp: bool) -> Floats:
    """The hinge angles (T, 29) that come nearest to free joint rotations (T, 34, 4)."""
    low, high = LIMITS.T if clamp else (-np.inf, np.inf)
    angles = quat.twist(quat.mul(quat.inv(MOUNTS), rotations[:, HINGES]), AXES)
    angles = np.clip(around(angles, LIMITS.mean(axis=1)), low, high)
    for start in range(0, len(angles), 1024):
        span = slice(start, start + 1024)
        angles[span] = np.clip(angles[span] + _correction(angles[span], rotations[span]), low, high)
    return angles


def _correction(angles: Floats, rotations: Floats) -> Floats:
    """One damped least-squares step, so that other hinges make up for what one cannot do."""
    hinged = to_rotations(angles)
    hinged[:, 0] = rotations[:, 0]
    offsets = np.broadcast_to(G1.offsets, (len(angles), len(G1), 3))
    positions, turns = forward(G1.parents, hinged, offsets)
    misses = forward(G1.parents, rotations, offsets)[0] - positions
    levers = positions[:, None] - positions[:, HINGES, None]
    slopes = cross(quat.rotate(turns[:, HINGES], AXES)[:, :, None], levers) * _MOVES[..., None]
    slopes = slopes.reshape(len(angles), len(HINGES), -1)
    normal = slopes @ slopes.swapaxes(1, 2) + _STIFFNESS**2 * np.eye(len(HINGES))
    return np.linalg.solve(normal, slopes @ misses.reshape(len(angles), -1, 1))[..., 0]
