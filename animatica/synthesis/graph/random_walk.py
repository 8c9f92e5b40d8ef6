"""Seeded random walks through a motion graph, for takes that have no constraints to meet."""

import numpy as np

from .motion_graph import GraphPath, MotionGraph
from .transitions import FULLY_COMPARED_FRAMES, MAX_TRANSITIONS

# Costs, beside those of the transitions.
_COPY_COST = 0.9  # per second of a range beyond `_FREE_RUN`
_REPLAY_COST = 1.6  # per time that frames have been played already
_VEER_COST = 1.5  # for facing a quarter turn away from how the reference does
_NOISE = 0.45  # the scale of the random part of each cost

_FREE_RUN = 1.5  # seconds: a longer range begins to be a copy
_SHORT_CYCLE = 2.0  # seconds: a shorter cycle has no other good transition than its wrap
_BLEND = 0.35  # seconds: a frame is shown unblended only this far from a transition
_GOOD_ENOUGH = 0.12  # no better walk is looked for than one with this penalty
_MAX_TRIES, _MAX_TRIED_SECONDS = 16, 200.0  # walks to choose from, and their length in all
# Only so many of the transitions ahead are weighed, so that a long take's cost stays linear.
_HORIZON = MAX_TRANSITIONS * FULLY_COMPARED_FRAMES


def random_path(
    graph: MotionGraph, frames: int, variation: float, rng: np.random.Generator, start: int
) -> GraphPath:
    """A path of so many `frames` from frame `start`: the best of a few random walks.

    With no `variation` the whole reference comes first, and then as few transitions as can be.
    """
    walker = _RandomWalker(graph, variation)
    tries = int(np.clip(_MAX_TRIED_SECONDS * graph.clip.fps / frames, 1, _MAX_TRIES))
    best, least = [], np.inf
    for _ in range(tries if variation else 1):
        ranges = walker.walk(start, frames, rng)
        if (penalty := walker.penalty(ranges)) < least:
            best, least = ranges, penalty
        if least < _GOOD_ENOUGH:
            break
    return GraphPath(best)


class _RandomWalker:
    """Picks transitions by how well they blend and by how little their frames have been played.

    That covers the whole reference, and keeps a walk from stalling where the body stands still.
    """

    def __init__(self, graph: MotionGraph, variation: float) -> None:
        self._graph, self._variation = graph, variation
        origins, targets = graph.transitions.origins, graph.transitions.targets
        total, fps = len(graph), graph.clip.fps
        # A transition is as bad as the best way out of where it leads.
        best_exit = np.full(total + graph.min_run + 1, np.inf)
        np.minimum.at(best_exit, origins, graph.transitions.costs)
        best_later_exit = np.minimum.accumulate(best_exit[::-1])[::-1]
        costs = np.maximum(graph.transitions.costs, best_later_exit[targets + graph.min_run])
        # In a long cycle, going on to the same moment of another round is no variation.
        same_phase = np.zeros(len(costs), bool)
        if graph.period and graph.period > _SHORT_CYCLE * fps:
            same_phase = (origins - targets + 1) % graph.period <= 2
        usual = costs[np.isfinite(costs) & ~same_phase]
        self._costs = costs / max(float(np.quantile(usual, 0.05)) if len(usual) else 0.0, 0.4)
        self._costs[same_phase] += np.where(origins[same_phase] < total - 0.3 * fps, 5.0, 1.0)
        # A frame that has a good transition has a look-alike, so it is no loss to leave it out.
        self._uniqueness = np.minimum(best_exit[:total], 1.0) ** 2
        self._headings = np.zeros(total)
        if graph.freedom.turns:
            self._headings = graph.actor.headings(graph.clip.rotations[:, 0])
        self._yaw_changes = self._headings[origins] - self._headings[targets]

    def walk(self, start: int, frames: int, rng: np.random.Generator) -> list[tuple[int, int]]:
        """Ranges (start, stop) of the graph's frames that add up to `frames`, from `start`."""
        graph, transitions, fps = self._graph, self._graph.transitions, self._graph.clip.fps
        randomness = min(2 * self._variation, 1.0)
        free_run = _FREE_RUN / max(2 * self._variation, 0.01)
        plays, ranges, yaw = np.zeros(len(graph)), list[tuple[int, int]](), 0.0
        while frames > 0:
            earliest = start + graph.min_run if ranges or randomness else len(graph) - 1
            first = int(np.searchsorted(transitions.origins, earliest))
            ahead = slice(first, first + _HORIZON)
            origins, targets = transitions.origins[ahead], transitions.targets[ahead]
            runs = origins - start
            # Replays count on the way to a transition, and in the second that follows it.
            ends = np.minimum(targets + round(fps) + 1, len(graph))
            replays = np.concatenate([[0.0], np.cumsum(plays - plays.mean())])
            overlap = np.maximum(np.minimum(ends, origins) - np.maximum(targets, start), 0)
            replays_before = (replays[origins] - replays[start]) / np.minimum(runs, _FREE_RUN * fps)
            replays_after = (replays[ends] - replays[targets] + overlap) / (ends - targets)
            costs = (
                self._costs[ahead]
                + _COPY_COST * np.maximum(runs / fps - free_run, 0)
                - (1 - randomness) * runs / fps
                + _REPLAY_COST * replays_before
                + _REPLAY_COST * replays_after
                + _VEER_COST * (1 - np.cos(yaw + self._yaw_changes[ahead]))
            )
            choice = int(np.argmin(costs - _NOISE * randomness * rng.gumbel(size=len(costs))))
            stop = start + min(int(runs[choice]), frames)
            ranges.append((start, stop))
            if graph.period:  # playing a frame of a cycle plays it in every round
                phases = np.arange(len(graph)) % graph.period
                plays += np.bincount(phases[start:stop], minlength=graph.period)[phases]
            else:
                plays[start:stop] += 1
            frames -= stop - start
            start, yaw = int(targets[choice]), yaw + self._yaw_changes[first + choice]
        return ranges

    def penalty(self, ranges: list[tuple[int, int]]) -> float:
        """How bad a walk is: for frames left out, a mean speed unlike the reference's, copying."""
        graph, total = self._graph, len(self._graph)
        shown, yaw, blend = np.zeros(total, bool), 0.0, round(_BLEND * graph.clip.fps)
        for (start, stop), (next_start, _) in zip(ranges, [*ranges[1:], (0, 0)], strict=True):
            # Frames by the reference's own ends cannot be shown any better, so they count.
            first = start + blend if start > blend / 2 and blend else 0
            last = max(stop - blend, 0) if stop < total - blend / 2 and blend else total
            if np.cos(yaw) > 0.8:  # facing about as the reference does
                shown[first:last] = True
            yaw += self._headings[stop] - self._headings[next_start]
        speed = graph.relative_speeds[GraphPath(ranges).frames].mean()
        longest = max(stop - start for start, stop in ranges) / total
        left_out = float(self._uniqueness @ ~shown) / total
        return 10 * left_out + 20 * (speed - 1) ** 2 + self._variation * longest**2
