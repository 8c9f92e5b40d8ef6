"""Detects a performance's beats from its motion: foot support, jumps, strikes and held poses."""

import numpy as np

from ...body.humanoid import Humanoid
from ...body.humanoid.roles import ARM, LEG
from ...body.legs import human_legs
from ...motion import Clip
from ...motion.arrays import Bools, Floats, length
from ...motion.filters import close_gaps, derivative, gaussian_filter, runs
from ...solve.contacts import split_drifting_stances, stances
from ..beats import LIMBS, Beats, Phase, phases_from_labels
from .grounding import MIN_LEVEL_CHANGE, lowest_heights

_FLICKER = 0.04  # seconds: a shorter break in a stance is noise
_MIN_STANCE_TIME = 0.06  # seconds
_MAX_DRIFT = 0.12  # metres: a foot that moves farther while it is down has taken a small step
_MIN_JUMP_HEIGHT = 0.06  # metres that the lowest point must rise for the body to count as airborne
_STRIKE_SPEED = {ARM: 3.5, LEG: 4.5}  # m/s that a hand or foot must reach, relative to its limb
_STRIKE_ONSET = 0.55  # a strike lasts while the limb exceeds this fraction of that speed
_REST_SPEED = 0.25  # m/s: at rest, every joint is slower than this relative to the root
_MIN_REST_TIME = 0.5  # seconds


def feet_down(log_odds: Floats, fps: float) -> Bools:
    """Which feet (T, 2) are on the ground, given the log odds (T, 2, 2) of heel and ball."""
    down = close_gaps(log_odds.max(axis=2) > 0, _FLICKER * fps)
    for side, start, stop in stances(down):
        if stop - start < min(_MIN_STANCE_TIME * fps, len(down)):
            down[start:stop, side] = False
    return down


def _with_missed_steps(down: Bools, feet: Floats, fps: float) -> Bools:
    """`down` (T, 2), with a brief lift wherever the positions (T, 2, D) show a foot drifting."""
    half_step, positions = max(round(0.1 * fps), 1), gaussian_filter(feet, 0.1 * fps)
    return split_drifting_stances(down, positions, _MAX_DRIFT, half_step, settle=half_step)


def detect_beats(clip: Clip, down: Bools) -> Beats:
    """The clip's support phases, strikes and rests, given which feet (T, 2) are on the ground."""
    person = Humanoid.of(clip)
    down = _with_missed_steps(down, clip.positions(human_legs(person).toes), clip.fps)
    left, right = down.T
    support = np.select([left & right, left, right], ["both", "left", "right"], "loose")
    heights = lowest_heights(clip, person)
    for start, stop in runs(~down.any(axis=1)):
        support[start:stop][_airborne_frames(heights, start, stop)] = "none"
    strikes = _detect_strikes(clip, person)
    return Beats(phases_from_labels(support.tolist()), strikes, _detect_rests(clip))


def _airborne_frames(heights: Floats, start: int, stop: int) -> Bools:
    """Which of the frames from `start` to `stop`, on which no foot is down, are in the air.

    `heights` (T,) are those of the body's lowest point through the whole clip, in metres.
    """
    frames, between = len(heights), heights[start:stop]
    before, after = heights[max(start - 1, 0)], heights[min(stop, frames - 1)]
    if abs(after - before) > MIN_LEVEL_CHANGE:  # a jump to another level
        taken_off = np.logical_or.accumulate(np.abs(between - before) > _MIN_JUMP_HEIGHT / 2)
        off_landing = np.abs(between - after) > 2 * _MIN_JUMP_HEIGHT
        not_landed = np.logical_or.accumulate(off_landing[::-1])[::-1]
        return (taken_off | (start == 0)) & (not_landed | (stop == frames))
    ends = [frame for frame in (start - 1, stop) if 0 <= frame < frames]
    floor = np.interp(np.arange(start, stop), ends, heights[ends]) if ends else heights.min()
    clearance, airborne = between - floor, np.zeros(stop - start, bool)
    for first, last in runs(clearance > _MIN_JUMP_HEIGHT / 4):
        airborne[first:last] = clearance[first:last].max() > _MIN_JUMP_HEIGHT
    return airborne


def _detect_strikes(clip: Clip, person: Humanoid) -> tuple[Phase, ...]:
    """The punches and kicks: fast moves in which a limb is stretched out and not hanging down."""
    strikes = []
    for name, limb in zip(LIMBS, [*person.limbs(ARM), *person.limbs(LEG)], strict=True):
        positions = clip.positions(limb)
        reach = positions[:, 2] - positions[:, 0]
        limb_length = length(np.diff(positions[0], axis=0)).sum()
        extended = (length(reach) > 0.8 * limb_length) & (reach[:, 1] > -0.6 * limb_length)
        speeds = length(derivative(reach, clip.fps)) / _STRIKE_SPEED[ARM if "Hand" in name else LEG]
        for start, stop in runs(close_gaps(speeds > _STRIKE_ONSET, 0.1 * clip.fps)):
            if speeds[start:stop].max() > 1 and extended[start:stop].any():
                strikes.append((start, stop, name))
    return tuple(sorted(strikes))


def _detect_rests(clip: Clip) -> tuple[Phase, ...]:
    """The phases in which the body holds a pose, each labelled "own" so that the pose is kept."""
    positions = clip.positions()
    from_root = gaussian_filter(positions - positions[:, :1], 0.1 * clip.fps)
    still = length(derivative(from_root, clip.fps)).max(axis=1) < _REST_SPEED
    return tuple((a, b, "own") for a, b in runs(still) if b - a >= _MIN_REST_TIME * clip.fps)
