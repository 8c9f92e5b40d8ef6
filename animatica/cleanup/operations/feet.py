"""Foot locking."""

import numpy as np

from ...body import ik
from ...body.contacts import STILL
from ...body.planting import pivot_steps, plant
from ...motion import Clip, quat
from ...motion.arrays import Bools, Floats, length, smoothstep
from ...motion.cycles import as_cycle
from ...motion.filters import bridge, closed, runs, smooth
from ..ground import Ground
from .job import Job
from .limbs import named_limbs

_LOWER = 5.0  # a point that is a metre lower is as likely a pivot as one this much slower
_GIVE = 0.01  # metres: no foot is pushed farther than this into the floor
_WOBBLE = np.radians(12)  # a resting foot that turns farther does so on purpose
_FARTHEST = 0.35  # metres: a foot that slides farther is left to, unless the body goes along


def lock_feet(job: Job, floor: float | None = None, fade: int = 9, carry: bool = False) -> Clip:
    """Hold each foot where it came down. With `carry`, the body's path gives way to the feet."""
    ground = job.ground(floor)
    chosen = named_limbs(job, ground.legs.joints)
    if job.stop - job.start == len(job.clip):
        return as_cycle(
            job.clip,
            lambda clip: _locked(ground.under(clip), chosen, np.ones(len(clip), bool), carry),
        )
    weights = job.fading(fade)
    locked, clip = _locked(ground, chosen, weights > 0.999, carry), job.clip
    # The lock's own fade has all but ended here, and this one makes sure of it.
    weights = job.fading(fade // 3)[:, None]
    return clip.replace(
        rotations=quat.slerp(clip.rotations, locked.rotations, weights),
        root_positions=clip.root_positions
        + (locked.root_positions - clip.root_positions) * weights,
    )


def _locked(ground: Ground, chosen: list[int], frames: Bools, carry: bool) -> Clip:
    legs, fps = ground.legs, ground.clip.fps
    down = ground.down & frames[:, None] & np.isin(np.arange(len(legs)), chosen)
    anchors = np.ones(down.shape)
    for leg, start, stop in _stances(down) if not carry else ():
        slid = length(np.cumsum(ground.slip[start:stop, leg], axis=0)) / fps
        anchors[start:stop, leg] = np.exp(-np.maximum.accumulate(slid) / 0.01)
        down[start:stop, leg] = slid.max() < _FARTHEST
    steady, flat = _steadied(ground, down)
    now = ground.under(steady)
    held = down[..., None] & (flat[..., None] | _pivots(now))
    # A foot that rolls quickly has no point at rest: it keeps that motion, and loses only its slip.
    steps = pivot_steps(now.soles, held)
    rolling = steps - (now.slip[1:] + now.slip[:-1]) / (2 * fps)
    rolling *= (
        smoothstep((length(rolling) * fps - _leeway(ground)[1:]) / STILL)[..., None]
        * ~(flat[1:] & flat[:-1])[..., None]
    )
    heights = _heights(now.soles[..., 1].min(axis=2), (steps - rolling)[..., 1], down, carry)
    slides = rolling * legs.size + ground.belt / fps
    heights = heights * legs.size + ground.level
    floor = np.minimum(ground.soles[..., 1].min(axis=2), 0.0) * legs.size + ground.level
    return plant(
        steady,
        legs,
        held,
        heights,
        slides=slides,
        floor=floor - _GIVE * legs.size,
        carry=carry,
        anchors=anchors,
    )


def _stances(down: Bools) -> list[tuple[int, int, int]]:
    return [(leg, *span) for leg, foot in enumerate(down.T) for span in runs(foot)]


def _pivots(ground: Ground) -> Bools:
    """Of the soles' points (T, L, P), those that a foot which is not at rest turns about."""
    steady = 0.04 * ground.clip.fps
    speeds = length(ground.velocities - ground.slip[:, :, None])
    costs = smooth(speeds + ground.soles[..., 1] * _LOWER, steady)
    heel, ball = (half.min(axis=2, keepdims=True) for half in np.split(costs, 2, axis=2))
    halves = np.concatenate([heel < ball, ball <= heel], axis=2)
    return np.repeat(halves, costs.shape[2] // 2, axis=2)


def _leeway(ground: Ground) -> Floats:
    """The speed (T, L) below which a foot's motion is taken for error: more, the more it slips."""
    return 1.3 * STILL + smooth(length(ground.slip) * ground.down, 0.05 * ground.clip.fps)


def _steadied(ground: Ground, down: Bools) -> tuple[Clip, Bools]:
    """The clip whose feet do not turn while they are at rest, and when they are (T, L)."""
    clip, ankles = ground.clip, ground.legs.joints[:, 2]
    turns = clip.world(ankles)[1]
    flat = down & (ground.turning < _leeway(ground))
    flat = down & np.stack([closed(foot, 0.07 * clip.fps) for foot in flat.T], axis=1)
    changes = np.zeros((*down.shape, 3))
    for leg, start, stop in _stances(flat):
        own = turns[start:stop, leg]
        changes[start:stop, leg] = quat.to_rotvec(quat.mul(quat.mean(own), quat.inv(own)))
        flat[start:stop, leg] = length(changes[start:stop, leg]).max() < _WOBBLE
    for leg, known in enumerate(flat.T):
        changes[:, leg] = bridge(changes[:, leg], known, 0.2 * clip.fps)
    rotations = clip.rotations.copy()
    rotations[:, ankles] = ik.turned(rotations[:, ankles], turns, quat.from_rotvec(changes))
    return clip.replace(rotations=rotations), flat


def _heights(lowest: Floats, rising: Floats, down: Bools, on_floor: bool) -> Floats:
    """Of each foot's lowest point (T, L), without its `rising` from frame to frame (T - 1, L)."""
    level = lowest - np.concatenate([0 * rising[:1], np.cumsum(rising, axis=0)])
    heights = np.full(lowest.shape, np.nan)
    for leg, start, stop in _stances(down):
        span = slice(start, stop), leg
        heights[span] = level[span] - np.median(level[span] - lowest[span] * (not on_floor))
    return heights
