"""Solves a symmetric, positive definite system whose blocks lie on five diagonals.

`rows` (K + 2, D, 3 D + 1) has, for each of the K unknown vectors, its block with itself, its blocks
with the next two, and its right-hand side. The last two rows are 0.
"""

import numpy as np

from ...motion.arrays import Floats

# Cyclic reduction does more arithmetic than elimination, but on all rows at once. For blocks up to
# this size, the time of Python's loop over the rows counts for more.
_SMALL_BLOCK = 16


def solve_banded(rows: Floats) -> Floats:
    """The solution (K, D). It overwrites `rows`."""
    if rows.shape[1] > _SMALL_BLOCK:
        return _by_elimination(rows)
    count, size = len(rows) - 2, rows.shape[1]
    rows[count, :, :size] = np.eye(size)  # a partner for an odd last row
    # Two rows at a time make a system with three diagonals.
    even, odd = rows[:count:2], rows[1 : count + 1 : 2]
    own, to_next = np.zeros((2, len(even), 2 * size, 2 * size))
    own[:, :size], own[:, size:, size:] = even[..., : 2 * size], odd[..., :size]
    own[:, size:, :size] = even[..., size : 2 * size].swapaxes(1, 2)
    to_next[:, :size, :size], to_next[:, size:] = even[..., 2 * size : -1], odd[..., size:-1]
    right = np.hstack([even[..., -1:], odd[..., -1:]])
    return _by_cyclic_reduction(own, to_next, right).reshape(-1, size)[:count]


def _by_elimination(rows: Floats) -> Floats:
    """Block Gaussian elimination, from the first row to the last."""
    count, size = len(rows) - 2, rows.shape[1]
    for k in range(count):
        row = rows[k]
        # Rounding leaves the block slightly unsymmetric, and that would grow from row to row.
        block = row[:, :size]
        reduced = np.linalg.inv((block + block.T) / 2) @ row[:, size:]
        update = row[:, size:-1].T @ reduced
        rows[k + 1, :, : 2 * size] -= update[:size, :-1]
        rows[k + 2, :, :size] -= update[size:, size:-1]
        rows[k + 1 : k + 3, :, -1] -= update[:, -1].reshape(2, size)
        row[:, size:] = reduced
    solution = np.zeros((count + 2, size))
    for k in reversed(range(count)):
        solution[k] = rows[k, :, -1] - rows[k, :, size:-1] @ solution[k + 1 : k + 3].ravel()
    return solution[:count]


def _by_cyclic_reduction(own: Floats, to_next: Floats, right: Floats) -> Floats:
    """The solution (N, M, 1) of a symmetric system with blocks (N, M, M) on three diagonals.

    Every odd row is put in terms of its two neighbours, which leaves half as large a system.
    """
    count = len(own)
    if count == 1:
        return np.linalg.solve(own, right)
    odds, evens = count // 2, (count + 1) // 2
    inverses, before, after = np.linalg.inv(own[1::2]), to_next[: 2 * odds : 2], to_next[1::2]
    before_t, after_t = (np.ascontiguousarray(each.swapaxes(1, 2)) for each in (before, after))
    by_last, by_next, alone = inverses @ before_t, inverses @ after, inverses @ right[1::2]

    kept, kept_right, across = own[::2].copy(), right[::2].copy(), np.zeros(own[::2].shape)
    kept[:odds] -= before @ by_last
    kept[1:] -= (after_t @ by_next)[: evens - 1]
    kept_right[:odds] -= before @ alone
    kept_right[1:] -= (after_t @ alone)[: evens - 1]
    across[:odds] = -(before @ by_next)

    solution = np.zeros((count + 1, *right.shape[1:]))
    solution[:count:2] = _by_cyclic_reduction(kept, across, kept_right)
    solution[1:count:2] = alone - by_last @ solution[: 2 * odds : 2] - by_next @ solution[2::2]
    return solution[:count]
