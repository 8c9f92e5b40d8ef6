"""What a capture's feet do: when they land and stand, on what ground, and how fast that moves."""

from dataclasses import dataclass, replace

import numpy as np

from ..body.legs import Legs
from ..motion import Clip
from ..motion.arrays import Bools, Floats
from ..solve.contacts import stances
from ..solve.footsteps import landings, stepping_contacts


@dataclass(frozen=True, eq=False)
class Footing:
    """The L feet of a clip of T frames. L is 0 for a body with no legs.

    landed     (T, L) the frames on which each foot comes down
    down       (T, L) the frames on which it stands on the ground
    ground     (T,) the height in metres of the ground that is stood on, over the `floor`
    floor      the floor's height in the world, in metres
    treadmill  (3,) the ground's velocity in m/s under a walk on the spot, or else zeros
    """

    landed: Bools
    down: Bools
    ground: Floats
    floor: float
    treadmill: Floats

    @classmethod
    def of(cls, clip: Clip, legs: Legs | None) -> "Footing":
        ground = np.zeros(len(clip))
        if legs is None:
            no_feet = np.zeros((len(clip), 0), bool)
            return cls(no_feet, no_feet, ground, 0.0, np.zeros(3))
        feet = stepping_contacts(clip, legs)
        down = feet.down & feet.upright
        for leg, start, stop in stances(down):
            ground[start:stop] = feet.heights[start:stop, leg].min() * legs.size
        if len(known := np.flatnonzero(down.any(axis=1))):
            ground = np.interp(np.arange(len(clip)), known, ground[known])
        return cls(landings(feet), down, ground, feet.floor, feet.treadmill)

    def __getitem__(self, frames: slice) -> "Footing":
        return replace(
            self, landed=self.landed[frames], down=self.down[frames], ground=self.ground[frames]
        )
