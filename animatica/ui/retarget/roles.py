"""The Roles panel: which bone is which part of a humanoid body, and the user's corrections."""

from functools import lru_cache
from pathlib import Path

import bpy
from bpy.types import Context, Event, Object, UILayout

from ...blender.access import armature_data
from ...blender.rest_pose import rest_skeleton
from ...body.humanoid import Humanoid, NotHumanoid
from ...body.humanoid.roles import ALL_ROLES, MAIN_ROLES, role_label
from ...errors import AnimaticaError
from ...formats import role_map
from ...words import sentence
from .. import drawing, jobs
from ..drawing import button
from ..lookup import required_armature, role_record, roles_of, settings_of
from ..settings import ANIMATICA_REF_Role
from ..typed_bpy import Status, props, window_manager

Roles = dict[str, str]  # the bone's name for each role


def _find_roles(armature: Object, corrections: Roles) -> Roles | str:
    """An armature's humanoid roles with the user's corrections, or else why it has none."""
    bones = tuple(armature_data(armature).bones.keys())
    return _find_roles_cached(armature.session_uid, bones, tuple(corrections.items()))


@lru_cache(maxsize=16)
def _find_roles_cached(
    session_uid: int, _bones: tuple[str, ...], corrections: tuple[tuple[str, str], ...]
) -> Roles | str:
    """`_find_roles`, remembered until the bones' names change, since each redraw asks for it."""
    armature = next(found for found in bpy.data.objects if found.session_uid == session_uid)
    try:
        skeleton = rest_skeleton(armature).with_roles(dict(corrections))
        return Humanoid.with_any_limbs(skeleton).role_names
    except NotHumanoid as reason:
        return f"No humanoid: {reason}"
    except AnimaticaError as error:
        return sentence(str(error))


def _required_roles(armature: Object, corrections: Roles) -> Roles:
    """An armature's humanoid roles with the user's corrections. Raises if it is no humanoid."""
    if isinstance(roles := _find_roles(armature, corrections), str):
        raise AnimaticaError(roles)
    return roles


def _store_roles(context: Context, armature: Object, roles: Roles | None) -> None:
    """Save an armature's roles with the scene. None goes back to finding them from the rig."""
    records = settings_of(context).role_maps
    for index in reversed(range(len(records))):
        if records[index].armature in (armature, None):
            records.remove(index)
    if roles is not None:
        record = records.add()
        record.armature = armature
        for role in ALL_ROLES:
            entry = record.entries.add()
            entry.name, entry.bone = role, roles.get(role, "")


class ANIMATICA_REF_OT_edit_roles(jobs.EditOperator):
    """Choose the bones yourself, starting from those that were found"""

    bl_idname = "animatica_ref.edit_roles"
    bl_label = "Correct"

    def edit(self, context: Context) -> None:
        armature = required_armature(context)
        roles = _find_roles(armature, roles_of(context, armature))
        _store_roles(context, armature, {} if isinstance(roles, str) else roles)


class ANIMATICA_REF_OT_reset_roles(jobs.EditOperator):
    """Forget your choice of bones, and find the roles from the rig again"""

    bl_idname = "animatica_ref.reset_roles"
    bl_label = "Automatic"

    def edit(self, context: Context) -> None:
        _find_roles_cached.cache_clear()
        _store_roles(context, required_armature(context), None)


class _RoleFileOperator(jobs.EditOperator):
    """An operator that first asks for a role map's file."""

    filepath: str

    def invoke(self, context: Context, event: Event) -> Status:
        self.filepath = self.filepath or "roles.json"
        window_manager().fileselect_add(self)
        return {"RUNNING_MODAL"}


class ANIMATICA_REF_OT_load_roles(_RoleFileOperator):
    """Take this rig's roles from a file"""

    bl_idname = "animatica_ref.load_roles"
    bl_label = "Load Roles"

    filepath: str = props.StringProperty(
        name="File", description="The role map", subtype="FILE_PATH"
    )
    filter_glob: str = props.StringProperty(default="*.json", options={"HIDDEN"})

    def edit(self, context: Context) -> None:
        armature = required_armature(context)
        loaded = role_map.load(Path(bpy.path.abspath(self.filepath)))
        _store_roles(context, armature, _required_roles(armature, loaded))


class ANIMATICA_REF_OT_save_roles(_RoleFileOperator):
    """Save this rig's roles, for other files and for the command line"""

    bl_idname = "animatica_ref.save_roles"
    bl_label = "Save Roles"
    bl_options = {"REGISTER"}

    filepath: str = props.StringProperty(
        name="File", description="Where to save it", subtype="FILE_PATH"
    )
    filter_glob: str = props.StringProperty(default="*.json", options={"HIDDEN"})
    check_existing: bool = props.BoolProperty(default=True, options={"HIDDEN"})

    def edit(self, context: Context) -> None:
        armature = required_armature(context)
        path = Path(bpy.path.ensure_ext(bpy.path.abspath(self.filepath), ".json"))
        role_map.save(_required_roles(armature, roles_of(context, armature)), path)


class ANIMATICA_REF_UL_roles(drawing.RowList):
    def draw_row(self, context: Context, layout: UILayout, item: ANIMATICA_REF_Role) -> None:
        _draw_role(layout, role_label(item.name), item.bone)


def _draw_role(layout: UILayout, role: str, bone: str) -> None:
    """Add a row with a role's label and its bone's name, less any prefix such as "mixamorig:"."""
    row = layout.split(factor=0.52)
    row.label(text=role)
    row.label(text=bone.rpartition(":")[2], translate=False)


class ANIMATICA_REF_PT_roles(drawing.RigPanel):
    bl_label = "Roles"
    bl_parent_id = "ANIMATICA_REF_PT_retarget"

    def draw(self, context: Context) -> None:
        layout, armature = self.layout, required_armature(context)
        record = role_record(context, armature)
        roles = _find_roles(armature, roles_of(context, armature))
        row = layout.row(align=True)
        button(row, "reset_roles" if record else "edit_roles")
        button(row, "load_roles", "", "FILE_FOLDER")
        button(row, "save_roles", "", "FILE_TICK")
        if isinstance(roles, str):
            drawing.wrapped_label(layout, context, roles, "ERROR" if record else "INFO")
        if record:
            layout.template_list(
                "ANIMATICA_REF_UL_roles", "", record, "entries", record, "active", rows=8
            )
            if 0 <= record.active < len(record.entries):
                entry = record.entries[record.active]
                layout.prop_search(entry, "bone", armature_data(armature), "bones", text="")
        elif isinstance(roles, dict):
            column = layout.column(align=True)
            column.scale_y = 0.8
            main_roles = [role for role in MAIN_ROLES if role in roles]
            for role in main_roles:
                _draw_role(column, role_label(role), roles[role])
            _draw_role(column, "Fingers", f"{len(roles) - len(main_roles)} bones")
