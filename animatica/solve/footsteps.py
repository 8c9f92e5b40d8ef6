"""Footsteps: the frames on which a foot comes down, for markers, sounds and matching cycles."""

from dataclasses import dataclass

import numpy as np

from ..body.humanoid import Humanoid
from ..body.humanoid.roles import SIDES
from ..body.legs import Legs, legs_of
from ..errors import AnimaticaError
from ..motion import Clip, loops
from ..motion.arrays import GROUND, Bools, dot, length
from ..motion.filters import derivative, runs
from .contacts import FootContacts, detect_contacts
from .floor import rough_treadmill_velocity
from .foot_motion import NEAR_FLOOR, ON_FLOOR

# m for a person: a foot whose every point stays nearer to where it was has only rocked or pivoted.
_SHORTEST_STEP = 2 * NEAR_FLOOR
_SHORTEST_SWING = 0.12  # s: half of a quick shuffle's, so a shorter one is a break in a stance
_STANCE_SLIP = 0.5  # of the body's speed: a swinging foot is faster than the body


@dataclass(frozen=True)
class Footstep:
    """A foot coming down.

    frame  the first frame on which it is down, counted from 0
    foot   "left" or "right" for a humanoid, and the ankle joint's name for an animal
    joint  the ankle joint's name
    """

    frame: int
    foot: str
    joint: str = ""


def footsteps(clip: Clip) -> list[Footstep]:
    """The clip's footsteps in order, whether it travels or steps in place. Empty without legs.

    A foot that is down from the start takes no step there. In a closed loop each step counts once,
    and one on the seam is on frame 0.
    """
    if len(clip) < 3:
        return []
    try:
        person = Humanoid.find(clip)
    except AnimaticaError:  # the role map does not fit
        return []
    if (legs := legs_of(clip, person)) is None:
        return []
    is_loop = clip.loop or loops.is_closed(clip) or loops.period(clip) == len(clip) - 1
    padded, own_frames = loops.between_rounds(clip.replace(loop=is_loop))
    landed = landings(stepping_contacts(padded, legs))[own_frames]
    joints = [clip.skeleton.names[ankle] for ankle in legs.ankles]
    feet = SIDES if person else joints
    return [
        Footstep(frame, feet[leg], joints[leg])
        for frame, leg in np.argwhere(landed[:-1] if is_loop else landed).tolist()
    ]


def feet_down(clip: Clip, legs: Legs) -> Bools:
    """Whether each foot is down (T, L). A loop's stances carry on across its seam."""
    if len(clip) < 3:  # fewer frames show no stance
        return np.zeros((len(clip), len(legs)), bool)
    padded, own_frames = loops.between_rounds(clip)
    return detect_contacts(padded, legs).down[own_frames]


def stepping_contacts(clip: Clip, legs: Legs) -> FootContacts:
    """`detect_contacts`, which also finds the moving ground under a loosely keyed cycle."""
    feet = detect_contacts(clip, legs)
    if feet.treadmill.any() or np.ptp(clip.root_positions * GROUND, axis=0).max() > legs.length / 2:
        return feet
    treadmill = rough_treadmill_velocity(feet)
    return FootContacts(clip, legs, feet.floor, treadmill) if treadmill.any() else feet


def stance_phases(feet: FootContacts) -> Bools:
    """Whether each foot (T, L) is in its stance: down, or at its lowest as the body passes over it.

    Keyed feet often slide too much to count as down, and a sprinter's are down for too few frames.
    """
    fps, size = feet.clip.fps, feet.legs.size
    body_speeds = length(derivative(feet.clip.root_positions * GROUND, fps) - feet.treadmill) / size
    lowest = np.clip(np.quantile(feet.heights, 0.05, axis=0), 0.0, NEAR_FLOOR)
    is_passed = feet.slip_speed < _STANCE_SLIP * body_speeds[:, None]
    return feet.down | (feet.upright & is_passed & (feet.heights < lowest + ON_FLOOR))


def landings(feet: FootContacts) -> Bools:
    """Whether each foot (T, L) comes down on a frame, after a swing that was a real step.

    In such a swing the foot is lifted, or it moves and keeps up with the body.
    """
    landed, fps = np.zeros(feet.down.shape, bool), feet.clip.fps
    ground = np.outer(np.arange(len(landed)) / fps, feet.treadmill)
    body = (feet.clip.root_positions * GROUND - ground) / feet.legs.size
    for leg, stance in enumerate(stance_phases(feet).T):
        for start, stop in runs(~stance):
            if stop == len(stance) or (start and stop - start < _SHORTEST_SWING * fps):
                continue
            first = max(start - 1, 0)
            swing, travel = feet.soles[first : stop + 1, leg], body[stop] - body[first]
            is_lifted = np.ptp(swing[..., 1].min(axis=1)) > NEAR_FLOOR
            moves = length(swing - swing[-1]).min(axis=1).max() > _SHORTEST_STEP
            keeps_up = dot((swing[-1] - swing[0]).mean(axis=0) - travel, travel) >= 0
            landed[stop, leg] = is_lifted or (moves and keeps_up)
    return landed
