"""Runs one long job at a time without holding up Blender, and remembers how the last one went.

A job is a generator. A timer resumes it on the main thread, so between two `yield`s it may use
`bpy`, and across one it must hold no bones, curves or settings, which an edit could free.
None of this is saved or undone.
"""

import threading
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

import bpy
from bpy.app.handlers import persistent
from bpy.types import Context, Operator, Region, UILayout

from ..errors import AnimaticaError, Cancelled
from ..failures import Failures
from ..notes import Level, Note, distinct, miss, most_serious_first
from ..progress import Progress, Steps
from ..words import count, sentence
from . import previews
from .lookup import chosen_armature
from .typed_bpy import Icon, Status, window_manager
from .wording import error_text, note_text

T = TypeVar("T")

SIDEBAR_TAB = "Animatica"
NOTE_ICONS: dict[Level, Icon] = {"miss": "CANCEL", "warning": "ERROR", "info": "DOT"}
_MAX_UNFOLDED_NOTES = 6  # so that a batch's many warnings do not fill the sidebar
_STEP_INTERVAL = 0.005  # seconds between two steps of a job
_REDRAW_INTERVAL = 0.1  # seconds between two redraws of its progress bar


@dataclass(frozen=True)
class Report:
    """How a job ended. If it `failed`, the headline is its error; if it `warns`, a part failed.

    One that `is_quiet` gets no box in the panel, which shows the result itself.
    """

    headline: str
    notes: Sequence[Note] = ()
    failed: bool = False
    warns: bool = False
    is_quiet: bool = False

    @classmethod
    def of_errors(cls, errors: Sequence[AnimaticaError]) -> "Report":
        """The report of a job that did nothing. The first error is its headline."""
        return cls(sentence(error_text(errors[0])), _as_misses(errors[1:]), failed=True)

    @classmethod
    def of_batch(cls, headline: str, errors: Failures, notes: Sequence[Note]) -> "Report":
        """The report of a job on several items, with a miss for each that failed."""
        return cls(headline, [*_as_misses(errors), *notes], warns=bool(errors))

    def split_notes(self) -> tuple[list[Note], list[Note]]:
        """The notes to show at once, which are the first few misses and warnings, and the rest."""
        notes = most_serious_first(distinct(self.notes))
        unfolded = [note for note in notes[:_MAX_UNFOLDED_NOTES] if note.level != "info"]
        return unfolded, notes[len(unfolded) :]


def _as_misses(errors: Sequence[AnimaticaError]) -> list[Note]:
    return [miss("item_failed", error_text(error)) for error in errors]


@dataclass
class RunningJob:
    """Times are those of `time.monotonic`. `redrawn` is 0 until the timer has first run."""

    steps: Steps[Report]
    progress: Progress
    started: float
    redrawn: float = 0.0


current: RunningJob | None = None
last_report: Report | None = None
last_started = 0.0  # when the last job began, by `time.monotonic`
panel = "send"  # the panel that shows the current job's progress, and the last report


class IdleOperator(Operator):
    """An operator that is greyed out while a job runs, or while `why_unavailable` has a reason."""

    layout: UILayout

    @classmethod
    def why_unavailable(cls, context: Context) -> str:
        """Why the operator cannot be used now, for its tooltip. Empty if it can."""
        return ""

    @classmethod
    def poll(cls, context: Context) -> bool:
        busy = "Wait for the running job, or cancel it"
        reason = busy if current else cls.why_unavailable(context)
        if reason:
            cls.poll_message_set(reason)
        return not reason


class EditOperator(IdleOperator):
    """An operator that makes one quick, undoable `edit`. By default it needs an armature."""

    bl_options = {"UNDO"}
    ends_preview = True  # first, so that it works on the rig's own motion

    @classmethod
    def why_unavailable(cls, context: Context) -> str:
        return "" if chosen_armature(context) else "Select an armature"

    def edit(self, context: Context) -> None:
        """Make the change. An `AnimaticaError` is shown to the user and cancels the operator."""
        raise NotImplementedError

    def execute(self, context: Context) -> Status:
        if self.ends_preview:
            previews.end()
        try:
            self.edit(context)
        except AnimaticaError as error:
            self.report({"ERROR"}, sentence(str(error)))
            return {"CANCELLED"}
        return {"FINISHED"}


def run(
    operator: Operator,
    make_steps: Callable[[Progress], Steps[Report]],
    shown_in: str = "send",
    ends_preview: bool = True,
) -> Status:
    """Start a job for an operator, with its progress and report in the panel `shown_in`.

    A job that reads or changes a rig `ends_preview` first. With no window there are no timers, so
    the job runs to its end.
    """
    global current, last_report, last_started, panel
    if ends_preview:
        previews.end()
    progress, panel, last_started = Progress(), shown_in, time.monotonic()
    job = current = RunningJob(make_steps(progress), progress, last_started)
    last_report = None
    _step(job)
    while bpy.app.background and current is job:
        _step(job)
    if current is job:
        bpy.app.timers.register(_on_timer, first_interval=_STEP_INTERVAL)
        return {"FINISHED"}
    assert last_report
    if last_report.failed:
        operator.report({"ERROR"}, last_report.headline)
        return {"CANCELLED"}
    headline, missed = last_report.headline, [n for n in last_report.notes if n.level == "miss"]
    if missed and not last_report.warns:  # a script has no panel, and must still hear of it
        headline += f", but {count(len(missed), 'goal')} could not be met"
    operator.report({"WARNING" if missed or last_report.warns else "INFO"}, headline)
    return {"FINISHED"}


def in_thread(function: Callable[[], T], still_wanted: Callable[[], object]) -> Steps[T]:
    """Call `function` in another thread, yield until it ends, and return its result.

    It gets plain data only: Blender is not safe to use from there. Meanwhile `still_wanted` is
    called on the main thread, and may raise `Cancelled`.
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
        thread.join(0.01 if bpy.app.background else 0)  # with no timer, nothing else would pause
    return future.result()


def push_undo(message: str) -> None:
    """Add an undo step for a job's changes. With no window, its operator still runs and adds it."""
    if not bpy.app.background:
        bpy.ops.ed.undo_push(message=message)


def cancel(reason: str = "Cancelled") -> None:
    """Stop the running job, if there is one, and report `reason`."""
    if current:
        current.progress.cancel()
        current.steps.close()
        finish(Report(reason))


def finish(report: Report | None) -> None:
    """End the running job, if there is one, and show `report`. None clears the last report."""
    global current, last_report
    if current:
        current.progress.cancel()  # stops a thread that still works for it
    outlived_operator = current and current.redrawn  # else the operator shows the headline
    if report and (report.failed or report.warns) and outlived_operator and not _sidebar_is_open():
        _pop_up(report)
    current, last_report = None, report
    if bpy.app.timers.is_registered(_on_timer):
        bpy.app.timers.unregister(_on_timer)
    redraw_sidebars()


def _step(job: RunningJob) -> None:
    """Run a job up to its next `yield`, and finish it if it ends or fails."""
    try:
        next(job.steps)
    except StopIteration as end:
        finish(end.value)
    except Cancelled as cancelled:
        finish(Report(sentence(str(cancelled))))
    except AnimaticaError as error:
        finish(Report.of_errors([error]))
    except Exception as error:  # a fault of ours must not leave the panel waiting for ever
        traceback.print_exc()
        finish(Report(f"Unexpected {type(error).__name__}: {error}", failed=True))


def _on_timer() -> float | None:
    """Step the running job. Returns the seconds until the next call, or None when it has ended."""
    if current and not user_is_dragging():
        _step(current)
    if current and time.monotonic() - current.redrawn > _REDRAW_INTERVAL:
        current.redrawn = time.monotonic()
        redraw_sidebars()
    return _STEP_INTERVAL if current else None


def user_is_dragging() -> bool:
    """Whether a move, rotate or scale is running. A step would spoil both it and its undo step."""
    running = (op for window in window_manager().windows for op in window.modal_operators)
    return any(operator.bl_idname.startswith("TRANSFORM_OT") for operator in running)


def _pop_up(report: Report) -> None:
    """Show a report in a pop-up, for a job that was started from a menu with the sidebar closed."""
    unfolded, folded = report.split_notes()

    def draw(menu: Any, _context: Context) -> None:
        menu.layout.label(text=report.headline, translate=False)
        for note in unfolded:
            menu.layout.label(text=note_text(note), icon=NOTE_ICONS[note.level], translate=False)
        if folded:
            more = count(len(folded), "more note")
            menu.layout.label(text=f"{more} in the sidebar's {SIDEBAR_TAB} tab")

    with bpy.context.temp_override(window=window_manager().windows[0]):
        window_manager().popup_menu(draw, title="Animatica", icon="ERROR")


def _sidebars() -> list[Region]:
    """The sidebar of each 3D viewport, open or not."""
    windows = getattr(bpy.context.window_manager, "windows", ())
    areas = (area for window in windows for area in window.screen.areas if area.type == "VIEW_3D")
    return [region for area in areas for region in area.regions if region.type == "UI"]


def _sidebar_is_open() -> bool:
    """Whether any viewport shows our tab. A closed sidebar is one pixel wide."""
    return any(bar.width > 1 and bar.active_panel_category == SIDEBAR_TAB for bar in _sidebars())


def redraw_sidebars() -> None:
    """Have every 3D viewport's sidebar drawn again."""
    for region in _sidebars():
        region.tag_redraw()


@persistent
def _on_undo(*_: object) -> None:
    """Cancel the running job, or else clear the last report."""
    if current:
        cancel("Cancelled by undo")
    else:
        finish(None)


@persistent
def _on_load(*_: object) -> None:
    """Cancel the running job, and clear the last report."""
    cancel()
    finish(None)


_HANDLERS = (
    (bpy.app.handlers.undo_pre, _on_undo),
    (bpy.app.handlers.redo_pre, _on_undo),
    (bpy.app.handlers.load_pre, _on_load),
)


def register() -> None:
    """Have undo, redo and the loading of a file cancel the running job."""
    for handlers, handler in _HANDLERS:
        handlers.append(handler)


def unregister() -> None:
    """Cancel the running job, and remove the handlers that `register` added."""
    _on_load()
    for handlers, handler in _HANDLERS:
        handlers.remove(handler)
