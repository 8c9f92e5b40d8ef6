"""Which stretches of the example a take plays, and in what order."""

import numpy as np

from .cuts import Cuts

_EASY_RUN = 1.5  # seconds: a longer stretch begins to be a copy, and costs extra
_COPYING = 0.9  # per second beyond that
_WEAR = 1.6  # per time that the frames have been played already
_CHANCE = 0.45


def plan_route(
    cuts: Cuts, example: int, frames: int, fps: float, shortest_run: int, rng: np.random.Generator
) -> list[tuple[int, int]]:
    """Stretches (start, stop) of an `example`-frame clip, from its frame 0, adding up to `frames`.

    Each choice weighs how well the cut hides against how often its frames have been played. That
    is what covers the whole example, and what keeps a walk from stalling where it stands still.
    """
    # A cut is as bad as the best way out of where it leads.
    ways_out = np.full(example + shortest_run + 1, np.inf)
    np.minimum.at(ways_out, cuts.origins, cuts.costs)
    ways_out = np.minimum.accumulate(ways_out[::-1])[::-1]
    costs = np.maximum(cuts.costs, ways_out[cuts.targets + shortest_run])
    costs = costs / max(float(np.quantile(costs[np.isfinite(costs)], 0.05)), 0.4)
    ahead = np.minimum(cuts.targets + round(fps) + 1, example)

    played = np.zeros(example)
    route, start, left = [], 0, frames
    while left > 0:
        first = int(np.searchsorted(cuts.origins, start + shortest_run))
        origins, targets, until = cuts.origins[first:], cuts.targets[first:], ahead[first:]
        wear = np.concatenate([[0.0], np.cumsum(played - played.mean())])
        runs = origins - start
        replayed = np.clip(np.minimum(until, origins) - np.maximum(targets, start), 0, None)
        score = (
            costs[first:]
            + _COPYING * np.maximum(runs / fps - _EASY_RUN, 0)
            + _WEAR * (wear[origins] - wear[start]) / np.minimum(runs, _EASY_RUN * fps)
            + _WEAR * (wear[until] - wear[targets] + replayed) / (until - targets)
        )
        choice = int(np.argmin(score - _CHANCE * rng.gumbel(size=len(score))))
        run = min(int(runs[choice]), left)
        route.append((start, start + run))
        played[start : start + run] += 1
        start, left = int(targets[choice]), left - run
    return route
