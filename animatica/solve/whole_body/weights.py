"""How much each kind of task weighs, against the stiffnesses in `humanoid_freedoms`.

What cannot all be met gives way from the lightest up. Lengths are for a person, so a caller divides
the weights per metre by the body's size, and multiplies the distances by it.
"""

import numpy as np

# Per metre.
FOOT_CONTACT = FLOOR = 20.0
PART_CONTACT = TOUCH = 6.0
CLAP = 20.0  # hands that meet: they can nearly always reach each other, and may do so only briefly
_ARM_COLLISION = 12.0
_LEG_COLLISION = 3.0  # legs that brush matter less than a walk that waddles

# Per radian of a foot's rotation in the world.
PLANTED_ROTATION, FREE_ROTATION = 2.0, 0.3

# In metres.
MARGIN = 0.01  # around the floor and the body, in which a surface is watched
GIVE = 0.02  # a contact that is missed by more than this pulls no harder
CLAP_GIVE = 0.05  # the same for hands that meet


def collision(pair: tuple[str, str]) -> float:
    """The weight per metre of a limb's overlap with an obstacle."""
    return _ARM_COLLISION if pair[0].endswith("Arm") else _LEG_COLLISION


def softened(weight: float, firmness: float) -> float:
    """A task's weight, lowered so that it closes about a `firmness` share (0 to 1) of its gap.

    That takes a weight near 1, since the freedoms resist with about that much.
    """
    return float(weight * np.sqrt(firmness / (firmness + (1 - firmness) * weight**2)))
