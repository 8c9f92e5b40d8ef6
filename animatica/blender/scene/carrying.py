"""Objects that a take's hand carries: a Child Of constraint, which a driver turns on at a frame.

A new take's constraints wait, and those that it replaces are turned off, until the take is kept or
discarded. A constraint's name says which of the three it is.
"""

from collections.abc import Iterator
from typing import Any

import bpy
from bpy.types import Object

from ..access import current_scene, driver_curves, driver_of, evaluated, nla_tracks, pose_bones
from .state import restoring_frame

_KEPT = "Animatica Carry"
_WAITING, _REPLACED = f"{_KEPT} (waiting)", f"{_KEPT} (replaced)"


def is_carried(prop: Object) -> bool:
    """Whether the object has one of our constraints."""
    return any(constraint.name.startswith(_KEPT) for constraint in prop.constraints)


def set_aside(armature: Object, frames: range) -> None:
    """Turn off the rig's earlier carries that begin on the scene frames of a new take."""
    expressions = {_expression(frame) for frame in frames}
    for prop, constraint in _constraints_on(armature, _KEPT):
        path = constraint.path_from_id("influence")
        drivers = (driver_of(curve) for curve in driver_curves(prop) if curve.data_path == path)
        if any(driver.expression in expressions for driver in drivers):
            constraint.name, constraint.enabled = _REPLACED, False


def carry(prop: Object, armature: Object, bone: str, frame: int) -> None:
    """Have a bone take an object along after a scene frame, from wherever both are on it."""
    with restoring_frame(scene := current_scene()):
        scene.frame_set(frame)
        shown = evaluated(armature)
        hand = shown.matrix_world @ pose_bones(shown)[bone].matrix
    for owner, earlier in _constraints_on(armature, _KEPT):
        if owner == prop:
            earlier.name, earlier.enabled = _REPLACED, False
    constraint: Any = prop.constraints.new("CHILD_OF")
    constraint.name, constraint.target, constraint.subtarget = _WAITING, armature, bone
    constraint.inverse_matrix, constraint.set_inverse_pending = hand.inverted_safe(), False
    constraint.driver_add("influence").driver.expression = _expression(frame)


def show(armature: Object, waiting: bool) -> None:
    """Have the objects follow the rig's `waiting` take, or else do what they did before it."""
    for name, enabled in ((_WAITING, waiting), (_REPLACED, not waiting)):
        for _, constraint in _constraints_on(armature, name):
            constraint.enabled = enabled


def keep(armature: Object) -> None:
    """Keep the waiting take's constraints, and remove those that they replace."""
    _decide(armature, kept=_WAITING, removed=_REPLACED)


def discard(armature: Object) -> None:
    """Remove the waiting take's constraints, and turn those that they replaced on again."""
    _decide(armature, kept=_REPLACED, removed=_WAITING)


def _decide(armature: Object, kept: str, removed: str) -> None:
    for prop, constraint in list(_constraints_on(armature, removed)):
        constraint.driver_remove("influence")
        prop.constraints.remove(constraint)
        animation = prop.animation_data
        if animation and not (animation.action or driver_curves(prop) or nla_tracks(prop)):
            prop.animation_data_clear()
    for _, constraint in _constraints_on(armature, kept):
        constraint.name, constraint.enabled = _KEPT, True


def _expression(frame: int) -> str:
    """A driver's expression, so simple that Blender evaluates it even while scripts may not run."""
    return f"frame > {frame}"


def _constraints_on(armature: Object, name: str) -> Iterator[tuple[Object, Any]]:
    """Each object that follows the rig by a constraint of this name, with that constraint."""
    for prop in bpy.data.objects:
        for constraint in prop.constraints:
            is_named = constraint.name.partition(".")[0] == name  # Blender numbers a second one
            if is_named and getattr(constraint, "target", None) == armature and not prop.library:
                yield prop, constraint
