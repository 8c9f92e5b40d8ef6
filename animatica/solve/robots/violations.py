"""What a robot cannot hold of a motion: its hinges' limits and speeds, and its shapes' room."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...body.robots.outlines import outlines
from ...motion import Clip
from ...motion.arrays import Floats
from ...motion.filters import runs
from ...motion.robot import Robot
from ...notes import FRAMES, Note, warning
from ...words import count, listed
from ..surfaces import Surface
from ..whole_body.poses import Poses
from .collisions import collisions_of

# What is let pass. A simulator's soft contacts give way by about this much, in metres.
MAX_OVERLAP, MAX_DEPTH = 0.01, 0.015
ROUNDING = 1e-4  # radians, as a file with few decimals has it

Kind = Literal["hinge_limit", "hinge_speed", "self_collision", "floor_penetration"]


@dataclass(frozen=True)
class Violation:
    """One thing that a robot cannot hold, from frame `start` to before `stop`.

    joints  the hinge's, the two that carry overlapping shapes, or the one that is under the floor
    amount  the most by which it is broken: in radians, radians a second, or metres
    """

    kind: Kind
    joints: tuple[int, ...]
    start: int
    stop: int
    amount: float


def find_violations(robot: Robot, clip: Clip, floor: float = 0.0) -> list[Violation]:
    """All that a robot cannot hold of a clip on its hinges, over a floor at this height."""
    angles = robot.angles(clip.rotations)
    return [*hinge_violations(robot, angles, clip.fps), *shape_violations(robot, clip, floor)]


def hinge_speeds(angles: Floats, fps: float) -> Floats:
    """How fast (T, H), in radians a second, hinges turn on their way to each frame's angles."""
    return np.abs(np.diff(angles, axis=0, prepend=angles[:1])) * fps


def hinge_violations(robot: Robot, angles: Floats, fps: float) -> Iterator[Violation]:
    """Where hinge angles (T, H) are beyond their limits, or change too quickly."""
    beyond = robot.past_stops(angles)
    too_fast = hinge_speeds(angles, fps) - robot.max_speeds
    for hinge, joint in enumerate(robot.hinge_joints):
        yield from _runs_over("hinge_limit", (joint,), beyond[:, hinge], ROUNDING)
        yield from _runs_over("hinge_speed", (joint,), too_fast[:, hinge], ROUNDING * fps)


def shape_violations(robot: Robot, clip: Clip, floor: float = 0.0) -> Iterator[Violation]:
    """Where shapes are in each other or under the floor."""
    collisions, solids = collisions_of(robot), outlines(robot)
    poses = Poses(clip, collisions.joints)
    gaps = collisions.gaps(poses, -MAX_OVERLAP)
    joints = np.sort(collisions.pair_joints[gaps.pairs], axis=1)
    for pair in np.unique(joints, axis=0):
        depths, rows = np.zeros(len(clip)), (joints == pair).all(axis=1)
        np.maximum.at(depths, gaps.frames[rows], -gaps.distances[rows])
        yield from _runs_over("self_collision", tuple(pair.tolist()), depths, MAX_OVERLAP)
    for joint, solid in solids.items():
        surface, depths = Surface(joint, solid), np.zeros(len(clip))
        if len(frames := surface.frames_below(poses, floor)):
            depths[frames] = floor - surface.lowest(poses, frames)[:, 1]
            yield from _runs_over("floor_penetration", (joint,), depths, MAX_DEPTH)


def _runs_over(
    kind: Kind, joints: tuple[int, ...], amounts: Floats, allowed: float
) -> Iterator[Violation]:
    """A violation for each run of frames on which `amounts` (T,) are more than is allowed."""
    if amounts.max() > allowed:
        for start, stop in runs(amounts > allowed):
            yield Violation(kind, joints, start, stop, float(amounts[start:stop].max()))


def fault(violation: Violation) -> str:
    """What is wrong, to follow the names of its joints: "goes 2.5 cm under the floor"."""
    amount = violation.amount
    return {
        "hinge_limit": f"is {np.degrees(amount):.1f}° past its stop",
        "hinge_speed": f"turns {amount:.1f} rad/s faster than it can",
        "self_collision": f"overlap by {100 * amount:.1f} cm",
        "floor_penetration": f"goes {100 * amount:.1f} cm under the floor",
    }[violation.kind]


# For each kind of violation, its note's code and the name of its figure.
_NOTES = {
    "hinge_speed": ("hinge_speed_exceeded", "excess_rad_per_s"),
    "self_collision": ("robot_self_collision", "depth_m"),
    "floor_penetration": ("under_floor", "depth_m"),
}


def violation_notes(robot: Robot, violations: list[Violation]) -> Iterator[Note]:
    """A warning for each kind of violation but a hinge's limit, which names the worst one."""
    for kind, (code, figure) in _NOTES.items():
        if not (found := [each for each in violations if each.kind == kind]):
            continue
        worst = max(found, key=lambda each: each.amount)
        names = [robot.skeleton.names[joint] for joint in worst.joints]
        total = len({frame for each in found for frame in range(each.start, each.stop)})
        text = (
            f"The robot cannot hold {count(total, 'frame')}; at worst, {listed(names)} "
            f"{fault(worst)} on {FRAMES}"
        )
        figures = {figure: worst.amount, "frames": total}
        yield warning(code, text, joints=names, frames=[(worst.start, worst.stop)], figures=figures)
