"""Finds the stretch of a capture that repeats best.

Two frames are compared as point clouds of joint positions and velocities, after the turn about the
vertical that aligns them best (Kovar, Gleicher and Pighin 2002). Every stretch whose end is most
like its start is a candidate. The best has a small seam, one step of each foot, and goes straight.
"""

from dataclasses import dataclass

import numpy as np

from ..body.actor import Actor
from ..motion import Clip, quat
from ..motion.arrays import GROUND, Bools, Floats, Ints, X, Y, Z, length
from ..motion.filters import derivative
from ..motion.resample import resample
from ..progress import Progress
from .footing import Footing
from .placing import off_axis

SHORTEST_CYCLE = 0.25  # s: half of a sprinter's stride
SLOWEST_WALK = 0.25  # m/s for a person
_LONGEST_CYCLE = 6.0  # s: a slow breath. Strides take under half of it
_SHORTEST_IDLE = 1.0  # s: with no steps to go by, anything shorter looks like a twitch
_SEARCH_RATE = 30.0  # frames per second. The end is refined to a fraction of a frame
_MOST_JOINTS = 32  # those with the longest branches, which leaves out fingers and faces
_VELOCITY_TIME = 0.08  # s: a gap in velocity counts as the distance that it covers in this time
_STILL = 0.002  # m for a person: motion that varies less is a held pose
_STANDING = 0.1  # m for a person: a stretch that travels less has no direction
# A seam costs its gap over the spread of the stretch's poses, about 0.1 in good capture. Added are:
_MISSING_STEP, _EXTRA_STEP = 0.5, 0.25  # for each. Half a stride is worse than a limp
_TURN = 0.8  # for each radian of turning
_CRABBING = 0.8  # for each radian between the travel and the nearest of the body's axes
_CLIMB = 2.0  # for each metre that a person's body rises or sinks
_UNEVEN = 5.0  # for each metre by which the ground's height varies, as a standard deviation
_SLOW = 0.5  # at a standstill, falling to 0 at the capture's cruising speed
_TWITCH = 1.0  # if it has no steps, and is shorter than an idle may be
_CUT_SHORT = 0.2  # if the poses were still getting more alike where the stretch had to end


@dataclass(frozen=True)
class Stretch:
    """Frames of a clip that make one cycle. `end` takes the place of `start` in the next round.

    Both may be fractions. `is_whole` is False if the capture shows less than a cycle.
    """

    start: float
    end: float
    is_whole: bool = True

    @property
    def frames(self) -> slice:
        """The nearest whole frames, with both ends."""
        return slice(round(self.start), round(self.end) + 1)


def best_stretch(clip: Clip, actor: Actor, footing: Footing, progress: Progress) -> Stretch:
    """The best cycle of a clip that travels as far as its feet show."""
    duration, landed = (len(clip) - 1) / clip.fps, footing.landed
    coarse = resample(clip.replace(contacts={}), min(clip.fps, _SEARCH_RATE))
    scale, last = clip.fps / coarse.fps, len(coarse) - 1
    has_steps = landed.any()
    seconds = SHORTEST_CYCLE if has_steps else min(_SHORTEST_IDLE, duration)
    shortest = min(max(round(seconds * coarse.fps), 2), last)
    longest = min(max(round(_LONGEST_CYCLE * coarse.fps), shortest), last)
    clouds = _point_clouds(coarse) / actor.size
    gaps, turns = _seams(clouds, longest, progress)

    starts, lags, periods, squared_gaps, is_whole = _candidates(gaps, shortest)
    ends = starts + lags
    headings = actor.headings(coarse.rotations[:, 0])
    spreads = _spreads(clouds, headings, starts, ends)
    moves = (coarse.root_positions[ends] - coarse.root_positions[starts]) / actor.size
    facings = _means(np.exp(1j * headings), starts, ends)
    crabbing = off_axis(np.arctan2(moves[:, 0], moves[:, 2]) - np.angle(facings))
    costs = (
        np.sqrt(squared_gaps) / (spreads + _STILL)
        + _TURN * np.abs(turns[starts, lags])
        + _CRABBING * np.abs(crabbing) * (length(moves * GROUND) > _STANDING)
        + _CLIMB * np.abs(moves[:, 1])
        + _CUT_SHORT * ~is_whole
    )
    if has_steps:
        own_starts, own_ends = (np.rint(each * scale).astype(int) for each in (starts, ends))
        costs += _gait_costs(footing, actor.size, own_starts, own_ends)
        step_counts = np.cumsum(landed.any(axis=1))
        is_idle = step_counts[own_ends] == step_counts[own_starts]
        costs += _TWITCH * (is_idle & (lags < _SHORTEST_IDLE * coarse.fps))
        speeds = length(moves * GROUND) * coarse.fps / lags
        if (cruising := np.quantile(speeds, 0.75)) > SLOWEST_WALK:
            costs += _SLOW * np.maximum(1 - speeds / cruising, 0.0)
    best = int(costs.argmin())
    start, end = starts[best] * scale, (starts[best] + periods[best]) * scale
    return Stretch(float(start), float(end), bool(is_whole[best] or not has_steps))


def _gait_costs(footing: Footing, size: float, starts: Ints, ends: Ints) -> Floats:
    """The costs (N,) of stretches in which a foot does not step just once, or on uneven ground."""
    so_far = np.cumsum(footing.landed[:, footing.landed.any(axis=0)], axis=0)
    steps, ground = so_far[ends] - so_far[starts], footing.ground / size
    variances = _means(ground**2, starts, ends) - _means(ground, starts, ends) ** 2
    step_costs = np.where(steps == 0, _MISSING_STEP, _EXTRA_STEP * (steps - 1)).sum(axis=1)
    return step_costs + _UNEVEN * np.sqrt(np.maximum(variances, 0.0))


def _point_clouds(clip: Clip) -> Floats:
    """Points (T, N, 3) in metres from the root: the main joints, and then their velocities."""
    skeleton = clip.skeleton
    joints = np.argsort(-skeleton.branch_lengths, kind="stable")[:_MOST_JOINTS]
    # The tips of the root's axes show how it turns, also in a body of one joint.
    axes = quat.rotate(clip.rotations[:, :1], np.array([X, Y, Z]))
    root = clip.root_positions[:, None]
    tips = root + axes * (skeleton.reach[0] or 1.0) / 10
    points = np.concatenate([clip.positions(joints), tips], axis=1)
    return np.concatenate([points - root, derivative(points, clip.fps) * _VELOCITY_TIME], axis=1)


def _seams(clouds: Floats, longest: int, progress: Progress) -> tuple[Floats, Floats]:
    """How each frame differs from those up to `longest` frames later (T, longest + 2).

    Returns the mean squared distance of the aligned clouds, which is infinite beyond the last frame
    and the longest lag, and the turn in radians that aligns them.
    """
    count = len(clouds)
    level, heights = _complex(clouds), clouds[..., 1].copy()
    conjugate, squares = level.conj(), (clouds**2).sum(axis=(1, 2))
    gaps, turns = np.full((count, longest + 2), np.inf), np.zeros((count, longest + 2))
    for lag in range(1, longest + 1):
        progress.check()
        overlap = np.einsum("tn,tn->t", conjugate[:-lag], level[lag:])
        shared = np.abs(overlap) + np.einsum("tn,tn->t", heights[:-lag], heights[lag:])
        gaps[:-lag, lag] = np.maximum(squares[:-lag] + squares[lag:] - 2 * shared, 0.0)
        turns[:-lag, lag] = np.angle(overlap)
    return gaps / clouds.shape[1], turns


def _candidates(gaps: Floats, shortest: int) -> tuple[Ints, Ints, Floats, Floats, Bools]:
    """The stretches (N,) that end on a local minimum of the `gaps`, or as late as they can.

    Returns their starts, their lengths in whole frames and in fractions, their squared gaps, and
    whether each is a true minimum.
    """
    before, here, after = gaps[:, shortest - 1 : -2], gaps[:, shortest:-1], gaps[:, shortest + 1 :]
    is_last = np.isfinite(here) & np.isinf(after)
    is_minimum = np.isfinite(after) & (here <= before) & (here <= after)
    chosen = is_minimum | is_last
    starts, columns = np.nonzero(chosen)
    is_whole, here = is_minimum[chosen], here[chosen]
    before, after = (np.where(is_whole, each[chosen], here) for each in (before, after))
    # A parabola through the three gaps has its lowest point between the frames.
    shifts = (before - after) / np.maximum(2 * (before - 2 * here + after), 1e-12)
    lowest = np.maximum(here - (before - after) * shifts / 4, 0.0)
    return starts, columns + shortest, columns + shortest + shifts, lowest, is_whole


def _spreads(clouds: Floats, headings: Floats, starts: Ints, ends: Ints) -> Floats:
    """The root mean square distance (N,) of each stretch's points from their means, as it faces."""
    local = quat.rotate(quat.about(Y, -headings)[:, None], clouds)
    variances = np.zeros(len(starts))
    for point in local.swapaxes(0, 1):  # one at a time, which keeps the memory small
        variances += _means((point**2).sum(axis=1), starts, ends)
        variances -= (_means(point, starts, ends) ** 2).sum(axis=1)
    return np.sqrt(np.maximum(variances, 0.0) / clouds.shape[1])


def _means(values: np.ndarray, starts: Ints, ends: Ints) -> np.ndarray:
    """The means (N, ...) of values (T, ...) over each start's following frames, up to its end."""
    sums = np.cumsum(values, axis=0)
    return ((sums[ends] - sums[starts]).T / (ends - starts)).T


def _complex(points: Floats) -> np.ndarray:
    """The horizontal part of points (..., 3) as complex numbers, whose angle is their heading."""
    return points[..., 2] + 1j * points[..., 0]
