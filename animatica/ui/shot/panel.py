"""The Shot and Constraints sub-panels, and the operators that edit segments and constraints."""

from itertools import pairwise
from typing import Any

import bpy
from bpy.types import Context, Menu, UILayout

from ...blender.access import active_action, armature_data, current_scene, view_layer
from ...blender.sampling.sampler import current_pose
from ...blender.scene import timeline
from ...errors import AnimaticaError
from ...formats import reference
from ...motion.resample import resample
from .. import drawing, jobs, models
from ..drawing import button, feature_column, form, wrapped_label
from ..library.sentences import draw_clauses
from ..lookup import reference_range, required_armature, settings_of, source_armature, waiting_take
from ..settings import ANIMATICA_REF_Settings
from ..typed_bpy import props
from .settings import (
    FEATURES,
    KINDS,
    ANIMATICA_REF_Segment,
    ANIMATICA_REF_Shot,
    marked_boundaries,
    segment_boundaries,
    segment_label,
    update_markers,
)

_ICONS = {kind: icon for kind, _, _, icon, _ in KINDS}
_DESCRIPTIONS = {kind: description for kind, _, description, _, _ in KINDS}
_DEFAULT_SECONDS = {"TEXT": 3.0, "VIDEO": 3.0, "UNCONDITIONED": 0.7}  # a new segment's length


def _why_unsupported(settings: ANIMATICA_REF_Settings, feature: str) -> str:
    """Why the model does not have a feature. Empty if it does, or if no model is known yet."""
    return models.why_unavailable(settings, feature) if models.chosen_model(settings) else ""


class ANIMATICA_REF_PT_shot(drawing.RigPanel):
    bl_label = "Shot"
    bl_parent_id = "ANIMATICA_REF_PT_send"

    def draw(self, context: Context) -> None:
        settings, layout = settings_of(context), self.layout.column()
        layout.enabled = jobs.current is None
        if settings.shot.segments:
            _draw_segments(layout, context, settings)
        else:
            wrapped_label(layout, context, "Segments play one after another, in one take.")
            layout.menu("ANIMATICA_REF_MT_add_segment", icon="ADD")
        layout.separator()
        why_no_pose = models.why_unavailable(settings, "pose")
        row = feature_column(layout, context, why_no_pose).row(align=True)
        row.prop(settings.shot, "pose_prompt", text="", placeholder="A single pose from text")
        button(row, "pose_from_text", "", "ARMATURE_DATA")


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
        button(layout, "redo_segment", icon="FILE_REFRESH")


def _draw_segment(
    layout: UILayout, settings: ANIMATICA_REF_Settings, segment: ANIMATICA_REF_Segment
) -> None:
    """Add the fields that apply to a segment's kind."""
    if segment.kind == "REFERENCE":
        layout.prop(segment, "use_file")
        if segment.use_file:
            layout.prop(segment, "filepath")
            layout.prop(segment, "action_name", placeholder="The first")
        else:
            layout.prop(segment, "armature", placeholder="The same", icon="ARMATURE_DATA")
            layout.prop(segment, "action", placeholder="What it plays")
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


class ANIMATICA_REF_UL_segments(drawing.RowList):
    def draw_row(self, context: Context, layout: UILayout, item: ANIMATICA_REF_Segment) -> None:
        row = layout.split(factor=0.7)
        row.alert = bool(_why_unsupported(settings_of(context), FEATURES[item.kind]))
        row.label(text=segment_label(item), icon=_ICONS[item.kind], translate=False)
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
            button(row, "add_segment", f"{label}  ({reason})" if reason else label, icon, kind=kind)


class ANIMATICA_REF_OT_add_segment(jobs.EditOperator):
    """Add a segment to the end of the shot"""

    bl_idname = "animatica_ref.add_segment"
    bl_label = "Add Segment"

    kind: str = props.EnumProperty(
        name="Kind", description="What the segment is made from", items=KINDS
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


class ANIMATICA_REF_OT_remove_segment(_SegmentOperator):
    """Remove the selected segment"""

    bl_idname = "animatica_ref.remove_segment"
    bl_label = "Remove Segment"

    def edit(self, context: Context) -> None:
        shot = settings_of(context).shot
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


class ANIMATICA_REF_PT_constraints(drawing.RigPanel):
    bl_label = "Constraints"
    bl_parent_id = "ANIMATICA_REF_PT_send"

    def draw(self, context: Context) -> None:
        settings, layout = settings_of(context), self.layout.column()
        shot, layout.enabled = settings.shot, jobs.current is None
        if models.chosen_model(settings) is None:
            wrapped_label(layout, context, models.why_unavailable(settings, "root_path"), "INFO")

        def column(feature: str, in_use: object) -> UILayout:
            reason = _why_unsupported(settings, feature)
            return feature_column(layout, context, reason, bool(in_use))

        path = form(column("root_path", shot.curve or shot.waypoints))
        path.prop(shot, "curve", icon="CURVE_DATA")
        path.prop(shot, "waypoints")
        form(column("ground_height", shot.ground)).prop(shot, "ground", icon="MESH_DATA")
        _draw_key_poses(column("pose_keyframe", shot.key_poses or shot.match_ends), shot)
        _draw_pins(column("effector_target", shot.pins), context, shot)


def _draw_key_poses(layout: UILayout, shot: ANIMATICA_REF_Shot) -> None:
    """Add Match Ends, a row for each key pose, and Add Key Pose."""
    form(layout).prop(shot, "match_ends")
    for index, key in enumerate(shot.key_poses):
        row = layout.row(align=True)
        row.prop(key, "frame")
        row.prop(key, "placed", text="", icon="PINNED" if key.placed else "UNPINNED")
        button(row, "remove_constraint", "", "X", pin=False, index=index)
    button(layout, "add_key_pose", icon="ARMATURE_DATA")


def _draw_pins(layout: UILayout, context: Context, shot: ANIMATICA_REF_Shot) -> None:
    """Add a box for each pin, and Add Pin."""
    for index, pin in enumerate(shot.pins):
        box = layout.box().column(align=True)
        row = box.row(align=True)
        row.prop(pin, "joint", text="")
        button(row, "remove_constraint", "", "X", pin=True, index=index)
        if pin.joint == "BONE":
            rig = armature_data(required_armature(context))
            box.prop_search(pin, "bone", rig, "bones", text="")
        box.prop(pin, "target", text="")
        row = box.row(align=True)
        row.prop(pin, "frame_start")
        row.prop(pin, "frame_end")
    button(layout, "add_pin", icon="HOOK")


class ANIMATICA_REF_OT_add_key_pose(jobs.EditOperator):
    """Have the take pass through the rig's present pose on this frame. It need not be keyed"""

    bl_idname = "animatica_ref.add_key_pose"
    bl_label = "Add Key Pose"
    ends_preview = False  # the pose that is shown is the one that is meant

    def edit(self, context: Context) -> None:
        pose, frame = current_pose(required_armature(context)), current_scene().frame_current
        two_frames = resample(pose, pose.fps, 2)  # the least that a reference.json holds
        stored = reference.encode(two_frames, 1, decimals=6).decode()
        keys = settings_of(context).shot.key_poses
        key = next((key for key in keys if key.frame == frame), None) or keys.add()
        key.frame, key.pose = frame, stored


class ANIMATICA_REF_OT_add_pin(jobs.EditOperator):
    """Hold a hand or a foot at an object, from this frame on"""

    bl_idname = "animatica_ref.add_pin"
    bl_label = "Add Pin"
    ends_preview = False  # which would change the frame

    def edit(self, context: Context) -> None:
        pin, armature = settings_of(context).shot.pins.add(), required_armature(context)
        pin.frame_start = pin.frame_end = current_scene().frame_current
        for selected in view_layer().objects.selected:
            if armature not in (selected, selected.find_armature()):  # no part of the character
                pin.target = selected
                break


class ANIMATICA_REF_OT_remove_constraint(jobs.EditOperator):
    """Remove this key pose or pin"""

    bl_idname = "animatica_ref.remove_constraint"
    bl_label = "Remove"

    pin: bool = props.BoolProperty(name="Pin", description="A pin, and not a key pose")
    index: int = props.IntProperty(name="Index", description="Its place in its list, from 0", min=0)

    def edit(self, context: Context) -> None:
        shot = settings_of(context).shot
        (shot.pins if self.pin else shot.key_poses).remove(self.index)
