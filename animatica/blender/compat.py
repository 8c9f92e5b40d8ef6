"""Everything that differs between Blender 4.2 and 5.x. Nothing else checks a version.

Since 4.4 an action keeps its F-curves in slots, one for each data-block that it animates. Before
that, an action is treated as having one slot, which is None and has the name "". The stubs know
only the newest Blender, so arguments whose attributes depend on the version are typed `Any`.
"""

import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Action, FCurve, Object, PoseBone

from .access import armature_data, pose_bones

HAS_SLOTS = bpy.app.version >= (4, 4)
READS_ASCII_FBX = bpy.app.version >= (4, 5)
ROTATES_VIDEO = bpy.app.version >= (4, 4)  # as a phone's file asks
HAS_USD: bool = bpy.app.build_options.usd  # type: ignore[attr-defined]

Slot = Any  # an `ActionSlot`, or None


def slots(action: Any) -> list[Slot]:
    """The action's slots that can animate an object."""
    if not HAS_SLOTS:
        # An action that was never assigned, as an FBX's later takes, has no kind of owner yet.
        for_objects = action.id_root in ("OBJECT", "UNSPECIFIED", "")
        return [None] if for_objects or not action.fcurves else []
    return [slot for slot in action.slots if slot.target_id_type in ("OBJECT", "UNSPECIFIED")]


def slot_of(player: Any) -> Slot:
    """The slot that an `AnimData` or an NLA strip plays."""
    return player.action_slot if HAS_SLOTS else None


def assigned_slot(animation: Any) -> Slot:
    """The slot that an `AnimData` plays, or will play again once it leaves NLA tweak mode."""
    if not (HAS_SLOTS and animation.use_tweak_mode):
        return slot_of(animation)
    action, handle = animation.action_tweak_storage, animation.action_slot_handle_tweak_storage
    return next((s for s in action.slots if s.handle == handle), None) if action else None


def slot_name(slot: Slot) -> str:
    """The slot's identifier, such as "OBArmature", or "" for no slot."""
    return slot.identifier if slot else ""


def assign(player: Any, action: Action | None, slot: str) -> None:
    """Make an `AnimData` or an NLA strip play an action through the slot of that name."""
    player.action = action
    if HAS_SLOTS and action:
        player.action_slot = next((s for s in slots(action) if s.identifier == slot), None)


def last_slot(animation: Any) -> str | None:
    """The slot name that Blender remembers, and looks for in the next action that is assigned."""
    return animation.last_slot_identifier if HAS_SLOTS and animation else None


def set_last_slot(animation: Any, name: str | None) -> None:
    """Set the slot name that Blender looks for in the next action. None changes nothing."""
    if HAS_SLOTS and name is not None:
        animation.last_slot_identifier = name


def curves(action: Any, slot: Slot) -> Sequence[FCurve]:
    """The F-curves of one slot of an action; empty if it has none."""
    if not HAS_SLOTS:
        return action.fcurves
    if slot and action.layers and action.layers[0].strips:
        bag = action.layers[0].strips[0].channelbag(slot)
        if bag:
            return bag.fcurves
    return ()


def all_curves(action: Any) -> list[FCurve]:
    """The F-curves of all an action's slots, also those for shape keys and materials."""
    return [
        curve for slot in (action.slots if HAS_SLOTS else [None]) for curve in curves(action, slot)
    ]


def keep_one_slot(action: Any, slot: str, owner: Object) -> Slot:
    """Remove all but the named slot, or else make one for `owner`. Returns it, ready for curves."""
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


def new_curve(action: Any, slot: Slot, path: str, index: int, group: str) -> FCurve:
    """Add an empty F-curve for one component of a property, in the channel group of that name."""
    if not HAS_SLOTS:
        return action.fcurves.new(path, index=index, action_group=group)
    bag = action.layers[0].strips[0].channelbag(slot)
    curve = bag.fcurves.new(path, index=index)
    curve.group = bag.groups.get(group) or bag.groups.new(group)
    return curve


def is_hidden(pose_bone: PoseBone) -> bool:
    """Whether the bone is hidden in Pose Mode, by itself or with all its bone collections."""
    bone = pose_bone.bone
    in_view = not bone.collections or any(c.is_visible_effectively for c in bone.collections)
    return not in_view or getattr(pose_bone, "hide", bone.hide)


def select_only(armature: Object, names: list[str]) -> None:
    """Select exactly these bones, and make the first active."""
    for pose_bone in pose_bones(armature):
        holder: Any = pose_bone if bpy.app.version >= (5, 0) else pose_bone.bone
        holder.select = pose_bone.name in names
    bones = armature_data(armature).bones
    bones.active = bones.get(names[0])


def drop_stale_copy(scene: Any, name: str) -> None:
    """Delete the second copy of an add-on's settings that Blender 5 makes of an older file's.

    The copy counts as a user of the actions that it points to.
    """
    if bpy.app.version >= (5, 0) and name in scene:
        del scene[name]


def usd_rate(path: Path) -> float | None:
    """A USD file's frames per second, which the importer leaves out. None without `pxr`."""
    if not has_pxr():
        return None
    from pxr import Usd

    return Usd.Stage.Open(str(path)).GetTimeCodesPerSecond()


def usd_dependencies(path: Path) -> list[Path]:
    """The layers and textures that a USD file refers to, however indirectly. Needs `pxr`."""
    if not has_pxr():
        return []
    from pxr import UsdUtils

    layers, assets, _ = UsdUtils.ComputeAllDependencies(str(path))
    return [Path(name) for name in (*(layer.realPath for layer in layers), *assets) if name]


def usdz_writer(path: Path) -> Any:
    """A context manager that writes a new .usdz package. Blender 5's USD has moved it to `Sdf`."""
    from pxr import Sdf, Usd

    return (Sdf if hasattr(Sdf, "ZipFileWriter") else Usd).ZipFileWriter.CreateNew(str(path))


def has_pxr() -> bool:
    """Whether USD's own Python modules can be imported. The 4.2 wheel hides them."""
    if hasattr(bpy.utils, "expose_bundled_modules"):
        bpy.utils.expose_bundled_modules()
    return importlib.util.find_spec("pxr") is not None


def choose_png(image_settings: Any) -> None:
    """Have renders saved as quickly written PNGs. Since 5.0, the kind of medium is chosen first."""
    if hasattr(image_settings, "media_type"):
        image_settings.media_type = "IMAGE"
    image_settings.file_format, image_settings.compression = "PNG", 0
