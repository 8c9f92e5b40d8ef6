"""What `check` reports."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ..words import several

# The smallest of each kind that is reported: metres, on a body of a person's size.
VISIBLE = {
    "foot_slide": 0.05,
    "floor_penetration": 0.025,
    "floor_gap": 0.03,
    "jitter": 0.005,
    "pop": 0.025,
    "dropout": 0.025,
    "root_jump": 0.025,
    "root_drift": 0.08,
    "impossible_pose": 0.03,
}
SEVERITIES = ("low", "medium", "high")


@dataclass(frozen=True)
class Defect:
    """A flaw in some joints, from frame `start` to `end`: both included, and counted from 0.

    size      in metres, how far it puts the body from where it should be
    severity  "low", "medium" or "high": by the size, against the body's own
    detail    what is wrong, in a few words
    """

    kind: str
    joints: tuple[str, ...]
    start: int
    end: int
    size: float
    severity: str
    detail: str

    def later(self, frames: int) -> "Defect":
        return replace(self, start=self.start + frames, end=self.end + frames)

    @property
    def label(self) -> str:
        return self.kind.replace("_", " ")

    @property
    def frames(self) -> str:
        return f"{self.start}-{self.end}" if self.end > self.start else str(self.start)

    def overlaps(self, other: "Defect") -> bool:
        """Whether the other may be what is left of this one."""
        alike = self.kind == other.kind and bool(set(self.joints) & set(other.joints))
        return alike and self.start <= other.end and other.start <= self.end

    @property
    def summary(self) -> str:
        return f"{self.label} of {centimetres(self.size)}"

    def __str__(self) -> str:
        frames = f"frame{'s' * (self.end > self.start)} {self.frames}"
        return f"{self.summary} in {several(self.joints)}, {frames}"


def severity(kind: str, size: float) -> str:
    """For a size that is scaled to a person."""
    times = size / VISIBLE[kind]
    return SEVERITIES[int(times >= 2) + int(times >= 5)]


def centimetres(size: float) -> str:
    return f"{size * 100:,.{0 if size >= 0.1 else 1}f} cm"


def at_least(least: str, defects: Iterable[Defect]) -> list[Defect]:
    return [d for d in defects if SEVERITIES.index(d.severity) >= SEVERITIES.index(least)]
