"""Steering: warps a take's root motion onto its trajectory, as far as its steps can carry it.

A path here is the smoothed ground position (T, 3) in metres, and a yaw is the angle (T,) in radians
that is added to the body's heading.
"""

from dataclasses import dataclass

import numpy as np

from ..body.actor import Actor
from ..motion import Clip, quat
from ..motion.arrays import GROUND, TINY, Bools, Floats, Y, dot, length, path_of, unit
from ..motion.blending import yaw_between
from ..motion.filters import derivative, dilate, gaussian_filter, rate_limited
from ..motion.resample import values_at
from ..solve.root_motion import ground_path
from .trajectory import (
    SWAY_TIME,
    Trajectory,
    arc_lengths,
    bearings,
    monotone_curve,
    smooth_headings,
)

# The longest stride as a multiple of the reference's, by the cosine of the angle between the two:
# backwards, sideways, diagonal and ahead.
_STRIDE_COSINES, _MAX_STRIDES = (-1, 0, 0.7, 0.95), (0.5, 0.4, 0.6, 1.22)
# For a person:
_SHUFFLE_SPEED = 0.25  # m/s that can be added while a foot is in the air
MAX_LEAN, _MAX_TWIST = 0.12, 0.4  # metres and radians that a body can move over planted feet
_MAX_YAW_RATE = 2.2  # radians per second, while it steps
_MAX_SWAY = 0.025  # metres that the root may sway from a dense path


@dataclass(frozen=True)
class SteeredTake:
    """A take on its trajectory, whose feet are not yet locked.

    foot_offsets    (T, L, 3) in metres, to be added to the feet so that the steps suit the new path
    steps_in_place  whether it keeps stepping for a while where the trajectory stands still
    has_footprints  whether its feet have been put on footprints, and need no stride warping
    """

    clip: Clip
    foot_offsets: Floats | None = None
    steps_in_place: bool = False
    has_footprints: bool = False


def steer(
    clip: Clip,
    trajectory: Trajectory,
    actor: Actor,
    planted: Bools | None,
    travel_direction: Floats | None,
) -> SteeredTake:
    """The clip moved and turned on each frame to follow the trajectory, or to lag behind it.

    `planted` (T, L) says when each foot is down. A body that has a `travel_direction`, relative to
    its heading, walks the trajectory. Any other keeps its own motion and shuffles along.
    """
    if not (trajectory.positions or trajectory.headings or trajectory.pose_headings):
        return SteeredTake(clip)
    fps, size = clip.fps, actor.size
    old_path, headings = ground_path(clip, SWAY_TIME), smooth_headings(clip, actor)
    # How freely the body can be moved (T,): 0 with all feet down, 1 while it steps.
    mobility = np.full(len(clip), 1e6)
    if planted is not None:
        mobility = np.minimum(2 * gaussian_filter(1.0 - planted.all(axis=1), SWAY_TIME * fps), 1.0)
    if travel_direction is not None and trajectory.leads:
        path, yaws, lag = _walk(old_path, headings, trajectory, travel_direction, mobility, size)
    else:
        yaws = _limit_yaw_rate(trajectory.meet_headings(headings) - headings, mobility, fps)
        sway = quat.rotate(quat.about(Y, yaws), clip.root_positions * GROUND - old_path)
        path, lag = _shuffle(_turned_path(old_path, yaws), sway, trajectory, mobility, size)
    steered = meet_position_keys(_move_onto(clip, old_path, path, yaws), trajectory, lag, size)
    if actor.legs is None:
        return SteeredTake(steered)

    # Stride warping: a foot some seconds ahead of its hip goes to where the hip will now be.
    old_velocities = quat.rotate(quat.about(Y, yaws), derivative(old_path, fps))
    new_velocities = derivative(path, fps)
    hips, ankles = np.moveaxis(steered.positions(actor.legs.joints[:, ::2]), 2, 0)
    squared_speeds = dot(old_velocities, old_velocities) + (0.2 * size) ** 2
    seconds_ahead = dot(ankles - hips, old_velocities[:, None]) / squared_speeds[:, None]
    seconds_ahead -= seconds_ahead.mean(axis=0)
    foot_offsets = seconds_ahead[..., None] * (new_velocities - old_velocities)[:, None]
    old_speeds = length(old_velocities)
    held_back = (length(new_velocities) < 0.15 * old_speeds) & (old_speeds > 0.4 * size)
    return SteeredTake(steered, foot_offsets, bool(held_back.sum() > 0.7 * fps))


def straighten(clip: Clip) -> Clip:
    """The clip turned a little on every frame, so that it ends facing the way that it began."""
    yaws = np.linspace(0, yaw_between(clip.rotations[-1, 0], clip.rotations[0, 0]), len(clip))
    return warp_root_motion(clip, yaws, np.ones(len(clip)))


def warp_root_motion(clip: Clip, yaws: Floats, strides: Floats) -> Clip:
    """The clip turned by `yaws` (T,), with each frame's travel multiplied by its `strides` (T,)."""
    path = ground_path(clip, SWAY_TIME)
    gains = np.diff(path, axis=0, prepend=path[:1]) * (strides[:, None] - 1)
    return _move_onto(clip, path, _turned_path(path + np.cumsum(gains, axis=0), yaws), yaws)


def _move_onto(clip: Clip, old_path: Floats, path: Floats, yaws: Floats) -> Clip:
    """The clip with each frame turned by its yaw about `old_path`, and moved onto `path`."""
    turning, rotations = quat.about(Y, yaws), clip.rotations.copy()
    rotations[:, 0] = quat.mul(turning, rotations[:, 0])
    root = path + quat.rotate(turning, clip.root_positions - old_path)
    return clip.replace(rotations=rotations, root_positions=root)


def _turned_path(path: Floats, yaws: Floats) -> Floats:
    """The path that results from the same start when each frame's step is turned by its yaw."""
    steps = quat.rotate(quat.about(Y, (yaws[1:] + yaws[:-1]) / 2), np.diff(path, axis=0))
    return path[0] + path_of(steps)


def _walk(
    old_path: Floats,
    headings: Floats,
    trajectory: Trajectory,
    travel_direction: Floats,
    mobility: Floats,
    size: float,
) -> tuple[Floats, Floats, Floats]:
    """The path and the yaws of a body that walks the trajectory, and the metres (T,) that it lags.

    Before the first position key and after the last, it keeps its own steps.
    """
    fps, (first, last) = trajectory.fps, trajectory.position_keys[0][[0, -1]]
    span, margins = slice(first, last + 1), (first, len(old_path) - 1 - last)
    curve = gaussian_filter(trajectory.curve(travel_direction), 0.08 * fps)
    asked = derivative(gaussian_filter(curve, 0.2 * fps), fps)
    velocities = derivative(old_path, fps)[span]
    moving = (length(velocities) > 0.1 * size) & (length(asked) > 0.05 * size)
    forward = quat.rotate(quat.about(Y, headings[span]), travel_direction)
    velocities = np.where(moving[:, None], velocities, forward * length(velocities)[:, None])
    old_bearings = bearings(unit(velocities + 0.2 * size * forward), 0)

    def yaws_towards(new_velocities: Floats) -> Floats:
        """The yaws that point the body's steps along these velocities and meet the headings."""
        wanted = bearings(new_velocities, 0.05 * size) if moving.any() else bearings(forward, 0)
        yaws = np.pad(gaussian_filter(wanted - old_bearings, 0.2 * fps), margins, "edge")
        return _limit_yaw_rate(trajectory.meet_headings(headings + yaws) - headings, mobility, fps)

    yaws = yaws_towards(asked)
    cosines = dot(unit(quat.rotate(quat.about(Y, yaws[span]), velocities)), unit(asked))
    max_speeds = np.interp(cosines, _STRIDE_COSINES, _MAX_STRIDES) * length(velocities)
    max_speeds += 0.2 * _SHUFFLE_SPEED * size * mobility[span]
    path, lag = limit_speed(curve, max_speeds / fps, MAX_LEAN * size, fps)
    if lag.max() > MAX_LEAN * size:
        yaws = yaws_towards(derivative(gaussian_filter(path, 0.2 * fps), fps))
    free_path = _turned_path(old_path, yaws)
    before = free_path[:first] + path[0] - free_path[first]
    after = free_path[last + 1 :] + path[-1] - free_path[last]
    return np.concatenate([before, path, after]), yaws, np.pad(lag, margins)


def _shuffle(
    path: Floats, sway: Floats, trajectory: Trajectory, mobility: Floats, size: float
) -> tuple[Floats, Floats]:
    """The path, shifted to the position keys while feet are lifted, and the metres (T,) it lags.

    `sway` (T, 3) is the root's offset from the path.
    """
    fps, (frames, positions) = trajectory.fps, trajectory.position_keys
    if not len(frames):
        return path, np.zeros(len(path))
    errors = positions - path[frames] - np.where(trajectory.sparse_keys[:, None], sway[frames], 0)
    shifts = monotone_curve(frames, errors, len(path))
    max_steps = _SHUFFLE_SPEED * size * mobility / fps
    shifts, lag = limit_speed(shifts, max_steps, MAX_LEAN * size, fps)
    return path + shifts, lag


def limit_speed(
    curve: Floats, max_steps: Floats, slack: float, fps: float
) -> tuple[Floats, Floats]:
    """The curve (T, D) retimed to advance by at most `max_steps` (T,) a frame, and its lag (T,).

    A lag of up to `slack` is made up, and counts as 0.
    """
    distances = arc_lengths(curve)
    shortfall = distances - np.cumsum(max_steps)
    lag = shortfall - np.minimum.accumulate(shortfall)
    if lag.max() < 1e-9:
        return curve, np.zeros(len(lag))
    # A little lag is made up by longer steps, but not all at once.
    made_up = np.minimum(gaussian_filter(np.minimum(lag, slack), 0.5 * fps), lag)
    covered = gaussian_filter(np.maximum.accumulate(distances - lag + made_up), 0.1 * fps)
    retimed = values_at(distances + TINY * np.arange(len(distances)), curve, covered)
    return retimed, np.where(dilate(lag, fps) > slack, lag, 0.0)


def _limit_yaw_rate(yaws: Floats, mobility: Floats, fps: float) -> Floats:
    """The yaws, changing no faster than the body can turn with its `mobility` (T,)."""
    ramped = rate_limited(yaws[:, None], 2 * _MAX_YAW_RATE / fps)
    return limit_speed(ramped, _MAX_YAW_RATE * mobility / fps, _MAX_TWIST, fps)[0][:, 0]


def meet_position_keys(
    clip: Clip, trajectory: Trajectory, lag: Floats, size: float, sways: Floats | None = None
) -> Clip:
    """The clip with its root exactly on sparse position keys, and swaying near dense ones.

    Keys on which the body has a `lag` (T,) are left unmet. `sways` (T,) are the metres that it may
    sway on each frame, or NaN for the usual.
    """
    frames, positions = trajectory.position_keys
    reached = lag[frames] < 1e-9
    if not reached.any():
        return clip
    errors = (positions - clip.root_positions[frames])[reached] * GROUND
    max_sway = np.full(len(errors), np.nan) if sways is None else sways[frames[reached]]
    max_sway = gaussian_filter(np.nan_to_num(max_sway, nan=_MAX_SWAY), 3.0) * min(size, 1.0)
    soft_limited = max_sway * np.tanh(length(errors) / max_sway)
    sway = unit(errors) * np.where(trajectory.sparse_keys[reached], 0.0, soft_limited)[:, None]
    shifts = monotone_curve(frames[reached], errors - sway, len(clip))
    return clip.replace(root_positions=clip.root_positions + shifts)
