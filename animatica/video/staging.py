"""Puts captured people on the rigs that are to play them, and two of them on one stage."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..body.humanoid.virtual_joints import completed
from ..motion import Clip
from ..motion.arrays import GROUND, Floats, X, length, unit
from .performance import Performance

_SHORT_LEGGED = 1.2  # a rig's shoulder height for its legs, over the performer's
_PULLBACK = 5.5  # for each unit above that, which frames a cartoon knight whose ratio is 1.6


@dataclass(frozen=True, eq=False)
class Staged:
    """A performance as a rig plays it.

    scale  the rig's size over the performer's, by their legs. Its travel is scaled by as much
    shift  (3,) metres that it was then moved by, to keep its place beside another rig
    """

    performance: Performance
    clip: Clip
    scale: float
    shift: Floats

    @classmethod
    def of(cls, performance: Performance, retargeted: Clip) -> "Staged":
        return cls(performance, retargeted, size_ratio(retargeted, performance.clip), np.zeros(3))

    @property
    def pullback(self) -> float:
        """How many times as far off a camera must stand to frame the rig as it did the performer.

        It is 1, unless the rig's legs are short for its trunk. Such a character tends to have a
        large head too, which no joint shows, so the shorter the legs, the more is allowed for that.
        """
        ratio = _shoulder_height(self.clip) / self.scale / _shoulder_height(self.performance.clip)
        return 1 + _PULLBACK * max(ratio - _SHORT_LEGGED, 0)

    def shifted(self, shift: Floats) -> "Staged":
        clip = self.clip.replace(root_positions=self.clip.root_positions + shift)
        return replace(self, clip=clip, shift=self.shift + shift)


def size_ratio(retargeted: Clip, original: Clip) -> float:
    """How many times as large a rig is as the performer, which is how retargeting scales travel."""
    return completed(retargeted).leg_length / completed(original).leg_length


def _shoulder_height(clip: Clip) -> float:
    """The length of a humanoid's leg and trunk, up to the shoulders, in metres."""
    person = completed(clip)
    limbs = person.skeleton.rest_positions[person.limb_joints]
    return person.leg_length + float(length(limbs[:2].mean(axis=0) - limbs[6:8].mean(axis=0)))


def stage_scale(people: Sequence[Staged]) -> float:
    """How much larger the stage is than the video's world: the mean of its people's scales."""
    return float(np.mean([each.scale for each in people]))


def on_one_stage(left: Staged, right: Staged, clearance: float) -> list[Staged]:
    """Both, as far apart at their closest as the performers were, plus a `clearance` in metres.

    Rigs of different sizes take steps of different lengths, so the distance can be right at only
    one moment. Each is moved once, for the whole take, and so no foot slides.
    """
    paths = [each.performance.clip.root_positions * GROUND for each in (left, right)]
    closest = int(length(paths[1] - paths[0]).argmin())
    places = [path[closest] for path in paths]
    apart = unit(places[1] - places[0] + 1e-9 * X) * clearance / 2
    scale = stage_scale([left, right])
    return [
        each.shifted((scale - each.scale) * place + side * apart)
        for each, place, side in zip((left, right), places, (-1, 1), strict=True)
    ]
