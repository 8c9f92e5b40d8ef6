"""The root's trajectory: where on the ground a body is, and which way it faces, over time.

Positions are in world space, in metres, at height 0. Headings are in radians: 0 faces +Z.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..body.actor import Actor
from ..motion import Clip, quat, space
from ..motion.arrays import GROUND, TINY, Bools, Floats, Ints, Y, Z, dot, length, unit, wrap_angle
from ..motion.filters import derivative, fade_offset, gaussian_filter
from ..motion.resample import values_at
from ..solve.root_motion import ground_path
from .constraints import Constraints, RootPath

# From points (N, 3), a start (3,) and a take's length, to frames and the positions on them.
PathTiming = Callable[[Floats, Floats, int], tuple[Ints, Floats]]

SWAY_TIME = 0.35  # seconds: anything quicker is the body's own movement, not its trajectory
_SPARSE_GAP = 0.5  # seconds: between keys that are farther apart, the curve is ours to choose
_HIP_SWING = np.radians(25)  # hips that turn by more within a stride are turning the body
_WALKING_SPEED = 0.35  # m/s for a person
_SAME_POSITION = 0.05  # metres
_CLOSED_GAP = 0.02  # metres between the ends of a trajectory that returns to its start


@dataclass(frozen=True, eq=False)
class Trajectory:
    """What a take's constraints say of its root, by frame.

    positions      ground positions (3,), from paths, key poses and pins of the root
    headings       those of paths
    pose_headings  those of key poses. A body that is following a path turns to them only briefly
    progress       (T,) the metres that the take's own steps have covered by each frame, if it
                   cannot be cut to suit the path. Between keys, the curve then keeps that rhythm
    """

    positions: dict[int, Floats]
    headings: dict[int, float]
    pose_headings: dict[int, float]
    fps: float
    progress: Floats | None = None

    @classmethod
    def of(cls, constraints: Constraints, actor: Actor, fps: float) -> "Trajectory":
        """The root's positions and headings, gathered from all kinds of constraint."""
        positions: dict[int, Floats] = {}
        headings, pose_headings = dict[int, float](), dict[int, float]()
        for path in constraints.paths:
            positions |= zip(path.frames.tolist(), path.positions * GROUND, strict=True)
            if path.headings is not None:
                headings |= zip(path.frames.tolist(), path.headings.tolist(), strict=True)
        for pin in constraints.pins:
            if pin.joint == 0:
                positions |= zip(pin.frames.tolist(), pin.positions * GROUND, strict=True)
        for pose in constraints.poses:
            if pose.root is not None:
                positions[pose.frame] = pose.root * GROUND
            if pose.joints[0] == 0:
                pose_headings[pose.frame] = float(actor.headings(pose.rotations[0]))
        return cls(positions, headings, pose_headings, fps)

    @cached_property
    def position_keys(self) -> tuple[Ints, Floats]:
        """The frames (N,) that have a position, in order, and those positions (N, 3)."""
        frames = sorted(self.positions)
        return np.array(frames, int), np.array([self.positions[n] for n in frames]).reshape(-1, 3)

    @cached_property
    def sparse_keys(self) -> Bools:
        """Whether each position key (N,) is far in time from both its neighbours."""
        gaps = np.diff(self.position_keys[0], prepend=-np.inf, append=np.inf)
        return np.minimum(gaps[1:], gaps[:-1]) > _SPARSE_GAP * self.fps

    @property
    def leads(self) -> bool:
        """Whether it has several positions, and so leads the body along a path."""
        return len(self.positions) > 1

    def returns_to_start(self, frames: int) -> bool:
        """Whether a take of so many `frames` is asked to end where it begins."""
        ends = [self.positions[frame] for frame in {0, frames - 1} & self.positions.keys()]
        return len(ends) == 2 and bool(length(ends[1] - ends[0]) < _CLOSED_GAP)

    def curve(self, travel_direction: Floats = Z) -> Floats:
        """A smooth curve (N, 3) through the position keys, for each frame from first to last.

        At a sparse key with a heading, it runs in the `travel_direction` relative to that heading.
        """
        frames, positions = self.position_keys
        chords = np.diff(positions, axis=0) / np.diff(frames)[:, None]
        before, after = np.concatenate([chords[:1], chords]), np.concatenate([chords, chords[-1:]])
        speeds = 2 * length(before) * length(after) / (length(before) + length(after) + TINY)
        tangents = (unit(before) + unit(after)) / 2
        for key in np.flatnonzero(self.sparse_keys).tolist():
            if frames[key] in self.headings:
                ahead = quat.rotate(quat.about(Y, self.headings[frames[key]]), travel_direction)
                if dot(ahead, tangents[key]) > -0.1:  # unless it faces back along the path
                    tangents[key] = ahead
        curve = _hermite(frames, positions, tangents * speeds[:, None])
        if self.progress is None:
            return curve
        # A trace of even pace carries the curve across a gap in which the take stands still.
        covered = self.progress[frames[0] : frames[-1] + 1] + 1e-4 * np.arange(len(curve))
        keys = frames - frames[0]
        return values_at(
            np.arange(len(curve), dtype=float), curve, np.interp(covered, covered[keys], keys)
        )

    def root_motion(self, total: int, travel_direction: Floats) -> tuple[Floats, Floats]:
        """The velocity (total, 3) in m/s relative to the heading, and the yaw rate (total,).

        They are those of a body that follows the curve, and NaN before and after it.
        """
        frames, fps = self.position_keys[0], self.fps
        velocities = derivative(gaussian_filter(self.curve(travel_direction), 0.2 * fps), fps)
        headings = bearings(velocities, 0.02 * length(velocities).max())
        headings -= np.arctan2(travel_direction[0], travel_direction[2])
        headings = self.meet_headings(gaussian_filter(headings, 0.2 * fps), frames[0])
        local_velocities, yaw_rates = np.full((total, 3), np.nan), np.full(total, np.nan)
        span = slice(frames[0], frames[-1] + 1)
        local_velocities[span] = quat.rotate(quat.about(Y, -headings), velocities)
        yaw_rates[span] = derivative(headings, fps)
        return local_velocities, yaw_rates

    def meet_headings(self, headings: Floats, first: int = 0) -> Floats:
        """Headings (N,) for the frames from `first` on, bent smoothly to meet those asked for."""
        lasting = self.headings if self.leads else self.headings | self.pose_headings
        frames, errors = _heading_errors(headings, lasting, first)
        if self.leads and frames.tolist() == [0]:  # it starts facing so, and then faces its path
            headings = self._turn_briefly(headings, frames, errors)
        elif len(frames):
            offsets = monotone_curve(frames, np.unwrap(errors)[:, None], len(headings))
            headings = headings + offsets[:, 0]
        if not self.leads:
            return headings
        return self._turn_briefly(headings, *_heading_errors(headings, self.pose_headings, first))

    def _turn_briefly(self, headings: Floats, frames: Ints, angles: Floats) -> Floats:
        """Headings (N,) with `angles` added on `frames`, fading in and out more slowly if large."""
        offsets, known = np.zeros(len(headings)), np.zeros(len(headings), bool)
        offsets[frames], known[frames] = angles, True
        seconds = 0.5 + np.abs(angles).max(initial=0) / 2
        return headings + fade_offset(offsets, known, seconds * self.fps)


@dataclass(frozen=True, eq=False)
class StartPlacement:
    """The ground position (3,) and the heading at which a motion begins."""

    position: Floats
    heading: float

    @classmethod
    def of(cls, clip: Clip, actor: Actor) -> "StartPlacement":
        """Where a clip begins. The heading is the body's, without the swing of its hips."""
        first_stride = clip.rotations[: int(3 * SWAY_TIME * clip.fps) + 1, 0]
        headings = np.unwrap(actor.headings(first_stride))
        heading = headings.mean() if np.ptp(headings) < _HIP_SWING else headings[0]
        return cls(clip.root_positions[0] * GROUND, float(heading))

    @property
    def path(self) -> RootPath:
        """The same as a constraint on frame 0."""
        return RootPath(np.zeros(1, int), self.position[None], np.array([self.heading]))

    def is_near(self, other: "StartPlacement") -> bool:
        """Whether the two differ by no more than a body's own sway."""
        same_heading = abs(wrap_angle(self.heading - other.heading)) < _HIP_SWING / 2
        return bool(same_heading and length(self.position - other.position) < _SAME_POSITION)

    def put(self, clip: Clip, actor: Actor) -> Clip:
        """The whole clip, turned and moved to start here."""
        yaw = self.heading - StartPlacement.of(clip, actor).heading
        clip = space.turned(clip, quat.about(Y, yaw))
        shift = self.position - clip.root_positions[0] * GROUND
        return clip.replace(root_positions=clip.root_positions + shift)


def smooth_headings(clip: Clip, actor: Actor) -> Floats:
    """The body's unwrapped heading (T,), without the swing of its hips."""
    return gaussian_filter(np.unwrap(actor.headings(clip.rotations[:, 0])), SWAY_TIME * clip.fps)


def distance_walked(clip: Clip, actor: Actor) -> Floats:
    """The metres (T,) that a body has walked by each frame. Sitting back or swaying adds none."""
    speeds = length(derivative(ground_path(clip, SWAY_TIME), clip.fps))
    return np.cumsum(np.where(speeds > _WALKING_SPEED * actor.size, speeds, 0.0)) / clip.fps


def bearings(velocities: Floats, min_speed: float) -> Floats:
    """The unwrapped heading (T,) of each velocity (T, 3). A slower one has its neighbours'."""
    moving = np.flatnonzero(length(velocities) > min_speed)
    if not len(moving):
        return np.zeros(len(velocities))
    angles = np.unwrap(np.arctan2(velocities[moving, 0], velocities[moving, 2]))
    return np.interp(np.arange(len(velocities)), moving, angles)


def forward_vectors(headings: Floats | float) -> Floats:
    """The unit vectors (..., 3) on the ground that point along headings (...)."""
    return np.stack([np.sin(headings), np.zeros_like(headings), np.cos(headings)], axis=-1)


def heading_of(vector: Floats) -> float:
    """The heading in radians along which a vector (3,) points, seen from above."""
    return float(np.arctan2(vector[0], vector[2]))


def arc_lengths(points: Floats) -> Floats:
    """The distance (N,) along a polyline (N, D) to each of its points."""
    return np.concatenate([[0.0], np.cumsum(length(np.diff(points, axis=0)))])


def time_polyline(points: Floats, start: Floats, frames: int) -> tuple[Ints, Floats]:
    """Every frame, and its ground position, at an even speed from `start` along `points` (N, 3)."""
    line = _polyline_from(start, points)
    distances = arc_lengths(line)
    return np.arange(frames), values_at(distances, line, np.linspace(0, distances[-1], frames))


def time_waypoints(points: Floats, start: Floats, frames: int) -> tuple[Ints, Floats]:
    """The frames on which `start` and `points` (N, 3) are passed at an even speed; those points."""
    line = _polyline_from(start, points)
    distances = arc_lengths(line)
    passing = np.rint(distances / max(distances[-1], 1e-9) * (frames - 1)).astype(int)
    keys, rows = np.unique(passing, return_index=True)
    return keys, line[rows]


def monotone_curve(frames: Ints, values: Floats, total: int) -> Floats:
    """A cubic (total, D) through values (N, D) on `frames`, with no overshoot, and level beyond."""
    if len(frames) == 1:
        return np.repeat(values, total, axis=0)
    chords = np.diff(values, axis=0) / np.diff(frames)[:, None]
    # Each tangent is the harmonic mean of the chords beside it, or 0 where they differ in sign.
    product, tangents = chords[1:] * chords[:-1], np.zeros(values.shape)
    tangents[1:-1] = 2 * np.maximum(product, 0) / np.where(product > 0, chords[1:] + chords[:-1], 1)
    margins = [(frames[0], total - 1 - frames[-1]), (0, 0)]
    return np.pad(_hermite(frames, values, tangents), margins, "edge")


def _hermite(frames: Ints, values: Floats, tangents: Floats) -> Floats:
    """The cubic Hermite spline through values (N, D), on each frame from the first to the last."""
    every = np.arange(frames[0], frames[-1] + 1)
    key = np.minimum(np.searchsorted(frames, every, side="right") - 1, len(frames) - 2)
    gap = np.diff(frames)[key][:, None]
    s = (every - frames[key])[:, None] / gap
    eased = values[key] + (values[key + 1] - values[key]) * s * s * (3 - 2 * s)
    return eased + gap * s * (1 - s) * (tangents[key] * (1 - s) - tangents[key + 1] * s)


def _heading_errors(headings: Floats, asked: dict[int, float], first: int) -> tuple[Ints, Floats]:
    """The indices into `headings` (N,), which begin on frame `first`, that have one `asked` for.

    Also gives the angle from each of those headings to the one that is asked for.
    """
    frames = [frame for frame in sorted(asked) if 0 <= frame - first < len(headings)]
    indices = np.array(frames, int) - first
    return indices, wrap_angle(np.array([asked[frame] for frame in frames]) - headings[indices])


def _polyline_from(start: Floats, points: Floats) -> Floats:
    """`start` and then the points, on the ground. A first point that is at the start is dropped."""
    line = np.concatenate([start[None], points]) * GROUND
    if len(line) > 2 and length(line[1] - line[0]) < _SAME_POSITION:
        return np.delete(line, 1, axis=0)
    return line
