"""A delivery's table as a CSV that is safe to open in a spreadsheet."""

import csv
import io
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..files import decode
from ..outputs import write_bytes
from .table import Cell, TakeRow, columns

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(rows: Sequence[TakeRow], path: Path, has_repairs: bool) -> None:
    """Write a line for each take, with its output's path from the table's own folder.

    The byte order mark makes Excel read it as UTF-8.
    """
    shown, text = columns(has_repairs), io.StringIO()
    # With quotes round all text, it stays one cell where a spreadsheet splits at semicolons.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(column.heading for column in shown)
    for row in rows:
        with suppress(ValueError):  # it has no output, or that is on another drive
            row = replace(row, output=os.path.relpath(row.output, path.parent))
        writer.writerow(_as_data(column.cell(row)) for column in shown)
    write_bytes(path, text.getvalue().encode("utf-8-sig", "backslashreplace"))


def is_delivery_table(start: bytes) -> bool:
    """Whether a CSV that starts with these bytes is such a table, and so holds no motion."""
    return decode(start).replace('"', "").replace(";", ",").startswith("File,Action,Verdict,")


def _as_data(cell: Cell) -> Cell:
    """The cell, with an apostrophe in front of text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str):
        return cell
    is_formula = cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if is_formula else cell
