"""Fits free joint rotations to the Unitree G1's hinges: in limits, smooth, soles on the floor."""

import numpy as np

from ..body.humanoid import Humanoid
from ..body.humanoid.roles import ARM, LEG
from ..body.standard.g1 import G1, HINGES, hinge_rotations
from ..motion import Clip, euler, quat
from ..motion.arrays import Floats, Y, length, smoothstep
from ..motion.filters import envelope, rate_limited
from ..notes import FRAMES, miss
from ..solve.foot_lock import corrected_rotations
from .hinge_ik import LOWER_LIMITS, UPPER_LIMITS, HingeSolver, LimbGoal
from .placement import BodyPlacement

_WAIST = slice(12, 15)  # its yaw, roll and pitch hinges
_MAX_HINGE_SPEED = 20.0  # radians a second
_MAX_LEVELLED_TILT = np.radians(25)  # a planted foot that tilts more is not taken to be flat
_NOTED_MISS_DEGREES = 20


def fit_to_hinges(clip: Clip, robot: Humanoid, placement: BodyPlacement) -> Clip:
    """The motion that the G1's hinges allow, nearest to a clip of free rotations on the G1."""
    positions, rotations = clip.world([0, robot.chest])
    chest_position, chest = positions[:, 1], rotations[:, 1]
    waist = euler.from_quat(quat.mul(quat.inv(rotations[:, 0]), chest), "YZX")
    angles = np.zeros((len(clip), len(HINGES)))
    angles[:, _WAIST] = np.clip(waist, LOWER_LIMITS[_WAIST], UPPER_LIMITS[_WAIST])
    # The pelvis takes whatever bend the waist cannot.
    pelvis = quat.mul(chest, quat.inv(euler.to_quat(angles[:, _WAIST], "YZX")))

    arms = HingeSolver(robot.limbs(ARM), clip.fps)
    positions, rotations = clip.world(arms.joints)
    goal = LimbGoal(positions, rotations[:, :, 2], 1.0, rotation_weight=0.35, position_weight=3.0)
    guess = arms.initial_angles(chest, rotations, positions)
    angles[:, arms.hinges] = arms.refine(guess, chest_position, chest, goal)

    legs, root = HingeSolver(robot.limbs(LEG), clip.fps), clip.root_positions
    positions, rotations = clip.world(legs.joints)
    feet = _level_flat_feet(rotations[:, :, 2], placement, clip.fps)
    goal = LimbGoal(positions, feet, 1.0, rotation_weight=1.0, position_weight=0.0)
    guess = legs.initial_angles(pelvis, rotations, positions)
    angles[:, legs.hinges] = legs.refine(guess, root, pelvis, goal)

    def hinged_clip(root: Floats) -> Clip:
        """The angles so far, held to the top speed, as a clip with these root positions (T, 3)."""
        local = hinge_rotations(rate_limited(angles, _MAX_HINGE_SPEED / clip.fps))
        local[:, 0] = pelvis
        return Clip(G1, local, root, clip.fps, contacts=clip.contacts, notes=clip.notes)

    # An ankle at its limit tilts the sole, which changes where the foot has to be.
    for _ in range(3):
        planted = placement.plant_feet(hinged_clip(root))
        root, positions = planted.root_positions, planted.positions(legs.joints)
        goal = LimbGoal(positions, feet, 0.3, rotation_weight=1.0, position_weight=40.0)
        angles[:, legs.hinges] = legs.refine(angles[:, legs.hinges], root, pelvis, goal, steps=4)
    depths = np.maximum(-placement.legs.soles(hinged_clip(root))[..., 1].min(axis=(1, 2)), 0.0)
    return hinged_clip(root + envelope(depths, 0.1 * clip.fps)[:, None] * Y)


def _level_flat_feet(feet: Floats, placement: BodyPlacement, fps: float) -> Floats:
    """The feet's world rotations (T, 2, 4), made level wherever heel and ball are both planted."""
    levelling = quat.to_rotvec(quat.between(quat.rotate(feet, Y), Y))
    levelling *= smoothstep(3 * (1 - length(levelling) / _MAX_LEVELLED_TILT))[..., None]
    return corrected_rotations(feet, levelling, placement.planted.all(axis=2), fps)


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
