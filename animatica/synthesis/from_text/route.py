"""Finds the cheapest way through a script's stages: a span for each, with transitions between."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...library.catalog import Catalog
from ...library.text.clauses import Clause
from ...motion.viterbi import viterbi
from ...progress import Progress
from .candidates import Candidate
from .cuts import Layer, best_cut, cut_frames
from .stages import Length, Stage
from .transitions import TransitionGraph, Ways

_SECOND_COST = 0.6  # of anything that no clause asked for. A stage's own seconds cost half
_HURRY = 6.0  # times as much, when a take is too short for its sentence
_TEMPO_DRIFT = 0.03  # the most by which a piece's tempo differs from take to take


@dataclass(frozen=True, eq=False)
class Piece:
    """A span on a route, from frame `enter` up to `leave`. A transition has no `stage`.

    `tempo` is a little off 1 at random, so that takes of the same spans still differ.
    """

    candidate: Candidate
    stage: Stage | None
    enter: int
    leave: int
    tempo: float

    @property
    def clause(self) -> Clause | None:
        return self.stage.clause if self.stage else None

    @property
    def length(self) -> Length | None:
        return self.stage.length if self.stage else None


class _Choice(NamedTuple):
    """The candidate of this `number` in a layer, which is a stage's or the transitions'."""

    layer: Layer
    number: int
    stage: Stage | None

    @property
    def candidate(self) -> Candidate:
        return self.layer.candidates[self.number]


def find_route(
    catalog: Catalog,
    stages: Sequence[Stage],
    rng: np.random.Generator,
    progress: Progress,
    noise: float = 0.0,
    hurry: bool = False,
) -> list[Piece]:
    """The pieces that play the stages. Each span's cost gets a random part of up to `noise`."""
    second_cost = _SECOND_COST * (_HURRY if hurry else 1)
    layers = [Layer(catalog, stage.candidates) for stage in stages]
    graph, all_ways = TransitionGraph(catalog, second_cost, noise, rng), list[Ways]()
    widest = max(len(layer.candidates) for layer in layers)
    own_costs = np.full((len(layers), widest), np.inf)
    step_costs = np.full((len(layers), widest, widest), np.inf)
    for step, layer in enumerate(layers):
        progress.check()
        count = len(layer.candidates)
        own_costs[step, :count] = layer.costs + second_cost / 2 * layer.seconds
        own_costs[step, :count] += rng.uniform(0, noise, count)
        if step:
            all_ways.append(ways := graph.between(layers[step - 1], layer))
            step_costs[step, : len(ways.costs), :count] = ways.costs
    chosen = viterbi(own_costs, step_costs.__getitem__).states().tolist()

    choices = [_Choice(layers[0], chosen[0], stages[0])]
    for step, ways in enumerate(all_ways, start=1):
        chain = ways.chain(chosen[step - 1], chosen[step])
        choices += [_Choice(graph.layer, number, None) for number in chain if graph.layer]
        choices.append(_Choice(layers[step], chosen[step], stages[step]))
    return _as_pieces(choices, second_cost, _TEMPO_DRIFT * min(noise, 1.0), rng)


def _as_pieces(
    choices: list[_Choice], second_cost: float, drift: float, rng: np.random.Generator
) -> list[Piece]:
    """The chosen spans, each cut at the best pair of frames. A gait opens at any phase."""
    first = choices[0].candidate
    opening = rng.choice(cut_frames(first, entering=True)) if first.is_steady else first.span.start
    cuts = [
        best_cut(a.layer, a.number, b.layer, b.number, second_cost) for a, b in pairwise(choices)
    ]
    enters = [int(opening), *(enter for _, enter in cuts)]
    leaves = [*(leave for leave, _ in cuts), choices[-1].candidate.span.stop]
    return [
        Piece(choice.candidate, choice.stage, enter, leave, 1 + rng.uniform(-drift, drift))
        for choice, enter, leave in zip(choices, enters, leaves, strict=True)
    ]
