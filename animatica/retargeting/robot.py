"""Fits free joint rotations to the Unitree G1's hinges: in limits, smooth, soles on the floor."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..body.humanoid import Humanoid
from ..body.humanoid.roles import ARM, LEG
from ..body.standard.g1 import G1, HINGES
from ..motion import Clip, euler, quat
from ..motion.arrays import Floats, Y, length, smoothstep, unit
from ..motion.filters import gaussian_filter, rate_limited
from ..notes import FRAMES, miss
from ..progress import Progress
from ..solve.foot_lock import corrected_rotations
from ..solve.robot_hinges import hinge_angles, hinge_freedoms, hinged_clip
from ..solve.whole_body.contact_tasks import FloorTask
from ..solve.whole_body.freedoms import Freedom
from ..solve.whole_body.humanoid_freedoms import pelvis_freedoms, root_freedoms
from ..solve.whole_body.levels import Level
from ..solve.whole_body.poses import Task
from ..solve.whole_body.solver import solve
from ..solve.whole_body.tasks import DirectionTask, OrientationTask
from .body_fit import DETAIL_LEVEL, BodyFit, with_exact_contacts
from .footing import Footing
from .hinge_search import LOWER_LIMITS, UPPER_LIMITS, HingeSearch

_WAIST = slice(12, 15)  # its yaw, roll and pitch hinges
_MAX_HINGE_SPEED = 20.0  # radians a second
_MAX_LEVELLED_TILT = np.radians(25)  # a planted foot that tilts more is not taken to be flat
_FOOT_SMOOTHING = 0.05  # s: a rigid sole would scrape if it followed the noise of a captured foot
_NOTED_MISS_DEGREES = 20

# The searched angles are rough, so at first a hinge is far less stiff than the pose's tasks.
_POSING_STIFFNESS, _POSING_EASE = 0.08, 0.05
_POSING_LEVEL = Level(1 / 30, iterations=5, tolerance=0.05, sample_time=1 / 30)
_BONE_DIRECTION, _HAND_ROTATION, _FOOT_ROTATION = 1.0, 0.3, 1.0
_SPINNING_SHARE = 0.15  # of an arm's weights, while its shoulder has to spin round
_FITTING_STIFFNESS, _FITTING_EASE = 0.25, 0.1
_FITTING_LEVEL = Level(0.1, iterations=8, tolerance=0.03, sample_time=1 / 30)
# An ankle at its limit tilts the sole, so the feet take more steps than a person's.
_FOOT_LEVEL = replace(DETAIL_LEVEL, tolerance=0.01)
_LIMITS = np.column_stack([LOWER_LIMITS, UPPER_LIMITS])


def fit_to_hinges(free: Clip, robot: Humanoid, fit: BodyFit, progress: Progress) -> Clip:
    """The motion that the G1's hinges allow, nearest to a clip of `free` rotations on the G1."""
    size = fit.footing.legs.size
    feet = quat.continuous(free.world(robot.limbs(LEG)[:, 2])[1])
    feet = unit(gaussian_filter(feet, _FOOT_SMOOTHING * free.fps))
    feet = _level_flat_feet(feet, fit.footing, free.fps)
    guess = _at_top_speed(_on_hinges(free, feet, robot, progress))
    tasks = list(fit.tasks(guess, feet))

    def hinges(clip: Clip) -> list[Freedom]:
        angles = hinge_angles(clip.rotations)
        return hinge_freedoms(angles, _LIMITS, _FITTING_STIFFNESS, _FITTING_EASE)

    freedoms = root_freedoms(size) + pelvis_freedoms(robot) + hinges(guess)
    fitted = solve(guess, freedoms, tasks, _FITTING_LEVEL, progress)
    fitted = with_exact_contacts(
        fitted, hinges(fitted)[: _WAIST.start], tasks, size, _FOOT_LEVEL, progress
    )
    # A hinge that is held to its top speed lags, and then only the root can keep the floor.
    floor = [task for task in tasks if isinstance(task, FloorTask)]
    return solve(_at_top_speed(fitted), root_freedoms(size), floor, Level(None, 4, 1e-4))


def _at_top_speed(clip: Clip) -> Clip:
    """The robot's clip with each jump of a hinge spread out, so that it turns no faster."""
    step = _MAX_HINGE_SPEED / clip.fps
    return hinged_clip(rate_limited(hinge_angles(clip.rotations), step), clip)


def _on_hinges(free: Clip, feet: Floats, robot: Humanoid, progress: Progress) -> Clip:
    """The pose of a `free` clip on the hinges, with these world rotations (T, 2, 4) of the feet."""
    angles, pelvis, spinning = _searched_angles(free, robot)
    rotations = free.rotations.copy()
    rotations[:, 0] = pelvis
    guess = hinged_clip(angles, free.replace(rotations=rotations, resting=frozenset()))
    freedoms = hinge_freedoms(angles, _LIMITS, _POSING_STIFFNESS, _POSING_EASE)
    tasks = list(_pose_tasks(free, feet, robot, spinning))
    return solve(guess, freedoms, tasks, _POSING_LEVEL, progress)


def _searched_angles(free: Clip, robot: Humanoid) -> tuple[Floats, Floats, Floats]:
    """Hinge angles (T, 29), the pelvis's rotation (T, 4), and where (T, 2) a shoulder spins."""
    pelvis, chest = free.world([0, robot.chest])[1].swapaxes(0, 1)
    waist = euler.from_quat(quat.mul(quat.inv(pelvis), chest), "YZX")
    angles = np.zeros((len(free), len(HINGES)))
    angles[:, _WAIST] = np.clip(waist, LOWER_LIMITS[_WAIST], UPPER_LIMITS[_WAIST])
    # The pelvis takes whatever bend the waist cannot.
    pelvis = quat.mul(chest, quat.inv(euler.to_quat(angles[:, _WAIST], "YZX")))
    for parts, base in ((LEG, pelvis), (ARM, chest)):
        search = HingeSearch(robot.limbs(parts), free.fps)
        positions, rotations = free.world(search.joints)
        angles[:, search.hinges], spinning = search.angles(base, rotations, positions)
    return angles, pelvis, spinning


def _pose_tasks(free: Clip, feet: Floats, robot: Humanoid, spinning: Floats) -> Iterator[Task]:
    """Tasks that give the limbs and hands their pose in `free`, and the `feet` theirs."""
    (positions, rotations), always, chest = free.world(), np.ones(len(free)), robot.chest

    def directions(limb: list[int], weights: Floats) -> Iterator[Task]:
        for start, end in pairwise(limb):
            bone = unit(positions[:, end] - positions[:, start])
            # The upper bone is two links, and the lower ends in the hinges of the wrist or ankle.
            carrier = G1.parents[end] if start == limb[0] else start
            yield DirectionTask(carrier, start, end, bone, weights, base=G1.parents[limb[0] - 1])

    for side, (leg, arm) in enumerate(robot.limbs((*LEG, *ARM)).reshape(2, 2, 3).tolist()):
        share = 1 - (1 - _SPINNING_SHARE) * spinning[:, side]
        yield from directions(leg, _BONE_DIRECTION * always)
        yield from directions(arm, _BONE_DIRECTION * share)
        yield OrientationTask(leg[2], feet[:, side], _FOOT_ROTATION * always)
        yield OrientationTask(arm[2], rotations[:, arm[2]], _HAND_ROTATION * share, base=chest)


def _level_flat_feet(feet: Floats, footing: Footing, fps: float) -> Floats:
    """The feet's world rotations (T, 2, 4), made level wherever heel and ball are both planted."""
    levelling = quat.to_rotvec(quat.between(quat.rotate(feet, Y), Y))
    levelling *= smoothstep(3 * (1 - length(levelling) / _MAX_LEVELLED_TILT))[..., None]
    return corrected_rotations(feet, levelling, footing.planted.all(axis=2), fps)


def note_limb_misses(fitted: Clip, robot: Humanoid, clip: Clip, source: Humanoid) -> Clip:
    """The robot's `fitted` clip, with a note if a limb points far from where it does in `clip`."""
    limbs, source_limbs = (np.vstack([b.limbs(ARM), b.limbs(LEG)]) for b in (robot, source))
    bones = np.diff(fitted.positions(limbs), axis=2)
    source_bones = np.diff(clip.positions(source_limbs), axis=2)
    errors = np.degrees(quat.angle(quat.between(bones, source_bones)))
    worst, mean = errors.max(), errors.mean()
    if worst < _NOTED_MISS_DEGREES:
        return fitted
    frame, limb, bone = np.unravel_index(errors.argmax(), errors.shape)
    name = robot.skeleton.names[limbs[limb, bone]]
    note = miss(
        "robot_limb_missed",
        f"The robot cannot follow everywhere: {name!r} points {worst:.0f}° off at {FRAMES}; "
        f"limbs are {mean:.1f}° off on average",
        joints=[name],
        frames=[int(frame)],
        figures={"worst_deg": worst, "mean_deg": mean},
    )
    return fitted.noting(note)
