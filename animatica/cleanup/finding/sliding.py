"""Feet that move while they are down: one at a time, or all along with a drifting root."""

from typing import Any

import numpy as np

from ...body.contacts import STILL
from ...body.planting import FADE
from ...body.travel import ground_path
from ...motion.arrays import TINY, Floats, dot, length
from ...motion.filters import closed, median, rate, runs, smooth
from ..defects import VISIBLE
from ..ground import Ground
from ..steps import Step, step
from .findings import Finding

_DRIFT = 0.02  # metres a second, and on top of that:
_CREEP = 0.04  # of the body's speed, which is what feet creep in good capture
_LASTING = 1.5  # seconds
_SLIP = 0.045  # metres a second: slower than this, a planted foot only settles
_MANY = 1 / 3  # of all steps: if this many slide, every step is locked


def drift(ground: Ground) -> Floats:
    """The velocity (T, 3) with which whatever foot is down keeps moving."""
    # A foot that lies flat tells best. One that rolls seems to pivot wherever that is slowest.
    speeds = np.where(ground.down, ground.turning, np.inf)
    frames = np.flatnonzero(ground.down.any(axis=1))
    flattest = speeds[frames].min(axis=1)
    frames = frames[flattest <= max(np.quantile(flattest, 0.5), STILL)] if len(frames) else frames
    if len(frames) < 3:
        return np.zeros((len(speeds), 3))
    steady = median(ground.slip[frames, speeds[frames].argmin(axis=1)], 0.4 * ground.clip.fps)
    return np.stack([np.interp(np.arange(len(speeds)), frames, axis) for axis in steady.T], axis=1)


def find_drift(ground: Ground) -> list[Finding]:
    clip, velocities, findings = ground.clip, drift(ground), []
    pace = (rate(ground_path(clip), clip.fps) - ground.belt) / ground.legs.size
    creep = np.clip(dot(velocities, pace) / (dot(pace, pace) + TINY), -_CREEP, _CREEP)
    beyond = length(velocities - creep[:, None] * pace)
    for start, stop in runs(closed(beyond > _DRIFT + 0.01 * length(pace), 0.5 * clip.fps)):
        own = velocities[start:stop]
        size = float(length(own.sum(axis=0))) / clip.fps
        straight = size * clip.fps > 0.85 * length(own).sum()
        stances = ground.down[start:stop]
        lasts = stances.any(axis=1).sum() >= _LASTING * clip.fps and stances.any(axis=0).all()
        if size > VISIBLE["root_drift"] and straight and lasts:
            cure = step(
                clip,
                "stop_drift",
                [0],
                start,
                len(clip),
                until=stop - 1,
                floor=round(ground.level, 4),
            )
            detail = f"drifting at {size * ground.legs.size * clip.fps / len(own) * 100:.0f} cm/s"
            findings.append(Finding("root_drift", (0,), start, stop, size, detail, (cure,)))
    return findings


def find_slides(ground: Ground) -> list[Finding]:
    clip, legs = ground.clip, ground.legs
    stances = [(leg, *span) for leg, foot in enumerate(ground.down.T) for span in runs(foot)]
    slides = []
    for leg, start, stop in stances:
        slip = ground.slip[start:stop, leg]
        moving = length(smooth(slip, 0.03 * clip.fps)) > _SLIP
        for first, last in runs(closed(moving, 0.1 * clip.fps)):
            size = float(length(slip[first:last].sum(axis=0))) / clip.fps
            if size > VISIBLE["foot_slide"] and last - first > 0.12 * clip.fps:
                slides.append((leg, start + first, start + last, size, start, stop))
    many = len({(leg, start) for leg, _, _, _, start, _ in slides}) >= max(_MANY * len(stances), 2)
    findings, fade = [], round(FADE * clip.fps)
    for leg, first, last, size, start, stop in slides:
        span = max(start, first - fade) - fade, stop + fade
        options: dict[str, Any] = {"floor": round(ground.level, 4), "fade": fade}
        own = step(clip, "lock_feet", legs.joints[leg], *span, **options)
        wide = span[0] - 2 * fade, span[1] + 2 * fade
        both = step(clip, "lock_feet", (0, *legs.joints.ravel()), *wide, **options, carry=True)
        cures = (locking_all(ground), own, both)[not many :]
        foot = tuple(dict.fromkeys([int(legs.joints[leg, 2]), int(legs.toes[leg])]))
        findings.append(Finding("foot_slide", foot, first, last, size, "sliding while down", cures))
    return findings


def locking_all(ground: Ground) -> Step:
    joints, clip = (0, *ground.legs.joints.ravel()), ground.clip
    return step(clip, "lock_feet", joints, 0, len(clip), floor=round(ground.level, 4), carry=True)
