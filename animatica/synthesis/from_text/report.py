"""The notes of a take from text: what each clause matched, what was lacking, and whom to credit."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np

from ...library import states
from ...library.catalog import Catalog, Entry
from ...library.text.clauses import Clause
from ...motion.arrays import squared_distances
from ...notes import FRAMES, Note, info, miss, warning
from .candidates import names_action, nearest
from .cuts import cut_vectors
from .pieces import TimedPiece
from .shortfalls import shortfalls
from .stages import Context

_ROUGH_CUT = 0.25  # m of gap: the blend over a larger one is plain to see

Placed = tuple[TimedPiece, tuple[int, int]]  # a piece, and its frames (start, stop) in the take


def lacking_text(catalog: Catalog, clause: Clause) -> str:
    """The words that say that the library lacks a clause, with the nearest that it has."""
    text = f"the library has nothing for {clause.text!r}"
    if (entry := nearest(catalog, clause)) is None:
        return f"{text}; none of its clips has a label"
    if names_action(entry, clause):
        text += " in which the move can be seen"
    cure = f"to use that, write [{entry.name}] after the clause"
    return f"{text}; the nearest is {_described(entry)}; {cure}"


def take_notes(
    catalog: Catalog,
    timed: Sequence[TimedPiece],
    lacking: Sequence[Clause],
    context: Context,
    frames: int,
    fps: float,
) -> list[Note]:
    """All the notes on a take of so many `frames`, which plays a timed route."""
    ends = np.rint(np.cumsum([0.0, *(each.seconds for each in timed)]) * fps).astype(int).tolist()
    placed = [
        (each, (start, min(stop, frames)))
        for each, (start, stop) in zip(timed, pairwise(ends), strict=True)
        if start < min(stop, frames)
    ]
    notes = [
        miss("clause_lacking", f"The body waits, since {lacking_text(catalog, clause)}")
        for clause in lacking
    ]
    asked = [(each, run) for each, run in placed if each.piece.clause]
    for _, repeats in groupby(asked, key=lambda pair: id(pair[0].piece.clause)):
        notes += _clause_notes(list(repeats), context)
    if ends[-1] < frames - 1:
        text = f"The library has no idle to end in, so the last pose is held on {FRAMES}"
        notes.append(warning("pose_held", text, frames=[(ends[-1], frames)]))
    notes += [*_cut_notes(catalog, placed), *map(_source_note, placed)]
    credits = (each.piece.candidate.entry.credit for each, _ in placed)
    return [*notes, *(info("credit", credit) for credit in dict.fromkeys(credits) if credit)]


def _clause_notes(pieces: Sequence[Placed], context: Context) -> Iterator[Note]:
    """What a clause matched, and each thing that it asked for and did not get."""
    timed, runs = zip(*pieces, strict=True)
    candidate, clause, frames = (
        timed[0].piece.candidate,
        timed[0].piece.clause,
        (runs[0][0], runs[-1][1]),
    )
    assert clause
    is_part = len(candidate.entry.clauses) > 1 and candidate.span.kind != states.ACTION
    clip = ("part of " if is_part else "") + _described(candidate.entry)
    mirrored = ", mirrored" if candidate.mirrored else ""
    yield info(
        "clause_matched", f"{clause.text!r} is {clip}{mirrored}, on {FRAMES}", frames=[frames]
    )
    yield from shortfalls(clause, timed, context, frames)


def _cut_notes(catalog: Catalog, placed: Sequence[Placed]) -> Iterator[Note]:
    """A warning for each cut between poses so unlike that a recorded transition is missing."""
    for (before, _), (after, (frame, _)) in pairwise(placed):
        old, new = before.piece.candidate, after.piece.candidate
        leaving = cut_vectors(catalog, old, np.array([before.ranges[-1][1]]))
        entering = cut_vectors(catalog, new, np.array([after.ranges[0][0]]))
        if (gap := float(np.sqrt(squared_distances(leaving, entering)[0, 0]))) > _ROUGH_CUT:
            text = (
                f"The library has no recorded way from {old.entry.name!r} into "
                f"{new.entry.name!r}, so they are blended on {FRAMES}"
            )
            yield warning("no_transition", text, frames=[frame], figures={"gap_m": gap})


def _source_note(placed: Placed) -> Note:
    """The note of where a stretch of the take was recorded."""
    timed, run = placed
    candidate, (starts, stops) = timed.piece.candidate, zip(*timed.ranges, strict=True)
    return source_note(candidate.entry, min(starts), max(stops), candidate.mirrored, run)


def source_note(entry: Entry, start: int, stop: int, mirrored: bool, run: tuple[int, int]) -> Note:
    """The note that a clip's frames `start` up to `stop` play on a `run` of the take's frames."""
    first, last = entry.record.source_range(start, stop)
    how = ", mirrored," if mirrored else ""
    text = f"{entry.name!r}, from {first} to {last}{how} plays on {FRAMES}"
    return info("source_clip", text, frames=[run], figures={"first": first, "last": last})


def _described(entry: Entry) -> str:
    return f"{entry.name!r} ({entry.label})" if entry.label else repr(entry.name)
