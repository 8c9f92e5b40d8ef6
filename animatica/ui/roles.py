"""The Roles panel: which bone is which part of the body, and the user's corrections."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Event, Object, UILayout, UIList

from ..blender.targets import rest_skeleton
from ..body.humanoid import Humanoid, NotHumanoid
from ..body.humanoid.roles import ALL, MAIN, label
from ..errors import AnimaticaError
from ..formats import role_map
from ..words import sentence
from . import drawing, jobs
from .settings import chosen_armature, required_armature, role_record, roles_of, settings_of


def found_roles(armature: Object, corrections: dict[str, str]) -> dict[str, str] | str:
    """The roles, or why there are none. Remembered, since the panel asks on every redraw."""
    bones = tuple(armature.data.bones.keys())
    return _found(armature.session_uid, bones, tuple(corrections.items()))


@lru_cache(maxsize=16)
def _found(uid: int, _bones: tuple[str, ...], corrections: Any) -> dict[str, str] | str:
    armature = next(found for found in bpy.data.objects if found.session_uid == uid)
    try:
        return Humanoid.of(rest_skeleton(armature).with_roles(dict(corrections))).role_names
    except NotHumanoid as reason:
        return f"No humanoid: {reason}"
    except AnimaticaError as error:
        return sentence(str(error))


def _store(context: Context, armature: Object, roles: dict[str, str] | None) -> None:
    records = settings_of(context).role_maps
    for index in reversed(range(len(records))):
        if records[index].armature in (armature, None):
            records.remove(index)
    if roles is not None:
        record = records.add()
        record.armature = armature
        for role in ALL:
            entry = record.entries.add()
            entry.name, entry.bone = role, roles.get(role, "")


def _checked(armature: Object, corrections: dict[str, str]) -> dict[str, str]:
    if isinstance(roles := found_roles(armature, corrections), str):
        raise AnimaticaError(roles)
    return roles


class _RolesOperator(jobs.IdleOperator):
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return super().poll(context) and chosen_armature(context) is not None

    def execute(self, context: Context) -> set[str]:
        try:
            self.change(context, required_armature(context))
        except AnimaticaError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class ANIMATICA_REF_OT_edit_roles(_RolesOperator):
    """Choose the bones yourself, starting from those that were found"""

    bl_idname = "animatica_ref.edit_roles"
    bl_label = "Correct"

    def change(self, context: Context, armature: Object) -> None:
        roles = found_roles(armature, roles_of(context, armature))
        _store(context, armature, {} if isinstance(roles, str) else roles)


class ANIMATICA_REF_OT_reset_roles(_RolesOperator):
    """Forget your choice of bones, and find the roles from the rig again"""

    bl_idname = "animatica_ref.reset_roles"
    bl_label = "Automatic"

    def change(self, context: Context, armature: Object) -> None:
        _found.cache_clear()
        _store(context, armature, None)


class _RolesFile(_RolesOperator):
    filepath: str

    def invoke(self, context: Context, event: Event) -> set[str]:
        self.filepath = self.filepath or "roles.json"
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class ANIMATICA_REF_OT_load_roles(_RolesFile):
    """Take this rig's roles from a file"""

    bl_idname = "animatica_ref.load_roles"
    bl_label = "Load Roles"

    filepath: StringProperty(name="File", description="The role map", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def change(self, context: Context, armature: Object) -> None:
        loaded = role_map.load(Path(bpy.path.abspath(self.filepath)))
        _store(context, armature, _checked(armature, loaded))


class ANIMATICA_REF_OT_save_roles(_RolesFile):
    """Save this rig's roles, for other files and for the command line"""

    bl_idname = "animatica_ref.save_roles"
    bl_label = "Save Roles"
    bl_options = {"REGISTER"}

    filepath: StringProperty(name="File", description="Where to save it", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def change(self, context: Context, armature: Object) -> None:
        path = Path(bpy.path.ensure_ext(bpy.path.abspath(self.filepath), ".json"))
        role_map.save(_checked(armature, roles_of(context, armature)), path)


class ANIMATICA_REF_UL_roles(UIList):
    def draw_item(
        self,
        _context: Context,
        layout: UILayout,
        _record: Any,
        entry: Any,
        _icon: int,
        _active: Any,
        _property: str,
    ) -> None:
        _draw_role(layout, label(entry.name), entry.bone)


def _draw_role(layout: UILayout, role: str, bone: str) -> None:
    row = layout.split(factor=0.52)
    row.label(text=role)
    row.label(text=bone.rpartition(":")[2], translate=False)


class ANIMATICA_REF_PT_roles(drawing.RigPanel):
    bl_label = "Roles"
    bl_parent_id = "ANIMATICA_REF_PT_retarget"

    def draw(self, context: Context) -> None:
        layout, armature = self.layout, required_armature(context)
        record = role_record(context, armature)
        roles = found_roles(armature, roles_of(context, armature))
        row = layout.row(align=True)
        row.operator("animatica_ref.reset_roles" if record else "animatica_ref.edit_roles")
        row.operator("animatica_ref.load_roles", text="", icon="FILE_FOLDER")
        row.operator("animatica_ref.save_roles", text="", icon="FILE_TICK")
        if isinstance(roles, str):
            drawing.wrapped(layout, context, roles, "ERROR" if record else "INFO")
        if record:
            layout.template_list(
                "ANIMATICA_REF_UL_roles", "", record, "entries", record, "active", rows=8
            )
            for entry in record.entries[record.active : record.active + 1]:
                layout.prop_search(entry, "bone", armature.data, "bones", text="")
        elif isinstance(roles, dict):
            column = layout.column(align=True)
            column.scale_y = 0.8
            shown = {label(role): roles[role] for role in MAIN if role in roles}
            for role, bone in (shown | {"Fingers": f"{len(roles) - len(shown)} bones"}).items():
                _draw_role(column, role, bone)


CLASSES = (
    ANIMATICA_REF_OT_edit_roles,
    ANIMATICA_REF_OT_reset_roles,
    ANIMATICA_REF_OT_load_roles,
    ANIMATICA_REF_OT_save_roles,
    ANIMATICA_REF_UL_roles,
    ANIMATICA_REF_PT_roles,
)
