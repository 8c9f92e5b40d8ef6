"""Finds what a robot cannot hold, on the terms that retargeting onto it keeps to."""

from ...solve.robots.violations import Violation, fault, find_violations
from ..body_analysis import BodyAnalysis
from ..defects import Finding


def find_unholdable(body: BodyAnalysis, floor: float) -> list[Finding]:
    """The findings of a take that carries a robot's model. No step of a plan can fix them."""
    robot = body.skeleton.robot
    violations = find_violations(robot, body.take, floor) if robot else []
    return [
        Finding(each.kind, each.joints, each.start, each.stop, _size(each, body), _detail(each), ())
        for each in violations
    ]


def _size(violation: Violation, body: BodyAnalysis) -> float:
    """In metres for a person. For a hinge, that is how far its limb would lag behind."""
    lever = body.lever_arms[violation.joints[0]]
    metres = {"hinge_limit": lever, "hinge_speed": lever / body.take.fps}.get(violation.kind, 1.0)
    return violation.amount * metres / body.size


def _detail(violation: Violation) -> str:
    return ("their shapes " if violation.joints[1:] else "it ") + fault(violation)
