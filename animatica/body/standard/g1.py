"""The Unitree G1 robot: Kimodo's 34 joints (Apache-2.0) and Unitree's 29 hinges (BSD-3-Clause)."""

import numpy as np

from ...motion import quat
from ...motion.arrays import Floats, wrap_angle
from .tables import parse_table, skeleton_from_rows

# Name, parent, offset in metres.
_JOINTS = """
pelvis_skel               -1         0         0         0
left_hip_pitch_skel        0  0.064452   -0.1027         0
left_hip_roll_skel         1     0.052 -0.030465         0
left_hip_yaw_skel          2         0  -0.12412  0.025001
left_knee_skel             3  0.002149  -0.17734 -0.078273
left_ankle_pitch_skel      4 -0.000094  -0.30001         0
left_ankle_roll_skel       5         0 -0.017558         0
left_toe_base              6         0    -0.035      0.14
right_hip_pitch_skel       0 -0.064452   -0.1027         0
right_hip_roll_skel        8    -0.052 -0.030465         0
right_hip_yaw_skel         9         0  -0.12412  0.025001
right_knee_skel           10 -0.002149  -0.17734 -0.078273
right_ankle_pitch_skel    11  0.000094  -0.30001         0
right_ankle_roll_skel     12         0 -0.017558         0
right_toe_base            13         0    -0.035      0.14
waist_yaw_skel             0         0         0         0
waist_roll_skel           15         0     0.044 -0.003963
waist_pitch_skel          16         0         0         0
left_shoulder_pitch_skel  17   0.10022   0.24778  0.003956
left_shoulder_roll_skel   18     0.038 -0.013831         0
left_shoulder_yaw_skel    19   0.00624   -0.1032         0
left_elbow_skel           20         0 -0.080518  0.015783
left_wrist_roll_skel      21  0.001888     -0.01       0.1
left_wrist_pitch_skel     22         0         0     0.038
left_wrist_yaw_skel       23         0         0     0.046
left_hand_roll_skel       24         0         0       0.1
right_shoulder_pitch_skel 17  -0.10021   0.24778  0.003956
right_shoulder_roll_skel  26    -0.038 -0.013831         0
right_shoulder_yaw_skel   27  -0.00624   -0.1032         0
right_elbow_skel          28         0 -0.080518  0.015783
right_wrist_roll_skel     29 -0.001888     -0.01       0.1
right_wrist_pitch_skel    30         0         0     0.038
right_wrist_yaw_skel      31         0         0     0.046
right_hand_roll_skel      32         0         0       0.1
"""
# In MuJoCo's order: name, axis (0 is our X), limits, and how it is mounted, as a rotation vector.
_HINGES = """
left_hip_pitch_skel        0   -2.5307    2.8798         0         0         0
left_hip_roll_skel         2   -0.5236    2.9671   -0.1749         0         0
left_hip_yaw_skel          1   -2.7576    2.7576         0         0         0
left_knee_skel             0 -0.087267    2.8798    0.1749         0         0
left_ankle_pitch_skel      0  -0.87267    0.5236         0         0         0
left_ankle_roll_skel       2   -0.2618    0.2618         0         0         0
right_hip_pitch_skel       0   -2.5307    2.8798         0         0         0
right_hip_roll_skel        2   -2.9671    0.5236   -0.1749         0         0
right_hip_yaw_skel         1   -2.7576    2.7576         0         0         0
right_knee_skel            0 -0.087267    2.8798    0.1749         0         0
right_ankle_pitch_skel     0  -0.87267    0.5236         0         0         0
right_ankle_roll_skel      2   -0.2618    0.2618         0         0         0
waist_yaw_skel             1    -2.618     2.618         0         0         0
waist_roll_skel            2     -0.52      0.52         0         0         0
waist_pitch_skel           0     -0.52      0.52         0         0         0
left_shoulder_pitch_skel   0   -3.0892    2.6704  0.000028 -0.000198  0.279309
left_shoulder_roll_skel    2   -1.5882    2.2515         0         0 -0.279251
left_shoulder_yaw_skel     1    -2.618     2.618         0         0         0
left_elbow_skel            0   -1.0472    2.0944         0         0         0
left_wrist_roll_skel       2  -1.97222   1.97222         0         0         0
left_wrist_pitch_skel      0  -1.61443   1.61443         0         0         0
left_wrist_yaw_skel        1  -1.61443   1.61443         0         0         0
right_shoulder_pitch_skel  0   -3.0892    2.6704  0.000028  0.000198 -0.279309
right_shoulder_roll_skel   2   -2.2515    1.5882         0         0  0.279251
right_shoulder_yaw_skel    1    -2.618     2.618         0         0         0
right_elbow_skel           0   -1.0472    2.0944         0         0         0
right_wrist_roll_skel      2  -1.97222   1.97222         0         0         0
right_wrist_pitch_skel     0  -1.61443   1.61443         0         0         0
right_wrist_yaw_skel       1  -1.61443   1.61443         0         0         0
"""

G1 = skeleton_from_rows(*parse_table(_JOINTS))
_NAMES, _ROWS = parse_table(_HINGES)
HINGES = [G1.index(name) for name in _NAMES]  # each hinge's joint
AXES = np.eye(3)[_ROWS[:, 0].astype(int)]
LIMITS = _ROWS[:, 1:3]  # radians
MOUNTS = quat.from_rotvec(_ROWS[:, 3:])  # each hinge's local rotation at angle 0

_PARTS = {
    "UpperArm": "shoulder_roll",
    "LowerArm": "elbow",
    "Hand": "wrist_yaw",
    "UpperLeg": "hip_roll",
    "LowerLeg": "knee",
    "Foot": "ankle_roll",
}
ROLES = {"hips": "pelvis_skel", "spine": "waist_yaw_skel", "chest": "waist_pitch_skel"}
for _side in ("left", "right"):
    ROLES |= {_side + role: f"{_side}_{part}_skel" for role, part in _PARTS.items()}
    ROLES[f"{_side}Toes"] = f"{_side}_toe_base"

# A sole's corners are spheres: their centres from the ankle, and their radius, in metres.
SOLE = np.array([(x, -0.025, z) for z in (-0.054, 0.132) for x in (-0.022, 0.022)])
SOLE_RADIUS = 0.01


# Angles in the "rest zero" convention are larger by this: zero is then Kimodo's rest pose.
REST_ZERO_SHIFT = quat.twist(MOUNTS, AXES)


def hinge_rotations(angles: Floats) -> Floats:
    """The G1's local joint rotations (T, 34, 4) for hinge angles in radians (T, 29)."""
    rotations = quat.identity(len(angles), len(G1))
    rotations[:, HINGES] = quat.mul(MOUNTS, quat.about(AXES, angles))
    return rotations


def wrap_angles(angles: Floats, middle: Floats) -> Floats:
    """The angles in radians, changed by whole turns to lie within half a turn of `middle`."""
    return wrap_angle(angles - middle) + middle
