"""An acceleration limit: smooths only the joints and the frames that exceed it."""

import numpy as np

from . import quat
from .arrays import Floats, length
from .clip import Clip
from .filters import dilate, gaussian_filter, runs

_PASSES = 60  # of smoothing; what is still too sharp after these hardly improves with more
_UNDERSHOOT = 0.02  # smoothing aims this share below the limit, since it nears its aim ever slower
_SPREAD = 8  # frames on each side of an excess that may change
_STRENGTH = (0.05, 0.3)  # the least and the most of its second difference that a pass adds


def joint_accelerations(clip: Clip) -> Floats:
    """The size in m/s² of each joint's acceleration (T - 2, J), from frame 1 on."""
    return length(np.diff(clip.positions(), 2, axis=0)) * clip.fps**2


def limit_acceleration(clip: Clip, limit: float) -> Clip:
    """The clip with no joint accelerating by more than `limit` m/s², if smoothing can do that.

    Frames that are far from any excess stay as they are.
    """
    limit = max(limit, 1e-6 * clip.fps**2)
    too_sharp = joint_accelerations(clip).max(axis=1, initial=0) > limit
    if not too_sharp.any():
        return clip
    rotations, root = clip.rotations.copy(), clip.root_positions.copy()
    for start, stop in runs(dilate(np.pad(too_sharp, 1), _SPREAD)):
        part = _smooth_excess(clip[start:stop], limit)
        rotations[start:stop], root[start:stop] = part.rotations, part.root_positions
    return clip.replace(rotations=rotations, root_positions=root)


def _smooth_excess(clip: Clip, limit: float) -> Clip:
    """The clip after repeated Laplacian smoothing of the joints over the limit, and their parents.

    The first and the last frame stay as they are.
    """
    for _ in range(_PASSES):
        ratios = joint_accelerations(clip) / limit
        if ratios.max(initial=0) <= 1:
            break
        # A column for each joint's rotation, and a last one for the root's position.
        excess = np.maximum(np.hstack([ratios, ratios[:, :1]]) - 1 + _UNDERSHOOT, 0.0)
        for joint in range(len(clip.skeleton) - 1, 0, -1):
            parent = clip.skeleton.parents[joint]
            excess[:, parent] = np.maximum(excess[:, parent], excess[:, joint])
        strengths = np.where(excess > 0, np.minimum(excess + _STRENGTH[0], _STRENGTH[1]), 0.0)
        strengths = gaussian_filter(dilate(strengths, 2), 0.8)[..., None]
        rotations, root = quat.continuous(clip.rotations).copy(), clip.root_positions.copy()
        rotations[1:-1] += strengths[:, :-1] * np.diff(rotations, 2, axis=0)
        root[1:-1] += strengths[:, -1] * np.diff(root, 2, axis=0)
        clip = clip.replace(rotations=rotations, root_positions=root)
    return clip
