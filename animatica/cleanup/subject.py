"""What is known of a take's body, whichever part of the take is looked at."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..body.actor import Actor
from ..body.humanoid.position_fit import has_unreliable_twist
from ..body.humanoid.roles import MAIN_ROLES
from ..body.standard import G1, matching_joint_order
from ..motion import Clip, quat
from ..motion.arrays import Floats, Ints, cross, dot, length, unit
from ..solve.contacts import FootContacts, detect_contacts
from ..solve.root_motion import heading_change

_POSES = 400  # frames that are looked at
_TURN = np.radians(15)
_TIP = 0.12  # metres on a person: the hand, head or foot beyond a last joint
# fps. Below it a foot lies flat for under three frames of a step, too few to measure its speed.
MIN_RATE = 10


@dataclass(frozen=True, eq=False)
class Subject(Actor):
    take: Clip

    @classmethod
    def of(cls, clip: Clip) -> "Subject":
        actor = Actor.of(clip)
        return cls(actor.skeleton, actor.person, actor.legs, clip)

    @property
    def rate_is_too_low(self) -> bool:
        """Then each pose can be judged, but not the motion between poses."""
        return round(self.take.fps, 1) < MIN_RATE

    @cached_property
    def poses(self) -> Clip:
        return self.take[:: len(self.take) // _POSES + 1]

    @cached_property
    def footing(self) -> FootContacts:
        """For a body that has legs."""
        assert self.legs is not None
        return detect_contacts(self.take, self.legs)

    @cached_property
    def turns_on_the_spot(self) -> bool:
        """Then no one ground runs under it, against which its feet could be judged."""
        moving = bool(self.footing.treadmill.any()) and len(self.take) > 2 * self.take.fps
        return moving and bool(np.ptp(heading_change(self.take)) > _TURN)

    @cached_property
    def tips(self) -> Floats:
        """How far the body reaches around each joint (J,), as far as bones can tell."""
        bones = length(self.skeleton.offsets)
        bones[0] = np.inf
        if self.legs is not None:
            bones[np.setdiff1d(self.legs.toes, self.legs.joints)] /= 2
        return np.clip(bones, 0.1 * _TIP * self.size, _TIP * self.size)

    @cached_property
    def skin(self) -> Floats:
        """How far from each joint (J,) the skin is that turns with it."""
        return self.tips * np.where(self.skeleton.reach > 0, 0.5, 1.0)

    @cached_property
    def levers(self) -> Floats:
        """How far each joint (J,) moves the body, at most, for a radian that it turns."""
        reach = self.skeleton.reach
        return np.maximum(reach + self.tips / 2, self.tips)

    @cached_property
    def carriers(self) -> list[int]:
        """The joints that move the whole body."""
        skeleton = self.skeleton
        if self.person:
            return skeleton.lineage(self.person.pelvis)
        forks = (joint for joint, below in enumerate(skeleton.children) if len(below) > 1)
        return skeleton.lineage(next(forks, 0))

    @cached_property
    def frame(self) -> list[int]:
        """The joints that stand for the body against the floor."""
        if self.person:
            return [joint for role, joint in self.person.roles.items() if role in MAIN_ROLES]
        return [] if self.legs is None else self.legs.joints.ravel().tolist()

    @cached_property
    def bone_lengths(self) -> tuple[Floats, Floats]:
        """Each bone's usual length in this take (J,), and its usual departure from that."""
        lengths = length(self.poses.local_offsets())
        usual = np.median(lengths, axis=0)
        return usual, np.median(np.abs(lengths - usual), axis=0)

    @cached_property
    def hinged(self) -> tuple[Ints, Floats]:
        """The limbs (N, 3 joints) that bend one way, and their axes (N, 3) in the upper joint.

        Rigs differ in how an upper arm is rolled, so the axis is the one that the take bends about.
        A robot has limits of its own.
        """
        person = self.person
        if (
            person is None
            or matching_joint_order(person.skeleton, G1)
            or has_unreliable_twist(self.poses, person)
        ):
            return np.zeros((0, 3), int), np.zeros((0, 3))
        joints, expected = self.limbs
        places, turns = self.poses.world(joints)
        bones = unit(np.diff(places, axis=2))
        planes = quat.rotate(quat.inv(turns[:, :, 0]), cross(bones[:, :, 0], bones[:, :, 1]))
        own = np.linalg.eigh(np.einsum("tni,tnj->nij", planes, planes))[1][..., -1]
        agreement, usual = dot(own, expected), dot(planes, own).mean(axis=0)
        own *= np.sign(np.where(np.abs(agreement) > 0.7, agreement, usual))[:, None]
        bends = np.quantile(length(planes), 0.9, axis=0) > 0.3
        return joints, np.where(bends[:, None], own, expected)
