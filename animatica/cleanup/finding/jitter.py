"""Noise that lasts. Unlike an impact or a quick move, it reverses from each frame to the next."""

from collections.abc import Iterator
from math import comb

import numpy as np

from ...motion.arrays import Floats, dot, length, unit
from ...motion.filters import close_gaps, dilate, median_filter, runs
from ..defects import VISIBLE
from .curves import Curves
from .findings import Finding, merged

_ORDER = 6  # of the differences: real motion all but vanishes in them
_RATE = 30  # a faster take is also looked at as if it had this rate, half as strictly
MIN_JITTER_RATE = 20  # fps: in a slower take, the legs of a runner also reverse from frame to frame
_STEADY = 0.2  # seconds on either side over which noise must last
_USUAL = 3.0  # times the joint's usual noise
_ALWAYS = np.radians(2.5)  # this much is jitter even if the whole take has it
_REVERSAL = -0.25  # the mean cosine between successive accelerations; white noise has -0.6
_MASKING = 0.005  # seconds: a punching hand hides noise up to the way that it goes in this time
_FADE = 0.1  # seconds


def find_jitter(curves: Curves) -> list[Finding]:
    clip = curves.clip
    if round(clip.fps, 1) < MIN_JITTER_RATE:
        return []
    sizes = np.zeros(curves.values.shape[:2])
    for lag in {1, max(round(clip.fps / _RATE), 1)}:
        for channel, span, size in _noisy(curves, lag) if len(clip) > (_ORDER + 4) * lag else ():
            sizes[span, channel] = np.maximum(sizes[span, channel], size)
    findings, fade = [], max(round(_FADE * clip.fps), 3)
    for channel in np.flatnonzero(sizes.any(axis=0)).tolist():
        for start, stop in runs(sizes[:, channel] > 0):
            joints, wide = (int(curves.joints[channel]),), (start - 2 * fade, stop + 2 * fade)
            cures = curves.cures("smooth", channel, *wide, fade=fade)
            size = float(sizes[start:stop, channel].max())
            findings.append(
                Finding("jitter", joints, start, stop, size, "trembling", cures, rivals=True)
            )
    return merged(findings, slack=2 * _STEADY * clip.fps)


def _noisy(curves: Curves, lag: int) -> Iterator[tuple[int, slice, float]]:
    visible = VISIBLE["jitter"] * min(lag, 2) * curves.coarseness
    steady = float(np.clip(_STEADY * curves.clip.fps, 6, 12 * lag))
    noise = _noise(curves.values.astype(np.float32), lag)
    loud = np.flatnonzero((noise > visible).sum(axis=0) >= 4)
    levels = median_filter(noise[:, loud], steady)
    always = _ALWAYS * curves.subject.levers[curves.joints[loud]] / curves.subject.size
    always = np.clip(always * min(lag, 2), visible, 3 * visible)
    whole = len(curves.clip) == len(curves.subject.take)  # a part cannot tell what is usual
    limits = np.clip(_USUAL * np.median(levels, axis=0) * whole, visible, always)
    for channel, level, limit in zip(loud.tolist(), levels.T, limits, strict=True):
        edge = np.maximum(0.7 * limit, 0.3 * dilate(level, 4 * steady))
        for start, stop in runs(close_gaps(level > edge, 2 * steady)):
            size = float(np.median(noise[start:stop, channel]))
            lasts = stop - start >= min(2 * steady, len(level))
            if size > limit and lasts and _reverses(curves.values[start:stop, channel], lag):
                shown, hidden = _in_the_world(curves, channel, start, stop, lag)
                if min(size, shown) > limit + hidden:
                    yield channel, slice(start, stop), min(size, shown)


def _reverses(values: Floats, lag: int) -> bool:
    bends = unit(_differences(values, 2, lag))
    return len(bends) > lag and bool(dot(bends[lag:], bends[:-lag]).mean() < _REVERSAL)


def _in_the_world(
    curves: Curves, channel: int, start: int, stop: int, lag: int
) -> tuple[float, float]:
    """The most noise that the body shows of a channel's, and how much its own speed hides."""
    frames = slice(max(start - 3 * lag, 0), stop + 3 * lag)
    seen = curves.seen(channel, frames)
    own = seen[:, 0] - curves.clip.root_positions[frames] / curves.subject.size
    speed = float(np.median(length(np.diff(own, axis=0)))) * curves.clip.fps
    return 1.5 * float(np.median(_noise(seen, lag), axis=0).max()), _MASKING * speed


def _differences(values: Floats, order: int, lag: int) -> Floats:
    for _ in range(order):
        values = values[lag:] - values[:-lag]
    return values


def _noise(values: Floats, lag: int) -> Floats:
    """How far off white noise would have to put each frame (T, C), to give such differences."""
    sizes = length(_differences(values, _ORDER, lag)) / comb(2 * _ORDER, _ORDER) ** 0.5
    return np.pad(sizes, [(_ORDER // 2 * lag,) * 2, (0, 0)], mode="edge")
