"""Saves and restores the user's scene state. Sampling, baking and the operators all go through it.

The hard part is unkeyed changes: values that differ from what their F-curves give. Blender
overwrites them whenever it evaluates the animation again, which it does on a change of frame,
mode, action or NLA setting. So each restore sets those back first, lets Blender evaluate, and only
then writes the saved values.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields
from typing import Any

import bpy
from bpy.types import ID, Action, Object, Scene, ViewLayer

from . import compat
from .playback import Playback, active_curves, alone, keyed_paths, plays_alone, touched_by
from .values import Values, read_values, write_values


@dataclass(frozen=True)
class SavedPlayback(Playback):
    """What an object played, with the values that its animated properties had on `frame`."""

    frame: float | None = None
    had_animation_data: bool = True
    last_slot: str | None = None

    @classmethod
    def save(cls, owner: Object, paths: Iterable[str] = ()) -> "SavedPlayback":
        """`paths` are further properties to save: those that are about to be set or keyed."""
        animation = owner.animation_data
        values = read_values(owner, keyed_paths(owner).union(paths))
        return cls(
            **vars(Playback.of(owner)) | {"values": values},
            frame=_current_frame(),
            had_animation_data=animation is not None,
            last_slot=compat.last_slot(animation),
        )

    def restore(self, owner: Object) -> None:
        """Play it again. Unkeyed changes to keyed properties return only on their own frame."""
        self.apply(owner)
        animation = owner.animation_data
        if self.action is None:
            compat.set_last_slot(animation, self.last_slot)
            if not (self.had_animation_data or animation.drivers or animation.nla_tracks):
                owner.animation_data_clear()
        _restore_values({owner: self.values} if self.frame == _current_frame() else {})

    def to_json(self) -> str:
        """Everything but the action, which a .blend must hold by a pointer."""
        names = [field.name for field in fields(self) if field.name != "action"]
        return json.dumps({name: getattr(self, name) for name in names})

    @classmethod
    def from_json(cls, action: Action | None, text: str) -> "SavedPlayback":
        """Fields that an older release did not store get their defaults."""
        return cls(action, **json.loads(text))


@contextmanager
def swapped(owner: Object, playback: Playback) -> Iterator[None]:
    """Play something else on an object, then restore what it played and its unkeyed changes."""
    saved = SavedPlayback.save(owner, touched_by(playback))
    playback.apply(owner)
    try:
        yield
    finally:
        saved.restore(owner)


@contextmanager
def playing(armature: Object, action: Action | None) -> Iterator[None]:
    """Play one action alone for a while. With None, whatever plays now goes on playing."""
    is_active = action == getattr(armature.animation_data, "action", None)
    if action is None or (is_active and plays_alone(armature) and active_curves(armature)):
        yield
    else:
        with swapped(armature, alone(armature, action)):
            yield


@contextmanager
def preserved(scene: Scene) -> Iterator[None]:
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


@contextmanager
def posed(armature: Object) -> Iterator[None]:
    """Leave Edit Mode and Rest Position for a while, since Blender evaluates no pose in either."""
    with ExitStack() as undo:
        data: Any = getattr(armature, "data", None)
        if getattr(data, "is_editmode", False):
            undo.enter_context(_outside_edit_mode(data))
        if getattr(data, "pose_position", None) == "REST":
            data.pose_position = "POSE"
            undo.callback(setattr, data, "pose_position", "REST")
        yield


def _current_frame() -> float:
    scene = bpy.context.scene
    return scene.frame_current + scene.frame_subframe


def _animated_values() -> dict[ID, Values]:
    """The present value of every keyed or driven property in the file.

    Driven ones matter on hidden objects, whose drivers Blender does not run again afterwards.
    """
    values = {}
    for block in _animated_blocks():
        driven = {curve.data_path for curve in block.animation_data.drivers}
        values[block] = read_values(block, keyed_paths(block) | driven)
    return values


def _restore_values(values: dict[ID, Values]) -> None:
    """Let Blender evaluate any pending animation, then write these values over the result."""
    bpy.context.view_layer.update()
    for block, saved in values.items():
        write_values(block, saved)
    bpy.context.view_layer.update()  # for drivers and matrices; free if nothing was written


def _animated_blocks() -> list[ID]:
    """Every data-block with animation data, and the node trees embedded in materials and such."""
    kinds = [p.identifier for p in bpy.data.bl_rna.properties if p.type == "COLLECTION"]
    blocks = [block for kind in kinds for block in getattr(bpy.data, kind)]
    trees = [getattr(block, "node_tree", None) for block in blocks]
    return [block for block in blocks + trees if getattr(block, "animation_data", None)]


def _select_only(layer: ViewLayer, objects: list[Object]) -> None:
    for other in set(layer.objects.selected).symmetric_difference(objects):
        other.select_set(other in objects, view_layer=layer)


@contextmanager
def _outside_edit_mode(data: ID) -> Iterator[None]:
    """Take every object that is edited along with `data` out of Edit Mode, and back in afterwards.

    Blender leaves Edit Mode on all objects at once, but enters it on the selected ones, which need
    not be the same. So each is switched by itself, with nothing selected.
    """
    layers = [bpy.context.view_layer, *(v for scene in bpy.data.scenes for v in scene.view_layers)]
    for layer in layers:
        editing = [other for other in layer.objects if other.mode == "EDIT"]
        if any(other.data == data for other in editing):
            break
    else:
        editing = []
    try:
        _set_mode(layer, editing, "OBJECT")
        yield
    finally:
        _set_mode(layer, editing, "EDIT")


def _set_mode(layer: ViewLayer, objects: list[Object], mode: str) -> None:
    """Set the mode of exactly these objects, and keep the selection and unkeyed changes."""
    with ExitStack() as undo:
        undo.callback(_restore_values, _animated_values())
        undo.callback(setattr, layer.objects, "active", layer.objects.active)
        undo.callback(_select_only, layer, list(layer.objects.selected))
        _select_only(layer, [])
        for each in objects:
            if each.hide_viewport:  # the operator refuses a disabled object
                each.hide_viewport = False
                undo.callback(setattr, each, "hide_viewport", True)
            layer.objects.active = each
            with bpy.context.temp_override(
                scene=layer.id_data, view_layer=layer, active_object=each, object=each
            ):
                bpy.ops.object.mode_set(mode=mode)
