"""Whether a span, by what was measured of it, is what a clause asks for."""

from collections.abc import Iterable

from .. import states
from ..catalog import Entry
from ..spans import Span
from ..text import moves
from ..text.clauses import Clause
from ..text.words import synonyms


def wanted_angle(clause: Clause) -> float | None:
    """The degrees that a clause asks a turn to have, if it says."""
    return clause.quantities.angle or clause.move.angle


def fits(span: Span, clause: Clause) -> bool:
    """Whether a span shows the clause's move, to either side."""
    move, state = clause.move, clause.state
    if span.kind != move.kind:
        return False
    if move.kind == states.STEADY:
        return span.before == state
    if move.kind == states.STEP:
        return span.side in (states.LEFT, states.RIGHT)
    if move.kind != states.CHANGE:
        return True
    if move == moves.STAND_UP:
        return span.before.posture != states.STAND and span.after.posture == states.STAND
    if move == moves.STOP:
        return span.before.name in (states.WALK, states.RUN) and span.after == state
    return span.after == state


def has_word(entry: Entry, term: str) -> bool:
    """Whether a clip's label has a stem, or a synonym of it."""
    return term in entry.terms or not entry.terms.isdisjoint(synonyms(term))


def has_any_word(entry: Entry, terms: Iterable[str]) -> bool:
    return any(has_word(entry, term) for term in terms)


def labelled_side(entry: Entry) -> str:
    """The side that a clip's label gives, unless it gives none or both."""
    sides = {clause.side for clause in entry.clauses} - {""}
    return sides.pop() if len(sides) == 1 else ""
