"""How a long job says where it is, and how another thread stops it."""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import TypeVar

from .errors import Cancelled

T = TypeVar("T")
Steps = Generator[None, None, T]  # work whose result is a T, and which can pause at each `yield`


def run_to_end(steps: Steps[T]) -> T:
    """Do the work without pausing, and return its result."""
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value


class Progress:
    """A job's progress and its cancel switch, shared with whoever watches it from another thread.

    `listener` is called on the job's thread with each fraction and label that it reports.
    """

    def __init__(self, listener: Callable[[float, str], None] | None = None) -> None:
        self.fraction = 0.0
        self.label = ""
        self._listener = listener
        self._cancelled = threading.Event()
        self._interrupts: list[Callable[[], None]] = []

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    def report(self, fraction: float, label: str) -> None:
        """Record how far the job is (0 to 1). Raises `Cancelled` once it has been cancelled."""
        self.check()
        self.fraction, self.label = fraction, label
        if self._listener:
            self._listener(fraction, label)

    def check(self) -> None:
        """Raise `Cancelled` if the job has been cancelled."""
        if self.cancelled:
            raise Cancelled

    def wait(self, seconds: float) -> None:
        """Sleep for this long, but raise `Cancelled` as soon as the job is cancelled."""
        self._cancelled.wait(seconds)
        self.check()

    def cancel(self) -> None:
        """Stop the job, from any thread: its next `report`, `check` or `wait` raises."""
        self._cancelled.set()
        for interrupt in tuple(self._interrupts):
            interrupt()

    @contextmanager
    def interruptible(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """While the block runs, have `cancel` call `interrupt`, to break off a blocking call."""
        self._interrupts.append(interrupt)
        try:
            self.check()
            yield
        finally:
            self._interrupts.remove(interrupt)
