"""Foot locking."""

from functools import partial

import numpy as np

from ...motion import Clip, quat
from ...motion.arrays import Bools, Floats, length, smoothstep
from ...motion.axes import Y
from ...motion.filters import close_gaps, dilate, envelope, fade_offset, gaussian_filter
from ...motion.loops import as_cycle
from ...solve import ik
from ...solve.contacts import NEAR_FLOOR, STILL, stances
from ...solve.foot_lock import pivot_steps, plant
from ..ground import Ground
from ..subject import Subject
from .job import Job
from .limbs import named_limbs

_LOWER = 5.0  # a point that is a metre lower is as likely a pivot as one this much slower
_GIVE = 0.01  # metres: no foot is pushed farther than this into the floor
_WOBBLE = 1.1  # radians for each m/s of leeway: a resting foot that turns farther means to
_FARTHEST = 0.35  # metres: a foot that slides farther is left to, unless the body goes along


def lock_feet(
    job: Job,
    floor: float | None = None,
    fade: int = 9,
    carry: bool = False,
    until: int | None = None,
) -> Clip:
    """Hold each foot where it came down. With `carry`, the body's path gives way to the feet.

    After `until`, a foot moves as it did again, but from where it was held.
    """
    ground, clip = job.ground(floor), job.clip
    lock = partial(_locked, job.subject, named_limbs(job, ground.legs.joints), carry)
    if job.stop - job.start == len(clip) and until is None:
        return as_cycle(
            clip, lambda cycle: lock(ground.under(cycle), np.ones(len(cycle), bool), len(cycle))
        )
    locked = lock(ground, job.fading(fade) > 0.999, len(clip) if until is None else max(until, 0))
    # The lock's own fade has all but ended here, and this one makes sure of it.
    weights = job.fading(fade // 3)[:, None]
    return clip.replace(
        rotations=quat.slerp(clip.rotations, locked.rotations, weights),
        root_positions=clip.root_positions
        + (locked.root_positions - clip.root_positions) * weights,
    )


def _locked(
    subject: Subject, chosen: list[int], carry: bool, ground: Ground, frames: Bools, until: int
) -> Clip:
    legs, fps, leeway = ground.legs, ground.clip.fps, _leeway(ground, 1.5 if carry else 0.3)
    down = _widened(ground, leeway) if carry else ground.down
    down = (down | _lying(ground)) & frames[:, None] & np.isin(np.arange(len(legs)), chosen)
    anchors = np.ones(down.shape)
    for leg, start, stop in stances(down) if not carry else ():
        slid = length(np.cumsum(ground.slip[start:stop, leg], axis=0)) / fps
        anchors[start:stop, leg] = np.exp(-np.maximum.accumulate(slid) / 0.01)
        down[start:stop, leg] = slid[: max(until - start, 1)].max() < _FARTHEST
    steady, flat = _steadied(ground, down & (np.arange(len(down)) <= until)[:, None], leeway)
    now = ground.under(steady)
    held = down[..., None] & (flat[..., None] | _pivots(now))

    # A foot that rolls quickly has no point at rest: it keeps that motion, and loses only its slip.
    steps = pivot_steps(now.soles, held)
    rolling = steps - (now.slip[1:] + now.slip[:-1]) / (2 * fps)
    quick = smoothstep((length(rolling) * fps - leeway[1:]) / STILL) * ~(flat[1:] & flat[:-1])
    rolling *= quick[..., None]
    rolling[until:] = steps[until:]
    heights = _heights(
        now.soles[..., 1].min(axis=2), (steps - rolling)[..., 1], down, ground.stands & carry
    )
    lowest = np.minimum(ground.soles[..., 1].min(axis=2), 0.0) - _GIVE
    planted = partial(
        plant,
        legs=legs,
        held=held,
        heights=heights * legs.size + ground.level,
        slides=rolling * legs.size + ground.belt / fps,
        floor=lowest * legs.size + ground.level,
        anchors=anchors,
    )
    locked = planted(steady, carry=carry)

    # A body that kneels or lies must not sink for the sake of its feet.
    before, after = (
        g.depths(subject.frame)[1][:, len(legs) :].max(axis=1)
        for g in (ground, ground.under(locked))
    )
    sunk = np.maximum(after - np.maximum(before, 0.0) - _GIVE / 2, 0.0) * carry
    if not sunk.any():
        return locked
    raised = locked.root_positions + envelope(sunk * legs.size, 0.15 * fps)[:, None] * Y
    return planted(locked.replace(root_positions=raised), carry=False)


def _widened(ground: Ground, leeway: Floats) -> Bools:
    """The stances, with the moments before and after in which the foot is all but at rest."""
    near = dilate(ground.down, ground.clip.fps / 30) & (ground.clearance < NEAR_FLOOR)
    return ground.down | (near & (length(ground.slip) < leeway + 2 * STILL))


def _lying(ground: Ground) -> Bools:
    """Whether each foot (T, L) rests on the floor without carrying the body."""
    slow = length(ground.velocities).min(axis=2) < 1.2 * STILL
    resting = slow & ~ground.upright & (ground.clearance < NEAR_FLOOR)
    fps = ground.clip.fps
    return np.stack(
        [~close_gaps(~close_gaps(foot, 0.1 * fps), 0.15 * fps) for foot in resting.T], axis=1
    )


def _pivots(ground: Ground) -> Bools:
    """Of the soles' points (T, L, P), those that a foot which is not at rest turns about."""
    steady = 0.04 * ground.clip.fps
    speeds = length(ground.velocities - ground.slip[:, :, None])
    costs = gaussian_filter(speeds + ground.soles[..., 1] * _LOWER, steady)
    heel, ball = (half.min(axis=2, keepdims=True) for half in np.split(costs, 2, axis=2))
    halves = np.concatenate([heel < ball, ball <= heel], axis=2)
    return np.repeat(halves, costs.shape[2] // 2, axis=2)


def _leeway(ground: Ground, doubt: float) -> Floats:
    """The speed (T, L) below which a foot's motion is taken for error: more, the more it slips."""
    slips = np.zeros(ground.down.shape)
    for leg, start, stop in stances(ground.down):
        slips[start:stop, leg] = np.median(length(ground.slip[start:stop, leg]))
    return 1.3 * STILL + doubt * dilate(slips, ground.clip.fps / 15)


def _steadied(ground: Ground, down: Bools, leeway: Floats) -> tuple[Clip, Bools]:
    """The clip whose feet do not turn while they are at rest, and when they are (T, L)."""
    clip, ankles = ground.clip, ground.legs.joints[:, 2]
    turns = clip.world(ankles)[1]
    flat = down & (ground.turning < leeway)
    flat = down & np.stack([close_gaps(foot, 0.07 * clip.fps) for foot in flat.T], axis=1)
    changes = np.zeros((*down.shape, 3))
    for leg, start, stop in stances(flat):
        own = turns[start:stop, leg]
        changes[start:stop, leg] = quat.to_rotvec(quat.mul(quat.mean(own), quat.inv(own)))
        flat[start:stop, leg] = (
            length(changes[start:stop, leg]).max() < _WOBBLE * leeway[start, leg]
        )
    for leg, known in enumerate(flat.T):
        changes[:, leg] = fade_offset(changes[:, leg], known, 0.2 * clip.fps)
    rotations = clip.rotations.copy()
    rotations[:, ankles] = ik.turned(rotations[:, ankles], turns, quat.from_rotvec(changes))
    return clip.replace(rotations=rotations), flat


def _heights(lowest: Floats, rising: Floats, down: Bools, on_floor: Bools) -> Floats:
    """Of each foot's lowest point (T, L), without its `rising` from frame to frame (T - 1, L)."""
    level = lowest - np.concatenate([0 * rising[:1], np.cumsum(rising, axis=0)])
    heights = np.full(lowest.shape, np.nan)
    for leg, start, stop in stances(down):
        span = slice(start, stop), leg
        heights[span] = level[span] - np.median(level[span] - lowest[span] * ~on_floor[span])
    return heights
