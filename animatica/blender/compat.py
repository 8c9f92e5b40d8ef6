"""Everything that differs between Blender 4.2 and 5.x. Nothing else checks a version."""

import importlib.util
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Action, Bone, FCurve, Object, PoseBone

HAS_SLOTS = bpy.app.version >= (4, 4)
READS_ASCII_FBX = bpy.app.version >= (4, 5)


def slots(action: Any) -> list[Any]:
    """The action's slots that can animate an object. Before 4.4 it is as if there were one."""
    if not HAS_SLOTS:
        # An action that was never assigned, as an FBX's later takes, has no kind of owner yet.
        for_objects = action.id_root in ("OBJECT", "UNSPECIFIED", "")
        return [None] if for_objects or not action.fcurves else []
    return [slot for slot in action.slots if slot.target_id_type in ("OBJECT", "UNSPECIFIED")]


def slot_of(player: Any) -> Any:
    """The slot that an `AnimData` or an NLA strip plays."""
    return player.action_slot if HAS_SLOTS else None


def assigned_slot(animation: Any) -> Any:
    """As `slot_of`, but in NLA tweak mode the slot of the action that is set aside."""
    if not (HAS_SLOTS and animation.use_tweak_mode):
        return slot_of(animation)
    action, handle = animation.action_tweak_storage, animation.action_slot_handle_tweak_storage
    return next((s for s in action.slots if s.handle == handle), None) if action else None


def slot_name(slot: Any) -> str:
    return slot.identifier if slot else ""


def assign(animation: Any, action: Action | None, slot: str) -> None:
    """Play an action through the slot of that name. With no slot bound, nothing would move."""
    animation.action = action
    if HAS_SLOTS and action:
        animation.action_slot = next((s for s in slots(action) if s.identifier == slot), None)


def last_slot(animation: Any) -> str | None:
    """The slot name that Blender remembers, and looks for in the next action that is assigned."""
    return animation.last_slot_identifier if HAS_SLOTS and animation else None


def set_last_slot(animation: Any, name: str | None) -> None:
    if HAS_SLOTS and name is not None:
        animation.last_slot_identifier = name


def curves(action: Any, slot: Any) -> Any:
    """The F-curves of one slot; empty if it has none."""
    if not HAS_SLOTS:
        return action.fcurves
    if slot and action.layers and action.layers[0].strips:
        bag = action.layers[0].strips[0].channelbag(slot)
        if bag:
            return bag.fcurves
    return ()


def prepare(action: Any, slot: str, owner: Object) -> Any:
    """Leave the action with that one slot, made if need be, ready for curves. Returns the slot."""
    if not HAS_SLOTS:
        action.id_root = "OBJECT"
        return None
    for other in [s.identifier for s in action.slots if s.identifier != slot]:
        action.slots.remove(action.slots[other])
    kept = action.slots[0] if action.slots else action.slots.new("OBJECT", owner.name)
    layer = action.layers[0] if action.layers else action.layers.new("Layer")
    strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
    strip.channelbag(kept, ensure=True)
    return kept


def new_curve(action: Any, slot: Any, path: str, index: int, group: str) -> FCurve:
    if not HAS_SLOTS:
        return action.fcurves.new(path, index=index, action_group=group)
    bag = action.layers[0].strips[0].channelbag(slot)
    curve = bag.fcurves.new(path, index=index)
    curve.group = bag.groups.get(group) or bag.groups.new(group)
    return curve


def is_hidden(pose_bone: PoseBone) -> bool:
    bone: Bone = pose_bone.bone
    in_view = not bone.collections or any(c.is_visible_effectively for c in bone.collections)
    return not in_view or getattr(pose_bone, "hide", bone.hide)


def _has_pxr() -> bool:
    """Whether USD's own Python modules can be imported. The 4.2 wheel hides them."""
    getattr(bpy.utils, "expose_bundled_modules", bool)()
    return importlib.util.find_spec("pxr") is not None


def usd_rate(path: Path) -> float | None:
    """A USD file's frame rate, which the importer leaves out. None without `pxr`."""
    if not _has_pxr():
        return None
    from pxr import Usd

    return Usd.Stage.Open(str(path)).GetTimeCodesPerSecond()


def usd_dependencies(path: Path) -> list[Path]:
    """The layers and textures that a USD file refers to, however indirectly. Needs `pxr`."""
    if not _has_pxr():
        return []
    from pxr import UsdUtils

    layers, assets, _ = UsdUtils.ComputeAllDependencies(str(path))
    return [Path(name) for name in (*(layer.realPath for layer in layers), *assets) if name]


def select_only(armature: Object, names: list[str]) -> None:
    """Select these bones, and make the first active."""
    for pose_bone in armature.pose.bones:
        holder: Any = pose_bone if bpy.app.version >= (5, 0) else pose_bone.bone
        holder.select = pose_bone.name in names
    armature.data.bones.active = armature.data.bones.get(names[0])


def drop_stale_copy(scene: Any, name: str) -> None:
    """Blender 5 opens an older file with an add-on's settings twice, and the copy holds users."""
    if bpy.app.version >= (5, 0) and name in scene:
        del scene[name]
