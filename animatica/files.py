"""Reading users' files, with errors that name the file, and the record of what a job has read."""

import codecs
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from .errors import AnimaticaError, Cancelled
from .limits import MAX_FILE_BYTES

PathLike = str | os.PathLike[str]

_inputs: ContextVar[set[Path]] = ContextVar("inputs")


@contextmanager
def recording_inputs(known: Iterable[Path] = ()) -> Iterator[None]:
    """Run one job, and record every file that it reads, so that `outputs` replaces none of them."""
    token = _inputs.set(set(map(real_path, known)))
    try:
        yield
    finally:
        _inputs.reset(token)


def record_inputs(paths: Iterable[Path]) -> None:
    """Add to the running job's inputs. Outside `recording_inputs` this does nothing."""
    _inputs.get(set()).update(map(real_path, paths))


def job_inputs() -> list[Path]:
    """The real paths of the files that the running job has read, or that those files link to."""
    return list(_inputs.get(set()))


def real_path(path: Path) -> Path:
    """The absolute path with no links and no "..". Unlike `Path.resolve`, it survives a loop."""
    return Path(os.path.realpath(path))


def check_readable(path: Path) -> None:
    """Refuse a missing or empty file, and record any other as an input of the running job."""
    if not path.exists():
        raise AnimaticaError(f"{path}: no such file")
    if not path.is_file():
        raise AnimaticaError(f"{path}: not a file")
    if path.stat().st_size == 0:
        raise AnimaticaError(f"{path}: the file is empty")
    record_inputs([path])


def read_bytes(path: Path) -> bytes:
    check_readable(path)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise AnimaticaError(f"{path}: the file is over the limit of {size_text(MAX_FILE_BYTES)}")
    try:
        return path.read_bytes()
    except OSError as error:
        raise AnimaticaError(f"{path}: cannot read it: {error.strerror}") from error


def decode(data: bytes) -> str:
    """Text as editors save it: UTF-8, UTF-16 or UTF-32, with or without a mark, else Windows'."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return data.decode("utf-32", "replace")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if 0 in data[:2]:
        return data.decode("utf-16-le" if data[0] else "utf-16-be", "replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


@contextmanager
def blaming(path: PathLike) -> Iterator[None]:
    """Put the file's name in front of any error of ours that does not have it yet."""
    try:
        yield
    except AnimaticaError as error:
        if isinstance(error, Cancelled) or str(error).startswith(f"{path}: "):
            raise
        raise type(error)(f"{path}: {error}") from error


def size_text(size: float) -> str:
    if size < 1 << 20:
        return f"{max(size / 1024, 1):.0f} KB"
    return f"{size / (1 << 20):.1f} MB".replace(".0 ", " ")
