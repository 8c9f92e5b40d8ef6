"""Any skeleton as a body: a person, an animal, or a thing with no legs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..motion import Clip, Skeleton, quat
from ..motion.arrays import Floats, Ints, length
from ..motion.axes import Y
from .humanoid import Humanoid
from .humanoid.roles import ARM
from .legs import Legs, legs_of


@dataclass(frozen=True, eq=False)
class Actor:
    skeleton: Skeleton
    person: Humanoid | None
    legs: Legs | None

    @classmethod
    def of(cls, clip: Clip) -> "Actor":
        person = Humanoid.find(clip)
        return cls(clip.skeleton, person, legs_of(clip, person))

    @cached_property
    def size(self) -> float:
        """1 for a person."""
        if self.person and self.legs:
            return self.legs.size
        spread = float(length(np.ptp(self.skeleton.rest_positions, axis=0)))
        return spread / 2 if spread > 1e-6 else 1.0

    @cached_property
    def limbs(self) -> tuple[Ints, Floats]:
        """Legs, then arms (N, 3 joints), and the axes (N, 3) about which straight ones bend."""
        if self.legs is None:
            return np.zeros((0, 3), int), np.zeros((0, 3))
        if self.person is None:
            return self.legs.joints, self.legs.hinges
        arms, hinges = self.person.limbs(ARM), self.person.hinges(ARM)
        return np.concatenate([self.legs.joints, arms]), np.concatenate([self.legs.hinges, hinges])

    def limb_of(self, joint: int) -> int | None:
        """The limb at whose end a joint is, or hangs."""
        line = self.skeleton.lineage(joint)
        return next((n for n, limb in enumerate(self.limbs[0].tolist()) if limb[2] in line), None)

    def headings(self, turns: Floats) -> Floats:
        """Which way the body faces (...) when its root has these rotations (..., 4)."""
        upright = quat.inv(self.person.t_pose[0]) if self.person else quat.IDENTITY
        return quat.twist(quat.mul(turns, upright), Y)
