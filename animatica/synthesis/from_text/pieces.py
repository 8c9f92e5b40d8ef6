"""Gives one piece of a route its length, by looping it and by small changes of tempo and stride."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from ...library import states
from ...library.body import FPS
from ...library.catalog import Catalog
from ...library.search.fit import wanted_angle
from ...motion.blending import yaw_between
from .candidates import RIGHT_ANGLE
from .cuts import cut_frames, cut_vectors, gap_costs
from .route import Piece
from .stages import Length

# Accelerations grow with the square of the tempo, so it may rise less than it may fall.
SLOWEST, FASTEST = 0.8, 1.12
_STRIDE_SCALES = (0.85, 1.15)  # how far a gait's steps may be shortened or lengthened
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

    tempo            the source's frames that are played for each frame of the take
    stride_scale     multiplies its travel
    turn             degrees that are added to its own turning
    counted_seconds  that count as its clause's, which for a gait include its start and its stop
    counted_metres   likewise
    distance_ratio   of those metres to the ones that its length asks for, if it asks for any
    """

    piece: Piece
    ranges: list[tuple[int, int]]
    tempo: float = 1.0
    stride_scale: float = 1.0
    turn: float = 0.0
    counted_seconds: float = 0.0
    counted_metres: float = 0.0
    distance_ratio: float | None = None

    @property
    def source_frames(self) -> int:
        return sum(stop - start for start, stop in self.ranges)

    @property
    def seconds(self) -> float:
        return self.source_frames / self.tempo / FPS


class PieceTimer:
    """Times the pieces of a route, by their numbers. If it `loops`, the first follows the last."""

    def __init__(self, catalog: Catalog, route: Sequence[Piece], loops: bool = False) -> None:
        self._catalog, self._route, self._loops = catalog, route, loops

    def timed(self, number: int, spare: float | None = None) -> TimedPiece:
        """A piece as long as its stage asks. One that is free may be given `spare` seconds."""
        piece = self._route[number]
        span, wanted = piece.candidate.span, piece.length
        if piece.stage is None and piece.candidate.is_steady:
            return self.looped(number, 0.0)
        if not (wanted and span.loop):
            timed = _played_once(piece)
            seconds = piece.candidate.seconds / timed.tempo
            return replace(timed, counted_seconds=seconds, counted_metres=self.travel(timed))
        other_seconds, other_metres = self._from_neighbours(number)
        if wanted.metres or wanted.steps:
            timed = self._to_distance(number, wanted, span.loop, other_metres)
        else:
            is_timed = not wanted.is_free or (piece.clause and piece.clause.quantities.seconds)
            seconds = wanted.seconds - other_seconds if is_timed else wanted.seconds
            if wanted.is_free and spare is not None:
                seconds = max(spare, seconds if is_timed else min(seconds, MIN_FREE_TIME))
            timed = self._to_time(number, seconds)
        return replace(
            timed,
            counted_seconds=other_seconds + timed.seconds,
            counted_metres=other_metres + self.travel(timed),
        )

    def looped(self, number: int, seconds: float) -> TimedPiece:
        """A piece that has a loop, repeated to about this long."""
        piece = self._route[number]
        candidate, span = piece.candidate, piece.candidate.span
        assert span.loop
        (loop_start, loop_stop), (tempo, scale) = span.loop, _pace(piece)
        period, wanted = loop_stop - loop_start, seconds * FPS * tempo
        shortest = _MIN_LOOPED if candidate.is_steady else span.stop - piece.enter
        if number == len(self._route) - 1 and not self._loops:
            frames = max(ceil(wanted), shortest)
        else:
            piece, frames = self._best_exit(number, period, wanted, shortest)

        ranges, start, left = [], piece.enter, frames
        last = loop_stop if candidate.is_steady else max(piece.leave, loop_stop)
        while left > last - start:
            ranges.append((start, loop_stop))
            left, start = left - (loop_stop - start), loop_start
        ranges.append((start, start + left))
        drift = self._loop_drift(piece, span.loop) if candidate.is_steady else 0.0
        return TimedPiece(piece, ranges, tempo, scale, turn=-drift * frames / period)

    def travel(self, timed: TimedPiece) -> float:
        """The metres that a piece covers."""
        metres = sum(self._distance(timed.piece, *frames) for frames in timed.ranges)
        return metres * timed.stride_scale

    def _distance(self, piece: Piece, start: int, stop: int) -> float:
        return self._catalog.distance(piece.candidate.entry, start, stop)

    def _to_time(self, number: int, seconds: float) -> TimedPiece:
        """A piece looped to this long. A gait's tempo makes up for leaving it in step."""
        timed = self.looped(number, seconds)
        is_cut_to_fit = number == len(self._route) - 1
        if is_cut_to_fit or seconds <= 0 or not timed.piece.candidate.span.before.travels:
            return timed
        exact_tempo = timed.source_frames / FPS / seconds
        return replace(timed, tempo=float(np.clip(exact_tempo, _TEMPO_GIVE * timed.tempo, FASTEST)))

    def _best_exit(
        self, number: int, period: int, wanted: float, shortest: int
    ) -> tuple[Piece, int]:
        """A looped piece with its exit and its frames, chosen for both its length and its cut."""
        piece, following = self._route[number], self._route[(number + 1) % len(self._route)]
        exits = cut_frames(piece.candidate, entering=False)
        once = exits - piece.enter
        rounds = np.maximum(np.rint((wanted - once) / period), np.ceil((shortest - once) / period))
        lengths = once + period * rounds.astype(int)
        entry = cut_vectors(self._catalog, following.candidate, np.array([following.enter]))
        costs = gap_costs(cut_vectors(self._catalog, piece.candidate, exits), entry)[:, 0]
        per_second = _GAIT_LENGTH_COST if piece.candidate.span.before.travels else _HOLD_LENGTH_COST
        best = int((costs + per_second * np.abs(lengths - wanted) / FPS).argmin())
        return replace(piece, leave=int(exits[best])), int(lengths[best])

    def _to_distance(
        self, number: int, wanted: Length, loop: tuple[int, int], other_metres: float
    ) -> TimedPiece:
        """A gait looped until, with the metres of its start and stop, it has gone far enough."""
        piece = self._route[number]
        stride = max(self._distance(piece, *loop), 0.1)
        metres = wanted.metres or (wanted.steps or 0) * stride / 2
        tempo, scale = _pace(piece)
        speed = stride * scale * tempo * FPS / (loop[1] - loop[0])
        timed = self.looped(number, (metres - other_metres) / speed)
        own = max(self.travel(timed) / scale, 0.01)
        scale = float(np.clip((metres - other_metres) / own, *_STRIDE_SCALES))
        return replace(
            timed, stride_scale=scale, distance_ratio=(other_metres + own * scale) / metres
        )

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
            metres += self._distance(piece, *lead)
            if state.travels and span.kind == states.CHANGE:
                share = 0.5 if span.before.travels and span.after.travels else 1.0
                frames += share * _GAIT_SHARE * (span.stop - span.start)
                metres += share * self._distance(piece, span.start, span.stop)
        return frames / FPS, metres

    def _loop_drift(self, piece: Piece, loop: tuple[int, int]) -> float:
        """The degrees by which each round of a piece's loop turns the body."""
        clip = self._catalog.motion(piece.candidate.entry, piece.candidate.mirrored)
        return float(np.degrees(yaw_between(*clip.rotations[list(loop), 0])))


def _played_once(piece: Piece) -> TimedPiece:
    """A piece at its clause's pace. A turn is brought to its angle."""
    span, clause = piece.candidate.span, piece.clause
    tempo, turn = piece.tempo, 0.0
    if clause and clause.quantities.pace and span.kind not in (states.JUMP, states.TUMBLE):
        tempo = float(np.clip(clause.quantities.pace, SLOWEST, FASTEST))  # but gravity stays
    if clause and span.kind == states.TURN:
        error = np.copysign(wanted_angle(clause) or RIGHT_ANGLE, span.turn) - span.turn
        turn = float(np.clip(error, -_MAX_TURN_WARP, _MAX_TURN_WARP))
    return TimedPiece(piece, [(piece.enter, piece.leave)], tempo, turn=turn)


def _pace(piece: Piece) -> tuple[float, float]:
    """The tempo and the stride scale that bring a gait nearest to its speed, half by each."""
    span, wanted = piece.candidate.span, piece.length
    if not (wanted and wanted.speed and span.before.travels):
        return piece.tempo, 1.0
    half = np.sqrt(wanted.speed / max(span.speed, 0.1))
    return float(np.clip(half, SLOWEST, FASTEST)), float(np.clip(half, *_STRIDE_SCALES))
