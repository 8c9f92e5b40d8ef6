"""Saves and restores the user's scene state. Sampling, baking and the operators all go through it.

The hard part is unkeyed changes: values that differ from what their F-curves give. Blender
overwrites them whenever it evaluates the animation again, which it does on a change of frame,
mode, action or NLA setting. So each restore sets those back first, lets Blender evaluate, and only
then writes the saved values.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any

import bpy
from bpy.types import ID, Action, Object, Scene, ViewLayer

from .. import compat
from ..access import active_action, current_scene, driver_curves, nla_tracks, view_layer
from .channels import Values, read_values, write_values
from .playback import (
    Playback,
    active_curves,
    keyed_paths,
    paths_set_by,
    playback_of_action,
    plays_only_its_action,
)
from .timeline import current_frame


@dataclass(frozen=True)
class SavedPlayback(Playback):
    """What an object played, with the values that its animated properties had on `frame`."""

    frame: float | None = None
    had_animation_data: bool = True
    last_slot: str | None = None

    @classmethod
    def save(cls, owner: Object, paths: Iterable[str] = ()) -> "SavedPlayback":
        """Record what `owner` plays, and the values of its keyed properties and of `paths`."""
        animation = owner.animation_data
        values = read_values(owner, keyed_paths(owner).union(paths))
        return cls(
            **vars(replace(Playback.of(owner), values=values)),
            frame=current_frame(),
            had_animation_data=animation is not None,
            last_slot=compat.last_slot(animation),
        )

    def restore(self, owner: Object) -> None:
        """Play it again. Unkeyed changes to keyed properties return only on their own frame."""
        self.apply(owner)
        if self.action is None:
            compat.set_last_slot(owner.animation_data, self.last_slot)
            if not (self.had_animation_data or driver_curves(owner) or nla_tracks(owner)):
                owner.animation_data_clear()
        _restore_values({owner: self.values} if self.frame == current_frame() else {})

    def to_json(self) -> str:
        """JSON text of every field but the action, which a .blend must hold by a pointer."""
        names = [field.name for field in fields(self) if field.name != "action"]
        return json.dumps({name: getattr(self, name) for name in names})

    @classmethod
    def from_json(cls, action: Action | None, text: str) -> "SavedPlayback":
        """Read the text of `to_json`. Fields that an older release left out get their defaults."""
        return cls(action, **json.loads(text))


@contextmanager
def temporary_playback(owner: Object, playback: Playback) -> Iterator[None]:
    """Play something else on an object, then restore what it played and its unkeyed changes."""
    saved = SavedPlayback.save(owner, paths_set_by(playback))
    playback.apply(owner)
    try:
        yield
    finally:
        saved.restore(owner)


@contextmanager
def playing_alone(armature: Object, action: Action | None) -> Iterator[None]:
    """Play one action alone for a while. With None, whatever plays now goes on playing."""
    is_active = action == active_action(armature)
    if action is None or (
        is_active and plays_only_its_action(armature) and active_curves(armature)
    ):
        yield
    else:
        with temporary_playback(armature, playback_of_action(armature, action)):
            yield


@contextmanager
def restoring_frame(scene: Scene) -> Iterator[None]:
    """Restore the scene's frame afterwards, and everything that a change of frame overwrites.

    That is the unkeyed changes on every data-block, the camera if markers switch it, and the
    selection of objects whose visibility is keyed.
    """
    frame, subframe, camera = scene.frame_current, scene.frame_subframe, scene.camera
    selections = {layer: list(layer.objects.selected) for layer in scene.view_layers}
    values = _animated_values()
    try:
        yield
    finally:
        scene.frame_set(frame, subframe=subframe)
        if scene.camera != camera:
            scene.camera = camera
        _restore_values(values)
        for layer, selected in selections.items():
            _select_only(layer, selected)


def unkeyed_changes() -> dict[str, Values]:
    """The values that a change of frame would overwrite, by the `repr` of their data-block.

    Unlike a pointer, that can be stored, even for the node tree of a material.
    """
    scene, shown = current_scene(), _animated_values()
    with restoring_frame(scene):
        scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
        keyed = _animated_values()
    return {
        repr(block): {path: now for path, now in values.items() if now != keyed[block].get(path)}
        for block, values in shown.items()
    }


def restore_unkeyed_changes(changes: dict[str, Values]) -> None:
    """Write the values that `unkeyed_changes` gave. The scene must be on the same frame again."""
    _restore_values({block: changes.get(repr(block), {}) for block in _animated_blocks()})


@contextmanager
def restoring_selection() -> Iterator[None]:
    """Restore the selection, the active object, each object's mode, and unkeyed changes."""
    layer, values = view_layer(), _animated_values()
    active, selected = layer.objects.active, list(layer.objects.selected)
    modes = {each: each.mode for each in layer.objects if each.mode != "OBJECT"}
    try:
        yield
    finally:
        for mode in set(modes.values()):
            _set_mode([each for each in modes if modes[each] == mode != each.mode], mode)
        _select_only(layer, selected)
        layer.objects.active = active
        _restore_values(values)


@contextmanager
def showing_pose(armature: Object) -> Iterator[None]:
    """Leave Edit Mode and Rest Position for a while, since Blender evaluates no pose in either."""
    with ExitStack() as undo:
        data = getattr(armature, "data", None)  # the caller may not have checked its type yet
        if data and getattr(data, "is_editmode", False):
            undo.enter_context(_outside_edit_mode(data))
        if data and getattr(data, "pose_position", None) == "REST":
            data.pose_position = "POSE"
            undo.callback(setattr, data, "pose_position", "REST")
        yield


def _animated_values() -> dict[ID, Values]:
    """The current value of every keyed or driven property in the file.

    Driven ones matter on hidden objects, whose drivers Blender does not run again afterwards.
    """
    values = {}
    for block in _animated_blocks():
        driven = {curve.data_path for curve in driver_curves(block)}
        values[block] = read_values(block, keyed_paths(block) | driven)
    return values


def _restore_values(values: dict[ID, Values]) -> None:
    """Let Blender evaluate any pending animation, then write these values over the result."""
    view_layer().update()
    for block, saved in values.items():
        write_values(block, saved)
    view_layer().update()  # for drivers and matrices; free if nothing was written


def _animated_blocks() -> list[ID]:
    """Every data-block with animation data, and the node trees embedded in materials and such."""
    kinds = [p.identifier for p in bpy.data.bl_rna.properties if p.type == "COLLECTION"]
    blocks = [block for kind in kinds for block in getattr(bpy.data, kind)]
    trees = [getattr(block, "node_tree", None) for block in blocks]
    return [block for block in blocks + trees if getattr(block, "animation_data", None)]


def _select_only(layer: ViewLayer, objects: list[Object]) -> None:
    """Select exactly these objects in the view layer."""
    for other in set(layer.objects.selected).symmetric_difference(objects):
        other.select_set(other in objects, view_layer=layer)


@contextmanager
def _outside_edit_mode(data: ID) -> Iterator[None]:
    """Take the objects that use `data`, and all in the view layer, out of Edit Mode for a while.

    Blender leaves Edit Mode on all objects at once, but enters it on the selected ones, which need
    not be the same. So each is switched by itself, with nothing selected.
    """
    in_layer = set(view_layer().objects)
    editing = [
        other
        for other in bpy.data.objects
        if other.mode == "EDIT" and (other in in_layer or other.data == data)
    ]
    try:
        _set_mode(editing, "OBJECT")
        yield
    finally:
        _set_mode(editing, "EDIT")


def _set_mode(objects: list[Object], mode: Any) -> None:
    """Set the mode of exactly these objects, and keep the selection and unkeyed changes."""
    layer = view_layer()
    with ExitStack() as undo:
        undo.callback(_restore_values, _animated_values())
        undo.callback(setattr, layer.objects, "active", layer.objects.active)
        undo.callback(_select_only, layer, list(layer.objects.selected))
        _select_only(layer, [])
        for each in objects:
            with _as_active_object(each):
                bpy.ops.object.mode_set(mode=mode)


@contextmanager
def _as_active_object(target: Object) -> Iterator[None]:
    """Make an object the one that operators act on, even if it is disabled or in another scene.

    Blender 4.5 can crash if an operator runs under `temp_override` while another Python thread is
    busy, such as that of a job that was just cancelled. So the context is overridden only where
    nothing else works: in a library's scene, or if the caller has overridden the active object.
    """
    with ExitStack() as undo:
        if target not in set(view_layer().objects):
            if current_scene().library:  # no object can be added to such a scene
                spare = bpy.data.scenes.new("Edit Mode")
                undo.callback(bpy.data.scenes.remove, spare)
                override = bpy.context.temp_override(scene=spare, view_layer=spare.view_layers[0])
                undo.enter_context(override)
            collection = current_scene().collection
            collection.objects.link(target)
            undo.callback(collection.objects.unlink, target)
        if target.hide_viewport:
            target.hide_viewport = False
            undo.callback(setattr, target, "hide_viewport", True)
        view_layer().objects.active = target
        if bpy.context.active_object != target:
            undo.enter_context(bpy.context.temp_override(active_object=target, object=target))
        yield
