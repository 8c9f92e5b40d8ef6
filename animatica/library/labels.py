"""Labels: the words that a clip is found by, from its names or from a table."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..errors import AnimaticaError
from ..files import prefix_errors, read_bytes
from ..formats.text import plain_text

# Capitalised words, words in capitals, and numbers: "RunTurnLeft90", "PickUp_RM".
_NAME_PART = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[^\W\d_][^\W\dA-Z_]*|\d+")
# What tools and people call a take when they have not named it.
_PLACEHOLDER_WORDS = re.compile(
    "take|anim|animation|action|armature|clip|motion|mocap|capture|untitled|unknown|default|new|"
    "mixamo|com|layer|base|baselayer|scene|stack|animstack|bvh|fbx|final|copy|export|male|female|"
    "subject|actor|trial|session|rec|recording|cmu|unreal"
)
_DELIMITERS = "\t;,"


@dataclass(frozen=True)
class TableRow:
    """A label that a table gives to a file, or to one `action` of it. `credit` may be empty."""

    file: str
    action: str
    description: str
    credit: str


def label_from_name(name: str) -> str:
    """The words in a file's or an action's name: "walk turn left 90". Empty for "take_017"."""
    parts = [
        part.lower() for part in _NAME_PART.findall(re.sub(r"(?<=[a-z])2(?=[A-Z])", "To", name))
    ]
    words: list[str] = []
    for part in parts:
        if part.isdecimal():
            if words[-1:] in (["left"], ["right"], ["turn"]) and 10 <= float(part) <= 360:
                words.append(part)
        elif not _PLACEHOLDER_WORDS.fullmatch(part) and (len(part) > 1 or not part.isascii()):
            words.append(part)
        elif part in ("l", "r") and sum(len(other) > 2 and other.isalpha() for other in parts):
            words.append("left" if part == "l" else "right")
    return " ".join(words)


def says_something(label: str) -> bool:
    """Whether a label is more than a placeholder such as "Unknown"."""
    return bool(label_from_name(label))


def read_table(path: Path) -> list[TableRow]:
    """The rows of a CSV or TSV with the columns `file` and `description`.

    It may also have the columns `action` and `credit`, and titles above its header.
    """
    with prefix_errors(path):
        text = plain_text(read_bytes(path))
        for delimiter in _DELIMITERS:
            try:
                rows = _rows_under_header(text, delimiter)
            except csv.Error as error:
                raise AnimaticaError(str(error)) from None
            if rows:
                return rows
            if rows is not None:
                raise AnimaticaError("no row of it has both a file and a description")
        raise AnimaticaError("a table of labels needs the columns 'file' and 'description'")


def _rows_under_header(text: str, delimiter: str) -> list[TableRow] | None:
    """The table's rows that have a file and a description. None if no line is its header."""
    lines = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for line in lines:
        header = [name.strip("# ").lower() for name in line]
        if {"file", "description"} <= {*header}:
            cells = (dict(zip(header, map(str.strip, line), strict=False)) for line in lines)
            columns = ("file", "action", "description", "credit")
            rows = [TableRow(*(row.get(name, "") for name in columns)) for row in cells]
            return [row for row in rows if row.file and row.description]
    return None


def rows_by_file(
    rows: Sequence[TableRow], files: Sequence[Path]
) -> Iterator[tuple[TableRow, list[Path]]]:
    """Each row with the files that it names: by the end of their path, with or without extension.

    Where several rows name a file, the one with the longer path comes later, and so counts.
    """
    by_name: dict[str, list[Path]] = {}
    for file in files:
        for name in {file.name.casefold(), file.stem.casefold()}:
            by_name.setdefault(name, []).append(file)
    named = [(row, PurePosixPath(row.file.replace("\\", "/").casefold()).parts) for row in rows]
    for row, parts in sorted(named, key=lambda pair: len(pair[1])):
        candidates = by_name.get(parts[-1], []) if parts else []
        folders = parts[:-1]
        yield row, [file for file in candidates if _folders(file)[-len(parts) : -1] == folders]


def _folders(file: Path) -> tuple[str, ...]:
    return PurePosixPath(file.as_posix().casefold()).parts
