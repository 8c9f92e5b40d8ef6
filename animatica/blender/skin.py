"""A character's meshes: finding them, their skin weights, and whether a take moves all of them."""

import math
import time
from collections.abc import Iterable

import bpy
import numpy as np
from bpy.types import ArmatureModifier, Object

from ..body.bones import MIN_SKIN_WEIGHT
from ..motion import matrices
from ..motion.arrays import Bools, Floats, Ints, length
from ..notes import Note, warning
from .access import armature_data, current_scene, mesh_data, read_array, view_layer, world_matrix
from .rig import ArmatureRig

_MAX_CHECKED_VERTICES = 1000  # of each mesh: Python reads their weights one at a time
_VERTICES_PER_PASS = 2000  # a few milliseconds of reading weights
_LEFT_BEHIND = 0.15  # of the body's size: skin that slides over its joints stays well within this


def character_meshes(armature: Object, include_hidden: bool = False) -> list[Object]:
    """The mesh objects that the armature deforms, or that are parented under it.

    Only those that are visible in the current scene, or with `include_hidden` all in the file.
    """
    children = set(armature.children_recursive)
    return [
        mesh
        for mesh in (bpy.data.objects if include_hidden else current_scene().objects)
        if mesh.type == "MESH"
        and (mesh in children or _armature_modifiers(mesh, armature))
        and (include_hidden or mesh.visible_get())
    ]


def skinned_meshes(armature: Object) -> list[Object]:
    """The visible meshes that this armature deforms through their vertex groups."""
    return [
        mesh
        for mesh in character_meshes(armature)
        if mesh_data(mesh).vertices
        and any(not m.use_bone_envelopes for m in _armature_modifiers(mesh, armature))
    ]


def _armature_modifiers(mesh: Object, armature: Object) -> list[ArmatureModifier]:
    """The mesh's Armature modifiers that use this armature."""
    return [m for m in mesh.modifiers if isinstance(m, ArmatureModifier) and m.object == armature]


def make_character_local(armature: Object) -> None:
    """Go to Object Mode, and make a scratch scene's linked character editable."""
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    if armature.override_library or armature_data(armature).library:
        bpy.ops.object.make_local(type="ALL")
        for each in (armature, *character_meshes(armature)):
            each.make_local(clear_liboverride=True)


def duplicate_character(armature: Object) -> Object:
    """Copy an armature with its meshes, and return the copy. Constraints and drivers follow it."""
    make_character_local(armature)  # or the copies of its meshes would follow the original
    armature.hide_viewport = armature.hide_select = False
    armature.hide_set(False)
    originals, objects = {armature, *character_meshes(armature)}, view_layer().objects
    for each in objects:
        each.select_set(each in originals)
    objects.active = armature
    bpy.ops.object.duplicate()
    return objects.active


def bones_moving_a_mesh(armature: Object, rig: ArmatureRig) -> Bools | None:
    """Which bones (B,) have vertex weights, or a mesh as their child. None if there is no skin.

    Meshes on fewer than a third of the bones, with no weights, are taken for props and not a skin.
    """
    reader = SkinReader(armature, rig.names)
    reader.advance(math.inf)
    return reader.bones()


class SkinReader:
    """`bones_moving_a_mesh` in slices of time, since Python reads weights one vertex at a time.

    Call `advance` until it returns True, then `bones`. Between calls it holds nothing of Blender's.
    """

    def __init__(self, armature: Object, bone_names: tuple[str, ...]) -> None:
        self._bone_names = bone_names
        self._weighted: set[str] = set()
        self._parenting: set[str] = set()
        # Each pass takes every n-th vertex of a mesh, so that the first ones find most bones.
        self._passes: list[tuple[int, slice]] = []  # the mesh's `session_uid`, and its vertices
        for mesh in character_meshes(armature, include_hidden=True):
            if mesh.parent == armature and mesh.parent_type == "BONE":
                self._parenting.add(mesh.parent_bone)
            elif mesh.find_armature() == armature:
                n = math.ceil(len(mesh_data(mesh).vertices) / _VERTICES_PER_PASS)
                self._passes += [(mesh.session_uid, slice(first, None, n)) for first in range(n)]

    def advance(self, seconds: float) -> bool:
        """Read weights for about this long. Returns whether all that matter have been read."""
        deadline = time.perf_counter() + seconds
        meshes = {mesh.session_uid: mesh for mesh in bpy.data.objects if mesh.type == "MESH"}
        while self._passes:
            session_uid, vertices = self._passes.pop()
            if session_uid in meshes:  # else the user has deleted it meanwhile
                self._read_weights(meshes[session_uid], vertices)
            if time.perf_counter() > deadline:
                break
        return not self._passes

    def _read_weights(self, mesh: Object, which: slice) -> None:
        """Record the bones that these vertices are weighted to, unless none is left to find."""
        names = set(self._bone_names) - self._weighted
        unseen = {group.index: group.name for group in mesh.vertex_groups if group.name in names}
        vertices = mesh_data(mesh).vertices
        for vertex in range(len(vertices))[which]:
            if not unseen:
                break
            for entry in vertices[vertex].groups:
                if entry.group in unseen and entry.weight > MIN_SKIN_WEIGHT:
                    self._weighted.add(unseen.pop(entry.group))

    def bones(self) -> Bools | None:
        """The result of `bones_moving_a_mesh`."""
        if not self._weighted and len(self._parenting) < len(self._bone_names) / 3:
            return None
        moving = self._weighted | self._parenting
        return np.array([name in moving for name in self._bone_names])


def rest_vertices(mesh: Object, armature: Object) -> Floats:
    """A mesh's undeformed vertices (V, 3), in the armature's space."""
    to_armature = matrices.invert(world_matrix(armature)) @ world_matrix(mesh)
    vertices = read_array(mesh_data(mesh).vertices, "co", 3)
    return vertices @ to_armature[:3, :3].T + to_armature[:3, 3]


def left_behind_notes(
    armature: Object,
    rig: ArmatureRig,
    body: list[int],
    world_matrices: Floats,
    poses: Floats,
    metres_per_unit: float,
) -> list[Note]:
    """A note for each mesh with vertices that do not stay with the `body` bones during a take.

    `world_matrices` (T, 4, 4) are the object's on some frames of the take, and `poses`
    (T, B, 4, 4) the bones' in the armature's space, whose unit is `metres_per_unit`.
    """
    rest_heads, heads = rig.edit_rest[body, :3, 3], poses[:, body][..., :3, 3]
    limit = _LEFT_BEHIND * np.ptp(rest_heads, axis=0).max()
    if not limit:
        return []
    # Bone -1, which stands for no bone, leaves a vertex where it is.
    unmoved = np.broadcast_to(np.eye(4), (len(poses), 1, 4, 4))
    skinning = np.concatenate([poses @ matrices.invert(rig.edit_rest), unmoved], axis=1)
    notes = []
    for mesh in skinned_meshes(armature):
        vertex_count = len(mesh_data(mesh).vertices)
        checked = range(0, vertex_count, vertex_count // _MAX_CHECKED_VERTICES + 1)
        points, bones = rest_vertices(mesh, armature)[checked], heaviest_bones(mesh, rig, checked)
        rest_distances = length(points - rest_heads[_anchor_joints(rig, body, points, bones)])
        if mesh not in armature.children_recursive:  # then it stays as the object moves
            moves = matrices.invert(world_matrices) @ world_matrix(armature)
            points = matrices.apply(moves[:, None], points)
        deformed = matrices.apply(skinning[:, bones], points)
        distances = length(deformed[:, :, None] - heads[:, None]).min(axis=2)
        gaps = (distances - rest_distances).max(axis=0)
        if gaps.max() > limit:
            fraction, metres = float(np.mean(gaps > limit)), gaps.max() * metres_per_unit
            text = (
                f"About {max(fraction, 0.01):.0%} of the mesh {mesh.name!r} is left "
                f"up to {metres:.2f} m behind; weight it to the body's bones, "
                "and parent it to the armature"
            )
            figures = {"vertices_percent": 100 * fraction, "distance_m": metres}
            notes.append(warning("mesh_left_behind", text, figures=figures))
    return notes


def heaviest_bones(mesh: Object, rig: ArmatureRig, vertices: Iterable[int]) -> Ints:
    """For each of these vertices, the deform bone with the most weight, or -1."""
    bone_of = {
        group.index: bone
        for group in mesh.vertex_groups
        if (bone := rig.index.get(group.name)) is not None and rig.deform[bone]
    }
    bones, all_vertices = [], mesh_data(mesh).vertices
    for vertex in vertices:
        groups = all_vertices[vertex].groups
        weights = [(g.weight, bone_of[g.group]) for g in groups if g.group in bone_of]
        weight, bone = max(weights, default=(0.0, -1))
        bones.append(bone if weight > 0 else -1)
    return np.array(bones)


def _anchor_joints(rig: ArmatureRig, body: list[int], points: Floats, bones: Ints) -> Ints:
    """For each point (V, 3), an index into `body`: its bone or an ancestor, else the nearest."""
    anchors = length(points[:, None] - rig.edit_rest[body, :3, 3]).argmin(axis=1)
    for bone in set(bones.tolist()):
        if ancestors := [body.index(b) for b in rig.lineage([bone]) if b in body]:
            anchors[bones == bone] = ancestors[-1]
    return anchors
