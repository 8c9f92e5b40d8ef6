"""A property's values over a take, as plain data, and how they are to be keyed."""

from dataclasses import dataclass

import numpy as np

from ....motion.arrays import Bools, Floats
from ....motion.bezier import BezierKeys
from ...scene import channels

STILL = 2e-5  # a channel that varies by less is still. Importers leave this much noise in scales


@dataclass(frozen=True)
class ChannelKeys:
    """The values (T, components) of one property on each of a take's frames, and how to key them.

    By default each frame gets a linear key. If it `is_sparse`, a component that is still gets one
    key, and the others get the Bézier keys of the `fit`.
    """

    path: str
    values: Floats
    stepped: bool = False  # constant interpolation in place of linear
    is_sparse: bool = False
    fit: BezierKeys | None = None

    @classmethod
    def rotation(cls, prefix: str, mode: str, rotations: Floats) -> "ChannelKeys":
        """Keys for quaternions (T, 4) in a rotation mode, on the owner with this path prefix."""
        return cls(prefix + channels.rotation_channel(mode), channels.from_quat(rotations, mode))

    @classmethod
    def held(cls, path: str, value: float, frame_count: int) -> "ChannelKeys":
        """Keys that hold a switch at one value."""
        return cls(path, np.full((frame_count, 1), value), stepped=True)

    @property
    def is_moving(self) -> Bools:
        """Whether each component changes over the take."""
        return np.ptp(self.values, axis=0) >= STILL

    @property
    def count(self) -> int:
        """How many keyframes all components get."""
        if not self.is_sparse:
            return self.values.size
        return int(np.where(self.is_moving, len(self.fit.frames) if self.fit else 1, 1).sum())
