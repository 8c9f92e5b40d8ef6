"""A robot's hinges as the solver's freedoms, and the hinge angles nearest to free rotations."""

from collections.abc import Iterable

import numpy as np

from ...motion import Clip, quat
from ...motion.arrays import Floats
from ...motion.robot import Robot
from ..whole_body.freedoms import Freedom
from ..whole_body.levels import Level
from ..whole_body.solver import solve
from ..whole_body.tasks import PositionTask

_STIFFNESS = 0.1  # changing a hinge by a radian costs as much as this error in metres
_ON_HINGES = 1e-7  # radians by which a rotation may be off its hinge through rounding


def hinge_freedoms(
    robot: Robot, hinges: Iterable[int], room: Floats, stiffness: float, ease_time: float
) -> list[Freedom]:
    """A freedom for each of these hinges. `room` (2, T, H) is the least and the most change."""
    axes = quat.rotate(robot.mounts, robot.axes)
    freedoms = []
    for hinge in hinges:
        joint, (low, high) = robot.hinge_joints[hinge], room[..., hinge]
        freedoms.append(
            Freedom(joint, axes[hinge], stiffness, ease_time, low, high, has_stops=True)
        )
    return freedoms


def room_within(limits: Floats, angles: Floats) -> Floats:
    """The least and the most (2, T, H) that angles (T, H) may change, within `limits` (H, 2)."""
    return limits.T[:, None] - angles


def room_at_speed(angles: Floats, steps: Floats) -> Floats:
    """The least and the most (2, T, H) that angles (T, H) may change, at `steps` (H,) a frame.

    Two neighbouring frames each get half of what the step between them has to spare. So whatever
    the changes within this room are, no step becomes too large.
    """
    moves, room = np.diff(angles, axis=0), np.full((2, *angles.shape), np.inf)
    rise, fall = np.maximum(steps - moves, 0.0) / 2, np.maximum(steps + moves, 0.0) / 2
    room[:, 1:] = fall, rise
    room[:, :-1] = np.minimum(room[:, :-1], (rise, fall))
    return room * [[[-1]], [[1]]]


def is_on_hinges(robot: Robot, rotations: Floats, angles: Floats | None = None) -> bool:
    """Whether local rotations (T, J, 4) are those of hinge `angles` (T, H), or else of any."""
    hinged = robot.rotations(robot.angles(rotations) if angles is None else angles)
    return bool(
        quat.angle(quat.mul(hinged, quat.inv(rotations)))[:, 1:].max(initial=0) < _ON_HINGES
    )


def fit_hinge_angles(robot: Robot, rotations: Floats, clamp: bool) -> Floats:
    """The hinge angles (T, H) that put the joints nearest to where rotations (T, J, 4) do.

    They are within their limits if `clamp`.
    """
    limits = robot.limits if clamp else np.tile([-np.inf, np.inf], (len(robot.hinges), 1))
    angles = np.clip(robot.angles(rotations), *limits.T)
    if is_on_hinges(robot, rotations, angles):
        return angles
    free = Clip(robot.skeleton, rotations, np.zeros((len(rotations), 3)), 30.0)
    guess, weights = robot.posed(angles, free), np.ones(len(free))
    tasks = [PositionTask(j, at, weights) for j, at in enumerate(free.positions().swapaxes(0, 1))]
    room = room_within(limits, angles)
    freedoms = hinge_freedoms(robot, range(len(robot.hinges)), room, _STIFFNESS, 0.0)
    fitted = solve(guess, freedoms, tasks, Level(None, 1, 0.0))
    return np.clip(robot.angles(fitted.rotations), *limits.T)
