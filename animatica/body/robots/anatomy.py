"""`Anatomy`: a humanoid robot's hinges, sorted into its limbs, waist and neck."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...motion import quat
from ...motion.arrays import GROUND, Floats, X, Y, Z, cross, dot, unit
from ...motion.robot import Robot
from ..humanoid import Humanoid, NotHumanoid
from ..humanoid.roles import ARM, LEG, SIDES
from ..humanoid.t_pose import OUTWARD, hinge_axis
from ..legs import Legs, human_legs

_ONE_SIDED = 0.2  # radians: a range whose middle is bent by more shows which way an elbow bends


@dataclass(frozen=True, eq=False)
class Limb:
    """An arm or a leg. Hinges are given as indices into `Robot.hinges`.

    joints     the shoulder, elbow and hand, or the hip, knee and foot. Of a shoulder's or a hip's
               several joints, it has the last one that swings the bone
    ball       the hinges above the elbow or knee, which together act as a ball joint
    bend       the elbow's or the knee's hinge
    end        the hinges of the wrist or ankle
    bend_axis  (3,) the world axis about which it bends, in the rest pose
    """

    is_arm: bool
    joints: list[int]
    ball: list[int]
    bend: int
    end: list[int]
    bend_axis: Floats

    @property
    def hinges(self) -> list[int]:
        return [*self.ball, self.bend, *self.end]


@dataclass(frozen=True, eq=False)
class Anatomy:
    """A robot, and the `person` that its own skeleton is taken for."""

    robot: Robot
    person: Humanoid

    @cached_property
    def rest(self) -> tuple[Floats, Floats]:
        """The joints' world positions (J, 3) and rotations (J, 4) in the rest pose."""
        positions, rotations = self.robot.rest_pose.world()
        return positions[0], rotations[0]

    @cached_property
    def legs(self) -> Legs:
        return human_legs(self.person)

    @cached_property
    def facing(self) -> Floats:
        """The rotation (4,) that takes a body that faces +Z to how the robot faces at rest."""
        left, right = self.rest[0][self.person.limbs(LEG)[:, 1]]
        return quat.looking(Y, (left - right) * GROUND)

    @cached_property
    def limbs(self) -> list[Limb]:
        """The left and the right leg, then the left and the right arm."""
        return [self._limb(parts, side) for parts in (LEG, ARM) for side in (0, 1)]

    @cached_property
    def waist(self) -> list[int]:
        """The hinges between the pelvis and the chest, from the one nearest to the root."""
        pelvis, chest = self.person.pelvis, self.person.chest
        return self.hinges_between(chest, pelvis) + self.hinges_between(pelvis, chest)

    @cached_property
    def neck(self) -> list[int]:
        chest = self.person.chest
        return self.hinges_between(chest, self.person.roles.get("head", chest))

    @cached_property
    def hinges(self) -> list[int]:
        """Those of the waist, the neck and the limbs. Others, such as fingers', stay at rest."""
        return [*self.waist, *self.neck, *(hinge for limb in self.limbs for hinge in limb.hinges)]

    def hinges_between(self, base: int, end: int) -> list[int]:
        """The hinges that turn the joint `end` and not `base`, from the top."""
        skeleton, joints = self.robot.skeleton, self.robot.hinge_joints
        chain = sorted(set(skeleton.lineage(end)) - set(skeleton.lineage(base)))
        hinges = [joints.index(joint) for joint in chain if joint in joints]
        return [hinge for hinge in hinges if self.robot.axes[hinge].any()]

    def lower_turns(self, limb: Limb, directions: Floats, bend_axes: Floats) -> Floats:
        """World turns (..., 4) from rest that give a forearm or a shin a direction and an axis."""
        bone = self.rest[0][limb.joints[2]] - self.rest[0][limb.joints[1]]
        at_rest = quat.looking(bone, limb.bend_axis)
        return quat.mul(quat.looking(directions, bend_axes), quat.inv(at_rest))

    def t_pose(self, joint: int) -> Floats:
        """The world rotation (4,) of the pelvis, chest, head, a foot or a hand in the T-pose."""
        turn = quat.inv(self.facing)
        for side, arm in zip(SIDES, self.limbs[2:], strict=True):
            if joint == arm.joints[2]:
                turn = self.lower_turns(arm, OUTWARD[side], hinge_axis(side, ARM))
        return quat.mul(turn, self.rest[1][joint])

    def _limb(self, parts: tuple[str, ...], side: int) -> Limb:
        person, is_arm = self.person, parts == ARM
        base, joints = person.chest if is_arm else person.pelvis, person.limbs(parts)[side].tolist()
        upper = self.hinges_between(base, joints[1])
        if len(upper) < 2 or self.robot.hinge_joints[upper[-1]] != joints[1]:
            role, name = SIDES[side] + parts[1], self.robot.skeleton.names[joints[1]]
            raise NotHumanoid(f"its {role}, {name!r}, must be a hinge with another above it")
        end = [n for n in self.hinges_between(joints[1], joints[2]) if not self._is_finger(n)]
        return Limb(is_arm, joints, upper[:-1], upper[-1], end, self._bend_axis(joints, is_arm))

    def _is_finger(self, hinge: int) -> bool:
        """Whether another hinge hangs from the same link, as the fingers of a gripper do."""
        joints, parents = self.robot.hinge_joints, self.robot.skeleton.parents
        return sum(parents[joint] == parents[joints[hinge]] for joint in joints) > 1

    def _bend_axis(self, joints: list[int], is_arm: bool) -> Floats:
        """A knee's or an elbow's axis (3,), signed so that a turn about it bends the limb."""
        robot, (positions, rotations) = self.robot, self.rest
        hinge = robot.hinge_joints.index(joints[1])
        axis = quat.rotate(rotations[joints[1]], robot.axes[hinge])
        if not is_arm:
            return axis if dot(axis, quat.rotate(self.facing, X)) > 0 else -axis
        upper, lower = unit(np.diff(positions[joints], axis=0))
        bend = np.arctan2(dot(cross(upper, lower), axis), dot(upper, lower))
        bend += robot.middles[hinge] - robot.rest_angles[hinge]
        if abs(bend) < _ONE_SIDED:  # it bends both ways, so take the way that a person's does
            bend = dot(cross(axis, lower), quat.rotate(self.facing, Z))
        return axis if bend > 0 else -axis
