"""Results on stdout; notes, errors and progress on stderr."""

import json
import os
import shutil
import sys
import threading
import time
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TextIO

from ..errors import AnimaticaError
from ..progress import Progress
from ..tasks.delivering import Delivered

_BAR = 24
_LOG_EVERY = 5.0  # seconds between progress lines when stderr is not a terminal


def columns(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> Iterator[str]:
    """Rows as lines, with some columns flush `right`."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            c.rjust(widths[n]) if n in right else c.ljust(widths[n]) for n, c in enumerate(row)
        )
        yield "  ".join(cells).rstrip()


class Console:
    def __init__(self, as_json: bool) -> None:
        self.progress = Progress(self._show)
        self._as_json = as_json
        self._lock = threading.RLock()
        self._bar_shown = False
        self._last_shown = time.monotonic()

    def result(self, document: object, lines: Iterable[str]) -> None:
        try:
            for line in [json.dumps(document, indent=2)] if self._as_json else lines:
                self._print(line, sys.stdout)
        except OSError as error:
            # Python would try the unwritten text again as it exits, and print a second error.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise AnimaticaError(f"cannot write to standard output: {error.strerror}") from error

    def delivered(self, done: Delivered, first: Iterable[str] = (), **more: object) -> None:
        self.notes(done.notes)
        document = {"outputs": list(map(str, done.paths)), "frames": done.frames, "fps": done.fps}
        lines = [f"Wrote {path}: {done.frames} frames at {done.fps:g} fps" for path in done.paths]
        self.result(document | more | {"notes": done.notes}, [*first, *lines])

    def notes(self, notes: Iterable[str], about: str = "") -> None:
        for note in notes:
            self._print(f"note: {about}{': ' if about else ''}{note}", sys.stderr)

    def error(self, message: str) -> None:
        self._print(f"error: {message}", sys.stderr)

    def fail(self, message: str) -> None:
        """An error that ends the command."""
        self.error(message)
        with suppress(AnimaticaError):  # standard output has failed too
            self.result({"error": message}, [])

    def _print(self, line: str, stream: TextIO) -> None:
        # Names come from files: they must neither steer the terminal nor fail to encode for it.
        shown = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in line)
        encoding = stream.encoding or "utf-8"
        with self._lock:
            if self._bar_shown:
                print("\r\x1b[K", end="", file=sys.stderr, flush=True)
                self._bar_shown = False
            print(
                shown.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True
            )

    def _show(self, fraction: float, label: str) -> None:
        live = sys.stderr.isatty()
        if time.monotonic() - self._last_shown < (0.1 if live else _LOG_EVERY):
            return
        self._last_shown = time.monotonic()
        line = f"[{'#' * round(fraction * _BAR):<{_BAR}}] {fraction:4.0%} {label}"
        if not live:
            self._print(line, sys.stderr)
            return
        with self._lock:
            width = shutil.get_terminal_size().columns - 1
            print(f"\r\x1b[K{line[:width]}", end="", file=sys.stderr, flush=True)
            self._bar_shown = True
