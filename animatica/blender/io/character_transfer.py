"""Takes a character from one scratch scene into another, by way of a .blend of its objects."""

from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object

from ..access import current_scene, view_layer
from ..skin import character_meshes, make_character_local

_COLLECTION = "Partner"
_ARMATURE_PROPERTY = "animatica_is_partner"
_UNIT_PROPERTY = "animatica_metres_per_unit"


def save_character(armature: Object, path: Path) -> None:
    """Write the armature, its meshes and its parents to a .blend, with all that they use."""
    make_character_local(armature)
    collection = bpy.data.collections.new(_COLLECTION)
    members = {armature, *character_meshes(armature)}
    while parents := {each.parent for each in members if each.parent} - members:
        members |= parents
    for member in members:
        collection.objects.link(member)
    armature[_ARMATURE_PROPERTY] = True
    collection[_UNIT_PROPERTY] = current_scene().unit_settings.scale_length
    bpy.data.libraries.write(str(path), {collection}, path_remap="ABSOLUTE")


def append_character(path: Path) -> Object:
    """Add what `save_character` wrote to the open scene, at its own size. Returns the armature."""
    libraries: Any = bpy.data.libraries
    with libraries.load(str(path)) as (saved, appended):
        appended.collections = saved.collections
    scene = current_scene()
    collection = next(each for each in appended.collections if _UNIT_PROPERTY in each)
    scene.collection.children.link(collection)
    scale = collection.pop(_UNIT_PROPERTY) / scene.unit_settings.scale_length
    for top in (each for each in collection.objects if not each.parent):
        top.delta_scale = [scale * factor for factor in top.delta_scale]
    view_layer().update()
    return next(each for each in collection.objects if each.pop(_ARMATURE_PROPERTY, False))
