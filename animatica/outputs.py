"""The one way to write a file: whole or not at all, and never over anything that the job read."""

import filecmp
import os
import re
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from .confinement import check_allowed
from .errors import AnimaticaError
from .files import job_inputs, real_path

_PROBE_BYTES = 1 << 16  # more than the slack that a full disk leaves in a file's last block
_SCRATCH_NAME = re.compile(r"\.[0-9a-f]{12}\.part")  # the start of each name that `replacing` makes


def write_bytes(
    path: Path, data: bytes, update: bool = False, side_files: Mapping[str, bytes] | None = None
) -> None:
    """Write a file whole or not at all, with any `side_files` beside it, by relative path.

    Only `update` allows a file that the job has read.
    """
    with replacing(path, update) as scratch:
        scratch.write_bytes(data)
        for name, content in (side_files or {}).items():
            (file := side_folder(scratch) / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)


@contextmanager
def replacing(path: Path, update: bool = False) -> Iterator[Path]:
    """Yield a scratch path to write to, which becomes `path` only if the block succeeds.

    An existing file keeps its permissions, and a symbolic link is written through. Files that the
    block leaves in `side_folder(scratch)`, such as textures, are moved beside the output.
    `update` allows a file that the job has read, for one that it reads in order to add to it.
    """
    target = real_path(path)
    # Exporters make paths relative to this folder, so it keeps the user's spelling where it can.
    folder = target.parent if path.is_symlink() or ".." in path.parts else path.absolute().parent
    prefix = f".{secrets.token_hex(6)}.part"
    scratch = folder / (prefix + path.suffix)
    try:
        check_writable(path, update)
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        check_writable(path, update)  # the block may have read more files
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())  # a network drive may report a failed write only now
        if target.exists():
            shutil.copymode(target, scratch)
        _move_side_files(side_folder(scratch), folder)
        scratch.replace(target)
    except OSError as error:
        raise AnimaticaError(f"{path}: cannot write it: {error.strerror}") from error
    finally:
        shutil.rmtree(side_folder(scratch), ignore_errors=True)
        for leftover in (scratch, Path(f"{scratch}@")):  # Blender saves to the second at first
            with suppress(OSError):
                leftover.unlink()


def is_scratch(name: str) -> bool:
    """Whether a file or folder of this name is an unfinished output."""
    return bool(_SCRATCH_NAME.match(name))


def delete_scratch_files(folder: Path) -> None:
    """Delete the unfinished outputs that a killed process left in a folder."""
    for path in folder.glob(".*.part*"):
        if is_scratch(path.name):
            shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                path.unlink()


def side_folder(scratch: Path) -> Path:
    """Where a writer puts the files that belong beside its output. It is deleted afterwards."""
    return Path(f"{scratch}.files")


def _move_side_files(source: Path, folder: Path) -> None:
    """Move a tree of files into `folder`. A different file of the same name is never replaced."""
    for file in sorted(path for path in source.rglob("*") if path.is_file()):
        destination = folder / file.relative_to(source)
        check_allowed(destination)
        if not destination.exists():
            if destination.parent.is_file():
                raise AnimaticaError(
                    f"{destination.parent}: the output needs a folder of this name"
                )
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(file, destination)
        elif not filecmp.cmp(file, destination, shallow=False):
            raise AnimaticaError(
                f"{destination}: the output needs a different file of this name; "
                "write it to another folder"
            )


def check_writable(path: Path, update: bool = False) -> None:
    """Refuse an output that is an input of the job, is read-only, or is not a regular file."""
    check_allowed(path)
    if not update:
        refuse_overwrite(path)
    target = real_path(path)
    if not os.path.lexists(target):
        return
    if not target.is_file():
        raise AnimaticaError(f"{path}: cannot write it: it is not a regular file")
    # For an administrator `os.access` is always true, so the mode counts too.
    if not os.access(target, os.W_OK) or not target.stat().st_mode & 0o222:
        raise AnimaticaError(f"{path}: the file is read-only; unlock it, or choose another name")


def refuse_overwrite(output: Path, *inputs: Path) -> None:
    """Refuse an output that is one of `inputs` or of the job's inputs, under any of its names."""
    target = real_path(output)
    for source in (*job_inputs(), *map(real_path, inputs)):
        with suppress(OSError):  # one of the two does not exist
            if source == target or source.samefile(target):
                raise AnimaticaError(
                    f"{output}: this is an input, or a file that an input uses; "
                    "choose another name for the output"
                )


def check_room(file: Path) -> None:
    """Raise the system's `OSError` if the disk has no room for this file to grow.

    Blender's USD exporter reports success when the disk fills up, and leaves a truncated file.
    """
    with file.open("ab") as stream:
        size = stream.tell()
        stream.write(os.urandom(_PROBE_BYTES))  # zeros take no room on a compressing disk
        stream.truncate(size)
