"""Finds out how a rig works by experiment, as an animator would: change one thing, see what moves.

This needs no knowledge of bone names or of the tool that built the rig.
"""

from dataclasses import dataclass

import numpy as np
from bpy.types import Object

from ....motion import matrices, quat
from ....motion.arrays import Bools, Floats, length, unit
from ....progress import Steps
from ... import access, compat
from ...rig import ArmatureRig
from ...scene import channels
from ...scene.channels import bone_name_in, bone_path
from ...scene.playback import Playback, animated_paths, rest_values
from ...scene.slicing import SlicedRig
from ..keys.channel_keys import ChannelKeys
from ..scratch import scratch_action
from .dependencies import bones_downstream, independent_groups
from .ik_chains import IKChain, Switch

_NUDGE_ANGLE = 0.1  # radians
_NUDGE_DISTANCE = 0.004  # of the rig's size
_NUDGE_DIRECTION = np.array([0.62, 0.53, 0.58])  # along none of a bone's axes
# Thresholds on a response, as fractions of the nudge.
_MIN_CONTROL_RESPONSE = 0.3  # a control that moves less than this has not taken the nudge
_MIN_BONE_RESPONSE = 0.02  # a bone that moves less than this has not moved
_MIN_SWING = 0.1  # a bone that would swing less than this cannot show whether it follows
# How far a bone's motion may differ from the control's, as a fraction of it, and still follow it.
_FOLLOW_TOLERANCE = 0.15
_SWING_TOLERANCE = 0.1


@dataclass(frozen=True)
class FreeAxes:
    """What an animator may change on a bone: location and rotation axes (3,), and its scale."""

    location: Bools
    rotation: Bools
    scale: bool = False


@dataclass(frozen=True)
class Response:
    """What nudging one control did: to itself, and to each of the rig's B bones (B,)."""

    rotated: bool
    translated: bool
    rotations: Floats  # (B, 3) rotation vectors as the control rotated, over the nudge's angle
    rotates_along: Bools  # rotated exactly as the control did
    swings_along: Bools  # changed direction as the control did, whatever its twist
    swings: Bools  # clearly changed direction as the control rotated, in any way
    translates_along: Bools
    moved: Bools  # in any way


def keyable_bones(armature: Object, rig: ArmatureRig) -> dict[int, FreeAxes]:
    """The bones that an animator may key, with their axes that are neither locked nor driven.

    A hidden bone counts only if it has a custom shape or keys, or if every bone is hidden.
    """
    driven = {(c.data_path, c.array_index) for c in access.driver_curves(armature) if not c.mute}
    keyed = set(map(bone_name_in, animated_paths(armature)))
    posed = list(access.pose_bones(armature))
    offered = [bone.custom_shape is not None or not compat.is_hidden(bone) for bone in posed]
    free = {}
    for bone, pose_bone in enumerate(posed):
        if not offered[bone] and pose_bone.name not in keyed and any(offered):
            continue
        prefix = bone_path(pose_bone.name)
        rotation_path = prefix + channels.rotation_channel(pose_bone.rotation_mode)
        location = ~np.array(pose_bone.lock_location) & ~rig.connected[bone]
        location &= [(prefix + "location", axis) not in driven for axis in range(3)]
        rotation = ~np.array(pose_bone.lock_rotation)
        if rotation_path.endswith("euler"):
            rotation &= [(rotation_path, axis) not in driven for axis in range(3)]
        elif any((rotation_path, axis) in driven for axis in range(4)):
            rotation[:] = False
        scale_is_driven = any((prefix + "scale", axis) in driven for axis in range(3))
        if location.any() or rotation.any():
            scale = not (scale_is_driven or np.array(pose_bone.lock_scale).any())
            free[bone] = FreeAxes(location, rotation, scale)
    return free


class Probe:
    """Experiments on a rig's `free` bones, each starting from the rest pose."""

    def __init__(
        self,
        sliced: SlicedRig,
        rig: ArmatureRig,
        free: dict[int, FreeAxes],
        chains: list[IKChain],
        switches: list[Switch],
        settle: bool,
    ) -> None:
        self._sliced, self._rig, self._free, self._settle = sliced, rig, free, settle
        self._switches = [switch for switch in switches if not switch.is_for_pole]
        self._downstream = bones_downstream(sliced.armature(), rig, chains, free)
        heads = rig.rest[rig.deform if rig.deform.any() else slice(None), :3, 3]
        size = float(np.ptp(heads, axis=0).max()) or float(rig.lengths.max())
        self._distance = _NUDGE_DISTANCE * size

    def nudge(self, controls: list[int], in_ik: bool) -> Steps[dict[int, Response]]:
        """Rotate and translate each control a little, with every limb in IK or else in FK."""
        if not controls:
            return {}
        groups = independent_groups({bone: self._downstream[bone] for bone in controls})
        frame_count = 2 * len(groups) + 1  # the rest pose, then two for each group
        keys = []
        for number, group in enumerate(groups):
            for bone in group:
                keys += self._nudge_keys(bone, 2 * number + 1, frame_count)
            yield
        poses = yield from self.play(keys, in_ik)
        responses: dict[int, Response] = {}
        for number, group in enumerate(groups):
            motion = _Motion(poses[[0, 2 * number + 1, 2 * number + 2]], self._distance)
            responses |= {bone: motion.response(bone, self._downstream[bone]) for bone in group}
            yield
        return {bone: responses[bone] for bone in controls}

    def play(self, keys: list[ChannelKeys], in_ik: bool) -> Steps[Floats]:
        """The bones' matrices (T, B, 4, 4) with these keys, from frame 0, over the rest pose."""
        frames = np.arange(float(len(keys[0].values)))
        at_rest = Playback(None, use_nla=False, values=rest_values(self._sliced.armature()))
        with scratch_action(self._sliced, at_rest, frames, self._settle) as scratch:
            for each in (*keys, *(switch.keys(in_ik, len(frames)) for switch in self._switches)):
                scratch.play(each)
            return (yield from scratch.read(frames))[1]

    def _nudge_keys(self, bone: int, frame: int, frame_count: int) -> list[ChannelKeys]:
        """Keys that rotate a control on one frame, and translate it on the next."""
        free, mode = self._free[bone], self._rig.rotation_modes[bone]
        prefix = bone_path(self._rig.names[bone])
        axis, direction = unit(np.where([free.rotation, free.location], _NUDGE_DIRECTION, 0.0))
        rotations = np.array([quat.IDENTITY, quat.from_rotvec(axis * _NUDGE_ANGLE)])
        frames = np.arange(frame_count)
        return [
            ChannelKeys(
                prefix + channels.rotation_channel(mode),
                channels.from_quat(rotations, mode)[(frames == frame).astype(int)],
            ),
            ChannelKeys(
                prefix + "location", np.outer(frames == frame + 1, direction * self._distance)
            ),
        ]


class _Motion:
    """How all B bones moved, as fractions of a nudge, from their matrices (3, B, 4, 4).

    The three poses are: at rest, with controls rotated, and with them translated by `distance`.
    """

    def __init__(self, poses: Floats, distance: float) -> None:
        orientations = matrices.orientation(poses)
        changes = quat.mul(orientations[1:], quat.inv(orientations[0]))
        self._rotations = quat.to_rotvec(changes) / _NUDGE_ANGLE
        self._translations = (poses[1:, :, :3, 3] - poses[0, :, :3, 3]) / distance
        self._rest_directions, self._directions = unit(poses[:2, :, :3, 1].astype(float))
        sizes = np.maximum(length(self._rotations), length(self._translations))
        self._moved = (sizes > _MIN_BONE_RESPONSE).any(axis=0)
        swings = length(self._directions - self._rest_directions) / _NUDGE_ANGLE
        self._swings = swings > _MIN_CONTROL_RESPONSE

    def response(self, control: int, downstream: set[int]) -> Response:
        """One control's share of the motion, which is that of the bones `downstream` of it."""
        its_own = np.zeros(len(self._moved), bool)
        its_own[list(downstream)] = True
        rotations, translations = self._rotations[0], self._translations[1]
        rotated = bool(length(rotations[control]) > _MIN_CONTROL_RESPONSE)
        translated = bool(length(translations[control]) > _MIN_CONTROL_RESPONSE)

        def follows(motions: Floats) -> Bools:
            """Which bones' motions (B, 3) equal the control's, within the tolerance."""
            gaps = length(motions - motions[control])
            return its_own & (gaps < _FOLLOW_TOLERANCE * length(motions[control]))

        turn = quat.to_matrix(quat.from_rotvec(rotations[control] * _NUDGE_ANGLE))
        expected = self._rest_directions @ turn.T
        swings = length(expected - self._rest_directions)
        as_expected = length(self._directions - expected) < _SWING_TOLERANCE * swings
        return Response(
            rotated,
            translated,
            rotations=rotations * its_own[:, None],
            rotates_along=rotated & follows(rotations),
            swings_along=rotated & its_own & (swings > _MIN_SWING * _NUDGE_ANGLE) & as_expected,
            swings=its_own & self._swings,
            translates_along=translated & follows(translations),
            moved=its_own & self._moved,
        )
