"""The command's output: results on stdout; notes, errors and progress on stderr."""

import json
import os
import shutil
import sys
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, TextIO

from ..errors import AnimaticaError
from ..notes import Note, distinct, with_note_details
from ..progress import Progress

FAILED, WRONG_USAGE, DEFECTS_FOUND, INTERRUPTED = 1, 2, 3, 130  # exit codes

_BAR_WIDTH = 24  # characters
_REDRAW_INTERVAL = 0.1  # seconds between two drawings of the bar in a terminal
_LOG_INTERVAL = 5.0  # seconds between two lines of progress when stderr is not a terminal
_ERASE_LINE = "\r\x1b[K"


class Console:
    """Prints for one run of the command. Its `progress` draws a bar, from any thread."""

    def __init__(self, as_json: bool) -> None:
        self.progress = Progress(self._show_progress)
        self._as_json = as_json
        self._lock = threading.RLock()
        self._bar_shown = False
        self._last_shown = time.monotonic()

    def result(self, document: Mapping[str, Any], lines: Iterable[str]) -> None:
        """Print the document's notes, then the `document` with `--json`, or else the `lines`."""
        self.notes(document.get("notes", ()))
        if self._as_json:
            lines = [json.dumps(with_note_details(document), indent=2)]
        try:
            for line in lines:
                self._print(line, sys.stdout)
        except OSError as error:
            # Python would try the unwritten text again as it exits, and print a second error.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise AnimaticaError(f"cannot write to standard output: {error.strerror}") from error

    def notes(self, notes: Iterable[Note]) -> None:
        for note in distinct(notes):
            self._print(f"note: {note}", sys.stderr)

    def error(self, message: str) -> None:
        """Print an error after which the command goes on."""
        self._print(f"error: {message}", sys.stderr)

    def fail(self, message: str) -> None:
        """Print the error that ends the command, which with `--json` is also its result."""
        self.error(message)
        with suppress(AnimaticaError):  # standard output has failed too
            self.result({"error": message}, [])

    def _print(self, line: str, stream: TextIO) -> None:
        """Print a line in place of the progress bar, with unprintable characters escaped."""
        # Names come from files: they must neither steer the terminal nor fail to encode for it.
        shown = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in line)
        encoding = stream.encoding or "utf-8"
        shown = shown.encode(encoding, "backslashreplace").decode(encoding)
        with self._lock:
            if self._bar_shown:
                print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
                self._bar_shown = False
            print(shown, file=stream, flush=True)

    def _show_progress(self, fraction: float, label: str) -> None:
        """Redraw the bar in a terminal, or now and then print it as a line of a log."""
        in_terminal = sys.stderr.isatty()
        interval = _REDRAW_INTERVAL if in_terminal else _LOG_INTERVAL
        if time.monotonic() - self._last_shown < interval:
            return
        self._last_shown = time.monotonic()
        line = f"[{'#' * round(fraction * _BAR_WIDTH):<{_BAR_WIDTH}}] {fraction:4.0%} {label}"
        if not in_terminal:
            self._print(line, sys.stderr)
            return
        with self._lock:
            width = shutil.get_terminal_size().columns - 1
            print(_ERASE_LINE + line[:width], end="", file=sys.stderr, flush=True)
            self._bar_shown = True
