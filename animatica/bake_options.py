"""How a take is keyed onto a rig. The command, the panel and Python all state it the same way."""

from dataclasses import dataclass
from numbers import Real

from .errors import UsageError
from .words import listed

# What can carry root motion on a rig. "auto" is whichever of them carries it now.
TRAVEL = ("hips", "root", "object", "in_place", "auto")
LIMBS = ("fk", "ik", "ik-legs", "ik-arms")
MAX_TOLERANCE = 1.0  # metres: a larger number was meant as millimetres


@dataclass(frozen=True)
class BakeOptions:
    """The choices of `animatica.blender.bake`, which describes them.

    `is_repair` says that the take shows the same moments as what the rig plays. With the travel
    "auto", the root bone and the object then keep their keys.
    """

    travel: str = "hips"
    tolerance: float | None = None
    limbs: str = "fk"
    exact_tweaks: bool = False
    is_repair: bool = False

    def __post_init__(self) -> None:
        if self.travel not in TRAVEL:
            raise UsageError(f"travel must be one of {listed(TRAVEL)}, not {self.travel!r}")
        if self.limbs not in LIMBS:
            raise UsageError(f"limbs must be one of {listed(LIMBS)}, not {self.limbs!r}")
        tolerance: object = self.tolerance
        if tolerance is not None and (
            isinstance(tolerance, bool)
            or not isinstance(tolerance, Real)
            or not 0 < float(tolerance) <= MAX_TOLERANCE
        ):
            raise UsageError(f"tolerance must be metres, such as 0.005, not {tolerance!r}")

    @property
    def keeps_root_keys(self) -> bool:
        return self.is_repair and self.travel == "auto"

    def wants_ik(self, is_leg: bool) -> bool:
        """Whether a leg, or else an arm, is to be played by its IK controls."""
        return self.limbs in ("ik", "ik-legs" if is_leg else "ik-arms")
