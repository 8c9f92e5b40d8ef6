"""A defect with its possible cures."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ..defects import VISIBLE
from ..steps import Step


@dataclass(frozen=True)
class Finding:
    """`stop` is the frame after the last. Any one of the `cures` is meant to be enough.

    They are in the order to try them in, unless they are `rivals`: then the smoothest comes first.
    `then` is a finishing touch, which need not help, if only it does no harm.
    One that `is_missing` is of frames with no data: always severe, and always repaired.
    """

    kind: str
    joints: tuple[int, ...]
    start: int
    stop: int
    size: float
    detail: str
    cures: tuple[Step, ...]
    rivals: bool = False
    then: Step | None = None
    is_missing: bool = False

    @property
    def weight(self) -> float:
        """To compare a take before and after a step."""
        return self.size / VISIBLE[self.kind] * len(self.joints) ** 0.5


def merged(findings: Iterable[Finding], slack: float = 0) -> list[Finding]:
    """Findings of one kind and cure as one, if they start and stop within `slack` frames."""
    groups: list[list[Finding]] = []
    for finding in sorted(findings, key=lambda finding: finding.start):
        for group in reversed(groups):
            first = group[0]
            if finding.start - first.start > slack:
                groups.append([finding])
                break
            if abs(finding.stop - first.stop) <= slack and _sort(finding) == _sort(first):
                group.append(finding)
                break
        else:
            groups.append([finding])
    return [_joined(group) for group in groups]


def _sort(finding: Finding) -> object:
    return finding.kind, [(cure.op, cure.options) for cure in finding.cures]


def _joined(group: list[Finding]) -> Finding:
    cures = [
        replace(
            steps[0],
            joints=tuple(dict.fromkeys(joint for step in steps for joint in step.joints)),
            frames=(min(step.frames[0] for step in steps), max(step.frames[1] for step in steps)),
        )
        for steps in zip(*(finding.cures for finding in group), strict=True)
    ]
    return replace(
        max(group, key=lambda finding: finding.size),
        joints=tuple(sorted({joint for finding in group for joint in finding.joints})),
        start=group[0].start,
        stop=max(finding.stop for finding in group),
        cures=tuple(cures),
    )
