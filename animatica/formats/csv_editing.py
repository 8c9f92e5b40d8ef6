"""Replacing numbers and rows in a CSV's own text, so that everything else stays as it was saved."""

import codecs
import json
import re
from collections.abc import Callable

import numpy as np

from ..errors import AnimaticaError
from ..motion.arrays import Bools, Floats, Ints
from .csv_table import CsvTable

_MIN_DECIMALS = 6  # a micrometre or a microradian, so that a coarse file does not blunt an edit
_MAX_DECIMALS = 18  # as many as numpy writes
_SAMPLED_ROWS = 50  # enough to see how a file writes its numbers
_DECIMALS = re.compile(r"[.,](\d*)")


def edited_text(table: CsvTable, rows: Ints, values: Floats, changed: Bools) -> bytes:
    """The file with these of its rows (T,), and new `values` (T, C) in the cells that `changed`.

    The rows are in order, and may repeat. Lines that are no rows, such as comments, all stay.
    """
    encoding, errors = _encoding(table.data)
    try:
        whole = table.data.decode(encoding, errors)
    except UnicodeError:
        raise AnimaticaError(f"it is not valid {encoding.upper()}; save it as UTF-8") from None
    text = whole.rstrip("\0\x1a")
    start = "\ufeff" if text.startswith("\ufeff") else ""
    # Lines are told apart as `plain_text` does it, so that they have the same numbers.
    parts = re.split(r"(\r*\n)" if "\r\n" in text else r"([\r\n])", text.removeprefix(start))
    lines, ends = parts[::2], [*parts[1::2], ""]
    copies = {number - 1: list[str]() for number, _ in table.rows}
    show = _number_format(table)
    for row, new, is_new in zip(rows, values, changed, strict=True):
        number, fields = table.rows[row]
        cells = {int(column): show(new[column], column) for column in np.flatnonzero(is_new)}
        copies[number - 1].append(_with_cells(lines[number - 1], fields, cells, table.delimiter))
    newline = ends[0] or "\n"
    out = "".join(
        copy + (end or newline)
        for number, (line, end) in enumerate(zip(lines, ends, strict=True))
        for copy in copies.get(number, [line])
    )
    out = out.removesuffix(newline)  # the last line has no end: it is empty if the text ends in one
    return (start + out + whole[len(text) :]).encode(encoding, errors)


def _encoding(data: bytes) -> tuple[str, str]:
    """The codec and the error handler that give these bytes back, byte order mark included."""
    name: str = json.detect_encoding(data)
    if name.startswith("utf-8"):
        return "utf-8", "surrogateescape"  # which also carries any legacy code page through
    if name in ("utf-16", "utf-32"):
        name += "-le" if data.startswith(codecs.BOM_UTF16_LE) else "-be"
    return name, "surrogatepass"


def _number_format(table: CsvTable) -> Callable[[float, int], str]:
    """A function that writes a number for a column as the file does: notation, digits and comma."""
    sampled = [fields for _, fields in table.rows[:: len(table.rows) // _SAMPLED_ROWS + 1]]
    mark = "," if any("," in field for fields in sampled for field in fields) else "."
    formats = []
    for fields in zip(*sampled, strict=True):
        decimals = max((len(x) for field in fields for x in _DECIMALS.findall(field)), default=0)
        notation = next((e for e in "eE" if all(e in field for field in fields)), "f")
        formats.append((min(decimals, _MAX_DECIMALS), notation))

    def show(value: float, column: int) -> str:
        decimals, notation = formats[column]
        if decimals or value % 1:  # else it is a whole number among others, such as a frame's
            decimals = max(decimals, _MIN_DECIMALS)
        return f"{value:.{decimals}{notation}}".replace(".", mark)

    return show


def _with_cells(line: str, fields: list[str], cells: dict[int, str], delimiter: str) -> str:
    """A line with some of its `fields` replaced, by column. Quotes and padding stay."""
    if not cells:
        return line
    searched, parts, at = line.replace("\N{MINUS SIGN}", "-"), [], 0
    for column, field in enumerate(fields):
        if (start := searched.find(field, at)) < 0:
            raise AnimaticaError(f"the number {field[:30]!r} has a quote inside it; remove that")
        stop = start + len(field)
        cell = cells.get(column, line[start:stop])
        if delimiter in cell and not line.count('"', 0, start) % 2:
            cell = f'"{cell}"'
        parts += [line[at:start], cell]
        at = stop
    return "".join(parts) + line[at:]
