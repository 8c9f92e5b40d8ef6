"""Retrieval: the spans of the library that could play a clause, each with a cost.

A cost of 1 is as bad as a cut with a gap of `UNIT_GAP`, so that a search can weigh the two.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ...library import states
from ...library.body import FPS
from ...library.catalog import Catalog, Entry
from ...library.search.by_text import relevance
from ...library.search.fit import (
    fits,
    has_word,
    labelled_side,
    names_move,
    usual_speed,
    wanted_angle,
)
from ...library.spans import Span
from ...library.store import SUGGESTED
from ...library.text import moves
from ...library.text.clauses import IN_PLACE, Clause
from ...library.text.words import stem, stems, synonyms, terms

UNIT_GAP = 0.05  # m
RIGHT_ANGLE = 90.0  # degrees: a turn of which no more is said
MEASURED_KINDS = (states.STEADY, states.CHANGE, states.TURN, states.STEP)  # these need no label
# Paraphrases score above this, and actions that a library lacks score below it, most of the time.
_MIN_RELEVANCE = 0.56
_SETTINGS = stems("floor ground chair stool stepstool seat bench sudden quick")  # they are no style
_MAX_EXTRA_WORDS = 3
_LONG_LOOP = 1.5  # seconds: a posture's shorter loop costs 1 for each second that it lacks

# What a label costs:
_MISSING_COST = 4.0  # for each thing that the clause asks for and the clip is not known to have
_EXTRA_WORD_COST = 1.5  # for each word beyond the clause's: "walk" is not "walk with a box"
_UNLABELLED_COST = 2.0  # for not confirming what was measured
_OTHER_CLAUSE_COST = 0.7  # for being about more than a gait or a posture
_RELEVANCE_COST = 8.0  # for each unit by which it is less relevant than the best
# What a span costs:
_UNMEASURED_COST = 4.0  # if the move that its label names was not seen in it
_MIRROR_COST = 0.2
_ANGLE_COST = 1 / 15  # for each degree by which a turn is too wide or too narrow
_DRIFT_COST = 1 / 20  # for each degree that it turns, if it is no turn
_SPEED_COST = 8.0  # for a speed that is off by a factor of e. Half that, if none is asked for
_FIDGET_COST = 4.0  # for each m/s of a posture's limbs
_PART_COST = 1.0  # for being one part of a long take
_WAITING_COST = 2.0  # and more, if the performer only waits in it
_POSITION_COST = 4.0  # and more, if it is the whole take away from where its label suggests


@dataclass(frozen=True, eq=False)
class Candidate:
    """A span of a clip, or of its mirror image. A mirrored one's `span` is mirrored too."""

    entry: Entry
    span: Span
    cost: float
    mirrored: bool = False

    @property
    def is_steady(self) -> bool:
        return self.span.kind == states.STEADY

    @property
    def seconds(self) -> float:
        return (self.span.stop - self.span.start) / FPS

    def mirror_image(self) -> "Candidate":
        return Candidate(self.entry, self.span.mirrored(), self.cost + _MIRROR_COST, mirrored=True)


def find_candidates(
    catalog: Catalog, clause: Clause, speed: float | None = None
) -> list[Candidate]:
    """The spans that show a clause, cheapest first. Empty if the library lacks it.

    `speed` is that of a gait in m/s, if a path or the clause asks for one.
    """
    if clause.move.kind not in MEASURED_KINDS:
        return _ranked(_by_label(catalog, clause), clause)
    return _ranked([*_by_measures(catalog, clause, speed), *_styled(catalog, clause)], clause)


def picked_candidates(catalog: Catalog, clause: Clause) -> list[Candidate]:
    """The spans of the clip that is picked for a clause: those that fit, or else its actions."""
    entry = catalog.required(clause.pick)
    spans = [span for span in entry.record.spans if _is_playable(span) and fits(span, clause)]
    found = (Candidate(entry, span, _span_cost(span, clause)) for span in spans or _actions(entry))
    return _ranked(found, clause)


def nearest(catalog: Catalog, clause: Clause) -> Entry | None:
    """The clip whose label is nearest to a clause, however far that is. None if none has a label.

    With no model and no word in common, that is the nearest in spelling, which finds a typing slip.
    """
    scores = relevance(catalog, clause.text)
    if scores.max() <= 0:
        scores = catalog.words.scores(catalog.words.respelled(terms(clause.text)))
    return catalog.entries[int(scores.argmax())] if scores.max() > 0 else None


def names_action(entry: Entry, clause: Clause) -> bool:
    """Whether a label has a clause's verb or a synonym. "Jumping jacks" does not name a jump."""
    if clause.move == moves.ANY_ACTION:
        return any(has_word(entry, verb) for verb in clause.verbs)
    return any(not _own_terms(entry).isdisjoint({verb, *synonyms(verb)}) for verb in clause.verbs)


@lru_cache(maxsize=8)
def spans_of_kind(catalog: Catalog, kind: str) -> list[tuple[Entry, Span]]:
    """All the library's spans of a kind that a take can use."""
    pairs = ((entry, span) for entry in catalog.entries for span in entry.record.spans)
    return [(entry, span) for entry, span in pairs if span.kind == kind and _is_playable(span)]


def style_cost(entry: Entry, asked: Iterable[str] = ()) -> float:
    """What a clip costs for all that its label says beyond plain moves and the stems `asked`."""
    if not entry.label or entry.origin == SUGGESTED:
        return _UNLABELLED_COST
    extras = _own_terms(entry) - _SETTINGS.union(asked, *map(synonyms, asked))
    return _EXTRA_WORD_COST * min(len(extras), _MAX_EXTRA_WORDS)


@lru_cache(maxsize=1 << 14)
def _own_terms(entry: Entry) -> frozenset[str]:
    """The stems by which a label names actions and styles, without its gaits and postures."""
    words = (word for clause in entry.clauses for word in (*clause.words, clause.move.word))
    return frozenset(stem(word) for word in words if word)


def _is_playable(span: Span) -> bool:
    """Whether a take can use the span: a steady one must be able to last for any time."""
    return span.kind != states.STEADY or span.loop is not None


def _actions(entry: Entry) -> list[Span]:
    return [span for span in entry.record.spans if span.kind == states.ACTION]


def _ranked(candidates: Iterable[Candidate], clause: Clause) -> list[Candidate]:
    sided = (each for candidate in candidates for each in _to_the_side(candidate, clause))
    return sorted(sided, key=lambda candidate: candidate.cost)


def _by_measures(catalog: Catalog, clause: Clause, speed: float | None) -> Iterator[Candidate]:
    """The spans that were measured to be a clause's move. Their labels only decide the style."""
    asked = [term for term in map(stem, clause.words) if catalog.words.knows(term)]
    for entry, span in spans_of_kind(catalog, clause.move.kind):
        if not fits(span, clause):
            continue
        cost = style_cost(entry, asked) + _span_cost(span, clause, speed)
        missing = sum(not has_word(entry, term) for term in asked)
        cost += (
            _MISSING_COST * missing * (2 if clause.is_gait else 1)
        )  # a gait's style is its point
        if span.kind == states.STEADY and len(entry.clauses) > 1:
            cost += _OTHER_CLAUSE_COST
        if names_move(entry, clause):
            yield Candidate(entry, span, cost)
        elif asked or not _holds_an_event(entry, span):
            # It may only happen to look so, as a fall looks like lying down.
            yield Candidate(entry, span, 2 * cost + _UNLABELLED_COST)


def _styled(catalog: Catalog, clause: Clause) -> Iterator[Candidate]:
    """The actions of clips labelled as a gait of the asked style: a zombie's is never steady."""
    asked = list(map(stem, clause.words))
    for entry in catalog.entries if asked and clause.is_gait else ():
        if all(has_word(entry, term) for term in asked) and names_move(entry, clause):
            for span in _actions(entry):
                yield Candidate(entry, span, _UNMEASURED_COST + style_cost(entry, asked))


def _holds_an_event(entry: Entry, span: Span) -> bool:
    """Whether a posture's loop has a move in it. One can bow or wave while standing steadily."""
    if span.kind != states.STEADY or span.before.travels or not span.loop:
        return False
    events = (each for each in entry.record.spans if each.kind in states.EVENTS)
    return any(each.start < sum(span.loop) / 2 < each.stop for each in events)


def _by_label(catalog: Catalog, clause: Clause) -> Iterator[Candidate]:
    """The spans of the clips whose labels name a clause's action, or mean much the same."""
    scores, asked = relevance(catalog, clause.text), {*map(stem, clause.words), *clause.verbs}
    rows = [row for row, entry in enumerate(catalog.entries) if names_action(entry, clause)]
    if not rows and catalog.model and clause.move == moves.ANY_ACTION:
        rows = np.flatnonzero(scores > _MIN_RELEVANCE).tolist()
    best = scores[rows].max(initial=0)
    for row in rows:
        entry = catalog.entries[row]
        cost = _RELEVANCE_COST * float(best - scores[row]) + _wording_cost(entry, clause)
        cost += style_cost(entry, asked) / 3  # the relevance has most of that
        spans = [span for span in entry.record.spans if fits(span, clause)]
        if not spans and clause.move.kind not in (states.JUMP, states.TUMBLE):  # never unseen
            spans, cost = _actions(entry), cost + _UNMEASURED_COST
        for span in spans:
            yield Candidate(
                entry, span, cost + _span_cost(span, clause) + _part_cost(entry, span, clause)
            )


def _wording_cost(entry: Entry, clause: Clause) -> float:
    """What a label costs for having only a synonym, another direction, or no travel."""
    cost = _EXTRA_WORD_COST if entry.terms.isdisjoint(clause.verbs) else 0.0
    if IN_PLACE & entry.terms and IN_PLACE.isdisjoint(map(stem, clause.words)):
        cost += _MISSING_COST  # it would roll or lunge without getting anywhere
    directions = {each.direction for each in entry.clauses}
    if (clause.direction == states.BACKWARD) != (states.BACKWARD in directions):
        cost += _MISSING_COST
    elif clause.direction and clause.direction not in directions:
        cost += _EXTRA_WORD_COST
    return cost


def _part_cost(entry: Entry, span: Span, clause: Clause) -> float:
    """What one of a long take's actions costs, since its label does not say which one that is.

    If the label lists several things, they are taken to come in that order.
    """
    if span.kind != states.ACTION or len(actions := _actions(entry)) == 1:
        return 0.0
    cost = _PART_COST + _WAITING_COST * (1 - span.activity / max(each.activity for each in actions))
    naming = [number for number, part in enumerate(entry.clauses) if part.verbs & clause.verbs]
    if naming and len(entry.clauses) > 1:
        expected = (naming[0] + 0.5) / len(entry.clauses)
        cost += _POSITION_COST * abs((span.start + span.stop) / 2 / entry.record.frames - expected)
    return cost + (_MISSING_COST if clause.quantities.count else 0.0)  # it may hold any number


def _span_cost(span: Span, clause: Clause, speed: float | None = None) -> float:
    """What a span costs for how its measures differ from those that a clause asks for."""
    if span.kind == states.TURN:
        return _ANGLE_COST * abs(abs(span.turn) - (wanted_angle(clause) or RIGHT_ANGLE))
    cost = _DRIFT_COST * min(abs(span.turn), RIGHT_ANGLE)
    if span.kind == states.CHANGE:  # nobody expects a stop or a sit to face another way
        cost *= 2
    if not IN_PLACE.isdisjoint(map(stem, clause.words)):
        cost += _SPEED_COST * span.speed
    if clause.move == moves.STAND_UP and span.after.travels:
        cost += _EXTRA_WORD_COST  # it also walks off
    if span.kind != states.STEADY or not span.loop:
        return cost
    cost += 2 * (span.loop_gap / UNIT_GAP) ** 2 / (1 + span.speed)  # it comes round again and again
    if not span.before.travels:
        loop_seconds = (span.loop[1] - span.loop[0]) / FPS
        return cost + _FIDGET_COST * span.activity + max(_LONG_LOOP - loop_seconds, 0.0)
    error = abs(float(np.log(max(span.speed, 0.1) / (speed or usual_speed(span.before)))))
    return cost + error * (_SPEED_COST if speed else _SPEED_COST / 2)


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
        return [replace(candidate, cost=candidate.cost + _MISSING_COST)]
    return [candidate if span.side == clause.side else candidate.mirror_image()]
