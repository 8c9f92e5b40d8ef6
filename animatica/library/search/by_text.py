"""Search by text: labels are ranked by meaning and by words, and the best are checked by rule.

The rules are for what ranking cannot see: sides, directions, angles, speed and the order of events.
"""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from ...errors import AnimaticaError
from ...motion.arrays import Floats
from ...notes import Note, warning
from ...words import listed
from .. import states
from ..body import FPS
from ..catalog import GET_MODEL, Catalog, Entry
from ..spans import Span
from ..text import moves
from ..text.clauses import Clause, read_clauses
from ..text.parts import without_negations
from ..text.words import stem, terms, tokens
from .fit import fits, labelled_side, names_move, wanted_angle, wanted_speed
from .hits import Hit

_WORD_WEIGHT = 0.02  # of a BM25 score, against the embeddings' cosine
_WORD_WEIGHT_ALONE = 0.06  # with no model, which brings a good match to about a good cosine
_CHECKED = 48  # the best labels, which the rules are applied to
_LONG_CLIP = 7 * FPS  # frames: of a longer clip, a hit is only the span that fits
# What a clip loses, on the scale of a cosine, for each thing in the query that...
_CONTRADICTED_COST = 0.6  # its label or its motion contradicts
_UNCONFIRMED_COST = 0.35  # neither shows
_UNLABELLED_COST = 0.2  # only its motion shows
_ANGLE_COST = 0.15 / 45  # for each degree
_PACE_COST = 0.15  # for a speed that is off by a factor of e


def relevance(catalog: Catalog, text: str) -> Floats:
    """How well each clip's label (N,) matches a text. With no model, 0 if they share no word."""
    text = without_negations(text)
    move_words = " ".join(
        clause.move.name for clause in read_clauses(text) if clause.move != moves.ANY_ACTION
    )
    word_scores = catalog.words.scores(terms(f"{text} {move_words}"))  # "veer" is also "turn"
    if catalog.model is None:
        return _WORD_WEIGHT_ALONE * word_scores
    return catalog.label_vectors @ catalog.model.encode([text])[0] + _WORD_WEIGHT * word_scores


def search_text(catalog: Catalog, text: str, limit: int) -> list[Hit]:
    """The clips that best match a text, best first. A clip's own name finds that clip."""
    catalog.require_clips()
    if not tokens(text):
        raise AnimaticaError("give some words to search for, such as 'walk and turn left'")
    scores, clauses = relevance(catalog, text), read_clauses(text)
    rows = np.argsort(-scores, kind="stable")[: max(limit, _CHECKED)]
    hits = [_checked(catalog.entries[r], float(scores[r]), clauses) for r in rows if scores[r] > 0]
    hits.sort(key=lambda hit: -hit.score)
    if named := catalog.named(text.strip()):
        best = max(hits[0].score if hits else 0.0, 1.0)
        hits = [Hit.whole(named, best), *(hit for hit in hits if hit.entry is not named)]
    return hits[:limit]


def search_notes(catalog: Catalog, text: str) -> list[Note]:
    """A note of the words of a text that no rule reads and no label has, not even as a synonym."""
    words = (w for each in read_clauses(text) for w in (each.move.word, *each.words, *each.ignored))
    unknown = [
        word for word in dict.fromkeys(words) if word and not catalog.words.knows(stem(word))
    ]
    if not unknown or catalog.named(text.strip()):
        return []
    cure = "so these are only the nearest" if catalog.model else f"but {GET_MODEL} may help"
    return [warning("words_unmatched", f"No label has {listed(unknown)}, {cure}")]


def _checked(entry: Entry, score: float, clauses: Sequence[Clause]) -> Hit:
    """A clip's hit, with its score lowered by each rule that it fails."""
    mirrored, best_span = False, None
    for clause in clauses:
        spans = [span for span in entry.record.spans if fits(span, clause)]
        if clause.side:
            cost, mirrored = _side_cost(entry, spans, clause.side)
            score -= cost
            spans.sort(key=lambda span: span.side != clause.side)
        if clause.direction == states.BACKWARD or (clause.direction and clause.state):
            score -= _direction_cost(entry, clause.direction)
        if clause.move == moves.ANY_ACTION:
            continue
        if not names_move(entry, clause):
            score -= _UNLABELLED_COST / 2 if spans else _UNLABELLED_COST
        if spans:
            costs = [_angle_or_speed_cost(span, clause) for span in spans]
            score, best_span = score - min(costs), spans[int(np.argmin(costs))]
    score -= _order_cost(entry, _sequence(clauses))
    if best_span and len(clauses) == 1 and entry.record.own_frames > _LONG_CLIP:
        return Hit(entry, best_span.first, best_span.last + 1, score, mirrored)
    return Hit.whole(entry, score, mirrored)


def _side_cost(entry: Entry, spans: Sequence[Span], side: str) -> tuple[float, bool]:
    """What a clip loses for its side, and whether it would match if it were mirrored."""
    if labelled := labelled_side(entry):
        return (0.0, False) if labelled == side else (_CONTRADICTED_COST, True)
    measured = {span.side for span in spans} - {""}
    if not measured:
        return _UNCONFIRMED_COST, False
    return (_UNLABELLED_COST, False) if side in measured else (_CONTRADICTED_COST, True)


def _direction_cost(entry: Entry, direction: str) -> float:
    """What a clip loses for not going forward, or backward."""
    labelled = {clause.direction for clause in entry.clauses} - {""}
    measured = {state.direction for s in entry.record.spans for state in (s.before, s.after)} - {""}
    if direction in (labelled or measured):
        return 0.0
    return (
        _UNCONFIRMED_COST
        if labelled or measured or direction == states.BACKWARD
        else _UNLABELLED_COST / 2
    )


def _angle_or_speed_cost(span: Span, clause: Clause) -> float:
    """What a fitting span loses for another angle or speed than the clause gives."""
    if span.kind == states.TURN and (angle := wanted_angle(clause)):
        return min(_ANGLE_COST * abs(abs(span.turn) - angle), _UNCONFIRMED_COST)
    if span.kind == states.STEADY and (wanted := wanted_speed(clause)):
        return _PACE_COST * abs(float(np.log(max(span.speed, 0.1) / wanted)))
    return 0.0


def _sequence(clauses: Sequence[Clause]) -> list[str]:
    """The names of what a sentence's clauses do, in order. Turns are left out, as they overlap."""
    names: list[str] = []
    for clause in clauses:
        if clause.from_rest and not names:
            names.append(states.STAND)
        if clause.move == moves.ANY_ACTION:
            names += sorted(clause.verbs)[:1]
        elif clause.move.kind == states.JUMP:
            names.append(states.JUMP)
        elif clause.move.kind != states.TURN:
            names.append(str(clause.state) if clause.state else clause.move.name)
    return [name for name, _ in groupby(names)]


def _measured_sequence(entry: Entry) -> list[str]:
    """The states that a clip passes through, and its jumps, named as `_sequence` names them."""
    names: list[str] = []
    for span in entry.record.spans:
        if span.kind in (states.STEADY, states.CHANGE):
            names += [str(span.before), str(span.after)]
        elif span.kind == states.JUMP:
            names.append(states.JUMP)
    return names


def _order_cost(entry: Entry, wanted: list[str]) -> float:
    """What a clip loses for not showing several moves in the `wanted` order."""
    if len(wanted) < 2:
        return 0.0
    labelled = _sequence(entry.clauses)
    if _is_subsequence(wanted, labelled):
        return 0.0 if wanted == labelled else _UNLABELLED_COST / 2
    if {*wanted} <= {*labelled}:
        return _CONTRADICTED_COST
    return (
        _UNLABELLED_COST
        if _is_subsequence(wanted, _measured_sequence(entry))
        else _UNCONFIRMED_COST
    )


def _is_subsequence(wanted: Sequence[str], names: Sequence[str]) -> bool:
    remaining = iter(names)
    return all(name in remaining for name in wanted)
