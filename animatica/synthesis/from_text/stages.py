"""Turns clauses into stages: the things that a take must play, in order, and for how long."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...errors import AnimaticaError
from ...library import states
from ...library.analysis.preparation import FPS, library_actor
from ...library.catalog import Catalog
from ...library.states import State
from ...library.text import moves
from ...library.text.clauses import Clause, clause_for, read_clauses
from ...library.text.words import stem, stems
from .candidates import Candidate, find_candidates, picked_candidates, wanted_speed

MAX_STAGES = 400  # far more than a sentence needs
_MAX_QUANTITY = 3600
_MAX_CANDIDATES = 12  # of a stage
_COST_RANGE = 6.0  # a candidate that costs this much more than the best is not what was asked for
_OTHER_GAIT = 4.0
# What goes on for as long as there is time, unlike a gesture, which is made once.
_ONGOING = stems(
    "idle dance swim talk listen boxing skip sneak jack pushup drive push wash mop dribble shiver "
    "sleep meditate laugh dizzy tired stance swordplay"
)
_LYING_PLACES = stems("floor ground bed")

# In seconds:
_GAIT_TIME, _ACTIVITY_TIME, _HOLD_TIME = 3.0, 4.0, 1.5  # where a sentence gives no length
_PAUSE = 0.8  # in a posture, before the next clause
_BEAT = 0.4  # in the posture that a take starts or ends in


@dataclass(frozen=True, eq=False)
class Stage:
    """One thing to play, as any one of its `candidates`.

    segment   the number of the text segment that it belongs to
    clause    that it plays, or None if it only leads into one, or out of it
    seconds   that it lasts. None: its span is played once, or as far as `metres` or `steps`
    is_free   whether it takes up spare time. `seconds` is then its length if there is no limit
    speed     that a gait should have, in m/s
    """

    segment: int
    clause: Clause | None
    candidates: Sequence[Candidate]
    seconds: float | None = None
    is_free: bool = False
    metres: float | None = None
    steps: float | None = None
    speed: float | None = None

    @property
    def is_elastic(self) -> bool:
        """Whether its length is chosen, by looping."""
        return any(value is not None for value in (self.seconds, self.metres, self.steps))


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
    size           of the character relative to a person: a child needs more steps for a distance
    """

    before: State | None = None
    after: State | None = None
    size: float = 1.0


class Script:
    """The `stages` of some text segments, and the clauses that the library is `lacking`."""

    def __init__(self, catalog: Catalog, segments: Sequence[TextSegment], context: Context) -> None:
        catalog.require_clips()
        self.stages: list[Stage] = []
        self.lacking: list[Clause] = []
        self._catalog = catalog
        self._state: State | None = None  # that the body is expected to be in by now
        self._number, self._size = 0, context.size / library_actor().size
        if context.before:
            self._hold(None, context.before, _BEAT)
        for number, segment in enumerate(segments):
            self._number = number
            clauses = read_clauses(segment.prompt)
            if segment.prompt and not clauses:
                raise AnimaticaError(
                    f"{segment.prompt!r} names no action; try 'walk, then sit down'"
                )
            for clause in clauses:
                self._add_clause(clause, segment)
            is_last = number == len(segments) - 1
            if is_last and context.after and context.after != self._state:
                has_free_stage = any(
                    each.is_free and each.segment == number for each in self.stages
                )
                self._hold(None, context.after, _PAUSE, is_free=not has_free_stage)
            elif self.stages:
                self._add_ending(stops=is_last and not context.after, is_last=is_last)

    def _add_clause(self, clause: Clause, segment: TextSegment) -> None:
        given = clause.quantities
        if max(given.seconds or 0, given.metres or 0, given.steps or 0) > _MAX_QUANTITY:
            raise AnimaticaError(
                f"{clause.text!r} is over the limit of {_MAX_QUANTITY:,} seconds, metres or steps"
            )
        if clause.move.stays:
            clause = replace(clause, move=replace(clause.move, state=self._at_rest()))
        kind = clause.move.kind
        speed = segment.speed / self._size if segment.speed else wanted_speed(clause)
        if clause.pick:
            if (entry := self._catalog.named(clause.pick)) is None:
                raise AnimaticaError(
                    f"the library has no clip {clause.pick!r}; `library search` gives the names"
                )
            candidates = picked_candidates(entry, clause)
        else:
            candidates = find_candidates(self._catalog, clause, speed)
        if kind == states.CHANGE and not (candidates and candidates[0].span.kind != kind):
            self._add_change(clause, candidates)
        elif not candidates:
            self._add_lacking(clause)
        elif kind == states.STEADY or _goes_on(clause, candidates[0]):
            self._add_lasting(clause, candidates, speed)
        else:
            if (kind == states.TURN) == (self._state is not None):
                # A turn keeps the gait that the body has, and a take opens from standing.
                candidates = _preferring(candidates, self._state or states.STANDING)
            for _ in range(_repeats(clause, candidates[0])):
                self._add(clause, candidates)

    def _add_lasting(
        self, clause: Clause, candidates: list[Candidate], speed: float | None
    ) -> None:
        """Add a gait, a posture or an activity, which lasts as long or goes as far as is asked."""
        given, best = clause.quantities, candidates[0].span
        travels = best.before.travels
        if travels and clause.from_rest and not self.stages:
            self._hold(None, State(best.before.posture), _BEAT)
        candidates = [each for each in candidates if each.span.loop] or candidates
        if travels and (given.metres or given.steps):
            metres = given.metres and given.metres / self._size
            self._add(clause, candidates, metres=metres, steps=given.steps, speed=speed)
            return
        usual = (
            _ACTIVITY_TIME if best.kind == states.ACTION else _GAIT_TIME if travels else _HOLD_TIME
        )
        seconds = given.seconds or usual
        self._add(clause, candidates, seconds=seconds, is_free=not given.seconds, speed=speed)

    def _add_change(self, clause: Clause, candidates: list[Candidate]) -> None:
        """Add a stop or a change of posture, and a pause in the state that it leads to."""
        goal = clause.state
        assert goal
        if not _holds(self._catalog, goal) and not candidates:
            self._add_lacking(clause)
            return
        if self._state is None and clause.move != moves.STOP:
            is_lying = not _LYING_PLACES.isdisjoint(map(stem, clause.words))
            low = State(states.LIE if is_lying else states.SIT)
            self._hold(None, low if clause.move == moves.STAND_UP else states.STANDING, _BEAT)
        if goal == states.STANDING:  # a stop or a rise is from the state that the body is in
            origin = self._state or moves.WALK.state
            candidates = [c for c in candidates if c.span.before == origin] or candidates
        times = 1 if goal == states.STANDING else _count(clause.quantities.count or 1)
        changes = bool(candidates) and (bool(clause.pick) or self._needs_change(clause))
        for _ in range(times - 1 if changes else 0):  # as in "squat three times"
            self._add(clause, candidates)
            self._hold(None, states.STANDING, _BEAT)
        if changes:
            self._add(clause, candidates)
        if clause.quantities.seconds or not (changes and clause.move == moves.STAND_UP):
            self._hold(None if changes else clause, goal, clause.quantities.seconds or _PAUSE)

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
        self._hold(None, self._at_rest(), clause.quantities.seconds or _HOLD_TIME)

    def _add_ending(self, stops: bool, is_last: bool) -> None:
        """End a segment with a stage that can fill whatever time is left.

        If it `stops`, a gait that has run its course comes to rest. Otherwise that goes on.
        """
        own = [stage for stage in self.stages if stage.segment == self._number]
        has_free_stage = any(stage.is_free for stage in own)
        if (own and own[-1].is_free) or (has_free_stage and not is_last):
            return
        last_clause = self.stages[-1].clause
        keeps_going = not stops or not own or (last_clause and last_clause.move.kind == states.TURN)
        state = self._state if keeps_going and self._state else self._at_rest()
        if not self.stages[-1].candidates[0].is_steady or state != self._state or not own:
            self._hold(
                None, state, _HOLD_TIME if state.travels else _BEAT, is_free=not has_free_stage
            )
        elif not has_free_stage:
            self.stages[-1] = replace(self.stages[-1], is_free=True)

    def _at_rest(self) -> State:
        """The posture that the body would be in if it stopped now."""
        state = State(self._state.posture) if self._state else states.STANDING
        return state if _holds(self._catalog, state) else states.STANDING

    def _hold(
        self, clause: Clause | None, state: State, seconds: float, is_free: bool = False
    ) -> None:
        """Add a stay in a state, if the library has one."""
        if candidates := _holds(self._catalog, state):
            self._add(clause, candidates, seconds=seconds, is_free=is_free)

    def _add(self, clause: Clause | None, candidates: list[Candidate], **length: object) -> None:
        if len(self.stages) == MAX_STAGES:
            raise AnimaticaError(f"a take has at most {MAX_STAGES} actions; ask for fewer")
        good = [each for each in candidates if each.cost < candidates[0].cost + _COST_RANGE]
        self.stages.append(Stage(self._number, clause, _varied(good), **length))  # type: ignore[arg-type]
        self._state = candidates[0].span.after


def _holds(catalog: Catalog, state: State) -> list[Candidate]:
    """The spans in which the body plainly stays in a state."""
    return find_candidates(catalog, clause_for(moves.Move(states.STEADY, state)))


def _varied(candidates: list[Candidate]) -> list[Candidate]:
    """The best few, among which are the best that start from each state, to suit any context."""
    by_state: dict[State, list[Candidate]] = {}
    for candidate in candidates:
        by_state.setdefault(candidate.span.before, []).append(candidate)
    kept = {*candidates[:_MAX_CANDIDATES]}.union(*(same[:4] for same in by_state.values()))
    return [candidate for candidate in candidates if candidate in kept]


def _preferring(candidates: list[Candidate], state: State) -> list[Candidate]:
    """The candidates, with a cost for each that is in another state: a runner turns at a run."""
    costed = (
        each if each.span.before == state else replace(each, cost=each.cost + _OTHER_GAIT)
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


def _repeats(clause: Clause, best: Candidate) -> int:
    """How many times a gesture is made: as often as is asked, or as fills a time or a distance."""
    given, seconds = clause.quantities, (best.span.stop - best.span.start) / FPS
    if best.span.kind == states.STEP and (given.steps or given.metres):
        return _count(given.steps or (given.metres or 0) / (best.span.speed * seconds))
    return _count(given.count or (given.seconds or 0) / seconds)


def _count(times: float) -> int:
    return max(round(min(times, MAX_STAGES + 1)), 1)
