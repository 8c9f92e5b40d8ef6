"""Tells which robot a skeleton is. A rig from Blender or a motion file comes with no model."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...motion import Clip, Skeleton, kinematics, quat, rigid
from ...motion.arrays import length
from ...motion.robot import Robot
from ...motion.skeleton import SAME_POSITION
from .g1 import G1_29


@dataclass(frozen=True, eq=False)
class RobotRig:
    """A `skeleton` that is a `robot`'s, though it may have other names and more joints.

    `joints` has the skeleton's joint for each of the robot's.
    """

    skeleton: Skeleton
    robot: Robot
    joints: list[int]

    def to_robot(self, clip: Clip) -> Clip:
        """A clip of the rig on the robot's own skeleton."""
        own = self.robot.rig
        clip = rigid.without_translations(clip)
        if self.skeleton.matches(own):
            return clip.replace(skeleton=own)
        positions, rotations = clip.world(self.joints)
        rotations = kinematics.local_rotations(own.parents, rotations)
        names = {self.skeleton.names[j]: own.names[n] for n, j in enumerate(self.joints)}
        return _renamed(
            clip, names, skeleton=own, rotations=rotations, root_positions=positions[:, 0]
        )

    def from_robot(self, clip: Clip) -> Clip:
        """A clip of the robot's own skeleton on the rig. The joints that the robot lacks rest."""
        rig, rotations = self.skeleton, quat.identity(len(clip), len(self.skeleton))
        rotations[:, self.joints] = clip.rotations
        root = clip.root_positions + rig.rest_positions[0] - rig.rest_positions[self.joints[0]]
        names = dict(zip(clip.skeleton.names, (rig.names[j] for j in self.joints), strict=True))
        moved = _renamed(clip, names, skeleton=rig, rotations=rotations, root_positions=root)
        return moved.replace(resting=set(rig.names[1:]) - set(names.values()))


def _renamed(clip: Clip, names: dict[str, str], **changes: object) -> Clip:
    """The clip with some fields changed, and its contacts under its joints' new `names`."""
    contacts = {names[old]: flags for old, flags in clip.contacts.items() if old in names}
    return clip.replace(**changes, contacts=contacts, translations=None, resting=(), missing={})


@lru_cache(maxsize=32)
def find_robot(skeleton: Skeleton, expected: Robot = G1_29) -> RobotRig | None:
    """The robot that a skeleton carries, else the `expected` one if it has all of its bones."""
    if skeleton.robot:
        return RobotRig(skeleton, skeleton.robot, list(range(len(skeleton))))
    sizes = np.ones(len(skeleton), int)  # of each joint's branch
    for joint in range(len(skeleton) - 1, 0, -1):
        sizes[skeleton.parents[joint]] += sizes[joint]
    # The lowest root is tried first, since a root bone may lie in the same place above it.
    for root in np.flatnonzero(sizes >= len(expected.skeleton))[::-1].tolist():
        if joints := _matching_joints(skeleton, root, expected.skeleton, sizes.tolist()):
            return RobotRig(skeleton, expected, joints)
    return None


def _matching_joints(
    skeleton: Skeleton, root: int, wanted: Skeleton, sizes: list[int]
) -> list[int] | None:
    """For each joint of `wanted`, the skeleton's that rests in its place and below its parent's.

    A sensor may share a hinge's place, so of several it is the largest branch, by `sizes`.
    """
    rest, joints = skeleton.rest_positions, [root]
    for parent, offset in zip(wanted.parents[1:], wanted.offsets[1:], strict=True):
        is_there = length(rest - rest[joints[parent]] - offset) < SAME_POSITION
        found = [
            joint
            for joint in np.flatnonzero(is_there).tolist()
            if joint not in joints and joints[parent] in skeleton.lineage(joint)
        ]
        if not found:
            return None
        joints.append(max(found, key=sizes.__getitem__))
    return joints
