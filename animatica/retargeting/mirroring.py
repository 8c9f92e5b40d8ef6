"""Mirroring: a clip's motion left for right, on the same skeleton."""

import numpy as np

from ..body.legs import Legs, legs_of
from ..body.symmetry import Symmetry, reflection
from ..errors import AnimaticaError
from ..motion import Clip, kinematics, quat
from ..motion.arrays import TINY, Floats, Ints, length, unit
from ..notes import warning
from ..solve import ik
from ..words import listed

_SAME_LENGTH = 1e-4  # of a leg's length: bones that differ by less need no change to the knee


def mirror(clip: Clip) -> Clip:
    """The motion left for right: reflected in the rest pose's plane of symmetry, usually x = 0.

    Where the two legs differ in length, the knees bend so that the feet stay on the ground. A joint
    with no counterpart keeps its own motion, with a note. Mirroring twice gives the clip back.
    """
    if not isinstance(clip, Clip):
        raise AnimaticaError(f"mirror takes one Clip, not a {type(clip).__name__}")
    symmetry, names = Symmetry.of(clip), clip.skeleton.names
    is_paired = symmetry.counterparts >= 0
    sources = np.where(is_paired, symmetry.counterparts, np.arange(len(names)))
    swapped = {name: names[source] for name, source in zip(names, sources, strict=True)}
    resting = frozenset(swapped.get(name, name) for name in clip.resting)
    follows_parent = ~is_paired | np.array([name in resting for name in names])
    follows_parent[0] = False
    point, flip = symmetry.point, reflection(symmetry.normal)
    mirrored = clip.replace(
        rotations=_rotations(clip, symmetry, sources, np.flatnonzero(follows_parent)),
        root_positions=(clip.root_positions - point) @ flip + point,
        translations=_translations(clip, symmetry, sources),
        resting=resting,
        contacts={swapped.get(name, name): flags for name, flags in clip.contacts.items()},
        missing={swapped.get(name, name): flags for name, flags in clip.missing.items()},
    )
    legs = legs_of(clip, symmetry.person)
    if legs and is_paired[legs.joints].all() and not follows_parent[legs.joints].any():
        mirrored = _with_leg_spans(mirrored, legs, clip.positions(sources[legs.joints]))
    mirrored = mirrored.replace(rotations=quat.continuous(mirrored.rotations))
    if is_paired.all():
        return mirrored
    lone = [name for name, paired in zip(names, is_paired, strict=True) if not paired]
    text = f"The other side has no joint to match {listed(lone)}, whose motion is not mirrored"
    return mirrored.noting(warning("not_mirrored", text, joints=lone))


def _rotations(clip: Clip, symmetry: Symmetry, sources: Ints, followers: Ints) -> Floats:
    """The mirrored local rotations (T, J, 4), each joint's taken from its joint in `sources` (J,).

    The `followers` keep their source's local rotation as it is.
    """
    parents = clip.skeleton.parents
    # The image of a world rotation W is M W S, for reflections M and S. Both negated are rotations.
    half_turn = quat.about(symmetry.normal, np.pi)
    own_axes = quat.from_matrix(-symmetry.reflections)
    world = quat.mul(quat.mul(half_turn, clip.world()[1][:, sources]), own_axes)
    for joint in followers:
        world[:, joint] = quat.mul(world[:, parents[joint]], clip.rotations[:, sources[joint]])
    return kinematics.local_rotations(parents, world)


def _translations(clip: Clip, symmetry: Symmetry, sources: Ints) -> Floats | None:
    """The mirrored offsets (T, J, 3): each bone stretches and slides as its counterpart did."""
    if clip.translations is None:
        return None
    rest = clip.skeleton.offsets
    shifts = (clip.translations - rest)[:, sources]
    reflected = np.einsum("tja,jab->tjb", shifts, symmetry.reflections[list(clip.skeleton.parents)])
    return rest + np.where(symmetry.counterparts[:, None] >= 0, reflected, shifts)


def _with_leg_spans(clip: Clip, legs: Legs, originals: Floats) -> Clip:
    """The clip with each ankle as far from its hip, and in the same direction, as its original was.

    `originals` (T, L, 3, 3) are the hip, knee and ankle positions of the legs that were mirrored.
    A nearly straight leg gives up part of that, so that a shorter leg's knee does not lock.
    """
    positions, rotations = clip.world(legs.joints)
    bones = np.diff(positions, axis=2)
    lengths, old_lengths = length(bones), length(np.diff(originals, axis=2))
    if np.abs(lengths - old_lengths).max() < _SAME_LENGTH * legs.length:
        return clip
    limbs = (unit(bones) * old_lengths[..., None]).sum(axis=2)
    full, old_full = lengths.sum(axis=2), old_lengths.sum(axis=2)
    # The slack of a leg, its length less its span, changes by `gain` through a softplus curve. That
    # keeps it positive, and the opposite gain undoes it exactly.
    gain = full - old_full
    softness = np.abs(gain) + _SAME_LENGTH * legs.length
    old_slack = np.maximum(old_full - length(limbs), TINY)
    unbounded = old_slack + softness * np.log(-np.expm1(-old_slack / softness))
    slack = softness * np.logaddexp(0.0, (unbounded + gain) / softness)
    targets = positions[:, :, 0] + unit(limbs) * (full - slack)[..., None]
    local = clip.rotations.copy()
    no_hinges = np.zeros((len(legs), 3))  # each leg stays in its own plane, which can be undone
    local[:, legs.joints] = ik.two_bone_ik(
        local[:, legs.joints], positions, rotations, targets, no_hinges
    )
    return clip.replace(rotations=local)
