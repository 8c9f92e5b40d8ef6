"""Smoothing along time (the first axis) that shifts nothing earlier or later."""

import numpy as np

from .arrays import Floats


def smooth(values: Floats, sigma: float) -> Floats:
    """A Gaussian blur over `sigma` frames. The ends carry on their slope, so a line stays put."""
    radius = min(int(3 * sigma + 0.5), len(values) - 1)
    if radius < 1:
        return values
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    padding = [(radius, radius)] + [(0, 0)] * (values.ndim - 1)
    padded = np.pad(values, padding, mode="reflect", reflect_type="odd")
    blurred = np.zeros(values.shape)
    for shift, weight in enumerate(weights / weights.sum()):
        blurred += weight * padded[shift : shift + len(values)]
    return blurred
