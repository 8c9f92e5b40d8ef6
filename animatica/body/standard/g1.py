"""The Unitree G1 with Kimodo's 34 joints (Apache-2.0). `robots/g1.py` has its hinges."""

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

G1 = skeleton_from_rows(*parse_table(_JOINTS))
