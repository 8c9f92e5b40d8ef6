"""Kimodo's SOMA-77 BVH layout, whose rest pose lays every bone along X and is no human pose."""

from dataclasses import replace

import numpy as np

from ...body.standard import SOMA77
from ...body.standard.soma import BVH_AXES
from ...motion import Clip, quat
from ...motion.arrays import Floats, dot, unit
from ...notes import info

_MIN_ALIGNMENT = 0.9  # the mean cosine between a skeleton's bones and those of SOMA's T-pose


def to_t_pose_rest(clip: Clip) -> Clip:
    """The same motion with a T-pose as rest pose, if the clip has SOMA's. Otherwise the clip."""
    skeleton = clip.skeleton
    if not set(SOMA77.names) <= set(skeleton.names) or len(skeleton) > len(SOMA77) + 1:
        return clip
    joints = [skeleton.index(name) for name in SOMA77.names]

    def alignment(candidate: Clip) -> float:
        return dot(unit(candidate.skeleton.offsets[joints]), unit(SOMA77.offsets)).mean()

    axes = quat.identity(len(skeleton))
    axes[joints] = BVH_AXES
    converted = _rotate_joint_axes(clip, quat.inv(axes))
    if alignment(converted) < max(alignment(clip), _MIN_ALIGNMENT):
        return clip
    text = "Read as SOMA-77, with its rest pose changed to the T-pose"
    return converted.noting(info("soma_rest_pose_changed", text))


def to_soma_rest(clip: Clip) -> Clip:
    """The motion of a SOMA-77 clip, with SOMA's own rest pose in place of the T-pose."""
    return _rotate_joint_axes(clip, BVH_AXES)


def _rotate_joint_axes(clip: Clip, axes: Floats) -> Clip:
    """The same motion with each joint's world rotation multiplied by its `axes` (J, 4)."""
    skeleton = clip.skeleton
    undo = quat.inv(np.vstack([axes, quat.IDENTITY])[list(skeleton.parents)])
    return clip.replace(
        skeleton=replace(skeleton, offsets=quat.rotate(undo, skeleton.offsets)),
        rotations=quat.continuous(quat.mul(quat.mul(undo, clip.rotations), axes)),
        translations=None if clip.translations is None else quat.rotate(undo, clip.translations),
    )
