"""Finds out how a rig works by experiment, as an animator would: change one thing, see what moves.

This needs no knowledge of bone names or of the tool that built the rig.
"""

import math
import re
from collections import defaultdict
from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Action, Constraint, Object, PoseBone

from ...motion import matrices, quat
from ...motion.arrays import Bools, Floats, length, unit
from .. import access, compat
from ..access import pose_bones
from ..rig import ArmatureRig
from ..scene import channels, fcurves, timeline
from ..scene.channels import Values, bone_name_in, bone_path
from ..scene.evaluation import dependency_cycle, rig_evaluator
from ..scene.playback import Playback, animated_paths, rest_values
from ..scene.state import temporary_playback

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
_INFLUENCE_PATH = re.compile(r'.*\.constraints\[".*"\]\.influence', re.DOTALL)


@dataclass(frozen=True)
class FreeAxes:
    """Which of a bone's location axes (3,) and rotation axes (3,) an animator may change."""

    location: Bools
    rotation: Bools


@dataclass(frozen=True)
class Response:
    """What nudging one control did: to itself, and to each of the W watched bones (W,)."""

    rotated: bool
    translated: bool
    rotates_along: Bools  # rotated exactly as the control did
    swings_along: Bools  # changed direction as the control did, whatever its twist
    translates_along: Bools
    moved: Bools  # in any way


@dataclass(frozen=True)
class IKChain:
    """The bones that an IK constraint bends, base first, and its target and pole bones or -1."""

    bones: tuple[int, ...]
    target: int
    pole: int
    pole_angle: float  # radians


def keyable_bones(armature: Object, rig: ArmatureRig) -> dict[int, FreeAxes]:
    """The bones that an animator may key, with their axes that are neither locked nor driven.

    A hidden bone counts only if it has a custom shape or keys, or if every bone is hidden.
    """
    driven = {(c.data_path, c.array_index) for c in access.driver_curves(armature) if not c.mute}
    keyed = set(map(bone_name_in, animated_paths(armature)))
    posed = list(pose_bones(armature))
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
        if location.any() or rotation.any():
            free[bone] = FreeAxes(location, rotation)
    return free


def nudge_controls(
    armature: Object,
    rig: ArmatureRig,
    controls: dict[int, FreeAxes],
    watched: list[int],
    settings: Values,
    isolated: bool,
) -> dict[int, Response]:
    """Rotate and translate each control a little from rest, and return how the rig responds.

    The properties in `settings`, such as IK/FK switches, are set meanwhile.
    """
    size = float(np.ptp(rig.rest[watched, :3, 3], axis=0).max()) or float(rig.lengths.max())
    distance = _NUDGE_DISTANCE * size
    values = rest_values(armature) | settings
    action = bpy.data.actions.new(".Animatica probe")
    try:
        slot = _key_nudges(action, armature, rig, controls, distance)
        playback = Playback(action, slot, use_nla=False, values=values)
        settle = bool(dependency_cycle(armature))
        with (
            temporary_playback(armature, playback),
            rig_evaluator(armature, isolated, settle) as evaluator,
        ):
            _, poses = evaluator.read(np.arange(2.0 * len(controls) + 1))
    finally:
        bpy.data.actions.remove(action)
    return {
        bone: _response(poses[[0, 2 * number + 1, 2 * number + 2]][:, [*watched, bone]], distance)
        for number, bone in enumerate(controls)
    }


def _key_nudges(
    action: Action,
    armature: Object,
    rig: ArmatureRig,
    controls: dict[int, FreeAxes],
    distance: float,
) -> str:
    """Key control n to rotate on frame 2n + 1 and translate on 2n + 2. Returns the slot's name."""
    slot = compat.keep_one_slot(action, "", armature)
    time_scale = timeline.time_scale(timeline.scene_of(armature))
    for number, (bone, free) in enumerate(controls.items()):
        name, mode = rig.names[bone], rig.rotation_modes[bone]
        axis, direction = unit(np.where([free.rotation, free.location], _NUDGE_DIRECTION, 0.0))
        rotation = quat.from_rotvec(axis * _NUDGE_ANGLE)
        rotations = channels.from_quat(np.array([quat.IDENTITY, rotation, quat.IDENTITY]), mode)
        locations = np.outer([0, 1, 0], direction * distance)
        nudges = {channels.rotation_channel(mode): rotations, "location": locations}
        for frame, (channel, values) in enumerate(nudges.items(), start=2 * number + 1):
            times = (frame + np.arange(-1, 2)) * time_scale
            for index, column in enumerate(values.T):
                curve = compat.new_curve(action, slot, bone_path(name, channel), index, name)
                curve.keyframe_points.add(3)
                curve.keyframe_points.foreach_set("co", np.column_stack([times, column]).ravel())
                curve.keyframe_points.foreach_set("interpolation", [fcurves.LINEAR] * 3)
    return compat.slot_name(slot)


def _response(poses: Floats, distance: float) -> Response:
    """Classify how W bones followed a control, from pose matrices (3, W + 1, 4, 4).

    The three poses are: at rest, with the control rotated, and with it translated by `distance`.
    The control itself is the last bone.
    """
    orientations = matrices.orientation(poses)
    rotations = quat.to_rotvec(quat.mul(orientations[1:], quat.inv(orientations[0]))) / _NUDGE_ANGLE
    translations = (poses[1:, :, :3, 3] - poses[0, :, :3, 3]) / distance
    control_rotation, control_translation = rotations[0, -1], translations[1, -1]
    rotated = bool(length(control_rotation) > _MIN_CONTROL_RESPONSE)
    translated = bool(length(control_translation) > _MIN_CONTROL_RESPONSE)

    def follows(bones: Floats, control: Floats) -> Bools:
        """Which of the bones' motions (W, 3) equal the control's (3,), within the tolerance."""
        return length(bones - control) < _FOLLOW_TOLERANCE * length(control)

    rest_directions, directions = unit(poses[:2, :-1, :3, 1])
    expected = quat.rotate(quat.from_rotvec(control_rotation * _NUDGE_ANGLE), rest_directions)
    swings = length(expected - rest_directions)
    as_expected = length(directions - expected) < _SWING_TOLERANCE * swings
    motion = np.maximum(length(rotations), length(translations))[:, :-1]
    return Response(
        rotated,
        translated,
        rotates_along=rotated & follows(rotations[0, :-1], control_rotation),
        swings_along=rotated & (swings > _MIN_SWING * _NUDGE_ANGLE) & as_expected,
        translates_along=translated & follows(translations[1, :-1], control_translation),
        moved=(motion > _MIN_BONE_RESPONSE).any(axis=0),
    )


def ik_chains(armature: Object, rig: ArmatureRig) -> list[IKChain]:
    """The chain of each IK constraint on the rig, whether or not it is in force."""
    chains = []
    for tip, pose_bone in enumerate(pose_bones(armature)):
        for ik in access.ik_constraints(pose_bone):
            if lineage := rig.lineage([tip if ik.use_tail else rig.parents[tip]]):
                bones = tuple(lineage[-ik.chain_count :])  # a count of 0 takes them all
                target = rig.index.get(access.subtarget(ik, armature), -1)
                pole = rig.index.get(ik.pole_subtarget, -1) if ik.pole_target == armature else -1
                chains.append(IKChain(bones, target, pole, ik.pole_angle))
    return chains


def fk_switches(
    armature: Object, rig: ArmatureRig, chains: list[IKChain], isolated: bool
) -> dict[str, int]:
    """The data paths of the IK/FK switches, each with its value for FK: 0 or 1, found by trying."""
    chain_bones = {rig.names[bone] for chain in chains for bone in chain.bones}

    def applies_ik(constraint: Constraint) -> bool:
        """Whether it is an IK constraint, or copies a bone of an IK chain."""
        if constraint.type.startswith("COPY_"):
            return access.subtarget(constraint, armature) in chain_bones
        return constraint.type == "IK"

    posed = pose_bones(armature)
    # For each property, the bones on which it blends IK in or out.
    switched_bones: dict[str, set[str]] = defaultdict(set)
    for curve in access.driver_curves(armature):
        bone = posed.get(bone_name_in(curve.data_path))
        drives_influence = _INFLUENCE_PATH.fullmatch(curve.data_path)
        if bone and drives_influence and any(map(applies_ik, bone.constraints)):
            for variable in access.driver_of(curve).variables:
                source = variable.targets[0]
                if variable.type == "SINGLE_PROP" and source.id == armature:
                    switched_bones[source.data_path].add(bone.name)
    current = channels.read_values(armature, switched_bones)
    kinds = {path: type(value) for path, value in current.items() if isinstance(value, int | float)}
    if not kinds:
        return {}

    def ik_amounts(setting: int) -> dict[str, float]:
        """With every candidate property at `setting`: the summed IK fraction of its bones."""
        values = {path: kind(setting) for path, kind in kinds.items()}
        with (
            temporary_playback(armature, Playback(None, use_nla=False, values=values)),
            rig_evaluator(armature, isolated) as evaluator,
        ):
            evaluated = pose_bones(evaluator.at_frame(access.current_scene().frame_current))
            fractions = {
                name: _ik_fraction(evaluated[name], list(map(applies_ik, posed[name].constraints)))
                for names in switched_bones.values()
                for name in names
            }
        return {path: sum(fractions[name] for name in switched_bones[path]) for path in kinds}

    at_0, at_1 = ik_amounts(0), ik_amounts(1)
    return {
        path: 1 if at_1[path] < at_0[path] else 0
        for path in kinds
        if not math.isclose(at_1[path], at_0[path], abs_tol=0.5)
    }


def _ik_fraction(evaluated: PoseBone, applies_ik: list[bool]) -> float:
    """How much of a bone's rotation, 0 to 1, comes from IK, given which constraints apply it."""
    fraction = 0.0
    for constraint, is_ik in zip(evaluated.constraints, applies_ik, strict=True):
        sets_rotation = is_ik or constraint.type in ("COPY_TRANSFORMS", "COPY_ROTATION")
        if constraint.enabled and sets_rotation:
            fraction += constraint.influence * ((1.0 if is_ik else 0.0) - fraction)
    return fraction
