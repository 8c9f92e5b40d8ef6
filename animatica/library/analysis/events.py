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
from .features import ANKLES
from .measures import Measures
from .preparation import FPS

_SIDES = (states.LEFT, states.RIGHT)
_JUMP_FLIGHT = 0.3  # seconds in the air: more than a running step has
_JUMP_RISE = 0.12  # m that the hips rise in a briefer jump, over their height at take-off
_FALLING = -5.0  # m/s² of the hips at the top of a jump: on a ladder or a step they do not fall
_KICK_HEIGHT, _KICK_REACH = 0.4, 0.5  # m of the foot from the floor, and from under the hips
_PUNCH_REACH = 0.46  # m from the shoulder to the wrist over the ground, of an arm of 0.56 m
_PUNCH_SPEED = 1.0  # m/s at which the wrist leaves the shoulder
_PUNCH_TRAVEL = 1.8  # m/s of the body: a runner's arms swing as fast and as far
_WAVE_SWING = 0.1  # m/s, on average, of a raised hand from side to side
_BENT = 0.72  # `Measures.uprightness` at a tilt of 44°


@dataclass(frozen=True)
class Event:
    """A move of one of `states.EVENTS`, from frame `start` up to `stop`, with its side."""

    kind: str
    start: int
    stop: int
    side: str = ""


def find_events(measures: Measures) -> list[Event]:
    """All the moves in a clip, each with its wind-up and its recovery."""
    upside_down = close_gaps(measures.uprightness < -0.45, 0.2 * FPS)
    off_its_feet = runs(close_gaps(measures.uprightness < _BENT, 0.2 * FPS))
    tumbles = [run for run in off_its_feet if upside_down[slice(*run)].any()]
    found = [_event(measures, states.TUMBLE, run, 0.4, 0.4) for run in tumbles]
    for detector in (_jumps, _kicks, _punches, _waves, _bends):
        found += [e for e in detector(measures) if not upside_down[e.start : e.stop].any()]
    return found


def _event(
    measures: Measures, kind: str, run: tuple[int, int], lead: float, tail: float, side: str = ""
) -> Event:
    """The event of a run of frames, with `lead` seconds before it and `tail` after."""
    start, stop = run[0] - round(lead * FPS), run[1] + round(tail * FPS)
    return Event(kind, max(start, 0), min(stop, measures.frames - 1), side)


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
            is_standing_jump = measures.speeds[max(start - round(0.5 * FPS), 0)] < 0.6
            margin = 0.6 if is_standing_jump else 0.35
            yield _event(measures, states.JUMP, (start, stop), margin, margin)


def _kicks(measures: Measures) -> Iterator[Event]:
    reaches = length((measures.pair("Foot") - measures.joint("Hips")[:, None]) * GROUND)
    ahead = measures.features[:, ANKLES, 0, 2] > -0.25  # a runner's trailing foot is high too
    heights = measures.foot_heights
    is_out = (heights > _KICK_HEIGHT) & (reaches > _KICK_REACH) & (heights[:, ::-1] < 0.15) & ahead
    for side, flags in zip(_SIDES, is_out.T, strict=True):
        for run in _whole_runs(close_gaps(flags, 0.2 * FPS)):
            yield _event(measures, states.KICK, run, 0.6, 0.65, side)


def _punches(measures: Measures) -> Iterator[Event]:
    arms = measures.pair("Hand") - measures.pair("Arm")
    reaches = length(arms * GROUND)
    is_out = (reaches > _PUNCH_REACH) & (np.abs(arms[..., 1]) < 0.2)
    is_out &= ((measures.speeds < _PUNCH_TRAVEL) & (measures.uprightness > _BENT))[:, None]
    speeds = derivative(reaches, FPS)
    for number, side in enumerate(_SIDES):
        for start, stop in _whole_runs(is_out[:, number]):
            if speeds[max(start - 4, 0) : stop, number].max() > _PUNCH_SPEED:
                held = min(stop, start + round(0.5 * FPS))
                yield _event(measures, states.PUNCH, (start, held), 0.3, 0.3, side)


def _waves(measures: Measures) -> Iterator[Event]:
    hands, elbows = measures.pair("Hand"), measures.pair("ForeArm")
    is_raised = hands[..., 1] > np.maximum(elbows[..., 1] + 0.1, measures.joint("Chest")[:, 1:2])
    swings = length(derivative((hands - elbows) * GROUND, FPS))
    for number, side in enumerate(_SIDES):
        for start, stop in runs(close_gaps(is_raised[:, number], 0.15 * FPS)):
            is_alone = is_raised[start:stop, 1 - number].mean() < 0.5
            if (
                is_alone
                and stop - start > 0.8 * FPS
                and swings[start:stop, number].mean() > _WAVE_SWING
            ):
                run = start, min(stop, start + round(4 * FPS))
                yield _event(measures, states.WAVE, run, 0.5, 0.5, side)


def _bends(measures: Measures) -> Iterator[Event]:
    """Each time that the body bends down and comes up again, as in a bow or to pick a thing up."""
    low_hand = measures.pair("Hand")[..., 1].min(axis=1) < 0.45
    is_down = close_gaps((measures.uprightness < _BENT) | low_hand, 0.3 * FPS)
    for start, stop in _whole_runs(is_down):
        if 0.2 * FPS < stop - start < 5 * FPS:
            yield _event(measures, states.BEND, (start, stop), 0.6, 0.6)
