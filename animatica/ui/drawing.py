"""Pieces of layout that the panels share."""

import time
from typing import Any

import blf
from bpy.types import Context, Panel, UILayout

from . import jobs
from .settings import chosen_armature
from .takes import shown_sample

_MOST_NOTES = 6


class SidebarPanel(Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Animatica"


class RigPanel(SidebarPanel):
    """Closed at first, and there only while an armature is chosen."""

    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return chosen_armature(context) is not None


def form(layout: UILayout) -> UILayout:
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    column.enabled = jobs.current is None
    return column


def button(
    layout: UILayout,
    operator: str,
    text: str | None = None,
    icon: Any = "NONE",
    depress: bool = False,
    **properties: object,
) -> None:
    """One of our operators, by its short name."""
    shown: Any = {} if text is None else {"text": text, "translate": False}
    given = layout.operator(f"animatica_ref.{operator}", icon=icon, depress=depress, **shown)
    for name, value in properties.items():
        setattr(given, name, value)


def offered(layout: UILayout, context: Context, lack: str, in_use: object = False) -> UILayout:
    """A column that is disabled if there is a `lack`, which is told below it.

    What is `in_use` can always be switched off.
    """
    column = layout.column()
    column.enabled = bool(in_use) or not lack
    if lack:
        why = layout.column()
        why.active, why.alert = bool(in_use), bool(in_use)
        wrapped(why, context, lack, "INFO")
    return column


def main_button(layout: UILayout, panel: str, operator: str, icon: Any) -> UILayout | None:
    """A panel's button, in a column for more. While the panel's job runs, its progress instead."""
    if jobs.current and jobs.panel == panel:
        _running_job(layout)
        return None
    buttons = layout.column(align=True)
    row = buttons.row()
    row.scale_y = 1.5
    row.operator(operator, icon=icon)
    return buttons


def decision(layout: UILayout, context: Context, waiting: Any) -> UILayout:
    """Before and After, Keep and Discard, for a waiting take; in a column for more."""
    box = layout.box()
    wrapped(box, context, waiting.take.name, "ACTION")
    if len(waiting.samples) > 1:
        row = box.row(align=True)
        button(row, "flip_take", "", "TRIA_LEFT", step=-1)
        button(
            row,
            "flip_take",
            f"Sample {shown_sample(waiting) + 1} of {len(waiting.samples)}",
            step=1,
        )
        button(row, "flip_take", "", "TRIA_RIGHT", step=1)
    row = box.row(align=True)
    for text, before in (("Before", True), ("After", False)):
        shown = before == bool(waiting.set_aside)
        row.operator("animatica_ref.compare_take", text=text, depress=shown).before = before
    column = box.column(align=True)
    row = column.row(align=True)
    row.operator("animatica_ref.keep_take", icon="CHECKMARK")
    row.operator("animatica_ref.discard_take", icon="TRASH")
    return column


def wrapped(layout: UILayout, context: Context, text: str, icon: str = "NONE") -> None:
    """A label over as many lines as it needs. Blender's own would be cut off."""
    scale = context.preferences.system.ui_scale or 1.0
    width = (context.region.width if context.region else 280) - 92 * scale
    blf.size(0, context.preferences.ui_styles[0].widget.points * scale)
    lines = [""]
    for word in text.split():
        if lines[-1] and blf.dimensions(0, f"{lines[-1]} {word}")[0] <= width:
            lines[-1] += f" {word}"
            continue
        lines += [""] * bool(lines[-1])
        for character in word:  # a URL or a path may be longer than a line
            lines += [""] * (blf.dimensions(0, lines[-1] + character)[0] > width)
            lines[-1] += character
    column = layout.column(align=True)
    column.scale_y = 0.8
    icons: Any = [icon] + ["NONE" if icon == "NONE" else "BLANK1"] * len(lines)
    for line, shown in zip(lines, icons, strict=False):
        column.label(text=line, icon=shown, translate=False)


def _running_job(layout: UILayout) -> None:
    assert jobs.current
    progress, waited = jobs.current.progress, time.monotonic() - jobs.current.started
    column = layout.column(align=True)
    column.scale_y = 1.25
    text = f"{progress.label or 'Starting'} ({waited:.0f} s)" if waited > 1.5 else progress.label
    column.progress(factor=progress.fraction, text=text, translate=False)
    column.operator("animatica_ref.cancel", icon="X")


def last_report(layout: UILayout, context: Context, panel: str) -> None:
    if (report := jobs.last_report) is None or jobs.panel != panel:
        return
    box = layout.box()
    headline = box.column()
    headline.alert = report.failed or report.warns
    wrapped(headline, context, report.headline, "ERROR" if headline.alert else "INFO")
    for note in report.notes[:_MOST_NOTES]:
        wrapped(box, context, note, "DOT")
    if len(report.notes) > _MOST_NOTES:
        wrapped(
            box,
            context,
            f"{len(report.notes) - _MOST_NOTES} more notes are in the system console",
            "BLANK1",
        )
