"""Puts a humanoid's poses on a robot's hinges, with no regard yet to the floor or to its shapes.

Each chain of hinges gets rough angles from `hinge_search`, and the solver then points its bones.
The legs come first, since the trunk has to give way where a hip can bend no farther.
"""

from collections.abc import Iterator

import numpy as np

from ...body.robots.anatomy import Anatomy, Limb
from ...motion import Clip, quat
from ...motion.arrays import Floats, across, cross, dot, length, unit
from ...motion.filters import gaussian_filter
from ...progress import Progress
from ...solve.robots.hinges import hinge_freedoms, room_within
from ...solve.whole_body.freedoms import Freedom, ball_joint
from ...solve.whole_body.levels import Level
from ...solve.whole_body.poses import Task
from ...solve.whole_body.solver import solve
from ...solve.whole_body.tasks import DirectionTask
from .goals import PoseGoals
from .hinge_search import HingeChain, spread_spins

# The searched angles are rough, so a hinge is far less stiff than a bone's task, which weighs 1.
_STIFFNESS = 0.1
_EASE = 0.12  # s: with less, the correction can swing between the frames that are sampled
_TRUNK_STIFFNESS = 0.7  # of the whole trunk, against legs that are at their stops
_LEVEL = Level(knot_time=1 / 15, iterations=2, tolerance=0.1, sample_time=1 / 15)
_SPINNING_SHARE = 0.22  # of an arm's weights, while its shoulder has to spin round
_ARM_SMOOTHING, _LEG_SMOOTHING = 0.04, 0.025  # s. A search's steps show most in an arm


def posed_on_hinges(
    goals: PoseGoals, anatomy: Anatomy, limits: Floats, fps: float, progress: Progress
) -> Clip:
    """The robot's clip that is nearest to the goals within `limits` (H, 2). It does not travel."""
    poser = _Poser(goals, anatomy, limits, fps)
    poser.pose_trunk()
    poser.pose_limbs((0, 1), ball_joint(0, _TRUNK_STIFFNESS, _EASE), progress)
    poser.pose_limbs((2, 3), [], progress)
    return poser.clip()


def direction_tasks(anatomy: Anatomy, limb: Limb, bones: Floats, weights: Floats) -> Iterator[Task]:
    """Tasks that point a limb's two bones along world directions, `bones` (T, 2, 3)."""
    (positions, rotations), (upper, middle, end) = anatomy.rest, limb.joints
    # The upper bone may be several links, and it turns most nearly as the last of them does.
    carrier, axis = anatomy.robot.hinge_joints[limb.ball[-1]], anatomy.robot.axes[limb.ball[-1]]
    to_upper = quat.rotate(quat.inv(rotations[carrier]), positions[upper] - positions[carrier])
    pivot = dot(to_upper, axis) * axis
    yield DirectionTask(carrier, upper, middle, bones[:, 0], weights, pivot)
    yield DirectionTask(middle, middle, end, bones[:, 1], weights)


class _Poser:
    """A robot's hinge angles (T, H) and root rotations (T, 4), set one part after another."""

    def __init__(self, goals: PoseGoals, anatomy: Anatomy, limits: Floats, fps: float) -> None:
        self._goals, self._anatomy, self._limits, self._fps = goals, anatomy, limits, fps
        self._robot, frames = anatomy.robot, len(goals.bones)
        self._angles = np.tile(np.clip(self._robot.rest_angles, *limits.T), (frames, 1))
        self._root = quat.identity(frames)

    def clip(self) -> Clip:
        rotations = self._robot.rotations(self._angles)
        rotations[:, 0] = self._root
        return Clip(self._robot.rig, rotations, np.zeros((len(rotations), 3)), self._fps)

    def pose_trunk(self) -> None:
        """Set the waist, the root and the neck. The pelvis takes whatever bend the waist cannot."""
        anatomy, wanted = self._anatomy, self._goals.rotations
        pelvis, chest = anatomy.person.pelvis, anatomy.person.chest
        # Some robots have their root in the chest, and the pelvis hangs from that.
        base, end = (chest, pelvis) if anatomy.hinges_between(chest, pelvis) else (pelvis, chest)
        self._turn_to_goal(end, anatomy.hinges_between(base, end), wanted[base])
        self._root = quat.mul(wanted[chest], quat.inv(self._world_rotations(chest)))
        self._turn_to_goal(anatomy.person.roles.get("head", chest), anatomy.neck, wanted[chest])

    def pose_limbs(
        self, numbers: tuple[int, int], trunk: list[Freedom], progress: Progress
    ) -> None:
        """Set two of `Anatomy.limbs`, by their `numbers`. The `trunk`'s freedoms may help."""
        tasks: list[Task] = []
        hinges: list[int] = []
        for number in numbers:
            limb, bones = self._anatomy.limbs[number], self._goals.bones[:, number]
            axes = self._goals.bend_axes[:, number]
            spinning = self._search_ball(limb, bones[:, 0], axes)
            self._bend(limb, bones, unit(axes))
            self._smooth(limb)
            weights = 1 - (1 - _SPINNING_SHARE) * spinning
            tasks += direction_tasks(self._anatomy, limb, bones, weights)
            hinges += [*limb.ball, limb.bend]
        room = room_within(self._limits, self._angles)
        freedoms = trunk + hinge_freedoms(self._robot, hinges, room, _STIFFNESS, _EASE)
        solved = solve(self.clip(), freedoms, tasks, _LEVEL, progress).rotations
        self._angles, self._root = self._robot.angles(solved), solved[:, 0]

    def _search_ball(self, limb: Limb, upper: Floats, axes: Floats) -> Floats:
        """Set a hip or a shoulder for its bone's directions (T, 3) and its bend `axes` (T, 3).

        Returns how far (T,), from 0 to 1, it leaves that pose so as not to spin suddenly.
        """
        robot, fps, ball = self._robot, self._fps, limb.ball[-3:]  # any above are a collar's
        first, last = robot.hinge_joints[ball[0]], robot.hinge_joints[ball[-1]]
        bone = self._rest_bones(limb)[0]
        own = np.array([bone, unit(across(limb.bend_axis, bone))])
        own = quat.rotate(quat.inv(self._anatomy.rest[1][last]), own)
        to_base = quat.inv(self._world_rotations(robot.skeleton.parents[first]))
        wanted = quat.rotate(to_base[:, None], np.stack([upper, unit(axes)], axis=1))
        firmness = np.minimum(length(axes), 1.0) ** 2
        angles = HingeChain(robot, ball, self._limits).searched_angles(own, wanted, firmness, fps)
        angles, spinning = spread_spins(angles, wanted[:, 0], fps)
        self._angles[:, ball] = angles
        return spinning

    def _bend(self, limb: Limb, bones: Floats, axes: Floats) -> None:
        """Set a knee and ankle, or an elbow and wrist, for `bones` (T, 2, 3) and `axes` (T, 3)."""
        robot, at_rest, hinge = self._robot, self._rest_bones(limb), limb.bend
        rest_rotation = self._anatomy.rest[1][limb.joints[1]]
        sign = dot(quat.rotate(rest_rotation, robot.axes[hinge]), limb.bend_axis)
        bends = sign * (_bend_angles(bones, axes) - _bend_angles(at_rest, limb.bend_axis))
        self._angles[:, hinge] = np.clip(robot.rest_angles[hinge] + bends, *self._limits[hinge])
        # The hand or foot turns against the lower bone as it is meant to be, not as it could be.
        lower = quat.mul(self._anatomy.lower_turns(limb, bones[:, 1], axes), rest_rotation)
        self._turn_to_goal(limb.joints[2], limb.end, lower)

    def _smooth(self, limb: Limb) -> None:
        """Take the search's steps out of a limb's angles, and the noise of a capture."""
        sigma = (_ARM_SMOOTHING if limb.is_arm else _LEG_SMOOTHING) * self._fps
        smooth = gaussian_filter(self._angles[:, limb.hinges], sigma)
        self._angles[:, limb.hinges] = np.clip(smooth, *self._limits[limb.hinges].T)

    def _rest_bones(self, limb: Limb) -> Floats:
        """The directions (2, 3) of a limb's bones in the rest pose."""
        return unit(np.diff(self._anatomy.rest[0][limb.joints], axis=0))

    def _turn_to_goal(self, joint: int, hinges: list[int], base: Floats) -> None:
        """Set the hinges that lead to a joint, from a `base` with these world rotations (T, 4)."""
        relative = quat.mul(quat.inv(base), self._goals.rotations[joint])
        self._angles[:, hinges] = HingeChain(self._robot, hinges, self._limits).nearest_angles(
            relative
        )

    def _world_rotations(self, joint: int) -> Floats:
        hinges = self._anatomy.hinges_between(0, joint)
        chain = HingeChain(self._robot, hinges, self._limits)
        return quat.mul(self._root, chain.rotations(self._angles[:, hinges]))


def _bend_angles(bones: Floats, axes: Floats) -> Floats:
    """The signed angle (...) about `axes` (..., 3) from the first of two bones (..., 2, 3)."""
    upper, lower = bones[..., 0, :], bones[..., 1, :]
    return np.arctan2(dot(cross(upper, lower), axes), dot(upper, lower))
