"""`FitOptions`: an animator's controls over how motion is fitted to a body."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from numbers import Real

from ..errors import UsageError
from ..notes import Note, warning

# The least and the most of each number.
RANGES = {
    "arm_spacing": (-45.0, 90.0),
    "stance_width": (-0.5, 1.0),
    "posture": (-45.0, 45.0),
    "contacts": (0.0, 1.0),
    "collisions": (0.0, 1.0),
}
POSE_OPTIONS = ("arm_spacing", "stance_width", "posture")
FIRMNESS_OPTIONS = ("contacts", "collisions")


def check_hinge_speed(speed: object) -> None:
    """Refuse a top speed for a robot's hinges that is given, and is no number above 0."""
    if speed is not None and not (isinstance(speed, Real) and 0 < float(speed) < 1e6):
        raise UsageError(f"max hinge speed must be radians a second above 0, not {speed!r}")


@dataclass(frozen=True)
class FitOptions:
    """How a retargeted humanoid holds itself, and how firmly it keeps to what it touches.

    arm_spacing    degrees by which hanging arms are spread from the body
    stance_width   metres that are added between the feet
    posture        degrees by which the back is bent forward. A negative angle straightens it
    contacts       from 0 (off) to 1: how firmly what touches in the source touches and stays still
    collisions     from 0 (off) to 1: how firmly the body stays out of itself and of the floor
    relax_fingers  whether fingers that the source lacks are curled a little, or left at rest
    max_hinge_speed  radians a second that no hinge of a robot is to exceed
    """

    arm_spacing: float = 0.0
    stance_width: float = 0.0
    posture: float = 0.0
    contacts: float = 1.0
    collisions: float = 1.0
    relax_fingers: bool = True
    max_hinge_speed: float | None = None

    def __post_init__(self) -> None:
        for name, (least, most) in RANGES.items():
            value = getattr(self, name)
            if not (isinstance(value, Real) and least <= float(value) <= most):
                label = name.replace("_", " ")
                raise UsageError(f"{label} must be from {least:g} to {most:g}, not {value!r}")
        check_hinge_speed(self.max_hinge_speed)
        if self.relax_fingers not in (True, False):
            raise UsageError(f"relax fingers must be True or False, not {self.relax_fingers!r}")

    @property
    def changes_pose(self) -> bool:
        """Whether it asks for another pose than the source's, even on the same skeleton."""
        return any(getattr(self, name) for name in POSE_OPTIONS)

    def unused_notes(self, names: Collection[str], reason: str) -> list[Note]:
        """A warning that those of these options that were changed have no effect, and why."""
        changed = [
            field.name
            for field in fields(self)
            if field.name in names and getattr(self, field.name) != field.default
        ]
        if not changed:
            return []
        labels = ", ".join(name.removeprefix("relax_").replace("_", " ") for name in changed)
        text = f"What you set for {labels} has no effect, since {reason}"
        return [warning("options_unused", text, options=changed)]
