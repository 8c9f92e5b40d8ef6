"""The parts of a take that someone else, such as an agent, may repair, and the check of a plan."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import AnimaticaError
from ..motion import Clip
from ..words import listed
from .defects import Defect
from .inspection import Inspection
from .plan import Plan
from .steps import Step

_MARGIN = 0.5  # s on either side of a defect's own fixes, so that a step may fade more slowly


@dataclass(frozen=True)
class Assignment:
    """Joints and frames (first and last) that a step may change, and the `reason` for that.

    An assignment for a `defect` has `fixes`: alternative steps, each meant to be enough.
    """

    reason: str
    joints: tuple[str, ...]
    frames: tuple[int, int]
    defect: Defect | None = None
    fixes: tuple[Step, ...] = ()

    def covers_frames(self, step: Step) -> bool:
        return self.frames[0] <= step.frames[0] and step.frames[1] <= self.frames[1]


def defect_assignments(inspection: Inspection, defects: Sequence[Defect]) -> list[Assignment]:
    """An assignment for each of these defects of a take: all that any of its fixes changes."""
    findings = {inspection.as_defect(finding): finding for finding in inspection.all_findings}
    assignments = []
    for defect in defects:
        fixes, follow_up = findings[defect].fixes, findings[defect].follow_up
        steps = [*fixes, follow_up] if follow_up else fixes
        joints = dict.fromkeys([*defect.joints, *(name for s in steps for name in s.joints)])
        frames = [defect.start, defect.end, *(frame for step in steps for frame in step.frames)]
        span = widened(min(frames), max(frames), inspection.body.take)
        assignments.append(Assignment(str(defect), tuple(joints), span, defect, fixes))
    return assignments


def widened(first: int, last: int, clip: Clip) -> tuple[int, int]:
    """A first and last frame with the margin that an assignment has, cut to the clip."""
    margin = round(_MARGIN * clip.fps)
    return max(first - margin, 0), min(last + margin, len(clip) - 1)


def check_within(plan: Plan, assignments: Sequence[Assignment], clip: Clip) -> None:
    """Refuse a plan unless each step keeps to the joints and the frames of one assignment."""
    for number, given in enumerate(plan.steps, start=1):
        if given.force:
            raise AnimaticaError(f"step {number}: it may not be forced; every step is checked")
        if given.frames[0] >= len(clip):
            raise AnimaticaError(f"step {number}: the take's last frame is {len(clip) - 1}")
        for step in Plan((given,)).fitted(clip)[0]:
            if cause := _why_outside(step, assignments):
                raise AnimaticaError(f"step {number}: {cause}")


def _why_outside(step: Step, assignments: Sequence[Assignment]) -> str | None:
    with_joints = [each for each in assignments if set(step.joints) <= set(each.joints)]
    if any(each.covers_frames(step) for each in with_joints):
        return None
    if with_joints:
        spans = ", ".join(f"{each.frames[0]}-{each.frames[1]}" for each in with_joints[:10])
        first, last = step.frames
        return (
            f"frames {first}-{last} were not assigned; for its joints, keep within one of {spans}"
        )
    assigned = {name for each in assignments for name in each.joints}
    if others := [name for name in step.joints if name not in assigned]:
        return f"it changes {listed(others)}, which no assignment has"
    return "its joints are from several assignments; give each its own step"
