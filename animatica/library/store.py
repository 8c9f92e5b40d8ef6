"""The library on disk: its folder, and the SQLite index in it.

Each file's clips go into the index in one transaction, after their arrays have been written. So a
kill at any moment leaves a library that opens, and that lacks only the files not yet finished.
"""

import json
import os
import sqlite3
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import numpy as np

from ..errors import AnimaticaError
from ..files import PathLike, real_path
from ..motion.arrays import Floats
from .records import ClipRecord

VARIABLE = "ANIMATICA_LIBRARY"
FORMAT_VERSION = 1
EDITED, FROM_TABLE, SUGGESTED = "edited", "table", "suggested"  # where a stored label came from

_BUSY_TIMEOUT = 30.0  # seconds to wait for another process that is writing
_CHANGE_COUNTER = slice(24, 28)  # of the bytes in an SQLite file's header
# Paths are bytes, since a file's name need not be valid text.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT, linked TEXT);
CREATE TABLE IF NOT EXISTS clips (
    path BLOB, action TEXT, own_name TEXT, performer TEXT, source_frames INTEGER, source_fps REAL,
    frames INTEGER, period INTEGER, arrays TEXT, spans_json TEXT, PRIMARY KEY (path, action)
);
CREATE TABLE IF NOT EXISTS labels (
    path BLOB, action TEXT, origin TEXT, label TEXT, credit TEXT,
    PRIMARY KEY (path, action, origin)
);
CREATE TABLE IF NOT EXISTS vectors (label TEXT PRIMARY KEY, vector BLOB);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@dataclass(frozen=True)
class FileRecord:
    """An indexed file. Its `stamp` changes when it does, or one of the files that it `linked`."""

    stamp: str
    linked: tuple[Path, ...]


@dataclass(frozen=True)
class StoredLabel:
    """A label for one action of a file, or with an empty `action`, for all that it holds."""

    path: Path
    action: str
    origin: str
    label: str
    credit: str = ""


def default_folder() -> Path:
    """The folder that ANIMATICA_LIBRARY names, or else ours in the user's data folder."""
    if named := os.environ.get(VARIABLE):
        return Path(named)
    usual = {"win32": "AppData/Local", "darwin": "Library/Application Support"}
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / usual.get(sys.platform, ".local/share")
    return Path(data, "animatica", "library")


class Store:
    """A library's folder. Nothing is created in it until something is written."""

    def __init__(self, folder: PathLike | None = None) -> None:
        self.folder = real_path(Path(folder) if folder else default_folder())
        self.arrays_folder = self.folder / "clips"
        self.starter_folder = self.folder / "starter"
        self.model_folder = self.folder / "text-model"
        self._index = self.folder / "index.sqlite"

    def revision(self) -> object:
        """A value that changes whenever the index does. None while there is no index."""
        with suppress(OSError), self._index.open("rb") as file:
            return os.fstat(file.fileno()).st_mtime_ns, file.read(32)[_CHANGE_COUNTER]
        return None

    def files(self) -> dict[Path, FileRecord]:
        return {
            self._path(key): FileRecord(stamp, tuple(self.folder / p for p in json.loads(linked)))
            for key, stamp, linked in self._select("path, stamp, linked FROM files")
        }

    def clips(self) -> list[tuple[Path, ClipRecord]]:
        """Every clip with its file, in order of path and action."""
        columns = ", ".join(field.name for field in fields(ClipRecord))
        rows = self._select(f"path, {columns} FROM clips ORDER BY path, action")
        return [(self._path(key), ClipRecord(*values)) for key, *values in rows]

    def has_clips(self) -> bool:
        return bool(self._select("1 FROM clips LIMIT 1"))

    def labels(self) -> list[StoredLabel]:
        rows = self._select("path, action, origin, label, credit FROM labels")
        return [StoredLabel(self._path(key), *values) for key, *values in rows]

    def vectors(self) -> dict[str, Floats]:
        """The text model's embedding of each label that it has been run on."""
        rows = self._select("label, vector FROM vectors")
        return {label: np.frombuffer(vector, np.float32) for label, vector in rows}

    def put_file(self, path: Path, record: FileRecord, clips: Sequence[ClipRecord]) -> None:
        """Index a file with these clips, in place of any that it had."""
        key, linked = self._key(path), [os.fsdecode(self._key(each)) for each in record.linked]
        with self._connection() as index:
            old = self._delete_clips(index, key)
            index.execute(
                "INSERT INTO files VALUES (?, ?, ?)", (key, record.stamp, json.dumps(linked))
            )
            rows = [(key, *astuple(clip)) for clip in clips]
            index.executemany("INSERT INTO clips VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        self._delete_arrays(old - {clip.arrays for clip in clips})

    def remove_files(self, paths: Iterable[Path]) -> int:
        """Take files out of the index, and return how many clips they had. Their labels stay."""
        with self._connection() as index:
            old = {name for path in paths for name in self._delete_clips(index, self._key(path))}
        self._delete_arrays(old)
        return len(old)

    def put_labels(self, labels: Iterable[StoredLabel]) -> None:
        """Store labels in place of those of the same origin. An empty one only removes that."""
        rows = [(self._key(each.path), *astuple(each)[1:]) for each in labels]
        with self._connection() as index:
            index.executemany("INSERT OR REPLACE INTO labels VALUES (?, ?, ?, ?, ?)", rows)
            index.execute("DELETE FROM labels WHERE label = ''")

    def put_vectors(self, vectors: Mapping[str, Floats]) -> None:
        rows = [(label, vector.astype(np.float32).tobytes()) for label, vector in vectors.items()]
        with self._connection() as index:
            index.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    def _key(self, path: Path) -> bytes:
        """A path as it is stored: relative if it is in the library's folder, so that can move."""
        is_ours = path.is_relative_to(self.folder)
        return os.fsencode(path.relative_to(self.folder) if is_ours else path)

    def _path(self, key: bytes) -> Path:
        return self.folder / os.fsdecode(key)

    def _delete_clips(self, index: sqlite3.Connection, key: bytes) -> set[str]:
        """Delete a file's rows, and return the names of its arrays."""
        names = {
            name for (name,) in index.execute("SELECT arrays FROM clips WHERE path = ?", [key])
        }
        index.execute("DELETE FROM clips WHERE path = ?", [key])
        index.execute("DELETE FROM files WHERE path = ?", [key])
        return names

    def _delete_arrays(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(OSError):
                (self.arrays_folder / Path(name).name).unlink()

    def _select(self, query: str) -> list[tuple]:
        if not self._index.exists():
            return []
        with self._connection() as index:
            return index.execute(f"SELECT {query}").fetchall()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """The index, created if need be. What the block writes is one transaction."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._index, timeout=_BUSY_TIMEOUT)) as index:
                (version,) = index.execute("PRAGMA user_version").fetchone()
                if version > FORMAT_VERSION:
                    raise AnimaticaError(
                        f"the library in {self.folder} is of format {version}, and this release "
                        f"reads up to {FORMAT_VERSION}; update Animatica, or set {VARIABLE}"
                    )
                if not version:
                    index.executescript(_SCHEMA)
                with index:
                    yield index
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", None) or error
            raise AnimaticaError(
                f"cannot use the library in {self.folder}: {cause}; "
                f"mend or delete that folder, or name another in {VARIABLE}"
            ) from error
