"""Looks up what the panels work on: a scene's settings, the chosen rigs, and waiting takes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Context, Object

from ..blender.access import current_scene, view_layer
from ..blender.scene import timeline
from ..blender.scene.preview import is_previewing, own_action
from ..errors import AnimaticaError

if TYPE_CHECKING:  # the settings' callbacks import this module
    from .settings import ANIMATICA_REF_RoleMap, ANIMATICA_REF_Settings, ANIMATICA_REF_Take


def settings_of(context: Context) -> ANIMATICA_REF_Settings:
    """The panels' settings in the current scene."""
    return scene_settings(context.scene)


def scene_settings(scene: Any) -> ANIMATICA_REF_Settings:
    """The panels' settings in a given scene, which may be a property group's `id_data`."""
    return scene.animatica_ref


def settings_of_all(context: Context) -> list[ANIMATICA_REF_Settings]:
    """The settings of every scene in this file, the current scene's first."""
    others = [scene for scene in bpy.data.scenes if scene != context.scene and not scene.library]
    return [scene_settings(scene) for scene in (context.scene, *others)]


def scene_armatures() -> list[Object]:
    """Every armature object in the current scene."""
    return [other for other in current_scene().objects if other.type == "ARMATURE"]


def _armature_of(selected: Object) -> Object | None:
    """The object itself if it is an armature, else the armature that deforms it."""
    return selected if selected.type == "ARMATURE" else selected.find_armature()


def chosen_armature(context: Context) -> Object | None:
    """The armature to work on: the panel's, else the active object's, else the scene's only one."""
    chosen, active = settings_of(context).armature, view_layer().objects.active
    if chosen and chosen.name in current_scene().objects:
        return chosen
    if active and (armature := _armature_of(active)):
        return armature
    armatures = scene_armatures()
    return armatures[0] if len(armatures) == 1 else None


def required_armature(context: Context) -> Object:
    """The `chosen_armature`. If there is none, raises an error that says how to choose one."""
    if armature := chosen_armature(context):
        return armature
    if scene_armatures():
        raise AnimaticaError(
            "the scene has several armatures; select one, or choose it in the panel"
        )
    raise AnimaticaError("there is no armature in the scene; import one, or click Add Example")


def target_armatures(context: Context) -> list[Object]:
    """The armatures that get a take: the chosen one and, if All Selected is on, those selected."""
    armatures = [required_armature(context)]
    if settings_of(context).all_selected:
        armatures += filter(None, map(_armature_of, view_layer().objects.selected))
    return list(dict.fromkeys(armatures))


def source_armature(context: Context) -> Object:
    """The armature whose motion is the reference: the panel's Source, else the chosen one."""
    source = settings_of(context).source
    if source and source.name in current_scene().objects:
        return source
    return required_armature(context)


def role_record(context: Context, armature: Object) -> ANIMATICA_REF_RoleMap | None:
    """Where the user's choice of roles for an armature is stored, if there is such a choice."""
    return next((r for r in settings_of(context).role_maps if r.armature == armature), None)


def roles_of(context: Context, armature: Object) -> dict[str, str]:
    """The user's choice of bone for each humanoid role. Empty if the roles are automatic."""
    record = role_record(context, armature)
    return {entry.name: entry.bone for entry in record.entries} if record else {}


def take_records(context: Context) -> list[ANIMATICA_REF_Take]:
    """The take records of every scene, whether or not their takes still wait."""
    return [record for settings in settings_of_all(context) for record in settings.takes]


def is_waiting(record: ANIMATICA_REF_Take) -> bool:
    """Whether the record's rig still plays the take, or what it replaced while that is compared."""
    if not (record.armature and record.take):
        return False
    shown = record.previous if record.set_aside else record.take
    return own_action(record.armature) == shown


def waiting_records(context: Context, armature: Object | None) -> list[ANIMATICA_REF_Take]:
    """The records of the take on this armature that is neither kept nor discarded.

    A take waits on its rig, in whichever scene that is seen. Copying a scene copies its records,
    so there can be several for one take, and they are changed together.
    """
    return [r for r in take_records(context) if r.armature == armature and is_waiting(r)]


def waiting_take(context: Context, armature: Object | None) -> ANIMATICA_REF_Take | None:
    """The record of the take that waits for Keep or Discard on this armature, if there is one."""
    return next(iter(waiting_records(context, armature)), None)


def required_take(context: Context, armature: Object) -> ANIMATICA_REF_Take:
    """The `waiting_take`. Raises an error if there is none."""
    if record := waiting_take(context, armature):
        return record
    raise AnimaticaError(f"no take is waiting on {armature.name!r}")


def reference_range(context: Context, armature: Object) -> tuple[float, float]:
    """The reference's first and last scene frame: from Set Frames, else the `automatic_range`."""
    settings = settings_of(context)
    if settings.use_range:
        return settings.frame_start, settings.frame_end
    return automatic_range(context, armature)


def automatic_range(context: Context, armature: Object) -> tuple[float, float]:
    """The frame range of the panel's action, else of what the rig plays under any waiting take."""
    settings, waiting = settings_of(context), waiting_take(context, armature)
    if waiting and not settings.action:
        first, last = waiting.reference_range
        return first, last
    under_preview = own_action(armature) if is_previewing(armature) else None
    return timeline.default_range(armature, settings.action or under_preview)
