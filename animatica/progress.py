"""How a long job says where it is, and how another thread stops it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .errors import Cancelled


class Progress:
    """Shared between a job and whoever watches it. Holds plain data only."""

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
        if self.cancelled:
            raise Cancelled

    def wait(self, seconds: float) -> None:
        """Sleep, but no longer than until a cancel."""
        self._cancelled.wait(seconds)
        self.check()

    def cancel(self) -> None:
        self._cancelled.set()
        for interrupt in tuple(self._interrupts):
            interrupt()

    @contextmanager
    def interruptible(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """Run a blocking call that `interrupt`, called from the cancelling thread, breaks off."""
        self._interrupts.append(interrupt)
        try:
            self.check()
            yield
        finally:
            self._interrupts.remove(interrupt)
