"""The joints, shape and relaxed hands of Kimodo's SMPL-X body, published with it (Apache-2.0).

The body models are licensed, so SOMA's fingers stand in for theirs.
"""

import numpy as np

from ...motion import Skeleton
from ...motion.skeleton import SmplShape
from .soma import SOMA77
from .tables import parse_table, skeleton_from_rows

# Name, parent, offset in metres.
_JOINTS = """
pelvis         -1  0.002253 -0.372262  0.012329
left_hip        0  0.052299 -0.093936 -0.027607
right_hip       0 -0.057193 -0.106548 -0.022218
spine1          0 -0.001496   0.11293 -0.024981
left_knee       1  0.058867 -0.416441 -0.006557
right_knee      2 -0.048074  -0.39756 -0.014061
spine2          3    0.0069  0.145636 -0.006859
left_ankle      4 -0.041738 -0.437584 -0.029512
right_ankle     5  0.014489 -0.446852  -0.01803
spine3          6 -0.010334  0.056082  0.021116
left_foot       7  0.049294 -0.065279  0.126259
right_foot      8 -0.040575 -0.065287  0.127076
neck            9 -0.011026  0.171365 -0.028827
left_collar     9  0.047725  0.087643 -0.008375
right_collar    9 -0.046636  0.086612 -0.014864
head           12  0.024654  0.175391  0.024463
left_shoulder  13  0.126285   0.05768 -0.013885
right_shoulder 14 -0.109342  0.053674 -0.009118
left_elbow     16  0.272907 -0.069853 -0.039094
right_elbow    17 -0.292029  -0.03544 -0.024565
left_wrist     18  0.276174  0.021254 -0.002478
right_wrist    19 -0.271878 -0.004835 -0.016445
"""
# The shape parameters that give those joints. With zero betas the same motion floats by 8 cm.
_BETAS = (
    1.1589495, -0.9348806, -0.6525627, -0.7540246, -0.4824562, 0.3326330, 0.2021931, 0.4874971,
    0.1421859, -0.5430568, 0.9400946, -0.1967499, -0.6858846, -0.5980032, 0.2555772, 0.0915800,
)  # fmt: skip
# The model's mean left hand: for each finger, the rotation vectors of its three joints.
_RELAXED_HAND = """
index   0.111679  0.042892 -0.416442  0.108811 -0.065986 -0.756220 -0.096393 -0.090916 -0.188459
middle -0.118095  0.050944 -0.529584 -0.143698  0.055242 -0.704857 -0.019183 -0.092337 -0.337914
pinky  -0.457033 -0.196284 -0.625458 -0.214652 -0.065998 -0.506894 -0.369724 -0.060345 -0.079490
ring   -0.141870 -0.085853 -0.635528 -0.303342 -0.057881 -0.631389 -0.176121 -0.132093 -0.373355
thumb   0.850964  0.276923 -0.091548 -0.499839  0.026556  0.052881  0.535559  0.045961 -0.277358
"""

_NAMES, _ROWS = parse_table(_JOINTS)
SMPLX22 = skeleton_from_rows(_NAMES, _ROWS)
# SMPL proper has a joint in each hand as well, about at the knuckles.
SMPL24 = Skeleton(
    [*_NAMES, "left_hand", "right_hand"],
    [*SMPLX22.parents, SMPLX22.index("left_wrist"), SMPLX22.index("right_wrist")],
    np.vstack([SMPLX22.offsets, (0.085, -0.008, -0.015), (-0.085, -0.008, -0.015)]),
)
PELVIS = _ROWS[0, 1:]  # where the model has its pelvis when `trans` is zero
SHAPE = SmplShape(_BETAS, "neutral")

_FINGERS, _FINGER_ROWS = parse_table(_RELAXED_HAND)  # in the order of the pose parameters
_LEFT_HAND = _FINGER_ROWS.reshape(-1, 3)
# Values for `pose_hand` (90,). The right hand mirrors the left.
HAND_POSES = {
    "flat": np.zeros(90),
    "relaxed": np.concatenate([_LEFT_HAND, _LEFT_HAND * (1, -1, -1)]).ravel(),
}


def shape_floor(skeleton: Skeleton) -> float:
    """The height in metres of the lowest rest joint of an AMASS skeleton; 0 for any other."""
    return float(skeleton.rest_positions[:, 1].min()) if skeleton.smpl_shape else 0.0


def _smplx52() -> Skeleton:
    """The 22 joints of the body, and 30 finger joints with SOMA's offsets."""
    names, parents, offsets = list(SMPLX22.names), list(SMPLX22.parents), list(SMPLX22.offsets)
    for side in ("left", "right"):
        hand = SOMA77.index(f"{side.title()}Hand")
        for finger in _FINGERS:
            knuckle = 1 if finger == "thumb" else 2  # SOMA's other fingers start in the palm
            first = SOMA77.index(f"{side.title()}Hand{finger.title()}{knuckle}")
            parents += [names.index(f"{side}_wrist"), len(names), len(names) + 1]
            names += [f"{side}_{finger}{number}" for number in (1, 2, 3)]
            chain = [hand, first, first + 1, first + 2]
            offsets += list(np.diff(SOMA77.rest_positions[chain], axis=0))
    return Skeleton(names, parents, offsets)


SMPLX52 = _smplx52()
