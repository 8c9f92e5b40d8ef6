"""Fits free joint rotations to the Unitree G1's hinges: in limits, smooth, soles on the floor."""

from collections.abc import Iterator

import numpy as np

from ..body.humanoid import Humanoid
from ..body.humanoid.roles import ARM, LEG
from ..body.standard.g1 import G1, HINGES
from ..motion import Clip, euler, quat
from ..motion.arrays import Floats, Y, length, smoothstep, unit
from ..motion.filters import rate_limited
from ..notes import FRAMES, miss
from ..progress import Progress
from ..solve.foot_lock import corrected_rotations
from ..solve.robot_hinges import hinge_angles, hinge_freedoms, hinged_clip
from ..solve.whole_body.contact_tasks import FloorTask
from ..solve.whole_body.freedoms import ball_joint
from ..solve.whole_body.humanoid_freedoms import root_freedoms
from ..solve.whole_body.levels import Level
from ..solve.whole_body.poses import Task
from ..solve.whole_body.solver import solve
from ..solve.whole_body.tasks import DirectionTask, OrientationTask
from .body_fit import BodyFit
from .footing import Footing
from .hinge_search import LOWER_LIMITS, UPPER_LIMITS, HingeSearch

_WAIST = slice(12, 15)  # its yaw, roll and pitch hinges
_MAX_HINGE_SPEED = 20.0  # radians a second
_MAX_LEVELLED_TILT = np.radians(25)  # a planted foot that tilts more is not taken to be flat
_NOTED_MISS_DEGREES = 20

# The first guess is rough, so a hinge is far less stiff than the tasks that give the pose.
_HINGE_STIFFNESS, _HINGE_EASE, _PELVIS_STIFFNESS = 0.08, 0.12, 0.6
_ARM_DIRECTION, _LEG_DIRECTION, _HAND_ROTATION, _CHEST_ROTATION = 1.0, 0.4, 0.3, 1.0
_SPINNING_SHARE = 0.3  # of an arm's weights, while its shoulder has to spin round
_LEVELS = (Level(0.1, 8, 0.03, sample_time=1 / 30), Level(1 / 30, 2, 0.01, sample_time=1 / 60))


def fit_to_hinges(free: Clip, robot: Humanoid, fit: BodyFit, progress: Progress) -> Clip:
    """The motion that the G1's hinges allow, nearest to a clip of `free` rotations on the G1."""
    top_step, size = _MAX_HINGE_SPEED / free.fps, fit.footing.legs.size
    angles, pelvis, spinning = _first_guess(free, robot)
    angles, rotations = rate_limited(angles, top_step), free.rotations.copy()
    rotations[:, 0] = pelvis
    guess = hinged_clip(angles, free.replace(rotations=rotations, resting=frozenset()))

    feet = _level_flat_feet(free.world(robot.limbs(LEG)[:, 2])[1], fit.footing, free.fps)
    tasks = [*fit.tasks(guess, feet), *_pose_tasks(free, robot, spinning)]
    limits = np.column_stack([LOWER_LIMITS, UPPER_LIMITS])
    freedoms = hinge_freedoms(angles, limits, _HINGE_STIFFNESS, _HINGE_EASE)
    freedoms += root_freedoms(size) + ball_joint(0, _PELVIS_STIFFNESS, _HINGE_EASE)
    fitted = solve(guess, freedoms, tasks, _LEVELS, progress)

    # A hinge that is held to its top speed lags, and then only the root can keep the floor.
    fitted = hinged_clip(rate_limited(hinge_angles(fitted.rotations), top_step), fitted)
    floor = [task for task in tasks if isinstance(task, FloorTask)]
    return solve(fitted, root_freedoms(size), floor, [Level(0.0, 1, 0.0)])


def _first_guess(free: Clip, robot: Humanoid) -> tuple[Floats, Floats, Floats]:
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


def _pose_tasks(free: Clip, robot: Humanoid, spinning: Floats) -> Iterator[Task]:
    """Tasks that give the chest, the limbs' bones and the hands the pose that they have in `free`."""
    (positions, rotations), always, chest = free.world(), np.ones(len(free)), robot.chest
    yield OrientationTask(chest, rotations[:, chest], _CHEST_ROTATION * always)

    def directions(limb: list[int], weights: Floats) -> Iterator[Task]:
        for start, end in zip(limb, limb[1:], strict=False):
            bone = unit(positions[:, end] - positions[:, start])
            # The upper bone is two links, and the lower ends in the hinges of the wrist or ankle.
            carrier = G1.parents[end] if start == limb[0] else start
            yield DirectionTask(carrier, start, end, bone, weights, base=G1.parents[limb[0] - 1])

    for leg, arm, spins in zip(robot.limbs(LEG), robot.limbs(ARM), spinning.T, strict=True):
        share, hand = 1 - (1 - _SPINNING_SHARE) * spins, int(arm[2])
        yield from directions(leg.tolist(), _LEG_DIRECTION * always)
        yield from directions(arm.tolist(), _ARM_DIRECTION * share)
        yield OrientationTask(hand, rotations[:, hand], _HAND_ROTATION * share, base=chest)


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
