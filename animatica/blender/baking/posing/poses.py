"""Bones' poses over a take's T frames, in the armature's space and units, and where joints go."""

from dataclasses import dataclass

import numpy as np

from ....motion import Clip, matrices, quat
from ....motion.arrays import Floats, Ints
from ....motion.rigid import ZERO_SCALE
from ....progress import Steps
from ...rest_pose import rest_alignment
from ...rig import ArmatureRig

_POSES_PER_BATCH = 6000  # bones times frames, between two chances to pause


def metres_per_unit(placement: Floats) -> float:
    """The length of the armature's unit, given the matrix (4, 4) from its space to the clip's."""
    return float(np.abs(matrices.scales(placement)).max())


@dataclass(frozen=True)
class Basis:
    """What a bone's channels hold: its local location (T, 3), rotation (T, 4) and scale (T, 3)."""

    location: Floats
    rotation: Floats
    scale: Floats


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

    def on(self, frames: Ints) -> "BonePose":
        """The pose on some of its frames."""
        scale = self.scale[frames] if isinstance(self.scale, np.ndarray) else self.scale
        return BonePose(self.position[frames], self.rotation[frames], scale)


BonePoses = dict[int, BonePose]


class EvaluatedPoses(BonePoses):
    """Poses by bone, from Blender's matrices (T, B, 4, 4). Each is decomposed on first use."""

    def __init__(self, rig: ArmatureRig, pose_matrices: Floats) -> None:
        super().__init__()
        self._rig, self._matrices = rig, pose_matrices

    def __missing__(self, bone: int) -> BonePose:
        self._decompose([bone])
        return self[bone]

    def decompose(self, bones: list[int]) -> Steps[None]:
        """Compute and store these bones' poses in batches, which is quicker than one by one."""
        size = max(_POSES_PER_BATCH // len(self._matrices), 1)
        for start in range(0, len(bones), size):
            self._decompose(bones[start : start + size])
            yield

    def _decompose(self, bones: list[int]) -> None:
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

    def with_twist_of(self, joint: int, below: int) -> Floats:
        """A rotation (T, 4) with one joint's swing and the twist of a joint `below` it."""
        rest_direction = self.rig.rest[self.bones[joint], :3, 1]
        direction = quat.rotate(self.poses[joint].rotation, rest_direction)
        lower = self.poses[below].rotation
        return quat.mul(quat.between(quat.rotate(lower, rest_direction), direction), lower)

    def aimed_at(self, end: int, joint: int, rotation: Floats) -> Floats:
        """A joint's `rotation` (T, 4), swung so that a straight bone from it points at `end`."""
        rest = self.rig.rest[self.bones[end], :3, 3] - self.rig.rest[self.bones[joint], :3, 3]
        wanted = self.poses[end].position - self.poses[joint].position
        return quat.mul(quat.between(quat.rotate(rotation, rest), wanted), rotation)
