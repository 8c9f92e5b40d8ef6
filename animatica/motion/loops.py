"""Clips that loop, and keeping them so through changes that look at neighbouring frames."""

from collections.abc import Callable

import numpy as np

from . import quat
from .arrays import length
from .axes import GROUND
from .clip import Clip, flags_at

_LONGEST = 20.0  # seconds
_MARGIN = 2.0  # seconds: a change looks no farther along the clip than this


def period(clip: Clip) -> int | None:
    """The frames in one round of a cycle, whether or not its last frame repeats the first."""
    if not 5 <= len(clip) <= _LONGEST * clip.fps:
        return None
    first, second, before, last = clip.rotations[[0, 1, -2, -1]]
    weights = clip.skeleton.reach + 0.01 * clip.skeleton.reach[0]
    seam, start, end = (
        quat.angle(quat.mul(a, quat.inv(b))) @ weights
        for a, b in ((first, last), (first, second), (last, before))
    )
    rise = abs(clip.root_positions[-1, 1] - clip.root_positions[0, 1])
    pace = length(clip.root_positions[1] - clip.root_positions[0])
    if rise > 2 * pace + 1e-3 * clip.skeleton.reach[0]:
        return None
    if seam <= 0.2 * min(start, end) + 1e-4 * weights.sum():
        return len(clip) - 1
    return len(clip) if seam < 1.6 * min(start, end) else None


def as_cycle(clip: Clip, change: Callable[[Clip], Clip]) -> Clip:
    """`change(clip)`. A cycle is changed between more rounds of itself, so that it still loops."""
    frames = period(clip)
    if frames is None:
        return change(clip)
    margin = round(_MARGIN * clip.fps)
    return change(repeated(clip, frames, -margin, len(clip) + margin))[margin : margin + len(clip)]


def repeated(clip: Clip, frames: int, start: int, stop: int) -> Clip:
    """A cycle of so many `frames` played on and on, from frame `start` up to `stop`."""
    root = clip.root_positions
    stride = (root[-1] - root[0]) * GROUND * frames / (len(clip) - 1)
    rounds, own = np.divmod(np.arange(start, stop), frames)
    return clip.replace(
        rotations=clip.rotations[own],
        root_positions=root[own] + rounds[:, None] * stride,
        translations=None if clip.translations is None else clip.translations[own],
        **flags_at(clip, own),
    )
