"""Arrays as decimal text, many times faster than formatting one number at a time.

Every number becomes a row of characters of one width, with zero bytes where it needs none. Rows
are laid side by side with their punctuation, and the zero bytes are squeezed out in one pass.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..motion.arrays import Floats, Ints

Characters = NDArray[np.uint8]


def json_array(values: Floats, decimals: int) -> bytes:
    """Nested JSON lists of `values`, rounded, with no zeros beyond the first decimal."""
    cells = _cells(values, decimals)
    cells[..., -1] = ord(",")
    cells[..., -1, -1] = ord("]")
    # After each innermost list: a bracket for every list that ends, a comma, and as many again.
    rows = np.zeros(
        (*values.shape[:-1], cells[0].size // values[0].size * values.shape[-1] + 8), "B"
    )
    rows[..., :-8] = cells.reshape(*values.shape[:-1], -1)
    for depth in range(values.ndim - 1):
        joint = b"]" * depth + b"," + b"[" * (depth + 1)
        rows[(..., *[-1] * depth, slice(-8, None))] = np.frombuffer(joint.ljust(8, b"\0"), "B")
    rows.reshape(-1)[-8:] = 0
    return b"[" * values.ndim + rows.tobytes().translate(None, b"\0") + b"]" * (values.ndim - 1)


def table(values: Floats, decimals: int, separator: str) -> bytes:
    """One line for each row of `values` (N, M)."""
    cells = _cells(values, decimals)
    cells[..., -1] = ord(separator)
    cells[..., -1, -1] = ord("\n")
    return cells.tobytes().translate(None, b"\0")


def _cells(values: Floats, decimals: int) -> Characters:
    """(..., width) characters of each number, with a last one left free for a separator."""
    scaled = np.rint(values * 10.0**decimals).astype(np.int64)
    if decimals <= 4 and max(scaled.max(), -scaled.min()) <= 10**decimals:
        # Quaternions: few enough different values to look them up, eight characters at a time.
        return _unit_range(decimals)[scaled + 10**decimals][..., None].view(np.uint8)
    return _spell(scaled, decimals)


@lru_cache
def _unit_range(decimals: int) -> NDArray[np.uint64]:
    cells = _spell(np.arange(-(10**decimals), 10**decimals + 1), decimals)
    return np.pad(cells, ((0, 0), (8 - cells.shape[1], 0))).view(np.uint64)[:, 0]


def _spell(scaled: Ints, decimals: int) -> Characters:
    left = np.abs(scaled)
    places = max(len(str(int(left.max()))), decimals + 1)
    cells = np.zeros((places + 3, *scaled.shape), np.uint8)
    cells[0] = (scaled < 0) * np.uint8(ord("-"))
    cells[-decimals - 2] = ord(".")
    left = left.astype(np.uint32 if places < 10 else np.uint64)
    shown = np.zeros(scaled.shape, bool)
    for place in range(places):
        higher = left // 10
        digit = (left - higher * 10).astype(np.uint8)
        if place < decimals - 1:
            shown |= digit > 0
        else:
            shown = (left > 0) | (place <= decimals)
        cells[-2 - place - (place >= decimals)] = (digit + np.uint8(ord("0"))) * shown
        left = higher
    return np.ascontiguousarray(np.moveaxis(cells, 0, -1))
