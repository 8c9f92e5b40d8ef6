"""`DefectProfile`: what is remembered of a defect, and how alike two defects are."""

import math
from dataclasses import dataclass

import numpy as np

from ...motion.arrays import GROUND, length
from ..body_analysis import BodyAnalysis
from ..defects import Finding

MAX_DISTANCE = 2.0  # of two like defects: another body part and twice the size and rate, say
_CONTEXT = 0.5  # s on either side of a defect that show the kind of motion
_WALKING_SPEED, _RUNNING_SPEED = 0.3, 2.0  # m/s for a person


@dataclass(frozen=True)
class DefectProfile:
    """A defect, apart from its take.

    role     of its first joint, such as "leftHand". For a body that is no humanoid, the name
    size     in metres on a body of a person's size
    seconds  how long it lasts
    motion   what the body does at the time: "standing", "walking", "running" or "on the floor"
    """

    kind: str
    role: str
    size: float
    seconds: float
    fps: float
    motion: str

    @classmethod
    def of(cls, finding: Finding, body: BodyAnalysis) -> "DefectProfile":
        fps, roles = body.take.fps, joint_roles(body)
        lineage = body.skeleton.lineage(finding.joints[0])
        with_role = [j for j in lineage if body.person and j in body.person.roles.values()]
        role = roles[with_role[-1] if with_role else finding.joints[0]]
        seconds = float(finding.stop - finding.start) / fps
        motion = _kind_of_motion(finding, body)
        return cls(finding.kind, role, float(finding.size), seconds, fps, motion)

    def distance(self, other: "DefectProfile") -> float:
        """0 for equal defects, and infinite for different kinds.

        Another body part adds 1. Another kind of motion adds half, and so does each doubling of
        the size or the rate. A doubling of the duration adds a quarter.
        """
        if self.kind != other.kind:
            return math.inf
        is_other_part = other.role not in (self.role, other_side(self.role))
        return (
            1.0 * is_other_part
            + 0.5 * (self.motion != other.motion)
            + 0.5 * (_doublings(self.size, other.size) + _doublings(self.fps, other.fps))
            + 0.25 * _doublings(self.seconds, other.seconds)
        )


def joint_roles(body: BodyAnalysis) -> list[str]:
    """Each joint's role. One that has none goes by its name, without a prefix such as `rig:`."""
    roles = {joint: role for role, joint in body.person.roles.items()} if body.person else {}
    return [roles.get(n, name.rpartition(":")[2]) for n, name in enumerate(body.skeleton.names)]


def other_side(role: str) -> str:
    """The role on the other side of the body, or the same one if it has no side."""
    for side, other in (("left", "right"), ("right", "left")):
        if role.startswith(side):
            return other + role.removeprefix(side)
    return role


def _doublings(a: float, b: float) -> float:
    return abs(math.log2(max(a, 1e-6) / max(b, 1e-6)))


def _kind_of_motion(finding: Finding, body: BodyAnalysis) -> str:
    """By the body's posture and its median speed, which a jump of the root does not affect."""
    take, context = body.take, round(_CONTEXT * body.take.fps)
    near = slice(max(finding.start - context, 0), finding.stop + context)
    if body.person and len(take) > 2 and body.feet.upright[near].any(axis=1).mean() < 0.5:
        return "on the floor"
    steps = length(np.diff(take.root_positions[near] * GROUND, axis=0))
    speed = float(np.median(steps)) * take.fps / body.size if len(steps) else 0.0
    if speed < _WALKING_SPEED:
        return "standing"
    return "walking" if speed < _RUNNING_SPEED else "running"
