"""The one parser of our own JSON files: shots, plans, role maps and capture specs.

Each kind of file is a `FileKind` that states its fields. A field's parser takes the JSON value and
the name to call it in an error, and returns the narrowed value, as `json_fields.as_text` does.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import AnimaticaError
from ..files import decode, prefix_errors, read_bytes
from ..words import listed
from . import json_fields as js

Parser = Callable[[object, str], Any]
Fields = Mapping[str, Parser]


@dataclass(frozen=True)
class FileKind:
    """A kind of file. One that is typed by hand may leave out its `format` and `version`.

    format      the value of the file's "format", such as "animatica-plan"
    version     the version that we write, and the newest that we read
    fields      the parser of each key
    required    the keys that the file must have
    other_keys  the parser of any further key. Without one, such a key is refused
    list_key    the field that a file stands for if it holds only a list
    """

    format: str
    version: int
    fields: Fields
    required: Collection[str] = ()
    other_keys: Parser | None = None
    list_key: str | None = None

    @property
    def header(self) -> js.Json:
        """The keys that a saved file starts with."""
        return {"format": self.format, "version": self.version}

    def load(self, path: Path) -> js.Json:
        """The parsed fields of a file. An error names the file."""
        with prefix_errors(path):
            return self.parse(js.parse(read_bytes(path)))

    def parse(self, value: object) -> js.Json:
        """The parsed fields of a file's JSON value, after a check of its format and version."""
        if self.list_key and isinstance(value, list):
            value = {self.list_key: value}
        document = dict(js.as_object(value, "the file"))
        if (found := document.pop("format", self.format)) != self.format:
            raise AnimaticaError(f"its format is {str(found)[:40]!r}, not {self.format!r}")
        if js.as_whole(document.pop("version", self.version), "version") > self.version:
            raise AnimaticaError("it was saved by a newer version of Animatica Reference; update")
        others = dict.fromkeys(document, self.other_keys) if self.other_keys else {}
        return parse_fields(document, {**others, **self.fields}, self.required)


def stated_kind(data: bytes) -> str | None:
    """The kind, such as "shot", that the start of a file of ours states. None for other files."""
    found = re.search(r'"format"\s*:\s*"animatica-(\w+)"', decode(data[:400]))
    return found[1] if found else None


def parse_fields(entry: js.Json, fields: Fields, required: Collection[str] = ()) -> js.Json:
    """The entry with each value parsed. An unknown key, or a missing required one, is refused."""
    js.refuse_unknown_keys(entry, fields)
    given = entry | {key: None for key in required if key not in entry}
    return {key: fields[key](value, key) for key, value in given.items()}


def unchecked(value: object, where: str) -> Any:
    """The parser of a value that is checked where it is used."""
    return value


def object_of(fields: Fields, required: Collection[str] = ()) -> Parser:
    """A parser of an object with these fields."""

    def parse(value: object, where: str) -> js.Json:
        entry = js.as_object(value, where)
        with prefix_errors(where):
            return parse_fields(entry, fields, required)

    return parse


def list_of(parse_item: Parser) -> Parser:
    """A parser of a list of any length."""

    def parse(value: object, where: str) -> list[Any]:
        items = js.as_list(value, where)
        return [parse_item(item, f"{where}[{index}]") for index, item in enumerate(items)]

    return parse


def vector_of(size: int, parse_number: Parser) -> Parser:
    """A parser of a list of exactly `size` numbers."""

    def parse(value: object, where: str) -> list[Any]:
        if not isinstance(value, list | tuple) or len(value) != size:
            raise AnimaticaError(f"{where} must be a list of {size} numbers")
        return [parse_number(item, where) for item in value]

    return parse


def one_of(*choices: str) -> Parser:
    """A parser of a word that must be among the choices."""

    def parse(value: object, where: str) -> str:
        if value not in choices:
            raise AnimaticaError(
                f"{where} must be one of {listed(choices, len(choices))}, not {str(value)[:40]!r}"
            )
        return str(value)

    return parse


def number_within(low: float, high: float) -> Parser:
    """A parser of a number from `low` to `high`, both included."""

    def parse(value: object, where: str) -> float:
        number = js.as_number(value, where)
        if not low <= number <= high:
            raise AnimaticaError(f"{where} must be from {low:g} to {high:g}, not {value}")
        return number

    return parse


def frame_span(frame_count: int) -> Parser:
    """A parser of `[first, last]`: two frames in order, both below `frame_count`."""
    parse_pair = vector_of(2, lambda value, where: js.as_whole(value, where, frame_count))

    def parse(value: object, where: str) -> tuple[int, int]:
        first, last = parse_pair(value, where)
        if first > last:
            raise AnimaticaError(f"{where} must be the first, then the last")
        return first, last

    return parse
