"""`Pace`: how fast a reference travels, and in which direction."""

from dataclasses import dataclass

import numpy as np

from ..body.actor import Actor
from ..motion import Clip, loops, quat
from ..motion.arrays import Floats, Y, length, unit
from ..motion.filters import derivative
from ..solve.contacts import detect_contacts
from ..solve.floor import rough_treadmill_velocity
from ..solve.root_motion import ground_path
from .graph.transitions import RootFreedom
from .trajectory import SWAY_TIME, heading_of, smooth_headings

TRAVEL_SPEED = 0.25  # m/s for a person: any slower is not travel
_ONE_WAY = 0.6  # unit velocities whose mean is longer than this mostly point one way
_LEAST_TRAVEL = 0.3  # the share of its frames on which a gait travels, at least
_MEASURED_FPS = 30.0  # a pace needs no more
_MEASURED_SECONDS = 3.0  # for which a shorter cycle is repeated, so that its sway evens out


@dataclass(frozen=True)
class Pace:
    """A gait's usual `speed` in m/s. It is 0 for an idle, a dance or whatever else goes nowhere.

    `bearing` is the angle in radians from the body's heading to its travel: pi walks backwards.
    """

    speed: float = 0.0
    bearing: float = 0.0

    @classmethod
    def of(cls, clip: Clip, actor: Actor) -> "Pace":
        """A reference's pace. That of a walk on the spot is the speed of the ground under it."""
        if len(clip) < 3:
            return cls()
        if period := loops.period(clip):
            frames = max(len(clip), round(_MEASURED_SECONDS * clip.fps))
            clip = loops.repeated(clip, period, 0, frames)
        clip = clip[:: max(min(int(clip.fps / _MEASURED_FPS), len(clip) // 3), 1)]
        velocities = derivative(ground_path(clip, SWAY_TIME), clip.fps)
        if actor.legs and not RootFreedom.of(clip).travels:
            velocities = velocities - rough_treadmill_velocity(detect_contacts(clip, actor.legs))
        relative = quat.rotate(quat.about(Y, -smooth_headings(clip, actor)), velocities)
        if (direction := travel_direction(relative, actor.size)) is None:
            return cls()
        speeds = length(relative)
        speed = np.median(speeds[speeds > TRAVEL_SPEED * actor.size])
        return cls(float(speed), heading_of(direction))


def travel_direction(velocities: Floats, size: float) -> Floats | None:
    """The mean direction (3,) of a body's velocities (T, 3), if it mostly travels that way."""
    moving = velocities[length(velocities) > TRAVEL_SPEED * size]
    if len(moving) < _LEAST_TRAVEL * len(velocities):
        return None
    mean = unit(moving).mean(axis=0)
    return unit(moving.mean(axis=0)) if length(mean) >= _ONE_WAY else None
