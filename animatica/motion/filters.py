"""Filters along time (the first axis) that shift nothing earlier or later."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .arrays import Bools, Floats, smoothstep


def gaussian_filter(values: Floats, sigma: float) -> Floats:
    """A Gaussian blur over `sigma` frames. The ends carry on their slope, so a line stays put."""
    radius = min(int(3 * sigma + 0.5), len(values) - 1)
    if radius < 1:
        return values
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    before, after = values[radius:0:-1], values[-2 : -radius - 2 : -1]
    padded = np.concatenate([2 * values[:1] - before, values, 2 * values[-1:] - after])
    blurred = np.zeros(values.shape)
    for shift, weight in enumerate(weights / weights.sum()):
        blurred += weight * padded[shift : shift + len(values)]
    return blurred


def gaussian_filter_fitted_ends(values: Floats, sigma: float) -> Floats:
    """As `smooth`, for noisy values: the ends lie on a line fitted to the frames near them."""
    if (near := min(int(3 * sigma + 0.5), len(values))) < 3:
        return gaussian_filter(values, sigma)
    weights, values = (4 * near - 2 - 6 * np.arange(near)) / (near * (near + 1)), values.copy()
    values[[0, -1]] = [np.tensordot(weights, own[:near], 1) for own in (values, values[::-1])]
    return gaussian_filter(values, sigma)


def dilate(values: Any, radius: float) -> Any:
    """Each value, or flag, replaced by the largest within `radius` frames."""
    widest, done = values.copy(), 0
    while (step := min(done + 1, int(radius + 0.5) - done)) > 0:
        known = widest.copy()
        widest[step:] = np.maximum(widest[step:], known[:-step])
        widest[:-step] = np.maximum(widest[:-step], known[step:])
        done += step
    return widest


def envelope(values: Floats, radius: float) -> Floats:
    """A smooth curve that is nowhere below the values, and within 2 `radius` frames of a peak."""
    return np.maximum(gaussian_filter(dilate(values, radius), radius / 3), values)


def derivative(values: Floats, fps: float) -> Floats:
    """Change per second."""
    return np.gradient(values, axis=0) * fps if len(values) > 1 else np.zeros(values.shape)


def rate_limited(values: Floats, step: float) -> Floats:
    """Values (T, N) that change by at most `step` a frame: a jump becomes a ramp centred on it."""
    if np.abs(np.diff(values, axis=0)).max(initial=0) <= step:
        return values
    ramp = step * np.arange(len(values))[:, None]

    def under(curve: Floats) -> Floats:
        rising = np.minimum.accumulate(curve - ramp) + ramp
        return np.minimum(rising, np.minimum.accumulate((curve + ramp)[::-1])[::-1] - ramp)

    return (under(values) - under(-values)) / 2


def runs(flags: Bools) -> list[tuple[int, int]]:
    """Start and stop of each stretch of True in (T,)."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def fade_offset(values: Floats, known: Bools, fade: float, coast: float = 0.5) -> Floats:
    """Values (T, ...) carried on from the `known` frames (T,), fading to 0 over `fade` frames.

    Across a shorter gap, one side gives way to the other. Each leaves at the speed that it had,
    and loses that over the `coast` share of the fade.
    """
    frames, spread = np.arange(len(values)), (-1, *[1] * (values.ndim - 1))
    last = np.maximum.accumulate(np.where(known, frames, -1))
    following = np.minimum.accumulate(np.where(known, frames, len(frames))[::-1])[::-1]
    inside = (last >= 0) & (following < len(frames))
    span = np.maximum(np.where(inside, np.minimum(following - last, fade), fade), 1e-6)
    values = np.where(known.reshape(spread), values, 0.0)
    bridged = np.zeros(values.shape)
    for edge, inward in ((last, -1), (following, 1)):
        edge = np.clip(edge, 0, len(frames) - 1)
        inner = np.clip(edge + inward, 0, len(frames) - 1)
        away = np.abs(frames - edge)
        coasting = (
            away * np.maximum(1 - away / np.minimum(span, fade * coast), 0) ** 3 * known[inner]
        )
        bridged += values[edge] * (1 - smoothstep(away / span)).reshape(spread)
        bridged += (values[edge] - values[inner]) * (coasting * known[edge]).reshape(spread)
    return np.where(known.reshape(spread), values, bridged)


def fade_weights(flags: Bools, fade: float) -> Floats:
    """1 on the flagged frames (T,), fading to 0 over `fade` frames from them."""
    return np.clip(fade_offset(np.ones(len(flags)), flags, fade), 0.0, 1.0)


def median_filter(values: Floats, radius: float) -> Floats:
    """The median within `radius` frames. At the ends, that of the nearest whole window."""
    size = min(2 * int(radius + 0.5) + 1, len(values))
    stride = size // 12 + 1  # a long window moves on in strides, and looks at only so many frames
    windows = sliding_window_view(values, size, axis=0)[::stride, ..., ::stride]
    middles = np.sort(windows, axis=-1)[..., windows.shape[-1] // 2]
    nearest = (np.arange(len(values)) - size // 2 + stride // 2) // stride
    return middles[np.clip(nearest, 0, len(middles) - 1)]


def close_gaps(flags: Bools, gap: float) -> Bools:
    """Flags (T,) or (T, N), with each gap of at most `gap` frames between two runs filled."""
    if flags.ndim > 1:
        return np.stack([close_gaps(column, gap) for column in flags.T], axis=1)
    flags = flags.copy()
    for (_, start), (stop, _) in pairwise(runs(flags)):
        flags[start:stop] = stop - start <= gap
    return flags
