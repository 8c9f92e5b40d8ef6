"""Reads the outline of a character's meshes, which gives its skeleton a body shape."""

import math
import time
import zlib
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from bpy.types import MirrorModifier, Object

from ..body.shape.fitting import MeshVertices, RigOutline, evenly_spread
from ..motion import matrices
from ..motion.arrays import Floats, Ints
from .access import mesh_data, read_array, world_matrix
from .rig import ArmatureRig
from .skin import character_meshes, heaviest_bones, skinned_meshes

# Python reads weights one vertex at a time. Of a denser character it reads an even sample, whose
# outline is within about a centimetre of the whole mesh's. A small mesh is always read whole.
_MAX_VERTICES, _SMALL_MESH = 16_000, 1000
_VERTICES_PER_PASS = 2000  # a few milliseconds of reading
_PROBED_VERTICES = 40  # of each mesh, whose weights show whether it was painted since the last read
_REMEMBERED_RIGS = 16

_outlines: dict[Hashable, RigOutline] = {}  # by everything that they were fitted to


@dataclass
class _Mesh:
    """A mesh object's vertices (V, 3) as stored, and its matrix (4, 4) to the armature's space.

    mirrors      the matrices (4, 4) by which its Mirror modifiers add copies, in its own space
    parent_bone  the bone that a rigid mesh hangs from
    read         the vertices (N,) that count
    bones        the heaviest bones of those, a pass at a time
    """

    session_uid: int
    vertices: Floats
    matrix: Floats
    mirrors: list[Floats]
    parent_bone: int | None
    read: Ints = field(default_factory=lambda: np.zeros(0, int))
    bones: list[Ints] = field(default_factory=list)


def read_outline(armature: Object, rig: ArmatureRig) -> RigOutline:
    """The outline of the visible meshes that an armature moves, at rest in its own space."""
    reader = OutlineReader(armature, rig)
    reader.advance(math.inf)
    return reader.outline()


class OutlineReader:
    """`read_outline` in slices of time. It takes none if the same meshes were read before.

    Call `advance` until it returns True, then `outline`. Between calls it holds nothing of
    Blender's.
    """

    def __init__(self, armature: Object, rig: ArmatureRig) -> None:
        self._rig, self._meshes = rig, list[_Mesh]()
        key: list[Hashable] = [rig.names, rig.parents, rig.rest.tobytes()]
        skinned = skinned_meshes(armature)
        for source in character_meshes(armature):
            if mesh := _stored_mesh(source, armature, rig, source in skinned):
                self._meshes.append(mesh)
                key += _fingerprint(source, mesh, rig)
        self._key: Hashable | None = tuple(key)
        self._outline = _outlines.get(self._key)
        self._passes: list[tuple[_Mesh, Ints]] = []
        total = sum(len(mesh.vertices) for mesh in self._meshes)
        for mesh in [] if self._outline else self._meshes:
            share = _MAX_VERTICES * len(mesh.vertices) // total
            mesh.read = evenly_spread(mesh.vertices, max(share, _SMALL_MESH))
            if mesh.parent_bone is None:
                passes = np.array_split(mesh.read, len(mesh.read) // _VERTICES_PER_PASS + 1)
                self._passes += [(mesh, vertices) for vertices in passes]

    def advance(self, seconds: float) -> bool:
        """Read weights for about this long. Returns whether all have been read."""
        deadline = time.perf_counter() + seconds
        objects = {each.session_uid: each for each in bpy.data.objects} if self._passes else {}
        while self._passes:
            mesh, vertices = self._passes.pop(0)
            source = objects.get(mesh.session_uid)
            if source and len(mesh_data(source).vertices) == len(mesh.vertices):
                mesh.bones.append(heaviest_bones(source, self._rig, vertices.tolist()))
            else:  # the user has deleted or edited it meanwhile
                mesh.bones.append(np.full(len(vertices), -1))
                self._key = None
            if time.perf_counter() > deadline:
                break
        return not self._passes

    def outline(self) -> RigOutline:
        """The result of `read_outline`."""
        if self._outline is None:
            rig, meshes = self._rig, [self._at_rest(mesh) for mesh in self._meshes]
            self._outline = RigOutline.of(rig.names, rig.parents, rig.rest[:, :3, 3], meshes)
            if self._key is not None:
                _outlines[self._key] = self._outline
            if len(_outlines) > _REMEMBERED_RIGS:
                del _outlines[next(iter(_outlines))]
        return self._outline

    def _at_rest(self, mesh: _Mesh) -> MeshVertices:
        """The vertices that were read and their mirror images, in the rig's rest pose."""
        rig, vertices = self._rig, mesh.vertices[mesh.read]
        if mesh.parent_bone is None:
            bones = np.concatenate(mesh.bones).astype(int)
        else:
            bones = np.full(len(vertices), mesh.parent_bone)
        for mirror in mesh.mirrors:
            opposite = [rig.index.get(bpy.utils.flip_name(n), b) for b, n in enumerate(rig.names)]
            mirrored = np.array([*opposite, -1])[bones] if mesh.parent_bone is None else bones
            vertices = np.vstack([vertices, matrices.apply(mirror, vertices)])
            bones = np.append(bones, mirrored)
        skinning = rig.rest @ matrices.invert(rig.edit_rest) @ mesh.matrix
        positions = matrices.apply(skinning[bones], vertices)
        return MeshVertices(positions, bones, skinned=mesh.parent_bone is None)


def _stored_mesh(source: Object, armature: Object, rig: ArmatureRig, skinned: bool) -> _Mesh | None:
    """A mesh object as plain data. None unless it is `skinned` or hangs from one of the bones."""
    bone, matrix = None, matrices.invert(world_matrix(armature)) @ world_matrix(source)
    if not skinned:
        # A mesh hangs from the tail of a bone, perhaps by way of other objects.
        top, matrix = source, np.array(source.matrix_parent_inverse @ source.matrix_basis)
        while top.parent and top.parent != armature:
            top = top.parent
            matrix = np.array(top.matrix_parent_inverse @ top.matrix_basis) @ matrix
        bone = rig.index.get(top.parent_bone) if top.parent and top.parent_type == "BONE" else None
        if bone is None or not mesh_data(source).vertices:
            return None
        matrix[1, 3] += rig.lengths[bone]
        matrix = rig.edit_rest[bone] @ matrix
    vertices = read_array(mesh_data(source).vertices, "co", 3)
    return _Mesh(source.session_uid, vertices, matrix, list(_mirrors(source)), bone)


def _mirrors(source: Object) -> Iterator[Floats]:
    """A matrix (4, 4) in a mesh's own space for each axis of each of its Mirror modifiers."""
    for modifier in source.modifiers:
        if not (isinstance(modifier, MirrorModifier) and modifier.show_viewport):
            continue
        plane = matrices.invert(world_matrix(source)) @ world_matrix(
            modifier.mirror_object or source
        )
        used: Any = modifier.use_axis  # the stubs do not know that it is a sequence
        for axis in np.flatnonzero(used):
            yield plane @ np.diag(1 - 2 * np.eye(4)[axis]) @ matrices.invert(plane)


def _fingerprint(source: Object, mesh: _Mesh, rig: ArmatureRig) -> list[Hashable]:
    """Values that change when a mesh is edited, moved on its rig or painted anew."""
    count = len(mesh.vertices)
    probed = heaviest_bones(source, rig, range(0, count, count // _PROBED_VERTICES + 1))
    placement = tuple(np.round([mesh.matrix, *mesh.mirrors], 4).ravel().tolist())
    vertices = zlib.crc32(mesh.vertices.tobytes())
    return [vertices, probed.tobytes(), placement, mesh.parent_bone]
