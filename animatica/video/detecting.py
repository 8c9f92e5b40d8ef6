"""Finds the beats of a performance."""

import numpy as np

from ..body.humanoid import Humanoid
from ..body.humanoid.roles import ARM, LEG
from ..motion import Clip
from ..motion.arrays import Bools, Floats, length
from ..motion.filters import close_gaps, derivative, gaussian_filter, runs
from .beats import LIMBS, Beats, Phase, phases_of
from .grounding import STOREY, lowest

# In metres and seconds.
_STILL, _SETTLING = 0.25, 0.5  # speeds: a foot is down once it is this still, while this slow
_LOW = 0.12  # above the body's lowest point
_SHORTEST_STANCE = 0.1
_CREEP = 0.12  # a foot that goes farther while down has taken a small step
_AIRBORNE = 0.06
_STRIKE = {ARM: 3.5, LEG: 4.5}  # speeds from the hips
_REST = 0.25, 0.5  # a speed, and for how long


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


def detect(clip: Clip, down: Bools) -> Beats:
    names = np.array(["loose", "left", "right", "both"])[down @ (1, 2)]
    heights, grounded = lowest(clip), down.any(axis=1)
    for start, stop in runs(~grounded):
        ends = [frame for frame in (start - 1, stop) if 0 <= frame < len(clip)]
        own = heights[start:stop]
        before, after = heights[max(start - 1, 0)], heights[min(stop, len(clip) - 1)]
        if abs(after - before) > STOREY:
            left = np.logical_or.accumulate(np.abs(own - before) > _AIRBORNE / 2) | (not start)
            far = np.logical_or.accumulate(np.abs(own - after)[::-1] > 2 * _AIRBORNE)[::-1]
            names[start:stop][left & (far | (stop == len(clip)))] = "none"
            continue
        floor = np.interp(np.arange(start, stop), ends, heights[ends]) if ends else heights.min()
        over = own - floor
        for first, last in runs(over > _AIRBORNE / 4):
            if over[first:last].max() > _AIRBORNE:
                names[start + first : start + last] = "none"
    return Beats(phases_of(names.tolist()), _strikes(clip), _rests(clip))


def _strikes(clip: Clip) -> tuple[Phase, ...]:
    """A fast move that ends with a hand stretched out, or a foot raised."""
    person, found = Humanoid.of(clip), []
    for name, limb in zip(LIMBS, [*person.limbs(ARM), *person.limbs(LEG)], strict=True):
        places, parts = clip.positions(limb[:3]), ARM if "Hand" in name else LEG
        reach = places[:, 2] - places[:, 0]
        full = length(np.diff(places[0], axis=0)).sum()
        out = (length(reach) > 0.8 * full) & (reach[:, 1] > -0.6 * full)
        speeds = length(derivative(reach, clip.fps)) / _STRIKE[parts]
        for start, stop in runs(close_gaps(speeds > 0.55, 0.1 * clip.fps)):
            if speeds[start:stop].max() > 1 and out[start:stop].any():
                found.append((start, stop, name))
    return tuple(sorted(found))


def _rests(clip: Clip) -> tuple[Phase, ...]:
    places = clip.positions()
    speeds = length(
        derivative(gaussian_filter(places - places[:, :1], 0.1 * clip.fps), clip.fps)
    ).max(axis=1)
    spells = runs(speeds < _REST[0])
    return tuple((a, b, "own") for a, b in spells if b - a >= _REST[1] * clip.fps)
