"""The Viterbi algorithm: the cheapest sequence of states, given a cost for each state and step."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .arrays import Floats, Ints


@dataclass(frozen=True)
class Trellis:
    """The result of a Viterbi search over T steps of K states.

    totals        (K,) the cost of the cheapest sequence that ends in each state
    choices       (T - 1, K) which of its M ways in was cheapest, for each later step and state
    predecessors  (M, K) the state that each way in comes from; None if way m comes from state m
    """

    totals: Floats
    choices: Ints
    predecessors: Ints | None

    def states(self, last: int | None = None) -> Ints:
        """The cheapest sequence of states (T,), or the cheapest that ends in the state `last`."""
        states = [int(self.totals.argmin()) if last is None else last]
        for choices in self.choices[::-1]:
            way = choices[states[-1]]
            states.append(way if self.predecessors is None else self.predecessors[way, states[-1]])
        return np.array(states[::-1], int)


def viterbi(
    state_costs: Floats,
    transition_costs: Callable[[int], Floats],
    predecessors: Ints | None = None,
) -> Trellis:
    """Search for the cheapest sequences through `state_costs` (T steps, K states).

    `transition_costs(t)` gives the cost (M, K) of each of the M ways into each state of step t.
    By default there is a way from every state, so M is K. A sparse graph lists the state that each
    way comes from in `predecessors` (M, K).
    """
    steps, count = state_costs.shape
    ways = count if predecessors is None else len(predecessors)
    choices = np.zeros((steps - 1, count), np.min_scalar_type(ways))
    totals = state_costs[0]
    for step in range(1, steps):
        before = totals[:, None] if predecessors is None else totals[predecessors]
        candidates = before + transition_costs(step)
        choices[step - 1] = candidates.argmin(axis=0)
        totals = candidates.min(axis=0) + state_costs[step]
    return Trellis(totals, choices, predecessors)
