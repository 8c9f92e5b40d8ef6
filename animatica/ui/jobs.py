"""Runs one long job at a time without holding up Blender, and remembers how the last one went.

A job is a generator. A timer resumes it on the main thread, so between two `yield`s it may use
`bpy`, and across one it must hold nothing of Blender's. None of this is saved or undone.
"""

import sys
import threading
import time
import traceback
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import bpy
from bpy.app.handlers import persistent
from bpy.types import Context, Operator

from ..errors import AnimaticaError, Cancelled
from ..progress import Progress
from ..words import sentence
from .wording import in_the_panel

T = TypeVar("T")

_TICK = 0.02  # seconds between two steps
_REDRAW = 0.1


@dataclass(frozen=True)
class Report:
    headline: str
    notes: Sequence[str] = ()
    failed: bool = False
    warns: bool = False  # part of the job failed


Steps = Generator[None, None, T]


@dataclass
class Job:
    steps: Steps[Report]
    progress: Progress
    started: float
    drawn: float = 0.0


current: Job | None = None
last_report: Report | None = None
panel = "send"  # the one that shows them


def run(
    operator: Operator, make_steps: Callable[[Progress], Steps[Report]], shown_in: str = "send"
) -> set[str]:
    """Start a job for an operator. With no window there are no timers, so it runs to its end."""
    global current, last_report, panel
    progress, panel = Progress(), shown_in
    job = current = Job(make_steps(progress), progress, time.monotonic())
    last_report = None
    _step(job)
    while bpy.app.background and current is job:
        _step(job)
    if current is job:
        bpy.app.timers.register(_tick, first_interval=_TICK)
        return {"FINISHED"}
    assert last_report
    level = "ERROR" if last_report.failed else "WARNING" if last_report.warns else "INFO"
    operator.report({level}, last_report.headline)
    return {"CANCELLED" if last_report.failed else "FINISHED"}


class IdleOperator(Operator):
    """Offered only while no job runs, and nothing else is lacking."""

    @classmethod
    def lack(cls, context: Context) -> str:
        """Why it cannot be used now, or nothing if it can."""
        return ""

    @classmethod
    def poll(cls, context: Context) -> bool:
        if lack := "Wait for the running job, or cancel it" if current else cls.lack(context):
            cls.poll_message_set(lack)
        return not lack


def in_thread(function: Callable[[], T], still_wanted: Callable[[], object]) -> Steps[T]:
    """Wait for a blocking call. It gets plain data only: Blender is not safe to use from there.

    Meanwhile `still_wanted` is called on the main thread, and may raise `Cancelled`.
    """
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(function())
        except Exception as error:  # raised again on the main thread
            future.set_exception(error)

    thread = threading.Thread(target=work, name="animatica", daemon=True)
    thread.start()
    while thread.is_alive():
        yield
        still_wanted()
        thread.join(0.01 if bpy.app.background else 0)
    return future.result()


def push_undo(message: str) -> None:
    """Without a window the operator is still running, and pushes its own step."""
    if not bpy.app.background:
        bpy.ops.ed.undo_push(message=message)


def cancel(reason: str = "Cancelled") -> None:
    if current:
        current.progress.cancel()
        current.steps.close()
        finish(Report(reason))


def finish(report: Report | None) -> None:
    global current, last_report
    if current:
        current.progress.cancel()  # a thread that still works for it has no one to answer to
    if report:
        headline, *notes = map(in_the_panel, (report.headline, *report.notes))
        report = replace(report, headline=headline, notes=notes)
        if (report.failed or report.warns) and current and current.drawn and not _panel_in_view():
            _pop_up(report)
    current, last_report = None, report
    for note in report.notes if report else ():
        print(f"Animatica: {note}", file=sys.stderr)
    if bpy.app.timers.is_registered(_tick):
        bpy.app.timers.unregister(_tick)
    _redraw()


def _step(job: Job) -> None:
    try:
        next(job.steps)
    except StopIteration as end:
        finish(end.value)
    except AnimaticaError as error:
        message = str(error)
        finish(Report(sentence(message), failed=not isinstance(error, Cancelled)))
    except Exception as error:  # a fault of ours must not leave the panel waiting for ever
        traceback.print_exc()
        finish(Report(f"Unexpected {type(error).__name__}: {error}", failed=True))


def _tick() -> float | None:
    if current and not _user_is_dragging():
        _step(current)
    if current and time.monotonic() - current.drawn > _REDRAW:
        current.drawn = time.monotonic()
        _redraw()
    return _TICK if current else None


def _user_is_dragging() -> bool:
    """Changing data under a running transform would spoil both it and its undo step."""
    running = (op for window in bpy.context.window_manager.windows for op in window.modal_operators)
    return any(operator.bl_idname.startswith("TRANSFORM_OT") for operator in running)


def _panel_in_view() -> bool:
    return any(r.width > 1 and r.active_panel_category == "Animatica" for r in _sidebars())


def _pop_up(report: Report) -> None:
    """For a job started from a menu, whose failure no panel would show."""

    def draw(menu: Any, _context: Any) -> None:
        for line in (report.headline, *report.notes[:5]):
            menu.layout.label(text=line, translate=False)

    manager = bpy.context.window_manager
    with bpy.context.temp_override(window=manager.windows[0]):
        manager.popup_menu(draw, title="Animatica", icon="ERROR")


def _sidebars() -> list[Any]:
    windows = getattr(bpy.context.window_manager, "windows", ())
    areas = (area for window in windows for area in window.screen.areas if area.type == "VIEW_3D")
    return [region for area in areas for region in area.regions if region.type == "UI"]


def _redraw() -> None:
    for region in _sidebars():
        region.tag_redraw()


@persistent
def _on_undo(*_: Any) -> None:
    if current:
        cancel("Cancelled by undo")
    else:
        finish(None)


@persistent
def _on_load(*_: Any) -> None:
    cancel()
    finish(None)


def _handlers() -> list[tuple[Any, Any]]:
    handlers = bpy.app.handlers
    return [
        (handlers.undo_pre, _on_undo),
        (handlers.redo_pre, _on_undo),
        (handlers.load_pre, _on_load),
    ]


def register() -> None:
    for handlers, handler in _handlers():
        handlers.append(handler)


def unregister() -> None:
    _on_load()
    for handlers, handler in _handlers():
        handlers.remove(handler)
