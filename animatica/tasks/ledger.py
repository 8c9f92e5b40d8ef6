"""What earlier batches wrote into a folder, so that a rerun skips it and keeps its names.

One line of JSON is appended as each input finishes, so an interrupted batch resumes too.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import AnimaticaError
from .exporting import Outcome
from .naming import Names, safe_name

FILE_NAME = ".animatica-export.jsonl"
_VERSION = 1


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / FILE_NAME
        self._entries: dict[str, dict[str, Any]] = {}
        self._names = Names()
        lines = self._path.read_bytes().splitlines() if self._path.is_file() else []
        for line in lines:
            with suppress(ValueError, KeyError, TypeError):  # a line cut short by a power failure
                entry = json.loads(line)
                entry["outputs"] = {str(name): int(size) for name, size in entry["outputs"]}
                if entry["version"] == _VERSION and entry["name"] == safe_name(entry["name"]):
                    self._entries[entry["input"]] = entry
                    self._names.reserve(entry["name"])

    def outputs(self) -> set[Path]:
        written = (name for entry in self._entries.values() for name in entry["outputs"])
        return {(self._folder / name).resolve() for name in written}

    def name_for(self, source: Path) -> str:
        """The name that this input's outputs have had, else a free one made from its stem."""
        key = str(source.resolve())
        if key not in self._entries:
            self._entries[key] = {"name": self._names.claim(source.stem), "outputs": {}}
        return self._entries[key]["name"]

    def finished(self, source: Path, stamp: str) -> list[Path] | None:
        """The outputs, if they were all made from this very input with these very options."""
        entry = self._entries.get(str(source.resolve()), {})
        if entry.get("stamp") != stamp:
            return None
        sizes = {self._folder / name: size for name, size in entry["outputs"].items()}
        whole = all(path.is_file() and path.stat().st_size == size for path, size in sizes.items())
        return list(sizes) if whole else None

    def record(self, source: Path, stamp: str, outcomes: list[Outcome]) -> None:
        paths = [Path(outcome["output"]) for outcome in outcomes if "output" in outcome]
        if not paths:
            return
        try:
            entry = {
                "version": _VERSION,
                "input": str(source.resolve()),
                "name": self.name_for(source),
                "stamp": stamp if len(paths) == len(outcomes) else None,
                "outputs": [
                    (p.relative_to(self._folder).as_posix(), p.stat().st_size) for p in paths
                ],
            }
            with self._path.open("a", encoding="utf-8") as ledger:
                ledger.write("\n" + json.dumps(entry))
        except OSError as error:
            raise AnimaticaError(f"{error.filename}: {error.strerror}") from error
