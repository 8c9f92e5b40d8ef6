"""Degrees of freedom: what the solver may change, and how reluctantly."""

from dataclasses import dataclass

import numpy as np

from ...motion import Clip, quat
from ...motion.arrays import Floats, across, cross, dot, length, unit

_CLEAR_BEND = 0.6  # the sine of a bend that shows the limb's plane without help from its hinge
_MOST_CLARITY = 0.995  # the hinge keeps a share, for a limb that is bent exactly sideways
_SIDEWAYS = 0.25  # the cosine to the hinge under which a bend is neither forwards nor backwards
_TIGHTEST_BEND = np.radians(155)  # the solver folds a limb no farther, unless it was already


@dataclass(frozen=True, eq=False)
class Freedom:
    """A rotation of a joint about one axis, on top of its own. Or a slide of the root along one.

    axis       (3,) or (T, 3), in the frame of the joint's parent
    stiffness  the weight of a change, per radian or metre, against the tasks'. It is above 0
    ease_time  in seconds. A change spreads over about four times this, before and after its cause
    low, high  the limits of the change: a number, or one for each frame (T,)
    has_stops  it often rests against a limit, so a step does not even try to push it past
    """

    joint: int
    axis: Floats
    stiffness: float
    ease_time: float
    low: Floats | float = -np.inf
    high: Floats | float = np.inf
    slides: bool = False
    has_stops: bool = False


def ball_joint(
    joint: int, stiffness: float, ease_time: float, most: float = np.inf
) -> list[Freedom]:
    """A joint that may turn any way, by at `most` so many radians about each axis."""
    return [Freedom(joint, axis, stiffness, ease_time, -most, most) for axis in np.eye(3)]


def root_shift(horizontal: float, vertical: float, ease_time: float) -> list[Freedom]:
    """The root's position, with these stiffnesses per metre."""
    stiffnesses = zip(np.eye(3), (horizontal, vertical, horizontal), strict=True)
    return [Freedom(0, axis, stiffness, ease_time, slides=True) for axis, stiffness in stiffnesses]


def limb_hinge(
    clip: Clip, limb: list[int], hinge: Floats, stiffness: float, ease_time: float
) -> Freedom:
    """A knee or an elbow that bends in the plane it is bent in, and not past straight.

    `limb` is its three joints. A straight limb bends about `hinge`, an axis in the first's frame.
    """
    skeleton, parent = clip.skeleton, clip.skeleton.parents[limb[1]]

    def in_limb(joint: int) -> tuple[Floats, Floats]:
        """A joint's position (T, 3) and rotation (T, 4), relative to the limb's first joint."""
        position, rotation = np.zeros(3), quat.IDENTITY
        for each in skeleton.lineage(joint)[len(skeleton.lineage(limb[0])) :]:
            position = position + quat.rotate(rotation, skeleton.offsets[each])
            rotation = quat.mul(rotation, clip.rotations[:, each])
        return np.broadcast_to(position, (len(clip), 3)), rotation

    middle, end = in_limb(limb[1])[0], in_limb(limb[2])[0]
    upper, lower = unit(middle), unit(end - middle)
    normal = cross(upper, lower)
    # The bend's own axis takes the hinge's sign, so that it stays as a knee passes straight.
    clarity = np.minimum(length(normal) / _CLEAR_BEND, _MOST_CLARITY)[:, None] ** 2
    bent_axis = unit(normal) * np.tanh(dot(unit(normal), hinge) / _SIDEWAYS)[:, None]
    axis = unit(across(clarity * bent_axis + (1 - clarity) * hinge, upper))
    bend = np.arctan2(dot(normal, axis), dot(upper, lower))
    low, high = -np.maximum(bend, 0.0), np.maximum(_TIGHTEST_BEND - bend, 0.0)
    in_parent = quat.rotate(quat.inv(in_limb(parent)[1]), axis)
    return Freedom(limb[1], in_parent, stiffness, ease_time, low, high)
