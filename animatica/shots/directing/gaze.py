"""Look-at: turns the chest, the neck and the head of a finished take towards a target."""

import numpy as np

from ...body.humanoid import Humanoid
from ...motion import Clip, quat
from ...motion.arrays import Bools, Floats, X, Y, Z
from ...motion.filters import fade_weights, gaussian_filter, rate_limited, runs
from ...motion.resample import values_at
from ...notes import FRAMES, Note, miss
from ...solve import ik
from .directions import Look
from .easing import ease_weights

_EASE_TIME = 0.5  # seconds in which the head turns to a target, and back
_MAX_YAW, _MAX_PITCH = np.radians(100), np.radians(75)  # of the face, from the way the chest faced
# Their shares of the yaw and the pitch that are left to turn. The head does the rest.
_CHEST_SHARES, _NECK_SHARES, _ALL = np.array([[0.3, 0.1], [0.4, 0.4], [1.0, 1.0]])
_MAX_TURN_RATE = 7.0  # radians per second, for a target that passes behind the body
_EYES = np.array([0.0, 0.07, 0.08])  # metres from a person's head joint, in the T-pose
_TOLERANCE = np.radians(10)


def looking_at(take: Clip, look: Look, person: Humanoid, size: float, keyed: Bools) -> Clip:
    """The take with its face turned to a look's target, and a miss where that is out of range.

    A joint keeps still near the frames on which it or one that it carries is `keyed` (T, J).
    """
    head, skeleton, fps = person.roles["head"], take.skeleton, take.fps
    targets = values_at(
        look.frames.astype(float), look.positions, np.arange(len(take), dtype=float)
    )
    weights = ease_weights(look.frames, len(take), _EASE_TIME * fps)
    trunk = quat.mul(take.world(person.chest)[1], quat.inv(person.t_pose[person.chest]))
    trunk = quat.about(Y, gaussian_filter(np.unwrap(quat.twist(trunk, Y)), 0.15 * fps))

    def angles(clip: Clip) -> tuple[Floats, Floats]:
        """The yaw and pitch (T, 2) of the face and of the way to the target, from the trunk's."""
        position, rotation = clip.world(head)
        rotation = quat.mul(rotation, quat.inv(person.t_pose[head]))
        sight = targets - position - quat.rotate(rotation, _EYES * size)
        return _yaw_and_pitch(quat.rotate(rotation, Z), trunk), _yaw_and_pitch(sight, trunk)

    own = angles(take)[0]
    shares = [(person.chest, _CHEST_SHARES), (person.roles.get("neck", head), _NECK_SHARES)]
    for joint, share in [*shares, (head, _ALL), (head, _ALL)]:  # turning the head moves its eyes
        face, sight = angles(take)
        in_range = np.clip(sight, [-_MAX_YAW, -_MAX_PITCH], [_MAX_YAW, _MAX_PITCH])
        wanted = own + weights[:, None] * (rate_limited(in_range, _MAX_TURN_RATE / fps) - own)
        is_keyed = keyed[:, skeleton.below(joint)].any(axis=1)
        free = (1 - fade_weights(is_keyed, _EASE_TIME * fps)) * (weights > 0)
        turns = quat.mul(
            quat.mul(trunk, _facing(face + share * free[:, None] * (wanted - face))),
            quat.inv(quat.mul(trunk, _facing(face))),
        )
        rotations = take.rotations.copy()
        rotations[:, joint] = ik.rotated_in_world(rotations[:, joint], take.world(joint)[1], turns)
        take = take.replace(rotations=rotations, resting=take.resting - {skeleton.names[joint]})
    face, sight = angles(take)
    return take.noting(*_misses(np.abs(face - sight).max(axis=1) * (weights == 1)))


def head_rotation(person: Humanoid, direction: Floats, heading: float) -> Floats:
    """The head's local rotation (4,) that looks in a direction, on a body with this heading."""
    wanted = _yaw_and_pitch(direction[None], quat.about(Y, heading))
    facing = _facing(np.clip(wanted, -_MAX_PITCH, _MAX_PITCH))[0]
    head = person.roles["head"]
    parent = person.t_pose[person.skeleton.parents[head]]
    return quat.mul(quat.inv(parent), quat.mul(facing, person.t_pose[head]))


def _yaw_and_pitch(directions: Floats, trunk: Floats) -> Floats:
    """The angles (T, 2) of directions (T, 3) to the left and up, from a trunk's rotations."""
    x, y, z = quat.rotate(quat.inv(trunk), directions).T
    return np.column_stack([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))])


def _facing(angles: Floats) -> Floats:
    """The rotations (T, 4) that turn +Z by a yaw and a pitch (T, 2), with no roll."""
    return quat.mul(quat.about(Y, angles[:, 0]), quat.about(X, -angles[:, 1]))


def _misses(errors: Floats) -> list[Note]:
    if errors.max() <= _TOLERANCE:
        return []
    degrees = float(np.degrees(errors.max()))
    text = f"The head cannot turn to its look-at target on {FRAMES}, by up to {degrees:.0f}°"
    frames = runs(errors > _TOLERANCE)
    return [miss("look_missed", text, frames=frames, figures={"angle_deg": degrees})]
