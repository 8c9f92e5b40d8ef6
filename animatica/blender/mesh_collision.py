"""Collision between the meshes of two characters, by the overlap of their BVH trees."""

from collections.abc import Iterable

import numpy as np
from bpy.types import Object
from mathutils.bvhtree import BVHTree

from ..motion import matrices
from ..motion.arrays import Floats, Ints
from .access import as_mesh, current_scene, evaluated, read_array, world_matrix
from .scene.state import restoring_frame
from .skin import character_meshes


def mesh_contacts(a: Object, b: Object, frames: Iterable[int]) -> list[int]:
    """The scene frames on which the meshes of two armatures, as they are shown, cut each other."""
    scene, meshes_a, meshes_b = current_scene(), character_meshes(a), character_meshes(b)
    if not (meshes_a and meshes_b):
        return []
    colliding = []
    with restoring_frame(scene):
        for frame in frames:
            scene.frame_set(frame)
            if _meshes_collide(meshes_a, meshes_b):
                colliding.append(frame)
    return colliding


def _meshes_collide(a: list[Object], b: list[Object]) -> bool:
    """Whether a triangle of one list of meshes cuts one of the other, on the current frame."""
    (vertices_a, triangles_a), (vertices_b, triangles_b) = _world_surface(a), _world_surface(b)
    low = np.maximum(vertices_a.min(axis=0), vertices_b.min(axis=0))
    high = np.minimum(vertices_a.max(axis=0), vertices_b.max(axis=0))
    if not (low <= high).all():  # the bounding boxes are apart
        return False
    tree_a = _tree_within_box(vertices_a[triangles_a], low, high)
    return bool(tree_a.overlap(_tree_within_box(vertices_b[triangles_b], low, high)))


def _world_surface(meshes: list[Object]) -> tuple[Floats, Ints]:
    """The deformed meshes as one: world vertices (V, 3), and triangles (F, 3) that index them."""
    vertices: list[Floats] = []
    triangles = []
    for deformed in map(evaluated, meshes):
        with as_mesh(deformed) as mesh:
            indices = read_array(mesh.loop_triangles, "vertices", 3, np.int32)
            local = read_array(mesh.vertices, "co", 3)
        triangles.append(indices + sum(map(len, vertices)))
        vertices.append(matrices.apply(world_matrix(deformed), local))
    return np.concatenate(vertices), np.concatenate(triangles)


def _tree_within_box(triangles: Floats, low: Floats, high: Floats) -> BVHTree:
    """A BVH tree of those triangles (F, 3, 3) that reach into the box from `low` to `high`."""
    near = triangles[((triangles.max(axis=1) >= low) & (triangles.min(axis=1) <= high)).all(axis=1)]
    faces = np.arange(3 * len(near)).reshape(-1, 3)
    return BVHTree.FromPolygons(near.reshape(-1, 3).tolist(), faces.tolist(), all_triangles=True)
