"""The names of a motion file's actions, for a segment's menu. They are read in the background."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import bpy

from ...formats.options import ReadOptions
from ...progress import Progress
from ...tasks.reader import read_action_names, run_on_file
from ...tasks.worker import Worker
from ..background import BackgroundCall


def reading(filepath: str) -> BackgroundCall[list[str]] | None:
    """The call that lists a file's actions, started when first asked for. None with no file."""
    path = Path(bpy.path.abspath(filepath))
    with suppress(OSError, ValueError):
        if filepath and path.is_file():
            return _reading(path, path.stat().st_mtime_ns)
    return None


def action_names(filepath: str) -> list[str]:
    """The file's actions, or none while it is being read. Without a window, it waits for them."""
    call = reading(filepath)
    if call and bpy.app.background:
        call.wait()
    return call.result or [] if call else []


@lru_cache(maxsize=32)
def _reading(path: Path, _modified: int) -> BackgroundCall[list[str]]:
    worker = Worker()

    def read(progress: Progress) -> list[str]:
        with worker:
            return run_on_file(path, read_action_names, worker, progress, options=ReadOptions())

    return BackgroundCall(read)


forget = _reading.cache_clear
