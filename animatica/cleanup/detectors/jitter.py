"""Jitter: noise that lasts. Unlike an impact or a quick move, it reverses on every frame."""

from collections.abc import Iterator
from math import comb

import numpy as np

from ...motion.arrays import Floats, dot, length, unit
from ...motion.filters import close_gaps, dilate, gaussian_filter, median_filter, runs
from ..defects import VISIBLE_SIZE, Finding, merge_findings
from .channels import Channels

MIN_JITTER_RATE = 20  # fps: in a slower take, the legs of a runner also reverse from frame to frame
_ORDER = 6  # of the differences: real motion all but vanishes in them
_COARSE_RATE = 30  # fps: a faster take is also searched as if it had this rate, half as strictly
_MEDIAN_RADIUS = 0.2  # s on either side over which noise must last
_TIMES_USUAL = 3.0  # noise is jitter at this many times the joint's median over the take,
_ALWAYS_JITTER = np.radians(2.5)  # and at this angle even if the whole take has it
_MAX_COSINE = -0.25  # the mean between successive accelerations; white noise has -0.6
_MAX_NEARBY_COSINE = -0.15  # the same over a few frames, where the mean is less certain
_MASKING_TIME = 0.005  # s: a punching hand hides noise up to the distance that it goes in this time
_FADE_TIME = 0.1  # s


def find_jitter(channels: Channels) -> list[Finding]:
    """Runs of frames on which a channel is visibly noisier than it usually is."""
    clip = channels.clip
    if round(clip.fps, 1) < MIN_JITTER_RATE:
        return []
    sizes = np.zeros(channels.values.shape[:2])
    for lag in {1, max(round(clip.fps / _COARSE_RATE), 1)}:
        if len(clip) > (_ORDER + 4) * lag:
            for channel, span, size in _noisy_runs(channels, lag):
                sizes[span, channel] = np.maximum(sizes[span, channel], size)
    findings, fade = [], max(round(_FADE_TIME * clip.fps), 3)
    for channel in np.flatnonzero(sizes.any(axis=0)).tolist():
        for start, stop in runs(sizes[:, channel] > 0):
            joints, size = (int(channels.joints[channel]),), float(sizes[start:stop, channel].max())
            fixes = channels.fixes("smooth", channel, start - 2 * fade, stop + 2 * fade, fade=fade)
            findings.append(
                Finding(
                    "jitter", joints, start, stop, size, "trembling", fixes, smoothest_first=True
                )
            )
    return merge_findings(findings, slack=2 * _MEDIAN_RADIUS * clip.fps)


def _noisy_runs(channels: Channels, lag: int) -> Iterator[tuple[int, slice, float]]:
    """The channel, frames and size of each run of jitter between frames that are `lag` apart."""
    body, leniency = channels.body, min(lag, 2)
    visible = VISIBLE_SIZE["jitter"] * leniency * channels.low_rate_factor
    radius = float(np.clip(_MEDIAN_RADIUS * channels.clip.fps, 6, 12 * lag))
    noise = _noise_levels(channels.values.astype(np.float32), lag)
    suspects = np.flatnonzero((noise > visible).sum(axis=0) >= 4)
    levels = median_filter(noise[:, suspects], radius)
    always = _ALWAYS_JITTER * body.lever_arms[channels.joints[suspects]] / body.size
    is_whole_take = len(channels.clip) == len(body.take)  # a window cannot tell what is usual
    usual = np.median(levels, axis=0) if is_whole_take else np.zeros(len(suspects))
    limits = np.clip(
        _TIMES_USUAL * usual, visible, np.clip(always * leniency, visible, 3 * visible)
    )
    for channel, level, limit in zip(suspects.tolist(), levels.T, limits, strict=True):
        onset = np.maximum(0.7 * limit, 0.3 * dilate(level, 4 * radius))
        cosines = _reversal_cosines(channels.values[:, channel], lag)
        # Quick motion next to the noise is as rough, and must not be taken into its run.
        pad = round(3 * radius)
        nearby = gaussian_filter(np.pad(cosines, pad, mode="reflect"), 0.7 * radius)[pad:-pad]
        is_noisy = (level > onset) & (nearby < _MAX_NEARBY_COSINE)
        for start, stop in runs(close_gaps(is_noisy, 2 * radius)):
            size = float(np.median(noise[start:stop, channel]))
            lasts = stop - start >= min(2 * radius, len(level))
            inside = cosines[start + lag + lag // 2 : max(stop - 2 * lag + lag // 2, 0)]
            if size > limit and lasts and len(inside) and inside.mean() < _MAX_COSINE:
                shown, masked = _world_noise(channels, channel, start, stop, lag)
                if min(size, shown) > limit + masked:
                    yield channel, slice(start, stop), min(size, shown)


def _reversal_cosines(values: Floats, lag: int) -> Floats:
    """The cosines (T,) between a curve's (T, 4) accelerations that are `lag` frames apart."""
    directions = unit(_differences(values, 2, lag))
    cosines = dot(directions[lag:], directions[:-lag])
    return np.pad(cosines, (lag + lag // 2, 2 * lag - lag // 2), mode="edge")


def _world_noise(
    channels: Channels, channel: int, start: int, stop: int, lag: int
) -> tuple[float, float]:
    """The most noise in the points that a channel moves, and how much its joint's speed masks."""
    frames = slice(max(start - 3 * lag, 0), stop + 3 * lag)
    points = channels.world_points(channel, frames)
    from_root = points[:, 0] - channels.clip.root_positions[frames] / channels.body.size
    speed = float(np.median(length(np.diff(from_root, axis=0)))) * channels.clip.fps
    return 1.5 * float(np.median(_noise_levels(points, lag), axis=0).max()), _MASKING_TIME * speed


def _differences(values: Floats, order: int, lag: int) -> Floats:
    for _ in range(order):
        values = values[lag:] - values[:-lag]
    return values


def _noise_levels(values: Floats, lag: int) -> Floats:
    """The amplitude (T, C) of white noise that would give the values' (T, C, D) differences."""
    sizes = length(_differences(values, _ORDER, lag)) / comb(2 * _ORDER, _ORDER) ** 0.5
    return np.pad(sizes, [(_ORDER // 2 * lag,) * 2, (0, 0)], mode="edge")
