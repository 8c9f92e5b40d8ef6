"""A skeleton understood as a person."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import AnimaticaError
from ...motion import Clip, Skeleton, kinematics, quat
from ...motion.arrays import Floats, Ints, Y, length
from ...words import listed
from .role_detection import NotHumanoid, find_roles
from .roles import ARM, LEG, SIDES, Roles, apply_role_map, missing_limb_roles
from .t_pose import hinge_axis, rests_mid_stride, rests_standing, t_pose_rotations, with_open_hands

_T_POSE_FRAMES, _ROLE_FRAMES = 120, 30  # the most frames that are looked at to find each
_MIN_MOTION = 0.05  # radians: a clip in which no joint rotates more only shows the rest pose


@dataclass(frozen=True, eq=False)
class Humanoid:
    """A skeleton with its joints' roles, and `poses`: some frames of its motion, if known.

    `virtual` are the joints that `virtual_joints.completed` added to limbs of one or two bones.
    """

    skeleton: Skeleton
    roles: Roles
    poses: Clip | None
    virtual: frozenset[int] = frozenset()

    @classmethod
    def of(cls, body: Clip | Skeleton) -> "Humanoid":
        """Detect a body's roles and apply its role map. Raises `NotHumanoid` for other bodies."""
        person = cls.with_any_limbs(body)
        if missing := missing_limb_roles(person.roles):
            raise NotHumanoid(f"its limbs have no joint for {listed(missing, 2)}")
        return person

    @classmethod
    def with_any_limbs(cls, body: Clip | Skeleton) -> "Humanoid":
        """`of`, but limbs may have one or two bones. Most methods need them completed first."""
        skeleton = body if isinstance(body, Skeleton) else body.skeleton
        poses = None if isinstance(body, Skeleton) else _thinned(body, _T_POSE_FRAMES)
        if poses is not None and quat.angle(poses.rotations[:, 1:]).max(initial=0) < _MIN_MOTION:
            poses = None
        try:
            found = find_roles(skeleton, None if poses is None else _thinned(poses, _ROLE_FRAMES))
        except NotHumanoid:
            if not skeleton.roles:
                raise
            found = {}
        try:
            roles = apply_role_map(found, skeleton.roles, skeleton) if skeleton.roles else found
        except AnimaticaError as error:
            raise AnimaticaError(f"the role map does not fit: {error}") from None
        return cls(skeleton, roles, poses)

    @classmethod
    def find(cls, body: Clip | Skeleton) -> "Humanoid | None":
        """The humanoid of a clip or skeleton, or None for any other kind of body.

        It still raises if the skeleton has a role map that does not fit it.
        """
        try:
            return cls.of(body)
        except NotHumanoid:
            return None

    @property
    def role_names(self) -> dict[str, str]:
        """The name of each role's joint, for those that are not virtual."""
        names = self.skeleton.names
        return {role: names[j] for role, j in self.roles.items() if j not in self.virtual}

    def real_joint(self, joint: int) -> int:
        """The joint itself, or for a virtual one the joint on whose bone it lies."""
        return next(j for j in reversed(self.skeleton.lineage(joint)) if j not in self.virtual)

    @cached_property
    def stands(self) -> bool:
        """Whether the rest pose is standing, and is a better guide to the T-pose than `poses`."""
        if self.poses is not None and rests_mid_stride(self.skeleton, self.roles):
            return False
        return rests_standing(self.skeleton, self.roles)

    @property
    def facing(self) -> float | None:
        """The rest pose's heading in radians, from +Z towards +X. None unless it stands upright."""
        if not self.stands:
            return None
        rotation = quat.inv(self.body_t_pose[0])
        return float(quat.twist(rotation, Y)) if quat.rotate(rotation, Y)[1] > 0.99 else None

    @cached_property
    def t_pose(self) -> Floats:
        """Each joint's world rotation (J, 4) in the T-pose that all humanoids share."""
        return with_open_hands(self.skeleton, self.roles, self.body_t_pose)

    @cached_property
    def body_t_pose(self) -> Floats:
        """`t_pose` (J, 4) for every joint but those of the hands, which take most of its time."""
        return t_pose_rotations(self.skeleton, self.roles, self.poses, from_rest=self.stands)

    @cached_property
    def t_pose_positions(self) -> Floats:
        """The joints' positions (J, 3) in the T-pose, in metres from the root."""
        return self.positions_in(self.t_pose)

    def positions_in(self, pose: Floats) -> Floats:
        """The joints' positions (J, 3) in metres from the root, given world rotations (J, 4)."""
        parents, offsets = self.skeleton.parents, self.skeleton.offsets[None]
        rotations = kinematics.local_rotations(parents, pose[None])
        return kinematics.forward(parents, rotations, offsets)[0][0] - offsets[0, 0]

    def limbs(self, parts: tuple[str, ...]) -> Ints:
        """The joints (2, 3) of both arms or both legs, left first. `parts` is `ARM` or `LEG`."""
        return np.array([[self.roles[side + part] for part in parts] for side in SIDES])

    @property
    def limb_joints(self) -> Ints:
        """The shoulders, elbows, wrists, hips, knees and ankles (12,), each left then right."""
        return np.concatenate([self.limbs(ARM).T, self.limbs(LEG).T]).ravel()

    def between(self, role: str, end: int) -> list[int]:
        """The joints from a role's down to `end`, inclusive. Only `end` if that is not below it."""
        line = self.skeleton.lineage(end)
        return line[line.index(self.roles[role]) :] if self.roles[role] in line else [end]

    def hinges(self, parts: tuple[str, ...]) -> Floats:
        """The axes (2, 3) of both elbows or both knees, each in the frame of the joint above."""
        axes = np.array([hinge_axis(side, parts) for side in SIDES])
        return quat.rotate(quat.inv(self.body_t_pose[self.limbs(parts)[:, 0]]), axes)

    @property
    def leg_length(self) -> float:
        """Thigh plus shin in metres, as the mean of both sides."""
        return self._limb_length(LEG)

    @property
    def arm_length(self) -> float:
        """Upper arm plus forearm in metres, as the mean of both sides."""
        return self._limb_length(ARM)

    def _limb_length(self, parts: tuple[str, ...]) -> float:
        """The mean length in metres of both arms or both legs. It is never 0."""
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


def _thinned(clip: Clip, most: int) -> Clip:
    """At most so many evenly spaced frames of the clip."""
    return clip[:: math.ceil(len(clip) / most)]
