"""Gives one piece of a route its length, by looping it and by small changes of tempo and stride."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from ...library import states
from ...library.analysis.preparation import FPS
from ...library.catalog import Catalog
from ...library.search.fit import wanted_angle
from ...motion.arrays import GROUND, length
from ...motion.blending import yaw_between
from .candidates import RIGHT_ANGLE
from .route import Piece, cut_costs, cut_frames, cut_vectors
from .stages import Length

# Accelerations grow with the square of the tempo, so it may rise less than it may fall.
SLOWEST, FASTEST = 0.8, 1.12
_STRIDES = (0.85, 1.15)  # how far a gait's steps may be shortened or lengthened
_MAX_TURN_WARP = 40.0  # degrees that may be added to a turn, or taken from it
MIN_FREE_TIME = 1.0  # seconds of a clause that is given only what time is left
_MIN_LOOPED = 6  # frames
_GAIT_SHARE = 0.6  # of the time of a start or a stop, that counts as its gait's
_TEMPO_GIVE = 0.9  # a gait may be slowed to this share, to last as long as it is asked to
# What it costs to be a second off: a gait must leave in step, but a posture may at any time.
_GAIT_LENGTH_COST, _HOLD_LENGTH_COST = 3.0, 30.0


@dataclass(frozen=True, eq=False)
class TimedPiece:
    """A piece with the ranges of frames (start, stop) that it plays, one after another.

    tempo   the source's frames that are played for each frame of the take
    stride  multiplies its travel
    turn    degrees that are added to its own turning
    reach   the share that is covered of the distance or the steps that its clause asks for
    """

    piece: Piece
    ranges: list[tuple[int, int]]
    tempo: float = 1.0
    stride: float = 1.0
    turn: float = 0.0
    reach: float | None = None

    @property
    def source_frames(self) -> int:
        return sum(stop - start for start, stop in self.ranges)

    @property
    def seconds(self) -> float:
        return self.source_frames / self.tempo / FPS


class PieceTimer:
    """Times the pieces of a route, each by its number there."""

    def __init__(self, catalog: Catalog, route: Sequence[Piece]) -> None:
        self._catalog, self._route = catalog, route

    def timed(self, number: int, spare: float | None = None) -> TimedPiece:
        """A piece as long as its stage asks. One that is free may be given `spare` seconds."""
        piece = self._route[number]
        span, wanted = piece.candidate.span, piece.stage.length if piece.stage else None
        if piece.stage is None and piece.candidate.is_steady:
            return self.looped(number, 0.0)
        if not (wanted and span.loop):
            return _played_once(piece)
        if wanted.metres or wanted.steps:
            return self._to_distance(number, wanted, span.loop)
        seconds = wanted.seconds
        if not wanted.is_free:
            seconds -= self._from_neighbours(number)[0]
        elif spare is not None:
            seconds = max(spare, min(seconds, MIN_FREE_TIME))
        timed = self.looped(number, seconds)
        if not span.before.travels or seconds <= 0 or number == len(self._route) - 1:
            return timed
        exact_tempo = timed.source_frames / FPS / seconds
        return replace(timed, tempo=float(np.clip(exact_tempo, _TEMPO_GIVE * timed.tempo, FASTEST)))

    def looped(self, number: int, seconds: float) -> TimedPiece:
        """A piece that has a loop, repeated to about this long."""
        piece = self._route[number]
        candidate, span = piece.candidate, piece.candidate.span
        assert span.loop
        (loop_start, loop_stop), (tempo, stride) = span.loop, _pace(piece)
        period, wanted = loop_stop - loop_start, seconds * FPS * tempo
        shortest = _MIN_LOOPED if candidate.is_steady else span.stop - piece.enter
        if number == len(self._route) - 1:
            frames = max(ceil(wanted), shortest)
        else:
            piece, frames = self._left_in_step(number, period, wanted, shortest)

        ranges, start, left = [], piece.enter, frames
        last = loop_stop if candidate.is_steady else max(piece.leave, loop_stop)
        while left > last - start:
            ranges.append((start, loop_stop))
            left, start = left - (loop_stop - start), loop_start
        ranges.append((start, start + left))
        drift = self._loop_drift(piece, span.loop) if candidate.is_steady else 0.0
        return TimedPiece(piece, ranges, tempo, stride, turn=-drift * frames / period)

    def distance(self, piece: Piece, start: int, stop: int) -> float:
        """The metres between where a piece's clip is on two of its frames."""
        root = self._catalog.motion(piece.candidate.entry).root_positions
        return float(length((root[stop] - root[start]) * GROUND))

    def _left_in_step(
        self, number: int, period: int, wanted: float, shortest: int
    ) -> tuple[Piece, int]:
        """A looped piece with its exit and its frames, chosen for both its length and its cut."""
        piece, following = self._route[number : number + 2]
        exits = cut_frames(piece.candidate, entering=False)
        once = exits - piece.enter
        rounds = np.maximum(np.rint((wanted - once) / period), np.ceil((shortest - once) / period))
        lengths = once + period * rounds.astype(int)
        entry = cut_vectors(self._catalog, following.candidate, np.array([following.enter]))
        costs = cut_costs(cut_vectors(self._catalog, piece.candidate, exits), entry)[:, 0]
        per_second = _GAIT_LENGTH_COST if piece.candidate.span.before.travels else _HOLD_LENGTH_COST
        best = int((costs + per_second * np.abs(lengths - wanted) / FPS).argmin())
        return replace(piece, leave=int(exits[best])), int(lengths[best])

    def _to_distance(self, number: int, wanted: Length, loop: tuple[int, int]) -> TimedPiece:
        """A gait looped until, with its start and its stop, it has gone as far as is asked."""
        piece, others = self._route[number], self._from_neighbours(number)[1]
        stride_metres = max(self.distance(piece, *loop), 0.1)
        metres = wanted.metres or (wanted.steps or 0) * stride_metres / 2
        tempo, stride = _pace(piece)
        speed = stride_metres * stride * tempo * FPS / (loop[1] - loop[0])
        timed = self.looped(number, (metres - others) / speed)
        own = max(sum(self.distance(piece, *frames) for frames in timed.ranges), 0.01)
        stride = float(np.clip((metres - others) / own, *_STRIDES))
        return replace(timed, stride=stride, reach=(others + own * stride) / metres)

    def _from_neighbours(self, number: int) -> tuple[float, float]:
        """The seconds and the metres of the pieces on either side that count as this one's.

        Those are their leads in the same state, and a gait's start and stop. A change from one
        gait to another is shared between the two.
        """
        state, frames, metres = self._route[number].candidate.span.before, 0.0, 0.0
        for other in {number - 1, number + 1} & {*range(len(self._route))}:
            piece, span = self._route[other], self._route[other].candidate.span
            if other < number:
                adjoining, lead = span.after, (span.stop, piece.leave)
            else:
                adjoining, lead = span.before, (piece.enter, span.start)
            if piece.candidate.is_steady or adjoining != state:
                continue
            frames += lead[1] - lead[0]
            metres += self.distance(piece, *lead)
            if state.travels and span.kind == states.CHANGE:
                share = 0.5 if span.before.travels and span.after.travels else 1.0
                frames += share * _GAIT_SHARE * (span.stop - span.start)
                metres += share * self.distance(piece, span.start, span.stop)
        return frames / FPS, metres

    def _loop_drift(self, piece: Piece, loop: tuple[int, int]) -> float:
        """The degrees by which each round of a piece's loop turns the body."""
        clip = self._catalog.motion(piece.candidate.entry, piece.candidate.mirrored)
        return float(np.degrees(yaw_between(*clip.rotations[list(loop), 0])))


def _played_once(piece: Piece) -> TimedPiece:
    """A piece at its clause's pace. A turn is brought to its angle, and a start or stop to none."""
    span, clause = piece.candidate.span, piece.stage.clause if piece.stage else None
    tempo, turn = piece.tempo, 0.0
    if clause and clause.quantities.pace and span.kind not in (states.JUMP, states.TUMBLE):
        tempo = float(np.clip(clause.quantities.pace, SLOWEST, FASTEST))  # but gravity stays
    if clause and span.kind == states.TURN:
        error = np.copysign(wanted_angle(clause) or RIGHT_ANGLE, span.turn) - span.turn
        turn = float(np.clip(error, -_MAX_TURN_WARP, _MAX_TURN_WARP))
    elif span.kind == states.CHANGE and (span.before.travels or span.after.travels):
        turn = -span.turn if abs(span.turn) < _MAX_TURN_WARP else 0.0
    return TimedPiece(piece, [(piece.enter, piece.leave)], tempo, turn=turn)


def _pace(piece: Piece) -> tuple[float, float]:
    """The tempo and the stride that bring a gait nearest to its stage's speed, half by each."""
    span, wanted = piece.candidate.span, piece.stage.length if piece.stage else None
    if not (wanted and wanted.speed and span.before.travels):
        return piece.tempo, 1.0
    half = np.sqrt(wanted.speed / max(span.speed, 0.1))
    return float(np.clip(half, SLOWEST, FASTEST)), float(np.clip(half, *_STRIDES))
