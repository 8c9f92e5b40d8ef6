"""Work on threads that touches no scene, so that it runs beside a job and outlasts an undo.

The panel reads a call's outcome when it is drawn. A timer only keeps it redrawing meanwhile.
"""

import threading
import time
import traceback
from collections.abc import Callable
from typing import Generic, TypeVar

import bpy

from ..errors import AnimaticaError
from ..progress import Progress
from .jobs import redraw_sidebars

T = TypeVar("T")

_REDRAW_INTERVAL = 0.1  # seconds
_MAX_WAIT = 5.0  # seconds for a cancelled thread to end, when the add-on is unregistered


class BackgroundCall(Generic[T]):
    """Calls `work` with a `Progress` on a new thread. It must use nothing of Blender's.

    Once it `is_done`, it has either a `result` or an `error`.
    """

    def __init__(self, work: Callable[[Progress], T]) -> None:
        self.progress = Progress()
        self.started = self.ended = time.monotonic()
        self.result: T | None = None
        self.error: AnimaticaError | None = None
        self._thread = threading.Thread(target=self._run, args=[work], name="animatica")
        self._thread.daemon = True
        self._thread.start()
        _running[:] = [*(call for call in _running if not call.is_done), self]
        if not bpy.app.background and not bpy.app.timers.is_registered(_on_timer):
            bpy.app.timers.register(_on_timer, first_interval=_REDRAW_INTERVAL, persistent=True)

    @property
    def is_done(self) -> bool:
        return not self._thread.is_alive()

    def wait(self, seconds: float | None = None) -> None:
        """Block until it is done, or for at most so long."""
        self._thread.join(seconds)

    def _run(self, work: Callable[[Progress], T]) -> None:
        try:
            self.result = work(self.progress)
        except AnimaticaError as error:
            self.error = error
        except Exception as error:  # a fault of ours must be seen in the panel too
            traceback.print_exc()
            self.error = AnimaticaError(f"unexpected {type(error).__name__}: {error}")
        self.ended = time.monotonic()


_running: list[BackgroundCall] = []


def _on_timer() -> float | None:
    """Redraw the sidebars, until that has been done once after the last call has ended."""
    _running[:] = [call for call in _running if not call.is_done]
    redraw_sidebars()
    return _REDRAW_INTERVAL if _running else None


def cancel_all() -> None:
    """Cancel every call, wait for their threads and processes to end, and remove the timer."""
    for call in _running:
        call.progress.cancel()
    while _running:
        _running.pop().wait(_MAX_WAIT)
    if bpy.app.timers.is_registered(_on_timer):
        bpy.app.timers.unregister(_on_timer)
