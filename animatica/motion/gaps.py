"""Fills a gap in a curve from the frames on either side."""

import numpy as np

from .arrays import TINY, Bools, Floats

# `fill_gaps` tries each pair of these.
_TIME_SCALES = 2.0 ** np.arange(1, 9)  # frames
_NOISE_LEVELS = np.array([1e-8, 1e-6, 1e-4, 1e-2])  # shares of the curve's variance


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
