"""Reads the outline of a character's meshes, which gives its skeleton a body shape."""

import math
import time
import zlib
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from bpy.types import MirrorModifier, Object

from ..body.shape.fitting import MeshVertices, RigOutline
from ..motion import matrices
from ..motion.arrays import Floats, Ints
from .access import mesh_data, read_array, world_matrix
from .rig import ArmatureRig
from .skin import character_meshes, heaviest_bones, skinned_meshes

# Python reads weights one vertex at a time. Of a denser character it reads an even sample, whose
# outline is within millimetres of the whole mesh's.
_MAX_VERTICES = 16_000
_VERTICES_PER_PASS = 2000  # a few milliseconds of reading
_PROBED_VERTICES = 40  # of each mesh, whose weights show whether it was painted since the last read
_REMEMBERED_RIGS = 16

_outlines: dict[Hashable, RigOutline] = {}  # by everything that they were fitted to


@dataclass
class _Mesh:
    """A mesh object's vertices (V, 3) as stored, and its matrix (4, 4) to the armature's space.

    `bones` has each pass's result. A rigid mesh has the `parent_bone` instead.
    """

    session_uid: int
    vertices: Floats
    matrix: Floats
    mirror_axes: tuple[int, ...]
    parent_bone: int | None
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
        self._key = tuple(key)
        self._outline = _outlines.get(self._key)
        weighted = [mesh for mesh in self._meshes if mesh.parent_bone is None]
        self._step = sum(len(mesh.vertices) for mesh in weighted) // _MAX_VERTICES + 1
        self._passes = [
            (mesh, range(len(mesh.vertices))[:: self._step][start : start + _VERTICES_PER_PASS])
            for mesh in ([] if self._outline else weighted)
            for start in range(0, len(mesh.vertices[:: self._step]), _VERTICES_PER_PASS)
        ]

    def advance(self, seconds: float) -> bool:
        """Read weights for about this long. Returns whether all have been read."""
        deadline = time.perf_counter() + seconds
        objects = {each.session_uid: each for each in bpy.data.objects} if self._passes else {}
        while self._passes:
            mesh, vertices = self._passes.pop(0)
            source = objects.get(mesh.session_uid)
            if source and len(mesh_data(source).vertices) == len(mesh.vertices):
                mesh.bones.append(heaviest_bones(source, self._rig, vertices))
            else:  # the user has deleted or edited it meanwhile
                mesh.bones.append(np.full(len(vertices), -1))
                self._key = ()
            if time.perf_counter() > deadline:
                break
        return not self._passes

    def outline(self) -> RigOutline:
        """The result of `read_outline`."""
        if self._outline is None:
            rig, meshes = self._rig, [self._at_rest(mesh) for mesh in self._meshes]
            self._outline = RigOutline.of(rig.names, rig.parents, rig.rest[:, :3, 3], meshes)
            if len(_outlines) >= _REMEMBERED_RIGS:
                del _outlines[next(iter(_outlines))]
            _outlines[self._key] = self._outline
        return self._outline

    def _at_rest(self, mesh: _Mesh) -> MeshVertices:
        """The vertices that were read and their mirror images, in the rig's rest pose."""
        rig = self._rig
        if mesh.parent_bone is None:
            vertices, bones = mesh.vertices[:: self._step], np.concatenate(mesh.bones)
        else:
            vertices, bones = mesh.vertices, np.full(len(mesh.vertices), mesh.parent_bone)
        for axis in mesh.mirror_axes:
            opposite = [rig.index.get(bpy.utils.flip_name(n), b) for b, n in enumerate(rig.names)]
            mirrored = np.array([*opposite, -1])[bones] if mesh.parent_bone is None else bones
            vertices = np.vstack([vertices, vertices * (1 - 2 * np.eye(3)[axis])])
            bones = np.append(bones, mirrored)
        skinning = rig.rest @ matrices.invert(rig.edit_rest) @ mesh.matrix
        positions = matrices.apply(skinning[bones], vertices)
        return MeshVertices(positions, bones, skinned=mesh.parent_bone is None)


def _stored_mesh(source: Object, armature: Object, rig: ArmatureRig, skinned: bool) -> _Mesh | None:
    """A mesh object as plain data. None unless it is `skinned` or hangs from one of the bones."""
    hangs = source.parent == armature and source.parent_type == "BONE"
    bone = rig.index.get(source.parent_bone) if hangs and not skinned else None
    if skinned:
        matrix = matrices.invert(world_matrix(armature)) @ world_matrix(source)
    elif bone is not None and mesh_data(source).vertices:
        matrix = rig.edit_rest[bone].copy()
        matrix[:3, 3] += matrix[:3, 1] * rig.lengths[bone]  # a child hangs from the bone's tail
        matrix = matrix @ np.array(source.matrix_parent_inverse @ source.matrix_basis)
    else:
        return None
    mirrors = (m for m in source.modifiers if isinstance(m, MirrorModifier) and m.show_viewport)
    axes = tuple(axis for mirror in mirrors for axis in range(3) if _mirrored_axes(mirror)[axis])
    vertices = read_array(mesh_data(source).vertices, "co", 3)
    return _Mesh(source.session_uid, vertices, matrix, axes, bone)


def _mirrored_axes(mirror: Any) -> list[bool]:
    return list(mirror.use_axis)  # the stubs do not know that it is a sequence


def _fingerprint(source: Object, mesh: _Mesh, rig: ArmatureRig) -> list[Hashable]:
    """Values that change when a mesh is edited, moved on its rig or painted anew."""
    count = len(mesh.vertices)
    probed = heaviest_bones(source, rig, range(0, count, count // _PROBED_VERTICES + 1))
    placement = tuple(mesh.matrix.round(4).ravel().tolist())
    vertices = zlib.crc32(mesh.vertices.tobytes())
    return [vertices, probed.tobytes(), placement, mesh.mirror_axes, mesh.parent_bone]
