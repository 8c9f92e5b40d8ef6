"""Kimodo's SOMA-77 layout, whose own rest pose lays every bone along X and is no human pose."""

from dataclasses import replace

import numpy as np

from ...body.standard import SOMA77
from ...body.standard.soma import BVH_AXES
from ...motion import Clip, quat
from ...motion.arrays import Floats, dot, unit


def in_t_pose(clip: Clip) -> Clip:
    """A clip in SOMA's own rest pose as one that rests in the T-pose. Any other as it is."""
    skeleton = clip.skeleton
    if not set(SOMA77.names) <= set(skeleton.names) or len(skeleton) > len(SOMA77) + 1:
        return clip
    axes = quat.identity(len(skeleton))
    joints = [skeleton.index(name) for name in SOMA77.names]
    axes[joints] = BVH_AXES
    redone = _with_axes(clip, quat.inv(axes))
    own, as_it_is = (
        dot(unit(c.skeleton.offsets[joints]), unit(SOMA77.offsets)).mean() for c in (redone, clip)
    )
    if own < max(as_it_is, 0.9):
        return clip
    return redone.noting("Read as SOMA-77, with its rest pose changed to the T-pose")


def in_own_rest(clip: Clip) -> Clip:
    return _with_axes(clip, BVH_AXES)


def _with_axes(clip: Clip, axes: Floats) -> Clip:
    """The same motion with each joint's world rotation multiplied by its `axes` (J, 4)."""
    skeleton = clip.skeleton
    undo = quat.inv(np.vstack([axes, quat.IDENTITY])[list(skeleton.parents)])
    return clip.replace(
        skeleton=replace(skeleton, offsets=quat.rotate(undo, skeleton.offsets)),
        rotations=quat.continuous(quat.mul(quat.mul(undo, clip.rotations), axes)),
        translations=None if clip.translations is None else quat.rotate(undo, clip.translations),
    )
