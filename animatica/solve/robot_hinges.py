"""The G1's hinges as the solver's freedoms, and the hinge angles nearest to free rotations."""

import numpy as np

from ..body.standard.g1 import AXES, G1, HINGES, LIMITS, MOUNTS, hinge_rotations, wrap_angles
from ..motion import Clip, quat
from ..motion.arrays import Floats
from .whole_body.freedoms import Freedom
from .whole_body.levels import Level
from .whole_body.solver import solve
from .whole_body.tasks import PositionTask

_STIFFNESS = 0.1  # changing a hinge by a radian costs as much as this error in metres


def hinge_freedoms(
    angles: Floats, limits: Floats, stiffness: float, ease_time: float
) -> list[Freedom]:
    """A freedom for each hinge, which keeps its `angles` (T, 29) within `limits` (29, 2)."""
    axes = quat.rotate(MOUNTS, AXES)
    return [
        Freedom(joint, axis, stiffness, ease_time, low - angle, high - angle)
        for joint, axis, angle, (low, high) in zip(HINGES, axes, angles.T, limits, strict=True)
    ]


def hinge_angles(rotations: Floats) -> Floats:
    """How far (T, 29) local rotations (T, 34, 4) turn about the hinges' axes, in radians."""
    angles = quat.twist(quat.mul(quat.inv(MOUNTS), rotations[:, HINGES]), AXES)
    return wrap_angles(angles, LIMITS.mean(axis=1))


def hinged_clip(angles: Floats, like: Clip) -> Clip:
    """A clip on the G1 with these hinge angles (T, 29), and everything else as in `like`."""
    rotations = hinge_rotations(angles)
    rotations[:, 0] = like.rotations[:, 0]
    return like.replace(rotations=rotations)


def fit_hinge_angles(rotations: Floats, clamp: bool) -> Floats:
    """The hinge angles (T, 29) that put the joints nearest to where rotations (T, 34, 4) do.

    They are within their limits if `clamp`.
    """
    limits = LIMITS if clamp else np.tile([-np.inf, np.inf], (len(HINGES), 1))
    free = Clip(G1, rotations, np.zeros((len(rotations), 3)), 30.0)
    angles, weights = np.clip(hinge_angles(rotations), *limits.T), np.ones(len(free))
    tasks = [PositionTask(j, at, weights) for j, at in enumerate(free.positions().swapaxes(0, 1))]
    freedoms = hinge_freedoms(angles, limits, _STIFFNESS, 0.0)
    fitted = solve(hinged_clip(angles, free), freedoms, tasks, Level(None, 1, 0.0))
    return np.clip(hinge_angles(fitted.rotations), *limits.T)
