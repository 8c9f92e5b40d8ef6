"""A table of numbers in a CSV, as people and spreadsheets save it."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from ..errors import AnimaticaError
from ..limits import check_size
from ..motion.arrays import Floats
from .text import NumberedRow, parse_rows, plain_text

_FIRST_LINES = 40  # from which the delimiter and the width are told
_FEWEST_COLUMNS = 8
_NUMBER = re.compile(r"[-+]?[.,]?\d|nan|inf", re.IGNORECASE)
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A)")  # but not a spreadsheet's #REF! or #N/A


@dataclass(frozen=True, eq=False)
class CsvTable:
    """A parsed CSV.

    header  the columns' names in lower case, or []
    rows    each row's line number, from 1, and its fields without quotes or padding
    values  (T, C) the rows' numbers
    """

    data: bytes
    delimiter: str
    header: list[str]
    rows: list[NumberedRow]
    values: Floats


def usual_width(data: bytes) -> int:
    """How many fields most of a table's first rows of numbers have, or 0 if it has none."""
    lines = _lines(data)[:_FIRST_LINES]
    delimiter = _delimiter(lines, _FEWEST_COLUMNS)
    rows = [_split_fields(line, delimiter, n) for n, line in lines if not _COMMENT.match(line)]
    widths = Counter(len(fields) for fields in rows if _is_data_row(fields, len(fields)))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def parse_table(data: bytes, columns: int, joints: int) -> CsvTable:
    """A table of this many columns, or one more for an index. A row is a frame of `joints`."""
    lines = _lines(data)
    check_size(len(lines) - 20, joints)  # some lines may be titles
    delimiter = _delimiter(lines[:_FIRST_LINES], columns)
    header: list[str] = []
    rows: list[NumberedRow] = []
    for line, content in lines:
        comment = _COMMENT.match(content)
        fields = _split_fields(content[comment.end() :] if comment else content, delimiter, line)
        if not comment and (rows or _is_data_row(fields, columns)):
            rows.append((line, fields))
        elif len(fields) >= columns and not rows:
            header = fields
    if not rows:
        raise AnimaticaError(f"it has no rows of {columns} numbers")
    values = parse_rows(rows, columns + 1 if len(rows[0][1]) == columns + 1 else columns)
    return CsvTable(data, delimiter, [name.lower() for name in header], rows, values)


def _lines(data: bytes) -> list[tuple[int, str]]:
    """The lines that have any content, each with its number from 1."""
    numbered = enumerate(plain_text(data).split("\n"), 1)
    return [(n, line) for n, line in numbered if line.strip(' \t,;"')]


def _delimiter(lines: list[tuple[int, str]], columns: int) -> str:
    """The character that separates at least so many columns. Commas may be decimal commas."""
    line = max(
        (line for _, line in lines), key=lambda line: sum(map(str.isdigit, line)), default=""
    )
    for delimiter in ";\t|":
        if line.count(delimiter) >= columns - 1:
            return delimiter
    return "," if len(line.replace(", ", ",").split()) < columns - 1 else " "


def _split_fields(content: str, delimiter: str, line: int) -> list[str]:
    """A line's fields, without quotes, padding, or empty fields at its end."""
    try:
        fields = next(csv.reader([content.strip(" ")], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise AnimaticaError(f"line {line}: {error}") from None
    fields = [field.strip() for field in fields] or [""]
    while len(fields) > 1 and not fields[-1]:
        fields.pop()
    return fields


def _is_data_row(fields: list[str], columns: int) -> bool:
    """Whether a line is mostly numbers, and is not the header 0, 1, 2... that pandas writes."""
    numbers = sum(bool(_NUMBER.match(field)) for field in fields)
    is_pandas_header = fields[-columns:] == [str(n) for n in range(columns)]
    return numbers >= max(len(fields) / 2, 2) and not is_pandas_header
