"""Two characters in one scene."""

from collections.abc import Iterable

import bpy
import numpy as np
from bpy.types import Object
from mathutils.bvhtree import BVHTree

from ..motion import matrices
from ..motion.arrays import Floats, Ints
from .state import preserved


def _meshes(armature: Object) -> list[Object]:
    own = set(armature.children_recursive)
    meshes = (o for o in bpy.context.scene.objects if o.type == "MESH" and o.visible_get())
    return [mesh for mesh in meshes if mesh in own or mesh.find_armature() == armature]


def twin(armature: Object) -> Object:
    """A copy with its meshes, whose constraints and drivers look to the copy."""
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    if armature.override_library:  # the copies of overridden meshes would follow the original
        bpy.ops.object.make_local(type="ALL")
        for each in (armature, *_meshes(armature)):
            each.make_local(clear_liboverride=True)
    armature.hide_viewport = armature.hide_select = False
    armature.hide_set(False)
    copied = {armature, *_meshes(armature)}
    for each in bpy.context.view_layer.objects:
        each.select_set(each in copied)
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.duplicate()
    return bpy.context.view_layer.objects.active


def mesh_contacts(a: Object, b: Object, frames: Iterable[int]) -> list[int]:
    """The scene frames on which the meshes of two armatures, as they are shown, cut each other."""
    scene, bodies, found = bpy.context.scene, (_meshes(a), _meshes(b)), []
    with preserved(scene):
        for frame in frames if all(bodies) else ():
            scene.frame_set(frame)
            (ours, _), (theirs, _) = surfaces = [_surface(body) for body in bodies]
            low = np.maximum(ours.min(axis=0), theirs.min(axis=0))
            high = np.minimum(ours.max(axis=0), theirs.max(axis=0))
            if (low <= high).all():
                first, second = (_tree(*surface, low, high) for surface in surfaces)
                found += [frame] * bool(first.overlap(second))
    return found


def _surface(meshes: list[Object]) -> tuple[Floats, Ints]:
    """Corners in the world, and triangles."""
    graph, corners, triangles = bpy.context.evaluated_depsgraph_get(), list[Floats](), []
    for shown in (mesh.evaluated_get(graph) for mesh in meshes):
        mesh = shown.to_mesh()
        places = np.empty(3 * len(mesh.vertices), np.float32)
        faces = np.empty(3 * len(mesh.loop_triangles), np.int32)
        mesh.vertices.foreach_get("co", places)
        mesh.loop_triangles.foreach_get("vertices", faces)
        triangles.append(faces.reshape(-1, 3) + sum(map(len, corners)))
        corners.append(matrices.apply(np.array(shown.matrix_world), places.reshape(-1, 3)))
        shown.to_mesh_clear()
    return np.concatenate(corners), np.concatenate(triangles)


def _tree(corners: Floats, triangles: Ints, low: Floats, high: Floats) -> BVHTree:
    """Of the triangles that reach into a box."""
    each = corners[triangles]
    near = each[((each.max(axis=1) >= low) & (each.min(axis=1) <= high)).all(axis=1)]
    faces = np.arange(3 * len(near)).reshape(-1, 3)
    return BVHTree.FromPolygons(near.reshape(-1, 3).tolist(), faces.tolist(), all_triangles=True)
