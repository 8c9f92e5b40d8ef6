"""The built-in robots: the Unitree G1 with 29 hinges, and with 23.

The hinges are Unitree's (BSD-3-Clause). Their speeds and the shapes' sizes are those that mjlab
trains with (Apache-2.0).
"""

from dataclasses import replace
from itertools import combinations

import numpy as np

from ...motion import quat
from ...motion.arrays import Floats, Z, length
from ...motion.robot import Hinge, Link, Robot, Shape
from ..standard.g1 import G1
from ..standard.tables import parse_table

# In MuJoCo's order: name, axis (0 is our X), limits, top speed, and the mount as a rotation vector.
_HINGES = """
left_hip_pitch        0   -2.5307   2.8798  32         0         0         0
left_hip_roll         2   -0.5236   2.9671  20   -0.1749         0         0
left_hip_yaw          1   -2.7576   2.7576  32         0         0         0
left_knee             0 -0.087267   2.8798  20    0.1749         0         0
left_ankle_pitch      0  -0.87267   0.5236  37         0         0         0
left_ankle_roll       2   -0.2618   0.2618  37         0         0         0
right_hip_pitch       0   -2.5307   2.8798  32         0         0         0
right_hip_roll        2   -2.9671   0.5236  20   -0.1749         0         0
right_hip_yaw         1   -2.7576   2.7576  32         0         0         0
right_knee            0 -0.087267   2.8798  20    0.1749         0         0
right_ankle_pitch     0  -0.87267   0.5236  37         0         0         0
right_ankle_roll      2   -0.2618   0.2618  37         0         0         0
waist_yaw             1    -2.618    2.618  32         0         0         0
waist_roll            2     -0.52     0.52  37         0         0         0
waist_pitch           0     -0.52     0.52  37         0         0         0
left_shoulder_pitch   0   -3.0892   2.6704  37  0.000028 -0.000198  0.279309
left_shoulder_roll    2   -1.5882   2.2515  37         0         0 -0.279251
left_shoulder_yaw     1    -2.618    2.618  37         0         0         0
left_elbow            0   -1.0472   2.0944  37         0         0         0
left_wrist_roll       2  -1.97222  1.97222  37         0         0         0
left_wrist_pitch      0  -1.61443  1.61443  22         0         0         0
left_wrist_yaw        1  -1.61443  1.61443  22         0         0         0
right_shoulder_pitch  0   -3.0892   2.6704  37  0.000028  0.000198 -0.279309
right_shoulder_roll   2   -2.2515   1.5882  37         0         0  0.279251
right_shoulder_yaw    1    -2.618    2.618  37         0         0         0
right_elbow           0   -1.0472   2.0944  37         0         0         0
right_wrist_roll      2  -1.97222  1.97222  37         0         0         0
right_wrist_pitch     0  -1.61443  1.61443  22         0         0         0
right_wrist_yaw       1  -1.61443  1.61443  22         0         0         0
"""
# Capsules: the joint, both ends in its frame, and the radius. Those on the left are mirrored.
_CAPSULES = """
pelvis                  0  -0.08      0       0  -0.08     0  0.07
waist_pitch             0   0.08   0.01       0    0.2  0.01  0.09
waist_pitch             0   0.43      0       0   0.43     0  0.06
left_hip_roll           0      0   0.02       0  -0.08  0.02  0.06
left_hip_yaw            0  -0.03      0       0  -0.17 -0.06 0.055
left_knee               0      0   0.01       0  -0.15  0.01 0.045
left_knee               0   -0.2   0.01       0  -0.28  0.01  0.03
left_ankle_roll    -0.026 -0.025    0.1  -0.027 -0.025  0.05  0.01
left_ankle_roll    -0.018 -0.025 -0.044  -0.018 -0.025 0.123  0.01
left_ankle_roll         0 -0.025 -0.054       0 -0.025 0.132  0.01
left_ankle_roll     0.018 -0.025 -0.044   0.018 -0.025 0.123  0.01
left_ankle_roll     0.026 -0.025    0.1   0.026 -0.025  0.05  0.01
left_shoulder_yaw       0  -0.08      0       0   0.05     0 0.035
left_elbow              0  -0.01  -0.01       0  -0.01  0.08 0.035
left_wrist_pitch        0      0  -0.01       0      0  0.06 0.035
left_wrist_yaw          0      0   0.07   -0.02      0  0.15 0.035
"""
_NOT_AMONG_23 = ("waist_roll", "waist_pitch", "wrist_pitch", "wrist_yaw")


def _joint(name: str) -> int:
    return G1.index(name + "_skel")


def _hinge(name: str, row: Floats) -> Hinge:
    axis, (low, high, speed) = np.eye(3)[int(row[0])], row[1:4].tolist()
    mount = quat.from_rotvec(row[4:])
    return Hinge(name + "_joint", _joint(name), axis, low, high, speed, mount=mount)


def _link(joint: int) -> Link:
    """The link that a joint carries, under Unitree's name for it."""
    name = G1.names[joint].removesuffix("_skel").replace("waist_pitch", "torso")
    return Link(name + "_link" if joint else name, joint, np.zeros(3), quat.identity())


def _capsule(name: str, ends: Floats, radius: float) -> Shape:
    half = (ends[1] - ends[0]) / 2
    rotation = quat.between(Z, half) if half.any() else quat.identity()
    return Shape(_joint(name), ends.mean(axis=0), rotation, length(half) * Z, np.full(3, radius))


def _shapes() -> list[Shape]:
    shapes = []
    for name, row in zip(*parse_table(_CAPSULES), strict=True):
        ends, radius = row[:6].reshape(2, 3), row[6]
        shapes.append(_capsule(name, ends, radius))
        if name.startswith("left"):
            shapes.append(_capsule(name.replace("left", "right"), ends * [-1, 1, 1], radius))
    return shapes


def _can_collide(a: int, b: int, moving: set[int]) -> bool:
    """Whether two joints have more than one hinge between them, and are not pelvis and hip."""
    between = moving & (set(G1.lineage(a)) ^ set(G1.lineage(b)))
    return len(between) > 1 and not (min(a, b) == 0 and "hip_roll" in G1.names[max(a, b)])


def _robot(name: str, hinges: list[Hinge]) -> Robot:
    """The G1 with these of its hinges."""
    shapes, moving = _shapes(), {hinge.joint for hinge in hinges}
    pairs = [
        (a, b)
        for a, b in combinations(range(len(shapes)), 2)
        if _can_collide(shapes[a].joint, shapes[b].joint, moving)
    ]
    links = [_link(joint) for joint in (0, *sorted(moving))]
    return Robot(name, G1, tuple(hinges), tuple(links), tuple(shapes), np.array(pairs))


_ALL = [_hinge(name, row) for name, row in zip(*parse_table(_HINGES), strict=True)]
_FEWER = [hinge for hinge in _ALL if not any(part in hinge.name for part in _NOT_AMONG_23)]
G1_29, G1_23 = _robot("g1", _ALL), _robot("g1_23dof", _FEWER)
BUILT_IN_ROBOTS = {robot.name: robot for robot in (G1_29, G1_23)}


def with_known_speeds(robot: Robot) -> Robot:
    """A model from a file, with the G1's top speeds if it is a G1. MJCF has no field for them."""
    known = {hinge.name: hinge.max_speed for hinge in _ALL}
    joints = {hinge.name: hinge.joint for hinge in robot.hinges}
    if not all(hinge.name in joints for hinge in _FEWER):
        return robot
    # Other robots have the same names, but not the same shin.
    shin = length(robot.skeleton.offsets[joints["left_ankle_pitch_joint"]])
    if not np.isclose(shin, length(G1.offsets[_joint("left_ankle_pitch")]), atol=1e-3):
        return robot
    hinges = [
        replace(each, max_speed=known.get(each.name, np.inf)) if np.isinf(each.max_speed) else each
        for each in robot.hinges
    ]
    return replace(robot, hinges=tuple(hinges))
