"""Completes a body whose limbs have one or two bones with virtual elbows, wrists, knees and ankles.

It is then a humanoid like any other. A virtual joint lies on a real bone, and must not bend.
"""

from dataclasses import replace

import numpy as np

from ...motion import Clip, Skeleton, quat
from ...motion.arrays import GROUND, Floats, Y, across, cross, dot, length, unit
from ...motion.body_shape import BodyShape
from ..shape.convex import outermost
from .humanoid import Humanoid
from .roles import ALL_ROLES, ARM, LEG, SIDES, missing_limb_roles, role_label

# How far along the last real bone the missing joints lie, by that bone's part. Those of an arm
# are a person's. An ankle is the point that is planted, so it is only a shin's radius from the tip.
_SHARES = {
    "UpperArm": {"LowerArm": 0.43, "Hand": 0.8},
    "LowerArm": {"Hand": 0.65},
    "UpperLeg": {"LowerLeg": 0.5, "Foot": 0.96},
    "LowerLeg": {"Foot": 0.92},
}
# A person's length from each joint to the limb's tip: in trunk heights for a whole limb, and else
# in lengths of the bone above.
_USUAL_LENGTHS = {"UpperArm": 1.35, "LowerArm": 1.35, "UpperLeg": 1.85, "LowerLeg": 1.2}
_PLAUSIBLE = (0.15, 2.0)  # of the usual length: a leg that ends at the floor is within this
_MIN_POINTS = 4  # of a mesh. Fewer only mark where the bone ends
_ELONGATED = 1.4  # a mesh this much longer than it is wide shows its bone's direction
_HIGHEST_ARM = 0.4  # the sine of 24°: no arm rests higher, so an importer made that direction up


def completed(body: Clip | Skeleton, floor: float = 0.0) -> Humanoid:
    """`Humanoid.of(body)`, with virtual joints for any that its limbs lack.

    A leg with no mesh and no foot is taken to reach down to the height `floor`.
    """
    person = Humanoid.with_any_limbs(body)
    if not missing_limb_roles(person.roles):
        return person
    builder = _Builder(person)
    for side in SIDES:
        for parts in (ARM, LEG):
            _complete_limb(builder, person, side, parts, floor)
    skeleton = builder.skeleton()
    roles = {
        role: skeleton.index(builder.roles[role]) for role in ALL_ROLES if role in builder.roles
    }
    virtual = frozenset(map(skeleton.index, set(skeleton.names) - set(person.skeleton.names)))
    poses = None if person.poses is None else on_skeleton(person.poses, skeleton)
    return Humanoid(skeleton, roles, poses, virtual)


def on_skeleton(clip: Clip, skeleton: Skeleton) -> Clip:
    """The clip on its skeleton with virtual joints added, which rest, or with them taken out."""
    old = {name: joint for joint, name in enumerate(clip.skeleton.names)}
    kept = [joint for joint, name in enumerate(skeleton.names) if name in old]
    columns = [old[skeleton.names[joint]] for joint in kept]
    rotations, translations = quat.identity(len(clip), len(skeleton)), None
    rotations[:, kept] = clip.rotations[:, columns]
    if clip.translations is not None:
        translations = np.repeat(skeleton.offsets[None], len(clip), axis=0)
        translations[:, kept] += (clip.translations - clip.skeleton.offsets)[:, columns]
    return clip.replace(
        skeleton=skeleton,
        rotations=rotations,
        translations=translations,
        resting=clip.resting.intersection(skeleton.names),
        contacts={name: flags for name, flags in clip.contacts.items() if name in skeleton.names},
    )


class _Builder:
    """A skeleton, its roles and its shape, all by joint name, to which joints can be added."""

    def __init__(self, person: Humanoid) -> None:
        self._original = skeleton = person.skeleton
        self._names = list(skeleton.names)
        self.parents = {
            name: skeleton.names[p] for name, p in zip(self._names, skeleton.parents, strict=True)
        }
        self.positions = dict(zip(self._names, skeleton.rest_positions, strict=True))
        self.roles = person.role_names
        shape = skeleton.shape or BodyShape({}, {})
        self.skin, self.attachments = dict(shape.skin), dict(shape.attachments)

    def add(self, role: str, parent: str, position: Floats) -> str:
        """Add a joint with this role at a world position (3,). Returns its name."""
        name = f"Virtual {role_label(role)}"
        while name in self.positions:
            name += "'"
        self._names.insert(self._names.index(parent) + 1, name)
        self.roles[role], self.parents[name], self.positions[name] = name, parent, position
        return name

    def points(self, name: str) -> Floats:
        """The outline (N, 3) of a bone's mesh, skinned or else rigid, from its joint."""
        return self.skin.get(name, self.attachments.get(name, np.zeros((0, 3))))

    def share_mesh(self, names: list[str]) -> None:
        """Cut the first joint's mesh into a piece for each of these joints along its bone."""
        points = self.points(names[0])
        if len(points) < _MIN_POINTS:
            return
        self.attachments.pop(names[0], None)
        self.skin.pop(names[0], None)
        starts = np.array([self.positions[name] - self.positions[names[0]] for name in names])
        axis = unit(starts[-1])
        cuts = [-np.inf, *starts[1:] @ axis, np.inf]
        for n, name in enumerate(names):
            if len(piece := _slice(points, axis, cuts[n], cuts[n + 1])):
                self.skin[name] = outermost(piece) - starts[n]

    def skeleton(self) -> Skeleton:
        names = self._names
        parents = [-1, *(names.index(self.parents[name]) for name in names[1:])]
        positions = np.array([self.positions[name] for name in names])
        shape = self._original.shape and BodyShape(self.skin, self.attachments)
        return replace(Skeleton.from_positions(names, parents, positions), shape=shape)


def _complete_limb(
    builder: _Builder, person: Humanoid, side: str, parts: tuple[str, ...], floor: float
) -> None:
    """Add the joints that one arm or leg lacks, and share its mesh among them."""
    upper, lower, end = (builder.roles.get(side + part) for part in parts)
    assert upper is not None
    if end is None:
        part = parts[1] if lower else parts[0]
        names = [lower or upper]
        bone = _last_bone(person, side, part, builder.points(names[0]), floor)
        for missing, share in _SHARES[part].items():
            position = builder.positions[names[0]] + share * bone
            names.append(builder.add(side + missing, names[-1], position))
        builder.share_mesh(names)
    elif lower is None:
        middle = (builder.positions[upper] + builder.positions[end]) / 2
        builder.parents[end] = builder.add(side + parts[1], builder.parents[end], middle)
        builder.share_mesh([upper, builder.parents[end]])


def _last_bone(person: Humanoid, side: str, part: str, points: Floats, floor: float) -> Floats:
    """The vector (3,) at rest from a limb's last joint to its tip. `points` (N, 3) is its mesh."""
    rest, parts = person.skeleton.rest_positions, ARM if part in ARM else LEG
    hips, shoulders = (rest[person.limbs(limb[:1])[:, 0]] for limb in (LEG, ARM))
    left, joint = unit((shoulders[0] - shoulders[1]) * GROUND), person.roles[side + part]
    above = rest[joint] - rest[person.roles[side + parts[0]]]
    scale = length(above if part == parts[1] else (shoulders - hips).mean(axis=0))
    usual, has_mesh = _USUAL_LENGTHS[part] * float(scale), len(points) >= _MIN_POINTS
    axis = _long_axis(points) if has_mesh else None
    if parts == LEG:
        # A boot tilts the mesh's axis forward, but not the leg's.
        direction = unit(across(axis, cross(left, Y))) if axis is not None else -Y
        direction = direction if direction[1] < -0.7 else -Y
    elif has_mesh:
        direction = unit(points.min(axis=0) + points.max(axis=0)) if axis is None else axis
    elif part == parts[1]:
        direction = unit(above)
    else:
        direction = _bare_arm_direction(person, joint, left if side == "left" else -left, points)
    if has_mesh and (reach := (points @ direction).max()) > 0:
        return reach * direction
    height = rest[joint, 1] - floor
    if parts == LEG and _PLAUSIBLE[0] * usual < height < _PLAUSIBLE[1] * usual:
        return -height * Y
    return usual * direction


def _long_axis(points: Floats) -> Floats | None:
    """The direction (3,) in which a mesh (N, 3) stretches away from its joint, if that is clear."""
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    axes = np.linalg.eigh(np.cov(points.T))[1].T
    extents, along = np.ptp(points @ axes.T, axis=0), dot(axes[-1], unit(middle))
    if extents[-1] < _ELONGATED * extents[-2] or abs(along) < 0.5:
        return None
    return axes[-1] * np.sign(along)


def _bare_arm_direction(person: Humanoid, joint: int, outward: Floats, tails: Floats) -> Floats:
    """Which way (3,) an arm of one bone and no mesh points at rest.

    That is towards its tail, if `tails` (N, 3) has one. Otherwise it points out or hangs, whichever
    leaves it lower in the body's motion. With no motion either, the rest pose is a T-pose.
    """
    for direction in unit(tails):
        if direction[1] < _HIGHEST_ARM and dot(direction, outward) > -_HIGHEST_ARM:
            return direction
    if person.poses is None:
        return outward
    rotations = person.poses.rotations[:, joint]
    return min(outward, -Y, key=lambda direction: quat.rotate(rotations, direction)[:, 1].mean())


def _slice(points: Floats, axis: Floats, start: float, stop: float) -> Floats:
    """Points (M, 3) that outline the convex hull of `points` (N, 3) between two planes."""
    along = points @ axis
    pieces = [points[(start <= along) & (along <= stop)]]
    for cut in (start, stop):
        before, beyond = np.nonzero((along[:, None] < cut) & (along > cut))
        shares = (cut - along[before]) / (along[beyond] - along[before])
        pieces.append(points[before] + shares[:, None] * (points[beyond] - points[before]))
    return np.vstack(pieces)
