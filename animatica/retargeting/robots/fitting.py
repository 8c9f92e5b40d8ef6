"""Makes a robot's posed clip one that it can hold, on three levels from coarse to fine.

The body level moves everything smoothly. The feet level moves the legs on every frame, and takes up
the last millimetres at the soles. The mending level moves everything on every frame, but only
around those frames on which something is still amiss. The last two keep to the hinges' top speeds.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ...body.robots.anatomy import Anatomy
from ...motion import Clip
from ...motion.arrays import Bools, Floats, length
from ...motion.filters import dilate, envelope, rate_limited
from ...motion.robot import Robot
from ...progress import Progress
from ...solve.robots.hinges import hinge_freedoms, room_at_speed, room_within
from ...solve.whole_body.contact_tasks import HoldTask
from ...solve.whole_body.freedoms import Freedom, ball_joint, root_shift
from ...solve.whole_body.levels import EVERY_FRAME, Level
from ...solve.whole_body.poses import Poses, Task
from ...solve.whole_body.solver import solve
from ...solve.whole_body.tasks import IgnoreLargeErrors
from ...solve.whole_body.windows import poses_on, solve_frames
from .tasks import RobotTasks

LIMIT_MARGIN = 0.01  # of a hinge's range, which stays free at each stop
SPEED_SHARE = 0.98  # of a hinge's top speed, so that rounding in a file does not break it

_BODY_LEVEL = Level(knot_time=0.133, iterations=4, tolerance=0.08, sample_time=1 / 15)
_FEET_LEVEL = Level(EVERY_FRAME, iterations=2, tolerance=0.03, first_step=0.15)
_MENDING_LEVEL = Level(EVERY_FRAME, iterations=2, tolerance=0.01, first_step=0.25)
_BODY_STIFFNESS, _FEET_STIFFNESS, _MENDING_STIFFNESS = 0.15, 0.25, 0.4  # of a hinge, per radian
_ROOT_SHIFT, _ROOT_TURN = 2.5, 2.0  # times a hinge's stiffness: per metre for a person, per radian
_BODY_EASE = 0.12  # s
_LEAST_ROOT_EASE = 0.033  # s: nothing else limits how suddenly the root moves
_FEET_EASE, _MENDING_EASE = 0.7, 1.0  # frames
_LEVEL_ENOUGH = 0.02  # radians: a flat sole that is still tilted by more has an ankle at its stop

# Rounds of mending. What the first leave is a conflict, so in the last the footholds give way.
_ROUNDS_WITH_FOOTHOLDS, _ROUNDS_WITHOUT = 5, 6
_MENDING_TIME = 0.05  # s on either side of a frame that is amiss
_NARROW_ROUNDS = 3  # each later round takes that much more time, for a hinge that is too slow
# What is amiss. Each is under what `solve/robots/violations.py` and `check` let pass.
_DEPTH = 0.007  # m of a shape in another or in the floor, or of a planted foot over it
_SOLE_DEPTH = 0.002  # m of a sole in the floor
_SLIP, _SLIP_SPEED = 0.002, 0.07  # m and m/s of a planted foot


def working_limits(robot: Robot) -> Floats:
    """The angles (H, 2) that a fit stays within: short of each stop, and at most one turn."""
    middles = robot.middles[:, None]
    limits = np.clip(robot.limits, middles - np.pi, middles + np.pi)
    return limits + np.diff(limits) * [LIMIT_MARGIN, -LIMIT_MARGIN]


@dataclass(frozen=True)
class FitResult:
    """A fitted `clip`, and how the fit went.

    is_clear  every shape was found to be out of the floor and of the others
    slip      the farthest, in metres, that a planted foot had to leave its foothold
    """

    clip: Clip
    is_clear: bool
    slip: float


class RobotFit:
    """Corrects a robot's clip to meet its tasks."""

    def __init__(self, anatomy: Anatomy, tasks: RobotTasks, progress: Progress) -> None:
        self._anatomy, self._robot, self._tasks = anatomy, anatomy.robot, tasks
        self._limits, self._progress = working_limits(anatomy.robot), progress
        self._ankles = anatomy.legs.ankles.tolist()

    def fitted(self, posed: Clip) -> FitResult:
        """The `posed` clip, which is within the working limits, as the robot can hold it."""
        clip = self._at_top_speed(self._body_level(self._at_top_speed(posed)))
        foot_tasks = list(self._tasks.footholds(clip.world(self._ankles)[1]))
        clip, is_clear = self._mended(self._feet_level(clip, foot_tasks), foot_tasks)
        return FitResult(clip, is_clear, _farthest_miss(Poses(clip, self._ankles), foot_tasks))

    def _body_level(self, clip: Clip) -> Clip:
        tasks = [
            *self._tasks.pose(clip),
            *self._tasks.footholds(self._tasks.feet),
            *self._tasks.swinging_feet(),
            *self._tasks.parts_on_floor(),
            *self._tasks.clearances(),
            *self._tasks.feet_side_by_side(),
        ]
        room = room_within(self._limits, self._robot.angles(clip.rotations))
        freedoms = self._whole_body(room, _BODY_STIFFNESS, _BODY_EASE)
        return solve(clip, freedoms, tasks, _BODY_LEVEL, self._progress)

    def _feet_level(self, clip: Clip, foot_tasks: list[Task]) -> Clip:
        room, ease = self._room_at_speed(clip), _FEET_EASE / clip.fps
        hinges = [hinge for leg in self._anatomy.limbs[:2] for hinge in leg.hinges]
        tasks = [*foot_tasks, *self._tasks.soles_above_floor()]
        tasks += [
            IgnoreLargeErrors(task, _LEVEL_ENOUGH)
            for task in self._tasks.flat_soles(self._tasks.feet)
        ]
        freedoms = hinge_freedoms(self._robot, hinges, room, _FEET_STIFFNESS, ease)
        return solve(clip, freedoms, tasks, _FEET_LEVEL, self._progress)

    def _mended(self, clip: Clip, foot_tasks: list[Task]) -> tuple[Clip, bool]:
        """The clip after the rounds of the mending level, and whether its shapes are then clear."""
        clearances = list(self._tasks.clearances())
        holds = [task for task in foot_tasks if isinstance(task, HoldTask)]
        heights = [task for task in foot_tasks if not isinstance(task, HoldTask)]
        soles = list(self._tasks.flat_soles(clip.world(self._ankles)[1]))
        beside = list(self._tasks.feet_side_by_side())
        joints = [joint for task in clearances for joint in task.joints]
        changed = np.ones(len(clip), bool)
        for number in range(_ROUNDS_WITH_FOOTHOLDS + _ROUNDS_WITHOUT):
            if number == _ROUNDS_WITH_FOOTHOLDS:
                holds, heights, soles = [], [], []
                clearances = list(self._tasks.clearances(deepest_only=True))
            feet, body = Poses(clip, self._ankles), poses_on(clip, joints, np.flatnonzero(changed))
            amiss = _too_deep(
                body, [replace(t, margin=-_DEPTH) for t in clearances], _DEPTH, len(clip)
            )
            amiss |= _too_deep(feet, heights, _DEPTH, len(clip))
            amiss |= _too_deep(feet, self._tasks.soles_above_floor(), _SOLE_DEPTH, len(clip))
            for hold in holds:
                amiss |= _slipping(hold, feet, clip.fps)
            if not amiss.any():
                return clip, bool(clearances)
            margin = max(number + 2 - _NARROW_ROUNDS, 1) * _MENDING_TIME * clip.fps
            changed, shares = dilate(amiss, margin), envelope(amiss.astype(float), margin / 2)
            tasks = [*clearances, *beside, *heights, *soles]
            tasks += [hold.pinned(feet, shares) for hold in holds]
            room, ease = self._room_at_speed(clip), _MENDING_EASE / clip.fps
            freedoms = self._whole_body(room, _MENDING_STIFFNESS, ease)
            clip = solve_frames(clip, freedoms, tasks, _MENDING_LEVEL, changed, self._progress)
        return clip, False

    def _whole_body(self, room: Floats, stiffness: float, ease_time: float) -> list[Freedom]:
        """The root, the waist, the neck and all four limbs."""
        anatomy, hinges = self._anatomy, self._anatomy.hinges
        root_ease = max(ease_time, _LEAST_ROOT_EASE)
        shift = _ROOT_SHIFT * stiffness / anatomy.legs.size
        return [
            *root_shift(shift, shift, root_ease),
            *ball_joint(0, _ROOT_TURN * stiffness, root_ease),
            *hinge_freedoms(self._robot, hinges, room, stiffness, ease_time),
        ]

    def _at_top_speed(self, clip: Clip) -> Clip:
        """The clip with each jump of a hinge spread out, so that it turns no faster."""
        angles = self._robot.angles(clip.rotations)
        return self._robot.posed(rate_limited(angles, self._steps(clip)), clip)

    def _room_at_speed(self, clip: Clip) -> Floats:
        """How far (2, T, H) the hinges may change, within both their limits and their speeds."""
        angles = self._robot.angles(clip.rotations)
        return np.clip(room_within(self._limits, angles), *room_at_speed(angles, self._steps(clip)))

    def _steps(self, clip: Clip) -> Floats:
        """The most (H,) that each hinge may turn in a frame."""
        return SPEED_SHARE * self._robot.max_speeds / clip.fps


def _too_deep(poses: Poses, tasks: Iterable[Task], depth: float, frames: int) -> Bools:
    """On which of a clip's `frames` the poses miss a task on distances by over `depth` metres."""
    amiss, numbers = np.zeros(frames, bool), np.arange(frames)[poses.frames]
    for errors in (errors for task in tasks for errors in task.errors(poses)):
        amiss[numbers[errors.frames[np.abs(errors.values) > depth]]] = True
    return amiss


def _farthest_miss(poses: Poses, foot_tasks: list[Task]) -> float:
    """How far, in metres, a foot is at most from its place on the floor or from its height."""
    misses = [
        length(task.misses(poses)[1]) if isinstance(task, HoldTask) else np.abs(errors.values)
        for task in foot_tasks
        for errors in task.errors(poses)
    ]
    return float(np.concatenate([[0.0], *misses]).max())


def _slipping(hold: HoldTask, poses: Poses, fps: float) -> Bools:
    """The frames (T,) on which a held foot is off its place, or has slid since the frame before."""
    misses = hold.misses(poses)[1]
    slides = (length(np.diff(misses, axis=0)) * fps > _SLIP_SPEED) & hold.held[1:] & hold.held[:-1]
    return (length(misses) > _SLIP) | np.append(False, slides)
