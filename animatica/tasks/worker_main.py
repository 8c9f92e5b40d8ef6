"""The worker process: a script for Python or for Blender. See `worker`."""

import importlib
import importlib.util
import os
import queue
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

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


def _read_jobs(lines: IO[bytes], jobs: "queue.SimpleQueue[bytes]") -> None:
    for line in lines:
        jobs.put(line)
    os._exit(0)  # the parent is gone, so stop, even in the middle of a job


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for standard_stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), standard_stream)
    worker, errors, files, progress = map(_load, ("tasks.worker", "errors", "files", "progress"))
    # On Windows, loading a DLL hangs while another thread waits on standard input. So Blender is
    # loaded before that thread starts, and the thread reads a copy of the stream.
    if worker.LOAD_BPY in sys.argv:
        with suppress(ImportError):  # the job that needs it reports the cause
            _load("blender")
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_read_jobs, args=(requests, jobs), daemon=True).start()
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
        line = jobs.get()
        try:
            job = worker.decode(line)
            function = getattr(_load(f"tasks.{job['module']}"), job["function"])
            with files.recording_inputs():
                result = function(progress=progress.Progress(report), **job["arguments"])
                say(result=result, inputs=files.job_inputs())
        except Exception as error:  # one file's surprise must not end a batch
            say(error=errors.one_line(error))


if __name__ == "__main__":
    main()
