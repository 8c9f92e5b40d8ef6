"""Removes steady noise from curves, and keeps motion that rises above it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .arrays import TINY, Floats, length, smoothstep
from .filters import envelope, gaussian_filter_fitted_ends

_WIENER_WINDOW = 0.6  # s
_NOISE_FREQUENCY = 7.0  # Hz: whatever is above this all the time is noise
_KEEP_SIGMAS = 2.4  # standard deviations of noise that a slow cosine must reach to be kept
_BODY_FREQUENCY = 10.0  # Hz: bodies move little above this, so the threshold rises there
_MEDIAN_SQUARED_GAUSSIAN = 0.455  # the median of x² for a Gaussian x of variance 1
_STILL_SIGMA = 0.15  # s: how strongly `smooth_where_still` smooths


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
