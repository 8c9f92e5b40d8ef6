"""A clip's way over the ground, apart from the body's own sway."""

import numpy as np

from ..motion import Clip, quat
from ..motion.arrays import Floats, dot
from ..motion.axes import GROUND, Y
from ..motion.filters import gaussian_filter

TRAVEL = ("hips", "root", "object", "in_place")  # what can carry it on a rig

_SWAY = 0.25  # seconds: anything quicker is the body's own movement, not travel


def ground_path(clip: Clip) -> Floats:
    """Where the root is over the ground (T, 3), smoothed, at height 0."""
    return gaussian_filter(clip.root_positions * GROUND, _SWAY * clip.fps)


def heading_change(clip: Clip) -> Floats:
    """How far the body has turned about the vertical since frame 0, smoothed and unwrapped (T,)."""
    root = clip.rotations[:, 0]
    since = quat.mul(root, quat.inv(root[0]))
    # Upside down, the turn about the vertical means nothing: keep the heading from before.
    upright = dot(quat.rotate(since, Y), Y) > -0.5
    frames = np.arange(len(clip))
    turned = np.interp(frames, frames[upright], np.unwrap(quat.twist(since[upright], Y)))
    turned = gaussian_filter(turned, _SWAY * clip.fps)
    return turned - turned[0]


def in_place(clip: Clip) -> Clip:
    """The clip on the spot where it starts. It still turns, sways and jumps."""
    path = ground_path(clip)
    return clip.replace(root_positions=clip.root_positions - path + path[0])
