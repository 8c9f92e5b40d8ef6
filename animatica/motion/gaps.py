"""Fills a gap in a curve from the frames on either side.

The curve is taken for a Gaussian process with a Matérn 5/2 kernel, whose time scale and noise are
those that explain the known frames best. A short gap is crossed as by a spline; a long one does
not overshoot as a spline would, and noise at its edges is not carried into it.
"""

import numpy as np

from .arrays import TINY, Bools, Floats

_SCALES = 2.0 ** np.arange(1, 9)  # frames
_NOISES = np.array([1e-8, 1e-6, 1e-4, 1e-2])  # shares of the curve's variance


def fill_gaps(values: Floats, known: Bools) -> Floats:
    """Values (T, N curves, D) with each frame that is not `known` (T,) estimated."""
    times, given = np.flatnonzero(known), values[known]
    mean = given.mean(axis=0)
    apart = 5**0.5 * np.abs(np.arange(len(values))[:, None] - times) / _SCALES[:, None, None]
    kernels = np.repeat((1 + apart + apart**2 / 3) * np.exp(-apart), len(_NOISES), axis=0)
    own = kernels[:, known] + np.tile(_NOISES, len(_SCALES))[:, None, None] * np.eye(len(times))
    centred = (given - mean).reshape(1, len(times), -1)
    weights = np.linalg.solve(own, centred).reshape(len(own), *given.shape)
    misfit = np.einsum("ktnd,tnd->kn", weights, given - mean)
    costs = len(times) * np.log(np.maximum(misfit, TINY**2)) + np.linalg.slogdet(own)[1][:, None]
    result = values.copy()
    for curve, best in enumerate(costs.argmin(axis=0)):
        result[~known, curve] = mean[curve] + kernels[best, ~known] @ weights[best, :, curve]
    return result
