"""Filters for curves and flags along time, the first axis. None shifts anything in time."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .arrays import Bools, Floats, smoothstep


def gaussian_filter(values: Floats, sigma: float) -> Floats:
    """Values (T, ...) smoothed over `sigma` frames. The ends keep their value and their slope."""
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
    """`gaussian_filter` for noisy values: each end lies on a line fitted to the frames near it."""
    count = min(int(3 * sigma + 0.5), len(values))
    if count >= 3:
        # These weights give the least-squares line through `count` frames, at the first of them.
        weights = (4 * count - 2 - 6 * np.arange(count)) / (count * (count + 1))
        values = values.copy()
        values[[0, -1]] = [np.tensordot(weights, end[:count], 1) for end in (values, values[::-1])]
    return gaussian_filter(values, sigma)


def dilate(values: Any, radius: float) -> Any:
    """Each value, or flag, replaced by the largest within `radius` frames."""
    dilated, reached = values.copy(), 0
    while (step := min(reached + 1, int(radius + 0.5) - reached)) > 0:
        previous = dilated.copy()
        dilated[step:] = np.maximum(dilated[step:], previous[:-step])
        dilated[:-step] = np.maximum(dilated[:-step], previous[step:])
        reached += step
    return dilated


def envelope(values: Floats, radius: float) -> Floats:
    """A smooth curve that is nowhere below the values. A peak lifts 2 `radius` frames each side."""
    return np.maximum(gaussian_filter(dilate(values, radius), radius / 3), values)


def derivative(values: Floats, fps: float) -> Floats:
    """The change per second of values (T, ...), by central differences; zero for one frame."""
    return np.gradient(values, axis=0) * fps if len(values) > 1 else np.zeros(values.shape)


def rate_limited(values: Floats, step: float) -> Floats:
    """Values (T, N) that change by at most `step` a frame: a jump becomes a ramp centred on it."""
    if np.abs(np.diff(values, axis=0)).max(initial=0) <= step:
        return values
    ramp = step * np.arange(len(values))[:, None]

    def highest_below(curve: Floats) -> Floats:
        rising = np.minimum.accumulate(curve - ramp) + ramp
        return np.minimum(rising, np.minimum.accumulate((curve + ramp)[::-1])[::-1] - ramp)

    return (highest_below(values) - highest_below(-values)) / 2


def runs(flags: Bools) -> list[tuple[int, int]]:
    """The (start, stop) of each run of True in flags (T,), with stop excluded."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def fade_offset(values: Floats, known: Bools, fade: float, coast: float = 0.5) -> Floats:
    """Offsets (T, ...) that are `values` on the `known` frames (T,), and fade to 0 around them.

    A fade takes `fade` frames; across a shorter gap the two sides cross-fade. An offset leaves its
    last known frame at the velocity that it had, and loses that over the `coast` share of the fade.
    """
    frames, per_frame = np.arange(len(values)), (-1, *[1] * (values.ndim - 1))
    last_known = np.maximum.accumulate(np.where(known, frames, -1))
    next_known = np.minimum.accumulate(np.where(known, frames, len(frames))[::-1])[::-1]
    in_gap = (last_known >= 0) & (next_known < len(frames))
    span = np.maximum(np.where(in_gap, np.minimum(next_known - last_known, fade), fade), 1e-6)
    values = np.where(known.reshape(per_frame), values, 0.0)
    faded = np.zeros(values.shape)
    for edge, inward in ((last_known, -1), (next_known, 1)):
        edge = np.clip(edge, 0, len(frames) - 1)
        inner = np.clip(edge + inward, 0, len(frames) - 1)
        distance = np.abs(frames - edge)
        coasted = distance * np.maximum(1 - distance / np.minimum(span, fade * coast), 0) ** 3
        coasted = np.where(known[edge] & known[inner], coasted, 0.0)
        faded += values[edge] * (1 - smoothstep(distance / span)).reshape(per_frame)
        faded += (values[edge] - values[inner]) * coasted.reshape(per_frame)
    return np.where(known.reshape(per_frame), values, faded)


def fade_weights(flags: Bools, fade: float) -> Floats:
    """1 on the flagged frames (T,), fading to 0 over `fade` frames from them."""
    return np.clip(fade_offset(np.ones(len(flags)), flags, fade), 0.0, 1.0)


def median_filter(values: Floats, radius: float) -> Floats:
    """The median within `radius` frames. At the ends, that of the nearest whole window."""
    size = min(2 * int(radius + 0.5) + 1, len(values))
    stride = size // 12 + 1  # for speed, a long window skips frames, inside it and as it moves
    windows = sliding_window_view(values, size, axis=0)[::stride, ..., ::stride]
    medians = np.sort(windows, axis=-1)[..., windows.shape[-1] // 2]
    nearest = (np.arange(len(values)) - size // 2 + stride // 2) // stride
    return medians[np.clip(nearest, 0, len(medians) - 1)]


def close_gaps(flags: Bools, gap: float) -> Bools:
    """Flags (T,) or (T, N), with each gap of at most `gap` frames between two runs filled."""
    if flags.ndim > 1:
        return np.stack([close_gaps(column, gap) for column in flags.T], axis=1)
    flags = flags.copy()
    for (_, start), (stop, _) in pairwise(runs(flags)):
        flags[start:stop] = stop - start <= gap
    return flags
