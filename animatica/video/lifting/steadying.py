"""Takes the last tremble out of what the skeleton is fitted to, so that a held pose stands still.

It comes before the fit, because the fit answers noise with joints that turn against each other.
Smoothing those one by one afterwards would make the hands sway.
"""

import numpy as np

from ...body.standard.figure import LIMB_JOINTS
from ...motion import quat
from ...motion.arrays import Floats, unit
from ...motion.filters import gaussian_filter_fitted_ends, smooth_where_still
from ..beats import Beats, strike_weights

# Smaller movements than these are taken for noise, and smoothed away.
_ROTATION_NOISE = np.radians(8)
_JOINT_NOISE, _HIP_NOISE = 0.03, 0.015  # metres
_SMOOTHING = 0.03  # seconds, for every joint however it moves, but for a striking limb's positions


def steady_positions(positions: Floats, hips: Floats, striking: Floats, fps: float) -> Floats:
    """The figure's joint positions (T, J, 3), smoothed but for the `striking_joints` (T, 12).

    The hips' path (T, 1, 3) and the pose about it are smoothed separately.
    """
    from_hips = positions - hips
    smoothed = gaussian_filter_fitted_ends(from_hips, _SMOOTHING * fps)
    smoothed = smooth_where_still(smoothed, _JOINT_NOISE, fps)
    spared = np.zeros((*positions.shape[:2], 1))
    spared[:, LIMB_JOINTS, 0] = striking
    return smooth_where_still(hips, _HIP_NOISE, fps) + smoothed + spared * (from_hips - smoothed)


def steady_rotations(rotations: Floats, fps: float) -> Floats:
    """The figure's world rotations (T, J, 4), smoothed."""
    smoothed = gaussian_filter_fitted_ends(quat.continuous(rotations), _SMOOTHING * fps)
    # A quaternion moves by half the angle.
    return unit(smooth_where_still(smoothed, _ROTATION_NOISE / 2, fps))


def striking_joints(beats: Beats, frames: int, fps: float) -> Floats:
    """For each limb joint (T, 12), from 0 to 1: whether it moves in a strike."""
    joints = np.zeros((frames, 2, 3, 2))  # arms and legs, their three joints, left and right
    joints[:, :, 1:] = strike_weights(beats.strikes, frames, fps).reshape(frames, 2, 1, 2)
    return joints.reshape(frames, -1)
