"""Finds the brief moves that show in the motion alone: jumps, kicks, punches, waves and so on.

A detector only says where in a clip such a move is. A high leg in a dance is a kick here too, so
it is the clip's label that says whether the move is the one that a user means.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...motion.arrays import GROUND, Bools, length
from ...motion.filters import close_gaps, derivative, gaussian_filter, runs
from .. import states
from ..body import FPS
from .features import ANKLES
from .measures import Measures

# The seconds of wind-up and of recovery that belong to each kind of move.
_MARGINS = {
    states.JUMP: (0.35, 0.35),
    states.KICK: (0.6, 0.65),
    states.PUNCH: (0.3, 0.3),
    states.WAVE: (0.5, 0.5),
    states.BEND: (0.6, 0.6),
    states.TUMBLE: (0.4, 0.4),
}
_BREAK = 0.2 * FPS  # frames: a move that pauses for less is still one move
_BENT, _UPSIDE_DOWN = 0.72, -0.45  # `Measures.uprightness` at tilts of 44° and 117°

_JUMP_FLIGHT = 0.3  # seconds in the air: more than a running step has
_JUMP_RISE = 0.12  # m that the hips rise in a briefer jump, over their height at take-off
_FALLING = -5.0  # m/s² of the hips at the top of a jump: on a ladder or a step they do not fall
_RUN_UP_SPEED, _RUN_UP = 0.6, round(0.5 * FPS)  # m/s, so many frames before take-off
_SQUAT = round(0.25 * FPS)  # frames that a jump with no run-up needs more, at each end

_KICK_HEIGHT, _KICK_REACH = 0.4, 0.5  # m of the foot from the floor, and from under the hips
_SUPPORT_HEIGHT = 0.15  # m: the other foot is lower
_TRAILING = -0.25  # m before the hips: a runner's foot that is farther back is high too

_PUNCH_REACH = 0.46  # m from the shoulder to the wrist over the ground, of an arm of 0.56 m
_PUNCH_LEVEL = 0.2  # m of the wrist above or below the shoulder
_PUNCH_SPEED, _THRUST = 1.0, 4  # m/s at which the wrist leaves the shoulder, within so many frames
_PUNCH_TRAVEL = 1.8  # m/s of the body: a runner's arms swing as fast and as far
_PUNCH_HOLD = round(0.5 * FPS)  # frames: an arm that stays out longer is no longer punching

_WAVE_LIFT = 0.1  # m of the wrist above the elbow
_WAVE_SWING = 0.1  # m/s, on average, of a raised hand from side to side
_WAVE_FRAMES = (round(0.8 * FPS), round(4 * FPS))  # the least, and the most that are used

_LOW_HAND = 0.45  # m: about the knee
_BEND_FRAMES = (0.2 * FPS, 5 * FPS)


@dataclass(frozen=True)
class Event:
    """A move of one of `states.EVENTS`, from frame `start` up to `stop`, with its side."""

    kind: str
    start: int
    stop: int
    side: str = ""


def find_events(measures: Measures) -> list[Event]:
    """All the moves in a clip, each with its wind-up and its recovery."""
    upside_down = close_gaps(measures.uprightness < _UPSIDE_DOWN, _BREAK)
    off_its_feet = runs(close_gaps(measures.uprightness < _BENT, _BREAK))
    tumbles = [run for run in off_its_feet if upside_down[slice(*run)].any()]
    found = [_event(measures, states.TUMBLE, *run) for run in tumbles]
    for detector in (_jumps, _kicks, _punches, _waves, _bends):
        found += [e for e in detector(measures) if not upside_down[e.start : e.stop].any()]
    return found


def _event(measures: Measures, kind: str, start: int, stop: int, side: str = "") -> Event:
    """The event that is seen on these frames, with its margins."""
    wind_up, recovery = (round(seconds * FPS) for seconds in _MARGINS[kind])
    return Event(kind, max(start - wind_up, 0), min(stop + recovery, measures.frames - 1), side)


def _whole_runs(flags: Bools) -> list[tuple[int, int]]:
    """The runs of flagged frames that both begin and end within the clip."""
    return [(start, stop) for start, stop in runs(flags) if start > 0 and stop < len(flags)]


def _jumps(measures: Measures) -> Iterator[Event]:
    heights = measures.joint("Hips")[:, 1]
    accelerations = derivative(derivative(gaussian_filter(heights, 1.0), FPS), FPS)
    for start, stop in _whole_runs(measures.airborne):
        seconds, rise = (stop - start) / FPS, heights[start:stop].max() - heights[start - 1]
        is_ballistic = np.median(accelerations[start:stop]) < _FALLING
        if is_ballistic and (seconds >= _JUMP_FLIGHT or rise > _JUMP_RISE):
            squat = _SQUAT if measures.speeds[max(start - _RUN_UP, 0)] < _RUN_UP_SPEED else 0
            yield _event(measures, states.JUMP, start - squat, stop + squat)


def _kicks(measures: Measures) -> Iterator[Event]:
    reaches = length((measures.pair("Foot") - measures.joint("Hips")[:, None]) * GROUND)
    heights, is_ahead = measures.foot_heights, measures.features[:, ANKLES, 0, 2] > _TRAILING
    is_out = (heights > _KICK_HEIGHT) & (reaches > _KICK_REACH) & is_ahead
    is_out &= heights[:, ::-1] < _SUPPORT_HEIGHT
    for side, flags in zip(states.SIDES, is_out.T, strict=True):
        for run in _whole_runs(close_gaps(flags, _BREAK)):
            yield _event(measures, states.KICK, *run, side)


def _punches(measures: Measures) -> Iterator[Event]:
    arms = measures.pair("Hand") - measures.pair("Arm")
    reaches = length(arms * GROUND)
    is_out = (reaches > _PUNCH_REACH) & (np.abs(arms[..., 1]) < _PUNCH_LEVEL)
    is_out &= ((measures.speeds < _PUNCH_TRAVEL) & (measures.uprightness > _BENT))[:, None]
    speeds = derivative(reaches, FPS)
    for number, side in enumerate(states.SIDES):
        for start, stop in _whole_runs(is_out[:, number]):
            if speeds[max(start - _THRUST, 0) : stop, number].max() > _PUNCH_SPEED:
                yield _event(measures, states.PUNCH, start, min(stop, start + _PUNCH_HOLD), side)


def _waves(measures: Measures) -> Iterator[Event]:
    hands, elbows = measures.pair("Hand"), measures.pair("ForeArm")
    chest = measures.joint("Chest")[:, 1, None]
    is_raised = hands[..., 1] > np.maximum(elbows[..., 1] + _WAVE_LIFT, chest)
    swings = length(derivative((hands - elbows) * GROUND, FPS))
    for number, side in enumerate(states.SIDES):
        for start, stop in runs(close_gaps(is_raised[:, number], _BREAK)):
            is_alone = is_raised[start:stop, 1 - number].mean() < 0.5
            is_swinging = swings[start:stop, number].mean() > _WAVE_SWING
            if is_alone and is_swinging and stop - start > _WAVE_FRAMES[0]:
                yield _event(measures, states.WAVE, start, min(stop, start + _WAVE_FRAMES[1]), side)


def _bends(measures: Measures) -> Iterator[Event]:
    """Each time that the body bends down and comes up again, as in a bow or to pick a thing up."""
    low_hand = measures.pair("Hand")[..., 1].min(axis=1) < _LOW_HAND
    is_down = close_gaps((measures.uprightness < _BENT) | low_hand, _BREAK)
    for start, stop in _whole_runs(is_down):
        if _BEND_FRAMES[0] < stop - start < _BEND_FRAMES[1]:
            yield _event(measures, states.BEND, start, stop)
