"""A batch's output folder: safe, distinct names for its files, and the record of what it holds."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import AnimaticaError

_FORBIDDEN_CHARACTERS = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f\ud800-\udfff]')
_WINDOWS_DEVICE_NAMES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_MAX_NAME_BYTES = 120  # well under the 255 of most file systems
_LEDGER_VERSION = 1


def safe_name(wanted: str) -> str:
    """A file name like `wanted` that every system allows, and that cannot leave its folder."""
    encoded = _FORBIDDEN_CHARACTERS.sub("_", wanted).encode()
    name = encoded[:_MAX_NAME_BYTES].decode(errors="ignore").strip(". ")
    return f"_{name}" if not name or _WINDOWS_DEVICE_NAMES.match(name) else name


class UniqueNames:
    """Hands out file names that differ by more than letter case or the encoding of accents."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._last_number: dict[str, int] = {}

    def reserve(self, name: str) -> None:
        """Keep `claim` from handing out this name."""
        self._taken.add(_comparison_key(name))

    def claim(self, wanted: str) -> str:
        """The safe form of `wanted`, with "-2", "-3" and so on added if that is taken."""
        stem = name = safe_name(wanted)
        while _comparison_key(name) in self._taken:
            self._last_number[stem] = self._last_number.get(stem, 1) + 1
            name = f"{stem}-{self._last_number[stem]}"
        self.reserve(name)
        return name


def _comparison_key(name: str) -> str:
    """The same text for any two names that a file system may take to be one."""
    return unicodedata.normalize("NFC", name).casefold()


class Ledger:
    """The record of what earlier batches wrote, so that a rerun skips it and keeps its names.

    It is the file `path` in the output folder. One line of JSON is appended as each input finishes,
    so an interrupted batch resumes too. `settings` are all that shapes the outputs besides the
    input itself: if their repr changes, every input is done again.
    """

    def __init__(self, path: Path, settings: Sequence[object]) -> None:
        self._path, self._folder, self._settings = path, path.parent, settings
        self._entries: dict[str, dict[str, Any]] = {}
        self._names = UniqueNames()
        for line in path.read_bytes().splitlines() if path.is_file() else []:
            with suppress(ValueError, KeyError, TypeError):  # a line cut short by a power failure
                entry = json.loads(line)
                entry["outputs"] = {str(name): int(size) for name, size in entry["outputs"]}
                name = entry["name"]
                if entry["version"] == _LEDGER_VERSION and name == safe_name(name):
                    self._entries[entry["input"]] = entry
                    self._names.reserve(name)

    def outputs(self) -> set[Path]:
        """The real paths of all the files that earlier batches wrote."""
        written = (name for entry in self._entries.values() for name in entry["outputs"])
        return {(self._folder / name).resolve() for name in written}

    def name_for(self, source: Path) -> str:
        """The name that this input's outputs have had, else a free one made from its stem."""
        key = str(source.resolve())
        if key not in self._entries:
            self._entries[key] = {"name": self._names.claim(source.stem), "outputs": {}}
        return self._entries[key]["name"]

    def stamp(self, source: Path) -> str:
        """A hash that changes when the input's size or date does, or the settings."""
        state = source.stat()
        facts = (state.st_size, state.st_mtime_ns, *self._settings)
        return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]

    def finished_outputs(self, source: Path, stamp: str) -> list[Path]:
        """The input's outputs, if all were made with this stamp and are intact. Otherwise none."""
        entry = self._entries.get(str(source.resolve()), {})
        if entry.get("stamp") != stamp:
            return []
        sizes = {self._folder / name: size for name, size in entry["outputs"].items()}
        intact = all(path.is_file() and path.stat().st_size == size for path, size in sizes.items())
        return list(sizes) if intact else []

    def record(self, source: Path, stamp: str | None, outputs: Sequence[Path]) -> None:
        """Append an input's outputs. With no `stamp` some are missing, and a rerun redoes it."""
        try:
            entry = {
                "version": _LEDGER_VERSION,
                "input": str(source.resolve()),
                "name": self.name_for(source),
                "stamp": stamp,
                "outputs": [
                    (path.relative_to(self._folder).as_posix(), path.stat().st_size)
                    for path in outputs
                ],
            }
            with self._path.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps(entry))
        except OSError as error:
            raise AnimaticaError(f"{error.filename}: {error.strerror}") from error
