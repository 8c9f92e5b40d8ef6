"""Objects that a take's hand carries: a Child Of constraint, which a driver turns on at a frame.

A new take's constraint waits beside any earlier one, until the take is kept or discarded.
"""

from collections.abc import Iterator
from typing import Any

import bpy
from bpy.types import Object

from ..access import current_scene, driver_curves, evaluated, nla_tracks, pose_bones
from .state import restoring_frame

_KEPT, _WAITING = "Animatica Carry", "Animatica Carry (waiting)"


def is_carried(prop: Object) -> bool:
    """Whether the object has one of our constraints."""
    return _KEPT in prop.constraints or _WAITING in prop.constraints


def carry(prop: Object, armature: Object, bone: str, frame: int) -> None:
    """Have a bone take an object along after a scene frame, from wherever both are on it."""
    _remove(prop, _WAITING)
    with restoring_frame(scene := current_scene()):
        scene.frame_set(frame)
        shown = evaluated(armature)
        hand = shown.matrix_world @ pose_bones(shown)[bone].matrix
    if kept := prop.constraints.get(_KEPT):
        kept.enabled = False
    constraint: Any = prop.constraints.new("CHILD_OF")
    constraint.name, constraint.target, constraint.subtarget = _WAITING, armature, bone
    constraint.inverse_matrix, constraint.set_inverse_pending = hand.inverted_safe(), False
    # Blender evaluates so simple an expression itself, even while scripts may not run.
    constraint.driver_add("influence").driver.expression = f"frame > {frame}"


def show(armature: Object, waiting: bool) -> None:
    """Have the objects follow the rig's `waiting` take, or else do what they did before it."""
    for prop in _waiting_on(armature):
        prop.constraints[_WAITING].enabled = waiting
        if kept := prop.constraints.get(_KEPT):
            kept.enabled = not waiting


def keep(armature: Object) -> None:
    """Make the waiting take's constraints the only ones."""
    show(armature, waiting=True)
    for prop in list(_waiting_on(armature)):
        _remove(prop, _KEPT)
        prop.constraints[_WAITING].name = _KEPT


def discard(armature: Object) -> None:
    """Remove the waiting take's constraints, and turn any earlier ones on again."""
    show(armature, waiting=False)
    for prop in list(_waiting_on(armature)):
        _remove(prop, _WAITING)


def _waiting_on(armature: Object) -> Iterator[Object]:
    for prop in bpy.data.objects:
        if getattr(prop.constraints.get(_WAITING), "target", None) == armature:
            yield prop


def _remove(prop: Object, name: str) -> None:
    """Remove a constraint with its driver, and the animation data if that was all that it held."""
    if (constraint := prop.constraints.get(name)) is None:
        return
    constraint.driver_remove("influence")
    prop.constraints.remove(constraint)
    animation = prop.animation_data
    if animation and not (animation.action or driver_curves(prop) or nla_tracks(prop)):
        prop.animation_data_clear()
