"""The worker process: a script for Python or Blender, which runs the jobs that `worker` sends."""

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
_PROGRESS_INTERVAL = 0.1  # the least seconds between two reports of progress


def _import_own(module: str) -> Any:
    """Import a module from the copy of the package that this file is in, wherever that is."""
    if _PACKAGE not in sys.modules:
        spec = importlib.util.spec_from_file_location(
            _PACKAGE, Path(__file__).parents[1] / "__init__.py"
        )
        assert spec
        assert spec.loader
        sys.modules[_PACKAGE] = package = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(package)
    return importlib.import_module(f"{_PACKAGE}.{module}")


def _queue_requests(stream: IO[bytes], requests: "queue.SimpleQueue[bytes]") -> None:
    """Queue each line of the stream, and end the process when the stream closes."""
    for line in stream:
        requests.put(line)
    os._exit(0)  # the parent is gone, so stop, even in the middle of a job


def main() -> None:
    """Answer each request on standard input with a reply on standard output, for ever."""
    from_parent, to_parent = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for standard_stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), standard_stream)
    modules = "tasks.worker", "errors", "files", "progress"
    worker, errors, files, progress = map(_import_own, modules)
    # On Windows, loading a DLL hangs while another thread waits on standard input. So Blender is
    # loaded before that thread starts, and the thread reads a copy of the stream.
    if worker.LOAD_BPY in sys.argv:
        with suppress(ImportError):  # the job that needs it reports the cause
            _import_own("blender")
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_queue_requests, args=(from_parent, requests), daemon=True).start()
    worker.Worker.shared_processes = {}  # those that jobs start here end when this process does
    last_report = 0.0

    def reply(**message: object) -> None:
        to_parent.write(worker.REPLY_PREFIX + worker.encode(message))
        to_parent.flush()

    def report(fraction: float, label: str) -> None:
        nonlocal last_report
        if time.monotonic() - last_report > _PROGRESS_INTERVAL:
            last_report = time.monotonic()
            reply(progress=[fraction, label])

    while True:
        line = requests.get()
        try:
            request = worker.decode(line)
            job = worker.find_definition(request["job"])
            if request["folder"]:  # relative paths start from the caller's folder, which may change
                os.chdir(request["folder"])
            with files.recording_inputs(request["inputs"]):
                result = job(progress=progress.Progress(report), **request["arguments"])
                reply(result=result, inputs=files.job_inputs())
        except errors.AnimaticaError as error:
            reply(error=error)
        except Exception as error:  # one file's surprise must not end a batch
            reply(error=errors.AnimaticaError(errors.one_line(error)))


if __name__ == "__main__":
    main()
