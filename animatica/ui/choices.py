"""What several properties choose from."""

from typing import Any

from bpy.props import (
    EnumProperty,
)
from bpy.types import Object

from ..formats.options import QUAT_ORDERS, UNITS

UNIT_ITEMS = [
    (unit, name, f"One unit is {UNITS[unit] * 100:.4g} cm")
    for unit, name in zip(
        UNITS,
        ("Metres", "Decimetres", "Centimetres", "Millimetres", "Inches", "Feet", "CMU"),
        strict=True,
    )
]
UP_ITEMS = [(axis, axis.upper(), f"{axis.upper()} is up") for axis in "yz"]
ORDER_ITEMS = [
    (order, order.upper(), f"The columns are {', '.join(order)}") for order in QUAT_ORDERS
]


def is_armature(_settings: Any, candidate: Object) -> bool:
    return candidate.type == "ARMATURE" and bool(candidate.users_scene)


def travel() -> Any:
    return EnumProperty(
        name="Travel",
        description="What carries the character over the ground",
        items=(
            ("hips", "Hips", "The hips move; the root bone and the object stand still"),
            ("root", "Root Bone", "The root bone moves and turns under the body, as games want it"),
            ("object", "Object", "The armature object moves and turns under the body"),
            ("in_place", "In Place", "Nothing travels: the motion plays on the spot"),
        ),
    )
