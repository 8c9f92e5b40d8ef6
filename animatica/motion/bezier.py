"""Least-squares fitting of smooth Bézier curves to linearly interpolated frames.

With its handles a third of the way to the neighbouring keys, a Bézier F-curve is a cubic Hermite
spline. For given key frames, the best values and slopes then solve a block-tridiagonal system.
"""

from dataclasses import dataclass

import numpy as np

from .arrays import Bools, Floats, Ints

SAMPLES_PER_FRAME = 4  # halfway between two frames, a smooth curve is farthest from their chord
_STIFF = 1e7  # the weight of a condition that must hold, against 1 for a sample


@dataclass(frozen=True)
class BezierKeys:
    """K keys on `frames` (K,), with `values` and slopes per frame (K, C) for C components.

    At `corners` (K,) the slopes in and out may differ. An `exact` key (K,) is a corner with the
    frame's own value.
    """

    frames: Ints
    values: Floats
    slopes_in: Floats
    slopes_out: Floats
    corners: Bools
    exact: Bools

    @property
    def is_straight(self) -> Bools:
        """Which segments (K - 1,) are a straight line from one frame's value to the next's."""
        return (np.diff(self.frames) == 1) & self.exact[:-1] & self.exact[1:]


def sample_times(frame_count: int) -> Floats:
    """The S frames and subframes, counted from 0, on which a fit is made and judged."""
    return np.arange((frame_count - 1) * SAMPLES_PER_FRAME + 1) / SAMPLES_PER_FRAME


def fit_keys(
    samples: Floats, is_key: Bools, is_corner: Bools, is_exact: Bools
) -> tuple[list[BezierKeys], Floats]:
    """The best keys for N tracks with these `samples` (N, S, C), and their values (N, S, C) there.

    `is_key`, `is_corner` and `is_exact` (N, T) say where the keys are. Both ends must have one.
    """
    tracks, frames = np.nonzero(is_key)
    corners, exact = is_corner[tracks, frames], is_exact[tracks, frames]
    # All tracks are laid end to end. Each sample belongs to the segment of the key before it.
    starts = tracks * samples.shape[1] + frames * SAMPLES_PER_FRAME
    flat = samples.reshape(-1, samples.shape[2])
    counts = np.diff(starts, append=len(flat))
    key_of = np.repeat(np.arange(len(starts)), counts)
    fractions = (np.arange(len(flat)) - starts[key_of]) / counts[key_of]
    basis = _hermite_basis(fractions, counts[key_of] / SAMPLES_PER_FRAME)
    gram = np.add.reduceat(basis[:, :, None] * basis[:, None], starts)
    moments = np.add.reduceat(basis[:, :, None] * flat[:, None], starts)

    # A key's unknowns are its slope in, its value and its slope out. A segment has the last two of
    # one key, and the first two of the next.
    diagonal, upper = np.zeros((2, len(starts), 3, 3))
    right = np.zeros((len(starts), 3, flat.shape[1]))
    diagonal[:, 1:, 1:] += gram[:, :2, :2]
    diagonal[1:, :2, :2] += gram[:-1, 2:, 2:]
    upper[:, 1:, :2] = gram[:, :2, 2:]
    right[:, 1:] += moments[:, :2]
    right[1:, :2] += moments[:-1, 2:]
    # The slopes of a smooth key are tied together, and so are those at the ends of a track.
    is_tied = ~corners | (frames == 0) | (frames == is_key.shape[1] - 1)
    diagonal[is_tied] += _STIFF * np.outer([1, 0, -1], [1, 0, -1])
    diagonal[exact, 1, 1] += _STIFF
    right[exact, 1] += _STIFF * flat[starts[exact]]
    solved = _solve_block_tridiagonal(diagonal, upper, right)

    per_segment = np.concatenate([solved[:, 1:], np.roll(solved, -1, axis=0)[:, :2]], axis=1)
    fitted = np.einsum("sb,sbc->sc", basis, per_segment[key_of]).reshape(samples.shape)
    splits = np.flatnonzero(frames == 0)[1:]
    columns = (frames, solved[:, 1], solved[:, 0], solved[:, 2], corners, exact)
    return list(map(BezierKeys, *(np.split(column, splits) for column in columns))), fitted


def _hermite_basis(u: Floats, spans: Floats) -> Floats:
    """Weights (S, 4) at fractions `u` of segments: of value and slope out, slope in and value."""
    rise = u * u * (3 - 2 * u)
    return np.stack([1 - rise, spans * u * (1 - u) ** 2, spans * u * u * (u - 1), rise], axis=1)


def _solve_block_tridiagonal(diagonal: Floats, upper: Floats, right: Floats) -> Floats:
    """Solve a symmetric system of blocks (K, 3, 3) for `right` (K, 3, C), by cyclic reduction.

    `upper[k]` couples block k to the next, and the last is zero. Each round eliminates the odd
    blocks, all at once.
    """
    if len(diagonal) == 1:
        return np.linalg.solve(diagonal, right)
    odd_count, even_count = len(diagonal) // 2, (len(diagonal) + 1) // 2
    inverse, odd_right = np.linalg.inv(diagonal[1::2]), right[1::2]
    from_before, to_after = upper[::2][:odd_count], upper[1::2]
    before, after = from_before @ inverse, to_after.swapaxes(1, 2) @ inverse
    even_diagonal, even_right = diagonal[::2].copy(), right[::2].copy()
    even_upper = np.zeros_like(even_diagonal)
    even_diagonal[:odd_count] -= before @ from_before.swapaxes(1, 2)
    even_diagonal[1:] -= (after @ to_after)[: even_count - 1]
    even_right[:odd_count] -= before @ odd_right
    even_right[1:] -= (after @ odd_right)[: even_count - 1]
    even_upper[:odd_count] = -before @ to_after
    solved = np.zeros((len(diagonal) + 1, *right.shape[1:]))
    solved[: len(diagonal) : 2] = _solve_block_tridiagonal(even_diagonal, even_upper, even_right)
    known = from_before.swapaxes(1, 2) @ solved[::2][:odd_count] + to_after @ solved[2::2]
    solved[1 : len(diagonal) : 2] = inverse @ (odd_right - known)
    return solved[:-1]
