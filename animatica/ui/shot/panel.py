"""The Shot panel with its segments, and the operators that edit those."""

from itertools import pairwise
from typing import Any

import bpy
from bpy.types import Context, Menu, UILayout

from ...blender.access import active_action, current_scene
from ...blender.scene import timeline
from ...errors import AnimaticaError
from ...motion.resample import frames_at_rate
from ...progress import Progress, Steps
from ...words import count
from .. import drawing, jobs, models
from ..drawing import button, feature_column, form, wrapped_label
from ..jobs import Report
from ..library.sentences import draw_clauses
from ..lookup import (
    chosen_armature,
    reference_range,
    required_armature,
    settings_of,
    source_armature,
    waiting_take,
)
from ..rig_handle import RigHandle
from ..settings import ANIMATICA_REF_Settings
from ..typed_bpy import Status, props
from . import builder, file_actions, rehearsal
from .directing import is_directed
from .settings import (
    FEATURES,
    KINDS,
    ANIMATICA_REF_Segment,
    ANIMATICA_REF_Shot,
    marked_boundaries,
    segment_boundaries,
    segment_colour_tag,
    segment_label,
    update_markers,
)

_DESCRIPTIONS = {kind: description for kind, _, description, _, _ in KINDS}
_DEFAULT_SECONDS = {"TEXT": 3.0, "VIDEO": 3.0, "UNCONDITIONED": 0.7}  # a new segment's length


def _why_unsupported(settings: ANIMATICA_REF_Settings, feature: str) -> str:
    """Why the model does not have a feature. Empty if it does, or if no model is known yet."""
    return models.why_unavailable(settings, feature) if models.chosen_model(settings) else ""


class ANIMATICA_REF_PT_shot(drawing.RigPanel):
    bl_label = "Shot"

    def draw_header_preset(self, context: Context) -> None:
        self.layout.prop(settings_of(context).shot, "show_plan", text="", icon="OVERLAY")

    def draw(self, context: Context) -> None:
        settings, layout = settings_of(context), self.layout.column()
        layout.enabled = jobs.current is None
        if models.chosen_model(settings) is None:
            wrapped_label(layout, context, models.why_unavailable(settings, "root_path"), "INFO")
        if settings.shot.segments:
            _draw_segments(layout, context, settings)
        else:
            wrapped_label(layout, context, "Segments play one after another, in one take.")
            layout.menu("ANIMATICA_REF_MT_add_segment", icon="ADD")
        if is_directed(settings.shot):
            _draw_plan(self.layout, context)
        drawing.last_report(self.layout, context, "shot")


class ShotSubPanel(drawing.RigPanel):
    """A sub-panel of Shot."""

    bl_parent_id = "ANIMATICA_REF_PT_shot"

    def column(self, context: Context, feature: str, in_use: object) -> UILayout:
        """Add a column for a feature's controls, which is greyed out if the model lacks that."""
        layout = self.layout.column()
        layout.enabled = jobs.current is None
        reason = _why_unsupported(settings_of(context), feature)
        return feature_column(layout, context, reason, bool(in_use))


def _draw_plan(layout: UILayout, context: Context) -> None:
    """Add Fit Lengths, and what the plan cannot meet."""
    if jobs.current and jobs.panel == "shot":
        drawing.progress_bar(layout, jobs.current.progress, jobs.current.started)
        return
    row = layout.row(align=True)
    button(row, "fit_lengths", icon="ARROW_LEFTRIGHT")
    button(row, "refresh_plan", "", "FILE_REFRESH")
    if (planned := rehearsal.current()) and planned.error:
        drawing.error_label(layout, context, AnimaticaError(planned.error))
    elif planned and planned.blocking and planned.blocking.notes:
        misses = layout.column()
        misses.alert = True
        notes = [note.shifted(planned.first) for note in planned.blocking.notes]
        drawing.note_labels(misses, context, notes)


def _draw_segments(layout: UILayout, context: Context, settings: ANIMATICA_REF_Settings) -> None:
    """Add the list of segments, its buttons, and the selected segment's fields."""
    row, shot = layout.row(), settings.shot
    row.template_list("ANIMATICA_REF_UL_segments", "", shot, "segments", shot, "active", rows=4)
    buttons = row.column(align=True)
    buttons.menu("ANIMATICA_REF_MT_add_segment", text="", icon="ADD")
    button(buttons, "remove_segment", "", "REMOVE")
    buttons.separator()
    button(buttons, "move_segment", "", "TRIA_UP", step=-1)
    button(buttons, "move_segment", "", "TRIA_DOWN", step=1)
    if marked_boundaries(shot) != segment_boundaries(shot):
        button(layout, "time_by_markers", icon="MARKER_HLT")
    if shot.active < len(shot.segments):
        segment = shot.segments[shot.active]
        reason = _why_unsupported(settings, FEATURES[segment.kind])
        _draw_segment(form(feature_column(layout, context, reason, in_use=True)), settings, segment)
        if segment.kind == "TEXT" and settings.server != "URL" and not reason:
            draw_clauses(layout, context, segment.prompt, in_segment=True)
            button(layout, "fit_segment", icon="ARROW_LEFTRIGHT")
        if waiting_take(context, chosen_armature(context)):
            button(layout, "redo_segment", icon="FILE_REFRESH")


def _draw_segment(
    layout: UILayout, settings: ANIMATICA_REF_Settings, segment: ANIMATICA_REF_Segment
) -> None:
    """Add the fields that apply to a segment's kind."""
    if segment.kind == "REFERENCE":
        layout.prop(segment, "use_file")
        if segment.use_file:
            layout.prop(segment, "filepath")
            call = file_actions.reading(segment.filepath)
            is_reading = call is not None and not call.is_done
            hint = "Reading the file…" if is_reading else "The first"
            layout.prop(segment, "action_name", placeholder=hint, icon="ACTION")
            if call and call.error:
                drawing.error_label(layout, bpy.context, call.error)
        else:
            layout.prop(segment, "armature", placeholder="The same", icon="ARMATURE_DATA")
            layout.prop(segment, "action", placeholder="What it plays")
        row = layout.row(align=True)
        row.prop(segment, "trim_in", text="Trim In, Out")
        row.prop(segment, "trim_out", text="")
        button(row, "use_clip_length", "", "ARROW_LEFTRIGHT")
        if segment.prompt or models.reads_reference_prompts(settings):
            layout.prop(segment, "prompt", placeholder="Optional")
    elif segment.kind == "TEXT":
        layout.prop(segment, "prompt", text="", placeholder="A person sits down")
    elif segment.kind == "VIDEO":
        layout.prop(segment, "video", placeholder="File or URL")
        trim = layout.column(align=True)
        trim.prop(segment, "start_s")
        trim.prop(segment, "end_s")
        layout.prop(segment, "fps")
    layout.prop(segment, "curve", icon="CURVE_DATA")
    layout.prop(segment, "label", placeholder=segment_label(segment))


class ANIMATICA_REF_UL_segments(drawing.RowList):
    def draw_row(self, context: Context, layout: UILayout, item: ANIMATICA_REF_Segment) -> None:
        row = layout.split(factor=0.75)
        number = list(settings_of(context).shot.segments).index(item)
        row.alert = bool(_why_unsupported(settings_of(context), FEATURES[item.kind]))
        icon: Any = f"COLLECTION_COLOR_0{segment_colour_tag(number)}"
        row.label(text=f"{number + 1} {segment_label(item)}", icon=icon, translate=False)
        row.prop(item, "length", text="", emboss=False)


class ANIMATICA_REF_MT_add_segment(Menu):
    """Add a segment to the end of the shot"""

    bl_label = "Add Segment"

    layout: UILayout

    def draw(self, _context: Context | None) -> None:
        for kind, label, _, icon, _ in KINDS:
            reason = models.why_unavailable(settings_of(bpy.context), FEATURES[kind])
            row = self.layout.row()
            row.enabled = not reason
            text = f"{label}  ({reason})" if reason else label
            button(row, "add_segment", text, icon, kind=kind, own_pace=True)


class ANIMATICA_REF_OT_add_segment(jobs.EditOperator):
    """Add a segment to the end of the shot"""

    bl_idname = "animatica_ref.add_segment"
    bl_label = "Add Segment"

    kind: str = props.EnumProperty(
        name="Kind", description="What the segment is made from", items=KINDS
    )
    own_pace: bool = props.BoolProperty(
        name="Own Pace",
        description="If the shot is new and has no path yet, time any later one by the clips",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        reason = models.why_unavailable(settings_of(context), FEATURES[properties.kind])
        return reason or _DESCRIPTIONS[properties.kind]

    def edit(self, context: Context) -> None:
        settings, source = settings_of(context), source_armature(context)
        shot, (start, end) = settings.shot, reference_range(context, source)
        if not shot.segments and not shot.is_property_set("frame_start"):
            shot.frame_start = round(start)
        if self.own_pace and not (shot.segments or shot.curve or shot.waypoints):
            shot.pace = "CLIPS"
        segment = shot.segments.add()
        segment.kind, shot.active = self.kind, len(shot.segments) - 1
        if self.kind == "REFERENCE":
            # It names its action, so that it is the same motion after a take has been kept.
            waiting = waiting_take(context, source)
            segment.armature = source if source != required_armature(context) else None
            segment.action = settings.action or (
                waiting.previous if waiting else active_action(source)
            )
            frames = timeline.frame_count(start, end)
        else:
            frames = round(_DEFAULT_SECONDS[self.kind] * timeline.scene_rate(current_scene()))
        segment.length = max(frames, 1)


class _SegmentOperator(jobs.EditOperator):
    """An operator that is available only while a segment is selected."""

    @classmethod
    def why_unavailable(cls, context: Context) -> str:
        shot = settings_of(context).shot
        return "" if shot.active < len(shot.segments) else "Select a segment"


def _renumber_marks(shot: ANIMATICA_REF_Shot, order: list[int]) -> None:
    """Keep each mark with its segment, in a new `order`. A removed segment frees its marks."""
    for mark in shot.marks:
        mark.segment = order.index(mark.segment - 1) + 1 if mark.segment - 1 in order else 0


class ANIMATICA_REF_OT_remove_segment(_SegmentOperator):
    """Remove the selected segment"""

    bl_idname = "animatica_ref.remove_segment"
    bl_label = "Remove Segment"

    def edit(self, context: Context) -> None:
        shot = settings_of(context).shot
        order = [number for number in range(len(shot.segments)) if number != shot.active]
        _renumber_marks(shot, order)
        shot.segments.remove(shot.active)
        shot.active = min(shot.active, max(len(shot.segments) - 1, 0))
        update_markers(shot)


class ANIMATICA_REF_OT_move_segment(_SegmentOperator):
    """Move the selected segment to earlier or later in the shot"""

    bl_idname = "animatica_ref.move_segment"
    bl_label = "Move Segment"

    step: int = props.IntProperty(name="Step", description="-1 for earlier, 1 for later", default=1)

    def edit(self, context: Context) -> None:
        shot = settings_of(context).shot
        index = min(max(shot.active + self.step, 0), len(shot.segments) - 1)
        order = list(range(len(shot.segments)))
        order.insert(index, order.pop(shot.active))
        _renumber_marks(shot, order)
        shot.segments.move(shot.active, index)
        shot.active = index
        update_markers(shot)


class ANIMATICA_REF_OT_time_by_markers(_SegmentOperator):
    """Give the segments the times that their markers have been moved to"""

    bl_idname = "animatica_ref.time_by_markers"
    bl_label = "Time by Markers"

    def edit(self, context: Context) -> None:
        shot = settings_of(context).shot
        frames = marked_boundaries(shot)
        if len(frames) != len(segment_boundaries(shot)):  # some were deleted or renamed
            update_markers(shot)
            return
        if any(later <= earlier for earlier, later in pairwise(frames)):
            raise AnimaticaError("the markers are out of order; reorder segments in their list")
        shot.frame_start = frames[0]
        for segment, (start, stop) in zip(shot.segments, pairwise(frames), strict=True):
            segment.length = stop - start


def _use_clip_length(progress: Progress) -> Steps[Report]:
    """The job of Use Clip's Length."""
    rig = RigHandle.whole(bpy.context, required_armature(bpy.context))
    shot = settings_of(bpy.context).shot
    index, first = shot.active, shot.frame_start
    empty = yield from builder.empty_shot(rig, first, progress)
    clip = yield from builder.segment_reference(index, empty.shot, rig, progress, {})
    frames = frames_at_rate(clip, empty.shot.fps)
    settings_of(bpy.context).shot.segments[index].length = frames
    jobs.push_undo("Use Clip's Length")
    return Report(f"Segment {index + 1} has {count(frames, 'frame')}", is_quiet=True)


class ANIMATICA_REF_OT_use_clip_length(_SegmentOperator):
    """Make the selected segment as long as its reference is, after the trims"""

    bl_idname = "animatica_ref.use_clip_length"
    bl_label = "Use Clip's Length"

    def execute(self, context: Context) -> Status:
        return jobs.run(self, _use_clip_length, "shot")
