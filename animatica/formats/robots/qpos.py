"""MuJoCo's `qpos`: rows of a robot's root position, root quaternion and hinge angles."""

from dataclasses import dataclass

import numpy as np

from ...body.robots.recognition import find_robot
from ...errors import AnimaticaError
from ...motion import Clip, quat, space
from ...motion.arrays import Bools, Floats, length
from ...motion.robot import FROM_MUJOCO, TO_MUJOCO, Robot
from ...notes import OPTIONS, Note, warning
from ...solve.robots.hinges import fit_hinge_angles
from ...solve.robots.violations import ROUNDING, find_violations, violation_notes
from ...words import count

ROOT_COLUMNS = 7
_OUR_AXIS = {"x": "z", "y": "x", "z": "y"}
_MUJOCO_XYZW = "yzxw"  # MuJoCo's names for the parts of our quaternion
_NOTED_HINGE_ERROR = 1e-3  # metres that a joint may move unnoted when it is put on the hinges


@dataclass(frozen=True, eq=False)
class Layout:
    """The conventions of a robot's C columns. The defaults are MuJoCo's own.

    rest_zero      angles are 0 in the skeleton's rest pose, which for the G1 is Kimodo's
    hinge_columns  each hinge's column among the angles, if they are not in the model's order
    angle_unit     in radians
    """

    robot: Robot
    quat_order: str = "wxyz"
    rest_zero: bool = False
    hinge_columns: tuple[int, ...] = ()
    angle_unit: float = 1.0
    units: float = 1.0
    up: str = "z"

    @property
    def columns(self) -> int:
        return ROOT_COLUMNS + len(self.robot.hinges)

    @property
    def angle_columns(self) -> list[int]:
        """Each hinge's column in a row."""
        return [ROOT_COLUMNS + n for n in self.hinge_columns or range(len(self.robot.hinges))]

    @property
    def _to_upright(self) -> Floats:
        return space.upright_rotation(self.up[:-1] + _OUR_AXIS[self.up[-1]])

    @property
    def _zero_shift(self) -> Floats | float:
        return quat.twist(self.robot.mounts, self.robot.axes) if self.rest_zero else 0.0

    def angles(self, rows: Floats) -> Floats:
        """The hinge angles (T, H) of rows (T, C), in radians from MuJoCo's zero."""
        return rows[:, self.angle_columns] * self.angle_unit - self._zero_shift

    def clip(self, rows: Floats, fps: float) -> Clip:
        """The motion of rows (T, C)."""
        robot = self.robot
        rotations = robot.rotations(self.angles(rows))
        of_link = rows[:, [3 + self.quat_order.index(part) for part in _MUJOCO_XYZW]]
        rotations[:, 0] = quat.mul(of_link, quat.inv(robot.links[0].rotation))
        clip = Clip(robot.rig, quat.continuous(rotations), rows[:, FROM_MUJOCO] * self.units, fps)
        return space.turned(clip, self._to_upright)

    def rows(self, clip: Clip, angles: Floats) -> Floats:
        """The rows (T, C) of a clip's root, and of hinge angles (T, H) in radians."""
        clip, rows = (
            space.turned(clip, quat.inv(self._to_upright)),
            np.zeros((len(clip), self.columns)),
        )
        of_link = quat.continuous(quat.mul(clip.rotations[:, 0], self.robot.links[0].rotation))
        rows[:, :3] = clip.root_positions[:, TO_MUJOCO] / self.units
        rows[:, 3:ROOT_COLUMNS] = of_link[:, [_MUJOCO_XYZW.index(part) for part in self.quat_order]]
        rows[:, self.angle_columns] = (angles + self._zero_shift) / self.angle_unit
        return rows


@dataclass(frozen=True, eq=False)
class HingedMotion:
    """A clip as a robot plays it: its hinge `angles` (T, H), and the `clip` that those give.

    The clip's notes also say what was lost on the hinges, and what the robot cannot hold.
    """

    robot: Robot
    clip: Clip
    angles: Floats

    @classmethod
    def of(cls, clip: Clip, clamp: bool) -> "HingedMotion":
        """Project a clip of a robot's rig onto the hinges, within their limits if `clamp`."""
        if (rig := find_robot(clip.skeleton)) is None:
            raise AnimaticaError("the motion is not on a robot's skeleton; retarget it first")
        robot, clip = rig.robot, rig.to_robot(clip)
        angles = fit_hinge_angles(robot, clip.rotations, clamp)
        hinged = robot.posed(angles, clip)
        notes = projection_notes(robot, clip, angles)
        notes += violation_notes(robot, find_violations(robot, hinged))
        return cls(robot, hinged.noting(*notes, *_limit_notes(robot, angles)), angles)


def projection_notes(robot: Robot, clip: Clip, angles: Floats) -> list[Note]:
    """A note if these hinge angles (T, H) leave joints away from where the clip has them."""
    errors = length(robot.posed(angles, clip).positions() - clip.positions())
    if errors.max() <= _NOTED_HINGE_ERROR:
        return []
    worst = robot.skeleton.names[errors.max(axis=0).argmax()]
    text = (
        f"On the robot's hinges, joints are {errors.mean() * 1000:.1f} mm off on average, and "
        f"{worst!r} up to {errors.max() * 1000:.0f} mm"
    )
    figures = {"mean_error_m": errors.mean(), "max_error_m": errors.max()}
    return [warning("hinge_projection", text, joints=[worst], figures=figures)]


def beyond_limits(robot: Robot, angles: Floats) -> Bools:
    """Which hinge angles (T, H) the robot cannot reach."""
    return robot.past_stops(angles) > ROUNDING


def flagged_joints(robot: Robot, flags: Bools) -> list[str]:
    """The names of the joints whose hinges have any of these flags (T, H) set."""
    return [robot.skeleton.names[robot.hinge_joints[n]] for n in np.flatnonzero(flags.any(axis=0))]


def _limit_notes(robot: Robot, angles: Floats) -> list[Note]:
    exceeded = beyond_limits(robot, angles)
    if not exceeded.any():
        return []
    values, joints = count(int(exceeded.sum()), "value"), flagged_joints(robot, exceeded)
    text = f"The hinges' limits are exceeded by {values}; {OPTIONS} prevents that"
    return [warning("hinge_limits_exceeded", text, joints=joints, options=["clamp"])]


def rate_note(code: str, fault: str, fps: float, wanted: float) -> Note:
    """A warning that a file at `fps` has a `fault`, which resampling it to `wanted` cures."""
    text = f"{fault}; {OPTIONS} {wanted:g} resamples it"
    return warning(code, text, figures={"rate_fps": fps}, options=["fps"])
