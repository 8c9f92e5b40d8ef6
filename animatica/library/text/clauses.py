"""Reads a sentence by rule: its clauses in the order of events, and what each one asks for.

A sentence embedding is blind to order, and nearly so to sides and numbers. So these are read here.
"""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise

from .. import states
from ..states import State
from . import moves
from .moves import FoundMove, Move, find_moves
from .parts import NEGATION, PICK, parts_in_order
from .quantities import Quantities, read_quantities
from .words import DETERMINERS, PREPOSITIONS, STOP_WORDS, SUBJECTS, TOKEN, stem, stems, tokens

# What is blanked before a part is read: a pick, and idioms whose words would name an action.
_UNREAD = re.compile(rf"{PICK.pattern}|\b(?:carry|carries) on\b|\b(?:first|last) of all\b", re.I)
_STARTS = stems("start begin")
_AGAIN = stems("again repeat")
_SIDES = dict.fromkeys(stems("left leftward anticlockwise counterclockwise"), states.LEFT)
_SIDES |= dict.fromkeys(stems("right rightward clockwise"), states.RIGHT)
_BACKWARD = stems("backward back reverse")
_FORWARD = stems("forward ahead straight onward")
# Words that add nothing to a move that was recognised, or that only say what it moves.
_FILLERS = stems(
    "up down around round over across front still away along way side air degree break "
    "speed ease drop lower accelerate full complete steady normal normally straight"
)
_PLAIN = STOP_WORDS.union(_STARTS, _AGAIN, _SIDES, _BACKWARD, _FORWARD, _FILLERS)
_TOWARDS = stems("to toward")
_BODY_PARTS = stems("hand arm leg foot head fist body knee hip")
IN_PLACE = stems("place spot")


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

    move: Move
    text: str = ""
    end: int = 0
    words: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    verbs: frozenset[str] = frozenset()
    side: str = ""
    direction: str = ""
    quantities: Quantities = field(default_factory=Quantities)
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
    def is_gait(self) -> bool:
        return bool(self.move.state and self.move.state.travels)


def read_clauses(sentence: str) -> list[Clause]:
    """A sentence's clauses in the order in which they happen. Empty if it says nothing."""
    clauses: list[Clause] = []
    opening = Clause(moves.ANY_ACTION)  # what comes before any verb: "for three seconds, run"
    for start, stop in parts_in_order(sentence):
        for clause in _split_at_moves(sentence, start, stop):
            if clauses:
                clauses[-1:] = _following(clauses[-1], clause)
            elif not _is_fragment(clause):
                clauses = _with_implied_turn(_merged(clause, opening))
            elif clause.direction or clause.side:  # "forward, then left"
                clauses = _with_implied_turn(replace(_merged(clause, opening), move=moves.WALK))
            else:
                opening = _merged(clause, opening)
    return clauses


def with_pick(sentence: str, clause: Clause, name: str) -> str:
    """The sentence with "[name]" after one of its clauses, in place of any pick that it had."""
    rest = re.sub(rf"^\s*{PICK.pattern}", "", sentence[clause.end :])
    return sentence[: clause.end] + (f" [{name}]" if name else "") + rest


def _split_at_moves(sentence: str, start: int, stop: int) -> list[Clause]:
    """The clauses of one part of a sentence: one for each move, as in "walk to stand"."""
    part = _UNREAD.sub(lambda match: " " * len(match[0]), sentence[start:stop])
    negated = NEGATION.search(part)
    matches = list(TOKEN.finditer(part, 0, negated.start() if negated else len(part)))
    words = ["".join(tokens(match[0])) for match in matches]
    found = _acting_moves(list(map(stem, words)))
    cuts = [0, *(_clause_start(words, a.stop, b.start) for a, b in pairwise(found)), len(words)]
    offsets = [0, *(matches[cut].start() for cut in cuts[1:-1]), len(part)]
    clauses: list[Clause] = []
    for number, (first, last) in enumerate(pairwise(cuts)):
        move = found[number].shifted(-first) if found else FoundMove(0, 0, moves.ANY_ACTION)
        begin, end = (matches[first].start(), matches[last - 1].end()) if words else (0, 0)
        pick = PICK.search(sentence, start + offsets[number], start + offsets[number + 1])
        clause = replace(
            _clause(words[first:last], move),
            text=" ".join(part[begin:end].split()),
            end=start + end,
            pick=pick[1].strip() if pick else "",
        )
        # "Stand up from a crouch" and "stop running" name second what happens first.
        is_stopped = clauses and clauses[-1].move == moves.STOP and words[first].endswith("ing")
        comes_first = clauses and (is_stopped or words[first] in ("from", "while"))
        clauses.insert(len(clauses) - 1 if comes_first else len(clauses), clause)
    if negated:
        ignored = (*clauses[-1].ignored, " ".join(negated[0].split()))
        clauses[-1] = replace(clauses[-1], ignored=ignored)
    return clauses


def _acting_moves(row: list[str]) -> list[FoundMove]:
    """The moves in a row of stems, or none if it is about another action, as in "climb steps"."""
    found = find_moves(row)
    # As a noun, "step" is only a count of the move before it, or a thing to climb.
    steps = [each for each in found if row[each.start : each.stop] == ["step"]]
    if len(steps) < len(found):
        found = [each for each in found if each not in steps]
    if not found or (len(found) == 1 and _follows_another_verb(row, found[0], bool(steps))):
        return []
    merged = found[:1]
    for each in found[1:]:
        previous = merged[-1]
        is_alike = (previous.move.kind, previous.move.name) == (each.move.kind, each.move.name)
        if each.move == previous.move or (is_alike and previous.stop == each.start):  # "run/jog"
            merged[-1] = previous._replace(stop=each.stop)
        else:
            merged.append(each)
    return merged


def _follows_another_verb(row: list[str], found: FoundMove, is_noun: bool) -> bool:
    """Whether the words before a move name an action of their own, as in "dance with a roll"."""
    _, read = read_quantities(row, range(found.start, found.stop))
    leading = (
        row[n] for n in range(_after_subject(row[: found.start]), found.start) if n not in read
    )
    verbs = [
        w for w in leading if w not in _PLAIN | _BODY_PARTS | {"throw"} and not w.endswith("ly")
    ]
    before = row[max(found.start - 2, 0) : found.start]
    is_adjective = verbs == before[-1:] and not is_noun  # "high jump"
    is_outcome = "into" in before or before == ["to", "a"]  # "skid to a stop"
    return bool(verbs) and not is_adjective and not is_outcome


def _after_subject(row: list[str]) -> int:
    """The index after a subject such as "the tall old man", or 0 if the row opens with none."""
    opens_with_one = row and row[0] in DETERMINERS | SUBJECTS
    return next((n + 1 for n, word in enumerate(row) if opens_with_one and word in SUBJECTS), 0)


def _clause_start(words: list[str], earliest: int, move: int) -> int:
    """Where the clause of a move begins: at the last preposition before it, or else at the move."""
    links = (n for n in range(move - 1, earliest - 1, -1) if words[n] in {*PREPOSITIONS, "while"})
    link = next(links, move)
    return move if {*words[link:move]} & {*_SIDES} else link


def _clause(words: list[str], found: FoundMove) -> Clause:
    """The clause of these lower-case words, with the move that was `found` in them."""
    row, move, phrase = list(map(stem, words)), found.move, range(found.start, found.stop)
    quantities, read = read_quantities(row, counted=phrase)
    described = {w for n, w in enumerate(row) if n not in read and n not in phrase} - _PLAIN
    if phrase:
        described -= {"throw"}
    if side := next((_SIDES[word] for word in row if word in _SIDES), ""):
        described -= _BODY_PARTS  # "with the left hand" says only which side
    is_gait = bool(move.state and move.state.travels)
    if is_gait and stem("sideways") in row:
        move, described = moves.STEP, described - {stem("sideways")}
    ignored: set[str] = set()
    if is_gait or move.kind == states.TURN:
        goal = next((n for n in range(found.stop, len(row)) if row[n] in _TOWARDS), len(row))
        ignored = described & {*row[goal:], *IN_PLACE}
    is_own_back = any(a in DETERMINERS and b == "back" for a, b in pairwise(row[found.stop :]))
    if is_own_back:  # "lie on your back"
        ignored |= {"back"}
    return Clause(
        move,
        words=tuple(word for word in dict.fromkeys(words) if stem(word) in described - ignored),
        ignored=tuple(word for word in dict.fromkeys(words) if stem(word) in ignored),
        verbs=stems(move.word) if phrase else _verbs(row[_after_subject(row) :], described),
        side=side,
        direction="" if is_own_back else _direction(row, found),
        quantities=quantities,
        from_rest=not _STARTS.isdisjoint(row[: found.start]),
    )


def _direction(row: list[str], found: FoundMove) -> str:
    """Forward, backward or "", as a clause's move or its other words say. "Back flip" says none."""
    others, state = {*row[: found.start], *row[found.stop :]}, found.move.state
    is_return = found.move == moves.WALK and "back" in row
    if is_return or _BACKWARD & others or (state and state.direction == states.BACKWARD):
        return states.BACKWARD
    return states.FORWARD if _FORWARD & others else ""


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
    if not (clause.side and clause.is_gait):
        return [clause]
    angle = Quantities(angle=clause.quantities.angle)
    turn = Clause(moves.TURN, clause.text, clause.end, side=clause.side, quantities=angle)
    return [turn, replace(clause, side="", quantities=replace(clause.quantities, angle=None))]


def _is_fragment(clause: Clause) -> bool:
    """Whether a clause has no verb, as the second in "run, fast" or "turn left, then right"."""
    return clause.move == moves.ANY_ACTION and not (clause.words or clause.pick)


def _following(previous: Clause, clause: Clause) -> list[Clause]:
    """What two clauses in a row come to. The second is often understood from the first."""
    if _is_fragment(clause):
        if not _asks_for_another(previous, clause):
            return [_merged(previous, clause)]
        if _AGAIN & {*map(stem, tokens(clause.text))}:
            clause = replace(clause, side=clause.side or previous.side)
        direction = clause.direction or previous.direction
        clause = replace(clause, move=previous.move, words=previous.words, verbs=previous.verbs)
        clause = replace(clause, direction=direction, pick=previous.pick)
    elif _only_repeats(previous, clause):
        return [previous]
    elif (previous.move.word, clause.move.word) == ("bend", "pick") and not previous.pick:
        return [_merged(clause, previous)]
    elif previous.move.kind == states.TURN and tokens(clause.text)[1:2] == ["back"]:
        clause = replace(clause, direction="")  # "turn around and walk back"
    return [previous, *_with_implied_turn(clause)]


def _only_repeats(previous: Clause, clause: Clause) -> bool:
    """Whether a clause adds nothing to the one before: "run, stop running", "jump and land"."""
    if previous.move.kind == states.JUMP and clause.verbs == {"land"}:
        return True
    says_more = clause.words or clause.ignored or clause.side or clause.pick
    is_plain = not says_more and not clause.quantities.given and clause.move == previous.move
    return is_plain and clause.state is not None and clause.state == previous.state


def _asks_for_another(previous: Clause, fragment: Clause) -> bool:
    """Whether a fragment repeats a clause, and does not just say more about it."""
    says_again = not _AGAIN.isdisjoint(map(stem, tokens(fragment.text)))
    if says_again or previous.quantities.given.keys() & fragment.quantities.given.keys():
        return True
    if previous.state and previous.is_gait:
        return bool(fragment.side) or fragment.direction not in ("", previous.state.direction)
    return bool(previous.side and fragment.side)


def _merged(clause: Clause, fragment: Clause) -> Clause:
    """A clause with what a fragment beside it adds."""
    return replace(
        clause,
        side=clause.side or fragment.side,
        direction=clause.direction or fragment.direction,
        ignored=clause.ignored + fragment.ignored,
        quantities=fragment.quantities.updated(clause.quantities),
    )
