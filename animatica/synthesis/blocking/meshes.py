"""A mesh as obstacles: one if it is about convex from above, or else several, as for a room."""

import numpy as np

from ...motion.arrays import Bools, Floats, Ints, length
from ...motion.filters import runs
from .obstacles import Obstacle

_CELL, _MAX_CELLS = 0.1, 80  # metres, and the most cells along a side of the grid over a mesh
_NARROWEST_GAP = 0.45  # metres: a mesh with no wider gap in its outline is one obstacle
_TOO_SMALL_TO_ENTER = 1.0  # metres across


def convex_parts(triangles: Floats, low: float, high: float) -> list[Floats]:
    """Groups of points (N, 3), each an obstacle, for triangles (M, 3, 3) between two heights.

    What lies lower is stepped over, and what lies higher, such as a lintel, is walked under.
    """
    heights = triangles[..., 1]
    triangles = triangles[(heights.max(axis=1) > low) & (heights.min(axis=1) < high)]
    if not len(triangles):
        return []
    corners = triangles.reshape(-1, 3)
    outline = Obstacle.around(corners)
    axes = outline.normals[[0, len(outline.normals) // 4]]
    along = corners @ axes.T
    extent = float(np.ptp(along, axis=0).max())
    if extent < _TOO_SMALL_TO_ENTER:
        return [corners]
    cell = max(_CELL, extent / _MAX_CELLS)
    points = _points_on(triangles, 0.7 * cell)
    points = points[(points[:, 1] >= low - cell) & (points[:, 1] <= high)]
    if not len(points):
        return []
    rows, columns = ((points @ axes.T - along.min(axis=0)) / cell).astype(int).T
    filled = np.zeros((rows.max() + 1, columns.max() + 1), bool)
    filled[rows, columns] = True
    centres = (np.argwhere(np.ones_like(filled)) + 0.5) * cell + along.min(axis=0)
    inside = outline.distances(np.minimum(centres, along.max(axis=0)) @ axes) < 1e-3
    hollow = inside.reshape(filled.shape) & ~filled
    gaps = [stop - start for line in (*hollow, *hollow.T) for start, stop in runs(line)]
    if max(gaps, default=0) * cell < _NARROWEST_GAP:
        return [corners]
    labels = _rectangles(filled)[rows, columns]
    return [points[labels == label] for label in np.unique(labels)]


def _points_on(triangles: Floats, spacing: float) -> Floats:
    """Points (N, 3) all over triangles (M, 3, 3), at most about `spacing` metres apart."""
    longest = length(triangles - np.roll(triangles, 1, axis=1)).max(axis=1)
    divisions = np.clip(np.ceil(longest / spacing), 1, 3 * _MAX_CELLS).astype(int)
    points = []
    for count in np.unique(divisions).tolist():
        first, second = np.triu_indices(count + 1)
        weights = np.column_stack([first, second - first, count - second]) / count
        points.append((weights @ triangles[divisions == count]).reshape(-1, 3))
    return np.concatenate(points)


def _rectangles(filled: Bools) -> Ints:
    """A number for each filled cell of a grid, which is the same throughout each rectangle."""
    labels, above = np.zeros(filled.shape, int), dict[tuple[int, int], int]()
    for row, cells in enumerate(filled):
        above = {run: above.get(run, row * len(cells) + run[0]) for run in runs(cells)}
        for (start, stop), label in above.items():
            labels[row, start:stop] = label
    return labels
