"""HumanML3D's 263 features a frame (Guo et al., 2022), which most text-to-motion models give."""

import numpy as np

from ...motion import quat
from ...motion.arrays import Bools, Floats, Y

FEATURES = 263
FPS = 20.0

# The columns that are read. The rest are rotations and velocities, which the positions imply.
_HALF_TURN = 0  # half the radians by which the world turns under the body until the next frame
_STEP = [1, 2]  # metres in x and z until the next frame, as seen from that frame's heading
_HEIGHT = 3  # of the pelvis
_JOINTS = slice(4, 67)  # the other 21 joints, from the ground under the pelvis and its heading
_CONTACTS = slice(259, 263)  # the left ankle and toes, then the right


def joint_positions(features: Floats) -> Floats:
    """The world positions (T, 22, 3) of SMPL's body joints, for features (T, 263)."""
    frames = len(features)
    headings = quat.about(Y, -2 * (np.cumsum(features[:, _HALF_TURN]) - features[:, _HALF_TURN]))
    steps = np.zeros((frames, 3))
    steps[1:, ::2] = features[:-1, _STEP]
    ground = np.cumsum(quat.rotate(headings, steps), axis=0)
    pelvis = features[:, _HEIGHT, None, None] * Y
    local = np.concatenate([pelvis, features[:, _JOINTS].reshape(frames, -1, 3)], axis=1)
    return quat.rotate(headings[:, None], local) + ground[:, None]


def foot_contacts(features: Floats) -> Bools:
    """Whether the left ankle and toes, and the right ankle and toes (T, 4), are planted."""
    return features[:, _CONTACTS] > 0.5
