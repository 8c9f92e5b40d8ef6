"""Notes on what had to give for a robot to hold a motion, and on what its model leaves open."""

from collections.abc import Iterator

import numpy as np

from ...body.humanoid import Humanoid
from ...body.humanoid.roles import ARM, LEG
from ...body.robots.anatomy import Anatomy
from ...body.robots.outlines import outlines
from ...body.standard import G1
from ...motion import Clip, Skeleton, quat
from ...motion.arrays import Bools
from ...motion.robot import Robot
from ...notes import FRAMES, OPTIONS, Note, info, miss, warning
from ...solve.robots.violations import hinge_speeds, shape_violations
from ...words import count, listed
from ..options import FitOptions
from .fitting import LIMIT_MARGIN, SPEED_SHARE, working_limits

_NOTED_MISS_DEGREES = 20
_NOTED_SLIP = 0.01  # m
_SAMPLED_FPS = 10
_NEARLY = 0.96  # of the speed that a hinge is kept to: the later levels take a little off it
_LIMB_NAMES = ("left leg", "right leg", "left arm", "right arm")


def model_notes(anatomy: Anatomy) -> Iterator[Note]:
    """A warning if some limbs have no collision shapes, as in a model that was made for walking."""
    robot = anatomy.robot
    bare = [
        name
        for name, limb in zip(_LIMB_NAMES, anatomy.limbs, strict=True)
        if outlines(robot).keys().isdisjoint(robot.hinge_joints[hinge] for hinge in limb.hinges)
    ]
    if bare:
        text = (
            f"The model has no collision shape on its {' or '.join(bare)}, so nothing keeps "
            f"{'them' if bare[1:] else 'it'} out of its body"
        )
        yield warning("limbs_without_shapes", text)


def no_robot_notes(target: Skeleton, options: FitOptions) -> Iterator[Note]:
    """Warnings for a target that is no robot, if the user seems to take it for one."""
    yield from options.unused_notes(["max_hinge_speed"], "the target is no robot")
    if sum(name in target.names for name in G1.names) > len(G1) / 2:
        text = (
            "The target has the G1's names but not its bones, so its hinges turn freely, as ball "
            "joints; give the robot's MJCF or URDF as the target"
        )
        yield warning("hinges_unknown", text)


def unknown_speed_notes(robot: Robot, assumed: float) -> Iterator[Note]:
    """A note if the model gives some hinges no top speed, so that one is `assumed`."""
    if unknown := int(np.isinf(robot.max_speeds).sum()):
        text = (
            f"The model has no top speed for {count(unknown, 'hinge')}, so {assumed:g} rad/s is "
            f"kept to; give another with {OPTIONS}"
        )
        figures = {"speed_rad_per_s": assumed}
        yield info("hinge_speed_assumed", text, figures=figures, options=["max_hinge_speed"])


def hinge_notes(anatomy: Anatomy, fitted: Clip) -> Iterator[Note]:
    """Notes on the hinges that are held at their stops, and on those held to their top speed."""
    robot = anatomy.robot
    angles, (low, high) = robot.angles(fitted.rotations), working_limits(robot).T
    at_stop = np.minimum(angles - low, high - angles) < LIMIT_MARGIN / 10 * (high - low)
    at_stop &= ~robot.goes_round
    at_speed = hinge_speeds(angles, fitted.fps) > _NEARLY * SPEED_SHARE * robot.max_speeds
    yield from _held_notes("hinges_at_stops", "at a stop", anatomy, at_stop)
    yield from _held_notes("hinges_at_top_speed", "to their top speed", anatomy, at_speed)


def _held_notes(code: str, how: str, anatomy: Anatomy, held: Bools) -> Iterator[Note]:
    """A note on the hinges that are `held` (T, H), with the most often held first."""
    robot, hinges, totals = anatomy.robot, anatomy.hinges, held.sum(axis=0)
    if hinges := sorted((hinge for hinge in hinges if totals[hinge]), key=lambda n: -totals[n]):
        names = [robot.skeleton.names[robot.hinge_joints[hinge]] for hinge in hinges]
        own_names = [robot.hinges[hinge].name for hinge in hinges]
        frames = int(held[:, hinges].any(axis=1).sum())
        text = f"Hinges are held {how} on {frames} of {len(held)} frames: {listed(own_names, 3)}"
        yield info(code, text, joints=names, figures={"frames": frames})


def clearing_notes(anatomy: Anatomy, posed: Clip) -> list[Note]:
    """Notes on what was in the robot's own body or in the floor, in the pose before the fit."""
    skeleton, notes = anatomy.robot.skeleton, []
    found = list(shape_violations(anatomy.robot, posed[:: max(int(posed.fps / _SAMPLED_FPS), 1)]))
    feet = {joint for ankle in anatomy.legs.ankles.tolist() for joint in skeleton.below(ankle)}
    for kind, code, fault in (
        ("self_collision", "shapes_moved_apart", "overlap by"),
        ("floor_penetration", "shapes_raised", "go under the floor by"),
    ):
        own = [v for v in found if v.kind == kind and (v.joints[1:] or v.joints[0] not in feet)]
        if worst := max(own, key=lambda each: each.amount, default=None):
            names = [skeleton.names[joint] for joint in worst.joints]
            text = (
                f"The pose gives way, as {listed(names)} would {fault} {100 * worst.amount:.0f} cm"
            )
            notes.append(info(code, text, joints=names, figures={"depth_m": worst.amount}))
    return notes


def slip_notes(slip: float) -> Iterator[Note]:
    """A note if a planted foot had to leave its foothold by as much as `slip` metres."""
    if slip > _NOTED_SLIP:
        text = (
            f"A planted foot cannot keep its place everywhere, and is up to {100 * slip:.0f} cm off"
        )
        yield miss("robot_foot_missed", text, figures={"distance_m": slip})


def limb_notes(fitted: Clip, robot: Humanoid, clip: Clip, source: Humanoid) -> Iterator[Note]:
    """A note if a limb of the robot's `fitted` clip points far from where it does in `clip`."""
    limbs, source_limbs = (np.vstack([b.limbs(ARM), b.limbs(LEG)]) for b in (robot, source))
    bones = np.diff(fitted.positions(limbs), axis=2)
    source_bones = np.diff(clip.positions(source_limbs), axis=2)
    errors = np.degrees(quat.angle(quat.between(bones, source_bones)))
    worst, mean = errors.max(), errors.mean()
    if worst >= _NOTED_MISS_DEGREES:
        frame, limb, bone = np.unravel_index(errors.argmax(), errors.shape)
        name = robot.skeleton.names[limbs[limb, bone]]
        yield miss(
            "robot_limb_missed",
            f"The robot cannot follow everywhere: {name!r} points {worst:.0f}° off at {FRAMES}; "
            f"limbs are {mean:.1f}° off on average",
            joints=[name],
            frames=[int(frame)],
            figures={"worst_deg": worst, "mean_deg": mean},
        )
