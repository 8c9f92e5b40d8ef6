"""Analytic two-bone inverse kinematics, for legs and arms.

A limb is three joints: a base (hip, shoulder), a middle (knee, elbow) and a tip (ankle, wrist).
"""

import numpy as np

from ..motion import quat
from ..motion.arrays import TINY, Floats, across, cross, dot, length, smoothstep, unit

_CLEAR_BEND = 0.6  # the sine of a bend that shows the limb's plane without help from its hinge
_TIGHTEST_BEND = -0.95  # the cosine of 162°: IK folds a limb no further, unless it was already
SOFT_KNEE = np.radians(20)  # a `softness` at which a leg that is locked straight does not pop


def two_bone_ik(
    local_rotations: Floats,
    positions: Floats,
    world_rotations: Floats,
    target: Floats,
    hinge: Floats,
    softness: float = 0.0,
) -> Floats:
    """New local rotations (..., 3, 4) for a limb, which put its tip at `target` (..., 3).

    The tip keeps its world rotation, and the limb points at a target that is out of reach.
    `positions` (..., 3, 3) are its joints' in the world. A straight limb bends about `hinge`, an
    axis in its base joint's frame.

    A straight knee must bend far for the leg to be slightly shorter, which shows as a pop. With
    `softness`, it bends only as a knee would that is bent by that many radians already, and the
    tip misses by some millimetres.
    """
    to_target: Floats = np.subtract(target, positions[..., 0, :])
    upper, lower = _bones(positions)
    normal = cross(unit(upper), unit(lower))
    hinge_weight = 0.5 * np.maximum(1 - length(normal) / _CLEAR_BEND, 0.0)[..., None]
    world_hinge = quat.rotate(world_rotations[..., 0, :], hinge)
    axis = unit(across(normal + hinge_weight * world_hinge, unit(upper)))

    # The law of cosines gives the change in the bend's cosine that makes the span right.
    lower_in_plane = across(lower, axis)
    bend = np.arctan2(dot(cross(upper, lower_in_plane), axis), dot(upper, lower_in_plane))
    span_change = length(to_target) ** 2 - limb_spans(positions, 0.0) ** 2
    cosine_change = span_change / np.maximum(2 * length(upper) * length(lower_in_plane), TINY)

    def solved(angle: Floats) -> Floats:
        tightest = np.minimum(np.cos(angle), _TIGHTEST_BEND)
        return np.arccos(np.clip(np.cos(angle) + cosine_change, tightest, 1.0))

    new_bend, old_bend = solved(bend), np.abs(bend)
    if softness:
        assumed = old_bend + softness * np.maximum(1 - old_bend / (2 * softness), 0.0) ** 2
        soft_bend = np.maximum(old_bend + solved(assumed) - assumed, 0.0)
        is_slight = 1 - smoothstep((soft_bend - old_bend) / (2 * softness))
        new_bend += (soft_bend - new_bend) * is_slight
    # A knee that is locked backwards comes forward as it bends more, but not in one jump.
    stays_back = np.exp(-np.maximum(new_bend**2 - bend**2, 0) / np.maximum(bend**2, TINY))
    signed_bend = np.where(bend < 0, new_bend * (1 - 2 * stays_back), new_bend)
    bending = quat.about(axis, signed_bend - bend)
    swing = quat.between(upper + quat.rotate(bending, lower), to_target)
    changes = np.stack([swing, bending, quat.inv(quat.mul(swing, bending))], axis=-2)
    return rotated_in_world(local_rotations, world_rotations, changes)


def middle_joint(
    base: Floats, tip: Floats, upper: Floats | float, lower: Floats | float, towards: Floats
) -> Floats:
    """The knee's or elbow's position (..., 3) in a limb from `base` to `tip`.

    `upper` and `lower` are the bones' lengths, and `towards` is the direction that the joint points
    in (the pole vector). A tip out of reach gives a straight limb that points at it.
    """
    axis = unit(tip - base)
    span = np.clip(length(tip - base), np.abs(upper - lower) + TINY, upper + lower + TINY)
    along = (span**2 + upper**2 - lower**2) / (2 * span)
    out = np.sqrt(np.maximum(upper**2 - along**2, 0.0))
    return base + axis * along[..., None] + unit(across(towards, axis)) * out[..., None]


def limb_spans(positions: Floats, straightening: float = 1.0) -> Floats:
    """The distance from base to tip of limbs (..., 3, 3), with this share of their bend taken out.

    At 0 it is the distance as posed, and at 1 the full length.
    """
    upper, lower = _bones(positions)
    a, b = length(upper), length(lower)
    bend = np.arccos(np.clip(dot(upper, lower) / np.maximum(a * b, TINY), -1, 1))
    return np.sqrt(a * a + b * b + 2 * a * b * np.cos(bend * (1 - straightening)))


def bend_angles(positions: Floats, base_rotation: Floats, hinge: Floats) -> Floats:
    """The bend in radians of limbs (..., 3, 3) about `hinge`, an axis in their base joint's frame.

    A backward bend is negative, and a sideways bend counts as none.
    """
    upper, lower = map(unit, _bones(positions))
    normal = cross(upper, lower)
    alignment = dot(unit(normal), quat.rotate(base_rotation, hinge))
    return np.arctan2(length(normal), dot(upper, lower)) * alignment * np.abs(alignment)


def rotated_in_world(local_rotations: Floats, world_rotations: Floats, changes: Floats) -> Floats:
    """Joints' new local rotations, after each is rotated by its change about the world's axes."""
    local_changes = quat.mul(quat.inv(world_rotations), quat.mul(changes, world_rotations))
    return quat.mul(local_rotations, local_changes)


def _bones(positions: Floats) -> tuple[Floats, Floats]:
    """The upper and the lower bone (..., 3) of limbs with joints at `positions` (..., 3, 3)."""
    base, middle, tip = np.moveaxis(positions, -2, 0)
    return middle - base, tip - middle
