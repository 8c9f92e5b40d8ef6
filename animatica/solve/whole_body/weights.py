"""How much each kind of task weighs, against the stiffnesses in `humanoid_freedoms`.

What cannot all be met gives way from the lightest up.
"""

import math
from dataclasses import dataclass

# Per radian of a foot's rotation in the world.
PLANTED_ROTATION, FREE_ROTATION = 2.0, 0.3


@dataclass(frozen=True)
class Weights:
    """Weights per metre, and distances in metres, for a body of a `size` relative to a person's.

    `contacts` and `collisions` are how firmly those tasks hold, from 0 (not at all) to 1.
    """

    size: float
    contacts: float = 1.0
    collisions: float = 1.0

    @property
    def foot(self) -> float:
        """Of a planted foot's height and place."""
        return self._softened(20.0, self.contacts)

    @property
    def part(self) -> float:
        """Of any other part on the floor, and of a hand on the body."""
        return self._softened(6.0, self.contacts)

    @property
    def clap(self) -> float:
        """Of hands that meet. They can nearly always reach, and may meet only briefly."""
        return self._softened(20.0, self.contacts)

    @property
    def floor(self) -> float:
        """Of a surface under the floor."""
        return self._softened(20.0, self.collisions)

    def overlap(self, limb: str) -> float:
        """Of a limb in an obstacle. Legs that brush matter less than a walk that waddles."""
        return self._softened(12.0 if limb.endswith("Arm") else 3.0, self.collisions)

    @property
    def margin(self) -> float:
        """The distance from the floor or the body within which a surface is watched."""
        return 0.01 * self.size

    @property
    def soft_tissue(self) -> float:
        """The depth by which flesh and soles give way."""
        return 0.003 * self.size

    @property
    def huber_delta(self) -> float:
        """The error beyond which a contact pulls no harder."""
        return 0.02 * self.size

    def _softened(self, weight: float, firmness: float) -> float:
        """A person's weight for this body, lowered to close about a `firmness` share of its gap.

        That takes a weight near 1, since the freedoms resist with about that much.
        """
        return weight * math.sqrt(firmness / (firmness + (1 - firmness) * weight**2)) / self.size
