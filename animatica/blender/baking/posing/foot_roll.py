"""Keeps a planted foot's IK handle still: its roll control does heel strike and toe-off."""

import numpy as np

from ....motion import Clip, quat
from ....motion.arrays import Bools, Floats, cross, dot, unit
from ....motion.filters import fade_offset
from ...rig import ArmatureRig
from ..controls.model import FootRoll
from .poses import BonePose

_FADE_TIME = 0.2  # s over which the handle takes over the foot's pitch once that has lifted
_MAX_ROLL = np.radians(85.0)


def level_handle(
    rig: ArmatureRig, roll: FootRoll, handle: BonePose, up: Floats, down: Bools, take: Clip
) -> BonePose:
    """The pose of a `handle` that moves with its foot, made level while the foot is `down`.

    `up` (3,) is in the armature's space. The roll control then turns the foot back to where it was.
    """
    forwards = unit(cross(roll.axis, up))
    sole_up, toes = (quat.rotate(handle.rotation, each) for each in (up, forwards))
    pitches = np.clip(np.arctan2(-dot(toes, up), dot(sole_up, up)), -_MAX_ROLL, _MAX_ROLL)
    # A loop's fades run on into the next round, or its handle would not end as it starts.
    period, fade = len(take) - 1, _FADE_TIME * take.fps
    frames = np.arange(-period, 2 * period) % period if take.loop else np.arange(len(take))
    angles = fade_offset(pitches[frames], down[frames], fade)
    if take.loop:
        angles = angles[period + np.arange(len(take)) % period]
    unrolled = quat.about(roll.axis, -angles)
    from_pivot = rig.rest[roll.handle, :3, 3] - roll.pivots[(angles > 0).astype(int)]
    shift = quat.rotate(handle.rotation, quat.rotate(unrolled, from_pivot) - from_pivot)
    return BonePose(handle.position + shift, quat.mul(handle.rotation, unrolled))
