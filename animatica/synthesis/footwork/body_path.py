"""`BodyPath`: a trajectory's keys made into a position and a heading for every frame of a take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...motion import Clip, quat
from ...motion.arrays import Bools, Floats, Ints, Y, length, wrap_angle
from ...motion.filters import close_gaps, derivative, gaussian_filter, rate_limited, runs
from ..blocking.goals import SHORT_WAY
from ..blocking.marks import Mark, PacedSegment
from ..blocking.planner import BlockingRequest, plan_blocking
from ..blocking.timing import (
    FASTEST_GAIT,
    FASTEST_STEPS,
    FASTEST_TURN,
    STEPPING_SPEED,
    acceleration,
)
from ..steering import MAX_LEAN, limit_speed
from ..trajectory import StartPlacement, Trajectory, bearings, forward_vectors
from .sources import SegmentSource

_MARK_GAP = 0.25  # seconds: keys with headings that are all farther apart are marks
_WIDEST_DRIFT = np.radians(60)  # between a gait's own direction and its travel
_SHORTEST_STAND, _SHORTEST_GAIT = 0.35, 0.5  # seconds
# For a person, in m/s. Planned steps are as fast as this backwards, sideways and forwards:
_STEP_COSINES, _STEP_SPEEDS = (-1, 0, 0.9), (0.8, 0.8, FASTEST_STEPS)
_SETTING_OFF = 0.5  # at this speed a gait has begun, however fast it is itself
_MOVING = 0.15  # any slower, the body does not turn to face its way


@dataclass(frozen=True, eq=False)
class BodyPath:
    """Where a body is on the ground (T, 3), and its unwrapped heading (T,), without its own sway.

    in_gait  (T,) the frames on which it travels as its reference does. On the others it stands
    lag      (T,) the metres by which it is behind the trajectory
    """

    positions: Floats
    headings: Floats
    in_gait: Bools
    lag: Floats
    fps: float

    @property
    def velocities(self) -> Floats:
        """The velocities (T, 3) in m/s, relative to the heading."""
        return quat.rotate(quat.about(Y, -self.headings), derivative(self.positions, self.fps))

    def to_world(self, points: Floats, frames: slice = slice(None)) -> Floats:
        """Points (T, N, 3) that are relative to the body on these frames, in the world."""
        turns = quat.about(Y, self.headings[frames])
        return self.positions[frames, None] + quat.rotate(turns[:, None], points)

    def carry(self, clip: Clip) -> Clip:
        """A clip that plays in place, moved and turned along the path."""
        rotations = clip.rotations.copy()
        rotations[:, 0] = quat.mul(quat.about(Y, self.headings), rotations[:, 0])
        root = self.to_world(clip.root_positions[:, None])[:, 0]
        return clip.replace(rotations=rotations, root_positions=root)


def body_path(trajectory: Trajectory, sources: Sequence[SegmentSource]) -> BodyPath:
    """The path of a body that follows a trajectory as fast as its references let it."""
    return _Follower(trajectory, sources).path()


class _Follower:
    """Follows a trajectory from its first key to its last, and goes its own way beyond them."""

    def __init__(self, trajectory: Trajectory, sources: Sequence[SegmentSource]) -> None:
        self._trajectory, self._sources = trajectory, sources
        self._fps, self._size = trajectory.fps, sources[0].graph.actor.size
        frames = [source.frames for source in sources]
        self._paces = np.repeat([source.pace.speed for source in sources], frames)
        self._bearings = np.repeat(np.unwrap([source.pace.bearing for source in sources]), frames)
        self._can_step = np.repeat([each.travels or each.stands for each in sources], frames)
        keys = trajectory.position_keys[0]
        self._span = slice(keys[0], keys[-1] + 1)
        has_headings = trajectory.positions.keys() <= trajectory.headings.keys()
        self._has_marks = has_headings and np.diff(keys).min() > _MARK_GAP * self._fps

    def path(self) -> BodyPath:
        asked, headings = self._through_marks() if self._has_marks else self._along_curve()
        max_steps = self._max_speeds(asked, headings) / self._fps
        positions, lag = limit_speed(asked, max_steps, MAX_LEAN * self._size, self._fps)
        if lag.any() and not self._has_marks:
            headings = self._headings(positions)
        keys, places = self._trajectory.position_keys
        if self._has_marks:  # a mark that the plan itself misses is not met by sliding either
            missed = length(asked[keys - keys[0]] - places)
            lag[keys - keys[0]] += np.where(missed > MAX_LEAN * self._size, missed, 0.0)
        margins = self._span.start, len(self._paces) - self._span.stop
        earlier, later = np.arange(margins[0])[::-1], self._span.stop + np.arange(margins[1])
        lead_in = self._extrapolated(positions[::-1], headings[0], earlier, -1)[::-1]
        lead_out = self._extrapolated(positions, headings[-1], later, 1)
        positions = np.concatenate([lead_in, positions, lead_out])
        positions = gaussian_filter(positions, 0.05 * self._fps)
        headings = np.pad(headings, margins, "edge")
        in_gait = self._in_gait(positions, headings, slice(None))
        return BodyPath(positions, headings, in_gait, np.pad(lag, margins), self._fps)

    def _through_marks(self) -> tuple[Floats, Floats]:
        """Positions and headings from key to key, with the starts, stops and turns between."""
        trajectory, first = self._trajectory, self._span.start
        start, *marks = (
            Mark(trajectory.positions[frame], trajectory.headings[frame], frame - first)
            for frame in trajectory.position_keys[0].tolist()
        )
        ends = np.cumsum([0, *(source.frames for source in self._sources)])
        lengths = np.diff(np.clip(ends, first, self._span.stop)).tolist()
        segments = tuple(
            PacedSegment(frames, source.pace)
            for frames, source in zip(lengths, self._sources, strict=True)
            if frames
        )
        placement = StartPlacement(start.position, start.heading or 0.0)
        blocking = plan_blocking(
            BlockingRequest(segments, placement, self._fps, self._size, tuple(marks))
        )
        pose_turns_only = replace(trajectory, headings={})
        return blocking.positions, pose_turns_only.meet_headings(blocking.headings, first)

    def _along_curve(self) -> tuple[Floats, Floats]:
        """Positions and headings on a curve through the keys. An idle stands if it can."""
        trajectory, direction = self._trajectory, forward_vectors(self._bearings[self._span.start])
        curve = trajectory.curve(direction)
        if self._paces.any() and not self._paces.all():
            progress = np.cumsum(gaussian_filter(self._paces, 0.25 * self._fps)) / self._fps
            paced = replace(trajectory, progress=progress).curve(direction)
            fastest = max(FASTEST_GAIT * self._paces.max(), self._speeds(curve).max())
            curve = paced if self._speeds(paced).max() <= fastest else curve
        return curve, self._headings(curve)

    def _headings(self, positions: Floats) -> Floats:
        """The headings of a body that faces its way where it goes far, and meets the keys' own."""
        trajectory, fps, first = self._trajectory, self._fps, self._span.start
        velocities = derivative(gaussian_filter(positions, 0.15 * fps), fps)
        speeds = length(velocities)
        goes_far = speeds > _MOVING * self._size
        for start, stop in runs(goes_far):
            goes_far[start:stop] = speeds[start:stop].sum() / fps > SHORT_WAY * self._size
        if goes_far.any():
            headings = bearings(velocities * goes_far[:, None], 0.0) - self._bearings[self._span]
        else:
            source = self._sources[0]
            own = StartPlacement.of(source.reference, source.graph.actor).heading
            headings = np.full(len(positions), trajectory.headings.get(first, own))
        headings = trajectory.meet_headings(self._turnable(headings), first)
        return self._turnable(np.unwrap(headings), smoothing=0.05)

    def _turnable(self, headings: Floats, smoothing: float = 0.15) -> Floats:
        """Headings (N,) that change no faster than a body can turn, smoothed over some seconds."""
        limited = rate_limited(headings[:, None], FASTEST_TURN / self._fps)[:, 0]
        return gaussian_filter(limited, smoothing * self._fps)

    def _max_speeds(self, positions: Floats, headings: Floats) -> Floats:
        """How fast (N,) the body can go in the direction that is asked of it, in m/s."""
        cosines = np.cos(bearings(derivative(positions, self._fps), 0.0) - headings)
        stepping = np.interp(cosines, _STEP_COSINES, _STEP_SPEEDS) * self._size
        in_gait = self._in_gait(positions, headings, self._span)
        own = np.where(in_gait, FASTEST_GAIT * self._paces[self._span], 0.0)
        # A run that turns into a walk or a stand needs a moment to slow down. A Gaussian has half
        # the height at a step, so twice that starts the ramp at full speed.
        own = np.maximum(own, 2 * gaussian_filter(own, 0.4 * self._fps) * (own < own.max()))
        return np.maximum(own, stepping * self._can_step[self._span])

    def _in_gait(self, positions: Floats, headings: Floats, frames: slice) -> Bools:
        """Where (N,) a reference's own strides suit the way: it is long, quick and ahead."""
        fps, paces = self._fps, self._paces[frames]
        velocities = derivative(gaussian_filter(positions, 0.05 * fps), fps)
        speeds = length(velocities)
        drift = wrap_angle(bearings(velocities, 0.0) - headings - self._bearings[frames])
        is_quick = speeds > np.minimum(0.3 * paces, _SETTING_OFF * self._size)
        in_gait = close_gaps(is_quick & (np.abs(drift) < _WIDEST_DRIFT), _SHORTEST_STAND * fps)
        in_gait &= paces > 0
        for start, stop in runs(in_gait):
            is_cut = start == 0 or stop == len(in_gait)
            is_far = speeds[start:stop].sum() / fps > SHORT_WAY * self._size / 2
            is_long = is_cut or (is_far and stop - start > _SHORTEST_GAIT * fps)
            slowest = min(0.3 * paces[start:stop].min(), _STEP_SPEEDS[0] * self._size)
            in_gait[start:stop] = is_long and speeds[start:stop].max() > slowest
        return in_gait

    def _extrapolated(self, positions: Floats, heading: float, frames: Ints, sign: int) -> Floats:
        """Positions (N, 3) on `frames` after the last of `positions`, at the references' paces.

        With a `sign` of -1, time runs backwards.
        """
        position, velocity = positions[-1], (positions[-1] - positions[-2]) * self._fps
        wanted = (
            sign * self._paces[frames, None] * forward_vectors(heading + self._bearings[frames])
        )
        most = (
            acceleration(max(self._paces.max(), STEPPING_SPEED * self._size), self._size)
            / self._fps
        )
        beyond = np.zeros((len(frames), 3))
        for row, goal in enumerate(wanted):
            change = goal - velocity
            velocity = velocity + change * min(most / max(float(length(change)), 1e-9), 1.0)
            beyond[row] = position = position + velocity / self._fps
        return beyond

    def _speeds(self, positions: Floats) -> Floats:
        return length(derivative(positions, self._fps))
