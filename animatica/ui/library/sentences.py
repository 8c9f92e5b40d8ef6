"""Text in the built-in engine: Make Take, what each clause matches, picks, and Fit Length."""

from typing import Any

import bpy
from bpy.types import Context, Event, UILayout

from ...errors import AnimaticaError
from ...library.catalog import Entry, open_catalog
from ...library.store import Store
from ...library.text.clauses import read_clauses, with_pick
from ...progress import Progress, Steps
from ...synthesis.from_text.alternatives import ClauseMatches
from ...words import count
from .. import jobs, models
from ..drawing import button, error_label, wrapped_label
from ..jobs import Report
from ..lookup import required_armature, settings_of
from ..reference.send import SENTENCE_PANEL, take_from_sentence
from ..rig_handle import RigHandle
from ..shot.builder import empty_shot, natural_length
from ..shot.settings import ANIMATICA_REF_Segment
from ..typed_bpy import Status, props, window_manager
from . import queries


def _text_segment(context: Context) -> ANIMATICA_REF_Segment:
    """The shot's selected segment. Raises unless that is one of text."""
    shot = settings_of(context).shot
    if shot.active >= len(shot.segments) or shot.segments[shot.active].kind != "TEXT":
        raise AnimaticaError("select a Text segment")
    return shot.segments[shot.active]


def _clause_query(in_segment: bool) -> queries.Query[str, list[ClauseMatches]]:
    return queries.segment_clauses if in_segment else queries.sentence_clauses


def _shown_matches(clause: int, in_segment: bool) -> ClauseMatches | None:
    """What the panel shows for the clause of this number, if it has one."""
    clauses = _clause_query(in_segment).result or []
    return clauses[clause] if clause < len(clauses) else None


def draw_clauses(layout: UILayout, context: Context, prompt: str, in_segment: bool) -> None:
    """Add each clause of the sentence or of a segment's prompt, with the clip that it matches."""
    query = _clause_query(in_segment)
    if not prompt.strip() or (answer := query.ask(prompt)) is None:
        return
    column = layout.column(align=True)
    column.use_property_split, column.active = False, not query.is_busy
    if answer.error:
        error_label(column, context, answer.error)
    # "Walk to the left" is a turn and a walk with the same words, of which a pick is for the walk.
    shown = {each.clause.end: (index, each) for index, each in enumerate(answer.result or ())}
    for index, each in shown.values():
        row = column.split(factor=0.42, align=True)
        row.alert = each.lacks
        row.label(text=each.clause.text or "Picked", translate=False)
        played = None if each.lacks else each.clips[0]
        text = (played.label or played.name) if played else "Nothing"
        icon: Any = "PINNED" if each.clause.pick else "DOWNARROW_HLT"
        button(row, "pick_clip", text, icon, clause=index, in_segment=in_segment)
        if each.lacks:
            remark = column.column()
            remark.alert = True
            wrapped_label(remark, context, _lacking_text(each), "ERROR")
            column.separator()


def _lacking_text(matches: ClauseMatches) -> str:
    text = f"The library has nothing for {matches.clause.text!r}"
    return f"{text}. The nearest is {_described(matches.clips[0])}" if matches.clips else text


def _described(entry: Entry) -> str:
    return f"{entry.name} ({entry.label})" if entry.label else entry.name


def _fit_length(progress: Progress) -> Steps[Report]:
    """The job of Fit Length."""
    prompt, first = _text_segment(bpy.context).prompt, settings_of(bpy.context).shot.frame_start
    rig = RigHandle.whole(bpy.context, required_armature(bpy.context))
    frames = yield from natural_length((yield from empty_shot(rig, first, progress)), prompt)
    _text_segment(bpy.context).length = frames
    jobs.push_undo("Fit Length")
    return Report(f"The segment now has {count(frames, 'frame')}")


class ANIMATICA_REF_OT_make_take(jobs.IdleOperator):
    """Find recorded motion for each clause of the sentence, and join it into a take on the rig"""

    bl_idname = "animatica_ref.make_take"
    bl_label = "Make Take"
    bl_options = {"UNDO"}

    @classmethod
    def why_unavailable(cls, context: Context) -> str:
        return models.why_no_library()

    def execute(self, context: Context) -> Status:
        return jobs.run(self, take_from_sentence, SENTENCE_PANEL)


class ANIMATICA_REF_OT_fit_segment(jobs.IdleOperator):
    """Give the segment the length in which all its actions play at their own pace"""

    bl_idname = "animatica_ref.fit_segment"
    bl_label = "Fit Length to Sentence"
    bl_options = {"UNDO"}

    @classmethod
    def why_unavailable(cls, context: Context) -> str:
        return models.why_no_library()

    def execute(self, context: Context) -> Status:
        return jobs.run(self, _fit_length, ends_preview=False)


class ANIMATICA_REF_OT_pick_clip(jobs.EditOperator):
    """Choose the clip that plays this clause. Its name goes into the text, in square brackets"""

    bl_idname = "animatica_ref.pick_clip"
    bl_label = "Pick Clip"
    ends_preview = False

    clause: int = props.IntProperty(
        name="Clause", description="Its place in the order of events, from 0", min=0
    )
    clip: str = props.StringProperty(
        name="Clip", description="The clip's name. Empty: chosen automatically"
    )
    in_segment: bool = props.BoolProperty(
        name="In Segment",
        description="Change the selected Text segment, and not the Library panel's sentence",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def why_unavailable(cls, context: Context) -> str:
        return ""

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        matches = _shown_matches(properties.clause, properties.in_segment)
        now = f"\nNow: {_described(matches.clips[0])}" if matches and not matches.lacks else ""
        return f"{cls.__doc__}{now}"

    def invoke(self, context: Context, event: Event) -> Status:
        place: dict[str, Any] = {"clause": self.clause, "in_segment": self.in_segment}
        if (matches := _shown_matches(self.clause, self.in_segment)) is None:
            return {"CANCELLED"}

        def draw(menu: Any, _context: Context) -> None:
            layout, pick = menu.layout, matches.clause.pick.casefold()
            layout.operator_context = "EXEC_DEFAULT"
            choices = [("", "Automatic"), *((e.name, _described(e)) for e in matches.clips)]
            for name, text in choices:
                icon: Any = "RADIOBUT_ON" if name.casefold() == pick else "RADIOBUT_OFF"
                button(layout, "pick_clip", text, icon, clip=name, **place)

        window_manager().popup_menu(draw)
        return {"INTERFACE"}

    def edit(self, context: Context) -> None:
        owner = _text_segment(context) if self.in_segment else settings_of(context)
        field = "prompt" if self.in_segment else "sentence"
        text = getattr(owner, field)
        if self.clause >= len(clauses := read_clauses(text)):
            raise AnimaticaError(f"the text has only {count(len(clauses), 'clause')}")
        if self.clip:
            open_catalog(Store()).required(self.clip)
        setattr(owner, field, with_pick(text, clauses[self.clause], self.clip))
