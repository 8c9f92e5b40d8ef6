"""Detects a performance's beats: which feet support it, when it is in the air, strikes, rests."""

import numpy as np

from ...body.humanoid import Humanoid
from ...body.humanoid.roles import ARM, LEG
from ...motion import Clip
from ...motion.arrays import Bools, Floats, length
from ...motion.filters import close_gaps, derivative, gaussian_filter, runs
from ..beats import LIMBS, Beats, Phase, phases_of
from ..grounding import STOREY, lowest

# In metres and seconds.
_STILL, _SETTLING = 0.25, 0.5  # speeds: a foot is down once it is this still, while this slow
_LOW = 0.12  # above the body's lowest point
_SHORTEST_STANCE = 0.1
_CREEP = 0.12  # a foot that goes farther while down has taken a small step
_AIRBORNE = 0.06

_STRIKE_SPEED = {ARM: 3.5, LEG: 4.5}  # m/s that a hand or foot reaches, from its shoulder or hip
_STRIKE_ONSET = 0.55  # a strike lasts while the limb has this share of that speed
_REST_SPEED = 0.25  # m/s: at rest, every joint is slower than this relative to the root
_MIN_REST_TIME = 0.5  # seconds


def standing(speeds: Floats, heights: Floats, lowest: Floats, fps: float) -> Bools:
    """Which feet (T, 2) are down, by their speeds and heights, and the body's `lowest` (T,)."""
    down, over, near = np.zeros(speeds.shape, bool), heights - lowest[:, None], round(0.1 * fps)
    for side, (own, height) in enumerate(zip(speeds.T, over.T, strict=True)):
        for start, stop in runs(close_gaps((own < _SETTLING) & (height < 2 * _LOW), 0.04 * fps)):
            span, around = (slice(start, stop), side), [start - near - 1, stop + near]
            fallen = lowest[start:stop].mean() - np.take(lowest, around, mode="clip").max()
            down[span] = (
                stop - start >= min(_SHORTEST_STANCE * fps, len(own))
                and speeds[span].min() < _STILL
                and np.median(over[span]) < _LOW
                and not (fallen > _AIRBORNE and stop - start < 0.25 * fps)  # the top of a jump
            )
    return down


def without_creep(down: Bools, feet: Floats, fps: float) -> Bools:
    """`feet` (T, 2, D) are where they are seen."""
    down, half = down.copy(), max(round(0.1 * fps), 1)
    for side, foot in enumerate(gaussian_filter(feet, 0.1 * fps).swapaxes(0, 1)):
        for start, stop in runs(down[:, side]):
            while start < stop - half:
                away = length(foot[start:stop] - foot[min(start + half, stop - 1)])
                away[:half] = 0
                if away[: len(away) - half].max() < _CREEP:
                    break
                step = start + int((away >= _CREEP).argmax())
                down[max(step - half, start) : step + half, side], start = False, step + half
    return down


def detect_beats(clip: Clip, down: Bools) -> Beats:
    """The clip's support phases, strikes and rests, given which feet (T, 2) are on the ground."""
    support = np.array(["loose", "left", "right", "both"])[down @ (1, 2)]
    heights = lowest(clip)
    for start, stop in runs(~down.any(axis=1)):
        support[start:stop][_in_flight(heights, start, stop)] = "none"
    return Beats(phases_of(support.tolist()), _strikes(clip), _rests(clip))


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
