"""Least squares for a correction that is smooth in time: a quadratic B-spline for each unknown."""

from itertools import combinations_with_replacement

import numpy as np

from ...motion.arrays import Floats
from .banded import solve_banded


def basis(span: int) -> Floats:
    """The weights (span, 3) of a segment's three control points, on each of its `span` frames."""
    u = (np.arange(span) + 0.5) / span
    return np.column_stack([(1 - u) ** 2 / 2, 0.5 + u - u**2, u**2 / 2])


def evaluate(controls: Floats, weights: Floats) -> Floats:
    """The values (S * F, D) of S segments with `controls` (S + 2, D) and a `basis` (F, 3)."""
    triples = np.stack([controls[:-2], controls[1:-1], controls[2:]], axis=1)
    return (weights @ triples).reshape(-1, controls.shape[1])


def smoothness_bands(count: int, stiffness: Floats, ease: Floats) -> Floats:
    """The cost of `count` control points, as three diagonals (count, 3, D) of a symmetric matrix.

    It weighs their values, slopes and curvatures like a critically damped spring, whose time
    constant is `ease` (D,) segments. A value costs its square times that of `stiffness` (D,).
    """
    bands = np.zeros((count, 3, len(ease)))
    for stencil, weight in (([1], 1.0), ([-1, 1], 2 * ease**2), ([1, -2, 1], ease**4)):
        places = count - len(stencil) + 1
        for i, a in enumerate(stencil):
            for j, b in enumerate(stencil[i:]):
                bands[i : i + places, j] += a * b * weight
    return bands * stiffness**2


def band_product(bands: Floats, controls: Floats) -> Floats:
    """The symmetric matrix with these diagonals (K, 3, D), times `controls` (K, D)."""
    product = bands[:, 0] * controls
    for offset in (1, 2):
        product[:-offset] += bands[:-offset, offset] * controls[offset:]
        product[offset:] += bands[:-offset, offset] * controls[:-offset]
    return product


def fit_step(
    normals: Floats, gradients: Floats, bands: Floats, pull: Floats, weights: Floats
) -> Floats:
    """The change (S + 2, D) of control points that solves the normal equations of all frames.

    `normals` (S * F, D, D) and `gradients` (S * F, D) are the frames', and `weights` (F, 3) their
    `basis`. `bands` (S + 2, 3, D) and `pull` (S + 2, D) are the same for the control points' cost.
    """
    count, size = pull.shape
    segments, span = count - 2, len(weights)
    sums = weights.T @ gradients.reshape(segments, span, size)
    by_segment = normals.reshape(segments, span, size * size)

    # A control point's row has its blocks with itself and the next two, then its right-hand side.
    blocks, right = np.zeros((3, count + 2, size * size)), np.zeros((count + 2, size))
    for i, j in combinations_with_replacement(range(3), 2):
        products = weights[:, i] * weights[:, j]
        blocks[j - i, i : i + segments] += np.einsum("f,sfn->sn", products, by_segment)
    blocks[:, :count, :: size + 1] += bands.swapaxes(0, 1)
    for i in range(3):
        right[i : i + segments] += sums[:, i]
    right[:count] += pull
    rows = np.concatenate([*blocks.reshape(3, -1, size, size), right[..., None]], axis=2)
    return solve_banded(rows)
