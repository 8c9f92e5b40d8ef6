"""A body's left-right symmetry: its plane, each joint's counterpart, and how their axes relate."""

import re
from dataclasses import dataclass

import numpy as np

from ..errors import AnimaticaError
from ..motion import Clip, Skeleton, quat
from ..motion.arrays import GROUND, Floats, Ints, X, Y, Z, dot, length, unit
from .humanoid import Humanoid, NotHumanoid
from .humanoid.roles import MAIN_ROLES, name_hints

_SIDE_WORD = re.compile(r"left|right|(?<![a-z])[lr](?![a-z])|[左右]")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_LOPSIDED = 0.04  # of the body's extent: the mean distance from a reflected joint to the nearest
_UNLIKE = 0.35  # of their length: two branches that differ by more are no counterparts
_SAME_DIRECTION = np.cos(np.radians(20))  # a performer's two sides are calibrated within this
_SHORT_BONE = 0.005  # of the body's size: a bone this short has no direction worth matching
_MOST_POINTS = 200  # joints that a plane is judged by, since the cost is quadratic
# Rigs whose zero pose is no pose give the two sides the same axes, but for their signs.
_SIGN_FLIPS = np.array([np.diag(signs) for signs in (*(1 - 2 * np.eye(3)), -np.ones(3))])


@dataclass(frozen=True, eq=False)
class Symmetry:
    """How a skeleton of J joints maps onto its mirror image.

    normal, point  (3,) the upright plane of symmetry in the world
    counterparts   (J,) the joint on the other side: itself on the centre line, and -1 for none
    reflections    (J, 3, 3) take a vector in a joint's axes to its image in the counterpart's axes
    person         the humanoid, if the body is one
    """

    normal: Floats
    point: Floats
    counterparts: Ints
    reflections: Floats
    person: Humanoid | None

    @classmethod
    def of(cls, clip: Clip) -> "Symmetry":
        """The symmetry of a clip's body. Raises `AnimaticaError` if it has none."""
        skeleton = clip.skeleton
        try:
            person = Humanoid.of(clip)
        except NotHumanoid:
            person = None
        # `pose` holds world rotations (J, 4) in which the body is symmetric about x = 0.
        if person is None:
            normal, point = _rest_plane(skeleton)
            pose = np.tile(quat.inv(quat.looking(Y, normal)), (len(skeleton), 1))
        else:
            pose, normal, point = person.t_pose, X, np.zeros(3)
            if person.facing is not None:
                normal, point = quat.rotate(quat.about(Y, person.facing), X), skeleton.offsets[0]
        counterparts = _counterparts(skeleton, pose, person)
        axes = quat.to_matrix(pose)
        guesses = axes[counterparts].swapaxes(1, 2) @ reflection(X) @ axes
        rest_is_a_pose = person is None or person.stands
        usual = guesses[:1] if rest_is_a_pose else _SIGN_FLIPS
        reflections = _reflections(skeleton, counterparts, guesses, usual)
        return cls(normal, point, counterparts, reflections, person)


def reflection(normal: Floats) -> Floats:
    """The matrix (3, 3) that reflects vectors in the plane with this unit normal (3,)."""
    return np.eye(3) - 2 * np.outer(normal, normal)


def _rest_plane(skeleton: Skeleton) -> tuple[Floats, Floats]:
    """The normal and a point (3,) of the upright plane that best maps the rest pose onto itself."""
    rest = skeleton.rest_positions
    extent = float(np.ptp(rest, axis=0).max())
    sides = [rest[["left" in name_hints(n) for n in skeleton.names]]]
    sides.append(rest[["right" in name_hints(n) for n in skeleton.names]])
    has_sides = all(map(len, sides))
    normals = [X, Z]
    if has_sides:
        leftwards = unit((sides[0].mean(axis=0) - sides[1].mean(axis=0)) * GROUND)
        normals = [n for n in (X, Z, leftwards) if abs(dot(n, leftwards)) > _SAME_DIRECTION] or [X]
    else:
        forks = [children for children in skeleton.children if len(children) > 1][:8]
        between = [
            (rest[a] - rest[b]) * GROUND for f in forks for a in f[:4] for b in f[:4] if a < b
        ]
        normals += [unit(line) for line in between if length(line) > _SHORT_BONE * extent]
    sample, point = rest[:: len(rest) // _MOST_POINTS + 1], rest[0]

    def misfit(normal: Floats) -> float:
        images = (sample - point) @ reflection(normal) + point
        return float(length(images[:, None] - rest).min(axis=1).mean())

    misfits = np.array([misfit(normal) for normal in normals])
    if misfits.min() > _LOPSIDED * extent and not has_sides:
        raise AnimaticaError(
            "it cannot be mirrored, since its rest pose has no left and right that match; "
            "if it is a humanoid, give a role map"
        )
    # Of planes that fit about equally well, the first is taken: X is the usual one.
    return normals[int(np.argmax(misfits <= misfits.min() + _SHORT_BONE * extent))], point


def _counterparts(skeleton: Skeleton, pose: Floats, person: Humanoid | None) -> Ints:
    """Each joint's counterpart (J,), or -1: by role, and then among the children of each pair."""
    pairs = np.full(len(skeleton), -1)
    pairs[0] = 0
    roles = person.roles if person else {}
    for role in MAIN_ROLES:
        other = roles.get("right" + role.removeprefix("left"))
        if role in roles and other is not None:
            pairs[roles[role]], pairs[other] = other, roles[role]
    if person:
        for centre in (person.chest, person.pelvis, roles.get("head", 0)):
            pairs[skeleton.lineage(centre)] = skeleton.lineage(centre)
    bones = quat.rotate(pose[list(skeleton.parents)], skeleton.offsets)
    for joint in range(len(skeleton)):
        if pairs[joint] < joint:
            continue
        ours, theirs = (
            [child for child in skeleton.children[parent] if pairs[child] < 0]
            for parent in (joint, pairs[joint])
        )
        is_chain = len(skeleton.children[joint]) == len(skeleton.children[pairs[joint]]) == 1
        costs = [(_unlikeness(skeleton, bones, a, b), a, b) for a in ours for b in theirs]
        for cost, a, b in sorted(costs):
            if (cost < _UNLIKE or is_chain) and pairs[a] < 0 and pairs[b] < 0:
                pairs[a], pairs[b] = b, a
    return pairs


def _unlikeness(skeleton: Skeleton, bones: Floats, a: int, b: int) -> float:
    """How far two branches are from being mirror images, as a share of their length.

    `bones` (J, 3) lead to each joint in a pose that is symmetric about x = 0. Names that differ
    only in their side give a negative cost, and a joint with a side is never its own counterpart.
    """
    names, lengths = skeleton.names, skeleton.branch_lengths
    has_side = bool(name_hints(names[a]) & {"left", "right"})
    if a == b and has_side:
        return np.inf
    gap = length(bones[a] * [-1, 1, 1] - bones[b]) + abs(lengths[a] - lengths[b])
    cost = float(gap / (max(lengths[a], lengths[b]) + _SHORT_BONE * skeleton.reach[0] or 1.0))
    if a != b and _without_side(names[a]) == _without_side(names[b]):
        return -1 / (1 + cost)
    if a != b and skeleton.parents[a] == skeleton.parents[b] and not has_side:
        return cost + _UNLIKE / 10  # of two bones on the centre line, each is its own counterpart
    return cost


def _without_side(name: str) -> str:
    """A joint's name with a placeholder for the word or letter that gives its side."""
    return _SIDE_WORD.sub("*", _WORD_START.sub(" ", name).lower())


def _reflections(skeleton: Skeleton, pairs: Ints, guesses: Floats, usual: Floats) -> Floats:
    """For each joint, the reflection (J, 3, 3) that takes its bones to its counterpart's.

    The bones leave the roll about them open. It comes from the nearest of the `usual` reflections
    (N, 3, 3) that fits them, or else from the `guesses` (J, 3, 3). A guess that was made from
    motion has the performer's posture in it, which would then not be mirrored.
    """
    shortest = _SHORT_BONE * (float(skeleton.reach[0]) or 1.0)
    reflections, is_usual = guesses.copy(), np.ones(len(skeleton), bool)
    for joint in np.flatnonzero(pairs >= np.arange(len(pairs))):
        other = pairs[joint]
        children = [c for c in skeleton.children[joint] if pairs[c] in skeleton.children[other]]
        ours, theirs = skeleton.offsets[children], skeleton.offsets[pairs[children]]
        if (weights := length(ours) * length(theirs)).sum() > shortest**2:
            agreement = dot(ours @ usual.swapaxes(1, 2), theirs).sum(axis=1) / weights.sum()
            fitting = usual[agreement > _SAME_DIRECTION]
        else:
            fitting = usual if is_usual[skeleton.parents[joint]] else usual[:0]
        guess = guesses[joint]
        if len(fitting):
            guess = fitting[(fitting * guess).sum(axis=(1, 2)).argmax()]
        # Orthogonal Procrustes, held to a determinant of -1.
        left, _, right = np.linalg.svd(theirs.T @ ours + shortest**2 * guess)
        left[:, 2] *= -np.sign(np.linalg.det(left @ right))
        reflections[joint], reflections[other] = left @ right, (left @ right).T
        is_usual[[joint, other]] = len(fitting) > 0
    return reflections
