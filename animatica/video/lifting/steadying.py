"""Takes the last tremble out of a fitted clip, so that a held pose stands still."""

import numpy as np

from ...body.humanoid import Humanoid
from ...body.humanoid.roles import ARM, LEG
from ...motion import Clip, quat
from ...motion.arrays import unit
from ...motion.filters import gaussian_filter_fitted_ends, smooth_where_still
from ..beats import Beats, strike_weights

# Smaller movements than these are taken for noise, and smoothed away.
_JOINT_NOISE = np.radians(4)
_ROOT_NOISE = 0.015  # metres
_SMOOTHING = 0.03  # seconds, for every joint however it moves


def smooth_except_strikes(clip: Clip, beats: Beats) -> Clip:
    """Smooth the rotations and the root's path, but leave a limb as it is while it strikes."""
    person, fps = Humanoid.of(clip), clip.fps
    weights = np.ones(clip.rotations.shape[:2])
    limbs = np.concatenate([person.limbs(ARM), person.limbs(LEG)])
    weights[:, limbs] -= strike_weights(beats.strikes, len(clip), fps)[..., None]
    smoothed = gaussian_filter_fitted_ends(clip.rotations, _SMOOTHING * fps)
    # A quaternion moves by half the angle.
    smoothed = unit(smooth_where_still(smoothed, _JOINT_NOISE / 2, fps))
    return clip.replace(
        rotations=quat.slerp(clip.rotations, smoothed, weights),
        root_positions=smooth_where_still(clip.root_positions, _ROOT_NOISE, fps),
    )
