"""`Remedy`: an approved step, in a form that fits a like defect in any take.

A step's frames, joints and floor belong to its own take. So a remedy holds only which of the
detector's fixes the step was, and how the reviewer changed that fix. For a new defect, the same
changes are made to the fix that the detector proposes there.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..body_analysis import BodyAnalysis
from ..defects import Finding
from ..operations import option_defaults
from ..steps import Step, make_step
from .profiles import MAX_DISTANCE, DefectProfile, joint_roles, other_side

_VARIANTS = ("space", "how", "carry")  # the options in which a defect's fixes differ
_OF_THE_TAKE = ("floor", "until", "by")  # the options that mean nothing in another take
_MAX_TRIED = 4  # different steps for one defect


@dataclass(frozen=True)
class Remedy:
    """How a defect with this `profile` was repaired in the take that `source` names.

    options  the step's variant, and whatever the reviewer changed. "fade" is in seconds
    margins  the seconds by which the step starts earlier and ends later than the detector's fix
    roles    the step's joints, or none if they are those of the detector's fix
    """

    profile: DefectProfile
    source: str
    op: str
    options: Mapping[str, Any]
    margins: tuple[float, float]
    roles: tuple[str, ...]
    is_edited: bool

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Remedy":
        """The remedy that `dataclasses.asdict` gave these fields for."""
        return cls(**{**fields, "profile": DefectProfile(**fields["profile"])})

    def step_for(self, finding: Finding, role: str, body: BodyAnalysis) -> Step | None:
        """The remedy as a step for a defect at this role. None if the take has no place for it."""
        fix, fps = _nearest_fixes(finding, self.op, self.options)[0], body.take.fps
        accepted = option_defaults(self.op)
        options = {key: value for key, value in fix.options.items() if key in accepted}
        options |= {k: round(v * fps) if k == "fade" else v for k, v in self.options.items()}
        joints = [body.skeleton.index(name) for name in fix.joints]
        if self.roles:
            is_mirrored = role != self.profile.role and role == other_side(self.profile.role)
            wanted = list(map(other_side, self.roles)) if is_mirrored else self.roles
            roles = joint_roles(body)
            if not set(wanted) <= set(roles):
                return None
            joints = list(map(roles.index, wanted))
        start = fix.frames[0] - round(self.margins[0] * fps)
        stop = fix.frames[1] + round(self.margins[1] * fps) + 1
        step = make_step(body.take, self.op, joints, start, stop, **options)
        return step if step.frames[0] <= step.frames[1] else None


def remedy_for(
    step: Step, finding: Finding, body: BodyAnalysis, source: str, is_edited: bool
) -> Remedy:
    """The remedy that an approved step is for a defect of the take that `source` names."""
    fixes, fps = _nearest_fixes(finding, step.op, step.options), body.take.fps
    fix = max(fixes, key=lambda each: _overlap(each, step))
    proposed = fix.options if fix.op == step.op else {}
    options = {
        key: value / fps if key == "fade" else value
        for key, value in step.options.items()
        if key in _VARIANTS or (key not in _OF_THE_TAKE and value != proposed.get(key))
    }
    margins = (fix.frames[0] - step.frames[0]) / fps, (step.frames[1] - fix.frames[1]) / fps
    joints, roles = () if set(step.joints) == set(fix.joints) else step.joints, joint_roles(body)
    own_roles = tuple(roles[body.skeleton.index(name)] for name in joints)
    profile = DefectProfile.of(finding, body)
    return Remedy(profile, source, step.op, options, margins, own_roles, is_edited)


def finding_mended_by(step: Step, findings: Iterable[Finding]) -> Finding | None:
    """The defect that a reviewer's step is for: the one with a fix that it overlaps the most."""

    def overlap(finding: Finding) -> float:
        return max((_overlap(fix, step) for fix in finding.fixes), default=0.0)

    return max(filter(overlap, findings), key=overlap, default=None)


def remembered_steps(
    remedies: Sequence[Remedy], finding: Finding, body: BodyAnalysis
) -> Iterator[tuple[Step, Remedy]]:
    """A few different steps from like defects: those that a reviewer edited, then the likest."""
    if not (remedies and finding.fixes):
        return
    profile, steps = DefectProfile.of(finding, body), list[Step]()
    distances = [(profile.distance(each.profile), each) for each in remedies]
    alike = [pair for pair in distances if pair[0] <= MAX_DISTANCE]
    for _, remedy in sorted(alike, key=lambda pair: (not pair[1].is_edited, pair[0])):
        step = remedy.step_for(finding, profile.role, body)
        if step and step not in steps:
            steps.append(step)
            yield step, remedy
            if len(steps) == _MAX_TRIED:
                return


def _overlap(a: Step, b: Step) -> float:
    """The share of two steps' frames that they have in common. 0 if they share no joint."""
    if not set(a.joints) & set(b.joints):
        return 0.0
    shared = min(a.frames[1], b.frames[1]) - max(a.frames[0], b.frames[0]) + 1
    return max(shared, 0) / (max(a.frames[1], b.frames[1]) - min(a.frames[0], b.frames[0]) + 1)


def _nearest_fixes(finding: Finding, op: str, options: Mapping[str, Any]) -> list[Step]:
    """Those of the detector's fixes that are most like a step with this operation and options."""

    def likeness(fix: Step) -> tuple[bool, int]:
        return fix.op == op, sum(fix.options.get(key) == options.get(key) for key in _VARIANTS)

    best = max(map(likeness, finding.fixes))
    return [fix for fix in finding.fixes if likeness(fix) == best]
