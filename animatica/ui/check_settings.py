"""The last check, as it is saved in `Scene.animatica_ref.check`."""

import json
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Context, Object, PropertyGroup

from ..blender import compat


class ANIMATICA_REF_Defect(PropertyGroup):
    """Its name is its kind. Frames are the scene's."""

    joints: StringProperty()  # as JSON
    start: IntProperty()
    end: IntProperty()
    size: FloatProperty()
    severity: StringProperty()
    detail: StringProperty()
    repaired: BoolProperty()


def _go_to_defect(check: Any, context: Context) -> None:
    if not 0 <= check.active < len(check.defects) or not check.armature:
        return
    defect, armature = check.defects[check.active], check.armature
    context.scene.frame_set(defect.start)
    if armature.visible_get() and context.mode in ("OBJECT", "POSE"):
        context.view_layer.objects.active = armature
        armature.select_set(True)
        if armature.mode != "POSE" and armature.is_editable:
            bpy.ops.object.mode_set(mode="POSE")
    compat.select_only(armature, json.loads(defect.joints))


class ANIMATICA_REF_Check(PropertyGroup):
    """The last check's defects, on `armature`."""

    armature: PointerProperty(type=Object)
    defects: CollectionProperty(type=ANIMATICA_REF_Defect)
    active: IntProperty(
        name="Defect",
        description="Click a defect to go to its frame and bone",
        update=_go_to_defect,
    )
    use_floor: BoolProperty(
        name="Set Floor", description="The floor is not at height 0, nor under the rest pose"
    )
    floor: FloatProperty(name="Floor", description="The floor's height", unit="LENGTH")
    lock_feet: BoolProperty(
        name="Lock Feet",
        description="A repair also holds every planted foot, however little it slides",
    )


CLASSES = (ANIMATICA_REF_Defect, ANIMATICA_REF_Check)
