"""Estimates the parts of a humanoid that has no mesh, from the proportions of a slim adult."""

from itertools import pairwise

import numpy as np

from ...motion import quat
from ...motion.arrays import Floats, X, Y, Z
from ..humanoid import Humanoid
from ..humanoid.roles import ARM, LEG, SIDES
from ..humanoid.t_pose import OUTWARD
from ..legs import HUMAN_LEG, Legs
from .convex import Convex

# In metres, for a person.
_ARM_LENGTH, _TRUNK_HEIGHT = 0.54, 0.5  # the trunk from the hip joints to the shoulder joints
_LIMB_RADII = {  # at each end of the bone
    "UpperArm": (0.045, 0.038),
    "LowerArm": (0.038, 0.026),
    "UpperLeg": (0.075, 0.052),
    "LowerLeg": (0.052, 0.032),
}
_HAND_LENGTH, _HAND_HALF_WIDTH, _HAND_RADIUS = 0.16, 0.022, 0.016
_TRUNK_RADIUS, _TRUNK_HALF_WIDTH = 0.095, 0.14
_HEAD_RADIUS, _HEAD_HEIGHTS = 0.08, (0.03, 0.1)  # two spheres, this far above the head's joint
_TOE_LENGTH = 0.07


def body_size(person: Humanoid) -> float:
    """A humanoid's bulk relative to a person's, which long legs or arms alone do not change."""
    positions = person.t_pose_positions
    trunk = (positions[person.limbs(ARM)[:, 0], 1] - positions[person.limbs(LEG)[:, 0], 1]).mean()
    sizes = person.leg_length / HUMAN_LEG, person.arm_length / _ARM_LENGTH, trunk / _TRUNK_HEIGHT
    return float(sorted(sizes)[1])


def estimated_parts(person: Humanoid, legs: Legs, trunk: list[int]) -> dict[int, Convex]:
    """By joint, a solid in its frame: for each of the `trunk` joints, the head and the limbs."""
    roles, at, size = person.roles, person.t_pose_positions, body_size(person)
    spheres = _trunk_spheres(person, trunk, size)
    if "head" in roles:
        centres = at[roles["head"]] + size * np.outer(_HEAD_HEIGHTS, Y)
        spheres[roles["head"]] = Convex(centres, np.full(2, size * _HEAD_RADIUS))
    for leg, side in enumerate(SIDES):
        for limb in (ARM, LEG):
            for part, next_part in pairwise(limb):
                ends = at[[roles[side + part], roles[side + next_part]]]
                spheres[roles[side + part]] = Convex(ends, size * np.array(_LIMB_RADII[part]))
        along, across = np.meshgrid([_HAND_RADIUS, _HAND_LENGTH], [-1, 1])
        corners = np.outer(along, OUTWARD[side]) + np.outer(across, _HAND_HALF_WIDTH * Z)
        hand = roles[side + "Hand"]
        spheres[hand] = Convex(at[hand] + size * corners, np.full(4, size * _HAND_RADIUS))
        spheres |= _foot_spheres(person, legs, leg)
    to_joints = quat.to_matrix(person.t_pose)
    return {
        joint: Convex((solid.centres - at[joint]) @ to_joints[joint], solid.radii)
        for joint, solid in spheres.items()
    }


def _trunk_spheres(person: Humanoid, trunk: list[int], size: float) -> dict[int, Convex]:
    """By trunk joint, its slice of the trunk in the T-pose: two spheres wide at each end."""
    at, radius = person.t_pose_positions, size * _TRUNK_RADIUS
    hips, shoulders = (at[person.limbs(limb)[:, 0]] for limb in (LEG, ARM))
    bottom, top = hips.mean(axis=0), shoulders.mean(axis=0) - 0.6 * radius * Y

    def on_midline(height: float) -> Floats:
        return bottom + (top - bottom) * np.clip((height - bottom[1]) / (top - bottom)[1], 0, 1)

    half_width = min(size * _TRUNK_HALF_WIDTH, 0.85 * abs(shoulders[0, 0] - shoulders[1, 0]) / 2)
    sides = np.outer([-1, 1], max(half_width - radius, 0.0) * X)
    cuts = [bottom, *(on_midline(at[joint, 1]) for joint in trunk[1:]), top]
    return {
        joint: Convex(np.vstack([cuts[n] + sides, cuts[n + 1] + sides]), np.full(4, radius))
        for n, joint in enumerate(trunk)
    }


def _foot_spheres(person: Humanoid, legs: Legs, leg: int) -> dict[int, Convex]:
    """By joint, a foot and its toes in the T-pose, on the sole that `legs` gives it."""
    ankle, toes, at = int(legs.ankles[leg]), int(legs.toes[leg]), person.t_pose_positions
    sole, heights = at[ankle] + quat.rotate(person.t_pose[ankle], legs.sole[leg]), legs.heights[leg]
    # An ankle is higher than it is thick, so the heel is a smaller sphere below it.
    radii = np.minimum(heights, legs.size * _LIMB_RADII["LowerLeg"][1])
    centres = sole - np.outer(heights - radii, Y)
    spheres = {ankle: Convex(centres, radii)}
    has_rigid_sole = len(sole) > 2  # a robot's
    if toes != ankle and not has_rigid_sole:
        spheres[toes] = Convex(centres[1:] + legs.size * _TOE_LENGTH * Z, radii[1:])
    return spheres
