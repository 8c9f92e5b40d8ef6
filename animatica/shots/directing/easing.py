"""The distance in time from the frames on which something holds, by which it eases in and out."""

import numpy as np

from ...motion.arrays import Floats, Ints


def frames_away(keys: Ints, total: int) -> Floats:
    """How far each of `total` frames is from the nearest of the rising `keys`, inside or not."""
    frames = np.arange(total)
    after = np.minimum(np.searchsorted(keys, frames), len(keys) - 1)
    before = np.maximum(after - 1, 0)
    return np.minimum(np.abs(keys[after] - frames), np.abs(keys[before] - frames)).astype(float)
