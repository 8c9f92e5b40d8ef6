"""Resampling: clips and curves at other rates, and at times between their frames."""

from typing import Any

import numpy as np

from ..limits import check_size
from . import quat
from .arrays import Floats, Ints
from .clip import Clip, checked_rate, flags_at

_RATE_TOLERANCE = 2e-6  # relative: 29.97 and 30000/1001 differ by half of this


def same_rate(a: float, b: float) -> bool:
    """Whether two frame rates differ only by how they were rounded for storage."""
    return abs(a - b) <= _RATE_TOLERANCE * b


def resample(clip: Clip, fps: float, frames: int | None = None) -> Clip:
    """The same motion at another rate. Given `frames`, it is cut, or its last pose held, to fit."""
    fps = checked_rate(fps)
    step = 1.0 if same_rate(clip.fps, fps) else clip.fps / fps
    if frames is None:
        frames = int((len(clip) - 1) / step + 1e-3) + 1
    if step == 1.0 and frames == len(clip):
        return clip if fps == clip.fps else clip.replace(fps=fps)
    check_size(frames, len(clip.skeleton))
    return at_frames(clip, np.arange(frames) * step, fps)


def frames_at_rate(clip: Clip, fps: float) -> int:
    """The whole number of frames that comes nearest to the clip's duration at another rate."""
    return round((len(clip) - 1) * fps / clip.fps) + 1


def resample_loop(clip: Clip, fps: float) -> Clip:
    """A loop at another rate, stretched by under half a frame so that it stays closed."""
    frames = frames_at_rate(clip, checked_rate(fps))
    check_size(frames, len(clip.skeleton))
    return at_frames(clip, np.linspace(0, len(clip) - 1, frames), fps)


def at_frames(clip: Clip, frames: Floats, fps: float) -> Clip:
    """The clip's poses at fractional `frames`, as a clip that plays them at `fps`."""
    key_times = np.arange(len(clip), dtype=float)
    nearest = np.clip(np.rint(frames), 0, len(clip) - 1).astype(int)
    translations = clip.translations
    return clip.replace(
        rotations=rotations_at(key_times, clip.rotations, frames),
        root_positions=values_at(key_times, clip.root_positions, frames),
        translations=None if translations is None else values_at(key_times, translations, frames),
        fps=fps,
        **flags_at(clip, nearest),
    )


def values_at(key_times: Floats, values: Floats, times: Floats) -> Floats:
    """Values (K, ...) keyed at rising `key_times`, linearly interpolated at `times` (N,).

    Beyond the first and the last key they are held.
    """
    before, after, fraction = bracket(key_times, times)
    weights: Any = fraction.reshape(-1, *[1] * (values.ndim - 1))
    return values[before] * (1 - weights) + values[after] * weights


def rotations_at(key_times: Floats, rotations: Floats, times: Floats) -> Floats:
    """Quaternions (K, ..., 4) keyed at rising `key_times`, slerped at `times` (N,)."""
    before, after, fraction = bracket(key_times, times)
    if not fraction.any():
        return rotations[before]
    fraction = fraction.reshape(-1, *[1] * (rotations.ndim - 2))
    return quat.slerp(rotations[before], rotations[after], fraction)


def bracket(key_times: Floats, times: Floats) -> tuple[Ints, Ints, Floats]:
    """For each time: the key at or before it, the next key, and the fraction of the way there."""
    before = np.clip(np.searchsorted(key_times, times, side="right") - 1, 0, len(key_times) - 1)
    after = np.minimum(before + 1, len(key_times) - 1)
    gap = key_times[after] - key_times[before]
    fraction = np.where(gap > 0, (times - key_times[before]) / np.where(gap > 0, gap, 1.0), 0.0)
    return before, after, np.clip(fraction, 0.0, 1.0)


def spline_at(values: Floats, frames: Floats) -> Floats:
    """Values (T, ...) at fractional `frames` (N,), on the Catmull-Rom spline through them."""
    if len(values) < 2:
        return values[np.zeros(len(frames), int)]
    # The spline needs one more point at each end: on a parabola, or with two frames on a line.
    if len(values) > 2:
        before = 3 * (values[0] - values[1]) + values[2]
        after = 3 * (values[-1] - values[-2]) + values[-3]
    else:
        before, after = 2 * values - values[::-1]
    padded = np.concatenate([before[None], values, after[None]])
    frames = np.clip(frames, 0, len(values) - 1)
    segments = np.minimum(frames.astype(int), len(values) - 2)
    s = frames - segments
    weights = (
        -s * (1 - s) ** 2,
        2 + s * s * (3 * s - 5),
        s * (1 + s * (4 - 3 * s)),
        s * s * (s - 1),
    )
    points = padded.reshape(len(padded), -1)[segments[:, None] + np.arange(4)]
    curve = np.stack(weights, axis=1)[:, None] / 2 @ points
    return curve.reshape(len(frames), *values.shape[1:])


def sample_spline(clip: Clip, frames: Floats, fps: float) -> Clip:
    """The clip's poses at fractional `frames`, on a Catmull-Rom spline, as a clip at `fps`."""
    rotations = spline_at(quat.continuous(clip.rotations), frames)
    return Clip(clip.skeleton, rotations, spline_at(clip.root_positions, frames), fps)
