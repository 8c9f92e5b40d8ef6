"""Two-bone limbs."""

import numpy as np

from ..motion import quat
from ..motion.arrays import TINY, Floats, across, cross, dot, length, smoothstep, unit


def middle_joint(
    base: Floats, tip: Floats, upper: Floats | float, lower: Floats | float, towards: Floats
) -> Floats:
    """Where the knee or elbow goes (..., 3) for a limb from `base` to `tip` that bends `towards`.

    A tip out of reach gives a straight limb that points at it.
    """
    axis = unit(tip - base)
    span = np.clip(length(tip - base), np.abs(upper - lower) + TINY, upper + lower + TINY)
    along = (span**2 + upper**2 - lower**2) / (2 * span)
    out = np.sqrt(np.maximum(upper**2 - along**2, 0.0))
    return base + axis * along[..., None] + unit(across(towards, axis)) * out[..., None]


def spans(places: Floats, straightening: float = 1.0) -> Floats:
    """From base to tip of limbs (..., 3 joints, 3), with this share of their bend taken out."""
    upper, lower = places[..., 1, :] - places[..., 0, :], places[..., 2, :] - places[..., 1, :]
    a, b = length(upper), length(lower)
    bend = np.arccos(np.clip(dot(upper, lower) / np.maximum(a * b, TINY), -1, 1))
    return np.sqrt(a * a + b * b + 2 * a * b * np.cos(bend * (1 - straightening)))


def bends(places: Floats, turn: Floats, hinge: Floats) -> Floats:
    """How far limbs (..., 3 joints, 3) bend about `hinge`, which is in the frame of their `turn`.

    Backwards is negative. A bend to the side counts for nothing.
    """
    upper, lower = places[..., 1, :] - places[..., 0, :], places[..., 2, :] - places[..., 1, :]
    plane = cross(unit(upper), unit(lower))
    share = dot(unit(plane), quat.rotate(turn, hinge))
    return np.arctan2(length(plane), dot(unit(upper), unit(lower))) * share * np.abs(share)


def two_bone_ik(
    rotations: Floats,
    places: Floats,
    turns: Floats,
    goal: Floats,
    hinge: Floats,
    slack: float = 0.0,
) -> Floats:
    """A limb's three rotations (..., 3, 4) with its tip at `goal`, and turned as it was.

    `places` and `turns` are the three joints' in the world. A straight limb bends about `hinge`,
    which is in its first joint's frame. A goal out of reach is pointed at.

    A straight knee must bend far for its leg to be a hair shorter. With `slack`, it bends only as
    one would that is bent by that angle already, and its foot misses by some millimetres.
    """
    base = places[..., 0, :]
    to_goal: Floats = np.subtract(goal, base)
    upper, lower = places[..., 1, :] - base, places[..., 2, :] - places[..., 1, :]
    plane = cross(unit(upper), unit(lower))
    doubt = 0.5 * np.maximum(1 - length(plane) / 0.6, 0.0)[..., None]
    axis = unit(across(plane + doubt * quat.rotate(turns[..., 0, :], hinge), unit(upper)))

    flat = across(lower, axis)
    bend = np.arctan2(dot(cross(upper, flat), axis), dot(upper, flat))
    gain = length(to_goal) ** 2 - spans(places, 0.0) ** 2
    change = gain / np.maximum(2 * length(upper) * length(flat), TINY)

    def bent(angle: Floats) -> Floats:
        return np.arccos(np.clip(np.cos(angle) + change, np.minimum(np.cos(angle), -0.95), 1.0))

    wanted, own = bent(bend), np.abs(bend)
    if slack:
        seeming = own + slack * np.maximum(1 - own / (2 * slack), 0.0) ** 2
        softly = np.maximum(own + bent(seeming) - seeming, 0.0)
        wanted += (softly - wanted) * (1 - smoothstep((softly - own) / (2 * slack)))
    # A knee that is locked backwards comes forward as it bends more, but not in one jump.
    locked = np.exp(-np.maximum(wanted**2 - bend**2, 0) / np.maximum(bend**2, TINY))
    bending = quat.about(axis, np.where(bend < 0, wanted * (1 - 2 * locked), wanted) - bend)
    swing = quat.between(upper + quat.rotate(bending, lower), to_goal)
    changes = np.stack([swing, bending, quat.inv(quat.mul(swing, bending))], axis=-2)
    return turned(rotations, turns, changes)


def turned(rotations: Floats, turns: Floats, changes: Floats) -> Floats:
    """The rotations of joints with these world `turns`, each changed about the world's axes."""
    return quat.mul(rotations, quat.mul(quat.inv(turns), quat.mul(changes, turns)))
