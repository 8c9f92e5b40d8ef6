"""The base classes and the pieces of layout that the panels share."""

import time
from collections.abc import Callable
from typing import Any

import blf
from bpy.types import Context, Panel, UILayout, UIList

from ..errors import AnimaticaError
from ..notes import Note
from ..progress import Progress
from ..words import count, sentence
from . import jobs
from .lookup import chosen_armature
from .settings import ANIMATICA_REF_Take
from .typed_bpy import Icon, user_preferences, window_manager
from .wording import error_text, note_text

# Both in pixels, at a resolution scale of 1.
_SIDEBAR_WIDTH = 280  # assumed where there is no region to measure
_LABEL_MARGINS = 92  # the part of the sidebar's width that a label's text cannot use
_TIMER_DELAY = 1.5  # seconds before the progress bar begins to show how long a job has run


class SidebarPanel(Panel):
    """A panel in our tab of the 3D viewport's sidebar."""

    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = jobs.SIDEBAR_TAB

    layout: UILayout


class RigPanel(SidebarPanel):
    """A sidebar panel that is closed at first, and shown only while an armature is chosen."""

    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return chosen_armature(context) is not None


class RowList(UIList):
    """A list widget whose subclass draws each item in `draw_row`."""

    def draw_row(self, context: Context, layout: UILayout, item: Any) -> None:
        raise NotImplementedError

    def draw_item(  # type: ignore[override]  # the stubs require the two optional arguments
        self,
        context: Context,
        layout: UILayout,
        _owner: object,
        item: object,
        _icon: int,
        _active_owner: object,
        _active_property: str,
    ) -> None:
        self.draw_row(context, layout, item)


def form(layout: UILayout) -> UILayout:
    """Add a column for settings, with labels on the left. It is disabled while a job runs."""
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    column.enabled = jobs.current is None
    return column


def button(
    layout: UILayout,
    operator: str,
    text: str | None = None,
    icon: Icon = "NONE",
    depress: bool = False,
    **properties: object,
) -> None:
    """Add a button that calls `animatica_ref.<operator>` with these properties."""
    label: dict[str, Any] = {} if text is None else {"text": text, "translate": False}
    arguments = layout.operator(f"animatica_ref.{operator}", icon=icon, depress=depress, **label)
    for name, value in properties.items():
        setattr(arguments, name, value)


def feature_column(
    layout: UILayout, context: Context, why_unavailable: str, in_use: bool = False
) -> UILayout:
    """Add a column for a feature's controls. If it is unavailable, disable it and say why below.

    A feature that is `in_use` stays enabled, so that it can be switched off, and its reason is red.
    """
    column = layout.column()
    column.enabled = in_use or not why_unavailable
    if why_unavailable:
        reason = layout.column()
        reason.active = reason.alert = in_use
        wrapped_label(reason, context, why_unavailable, "INFO")
    return column


def main_button(layout: UILayout, panel: str, operator: str, icon: Icon) -> UILayout | None:
    """Add a panel's large button, and return its column, to which more buttons can be added.

    While that panel's job runs, add its progress bar and Cancel instead, and return None.
    """
    if jobs.current and jobs.panel == panel:
        progress_bar(layout, jobs.current.progress, jobs.current.started)
        return None
    buttons = layout.column(align=True)
    row = buttons.row()
    row.scale_y = 1.5
    row.operator(operator, icon=icon)
    return buttons


def progress_bar(
    layout: UILayout, progress: Progress, started: float, cancel: str = "cancel"
) -> None:
    """Add the bar of work that `started` at that `time.monotonic`, and its operator to `cancel`."""
    text, seconds = progress.label, time.monotonic() - started
    if seconds > _TIMER_DELAY:
        text = f"{text or 'Starting'} ({seconds:.0f} s)"
    column = layout.column(align=True)
    column.scale_y = 1.25
    column.progress(factor=progress.fraction, text=text, translate=False)
    button(column, cancel, icon="X")


def waiting_take_box(layout: UILayout, context: Context, waiting: ANIMATICA_REF_Take) -> UILayout:
    """Add a waiting take's name and buttons. Returns the column that has Keep and Discard."""
    box = layout.box()
    wrapped_label(box, context, waiting.take.name, "ACTION")
    if len(actions := [sample.action for sample in waiting.samples]) > 1:
        number = actions.index(waiting.take) + 1 if waiting.take in actions else 1
        row = box.row(align=True)
        button(row, "flip_take", "", "TRIA_LEFT", step=-1)
        button(row, "flip_take", f"Sample {number} of {len(actions)}", step=1)
        button(row, "flip_take", "", "TRIA_RIGHT", step=1)
    row = box.row(align=True)
    button(row, "compare_take", "Before", depress=bool(waiting.set_aside), before=True)
    button(row, "compare_take", "After", depress=not waiting.set_aside, before=False)
    column = box.column(align=True)
    row = column.row(align=True)
    button(row, "keep_take", icon="CHECKMARK")
    button(row, "discard_take", icon="TRASH")
    return column


def take_buttons(layout: UILayout, context: Context, waiting: ANIMATICA_REF_Take) -> None:
    """Add the box of a waiting take that an engine made, with Try Another and Keep As."""
    row = waiting_take_box(layout, context, waiting).row(align=True)
    button(row, "next_take", icon="FILE_REFRESH")
    row.menu("ANIMATICA_REF_MT_keep_as")


def last_report(layout: UILayout, context: Context, panel: str) -> None:
    """Add the last job's report, if it belongs in that panel."""
    if (report := jobs.last_report) and jobs.panel == panel and not report.is_quiet:
        report_box(layout, context, report)


def report_box(layout: UILayout, context: Context, report: jobs.Report) -> None:
    """Add a report. Misses and warnings come first, and the other notes are folded under a row."""
    box = layout.box()
    headline = box.column()
    headline.alert = report.failed or report.warns
    wrapped_label(headline, context, report.headline, "ERROR" if headline.alert else "INFO")
    unfolded, folded = report.split_notes()
    note_labels(box, context, unfolded)
    if folded and _disclosure_row(box, count(len(folded), "more note" if unfolded else "note")):
        note_labels(box, context, folded)


def note_labels(layout: UILayout, context: Context, notes: list[Note]) -> None:
    """Add each note as a wrapped label, with its level's icon."""
    for note in notes:
        wrapped_label(layout, context, note_text(note), jobs.NOTE_ICONS[note.level])


def error_label(layout: UILayout, context: Context, error: AnimaticaError) -> None:
    """Add an error's message as a wrapped label, in red."""
    column = layout.column()
    column.alert = True
    wrapped_label(column, context, sentence(error_text(error)), "ERROR")


def _disclosure_row(layout: UILayout, text: str) -> bool:
    """Add the row that folds and unfolds the notes. Returns whether they are unfolded."""
    manager, switch = window_manager(), "animatica_ref_all_notes"
    is_open: bool = getattr(manager, switch)
    icon: Icon = "DOWNARROW_HLT" if is_open else "RIGHTARROW"
    row = layout.row()
    row.alignment = "LEFT"
    row.prop(manager, switch, text=text, icon=icon, emboss=False, translate=False)
    return is_open


def wrapped_label(layout: UILayout, context: Context, text: str, icon: Icon = "NONE") -> None:
    """Add a label over as many lines as it needs. Blender's own would be cut off."""
    preferences = user_preferences()
    scale = preferences.system.ui_scale or 1.0
    width = (context.region.width if context.region else _SIDEBAR_WIDTH) - _LABEL_MARGINS * scale
    blf.size(0, preferences.ui_styles[0].widget.points * scale)
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in _wrap(text, fits=lambda line: blf.dimensions(0, line)[0] <= width):
        column.label(text=line, icon=icon, translate=False)
        if icon != "NONE":
            icon = "BLANK1"  # indents the later lines like the first


def _wrap(text: str, fits: Callable[[str], bool]) -> list[str]:
    """Break a text into lines that fit: between words, and inside a word as long as a URL."""
    lines = [""]
    for word in text.split():
        if lines[-1] and fits(f"{lines[-1]} {word}"):
            lines[-1] += f" {word}"
            continue
        if lines[-1]:
            lines.append("")
        for character in word:
            if not fits(lines[-1] + character):
                lines.append("")
            lines[-1] += character
    return lines
