"""Obstacles on the set, as convex outlines on the ground, and the shortest way round them."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...motion.arrays import GROUND, Bools, Floats, length
from ..trajectory import forward_vectors

STEP_OVER, HEADROOM = 0.1, 1.9  # metres for a person: only what lies between is in the way
_SIDES = 16  # of an outline. A corner is then within 2% of round, once it is widened
_SIDE_ANGLES = np.arange(_SIDES) * 2 * np.pi / _SIDES
_TRIED_ANGLES = np.radians(np.arange(0, 90, 0.25))  # for the tightest rectangle round an obstacle
_CORNER_GAP = 0.02  # metres by which a way round stays outside a widened outline


@dataclass(frozen=True, eq=False)
class Obstacle:
    """An upright prism from height `bottom` to `top`, in metres.

    Seen from above, it holds the points p for which `normals @ p <= offsets`: (K, 3) and (K,).
    """

    normals: Floats
    offsets: Floats
    bottom: float
    top: float
    name: str = ""

    @classmethod
    def around(cls, points: Floats, name: str = "") -> "Obstacle":
        """The prism round points (N, 3), with four sides along their tightest rectangle."""
        sampled = points[:: len(points) // 2000 + 1]
        depths, widths = (
            np.ptp(sampled @ forward_vectors(_TRIED_ANGLES + turn).T, axis=0)
            for turn in (0, np.pi / 2)
        )
        normals = forward_vectors(_TRIED_ANGLES[(depths * widths).argmin()] + _SIDE_ANGLES)
        heights = points[:, 1]
        return cls(normals, (points @ normals.T).max(axis=0), heights.min(), heights.max(), name)

    def distances(self, points: Floats) -> Floats:
        """How far points (..., 3) are outside it, seen from above. Inside, that is negative."""
        return (points @ self.normals.T - self.offsets).max(axis=-1)

    def depths(self, points: Floats) -> Floats:
        """How far points (..., 3) are inside it, from its sides, its top and its bottom."""
        heights = points[..., 1]
        return np.min([-self.distances(points), self.top - heights, heights - self.bottom], axis=0)

    def corners(self, margin: float = 0.0) -> Floats:
        """The corners (K, 3) of its outline on the ground, widened by `margin` metres."""
        offsets, step = self.offsets + margin, _SIDE_ANGLES[1]
        along = (np.roll(offsets, -1) - offsets * np.cos(step)) / np.sin(step)
        tangents = np.roll(self.normals, -_SIDES // 4, axis=0)
        return self.normals * offsets[:, None] + tangents * along[:, None]


def by_name(obstacles: Sequence[Obstacle]) -> dict[str, list[Obstacle]]:
    """The obstacles by what a note calls them. One object may have several convex parts."""
    named: dict[str, list[Obstacle]] = {}
    for obstacle in obstacles:
        named.setdefault(repr(obstacle.name) if obstacle.name else "an obstacle", []).append(
            obstacle
        )
    return named


class FloorPlan:
    """Obstacles, which a body's root is to stay `clearance` metres away from."""

    def __init__(self, obstacles: Sequence[Obstacle], clearance: float) -> None:
        self.obstacles, self.clearance = obstacles, clearance
        self._normals = np.array([each.normals for each in obstacles]).reshape(-1, _SIDES, 3)
        self._offsets = np.array([each.offsets for each in obstacles]).reshape(-1, _SIDES)

    def distances(self, points: Floats) -> Floats:
        """How far each point (N, 3) is from the nearest obstacle (N,); infinite with none."""
        return self._side_distances(points).max(axis=2).min(axis=1, initial=np.inf)

    def pushed_out(self, points: Floats, clearances: Floats | float) -> Floats:
        """Points (N, 3), each moved straight away from obstacles until it has its clearance."""
        rows = np.arange(len(points))
        for _ in range(3 if self.obstacles else 0):  # in a nook, one obstacle after the other
            distances = self._side_distances(points)
            nearest = distances.max(axis=2).argmin(axis=1)
            sides = distances[rows, nearest].argmax(axis=1)
            depths = np.maximum(clearances - distances[rows, nearest, sides], 0.0)
            points = points + depths[:, None] * self._normals[nearest, sides]
        return points

    def way_round(self, start: Floats, end: Floats) -> Floats:
        """The corners (N, 3) between two points of the shortest way that has the clearance.

        There are none if the straight line is free, and none if an end is inside an obstacle or
        there is no way at all.
        """
        ends, no_corners = np.array([start, end]) * GROUND, np.zeros((0, 3))
        if not self.obstacles:
            return no_corners
        own_clearance = min(self.distances(ends).min() - _CORNER_GAP, self.clearance)
        is_inside = own_clearance < -_CORNER_GAP
        if is_inside or not self._blocked(ends[0], ends[1:], own_clearance)[0]:
            return no_corners
        # The way begins by stepping away from an obstacle that an end is close to.
        outside = self.pushed_out(ends, self.clearance + _CORNER_GAP)
        corners = np.concatenate([o.corners(self.clearance + _CORNER_GAP) for o in self.obstacles])
        corners = corners[np.unique(corners.round(3), axis=0, return_index=True)[1]]
        nodes = np.concatenate([outside, corners[self.distances(corners) > self.clearance]])
        way = nodes[self._shortest_way(nodes)]
        return way[length(way[:, None] - ends).min(axis=1) > _CORNER_GAP]

    def _shortest_way(self, nodes: Floats) -> list[int]:
        """The nodes from the first to the second, by A* search in their visibility graph."""
        to_goal = length(nodes - nodes[1])
        covered, previous = np.full(len(nodes), np.inf), np.full(len(nodes), -1)
        covered[0], queue, done = 0.0, [(0.0, 0)], np.zeros(len(nodes), bool)
        while queue and not done[1]:
            node = heapq.heappop(queue)[1]
            if done[node]:
                continue
            done[node] = True
            totals = covered[node] + length(nodes - nodes[node])
            nearer = np.flatnonzero((totals < covered) & (totals + to_goal < covered[1]))
            for other in nearer[~self._blocked(nodes[node], nodes[nearer], self.clearance)]:
                covered[other], previous[other] = totals[other], node
                heapq.heappush(queue, (totals[other] + to_goal[other], int(other)))
        way = [1] if done[1] else []
        while way and way[0]:
            way.insert(0, int(previous[way[0]]))
        return way

    def _blocked(self, start: Floats, ends: Floats, clearance: float) -> Bools:
        """Whether the line from `start` to each of `ends` (N, 3) enters a widened outline.

        Each line is clipped against each outline's sides (Cyrus and Beck, 1978).
        """
        outside = self._side_distances(start[None]) - clearance
        rates = self._side_distances(ends) - clearance - outside
        crossings = -outside / np.where(np.abs(rates) < 1e-12, 1e-12, rates)
        enters = np.where(rates <= -1e-12, crossings, 0.0).max(axis=2, initial=0.0)
        leaves = np.where(rates > -1e-12, crossings, 1.0).min(axis=2, initial=1.0)
        return (enters < leaves).any(axis=1)

    def _side_distances(self, points: Floats) -> Floats:
        """How far points (N, 3) are beyond each side of each obstacle (N, O, K)."""
        along = points @ self._normals.reshape(-1, 3).T
        return along.reshape(len(points), *self._offsets.shape) - self._offsets
