"""Notes on each thing that a clause asks for and its pieces do not give."""

from collections.abc import Iterator, Sequence

from ...library import states
from ...library.search.fit import has_word, wanted_angle
from ...library.text import moves
from ...library.text.clauses import IN_PLACE, Clause
from ...library.text.words import stem
from ...notes import Note, miss, warning
from ...words import listed
from .candidates import MEASURED_KINDS
from .pieces import TimedPiece
from .stages import Context

TOLERANCE = 0.15  # the share by which a distance, a duration or a speed may be off
_SLACK_SECONDS = 0.5  # by which any duration may be off
_ANGLE_TOLERANCE = 20.0  # degrees
_IN_PLACE_SPEED = 0.4  # m/s


def shortfalls(
    clause: Clause, pieces: Sequence[TimedPiece], context: Context, frames: tuple[int, int]
) -> Iterator[Note]:
    """The notes on a clause that these pieces play, on these `frames` (start, stop) of the take."""
    if unmatched := [*_unmatched_words(clause, pieces[0]), *_unused_quantities(clause, pieces)]:
        entry = pieces[0].piece.candidate.entry
        text = f"Of {clause.text!r}, nothing matched {listed(unmatched)}"
        yield warning(
            "words_unmatched", f"{text}; it plays {entry.label or entry.name!r}", frames=[frames]
        )
    if context.has_path and clause.move.kind == states.TURN:
        text = f"The path decides where the body turns, so {clause.text!r} gives only the footwork"
        yield warning("turn_overruled", text, frames=[frames])
    for code, figure, unit, value in _missed_figures(clause, pieces, context.scale):
        text = f"{clause.text!r} comes to {value:.1f} {unit}, the nearest that the clips allow"
        yield miss(code, text, frames=[frames], figures={figure: value})


def _unmatched_words(clause: Clause, timed: TimedPiece) -> Iterator[str]:
    """The words of a clause that neither the label nor the measures of its span bear out."""
    entry, span = timed.piece.candidate.entry, timed.piece.candidate.span
    yield from clause.ignored
    if clause.side and span.side != clause.side:
        yield clause.side
    if clause.pick:
        return
    measured = IN_PLACE if span.speed < _IN_PLACE_SPEED else frozenset()
    yield from (w for w in clause.words if not has_word(entry, stem(w)) and stem(w) not in measured)
    is_by_label = clause.move.kind not in MEASURED_KINDS or span.kind == states.ACTION
    is_backward = any(each.direction == states.BACKWARD for each in entry.clauses)
    if clause.direction == states.BACKWARD and is_by_label and not is_backward:
        yield clause.direction


def _unused_quantities(clause: Clause, pieces: Sequence[TimedPiece]) -> Iterator[str]:
    """The names of the numbers in a clause that its kind of move has no use for."""
    given, timed = clause.quantities, pieces[0]
    entry, kind = timed.piece.candidate.entry, timed.piece.candidate.span.kind
    is_once = kind == states.STEADY or clause.move in (moves.STOP, moves.STAND_UP)
    if (given.count or 1) > 1 and is_once:
        yield "its count"
    counts_steps = timed.distance_ratio or kind == states.STEP or "step" in entry.terms
    if given.steps and not counts_steps:
        yield "its steps"
    if given.angle and kind != states.TURN:
        yield "its angle"
    if given.pace and kind in (states.JUMP, states.TUMBLE):
        yield "its speed"


def _missed_figures(
    clause: Clause, pieces: Sequence[TimedPiece], scale: float
) -> Iterator[tuple[str, str, str, float]]:
    """For each figure that is missed: the note's code, and the figure's name, unit and value."""
    given, last, span = clause.quantities, pieces[-1], pieces[-1].piece.candidate.span
    metres = scale * sum(each.counted_metres for each in pieces)
    if given.metres and abs(metres - given.metres) > TOLERANCE * given.metres:
        yield "distance_missed", "distance_m", "m", metres
    if given.steps and last.distance_ratio:
        steps = last.distance_ratio * given.steps
        if abs(steps - given.steps) > max(TOLERANCE * given.steps, 1):
            yield "distance_missed", "steps", "steps", steps
    # A posture lasts from when it is reached. One that ends the take stays for all that is left.
    seconds = last.counted_seconds if last.piece.length else sum(p.counted_seconds for p in pieces)
    fills_time = last.piece.length and last.piece.length.is_free and not span.before.travels
    slack = max(TOLERANCE * (given.seconds or 0), _SLACK_SECONDS)
    if given.seconds and not fills_time and abs(seconds - given.seconds) > slack:
        yield "duration_missed", "duration_s", "s", seconds
    speed = scale * span.speed * last.tempo * last.stride_scale
    if given.speed and abs(speed - given.speed) > TOLERANCE * given.speed:
        yield "speed_missed", "speed_m_s", "m/s", speed
    turn = abs(span.turn + last.turn)
    if span.kind == states.TURN and abs(turn - (wanted_angle(clause) or turn)) > _ANGLE_TOLERANCE:
        yield "angle_missed", "angle_deg", "degrees", turn
