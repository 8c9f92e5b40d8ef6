"""Typed access to the running Blender and its data.

The `bpy` stubs call every pointer optional, and give an object's `data` every type that it could
have. These accessors state the type that we rely on, so that mypy can check the code behind them.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import bpy
import numpy as np
from bpy.types import ID, Action, AnimData, Armature, FCurve, Mesh, Object, PoseBone, Scene
from numpy.typing import DTypeLike, NDArray

from ..motion.arrays import Floats

_Block = TypeVar("_Block", bound=ID)


@cache
def executable() -> str | None:
    """The path of the running Blender program, or None when `bpy` is a Python module."""
    if getattr(bpy.app, "module", False):
        return None
    return bpy.app.binary_path or None


def may_go_online() -> bool:
    """Whether Blender's "Allow Online Access" preference is on."""
    return bpy.app.online_access


def runs_scripts() -> bool:
    """Whether the user lets the open file run its Python drivers."""
    preferences = bpy.context.preferences
    allowed = preferences and preferences.filepaths.use_scripts_auto_execute
    return bool(allowed and not bpy.app.autoexec_fail)


def open_file() -> Path | None:
    """The path of the open .blend, or None if it has never been saved."""
    return Path(bpy.data.filepath) if bpy.data.filepath else None


def files_in_use() -> list[Path]:
    """The open .blend, and every library, image, sound, font and cache that it refers to."""
    paths = (bpy.data.filepath, *bpy.utils.blend_paths(absolute=True))
    return [Path(os.path.normpath(path)) for path in paths if path]


def current_scene() -> Scene:
    return cast(Scene, bpy.context.scene)


def view_layer() -> bpy.types.ViewLayer:
    """The current scene's active view layer."""
    return cast(bpy.types.ViewLayer, bpy.context.view_layer)


def scene_armatures() -> list[Object]:
    """The current scene's armature objects."""
    return [each for each in current_scene().objects if each.pose]


def armature_data(armature: Object) -> Armature:
    """An armature object's data-block, which holds the bones' rest pose."""
    return cast(Armature, armature.data)


def mesh_data(mesh: Object) -> Mesh:
    """A mesh object's data-block, without its modifiers."""
    return cast(Mesh, mesh.data)


def pose_bones(armature: Object) -> bpy.types.bpy_prop_collection[PoseBone]:
    return cast(bpy.types.Pose, armature.pose).bones


def ensure_animation_data(owner: Object) -> AnimData:
    """The object's animation data, created if it has none."""
    return cast(AnimData, owner.animation_data or owner.animation_data_create())


def active_action(owner: Object) -> Action | None:
    """The action that the object plays. In NLA tweak mode, that of the tweaked strip."""
    return owner.animation_data.action if owner.animation_data else None


def nla_tracks(owner: ID) -> list[bpy.types.NlaTrack]:
    """The data-block's NLA tracks, bottom first. Empty if it has no animation data."""
    animation = getattr(owner, "animation_data", None)
    return list(animation.nla_tracks) if animation else []


def driver_curves(owner: ID) -> list[FCurve]:
    """The F-curves of the data-block's drivers, muted ones included."""
    animation = getattr(owner, "animation_data", None)
    return list(animation.drivers) if animation else []


def driver_of(curve: FCurve) -> bpy.types.Driver:
    """The driver behind one of the `driver_curves`."""
    return cast(bpy.types.Driver, curve.driver)


def add_armature_modifier(mesh: Object, armature: Object, name: str) -> bpy.types.ArmatureModifier:
    modifier = cast(bpy.types.ArmatureModifier, mesh.modifiers.new(name, "ARMATURE"))
    modifier.object = armature
    return modifier


def ik_constraints(bone: PoseBone) -> list[bpy.types.KinematicConstraint]:
    return [c for c in bone.constraints if isinstance(c, bpy.types.KinematicConstraint)]


def subtarget(constraint: bpy.types.Constraint, armature: Object) -> str:
    """The name of the bone of this armature that a constraint targets, or "" if there is none."""
    holder: object = constraint
    if isinstance(constraint, bpy.types.ArmatureConstraint) and constraint.targets:
        holder = max(constraint.targets, key=lambda target: target.weight)
    return getattr(holder, "subtarget", "") if getattr(holder, "target", None) == armature else ""


def evaluated(original: Object) -> Object:
    """The object as the viewport shows it now, with animation, constraints and modifiers."""
    return original.evaluated_get(bpy.context.evaluated_depsgraph_get())


@contextmanager
def as_mesh(source: Object) -> Iterator[Mesh]:
    """The geometry of a mesh or curve object as a temporary mesh, in the object's space."""
    try:
        yield cast(Mesh, source.to_mesh())
    finally:
        source.to_mesh_clear()


def copy_of(block: _Block) -> _Block:
    """A new data-block in the open file that is a copy of this one."""
    return cast(_Block, block.copy())


def world_matrix(owner: Object) -> Floats:
    """The matrix (4, 4) from the object's space to the scene's."""
    return np.array(owner.matrix_world)


def read_array(
    items: bpy.types.bpy_prop_collection[Any], name: str, width: int, dtype: DTypeLike = np.float32
) -> NDArray[Any]:
    """One property of every item in a collection, read in bulk, as (items, width)."""
    flat = np.empty(len(items) * width, dtype)
    items.foreach_get(name, flat)
    return flat.reshape(-1, width)


def read_matrices(items: bpy.types.bpy_prop_collection[Any], name: str) -> Floats:
    """A matrix property of every item in a collection, as (items, 4, 4)."""
    columns_first = read_array(items, name, 16).reshape(-1, 4, 4)
    return columns_first.swapaxes(1, 2).astype(float)
