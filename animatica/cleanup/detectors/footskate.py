"""Footskate: feet that move while they are down, one at a time or all with a drifting root."""

from collections.abc import Iterator

import numpy as np

from ...motion.arrays import TINY, Floats, cross, dot, length, unit
from ...motion.filters import close_gaps, derivative, dilate, gaussian_filter, median_filter, runs
from ...solve.contacts import FootContacts, stances
from ...solve.foot_lock import FADE_TIME
from ...solve.foot_motion import STILL_SPEED
from ...solve.root_motion import ground_path
from ..defects import VISIBLE_SIZE, Finding
from ..steps import Step, make_step

_CREEP = 0.04  # of the body's speed: feet creep this much in good capture
_MIN_DRIFT_SPEED = 0.02  # m/s beyond that creep
_MIN_DRIFT_TIME = 1.5  # s with a foot down
_MIN_STRAIGHTNESS = 0.8  # net distance over path length: a drift goes one way
_DRIFT_VOTE = 0.45  # of a drift's speed. It is under half, since a foot that rolls hides some slip
_MIN_SLIDE_SPEED, _MIN_SLIDE_TIME = 0.045, 0.12  # m/s, s: with less, a planted foot only settles
_SWIVEL_SHIFT = 0.05  # m that a real foot shifts for each radian that it swivels
_SHUFFLE_RATIO = 4.0  # a foot that lifts a little and comes down again steps this many times as far
_MAX_INTENDED_SHIFT = 0.04  # m: the most that those two excuse
_FLAT_SPEED = 0.08  # m/s of the heel about the ball: a slower foot neither swivels nor rolls,
_MAX_FLAT_SHIFT = 0.035  # and if it goes this many metres meanwhile, nothing excuses it
_LOCK_ALL_SHARE = 1 / 3  # of all stances: if this many slide, every stance is locked


def drift_velocities(feet: FootContacts) -> Floats:
    """The steady slip (T, 3) of whichever foot bears weight, interpolated across other frames."""
    slip, trust = _support_slip(feet)
    frames = np.flatnonzero(trust)
    if len(frames):
        frames = frames[trust[frames] >= min(np.median(trust[frames]), 0.5)]
    if len(frames) < 3:
        return np.zeros(slip.shape)
    steady = median_filter(slip[frames], 0.4 * feet.clip.fps)
    return np.stack([np.interp(np.arange(len(slip)), frames, axis) for axis in steady.T], axis=1)


def _support_slip(feet: FootContacts) -> tuple[Floats, Floats]:
    """The slip (T, 3) of the flattest foot that bears weight, and how far to trust it (T,).

    Trust is 1 for a flat foot and 0 for none. A foot that rolls is in between, since it seems to
    pivot wherever it is slowest, and so hides part of its slip.
    """
    turning = np.where(feet.weight_bearing, feet.turning_speed, np.inf)
    slip = feet.slip[np.arange(len(turning)), turning.argmin(axis=1)]
    return slip, 1 / (1 + (turning.min(axis=1) / STILL_SPEED) ** 2)


def find_root_drift(feet: FootContacts) -> list[Finding]:
    """Long runs of frames on which every foot that is down moves the same way."""
    fps, velocities, findings = feet.clip.fps, drift_velocities(feet), list[Finding]()
    travel = (derivative(ground_path(feet.clip), fps) - feet.treadmill) / feet.legs.size
    creep = np.clip(dot(velocities, travel) / (dot(travel, travel) + TINY), -_CREEP, _CREEP)
    excess = length(velocities - creep[:, None] * travel)
    nearby_peak = dilate(excess, _MIN_DRIFT_TIME * fps)
    threshold = np.maximum(_MIN_DRIFT_SPEED + 0.01 * length(travel), 0.3 * nearby_peak)
    is_fast, taken_until = excess > threshold, 0
    for first, last in runs(close_gaps(is_fast, 0.5 * fps)):
        if last - first < _MIN_DRIFT_TIME * fps:
            continue
        start, stop = _drift_extent(feet, velocities[first:last].mean(axis=0), first, last)
        start = max(start, taken_until)
        if feet.weight_bearing[start:stop].any(axis=1).sum() < _MIN_DRIFT_TIME * fps:
            continue
        drift, down = velocities[start:stop], feet.weight_bearing[start:stop]
        size, mean = float(length(drift.sum(axis=0))) / fps, drift.mean(axis=0)
        is_straight = size * fps > _MIN_STRAIGHTNESS * length(drift).sum()
        is_steady = is_straight and is_fast[start:stop].mean() > 0.5
        # If one foot stays where it is, the other slides, and the root is not to blame.
        all_feet_drift = all(
            np.median(slip[is_down]) > 0.3 * mean @ mean
            for slip, is_down in zip((feet.slip[start:stop] @ mean).T, down.T, strict=True)
            if is_down.any()
        )
        if size > VISIBLE_SIZE["root_drift"] and is_steady and all_feet_drift:
            findings += _drift_findings(feet, start, stop, size)
            taken_until = stop
    return findings


def _drift_extent(feet: FootContacts, velocity: Floats, first: int, last: int) -> tuple[int, int]:
    """The start and stop of a drift at `velocity` (3,) that was seen from `first` to `last`.

    Each frame votes by whether its slip is nearer to that velocity or to none. The drift is the run
    with the most votes in sum (the maximum subarray).
    """
    fps, (slip, trust) = feet.clip.fps, _support_slip(feet)
    reach = round(_MIN_DRIFT_TIME * fps)
    near = slice(max(first - reach, 0), last + reach)
    shares = np.clip(slip[near] @ velocity / (velocity @ velocity + TINY), 0, 1)
    totals = np.concatenate([[0.0], np.cumsum((shares - _DRIFT_VOTE) * trust[near])])
    stop = int((totals - np.minimum.accumulate(totals)).argmax())
    start = stop - int(totals[: stop + 1][::-1].argmin())
    return near.start + start, near.start + stop


def _drift_findings(feet: FootContacts, start: int, stop: int, size: float) -> Iterator[Finding]:
    """The finding for a drift, and one for the sliding that it causes, which needs no fix."""
    clip, floor, lock = feet.clip, round(feet.floor, 4), _lock_with_root_step(feet, start, stop)
    fix = make_step(clip, "stop_drift", [0], start, len(clip), until=stop - 1, floor=floor)
    detail = f"drifting at {size * feet.legs.size * clip.fps / (stop - start) * 100:.0f} cm/s"
    yield Finding("root_drift", (0,), start, stop, size, detail, (fix,), follow_up=lock)
    if slides := [s for s in find_foot_slides(feet) if s.start < stop and start < s.stop]:
        joints = tuple(sorted({joint for slide in slides for joint in slide.joints}))
        span = max(min(s.start for s in slides), start), min(max(s.stop for s in slides), stop)
        largest = max(slide.size for slide in slides)
        yield Finding("foot_slide", joints, *span, largest, "sliding as the root drifts", ())


def find_foot_slides(feet: FootContacts) -> list[Finding]:
    """Feet that slide within a stance. The fixes lock that foot, or all feet if many slide."""
    clip, legs, all_stances = feet.clip, feet.legs, stances(feet.weight_bearing)
    forward = unit(feet.soles[:, :, -1] - feet.soles[:, :, 0])
    swivels = cross(forward, derivative(forward, 1.0))[..., 1]
    slides = [(s, slide) for s in all_stances for slide in _slides_in_stance(feet, swivels, *s)]
    many = len({stance for stance, _ in slides}) >= max(_LOCK_ALL_SHARE * len(all_stances), 2)
    findings, fade = [], round(FADE_TIME * clip.fps)
    for (leg, landing, lift_off), (start, stop, size) in slides:
        first, options = max(landing, start - fade), {"floor": round(feet.floor, 4), "fade": fade}
        if lift_off > stop + 2 * fade:
            options["until"] = stop + fade
        one = make_step(
            clip, "lock_feet", legs.joints[leg], first - fade, lift_off + fade, **options
        )
        fixes: tuple[Step, ...] = (one, _lock_with_root_step(feet, first, lift_off))
        if many:
            fixes = (lock_all_feet_step(feet), *fixes)
        foot = tuple(dict.fromkeys([int(legs.ankles[leg]), int(legs.toes[leg])]))
        findings.append(Finding("foot_slide", foot, start, stop, size, "sliding while down", fixes))
    return findings


def _slides_in_stance(
    feet: FootContacts, swivels: Floats, leg: int, landing: int, lift_off: int
) -> Iterator[tuple[int, int, float]]:
    """The start, stop and distance of each slide. `swivels` (T, L) are yaws in radians a frame."""
    fps = feet.clip.fps
    moving = (
        length(gaussian_filter(feet.slip[landing:lift_off, leg], 0.03 * fps)) > _MIN_SLIDE_SPEED
    )
    for first, last in runs(close_gaps(moving, 0.1 * fps)):
        start, stop = landing + first, landing + last
        path = np.cumsum(feet.slip[start:stop, leg], axis=0) / fps
        # A foot that wobbles and comes back has not slid.
        size = float(min(length(np.ptp(path, axis=0)), 1.5 * length(path[-1])))
        swivel, heights = abs(swivels[start:stop, leg].sum()), feet.clearance[start:stop, leg]
        lift = heights.max() - heights[[0, -1]].max()
        intended = min(_SWIVEL_SHIFT * swivel + _SHUFFLE_RATIO * lift, _MAX_INTENDED_SHIFT)
        is_flat = feet.turning_speed[start:stop, leg] < _FLAT_SPEED
        if length(feet.slip[start:stop, leg][is_flat].sum(axis=0)) / fps > _MAX_FLAT_SHIFT:
            intended = 0.0
        if size > VISIBLE_SIZE["foot_slide"] + intended and stop - start > _MIN_SLIDE_TIME * fps:
            yield start, stop, size


def lock_all_feet_step(feet: FootContacts) -> Step:
    """The step that locks every stance of the clip."""
    return _lock_with_root_step(feet, 0, len(feet.clip))


def _lock_with_root_step(feet: FootContacts, start: int, stop: int) -> Step:
    """The step that locks all feet on these frames, and lets the root's path give way to them."""
    clip, floor, fade = feet.clip, round(feet.floor, 4), round(FADE_TIME * feet.clip.fps)
    joints, span = (0, *feet.legs.joints.ravel()), (start - 3 * fade, stop + 3 * fade)
    return make_step(clip, "lock_feet", joints, *span, floor=floor, fade=fade, carry=True)
