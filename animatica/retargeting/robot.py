"""Free joint rotations on the Unitree G1's hinges: within limits, smooth, soles on the floor."""

import numpy as np

from ..body import hinges
from ..body.humanoid import Humanoid
from ..body.humanoid.roles import ARM, LEG
from ..body.standard.g1 import G1, HINGES
from ..motion import Clip, euler, quat
from ..motion.arrays import Floats, length, smoothstep
from ..motion.axes import Y
from ..motion.filters import envelope, fade_offset, rate_limited
from .hinged_limbs import HIGH, LOW, Aim, HingedLimbs
from .placing import Placing

_WAIST = slice(12, 15)  # yaw, roll and pitch
_FASTEST = 20.0  # radians a second
_NEARLY_FLAT = np.radians(25)


def onto_hinges(clip: Clip, robot: Humanoid, placing: Placing) -> Clip:
    """`clip` is on the G1's skeleton, posed and placed as a person would be."""
    turns = clip.world([0, robot.chest])[1]
    waist = euler.from_quat(quat.mul(quat.inv(turns[:, 0]), turns[:, 1]), "YZX")
    angles = np.zeros((len(clip), len(HINGES)))
    angles[:, _WAIST] = np.clip(waist, LOW[_WAIST], HIGH[_WAIST])
    # What the waist cannot bend, the pelvis does.
    pelvis = quat.mul(turns[:, 1], quat.inv(euler.to_quat(angles[:, _WAIST], "YZX")))

    arms, legs = HingedLimbs(robot.limbs(ARM), clip.fps), HingedLimbs(robot.limbs(LEG), clip.fps)
    places, ends = clip.world(arms.joints)
    aim = Aim(places, ends[:, :, 2], bones=1.0, turn=0.35, end=3.0)
    start = arms.guess(turns[:, 1], ends, places)
    angles[:, arms.hinges] = arms.solve(start, _base(clip, robot.chest), aim)

    places, ends = clip.world(legs.joints)
    feet = _flattened(ends[:, :, 2], placing, clip.fps)
    base = clip.root_positions, pelvis
    aim = Aim(places, feet, bones=1.0, turn=1.0, end=0.0)
    angles[:, legs.hinges] = legs.solve(legs.guess(pelvis, ends, places), base, aim)

    def hinged(root: Floats) -> Clip:
        rotations = hinges.to_rotations(rate_limited(angles, _FASTEST / clip.fps))
        rotations[:, 0] = pelvis
        return Clip(G1, rotations, root, clip.fps, contacts=clip.contacts, notes=clip.notes)

    # An ankle at its limit tilts the sole, which changes where the foot has to be.
    root = clip.root_positions
    for _ in range(3):
        planted = placing.plant(hinged(root))
        root, places = planted.root_positions, planted.positions(legs.joints)
        aim = Aim(places, feet, bones=0.3, turn=1.0, end=40.0)
        angles[:, legs.hinges] = legs.solve(angles[:, legs.hinges], (root, pelvis), aim, steps=4)
    sunk = np.maximum(-placing.legs.soles(hinged(root))[..., 1].min(axis=(1, 2)), 0.0)
    return hinged(root + envelope(sunk, 0.1 * clip.fps)[:, None] * Y)


def _base(clip: Clip, joint: int) -> tuple[Floats, Floats]:
    places, turns = clip.world([joint])
    return places[:, 0], turns[:, 0]


def _flattened(feet: Floats, placing: Placing, fps: float) -> Floats:
    """Foot turns (T, 2, 4), level wherever heel and ball are both planted. A sole is rigid."""
    levelling = quat.to_rotvec(quat.between(quat.rotate(feet, Y), Y))
    levelling *= smoothstep(3 * (1 - length(levelling) / _NEARLY_FLAT))[..., None]
    flat = placing.held.all(axis=2)
    eased = np.stack([fade_offset(levelling[:, n], flat[:, n], 0.2 * fps) for n in (0, 1)], axis=1)
    return quat.mul(quat.from_rotvec(eased), feet)


def with_misses(solved: Clip, robot: Humanoid, clip: Clip, source: Humanoid) -> Clip:
    """With a note if a limb of the robot points far from where the source's does."""
    limbs, others = (np.vstack([body.limbs(ARM), body.limbs(LEG)]) for body in (robot, source))
    ours, theirs = (np.diff(p, axis=2) for p in (solved.positions(limbs), clip.positions(others)))
    misses = np.degrees(quat.angle(quat.between(ours, theirs)))
    if misses.max() < 20:
        return solved
    frame, limb, bone = np.unravel_index(misses.argmax(), misses.shape)
    return solved.noting(
        f"The robot cannot follow everywhere: {robot.skeleton.names[limbs[limb, bone]]!r} points "
        f"{misses.max():.0f}° off at frame {frame}; limbs are {misses.mean():.1f}° off on average"
    )
