"""Finds the cheapest way through a script's stages: a span for each, and transitions between them.

The transitions are the library's own changes of state: starts, stops, sitting down, getting up.
Between two stages the search may chain several, so a run gets to a chair through a stop. A cut
from one state into another costs so much that a recorded transition wins wherever there is one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ...library import states
from ...library.analysis.features import join_vectors, squared_distances
from ...library.analysis.preparation import FPS
from ...library.catalog import Catalog
from ...library.text import moves
from ...library.text.clauses import Clause, clause_for
from ...motion.arrays import Floats, Ints
from ...motion.viterbi import viterbi
from ...progress import Progress
from .candidates import Candidate, find_candidates, spans_of_kind, style_cost
from .stages import Stage

_UNIT_GAP = 0.05  # m: a cut with this gap costs about 1
_LEVELLING = 10.0  # the cost at which that of a cut levels off
_LINEAR_COST = 0.6  # for each unit of gap, which goes on beyond that
_OTHER_STATE = 6.0  # for a cut from one state into another
_OTHER_POSTURE = 6.0  # and more, if their postures differ too
_OTHER_PERFORMER = 0.3
_TRANSITION = 1.0  # for playing one at all
_SECOND = 0.6  # of anything that no clause asked for
_HURRY = 6.0  # times as much, when a take is too short for its sentence
_TRANSITIONS_PER_KIND = 3  # that are kept between any two states
_MAX_TRANSITION_TURN = 30.0  # degrees
_TEMPO_DRIFT = 0.03
_MAX_CUTS = 40  # frames that are tried at each end of a span


@dataclass(frozen=True, eq=False)
class Piece:
    """A span on a route, from frame `enter` up to `leave`. A transition has no `stage`.

    `tempo` is a little off 1 at random, so that takes of the same spans still differ.
    """

    candidate: Candidate
    stage: Stage | None
    enter: int
    leave: int
    tempo: float = 1.0

    @property
    def clause(self) -> Clause | None:
        return self.stage.clause if self.stage else None


class _Cuts:
    """The frames at which each of some candidates may be entered, or may be left.

    frames   (N,) of all the candidates, one after another
    vectors  (N, F) the `join_vectors` there
    seconds  (N,) that are played beyond the span itself, if it is cut there
    starts   the row at which each candidate's frames begin
    """

    def __init__(self, catalog: Catalog, candidates: Sequence[Candidate], entering: bool) -> None:
        ranges = [cut_frames(each, entering) for each in candidates]
        ranges = [frames[:: len(frames) // _MAX_CUTS + 1] for frames in ranges]
        self.frames = np.concatenate(ranges)
        self.starts = np.cumsum([0, *map(len, ranges)])
        pairs = list(zip(candidates, ranges, strict=True))
        self.vectors = np.concatenate([cut_vectors(catalog, *pair) for pair in pairs])
        self.seconds = np.concatenate([_lead_seconds(*pair, entering) for pair in pairs])
        at_cuts = [each.span.before if entering else each.span.after for each in candidates]
        self.states = np.array([str(state) for state in at_cuts])
        self.postures = np.array([state.posture for state in at_cuts])
        self.performers = np.array([each.entry.record.performer for each in candidates])

    def rows(self, candidate: int) -> slice:
        return slice(*self.starts[candidate : candidate + 2])


class _Layer:
    """Candidates that may follow one another, with their cuts."""

    def __init__(self, catalog: Catalog, candidates: Sequence[Candidate]) -> None:
        self.candidates = candidates
        self.entries, self.exits = (_Cuts(catalog, candidates, e) for e in (True, False))
        self.costs = np.array([each.cost for each in candidates])
        self.seconds = np.array([_own_seconds(each) for each in candidates])


def cut_frames(candidate: Candidate, entering: bool) -> Ints:
    """The frames at which a candidate may be entered, or left. A steady one is cut in its loop."""
    span = candidate.span
    if candidate.is_steady and span.loop:
        return np.arange(*span.loop)
    return (
        np.arange(span.first, span.start + 1) if entering else np.arange(span.stop, span.last + 1)
    )


def cut_vectors(catalog: Catalog, candidate: Candidate, frames: Ints) -> Floats:
    """The `join_vectors` (N, F) of some of a candidate's frames."""
    return join_vectors(catalog.features(candidate.entry, candidate.mirrored, frames))


def cut_costs(leaving: Floats, entering: Floats) -> Floats:
    """The cost (A, B) of a cut from each of the `join_vectors` (A, F) to each of (B, F).

    It grows with the square of a small gap. For a large one it levels off, so that the search does
    not wander through unrelated motion to shorten a blend that it cannot avoid.
    """
    squares = squared_distances(leaving, entering) / _UNIT_GAP**2
    return squares / (1 + squares / _LEVELLING) + _LINEAR_COST * np.sqrt(squares)


def find_route(
    catalog: Catalog,
    stages: Sequence[Stage],
    noise: float,
    rng: np.random.Generator,
    hurry: bool,
    progress: Progress,
) -> list[Piece]:
    """The pieces that play the stages. Each span's cost gets a random part of up to `noise`."""
    per_second = _SECOND * (_HURRY if hurry else 1)
    layers = [_Layer(catalog, stage.candidates) for stage in stages]
    transitions = _TransitionGraph(catalog, per_second, noise, rng)
    widest = max(len(layer.candidates) for layer in layers)
    state_costs = np.full((len(layers), widest), np.inf)
    for row, layer in zip(state_costs, layers, strict=True):
        own = layer.costs + per_second / 2 * layer.seconds
        row[: len(own)] = own + rng.uniform(0, noise, len(own))

    steps = []
    for before, after in pairwise(layers):
        progress.check()
        steps.append(transitions.between(before, after))
    padded = [
        np.pad(c, [(0, widest - n) for n in c.shape], constant_values=np.inf) for c, _ in steps
    ]
    chosen = viterbi(state_costs, lambda step: padded[step - 1]).states().tolist()

    # Each stop on the route: its layer, its candidate's number there, and its stage.
    stops: list[tuple[_Layer, int, Stage | None]] = [(layers[0], chosen[0], stages[0])]
    for number, (_, chains) in enumerate(steps, start=1):
        chain = chains(chosen[number - 1], chosen[number])
        stops += [(transitions.layer, each, None) for each in chain if transitions.layer]
        stops.append((layers[number], chosen[number], stages[number]))
    pieces = _with_cuts(stops, per_second, rng)
    drifts = rng.uniform(-_TEMPO_DRIFT, _TEMPO_DRIFT, len(pieces)) * min(noise, 1.0)
    return [
        replace(piece, tempo=1 + drift)
        for piece, drift in zip(pieces, drifts.tolist(), strict=True)
    ]


def _with_cuts(
    stops: list[tuple[_Layer, int, Stage | None]], per_second: float, rng: np.random.Generator
) -> list[Piece]:
    """The stops of a route as pieces, each cut at the best pair of frames."""
    first, last = (layer.candidates[number] for layer, number, _ in (stops[0], stops[-1]))
    enters = [int(rng.choice(cut_frames(first, True))) if first.is_steady else first.span.start]
    leaves = []
    for (before, a, _), (after, b, _) in pairwise(stops):
        rows, columns = before.exits.rows(a), after.entries.rows(b)
        costs = _frame_costs(before.exits, after.entries, per_second, rows, columns)
        row, column = divmod(int(costs.argmin()), costs.shape[1])
        leaves.append(int(before.exits.frames[rows][row]))
        enters.append(int(after.entries.frames[columns][column]))
    leaves.append(last.span.stop)
    cuts = zip(stops, enters, leaves, strict=True)
    return [
        Piece(layer.candidates[n], stage, enter, leave) for (layer, n, stage), enter, leave in cuts
    ]


class _TransitionGraph:
    """The library's transitions, with the cheapest chain from each to each (Floyd and Warshall)."""

    def __init__(
        self, catalog: Catalog, per_second: float, noise: float, rng: np.random.Generator
    ) -> None:
        self.layer, self._per_second = _transitions(catalog), per_second
        if self.layer is None:
            return
        own = self.layer.costs + _TRANSITION + per_second * self.layer.seconds
        self._own = own + rng.uniform(0, noise, len(own))
        self._costs = _transition_joins(catalog, per_second) + self._own
        np.fill_diagonal(self._costs, 0.0)
        self._next = np.tile(np.arange(len(own)), (len(own), 1))
        for via in range(len(own)):
            detours = self._costs[:, via, None] + self._costs[via]
            is_better = detours < self._costs
            self._costs = np.where(is_better, detours, self._costs)
            self._next = np.where(is_better, self._next[:, via, None], self._next)

    def between(
        self, before: _Layer, after: _Layer
    ) -> tuple[Floats, Callable[[int, int], list[int]]]:
        """The least cost (A, B) from each candidate to each, and the transitions that give it."""
        direct = _join_costs(before.exits, after.entries, self._per_second)
        if self.layer is None:
            return direct, lambda _a, _b: []
        onto = _join_costs(before.exits, self.layer.entries, self._per_second) + self._own
        through = onto[:, :, None] + self._costs  # (A, first transition, last transition)
        off = _join_costs(self.layer.exits, after.entries, self._per_second)
        totals = through.min(axis=1)[:, :, None] + off  # (A, last transition, B)

        def chain(a: int, b: int) -> list[int]:
            last = int(totals[a, :, b].argmin())
            if direct[a, b] <= totals[a, last, b]:
                return []
            found = [int(through[a, :, last].argmin())]
            while found[-1] != last:
                found.append(int(self._next[found[-1], last]))
            return found

        return np.minimum(direct, totals.min(axis=1)), chain


@lru_cache(maxsize=2)
def _transitions(catalog: Catalog) -> _Layer | None:
    """The plainest few straight changes between each two states, their mirror images, and gaits."""
    by_kind: dict[tuple[object, object], list[Candidate]] = {}
    for entry, span in spans_of_kind(catalog, states.CHANGE):
        sideways = {span.before.direction, span.after.direction} & {states.LEFT, states.RIGHT}
        if abs(span.turn) < _MAX_TRANSITION_TURN and not sideways:
            # Only the frames between two steady runs are sure to be the whole change.
            is_cut_off = span.first == 0 or span.last == entry.record.frames - 1
            cost = style_cost(entry) + abs(span.turn) / _MAX_TRANSITION_TURN + 0.2 * is_cut_off
            by_kind.setdefault((span.before, span.after), []).append(
                Candidate(entry, span, False, cost)
            )
    best = (sorted(each, key=lambda c: c.cost)[:_TRANSITIONS_PER_KIND] for each in by_kind.values())
    kept = [each for same in best for c in same for each in (c, c.mirror_image())]
    for gait in (moves.WALK, moves.RUN):  # part of a stride brings two changes into step
        kept += find_candidates(catalog, clause_for(gait))[:_TRANSITIONS_PER_KIND]
    return _Layer(catalog, kept) if kept else None


@lru_cache(maxsize=4)
def _transition_joins(catalog: Catalog, per_second: float) -> Floats:
    layer = _transitions(catalog)
    assert layer
    return _join_costs(layer.exits, layer.entries, per_second)


def _join_costs(exits: _Cuts, entries: _Cuts, per_second: float) -> Floats:
    """The cost (A, B) of the best cut from each of A candidates to each of B."""
    costs = _frame_costs(exits, entries, per_second, slice(None), slice(None))
    costs = np.minimum.reduceat(costs, entries.starts[:-1], axis=1)
    costs = np.minimum.reduceat(costs, exits.starts[:-1], axis=0)
    costs = costs + _OTHER_STATE * (exits.states[:, None] != entries.states)
    costs += _OTHER_POSTURE * (exits.postures[:, None] != entries.postures)
    return costs + _OTHER_PERFORMER * (exits.performers[:, None] != entries.performers)


def _frame_costs(
    exits: _Cuts, entries: _Cuts, per_second: float, rows: slice, columns: slice
) -> Floats:
    """The cost of a cut from each of some exit frames to each of some entry frames."""
    gaps = cut_costs(exits.vectors[rows], entries.vectors[columns])
    return gaps + per_second * (exits.seconds[rows, None] + entries.seconds[columns])


def _lead_seconds(candidate: Candidate, frames: Ints, entering: bool) -> Floats:
    """The seconds (N,) of lead-in or lead-out that are played if a span is cut on these frames."""
    lead = candidate.span.start - frames if entering else frames - candidate.span.stop
    return (lead * (not candidate.is_steady) / FPS).astype(np.float32)


def _own_seconds(candidate: Candidate) -> float:
    """How long a span plays at the least. For a steady one, that is about half a stride."""
    return 0.5 if candidate.is_steady else (candidate.span.stop - candidate.span.start) / FPS
