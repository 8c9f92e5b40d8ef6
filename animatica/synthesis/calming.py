"""Rounds off whatever is jerkier in a take than anything in its reference."""

import numpy as np

from ..motion import Clip, quat
from ..motion.arrays import length
from ..motion.filters import dilate, gaussian_filter, runs

_PASSES = 60  # of smoothing; what is still too sharp after these hardly improves with more
_MARGIN = 0.02  # smoothing aims this share below the limit, because it nears its aim ever slower
_UNSEEN = 0.1  # m/s²: an acceleration below this is rounding error, not motion


def calmed(clip: Clip, limit: float) -> Clip:
    """The clip with no joint accelerating by more than `limit` m/s², if smoothing can do that.

    Frames that are far from any excess stay as they are.
    """
    limit = max(limit / clip.fps**2, 1e-6)
    rough = length(np.diff(clip.positions(), 2, axis=0)).max(axis=1, initial=0) > limit
    if not rough.any():
        return clip
    rotations, root = clip.rotations.copy(), clip.root_positions.copy()
    for start, stop in runs(dilate(np.pad(rough, 1), 8)):
        part = _rounded(clip[start:stop], limit)
        rotations[start:stop], root[start:stop] = part.rotations, part.root_positions
    return clip.replace(rotations=rotations, root_positions=root)


def excess_notes(clip: Clip, limit: float, reference_peak: float) -> list[str]:
    """A note with the size of the clip's peak acceleration, if that is over `limit` m/s²."""
    accelerations = length(np.diff(clip.positions(), 2, axis=0)) * clip.fps**2
    peak = accelerations.max(initial=0)
    if peak <= max(limit, _UNSEEN):
        return []
    frame, joint = np.unravel_index(accelerations.argmax(), accelerations.shape)
    size = f"{peak:.1f} m/s²"
    if reference_peak > _UNSEEN:
        size += f", {peak / reference_peak:.2f} times the reference's"
    return [
        f"The peak acceleration is {size}, at {clip.skeleton.names[joint]!r} on frame {frame + 1}; "
        "try another seed or a longer reference"
    ]


def _rounded(clip: Clip, limit: float) -> Clip:
    """Each pass draws the joints above a jerky one a little towards their neighbours in time."""
    for _ in range(_PASSES):
        shares = length(np.diff(clip.positions(), 2, axis=0)) / limit
        if shares.max(initial=0) <= 1:
            break
        # A column for each joint's rotation, and a last one for the root's position.
        excess = np.maximum(np.hstack([shares, shares[:, :1]]) - 1 + _MARGIN, 0.0)
        for joint in range(len(clip.skeleton) - 1, 0, -1):
            parent = clip.skeleton.parents[joint]
            excess[:, parent] = np.maximum(excess[:, parent], excess[:, joint])
        pulls = gaussian_filter(dilate(np.minimum(excess + 0.05 * (excess > 0), 0.3), 2), 0.8)[
            ..., None
        ]
        rotations, root = quat.continuous(clip.rotations).copy(), clip.root_positions.copy()
        rotations[1:-1] += pulls[:, :-1] * np.diff(rotations, 2, axis=0)
        root[1:-1] += pulls[:, -1] * np.diff(root, 2, axis=0)
        clip = clip.replace(rotations=rotations, root_positions=root)
    return clip
