"""Animatable properties: their values by data path, and rotations in each of Blender's modes."""

import re
from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np
from bpy.types import ID

from ...motion import euler, quat
from ...motion.arrays import Floats, length, unit

Values = dict[str, Any]  # by data path: a number, a string or a list of numbers

TRANSFORM_AT_REST: Values = {
    "location": [0.0, 0.0, 0.0],
    "rotation_quaternion": [1.0, 0.0, 0.0, 0.0],
    "rotation_euler": [0.0, 0.0, 0.0],
    "rotation_axis_angle": [0.0, 0.0, 1.0, 0.0],
    "scale": [1.0, 1.0, 1.0],
}
_QUOTED = r'\["((?:[^"\\]|\\.)*)"\]'
_CUSTOM_PROPERTY = re.compile(rf"(.*?){_QUOTED}", re.DOTALL)
_BONE = re.compile(rf"pose\.bones{_QUOTED}", re.DOTALL)


def bone_path(name: str, channel: str = "") -> str:
    """The data path of a pose bone's channel. With no channel, the prefix that they all share."""
    return f'pose.bones["{bpy.utils.escape_identifier(name)}"].{channel}'


def bone_name_in(path: str) -> str:
    """The name of the bone that a data path leads into, or "" if it leads into none."""
    found = _BONE.match(path)
    return bpy.utils.unescape_identifier(found[1]) if found else ""


def read_values(owner: ID, paths: Iterable[str]) -> Values:
    """Plain copies of the values at these data paths. Paths that lead nowhere are left out."""
    values: Values = {}
    for path in paths:
        try:
            value = _resolve(owner, path)
        except ValueError:
            continue
        if isinstance(value, float | str) and (custom := _custom_property(owner, path)):
            holder, name = custom
            value = holder[name]  # `path_resolve` rounds a float, and names an enum's number
        if isinstance(value, bool | int | float | str):
            values[path] = value
        elif hasattr(value, "__len__") and all(isinstance(item, int | float) for item in value):
            values[path] = list(value)
    return values


def write_values(owner: ID, values: Values) -> None:
    """Set properties by data path. Those that already match are not marked as changed."""
    for path, current in read_values(owner, values).items():
        if current == values[path]:
            continue
        if custom := _custom_property(owner, path):
            holder, name = custom
            holder[name] = values[path]
            owner.update_tag()
        else:
            holder_path, _, name = path.rpartition(".")
            setattr(_resolve(owner, holder_path), name, values[path])


def _custom_property(owner: ID, path: str) -> tuple[Any, str] | None:
    """The struct and the name of the custom property at this path, if it leads to one."""
    found = path.endswith('"]') and _CUSTOM_PROPERTY.fullmatch(path)
    if not found:
        return None
    return _resolve(owner, found[1]), bpy.utils.unescape_identifier(found[2])


def _resolve(owner: ID, path: str) -> Any:
    """The struct or value at a data path. An empty path gives the owner."""
    resolve: Any = owner.path_resolve  # the stubs say that it returns nothing
    return resolve(path) if path else owner


def rotation_channel(mode: str) -> str:
    """The name of the property that holds a rotation in this `rotation_mode`."""
    named = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
    return named.get(mode, "rotation_euler")


def to_quat(values: Floats, mode: str) -> Floats:
    """Quaternions (..., 4), w last, from a rotation channel's values (..., 3 or 4) in `mode`."""
    if mode == "QUATERNION":
        return unit(values[..., [1, 2, 3, 0]])
    if mode == "AXIS_ANGLE":
        axes = values[..., 1:]
        return quat.about(unit(axes), np.where(length(axes) > 0, values[..., 0], 0.0))
    order = mode[::-1]
    return euler.to_quat(values[..., ["XYZ".index(axis) for axis in order]], order)


def from_quat(rotations: Floats, mode: str) -> Floats:
    """A rotation channel's values (T, 3 or 4) for quaternions (T, 4), with no jump over time."""
    rotations = quat.continuous(rotations)
    if mode == "QUATERNION":
        return rotations[:, [3, 0, 1, 2]]
    if mode == "AXIS_ANGLE":
        sines = length(rotations[:, :3])
        axes = np.where(sines[:, None] > 1e-9, unit(rotations[:, :3]), [0.0, 1.0, 0.0])
        # Passing through the rest pose reverses the axis; let the angle change sign instead.
        reversals = np.concatenate([[False], (axes[1:] * axes[:-1]).sum(axis=1) < 0])
        signs = np.where(np.logical_xor.accumulate(reversals), -1.0, 1.0)
        angles = np.unwrap(2 * np.arctan2(sines, rotations[:, 3]) * signs, period=4 * np.pi)
        return np.column_stack([angles, axes * signs[:, None]])
    order = mode[::-1]
    return euler.curves(rotations, order)[:, [order.index(axis) for axis in "XYZ"]]
