"""A clip at other moments than its own frames."""

from typing import Any

import numpy as np

from ..limits import check_size
from . import quat
from .arrays import Floats, Ints
from .clip import Clip, checked_rate, flags_at


def same_rate(a: float, b: float) -> bool:
    """True for rates that differ only by how they were stored, as 29.97 and 30000/1001 do."""
    return abs(a - b) <= 2e-6 * b


def resample(clip: Clip, fps: float, frames: int | None = None) -> Clip:
    """The same motion at another rate. With `frames`, it is cut or held to that length."""
    fps = checked_rate(fps)
    step = 1.0 if same_rate(clip.fps, fps) else clip.fps / fps
    if frames is None:
        frames = int((len(clip) - 1) / step + 1e-3) + 1
    if step == 1.0 and frames == len(clip):
        return clip if fps == clip.fps else clip.replace(fps=fps)
    check_size(frames, len(clip.skeleton))
    return at(clip, np.arange(frames) * step, fps)


def at(clip: Clip, frames: Floats, fps: float) -> Clip:
    """The clip's poses at fractional `frames`, as a clip that plays them at `fps`."""
    keys = np.arange(len(clip), dtype=float)
    nearest = np.clip(np.rint(frames), 0, len(clip) - 1).astype(int)
    return clip.replace(
        rotations=rotations_at(keys, clip.rotations, frames),
        root_positions=values_at(keys, clip.root_positions, frames),
        translations=None
        if clip.translations is None
        else values_at(keys, clip.translations, frames),
        fps=fps,
        **flags_at(clip, nearest),
    )


def values_at(keys: Floats, values: Floats, times: Floats) -> Floats:
    """`values` (K, ...) at rising `keys`, interpolated linearly and held beyond the ends."""
    before, after, share = bracket(keys, times)
    shares: Any = share.reshape(-1, *[1] * (values.ndim - 1))
    return values[before] * (1 - shares) + values[after] * shares


def rotations_at(keys: Floats, rotations: Floats, times: Floats) -> Floats:
    """As `values_at`, for unit quaternions (K, ..., 4)."""
    before, after, share = bracket(keys, times)
    if not share.any():
        return rotations[before]
    share = share.reshape(-1, *[1] * (rotations.ndim - 2))
    return quat.slerp(rotations[before], rotations[after], share)


def bracket(keys: Floats, times: Floats) -> tuple[Ints, Ints, Floats]:
    """For each time: the key at or before it, the next key, and how far it is between them."""
    before = np.clip(np.searchsorted(keys, times, side="right") - 1, 0, len(keys) - 1)
    after = np.minimum(before + 1, len(keys) - 1)
    gap = keys[after] - keys[before]
    share = np.where(gap > 0, (times - keys[before]) / np.where(gap > 0, gap, 1.0), 0.0)
    return before, after, np.clip(share, 0.0, 1.0)


def curved_at(values: Floats, frames: Floats) -> Floats:
    """Values (T, ...) at fractional frames on a Catmull-Rom spline, which cuts no corners."""
    if len(values) < 2:
        return values[np.zeros(len(frames), int)]
    frames = np.clip(frames, 0, len(values) - 1)
    first = np.minimum(frames.astype(int), len(values) - 2)
    s = (frames - first).reshape(-1, *[1] * (values.ndim - 1))
    ends = (
        [3 * (values[a] - values[b]) + values[c] for a, b, c in ((0, 1, 2), (-1, -2, -3))]
        if len(values) > 2
        else 2 * values - values[::-1]
    )
    padded = np.concatenate([ends[0][None], values, ends[1][None]])
    weights = (
        -s * (1 - s) ** 2,
        2 + s * s * (3 * s - 5),
        s * (1 + s * (4 - 3 * s)),
        s * s * (s - 1),
    )
    curve = padded[first] * (weights[0] / 2)
    for shift in (1, 2, 3):
        curve += padded[first + shift] * (weights[shift] / 2)
    return curve
