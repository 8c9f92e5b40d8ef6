"""The worker process: a script for Python or for Blender. See `worker`."""

import importlib
import importlib.util
import os
import queue
import sys
import threading
import time
from pathlib import Path
from typing import Any

_PACKAGE = "animatica"


def _load(module: str) -> Any:
    """A module of the very copy of the package that this file is in, however it was installed."""
    if _PACKAGE not in sys.modules:
        spec = importlib.util.spec_from_file_location(
            _PACKAGE, Path(__file__).parents[1] / "__init__.py"
        )
        assert spec
        assert spec.loader
        sys.modules[_PACKAGE] = package = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(package)
    return importlib.import_module(f"{_PACKAGE}.{module}")


def _read_jobs(jobs: "queue.SimpleQueue[bytes]") -> None:
    with os.fdopen(0, "rb") as lines:
        for line in lines:
            jobs.put(line)
    os._exit(0)  # the parent is gone, so stop, even in the middle of a job


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    worker, errors, progress = _load("tasks.worker"), _load("errors"), _load("progress")
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_read_jobs, args=(jobs,), daemon=True).start()
    last_word = 0.0

    def say(**message: object) -> None:
        replies.write(worker.MARK + worker.encode(message))
        replies.flush()

    def report(fraction: float, label: str) -> None:
        nonlocal last_word
        if time.monotonic() - last_word > 0.1:
            last_word = time.monotonic()
            say(progress=[fraction, label])

    while True:
        job = worker.decode(jobs.get())
        try:
            function = getattr(_load(f"tasks.{job['module']}"), job["function"])
            say(result=function(progress=progress.Progress(report), **job["arguments"]))
        except errors.AnimaticaError as error:
            say(error=str(error))
        except Exception as error:  # one file's surprise must not end a batch
            say(error=f"unexpected {type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
