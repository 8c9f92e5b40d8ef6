"""A walk for the example figure, made from footsteps: the feet are placed and the legs follow."""

import numpy as np

from ..body.standard.figure import FIGURE
from ..motion import Clip, kinematics, quat
from ..motion.arrays import GROUND, Floats, X, Y, Z, length, smoothstep
from ..motion.filters import gaussian_filter
from ..solve.ik import middle_joint

_CYCLE = 1.1  # seconds for a left and a right step
_SPEED = 1.12  # m/s
_STANCE = 0.62  # the share of a cycle that a foot is on the floor
_SIDES = (
    ("Left", 1.0, 0.0),
    ("Right", -1.0, 0.5),
)  # name, the sign of X on that side, cycles behind
_HEEL = np.array([0.0, -0.08, -0.04])  # metres from the ankle
_STRIKE, _PUSH = -0.28, 1.0  # the foot's pitch in radians as it lands and leaves; toes down is +
_REST = dict(zip(FIGURE.names, FIGURE.rest_positions, strict=True))


def example_walk(fps: float = 30.0, seconds: float = 6.0) -> Clip:
    """A stroll along a gentle S-curve, with glances to the side and no two steps alike."""
    time = np.arange(round(seconds * fps)) / fps
    phase = 2 * np.pi * time / _CYCLE  # 0 as the left heel lands
    heading = _heading(time)
    world = _trunk(time, phase, heading)
    feet = {side: _foot(time, side, sign, lag) for side, sign, lag in _SIDES}

    hips = _path(time) + quat.rotate(quat.about(Y, heading), np.outer(0.02 * np.sin(phase), X))
    hips[:, 1] = _hip_height(hips, world["Hips"], feet, fps)
    for side, sign, lag in _SIDES:
        world |= _leg(side, hips, world["Hips"], *feet[side])
        world |= _arm(side, sign, world["Chest"], phase - 2 * np.pi * lag, time)
    stacked = np.stack([world[name] for name in FIGURE.names], axis=1)
    rotations = quat.continuous(kinematics.local_rotations(FIGURE.parents, stacked))
    return Clip(FIGURE, rotations, hips - hips[0] * GROUND, fps, name="Walk")


def _path(time: Floats) -> Floats:
    """The body's ground position (T, 3) at these times in seconds."""
    forward = _SPEED * time + 0.05 * np.sin(1.3 * time)
    return np.stack([0.25 * (1 - np.cos(0.9 * time)), np.zeros_like(time), forward], axis=-1)


def _heading(time: Floats) -> Floats:
    """The direction (T,) of the path in radians, at these times in seconds."""
    step = _path(time + 0.01) - _path(time - 0.01)
    return np.arctan2(step[:, 0], step[:, 2])


def _euler(yaw: Floats, pitch: Floats | float = 0.0, roll: Floats | float = 0.0) -> Floats:
    """Quaternions from yaw about Y, pitch about X and roll about Z, in radians."""
    return quat.mul(quat.about(Y, yaw), quat.mul(quat.about(X, pitch), quat.about(Z, roll)))


def _trunk(time: Floats, phase: Floats, heading: Floats) -> dict[str, Floats]:
    """World rotations (T, 4) from the hips to the head, by joint name.

    The pelvis swings with the leading leg, the chest against it, and the head stays level.
    """
    swing, drop, nod = np.cos(phase), np.sin(phase + 0.6), 0.012 * np.sin(2 * phase)
    glance = 0.5 * np.sin(1.15 * time) ** 5
    return {
        "Hips": _euler(heading - 0.09 * swing, 0.03, 0.05 * drop),
        "Spine": _euler(heading - 0.02 * swing, 0.04 + nod, 0.01 * drop),
        "Chest": _euler(heading + 0.06 * swing + 0.15 * glance, 0.04 + nod, -0.02 * drop),
        "Neck": _euler(heading + 0.03 * swing + 0.55 * glance, 0.08),
        "Head": _euler(heading + glance, 0.03 - nod),
    }


def _foot(time: Floats, side: str, sign: float, lag: float) -> tuple[Floats, Floats, Floats]:
    """The ankle's world position (T, 3), and the foot's and the toes' world rotations (T, 4).

    In each cycle the foot lands on its heel, lies flat, rolls over its ball, and swings.
    """
    step, progress = np.divmod(time / _CYCLE - lag, 1.0)
    swing = np.clip((progress - _STANCE) / (1 - _STANCE), 0.0, 1.0)
    # Both the foot that has left and the one about to land keep rolling, so no speed jumps.
    landing = _STRIKE * (1 - smoothstep((progress + 0.12) / 0.26))
    leaving = _PUSH * smoothstep((progress - 0.28) / 0.52)
    next_landing = _STRIKE * (1 - smoothstep((progress - 0.88) / 0.26))
    weight = swing * swing * (3 - 2 * swing)

    ankles, yaws = [], []
    ball = _REST[side + "Toes"] - _REST[side + "Foot"]
    for number, pitch in ((step, landing + leaving), (step + 1, next_landing)):
        midstance = (number + lag + 0.23) * _CYCLE
        yaw = _heading(midstance) + 0.08 * sign
        flat = _path(midstance) + quat.rotate(quat.about(Y, yaw), np.array([0.075 * sign, 0.08, 0]))
        pivot = np.where(pitch[:, None] < 0, _HEEL, ball)
        rolled = quat.rotate(quat.about(Y, yaw), pivot) - quat.rotate(_euler(yaw, pitch), pivot)
        ankles.append(flat + rolled)
        yaws.append(yaw)
    ankle = ankles[0] + (ankles[1] - ankles[0]) * weight[:, None]
    ankle[:, 1] += 0.05 * np.sin(np.pi * swing**0.7) ** 2
    yaw = yaws[0] + (yaws[1] - yaws[0]) * weight
    pitch = (landing + leaving) * (1 - weight) + next_landing * weight
    toe_pitch = pitch - leaving * (1 - smoothstep(2 * swing))
    return ankle, _euler(yaw, pitch), _euler(yaw, toe_pitch)


def _hip_height(
    hips: Floats, pelvis: Floats, feet: dict[str, tuple[Floats, Floats, Floats]], fps: float
) -> Floats:
    """The hips' height (T,) in metres: as high as both legs allow without locking a knee."""
    ceilings = []
    for side, (ankle, _, _) in feet.items():
        socket = hips + quat.rotate(pelvis, _REST[side + "UpperLeg"] - _REST["Hips"])
        leg = 0.998 * length(_REST[side + "UpperLeg"] - _REST[side + "Foot"])
        drop = np.sqrt(leg**2 - length((ankle - socket) * GROUND) ** 2)
        ceilings.append(ankle[:, 1] + drop - socket[:, 1])
    ceiling = np.minimum(*ceilings)
    height = ceiling
    for _ in range(12):
        height = gaussian_filter(np.minimum(height + 0.002, ceiling), 0.03 * fps)
    return height - (height - ceiling).max()


def _leg(
    side: str, hips: Floats, pelvis: Floats, ankle: Floats, foot: Floats, toes: Floats
) -> dict[str, Floats]:
    """One leg's world rotations (T, 4) by joint name, solved to reach the `ankle` positions."""
    top, middle, bottom = (_REST[side + name] for name in ("UpperLeg", "LowerLeg", "Foot"))
    socket = hips + quat.rotate(pelvis, top - _REST["Hips"])
    facing = quat.about(Y, quat.twist(foot, Y))
    knee = middle_joint(
        socket, ankle, length(middle - top), length(bottom - middle), quat.rotate(facing, Z)
    )
    thigh = quat.mul(quat.between(-Y, knee - socket), facing)
    shin = quat.mul(quat.between(knee - socket, ankle - knee), thigh)
    names = ("UpperLeg", "LowerLeg", "Foot", "Toes")
    return dict(zip((side + name for name in names), (thigh, shin, foot, toes), strict=True))


def _arm(side: str, sign: float, chest: Floats, phase: Floats, time: Floats) -> dict[str, Floats]:
    """One arm's world rotations (T, 4) by joint name. It swings against its own side's leg."""
    vigour = 1 + 0.25 * np.sin(0.8 * time + sign)
    shoulder = quat.mul(chest, _euler(0.04 * sign * np.cos(phase), 0.0, -0.06 * sign))
    upper = quat.mul(
        chest, _euler(np.zeros_like(time), 0.06 + 0.3 * vigour * np.cos(phase), -1.42 * sign)
    )
    lower = quat.mul(upper, quat.about(Y, -sign * (0.42 - 0.2 * vigour * np.cos(phase - 0.5))))
    hand = quat.mul(lower, _euler(0.08 * sign * np.cos(phase - 1.0), 0.0, -0.1 * sign))
    names = ("Shoulder", "UpperArm", "LowerArm", "Hand")
    return dict(zip((side + name for name in names), (shoulder, upper, lower, hand), strict=True))
