"""A character's meshes, and a check that a take moves all of them."""

import bpy
import numpy as np
from bpy.types import Object

from ..motion import matrices
from ..motion.arrays import Floats, Ints, length
from .rig import Rig

_MOST_VERTICES = 1000  # of each mesh, whose weights are read: Python reads them one at a time
_LEFT_BEHIND = 0.15  # of the body's size: skin that slides over its joints stays well within this


def skinned_meshes(armature: Object) -> list[Object]:
    """The meshes in view that this armature deforms through their vertex groups."""
    return [
        mesh
        for mesh in bpy.context.scene.objects
        if mesh.type == "MESH"
        and any(
            m.type == "ARMATURE" and m.object == armature and not m.use_bone_envelopes
            for m in mesh.modifiers
        )
        and mesh.data.vertices
        and mesh.visible_get()
    ]


def rest_points(mesh: Object, armature: Object) -> Floats:
    """A mesh's undeformed vertices (V, 3), in the armature's space."""
    flat = np.empty(3 * len(mesh.data.vertices), np.float32)
    mesh.data.vertices.foreach_get("co", flat)
    to_armature = matrices.invert(np.array(armature.matrix_world)) @ np.array(mesh.matrix_world)
    return flat.reshape(-1, 3) @ to_armature[:3, :3].T + to_armature[:3, 3]


def left_behind(
    armature: Object, rig: Rig, joints: list[int], placements: Floats, poses: Floats, unit: float
) -> list[str]:
    """A note for each mesh that does not stay with the `joints`, the bones of a take's skeleton.

    `placements` (T, 4, 4) are the object's world matrices on some frames of the take, `poses`
    (T, B, 4, 4) the bones', and `unit` the metres in one unit of the armature's space.
    """
    rest_heads, heads = rig.edit_rest[joints, :3, 3], poses[:, joints][..., :3, 3]
    limit = _LEFT_BEHIND * np.ptp(rest_heads, axis=0).max()
    # Bone -1, which stands for no bone, leaves a vertex where it is.
    unmoved = np.broadcast_to(np.eye(4), (len(poses), 1, 4, 4))
    deforms = np.concatenate([poses @ matrices.invert(rig.edit_rest), unmoved], axis=1)
    notes = []
    for mesh in skinned_meshes(armature) if limit else ():
        vertices = range(0, len(mesh.data.vertices), len(mesh.data.vertices) // _MOST_VERTICES + 1)
        points, bones = rest_points(mesh, armature)[vertices], _main_bones(mesh, rig, vertices)
        usual = length(points - rest_heads[_anchors(rig, joints, points, bones)])
        if mesh not in armature.children_recursive:  # then it stays as the object moves
            moves = matrices.invert(placements) @ np.array(armature.matrix_world)
            points = matrices.apply(moves[:, None], points)
        shown = matrices.apply(deforms[:, bones], points)
        gaps = (length(shown[:, :, None] - heads[:, None]).min(axis=2) - usual).max(axis=0)
        if gaps.max() > limit:
            notes.append(
                f"About {max(np.mean(gaps > limit), 0.01):.0%} of the mesh {mesh.name!r} is left "
                f"up to {gaps.max() * unit:.2f} m behind; weight it to the body's bones, "
                "and parent it to the armature"
            )
    return notes


def _main_bones(mesh: Object, rig: Rig, vertices: range) -> Ints:
    """For each of these vertices, the deform bone with the most weight, or -1."""
    of_group = {
        group.index: bone
        for group in mesh.vertex_groups
        if (bone := rig.index.get(group.name)) is not None and rig.deform[bone]
    }
    found = []
    for vertex in (mesh.data.vertices[number] for number in vertices):
        weights = [(g.weight, of_group[g.group]) for g in vertex.groups if g.group in of_group]
        weight, bone = max(weights, default=(0.0, -1))
        found.append(bone if weight > 0 else -1)
    return np.array(found)


def _anchors(rig: Rig, joints: list[int], points: Floats, bones: Ints) -> Ints:
    """For each point, which of the joints it belongs with: that of its bone, else the nearest."""
    anchors = length(points[:, None] - rig.edit_rest[joints, :3, 3]).argmin(axis=1)
    for bone in set(bones.tolist()):
        if carrying := [joints.index(b) for b in rig.lineage([bone]) if b in joints]:
            anchors[bones == bone] = carrying[-1]
    return anchors
