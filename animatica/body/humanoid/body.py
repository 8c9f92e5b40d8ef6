"""A skeleton understood as a person."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import AnimaticaError
from ...motion import Clip, Skeleton, kinematics, quat
from ...motion.arrays import Floats, Ints, length
from ...motion.axes import Y
from .roles import ARM, LEG, SIDES, Roles, corrected
from .search import NotHumanoid, find_roles
from .t_pose import hinge, is_mid_stride, stands, t_pose

_POSES = 120  # frames that are looked at


@dataclass(frozen=True, eq=False)
class Humanoid:
    """`poses` are some frames of motion on the skeleton, if any is known."""

    skeleton: Skeleton
    roles: Roles
    poses: Clip | None

    @classmethod
    def of(cls, body: Clip | Skeleton) -> "Humanoid":
        """Raises `NotHumanoid` for any other body."""
        skeleton = body if isinstance(body, Skeleton) else body.skeleton
        poses = None if isinstance(body, Skeleton) else body[:: -(-len(body) // _POSES)]
        if poses is not None and quat.angle(poses.rotations[:, 1:]).max(initial=0) < 0.05:
            poses = None
        try:
            found = find_roles(skeleton, poses and poses[:: -(-len(poses) // 30)])
        except NotHumanoid:
            if not skeleton.roles:
                raise
            found = {}
        try:
            roles = corrected(found, skeleton.roles, skeleton) if skeleton.roles else found
        except AnimaticaError as error:
            raise AnimaticaError(f"the role map does not fit: {error}") from None
        return cls(skeleton, roles, poses)

    @classmethod
    def find(cls, body: Clip | Skeleton) -> "Humanoid | None":
        try:
            return cls.of(body)
        except NotHumanoid:
            return None

    @property
    def role_names(self) -> dict[str, str]:
        return {role: self.skeleton.names[joint] for role, joint in self.roles.items()}

    @cached_property
    def stands(self) -> bool:
        """Whether the rest pose shows how the body stands, better than the motion does."""
        if self.poses is not None and is_mid_stride(self.skeleton, self.roles):
            return False
        return stands(self.skeleton, self.roles)

    @property
    def facing(self) -> float | None:
        """The rest pose's heading from +Z towards +X, if it stands upright."""
        own = quat.inv(self.t_pose[0]) if self.stands else None
        upright = own is not None and quat.rotate(own, Y)[1] > 0.99
        return float(quat.twist(own, Y)) if own is not None and upright else None

    @cached_property
    def t_pose(self) -> Floats:
        """Each joint's world turn from rest (J, 4) in the pose that all humanoids share."""
        return t_pose(self.skeleton, self.roles, self.poses, from_rest=self.stands)

    @cached_property
    def t_positions(self) -> Floats:
        """Where the joints are in that pose (J, 3), from the root."""
        parents, offsets = self.skeleton.parents, self.skeleton.offsets[None]
        rotations = kinematics.local_rotations(parents, self.t_pose[None])
        return kinematics.forward(parents, rotations, offsets)[0][0] - offsets[0, 0]

    def limbs(self, parts: tuple[str, ...]) -> Ints:
        """The joints (2, 3) of both arms or both legs, left first."""
        return np.array([[self.roles[side + part] for part in parts] for side in SIDES])

    def between(self, role: str, end: int) -> list[int]:
        """From a role's joint down to another joint, both included."""
        line = self.skeleton.lineage(end)
        return line[line.index(self.roles[role]) :] if self.roles[role] in line else [end]

    def hinges(self, parts: tuple[str, ...]) -> Floats:
        """The axes (2, 3) of both elbows or both knees, each in the frame of the joint above."""
        axes = np.array([hinge(side, parts) for side in SIDES])
        return quat.rotate(quat.inv(self.t_pose[self.limbs(parts)[:, 0]]), axes)

    @property
    def leg_length(self) -> float:
        return self._length(LEG)

    @property
    def arm_length(self) -> float:
        return self._length(ARM)

    def _length(self, parts: tuple[str, ...]) -> float:
        bones = np.diff(self.skeleton.rest_positions[self.limbs(parts)], axis=1)
        return max(float(length(bones).sum()) / 2, 1e-6)

    @property
    def chest(self) -> int:
        """The joint that carries both arms."""
        return self.skeleton.fork(self.roles["leftUpperArm"], self.roles["rightUpperArm"])

    @property
    def pelvis(self) -> int:
        """The joint that carries both legs."""
        return self.skeleton.fork(self.roles["leftUpperLeg"], self.roles["rightUpperLeg"])
