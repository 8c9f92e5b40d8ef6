"""Gives each piece of a route its length, by looping what can last and by small changes of tempo."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...library import states
from ...library.analysis.preparation import FPS
from ...library.catalog import Catalog
from ...library.search.fit import wanted_angle
from ...motion.arrays import GROUND, length
from ...motion.blending import yaw_between
from .candidates import RIGHT_ANGLE
from .route import Piece, cut_costs, cut_frames, cut_vectors

# Accelerations grow with the square of the tempo, so it may rise less than it may fall.
SLOWEST, FASTEST = 0.8, 1.12
DISTANCE_TOLERANCE = 1.15  # times a distance that is asked for
_STRIDES = (0.85, 1.15)  # how far a gait's steps may be shortened or lengthened
_MAX_TURN_WARP = 40.0  # degrees that may be added to a turn, or taken from it
_MIN_FREE_TIME = 1.0  # seconds of a clause that is given only what time is left
_MIN_LOOPED = 6  # frames
_GAIT_SHARE = 0.6  # of the time of a start or a stop, that counts as its gait's
# What it costs to be a second off: a gait must leave in step, but a posture may at any time.
_LENGTH_COSTS = {True: 3.0, False: 30.0}


@dataclass(frozen=True, eq=False)
class TimedPiece:
    """A piece with the ranges of frames (start, stop) that it plays, one after another.

    tempo   the source's frames that are played for each frame of the take
    stride  multiplies its travel
    turn    degrees that are added to its own turning
    metres  that its clause covers in all, and that it asks for, if it gives a distance or steps
    """

    piece: Piece
    ranges: list[tuple[int, int]]
    tempo: float = 1.0
    stride: float = 1.0
    turn: float = 0.0
    metres: tuple[float, float] | None = None

    @property
    def source_frames(self) -> int:
        return sum(stop - start for start, stop in self.ranges)

    @property
    def seconds(self) -> float:
        return self.source_frames / self.tempo / FPS


def time_route(
    catalog: Catalog, route: Sequence[Piece], budgets: Sequence[float] | None
) -> list[TimedPiece]:
    """The route with lengths that fill each segment's seconds in `budgets`, as far as they can.

    With no budgets, every stage has its natural length. A segment that runs over takes its time
    from the next, and the last piece is as long as is needed to reach the end.
    """
    timer = _Timer(catalog, route)
    timed = [timer.timed(number) for number in range(len(route))]
    if budgets is None:
        return timed
    segments = _segment_numbers(route)
    for segment, end in enumerate(np.cumsum(budgets)):
        so_far = [n for n in range(len(route)) if segments[n] <= segment]
        free = {
            n: s.seconds or 0
            for n in so_far
            if (s := route[n].stage) and s.is_free and segments[n] == segment
        }
        for number in list(free):
            spare = end - sum(timed[n].seconds for n in so_far if n not in free)
            share = free[number] / sum(free.values())
            timed[number] = timer.timed(number, spare * share)
            del free[number]
    left = sum(budgets) - sum(each.seconds for each in timed[:-1])
    if route[-1].candidate.span.loop and left > timed[-1].seconds - 1 / FPS:
        timed[-1] = timer.looped(len(route) - 1, left + 1 / FPS)
    return timed


def needed_seconds(timed: Sequence[TimedPiece]) -> float:
    """The time by which all that the clauses ask for has been played."""
    last = max(n for n, each in enumerate(timed) if each.piece.stage and each.piece.stage.clause)
    stage, seconds = timed[last].piece.stage, timed[last].seconds
    if stage and stage.is_free:
        seconds = min(seconds, _MIN_FREE_TIME)
    elif not timed[last].piece.candidate.is_steady:
        seconds -= (timed[last].piece.leave - timed[last].piece.candidate.span.stop) / FPS
    elif stage and stage.seconds:
        seconds = min(seconds, stage.seconds)
    return sum(each.seconds for each in timed[:last]) + seconds


def overshoots(timed: Sequence[TimedPiece]) -> bool:
    """Whether a gait goes farther than it was asked to, since its start and stop are too long."""
    return any(
        each.metres and each.metres[0] > DISTANCE_TOLERANCE * each.metres[1] for each in timed
    )


def travel(catalog: Catalog, timed: Sequence[TimedPiece]) -> float:
    """The metres that a route covers."""
    return sum(
        t.stride * _distance(catalog, t.piece, *frames) for t in timed for frames in t.ranges
    )


def hurried(timed: Sequence[TimedPiece], factor: float) -> list[TimedPiece]:
    """The pieces played `factor` times as fast, or as near to that as still looks right."""
    return [replace(each, tempo=min(each.tempo * factor, FASTEST)) for each in timed]


def _segment_numbers(route: Sequence[Piece]) -> list[int]:
    """Each piece's segment. A transition belongs to the one that it leads into."""
    numbers: list[int] = []
    for piece in reversed(route):
        numbers.append(piece.stage.segment if piece.stage else numbers[-1])
    return numbers[::-1]


class _Timer:
    def __init__(self, catalog: Catalog, route: Sequence[Piece]) -> None:
        self._catalog, self._route = catalog, route

    def timed(self, number: int, spare: float | None = None) -> TimedPiece:
        """A piece at the length that its stage asks for. A free one may be given `spare` seconds."""
        piece = self._route[number]
        stage, span = piece.stage, piece.candidate.span
        if stage is None and piece.candidate.is_steady:
            return self.looped(number, 0.0)
        if not (stage and stage.is_elastic and span.loop):
            return self._played_once(piece)
        if stage.metres or stage.steps:
            return self._to_distance(number)
        seconds = stage.seconds or 0.0
        if stage.is_free and spare is not None:
            seconds = max(spare, min(seconds, _MIN_FREE_TIME))
        elif not stage.is_free:
            seconds -= sum(time for time, _ in self._from_neighbours(number))
        timed = self.looped(number, seconds)
        if span.before.travels and seconds > 0 and number < len(self._route) - 1:
            return replace(
                timed,
                tempo=float(
                    np.clip(timed.source_frames / FPS / seconds, 0.9 * timed.tempo, FASTEST)
                ),
            )
        return timed

    def looped(self, number: int, seconds: float) -> TimedPiece:
        """A piece looped to about this long, and left where that joins the next one well."""
        piece = self._route[number]
        candidate, span = piece.candidate, piece.candidate.span
        assert span.loop
        (loop_start, loop_stop), (tempo, stride) = span.loop, self._pace(piece)
        period, wanted = loop_stop - loop_start, seconds * FPS * tempo
        shortest = _MIN_LOOPED if candidate.is_steady else span.stop - piece.enter
        if number == len(self._route) - 1:
            frames = max(int(np.ceil(wanted)), shortest)
        else:
            leaves, following = cut_frames(candidate, entering=False), self._route[number + 1]
            lengths = leaves - piece.enter
            rounds = np.maximum(
                np.rint((wanted - lengths) / period), np.ceil((shortest - lengths) / period)
            )
            lengths = lengths + period * rounds.astype(int)
            entry = cut_vectors(self._catalog, following.candidate, np.array([following.enter]))
            costs = cut_costs(cut_vectors(self._catalog, candidate, leaves), entry)[:, 0]
            errors = np.abs(lengths - wanted) / FPS * _LENGTH_COSTS[span.before.travels]
            best = int((costs + errors).argmin())
            frames, piece = int(lengths[best]), replace(piece, leave=int(leaves[best]))
        ranges, start, played = [], piece.enter, frames
        last = loop_stop if candidate.is_steady else max(piece.leave, loop_stop)
        while frames > last - start:
            ranges.append((start, loop_stop))
            frames, start = frames - (loop_stop - start), loop_start
        ranges.append((start, start + frames))
        turn = -self._loop_drift(piece) * played / period if candidate.is_steady else 0.0
        return TimedPiece(piece, ranges, tempo, stride, turn)

    def _played_once(self, piece: Piece) -> TimedPiece:
        span, clause = piece.candidate.span, piece.stage and piece.stage.clause
        tempo, turn = 1.0, 0.0
        if clause and clause.quantities.pace and span.kind not in (states.JUMP, states.TUMBLE):
            tempo = float(np.clip(clause.quantities.pace, SLOWEST, FASTEST))  # but gravity stays
        if clause and span.kind == states.TURN:
            error = np.copysign(wanted_angle(clause) or RIGHT_ANGLE, span.turn) - span.turn
            turn = float(np.clip(error, -_MAX_TURN_WARP, _MAX_TURN_WARP))
        elif span.kind == states.CHANGE and (span.before.travels or span.after.travels):
            turn = -span.turn if abs(span.turn) < _MAX_TURN_WARP else 0.0
        return TimedPiece(piece, [(piece.enter, piece.leave)], tempo, turn=turn)

    def _to_distance(self, number: int) -> TimedPiece:
        """A gait looped until it has covered its stage's metres or steps, with its start and stop."""
        piece = self._route[number]
        stage, loop = piece.stage, piece.candidate.span.loop
        assert stage and loop
        stride_metres = max(_distance(self._catalog, piece, *loop), 0.1)
        metres = stage.metres or (stage.steps or 0) * stride_metres / 2
        others = sum(distance for _, distance in self._from_neighbours(number))
        tempo, stride = self._pace(piece)
        speed = stride_metres * stride * tempo * FPS / (loop[1] - loop[0])
        timed = self.looped(number, (metres - others) / speed)
        own = max(sum(_distance(self._catalog, piece, *frames) for frames in timed.ranges), 0.01)
        stride = float(np.clip((metres - others) / own, *_STRIDES))
        return replace(timed, stride=stride, metres=(others + own * stride, metres))

    def _from_neighbours(self, number: int) -> list[tuple[float, float]]:
        """The seconds and metres of the pieces on either side that count as this one's.

        Those are their leads, which are in the same state, and a gait's start and stop.
        """
        counted, travels = [], self._route[number].candidate.span.before.travels
        for other in (number - 1, number + 1):
            if not 0 <= other < len(self._route) or self._route[other].candidate.is_steady:
                continue
            piece = self._route[other]
            span = piece.candidate.span
            lead = (span.stop, piece.leave) if other < number else (piece.enter, span.start)
            counted.append(((lead[1] - lead[0]) / FPS, _distance(self._catalog, piece, *lead)))
            if travels and span.kind == states.CHANGE:
                share = 0.5 if span.before.travels and span.after.travels else 1.0
                seconds = _GAIT_SHARE * (span.stop - span.start) / FPS
                counted.append(
                    (
                        share * seconds,
                        share * _distance(self._catalog, piece, span.start, span.stop),
                    )
                )
        return counted

    def _pace(self, piece: Piece) -> tuple[float, float]:
        """The tempo and the stride that bring a gait nearest to its stage's speed, half by each."""
        stage, span = piece.stage, piece.candidate.span
        if not (stage and stage.speed and span.before.travels):
            return 1.0, 1.0
        half = np.sqrt(stage.speed / max(span.speed, 0.1))
        return float(np.clip(half, SLOWEST, FASTEST)), float(np.clip(half, *_STRIDES))

    def _loop_drift(self, piece: Piece) -> float:
        """The degrees by which each round of a piece's loop turns the body."""
        candidate = piece.candidate
        assert candidate.span.loop
        start, stop = self._catalog.motion(candidate.entry).rotations[list(candidate.span.loop), 0]
        return float(np.degrees(yaw_between(start, stop))) * (-1 if candidate.mirrored else 1)


def _distance(catalog: Catalog, piece: Piece, start: int, stop: int) -> float:
    """The metres between where a piece's clip is on two of its frames."""
    root = catalog.motion(piece.candidate.entry).root_positions
    return float(length((root[stop] - root[start]) * GROUND))
