"""The library's recorded transitions: its starts, stops and changes of posture, as a graph.

Several may be chained, so a run gets to a chair through a stop. A cut from one state into another
costs so much that a recorded transition wins wherever there is one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...library import states
from ...library.catalog import Catalog
from ...library.states import State
from ...library.text import moves
from ...library.text.clauses import Clause
from ...motion.arrays import Floats
from .candidates import Candidate, find_candidates, spans_of_kind, style_cost
from .cuts import Layer, join_costs

_PER_KIND = 3  # transitions that are kept between any two states
_MAX_TURN = 30.0  # degrees: one that turns more would send the body off its way. That costs 1
_USE_COST = 1.0  # for playing one at all
_HALT_COST = 6.0  # for stopping only to set off the same way, as between a walk and a run
_CUT_OFF_COST = 0.2  # for one at its clip's edge, which may lack its beginning or its end


@dataclass(frozen=True)
class Ways:
    """The cheapest ways from each of A candidates to each of B.

    `costs` is (A, B), and `chain(a, b)` gives the numbers of the transitions on that way.
    """

    costs: Floats
    chain: Callable[[int, int], list[int]]


class TransitionGraph:
    """The transitions, with the cheapest chain from each to each (Floyd and Warshall).

    Each costs `second_cost` for each of its seconds, and a random part of up to `noise`.
    """

    def __init__(
        self, catalog: Catalog, second_cost: float, noise: float, rng: np.random.Generator
    ) -> None:
        self.layer, self._second_cost = _transitions(catalog), second_cost
        if self.layer is None:
            return
        count = len(self.layer.candidates)
        self._own = self.layer.costs + _USE_COST + second_cost * self.layer.seconds
        self._own += rng.uniform(0, noise, count)
        self._costs = _joins_within(self.layer, second_cost) + self._own
        np.fill_diagonal(self._costs, 0.0)
        self._next = np.tile(np.arange(count), (count, 1))
        for via in range(count):
            detours = self._costs[:, via, None] + self._costs[via]
            is_better = detours < self._costs
            self._costs = np.where(is_better, detours, self._costs)
            self._next = np.where(is_better, self._next[:, via, None], self._next)

    def between(self, before: Layer, after: Layer) -> Ways:
        """The ways from one layer to the next: by a plain cut, or through transitions."""
        direct = join_costs(before, after, self._second_cost)
        if self.layer is None:
            return Ways(direct, lambda _a, _b: [])
        onto = join_costs(before, self.layer, self._second_cost) + self._own
        through = onto[:, :, None] + self._costs  # (A, first transition, last transition)
        off = join_costs(self.layer, after, self._second_cost)
        totals = through.min(axis=1)[:, :, None] + off  # (A, last transition, B)

        def chain(a: int, b: int) -> list[int]:
            last = int(totals[a, :, b].argmin())
            if direct[a, b] <= totals[a, last, b]:
                return []
            found = [int(through[a, :, last].argmin())]
            while found[-1] != last:
                found.append(int(self._next[found[-1], last]))
            return found

        return Ways(np.minimum(direct, totals.min(axis=1)), chain)


@lru_cache(maxsize=2)
def _transitions(catalog: Catalog) -> Layer | None:
    """The plainest few straight changes between each two states, their mirror images, and gaits."""
    by_kind: dict[tuple[State, State], list[Candidate]] = {}
    for entry, span in spans_of_kind(catalog, states.CHANGE):
        is_sideways = span.before.direction in states.SIDES or span.after.direction in states.SIDES
        if abs(span.turn) < _MAX_TURN and not is_sideways:
            cost = style_cost(entry) + abs(span.turn) / _MAX_TURN
            if span.first == 0 or span.last == entry.record.frames - 1:
                cost += _CUT_OFF_COST
            by_kind.setdefault((span.before, span.after), []).append(Candidate(entry, span, cost))
    kept = []
    for alike in by_kind.values():
        for candidate in sorted(alike, key=lambda each: each.cost)[:_PER_KIND]:
            kept += [candidate, candidate.mirror_image()]
    for gait in (moves.WALK, moves.RUN):  # part of a stride brings two changes into step
        kept += find_candidates(catalog, Clause(gait))[:_PER_KIND]
    return Layer(catalog, kept) if kept else None


@lru_cache(maxsize=4)
def _joins_within(layer: Layer, second_cost: float) -> Floats:
    """The cost (N, N) of a cut from each transition to each."""
    spans = [candidate.span for candidate in layer.candidates]
    stopped_from = np.array(
        [s.before.direction if s.after == states.STANDING else "" for s in spans]
    )
    started_to = np.array([s.after.direction if s.before == states.STANDING else "" for s in spans])
    halts = (stopped_from[:, None] == started_to) & (started_to != "")
    return join_costs(layer, layer, second_cost) + _HALT_COST * halts
