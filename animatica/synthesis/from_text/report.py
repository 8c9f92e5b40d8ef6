"""The notes of a take from text: what each clause matched, what was lacking, and whom to credit."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np

from ...library import states
from ...library.analysis.features import squared_distances
from ...library.catalog import Catalog, Entry
from ...library.search.fit import has_word, wanted_angle
from ...library.text.clauses import Clause
from ...library.text.words import stem
from ...notes import FRAMES, Note, info, miss, warning
from ...words import listed
from .candidates import IN_PLACE, MEASURED_KINDS, Candidate, nearest
from .pieces import TimedPiece
from .route import cut_vectors

DISTANCE_TOLERANCE = 1.15  # times a distance that is asked for
_ROUGH_CUT = 0.25  # m of gap: the blend over a larger one is plain to see
_IN_PLACE_SPEED = 0.4  # m/s
_ANGLE_TOLERANCE = 20.0  # degrees

Placed = tuple[TimedPiece, tuple[int, int]]  # a piece, and its frames (start, stop) in the take


def lacking_text(catalog: Catalog, clause: Clause) -> str:
    """The words that say that the library lacks a clause, with the nearest that it has."""
    text = f"the library has nothing for {clause.text!r}"
    if entry := nearest(catalog, clause):
        return f"{text}; the nearest is {_described(entry)}, which [{entry.name}] after it picks"
    return f"{text}; no label has any of its words, so add clips of it, or say it another way"


def take_notes(
    catalog: Catalog,
    timed: Sequence[TimedPiece],
    lacking: Sequence[Clause],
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
        notes += _clause_notes(list(repeats))
    if ends[-1] < frames - 1:
        text = f"The library has no idle to end in, so the last pose is held on {FRAMES}"
        notes.append(warning("pose_held", text, frames=[(ends[-1], frames)]))
    notes += [*_cut_notes(catalog, placed), *map(_source_note, placed)]
    credits = (each.piece.candidate.entry.credit for each, _ in placed)
    return [*notes, *(info("credit", credit) for credit in dict.fromkeys(credits) if credit)]


def _clause_notes(pieces: Sequence[Placed]) -> Iterator[Note]:
    """What a clause matched, and each thing that it asked for and did not get."""
    timed = pieces[0][0]
    candidate, clause = timed.piece.candidate, timed.piece.clause
    assert clause
    entry, span, runs = candidate.entry, candidate.span, [(pieces[0][1][0], pieces[-1][1][1])]
    mirrored = ", mirrored" if candidate.mirrored else ""
    text = f"{clause.text!r} is {_described(entry)}{mirrored}, on {FRAMES}"
    yield info("clause_matched", text, frames=runs)

    if unmatched := _unmatched_words(clause, candidate):
        text = f"Of {clause.text!r}, nothing matched {listed(unmatched)}; it plays {entry.label!r}"
        yield warning("words_unmatched", text, frames=runs)

    given = clause.quantities
    if given.metres and timed.reach is None and span.kind != states.STEP:
        text = f"{clause.text!r} keeps the distance that it has in {entry.name!r}"
        yield warning("distance_unused", text, frames=runs)
    elif ratio := timed.reach:
        amount, unit = (given.metres, "m") if given.metres else (given.steps or 0, "steps")
        # A count of steps cannot be met more nearly than by one.
        is_near = unit == "steps" and abs(ratio - 1) * amount < 1
        if max(ratio, 1 / ratio) > DISTANCE_TOLERANCE and not is_near:
            text = (
                f"{clause.text!r} comes to {ratio * amount:.1f} {unit}, "
                "since it is made of whole recorded steps"
            )
            yield miss("distance_missed", text, frames=runs, figures={"ratio": ratio})
    if span.kind == states.TURN and (angle := wanted_angle(clause)):
        turn = abs(span.turn + timed.turn)
        if abs(turn - angle) > _ANGLE_TOLERANCE:
            text = f"{clause.text!r} turns by {turn:.0f}°, the nearest that the library has"
            yield miss("angle_missed", text, frames=runs, figures={"angle_deg": turn})


def _unmatched_words(clause: Clause, candidate: Candidate) -> list[str]:
    """The words of a clause that neither the label nor the measures of its span bear out."""
    entry, span, unmatched = candidate.entry, candidate.span, list(clause.ignored)
    if clause.side and span.side != clause.side:
        unmatched.append(clause.side)
    if clause.pick:
        return unmatched
    measured = IN_PLACE if span.speed < _IN_PLACE_SPEED else frozenset()
    unmatched += [
        w for w in clause.words if not has_word(entry, stem(w)) and stem(w) not in measured
    ]
    is_backward = any(each.direction == states.BACKWARD for each in entry.clauses)
    if (
        clause.direction == states.BACKWARD
        and clause.move.kind not in MEASURED_KINDS
        and not is_backward
    ):
        unmatched.append(clause.direction)
    return unmatched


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
    first, last = candidate.entry.record.source_range(min(starts), max(stops))
    mirrored = ", mirrored," if candidate.mirrored else ""
    text = f"{candidate.entry.name!r}, from {first} to {last}{mirrored} plays on {FRAMES}"
    return info("source_clip", text, frames=[run], figures={"first": first, "last": last})


def _described(entry: Entry) -> str:
    return f"{entry.name!r} ({entry.label})" if entry.label else repr(entry.name)
