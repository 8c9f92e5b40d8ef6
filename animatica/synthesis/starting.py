"""Where a body stands and faces as its motion begins."""

from dataclasses import dataclass

import numpy as np

from ..body.actor import Actor
from ..motion import Clip, quat, space
from ..motion.arrays import Floats, length
from ..motion.axes import GROUND, Y
from .directions import RootPath
from .example import SWAY

_SWING = np.radians(25)  # hips that turn by more within a stride are turning the body


@dataclass(frozen=True, eq=False)
class Start:
    place: Floats
    heading: float

    @classmethod
    def of(cls, clip: Clip, actor: Actor) -> "Start":
        """The heading is the body's, without the swing of its hips."""
        headings = np.unwrap(actor.headings(clip.rotations[: int(3 * SWAY * clip.fps) + 1, 0]))
        heading = headings.mean() if np.ptp(headings) < _SWING else headings[0]
        return cls(clip.root_positions[0] * GROUND, float(heading))

    @property
    def path(self) -> RootPath:
        return RootPath(np.zeros(1, int), self.place[None], np.array([self.heading]))

    def is_near(self, other: "Start") -> bool:
        turn = (self.heading - other.heading + np.pi) % (2 * np.pi) - np.pi
        return bool(length(self.place - other.place) < 0.05 and abs(turn) < _SWING / 2)

    def put(self, clip: Clip, actor: Actor) -> Clip:
        """The whole clip turned and moved to start here."""
        clip = space.turned(clip, quat.about(Y, self.heading - Start.of(clip, actor).heading))
        shift = self.place - clip.root_positions[0] * GROUND
        return clip.replace(root_positions=clip.root_positions + shift)
