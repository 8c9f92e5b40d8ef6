"""Forward kinematics of a rig that only its keys move, without evaluating the scene.

That equals Blender's evaluation only if nothing else affects the pose, so `read_keyed` gives None
at the first sign of anything else: a constraint, a driver, the NLA, a handler, a path it does not
know. Callers also check a few frames against Blender.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from bpy.types import FCurve, Object, PoseBone

from ...motion import kinematics, matrices, quat
from ...motion.arrays import Floats
from ..access import armature_data, driver_curves, pose_bones
from ..rig import ArmatureRig
from ..scene import channels, evaluation, fcurves
from ..scene.channels import TRANSFORM_AT_REST, bone_name_in, bone_path
from ..scene.playback import active_curves, plays_only_its_action

FrameIndices = slice | list[int]
_CurvesByPath = dict[str, list[FCurve]]

ALL_FRAMES = slice(None)
_NO_DELTA = {
    "delta_location": (0.0, 0.0, 0.0),
    "delta_rotation_euler": (0.0, 0.0, 0.0),
    "delta_rotation_quaternion": (1.0, 0.0, 0.0, 0.0),
    "delta_scale": (1.0, 1.0, 1.0),
}
_SCALE_NOISE = 2e-5  # importers leave this much noise in scales of 1
_LOCATION, _ROTATION, _SCALE, _ROWS = 0, 3, 7, 10  # where each starts in `TransformChannels.values`


@dataclass(frozen=True)
class TransformChannels:
    """The location, rotation and scale channels (N, 10, T) of N bones, or of one object."""

    values: Floats
    rotation_modes: list[str]

    def locations_and_rotations(self, frames: FrameIndices) -> tuple[Floats, Floats]:
        """Local locations (N, t, 3) and quaternions (N, t, 4) on some of the frames."""
        values = self.values[:, :_SCALE][..., frames].astype(float).swapaxes(1, 2)
        locations, rotations = values[..., :_ROTATION], values[..., _ROTATION:]
        if len(set(self.rotation_modes)) == 1:
            return locations, channels.to_quat(rotations, self.rotation_modes[0])
        return locations, np.array(list(map(channels.to_quat, rotations, self.rotation_modes)))

    def of(self, row: int) -> tuple[Floats, Floats, Floats]:
        """One bone's locations (T, 3), quaternions (T, 4) and scales (T, 3)."""
        values = self.values[row].T.astype(float)
        rotations = channels.to_quat(values[:, _ROTATION:_SCALE], self.rotation_modes[row])
        return values[:, :_ROTATION], rotations, values[:, _SCALE:]

    def basis_matrices(self, frames: FrameIndices) -> Floats:
        """The channels as matrices (N, t, 4, 4), on some of the frames."""
        scales = self.values[:, _SCALE:][..., frames].swapaxes(1, 2)
        return matrices.compose(*self.locations_and_rotations(frames), scales)


@dataclass(frozen=True)
class KeyedRig:
    """Some bones' channels and the object's world matrices (T, 4, 4), on each of T frames."""

    rig: ArmatureRig
    bones: list[int]  # parents first
    transforms: TransformChannels
    world_matrices: Floats

    @cached_property
    def is_rigid(self) -> bool:
        """Whether no bone is scaled or has an inheritance switch off, as `rigid_poses` needs."""
        scales = self.transforms.values[:, _SCALE:]
        unscaled = max(scales.max() - 1, 1 - scales.min()) < _SCALE_NOISE
        unscaled = unscaled and (self.rig.rest_scales == 1).all()
        return bool(unscaled and self.rig.inherits_all[self.bones].all())

    def rigid_poses(
        self, frames: FrameIndices, placement: Floats, object_motion: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """A rigid rig's positions (t, bones, 3) and rotations from rest (t, bones, 4).

        `placement` (4, 4) takes the rest pose into the result's space, and `object_motion`
        (t, 4, 4) moves it on rigidly from there. This is quicker than `pose_matrices`.
        """
        rest = placement @ self.rig.rest[self.bones]
        row_of = {bone: row for row, bone in enumerate(self.bones)}
        parents = np.array([row_of.get(self.rig.parents[bone], -1) for bone in self.bones])
        roots = parents < 0
        locations, rotations = self.transforms.locations_and_rotations(frames)
        # To express a rotation about the bone's axes in the result's space, rotate its axis.
        rest_axes = quat.to_matrix(matrices.orientation(rest))
        rotations[..., :3] = rotations[..., :3] @ rest_axes.swapaxes(1, 2)
        location_axes = np.where(self.rig.connected[self.bones, None, None], 0.0, rest[:, :3, :3])
        heads = rest[:, :3, 3]
        rest_offsets = np.where(roots[:, None], heads, heads - heads[parents])
        offsets = locations @ location_axes.swapaxes(1, 2) + rest_offsets[:, None]
        if object_motion is not None:
            offsets[roots] = matrices.apply(object_motion, offsets[roots])
            rotations[roots] = quat.mul(matrices.orientation(object_motion), rotations[roots])
        return kinematics.forward(
            parents.tolist(), rotations.swapaxes(0, 1), offsets.swapaxes(0, 1)
        )

    def pose_matrices(self, armature: Object, frames: FrameIndices) -> Floats:
        """The bones' matrices (t, bones, 4, 4) in the armature's space."""
        poses = self.transforms.basis_matrices(frames)
        row_of = {bone: row for row, bone in enumerate(self.bones)}
        for row, bone in enumerate(self.bones):
            parent = self.rig.parents[bone]
            parent_pose = poses[row_of[parent]] if parent >= 0 else None
            poses[row] = self.rig.to_pose(armature, bone, poses[row], parent_pose)
        return poses.swapaxes(0, 1)


def read_keyed(
    armature: Object, rig: ArmatureRig, wanted: list[int], times: Floats
) -> KeyedRig | None:
    """The `wanted` bones and their ancestors at action frames, or None if more than keys act."""
    bones, posed = rig.lineage(wanted), pose_bones(armature)
    if evaluation.has_frame_handlers() or rig.constrained[bones].any():
        return None
    on_data = armature_data(armature).animation_data
    if on_data and (on_data.action or on_data.drivers or on_data.nla_tracks):
        return None
    # An IK chain moves the constrained bone's ancestors, which may be ours though it is not.
    for bone in np.flatnonzero(rig.constrained).tolist():
        if any(constraint.type in ("IK", "SPLINE_IK") for constraint in posed[bone].constraints):
            return None
    if (curves := _transform_curves(armature, rig)) is None:
        return None
    if (world_matrices := _world_matrices(armature, curves, times)) is None:
        return None
    owners = [(bone_path(rig.names[bone]), posed[bone]) for bone in bones]
    return KeyedRig(rig, bones, _read_transforms(owners, curves, times), world_matrices)


def _read_transforms(
    owners: Sequence[tuple[str, Object | PoseBone]], curves: _CurvesByPath, times: Floats
) -> TransformChannels:
    """The channels of (data path prefix, bone or object) pairs. Unkeyed ones keep their value."""
    unkeyed = np.zeros((len(owners), _ROWS), np.float32)
    modes: list[str] = [owner.rotation_mode for _, owner in owners]
    keyed: dict[int, FCurve] = {}  # by row
    for number, (prefix, owner) in enumerate(owners):
        rotation = channels.rotation_channel(modes[number])
        for channel, row in (("location", _LOCATION), (rotation, _ROTATION), ("scale", _SCALE)):
            found = {curve.array_index: curve for curve in curves.get(prefix + channel, ())}
            for index in range(len(TRANSFORM_AT_REST[channel])):
                if index in found:
                    keyed[number * _ROWS + row + index] = found[index]
                else:
                    unkeyed[number, row + index] = getattr(owner, channel)[index]
    values = np.repeat(unkeyed[..., None], len(times), axis=2)
    values.reshape(-1, len(times))[list(keyed)] = fcurves.evaluate(list(keyed.values()), times)
    return TransformChannels(values, modes)


def _playing_curves(owner: Object) -> _CurvesByPath:
    """The active action's curves that are not muted or empty."""
    curves = defaultdict(list)
    for curve in filter(fcurves.plays, active_curves(owner)):
        curves[curve.data_path].append(curve)
    return curves


def _transform_curves(owner: Object, rig: ArmatureRig | None) -> _CurvesByPath | None:
    """The curves that play on an object, or None if they or the NLA change more than transforms."""
    if not plays_only_its_action(owner) or driver_curves(owner):
        return None
    curves = _playing_curves(owner)
    for path in curves:
        holder, _, channel = path.rpartition(".")
        if channel in TRANSFORM_AT_REST and (not holder or holder.startswith('pose.bones["')):
            continue
        # With no driver to read them, custom properties move nothing; nor do absent bones.
        absent = rig is not None and bone_name_in(path) not in ("", *rig.names)
        if not (path.endswith('"]') or channel.startswith(("bbone_", "hide_")) or absent):
            return None
    return curves


def _world_matrices(owner: Object, curves: _CurvesByPath, times: Floats) -> Floats | None:
    """An object's world matrices (T, 4, 4), or None if more than keys move it or its parents."""
    if owner.constraints or owner.rigid_body:
        return None
    if not any(channel in curves for channel in TRANSFORM_AT_REST):
        local = np.broadcast_to(np.array(owner.matrix_basis), (len(times), 4, 4))
    elif all(tuple(getattr(owner, name)) == rest for name, rest in _NO_DELTA.items()):
        local = _read_transforms([("", owner)], curves, times).basis_matrices(ALL_FRAMES)[0]
    else:
        return None
    parent = owner.parent
    if parent is None:
        return local
    if owner.parent_type != "OBJECT" or parent.type == "CURVE":
        return None
    if (parent_curves := _transform_curves(parent, None)) is None:
        return None
    if (parent_matrices := _world_matrices(parent, parent_curves, times)) is None:
        return None
    return parent_matrices @ np.array(owner.matrix_parent_inverse) @ local


def read_channels(
    armature: Object, rig: ArmatureRig, bones: list[int], times: Floats
) -> tuple[Floats, TransformChannels] | None:
    """The object's world matrices (T, 4, 4) and some bones' channels, whatever constrains those.

    None if more than the active action's keys set the channels or move the object.
    """
    driven = {curve.data_path for curve in driver_curves(armature)}
    if evaluation.has_frame_handlers() or not plays_only_its_action(armature):
        return None
    curves = _playing_curves(armature)
    if not driven.isdisjoint([*TRANSFORM_AT_REST, *_NO_DELTA]) or curves.keys() & _NO_DELTA.keys():
        return None
    if (world_matrices := _world_matrices(armature, curves, times)) is None:
        return None
    posed = list(pose_bones(armature))
    owners = [(bone_path(rig.names[bone]), posed[bone]) for bone in bones]
    return world_matrices, _read_transforms(owners, curves, times)
