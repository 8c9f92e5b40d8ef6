"""A pinhole camera. Its own space is a clip's: x right, y up, and it looks along -z."""

from dataclasses import dataclass, field

import numpy as np

from ..motion import quat
from ..motion.arrays import Floats


@dataclass(frozen=True, eq=False)
class Camera:
    """`size` and `focal` are in pixels. `turn` and `place` put it in the world."""

    size: Floats
    focal: float
    turn: Floats = field(default_factory=quat.identity)
    place: Floats = field(default_factory=lambda: np.zeros(3))

    def rays(self, pixels: Floats) -> Floats:
        """In its own space, to a depth of 1."""
        aside = (pixels - self.size / 2) / self.focal * (1, -1)
        return np.concatenate([aside, -np.ones((*aside.shape[:-1], 1))], axis=-1)

    def to_world(self, places: Floats) -> Floats:
        return quat.rotate(self.turn, places) + self.place

    def depths(self, places: Floats) -> Floats:
        return -quat.rotate(quat.inv(self.turn), places - self.place)[..., 2]

    def pixels(self, places: Floats) -> Floats:
        """Of places in the world."""
        own = quat.rotate(quat.inv(self.turn), places - self.place)
        aside = own[..., :2] / np.maximum(-own[..., 2:], 1e-3)
        return aside * (1, -1) * self.focal + self.size / 2
