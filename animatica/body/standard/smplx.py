"""The neutral SMPL-X body's joints, as published with Kimodo (Apache-2.0).

The body models are licensed, so their fingers are stood in for by SOMA's.
"""

import numpy as np

from ...motion import Skeleton
from .soma import SOMA77
from .tables import parse, standing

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
# In the order of the pose parameters, each with the first of its three joints in SOMA.
_FINGERS = {
    "index": "Index2",
    "middle": "Middle2",
    "pinky": "Pinky2",
    "ring": "Ring2",
    "thumb": "Thumb1",
}

_NAMES, _ROWS = parse(_JOINTS)
SMPLX22 = standing(_NAMES, _ROWS)
PELVIS = _ROWS[0, 1:]  # where the model has its pelvis when `trans` is zero


def _with_fingers() -> Skeleton:
    names, parents, offsets = list(SMPLX22.names), list(SMPLX22.parents), list(SMPLX22.offsets)
    for side in ("left", "right"):
        hand = SOMA77.index(f"{side.title()}Hand")
        for finger, knuckle in _FINGERS.items():
            first = SOMA77.index(f"{side.title()}Hand{knuckle}")
            parents += [names.index(f"{side}_wrist"), len(names), len(names) + 1]
            names += [f"{side}_{finger}{number}" for number in (1, 2, 3)]
            offsets += list(
                np.diff(SOMA77.rest_positions[[hand, first, first + 1, first + 2]], axis=0)
            )
    return Skeleton(names, parents, offsets)


SMPLX52 = _with_fingers()
