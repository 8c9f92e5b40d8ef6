"""The hands of a finished take: turned and closed for their grips, and kept above tables."""

from collections.abc import Sequence

import numpy as np

from ...body.actor import Actor
from ...body.humanoid.hands import straight_rotations
from ...body.humanoid.roles import SIDES
from ...body.humanoid.t_pose import OUTWARD
from ...motion import Clip, quat
from ...motion.arrays import Bools, Floats, Y, dot, length, smoothstep, unit
from ...motion.filters import envelope
from ...motion.resample import rotations_at, values_at
from ...notes import FRAMES, Note, warning
from ...retargeting.styling import with_relaxed_fingers
from ...solve import ik
from ...synthesis.blocking.obstacles import Obstacle
from .easing import ease_weights, frames_away
from .grips import Hold, closed_fingers

# In seconds, before a grip and after it:
_TURN_TIME = 0.5  # in which the hand turns to the object
_OPEN_TIME, _CLOSE_TIME = 0.5, 0.15  # in which the fingers open, and close again round it
_OPENING = 0.85  # the share of their curl that reaching fingers lose
_MOST_WRIST_BEND = 85.0  # degrees
_FOREARM_TWIST = 0.6  # the forearm's share of a hand's twist
# For a person, in metres:
_MAX_CORRECTION = 0.3  # a wrist that an engine left farther from its grip is not pulled there
_HAND_MARGIN = 0.025  # from a hand's joints to an obstacle
_HIGHEST_LIFT = 0.35  # a hand that is lower beside an obstacle is not lifted over it
_LIFT_TIME = 0.13  # seconds: half of the time in which a hand rises to clear an edge


def with_hands_placed(
    take: Clip, holds: Sequence[Hold], obstacles: Sequence[Obstacle], actor: Actor, keyed: Bools
) -> Clip:
    """The take with each hold met, and with its hands over the obstacles that they pass.

    A hand is not lifted on the frames on which another constraint has `keyed` (T, J) it.
    """
    for side in SIDES:
        own = [hold for hold in holds if hold.grip.side == side]
        for hold in own:
            take = _gripping(_with_hand_turned(take, hold, actor), hold, actor)
        if own or obstacles:
            take = _with_wrist_placed(take, side, own, obstacles, actor, keyed)
    return take.noting(*(note for hold in holds for note in _bent_wrist(take, hold, actor)))


def _bent_wrist(take: Clip, hold: Hold, actor: Actor) -> list[Note]:
    """A warning if a hold bends a wrist farther than a person's goes."""
    assert actor.person
    frames = hold.grip.frames[(hold.grip.frames >= 0) & (hold.grip.frames < len(take))]
    positions, rotations = take.world(actor.arm(hold.grip.side)[0][1:])
    from_t_pose = quat.mul(rotations[frames, 1], quat.inv(actor.person.t_pose[hold.joint]))
    forearms = unit(positions[frames, 1] - positions[frames, 0])
    cosine = dot(quat.rotate(from_t_pose, OUTWARD[hold.grip.side]), forearms).min(initial=1.0)
    if (degrees := float(np.degrees(np.arccos(max(cosine, -1.0))))) < _MOST_WRIST_BEND:
        return []
    text = (
        f"The {hold.grip.side} wrist bends by {degrees:.0f}° for its grip on {FRAMES}; "
        "turn the object, or put a mark on its other side"
    )
    return [warning("wrist_bent", text, frames=frames[:1], figures={"angle_deg": degrees})]


def _with_hand_turned(take: Clip, hold: Hold, actor: Actor) -> Clip:
    """The take with a hand easing into its hold's rotation. The forearm shares the twist."""
    _, elbow, wrist = actor.arm(hold.grip.side)[0]
    frames, rotations = np.arange(len(take), dtype=float), take.rotations.copy()
    weights = ease_weights(hold.grip.frames, len(take), _TURN_TIME * take.fps)
    wanted = rotations_at(hold.grip.frames.astype(float), hold.rotations, frames)
    positions, world = take.world([elbow, wrist])
    # One sign throughout, so that a turn of about half a circle does not change its way round.
    turns = quat.continuous(quat.mul(wanted, quat.inv(world[:, 1])))
    turns = turns * np.sign(turns[weights.argmax(), 3] or 1.0)
    turns = unit(quat.IDENTITY + weights[:, None] * (turns - quat.IDENTITY))
    forearm = unit(positions[:, 1] - positions[:, 0])
    angles = 2 * np.arctan2((turns[:, :3] * forearm).sum(axis=1), turns[:, 3])
    twists = quat.about(forearm, _FOREARM_TWIST * angles)
    rotations[:, elbow] = ik.rotated_in_world(rotations[:, elbow], world[:, 0], twists)
    twisted, rest = quat.mul(twists, world[:, 1]), quat.mul(turns, quat.inv(twists))
    rotations[:, wrist] = ik.rotated_in_world(rotations[:, wrist], twisted, rest)
    return take.replace(rotations=rotations, resting=_resting_without(take, [elbow, wrist]))


def _gripping(take: Clip, hold: Hold, actor: Actor) -> Clip:
    """The take with a hand's fingers opening as it nears its object, and closing round it."""
    assert actor.person
    person, grip = actor.person, hold.grip
    joints, closed = closed_fingers(person, grip, actor.size)
    if not len(joints):
        return take
    seconds = frames_away(grip.frames, len(take)) / take.fps
    if grip.carries:
        seconds[max(grip.frames[-1], 0) :] = 0.0
    relaxed = with_relaxed_fingers(take, person, dict.fromkeys(SIDES, np.zeros(len(take))))
    opening = 1 - smoothstep((seconds - _CLOSE_TIME) / _OPEN_TIME)
    opened = quat.slerp(
        relaxed.rotations[:, joints],
        quat.slerp(closed, straight_rotations(person, joints), _OPENING),
        opening[:, None],
    )
    rotations = take.rotations.copy()
    rotations[:, joints] = quat.slerp(closed, opened, smoothstep(seconds / _CLOSE_TIME)[:, None])
    return take.replace(rotations=rotations, resting=_resting_without(take, joints.tolist()))


def _with_wrist_placed(
    take: Clip,
    side: str,
    holds: Sequence[Hold],
    obstacles: Sequence[Obstacle],
    actor: Actor,
    keyed: Bools,
) -> Clip:
    """The take with a wrist exactly on its holds, and lifted wherever its hand would hit a top."""
    (arm, hinge), fps, frames = actor.arm(side), take.fps, np.arange(len(take), dtype=float)
    positions, world = take.world(arm)
    shifts, fixed = np.zeros((len(take), 3)), np.flatnonzero(keyed[:, arm].any(axis=1))
    for hold in holds:
        keys = hold.grip.frames
        nearest = np.clip(np.clip(frames, keys[0], keys[-1]), 0, len(take) - 1).astype(int)
        errors = values_at(keys.astype(float), hold.wrists, frames) - positions[nearest, 2]
        weights = ease_weights(keys, len(take), _TURN_TIME * fps)
        if length(errors).max() < _MAX_CORRECTION * actor.size:
            shifts += weights[:, None] * errors
    hand = take.positions(take.skeleton.below(arm[2])) + shifts[:, None]
    needed = _depths_under_tops(hand, obstacles, actor.size)
    lifts = envelope(needed, _LIFT_TIME * fps)
    if len(fixed):  # towards those frames the lift fades, but only as far as the obstacle allows
        away = frames_away(fixed, len(take))
        lifts = np.maximum(lifts * smoothstep(away / (_LIFT_TIME * fps)), needed * (away > 0))
    shifts += lifts[:, None] * Y
    moved, rotations = length(shifts) > 1e-6, take.rotations.copy()
    bent = ik.two_bone_ik(rotations[:, arm], positions, world, positions[:, 2] + shifts, hinge)
    rotations[:, arm] = np.where(moved[:, None, None], bent, rotations[:, arm])
    return (
        take.replace(rotations=rotations, resting=_resting_without(take, arm))
        if moved.any()
        else take
    )


def _depths_under_tops(hand: Floats, obstacles: Sequence[Obstacle], size: float) -> Floats:
    """How far (T,) a hand's joints (T, K, 3) must rise, to pass over obstacles that they are in."""
    depths, margin = np.zeros(len(hand)), _HAND_MARGIN * size
    for obstacle in obstacles:
        under = obstacle.top + margin - hand[..., 1]
        is_in = (obstacle.distances(hand) < margin) & (hand[..., 1] > obstacle.bottom - margin)
        depths = np.maximum(depths, (under * (is_in & (under < _HIGHEST_LIFT * size))).max(axis=1))
    return depths


def _resting_without(take: Clip, joints: list[int]) -> frozenset[str]:
    """The take's resting joints, without these, which now move."""
    return take.resting - {take.skeleton.names[joint] for joint in joints}
