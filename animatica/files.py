"""Reading users' files, with errors that name the file, and the record of what a job has read."""

import codecs
import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from .confinement import check_allowed
from .errors import AnimaticaError, Cancelled
from .limits import MAX_FILE_BYTES

PathLike = str | os.PathLike[str]

_AS_CP1252 = "animatica.cp1252"
_inputs: ContextVar[set[Path]] = ContextVar("inputs")


@contextmanager
def recording_inputs(known: Iterable[Path] = ()) -> Iterator[None]:
    """Run one job, and record every file that it reads, so that `outputs` replaces none of them."""
    token = _inputs.set(set(map(real_path, known)))
    try:
        yield
    finally:
        _inputs.reset(token)


@contextmanager
def adding_inputs(known: Iterable[Path]) -> Iterator[None]:
    """As `recording_inputs`, but if a job is running already, the block adds to its record."""
    with nullcontext() if _inputs.get(None) is not None else recording_inputs():
        _inputs.get().update(map(real_path, known))
        yield


def record_inputs(paths: Iterable[Path]) -> None:
    """Add to the running job's inputs. Outside `recording_inputs` this does nothing."""
    for path in paths:
        if os.path.exists(path):  # a scene may name textures that are on another machine
            check_allowed(path)
        _inputs.get(set()).add(real_path(path))


def job_inputs() -> list[Path]:
    """The real paths of the files that the running job has read, or that those files link to."""
    return list(_inputs.get(set()))


def real_path(path: Path) -> Path:
    """The absolute path with no links and no "..". Unlike `Path.resolve`, it survives a loop."""
    return Path(os.path.realpath(path))


def check_readable(path: Path) -> None:
    """Refuse a missing or empty file, and record any other as an input of the running job."""
    check_allowed(path)
    if not path.exists():
        raise AnimaticaError(f"{path}: no such file")
    if not path.is_file():
        raise AnimaticaError(f"{path}: not a file")
    if path.stat().st_size == 0:
        raise AnimaticaError(f"{path}: the file is empty")
    record_inputs([path])


def read_bytes(path: Path) -> bytes:
    """An input file's bytes. It is recorded as an input, and refused if empty or too large."""
    check_readable(path)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise AnimaticaError(f"{path}: the file is over the limit of {size_text(MAX_FILE_BYTES)}")
    try:
        return path.read_bytes()
    except OSError as error:
        raise AnimaticaError(f"{path}: cannot read it: {error.strerror}") from error


def fingerprint(path: Path) -> str:
    """The first 16 hexadecimal digits of a file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def decode(data: bytes) -> str:
    """Text from UTF-8, UTF-16 or UTF-32, with or without a byte order mark.

    A byte that is not valid there is shown as its Windows-1252 character, so that a file in a
    legacy code page still opens.
    """
    return data.decode(json.detect_encoding(data), errors=_AS_CP1252)


def is_unicode(data: bytes) -> bool:
    """Whether all of `data` is valid UTF-8, UTF-16 or UTF-32."""
    return decode(data) == data.decode(json.detect_encoding(data), errors="ignore")


def _invalid_bytes_as_cp1252(error: Any) -> tuple[str, int]:
    """A codec error handler: the text to put for the invalid bytes, and where to go on."""
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_AS_CP1252, _invalid_bytes_as_cp1252)


@contextmanager
def prefix_errors(subject: PathLike) -> Iterator[None]:
    """Start any error of ours in the block with "subject: ", unless it starts so already.

    The subject is a file's path, or a part of a file such as "segments[2]".
    """
    try:
        yield
    except AnimaticaError as error:
        if isinstance(error, Cancelled) or str(error).startswith(f"{subject}: "):
            raise
        raise type(error)(f"{subject}: {error}") from error


def size_text(size: float) -> str:
    """A number of bytes for people to read: "12 KB", "1.5 MB"."""
    if size < 1 << 20:
        return f"{max(size / 1024, 1):.0f} KB"
    return f"{size / (1 << 20):.1f} MB".replace(".0 ", " ")
