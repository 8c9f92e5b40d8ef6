"""Curves, empties and meshes, read as places in a clip's space."""

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ..errors import AnimaticaError
from ..motion import matrices
from ..motion.arrays import Floats, length
from .rig import scene_to_clip
from .state import preserved

_GROUND_STEP = 0.1  # metres between the points of a ground, at least
_MOST_GROUND = 12_000  # points


def _evaluated(prop: Object) -> tuple[Object, Floats]:
    """The object as it is shown, and the matrix from its space to a clip's."""
    shown = prop.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return shown, scene_to_clip(bpy.context.scene) @ np.array(shown.matrix_world)


def place_of(prop: Object) -> Floats:
    return _evaluated(prop)[1][:3, 3]


def track_of(prop: Object, frames: range) -> Floats:
    """Where the object's origin is (T, 3) on scene frames."""
    if not (prop.animation_data or prop.constraints or prop.parent or prop.rigid_body):
        return np.tile(place_of(prop), (len(frames), 1))
    places, scene = [], bpy.context.scene
    with preserved(scene):
        for frame in frames:
            scene.frame_set(frame)
            places.append(place_of(prop))
    return np.array(places)


def curve_points(curve: Object) -> Floats:
    """The points (N, 3) of a curve's only spline, as drawn. A closed one ends where it began."""
    if len(curve.data.splines) != 1:
        raise AnimaticaError(
            f"a path is one spline, and curve {curve.name!r} has {len(curve.data.splines)}"
        )
    # A copy without thickness, which would give the points of a tube, and with no corners to see.
    line = curve.data.copy()
    bare = bpy.data.objects.new(".Animatica path", line)
    try:
        line.dimensions, line.bevel_mode, line.bevel_depth, line.extrude = "3D", "ROUND", 0.0, 0.0
        line.splines[0].resolution_u, line.offset = 48, 0.0
        points = [vertex.co[:] for vertex in bare.to_mesh().vertices]
        points += points[:1] * line.splines[0].use_cyclic_u
    finally:
        bpy.data.batch_remove([bare, line])
    if len(points) < 2:
        raise AnimaticaError(f"curve {curve.name!r} has too few points to be a path")
    return matrices.apply(_evaluated(curve)[1], np.array(points))


def ground_points(ground: Object, way: Floats, reach: float) -> Floats:
    """Points (N, 3) on top of a mesh, within `reach` metres of some places `way` (K, 3)."""
    shown, to_clip = _evaluated(ground)
    mesh = shown.to_mesh()
    corners = np.empty(3 * len(mesh.vertices))
    mesh.vertices.foreach_get("co", corners)
    corners = matrices.apply(to_clip, corners.reshape(-1, 3))
    faces = [tuple(face.vertices) for face in mesh.polygons]
    shown.to_mesh_clear()
    hits = []
    if faces:
        tree = BVHTree.FromPolygons(corners.tolist(), faces)
        above, down = corners[:, 1].max() + 1, Vector((0, -1, 0))
        for x, z in _grid(corners[:, ::2], way[:, ::2], reach).tolist():
            hits.append(tree.ray_cast(Vector((x, above, z)), down)[0])
    if not (points := [hit[:] for hit in hits if hit is not None]):
        raise AnimaticaError(f"no face of {ground.name!r} is under the character's way")
    return np.array(points)


def _grid(corners: Floats, way: Floats, reach: float) -> Floats:
    low = np.maximum(corners.min(axis=0), way.min(axis=0) - reach)
    high = np.minimum(corners.max(axis=0), way.max(axis=0) + reach)
    extent = np.maximum(high - low, 0.0)
    along = np.concatenate([[0.0], np.cumsum(length(np.diff(way, axis=0)))])
    area = min(extent.prod(), 2 * reach * (along[-1] + 2 * reach))
    step = max(_GROUND_STEP, np.sqrt(area / _MOST_GROUND))
    # The cells of a square around places all along the way.
    stops = np.arange(0, along[-1] + reach / 2, reach / 2)
    centres = np.column_stack([np.interp(stops, along, way[:, axis]) for axis in (0, 1)])
    first, last = (
        np.clip((centres + side - low) / step, 0, extent / step).astype(int)
        for side in (-reach, reach)
    )
    cells = [
        np.mgrid[a[0] : b[0], a[1] : b[1]].reshape(2, -1) for a, b in zip(first, last, strict=True)
    ]
    return low + (np.unique(np.concatenate(cells, axis=1), axis=1).T + 0.5) * step
