"""Properties by data path, to put back what an action overwrote."""

import re
from collections.abc import Iterable
from typing import Any

import bpy
from bpy.types import ID

Values = dict[str, Any]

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


def bone_path(name: str) -> str:
    return f'pose.bones["{bpy.utils.escape_identifier(name)}"]'


def bone_in(path: str) -> str | None:
    """The name of the bone that a data path leads into."""
    found = _BONE.match(path)
    return bpy.utils.unescape_identifier(found[1]) if found else None


def read_values(owner: ID, paths: Iterable[str]) -> Values:
    """Plain copies of the numbers at these paths. Paths that lead nowhere are left out."""
    values: Values = {}
    for path in paths:
        try:
            value: Any = owner.path_resolve(path)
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
    """Set those that differ, so that nothing else is marked as changed."""
    for path, now in read_values(owner, values).items():
        if now == values[path]:
            continue
        if custom := _custom_property(owner, path):
            holder, name = custom
            holder[name] = values[path]
            owner.update_tag()
        else:
            holder_path, _, name = path.rpartition(".")
            setattr(_resolved(owner, holder_path), name, values[path])


def _custom_property(owner: ID, path: str) -> tuple[Any, str] | None:
    """The struct and the name of the custom property at this path, if it leads to one."""
    found = path.endswith('"]') and _CUSTOM_PROPERTY.fullmatch(path)
    if not found:
        return None
    return _resolved(owner, found[1]), bpy.utils.unescape_identifier(found[2])


def _resolved(owner: ID, path: str) -> Any:
    return owner.path_resolve(path) if path else owner
