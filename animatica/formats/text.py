"""Numbers in text files: parsing them as people save them, and formatting whole arrays quickly."""

from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..errors import AnimaticaError
from ..files import decode
from ..limits import MAX_MAGNITUDE
from ..motion.arrays import Floats, Ints

NumberedRow = tuple[int, list[str]]  # a line's number in its file, and its fields


def plain_text(data: bytes) -> str:
    """A file's text with Unix line ends, ASCII spaces and minus signs, and no end-of-file mark."""
    text = decode(data).replace("\N{NO-BREAK SPACE}", " ").replace("\N{MINUS SIGN}", "-")
    text = text.replace("\r", "" if "\r\n" in text else "\n")
    return text.rstrip("\0\x1a")


def parse_number(field: str, line: int) -> float:
    """A finite number with a decimal point or a decimal comma, or an error that names the line."""
    try:
        value = float(field.replace(",", ".").replace("_", "?"))  # `float` would accept "1_0"
    except ValueError:
        value = float("nan")
    if not abs(value) < MAX_MAGNITUDE:
        raise AnimaticaError(f"line {line}: {field[:30]!r} is not a usable number")
    return value


def parse_rows(
    rows: Iterable[NumberedRow], width: int, parse: Callable[[str, int], float] = parse_number
) -> Floats:
    """The rows' numbers (N, width), or an error that names the first faulty line."""
    values = []
    for line, fields in rows:
        if len(fields) != width:
            cause = "; is the file cut short?" if len(fields) < width else ""
            raise AnimaticaError(f"line {line} has {len(fields)} values, not {width}{cause}")
        values.append(np.array([parse(field, line) for field in fields]))
    return np.array(values).reshape(len(values), width)


# Formatting a whole array at once is many times faster than formatting each number. Every number
# becomes a cell of characters of one width, padded with zero bytes. The cells are laid side by side
# with their punctuation, and the zero bytes are then deleted in one pass.


def format_rows(values: Floats, decimals: int, separator: str) -> bytes:
    """One line of text for each row of `values` (N, M), rounded to `decimals`."""
    cells = _cells(values, decimals)
    cells[..., -1] = ord(separator)
    cells[..., -1, -1] = ord("\n")
    return cells.tobytes().translate(None, b"\0")


def format_json_array(values: Floats, decimals: int) -> bytes:
    """Nested JSON lists of `values`, which has two axes or more, rounded to `decimals`."""
    cells = _cells(values, decimals)
    cells[..., -1] = ord(",")
    cells[..., -1, -1] = ord("]")
    # After each innermost list: a bracket for every list that ends, a comma, and as many again.
    room = 2 * values.ndim - 2
    numbers = cells.reshape(*values.shape[:-1], -1)
    # As items of several bytes each, numpy copies these far quicker than byte by byte.
    rows = np.empty(
        values.shape[:-1], [("numbers", f"S{numbers.shape[-1]}"), ("after", f"S{room}")]
    )
    rows["numbers"] = numbers.view(rows.dtype["numbers"])[..., 0]
    punctuation = rows["after"]
    for depth in range(values.ndim - 1):
        punctuation[(..., *[-1] * depth)] = b"]" * depth + b"," + b"[" * (depth + 1)
    punctuation.flat[-1] = b"]" * (values.ndim - 1)
    return b"[" * values.ndim + rows.tobytes().translate(None, b"\0")


def _cells(values: Floats, decimals: int) -> NDArray[np.uint8]:
    """The characters (..., width) of each number. The last one is left free for a separator."""
    scaled = np.rint(values * 10.0**decimals).astype(np.int64)
    if decimals <= 4 and max(scaled.max(), -scaled.min()) <= 10**decimals:
        # Quaternions have few enough different values to look them up.
        return _unit_range_cells(decimals).take(scaled + 10**decimals)[..., None].view(np.uint8)
    return _fixed_point_cells(scaled, decimals)


@lru_cache
def _unit_range_cells(decimals: int) -> NDArray[np.uint64]:
    """A lookup table of the cell of every number from -1 to 1, each packed into one integer."""
    cells = _fixed_point_cells(np.arange(-(10**decimals), 10**decimals + 1), decimals)
    return np.pad(cells, ((0, 0), (8 - cells.shape[1], 0))).view(np.uint64)[:, 0]


def _fixed_point_cells(scaled: Ints, decimals: int) -> NDArray[np.uint8]:
    """The characters (..., width) of `scaled / 10**decimals`, with no needless zeros: "0.5"."""
    remaining = np.abs(scaled)
    digit_count = max(len(str(int(remaining.max()))), decimals + 1)
    cells = np.zeros((digit_count + 3, *scaled.shape), np.uint8)  # and sign, point and separator
    # Masks are applied by multiplying, here and below: `np.where` takes over ten times as long.
    cells[0] = (scaled < 0) * np.uint8(ord("-"))
    cells[-decimals - 2] = ord(".")
    remaining = remaining.astype(np.uint32 if digit_count < 10 else np.uint64)
    is_shown = np.zeros(scaled.shape, bool)
    for power in range(digit_count):
        higher = remaining // 10
        digit = (remaining - higher * 10).astype(np.uint8)
        if power < decimals - 1:
            is_shown |= digit > 0
        else:
            is_shown = (remaining > 0) | (power <= decimals)
        column = -2 - power if power < decimals else -3 - power
        cells[column] = (digit + np.uint8(ord("0"))) * is_shown
        remaining = higher
    return np.ascontiguousarray(np.moveaxis(cells, 0, -1))
