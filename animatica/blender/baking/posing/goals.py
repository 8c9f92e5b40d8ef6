"""Where each control should be for the rig to show a take."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from ....body.hierarchy import detail_joints
from ....motion import Clip, Skeleton, quat
from ....motion.arrays import Bools, Floats
from ..controls.model import Control, Controls, FootRoll, Role
from .control_solver import Goal
from .foot_roll import level_handle
from .limbs import LimbPose, rest_scale
from .poses import BonePose, BonePoses, JointTargets

_FLIP = np.radians(60.0)  # a joint that turns this much more than the take in one frame has flipped


class ControlGoals:
    """The goals of each stage of a bake: the main controls, the tweaks, and the IK controls."""

    def __init__(self, controls: Controls, skeleton: Skeleton, targets: JointTargets) -> None:
        self._controls, self._skeleton, self._targets = controls, skeleton, targets
        self.limbs = [LimbPose.fitted(limb, targets) for limb in controls.limbs]
        rotating = controls.with_role(Role.ROTATES, Role.IK_BONE)
        self._rotated_joints = {controls.by_bone[bone].joint for bone in rotating}
        poses = list(targets.poses)
        self._hinged_joints: set[int] = set()
        for each in (each for each in self.limbs if each.limb.is_hinge):
            self._hinged_joints.update(each.limb.joints)
            for joint, pose in zip(each.limb.joints, each.bone_poses(), strict=True):
                poses[joint] = pose
        self._hinged = replace(targets, poses=poses)
        self._level_handles: dict[int, BonePose] = {}

    def roll_foot(self, roll: FootRoll, up: Floats, down: Bools, take: Clip) -> None:
        """Keep a foot's handle level while it is `down` (T,). `up` is in the armature's space."""
        pose = self._pose(roll.handle, self._controls.by_bone[roll.handle])
        self._level_handles[roll.handle] = level_handle(
            self._targets.rig, roll, pose, up, down, take
        )

    def main(self) -> dict[int, Goal]:
        """Goals for all but tweaks and swivels. Only handles, poles and the hips are translated."""
        controls, rig = self._controls, self._targets.rig
        goals = {}
        for bone in controls.with_role(Role.ROTATES, Role.IK_BONE):
            control = controls.by_bone[bone]
            pose = self._level_handles.get(bone) or self._pose(bone, control)
            goals[bone] = Goal(pose.rotation, pose.position if control.positioned else None)
        root_bone = self._targets.bones[0]
        if not controls.direct and controls.pelvis in goals and root_bone >= 0:
            position = self._targets.poses[0].position
            goals[controls.pelvis] = Goal(
                goals[controls.pelvis].rotation, position, marker=root_bone
            )
        for each in self.limbs:
            for top in each.limb.fk[:1]:
                if each.limb.switch and controls.by_bone[top].free.scale:
                    scale = each.scale[:, None] * rest_scale(rig, top)
                    goals[top] = replace(goals[top], scale=scale)
        return goals | self._poles(self.limbs)

    def tweaks(self, slack: float, detail_slack: float, twisted: Container[int]) -> dict[int, Goal]:
        """Goals for the controls that make up for what the main ones miss by more than `slack`.

        Fingers and the face have small motions that matter, so they have a `detail_slack`, which
        counts from wherever their anchor, the hand or the head, has come to be. An anchor's own
        slack is less by that much. The tweaks of `twisted` joints also turn.
        """
        skeleton, targets, goals = self._skeleton, self._targets, {}
        details = {skeleton.index(name) for name in detail_joints(skeleton)}
        anchor_of = {joint: max(set(skeleton.lineage(joint)) - details) for joint in details}
        for bone, control in self._controls.by_bone.items():
            is_tweak = control.role is Role.TWEAK
            if control.positioned or not (is_tweak or control.corrects_position):
                continue
            pose = targets.attached(bone, control.joint) if is_tweak else self._pose(bone, control)
            goal = Goal(
                pose.rotation if is_tweak and control.joint in twisted else None,
                pose.position if control.corrects_position else None,
                slack=slack - detail_slack if control.joint in anchor_of.values() else slack,
            )
            if (anchor := anchor_of.get(control.joint)) is not None:
                anchor_goal = targets.bones[anchor], targets.poses[anchor].position
                goal = replace(goal, slack=detail_slack, anchor=anchor_goal)
            goals[bone] = goal
        return goals

    def flipping_joints(self, poses: BonePoses) -> set[int]:
        """The joints with a tweak control that flip in these evaluated poses.

        A rig spreads a limb's twist along it the short way round, which changes sides at 180°.
        """
        controls, targets, flipping = self._controls, self._targets, set()
        for joint in {controls.by_bone[bone].joint for bone in controls.with_role(Role.TWEAK)}:
            rotations = poses[targets.bones[joint]].rotation
            errors = quat.mul(quat.inv(targets.poses[joint].rotation), rotations)
            if quat.angle(quat.mul(errors[1:], quat.inv(errors[:-1]))).max(initial=0.0) > _FLIP:
                flipping.add(joint)
        return flipping

    def ik_controls(self, snapped: list[LimbPose]) -> dict[int, Goal]:
        """Goals for the controls that act only in IK, with the `limbs` snapped to their FK pose."""
        goals = {b: goal for b, goal in self.main().items() if self._controls.by_bone[b].ik_only}
        for fitted, each in zip(self.limbs, snapped, strict=True):
            in_limb = self._skeleton.below(each.limb.joints[0])
            for bone, goal in goals.items():
                if goal.position is not None and self._controls.by_bone[bone].joint in in_limb:
                    goals[bone] = replace(goal, position=goal.position + each.tip - fitted.tip)
        return goals | self._poles([each for each in snapped if each.limb.switch])

    def _pose(self, bone: int, control: Control) -> BonePose:
        """A control's pose as it moves with its joint, with the limbs fitted to their hinges."""
        targets, joint = self._hinged, control.joint
        if joint in self._hinged_joints or self._controls.direct:
            return targets.attached(bone, joint)
        rotation = targets.poses[joint].rotation
        if control.uses_limb_twist and joint in self._controls.twist_from:
            rotation = targets.with_twist_of(joint, self._controls.twist_from[joint])
        end = None if control.ik_only else self._end_of_span(joint)
        if end is not None and self._controls.carries[bone][targets.bones[end]]:
            rotation = targets.aimed_at(end, joint, rotation)
        return targets.attached(bone, joint, rotation)

    def _end_of_span(self, joint: int) -> int | None:
        """The next joint down with a control, if joints without one lie between, as in a neck."""
        children, end = self._skeleton.children, joint
        while len(children[end]) == 1 and self._targets.bones[children[end][0]] >= 0:
            end = children[end][0]
            if end in self._rotated_joints:
                return None if end in children[joint] else end
        return None

    def _poles(self, limbs: list[LimbPose]) -> dict[int, Goal]:
        """The goals of these limbs' pole targets."""
        by_bone = self._controls.by_bone
        return {
            chain.pole: Goal(position=each.pole_position(chain.bones[-1] in by_bone))
            for each in limbs
            if (chain := each.limb.chain).pole in by_bone
        }
