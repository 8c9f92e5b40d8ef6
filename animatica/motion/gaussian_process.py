"""Gaussian process regression of curves on time and on other curves, their guides.

Joints move together, so a curve that is noisy or missing can be told in part from the others. A
curve's covariance is a weighted sum of kernels: smooth in time, linear in the guides, and alike
where the guides are alike. The weights are those that make the data most likely (type II maximum
likelihood), so guides that explain nothing are ignored.

The cost grows with the cube of the number of frames. `MAX_FRAMES` is what is practical.
"""

from typing import NamedTuple

import numpy as np

from .arrays import TINY, Bools, Floats, Ints, length
from .filters import derivative, dilate, gaussian_filter

MAX_FRAMES = 300  # to fill or to denoise in one call
_CONTEXT_RATE = 30  # fps: good frames are thinned to this rate, since more of them tell no more,
_EDGE_FRAMES = 6  # except this many on either side of the bad ones, which give the velocity there
_TIME_SCALES = (0.08, 0.25, 0.8, 3.0)  # s: from an impact to a walk across the room
_BURST_TIME_SCALES = (0.06, 0.2)  # s: for motion that comes only while the guides accelerate
_NOISE_TIME_SCALE = 0.01  # s: noise that was filtered or resampled is alike for about this long
_LOOK_AHEAD = 0.1  # s: in comparing poses, a velocity counts as the distance covered in this time
_POSE_SCALE = 2.0  # standard deviations of the guides within which two poses are alike
_ITERATIONS = 10  # 25 remove under 1% more of the error
_DAMPING = 0.8  # of each update's logarithm: whole updates overshoot


class Uncertainty(NamedTuple):
    """How far one `curve` may be off along an `axis` (D,): a `covariance` (F, F) between frames."""

    curve: int
    axis: Floats
    covariance: Floats


class Posterior(NamedTuple):
    """An estimate of curves (T, N, D), and its independent `errors` on the F `frames` (F,)."""

    mean: Floats
    frames: Ints
    errors: list[Uncertainty]


def fill_guided(
    values: Floats, known: Bools, guides: Floats, fps: float, importance: Floats
) -> Posterior:
    """Curves (T, N, D), with the frames that are not `known` (T,) estimated from those that are.

    `guides` (T, G) are good on all frames. The curves share one covariance up to scale, and count
    by their `importance` (N,) in choosing it.
    """
    frames = _frames_to_use(~known, fps)
    given, kernels = known[frames], _motion_kernels(guides, fps, frames)
    mean, between_given = values[known].mean(axis=0), kernels[:, given][:, :, given]
    centred = values[frames[given]] - mean
    weights = _fit(between_given, (centred * importance[:, None]).reshape(len(centred), -1))
    precision, prior = _precision(between_given, weights), np.tensordot(weights, kernels, 1)[~given]
    to_gap, filled = prior[:, given] @ precision, values.copy()
    filled[~known] = mean + np.tensordot(to_gap, centred, 1)
    covariance, errors = prior[:, ~given] - to_gap @ prior[:, given].T, []
    for curve, observed in enumerate(centred.swapaxes(0, 1)):
        scales, axes = np.linalg.eigh(observed.T @ precision @ observed / len(observed))
        errors += [
            Uncertainty(curve, axis, scale * covariance)
            for scale, axis in zip(scales, axes.T, strict=True)
            if scale * covariance.max() > TINY
        ]
    return Posterior(filled, frames[~given], errors)


def denoise_guided(
    values: Floats, noisy: Floats, guides: Floats, fps: float, strength: float = 1.0
) -> Posterior:
    """Curves (T, N, D) without a burst of noise, whose relative amplitude is `noisy` (T,).

    `guides` (T, G) are free of that noise. Its level is estimated, and multiplied by `strength`.
    """
    frames = _frames_to_use(noisy > 0, fps)
    burst, lags = np.outer(noisy[frames], noisy[frames]), np.abs(frames[:, None] - frames) / fps
    noise_kernels = burst * [np.eye(len(frames)), _matern(lags / _NOISE_TIME_SCALE)]
    kernels = np.concatenate([_motion_kernels(guides, fps, frames), noise_kernels])
    denoised, in_burst, errors = values.copy(), noisy[frames] > 0, []
    for curve in range(values.shape[1]):
        # In its principal axes a hinge moves along one only, and the others hold just noise.
        centred = values[frames, curve] - values[frames, curve].mean(axis=0)
        variances, axes = np.linalg.eigh(centred.T @ centred)
        for axis in axes.T[variances > TINY]:
            observed = centred @ axis
            weights = _fit(kernels, observed[:, None])
            weights[-2:] *= strength**2
            noise = np.tensordot(weights[-2:], noise_kernels, 1)[in_burst]
            to_noise = noise @ _precision(kernels, weights)
            denoised[frames[in_burst], curve] -= np.outer(to_noise @ observed, axis)
            errors.append(Uncertainty(curve, axis, noise[:, in_burst] - to_noise @ noise.T))
    return Posterior(denoised, frames[in_burst], errors)


def _frames_to_use(bad: Bools, fps: float) -> Ints:
    """All `bad` frames (T,) and their neighbours, and evenly spaced others."""
    stride = max(round(fps / _CONTEXT_RATE), 1)
    return np.flatnonzero(dilate(bad, _EDGE_FRAMES) | (np.arange(len(bad)) % stride == 0))


def _motion_kernels(guides: Floats, fps: float, frames: Ints) -> Floats:
    """The covariances (K, F, F) between F frames that a curve may have, each of mean variance 1.

    The last is white noise, of which all capture has a little.
    """
    lags = np.abs(frames[:, None] - frames) / fps
    velocities = derivative(gaussian_filter(guides, fps / 60), fps)
    effort = gaussian_filter(length(derivative(velocities, fps)), 0.1 * fps)[frames]
    poses, velocities = guides[frames] - guides[frames].mean(axis=0), velocities[frames]
    # Scaled by its speed, a joint that moves little can tell as much as one that moves a lot.
    speeds = velocities.std(axis=0)
    scaled_poses = poses / (speeds + 0.2 * speeds.sum() / max(len(speeds), 1) + TINY)
    states: Floats = np.hstack([poses, _LOOK_AHEAD * velocities])
    products = _normalised(states @ states.T)
    squared_distances = np.diag(products)[:, None] + np.diag(products) - 2 * products
    kernels = [
        *(_matern(lags / scale) for scale in _TIME_SCALES),
        *(np.outer(effort, effort) * _matern(lags / scale) for scale in _BURST_TIME_SCALES),
        *(features @ features.T for features in (poses, scaled_poses, velocities)),
        _matern(np.sqrt(np.maximum(squared_distances, 0.0)) / _POSE_SCALE),
        np.eye(len(frames)),
    ]
    return np.array([_normalised(kernel) for kernel in kernels])


def _normalised(kernel: Floats) -> Floats:
    return kernel / (np.diag(kernel).mean() + TINY)


def _matern(distances: Floats) -> Floats:
    """The Matérn 7/2 correlation, whose curves have a continuous acceleration as a body's do."""
    scaled = 7**0.5 * distances
    return (1 + scaled + 0.4 * scaled**2 + scaled**3 / 15) * np.exp(-scaled)


def _fit(kernels: Floats, observed: Floats) -> Floats:
    """The most likely weights (K,) of kernels (K, F, F) for centred curves (F, C).

    At the maximum of the likelihood, each kernel explains as much of the data as it is expected
    to. Each iteration multiplies its weight by the ratio of the two.
    """
    flat = kernels.reshape(len(kernels), -1)
    weights = np.full(len(kernels), (observed.var() + TINY) / len(kernels))
    weights[np.abs(kernels.diagonal(1, 1, 2)).sum(axis=1) == 0] *= 1e-2  # white noise starts low
    for _ in range(_ITERATIONS):
        precision = _precision(kernels, weights)
        coefficients = precision @ observed
        explained = flat @ (coefficients @ coefficients.T).ravel()
        expected = observed.shape[1] * (flat @ precision.ravel())
        weights *= np.clip(explained / (expected + TINY), 1e-3, 1e3) ** _DAMPING
    return weights


def _precision(kernels: Floats, weights: Floats) -> Floats:
    """The inverse (F, F) of the kernels' weighted sum, which is kept from being singular."""
    ridge = 1e-10 * weights.sum() * np.eye(kernels.shape[1])
    return np.linalg.inv(np.tensordot(weights, kernels, 1) + ridge)
