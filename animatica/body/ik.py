"""Two-bone limbs."""

import numpy as np

from ..motion.arrays import TINY, Floats, across, length, unit


def middle_joint(
    base: Floats, tip: Floats, upper: Floats | float, lower: Floats | float, towards: Floats
) -> Floats:
    """Where the knee or elbow goes (..., 3) for a limb from `base` to `tip` that bends `towards`.

    A tip out of reach gives a straight limb that points at it.
    """
    axis = unit(tip - base)
    span = np.clip(length(tip - base), np.abs(upper - lower) + TINY, upper + lower + TINY)
    along = (span**2 + upper**2 - lower**2) / (2 * span)
    out = np.sqrt(np.maximum(upper**2 - along**2, 0.0))
    return base + axis * along[..., None] + unit(across(towards, axis)) * out[..., None]
