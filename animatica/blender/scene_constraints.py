"""Scene objects that constrain a shot, as points in a clip's space (Y up, metres).

An empty gives a position or a trajectory, a curve gives a path, and a mesh gives the ground.
"""

from collections.abc import Iterable
from typing import cast

import bpy
import numpy as np
from bpy.types import Curve, Object
from mathutils.bvhtree import BVHTree

from ..errors import AnimaticaError
from ..motion import matrices
from ..motion.arrays import Floats, length
from .access import as_mesh, copy_of, current_scene, evaluated, read_array, world_matrix
from .rig import scene_to_clip
from .scene.state import restoring_frame

_CURVE_RESOLUTION = 48  # points for each segment of a spline
_MIN_GROUND_STEP = 0.1  # metres between the points of a ground
_MAX_GROUND_POINTS = 12_000  # roughly: a larger area gets a larger step


def _object_to_clip(source: Object) -> Floats:
    """The matrix (4, 4) from an object's space to a clip's, on the current frame."""
    return scene_to_clip(current_scene()) @ world_matrix(evaluated(source))


def object_position(source: Object) -> Floats:
    """Where the object's origin is (3,) in a clip's space, on the current frame."""
    return _object_to_clip(source)[:3, 3]


def object_trajectory(source: Object, frames: range) -> Floats:
    """Where the object's origin is (T, 3) in a clip's space, on these scene frames."""
    if not (source.animation_data or source.constraints or source.parent or source.rigid_body):
        return np.tile(object_position(source), (len(frames), 1))
    positions, scene = [], current_scene()
    with restoring_frame(scene):
        for frame in frames:
            scene.frame_set(frame)
            positions.append(object_position(source))
    return np.array(positions)


def curve_points(curve: Object) -> Floats:
    """Points (N, 3) along a curve's only spline, in a clip's space. A loop ends on its first."""
    data = cast(Curve, curve.data)
    if len(data.splines) != 1:
        raise AnimaticaError(
            f"a path is one spline, and curve {curve.name!r} has {len(data.splines)}"
        )
    # A copy without thickness, which would give the points of a tube, and with no corners to see.
    line = copy_of(data)
    bare = bpy.data.objects.new(".Animatica path", line)
    try:
        line.dimensions, line.bevel_mode, line.bevel_depth, line.extrude = "3D", "ROUND", 0.0, 0.0
        line.splines[0].resolution_u, line.offset = _CURVE_RESOLUTION, 0.0
        with as_mesh(bare) as mesh:
            points = [vertex.co[:] for vertex in mesh.vertices]
        if line.splines[0].use_cyclic_u:
            points += points[:1]
    finally:
        bpy.data.batch_remove([bare, line])
    if len(points) < 2:
        raise AnimaticaError(f"curve {curve.name!r} has too few points to be a path")
    return matrices.apply(_object_to_clip(curve), np.array(points))


def ground_points(ground: Object, path: Floats, radius: float) -> Floats:
    """Points (N, 3) on top of a mesh, in a clip's space, up to `radius` m beside a path (K, 3)."""
    to_clip = _object_to_clip(ground)
    with as_mesh(evaluated(ground)) as mesh:
        vertices = matrices.apply(to_clip, read_array(mesh.vertices, "co", 3))
        faces = [tuple(cast(Iterable[int], face.vertices)) for face in mesh.polygons]
    hits = []
    if faces:
        tree = BVHTree.FromPolygons(vertices.tolist(), faces)
        above = vertices[:, 1].max() + 1
        for x, z in _grid_along(path[:, ::2], radius, vertices[:, ::2]).tolist():
            hits.append(tree.ray_cast((x, above, z), (0, -1, 0))[0])
    if not (points := [hit[:] for hit in hits if hit is not None]):
        raise AnimaticaError(f"no face of {ground.name!r} is under the character's way")
    return np.array(points)


def _grid_along(path: Floats, radius: float, vertices: Floats) -> Floats:
    """Grid points (N, 2) up to `radius` beside a path (K, 2), inside the bounds of `vertices`."""
    low = np.maximum(vertices.min(axis=0), path.min(axis=0) - radius)
    high = np.minimum(vertices.max(axis=0), path.max(axis=0) + radius)
    extent = np.maximum(high - low, 0.0)
    arc_lengths = np.concatenate([[0.0], np.cumsum(length(np.diff(path, axis=0)))])
    area = min(extent.prod(), 2 * radius * (arc_lengths[-1] + 2 * radius))
    step = max(_MIN_GROUND_STEP, np.sqrt(area / _MAX_GROUND_POINTS))
    # Take the cells of overlapping squares, centred at even distances along the path.
    stops = np.arange(0, arc_lengths[-1] + radius / 2, radius / 2)
    centres = np.column_stack([np.interp(stops, arc_lengths, path[:, axis]) for axis in (0, 1)])
    first, last = (
        np.clip((centres + side - low) / step, 0, extent / step).astype(int)
        for side in (-radius, radius)
    )
    cells = [
        np.mgrid[a[0] : b[0], a[1] : b[1]].reshape(2, -1) for a, b in zip(first, last, strict=True)
    ]
    return low + (np.unique(np.concatenate(cells, axis=1), axis=1).T + 0.5) * step
