"""`Actor`: a skeleton with what is known of its body, be it a humanoid, an animal or a prop."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..motion import Clip, Skeleton, quat
from ..motion.arrays import Floats, Ints, Y, length
from .humanoid import Humanoid
from .humanoid.roles import ARM, SIDES
from .legs import Legs, legs_of


@dataclass(frozen=True, eq=False)
class Actor:
    """A skeleton with its humanoid roles (`person`) and its legs; None where it has none."""

    skeleton: Skeleton
    person: Humanoid | None
    legs: Legs | None

    @classmethod
    def of(cls, clip: Clip) -> "Actor":
        """Detect the humanoid roles and the legs of a clip's skeleton."""
        person = Humanoid.find(clip)
        return cls(clip.skeleton, person, legs_of(clip, person))

    @cached_property
    def size(self) -> float:
        """The body's size relative to a person's: by a humanoid's legs, else by its extent."""
        if self.person and self.legs:
            return self.legs.size
        diagonal = float(length(np.ptp(self.skeleton.rest_positions, axis=0)))
        return diagonal / 2 if diagonal > 1e-6 else 1.0

    @cached_property
    def limbs(self) -> tuple[Ints, Floats]:
        """The joints (N, 3) of each leg and then each arm, and the hinge axis (N, 3) of each."""
        if self.legs is None:
            return np.zeros((0, 3), int), np.zeros((0, 3))
        if self.person is None:
            return self.legs.joints, self.legs.hinges
        arms, hinges = self.person.limbs(ARM), self.person.hinges(ARM)
        return np.concatenate([self.legs.joints, arms]), np.concatenate([self.legs.hinges, hinges])

    def arm(self, side: str) -> tuple[list[int], Floats]:
        """A person's "left" or "right" shoulder, elbow and wrist, and the elbow's hinge axis."""
        row = len(self.legs or ()) + SIDES.index(side)
        return self.limbs[0][row].tolist(), self.limbs[1][row]

    def limb_of(self, joint: int) -> int | None:
        """The row of `limbs` whose ankle or wrist is this joint or an ancestor of it, if any."""
        chain = self.skeleton.lineage(joint)
        return next((n for n, limb in enumerate(self.limbs[0].tolist()) if limb[2] in chain), None)

    def headings(self, root_rotations: Floats) -> Floats:
        """The body's heading (...) in radians about Y, 0 along +Z, for root rotations (..., 4)."""
        upright = quat.inv(self.person.body_t_pose[0]) if self.person else quat.IDENTITY
        return quat.twist(quat.mul(root_rotations, upright), Y)

    def mean_heading(self, clip: Clip, joint: int = 0) -> float:
        """A joint's mean heading over a clip in radians, -pi to pi, from the `rest_heading`."""
        upright = quat.inv(self.person.body_t_pose[joint]) if self.person else quat.IDENTITY
        headings = quat.twist(quat.mul(clip.world([joint])[1][:, 0], upright), Y)
        return float(np.angle(np.exp(1j * (headings - self.rest_heading)).sum()))

    @property
    def rest_heading(self) -> float:
        """The heading in radians that counts as forward: a standing rest pose's, or else +Z."""
        return (self.person.facing if self.person else None) or 0.0
