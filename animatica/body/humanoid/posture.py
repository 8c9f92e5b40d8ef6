"""How a body with two legs and two arms holds itself: as a person, or on all fours."""

from dataclasses import dataclass

import numpy as np

from ...motion.arrays import Floats, dot, unit
from .limbs import Limb

_EXTENDED = 0.6  # of a limb's length: one that reaches this far in a direction is not folded
_PAW_HEIGHT = 0.4  # of the leg: front paws are no higher than this above the hind ones
_LEVEL, _VERTICAL = 0.55, 0.9  # the sine of a trunk's slope: under 33°, and over 64°
_NOW_AND_THEN = 0.1  # of the poses
_MOST_STRETCHED = 0.75  # the quantile that limbs are judged at: a gallop mostly folds them


@dataclass(frozen=True)
class Posture:
    straight: bool  # the legs always carry on the line of the trunk, along whatever axis
    upright: bool  # now and then it stands straight, with its trunk vertical
    on_fours: bool  # it mostly has a level trunk over four limbs that reach the ground

    @classmethod
    def of(cls, places: Floats, legs: tuple[Limb, Limb], arms: tuple[Limb, Limb]) -> "Posture":
        """From the joints' world positions (N, J, 3) in some poses."""
        (hip, _, foot), (shoulder, _, hand) = (
            places[:, [limb.joints for limb in pair]].mean(axis=1).swapaxes(0, 1)
            for pair in (legs, arms)
        )
        leg, arm = (hip - foot) / legs[0].length, (shoulder - hand) / arms[0].length
        trunk = unit(shoulder - hip)
        straight = dot(leg, trunk) > _EXTENDED
        on_fours = (
            np.quantile([leg[:, 1], arm[:, 1]], _MOST_STRETCHED, axis=1).min() > _EXTENDED
            and np.median((hand - foot)[:, 1]) < _PAW_HEIGHT * legs[0].length
            and np.median(np.abs(trunk[:, 1])) < _LEVEL
        )
        upright = np.mean(straight & (trunk[:, 1] > _VERTICAL)) > _NOW_AND_THEN
        return cls(bool(straight.all()), bool(upright), bool(on_fours))
