"""Scene objects that constrain a shot, as points in a clip's space (Y up, metres).

An empty gives a position or a trajectory, a curve gives a path, and a mesh gives the ground,
an obstacle or something to grip.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Curve, Object
from mathutils.bvhtree import BVHTree

from ..errors import AnimaticaError
from ..motion import matrices
from ..motion.arrays import Floats, Ints
from ..synthesis.blocking.meshes import convex_parts
from ..synthesis.blocking.obstacles import HEADROOM, STEP_OVER
from ..synthesis.trajectory import arc_lengths, heading_of
from .access import as_mesh, copy_of, current_scene, evaluated, read_array, world_matrix
from .rig import scene_to_clip
from .scene.carrying import is_carried
from .scene.state import restoring_frame

_CURVE_RESOLUTION = 48  # points for each segment of a spline
_WIDEST_GRIP = 0.08  # metres, of an object's radius
_MIN_GROUND_STEP = 0.1  # metres between the points of a ground
_MAX_GROUND_POINTS = 12_000  # roughly: a larger area gets a larger step


def _object_to_clip(source: Object) -> Floats:
    """The matrix (4, 4) from an object's space to a clip's, on the current frame."""
    return scene_to_clip(current_scene()) @ world_matrix(evaluated(source))


def _placement(source: Object) -> Floats:
    """The object's transform (4, 4) on the current frame, with its own axes Y up like a clip's.

    An object that a hand carries counts as lying where it was picked up.
    """
    to_clip = scene_to_clip(current_scene())
    return to_clip @ _uncarried_matrix(source) @ np.linalg.inv(to_clip)


def _uncarried_matrix(source: Object) -> Floats:
    """The object's world matrix, as it would be if no hand carried it or its parent."""
    if not (is_carried(source) or (source.parent and is_carried(source.parent))):
        return world_matrix(evaluated(source))
    own = np.array(evaluated(source).matrix_basis)
    if source.parent is None:
        return own
    return _uncarried_matrix(source.parent) @ np.array(source.matrix_parent_inverse) @ own


def placements(source: Object, frames: range, as_now: bool = False) -> Floats:
    """The object's transforms (T, 4, 4) in a clip's space, on these scene frames or `as_now`."""
    may_move = source.animation_data or source.constraints or source.parent or source.rigid_body
    if as_now or not may_move:
        return np.tile(_placement(source), (len(frames), 1, 1))
    placed, scene = [], current_scene()
    with restoring_frame(scene):
        for frame in frames:
            scene.frame_set(frame)
            placed.append(_placement(source))
    return np.array(placed)


def ground_placement(source: Object) -> tuple[Floats, float]:
    """An object's position (3,), and the heading of its front, which in Blender is its -Y."""
    matrix = _placement(source)
    return matrix[:3, 3], heading_of(matrix[:3, 2])


def centres(source: Object, placed: Floats) -> Floats:
    """The middle (T, 3) of a mesh with these transforms (T, 4, 4), or any other object's origin."""
    return matrices.apply(placed, _bounds(source).mean(axis=0))


def grip_shape(source: Object, placed: Floats) -> tuple[Floats, float]:
    """Where (T, 3) a hand holds an object with these transforms, and its radius there in metres.

    A mesh that a hand can close round is held by its middle, and anything else at its origin.
    """
    sizes = np.ptp(_bounds(source), axis=0) * matrices.scales(placed[0])
    upright = np.abs(matrices.apply(placed[0], np.eye(3)) - placed[0, :3, 3])[:, 1]
    radius = (
        float(np.delete(sizes, (upright / np.abs(matrices.scales(placed[0]))).argmax()).min()) / 2
    )
    if abs(radius) > _WIDEST_GRIP:
        return placed[:, :3, 3], 0.0
    return centres(source, placed), abs(radius)


def _bounds(source: Object) -> Floats:
    """The corners (8, 3) of a mesh's bounds in its own space, Y up. For other objects, zeros."""
    if source.type != "MESH":
        return np.zeros((8, 3))
    return matrices.apply(scene_to_clip(current_scene()), np.array(evaluated(source).bound_box))


def obstacle_parts(source: Object, floor: float | None, size: float) -> list[Floats]:
    """The convex parts of an object's meshes that are in a body's way, as points (N, 3).

    They are in a clip's space. Without the height of a `floor`, each mesh stands on its own.
    """
    parts = []
    for vertices, corners in _meshes_of(source):
        level = vertices[:, 1].min(initial=np.inf) if floor is None else floor
        band = level + STEP_OVER * size, level + HEADROOM * size
        parts += _remembered_parts(vertices.tobytes(), corners.tobytes(), *band)
    return parts


def _meshes_of(source: Object) -> Iterator[tuple[Floats, Ints]]:
    """The vertices (N, 3) and triangles (M, 3) of an object's mesh, and of its instances."""

    def read(shown: Object, matrix: Floats) -> tuple[Floats, Ints]:
        with as_mesh(shown) as mesh:
            to_clip = scene_to_clip(current_scene()) @ matrix
            vertices = matrices.apply(to_clip, read_array(mesh.vertices, "co", 3))
            return vertices, read_array(mesh.loop_triangles, "vertices", 3, np.int32)

    if source.type == "MESH":
        yield read(evaluated(source), world_matrix(evaluated(source)))
    if evaluated(source).is_instancer:
        instances: Any = bpy.context.evaluated_depsgraph_get().object_instances
        yield from [  # as a list, since an instance is valid only while it is the current one
            read(each.object, np.array(each.matrix_world))
            for each in instances
            if each.is_instance and each.parent.original == source and each.object.type == "MESH"
        ]


@lru_cache(maxsize=256)
def _remembered_parts(vertices: bytes, corners: bytes, low: float, high: float) -> list[Floats]:
    """`convex_parts`, which a drag would otherwise repeat for every mesh that has not moved."""
    points = np.frombuffer(vertices).reshape(-1, 3)
    return convex_parts(points[np.frombuffer(corners, np.int32).reshape(-1, 3)], low, high)


def curve_points(curve: Object) -> Floats:
    """Points (N, 3) along a curve's only spline, in a clip's space. A loop ends on its first."""
    if curve.mode == "EDIT":  # the points that are being dragged are not in its data yet
        curve.update_from_editmode()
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
    distances = arc_lengths(path)
    area = min(extent.prod(), 2 * radius * (distances[-1] + 2 * radius))
    step = max(_MIN_GROUND_STEP, np.sqrt(area / _MAX_GROUND_POINTS))
    # Take the cells of overlapping squares, centred at even distances along the path.
    stops = np.arange(0, distances[-1] + radius / 2, radius / 2)
    centres = np.column_stack([np.interp(stops, distances, path[:, axis]) for axis in (0, 1)])
    first, last = (
        np.clip((centres + side - low) / step, 0, extent / step).astype(int)
        for side in (-radius, radius)
    )
    cells = [
        np.mgrid[a[0] : b[0], a[1] : b[1]].reshape(2, -1) for a, b in zip(first, last, strict=True)
    ]
    return low + (np.unique(np.concatenate(cells, axis=1), axis=1).T + 0.5) * step
