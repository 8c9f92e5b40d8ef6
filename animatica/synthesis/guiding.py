"""The route through an example that best meets what is wanted of each moment.

Dynamic programming over time and the example's frames. From one moment to the next a route plays
on, takes a cut, or now and then skips or repeats a frame, which later becomes a change of tempo.
"""

from collections.abc import Callable

import numpy as np

from ..motion.arrays import Floats, Ints
from ..motion.filters import gaussian_filter
from ..progress import Progress
from .example import Example
from .route import Route

Costs = Callable[[int, int], Floats]  # of each frame at the moments from one to another (N, F)

_CHOICES = 3  # cuts from each frame
_CUT = 0.6  # the cost of the best cut
_HURRY = 0.05  # of a skipped or repeated frame, for each thirtieth of a second
_AHEAD, _SETTLED = 6.0, 24.0  # seconds that are looked ahead, and planned at a time


def guided(
    example: Example, moments: int, costs: Costs, start: int | None, progress: Progress, every: int
) -> tuple[Route, float]:
    """The route from frame `start`, or from the best, and its cost.

    Only one frame in `every` may be skipped or repeated.
    """
    fps, (targets, prices) = example.clip.fps, _moves(example)
    total, frames, moves = 0.0, list[int](), list[int]()
    while len(frames) < moments:
        progress.check()
        first = len(frames)
        last = min(first + max(round((_SETTLED + _AHEAD) * fps), 2), moments)
        to_go, best = _backwards(costs(first, last), targets, prices, first, every)
        here = int(to_go.argmin()) if start is None else start
        total += float(to_go[here])
        for choices in best[: None if last == moments else max(round(_SETTLED * fps), 1)]:
            frames.append(here)
            moves.append(int(choices[here]))
            here = int(targets[moves[-1], here])
        start = here
    return _route(np.array(frames), np.array(moves[:-1], int), fps), total


def _moves(example: Example) -> tuple[Ints, Floats]:
    """Where each move leads from each frame, and its price (M, F): play, skip, repeat, cut."""
    cuts, frames = example.cuts, np.arange(len(example) - 1)
    targets = np.zeros((3 + _CHOICES, len(frames)), int)
    prices = np.full(targets.shape, 1e6, np.float32)
    targets[:3] = frames + np.array([[1], [2], [0]])
    hurry = _HURRY * 30 / example.clip.fps
    prices[:3] = np.where(targets[:3] < len(frames), [[0.0], [hurry], [hurry]], 1e6)
    order = np.lexsort((cuts.costs, cuts.origins))
    origins = cuts.origins[order]
    rank = np.arange(len(order)) - np.searchsorted(origins, origins)
    own = (rank < _CHOICES) & (origins > 0)
    targets[3 + rank[own], origins[own] - 1] = cuts.targets[order][own]
    prices[3 + rank[own], origins[own] - 1] = _CUT + 2 * cuts.costs[order][own] ** 2
    return np.minimum(targets, len(frames) - 1), prices


def _backwards(
    costs: Floats, targets: Ints, prices: Floats, first: int, every: int
) -> tuple[Floats, Ints]:
    """The cost from each frame at the first moment (F,), and the best moves (N, F)."""
    even = prices.copy()
    even[1:3] = 1e6
    best = np.zeros((len(costs), targets.shape[1]), np.int8)
    to_go = costs[-1, :-1].astype(np.float32)
    for moment in range(len(costs) - 2, -1, -1):
        options = to_go[targets] + (even if (first + moment + 1) % every else prices)
        best[moment] = options.argmin(axis=0)
        to_go = options.min(axis=0) + costs[moment, :-1]
    return to_go, best


def _route(frames: Ints, moves: Ints, fps: float) -> Route:
    cut = np.flatnonzero(moves >= 3)
    starts, stops = frames[[0, *(cut + 1)]], frames[[*cut, -1]] + 1
    advance = np.array([1, 2, 0, *[1] * _CHOICES])[moves]
    clock = gaussian_filter(np.concatenate([[0.0], np.cumsum(advance)]), max(0.4 * fps, 9))
    return Route(list(zip(starts.tolist(), stops.tolist(), strict=True)), clock)
