"""Filters for curves and flags along time, the first axis. None shifts anything in time."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .arrays import TINY, Bools, Floats, length, smoothstep

_WIENER_WINDOW = 0.6  # s
_NOISE_FREQUENCY = 7.0  # Hz: whatever is above this all the time is noise
_KEEP_SIGMAS = 2.4  # standard deviations of noise that a slow cosine must reach to be kept
_BODY_FREQUENCY = 10.0  # Hz: bodies move little above this, so the threshold rises there
_MEDIAN_SQUARED_GAUSSIAN = 0.455  # the median of x² for a Gaussian x of variance 1
_STILL_SIGMA = 0.15  # s: how strongly `smooth_where_still` smooths
# `fill_gaps` tries each pair of these.
_TIME_SCALES = 2.0 ** np.arange(1, 9)  # frames
_NOISE_LEVELS = np.array([1e-8, 1e-6, 1e-4, 1e-2])  # shares of the curve's variance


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


def rate_limited(values: Floats, step: float | Floats) -> Floats:
    """Values (T, N) that change by at most `step` a frame: a jump becomes a ramp centred on it."""
    if (np.abs(np.diff(values, axis=0)) <= step).all():
        return values
    ramp = step * np.arange(len(values))[:, None]

    def highest_below(curve: Floats) -> Floats:
        rising = np.minimum.accumulate(curve - ramp) + ramp
        return np.minimum(rising, np.minimum.accumulate((curve + ramp)[::-1])[::-1] - ramp)

    return (highest_below(values) - highest_below(-values)) / 2


def runs(flags: Bools) -> list[tuple[int, int]]:
    """The (start, stop) of each run of True in flags (T,), with stop excluded."""
    padded = np.concatenate([[False], flags, [False]])
    edges = np.flatnonzero(padded[1:] != padded[:-1]).tolist()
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


def fill_gaps(values: Floats, known: Bools) -> Floats:
    """Curves (T, N, D), with each frame that is not `known` (T,) estimated from those that are.

    This is Gaussian process regression with a Matérn 5/2 kernel, at the time scale and noise level
    that explain the known frames best. It crosses a short gap as a spline would, but does not
    overshoot in a long one, or carry the noise at a gap's edges into it.
    """
    times, mean = np.flatnonzero(known), values[known].mean(axis=0)
    centred = values[known] - mean
    lags = 5**0.5 * np.abs(np.arange(len(values))[:, None] - times) / _TIME_SCALES[:, None, None]
    kernels = np.repeat((1 + lags + lags**2 / 3) * np.exp(-lags), len(_NOISE_LEVELS), axis=0)
    noise = np.tile(_NOISE_LEVELS, len(_TIME_SCALES))[:, None, None] * np.eye(len(times))
    covariances = kernels[:, known] + noise
    weights = np.linalg.solve(covariances, centred.reshape(1, len(times), -1))
    weights = weights.reshape(len(kernels), *centred.shape)
    # The cost of a kernel for a curve is its negative log likelihood, up to constants.
    misfit = np.maximum(np.einsum("ktnd,tnd->kn", weights, centred), TINY**2)
    costs = len(times) * np.log(misfit) + np.linalg.slogdet(covariances)[1][:, None]
    filled = values.copy()
    for curve, best in enumerate(costs.argmin(axis=0)):
        filled[~known, curve] = mean[curve] + kernels[best, ~known] @ weights[best, :, curve]
    return filled


def wiener_filter(
    values: Floats, fps: float, strength: float = 1.0, noisy: slice | None = None
) -> Floats:
    """Curves (T, N, D) without their steady noise. What rises above it, such as a punch, is kept.

    The noise is measured in the `noisy` frames, by default all, and multiplied by `strength`.
    Each short window of a curve is split into cosines (a DCT). Dropping those that noise could
    explain gives a first estimate, and that sets the gains of the Wiener filter.
    """
    size = min(max(round(_WIENER_WINDOW * fps), 8), 128, len(values))
    if size < 6:
        return values
    start, stop, _ = (noisy or slice(None)).indices(len(values))
    noisy_windows = slice(min(start, len(values) - size), max(stop - size, start) + 1)
    first_noise_cosine = min(max(round(2 * size * _NOISE_FREQUENCY / fps), 3), size // 2)
    basis = np.cos(np.pi * np.arange(size)[:, None] * (np.arange(size) + 0.5) / size)
    basis /= np.linalg.norm(basis, axis=1, keepdims=True)
    frequencies = np.arange(size) * fps / (2 * size)
    thresholds = _KEEP_SIGMAS**2 * (1 + (frequencies / _BODY_FREQUENCY) ** 2)

    def filtered(curve: Floats) -> Floats:
        # In its principal axes a hinge moves along one only, and the others hold just noise.
        mean = curve.mean(axis=0)
        axes = np.linalg.eigh((curve - mean).T @ (curve - mean))[1]
        spectra = sliding_window_view((curve - mean) @ axes, size, axis=0) @ basis.T
        noise = _noise_variance(spectra[noisy_windows], first_noise_cosine) * strength**2 + TINY**2
        estimate = _overlap_add(spectra, np.where(spectra**2 > thresholds * noise, 1.0, 0.0), basis)
        power = (sliding_window_view(estimate, size, axis=0) @ basis.T) ** 2
        return _overlap_add(spectra, power / (power + noise), basis) @ axes.T + mean

    return np.stack([filtered(curve) for curve in values.swapaxes(0, 1)], axis=1)


def smooth_where_still(values: Floats, noise: float, fps: float) -> Floats:
    """Curves (T, ..., D), strongly smoothed where that moves them by less than about `noise`."""
    smoothed = gaussian_filter_fitted_ends(values, _STILL_SIGMA * fps)
    moving = smoothstep(envelope(length(values - smoothed), _STILL_SIGMA * fps) / noise - 0.5)
    return smoothed + moving[..., None] * (values - smoothed)


def _noise_variance(spectra: Floats, first: int) -> Floats:
    """The noise's variance (D, cosines) in the spectra (windows, D, cosines) of a curve.

    It is measured from cosine `first` up. Below that it is taken to be as high as is usual above.
    """
    measured = np.median(spectra[..., first:] ** 2, axis=0) / _MEDIAN_SQUARED_GAUSSIAN
    usual = np.median(measured, axis=1, keepdims=True) * 1.15
    return np.hstack([np.repeat(usual, first, axis=1), np.maximum(usual, measured / 3)])


def _overlap_add(spectra: Floats, gains: Floats, basis: Floats) -> Floats:
    """The curve (T, D) made of windows with these spectra (windows, D, cosines) times `gains`.

    Each window keeps its mean. Where windows overlap, those that pass less noise weigh more.
    """
    gains[..., 0] = 1.0
    taper = np.hanning(len(basis) + 2)[1:-1] ** 0.5
    weights = taper / (gains**2).sum(axis=-1, keepdims=True)
    windows = (spectra * gains) @ basis * weights
    total, total_weight = np.zeros((2, len(spectra) + len(basis) - 1, spectra.shape[1]))
    for shift in range(len(basis)):
        total[shift : shift + len(spectra)] += windows[..., shift]
        total_weight[shift : shift + len(spectra)] += weights[..., shift]
    return total / total_weight
