"""Reads a sentence by rule: its clauses in the order of events, and what each one asks for.

A sentence embedding is blind to order, and nearly so to sides and numbers. So these are read here.
"""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from .. import states
from ..states import State
from . import moves
from .moves import Move, find_moves
from .quantities import Quantities, read_quantities
from .words import DETERMINERS, PREPOSITIONS, STOP_WORDS, SUBJECTS, stem, stems, tokens

_PICK = re.compile(r"\[([^\[\]]*)\]")
_SEPARATOR = re.compile(
    r"(\[[^\[\]]*\]|\b(?:up and down|back and forth|hands and knees|and a half)\b)"  # never split
    r"|([,;:!?\n]|\.(?!\d)|->|→"
    r"|\b(?:and|then|after that|afterwards?|after|before|followed by|until|but)\b)",
    re.IGNORECASE,
)
_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")
_NEGATION = re.compile(r"\b(?:without|not|never|no|(?:do|does)n.?t)\b.*", re.IGNORECASE)
_STARTS = stems("start begin")
_SIDES = {"left": states.LEFT, "leftward": states.LEFT, "right": states.RIGHT}
_SIDES |= {"rightward": states.RIGHT, "clockwis": states.RIGHT, "anticlockwis": states.LEFT}
_BACKWARD = stems("backward back reverse")
_FORWARD = stems("forward ahead straight onward")
# Words that add nothing to a move that was recognised, or that only say what it moves.
_FILLERS = _STARTS | stems(
    "up down around round over across front still away along way side air degree break "
    "speed ease drop lower accelerate full complete steady normal normally straight"
)
_TOWARDS = stems("to toward")
_BODY_PARTS = stems("hand arm leg foot head fist body knee hip")


@dataclass(frozen=True)
class Clause:
    """One thing that the body is asked to do.

    text       as it was written, without its pick
    end        where that text ends in the sentence, which is where a pick goes
    words      the other words that describe it, as written, such as "chair"
    ignored    what no clip can answer: where to go, as in "to the door", and what not to do
    verbs      the stems that may name the action itself. A clip's label must have one of them
    direction  of travel, if one was given
    pick       the name of a clip, from "[name]", that the user wants for it
    from_rest  whether it is to start from standing, as in "start walking"
    """

    text: str
    end: int
    move: Move
    words: tuple[str, ...]
    ignored: tuple[str, ...]
    verbs: frozenset[str]
    side: str
    direction: str
    quantities: Quantities
    pick: str = ""
    from_rest: bool = False

    @property
    def state(self) -> State | None:
        """The state that it asks the body to be in or to get into."""
        state = self.move.state
        if state and state.travels and self.direction == states.BACKWARD:
            return State(state.name, states.BACKWARD)
        return state

    @property
    def pace(self) -> float | None:
        """The speed that it asks for, as a multiple of the usual one."""
        if self.quantities.pace and self.move.pace:
            return self.quantities.pace * self.move.pace
        return self.quantities.pace or self.move.pace


def read_clauses(sentence: str) -> list[Clause]:
    """A sentence's clauses in the order in which they happen. Empty if it says nothing."""
    clauses: list[Clause] = []
    opening = Quantities()  # as in "for three seconds, run"
    for start, stop in _in_order_of_events(sentence):
        for clause in _split_at_moves(sentence, start, stop):
            if clauses:
                clauses[-1:] = _following(clauses[-1], clause)
            elif not _is_fragment(clause):
                clauses = _with_implied_turn(
                    replace(clause, quantities=opening.updated(clause.quantities))
                )
            elif clause.direction or clause.side:  # "forward, then left"
                clauses = _with_implied_turn(replace(clause, move=moves.WALK))
            else:
                opening = opening.updated(clause.quantities)
    return clauses


def without_negations(sentence: str) -> str:
    """The sentence without what it says not to do. An embedding would take that for a wish."""
    parts = _SEPARATOR.split(sentence)
    return "".join(_NEGATION.sub("", part) for part in parts if part)


def clause_for(move: Move) -> Clause:
    """A clause that asks for a move and nothing more."""
    return Clause(move.name, 0, move, (), (), frozenset(), "", "", Quantities())


def with_pick(sentence: str, clause: Clause, name: str) -> str:
    """The sentence with "[name]" after one of its clauses, in place of any pick that it had."""
    rest = re.sub(rf"^\s*{_PICK.pattern}", "", sentence[clause.end :])
    return sentence[: clause.end] + (f" [{name}]" if name else "") + rest


def _in_order_of_events(sentence: str) -> list[tuple[int, int]]:
    """The (start, stop) of each part between separators. "A after B" gives B and then A."""
    separators = [match for match in _SEPARATOR.finditer(sentence) if match[2]]
    starts = [0, *(match.end() for match in separators)]
    stops = [*(match.start() for match in separators), len(sentence)]
    parts: list[tuple[int, int]] = []
    postponed: list[tuple[int, int]] = []  # the B of "before B, A"
    follows_words = False
    for word, start, stop in zip(
        ["", *(m[2].lower() for m in separators)], starts, stops, strict=True
    ):
        words = list(map(stem, tokens(sentence[start:stop])))
        if not words:
            follows_words = False
            continue
        is_object = words[0] in DETERMINERS and not {*words} & SUBJECTS and not find_moves(words)
        if word == "and" and follows_words and is_object and parts:  # "a box and a cup"
            parts[-1] = parts[-1][0], stop
        elif word == "after" and follows_words:
            parts.insert(-1, (start, stop))
        elif word == "before" and not follows_words and not parts:
            postponed.append((start, stop))
        else:
            parts += [(start, stop), *postponed]
            postponed = []
        follows_words = True
    return parts + postponed


def _split_at_moves(sentence: str, start: int, stop: int) -> list[Clause]:
    """The clauses of one part of a sentence: one for each move, as in "walk to stand"."""
    unpicked = _PICK.sub(lambda match: " " * len(match[0]), sentence[start:stop])
    negated = _NEGATION.search(unpicked)
    spots = list(_WORD.finditer(unpicked, 0, negated.start() if negated else len(unpicked)))
    words = ["".join(tokens(spot[0])) for spot in spots]
    found = _acting_moves(list(map(stem, words)))
    cuts = [0, *(_clause_start(words, a[1], b[0]) for a, b in pairwise(found)), len(words)]
    offsets = [0, *(spots[cut].start() for cut in cuts[1:-1]), len(unpicked)]
    clauses: list[Clause] = []
    for number, (first, last) in enumerate(pairwise(cuts)):
        pick = _PICK.search(sentence, start + offsets[number], start + offsets[number + 1])
        begin, end = (spots[first].start(), spots[last - 1].end()) if words else (0, 0)
        text = " ".join(unpicked[begin:end].split())
        move = (
            (found[number][0] - first, found[number][1] - first, found[number][2])
            if found
            else None
        )
        clause = _clause(text, start + end, words[first:last], move)
        clause = replace(clause, pick=pick[1].strip() if pick else "")
        # "Stand up from a crouch" and "stop running" name second what happens first.
        is_stopped = clauses and clauses[-1].move == moves.STOP and words[first].endswith("ing")
        comes_first = clauses and (is_stopped or words[first] in ("from", "while"))
        clauses.insert(len(clauses) - bool(comes_first), clause)
    if negated:
        ignored = (*clauses[-1].ignored, " ".join(negated[0].split()))
        clauses[-1] = replace(clauses[-1], ignored=ignored)
    return clauses


def _acting_moves(row: list[str]) -> list[tuple[int, int, Move]]:
    """The moves in a row of stems, or none if it is about another action, as in "climb steps"."""
    found = find_moves(row)
    # As a noun, "step" is only a count of the move before it, or a thing to climb.
    steps = [each for each in found if row[each[0] : each[1]] == ["step"]]
    if len(steps) < len(found):
        found = [each for each in found if each not in steps]
    if not found:
        return []
    leading = _descriptive(row[: found[0][0]], read_quantities(row, range(*found[0][:2]))[1])
    verbs = [word for word in leading if not word.endswith("ly") and word not in _BODY_PARTS]
    is_adjective = len(verbs) == 1 and row[found[0][0] - 1] == verbs[0] and not steps
    before = row[max(found[0][0] - 2, 0) : found[0][0]]
    is_outcome = "into" in before or before == ["to", "a"]  # "skid to a stop"
    if verbs and verbs != ["throw"] and not (is_adjective or is_outcome or len(found) > 1):
        return []
    merged = found[:1]
    for start, stop, move in found[1:]:
        first, last, previous = merged[-1]
        is_synonym = last == start and (previous.kind, previous.name) == (move.kind, move.name)
        if move == previous or is_synonym:  # "rise to his feet", "run/jog"
            merged[-1] = first, stop, previous
        else:
            merged.append((start, stop, move))
    return merged


def _clause_start(words: list[str], earliest: int, move: int) -> int:
    """Where the clause of a move begins: at the last preposition before it, or else at the move."""
    links = (n for n in range(move - 1, earliest - 1, -1) if words[n] in {*PREPOSITIONS, "while"})
    link = next(links, move)
    return move if {*words[link:move]} & {*_SIDES} else link


def _descriptive(row: list[str], read: set[int]) -> list[str]:
    """The stems that describe an action, without those at `read` and those that a rule reads."""
    plain = STOP_WORDS | _FILLERS | _BACKWARD | _FORWARD | {*_SIDES}
    return [word for n, word in enumerate(row) if n not in read and word not in plain]


def _clause(text: str, end: int, words: list[str], found: tuple[int, int, Move] | None) -> Clause:
    """The clause of these lower-case words, with the move that was `found` in them, if any."""
    row = list(map(stem, words))
    start, stop, move = found or (0, 0, moves.ANY_ACTION)
    quantities, read = read_quantities(row, counted=range(start, stop))
    described = set(_descriptive(row, read | {*range(start, stop)}))
    described -= {"throw"} if found else set()
    side = next((_SIDES[word] for word in row if word in _SIDES), "")
    if side:
        described -= _BODY_PARTS  # "with the left hand" says only which side
    others = {*row[:start], *row[stop:]}
    direction = states.FORWARD if _FORWARD & others else ""
    is_return = move == moves.WALK and "back" in row
    if is_return or _BACKWARD & others or (move.state and move.state.direction == states.BACKWARD):
        direction = states.BACKWARD
    if move.state and move.state.travels and stem("sideways") in row:
        move, described = moves.STEP, described - {stem("sideways")}
    places: set[str] = set()
    if move.kind == states.TURN or (move.state and move.state.travels):
        goal = next((n for n in range(stop, len(row)) if row[n] in _TOWARDS), len(row))
        places = described & {*row[goal:], "plac", "spot"}
    return Clause(
        text,
        end,
        move,
        words=tuple(word for word in dict.fromkeys(words) if stem(word) in described - places),
        ignored=tuple(word for word in dict.fromkeys(words) if stem(word) in places),
        verbs=stems(move.word) if found else _verbs(row, described),
        side=side,
        direction=direction,
        quantities=quantities,
        from_rest=bool(_STARTS & {*row[:start]}),
    )


def _verbs(row: list[str], described: set[str]) -> frozenset[str]:
    """The describing stems that come before any object: "open" of "open a box"."""
    verbs: set[str] = set()
    for word in row:
        if verbs and word in DETERMINERS | PREPOSITIONS:
            break
        if word in described and not word.endswith("ly"):
            verbs.add(word)
    return frozenset(verbs - _BODY_PARTS or verbs or described)


def _with_implied_turn(clause: Clause) -> list[Clause]:
    """The clause, and for "walk to the left", which is a turn and then a walk, that turn first."""
    if not (clause.side and clause.state and clause.state.travels):
        return [clause]
    angle = Quantities(angle=clause.quantities.angle)
    turn = replace(clause, move=moves.TURN, words=(), ignored=(), quantities=angle, pick="")
    return [turn, replace(clause, side="")]


def _is_fragment(clause: Clause) -> bool:
    """Whether a clause has no verb, as the second in "run, fast" or "turn left, then right"."""
    return clause.move == moves.ANY_ACTION and not (clause.words or clause.pick)


def _following(previous: Clause, clause: Clause) -> list[Clause]:
    """What two clauses in a row come to. The second is often understood from the first."""
    if _is_fragment(clause):
        return _continued(previous, clause)
    if _only_repeats(previous, clause):
        return [previous]
    if (previous.move.word, clause.move.word) == ("bend", "pick"):
        return [clause]
    if previous.move.kind == states.TURN and tokens(clause.text)[1:2] == ["back"]:
        clause = replace(clause, direction="")  # "turn around and walk back"
    return [previous, *_with_implied_turn(clause)]


def _only_repeats(previous: Clause, clause: Clause) -> bool:
    """Whether a clause adds nothing to the one before: "run, stop running", "jump and land"."""
    if previous.move.kind == states.JUMP and clause.verbs == {"land"}:
        return True
    says_more = clause.words or clause.ignored or clause.side or clause.pick
    is_plain = not says_more and clause.quantities == Quantities() and clause.move == previous.move
    return is_plain and clause.state is not None and clause.state == previous.state


def _continued(previous: Clause, fragment: Clause) -> list[Clause]:
    """A clause and the fragment after it, which repeats it another way or says more about it."""
    if previous.state and previous.state.travels:
        is_another = fragment.side or fragment.direction not in ("", previous.state.direction)
    else:
        is_another = previous.side and fragment.side
    if is_another:
        again = replace(fragment, move=previous.move, words=previous.words, verbs=previous.verbs)
        return [previous, *_with_implied_turn(again)]
    merged = replace(
        previous,
        side=previous.side or fragment.side,
        direction=previous.direction or fragment.direction,
        ignored=previous.ignored + fragment.ignored,
        quantities=previous.quantities.updated(fragment.quantities),
    )
    return [merged]
