"""Shares out the time of text segments among the pieces of a route."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...library.analysis.preparation import FPS
from ...library.catalog import Catalog
from .pieces import FASTEST, MIN_FREE_TIME, PieceTimer, TimedPiece
from .route import Piece


def time_route(
    catalog: Catalog, route: Sequence[Piece], budgets: Sequence[float] | None
) -> list[TimedPiece]:
    """The route with lengths that fill each segment's seconds in `budgets`, as far as they can.

    With no budgets, every stage has its natural length. A segment that runs over takes its time
    from the next, and the last piece is as long as is needed to reach the end.
    """
    timer = PieceTimer(catalog, route)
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
    left = sum(budgets) - sum(each.seconds for each in timed[:-1]) + 1 / FPS
    last = route[-1]
    if last.stage and last.stage.length and last.candidate.span.loop and left > timed[-1].seconds:
        timed[-1] = timer.looped(len(route) - 1, left)
    return timed


def needed_seconds(timed: Sequence[TimedPiece]) -> float:
    """The time by which all that the clauses ask for has been played."""
    last = max(n for n, each in enumerate(timed) if each.piece.clause)
    piece, seconds = timed[last].piece, timed[last].seconds
    wanted = piece.stage.length if piece.stage else None
    if wanted is None:
        seconds -= (piece.leave - piece.candidate.span.stop) / FPS  # its lead-out can go
    elif wanted.seconds:
        seconds = min(seconds, wanted.seconds, MIN_FREE_TIME if wanted.is_free else np.inf)
    return sum(each.seconds for each in timed[:last]) + seconds


def travel(catalog: Catalog, timed: Sequence[TimedPiece]) -> float:
    """The metres that a route covers."""
    timer = PieceTimer(catalog, [each.piece for each in timed])
    played = ((each, frames) for each in timed for frames in each.ranges)
    return sum(each.stride * timer.distance(each.piece, *frames) for each, frames in played)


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
