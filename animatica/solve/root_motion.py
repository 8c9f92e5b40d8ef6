"""Root motion: a clip's travel and turning over the ground, apart from the body's own sway."""

import numpy as np

from ..motion import Clip, loops, quat
from ..motion.arrays import GROUND, Floats, Y, dot
from ..motion.filters import gaussian_filter

_SWAY_TIME = 0.25  # s: anything quicker is the body's own movement, not travel


def ground_path(clip: Clip, sway_time: float = _SWAY_TIME) -> Floats:
    """The root's trajectory (T, 3) at height 0, smoothed over `sway_time` seconds."""
    padded, own_frames = loops.between_rounds(clip)
    return gaussian_filter(padded.root_positions * GROUND, sway_time * clip.fps)[own_frames]


def heading_change(clip: Clip) -> Floats:
    """The body's smoothed, unwrapped turn (T,) about the vertical since frame 0, in radians."""
    padded, own_frames = loops.between_rounds(clip)
    since_start = quat.mul(padded.rotations[:, 0], quat.inv(clip.rotations[0, 0]))
    # Upside down, a heading means nothing, so it is interpolated across those frames.
    upright = dot(quat.rotate(since_start, Y), Y) > -0.5
    frames = np.arange(len(padded))
    headings = np.interp(frames, frames[upright], np.unwrap(quat.twist(since_start[upright], Y)))
    headings = gaussian_filter(headings, _SWAY_TIME * clip.fps)[own_frames]
    return headings - headings[0]


def in_place(clip: Clip) -> Clip:
    """The clip without its horizontal root motion. It still turns, sways and jumps."""
    path = ground_path(clip)
    return clip.replace(root_positions=clip.root_positions - path + path[0])
