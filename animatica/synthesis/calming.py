"""Rounds off whatever is jerkier in a take than anything in its reference."""

import numpy as np

from ..motion import Clip, quat
from ..motion.arrays import length
from ..motion.filters import runs, smooth, widen

_PASSES = 30


def calmed(clip: Clip, limit: float) -> Clip:
    """The clip with no joint accelerating by much more than `limit`. The rest stays as it is."""
    limit = max(limit / clip.fps**2, 1e-6)
    rough = length(np.diff(clip.positions(), 2, axis=0)).max(axis=1, initial=0) > limit
    if not rough.any():
        return clip
    rotations, root = clip.rotations.copy(), clip.root_positions.copy()
    for start, stop in runs(widen(np.pad(rough, 1), 8)):
        part = _rounded(clip[start:stop], limit)
        rotations[start:stop], root[start:stop] = part.rotations, part.root_positions
    return clip.replace(rotations=rotations, root_positions=root)


def _rounded(clip: Clip, limit: float) -> Clip:
    """Each pass draws the joints above a jerky one a little towards their neighbours in time."""
    for _ in range(_PASSES):
        excess = np.maximum(length(np.diff(clip.positions(), 2, axis=0)) / limit - 1, 0.0)
        if excess.max(initial=0) < 0.02:
            break
        own = excess[:, 0].copy()
        for joint in range(len(clip.skeleton) - 1, 0, -1):
            parent = clip.skeleton.parents[joint]
            excess[:, parent] = np.maximum(excess[:, parent], excess[:, joint])
        excess[:, 0] = own
        pulls = smooth(widen(np.minimum(excess + 0.05 * (excess > 0), 0.3), 2), 0.8)[..., None]
        rotations, root = quat.continuous(clip.rotations).copy(), clip.root_positions.copy()
        rotations[1:-1] += pulls * np.diff(rotations, 2, axis=0)
        root[1:-1] += pulls[:, 0] * np.diff(root, 2, axis=0)
        clip = clip.replace(rotations=rotations, root_positions=root)
    return clip
