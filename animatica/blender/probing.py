"""Finds out what each control does the way an animator would: nudge it and see what moves."""

from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Object

from ..motion import matrices, quat
from ..motion.arrays import Bools, Floats, length, unit
from . import channels, compat, timeline
from .curves import LINEAR
from .influences import dependency_cycle
from .playback import Playback, animated_paths, rest_values
from .rig import Rig
from .stage import staged
from .state import swapped
from .values import Values, bone_in, bone_path

_TURN = 0.1  # radians
_SHIFT = 0.004  # of the rig's size
_SKEW = np.array([0.62, 0.53, 0.58])  # a direction along none of a bone's axes


@dataclass(frozen=True)
class Freedoms:
    """Which of a bone's location and rotation axes an animator may change."""

    shifts: Bools
    turns: Bools


@dataclass(frozen=True)
class Response:
    """What nudging one control did, to itself and to each of the watched bones."""

    turned: bool
    shifted: bool
    turns_along: Bools  # turned exactly as the control did
    points_along: Bools  # swung as the control did, whatever its twist
    shifts_along: Bools
    stirred: Bools  # moved in any way


def free_bones(armature: Object, rig: Rig) -> dict[int, Freedoms]:
    """The bones that are an animator's to key: not locked, not driven, not hidden machinery."""
    drivers = armature.animation_data.drivers if armature.animation_data else ()
    driven = {(curve.data_path, curve.array_index) for curve in drivers if not curve.mute}
    keyed = set(map(bone_in, animated_paths(armature)))
    posed = list(armature.pose.bones)
    offered = [b.custom_shape is not None or not compat.is_hidden(b) for b in posed]
    found = {}
    for bone, pose_bone in enumerate(posed):
        path = bone_path(pose_bone.name)
        rotation = f"{path}.{channels.rotation_channel(pose_bone.rotation_mode)}"
        shifts = ~np.array(pose_bone.lock_location) & ~rig.connected[bone]
        shifts &= [(f"{path}.location", axis) not in driven for axis in range(3)]
        turns = ~np.array(pose_bone.lock_rotation)
        if rotation.endswith("euler"):
            turns &= [(rotation, axis) not in driven for axis in range(3)]
        elif any((rotation, axis) in driven for axis in range(4)):
            turns[:] = False
        if (shifts.any() or turns.any()) and (
            offered[bone] or pose_bone.name in keyed or not any(offered)
        ):
            found[bone] = Freedoms(shifts, turns)
    return found


def probe(
    armature: Object,
    rig: Rig,
    controls: dict[int, Freedoms],
    watched: list[int],
    settings: Values,
    isolated: bool,
) -> dict[int, Response]:
    """Turn and shift each control in turn, from the rest pose and with `settings` in force."""
    size = float(np.ptp(rig.rest[watched, :3, 3], axis=0).max()) or float(rig.lengths.max())
    rest = rest_values(armature)
    action = bpy.data.actions.new(".Animatica probe")
    try:
        slot = compat.prepare(action, "", armature)
        scale = timeline.time_scale(timeline.scene_of(armature))
        for number, (bone, free) in enumerate(controls.items()):
            name, mode = rig.names[bone], armature.pose.bones[bone].rotation_mode
            turn = quat.from_rotvec(unit(_SKEW * free.turns) * _TURN)
            turned = channels.from_quat(np.array([quat.IDENTITY, turn, quat.IDENTITY]), mode)
            shifted = np.outer([0, 1, 0], unit(_SKEW * free.shifts) * _SHIFT * size)
            nudges = {channels.rotation_channel(mode): turned, "location": shifted}
            for frame, (channel, values) in enumerate(nudges.items(), start=2 * number + 1):
                for index, column in enumerate(values.T):
                    curve = compat.new_curve(
                        action, slot, f"{bone_path(name)}.{channel}", index, name
                    )
                    points = np.column_stack([(frame + np.arange(-1, 2)) * scale, column])
                    curve.keyframe_points.add(3)
                    curve.keyframe_points.foreach_set("co", points.ravel())
                    curve.keyframe_points.foreach_set("interpolation", [LINEAR] * 3)
        playback = Playback(action, compat.slot_name(slot), use_nla=False, values=rest | settings)
        settle = bool(dependency_cycle(armature))
        with swapped(armature, playback), staged(armature, isolated, settle) as stage:
            poses = stage.poses(np.arange(2.0 * len(controls) + 1))[1]
    finally:
        bpy.data.actions.remove(action)
    return {
        bone: _response(poses[[0, 2 * number + 1, 2 * number + 2]][:, [*watched, bone]], size)
        for number, bone in enumerate(controls)
    }


def _response(poses: Floats, size: float) -> Response:
    """From poses (rest | turned | shifted, watched and then the control itself, 4, 4)."""
    orientations = matrices.orientation(poses)
    turns = quat.to_rotvec(quat.mul(orientations[1:], quat.inv(orientations[0]))) / _TURN
    shifts = (poses[1:, :, :3, 3] - poses[0, :, :3, 3]) / (_SHIFT * size)
    own_turn, own_shift = turns[0, -1], shifts[1, -1]
    turned, shifted = bool(length(own_turn) > 0.3), bool(length(own_shift) > 0.3)
    directions = unit(poses[:2, :-1, :3, 1])
    swung = quat.rotate(quat.from_rotvec(own_turn * _TURN), directions[0])
    swings = length(swung - directions[0])
    return Response(
        turned,
        shifted,
        turns_along=turned & (length(turns[0, :-1] - own_turn) < 0.15 * length(own_turn)),
        points_along=turned
        & (swings > _TURN / 10)
        & (length(directions[1] - swung) < 0.1 * swings),
        shifts_along=shifted & (length(shifts[1, :-1] - own_shift) < 0.15 * length(own_shift)),
        stirred=(np.maximum(length(turns), length(shifts))[:, :-1] > 0.02).any(axis=0),
    )
