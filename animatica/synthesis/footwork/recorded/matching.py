"""Finds the take's starts, stops, pivots and side steps, and the library's span that suits each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from ....library import states
from ....library.analysis.measures import RUN_SPEED
from ....library.body import FPS, library_actor
from ....library.catalog import Catalog, Entry
from ....library.spans import Span
from ....motion import Clip, quat
from ....motion.arrays import GROUND, Bools, Floats, Ints, Y, length
from ....motion.filters import close_gaps, derivative, gaussian_filter, runs
from ...trajectory import arc_lengths, heading_of
from ..body_path import BodyPath
from ..in_place import InPlaceMotion

_TEMPOS = np.geomspace(0.75, 1.33, 9)  # at which a recording may play
_SPOT_TEMPOS = 0.65, 1.45  # the same for a pivot or a side step, which has no gait to match
_SCALES = 0.55, 1.45  # by which its distance or its angle may be scaled, at least and at most
_MOST_TRIED = 6  # recordings for each start or stop, the calmest first
_WORST_FIT = 0.3  # above this cost, planned steps are better
# Costs: per unit of the logarithm of a scale and of a tempo, per second from the best length, and
# per metre that a pivot travels.
_SCALE_COST, _TEMPO_COST, _LENGTH_COST, _DRIFT_COST = 0.3, 0.2, 0.02, 0.4
# In seconds:
_LEAD = 0.25  # of a recording that play before its first step, or after its last
_JOIN_RANGE = 0.1, 2.0  # after a gait begins, in which a recorded start hands over to it
_INTO_STANCE = 0.07  # it does so this long after a foot has landed
_BEST_LENGTH = 1.5  # of a start or a stop: long enough to show, and short enough to fit
_LONGEST_PAUSE = 0.1  # within one move
# For a person:
_STILL = 0.05  # m/s, with each radian a second of turning counted as half of one
_LEAST_PIVOT, _LEAST_STEP = np.radians(30), 0.25
_UNDER_WAY = 0.1  # metres from where it stood
_CALM_LIMBS = 0.5  # m/s: with quicker limbs, a turn or a step is part of a dance or a fight
_PIVOT_BOB, _STEP_BOB = 0.05, 0.15  # metres by which the hips may rise and fall
_DIRECTIONS = (states.FORWARD, states.LEFT, states.BACKWARD, states.RIGHT)  # a quarter turn apart
_PLAIN_STATES = (states.STAND, states.WALK, states.RUN)


@dataclass(frozen=True, eq=False)
class Recording:
    """A span of a library clip with its lead-in and lead-out. If `mirrored`, the span is too."""

    catalog: Catalog
    entry: Entry
    span: Span
    mirrored: bool

    @cached_property
    def clip(self) -> Clip:
        return self.catalog.motion(self.entry, self.mirrored)[self.span.first : self.span.last + 1]

    @cached_property
    def down(self) -> Bools:
        return InPlaceMotion.of_travel(self.clip, library_actor(), 0.0).down

    @cached_property
    def stepping(self) -> Ints:
        """The frames in and just round the span on which a foot is off the ground."""
        frames, span = np.flatnonzero(~self.down.all(axis=1)), self.span
        first, last = span.start - span.first - _LEAD * FPS, span.stop - span.first + _LEAD * FPS
        return frames[(frames >= first) & (frames <= last)]

    @cached_property
    def path(self) -> Floats:
        return gaussian_filter(self.clip.root_positions * GROUND, 0.15 * FPS)


@dataclass(frozen=True, eq=False)
class FootworkMatch:
    """A recording for the take's frames `start` up to `stop`. A lower `cost` fits better.

    The take's frame `anchor` shows the recording's frame `source`, and `step` more with each frame.
    """

    recording: Recording
    start: int
    stop: int
    anchor: int
    source: float
    step: float
    cost: float

    def source_frames(self, frames: Floats) -> Floats:
        return self.source + (frames - self.anchor) * self.step


def find_matches(
    catalog: Catalog, motion: InPlaceMotion, path: BodyPath, size: float
) -> Iterator[FootworkMatch]:
    """The best recording for each start, stop, pivot and side step that the library has one for."""
    finder, taken = _Finder(catalog, motion, path, size), np.zeros(len(motion.down), bool)
    lead = round(_LEAD * path.fps)  # in which a body stands, so that two may share it
    for candidates in (*finder.starts_and_stops(), *finder.moves_on_the_spot()):
        free = (
            match for match in candidates if not taken[match.start + lead : match.stop - lead].any()
        )
        best = min(free, key=lambda match: match.cost, default=None)
        if best and best.cost < _WORST_FIT:
            taken[best.start : best.stop] = True
            yield best


class _Finder:
    """Lists the ways in which recordings could play each part of a take."""

    def __init__(
        self, catalog: Catalog, motion: InPlaceMotion, path: BodyPath, size: float
    ) -> None:
        self._motion, self._path, self._fps = motion, path, path.fps
        self._size, self._scale = size, size / library_actor().size
        self._recordings = [
            Recording(catalog, entry, span.mirrored() if mirrored else span, mirrored)
            for entry in catalog.entries
            for span in entry.record.spans
            if span.kind in (states.CHANGE, states.TURN, states.STEP)
            and states.STANDING in (span.before, span.after)
            for mirrored in (False, True)
        ]

    def starts_and_stops(self) -> Iterator[Iterator[FootworkMatch]]:
        standing, velocities = self._motion.standing, self._path.velocities
        for start, stop in runs(self._path.in_gait):
            for cut, sign in ((start, 1), (stop - 1, -1)):
                if not (0 <= cut - sign < len(standing) and standing[cut - sign]):
                    continue
                room = min(round(_JOIN_RANGE[1] * self._fps), (stop - start) // 2)
                velocity = velocities[cut + sign * room]
                is_run = length(velocity) > RUN_SPEED * self._size
                gait = states.State(states.RUN if is_run else states.WALK, _direction(velocity))
                yield self._changes(gait, cut, room, sign)

    def moves_on_the_spot(self) -> Iterator[Iterator[FootworkMatch]]:
        path, fps = self._path, self._fps
        rates = length(path.velocities) / self._size + np.abs(derivative(path.headings, fps)) / 2
        moving, standing = close_gaps(rates > _STILL, _LONGEST_PAUSE * fps), self._motion.standing
        for start, stop in runs(moving & standing):
            if standing[stop : stop + round(_LEAD * fps)].all():  # and does not set off at once
                yield self._spot_moves(start, stop)

    def _changes(
        self, gait: states.State, cut: int, room: int, sign: int
    ) -> Iterator[FootworkMatch]:
        """Ways to start a gait that begins on frame `cut`. With a `sign` of -1, ways to stop it.

        A stop is a start with time reversed. Either hands over to the gait as the same foot lands.
        """
        wanted, fps = (states.STANDING, gait)[::sign], self._fps
        fitting = [
            each
            for each in self._recordings
            if (each.span.before, each.span.after) == wanted and _is_plain(each, gait)
        ]
        own = cut + sign * np.arange(room + 1)
        landings = _landings(self._motion.down[own], round(_JOIN_RANGE[0] * fps))
        covered = arc_lengths(self._path.positions) / self._scale
        for recording in sorted(fitting, key=lambda each: each.span.activity)[:_MOST_TRIED]:
            down, recorded = recording.down[::sign], arc_lengths(recording.path[::sign])
            lift = _first_lift(down, recorded)
            for (landed, leg), (frame, own_leg), tempo in product(
                _landings(down, lift + 1), landings, _TEMPOS
            ):
                step = tempo * FPS / fps
                count = round((landed - lift + _LEAD * FPS) / step)
                frames = own[frame] - sign * np.arange(count + 1)
                if leg != own_leg or not self._stands_from(int(frames[-1]), cut, sign):
                    continue
                theirs = recorded[landed] - np.interp(
                    landed - step * np.arange(count + 1), np.arange(len(recorded)), recorded
                )
                cost = _profile_cost(theirs, np.abs(covered[frames] - covered[frames[0]]), tempo)
                ends = frames[0] + sign * round(_INTO_STANCE * fps), frames[-1]
                source = landed if sign > 0 else len(down) - 1 - landed
                cost += _LENGTH_COST * abs(count / fps - _BEST_LENGTH)
                yield FootworkMatch(
                    recording, min(ends), max(ends) + 1, frames[0], source, step, cost
                )

    def _stands_from(self, last: int, cut: int, sign: int) -> bool:
        """Whether the take has a recording's outermost frame, and stands from there to a cut."""
        if not 0 <= last < len(self._motion.standing) or (cut - last) * sign <= 0:
            return False
        return bool(self._motion.standing[last:cut:sign].all())

    def _spot_moves(self, start: int, stop: int) -> Iterator[FootworkMatch]:
        """Ways to turn or to step as the body does on these frames, from standing to standing."""
        path, fps = self._path, self._fps
        turn = path.headings[stop - 1] - path.headings[start]
        shift = (path.positions[stop - 1] - path.positions[start]) / self._scale
        shift = quat.rotate(quat.about(Y, -path.headings[start]), shift)
        is_pivot, is_step = abs(turn) > _LEAST_PIVOT, length(shift) > _LEAST_STEP
        if is_pivot == is_step:  # no recording is tried for both at once
            return
        for recording in self._recordings:
            span = recording.span
            if span.before != span.after or span.activity > _CALM_LIMBS:
                continue
            if is_pivot and span.kind == states.TURN:
                scale = turn / np.radians(span.turn)
            elif is_step and span.kind == states.STEP and span.side == _direction(shift):
                scale = float(length(shift) / length(recording.path[-1] - recording.path[0]))
            else:
                continue
            if not _SCALES[0] < scale < _SCALES[1]:
                continue
            stepping = recording.stepping
            drift = length(recording.path[-1] - recording.path[0]) * is_pivot
            bob = np.ptp(recording.clip.root_positions[:, 1])
            hops = not recording.down[stepping].any(axis=1).all()
            if len(stepping) < 2 or hops or bob > (_PIVOT_BOB if is_pivot else _STEP_BOB):
                continue
            step, lead = np.ptp(stepping) / (stop - start), round(_LEAD * fps)
            first = start - int(self._motion.standing[max(start - lead, 0) : start].sum())
            last = min(stop + lead, len(path.headings))
            tempo = float(step) * fps / FPS
            if _SPOT_TEMPOS[0] < tempo < _SPOT_TEMPOS[1]:
                cost = _warp_cost(scale, tempo) + _DRIFT_COST * drift
                yield FootworkMatch(recording, first, last, start, stepping[0], float(step), cost)


def _is_plain(recording: Recording, gait: states.State) -> bool:
    """Whether a start or stop is straight, in a clip whose label names its gait and no action."""
    clauses = recording.entry.clauses
    if not any(clause.state and clause.state.name == gait.name for clause in clauses):
        return False
    is_locomotion = all(
        not clause.move.word
        and (
            clause.move.kind == states.TURN or (clause.state and clause.state.name in _PLAIN_STATES)
        )
        for clause in clauses
    )
    return is_locomotion and abs(np.radians(recording.span.turn)) < _LEAST_PIVOT / 2


def _direction(vector: Floats) -> str:
    """The word for the direction of a vector (3,) that is relative to the body."""
    return _DIRECTIONS[round(heading_of(vector) / (np.pi / 2)) % 4]


def _landings(down: Bools, earliest: int) -> list[tuple[int, int]]:
    """The frame and the leg of each landing in stances (T, 2), from a frame on."""
    landed = np.argwhere(down[1:] & ~down[:-1]).tolist()
    return [(frame + 1, leg) for frame, leg in landed if frame + 1 >= earliest]


def _first_lift(down: Bools, covered: Floats) -> int:
    """The first lift-off whose swing lasts until the body is under way, and so is no fidget.

    `covered` (T,) are the metres that the body has gone by each frame.
    """
    stillest = np.diff(covered).argmin()
    moving = int(np.searchsorted(covered, covered[stillest] + _UNDER_WAY))
    return next((start for start, stop in runs(~down.all(axis=1)) if stop >= moving), 0)


def _profile_cost(theirs: Floats, ours: Floats, tempo: float) -> float:
    """How unlike two starts are, by the metres (N,) that each has left to go on the same frames."""
    scale = ours[-1] / max(theirs[-1], 1e-6)
    if not _SCALES[0] < scale < _SCALES[1]:
        return np.inf
    gap = np.sqrt(np.mean((theirs * scale - ours) ** 2)) / ours[-1]
    return float(gap) + _warp_cost(scale, tempo)


def _warp_cost(scale: float, tempo: float) -> float:
    return float(_SCALE_COST * abs(np.log(scale)) + _TEMPO_COST * abs(np.log(tempo)))
