"""A humanoid's hands: where the palm is, and how the fingers curl."""

from collections.abc import Sequence

import numpy as np

from ...motion import quat
from ...motion.arrays import Floats, Ints, Y, cross, unit
from .humanoid import Humanoid
from .roles import FINGERS, finger_roles
from .t_pose import OUTWARD

# In arm lengths, of upper arm and forearm together:
_WRIST_TO_KNUCKLES = 0.17  # for a hand that has no fingers
_PALM_DEPTH = 0.025  # from the hand's bones to the skin of its palm
_PALM_ALONG = 0.8  # of the way from the wrist to the knuckles, where a held object lies


def finger_joints(person: Humanoid, side: str, finger: str) -> list[int]:
    """The joints of a finger such as ("left", "Index") from the hand outwards, if it has any."""
    return [person.roles[role] for role in finger_roles(side, finger) if role in person.roles]


def palm_offset(person: Humanoid, side: str) -> Floats:
    """From the wrist to the middle of the palm's skin (3,), in the T-pose, where it faces down."""
    fingers = (finger_joints(person, side, finger) for finger in FINGERS if finger != "Thumb")
    knuckles, positions = [joints[0] for joints in fingers if joints], person.t_pose_positions
    to_knuckles = _WRIST_TO_KNUCKLES * person.arm_length * OUTWARD[side]
    if knuckles:
        to_knuckles = positions[knuckles].mean(axis=0) - positions[person.roles[f"{side}Hand"]]
    return _PALM_ALONG * to_knuckles - _PALM_DEPTH * person.arm_length * Y


def straight_rotations(person: Humanoid, joints: Ints | int) -> Floats:
    """The local rotations (..., 4) that these joints have in the T-pose, with straight fingers."""
    parents = np.array(person.skeleton.parents)[joints]
    return quat.mul(quat.inv(person.t_pose[parents]), person.t_pose[joints])


def curled_finger(
    person: Humanoid, side: str, finger: str, angles: Sequence[Floats | float]
) -> dict[int, Floats]:
    """Each of a finger's joints with its local rotation, curled from straight by its angle.

    The angles are in radians, and may be arrays. A thumb bends in towards the fingers, and they
    towards the palm.
    """
    t_pose = person.t_pose
    axis = cross(OUTWARD[side], unit(-Y - np.array([0, 0, finger == "Thumb"])))
    rotations = {}
    for joint, angle in zip(finger_joints(person, side, finger), angles, strict=False):
        curl = quat.about(quat.rotate(quat.inv(t_pose[joint]), axis), angle)
        rotations[joint] = quat.mul(straight_rotations(person, joint), curl)
    return rotations
