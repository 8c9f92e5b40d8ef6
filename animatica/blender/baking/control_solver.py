"""Works out the controls' channels from where the joints should be, on all T frames at once.

Everything here is in the armature's space and units, and nothing here calls Blender.
"""

from dataclasses import dataclass

import numpy as np

from ...body.bones import parents_first
from ...motion import Clip, euler, matrices, quat
from ...motion.arrays import Bools, Floats, across, cross, dot, length, smoothstep, unit
from ...motion.rigid import ZERO_SCALE
from ..rest_pose import rest_alignment
from ..rig import ArmatureRig
from .controls import Control, Controls
from .probe import IKChain

SAME_ROTATION = 5e-4  # radians
_STRAIGHT_LIMB = 0.01  # sine of its bend at rest: a straighter limb shows no hinge axis
_FULLY_BENT_LIMB = 0.3  # sine of its bend: from here on, the bend alone sets the limb's twist


@dataclass(frozen=True)
class Basis:
    """What a bone's channels hold: its local location (T, 3) and rotation (T, 4)."""

    location: Floats
    rotation: Floats


@dataclass(frozen=True)
class BonePose:
    """A bone's head (T, 3), rotation from rest (T, 4) and mean scale (T, 1) in armature space."""

    position: Floats
    rotation: Floats
    scale: Floats | float = 1.0

    def carried(self, before: "BonePose", after: "BonePose", rotate: bool = True) -> "BonePose":
        """This pose once the bone that carries it has moved from `before` to `after`."""
        change = quat.mul(after.rotation, quat.inv(before.rotation))
        position = after.position + quat.rotate(change, self.position - before.position)
        rotation = quat.mul(change, self.rotation) if rotate else self.rotation
        return BonePose(position, rotation, self.scale)


BonePoses = dict[int, BonePose]


class EvaluatedPoses(BonePoses):
    """Poses by bone, from Blender's matrices (T, B, 4, 4). Each is decomposed on first use."""

    def __init__(self, rig: ArmatureRig, pose_matrices: Floats) -> None:
        super().__init__()
        self._rig, self._matrices = rig, pose_matrices

    def __missing__(self, bone: int) -> BonePose:
        self.decompose([bone])
        return self[bone]

    def decompose(self, bones: list[int]) -> None:
        """Compute and store these bones' poses in one go, which is quicker for a few frames."""
        poses = self._matrices[:, bones].swapaxes(0, 1).astype(float)
        rest = self._rig.orientations[bones, None]
        rotations = quat.mul(matrices.orientation(poses), quat.inv(rest))
        scales = matrices.scales(poses).mean(axis=2, keepdims=True)
        scales[np.abs(scales) < ZERO_SCALE] = 1.0
        self.update(zip(bones, map(BonePose, poses[..., :3, 3], rotations, scales), strict=True))


@dataclass(frozen=True)
class JointTargets:
    """Where each joint of the take should be, and which of the rig's bones it is (-1: none)."""

    rig: ArmatureRig
    poses: list[BonePose]
    bones: list[int]

    @classmethod
    def of(cls, take: Clip, rig: ArmatureRig, start: Floats, placements: Floats) -> "JointTargets":
        """The take in the armature's space, given matrices from that space to the clip's.

        `start` (4, 4) is where the rig stood before the bake, `placements` (T, 4, 4) where it goes.
        """
        to_armature = matrices.invert(placements)
        positions, rotations = take.world()
        positions = positions @ to_armature[:, :3, :3].swapaxes(1, 2) + to_armature[:, None, :3, 3]
        rotations = quat.mul(quat.inv(matrices.orientation(placements)), rotations.swapaxes(0, 1))
        rotations = quat.mul(rotations, rest_alignment(take.skeleton, rig, start))
        bones = [rig.index.get(name, -1) for name in take.skeleton.names]
        return cls(rig, list(map(BonePose, positions.swapaxes(0, 1), rotations)), bones)

    def attached(self, bone: int, joint: int, rotation: Floats | None = None) -> BonePose:
        """The pose of a bone that moves rigidly with a joint. `rotation` overrides the joint's."""
        pose = self.poses[joint]
        if rotation is None and bone == self.bones[joint]:
            return pose
        rotation = pose.rotation if rotation is None else rotation
        offset = self.rig.rest[bone, :3, 3] - self.rig.rest[self.bones[joint], :3, 3]
        return BonePose(pose.position + quat.rotate(rotation, offset), rotation)

    def limb_rotation(self, joint: int, below: int, is_hinge: bool) -> Floats:
        """A rotation (T, 4) with one joint's swing and the twist of a joint `below` it.

        If the limb `is_hinge` and is bent, it is twisted so that it bends about its hinge axis.
        """
        rest_upper, rest_lower = (self.rig.rest[self.bones[j], :3, 1] for j in (joint, below))
        lower_rotation = self.poses[below].rotation
        upper = quat.rotate(self.poses[joint].rotation, rest_upper)
        lower = quat.rotate(lower_rotation, rest_lower)
        swing = quat.between(quat.rotate(lower_rotation, rest_upper), upper)
        rotation = quat.mul(swing, lower_rotation)
        rest_normal = cross(rest_upper, rest_lower)
        if not is_hinge or length(rest_normal) < _STRAIGHT_LIMB:
            return rotation
        hinge, normal = quat.rotate(rotation, unit(rest_normal)), cross(upper, lower)
        alignment = dot(hinge, normal)
        twist = np.arctan2(dot(cross(hinge, normal), upper) * np.sign(alignment), np.abs(alignment))
        weight = smoothstep(length(normal) / _FULLY_BENT_LIMB)
        return quat.mul(quat.about(upper, twist * weight), rotation)


class ControlSolver:
    """Each `step` rotates and translates every control by its remaining error, parents first.

    Everything is taken to move rigidly with whatever carries it. On a plain rig that is so, and one
    step is exact. Elsewhere, evaluating the rig and stepping again corrects it, a level at a time.

    `bases` are the controls' channels so far. A location that needs to move less than `tolerance`,
    or a rotation as near, stays the same array object, so `is` tells which channels have changed.
    """

    def __init__(
        self, controls: Controls, targets: JointTargets, bases: dict[int, Basis], tolerance: float
    ) -> None:
        self.bases, self._tolerance = bases, tolerance
        self._rig, self._controls, self._targets = targets.rig, controls, targets
        self._pelvis_offset = np.zeros_like(targets.poses[0].position)
        hinges = set(controls.chain_joints.values())
        self._limb_rotations = {
            joint: targets.limb_rotation(joint, below, joint in hinges)
            for joint, below in controls.twist_from.items()
        }
        self._order = parents_first([*controls.by_bone, targets.bones[0]], self._moved_by)

    def _moved_by(self, bone: int) -> int:
        """The bone that moves this one, or -1: a control's parent, else the bone's carrier."""
        parented = bone in self._controls.by_bone and self._rig.parents[bone] >= 0
        return self._rig.parents[bone] if parented else self._rig.carrier(bone)

    def step(self, current: BonePoses, correct_positions: bool) -> BonePoses:
        """Improve `bases`, given the poses that they give now. Returns the poses expected next.

        With `correct_positions`, controls are also translated to make up for what rotations miss.
        """
        bases, poses = self._solve_controls(current, correct_positions)
        if not correct_positions and self._controls.pelvis is not None:
            # A spine may pivot above the pelvis, so its control goes where the pelvis comes right.
            error = self._targets.poses[0].position - poses[self._targets.bones[0]].position
            if length(error).max() > self._tolerance:
                self._pelvis_offset += error
                bases, poses = self._solve_controls(current, correct_positions)
        self.bases = bases
        return poses

    def _solve_controls(
        self, current: BonePoses, correct_positions: bool
    ) -> tuple[dict[int, Basis], BonePoses]:
        """One pass down the hierarchy. Returns the controls' new bases, and the expected poses."""
        bases: dict[int, Basis] = {}
        poses: BonePoses = {}
        for bone in self._order:
            above, pose = self._moved_by(bone), current[bone]
            if above in poses and poses[above] is not current[above]:
                pose = pose.carried(current[above], poses[above], self._rig.inherits_rotation[bone])
            if control := self._controls.by_bone.get(bone):
                parent = poses.get(self._rig.parents[bone])
                target = self._target_pose(bone, control, pose, current)
                bases[bone], pose = self._fit_basis(bone, pose, parent, target, correct_positions)
            poses[bone] = pose
        return bases, poses

    def _target_pose(
        self, bone: int, control: Control, pose: BonePose, current: BonePoses
    ) -> BonePose:
        """Where a control should be. `pose` is where it is once its parents have been solved."""
        if control.pole_of:
            return BonePose(self._pole_position(bone, control.pole_of), pose.rotation)
        if chain := control.swivels:
            chain_base = current[chain.bones[0]].carried(current[bone], pose)
            return self._swivel_pose(bone, chain, pose, chain_base)
        rotation = self._limb_rotations.get(control.joint) if control.uses_limb_twist else None
        target = self._targets.attached(bone, control.joint, rotation)
        if bone == self._controls.pelvis:
            return BonePose(target.position + self._pelvis_offset, target.rotation)
        return target

    def _chain_target(self, chain: IKChain) -> tuple[BonePose, Floats]:
        """Where an IK chain's base should be, and the vector (T, 3) from there to its tip."""
        rig, joint_of = self._rig, self._controls.chain_joints
        first, last = chain.bones[0], chain.bones[-1]
        base_rotation = self._limb_rotations.get(joint_of[first])
        base = self._targets.attached(first, joint_of[first], base_rotation)
        last_joint = next(joint_of[bone] for bone in reversed(chain.bones) if bone in joint_of)
        end = self._targets.attached(last, last_joint)
        head_to_tail = quat.rotate(end.rotation, rig.rest[last, :3, 1] * rig.lengths[last])
        return base, end.position + head_to_tail - base.position

    def _pole_position(self, bone: int, chain: IKChain) -> Floats:
        """Where (T, 3) a pole target must be for its IK chain to bend as the take does.

        Blender rotates a chain until a side of its base, set by the pole angle, faces the pole.
        """
        rest, (base, to_tip) = self._rig.rest, self._chain_target(chain)
        angle = chain.pole_angle
        side = rest[chain.bones[0], :3, :3] @ [np.cos(angle), 0, np.sin(angle)]
        outwards = unit(across(quat.rotate(base.rotation, side), unit(to_tip)))
        distance = length(rest[bone, :3, 3] - rest[chain.bones[-1], :3, 3])
        return base.position + to_tip / 2 + outwards * distance

    def _swivel_pose(self, bone: int, chain: IKChain, pose: BonePose, base: BonePose) -> BonePose:
        """A swivel control's `pose`, twisted by the error that its chain's `base` still has."""
        target, to_tip = self._chain_target(chain)
        axis = quat.rotate(pose.rotation, self._rig.rest[bone, :3, 1])
        error = quat.twist(quat.mul(target.rotation, quat.inv(base.rotation)), unit(to_tip))
        twist = quat.about(axis, error * np.sign(dot(axis, to_tip)))
        return BonePose(target.position, quat.mul(twist, pose.rotation))

    def _fit_basis(
        self,
        bone: int,
        pose: BonePose,
        parent: BonePose | None,
        target: BonePose,
        correct_positions: bool,
    ) -> tuple[Basis, BonePose]:
        """The basis that takes a control from `pose` nearest to `target`, and the pose it gives."""
        rig, control, old = self._rig, self._controls.by_bone[bone], self.bases[bone]
        axes = rig.rotation_axes[bone]
        parent_rotation = quat.IDENTITY if parent is None else parent.rotation
        if control.in_ik_chain:  # IK overrides its pose, so go by its parent's
            rotation_space = quat.mul(parent_rotation, axes)
        else:
            rotation_space = quat.mul(quat.mul(pose.rotation, axes), quat.inv(old.rotation))
        local = quat.mul(quat.inv(rotation_space), quat.mul(target.rotation, axes))
        rotation = target.rotation
        if not control.free.rotation.all():
            local = _on_free_axes(
                local, old.rotation, control.free.rotation, rig.rotation_modes[bone]
            )
            rotation = quat.mul(quat.mul(rotation_space, local), quat.inv(axes))
        unchanged = np.abs(dot(local, old.rotation)).min() > np.cos(SAME_ROTATION / 2)
        if unchanged and not self._controls.direct:
            local, rotation = old.rotation, pose.rotation

        # A control that is not positioned goes back to its rest location, which is zero.
        location, position = old.location, pose.position
        positioned = control.positioned or (correct_positions and control.corrects_position)
        error = target.position - position if positioned else location
        if control.free.location.any() and length(error).max() > self._tolerance:
            if rig.reparented[bone]:
                location_space = rotation_space
            else:
                location_space = quat.mul(parent_rotation, rig.location_axes(bone))
            scale = 1.0 if parent is None else parent.scale
            change = quat.rotate(quat.inv(location_space), error) / scale if positioned else -error
            change = np.where(control.free.location, change, 0.0)
            if length(change * scale).max() > self._tolerance:
                location = location + change
                position = position + quat.rotate(location_space, change * scale)
        if location is old.location and local is old.rotation:
            return old, pose
        return Basis(location, local), BonePose(position, rotation, pose.scale)


def _on_free_axes(target: Floats, old: Floats, free: Bools, mode: str) -> Floats:
    """Rotations (T, 4) with the Euler angles of `target` on the `free` axes, else of `old`."""
    if not free.any():
        return old
    order = mode[::-1] if len(mode) == 3 else "ZYX"
    axes = ["XYZ".index(axis) for axis in order]
    if free.sum() == 1:
        angles = quat.twist(target, free.astype(float))[:, None]
    else:
        angles = euler.curves(target, order)
    return euler.to_quat(np.where(free[axes], angles, euler.from_quat(old, order)), order)
