"""Scale curves that reach zero, which is how animators hide a bone or a character."""

from collections.abc import Iterable

import numpy as np

from ..notes import Note, warning
from ..words import listed
from .arrays import Floats

ZERO = 1e-6  # a scale factor below this is 0, but for the rounding of a float32
STAND_IN = 1e-3  # of the full size: a common stand-in for 0, which still hides a part


def full_size(times: Floats, scales: Floats) -> Floats | None:
    """The normal scale (N,) of a part that its scale keys (K, N) at `times` sometimes hide.

    That is the key farthest in time from any zero key, or None if no key is zero. The largest key
    would not do, since a scale often overshoots next to the zero.
    """
    sizes = np.abs(scales).min(axis=1)
    is_zero = sizes <= max(ZERO, 1.001 * STAND_IN * sizes.max(initial=0.0))
    if not is_zero.any():
        return None
    if is_zero.all():
        return np.ones(scales.shape[1])
    zero_times = np.concatenate([[-np.inf], times[is_zero], [np.inf]])
    after = np.searchsorted(zero_times, times)
    distances = np.minimum(zero_times[after] - times, times - zero_times[after - 1])
    return scales[distances.argmax()]


def full_size_note(names: Iterable[str]) -> Note:
    """The note that these bones or objects shrink to nothing, and were sampled at full size."""
    names = list(names)
    text = f"The scale of {listed(names)} reaches 0, so the motion is taken at full size"
    return warning("zero_scale", text, joints=names)
