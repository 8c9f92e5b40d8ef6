"""Turns clauses into stages: the things that a take must play, in order, and for how long."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from ...errors import AnimaticaError
from ...library import states
from ...library.catalog import Catalog
from ...library.search.fit import wanted_speed
from ...library.states import State
from ...library.text import moves
from ...library.text.clauses import Clause, read_clauses
from ...library.text.words import stem, stems
from .candidates import Candidate, find_candidates, picked_candidates

_MAX_STAGES = 400  # far more than a sentence needs
_MAX_QUANTITY = 3600  # seconds, metres or steps in one clause
_MAX_CANDIDATES, _PER_STATE = 12, 4  # of a stage: in all, and for each state that they start from
_COST_RANGE = 6.0  # a candidate that costs this much more than the best is not what was asked for
_PREFERENCE_COST = 4.0  # the cost of a span that starts from another state than is preferred
# What goes on for as long as there is time, unlike a gesture, which is made once.
_ONGOING = stems(
    "idle dance swim talk listen boxing skip sneak jack pushup drive push wash mop dribble shiver "
    "sleep meditate laugh dizzy tired stance swordplay"
)
_MIN_TRAVEL = 0.1  # m/s: a slower span never covers a distance
_LYING_PLACES = stems("floor ground bed")

# In seconds:
_GAIT_TIME, _ACTIVITY_TIME, _HOLD_TIME = 3.0, 4.0, 1.5  # where a sentence gives no length
_PAUSE = 0.8  # in a posture, before the next clause
_BEAT = 0.4  # in the posture that a take starts or ends in


@dataclass(frozen=True)
class Length:
    """How long a stage that can be looped lasts: for `seconds`, or as far as `metres` or `steps`.

    is_free  whether it takes up spare time. `seconds` is then its length if there is no limit
    speed    that a gait should have, in m/s
    """

    seconds: float = 0.0
    is_free: bool = False
    metres: float | None = None
    steps: float | None = None
    speed: float | None = None


@dataclass(frozen=True, eq=False)
class Stage:
    """One thing to play, as any one of its `candidates`.

    segment  the number of the text segment that it belongs to
    clause   that it plays, or None if it only leads into one, or out of it
    length   None if its span is played once
    """

    segment: int
    clause: Clause | None
    candidates: Sequence[Candidate]
    length: Length | None

    @property
    def is_free(self) -> bool:
        return bool(self.length and self.length.is_free)


@dataclass(frozen=True)
class TextSegment:
    """A prompt and its length in seconds. With no prompt, the motion before it goes on.

    `speed` is the mean of a path that it is to follow, in m/s.
    """

    prompt: str
    seconds: float
    speed: float | None = None


@dataclass(frozen=True)
class Context:
    """What text segments must suit.

    before, after  the states of the references on either side of them, if there are any
    scale          of the character to the library's body: a child needs more steps for a distance
    loops          whether the take is to end as it starts
    has_path       whether a path steers it
    """

    before: State | None = None
    after: State | None = None
    scale: float = 1.0
    loops: bool = False
    has_path: bool = False


class Script:
    """The `stages` of some text segments, and the clauses that the library is `lacking`."""

    def __init__(self, catalog: Catalog, segments: Sequence[TextSegment], context: Context) -> None:
        catalog.require_clips()
        self.stages: list[Stage] = []
        self.lacking: list[Clause] = []
        self._catalog, self._scale = catalog, context.scale
        self._segment = 0  # the number of the one that stages are added to
        self._state: State | None = None  # that the body is expected to be in by now
        if context.before:
            self._hold(context.before, _BEAT)
        for number, segment in enumerate(segments):
            self._segment = number
            for clause in _checked_clauses(segment.prompt):
                self._add_clause(clause, segment.speed)
            if number < len(segments) - 1:
                self._end_segment()
            elif self.stages:
                opening = self.stages[0].candidates[0].span.before
                self._end_take(opening if context.loops else context.after)

    def _add_clause(self, clause: Clause, path_speed: float | None) -> None:
        is_at_rest = self._state and not self._state.travels and self._state != states.STANDING
        if clause.move == moves.STOP and is_at_rest:  # "sit down, stop"
            clause = replace(clause, move=moves.STAY)
        if clause.move.stays:
            clause = replace(clause, move=replace(clause.move, state=self._at_rest()))
        kind = clause.move.kind
        speed = path_speed / self._scale if path_speed else wanted_speed(clause)
        if clause.pick:
            candidates = picked_candidates(self._catalog, clause)
        else:
            candidates = find_candidates(self._catalog, clause, speed)
        if kind == states.CHANGE and all(each.span.kind == kind for each in candidates):
            self._add_change(clause, candidates)
        elif not candidates:
            self._add_lacking(clause)
        elif kind == states.STEADY or _goes_on(clause, candidates[0]):
            self._add_lasting(clause, candidates, speed)
        else:
            self._add_gesture(clause, candidates)

    def _add_gesture(self, clause: Clause, candidates: list[Candidate]) -> None:
        """Add what is played whole, such as a turn or a jump, as often as is asked."""
        given = clause.quantities
        if clause.move.kind == states.TURN:
            if self._state is None:
                self._hold(states.STANDING, _BEAT)
            is_travelling = self._state and self._state.travels
            # A runner turns at a run, and one who stands does so on the spot or at a walk.
            gaits = {self._state} if is_travelling else {self._state, moves.WALK.state}
            candidates = _preferring(candidates, gaits)
        elif self._state is None:  # a take that opens with a jump does so standing, or else walking
            candidates = _preferring(candidates, {states.STANDING})
            candidates = _preferring(candidates, {states.STANDING, moves.WALK.state})
        best, times = candidates[0], given.count or 1.0
        if best.span.kind == states.STEP and given.metres:
            metres = self._catalog.distance(best.entry, best.span.first, best.span.last)
            candidates, times = [best], given.metres / self._scale / metres
        elif best.span.kind == states.STEP and given.steps:
            times = given.steps
        elif given.seconds and not given.count and best.span.kind != states.TURN:
            times = given.seconds / best.seconds
        for _ in range(_count(times)):
            self._add(clause, candidates)

    def _add_lasting(
        self, clause: Clause, candidates: list[Candidate], speed: float | None
    ) -> None:
        """Add a gait, a posture or an activity, which lasts as long or goes as far as is asked."""
        given, best = clause.quantities, candidates[0].span
        travels = best.before.travels or clause.is_gait
        if travels and clause.from_rest and not self.stages:
            self._hold(State(best.before.posture), _BEAT)
        if travels and best.speed > _MIN_TRAVEL and (given.metres or given.steps):
            metres = given.metres / self._scale if given.metres else None
            length = Length(metres=metres, steps=given.steps, speed=speed)
        elif given.seconds:
            length = Length(given.seconds, speed=speed)
        else:
            usual = _GAIT_TIME if travels else _HOLD_TIME
            length = Length(
                _ACTIVITY_TIME if best.kind == states.ACTION else usual, True, speed=speed
            )
        self._add(clause, [each for each in candidates if each.span.loop] or candidates, length)

    def _add_change(self, clause: Clause, candidates: list[Candidate]) -> None:
        """Add a stop or a change of posture, and a pause in the state that it leads to."""
        goal, seconds = clause.state or states.STANDING, clause.quantities.seconds
        if self._state is None and clause.move != moves.STOP:
            self._hold(_opening_posture(clause), _BEAT)
        if not (candidates and (clause.pick or self._needs_change(clause))):
            if holds := _holds(self._catalog, goal):
                self._add(clause, holds, Length(seconds or _PAUSE))
            else:
                self._add_lacking(clause)
            return
        if goal == states.STANDING:  # a stop or a rise is from the state that the body is in
            origin = self._state or moves.WALK.state
            candidates = [each for each in candidates if each.span.before == origin] or candidates
        else:
            for _ in range(_count(clause.quantities.count or 1) - 1):  # "squat three times"
                self._add(clause, candidates)
                self._hold(states.STANDING, _BEAT)
        self._add(clause, candidates)
        if seconds and (holds := _holds(self._catalog, goal)):
            self._add(clause, holds, Length(seconds))
        elif clause.move != moves.STAND_UP:
            self._hold(goal, _PAUSE)

    def _needs_change(self, clause: Clause) -> bool:
        """Whether the body is not yet in the state that a change leads to."""
        if self._state is None:
            return True
        if clause.move == moves.STOP:  # after an action, the route has a stop if it needs one
            is_action = self.stages[-1].candidates[0].span.kind == states.ACTION
            return self._state.name in (states.WALK, states.RUN) and not is_action
        if clause.move == moves.STAND_UP:
            return self._state.posture != states.STAND
        return self._state != clause.state

    def _add_lacking(self, clause: Clause) -> None:
        """Note a clause that the library has nothing for. The body waits in its place."""
        self.lacking.append(clause)
        self._hold(self._at_rest(), clause.quantities.seconds or _HOLD_TIME)

    def _end_segment(self) -> None:
        """Give a segment that has nothing to fill its time with more of the state it ends in."""
        if self._state and not self._has_free_stage():
            self._fill_with(self._state)

    def _end_take(self, following: State | None) -> None:
        """End in the state of the reference that follows, or else in one that can be kept up.

        A gait that has run its course comes to rest. Through a turn, or into a gap, it goes on.
        """
        last = self.stages[-1]
        is_own = last.segment == self._segment
        if is_own and last.is_free and following in (None, self._state):
            return
        has_turned = last.clause and last.clause.move.kind == states.TURN
        was_travelling = any(stage.clause and stage.clause.is_gait for stage in self.stages[-2:])
        goes_on = self._state if (has_turned and was_travelling) or not is_own else None
        self._fill_with(following or goes_on or self._at_rest())

    def _fill_with(self, state: State) -> None:
        """End the segment in a state. That takes the spare time, unless another stage does."""
        last, is_free = self.stages[-1], not self._has_free_stage()
        is_in_it = last.segment == self._segment and last.candidates[0].is_steady
        if not (is_in_it and state == self._state and last.length):
            self._hold(state, _HOLD_TIME if state.travels else _BEAT, is_free)
        elif is_free and not state.travels:
            self.stages[-1] = replace(last, length=replace(last.length, is_free=True))
        elif is_free:
            self._hold(state, _BEAT, is_free)

    def _has_free_stage(self) -> bool:
        return any(stage.is_free for stage in self.stages if stage.segment == self._segment)

    def _at_rest(self) -> State:
        """The posture that the body would be in if it stopped now."""
        state = State(self._state.posture) if self._state else states.STANDING
        return state if _holds(self._catalog, state) else states.STANDING

    def _hold(self, state: State, seconds: float, is_free: bool = False) -> None:
        """Add a stay in a state that no clause asks for, if the library has one."""
        if candidates := _holds(self._catalog, state):
            self._add(None, candidates, Length(seconds, is_free))

    def _add(
        self, clause: Clause | None, candidates: list[Candidate], length: Length | None = None
    ) -> None:
        if len(self.stages) == _MAX_STAGES:
            raise AnimaticaError(f"a take has at most {_MAX_STAGES} actions; ask for fewer")
        good = [each for each in candidates if each.cost < candidates[0].cost + _COST_RANGE]
        self.stages.append(Stage(self._segment, clause, _varied(good), length))
        self._state = candidates[0].span.after


def _checked_clauses(prompt: str) -> list[Clause]:
    """A prompt's clauses. Raises if it has words but no action, or a number beyond the limit."""
    clauses = read_clauses(prompt)
    if prompt and not clauses:
        raise AnimaticaError(f"{prompt!r} names no action; try 'walk, then sit down'")
    for clause in clauses:
        given = clause.quantities
        if max(given.seconds or 0, given.metres or 0, given.steps or 0) > _MAX_QUANTITY:
            raise AnimaticaError(
                f"{clause.text!r} is over the limit of {_MAX_QUANTITY:,} seconds, metres or steps"
            )
    return clauses


def _opening_posture(clause: Clause) -> State:
    """What the body is in before a change of posture that opens a take."""
    if clause.move != moves.STAND_UP:
        return states.STANDING
    return State(states.SIT if _LYING_PLACES.isdisjoint(map(stem, clause.words)) else states.LIE)


@lru_cache(maxsize=32)
def _holds(catalog: Catalog, state: State) -> list[Candidate]:
    """The spans in which the body plainly stays in a state."""
    return find_candidates(catalog, Clause(moves.Move(states.STEADY, state)))


def _varied(candidates: list[Candidate]) -> list[Candidate]:
    """The best few, among which are the best that start from each state, to suit any context."""
    by_state: dict[State, list[Candidate]] = {}
    for candidate in candidates:
        by_state.setdefault(candidate.span.before, []).append(candidate)
    kept = {*candidates[:_MAX_CANDIDATES]}.union(*(same[:_PER_STATE] for same in by_state.values()))
    return [candidate for candidate in candidates if candidate in kept]


def _preferring(candidates: list[Candidate], preferred: Container[object]) -> list[Candidate]:
    """The candidates, with a cost for each that starts from no preferred state."""
    costed = (
        each if each.span.before in preferred else replace(each, cost=each.cost + _PREFERENCE_COST)
        for each in candidates
    )
    return sorted(costed, key=lambda each: each.cost)


def _goes_on(clause: Clause, best: Candidate) -> bool:
    """Whether a clause's action is an activity that lasts, and not a gesture."""
    if best.span.kind != states.ACTION or clause.quantities.count:
        return False
    given = clause.quantities
    goes_far = best.span.before.travels and (given.metres or given.steps)
    return bool(given.seconds or goes_far or _ONGOING & (clause.verbs | best.entry.terms))


def _count(times: float) -> int:
    return max(round(min(times, _MAX_STAGES + 1)), 1)
