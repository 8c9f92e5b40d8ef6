"""Runs jobs in a process of their own.

That keeps a file that Blender opens apart from the user's open scene, and a crash or a hang to the
one job. Jobs and results are lines of JSON; `worker_main` is the other end.
"""

import base64
import json
import queue
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..errors import OUT_OF_MEMORY, AnimaticaError
from ..files import record_inputs
from ..formats.options import ReadOptions, WriteOptions
from ..motion import Clip, Skeleton
from ..notes import Note
from ..progress import Progress
from .environment import blender_program, in_blender

MARK = b"\x1eanimatica "  # sets our lines apart from whatever Blender prints
DEFAULT_SILENCE = 600.0
LOAD_BPY = "--load-bpy"  # tells the worker process that its jobs need Blender
_JOBS_PER_PROCESS = 200  # importers leak
_KILLED = -9  # the exit code of a process that the system ended to free memory


class Worker:
    """One process, started at the first job and again after a failure. For one thread."""

    def __init__(self, silence: float = DEFAULT_SILENCE, opens_scenes: bool = True) -> None:
        """A job that shows no sign of life for `silence` seconds is ended.

        Without `opens_scenes` the process does not load Blender, and so starts sooner.
        """
        self._silence = silence
        self._command = _command(opens_scenes)
        self._process: subprocess.Popen[bytes] | None = None
        self._lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._jobs = 0

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def run(self, job: Any, progress: Progress, /, **arguments: object) -> Any:
        """Call a function of this package there, with `progress` and these arguments."""
        module = job.__module__.rpartition(".")[2]
        line = encode({"module": module, "function": job.__name__, "arguments": arguments})
        try:
            reply = self._exchange(line, progress)
        except BaseException:
            self.stop()
            raise
        if "error" in reply:
            raise AnimaticaError(reply["error"])
        record_inputs(reply["inputs"])
        return reply["result"]

    def _exchange(self, line: bytes, progress: Progress) -> dict[str, Any]:
        process = self._started()
        assert process.stdin
        with suppress(OSError):  # it has died, which the reader reports
            process.stdin.write(line)
            process.stdin.flush()
        heard = time.monotonic()
        while time.monotonic() - heard < self._silence:
            progress.check()
            with suppress(queue.Empty):
                received = self._lines.get(timeout=0.05)
                if received is None:
                    raise AnimaticaError(_crash_message(process.wait()))
                message = decode(received)
                if "progress" not in message:
                    return message
                heard = time.monotonic()
                progress.report(*message["progress"])
        raise AnimaticaError(f"timed out: the worker process hung for {self._silence:g} s")

    def _started(self) -> subprocess.Popen[bytes]:
        if self._process and (self._jobs >= _JOBS_PER_PROCESS or self._process.poll() is not None):
            self.stop()
        if self._process is None:
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            self._lines, self._jobs = queue.SimpleQueue(), 0
            threading.Thread(
                target=_listen, args=(self._process.stdout, self._lines), daemon=True
            ).start()
        self._jobs += 1
        return self._process

    def stop(self) -> None:
        if self._process:
            self._process.kill()  # Blender can hang while it shuts down, and nothing is unsaved
            self._process.wait()
            assert self._process.stdin
            with suppress(OSError):
                self._process.stdin.close()
            self._process = None


def _command(opens_scenes: bool) -> list[str]:
    script = str(Path(__file__).with_name("worker_main.py"))
    if (opens_scenes or in_blender()) and (blender := blender_program()):
        return [blender, "--background", "--factory-startup", "--python", script]
    return [sys.executable, "-P", script, *([LOAD_BPY] if opens_scenes else [])]


def _crash_message(exit_code: int) -> str:
    message = f"the worker process crashed (exit code {exit_code})"
    return f"{message}, perhaps {OUT_OF_MEMORY}" if exit_code == _KILLED else message


def _listen(output: IO[bytes], lines: "queue.SimpleQueue[bytes | None]") -> None:
    with output:
        for line in output:
            if MARK in line and line.endswith(b"\n"):
                lines.put(line.partition(MARK)[2])
    lines.put(None)


_TYPES: dict[str, Any] = {
    kind.__name__: kind for kind in (Clip, Skeleton, Note, ReadOptions, WriteOptions)
}


def encode(message: object) -> bytes:
    return json.dumps(_plain(message)).encode() + b"\n"


def decode(line: bytes) -> dict[str, Any]:
    return json.loads(line, object_hook=_typed)


def _plain(value: Any) -> object:
    if isinstance(value, Note):
        return {"$": "Note", **vars(value)}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.ndarray):
        return {
            "$": "array",
            "shape": value.shape,
            "data": base64.b64encode(value.astype(float).tobytes()).decode(),
        }
    if isinstance(value, Path):
        return {"$": "Path", "path": str(value)}
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, np.generic):
        return value.item()
    if is_dataclass(value):
        members = {field.name: getattr(value, field.name) for field in fields(value)}
        return _plain({"$": type(value).__name__, **members})
    return value


def _typed(record: dict[str, Any]) -> object:
    kind = record.pop("$", None)
    if kind == "array":
        return np.frombuffer(base64.b64decode(record["data"])).reshape(record["shape"])
    if kind == "Path":
        return Path(record["path"])
    return _TYPES[kind](**record) if kind else record
