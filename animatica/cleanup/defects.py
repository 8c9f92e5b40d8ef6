"""Defects: `Finding` as a detector gives one, with its fixes, and `Defect` as users see it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ..notes import FRAMES, Note, warning
from ..words import several
from .steps import Step

# The smallest defect of each kind that is reported, in metres on a body of a person's size.
VISIBLE_SIZE = {
    "foot_slide": 0.05,
    "floor_penetration": 0.025,
    "floor_gap": 0.03,
    "jitter": 0.005,
    "pop": 0.025,
    "dropout": 0.025,
    "root_jump": 0.025,
    "root_drift": 0.08,
    "impossible_pose": 0.03,
    "limb_inside_body": 0.04,
    # Only a robot has these, and for it any size is a defect.
    "self_collision": 0.01,
    "hinge_limit": 0.005,
    "hinge_speed": 0.005,
}
SEVERITIES = ("low", "medium", "high")


@dataclass(frozen=True)
class Defect:
    """A flaw in some joints, from frame `start` to `end`: both included, and counted from 0.

    size      in metres, how far it puts the body from where it should be
    severity  "low", "medium" or "high", by its size relative to the body's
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
        """The same defect in a take that starts this many frames later."""
        return replace(self, start=self.start + frames, end=self.end + frames)

    @property
    def label(self) -> str:
        return self.kind.replace("_", " ")

    @property
    def frames(self) -> str:
        return f"{self.start}-{self.end}" if self.end > self.start else str(self.start)

    def overlaps(self, other: "Defect") -> bool:
        """Whether the two are of one kind, and share a joint and a frame."""
        alike = self.kind == other.kind and bool(set(self.joints) & set(other.joints))
        return alike and self.start <= other.end and other.start <= self.end

    @property
    def summary(self) -> str:
        return f"{self.label} of {centimetres(self.size)}"

    def __str__(self) -> str:
        noun = "frames" if self.end > self.start else "frame"
        return f"{self.summary} in {several(self.joints)}, {noun} {self.frames}"


def centimetres(metres: float) -> str:
    """A length as text: "2.5 cm", or "12 cm"."""
    return f"{metres * 100:,.{0 if metres >= 0.1 else 1}f} cm"


def at_least(severity: str, defects: Iterable[Defect]) -> list[Defect]:
    """The defects of this severity or a higher one."""
    return [d for d in defects if SEVERITIES.index(d.severity) >= SEVERITIES.index(severity)]


def worst_defect(defects: Iterable[Defect]) -> Defect | None:
    """The most severe defect, and of those the largest for its kind. None if there are none."""

    def badness(defect: Defect) -> tuple[int, float]:
        return SEVERITIES.index(defect.severity), defect.size / VISIBLE_SIZE[defect.kind]

    return max(defects, key=badness, default=None)


def defects_warning(code: str, opening: str, worst: Defect, total: int) -> Note:
    """A warning about `total` defects, whose text is the `opening` and then the worst of them."""
    text = f"{opening} {worst.summary} in {several(worst.joints)}, {FRAMES}"
    frames, figures = [(worst.start, worst.end + 1)], {"defects": total, "size_m": worst.size}
    return warning(code, text, joints=worst.joints, frames=frames, figures=figures)


@dataclass(frozen=True)
class Finding:
    """A defect of joints given by index, from frame `start` to before `stop`.

    size             in metres on a body of a person's size
    fixes            alternative steps, each meant to be enough, in the order to try them in
    smoothest_first  try the fixes in the order of how smooth they leave the motion instead
    follow_up        a step to apply after the fix. It need not help, but must do no harm
    is_missing       the frames have no data, so it is always severe and always repaired
    is_whole_take    the whole take plays above or below the floor
    """

    kind: str
    joints: tuple[int, ...]
    start: int
    stop: int
    size: float
    detail: str
    fixes: tuple[Step, ...]
    smoothest_first: bool = False
    follow_up: Step | None = None
    is_missing: bool = False
    is_whole_take: bool = False

    @property
    def severity(self) -> str:
        times_visible = self.size / VISIBLE_SIZE[self.kind]
        if self.is_missing or times_visible >= 5:
            return "high"
        return "medium" if times_visible >= 2 else "low"


def total_cost(findings: Iterable[Finding]) -> float:
    """How bad the findings are together. A just visible defect of one joint costs 1."""
    return sum(f.size / VISIBLE_SIZE[f.kind] * len(f.joints) ** 0.5 for f in findings)


def merge_findings(findings: Iterable[Finding], slack: float = 0) -> list[Finding]:
    """Merge findings with the same kind and fixes that start and stop within `slack` frames."""
    groups: list[list[Finding]] = []
    for finding in sorted(findings, key=lambda finding: finding.start):
        for group in reversed(groups):
            first = group[0]
            if finding.start - first.start > slack:
                groups.append([finding])
                break
            if abs(finding.stop - first.stop) <= slack and _merge_key(finding) == _merge_key(first):
                group.append(finding)
                break
        else:
            groups.append([finding])
    return [_merge_group(group) for group in groups]


def _merge_key(finding: Finding) -> object:
    return finding.kind, [(fix.op, fix.options) for fix in finding.fixes]


def _merge_group(group: list[Finding]) -> Finding:
    """The group's largest finding, widened with its fixes to the joints and frames of all."""
    fixes = []
    for steps in zip(*(finding.fixes for finding in group), strict=True):
        joints = tuple(dict.fromkeys(joint for step in steps for joint in step.joints))
        frames = min(step.frames[0] for step in steps), max(step.frames[1] for step in steps)
        fixes.append(replace(steps[0], joints=joints, frames=frames))
    return replace(
        max(group, key=lambda finding: finding.size),
        joints=tuple(sorted({joint for finding in group for joint in finding.joints})),
        start=group[0].start,
        stop=max(finding.stop for finding in group),
        fixes=tuple(fixes),
    )
