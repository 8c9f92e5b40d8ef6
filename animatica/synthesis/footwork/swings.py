"""The feet's poses on every frame: still on their footprints, and swinging from one to the next."""

from itertools import pairwise

import numpy as np

from ...motion import quat
from ...motion.arrays import TINY, Bools, Floats, X, Y, across, dot, length, smoothstep, unit
from ...motion.filters import gaussian_filter, runs
from ..trajectory import arc_lengths, forward_vectors
from .body_path import BodyPath
from .feet import FootPoses
from .footprints import Footprint
from .in_place import InPlaceMotion

# For a person, in metres. A planned step is higher the longer it is, up to a full step:
_FULL_STEP, _STEP_HEIGHTS = 0.7, (0.035, 0.07)
_SHORT_STRIDES, _LOW_LIFTS = (0.2, 1.0), (0.35, 1.0)  # both as shares of the recording's
_FLIGHT_HEIGHT, _TAKE_OFF = 0.055, 0.08  # a running foot is that high once it is this far away
_TOUCH_DOWN = 0.035  # and any nearer, it is straight above its footprint
_FOOT_GAP = 0.11  # that a swinging foot keeps from the one that stands
# The foot's pitch in radians, toes down, in a planned step on the spot and in a full one forwards:
_PUSH_OFF, _HEEL_STRIKE = (0.2, 0.6), (0.05, -0.22)
_REJOIN = 0.3  # seconds in which a lifted foot gets back to its recording's track
_HEEL_RISE, _FOOT_FALL = 0.2, 0.12  # seconds before a foot lifts and after it lands


def _arc(times: Floats) -> Floats:
    """A planned step's height, up to 1, at times from 0 to 1. It peaks early, and lands softly."""
    return np.abs(np.sin(np.pi * times**0.85)) ** 1.5


class Swings:
    """Moves the feet of motion that is carried on a path onto footprints.

    down     (T, 2) the frames on which each foot is on a footprint
    planned  (T, 2) those on which it swings in a planned step
    rolls    (T, 2) the pitch in radians that those steps add to each foot
    """

    def __init__(
        self,
        carried: FootPoses,
        motion: InPlaceMotion,
        path: BodyPath,
        footprints: list[list[Footprint]],
        size: float,
    ) -> None:
        self._carried, self._motion, self._path, self._size = carried, motion, path, size
        self._floors = gaussian_filter(motion.floors, 0.2 * path.fps)
        self._places, self._lifts = carried.places.copy(), carried.lifts - self._floors[:, None]
        self._turns = np.zeros(motion.down.shape)  # from the carried feet's yaws
        self.down, self.planned = np.zeros((2, *motion.down.shape), bool)
        self.rolls = np.zeros(motion.down.shape)
        self._moves = quat.rotate(quat.about(Y, path.headings)[:, None], motion.moves)
        for leg, own in enumerate(footprints):
            for footprint in own:
                self._stand(leg, footprint)
        for leg, own in enumerate(footprints):
            for before, after in pairwise(own):
                self._swing(leg, before, after)
            if own:
                self._carry_on(leg, own[0].start, slice(0, own[0].start))
                self._carry_on(leg, own[-1].stop - 1, slice(own[-1].stop, len(self.down)))
        for leg, own in enumerate(footprints):
            for before, after in pairwise(own):
                self._pass_other_foot(leg, slice(before.stop, after.start))
            for start, stop in runs(~self.down[:, leg]):
                self._clear_the_floor(leg, start, stop)

    def poses(self) -> FootPoses:
        carried = self._carried
        tilts = quat.mul(quat.about(X, self.rolls), carried.tilts)
        lifts = self._lifts + self._floors[:, None]
        return FootPoses(self._places, carried.yaws + self._turns, tilts, lifts)

    def _stand(self, leg: int, footprint: Footprint) -> None:
        """Hold a foot on its footprint. It pivots as much as it did in its recording."""
        frames = slice(footprint.start, footprint.stop)
        if footprint.start >= len(self.down):
            return
        spun = np.cumsum(self._motion.spins[frames, leg] * ~self._motion.standing[frames])
        spun -= spun[: round(self._path.fps)].mean()
        turns = footprint.yaw + spun - self._carried.yaws[frames, leg]
        self._turns[frames, leg] = turns - 2 * np.pi * np.round(turns[0] / (2 * np.pi))
        self._places[frames, leg], self._lifts[frames, leg] = footprint.place, 0.0
        self.down[frames, leg] = True

    def _swing(self, leg: int, before: Footprint, after: Footprint) -> None:
        """Take a foot from one footprint to the next, as its recording does or in a plain arc."""
        first, count = before.stop - 1, after.start - before.stop + 2
        frames = np.minimum(np.arange(first, first + count), len(self.down) - 1)
        times, stride = np.linspace(0, 1, count), after.place - before.place
        lifts = self._motion.lifts[frames, leg]
        recorded = np.cumsum(self._moves[frames, leg], axis=0) - self._moves[first, leg]
        covered = arc_lengths(recorded)
        leaving = landing = smoothstep(times)  # how far it has lost one stance, and taken the next
        if after.is_synthesized or covered[-1] < 0.02 * self._size:
            progress, detour = landing, np.zeros((count, 3))
            height = np.interp(length(stride), (0, _FULL_STEP * self._size), _STEP_HEIGHTS)
            lifts = height * self._size * _arc(times)
            self.planned[before.stop : after.start, leg] = True
            self._roll(leg, before, after)
        else:
            # The recording's swing is scaled to the new stride, with its detours from a line.
            progress = covered / covered[-1]
            scale = min(float(length(stride) / (length(recorded[-1]) + TINY)), 1.0)
            detour = (recorded - progress[:, None] * recorded[-1]) * scale
            lifts = np.maximum(lifts - lifts[0] - times * (lifts[-1] - lifts[0]), 0.0)
            lifts *= np.interp(scale, _SHORT_STRIDES, _LOW_LIFTS)
            # A foot that leaves a wide or splayed stance is soon back in the gait's own track.
            leaving = smoothstep(np.maximum(times, np.arange(count) / (_REJOIN * self._path.fps)))
            left = forward_vectors(self._path.headings[frames] + np.pi / 2)
            width = dot(before.place - self._carried.places[first, leg], left[0])
            detour -= left * (width * np.maximum(leaving - progress, 0.0))[:, None]
        places = before.place + progress[:, None] * stride + detour
        ends = self._turns[frames[[0, -1]], leg]
        if after.start >= len(self.down):  # the take ends first
            ends[1] = 0.0
        own = slice(before.stop, min(after.start, len(self.down)))
        rows = slice(1, 1 + own.stop - own.start)
        self._places[own, leg], self._lifts[own, leg] = places[rows], lifts[rows]
        self._turns[own, leg] = (ends[0] * (1 - leaving) + ends[1] * landing)[rows]

    def _roll(self, leg: int, before: Footprint, after: Footprint) -> None:
        """Add a planned step's heel rise and heel strike, where the body only stands."""
        ahead = dot(after.place - before.place, forward_vectors(after.yaw)) / self._size
        push, strike = (
            np.interp(ahead, (0, _FULL_STEP), ends) for ends in (_PUSH_OFF, _HEEL_STRIKE)
        )
        fps, standing = self._path.fps, self._motion.standing
        push *= standing[before.stop - 1]
        strike *= standing[min(after.start, len(standing) - 1)]
        times = [
            max(before.stop - _HEEL_RISE * fps, before.start),
            before.stop + 0.15 * (after.start - before.stop),
            after.start,
            after.start + _FOOT_FALL * fps,
        ]
        frames = np.arange(int(times[0]), min(int(times[-1]) + 1, len(standing)))
        key = np.interp(frames, times, range(4))
        eased = np.floor(key) + smoothstep(key % 1)
        self.rolls[frames, leg] += np.interp(eased, range(4), np.array([0, push, strike, 0]))

    def _carry_on(self, leg: int, stance: int, frames: slice) -> None:
        """Give a swing that the take's start or end cuts off the offset of the nearest stance."""
        if frames.start >= frames.stop or stance >= len(self.down):
            return
        fade = 1 - smoothstep(
            np.abs(np.arange(frames.start, frames.stop) - stance) / self._path.fps * 3
        )
        shift = self._places[stance, leg] - self._carried.places[stance, leg]
        self._places[frames, leg] += fade[:, None] * shift
        self._turns[frames, leg] = fade * self._turns[stance, leg]
        drop = self._carried.lifts[stance, leg] - self._floors[stance]
        self._lifts[frames, leg] = np.maximum(self._lifts[frames, leg] - fade * drop, 0.0)

    def _clear_the_floor(self, leg: int, start: int, stop: int) -> None:
        """In a run's swing, keep a foot well off the floor, or straight above a footprint."""
        if self.down[start:stop].any(axis=1).all():  # a walk has the other foot down throughout
            return
        places, away = self._places[start:stop, leg], np.full(stop - start, np.inf)
        for stance in {start - 1, stop} - {-1, len(self.down)}:
            footprint = self._places[stance, leg]
            places[length(places - footprint) < _TOUCH_DOWN * self._size] = footprint
            away = np.minimum(away, length(places - footprint))
        least = _FLIGHT_HEIGHT * np.minimum(away / _TAKE_OFF, self._size)
        self._lifts[start:stop, leg] = np.maximum(self._lifts[start:stop, leg], least)

    def _pass_other_foot(self, leg: int, frames: slice) -> None:
        """Bend a swing outwards, if it would brush the foot that stands."""
        gaps = self._places[frames, leg] - self._places[frames, 1 - leg]
        close: Bools = self.down[frames, 1 - leg] & (length(gaps) < _FOOT_GAP * self._size)
        if len(gaps) < 3 or not close.any():
            return
        nearest = int(np.where(close, length(gaps), np.inf).argmin())
        outward = forward_vectors(self._path.headings[frames][nearest] + np.pi * (0.5 - leg))
        outward = unit(across(outward, unit(gaps[-1] - gaps[0])))
        weights = np.sin(np.pi * np.arange(1, len(gaps) + 1) / (len(gaps) + 1)) ** 2
        needed = _FOOT_GAP * self._size - dot(gaps[nearest], outward)
        self._places[frames, leg] += np.outer(
            weights * needed / max(weights[nearest], 0.5), outward
        )
