"""The Check panel: the chosen motion's defects, and their repair as a new action."""

import json
from collections.abc import Container
from dataclasses import replace
from functools import partial
from typing import Any

import bpy
from bpy.types import Context, Object, UILayout

from ...blender.access import current_scene
from ...cleanup import Defect
from ...cleanup.defects import centimetres
from ...errors import AnimaticaError
from ...motion.arrays import length
from ...notes import info
from ...progress import Progress, Steps
from ...tasks.verbs.check import check_clip, check_headline
from ...tasks.verbs.clean import CleanOptions, clean_clip, repaired_name
from ...words import count, sentence, several
from .. import drawing, jobs, takes
from ..baking import chosen_options, pending_takes
from ..jobs import Report
from ..lookup import chosen_armature, required_armature, settings_of, waiting_take
from ..rig_handle import RigHandle
from ..settings import ANIMATICA_REF_Defect, ANIMATICA_REF_Take
from ..typed_bpy import Icon, Status, props

_SEVERITY_ICONS: dict[str, Icon] = {"low": "DOT", "medium": "ERROR", "high": "CANCEL"}
_DefectKey = tuple[str, tuple[str, ...], int]  # its kind, its joints and its first scene frame


def _motion_to_check(context: Context) -> RigHandle:
    """The main panel's choice of motion, or else all that the chosen armature plays.

    The latter applies if that choice is another rig's, or if a generated take is waiting.
    """
    armature = required_armature(context)
    waiting, source = waiting_take(context, armature), settings_of(context).source
    use_all = source not in (None, armature) or (waiting and not waiting.is_repair)
    motion = RigHandle.of(context, armature) if use_all else RigHandle.chosen(context)
    return replace(motion, to_repair=True)


def _task_options(context: Context) -> CleanOptions:
    """The Check panel's settings, for checking and for repairing, with the floor in metres."""
    settings = settings_of(context).check
    floor = settings.floor * current_scene().unit_settings.scale_length
    return CleanOptions(floor=floor if settings.use_floor else None, lock_feet=settings.lock_feet)


def _defect_key(defect: Defect, first_frame: int) -> _DefectKey:
    """What identifies a defect among the list's rows, in a clip that starts on this scene frame."""
    return defect.kind, defect.joints, defect.start + first_frame


def _row_key(row: ANIMATICA_REF_Defect) -> _DefectKey:
    """The `_defect_key` of the defect that a row of the list shows."""
    return row.name, tuple(json.loads(row.joints)), row.start


def _fill_list(
    armature: Object, defects: list[Defect], first_frame: int, repaired: Container[Defect] = ()
) -> None:
    """Replace the panel's list by these defects, of a clip that starts on this scene frame."""
    settings = settings_of(bpy.context).check
    settings.armature = armature
    settings.defects.clear()
    for defect in defects:
        row = settings.defects.add()
        row.name, row.joints = defect.kind, json.dumps(defect.joints)
        row.start, row.end = defect.start + first_frame, defect.end + first_frame
        row.size, row.severity, row.detail = defect.size, defect.severity, defect.detail
        row.repaired = defect in repaired


def _check(progress: Progress) -> Steps[Report]:
    """The job of the Check button: sample the motion, and list its defects."""
    if _waiting_repair(bpy.context):
        raise AnimaticaError("keep or discard the repair first")
    motion, options = _motion_to_check(bpy.context), _task_options(bpy.context)
    clip, frames = yield from motion.sample(progress)
    progress.report(0.9, "Checking")
    defects, notes = yield from jobs.in_thread(partial(check_clip, clip, options), motion.armature)
    _fill_list(motion.armature(), defects, round(frames[0]))
    jobs.push_undo("Check")
    return Report(check_headline(len(defects), len(clip)), notes)


def _chosen_defects(context: Context) -> set[_DefectKey]:
    """The list's selected defect, and those that a waiting repair has mended already."""
    settings, waiting = settings_of(context).check, _waiting_repair(context)
    return {
        _row_key(row)
        for index, row in enumerate(settings.defects)
        if index == settings.active or (waiting and row.repaired)
    }


def _repair(all_defects: bool, progress: Progress) -> Steps[Report]:
    """The job of the Repair buttons: bake the repaired motion as a take that waits to be kept."""
    motion, options = _motion_to_check(bpy.context), _task_options(bpy.context)
    chosen, replaces_a_repair = _chosen_defects(bpy.context), bool(_waiting_repair(bpy.context))
    travel = settings_of(bpy.context).travel
    clip, frames = yield from motion.sample(progress)
    first_frame, only = round(frames[0]), None
    if not all_defects:
        defects, _ = yield from jobs.in_thread(partial(check_clip, clip, options), motion.armature)
        only = [defect for defect in defects if _defect_key(defect, first_frame) in chosen]
        if len(only) < len(chosen):
            raise AnimaticaError("the motion has changed since it was checked; check it again")
    work = partial(clean_clip, clip, options, progress, only=only)
    done = yield from jobs.in_thread(work, motion.armature)
    take = takes.with_scene_frames(done.clip, first_frame)
    if not done.plan.steps:
        _fill_list(motion.armature(), done.before, first_frame)
        return Report(
            "No repair helped" if done.before else "There is nothing to repair", take.notes
        )

    # What is not repaired must stay as it is, the root motion too unless Travel asks to move it.
    baking = chosen_options(travel if travel in ("root", "object") else "auto")
    name, baking = repaired_name(clip), replace(baking, exact_tweaks=True, is_repair=True)
    base = takes.base_of_new_take(bpy.context, motion.armature(), motion.action(), is_repair=True)
    with pending_takes(progress) as pending:
        baked = yield from pending.bake(motion, take, first_frame, baking, base, name)
        armature = motion.armature()
    takes.add_waiting_take(bpy.context, armature, [baked], is_repair=True, delete_waiting=True)
    if replaces_a_repair:  # which still had this name while the new one was baked
        baked.action.name = name
    repaired = [defect for defect in done.before if not any(map(defect.overlaps, done.after))]
    _fill_list(armature, done.before, first_frame, repaired)
    jobs.push_undo("Repair")
    moved = float(length(done.clip.positions() - clip.positions()).max())
    text = f"The repair moved no joint by more than {centimetres(moved)}"
    notes = [*baked.notes, info("repair_moved", text, figures={"distance_m": moved})]
    return Report(f"Repaired {len(repaired)} of {count(len(done.before), 'defect')}", notes)


def _waiting_repair(context: Context) -> ANIMATICA_REF_Take | None:
    """The chosen armature's repair, if one is yet to be kept or discarded."""
    waiting = waiting_take(context, chosen_armature(context))
    return waiting if waiting and waiting.is_repair else None


def _defect_rows(context: Context) -> Any:
    """The list's rows, or none if they are about another armature than the chosen one."""
    settings = settings_of(context).check
    return settings.defects if settings.armature == chosen_armature(context) else ()


class ANIMATICA_REF_OT_check(jobs.IdleOperator):
    """Look for sliding feet, pops, jitter, dropouts and other capture defects"""

    bl_idname = "animatica_ref.check"
    bl_label = "Check"
    bl_options = {"UNDO"}

    def execute(self, context: Context) -> Status:
        return jobs.run(self, _check, "check")


class ANIMATICA_REF_OT_repair(jobs.IdleOperator):
    """Repair the selected defect, or all, into a new action. The rest stays as it is"""

    bl_idname = "animatica_ref.repair"
    bl_label = "Repair"
    bl_options = {"UNDO"}

    all: bool = props.BoolProperty(
        name="All", description="Repair every defect", default=True, options={"SKIP_SAVE"}
    )

    def execute(self, context: Context) -> Status:
        has_selection = 0 <= settings_of(context).check.active < len(_defect_rows(context))
        if not self.all and not has_selection:
            self.report({"ERROR"}, "Check the motion, and select a defect")
            return {"CANCELLED"}
        return jobs.run(self, partial(_repair, self.all), "check")


class ANIMATICA_REF_UL_defects(drawing.RowList):
    def draw_row(self, context: Context, layout: UILayout, row: ANIMATICA_REF_Defect) -> None:
        icon: Icon = "CHECKMARK" if row.repaired else _SEVERITY_ICONS[row.severity]
        line = layout.split(factor=0.76)
        line.active = not row.repaired
        line.label(text=sentence(row.name.replace("_", " ")), icon=icon)
        frames = line.row()
        frames.alignment = "RIGHT"
        frames.label(text=str(row.start))


class ANIMATICA_REF_PT_check(drawing.RigPanel):
    bl_label = "Check"

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, settings_of(context).check
        fields = drawing.form(layout)
        row = fields.row(heading="Set Floor", align=True)
        row.prop(settings, "use_floor", text="")
        if settings.use_floor:
            row.prop(settings, "floor", text="")
        fields.prop(settings, "lock_feet")
        drawing.main_button(layout, "check", "animatica_ref.check", "VIEWZOOM")
        if defects := _defect_rows(context):
            widget, rows = "ANIMATICA_REF_UL_defects", min(len(defects), 6)
            layout.template_list(widget, "", settings, "defects", settings, "active", rows=rows)
            for defect in defects[settings.active : settings.active + 1]:
                joints = [name.rpartition(":")[2] for name in json.loads(defect.joints)]
                text = f"{several(joints)}: {defect.detail}, {centimetres(defect.size)}"
                if defect.end > defect.start:
                    text += f", until frame {defect.end}"
                drawing.wrapped_label(layout, context, text)
        if defects or settings.lock_feet:
            row = layout.row(align=True)
            if defects:
                drawing.button(row, "repair", text="Repair This", all=False)
            drawing.button(row, "repair", text="Repair All", all=True)
        if waiting := _waiting_repair(context):
            drawing.waiting_take_box(layout, context, waiting)
        drawing.last_report(layout, context, "check")
