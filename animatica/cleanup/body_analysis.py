"""Measurements of a take's body. They are made once, and serve for every part of the take."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..body.actor import Actor
from ..body.humanoid.position_fit import has_unreliable_twist
from ..body.humanoid.roles import MAIN_ROLES
from ..body.robots.recognition import find_robot
from ..body.shape.volume import BodyVolume
from ..errors import AnimaticaError
from ..motion import Clip, quat
from ..motion.arrays import Floats, Ints, cross, dot, length, unit
from ..solve.contacts import FootContacts, detect_contacts
from ..solve.root_motion import heading_change
from ..solve.surfaces import BodySurface
from ..solve.whole_body.collisions import PAIRS, CollisionModel, Pair
from ..solve.whole_body.poses import Poses

MIN_RATE = 10  # fps: below it a foot lies flat for under three frames, too few to measure its speed
_MAX_SAMPLED_POSES = 400  # frames: bounds the cost of statistics on a long take
_MAX_TREADMILL_TURN = np.radians(15)  # a walk on the spot that turns less has one direction
_TIP_LENGTH = 0.12  # m for a person: the hand, head or foot beyond a last joint
UNKNOWN_GIRTH = 0.025  # m for a person: a body with no mesh may be this much slimmer than we guess
_SAME_AXIS = 0.7  # cosine: a measured axis this near the rest pose's takes its sign from that
_MIN_BEND = 0.3  # sine: a limb that seldom bends this far does not show its axis


@dataclass(frozen=True, eq=False)
class BodyAnalysis(Actor):
    """The body that performs a `take` of J joints, and what the take shows of it."""

    take: Clip

    @classmethod
    def of(cls, clip: Clip) -> "BodyAnalysis":
        actor = Actor.of(clip)
        return cls(actor.skeleton, actor.person, actor.legs, clip)

    @property
    def rate_is_too_low(self) -> bool:
        """Whether the frames are so far apart that only poses can be judged, and not motion."""
        return round(self.take.fps, 1) < MIN_RATE

    @cached_property
    def _sampled_poses(self) -> Clip:
        return self.take[:: len(self.take) // _MAX_SAMPLED_POSES + 1]

    @cached_property
    def feet(self) -> FootContacts:
        """The take's floor and foot contacts. The body must have legs."""
        assert self.legs is not None
        return detect_contacts(self.take, self.legs)

    @cached_property
    def volume(self) -> BodyVolume | None:
        """A humanoid's parts."""
        return BodyVolume.of(self.person) if self.person else None

    def depths(self, feet: FootContacts) -> tuple[Ints, Floats]:
        """Joints (N,), ankles first, and how far (T, N) they are under the floor of the `feet`.

        With a mesh, that is the depth of the joint's skin. Depths are in metres for a person.
        """
        joints, depths = feet.penetration(self.main_joints)
        if not (self.volume and self.volume.is_fitted):
            return joints, depths
        surface = BodySurface(self.volume, feet.clip)
        of_skin = surface.depths(Poses(feet.clip, surface.joints), feet.floor) / self.volume.size
        columns = {joint: column for column, joint in enumerate(joints.tolist())}
        columns |= {int(toes): leg for leg, toes in enumerate(feet.legs.toes)}
        depths = np.full(depths.shape, -np.inf)
        for joint, depth in zip(surface.joints, of_skin.T, strict=True):
            nearest = next(j for j in self.skeleton.lineage(joint)[::-1] if j in columns)
            depths[:, columns[nearest]] = np.maximum(depths[:, columns[nearest]], depth)
        return joints, depths

    @cached_property
    def collision_pairs(self) -> list[Pair]:
        """The limbs and obstacles to check. Without a mesh, only the arms, trunk and head."""
        if self.volume is None or not len(self.hinge_limbs[0]):
            return []
        return [pair for pair in PAIRS if self.volume.is_fitted or pair[1] in ("trunk", "head")]

    @cached_property
    def collision_model(self) -> CollisionModel:
        """The body's limbs and obstacles. Raises unless it is a humanoid."""
        if self.volume is None:
            raise AnimaticaError("it needs a humanoid")
        return CollisionModel(self.volume, self.take)

    def allowed_overlap(self, pair: Pair) -> Floats:
        """How deep (1, S), in metres, a limb's spheres may be in an obstacle."""
        model = self.collision_model
        unknown = 0.0 if model.volume.is_fitted else UNKNOWN_GIRTH * model.volume.size
        return model.built_in_depths(pair) + unknown

    @cached_property
    def turns_on_the_spot(self) -> bool:
        """Whether it walks on the spot and turns, so that no one treadmill velocity fits it."""
        on_treadmill = bool(self.feet.treadmill.any()) and len(self.take) > 2 * self.take.fps
        return on_treadmill and bool(np.ptp(heading_change(self.take)) > _MAX_TREADMILL_TURN)

    @cached_property
    def _tip_lengths(self) -> Floats:
        """How far the body extends around each joint (J,) in metres, guessed from its bone."""
        bones = length(self.skeleton.offsets)
        bones[0] = np.inf
        if self.legs is not None:
            bones[np.setdiff1d(self.legs.toes, self.legs.joints)] /= 2
        return np.clip(bones, 0.1 * _TIP_LENGTH * self.size, _TIP_LENGTH * self.size)

    @cached_property
    def skin_radii(self) -> Floats:
        """The distance in metres from each joint (J,) to the skin that rotates with it."""
        return self._tip_lengths * np.where(self.skeleton.reach > 0, 0.5, 1.0)

    @cached_property
    def lever_arms(self) -> Floats:
        """The most that any point of the body moves, in metres, per radian of each joint (J,)."""
        return np.maximum(self.skeleton.reach + self._tip_lengths / 2, self._tip_lengths)

    @cached_property
    def root_chain(self) -> list[int]:
        """The joints that move the whole body: from the root to the pelvis, or the first branch."""
        if self.person:
            return self.skeleton.lineage(self.person.pelvis)
        branches = (joint for joint, below in enumerate(self.skeleton.children) if len(below) > 1)
        return self.skeleton.lineage(next(branches, 0))

    @cached_property
    def main_joints(self) -> list[int]:
        """The joints to keep above the floor: a humanoid's main ones, or an animal's legs."""
        if self.person:
            return [joint for role, joint in self.person.roles.items() if role in MAIN_ROLES]
        return [] if self.legs is None else self.legs.joints.ravel().tolist()

    @cached_property
    def bone_lengths(self) -> tuple[Floats, Floats]:
        """Each bone's median length (J,) in metres, and its median absolute deviation (J,)."""
        lengths = length(self._sampled_poses.local_offsets())
        median = np.median(lengths, axis=0)
        return median, np.median(np.abs(lengths - median), axis=0)

    @cached_property
    def hinge_limbs(self) -> tuple[Ints, Floats]:
        """The limbs (N, 3 joints) that bend one way, and their axes (N, 3) in the upper joint.

        Rigs differ in how an upper arm is rolled, so the axis is the one that the take bends about.
        There are none for an animal, for unreliable twist, or for a robot: it has its own limits.
        """
        person, poses = self.person, self._sampled_poses
        if person is None or find_robot(self.skeleton) or has_unreliable_twist(poses, person):
            return np.zeros((0, 3), int), np.zeros((0, 3))
        joints, rest_axes = self.limbs
        positions, rotations = poses.world(joints)
        bones = unit(np.diff(positions, axis=2))
        normals = quat.rotate(quat.inv(rotations[:, :, 0]), cross(bones[:, :, 0], bones[:, :, 1]))
        axes = np.linalg.eigh(np.einsum("tni,tnj->nij", normals, normals))[1][..., -1]
        agreement, mean_bend = dot(axes, rest_axes), dot(normals, axes).mean(axis=0)
        axes *= np.sign(np.where(np.abs(agreement) > _SAME_AXIS, agreement, mean_bend))[:, None]
        bends = np.quantile(length(normals), 0.9, axis=0) > _MIN_BEND
        return joints, np.where(bends[:, None], axes, rest_axes)
