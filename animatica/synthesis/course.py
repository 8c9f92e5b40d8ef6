"""The way that the root is asked to take, from all directions that say where it is or faces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..body.actor import Actor
from ..motion import quat
from ..motion.arrays import TINY, Bools, Floats, Ints, dot, length, unit
from ..motion.axes import GROUND, Y, Z
from ..motion.filters import derivative, fade_offset, gaussian_filter
from .directions import Directions

_APART = 0.5  # seconds: between keys that are farther apart, the way is ours to choose


@dataclass(frozen=True, eq=False)
class Course:
    """By frame: places over the ground, a path's headings, and those of key poses.

    On its way somewhere, a body turns to the `glances` only for a moment.
    """

    places: dict[int, Floats]
    headings: dict[int, float]
    glances: dict[int, float]
    fps: float

    @classmethod
    def of(cls, directions: Directions, actor: Actor, fps: float) -> "Course":
        places, headings, glances = dict[int, Floats](), dict[int, float](), dict[int, float]()
        for path in directions.paths:
            places |= zip(path.frames.tolist(), path.places * GROUND, strict=True)
            if path.headings is not None:
                headings |= zip(path.frames.tolist(), path.headings.tolist(), strict=True)
        for pin in directions.pins:
            if pin.joint == 0:
                places |= zip(pin.frames.tolist(), pin.places * GROUND, strict=True)
        for pose in directions.poses:
            if pose.root is not None:
                places[pose.frame] = pose.root * GROUND
            if pose.joints[0] == 0:
                glances[pose.frame] = float(actor.headings(pose.rotations[0]))
        return cls(places, headings, glances, fps)

    @cached_property
    def place_keys(self) -> tuple[Ints, Floats]:
        frames = sorted(self.places)
        return np.array(frames, int), np.array([self.places[n] for n in frames]).reshape(-1, 3)

    @cached_property
    def heading_keys(self) -> tuple[Ints, Floats]:
        headings = self.headings if self.leads else self.headings | self.glances
        return np.array(sorted(headings), int), np.array([headings[n] for n in sorted(headings)])

    @property
    def leads(self) -> bool:
        """Whether it gives a way to go, and not just a place to be."""
        return len(self.places) > 1

    def comes_back(self, frames: int) -> bool:
        """Whether a take of this length ends where it begins."""
        ends = [self.places[frame] for frame in {0, frames - 1} & self.places.keys()]
        return len(ends) == 2 and bool(length(ends[1] - ends[0]) < 0.02)

    def way(self, stride: Floats = Z) -> Floats:
        """A smooth curve (N, 3) through the places, for a body that goes along `stride`."""
        frames, places = self.place_keys
        chords = np.diff(places, axis=0) / np.diff(frames)[:, None]
        before, after = np.concatenate([chords[:1], chords]), np.concatenate([chords, chords[-1:]])
        speeds = 2 * length(before) * length(after) / (length(before) + length(after) + TINY)
        tangents = (unit(before) + unit(after)) / 2
        for key in np.flatnonzero(self.apart).tolist():
            if frames[key] in self.headings:
                ahead = quat.rotate(quat.about(Y, self.headings[frames[key]]), stride)
                tangents[key] = ahead if dot(ahead, tangents[key]) > -0.1 else tangents[key]
        return hermite(frames, places, tangents * speeds[:, None])

    @cached_property
    def apart(self) -> Bools:
        """Whether each place (N,) stands alone in time."""
        gaps = np.diff(self.place_keys[0], prepend=-np.inf, append=np.inf)
        return np.minimum(gaps[1:], gaps[:-1]) > _APART * self.fps

    def gait(self, total: int, stride: Floats) -> tuple[Floats, Floats]:
        """As `Example.gait`, for every frame of a take; NaN outside the way."""
        frames, fps = self.place_keys[0], self.fps
        span = slice(frames[0], frames[-1] + 1)
        velocities = derivative(gaussian_filter(self.way(stride), 0.2 * fps), fps)
        headings = bearings(velocities, 0.02 * length(velocities).max()) - np.arctan2(
            stride[0], stride[2]
        )
        headings = self.keyed(gaussian_filter(headings, 0.2 * fps), frames[0])
        own, turning = np.full((total, 3), np.nan), np.full(total, np.nan)
        own[span], turning[span] = (
            quat.rotate(quat.about(Y, -headings), velocities),
            derivative(headings, fps),
        )
        return own, turning

    def keyed(self, headings: Floats, first: int = 0) -> Floats:
        """Headings for the frames from `first`, bent smoothly so that they meet those asked for."""
        frames, asked = self.heading_keys
        inside = (frames >= first) & (frames < first + len(headings))
        if not inside.any():
            return self._glancing(headings, first)
        frames, off = frames[inside] - first, asked[inside] - headings[frames[inside] - first]
        off = np.unwrap((off + np.pi) % (2 * np.pi) - np.pi)
        if self.leads and frames.tolist() == [0]:  # it starts facing so, then faces its way
            known, seconds = np.arange(len(headings)) == 0, 0.5 + abs(off[0]) / 2
            return self._glancing(
                headings + fade_offset(known * off[0], known, seconds * self.fps), first
            )
        return self._glancing(headings + eased(frames, off[:, None], len(headings))[:, 0], first)

    def _glancing(self, headings: Floats, first: int) -> Floats:
        off = np.full(len(headings), np.nan)
        for frame, heading in self.glances.items() if self.leads else ():
            if 0 <= frame - first < len(off):
                off[frame - first] = (heading - headings[frame - first] + np.pi) % (
                    2 * np.pi
                ) - np.pi
        known = ~np.isnan(off)
        seconds = 0.5 + np.abs(off[known]).max(initial=0) / 2
        return headings + fade_offset(np.nan_to_num(off), known, seconds * self.fps)


def bearings(velocities: Floats, least: float | Floats) -> Floats:
    """The unwrapped direction (T,) of each velocity. One that is too slow has its neighbours'."""
    moving = np.flatnonzero(length(velocities) > least)
    if not len(moving):
        return np.zeros(len(velocities))
    angles = np.unwrap(np.arctan2(velocities[moving, 0], velocities[moving, 2]))
    return np.interp(np.arange(len(velocities)), moving, angles)


def hermite(frames: Ints, values: Floats, slopes: Floats) -> Floats:
    """The cubic through values (N, D) with these slopes, from the first frame to the last."""
    every = np.arange(frames[0], frames[-1] + 1)
    key = np.minimum(np.searchsorted(frames, every, side="right") - 1, len(frames) - 2)
    gap = np.diff(frames)[key][:, None]
    s = (every - frames[key])[:, None] / gap
    line = values[key] + (values[key + 1] - values[key]) * s * s * (3 - 2 * s)
    return line + gap * s * (1 - s) * (slopes[key] * (1 - s) - slopes[key + 1] * s)


def eased(frames: Ints, values: Floats, total: int) -> Floats:
    """A curve (total, D) through values at some frames, which never overshoots them."""
    if len(frames) == 1:
        return np.repeat(values, total, axis=0)
    chords = np.diff(values, axis=0) / np.diff(frames)[:, None]
    slopes = np.zeros(values.shape)
    product = chords[1:] * chords[:-1]
    slopes[1:-1] = 2 * np.maximum(product, 0) / np.where(product > 0, chords[1:] + chords[:-1], 1)
    return np.pad(
        hermite(frames, values, slopes), [(frames[0], total - 1 - frames[-1]), (0, 0)], "edge"
    )
