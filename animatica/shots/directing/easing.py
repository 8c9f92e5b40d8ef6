"""How something that holds on certain frames eases in before them and out after them."""

import numpy as np

from ...motion.arrays import Floats, Ints, smoothstep


def frames_away(keys: Ints, total: int) -> Floats:
    """How far each of `total` frames is from the nearest of the rising `keys`.

    Keys may lie before frame 0 or after the last, as those of a whole take do for a part of it.
    """
    frames = np.arange(total)
    after = np.minimum(np.searchsorted(keys, frames), len(keys) - 1)
    before = np.maximum(after - 1, 0)
    return np.minimum(np.abs(keys[after] - frames), np.abs(keys[before] - frames)).astype(float)


def ease_weights(keys: Ints, total: int, fade: float) -> Floats:
    """Weights (total,) that are 1 on the `keys`, and fall to 0 over `fade` frames from them."""
    return 1 - smoothstep(frames_away(keys, total) / fade)
