"""Rows of plain decimals as an array, several times faster than `numpy.loadtxt`.

A number's last eight characters are loaded as one integer, and a few multiplications turn all eight
digits into their value at once, a well-known trick of fast number parsers. numpy does that for a
whole block of numbers per step. The odd number, such as `1e-05`, goes to `float`.
"""

import numpy as np
from numpy.typing import NDArray

from ..motion.arrays import Bools, Floats, Ints

Words = NDArray[np.uint64]

_BLOCK = 1 << 17  # bytes at a time: few enough to stay in the processor's cache
_U = np.uint64
_EVERY_BYTE = 0x0101010101010101
_LAST_BYTES = np.array([(1 << 64) - (1 << 8 * (8 - count)) for count in range(9)], _U)
_POWERS = 10.0 ** np.arange(32)


def scan_rows(text: bytes, width: int) -> Floats | None:
    """(N, width), or None unless every line is blank or that many numbers, mostly plain ones."""
    blocks, start = [], 0
    while start < len(text):
        end = text.find(b"\n", start + _BLOCK) + 1 or len(text)
        block = _scan(b" " * 16 + text[start:end] + b"\n", width)
        if block is None:
            return None
        blocks.append(block)
        start = end
    return np.concatenate(blocks).reshape(-1, width)


def _scan(text: bytes, width: int) -> Floats | None:
    characters = np.frombuffer(text, np.uint8)
    ink = characters > ord(" ")
    edges = np.flatnonzero(ink[1:] != ink[:-1])
    before, last = edges[::2].copy(), edges[1::2].copy()
    per_line = np.diff(np.searchsorted(last, np.flatnonzero(characters == ord("\n"))), prepend=0)
    if ((per_line != 0) & (per_line != width)).any():
        return None
    negative = characters[1:].take(before) == ord("-")
    sizes = last - before - negative
    words: Words = np.ndarray((len(text) - 7,), "<u8", text, strides=(1,))

    values, places, dotted, odd = _eight(words[last - 7], np.minimum(sizes, 8))
    if len(long := np.flatnonzero(sizes > 8)):
        high, more_places, high_dotted, high_odd = _eight(
            words[last[long] - 15], np.minimum(sizes[long] - 8, 8)
        )
        odd[long] |= high_odd | (sizes[long] > 15) | (high_dotted & dotted[long])
        values[long] += high * 1e8
        places[long] = np.where(high_dotted, more_places + 8, places[long])
        dotted[long] |= high_dotted
    odd |= sizes <= dotted
    # The point was read as a digit 0, so what stands before it is ten times too large.
    scale = _POWERS.take(places, mode="clip")
    values -= np.floor(values / (10 * scale)) * (9 * scale) * dotted
    values /= scale * (1 - 2 * negative.view(np.int8))

    others = np.flatnonzero(odd)
    if len(others) > len(values) / 4 or b"_" in text:
        return None
    try:
        spans = zip(before[others].tolist(), last[others].tolist(), strict=True)
        values[others] = [float(text[a + 1 : b + 1]) for a, b in spans]
    except ValueError:
        return None
    return values


def _eight(words: Words, sizes: Ints) -> tuple[Floats, Ints, Bools, Bools]:
    """Of the last `sizes` characters: their value, decimals, if a point, if anything else."""
    digits = (words ^ _U(ord("0") * _EVERY_BYTE)) & _LAST_BYTES.take(sizes)
    point = (digits >> _U(4)) & _U(_EVERY_BYTE)  # of the characters we take, only it has that bit
    digits ^= point * _U(ord(".") ^ ord("0"))
    wrong = ((digits + _U(0x76 * _EVERY_BYTE)) | digits) & _U(0x80 * _EVERY_BYTE)
    wrong |= (digits & (point * _U(0xFF))) | (point & (point - _U(1)))
    places = (point * _U(0x0706050403020100)) >> _U(56)
    digits = ((digits * _U(10 << 8 | 1)) >> _U(8)) & _U(0x00FF00FF00FF00FF)
    digits = ((digits * _U(100 << 16 | 1)) >> _U(16)) & _U(0x0000FFFF0000FFFF)
    digits = (digits * _U(10_000 << 32 | 1)) >> _U(32)
    return digits.view(np.int64).astype(float), places.view(np.int64), point != 0, wrong != 0
