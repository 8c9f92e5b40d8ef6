"""Where an example can be cut to another of its moments with the least to hide.

Frames are compared as patches, as in GenMM (Li et al. 2023): one frame-to-frame distance matrix,
summed along its diagonals over about a third of a second.
"""

from dataclasses import dataclass

import numpy as np

from ..motion.arrays import Floats, Ints, dot, length
from ..progress import Progress

_PATCH = 0.33  # seconds
_SHORTEST_JUMP = 0.45  # seconds; any shorter reads as a stutter
_CHOICES = 6  # cuts kept from each frame
_ROWS = 512  # of the distance matrix at a time, so that memory is linear in the example's length


@dataclass(frozen=True)
class Cuts:
    """Playing `targets[i]` in place of `origins[i]` costs `costs[i]`. Sorted by origin.

    A cost of 1 is a difference as large as the motion makes in a tenth of a second.
    """

    origins: Ints
    targets: Ints
    costs: Floats


def find_cuts(features: Floats, fps: float, shortest_run: int, progress: Progress) -> Cuts:
    """The best few cuts from each frame to a frame with at least `shortest_run` left to play."""
    frames = len(features)
    half = int(min(_PATCH * fps / 2, frames / 8))
    jump = max(min(round(_SHORTEST_JUMP * fps), frames * 2 // 3), 1)
    targets = np.arange(frames - shortest_run)
    found = []
    for start in range(0, frames, _ROWS):
        progress.check()
        origins = np.arange(start, min(start + _ROWS, frames))
        patches = _patch_distances(features, origins, half)
        # Of neighbouring targets only the best is a cut of its own.
        padded = np.pad(patches, ((0, 0), (1, 1)), constant_values=np.inf)
        dips = (patches <= padded[:, :-2]) & (patches <= padded[:, 2:])
        patches, dips = patches[:, : len(targets)], dips[:, : len(targets)]
        allowed = np.abs(origins[:, None] - targets) >= jump
        back = np.where(allowed & (targets < origins[:, None]), patches, np.inf)
        dips[np.arange(len(origins)), back.argmin(axis=1)] = True  # there is always a way back
        costs = np.where(allowed & dips, patches, np.inf)
        best = np.argpartition(costs, min(_CHOICES, len(targets)) - 1, axis=1)[:, :_CHOICES]
        best_costs = np.take_along_axis(costs, best, axis=1)
        rows, columns = np.nonzero(np.isfinite(best_costs))
        found.append((origins[rows], best[rows, columns], best_costs[rows, columns]))
    origins, chosen, squares = (np.concatenate(part) for part in zip(*found, strict=True))
    return Cuts(origins, chosen, np.sqrt(squares) / typical_change(features, fps))


def _patch_distances(features: Floats, rows: Ints, half: int) -> Floats:
    """Mean squared distance (rows, T) between the patches round two frames, cut off at the ends."""
    frames = len(features)
    low, high = max(rows[0] - half, 0), min(rows[-1] + 1 + half, frames)
    squares = dot(features, features)
    distances = np.zeros((len(rows) + 2 * half, frames + 2 * half), np.float32)
    top = low - rows[0] + half
    distances[top : top + high - low, half : half + frames] = np.maximum(
        squares[low:high, None] + squares - 2 * features[low:high] @ features.T, 0
    )
    total = np.zeros((len(rows), frames), np.float32)
    for shift in range(2 * half + 1):
        total += distances[shift : shift + len(rows), shift : shift + frames]
    every = np.arange(frames)
    before, after = np.minimum(every, half), np.minimum(frames - 1 - every, half)
    terms = np.minimum(before[rows, None], before) + np.minimum(after[rows, None], after) + 1
    return total / terms.astype(np.float32)


def typical_change(features: Floats, fps: float) -> float:
    lag = int(np.clip(round(fps / 10), 1, len(features) - 1))
    return max(float(length(features[lag:] - features[:-lag]).mean()), 1e-4)
