"""Reading and writing users' files: whole or not at all, with errors that name the file."""

import codecs
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import AnimaticaError, Cancelled
from .limits import MAX_FILE_BYTES

PathLike = str | os.PathLike[str]


def check_readable(path: Path) -> None:
    if not path.exists():
        raise AnimaticaError(f"{path}: no such file")
    if not path.is_file():
        raise AnimaticaError(f"{path}: not a file")
    if path.stat().st_size == 0:
        raise AnimaticaError(f"{path}: the file is empty")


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


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path beside `path`, which takes its place only if the block succeeds."""
    scratch = path.with_name(f".{secrets.token_hex(6)}.part{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise AnimaticaError(f"{path}: cannot write it: {error.strerror}") from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(data)


def refuse_overwrite(output: Path, *inputs: Path) -> None:
    """An input is never overwritten, under whatever name it is reached."""
    if output.exists() and any(source.exists() and output.samefile(source) for source in inputs):
        raise AnimaticaError(f"{output}: this is an input; choose another name for the output")


def size_text(size: float) -> str:
    if size < 1 << 20:
        return f"{max(size / 1024, 1):.0f} KB"
    return f"{size / (1 << 20):.1f} MB".replace(".0 ", " ")
