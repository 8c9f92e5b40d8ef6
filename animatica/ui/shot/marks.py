"""The Marks and Path and the Set sub-panels, and the operators for marks and their timing."""

import math
from dataclasses import replace
from typing import Any

import bpy
from bpy.types import Context, Object, UILayout
from mathutils import Vector

from ...blender.access import current_scene, view_layer
from ...errors import AnimaticaError
from ...progress import Progress, Steps
from ...shots.directing.lengths import segment_delays
from ...shots.shot import Shot, staged
from ...words import count
from .. import jobs
from ..drawing import button, form
from ..jobs import Report
from ..lookup import required_armature, settings_of
from ..rig_handle import RigHandle
from ..typed_bpy import Status, props
from . import builder, file_actions, rehearsal
from .directing import live_marks, uses_own_pace
from .panel import ShotSubPanel
from .settings import ANIMATICA_REF_Mark, ANIMATICA_REF_Shot

_OURS = "animatica_mark"  # a custom property of the empties that Add Mark made
_AHEAD, _EMPTY_SIZE = 2.0, 0.3  # metres: from the last mark to a new one, and of its empty


class ANIMATICA_REF_PT_marks(ShotSubPanel):
    bl_label = "Marks and Path"

    def draw(self, context: Context) -> None:
        shot = settings_of(context).shot
        layout = self.column(context, "root_path", shot.marks or shot.curve or shot.waypoints)
        for index, mark in enumerate(shot.marks):
            _draw_mark(layout.box().column(align=True), shot, mark, index)
        button(layout, "add_mark", icon="EMPTY_AXIS")
        path = form(layout)
        path.prop(shot, "curve", icon="CURVE_DATA")
        path.prop(shot, "waypoints")
        if shot.curve or shot.waypoints:
            row = path.row()
            row.active = shot.pace == "CLIPS" or not uses_own_pace(shot)
            row.prop(shot, "pace", expand=True)


def _draw_mark(
    layout: UILayout, shot: ANIMATICA_REF_Shot, mark: ANIMATICA_REF_Mark, index: int
) -> None:
    """Add a mark's empty, whether it has a heading, and when it is reached."""
    row = layout.row(align=True)
    row.alert = mark not in live_marks(shot)
    row.prop(mark, "target", text="", icon="EMPTY_AXIS")
    row.prop(mark, "faces", text="", icon="ORIENTATION_NORMAL")
    row.prop(mark, "timed", text="", icon="TIME")
    button(row, "remove_mark", "", "X", index=index)
    if mark.timed:
        layout.prop(mark, "frame")
    elif shot.segments:
        layout.prop(mark, "segment", text="In Segment" if mark.segment else "In Any Segment")


class ANIMATICA_REF_PT_set(ShotSubPanel):
    bl_label = "Set"

    def draw(self, context: Context) -> None:
        shot = settings_of(context).shot
        form(self.column(context, "root_path", shot.obstacles)).prop(shot, "obstacles")
        ground = form(self.column(context, "ground_height", shot.ground))
        ground.prop(shot, "ground", icon="MESH_DATA")


class ANIMATICA_REF_OT_add_mark(jobs.EditOperator):
    """Add an empty for the character to go to in the selected segment. Drag it and turn it"""

    bl_idname = "animatica_ref.add_mark"
    bl_label = "Add Mark"

    def edit(self, context: Context) -> None:
        settings, armature = settings_of(context), required_armature(context)
        shot, scene = settings.shot, current_scene()
        metres = 1 / scene.unit_settings.scale_length
        last = next((mark.target for mark in reversed(live_marks(shot))), None) or armature
        front = last.matrix_world.to_3x3() @ Vector((0, -1, 0))
        if last is armature and abs(front.z) > front.xy.length:  # Y up, as FBX files leave a rig
            front = last.matrix_world.to_3x3() @ Vector((0, 0, 1))
        yaw = math.atan2(front.x, -front.y)
        empty: Any = bpy.data.objects.new(f"Mark {len(shot.marks) + 1}", None)
        empty[_OURS] = empty.show_in_front = True
        empty.empty_display_size = _EMPTY_SIZE * metres
        ahead = Vector((math.sin(yaw), -math.cos(yaw), 0)) * _AHEAD * metres
        empty.location, empty.rotation_euler.z = last.matrix_world.translation + ahead, yaw
        empty.lock_location[2:], empty.lock_rotation[:2] = [True], [True, True]
        scene.collection.objects.link(empty)
        mark = shot.marks.add()
        mark.target, mark.frame = empty, scene.frame_current
        mark.segment = min(shot.active + 1, len(shot.segments))
        settings.armature = armature  # which may have been chosen by being the active object
        _select_only(empty)


def _select_only(empty: Object) -> None:
    """Select an object, ready to be dragged, unless the user is posing or editing another."""
    view_layer().update()
    if bpy.context.mode == "OBJECT":
        for other in list(view_layer().objects.selected):
            other.select_set(False)
        empty.select_set(True)
        view_layer().objects.active = empty


class ANIMATICA_REF_OT_remove_mark(jobs.EditOperator):
    """Remove this mark, and its empty if Add Mark made that"""

    bl_idname = "animatica_ref.remove_mark"
    bl_label = "Remove Mark"

    index: int = props.IntProperty(name="Index", description="Its place in the list, from 0", min=0)

    def edit(self, context: Context) -> None:
        marks = settings_of(context).shot.marks
        if self.index >= len(marks):
            raise AnimaticaError(f"the shot has {count(len(marks), 'mark')}")
        empty = marks[self.index].target
        marks.remove(self.index)
        if (
            empty
            and empty.get(_OURS)
            and empty.users <= len(empty.users_collection)
            and not empty.children
        ):
            bpy.data.objects.remove(empty)


def _fit_lengths(progress: Progress) -> Steps[Report]:
    """The job of Fit Lengths. What is on a frame of a later segment moves with that segment."""
    rig = RigHandle.whole(bpy.context, required_armature(bpy.context))
    built = yield from builder.undirected_shot(rig, True, progress)
    director = replace(built.director(), at_own_pace=True)
    shot = director.direct(built.shot)
    if not staged(shot).is_planned:
        raise AnimaticaError("there is no distance to fit to; add a mark, a path or a grip")
    fitted = yield from jobs.in_thread(shot.fit_lengths, rig.armature)
    _store_timing(shot, fitted, built.first)
    jobs.push_undo("Fit Lengths")
    last = built.first + fitted.frames - 1
    notes = [note.shifted(built.first) for note in fitted.blocking().notes]
    return Report(f"The shot now has {count(fitted.frames, 'frame')}, to frame {last}", notes)


def _store_timing(old: Shot, new: Shot, first: int) -> None:
    """Give the panel's segments a fitted shot's lengths, and move all that is timed with them."""
    settings = settings_of(bpy.context)
    shot, lengths = settings.shot, [segment.frames for segment in staged(new).segments]
    if len(shot.segments) not in (0, len(lengths)):
        raise AnimaticaError("the segments have changed meanwhile; fit them again")
    delay = segment_delays([segment.frames for segment in staged(old).segments], lengths)
    marks = live_marks(shot)
    for timed in (*shot.key_poses, *(mark for mark in marks if mark.timed)):
        timed.frame += delay(timed.frame - first)
    for held in (*shot.pins, *shot.looks):
        shift = delay(held.frame_end - first)
        held.frame_start = max(held.frame_start + shift, first)
        held.frame_end += shift
    for mark, planned in zip(marks, staged(new).directions.marks, strict=False):
        if shot.segments and planned.segment is not None:
            mark.segment = planned.segment + 1
    for segment, frames in zip(shot.segments, lengths, strict=False):
        segment.length = frames
    if not shot.segments:
        settings.use_length, settings.length = True, lengths[0]
    shot.pace = "CLIPS"


class ANIMATICA_REF_OT_fit_lengths(jobs.IdleOperator):
    """Give each segment the frames that its way takes, at its own pace"""

    bl_idname = "animatica_ref.fit_lengths"
    bl_label = "Fit Lengths"
    bl_options = {"UNDO"}

    def execute(self, context: Context) -> Status:
        return jobs.run(self, _fit_lengths, "shot")


class ANIMATICA_REF_OT_refresh_plan(jobs.EditOperator):
    """Measure the references again for the plan that is shown, after their keys were edited"""

    bl_idname = "animatica_ref.refresh_plan"
    bl_label = "Refresh Plan"
    bl_options = {"REGISTER"}

    def edit(self, context: Context) -> None:
        rehearsal.forget()
        file_actions.forget()
        rehearsal.current()
