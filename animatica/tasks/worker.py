"""Runs jobs in another process.

That keeps a file that Blender opens apart from the user's open scene, and limits a crash or a hang
to the one job. A job is any top-level function of this package that takes a `progress` argument.
Requests and replies are lines of JSON, and `worker_main` is the other end.
"""

import base64
import importlib
import json
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np

from ..errors import OUT_OF_MEMORY, AnimaticaError
from ..files import job_inputs, record_inputs
from ..notes import Note
from ..progress import Progress
from .environment import blender_may_go_online, blender_program, in_blender

T = TypeVar("T")

REPLY_PREFIX = b"\x1eanimatica "  # sets our lines apart from whatever Blender prints
LOAD_BPY = "--load-bpy"  # tells the worker process that its jobs need Blender
DEFAULT_HANG_TIMEOUT = 600.0  # seconds without a report of progress
_JOBS_PER_PROCESS = 200  # then it is replaced, because Blender's importers leak memory
_POLL_INTERVAL = 0.05  # seconds between two checks for a cancel
_KILLED = -9  # the exit code of a process that the system ended to free memory
# Our matrices are too small to gain from numpy's threads, which would take other workers' cores.
_ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_PACKAGE = __name__.rsplit(".", 2)[0]  # an installed extension is not called "animatica"
_TYPE_KEY = "\x1etype"  # marks an encoded value; no joint's name is mistaken for it


class WorkerCrashed(AnimaticaError):
    """A worker's process ended in the middle of a job."""


class Worker:
    """Runs jobs in child processes, which start when first needed and end with the `with` block.

    Several threads may use one worker, and each running job then has a process of its own.
    Inside Blender, create it on the main thread.

    While `shared_processes` is a dictionary, workers leave their idle processes there for later
    workers instead of ending them. A batch's processes, and tests, use that to start Blender once.
    """

    shared_processes: ClassVar[dict[tuple[str, ...], list["_Process"]] | None] = None

    def __init__(self, timeout: float = DEFAULT_HANG_TIMEOUT, opens_scenes: bool = True) -> None:
        """A job that reports no progress for `timeout` seconds is ended.

        Without `opens_scenes` the process does not load Blender, and so starts sooner.
        """
        self._timeout = timeout
        self._command = _command(opens_scenes)
        self._started: list[_Process] = []
        shared = self.shared_processes
        self._is_shared = shared is not None
        self._idle = [] if shared is None else shared.setdefault(self._command, [])

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        if not self._is_shared:
            for process in self._started:
                process.kill()

    def run(self, job: Callable[..., T], progress: Progress, /, **arguments: object) -> T:
        """Call `job(progress=..., **arguments)` in a child process, and return its result.

        An `AnimaticaError` is raised here as the same class, and any other failure as the base
        class. The job replaces none of the caller's inputs, and the files that it reads are added
        to those.
        """
        return self.run_in(None, job, progress, arguments)

    def run_in(
        self,
        folder: str | None,
        job: Callable[..., T],
        progress: Progress,
        arguments: dict[str, Any],
    ) -> T:
        """As `run`, with relative paths starting from `folder`, or with None the current one."""
        context = {"folder": folder or current_folder(), "inputs": job_inputs()}
        request = encode({"job": _name_of(job), "arguments": arguments, **context})
        process = self._idle_process()
        try:
            reply = process.exchange(request, progress, self._timeout)
        except BaseException:
            process.kill()
            raise
        self._idle.append(process)
        if "error" in reply:
            raise reply["error"]
        record_inputs(reply["inputs"])
        return reply["result"]

    def _idle_process(self) -> "_Process":
        """Take a process that can run another job, or start one."""
        with suppress(IndexError):  # none is left
            while not (process := self._idle.pop()).is_usable:
                process.kill()
            return process
        self._started.append(process := _Process(self._command))
        return process


class _Process:
    """One child process, and the thread that collects its replies."""

    def __init__(self, command: Sequence[str]) -> None:
        self._popen = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**_ONE_THREAD, **os.environ},
        )
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._jobs_run = 0
        threading.Thread(target=self._collect_replies, daemon=True).start()

    @property
    def is_usable(self) -> bool:
        return self._jobs_run < _JOBS_PER_PROCESS and self._popen.poll() is None

    def exchange(self, request: bytes, progress: Progress, timeout: float) -> dict[str, Any]:
        """Send a request, pass on its progress and return the reply. Raises on a crash or hang."""
        assert self._popen.stdin
        self._jobs_run += 1
        with suppress(OSError):  # it has died, which the replies will show
            self._popen.stdin.write(request)
            self._popen.stdin.flush()
        last_heard = time.monotonic()
        while time.monotonic() - last_heard < timeout:
            progress.check()
            with suppress(queue.Empty):
                line = self._replies.get(timeout=_POLL_INTERVAL)
                if line is None:
                    raise WorkerCrashed(_crash_message(self._popen.wait()))
                reply = decode(line)
                if "progress" not in reply:
                    return reply
                last_heard = time.monotonic()
                progress.report(*reply["progress"])
        raise AnimaticaError(f"timed out: the worker process hung for {timeout:g} s")

    def kill(self) -> None:
        assert self._popen.stdin
        self._popen.kill()  # Blender can hang while it shuts down, and nothing is unsaved
        self._popen.wait()
        with suppress(OSError):
            self._popen.stdin.close()

    def _collect_replies(self) -> None:
        """Queue each of our lines that the process prints, and None when it has ended."""
        assert self._popen.stdout
        with self._popen.stdout as output:
            for line in output:
                if REPLY_PREFIX in line and line.endswith(b"\n"):
                    self._replies.put(line.partition(REPLY_PREFIX)[2])
        self._replies.put(None)


def _command(opens_scenes: bool) -> tuple[str, ...]:
    """The command line that runs `worker_main`, in a Blender executable or in this Python."""
    script = str(Path(__file__).with_name("worker_main.py"))
    if (opens_scenes or in_blender()) and (blender := blender_program()):
        # Factory settings forbid online access, which a batch of `send` needs for a remote server.
        online = ["--online-mode"] if blender_may_go_online() else []
        return blender, "--background", "--factory-startup", *online, "--python", script
    command = sys.executable, "-P", script
    return (*command, LOAD_BPY) if opens_scenes else command


def current_folder() -> str | None:
    """The current folder, or None if it has been deleted."""
    with suppress(OSError):
        return os.getcwd()
    return None


def _crash_message(exit_code: int) -> str:
    message = f"the worker process crashed (exit code {exit_code})"
    return f"{message}, perhaps {OUT_OF_MEMORY}" if exit_code == _KILLED else message


def _name_of(definition: Any) -> str:
    """A function's or class's dotted name within this package, such as "errors.NoMotion"."""
    return f"{definition.__module__.removeprefix(f'{_PACKAGE}.')}.{definition.__name__}"


def find_definition(dotted_name: str) -> Any:
    """Import the function or class that has this dotted name within this package."""
    module, _, name = dotted_name.rpartition(".")
    return getattr(importlib.import_module(f"{_PACKAGE}.{module}"), name)


def encode(message: object) -> bytes:
    """A line of JSON. It may hold paths, arrays, notes, and our own errors and dataclasses."""
    return json.dumps(_to_json(message)).encode() + b"\n"


def decode(line: bytes) -> dict[str, Any]:
    """The message that `encode` made this line from. Arrays come back as floats, sets as lists."""
    return json.loads(line, object_hook=_from_json)


def _to_json(value: Any) -> object:
    """The value as plain data, in which `_TYPE_KEY` names each type that JSON lacks."""
    if isinstance(value, dict):
        return {key: _to_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_to_json(item) for item in value]
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, np.generic):
        return value.item()
    if tagged := _type_and_members(value):
        return _to_json({_TYPE_KEY: tagged[0], **tagged[1]})
    return value


def _type_and_members(value: Any) -> tuple[str, dict[str, Any]] | None:
    """What `_from_json` needs to rebuild the value. None for text, numbers and the like."""
    if isinstance(value, tuple):
        return "tuple", {"items": list(value)}
    if isinstance(value, Path):
        return "path", {"text": str(value)}
    if isinstance(value, np.ndarray):
        data = base64.b64encode(value.astype(float).tobytes()).decode()
        return "array", {"shape": value.shape, "data": data}
    if isinstance(value, AnimaticaError):
        # Importing a class from `blender` would import `bpy`, which the other end may not have.
        classes = (name for name in map(_name_of, type(value).mro()) if "blender." not in name)
        return "error", {"name": next(classes), "message": str(value)}
    if isinstance(value, Note):
        return _name_of(Note), vars(value)
    if is_dataclass(value):
        return _name_of(type(value)), {f.name: getattr(value, f.name) for f in fields(value)}
    return None


def _from_json(members: dict[str, Any]) -> object:
    """The value that a JSON object made by `_to_json` stands for."""
    match members.pop(_TYPE_KEY, None):
        case None:
            return members
        case "tuple":
            return tuple(members["items"])
        case "path":
            return Path(members["text"])
        case "array":
            return np.frombuffer(base64.b64decode(members["data"])).reshape(members["shape"])
        case "error":
            return find_definition(members["name"])(members["message"])
        case class_name:
            return find_definition(class_name)(**members)
