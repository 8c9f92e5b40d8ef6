"""Feet that move while they are down: one at a time, or all along with a drifting root."""

import numpy as np

from ...motion.arrays import TINY, Floats, cross, dot, length, unit
from ...motion.filters import close_gaps, derivative, dilate, gaussian_filter, median_filter, runs
from ...solve.contacts import FootContacts, stances
from ...solve.foot_lock import FADE_TIME
from ...solve.foot_motion import STILL_SPEED
from ...solve.root_motion import ground_path
from ..defects import VISIBLE
from ..steps import Step, step
from .findings import Finding

_DRIFT = 0.02  # metres a second, and on top of that:
_CREEP = 0.04  # of the body's speed, which is what feet creep in good capture
_LASTING = 1.5  # seconds
_SLIP = 0.045  # metres a second: slower than this, a planted foot only settles
_SWIVEL = 0.05  # metres that a real foot shifts for each radian that it swivels
_SHUFFLE = 4.0  # a foot that lifts a little and comes down again steps this many times as far
_MEANT = 0.04  # metres: the most that those two excuse
_MANY = 1 / 3  # of all steps: if this many slide, every step is locked


def drift(ground: FootContacts) -> Floats:
    """The velocity (T, 3) with which whatever foot is down keeps moving."""
    # A foot that lies flat tells best. One that rolls seems to pivot wherever that is slowest.
    speeds = np.where(ground.weight_bearing, ground.turning_speed, np.inf)
    frames = np.flatnonzero(ground.weight_bearing.any(axis=1))
    flattest = speeds[frames].min(axis=1)
    frames = (
        frames[flattest <= max(np.quantile(flattest, 0.5), STILL_SPEED)] if len(frames) else frames
    )
    if len(frames) < 3:
        return np.zeros((len(speeds), 3))
    steady = median_filter(
        ground.slip[frames, speeds[frames].argmin(axis=1)], 0.4 * ground.clip.fps
    )
    return np.stack([np.interp(np.arange(len(speeds)), frames, axis) for axis in steady.T], axis=1)


def find_drift(ground: FootContacts) -> list[Finding]:
    clip, velocities, findings = ground.clip, drift(ground), []
    pace = (derivative(ground_path(clip), clip.fps) - ground.treadmill) / ground.legs.size
    creep = np.clip(dot(velocities, pace) / (dot(pace, pace) + TINY), -_CREEP, _CREEP)
    beyond = length(velocities - creep[:, None] * pace)
    least = np.maximum(_DRIFT + 0.01 * length(pace), 0.3 * dilate(beyond, _LASTING * clip.fps))
    for start, stop in runs(close_gaps(beyond > least, 0.5 * clip.fps)):
        own = velocities[start:stop]
        size = float(length(own.sum(axis=0))) / clip.fps
        straight = size * clip.fps > 0.85 * length(own).sum()
        down, way = ground.weight_bearing[start:stop], own.mean(axis=0)
        lasts = down.any(axis=1).sum() >= _LASTING * clip.fps
        # If one foot stays where it is, the other slides, and the root is not to blame.
        along = (ground.slip[start:stop] @ way).T
        shared = all(
            d.any() and np.median(a[d]) > 0.3 * way @ way
            for a, d in zip(along, down.T, strict=True)
        )
        if size > VISIBLE["root_drift"] and straight and lasts and shared:
            findings += _drifting(ground, start, stop, size)
    return findings


def _drifting(ground: FootContacts, start: int, stop: int, size: float) -> list[Finding]:
    """The drift, and the sliding that it causes, which goes when the drift does."""
    clip, floor = ground.clip, round(ground.floor, 4)
    cure = step(clip, "stop_drift", [0], start, len(clip), until=stop - 1, floor=floor)
    detail = f"drifting at {size * ground.legs.size * clip.fps / (stop - start) * 100:.0f} cm/s"
    found = Finding(
        "root_drift", (0,), start, stop, size, detail, (cure,), then=_locking(ground, start, stop)
    )
    slides = [s for s in find_slides(ground) if s.start < stop and start < s.stop]
    if not slides:
        return [found]
    feet = tuple(sorted({joint for slide in slides for joint in slide.joints}))
    span = max(min(s.start for s in slides), start), min(max(s.stop for s in slides), stop)
    return [
        found,
        Finding(
            "foot_slide", feet, *span, max(s.size for s in slides), "sliding as the root drifts", ()
        ),
    ]


def _locking(ground: FootContacts, start: int, stop: int) -> Step:
    """Of all the feet, with the body's help."""
    clip, fade = ground.clip, round(FADE_TIME * ground.clip.fps)
    joints, floor = (0, *ground.legs.joints.ravel()), round(ground.floor, 4)
    return step(
        clip,
        "lock_feet",
        joints,
        start - 3 * fade,
        stop + 3 * fade,
        floor=floor,
        fade=fade,
        carry=True,
    )


def find_slides(ground: FootContacts) -> list[Finding]:
    clip, legs = ground.clip, ground.legs
    every = stances(ground.weight_bearing)
    along = unit(ground.soles[:, :, -1] - ground.soles[:, :, 0])
    swivels, slides = cross(along, derivative(along, 1.0))[..., 1], []
    for leg, start, stop in every:
        slip = ground.slip[start:stop, leg]
        moving = length(gaussian_filter(slip, 0.03 * clip.fps)) > _SLIP
        for first, last in runs(close_gaps(moving, 0.1 * clip.fps)):
            # A foot that wobbles and comes back has not slid.
            way = np.cumsum(slip[first:last], axis=0) / clip.fps
            size = float(min(length(np.ptp(way, axis=0)), 1.5 * length(way[-1])))
            swivel = abs(swivels[start + first : start + last, leg].sum())
            heights = ground.clearance[start + first : start + last, leg]
            meant = _SWIVEL * swivel + _SHUFFLE * (heights.max() - heights[[0, -1]].max())
            if size > VISIBLE["foot_slide"] + min(meant, _MEANT) and last - first > 0.12 * clip.fps:
                slides.append((leg, start + first, start + last, size, start, stop))
    many = len({(leg, start) for leg, _, _, _, start, _ in slides}) >= max(_MANY * len(every), 2)
    findings, fade = [], round(FADE_TIME * clip.fps)
    for leg, first, last, size, start, stop in slides:
        start = max(start, first - fade)
        until = {"until": last + fade} if stop > last + 2 * fade else {}
        floor = round(ground.floor, 4)
        own = step(
            clip,
            "lock_feet",
            legs.joints[leg],
            start - fade,
            stop + fade,
            floor=floor,
            fade=fade,
            **until,
        )
        cures = (locking_all(ground), own, _locking(ground, start, stop))[not many :]
        foot = tuple(dict.fromkeys([int(legs.joints[leg, 2]), int(legs.toes[leg])]))
        findings.append(Finding("foot_slide", foot, first, last, size, "sliding while down", cures))
    return findings


def locking_all(ground: FootContacts) -> Step:
    return _locking(ground, 0, len(ground.clip))
