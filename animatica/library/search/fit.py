"""Whether a span, by what was measured of it, is what a clause asks for."""

from .. import states
from ..catalog import Entry
from ..spans import Span
from ..states import State
from ..text import moves
from ..text.clauses import Clause
from ..text.words import synonyms

_USUAL_SPEEDS = {states.WALK: 1.2, states.RUN: 3.2, states.CROUCH_WALK: 0.7, states.CRAWL: 0.5}
_BACKWARD_PACE = 0.7


def wanted_angle(clause: Clause) -> float | None:
    """The degrees that a clause asks a turn to have, if it says."""
    return clause.quantities.angle or clause.move.angle


def wanted_speed(clause: Clause) -> float | None:
    """The speed in m/s that a clause asks of its gait, if it does."""
    given, state = clause.quantities, clause.state
    if not (state and state.travels):
        return None
    if given.speed or (given.metres and given.seconds):
        return given.speed or (given.metres or 0) / (given.seconds or 1)
    if not (given.pace or clause.move.pace):
        return None
    return usual_speed(state) * (given.pace or 1) * (clause.move.pace or 1)


def usual_speed(gait: State) -> float:
    """The speed in m/s of a gait of which no more is said."""
    return _USUAL_SPEEDS[gait.name] * (_BACKWARD_PACE if gait.direction == states.BACKWARD else 1)


def fits(span: Span, clause: Clause) -> bool:
    """Whether a span shows the clause's move, to either side."""
    move, state = clause.move, clause.state
    if span.kind != move.kind:
        return False
    if move.kind == states.STEADY:
        return span.before == state
    if move.kind == states.STEP:
        return span.side in states.SIDES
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


def names_move(entry: Entry, clause: Clause) -> bool:
    """Whether a clip's label has the same recognised move as a clause."""
    return any(each.move.name == clause.move.name for each in entry.clauses)


def labelled_side(entry: Entry) -> str:
    """The side that a clip's label gives, unless it gives none or both."""
    sides = {clause.side for clause in entry.clauses} - {""}
    return sides.pop() if len(sides) == 1 else ""
