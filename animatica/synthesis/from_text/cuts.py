"""Where spans can be cut, and what a cut from one to another costs."""

from collections.abc import Sequence

import numpy as np

from ...library.analysis.features import join_vectors
from ...library.body import FPS
from ...library.catalog import Catalog
from ...motion.arrays import Floats, Ints, squared_distances
from .candidates import UNIT_GAP, Candidate

_LEVEL_COST = 10.0  # at which the cost of a gap levels off
_LINEAR_COST = 0.6  # for each `UNIT_GAP`, which goes on beyond that
_STATE_COST = 6.0  # for a cut from one state into another
_POSTURE_COST = 6.0  # and more, if their postures differ too
_PERFORMER_COST = 0.3  # for a cut to another performer
_MAX_FRAMES = 40  # that are tried at each end of a span
_HALF_STRIDE = 0.5  # seconds, for which a steady span is expected to play at the least


class Cuts:
    """The frames at which each of some candidates may be entered, or may be left.

    frames   (N,) of all the candidates, one after another
    vectors  (N, F) the `join_vectors` there
    seconds  (N,) that are played beyond the span itself, if it is cut there
    starts   the row at which each candidate's frames begin, and then N
    """

    def __init__(self, catalog: Catalog, candidates: Sequence[Candidate], entering: bool) -> None:
        ranges = [cut_frames(each, entering) for each in candidates]
        ranges = [frames[:: len(frames) // _MAX_FRAMES + 1] for frames in ranges]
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


class Layer:
    """The N candidates for one place in a route, with their own `costs` and least `seconds`."""

    def __init__(self, catalog: Catalog, candidates: Sequence[Candidate]) -> None:
        self.candidates = candidates
        self.entrances = Cuts(catalog, candidates, entering=True)
        self.exits = Cuts(catalog, candidates, entering=False)
        self.costs = np.array([each.cost for each in candidates])
        self.seconds = np.array([_HALF_STRIDE if c.is_steady else c.seconds for c in candidates])


def cut_frames(candidate: Candidate, entering: bool) -> Ints:
    """The frames at which a candidate may be entered, or left. A steady one is cut in its loop."""
    span = candidate.span
    if candidate.is_steady and span.loop:
        return np.arange(*span.loop)
    if entering:
        return np.arange(span.first, span.start + 1)
    return np.arange(span.stop, span.last + 1)


def cut_vectors(catalog: Catalog, candidate: Candidate, frames: Ints) -> Floats:
    """The `join_vectors` (N, F) of some of a candidate's frames."""
    return join_vectors(catalog.features(candidate.entry, candidate.mirrored, frames))


def gap_costs(leaving: Floats, entering: Floats) -> Floats:
    """The cost (A, B) of a cut from each of the `join_vectors` (A, F) to each of (B, F).

    It grows with the square of a small gap. For a large one it levels off, so that the search does
    not wander through unrelated motion to shorten a blend that it cannot avoid.
    """
    squares = squared_distances(leaving, entering) / UNIT_GAP**2
    return squares / (1 + squares / _LEVEL_COST) + _LINEAR_COST * np.sqrt(squares)


def join_costs(before: Layer, after: Layer, second_cost: float) -> Floats:
    """The cost (A, B) of the best cut from each of A candidates to each of B.

    `second_cost` is for each second of lead-out and lead-in that the cut plays.
    """
    exits, entrances = before.exits, after.entrances
    costs = _frame_costs(exits, entrances, second_cost, slice(None), slice(None))
    costs = np.minimum.reduceat(costs, entrances.starts[:-1], axis=1)
    costs = np.minimum.reduceat(costs, exits.starts[:-1], axis=0)
    costs = costs + _STATE_COST * (exits.states[:, None] != entrances.states)
    costs += _POSTURE_COST * (exits.postures[:, None] != entrances.postures)
    return costs + _PERFORMER_COST * (exits.performers[:, None] != entrances.performers)


def best_cut(before: Layer, a: int, after: Layer, b: int, second_cost: float) -> tuple[int, int]:
    """The frames on which to leave candidate `a` of one layer, and to enter `b` of the next."""
    rows, columns = before.exits.rows(a), after.entrances.rows(b)
    costs = _frame_costs(before.exits, after.entrances, second_cost, rows, columns)
    row, column = divmod(int(costs.argmin()), costs.shape[1])
    return int(before.exits.frames[rows][row]), int(after.entrances.frames[columns][column])


def _frame_costs(
    exits: Cuts, entrances: Cuts, second_cost: float, rows: slice, columns: slice
) -> Floats:
    """The cost of a cut from each of some exit frames to each of some entrance frames."""
    gaps = gap_costs(exits.vectors[rows], entrances.vectors[columns])
    return gaps + second_cost * (exits.seconds[rows, None] + entrances.seconds[columns])


def _lead_seconds(candidate: Candidate, frames: Ints, entering: bool) -> Floats:
    """The seconds (N,) of lead-in or lead-out that are played if a span is cut on these frames."""
    if candidate.is_steady:
        return np.zeros(len(frames), np.float32)
    lead = candidate.span.start - frames if entering else frames - candidate.span.stop
    return (lead / FPS).astype(np.float32)
