"""`BodyVolume`: a humanoid as about twenty convex parts, each carried by one joint."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from ...motion import Clip, quat
from ...motion.arrays import Floats, Y, length
from ..humanoid import Humanoid
from ..humanoid.roles import ARM, LEG, SIDES, name_hints
from ..legs import Legs, human_legs
from .convex import Convex, outermost
from .proportions import body_size, estimated_parts

_REMEMBERED_BODIES = 16
_MIN_POINTS = 4  # a joint with fewer has no volume of its own
_FARTHEST_FACE_JOINT = 0.3  # m for a person: a joint farther from the head's is hair or a hat's tip
_PALM_SHARE = 0.75  # of the way to the middle of a hand whose fingers are no joints
_LONGEST_HAND = 0.7  # of the arm's length: twice a person's
_FARTHEST_PART = 0.2  # m for a person: a part that is farther from its joint is misplaced
_SAME_BUILD = 0.05  # the share by which the parts of one character differ between two files
_HAND_POSES = 6  # that a hand's usual outline is taken from


@dataclass(frozen=True, eq=False)
class Part:
    """A convex piece of a body, in the frame of the `joint` that carries it.

    surface  what meets the floor. A hand's has no fingers
    solid    what limbs stay out of: the surface with any armour on it
    fingers  by finger joint, points (N, 3) in that joint's frame
    """

    joint: int
    surface: Convex
    solid: Convex
    fingers: dict[int, Floats]

    def finger_points(self, clip: Clip) -> Floats:
        """The fingers' points (T, N, 3) in the hand's frame, as the clip poses them."""
        skeleton, points = clip.skeleton, [np.zeros((len(clip), 0, 3))]
        poses = {self.joint: (np.zeros((len(clip), 3)), np.tile(np.eye(3), (len(clip), 1, 1)))}
        joints = skeleton.below(self.joint)[1:] if self.fingers else []
        matrices = quat.to_matrix(clip.rotations[:, joints]).swapaxes(0, 1)
        for joint, matrix in zip(joints, matrices, strict=True):
            origin, axes = poses[skeleton.parents[joint]]
            poses[joint] = origin, axes = origin + axes @ skeleton.offsets[joint], axes @ matrix
            if joint in self.fingers:
                points.append(origin[:, None] + (axes @ self.fingers[joint].T).swapaxes(1, 2))
        return np.concatenate(points, axis=1)

    def usual_solid(self, clip: Clip) -> Convex:
        """The solid, with any fingers where the clip has them on average."""
        if not self.fingers:
            return self.solid
        poses = clip[:: len(clip) // _HAND_POSES + 1]
        return self.solid + Convex.of_points(self.finger_points(poses).mean(axis=0))


@dataclass(frozen=True, eq=False)
class BodyVolume:
    """A humanoid's parts: fitted to its skeleton's shape where it has one, and else estimated."""

    person: Humanoid

    @classmethod
    def of(cls, person: Humanoid) -> "BodyVolume":
        """A humanoid's volume, which is remembered if its rest pose alone decides it.

        Its `person` may then be an earlier one, on an equal skeleton with the same roles.
        """
        skeleton = person.skeleton
        if not person.stands:
            return cls(person)
        tree = skeleton.names, skeleton.parents, skeleton.offsets.tobytes(), skeleton.smpl_shape
        roles = tuple(person.roles.items()), tuple(skeleton.roles.items()), person.virtual
        shapes = skeleton.shape and skeleton.shape.fingerprint, skeleton.robot
        return _remembered(_Key((tree, roles, shapes), person))

    @cached_property
    def legs(self) -> Legs:
        return human_legs(self.person)

    @cached_property
    def size(self) -> float:
        """Its bulk relative to a person's."""
        return body_size(self.person)

    @cached_property
    def trunk(self) -> list[int]:
        """The joints that carry the trunk's slices, from the pelvis up to the chest."""
        person = self.person
        to_pelvis = person.skeleton.lineage(person.pelvis)
        return [
            person.pelvis,
            *(joint for joint in person.skeleton.lineage(person.chest) if joint not in to_pelvis),
        ]

    @property
    def is_fitted(self) -> bool:
        """Whether a mesh gave most of the parts. If not, their sizes are only a guess."""
        return 2 * len(self._fitted) > len(self._estimated)

    @cached_property
    def parts(self) -> dict[int, Part]:
        """Every part, by its joint."""
        parts = {j: Part(j, solid, solid, {}) for j, solid in self._estimated.items()}
        if not self.is_fitted:
            return parts
        # A slice of the trunk or a toe that has no vertices is covered by its neighbour's.
        optional = {*self.trunk[1:-1], *self.legs.toes.tolist()} - set(self.legs.ankles.tolist())
        return {j: part for j, part in parts.items() if j not in optional} | self._fitted

    def has_build_of(self, other: "BodyVolume") -> bool:
        """Whether both were fitted to the same character's mesh, as far as their sizes show."""
        if not (self.is_fitted and other.is_fitted and len(self.parts) == len(other.parts)):
            return False
        own, others = (
            sorted(part.surface.reach for part in body.parts.values()) for body in (self, other)
        )
        return np.allclose(own, others, rtol=_SAME_BUILD)

    def part(self, role: str) -> Part:
        return self.parts[self.person.roles[role]]

    def t_pose_axes(self, joint: int) -> Floats:
        """The body's left, up and forward (3, 3) in the T-pose, as rows in a joint's frame."""
        return quat.to_matrix(self.person.t_pose[joint])

    def palm(self, side: str) -> Floats:
        """The middle (3,) of a palm, in its hand's frame."""
        hand = self.part(side + "Hand")
        middle = hand.surface.bounds[0]
        return middle if hand.fingers else _PALM_SHARE * middle

    def sole(self, leg: int) -> Convex:
        """A foot's surface, with a ball to roll on and a heel, even if its mesh has neither."""
        ankle, ball = int(self.legs.ankles[leg]), self.legs.sole[leg, -1]
        surface, down = self.parts[ankle].surface, -Y @ self.t_pose_axes(ankle)
        if not self.is_fitted:
            return surface
        depth = float(surface.extents(down[None])[0])
        return surface + Convex(
            np.array([ball, depth * down]), np.array([max(depth - ball @ down, 0), 0])
        )

    @cached_property
    def _estimated(self) -> dict[int, Convex]:
        return estimated_parts(self.person, self.legs, self.trunk)

    @cached_property
    def _fitted(self) -> dict[int, Part]:
        """The parts for which the skeleton's shape has points."""
        if self.person.skeleton.shape is None:
            return {}
        parts = (self._fitted_part(joint, members) for joint, members in self._members().items())
        return {part.joint: part for part in parts if part}

    def _members(self) -> dict[int, list[int]]:
        """For each part's joint, the joints whose points it has: itself, twist bones and the like.

        Tails, hair and cloth belong to no part, since they give way. Nor do the collar bones, which
        move with the arms.
        """
        skeleton, roles = self.person.skeleton, self.person.roles
        owners = {joint: joint for joint in self._estimated}
        # Some rigs skin the pelvis to a joint above the one that carries the legs.
        owners.setdefault(roles["hips"], self.person.pelvis)
        collars = {roles.get(side + "Shoulder") for side in SIDES}
        rest, head = skeleton.rest_positions, roles.get("head")
        for joint, parent in enumerate(skeleton.parents):
            if joint in owners or joint in collars or parent not in owners:
                continue
            from_owner = length(rest[joint] - rest[owners[parent]])
            is_far = owners[parent] == head and from_owner > _FARTHEST_FACE_JOINT * self.size
            if not is_far and "extra" not in name_hints(skeleton.names[joint]):
                owners[joint] = owners[parent]
        members: dict[int, list[int]] = {}
        for joint, owner in owners.items():
            members.setdefault(owner, []).append(joint)
        return members

    def _fitted_part(self, joint: int, members: list[int]) -> Part | None:
        """The part that has the points of these joints, or None if they cannot be its."""
        person, skeleton = self.person, self.person.skeleton
        assert skeleton.shape is not None
        skin, attachments = (
            {j: by_name[skeleton.names[j]] for j in members if skeleton.names[j] in by_name}
            for by_name in (skeleton.shape.skin, skeleton.shape.attachments)
        )
        if not skin:  # a body of rigid pieces
            skin, attachments = attachments, {}
        fingers = {}
        if joint in person.limbs(ARM)[:, 2]:
            # What a hand holds is no part of it. On a rigid hand, only the distance shows which.
            attachments, longest = {}, _LONGEST_HAND * person.arm_length
            skin = {j: near for j, at in skin.items() if len(near := at[length(at) < longest])}
            if joint in skin:
                fingers = {j: outermost(skin.pop(j), coarse=True) for j in list(skin) if j != joint}
        if sum(map(len, skin.values())) < _MIN_POINTS:
            return None

        def outline(*by_joints: dict[int, Floats]) -> Convex:
            rest = skeleton.rest_positions - skeleton.rest_positions[joint]
            points = [rest[j] + each for by_joint in by_joints for j, each in by_joint.items()]
            return Convex.of_points(outermost(np.vstack(points)))

        solid = outline(skin, attachments)
        middle, half_size = solid.bounds
        if (np.abs(middle) - half_size).max() > _FARTHEST_PART * self.size:
            return None
        # A helmet or a boot keeps the body off the floor. A cape or a pack on the trunk does not.
        is_rigid = joint == person.roles.get("head") or joint in person.limbs(LEG)[:, 2]
        return Part(joint, solid if is_rigid or not attachments else outline(skin), solid, fingers)


@dataclass(frozen=True)
class _Key:
    """A humanoid that is compared by these `values`."""

    values: Hashable
    person: Humanoid = field(compare=False)


@lru_cache(maxsize=_REMEMBERED_BODIES)
def _remembered(key: _Key) -> BodyVolume:
    return BodyVolume(key.person)
