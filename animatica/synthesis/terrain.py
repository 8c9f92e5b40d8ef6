"""Uneven ground, known from points on it."""

from dataclasses import dataclass

import numpy as np

from ..motion.arrays import GROUND, Bools, Floats, dot
from ..motion.filters import envelope, gaussian_filter, runs

_SEARCH_RADIUS = 0.6  # metres for a person: a point that is farther from a foot is not under it
_BLOCK = 64  # positions that are looked up at a time


@dataclass(frozen=True, eq=False)
class Terrain:
    """`points` (N, 3) on the ground, with heights above the reference's own floor.

    `size` is that of the body that walks on it: 1 for a person.
    """

    points: Floats
    size: float

    def heights_at(self, positions: Floats) -> Floats:
        """The height (T,) of the point nearest to each position (T, 3) in plan; NaN over a gap."""
        flat, radius = self.points * GROUND, _SEARCH_RADIUS * self.size
        heights = np.full(len(positions), np.nan)
        for start in range(0, len(positions), _BLOCK):
            block = positions[start : start + _BLOCK] * GROUND
            low, high = block.min(axis=0) - radius, block.max(axis=0) + radius
            inside = ((flat >= low) & (flat <= high)).all(axis=1)
            if inside.any():
                near, block = flat[inside] - block[0], block - block[0]
                squares = dot(block, block)[:, None] + dot(near, near) - 2 * block @ near.T
                nearest = self.points[inside, 1][squares.argmin(axis=1)]
                in_reach = squares.min(axis=1) <= radius**2
                heights[start : start + _BLOCK] = np.where(in_reach, nearest, np.nan)
        return heights

    def heights_along(self, path: Floats) -> Floats:
        """The ground's height (T,) along a path (T, 3), interpolated across gaps."""
        heights = self.heights_at(path)
        known = np.flatnonzero(~np.isnan(heights))
        if not len(known):
            return np.zeros(len(path))
        return np.interp(np.arange(len(path)), known, heights[known])

    def under_body(self, feet: Floats, fps: float) -> Floats:
        """The smoothed height (T,) of the lowest ground under the feet (T, L, 3).

        A body that is raised by this much can reach the ground with every foot.
        """
        lowest = np.min([self.heights_along(foot) for foot in feet.swapaxes(0, 1)], axis=0)
        return gaussian_filter(lowest, 0.2 * fps)

    def under_feet(self, soles: Floats, down: Bools, fps: float) -> tuple[Floats, Floats]:
        """The ground's height (T, L) under each foot, and the height (T, L) that it must clear.

        `soles` (T, L, P, 3) run from heel to ball. The first is constant while a foot is `down`.
        """
        levels, clearances = np.zeros(down.shape), np.zeros(down.shape)
        for leg, sole in enumerate(soles.swapaxes(0, 1)):
            under_middle = self.heights_along(sole.mean(axis=1))
            level = under_middle.copy()
            for start, stop in runs(down[:, leg]):
                level[start:stop] = np.median(under_middle[start:stop])
            smooth_level = gaussian_filter(level, 0.05 * fps)
            highest = np.maximum(under_middle, self.heights_along(sole[:, -1]))
            obstacle = envelope(highest - smooth_level, 0.05 * fps)
            near_stance = gaussian_filter(down[:, leg].astype(float), 0.03 * fps)
            swinging = 1 - np.minimum(2 * near_stance, 1.0)
            levels[:, leg] = level
            clearances[:, leg] = np.minimum(level, smooth_level) + obstacle * swinging
        return levels, clearances
