"""`FitOptions`: an animator's controls over how motion is fitted to a body."""

from dataclasses import dataclass, fields
from numbers import Real

from ..errors import UsageError

# The least and the most of each number.
RANGES = {
    "arm_spacing": (-45.0, 90.0),
    "stance_width": (-0.5, 1.0),
    "posture": (-45.0, 45.0),
    "contacts": (0.0, 1.0),
    "collisions": (0.0, 1.0),
}


@dataclass(frozen=True)
class FitOptions:
    """How a retargeted humanoid holds itself, and how firmly it keeps to what it touches.

    arm_spacing    degrees by which hanging arms are spread from the body
    stance_width   metres that are added between the feet
    posture        degrees by which the back is bent forward. A negative angle straightens it
    contacts       from 0 (off) to 1: how firmly what touches in the source touches and stays still
    collisions     from 0 (off) to 1: how firmly the body stays out of itself and of the floor
    relax_fingers  whether fingers that the source lacks are curled a little, or left at rest
    """

    arm_spacing: float = 0.0
    stance_width: float = 0.0
    posture: float = 0.0
    contacts: float = 1.0
    collisions: float = 1.0
    relax_fingers: bool = True

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self) if field.name in RANGES):
            value, (least, most) = getattr(self, name), RANGES[name]
            if not (isinstance(value, Real) and least <= float(value) <= most):
                label = name.replace("_", " ")
                raise UsageError(f"{label} must be from {least:g} to {most:g}, not {value!r}")

    @property
    def changes_pose(self) -> bool:
        """Whether it asks for another pose than the source's, even on the same skeleton."""
        return any((self.arm_spacing, self.stance_width, self.posture))
