"""The Retarget panel's settings and corrected roles, as they are saved with the scene."""

from typing import Any

from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Action, Object, PropertyGroup

from ..blender.playback import slot_for
from .choices import is_armature, travel


def _fits_source(retarget: Any, action: Action) -> bool:
    return retarget.armature is not None and slot_for(retarget.armature, action)[1] > 0.5


class ANIMATICA_REF_Role(PropertyGroup):
    """Its name is the role's."""

    bone: StringProperty(name="Bone", description="The deform bone with this role. Empty: none")


class ANIMATICA_REF_RoleMap(PropertyGroup):
    armature: PointerProperty(type=Object)
    entries: CollectionProperty(type=ANIMATICA_REF_Role)
    active: IntProperty(name="Role", description="The selected role")


class ANIMATICA_REF_Retarget(PropertyGroup):
    source: EnumProperty(
        name="From",
        description="Where the motion comes from",
        items=(
            ("ARMATURE", "Armature", "Another armature in this scene"),
            ("FILE", "File", "A BVH, glTF, FBX or any other motion file"),
        ),
    )
    armature: PointerProperty(
        type=Object, name="Source", description="The rig that has the motion", poll=is_armature
    )
    action: PointerProperty(
        type=Action,
        name="Action",
        description="The source's motion. Empty: whatever it plays now, NLA included",
        poll=_fits_source,
    )
    filepath: StringProperty(
        name="File", description="The file that has the motion", subtype="FILE_PATH"
    )
    action_name: StringProperty(
        name="Action", description="The name of the action in the file. Empty: its first"
    )
    all_actions: BoolProperty(name="All Actions", description="Retarget every action of the source")
    travel: travel()


CLASSES = (ANIMATICA_REF_Role, ANIMATICA_REF_RoleMap, ANIMATICA_REF_Retarget)
