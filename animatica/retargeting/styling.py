"""Offsets that an animator adds to a transferred pose, and relaxed fingers."""

import numpy as np

from ..body.humanoid import Humanoid
from ..body.humanoid.hands import curled_finger, finger_joints
from ..body.humanoid.roles import ARM, FINGERS, LEG, SIDES
from ..motion import Clip, quat
from ..motion.arrays import Floats, Ints, X, cross, unit
from .options import FitOptions

# Degrees at each of a finger's three joints. A hand at rest curls more towards the little finger.
_RELAXED_CURL = {
    "Thumb": (8, 10, 12),
    "Index": (14, 22, 12),
    "Middle": (18, 28, 14),
    "Ring": (22, 32, 16),
    "Little": (26, 34, 18),
}


def styled(clip: Clip, body: Humanoid, options: FitOptions) -> Clip:
    """The clip with the options' posture, arm spacing and stance width."""
    arms, legs = body.limbs(ARM), body.limbs(LEG)
    if options.posture:
        spine = body.between("hips", body.chest)
        spine = [j for j in spine if j not in body.skeleton.lineage(body.pelvis)] or spine[-1:]
        bend = np.radians(options.posture) * _left(clip, body, body.chest)
        bends = dict.fromkeys(spine, bend / len(spine))
        # The arms still hang, and the head still looks where it did.
        heads = [body.roles["head"]] if "head" in body.roles else []
        hips = legs[:, 0].tolist() if spine[0] in body.skeleton.lineage(body.pelvis) else []
        clip = _turned(clip, bends | dict.fromkeys([*arms[:, 0].tolist(), *heads, *hips], -bend))
    if options.arm_spacing:
        turns = _outward_turns(clip, body, arms[:, :2], body.chest, np.radians(options.arm_spacing))
        clip = _turned(clip, dict(zip(arms[:, 0].tolist(), turns, strict=True)))
    if options.stance_width:
        angle = np.arcsin(np.clip(options.stance_width / 2 / body.leg_length, -0.7, 0.7))
        turns = _outward_turns(clip, body, legs[:, ::2], body.pelvis, angle)
        joints = [*legs[:, 0].tolist(), *legs[:, 2].tolist()]  # the soles stay level
        by_joint = zip(joints, [*turns, *-turns], strict=True)
        clip = _turned(clip, {joint: turn for joint, turn in by_joint if joint not in body.virtual})
    return clip


def _left(clip: Clip, body: Humanoid, joint: int) -> Floats:
    """The direction (T, 3) in the world of the body's left, as a joint of the trunk has it."""
    return quat.rotate(quat.mul(clip.world(joint)[1], quat.inv(body.t_pose[joint])), X)


def _outward_turns(clip: Clip, body: Humanoid, ends: Ints, trunk: int, angle: float) -> Floats:
    """World rotation vectors (2, T, 3) that swing two limbs, given by `ends` (2, 2), outwards.

    A limb turns by `angle` if it lies along the body, and not at all if it points straight out.
    """
    limbs = unit(np.diff(clip.positions(ends), axis=2)[:, :, 0]).swapaxes(0, 1)
    left = _left(clip, body, trunk)
    return angle * cross(limbs, np.array([left, -left]))


def _turned(clip: Clip, turns: dict[int, Floats]) -> Clip:
    """The clip with these joints turned by world rotation vectors (T, 3)."""
    joints, rotations = list(turns), clip.rotations.copy()
    local = quat.rotate(quat.inv(clip.world(joints)[1]), np.stack(list(turns.values()), axis=1))
    rotations[:, joints] = quat.mul(rotations[:, joints], quat.from_rotvec(local))
    return clip.replace(rotations=rotations)


def resting_fingers(clip: Clip, body: Humanoid) -> dict[tuple[str, str], list[int]]:
    """The joints of each finger that the clip does not animate, by its side and name."""
    fingers = {(side, name): finger_joints(body, side, name) for side in SIDES for name in FINGERS}
    return {
        finger: joints
        for finger, joints in fingers.items()
        if joints and all(body.skeleton.names[joint] in clip.resting for joint in joints)
    }


def with_relaxed_fingers(clip: Clip, body: Humanoid, pressed: dict[str, Floats]) -> Clip:
    """The clip with each finger that it does not animate curled as a hand at rest has it.

    `pressed` (T,) says for each side, from 0 to 1, how far the hand lies flat on something.
    """
    rotations, curled = clip.rotations.copy(), set()
    for side, finger in resting_fingers(clip, body):
        angles = [np.radians(degrees) * (1 - pressed[side]) for degrees in _RELAXED_CURL[finger]]
        for joint, rotation in curled_finger(body, side, finger, angles).items():
            rotations[:, joint] = rotation
            curled.add(body.skeleton.names[joint])
    return clip.replace(rotations=rotations, resting=clip.resting - curled) if curled else clip
