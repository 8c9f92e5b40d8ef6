"""Detects a performance's beats: which feet support it, when it is in the air, strikes, rests."""

import numpy as np

from ...body.humanoid import Humanoid
from ...body.humanoid.roles import ARM, LEG
from ...motion import Clip
from ...motion.arrays import Bools, Floats, Y, length
from ...motion.filters import close_gaps, derivative, gaussian_filter, runs
from ...solve.contacts import RestLimits, resting_points, split_drifting_stances, stances
from ..beats import LIMBS, Beats, Phase, phases_from_labels
from .grounding import STOREY, lowest_heights

# In metres and seconds.
_REST_LIMITS = RestLimits(touch_speed=0.25, settle_speed=0.5, height=0.12, perch_time=np.inf)
_SHORTEST_STANCE = 0.1
_CREEP = 0.12  # a foot that goes farther while down has taken a small step
_AIRBORNE = 0.06

_STRIKE_SPEED = {ARM: 3.5, LEG: 4.5}  # m/s that a hand or foot reaches, from its shoulder or hip
_STRIKE_ONSET = 0.55  # a strike lasts while the limb has this share of that speed
_REST_SPEED = 0.25  # m/s: at rest, every joint is slower than this relative to the root
_MIN_REST_TIME = 0.5  # seconds


def standing(speeds: Floats, feet: Floats, lowest: Floats, fps: float) -> Bools:
    """Which feet (T, 2) are down, by their landmarks' speeds (T, 2) and heights (T, 2).

    There is no floor yet, so heights count from the body's `lowest` point (T,).
    """
    positions = (feet - lowest[:, None])[..., None, None] * Y
    down = resting_points(positions, speeds[..., None], fps, _REST_LIMITS)[..., 0]
    down, margin = close_gaps(down, 0.04 * fps), round(0.1 * fps)
    for side, start, stop in stances(down):
        around = np.take(lowest, [start - margin - 1, stop + margin], mode="clip")
        is_raised = lowest[start:stop].mean() - around.max() > _AIRBORNE
        top_of_a_jump = is_raised and stop - start < 0.25 * fps
        if top_of_a_jump or stop - start < min(_SHORTEST_STANCE * fps, len(down)):
            down[start:stop, side] = False
    return down


def without_creep(down: Bools, feet: Floats, fps: float) -> Bools:
    """`down` (T, 2), with a small step wherever a foot (T, 2, D) is seen to move on while down."""
    half_step, positions = max(round(0.1 * fps), 1), gaussian_filter(feet, 0.1 * fps)
    return split_drifting_stances(down, positions, _CREEP, half_step, settle=half_step)


def detect_beats(clip: Clip, down: Bools) -> Beats:
    """The clip's support phases, strikes and rests, given which feet (T, 2) are on the ground."""
    support = np.array(["loose", "left", "right", "both"])[down @ (1, 2)]
    heights = lowest_heights(clip)
    for start, stop in runs(~down.any(axis=1)):
        support[start:stop][_in_flight(heights, start, stop)] = "none"
    return Beats(phases_from_labels(support.tolist()), _strikes(clip), _rests(clip))


def _in_flight(heights: Floats, start: int, stop: int) -> Bools:
    """Which of the frames from `start` to `stop`, on which no foot is down, are in the air.

    `heights` (T,) are those of the body's lowest point through the whole clip, in metres.
    """
    frames, between = len(heights), heights[start:stop]
    before, after = heights[max(start - 1, 0)], heights[min(stop, frames - 1)]
    if abs(after - before) > STOREY:  # a jump to another level
        taken_off = np.logical_or.accumulate(np.abs(between - before) > _AIRBORNE / 2)
        not_landed = np.logical_or.accumulate(np.abs(between - after)[::-1] > 2 * _AIRBORNE)[::-1]
        return (taken_off | (start == 0)) & (not_landed | (stop == frames))
    ends = [frame for frame in (start - 1, stop) if 0 <= frame < frames]
    floor = np.interp(np.arange(start, stop), ends, heights[ends]) if ends else heights.min()
    clearance, flying = between - floor, np.zeros(stop - start, bool)
    for first, last in runs(clearance > _AIRBORNE / 4):
        flying[first:last] = clearance[first:last].max() > _AIRBORNE
    return flying


def _strikes(clip: Clip) -> tuple[Phase, ...]:
    """The punches and kicks: fast moves in which a limb is stretched out and not hanging down."""
    person, strikes = Humanoid.of(clip), []
    for name, limb in zip(LIMBS, [*person.limbs(ARM), *person.limbs(LEG)], strict=True):
        positions = clip.positions(limb[:3])
        reach = positions[:, 2] - positions[:, 0]
        limb_length = length(np.diff(positions[0], axis=0)).sum()
        extended = (length(reach) > 0.8 * limb_length) & (reach[:, 1] > -0.6 * limb_length)
        speeds = length(derivative(reach, clip.fps)) / _STRIKE_SPEED[ARM if "Hand" in name else LEG]
        for start, stop in runs(close_gaps(speeds > _STRIKE_ONSET, 0.1 * clip.fps)):
            if speeds[start:stop].max() > 1 and extended[start:stop].any():
                strikes.append((start, stop, name))
    return tuple(sorted(strikes))


def _rests(clip: Clip) -> tuple[Phase, ...]:
    """The phases in which the body holds a pose, each labelled "own" so that the pose is kept."""
    positions = clip.positions()
    from_root = gaussian_filter(positions - positions[:, :1], 0.1 * clip.fps)
    still = length(derivative(from_root, clip.fps)).max(axis=1) < _REST_SPEED
    return tuple((a, b, "own") for a, b in runs(still) if b - a >= _MIN_REST_TIME * clip.fps)
