"""Signed distances between a robot's convex shapes, for many frames and pairs at once.

Bounding spheres and then bounding capsules rule most pairs out, and for spheres and capsules the
second test is exact. For other shapes, the distance is the widest gap along any direction (the
separating axis theorem). A direction that is missed makes shapes seem nearer, and never farther.
The search ends as soon as a pair is seen not to overlap.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np

from ...motion import quat
from ...motion.arrays import TINY, Bools, Floats, Ints, across, cross, dot, length, unit
from ...motion.robot import Shape
from ..whole_body.poses import Poses, turned

_BLOCK = 500_000  # frames times shapes squared that are searched at once, which bounds the memory
_NO_DIRECTION = 1e-6  # a shorter vector is the cross product of parallel ones


@dataclass(frozen=True, eq=False)
class Gaps:
    """N pairs of shapes that are near each other, each on one frame.

    pairs      (N,) which of the pairs that were asked for it is
    distances  (N,) in metres. Shapes that overlap have a negative one
    normals    (N, 3) the direction in which the first shape is to leave the second
    points     (N, 3) in the world, about where they meet
    """

    frames: Ints
    pairs: Ints
    distances: Floats
    normals: Floats
    points: Floats

    def __getitem__(self, rows: Bools | Ints) -> "Gaps":
        return Gaps(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class _PlacedPairs:
    """N pairs of `shapes` (2, N), with their world `centres` (2, N, 3) and `axes` (2, N, 3, 3)."""

    shapes: Ints
    centres: Floats
    axes: Floats

    def __getitem__(self, rows: Bools) -> "_PlacedPairs":
        return _PlacedPairs(self.shapes[:, rows], self.centres[:, rows], self.axes[:, rows])

    @property
    def faces(self) -> Floats:
        """The three axes of both shapes (N, 6, 3)."""
        return np.hstack(list(self.axes.swapaxes(2, 3)))


def _face_normals(placed: _PlacedPairs, best: Floats) -> Floats:
    """The `best` direction so far (N, 3), and those along the shapes' axes (N, 7, 3)."""
    return np.hstack([best[:, None], placed.faces])


def _edge_normals(placed: _PlacedPairs, best: Floats) -> Floats:
    """The `best` direction so far (N, 3), and those that are square to the axes (N, 16, 3)."""
    faces, best = placed.faces, best[:, None]
    between_edges = cross(faces[:, :3, None], faces[:, None, 3:]).reshape(-1, 9, 3)
    return np.hstack([best, between_edges, across(best, faces)])


def _nearby_normals(placed: _PlacedPairs, best: Floats, angle: float) -> Floats:
    """The `best` direction so far (N, 3), and it turned both ways about each axis (N, 13, 3).

    The gap has ridges where the direction is square to a shape's axis, and these follow them.
    """
    best = best[:, None]
    steps = angle * cross(placed.faces, best)
    return np.hstack([best, best + steps, best - steps])


_SEARCH_ROUNDS: tuple[Callable[[_PlacedPairs, Floats], Floats], ...] = (
    _face_normals,
    _edge_normals,
    *(partial(_nearby_normals, angle=angle) for angle in (0.3, 0.12, 0.05)),
)


class ShapeSet:
    """S shapes as arrays. Each has a bounding capsule: half its axis as a vector, and a girth."""

    def __init__(self, shapes: tuple[Shape, ...]) -> None:
        self.joints = np.array([shape.joint for shape in shapes], int)
        self._positions, self._half_sizes, self._radii = (
            np.array([getattr(shape, name) for shape in shapes]).reshape(-1, 3)
            for name in ("position", "half_size", "radii")
        )
        self._axes = quat.to_matrix(np.array([shape.rotation for shape in shapes]).reshape(-1, 4))
        self._meshes = {n: s.points for n, s in enumerate(shapes) if s.points is not None}
        along = self._half_sizes * np.eye(3)[self._half_sizes.argmax(axis=1)]
        self._half_axes = turned(self._axes, along)
        self._girths = length(self._half_sizes - along) + self._radii.max(axis=1)
        self._reaches = length(self._half_sizes) + self._radii.max(axis=1)
        self._is_round = np.isclose(self._girths, self._radii.min(axis=1))

    def gaps(self, poses: Poses, pairs: Ints, margin: float) -> Gaps:
        """Those of the `pairs` (P, 2) of shapes that are less than `margin` metres apart."""
        step = max(_BLOCK // (len(self.joints) ** 2 + 1), 1)
        blocks = [
            self._gaps_in(poses, slice(start, start + step), pairs, margin)
            for start in range(0, len(poses), step)
        ]
        return Gaps(*(np.concatenate([getattr(b, f.name) for b in blocks]) for f in fields(Gaps)))

    def _gaps_in(self, poses: Poses, block: slice, pairs: Ints, margin: float) -> Gaps:
        origins, joint_axes = poses.transforms(self.joints, block)
        centres = origins + turned(joint_axes, self._positions[:, None])
        half_axes = turned(joint_axes, self._half_axes[:, None])
        frames, near = self._within_spheres(centres, pairs, margin)
        first, second = pairs[near].T
        on_first, on_second = _nearest_on_segments(
            centres[first, frames],
            half_axes[first, frames],
            centres[second, frames],
            half_axes[second, frames],
        )
        between = on_first - on_second
        distances = length(between) - self._girths[first] - self._girths[second]
        gaps = Gaps(frames, near, distances, between, on_second)[distances < margin]
        first, second = pairs[gaps.pairs].T
        share = self._girths[second] / (self._girths[first] + self._girths[second] + TINY)
        gaps.points[:] += share[:, None] * gaps.normals
        gaps.normals[:] = unit(gaps.normals + TINY)
        rows = np.flatnonzero(~(self._is_round[first] & self._is_round[second]))
        shapes, frames = pairs[gaps.pairs[rows]].T, gaps.frames[rows]
        axes = joint_axes[shapes, frames] @ self._axes[shapes]
        placed = _PlacedPairs(shapes, centres[shapes, frames], axes)
        gaps.points[rows] = self._in_both(placed, gaps.points[rows])
        # Each round looks only at the pairs that no direction so far has shown to be apart.
        for directions in _SEARCH_ROUNDS:
            if not len(rows):
                break
            distances, gaps.normals[rows] = self._widest(
                placed, directions(placed, gaps.normals[rows])
            )
            gaps.distances[rows] = distances
            may_overlap = distances < min(margin, 0.0)
            rows, placed = rows[may_overlap], placed[may_overlap]
        return replace(gaps, frames=gaps.frames + block.start)[gaps.distances < margin]

    def _within_spheres(self, centres: Floats, pairs: Ints, margin: float) -> tuple[Ints, Ints]:
        """The frames (N,) and pairs (N,) with near bounding spheres, at `centres` (S, T, 3)."""
        (first, second), by_frame = pairs.T, np.ascontiguousarray(centres.swapaxes(0, 1))
        products = by_frame @ np.ascontiguousarray(by_frame.swapaxes(1, 2))
        squares = np.einsum("tss->ts", products)
        distances = squares[:, first] + squares[:, second] - 2 * products[:, first, second]
        frames, near = np.nonzero(distances < (self._reaches[pairs].sum(axis=1) + margin) ** 2)
        return frames, near

    def _widest(self, placed: _PlacedPairs, directions: Floats) -> tuple[Floats, Floats]:
        """The widest gap (N,) along any of K `directions` (N, K, 3), and its normal (N, 3)."""
        lengths = length(directions)
        along = (directions @ (placed.centres[0] - placed.centres[1])[..., None])[..., 0]
        gaps, signs = np.abs(along), np.where(along < 0, -1.0, 1.0)
        for shapes, axes, towards in zip(placed.shapes, placed.axes, (-signs, signs), strict=True):
            gaps -= self._extents(shapes, directions @ axes, towards)
        gaps = np.where(lengths > _NO_DIRECTION, gaps / (lengths + TINY), -np.inf)
        best = np.arange(len(gaps)), gaps.argmax(axis=1)
        return gaps[best], directions[best] * (signs[best] / lengths[best])[:, None]

    def _extents(self, shapes: Ints, directions: Floats, signs: Floats) -> Floats:
        """How far (N, K) N shapes reach along local `directions` (N, K, 3) times `signs` (N, K)."""
        extents = np.abs(directions) @ self._half_sizes[shapes, :, None]
        extents = (extents + np.sqrt(directions**2 @ self._radii[shapes, :, None] ** 2))[..., 0]
        for mesh in self._meshes.keys() & set(shapes.tolist()):
            rows = shapes == mesh
            heights = (
                self._meshes[mesh] @ (directions[rows] * signs[rows, :, None]).reshape(-1, 3).T
            )
            extents[rows] = heights.max(axis=0).reshape(-1, directions.shape[1])
        return extents

    def _in_both(self, placed: _PlacedPairs, points: Floats) -> Floats:
        """The `points` (N, 3) moved to where the bounding boxes of their pairs of shapes meet."""
        centres, axes = placed.centres, placed.axes
        sizes = self._half_sizes[placed.shapes] + self._radii[placed.shapes]
        for n in (0, 1, 0, 1):
            local = turned(axes[n].swapaxes(1, 2), points - centres[n])
            points = centres[n] + turned(axes[n], np.clip(local, -sizes[n], sizes[n]))
        return points


def _nearest_on_segments(a: Floats, u: Floats, b: Floats, v: Floats) -> tuple[Floats, Floats]:
    """The nearest points (N, 3) of the segments from a - u to a + u, and from b - v to b + v."""
    offsets, uu, uv, vv = b - a, dot(u, u) + TINY, dot(u, v), dot(v, v) + TINY
    along_u, along_v = dot(offsets, u), dot(offsets, v)
    s = np.clip((along_u * vv - along_v * uv) / (uu * vv - uv**2), -1, 1)
    t = np.clip((s * uv - along_v) / vv, -1, 1)
    s = np.clip((t * uv + along_u) / uu, -1, 1)
    return a + s[:, None] * u, b + t[:, None] * v
