"""Shares out the time of text segments among the pieces of a route."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...library.body import FPS
from ...library.catalog import Catalog
from .pieces import FASTEST, MIN_FREE_TIME, PieceTimer, TimedPiece
from .route import Piece


def time_route(
    catalog: Catalog, route: Sequence[Piece], budgets: Sequence[float] | None, loops: bool
) -> list[TimedPiece]:
    """The route with lengths that fill each segment's seconds in `budgets`, as far as they can.

    With no budgets, every stage has its natural length. A segment that runs over takes its time
    from the next, and the last piece is as long as is needed to reach the end. A route that
    `loops` ends where it joins its own start, and its tempo makes that the end of the take.
    """
    timer = PieceTimer(catalog, route, loops)
    timed = [timer.timed(number) for number in range(len(route))]
    if budgets is None:
        return timed
    segments = segment_numbers(route)
    for segment, end in enumerate(np.cumsum(budgets)):
        so_far = [number for number, own in enumerate(segments) if own <= segment]
        free = [n for n in so_far if segments[n] == segment and _is_free(route[n])]
        while free:  # in proportion to their natural lengths; each makes up for the one before
            spare = end - sum(timed[n].seconds for n in so_far if n not in free)
            share = timed[free[0]].seconds / sum(timed[n].seconds for n in free)
            timed[free[0]] = timer.timed(free[0], spare * share)
            free = free[1:]
    seconds, last = sum(budgets), route[-1]
    left = seconds - sum(each.seconds for each in timed[:-1]) + 1 / FPS
    if last.length and last.candidate.span.loop and left > timed[-1].seconds:
        longer = timer.looped(len(route) - 1, left)
        counted = timed[-1].counted_seconds + longer.seconds - timed[-1].seconds
        timed[-1] = replace(longer, counted_seconds=counted)
    if loops:
        return hurried(timed, sum(each.seconds for each in timed) / max(seconds - 1 / FPS, 1 / FPS))
    return timed


def needed_seconds(timed: Sequence[TimedPiece], loops: bool) -> float:
    """The time by which all that the clauses ask for has been played, and a loop has come round."""
    ends = np.cumsum([0.0, *(each.seconds for each in timed)])
    last = max(number for number, each in enumerate(timed) if each.piece.clause)
    piece, wanted = timed[last].piece, timed[last].piece.length
    if loops and last < len(timed) - 1:
        return float(ends[-2])
    if wanted is None:  # its lead-out can go
        return float(ends[last + 1] - (piece.leave - piece.candidate.span.stop) / FPS)
    if not wanted.seconds:  # a distance includes the stop after it
        stops = last + 1 < len(timed) and timed[last + 1].piece.stage is None
        return float(ends[last + 2 if stops else last + 1])
    if piece.clause and piece.clause.quantities.seconds:
        return float(ends[last + 1] + wanted.seconds - timed[last].counted_seconds)
    return float(ends[last] + min(timed[last].seconds, wanted.seconds, MIN_FREE_TIME))


def travel(catalog: Catalog, timed: Sequence[TimedPiece]) -> float:
    """The metres that a route covers."""
    return sum(map(PieceTimer(catalog, [each.piece for each in timed]).travel, timed))


def hurried(timed: Sequence[TimedPiece], factor: float) -> list[TimedPiece]:
    """The pieces played `factor` times as fast, or as near to that as still looks right."""
    return [replace(each, tempo=min(each.tempo * factor, FASTEST)) for each in timed]


def segment_numbers(route: Sequence[Piece]) -> list[int]:
    """Each piece's segment. A transition belongs to the one that it leads into."""
    numbers: list[int] = []
    for piece in reversed(route):
        numbers.append(piece.stage.segment if piece.stage else numbers[-1])
    return numbers[::-1]


def _is_free(piece: Piece) -> bool:
    return bool(piece.stage and piece.stage.is_free)
