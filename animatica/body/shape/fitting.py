"""Fits a `BodyShape` to the vertices of a character's meshes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...motion import Skeleton
from ...motion.arrays import TINY, Floats, Ints, length
from ...motion.body_shape import BodyShape
from .convex import outermost

_FARTHEST = 1.5  # times the skeleton's longest chain: a vertex farther from its bone is no body
_FINEST_GRID, _LEAST_COARSENING = 400, 1.1  # cells along a mesh, and their growth in a round
_MEETING_CORNERS = 3  # so few vertices in a cell may be the ends of different parts, and all stay


@dataclass(frozen=True, eq=False)
class MeshVertices:
    """A mesh at rest: its `positions` (V, 3), and the bone (V,) that weighs most on each, or -1.

    A mesh that is not `skinned` is rigid, and hangs from one bone.
    """

    positions: Floats
    bones: Ints
    skinned: bool


@dataclass(frozen=True, eq=False)
class RigOutline:
    """The outline of a rig's meshes around each of its B bones, which can be put on a skeleton.

    `heads` (B, 3) are where the bones start. The `skin` and the `attachments` are by bone index.
    """

    names: Sequence[str]
    parents: Sequence[int]
    heads: Floats
    skin: dict[int, Floats]
    attachments: dict[int, Floats]

    @classmethod
    def of(
        cls, names: Sequence[str], parents: Sequence[int], heads: Floats, meshes: list[MeshVertices]
    ) -> "RigOutline":
        """Keep each bone's outermost vertices. The meshes are in the same space as the `heads`."""
        skin = _outline([mesh for mesh in meshes if mesh.skinned])
        # Each rigid mesh keeps its own outline, so that a hand's is not lost inside a sword's.
        attachments: dict[int, Floats] = {}
        for mesh in (mesh for mesh in meshes if not mesh.skinned):
            for bone, points in _outline([mesh]).items():
                attachments[bone] = np.vstack([attachments.get(bone, points[:0]), points])
        return cls(names, parents, heads, skin, attachments)

    def put_on(self, skeleton: Skeleton, to_skeleton: Floats) -> Skeleton:
        """The skeleton with this shape, or as it is if no mesh follows any of its joints.

        `to_skeleton` (3, 3) turns and scales the rig's vectors into the skeleton's. A bone that is
        no joint gives its points to its nearest ancestor that is one.
        """
        joints, farthest = set(skeleton.names), _FARTHEST * skeleton.reach[0]

        def by_joint(by_bone: dict[int, Floats]) -> dict[str, Floats]:
            found: dict[str, Floats] = {}
            for bone, points in by_bone.items():
                while bone >= 0 and self.names[bone] not in joints:
                    bone = self.parents[bone]
                offsets = (points - self.heads[bone]) @ to_skeleton.T
                offsets = offsets[length(offsets) < farthest]
                if bone >= 0 and len(offsets):
                    earlier = found.get(self.names[bone], offsets[:0])
                    found[self.names[bone]] = np.vstack([earlier, offsets])
            return found

        shape = BodyShape(by_joint(self.skin), by_joint(self.attachments))
        return replace(skeleton, shape=shape) if shape.skin or shape.attachments else skeleton


def _outline(meshes: list[MeshVertices]) -> dict[int, Floats]:
    """By bone, the outermost of its vertices in all these meshes."""
    if not meshes:
        return {}
    positions = np.concatenate([mesh.positions for mesh in meshes])
    bones = np.concatenate([mesh.bones for mesh in meshes])
    bones = np.where(np.isfinite(positions).all(axis=1), bones, -1)
    return {b: outermost(positions[bones == b]) for b in np.unique(bones).tolist() if b >= 0}


def evenly_spread(points: Floats, most: int) -> Ints:
    """The indices of about so many points (V, 3), one from each cell of a grid.

    Where a mesh is dense most are left out, and where it is coarse none are.
    """
    finite = kept = np.flatnonzero(np.isfinite(points).all(axis=1))
    if len(kept) <= most:
        return kept
    points = points - points[kept].min(axis=0)

    def cells(indices: Ints, size: float) -> Ints:
        return (points[indices] / size).astype(np.int64) @ (_FINEST_GRID + 1) ** np.arange(3)

    size = (points[kept].max() + TINY) / _FINEST_GRID
    while len(kept := kept[np.unique(cells(kept, size), return_index=True)[1]]) > most:
        size *= max(np.sqrt(len(kept) / most), _LEAST_COARSENING)  # a surface has area, not volume
    _, cell_of, counts = np.unique(cells(finite, size), return_inverse=True, return_counts=True)
    return np.union1d(kept, finite[counts[cell_of] <= _MEETING_CORNERS])
