"""A drawn way, timed."""

from collections.abc import Callable

import numpy as np

from ..motion.arrays import Floats, Ints, length
from ..motion.axes import GROUND
from ..motion.resample import values_at

Timing = Callable[[Floats, Floats, int], tuple[Ints, Floats]]

_ON_IT = 0.05  # metres


def along(points: Floats, start: Floats, frames: int) -> tuple[Ints, Floats]:
    """Every frame, and the place on it, at an even pace from `start` and along a line (N, 3)."""
    way, gone = _from(start, points)
    return np.arange(frames), values_at(gone, way, np.linspace(0, gone[-1], frames))


def through(points: Floats, start: Floats, frames: int) -> tuple[Ints, Floats]:
    """As `along`, for waypoints: only the frames on which they are passed."""
    way, gone = _from(start, points)
    passing = np.rint(gone / max(gone[-1], 1e-9) * (frames - 1)).astype(int)
    keys, rows = np.unique(passing, return_index=True)
    return keys, way[rows]


def _from(start: Floats, points: Floats) -> tuple[Floats, Floats]:
    way = np.concatenate([start[None], points]) * GROUND
    if len(way) > 2 and length(way[1] - way[0]) < _ON_IT:
        way = np.delete(way, 1, axis=0)
    return way, np.concatenate([[0.0], np.cumsum(length(np.diff(way, axis=0)))])
