"""Retrieval: the spans of the library that could play a clause, each with a cost.

A cost of 1 is as bad as a cut with a gap of 5 cm, so that a search can weigh one against the other.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ...library import states
from ...library.analysis.preparation import FPS
from ...library.catalog import Catalog, Entry
from ...library.search.by_text import USUAL_SPEEDS, relevance
from ...library.search.fit import fits, has_any_word, has_word, labelled_side, wanted_angle
from ...library.spans import Span
from ...library.store import SUGGESTED
from ...library.text import moves
from ...library.text.clauses import Clause
from ...library.text.words import stem, stems, synonyms

RIGHT_ANGLE = 90.0  # degrees: a turn of which no more is said
MEASURED_KINDS = (states.STEADY, states.CHANGE, states.TURN, states.STEP)  # these need no label
# Paraphrases score above this, and actions that a library lacks score below it, most of the time.
_MIN_RELEVANCE = 0.56
IN_PLACE = stems("place spot")
_SETTINGS = stems("floor ground chair stool stepstool seat bench sudden quick")  # they are no style

# Costs:
_MISSING_WORD = 4.0  # for a word of the clause that the label lacks
_EXTRA_WORD = 1.5  # for a word of the label that the clause lacks: "walk" is not "walk with a box"
_MAX_EXTRA_WORDS = 3
_UNLABELLED = 2.0  # for a label that does not confirm what was measured
_RELEVANCE = 8.0  # for each unit by which a label is less relevant than the best
_UNMEASURED = 4.0  # for a span in which the move that its label names was not seen
_OTHER_CLAUSE = 0.7  # for a gait or posture out of a clip that is about more
_MIRRORED = 0.2
_DEGREE = 1 / 15  # of a turn that is too wide or too narrow
_DRIFT_DEGREE = 1 / 20  # of turning in a span that should not turn
_SPEED = 8.0  # for a gait whose speed is off by a factor of e from one that is asked for


@dataclass(frozen=True, eq=False)
class Candidate:
    """A span of a clip, or of its mirror image. A mirrored one's `span` is mirrored too."""

    entry: Entry
    span: Span
    mirrored: bool
    cost: float

    @property
    def is_steady(self) -> bool:
        return self.span.kind == states.STEADY

    def mirror_image(self) -> "Candidate":
        return Candidate(self.entry, self.span.mirrored(), True, self.cost + _MIRRORED)


def find_candidates(
    catalog: Catalog, clause: Clause, speed: float | None = None
) -> list[Candidate]:
    """The spans that show a clause, cheapest first. Empty if the library lacks it.

    `speed` is that of a gait in m/s, if a path or the clause asks for one.
    """
    if clause.move.kind in MEASURED_KINDS:
        found = list(_by_measures(catalog, clause, speed))
    else:
        found = list(_by_label(catalog, clause))
    sided = (each for candidate in found for each in _to_the_side(candidate, clause))
    return sorted(sided, key=lambda candidate: candidate.cost)


def picked_candidates(catalog: Catalog, clause: Clause) -> list[Candidate]:
    """The spans of the clip that is picked for a clause: those that fit, or else its actions."""
    entry = catalog.required(clause.pick)
    spans = [span for span in entry.record.spans if _is_playable(span) and fits(span, clause)]
    spans = spans or [span for span in entry.record.spans if span.kind == states.ACTION]
    found = (Candidate(entry, span, False, _span_cost(span, clause, None)) for span in spans)
    sided = (each for candidate in found for each in _to_the_side(candidate, clause))
    return sorted(sided, key=lambda candidate: candidate.cost)


def nearest(catalog: Catalog, clause: Clause) -> Entry | None:
    """The clip whose label is nearest to a clause, however far that is. None if none is at all."""
    scores = relevance(catalog, clause.text)
    return catalog.entries[int(scores.argmax())] if scores.max() > 0 else None


def wanted_speed(clause: Clause) -> float | None:
    """The speed in m/s that a clause asks of its gait, if it does."""
    state = clause.state
    if not (state and state.travels and clause.pace):
        return None
    backward = 0.7 if state.direction == states.BACKWARD else 1.0
    return USUAL_SPEEDS[state.name] * clause.pace * backward


@lru_cache(maxsize=8)
def spans_of_kind(catalog: Catalog, kind: str) -> list[tuple[Entry, Span]]:
    """All the library's spans of a kind that a take can use."""
    pairs = ((entry, span) for entry in catalog.entries for span in entry.record.spans)
    return [(entry, span) for entry, span in pairs if span.kind == kind and _is_playable(span)]


def style_cost(entry: Entry, asked: Iterable[str] = (), move: str = "") -> float:
    """What a clip costs for all that its label says beyond the stems `asked` and a move's word."""
    if not entry.label or entry.origin == SUGGESTED:
        return _UNLABELLED
    extras = {stem(word) for clause in entry.clauses for word in clause.words}
    extras |= {stem(clause.move.word) for clause in entry.clauses if clause.move.word}
    expected = {*asked, stem(move)}
    extras -= expected.union(_SETTINGS, *map(synonyms, expected))
    return _EXTRA_WORD * min(len(extras), _MAX_EXTRA_WORDS)


def _is_playable(span: Span) -> bool:
    """Whether a take can use the span: a steady one must be able to last for any time."""
    return span.kind != states.STEADY or span.loop is not None


def _holds_an_event(entry: Entry, span: Span) -> bool:
    """Whether a posture's loop has a move in it. One can bow or wave while standing steadily."""
    if span.kind != states.STEADY or span.before.travels or not span.loop:
        return False
    events = (each for each in entry.record.spans if each.kind in states.EVENTS)
    return any(each.start < sum(span.loop) / 2 < each.stop for each in events)


def _by_measures(catalog: Catalog, clause: Clause, speed: float | None) -> Iterator[Candidate]:
    """The spans that were measured to be a clause's move. Their labels only decide the style."""
    asked = [term for term in map(stem, clause.words) if catalog.words.knows(term)]
    for entry, span in spans_of_kind(catalog, clause.move.kind):
        if not fits(span, clause):
            continue
        cost = style_cost(entry, asked) + _span_cost(span, clause, speed)
        cost += _MISSING_WORD * sum(not has_word(entry, term) for term in asked)
        if span.kind == states.STEADY and len(entry.clauses) > 1:
            cost += _OTHER_CLAUSE
        if any(each.move.name == clause.move.name for each in entry.clauses):
            yield Candidate(entry, span, False, cost)
        elif asked or not _holds_an_event(entry, span):
            # It may only happen to look so, as a fall looks like lying down.
            yield Candidate(entry, span, False, 2 * cost + _UNLABELLED)


def _by_label(catalog: Catalog, clause: Clause) -> Iterator[Candidate]:
    """The spans of the clips whose labels name a clause's action, or mean much the same."""
    scores, asked = relevance(catalog, clause.text), list(map(stem, clause.words))
    rows = [n for n, entry in enumerate(catalog.entries) if has_any_word(entry, clause.verbs)]
    if not rows and catalog.model and clause.move == moves.ANY_ACTION:
        rows = np.flatnonzero(scores > _MIN_RELEVANCE).tolist()
    best = scores[rows].max(initial=0)
    for row in rows:
        entry = catalog.entries[row]
        cost = _RELEVANCE * float(best - scores[row]) + _direction_cost(entry, clause)
        cost += style_cost(entry, asked, clause.move.word) / 3  # the relevance has most of that
        if (IN_PLACE & entry.terms) and IN_PLACE.isdisjoint(asked):
            cost += _MISSING_WORD  # it would roll or lunge without getting anywhere
        if entry.terms.isdisjoint(clause.verbs):
            cost += _EXTRA_WORD  # it has only a synonym
        spans = [span for span in entry.record.spans if fits(span, clause)]
        if not spans and clause.move.kind not in (states.JUMP, states.TUMBLE):  # never unseen
            spans, cost = (
                [s for s in entry.record.spans if s.kind == states.ACTION],
                cost + _UNMEASURED,
            )
        for span in spans:
            extra = _span_cost(span, clause, None) + _part_cost(entry, span, clause)
            yield Candidate(entry, span, False, cost + extra)


def _direction_cost(entry: Entry, clause: Clause) -> float:
    """What a clip costs if its label gives another direction than the clause, or none."""
    labelled = {each.direction for each in entry.clauses} - {""}
    if clause.direction in labelled or not (clause.direction or states.BACKWARD in labelled):
        return 0.0
    return _MISSING_WORD if states.BACKWARD in (*labelled, clause.direction) else _EXTRA_WORD


def _part_cost(entry: Entry, span: Span, clause: Clause) -> float:
    """What one of a long take's actions costs, since its label does not say which one that is.

    If the label lists several things, they are taken to come in that order. Busy parts are
    preferred to those in which the performer waits.
    """
    actions = [each for each in entry.record.spans if each.kind == states.ACTION]
    if span.kind != states.ACTION or len(actions) == 1:
        return 0.0
    cost = 1.0 + 2 * (1 - span.activity / max(each.activity for each in actions))
    naming = [n for n, part in enumerate(entry.clauses) if part.verbs & clause.verbs]
    if naming and len(entry.clauses) > 1:
        expected = (naming[0] + 0.5) / len(entry.clauses)
        cost += _MISSING_WORD * abs((span.start + span.stop) / 2 / entry.record.frames - expected)
    return cost + (_MISSING_WORD if clause.quantities.count else 0.0)  # it may hold any number


def _span_cost(span: Span, clause: Clause, speed: float | None) -> float:
    """What a span costs for how its measures differ from those that a clause asks for."""
    if span.kind == states.TURN:
        return _DEGREE * abs(abs(span.turn) - (wanted_angle(clause) or RIGHT_ANGLE))
    cost = _DRIFT_DEGREE * min(abs(span.turn), RIGHT_ANGLE)
    if not IN_PLACE.isdisjoint(map(stem, clause.words)):
        cost += _SPEED * span.speed
    if span.kind == states.CHANGE:  # nobody expects a stop or a sit to face another way
        cost *= 2
    if span.kind == states.CHANGE and clause.move == moves.STAND_UP and span.after.travels:
        cost += 1.0
    if span.kind != states.STEADY or not span.loop:
        return cost
    cost += 2 * (span.loop_gap / 0.05) ** 2 / (1 + span.speed)
    if not span.before.travels:  # a calm, long loop is the least seen
        return cost + 4 * span.activity + max(1.5 - (span.loop[1] - span.loop[0]) / FPS, 0.0)
    usual = USUAL_SPEEDS[span.before.name]
    error = abs(float(np.log(max(span.speed, 0.1) / (speed or usual))))
    return cost + error * (_SPEED if speed else _SPEED / 4)


def _to_the_side(candidate: Candidate, clause: Clause) -> list[Candidate]:
    """The candidate, mirrored if that gives the clause's side. With no side, it may be either."""
    span = candidate.span
    if span.kind in (states.CHANGE, states.TURN, states.STEP) and not clause.side:
        return [candidate, candidate.mirror_image()]
    if not clause.side or span.kind in (states.STEADY, states.CHANGE):
        return [candidate]
    if span.kind == states.ACTION or (candidate.entry.record.period and span.kind != states.TURN):
        span = replace(span, side=labelled_side(candidate.entry) or span.side)
        candidate = replace(candidate, span=span)
    if not span.side:
        return [replace(candidate, cost=candidate.cost + _MISSING_WORD)]
    return [candidate if span.side == clause.side else candidate.mirror_image()]
