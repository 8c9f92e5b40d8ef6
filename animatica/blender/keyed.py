"""The pose of a plainly keyed rig, worked out from its curves without evaluating the scene.

That equals Blender's evaluation only if nothing but the keys has a say, so `read_keyed` gives None
at the first sign of anything else: a constraint, a driver, the NLA, a handler, a path it does not
know. Callers also check a few frames against Blender.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from bpy.types import Object

from ..motion import kinematics, matrices, quat
from ..motion.arrays import Floats
from . import channels, curves
from .influences import has_frame_handlers
from .playback import active_curves, plays_alone
from .rig import Rig
from .values import TRANSFORM_AT_REST, bone_in, bone_path

_NO_DELTA = {
    "delta_location": (0.0, 0.0, 0.0),
    "delta_rotation_euler": (0.0, 0.0, 0.0),
    "delta_rotation_quaternion": (1.0, 0.0, 0.0, 0.0),
    "delta_scale": (1.0, 1.0, 1.0),
}
_UNSCALED = 2e-5  # importers leave this much noise in scales of 1


@dataclass(frozen=True)
class Transforms:
    """The location, rotation and scale channels (N, 10, T) of several bones, or of an object."""

    values: Floats
    modes: list[str]

    def moving_parts(self, frames: Any) -> tuple[Floats, Floats]:
        """Locations (N, t, 3) and quaternions (N, t, 4)."""
        values = self.values[:, :7][..., frames].astype(float).swapaxes(1, 2)
        if len(set(self.modes)) == 1:
            turns = channels.to_quat(values[..., 3:7], self.modes[0])
        else:
            turns = np.array(
                [channels.to_quat(v[:, 3:7], m) for v, m in zip(values, self.modes, strict=True)]
            )
        return values[..., :3], turns

    def matrices(self, frames: Any) -> Floats:
        return matrices.compose(
            *self.moving_parts(frames), self.values[:, 7:][..., frames].swapaxes(1, 2)
        )


@dataclass(frozen=True)
class Keyed:
    """Some bones' channels and the object's world matrices (T, 4, 4), at each of T times."""

    rig: Rig
    bones: list[int]  # parents first
    transforms: Transforms
    placements: Floats

    @cached_property
    def is_rigid(self) -> bool:
        """Whether no bone is scaled or has an inheritance switch off, so that `moves` holds."""
        scales = self.transforms.values[:, 7:]
        unscaled = max(scales.max() - 1, 1 - scales.min()) < _UNSCALED
        unscaled = unscaled and (self.rig.rest_scales == 1).all()
        return bool(unscaled and self.rig.inherits_all[self.bones].all())

    def moves(
        self, frames: Any, first: Floats, since: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """A rigid rig's positions (t, bones, 3) and turns from rest (t, bones, 4), matrix-free.

        `first` (4, 4) places the rest pose, and `since` (t, 4, 4) moves it on rigidly.
        """
        rest = first @ self.rig.rest[self.bones]
        row = {bone: i for i, bone in enumerate(self.bones)}
        parents = np.array([row.get(self.rig.parents[bone], -1) for bone in self.bones])
        tops = parents < 0
        locations, rotations = self.transforms.moving_parts(frames)
        # A turn about a bone's own axes is the same turn about those axes as the world sees them.
        rotations[..., :3] = rotations[..., :3] @ quat.to_matrix(
            matrices.orientation(rest)
        ).swapaxes(1, 2)
        axes = rest[:, :3, :3] * ~self.rig.connected[self.bones, None, None]
        heads = rest[:, :3, 3]
        offsets = (
            locations @ axes.swapaxes(1, 2) + (heads - heads[parents] * ~tops[:, None])[:, None]
        )
        if since is not None:
            offsets[tops] = matrices.apply(since, offsets[tops])
            rotations[tops] = quat.mul(matrices.orientation(since), rotations[tops])
        return kinematics.forward(
            parents.tolist(), rotations.swapaxes(0, 1), offsets.swapaxes(0, 1)
        )

    def poses(self, armature: Object, frames: Any) -> Floats:
        """The bones' matrices (t, bones, 4, 4) in the armature's space."""
        poses = self.transforms.matrices(frames)
        row = {bone: i for i, bone in enumerate(self.bones)}
        for i, bone in enumerate(self.bones):
            parent = self.rig.parents[bone]
            above = poses[row[parent]] if parent >= 0 else None
            poses[i] = self.rig.to_pose(armature, bone, poses[i], above)
        return poses.swapaxes(0, 1)


def read_keyed(armature: Object, rig: Rig, wanted: list[int], times: Floats) -> Keyed | None:
    """`wanted` and their ancestors at `times` (action frames), or None if keys are not all."""
    bones = rig.lineage(wanted)
    if has_frame_handlers() or _is_animated(armature.data) or rig.constrained[bones].any():
        return None
    # An IK chain moves the constrained bone's ancestors, which may be ours though it is not.
    for bone in np.flatnonzero(rig.constrained):
        if any(c.type in ("IK", "SPLINE_IK") for c in armature.pose.bones[bone].constraints):
            return None
    by_path = _transform_curves(armature, rig)
    placements = None if by_path is None else _placements(armature, by_path, times)
    if by_path is None or placements is None:
        return None
    posed = armature.pose.bones
    owners = [(bone_path(rig.names[bone]) + ".", posed[bone]) for bone in bones]
    return Keyed(rig, bones, read_transforms(owners, by_path, times), placements)


def read_transforms(
    owners: Sequence[tuple[str, Any]], by_path: dict[str, list[Any]], times: Floats
) -> Transforms:
    """The channels of bones or objects, given with their path prefix: keyed, else as they stand."""
    values = np.zeros((len(owners), 10, len(times)), np.float32)
    standing = np.zeros((len(owners), 10), np.float32)
    modes = [owner.rotation_mode for _, owner in owners]
    rows, keyed = [], []
    for number, (prefix, owner) in enumerate(owners):
        for channel, row in (
            ("location", 0),
            (channels.rotation_channel(modes[number]), 3),
            ("scale", 7),
        ):
            size = len(TRANSFORM_AT_REST[channel])
            found = [
                curve for curve in by_path.get(prefix + channel, ()) if curve.array_index < size
            ]
            if len(found) < size:
                standing[number, row : row + size] = getattr(owner, channel)
            rows += [number * 10 + row + curve.array_index for curve in found]
            keyed += found
    values[:] = standing[..., None]
    values.reshape(-1, len(times))[rows] = curves.evaluate(keyed, times)
    return Transforms(values, modes)


def playing_curves(owner: Object) -> dict[str, list[Any]]:
    by_path = defaultdict(list)
    for curve in active_curves(owner):
        if curves.plays(curve):
            by_path[curve.data_path].append(curve)
    return by_path


def _is_animated(owner: Any) -> bool:
    animation = owner.animation_data
    return bool(animation and (animation.action or animation.drivers or animation.nla_tracks))


def _transform_curves(owner: Object, rig: Rig | None) -> dict[str, list[Any]] | None:
    """The owner's curves by path, if transforms are all that its animation can change."""
    if not plays_alone(owner) or (owner.animation_data and owner.animation_data.drivers):
        return None
    by_path = playing_curves(owner)
    for path in by_path:
        holder, _, channel = path.rpartition(".")
        if channel in TRANSFORM_AT_REST and (not holder or holder.startswith('pose.bones["')):
            continue
        # With no driver to read them, custom properties move nothing; nor do absent bones.
        absent = rig is not None and bone_in(path) not in (None, *rig.names)
        if not (path.endswith('"]') or channel.startswith(("bbone_", "hide_")) or absent):
            return None
    return by_path


def _placements(owner: Object, by_path: dict[str, list[Any]], times: Floats) -> Floats | None:
    """World matrices (T, 4, 4) of an object that only keys, its own or its parents', move."""
    if owner.constraints or owner.rigid_body:
        return None
    if not any(channel in by_path for channel in TRANSFORM_AT_REST):
        local = np.broadcast_to(np.array(owner.matrix_basis), (len(times), 4, 4))
    elif all(tuple(getattr(owner, name)) == rest for name, rest in _NO_DELTA.items()):
        local = read_transforms([("", owner)], by_path, times).matrices(slice(None))[0]
    else:
        return None
    parent = owner.parent
    if parent is None:
        return local
    if owner.parent_type != "OBJECT" or parent.type == "CURVE":
        return None
    parent_curves = _transform_curves(parent, None)
    above = None if parent_curves is None else _placements(parent, parent_curves, times)
    return None if above is None else above @ np.array(owner.matrix_parent_inverse) @ local
