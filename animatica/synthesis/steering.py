"""Lays a take along its course, as far as its feet can carry it there."""

from dataclasses import dataclass

import numpy as np

from ..body.actor import Actor
from ..motion import Clip, quat
from ..motion.arrays import TINY, Bools, Floats, dot, length, unit
from ..motion.axes import GROUND, Y
from ..motion.filters import derivative, dilate, gaussian_filter, rate_limited
from ..motion.resample import values_at
from .course import Course, bearings, eased
from .example import SWAY

# For a person, in metres, seconds and radians.
_LONGEST = {"ahead": 1.22, "aside": 0.4, "back": 0.5}  # strides, as shares of the reference's
_SHUFFLE = 0.25  # speed that can be added while a foot is in the air
_LEAN, _TWIST = 0.12, 0.4  # how far a body can move and turn over feet that stay
_TURNING = 2.2  # how fast it can turn while it steps
_SWAY_ROOM = 0.025  # how far the root may sway from a path


@dataclass(frozen=True)
class Steered:
    """`strides` (T, L, 3) move the feet so that their steps suit the new way."""

    clip: Clip
    strides: Floats | None
    marks_time: bool = False


def steer(
    clip: Clip, course: Course, actor: Actor, down: Bools | None, stride: Floats | None
) -> Steered:
    """`down` (T, L) are the planted feet. A body with a `stride` walks; any other shuffles."""
    if not (course.places or course.headings or course.glances):
        return Steered(clip, None)
    fps, size = clip.fps, actor.size
    own = gaussian_filter(clip.root_positions * GROUND, SWAY * fps)
    facing = gaussian_filter(np.unwrap(actor.headings(clip.rotations[:, 0])), SWAY * fps)
    free = (
        np.full(len(clip), 1e6)
        if down is None
        else np.minimum(2 * gaussian_filter(1.0 - down.all(axis=1), SWAY * fps), 1.0)
    )
    if stride is not None and course.leads:
        way, turn, behind = _walked(own, facing, course, stride, free, size)
    else:
        turn = _turning(course.keyed(facing) - facing, free, fps)
        way, behind = _shuffled(
            turned_way(own, turn),
            quat.rotate(quat.about(Y, turn), clip.root_positions * GROUND - own),
            course,
            free,
            size,
        )
    steered = _on_the_keys(moved(clip, own, way, turn), course, behind, size)
    if actor.legs is None:
        return Steered(steered, None)

    was, now = quat.rotate(quat.about(Y, turn), derivative(own, fps)), derivative(way, fps)
    places = steered.positions(actor.legs.joints[:, ::2])
    # How many seconds each foot is ahead of its hip: in that time the body now goes another way.
    ahead = (
        dot(places[:, :, 1] - places[:, :, 0], was[:, None])
        / (dot(was, was) + (0.2 * size) ** 2)[:, None]
    )
    ahead -= ahead.mean(axis=0)
    marks_time = ((length(now) < 0.15 * length(was)) & (length(was) > 0.4 * size)).sum() > 0.7 * fps
    return Steered(steered, ahead[..., None] * (now - was)[:, None], bool(marks_time))


def moved(clip: Clip, own: Floats, way: Floats, turn: Floats) -> Clip:
    """The clip turned on each frame (T,) about its `own` way (T, 3), which is laid on another."""
    turns, rotations = quat.about(Y, turn), clip.rotations.copy()
    rotations[:, 0] = quat.mul(turns, rotations[:, 0])
    return clip.replace(
        rotations=rotations, root_positions=way + quat.rotate(turns, clip.root_positions - own)
    )


def turned_way(own: Floats, turn: Floats) -> Floats:
    """The way (T, 3) of a body that takes the same steps, each turned."""
    steps = quat.rotate(quat.about(Y, (turn[1:] + turn[:-1]) / 2), np.diff(own, axis=0))
    return own[0] + np.concatenate([0 * own[:1], np.cumsum(steps, axis=0)])


def _walked(
    own: Floats, facing: Floats, course: Course, stride: Floats, free: Floats, size: float
) -> tuple[Floats, Floats, Floats]:
    """The way (T, 3), the turn (T,) and how far the body is behind the course (T,)."""
    fps, first, last = course.fps, course.place_keys[0][0], course.place_keys[0][-1]
    span, edges = slice(first, last + 1), (first, len(own) - 1 - last)
    asked = gaussian_filter(course.way(stride), 0.08 * fps)
    was, wanted = derivative(own, fps)[span], derivative(gaussian_filter(asked, 0.2 * fps), fps)
    goes = (length(was) > 0.1 * size) & (length(wanted) > 0.05 * size)
    usual = quat.rotate(quat.about(Y, facing[span]), stride)
    was = np.where(goes[:, None], was, usual * length(was)[:, None])

    def turn_for(velocities: Floats) -> Floats:
        ahead = bearings(velocities, 0.05 * size) if goes.any() else bearings(usual, 0)
        turn = gaussian_filter(ahead - bearings(unit(was + 0.2 * size * usual), 0), 0.2 * fps)
        turn = np.pad(turn, edges, "edge")
        return _turning(course.keyed(facing + turn) - facing, free, fps)

    turn = turn_for(wanted)
    along = dot(unit(quat.rotate(quat.about(Y, turn[span]), was)), unit(wanted))
    share = np.interp(
        along,
        [-1, 0, 0.7, 0.95],
        [_LONGEST[k] for k in ("back", "aside")] + [0.6, _LONGEST["ahead"]],
    )
    way, behind = _within(
        asked, (share * length(was) + 0.2 * _SHUFFLE * size * free[span]) / fps, _LEAN * size, fps
    )
    if behind.max() > _LEAN * size:
        turn = turn_for(derivative(gaussian_filter(way, 0.2 * fps), fps))
    rest = turned_way(own, turn)
    whole = [rest[:first] + way[0] - rest[first], way, rest[last + 1 :] + way[-1] - rest[last]]
    return np.concatenate(whole), turn, np.pad(behind, edges)


def _shuffled(
    own: Floats, sway: Floats, course: Course, free: Floats, size: float
) -> tuple[Floats, Floats]:
    frames, places = course.place_keys
    if not len(frames):
        return own, np.zeros(len(own))
    shift = eased(frames, places - own[frames] - sway[frames] * course.apart[:, None], len(own))
    shift, behind = _within(shift, _SHUFFLE * size * free / course.fps, _LEAN * size, course.fps)
    return own + shift, behind


def _within(curve: Floats, speeds: Floats, slack: float, fps: float) -> tuple[Floats, Floats]:
    """The same curve (T, D), gone along by at most `speeds` a frame, and how far that lags (T,)."""
    asked = np.concatenate([[0.0], np.cumsum(length(np.diff(curve, axis=0)))])
    able = np.cumsum(speeds)
    lag = asked - able - np.minimum.accumulate(asked - able)
    if lag.max() < 1e-9:
        return curve, 0 * lag
    # A little lag is made up by longer steps, but not all at once.
    made_up = np.minimum(gaussian_filter(np.minimum(lag, slack), 0.5 * fps), lag)
    gone = gaussian_filter(np.maximum.accumulate(asked - lag + made_up), 0.1 * fps)
    behind = lag * (dilate(lag, fps) > slack)
    return values_at(asked + TINY * np.arange(len(asked)), curve, gone), behind


def _turning(turn: Floats, free: Floats, fps: float) -> Floats:
    eased_turn = rate_limited(turn[:, None], 2 * _TURNING / fps)
    return _within(eased_turn, _TURNING * free / fps, _TWIST, fps)[0][:, 0]


def _on_the_keys(clip: Clip, course: Course, behind: Floats, size: float) -> Clip:
    """The root on each place that stands alone, and swaying only a little about the others."""
    frames, places = course.place_keys
    met = behind[frames] < 1e-9
    if not met.any():
        return clip
    off = (places - clip.root_positions[frames])[met] * GROUND
    room = _SWAY_ROOM * min(size, 1.0)
    allowed = unit(off) * (room * np.tanh(length(off) / room) * ~course.apart[met])[:, None]
    return clip.replace(
        root_positions=clip.root_positions + eased(frames[met], off - allowed, len(clip))
    )
