"""Convex solids: the outermost points of a point cloud, and the planes that enclose them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from ...motion.arrays import TINY, Floats, length, unit

_FLATTEST = 0.15  # of a cloud's longest axis: a flatter cloud is sampled as if it were this thick


def _cube_directions(steps: int) -> Floats:
    """Unit directions (N, 3) to the grid points on a cube whose half edge has this many steps."""
    grid = np.array(list(product(range(-steps, steps + 1), repeat=3)), float)
    return unit(grid[np.abs(grid).max(axis=1) == steps])


# With 98 directions, a round solid is missed by about 2% of its radius.
_FINE, _COARSE = _cube_directions(2), _cube_directions(1)


def _directions_for(covariance: Floats, directions: Floats) -> Floats:
    """Directions (N, 3) turned to sample a cloud of this covariance (3, 3) evenly.

    Most then point across a long cloud, where its outline curves most.
    """
    variances, axes = np.linalg.eigh(covariance)
    spreads = np.sqrt(np.maximum(variances, _FLATTEST**2 * variances[-1]) + TINY)
    return unit((directions / spreads) @ axes.T)


def _covariance(points: Floats) -> Floats:
    centred = points - points.mean(axis=0)
    return centred.T @ centred / len(points)


def outermost(points: Floats, coarse: bool = False) -> Floats:
    """Up to 98 of the points (N, 3), or 26 if `coarse`, that outline their convex hull."""
    directions = _directions_for(_covariance(points), _COARSE if coarse else _FINE)
    return points[np.unique((directions @ points.T).argmax(axis=1))]


@dataclass(frozen=True, eq=False)
class Convex:
    """The convex hull of spheres with these `centres` (N, 3) and `radii` (N,), which may be 0."""

    centres: Floats
    radii: Floats

    @classmethod
    def of_points(cls, points: Floats) -> "Convex":
        return cls(points, np.zeros(len(points)))

    def __add__(self, other: "Convex") -> "Convex":
        """The hull of both."""
        return Convex(np.vstack([self.centres, other.centres]), np.append(self.radii, other.radii))

    def extents(self, directions: Floats) -> Floats:
        """How far (M,) the solid reaches along unit directions (M, 3): its support function."""
        return (directions @ self.centres.T + self.radii).max(axis=1)

    @cached_property
    def planes(self) -> tuple[Floats, Floats]:
        """The outward normals (98, 3) of planes that enclose it, and their distances (98,)."""
        covariance = _covariance(self.centres) + np.eye(3) * np.mean(self.radii**2) / 3
        normals = _directions_for(covariance, _FINE)
        return normals, self.extents(normals)

    @cached_property
    def reach(self) -> float:
        """The distance from the origin to its farthest point."""
        return float((length(self.centres) + self.radii).max())

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """Its `box` along the axes that it is given in."""
        return self.box(np.eye(3))

    def gaps(self, points: Floats) -> Floats:
        """How far (N,) points (N, 3) are outside its planes. Inside, that is negative."""
        normals, distances = self.planes
        return (points @ normals.T - distances).max(axis=1)

    def exits(self, start: Floats, rays: Floats) -> Floats:
        """How far (...) it is from points (..., 3) inside to the surface, along unit `rays`."""
        normals, distances = self.planes
        room = np.maximum(distances - start @ normals.T, TINY)
        return 1 / (rays @ normals.T / room).max(axis=-1).clip(TINY)

    def box(self, axes: Floats) -> tuple[Floats, Floats]:
        """Its bounding box along `axes` (3, 3), as rows: the middle (3,) and half size (3,)."""
        high, low = self.extents(axes), -self.extents(-axes)
        return (high + low) / 2 @ axes, np.maximum((high - low) / 2, TINY)
