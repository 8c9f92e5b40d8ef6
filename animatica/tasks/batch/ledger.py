"""The record of what batches wrote into a folder, so that a rerun skips it and keeps its names."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from ...errors import AnimaticaError
from ...files import real_path
from ...notes import Note
from ...outputs import write_bytes
from .names import UniqueNames, safe_name
from .results import Result, with_paths_changed, written_files

_VERSION = 2  # version 1 has no dates, linked files, results or sub-folders

_FileStates = dict[str, list[int]]  # each file's size and date, by its path from the folder


@dataclass
class _Entry:
    """What the ledger has on one input.

    name     its outputs' path from the folder, without an extension
    stamp    that of the input and settings for which all of its outputs were written, if any
    linked   the other files that its job read, such as a glTF's buffers or the target rig, and
             those that it wrote for a page
    results  its job's, with paths from the folder and with notes as JSON objects
    """

    name: str
    stamp: str | None = None
    outputs: _FileStates = field(default_factory=dict)
    linked: _FileStates = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)

    def latest_outputs(self) -> list[str]:
        """Those of its `outputs` that its last whole job wrote."""
        return [path.as_posix() for result in self.results for path in written_files(result)]


class Ledger:
    """A file of JSON lines in an output folder. Several batches may use it at the same time.

    A batch appends a claim on a name for each of its inputs before it starts, and an entry as each
    input finishes. Of two claims on one name, the earlier line holds. `unfinished` are the names
    whose claim has no entry yet: their batch is still running, or was stopped.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._folder = path, path.parent
        self.reload()

    def reload(self) -> None:
        """Read the file again, with whatever other batches have added."""
        self._entries: dict[str, _Entry] = {}
        self._names = UniqueNames()
        self.unfinished: set[str] = set()
        with self._explaining_errors():
            lines = self._path.read_bytes().splitlines() if self._path.is_file() else []
        for line in lines:
            # A power failure may have cut a line short.
            with suppress(ValueError, KeyError, TypeError, AttributeError):
                self._read_line(json.loads(line))

    def outputs(self) -> set[Path]:
        """The real paths of all the files that batches have written."""
        written = (name for entry in self._entries.values() for name in entry.outputs)
        return {real_path(self._folder / name) for name in written}

    def claim(self, wanted: Mapping[Path, PurePosixPath]) -> dict[Path, str]:
        """A name for each input's outputs: the one that it has had, else a free one like `wanted`.

        An input gets a new name only if it is wanted in another sub-folder than before.
        """
        waiting = {_key(source): name for source, name in wanted.items()}
        while waiting:
            names = {key: self._name_for(key, name) for key, name in waiting.items()}
            self._append([_line(key, {"name": name}) for key, name in names.items()])
            self.reload()
            # Another batch may have claimed some of the same names a moment earlier.
            waiting = {key: name for key, name in waiting.items() if not self._has_name(key, name)}
        return {source: self._entries[_key(source)].name for source in wanted}

    @staticmethod
    def stamp(source: Path, settings: Sequence[object]) -> str:
        """A hash that changes when the input's size or date does, or the repr of the settings."""
        state = source.stat()
        facts = (state.st_size, state.st_mtime_ns, *settings)
        return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]

    def finished_results(self, source: Path, stamp: str) -> list[Result]:
        """The input's results, if it has this stamp and no linked file or output has changed."""
        entry = self._entries.get(_key(source))
        if entry is None or entry.stamp != stamp:
            return []
        files = entry.linked | {
            name: entry.outputs.get(name, [-1]) for name in entry.latest_outputs()
        }
        if not all(self._is_unchanged(name, state) for name, state in files.items()):
            return []
        results = [with_paths_changed(each, self._folder.joinpath) for each in entry.results]
        return [_with_notes(result, Note.from_json) for result in results]

    def record(
        self, source: Path, stamp: str, linked: Sequence[Path], results: list[Result]
    ) -> None:
        """Append a claimed input's results. If one of them failed, a rerun does the input again."""
        key, entry = _key(source), self._entries[_key(source)]
        is_complete = not any("error" in result for result in results)
        written = [path for result in results for path in written_files(result)]
        # What an earlier run wrote and this one did not is still ours, and so is not an input.
        earlier = {name: state for name, state in entry.outputs.items() if self._exists(name)}
        stored = [with_paths_changed(result, self._relative) for result in results]
        self._entries[key] = entry = _Entry(
            entry.name,
            stamp if is_complete else None,
            earlier | self._states(written),
            self._states([*linked, *(Path(r["page_data"]) for r in results if "page_data" in r)]),
            [_with_notes(result, Note.as_json) for result in stored] if is_complete else [],
        )
        self._append([_line(key, vars(entry))])

    def delete_outputs(self, source: Path) -> dict[Path, bool]:
        """Delete an input's outputs that are as we wrote them. Says of each whether it is gone."""
        entry, deleted = self._entries.get(_key(source)), {}
        for name, state in entry.outputs.items() if entry else ():
            path = self._folder / name
            if self._exists(name):
                is_inside = real_path(self._folder) in real_path(path).parents
                deleted[path] = is_inside and self._is_unchanged(name, state)
        with self._explaining_errors():
            for path in filter(deleted.get, deleted):
                path.unlink()
        return deleted

    def outdated_outputs(self, top: Path) -> list[str]:
        """The outputs whose input under `top` is gone, or has other outputs by now."""
        outdated: list[str] = []
        for key, entry in self._entries.items():
            if Path(key).is_relative_to(top):
                if not os.path.lexists(key):
                    outdated += entry.outputs
                elif latest := entry.latest_outputs():
                    outdated += [name for name in entry.outputs if name not in latest]
        return sorted(filter(self._exists, outdated))

    def has_result_with(self, field: str) -> bool:
        """Whether the recorded result of any input has this field."""
        return any(field in each for entry in self._entries.values() for each in entry.results)

    def compact(self) -> None:
        """Rewrite the file with one line for each input. No other batch may be running."""
        if self._entries:
            lines = (_line(key, vars(self._entries[key])) for key in sorted(self._entries))
            write_bytes(self._path, "".join(lines).encode())

    def _read_line(self, line: dict[str, Any]) -> None:
        key, name = line["input"], line["name"]
        if line["version"] not in (1, _VERSION) or name != _safe_path(PurePosixPath(name)):
            return
        is_renamed = key not in self._entries or self._entries[key].name != name
        if "outputs" in line:
            self._entries[key] = _parse_entry(line)
            self.unfinished.discard(name)
        elif is_renamed and name in self._names:
            return  # the claim came too late
        else:
            if is_renamed:
                earlier = self._entries[key].outputs if key in self._entries else {}
                self._entries[key] = _Entry(name, outputs=earlier)
            self.unfinished.add(name)
        self._names.reserve(name)

    def _has_name(self, key: str, wanted: PurePosixPath) -> bool:
        """Whether an input has a name, and that is in the wanted sub-folder."""
        entry, folder = self._entries.get(key), PurePosixPath(_safe_path(wanted)).parent
        return entry is not None and PurePosixPath(entry.name).parent == folder

    def _name_for(self, key: str, wanted: PurePosixPath) -> str:
        if self._has_name(key, wanted):
            return self._entries[key].name
        return self._names.claim(wanted.name, _safe_path(wanted.parent))

    def _relative(self, path: Path) -> str:
        """The path from the folder, so that the folder may be moved. Absolute if it is outside."""
        path = path.absolute()
        is_inside = path.is_relative_to(self._folder)
        return (path.relative_to(self._folder) if is_inside else path).as_posix()

    def _states(self, paths: Sequence[Path]) -> _FileStates:
        return {self._relative(path): state for path in paths if (state := _state(path))}

    def _exists(self, name: str) -> bool:
        return bool(_state(self._folder / name))

    def _is_unchanged(self, name: str, state: list[int]) -> bool:
        """Whether a file has this state. One of version 1 has only the size."""
        return _state(self._folder / name)[: len(state)] == state

    def _append(self, lines: Sequence[str]) -> None:
        """Add lines in one write, which the system does not mix with another process's."""
        with self._explaining_errors(), self._path.open("ab", buffering=0) as file:
            data = "".join(lines).encode()
            while data:  # a full disk takes a part, and refuses the rest
                data = data[file.write(data) :]

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise AnimaticaError(f"{error.filename or self._path}: {error.strerror}") from error


def _key(source: Path) -> str:
    return str(real_path(source))


def _line(key: str, fields: Mapping[str, object]) -> str:
    """A line of the file. The line break is in front, to end any line that was cut short."""
    return "\n" + json.dumps({"version": _VERSION, "input": key, **fields})


def _parse_entry(line: dict[str, Any]) -> _Entry:
    if line["version"] == _VERSION:
        outputs, linked = (
            {name: list(state) for name, state in line[key].items()}
            for key in ("outputs", "linked")
        )
        return _Entry(line["name"], line["stamp"], outputs, linked, list(line["results"]))
    outputs = {str(name): [int(size)] for name, size in line["outputs"]}
    # Version 1 did not record a .gltf's buffers, so we cannot tell whether they have changed.
    stamp = None if line["input"].lower().endswith(".gltf") else line["stamp"]
    return _Entry(line["name"], stamp, outputs, {}, [{"output": name} for name in outputs])


def _safe_path(path: PurePosixPath) -> str:
    """A relative path with a `safe_name` for each of its parts."""
    return "/".join(map(safe_name, path.parts))


def _state(path: Path) -> list[int]:
    """A file's size and date, or nothing if it is missing."""
    with suppress(OSError):
        status = os.stat(path)
        return [status.st_size, status.st_mtime_ns]
    return []


def _with_notes(result: Result, convert: Any) -> Result:
    """The result with `convert` applied to each of its notes."""
    return result | {"notes": list(map(convert, result["notes"]))} if "notes" in result else result
