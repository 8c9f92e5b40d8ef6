"""Uneven ground, known from points on it."""

from dataclasses import dataclass

import numpy as np

from ..motion.arrays import Bools, Floats, dot
from ..motion.axes import GROUND
from ..motion.filters import envelope, gaussian_filter, runs

_NEAR = 0.6  # metres: a point that is farther from a foot is not under it
_BLOCK = 64  # places that are looked up at a time


@dataclass(frozen=True, eq=False)
class Terrain:
    """`points` (N, 3) have heights from the reference's own floor. `size` is the body's."""

    points: Floats
    size: float

    def under(self, places: Floats) -> Floats:
        """The height of the nearest point to each place (T, 3); NaN over a gap."""
        flat, reach = self.points * GROUND, _NEAR * self.size
        heights = np.full(len(places), np.nan)
        for start in range(0, len(places), _BLOCK):
            own = places[start : start + _BLOCK] * GROUND
            inside = ((flat >= own.min(axis=0) - reach) & (flat <= own.max(axis=0) + reach)).all(
                axis=1
            )
            if inside.any():
                near, own = flat[inside] - own[0], own - own[0]
                squares = dot(own, own)[:, None] + dot(near, near) - 2 * own @ near.T
                found = self.points[inside, 1][squares.argmin(axis=1)]
                heights[start : start + _BLOCK] = np.where(
                    squares.min(axis=1) <= reach**2, found, np.nan
                )
        return heights

    def along(self, places: Floats) -> Floats:
        """As `under`, with gaps crossed from one side's height to the other's."""
        heights = self.under(places)
        known = np.flatnonzero(~np.isnan(heights))
        return (
            np.interp(np.arange(len(places)), known, heights[known])
            if len(known)
            else 0 * places[:, 1]
        )

    def under_body(self, feet: Floats, fps: float) -> Floats:
        """The lowest ground (T,) under any of the feet (T, L, 3), so that all can reach theirs."""
        return gaussian_filter(
            np.min([self.along(foot) for foot in feet.swapaxes(0, 1)], axis=0), 0.2 * fps
        )

    def under_feet(self, soles: Floats, down: Bools, fps: float) -> tuple[Floats, Floats]:
        """The level of each foot's stance (T, L), and the height that it must clear in between."""
        levels, hurdles = np.zeros(down.shape), np.zeros(down.shape)
        for leg, foot in enumerate(soles.swapaxes(0, 1)):
            middle, own = self.along(foot.mean(axis=1)), levels[:, leg]
            own[:] = middle
            for start, stop in runs(down[:, leg]):
                own[start:stop] = np.median(middle[start:stop])
            ahead = envelope(
                np.maximum(middle, self.along(foot[:, -1])) - gaussian_filter(own, 0.05 * fps),
                0.05 * fps,
            )
            free = 1 - np.minimum(2 * gaussian_filter(down[:, leg] * 1.0, 0.03 * fps), 1.0)
            hurdles[:, leg] = np.minimum(own, gaussian_filter(own, 0.05 * fps)) + ahead * free
        return levels, hurdles
