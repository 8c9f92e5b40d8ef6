"""Which stretches of the example a take plays, and in what order."""

from dataclasses import dataclass

import numpy as np

from ..motion.arrays import Floats, Ints
from .example import Example

_EASY_RUN = 1.5  # seconds: a longer stretch begins to be a copy, and costs extra
_COPYING = 0.9  # per second beyond that
_WEAR = 1.6  # per time that the frames have been played already
_VEERING = 1.5  # for facing a quarter turn away from how the example does
_CHANCE = 0.45
_CYCLE = 2.0  # seconds: a shorter cycle has no other good cut than its wrap
_WHOLE = 0.35  # seconds on either side: a moment is shown whole only this far from a cut
_GOOD = 0.12  # no better route is looked for than one with these flaws
_TRIES, _EFFORT = 16, 200.0  # routes to choose from, and the most seconds of them in all


@dataclass(frozen=True)
class Route:
    """Stretches (start, stop) of an example. If they are not played evenly, the `clock` has the
    place along them for each step of time."""

    stretches: list[tuple[int, int]]
    clock: Floats | None = None

    @property
    def frames(self) -> Ints:
        return np.concatenate([np.arange(start, stop) for start, stop in self.stretches])


def plan_route(
    example: Example, frames: int, variation: float, rng: np.random.Generator, start: int
) -> Route:
    """Stretches from `start` that add up to `frames`: the best of a few tries.

    With no `variation` the whole example comes first, and then as few cuts as can be.
    """
    planner = _Planner(example, variation)
    tries = int(np.clip(_EFFORT * example.clip.fps / frames, 1, _TRIES)) if variation else 1
    best, least = [], np.inf
    for _ in range(tries):
        route = planner.route(start, frames, rng)
        if (flaws := planner.flaws(route)) < least:
            best, least = route, flaws
        if least < _GOOD:
            break
    return Route(best)


class _Planner:
    """Each choice weighs how well a cut hides against how often its frames have been played. That
    is what covers the whole example, and what keeps a walk from stalling where it stands still."""

    def __init__(self, example: Example, variation: float) -> None:
        self._example, self._variation = example, variation
        cuts, total = example.cuts, len(example)
        # A cut is as bad as the best way out of where it leads.
        best = np.full(total + example.shortest_run + 1, np.inf)
        np.minimum.at(best, cuts.origins, cuts.costs)
        ways_out = np.minimum.accumulate(best[::-1])[::-1]
        costs = np.maximum(cuts.costs, ways_out[cuts.targets + example.shortest_run])
        # In a long cycle, going on to the same moment of another round is no variation.
        same = np.zeros(len(costs), bool)
        if example.period and example.period > _CYCLE * example.clip.fps:
            same = (cuts.origins - cuts.targets + 1) % example.period <= 2
        usual = costs[np.isfinite(costs) & ~same]
        self._costs = costs / max(float(np.quantile(usual, 0.05)) if len(usual) else 0.0, 0.4)
        self._costs += np.where(cuts.origins < total - 0.3 * example.clip.fps, 5.0, 1.0) * same
        self._rounds = np.arange(total) % (example.period or total)
        self._unique = np.minimum(best[:total], 1.0) ** 2  # a frame with a good cut has its like
        headings = example.actor.headings(example.clip.rotations[:, 0]) * example.freedom.turns
        self._headings, self._turns = headings, headings[cuts.origins] - headings[cuts.targets]

    def route(self, start: int, left: int, rng: np.random.Generator) -> list[tuple[int, int]]:
        example, cuts, fps = self._example, self._example.cuts, self._example.clip.fps
        boldness, easy_run = (
            min(2 * self._variation, 1.0),
            _EASY_RUN / max(2 * self._variation, 0.01),
        )
        ahead = np.minimum(cuts.targets + round(fps) + 1, len(example))
        played, route, turn = np.zeros(len(example)), list[tuple[int, int]](), 0.0
        while left > 0:
            soonest = start + example.shortest_run if route or boldness else len(example) - 1
            first = int(np.searchsorted(cuts.origins, soonest))
            origins, targets, until = cuts.origins[first:], cuts.targets[first:], ahead[first:]
            wear = np.concatenate([[0.0], np.cumsum(played - played.mean())])
            runs = origins - start
            replayed = np.clip(np.minimum(until, origins) - np.maximum(targets, start), 0, None)
            score = (
                self._costs[first:]
                + _COPYING * np.maximum(runs / fps - easy_run, 0)
                - (1 - boldness) * runs / fps
                + _WEAR * (wear[origins] - wear[start]) / np.minimum(runs, _EASY_RUN * fps)
                + _WEAR * (wear[until] - wear[targets] + replayed) / (until - targets)
                + _VEERING * (1 - np.cos(turn + self._turns[first:]))
            )
            choice = int(np.argmin(score - _CHANCE * boldness * rng.gumbel(size=len(score))))
            run = min(int(runs[choice]), left)
            route.append((start, start + run))
            played += np.bincount(self._rounds[start : start + run], minlength=len(played))[
                self._rounds
            ]
            start, left, turn = int(targets[choice]), left - run, turn + self._turns[first + choice]
        return route

    def flaws(self, route: list[tuple[int, int]]) -> float:
        """What it leaves out, how much it is calmer or livelier, and how much it only copies."""
        example, fps = self._example, self._example.clip.fps
        shown, turn, edge = np.zeros(len(example), bool), 0.0, round(_WHOLE * fps)
        for (start, stop), (following, _) in zip(route, [*route[1:], (0, 0)], strict=True):
            first, last = (
                start + edge * (start > edge / 2),
                stop - edge * (stop < len(example) - edge / 2),
            )
            shown[
                (0 if first == start else first) : len(example) if last == stop else max(last, 0)
            ] |= np.cos(turn) > 0.8
            turn += self._headings[stop] - self._headings[following]
        lively = np.concatenate([example.liveliness[start:stop] for start, stop in route]).mean()
        longest = max(stop - start for start, stop in route) / len(example)
        return (
            10 * float(self._unique @ ~shown) / len(example)
            + 20 * (lively - 1) ** 2
            + self._variation * longest**2
        )
