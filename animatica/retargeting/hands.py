"""Hands that meet in the source meet on the target, and those on the floor are on it."""

import numpy as np

from ..body.humanoid import Humanoid
from ..body.humanoid.roles import ARM, SIDES
from ..body.humanoid.t_pose import OUTWARD
from ..motion import Clip, quat
from ..motion.arrays import Floats, length, smoothstep
from ..motion.axes import Y
from ..motion.filters import envelope
from ..solve import ik
from .leaning import lean_on_hands

# As shares of the arm's length.
_PALM = 0.14  # from the wrist
_ELBOW = 0.06  # over the floor that it rests on
_TOUCHING = 0.12
_DOWN, _UP = 0.12, 0.6  # over the floor


def _arms(clip: Clip, body: Humanoid) -> tuple[Floats, Floats, Floats]:
    """Both arms' places and turns, and the middles of the palms (T, 2, 3)."""
    arms = body.limbs(ARM)
    places, turns = clip.world(arms)
    outward = np.array([OUTWARD[side] for side in SIDES]) * _PALM * body.arm_length
    palms = quat.rotate(turns[:, :, 2], quat.rotate(quat.inv(body.t_pose[arms[:, 2]]), outward))
    return places, turns, places[:, :, 2] + palms


def place_hands(clip: Clip, moved: Clip, source: Humanoid, target: Humanoid, floor: float) -> Clip:
    """`floor` is the source's. The target's is at 0."""
    size, scale = target.arm_length, target.arm_length / source.arm_length
    theirs, _, their_palms = _arms(clip, source)
    places, turns, palms = _arms(moved, target)
    heights = (their_palms[..., 1] - floor) * scale
    supporting = smoothstep((_UP - heights / size) / (_UP - _DOWN))
    if supporting.max() > 0.01:
        room = places[:, :, :2, 1].min(axis=2) - _ELBOW * size
        rises = np.maximum(heights - palms[..., 1], -room)
        moved = lean_on_hands(
            moved, target, rises, np.maximum(supporting, smoothstep(-room / (_ELBOW * size)))
        )
        places, turns, palms = _arms(moved, target)
    lifts = envelope(
        np.maximum(np.minimum(heights, 0.02 * size) - palms[..., 1], 0.0), 0.1 * clip.fps
    )

    # The farther apart hands are, the less it matters how far: then the arms keep their directions.
    gap = (their_palms[:, 0] - their_palms[:, 1]) * scale
    nearest = np.minimum(length(gap), length(theirs[:, 0, 2] - theirs[:, 1, 2]) * scale)
    leeway = 2 * np.maximum(nearest - _TOUCHING * size, 0.0)
    miss = gap - palms[:, 0] + palms[:, 1]
    meeting = np.maximum(1 - leeway / np.maximum(length(miss), 1e-9), 0.0)
    meeting = np.minimum(envelope(meeting, 0.08 * clip.fps), 1.0)[:, None]
    frames = np.flatnonzero((meeting > 1e-4)[:, 0] | (lifts > 1e-5).any(axis=1))
    if not len(frames):
        return moved

    moves = np.stack([miss, -miss], axis=1) * meeting[..., None] / 2 + lifts[..., None] * Y
    places, turns = places[frames], turns[frames]
    goals, farthest = places[:, :, 2] + moves[frames], ik.spans(places, 0.7)
    for _ in range(12):  # where an arm is too short, both hands come nearer to the body
        arms = goals - places[:, :, 0]
        beyond = arms * np.maximum(1 - farthest / np.maximum(length(arms), 1e-9), 0.0)[..., None]
        goals -= (0.7 * beyond.sum(axis=1) * meeting[frames])[:, None]
    rotations, chosen = moved.rotations.copy(), (frames[:, None, None], target.limbs(ARM))
    rotations[chosen] = ik.two_bone_ik(rotations[chosen], places, turns, goals, target.hinges(ARM))
    return moved.replace(rotations=rotations)
