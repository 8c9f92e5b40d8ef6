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
    robot = robot.no_faster_than(options.max_hinge_speed or np.inf)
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
    anatomy, fits = _anatomy(rig, person, options.max_hinge_speed), []
    robot, clip = anatomy.robot, without_opening_jump(clip.replace(notes=()), source.legs.size)

    def fitted(clip: Clip) -> Clip:
        footing = RobotFooting(clip, source.legs, anatomy.legs)
        posed, feet = _posed(clip, source.person, anatomy, _styling(options, footing), progress)
        posed = footing.place_hips(posed)
        fits.append(
            RobotFit(anatomy, RobotTasks(anatomy, source, footing, feet, options), progress)
        )
        cleared = notes.clearing_notes(anatomy, posed) if options.collisions else []
        return fits[0].fitted(posed).noting(*cleared, *notes.slip_notes(fits[0].slip))

    moved = loops.as_cycle(clip, fitted)
    found = [*clip.notes, *rig.robot.notes, *notes.model_notes(anatomy)]
    if options.max_hinge_speed is None:
        found += notes.unknown_speed_notes(rig.robot, USUAL_SPEED)
    found += options.unused_notes(["relax_fingers"], "a robot's fingers are left at rest")
    found += notes.hinge_notes(anatomy, moved)
    if not fits[0].is_clear or options.collisions < 1:
        found += violation_notes(robot, find_violations(robot, moved))
    moved = rig.from_robot(moved.noting(*found))
    return moved.noting(*notes.limb_notes(moved, person, clip, source.person))


@lru_cache(maxsize=8)
def _anatomy(rig: RobotRig, person: Humanoid, max_speed: float | None) -> Anatomy:
    """The anatomy of a rig's robot, with a top speed for every hinge."""
    usual, robot = max_speed or USUAL_SPEED, rig.robot.no_faster_than(max_speed or np.inf)
    hinges = [replace(h, max_speed=usual) if np.isinf(h.max_speed) else h for h in robot.hinges]
    robot = replace(robot, hinges=tuple(hinges))
    roles = {role: rig.joints.index(j) for role, j in person.roles.items() if j in rig.joints}
    if missing := missing_limb_roles(roles):
        raise NotHumanoid(f"the robot has no joint for {missing[0]}; give one with --to-roles")
    return Anatomy(robot, Humanoid(robot.rig, roles, None))


def _styling(options: FitOptions, footing: RobotFooting) -> FitOptions:
    """The options for styling the source: with the stance's width at the source's size."""
    width = np.clip(options.stance_width / footing.scale, *RANGES["stance_width"])
    return replace(options, stance_width=float(width))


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
