"""Runs the stages of retargeting onto a robot: posing, fitting, and saying what had to give."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...body.humanoid import Humanoid, NotHumanoid
from ...body.humanoid.roles import missing_limb_roles
from ...body.robots.anatomy import Anatomy
from ...body.robots.recognition import RobotRig, find_robot
from ...body.shape.volume import BodyVolume
from ...motion import Clip, loops
from ...motion.arrays import Floats
from ...motion.robot import Robot
from ...progress import Progress
from ...solve.robots.hinges import fit_hinge_angles, is_on_hinges
from ...solve.robots.violations import find_violations, violation_notes
from ..options import RANGES, FitOptions
from ..styling import styled
from . import notes
from .fitting import RobotFit, working_limits
from .goals import PoseGoals
from .opening import without_opening_jump
from .posing import posed_on_hinges
from .soles import RobotFooting
from .tasks import RobotTasks

USUAL_SPEED = 20.0  # radians a second, for a hinge whose own is not known. It is the G1's slowest


def can_hold(robot: Robot, clip: Clip, options: FitOptions) -> bool:
    """Whether a clip in the order of a robot's joints needs no fitting to it."""
    robot = _with_top_speeds(robot, options.max_hinge_speed)
    return is_on_hinges(robot, clip.rotations) and not find_violations(robot, clip)


def onto_robot(
    clip: Clip,
    source: BodyVolume,
    rig: RobotRig,
    person: Humanoid,
    options: FitOptions,
    progress: Progress,
) -> Clip:
    """A humanoid's clip on a robot's rig, whose roles `person` has, as the robot can hold it."""
    anatomy = _anatomy(rig, person, options.max_hinge_speed)
    clip = without_opening_jump(clip.replace(notes=()), source.legs.size)
    # It is the source that is styled, so the stance's width is given at the source's size.
    width = options.stance_width * source.legs.length / anatomy.legs.length
    styling = replace(options, stance_width=float(np.clip(width, *RANGES["stance_width"])))
    is_clear = False

    def fitted(clip: Clip) -> Clip:
        nonlocal is_clear
        footing = RobotFooting(clip, source.legs, anatomy.legs)
        posed, feet = _posed(clip, source.person, anatomy, styling, progress)
        posed = footing.place_hips(posed)
        tasks = RobotTasks(anatomy, source, footing, feet, options)
        result = RobotFit(anatomy, tasks, progress).fitted(posed)
        is_clear = result.is_clear
        cleared = notes.clearing_notes(anatomy, posed) if options.collisions else []
        return result.clip.noting(*cleared, *notes.slip_notes(result.slip))

    # A cycle is fitted between more rounds of itself, so notes that name frames come afterwards.
    moved = loops.as_cycle(clip, fitted)
    found = [*clip.notes, *rig.robot.notes, *notes.model_notes(anatomy)]
    if options.max_hinge_speed is None:
        found += notes.unknown_speed_notes(rig.robot, USUAL_SPEED)
    found += options.unused_notes(["relax_fingers"], "a robot's fingers are left at rest")
    found += notes.hinge_notes(anatomy, moved)
    if not is_clear:
        found += violation_notes(anatomy.robot, find_violations(anatomy.robot, moved))
    moved, wanted = rig.from_robot(moved.noting(*found)), styled(clip, source.person, styling)
    return moved.noting(*notes.limb_notes(moved, person, wanted, source.person))


def _with_top_speeds(robot: Robot, max_speed: float | None) -> Robot:
    """The robot with a top speed for every hinge, none of which is above the user's `max_speed`."""
    if max_speed is not None:
        return robot.no_faster_than(max_speed)
    if np.isfinite(robot.max_speeds).all():
        return robot
    hinges = [
        replace(h, max_speed=USUAL_SPEED) if np.isinf(h.max_speed) else h for h in robot.hinges
    ]
    return replace(robot, hinges=tuple(hinges))


@lru_cache(maxsize=8)
def _anatomy(rig: RobotRig, person: Humanoid, max_speed: float | None) -> Anatomy:
    """The anatomy of a rig's robot. It is remembered, so that the next clip is quicker."""
    robot = _with_top_speeds(rig.robot, max_speed)
    own = {rig.skeleton.names[joint]: n for n, joint in enumerate(rig.joints)}
    roles = {role: own[name] for role, name in person.role_names.items() if name in own}
    if missing := missing_limb_roles(roles):
        raise NotHumanoid(f"the robot has no joint for {missing[0]}; give one with --to-roles")
    return Anatomy(robot, Humanoid(robot.rig, roles, None))


def _posed(
    clip: Clip, source: Humanoid, anatomy: Anatomy, options: FitOptions, progress: Progress
) -> tuple[Clip, Floats]:
    """The clip's poses on the hinges, and the world rotations (T, 2, 4) that the feet want."""
    robot, limits, ankles = anatomy.robot, working_limits(anatomy.robot), anatomy.legs.ankles
    own = find_robot(clip.skeleton, robot)
    if own and own.robot.skeleton.matches(robot.skeleton) and not options.changes_pose:
        free = own.to_robot(clip).replace(skeleton=robot.rig, notes=())
        angles = np.clip(fit_hinge_angles(robot, free.rotations, clamp=True), *limits.T)
        return robot.posed(angles, free), free.world(ankles)[1]
    goals = PoseGoals.of(styled(clip, source, options), source, anatomy)
    feet = np.stack([goals.rotations[ankle] for ankle in ankles.tolist()], axis=1)
    return posed_on_hinges(goals, anatomy, limits, clip.fps, progress), feet
