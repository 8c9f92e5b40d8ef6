"""The Check panel: the chosen motion's defects, and their repair as a new action."""

import json
from dataclasses import replace
from functools import partial
from typing import Any

import bpy
from bpy.props import BoolProperty
from bpy.types import Context, Object, UILayout, UIList

from ..cleanup import Defect, repair
from ..cleanup.checking import Examination
from ..cleanup.defects import centimetres
from ..errors import AnimaticaError
from ..motion import Clip
from ..progress import Progress
from ..words import count, sentence, several
from . import drawing, jobs, takes
from .jobs import Report, Steps
from .reference import Reference
from .settings import chosen_armature, required_armature, settings_of, waiting_take

_ICONS = {"low": "DOT", "medium": "ERROR", "high": "CANCEL"}
Key = tuple[str, tuple[str, ...], int]  # a defect's kind, joints and first frame in the scene


def _motion(context: Context) -> Reference:
    """The motion chosen above, unless that is another rig's, or a take waits to be judged."""
    armature = required_armature(context)
    waiting, source = waiting_take(context, armature), settings_of(context).source
    whole = source not in (None, armature) or (waiting and not waiting.is_repair)
    motion = Reference.of(context, armature) if whole else Reference.chosen(context)
    return replace(motion, to_repair=True)


def _floor(context: Context) -> float | None:
    settings = settings_of(context).check
    return settings.floor * context.scene.unit_settings.scale_length if settings.use_floor else None


def _key(defect: Defect, first: float) -> Key:
    return defect.kind, defect.joints, defect.start + round(first)


def _key_of(row: Any) -> Key:
    return row.name, tuple(json.loads(row.joints)), row.start


def _list(armature: Object, defects: list[Defect], first: float, repaired: list[Defect]) -> None:
    settings = settings_of(bpy.context).check
    settings.armature = armature
    settings.defects.clear()
    for defect in defects:
        row = settings.defects.add()
        row.name, row.joints = defect.kind, json.dumps(defect.joints)
        row.start, row.end = defect.start + round(first), defect.end + round(first)
        row.size, row.severity, row.detail = defect.size, defect.severity, defect.detail
        row.repaired = defect in repaired


def _examined(clip: Clip, floor: float | None) -> tuple[list[Defect], list[str]]:
    examination = Examination.of(clip, floor)
    return examination.defects(), examination.notes


def _check(progress: Progress) -> Steps[Report]:
    armature = required_armature(bpy.context)
    if (waiting := waiting_take(bpy.context, armature)) and waiting.is_repair:
        raise AnimaticaError("keep or discard the repair first")
    motion, floor = _motion(bpy.context), _floor(bpy.context)
    del armature, waiting
    clip, frames = yield from motion.sample(progress)
    progress.report(0.9, "Checking")
    defects, notes = yield from jobs.in_thread(partial(_examined, clip, floor), motion.armature)
    _list(motion.armature(), defects, frames[0], [])
    jobs.push_undo("Check")
    found = count(len(defects), "defect") if defects else "No defects"
    return Report(f"{found} in {count(len(clip), 'frame')}", notes)


def _repair(every: bool, progress: Progress) -> Steps[Report]:
    context, settings = bpy.context, settings_of(bpy.context)
    motion, floor, lock_feet = _motion(context), _floor(context), settings.check.lock_feet
    travel = "hips" if settings.travel == "in_place" else settings.travel
    again = _repair_waits(context)
    rows = enumerate(settings.check.defects)
    chosen = {
        _key_of(row) for n, row in rows if n == settings.check.active or (again and row.repaired)
    }
    del context, settings, rows

    clip, frames = yield from motion.sample(progress)
    only = None
    if not every:
        defects, _ = yield from jobs.in_thread(partial(_examined, clip, floor), motion.armature)
        only = [defect for defect in defects if _key(defect, frames[0]) in chosen]
        if len(only) < len(chosen):
            raise AnimaticaError("the motion has changed since it was checked; check it again")
    work = partial(repair, clip, only=only, floor=floor, lock_feet=lock_feet, progress=progress)
    done = yield from jobs.in_thread(work, motion.armature)
    if not done.plan.steps:
        _list(motion.armature(), done.before, frames[0], [])
        return Report("No repair helped" if done.before else "There is nothing to repair")

    progress.report(0.95, "Baking the repair")
    yield
    armature, name = motion.armature(), f"{clip.name} repaired".strip()
    baked = takes.land(
        bpy.context,
        armature,
        [done.clip.named(name)],
        motion.action(),
        round(frames[0]),
        travel,
        progress,
        is_repair=True,
        delete_waiting=True,
    )
    if again:
        baked.action.name = name
    gone = [defect for defect in done.before if not any(map(defect.overlaps, done.after))]
    _list(armature, done.before, frames[0], gone)
    jobs.push_undo("Repair")
    return Report(f"Repaired {len(gone)} of {count(len(done.before), 'defect')}", baked.notes)


def _repair_waits(context: Context) -> bool:
    waiting = waiting_take(context, chosen_armature(context))
    return bool(waiting and waiting.is_repair)


def _listed(context: Context) -> Any:
    settings = settings_of(context).check
    return settings.defects if settings.armature == chosen_armature(context) else ()


class ANIMATICA_REF_OT_check(jobs.IdleOperator):
    """Look for sliding feet, pops, jitter, dropouts and other capture defects"""

    bl_idname = "animatica_ref.check"
    bl_label = "Check"
    bl_options = {"UNDO"}

    def execute(self, context: Context) -> set[str]:
        return jobs.run(self, _check, "check")


class ANIMATICA_REF_OT_repair(jobs.IdleOperator):
    """Repair the selected defect, or all, into a new action. The rest stays as it is"""

    bl_idname = "animatica_ref.repair"
    bl_label = "Repair"
    bl_options = {"UNDO"}

    all: BoolProperty(
        name="All", description="Repair every defect", default=True, options={"SKIP_SAVE"}
    )

    def execute(self, context: Context) -> set[str]:
        if not self.all and not 0 <= settings_of(context).check.active < len(_listed(context)):
            self.report({"ERROR"}, "Check the motion, and select a defect")
            return {"CANCELLED"}
        return jobs.run(self, partial(_repair, self.all), "check")


class ANIMATICA_REF_UL_defects(UIList):
    def draw_item(
        self,
        _context: Context,
        layout: UILayout,
        _settings: Any,
        row: Any,
        _icon: int,
        _active: Any,
        _property: str,
    ) -> None:
        icon: Any = "CHECKMARK" if row.repaired else _ICONS[row.severity]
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
        if defects := _listed(context):
            layout.template_list(
                "ANIMATICA_REF_UL_defects",
                "",
                settings,
                "defects",
                settings,
                "active",
                rows=min(len(defects), 6),
            )
            for defect in defects[settings.active : settings.active + 1]:
                joints = [name.rpartition(":")[2] for name in json.loads(defect.joints)]
                text = f"{several(joints)}: {defect.detail}, {centimetres(defect.size)}"
                text += f", until frame {defect.end}" * (defect.end > defect.start)
                drawing.wrapped(layout, context, text)
        if defects or settings.lock_feet:
            row = layout.row(align=True)
            if defects:
                row.operator("animatica_ref.repair", text="Repair This").all = False
            row.operator("animatica_ref.repair", text="Repair All").all = True
        if _repair_waits(context):
            drawing.decision(layout, context, waiting_take(context, chosen_armature(context)))
        drawing.last_report(layout, context, "check")


CLASSES = (
    ANIMATICA_REF_OT_check,
    ANIMATICA_REF_OT_repair,
    ANIMATICA_REF_UL_defects,
    ANIMATICA_REF_PT_check,
)
