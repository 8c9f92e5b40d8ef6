"""Finds what a robot cannot hold, on the terms that retargeting onto it keeps to."""

from ...motion.robot import Robot
from ...solve.robots.violations import Violation, fault, find_violations
from ..body_analysis import BodyAnalysis
from ..defects import Finding


def find_unholdable(body: BodyAnalysis, floor: float) -> list[Finding]:
    """The findings of a take that carries a robot's model. No step of a plan can fix them."""
    robot = body.skeleton.robot
    if robot is None:
        return []
    return [
        Finding(
            each.kind,
            each.joints,
            each.start,
            each.stop,
            _size(each, body),
            _detail(each, robot),
            (),
        )
        for each in find_violations(robot, body.take, floor)
    ]


def _size(violation: Violation, body: BodyAnalysis) -> float:
    """In metres for a person. For a hinge, that is how far its limb would lag behind."""
    lever = body.lever_arms[violation.joints[0]]
    metres = {"hinge_limit": lever, "hinge_speed": lever / body.take.fps}.get(violation.kind, 1.0)
    return violation.amount * metres / body.size


def _detail(violation: Violation, robot: Robot) -> str:
    subject = "their shapes" if violation.kind == "self_collision" else "it"
    if violation.kind in ("hinge_limit", "hinge_speed"):
        subject = repr(robot.hinges[robot.hinge_joints.index(violation.joints[0])].name)
    return f"{subject} {fault(violation)}"
