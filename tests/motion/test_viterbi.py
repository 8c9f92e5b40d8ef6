"""The Viterbi search, against trying every sequence."""

from itertools import pairwise, product

import numpy as np
import pytest

from animatica.motion.viterbi import viterbi

STATES = 3


def cheapest(state_costs, step_cost, last=None):
    """The cost and the states of the cheapest sequence, by brute force."""

    def total(states):
        steps = sum(step_cost(t, a, b) for t, (a, b) in enumerate(pairwise(states), 1))
        return steps + state_costs[range(len(states)), states].sum()

    sequences = product(range(STATES), repeat=len(state_costs))
    return min((total(states), states) for states in sequences if last in (None, states[-1]))


@pytest.mark.parametrize("last", [None, 0, 2])
@pytest.mark.parametrize("steps", [1, 2, 6])
def test_the_cheapest_sequence_is_found(steps, last):
    rng = np.random.default_rng(steps)
    state_costs, transitions = rng.random((steps, STATES)), rng.random((steps, STATES, STATES))
    trellis = viterbi(state_costs, lambda step: transitions[step])
    cost, states = cheapest(state_costs, lambda t, a, b: transitions[t, a, b], last)
    assert tuple(trellis.states(last)) == states
    assert trellis.totals[states[-1]] == pytest.approx(cost)


@pytest.mark.parametrize("seed", range(3))
def test_a_sparse_graph_uses_only_its_listed_predecessors(seed):
    state_costs = np.random.default_rng(seed).random((6, STATES))
    predecessors = np.array([[0, 1, 2], [2, 0, 1]])  # stay, or move on round a ring
    trellis = viterbi(state_costs, lambda step: np.array([[0.0], [0.1]]), predecessors)
    _, states = cheapest(state_costs, lambda t, a, b: (0.0, 0.1, np.inf)[(b - a) % STATES])
    assert tuple(trellis.states()) == states
