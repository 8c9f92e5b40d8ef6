"""Takes steady noise out of curves, and leaves what rises above it: a punch keeps its speed.

Every short window of a curve is split into cosines. Those that noise could explain are dropped,
which gives a first estimate, and that sets the gains of a Wiener filter. The windows slide by one
frame and are symmetric, so nothing is shifted earlier or later.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .arrays import TINY, Floats, length, smoothstep
from .filters import envelope, gaussian_filter_fitted_ends

_WINDOW = 0.6  # seconds
_NOISY = 7.0  # Hz: whatever stays above this all the time is noise
_SURE = 2.4  # standard deviations of noise that a slow cosine must have to be kept
_QUICK = 10.0  # Hz: bodies move little above this, so that it takes more there


def wiener_filter(
    values: Floats, fps: float, strength: float = 1.0, noisy: slice | None = None
) -> Floats:
    """Curves (T, N, D). Their noise is measured in the `noisy` frames, and times `strength`."""
    size = min(max(round(_WINDOW * fps), 8), 128, len(values))
    if size < 6:
        return values
    start, stop, _ = (noisy or slice(None)).indices(len(values))
    windows = slice(min(start, len(values) - size), max(stop - size, start) + 1)
    lowest = min(max(round(2 * size * _NOISY / fps), 3), size // 2)
    basis = np.cos(np.pi * np.arange(size)[:, None] * (np.arange(size) + 0.5) / size)
    basis /= np.linalg.norm(basis, axis=1, keepdims=True)
    doubt = _SURE**2 * (1 + (np.arange(size) * fps / (2 * size) / _QUICK) ** 2)
    curves = [_curve(v, basis, windows, lowest, strength, doubt) for v in values.swapaxes(0, 1)]
    return np.stack(curves, axis=1)


def smooth_where_still(values: Floats, noise: float, fps: float) -> Floats:
    """Curves (T, ..., D) smoothed hard wherever that changes them by no more than `noise`."""
    slow = gaussian_filter_fitted_ends(values, 0.15 * fps)
    moving = smoothstep(envelope(length(values - slow), 0.15 * fps) / noise - 0.5)
    return slow + moving[..., None] * (values - slow)


def _curve(
    values: Floats, basis: Floats, windows: slice, lowest: int, strength: float, doubt: Floats
) -> Floats:
    # Along its own axes a hinge moves in one direction only, and the others hold nothing but noise.
    mean = values.mean(axis=0)
    axes = np.linalg.eigh((values - mean).T @ (values - mean))[1]
    own = (values - mean) @ axes
    parts = sliding_window_view(own, len(basis), axis=0) @ basis.T
    noise = _noise(parts[windows], lowest) * strength**2 + TINY**2
    first = _joined(parts, (parts**2 > doubt * noise) * 1.0, basis)
    power = (sliding_window_view(first, len(basis), axis=0) @ basis.T) ** 2
    return _joined(parts, power / (power + noise), basis) @ axes.T + mean


def _noise(parts: Floats, lowest: int) -> Floats:
    """The noise's variance (D, cosines): as measured above the `lowest`, and level below it."""
    high = np.median(parts[..., lowest:] ** 2, axis=0) / 0.455  # the median of a squared Gaussian
    level = np.median(high, axis=1, keepdims=True) * 1.15
    return np.concatenate([np.repeat(level, lowest, axis=1), np.maximum(level, high / 3)], axis=1)


def _joined(parts: Floats, gains: Floats, basis: Floats) -> Floats:
    """The windows laid over each other again. Those that keep less noise count for more."""
    gains[..., 0] = 1.0
    taper = np.hanning(len(basis) + 2)[1:-1] ** 0.5
    weights = taper / (gains**2).sum(axis=-1, keepdims=True)
    pieces = (parts * gains) @ basis * weights
    total = np.zeros((2, len(parts) + len(basis) - 1, parts.shape[1]))
    for shift in range(len(basis)):
        total[:, shift : shift + len(parts)] += pieces[..., shift], weights[..., shift]
    return total[0] / total[1]
