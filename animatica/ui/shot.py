"""Operators that edit the shot: its segments, its constraints and the model's options."""

from itertools import pairwise

from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import Context

from ..blender import timeline
from ..blender.sampling import pose_now
from ..errors import AnimaticaError
from ..formats import reference
from ..motion.resample import resample
from ..words import sentence
from . import jobs, models
from .settings import (
    chosen_armature,
    reference_range,
    required_armature,
    settings_of,
    source_armature,
    waiting_take,
)
from .shot_settings import FEATURES, KINDS, boundaries, marked_frames, show_markers


class _Edit(jobs.IdleOperator):
    bl_options = {"UNDO"}

    @classmethod
    def lack(cls, context: Context) -> str:
        return "" if chosen_armature(context) else "Select an armature"

    def edit(self, context: Context) -> None:
        raise NotImplementedError

    def execute(self, context: Context) -> set[str]:
        try:
            self.edit(context)
        except AnimaticaError as error:
            self.report({"ERROR"}, sentence(str(error)))
            return {"CANCELLED"}
        return {"FINISHED"}


class _SegmentEdit(_Edit):
    @classmethod
    def lack(cls, context: Context) -> str:
        shot = settings_of(context).shot
        return "" if shot.active < len(shot.segments) else "Select a segment"


class ANIMATICA_REF_OT_add_segment(_Edit):
    """Add a segment to the end of the shot"""

    bl_idname = "animatica_ref.add_segment"
    bl_label = "Add Segment"

    kind: EnumProperty(name="Kind", description="What the segment is made from", items=KINDS)

    @classmethod
    def description(cls, context: Context, properties: "ANIMATICA_REF_OT_add_segment") -> str:
        own = next(kind[2] for kind in KINDS if kind[0] == properties.kind)
        return models.lack(settings_of(context), FEATURES[properties.kind]) or own

    def edit(self, context: Context) -> None:
        settings, source = settings_of(context), source_armature(context)
        shot, (start, end) = settings.shot, reference_range(context, source)
        if not shot.segments and not shot.is_property_set("frame_start"):
            shot.frame_start = round(start)
        segment = shot.segments.add()
        segment.kind, shot.active = self.kind, len(shot.segments) - 1
        seconds = 0.7 if self.kind == "UNCONDITIONED" else 3
        segment.length = max(round(seconds * timeline.scene_rate(context.scene)), 1)
        if self.kind == "REFERENCE":  # by name, so that it outlasts a take that is kept
            waiting = waiting_take(context, source)
            playing = source.animation_data and source.animation_data.action
            segment.armature = source if source != required_armature(context) else None
            segment.action = settings.action or (waiting.previous if waiting else playing)
            segment.length = max(timeline.frame_count(start, end), 1)


class ANIMATICA_REF_OT_remove_segment(_SegmentEdit):
    """Remove the selected segment"""

    bl_idname = "animatica_ref.remove_segment"
    bl_label = "Remove Segment"

    def edit(self, context: Context) -> None:
        shot = settings_of(context).shot
        shot.segments.remove(shot.active)
        shot.active = min(shot.active, max(len(shot.segments) - 1, 0))
        show_markers(shot)


class ANIMATICA_REF_OT_move_segment(_SegmentEdit):
    """Move the selected segment to earlier or later in the shot"""

    bl_idname = "animatica_ref.move_segment"
    bl_label = "Move Segment"

    step: IntProperty(name="Step", description="-1 for earlier, 1 for later", default=1)

    def edit(self, context: Context) -> None:
        shot = settings_of(context).shot
        place = min(max(shot.active + self.step, 0), len(shot.segments) - 1)
        shot.segments.move(shot.active, place)
        shot.active = place
        show_markers(shot)


class ANIMATICA_REF_OT_time_by_markers(_SegmentEdit):
    """Give the segments the times that their markers have been moved to"""

    bl_idname = "animatica_ref.time_by_markers"
    bl_label = "Time by Markers"

    def edit(self, context: Context) -> None:
        shot, frames = settings_of(context).shot, marked_frames(context.scene)
        if len(frames) != len(boundaries(shot)):
            show_markers(shot)
            return
        if any(later <= earlier for earlier, later in pairwise(frames)):
            raise AnimaticaError("the markers are out of order; reorder segments in their list")
        shot.frame_start = frames[0]
        for segment, (begin, end) in zip(shot.segments, pairwise(frames), strict=True):
            segment.length = end - begin


class ANIMATICA_REF_OT_add_key_pose(_Edit):
    """Have the take pass through the rig's present pose on this frame. It need not be keyed"""

    bl_idname = "animatica_ref.add_key_pose"
    bl_label = "Add Key Pose"

    def edit(self, context: Context) -> None:
        pose, frame = pose_now(required_armature(context)), context.scene.frame_current
        stored = reference.encode(resample(pose, pose.fps, 2), 1, decimals=6).decode()
        keys = settings_of(context).shot.key_poses
        key = next((key for key in keys if key.frame == frame), None) or keys.add()
        key.frame, key.pose = frame, stored


class ANIMATICA_REF_OT_add_pin(_Edit):
    """Hold a hand or a foot at an object, from this frame on"""

    bl_idname = "animatica_ref.add_pin"
    bl_label = "Add Pin"

    def edit(self, context: Context) -> None:
        pin, armature = settings_of(context).shot.pins.add(), required_armature(context)
        pin.frame_start = pin.frame_end = context.scene.frame_current
        selected = context.view_layer.objects.selected
        pin.target = next((o for o in selected if armature not in (o, o.find_armature())), None)


class ANIMATICA_REF_OT_remove_constraint(_Edit):
    """Remove this key pose or pin"""

    bl_idname = "animatica_ref.remove_constraint"
    bl_label = "Remove"

    pin: BoolProperty(name="Pin", description="A pin, and not a key pose")
    index: IntProperty(name="Index", description="Its place in its list, from 0", min=0)

    def edit(self, context: Context) -> None:
        shot = settings_of(context).shot
        (shot.pins if self.pin else shot.key_poses).remove(self.index)


class ANIMATICA_REF_OT_set_option(_Edit):
    """Choose a value for one of the model's own options"""

    bl_idname = "animatica_ref.set_option"
    bl_label = "Set Option"
    bl_options = {"UNDO", "INTERNAL"}

    option: StringProperty(name="Option", description="The option's name")
    value: StringProperty(name="Value", description="One of its values, or several with commas")

    def edit(self, context: Context) -> None:
        settings_of(context).options[self.option].text = self.value


CLASSES = (
    ANIMATICA_REF_OT_add_segment,
    ANIMATICA_REF_OT_remove_segment,
    ANIMATICA_REF_OT_move_segment,
    ANIMATICA_REF_OT_time_by_markers,
    ANIMATICA_REF_OT_add_key_pose,
    ANIMATICA_REF_OT_add_pin,
    ANIMATICA_REF_OT_remove_constraint,
    ANIMATICA_REF_OT_set_option,
)
