"""A glTF's node tree, and the skeletons in it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...body.bones import origin_is_pelvis
from ...errors import AnimaticaError
from ...limits import check_size
from ...motion import matrices, quat
from ...motion.arrays import Bools, Floats, checked, length, unit
from .. import json_fields as js
from .document import Document

_DEFAULTS = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}
_UNMOVED: Floats = np.eye(4)


@dataclass(frozen=True)
class Armature:
    name: str
    joints: list[int]  # node indices, parents first
    skins: list[int]


class Nodes:
    def __init__(self, document: Document) -> None:
        self.document, self.records = document, document.all("nodes")
        self.parents = [-1] * len(self.records)
        self.children = [self._indices(node.get("children", [])) for node in self.records]
        for node, children in enumerate(self.children):
            for child in children:
                if self.parents[child] >= 0:
                    raise AnimaticaError(f"nodes[{child}] has two parents")
                self.parents[child] = node
        self.order = self.below(node for node, parent in enumerate(self.parents) if parent < 0)
        if len(self.order) < len(self.records):
            raise AnimaticaError("its nodes form a loop")

    def _indices(self, values: object) -> list[int]:
        return [
            self.document.index("nodes", value) for value in js.items(values, "a list of nodes")
        ]

    def name(self, node: int) -> str:
        name = self.records[node].get("name")
        return name if isinstance(name, str) and name else f"Node_{node}"

    def below(self, tops: Iterable[int]) -> list[int]:
        found = list(tops)
        for node in found:
            found += self.children[node]
        return found

    def lineage(self, nodes: Iterable[int]) -> list[int]:
        """These nodes and their ancestors, parents first."""
        found: set[int] = set()
        for node in nodes:
            while node >= 0 and node not in found:
                found.add(node)
                node = self.parents[node]
        check_size(1, len(found))
        return [node for node in self.order if node in found]

    def part(self, node: int, path: str) -> Floats:
        """A node's own translation, rotation or scale."""
        default = _DEFAULTS[path]
        values = checked(
            self.records[node].get(path, default), f"nodes[{node}].{path}", (len(default),)
        )
        if path == "rotation":
            return unit(values) if length(values) > 1e-6 else quat.IDENTITY
        return values

    def local(self, node: int) -> Floats:
        if "matrix" in self.records[node]:
            return (
                checked(self.records[node]["matrix"], f"nodes[{node}].matrix", (16,))
                .reshape(4, 4)
                .T
            )
        return matrices.compose(*(self.part(node, path) for path in _DEFAULTS))

    def armatures(self, animated: set[int], declared: set[int]) -> list[Armature]:
        """Skins, joined where they share joints. Without any, the trees that are animated.

        `declared` nodes, those of a humanoid map, are joints whether or not a skin has them.
        """
        groups: list[tuple[set[int], list[int]]] = []
        if self.document.all("skins") and declared:
            groups.append((declared, []))
        for number, skin in enumerate(self.document.all("skins")):
            joints, skins = set(self._indices(skin.get("joints"))), [number]
            for other in [group for group in groups if group[0] & joints]:
                groups.remove(other)
                joints, skins = joints | other[0], other[1] + skins
            groups += [(joints, skins)] * bool(joints)
        if not groups:
            animated = animated | declared
            moving = set(
                self.below(n for n in animated if not animated & set(self.lineage([n])[:-1]))
            )
            bare = {
                n
                for n in moving
                if self.children[n] or not {"mesh", "camera"} & set(self.records[n])
            }
            tops = [
                node for node in self.order if node in moving and self.parents[node] not in moving
            ]
            groups = [((bare | animated) & set(self.below([top])), []) for top in tops]
        return [self._armature(joints, skins) for joints, skins in groups]

    def _armature(self, joints: set[int], skins: list[int]) -> Armature:
        members: dict[int, None] = {}
        for node in self.lineage(joints):  # plain nodes between two joints are joints too
            if node in joints or self.parents[node] in members:
                members[node] = None
        tops = [node for node in members if self.parents[node] not in members]
        if self._holder_is_pelvis(tops):
            members = {self.parents[tops[0]]: None} | members
        top = next(iter(members))
        holder = self.parents[top] if skins and self.parents[top] >= 0 else top
        return Armature(self.name(holder), list(members), skins)

    def _holder_is_pelvis(self, tops: list[int]) -> bool:
        """Whether these top joints hang from one node that is the pelvis, but not a joint."""
        holders = {self.parents[top] for top in tops}
        if len(tops) < 3 or len(holders) > 1 or -1 in holders:
            return False
        nodes, poses = self.below(tops), {holders.pop(): _UNMOVED}
        check_size(1, len(nodes))
        for node in nodes:
            poses[node] = poses[self.parents[node]] @ self.local(node)
        return origin_is_pelvis(
            [self.name(node) for node in nodes],
            [-1 if node in tops else nodes.index(self.parents[node]) for node in nodes],
            np.array([poses[node][:3, 3] for node in nodes]),
        )

    def has_bind_pose(self, armature: Armature) -> bool:
        skins = self.document.all("skins")
        return any("inverseBindMatrices" in skins[number] for number in armature.skins)

    def rest(self, armature: Armature) -> Floats:
        """World matrices (J, 4, 4) in the pose the mesh was bound in, else as the nodes stand."""
        binds: dict[int, Floats] = {}
        for skin in (self.document.all("skins")[number] for number in armature.skins):
            if "inverseBindMatrices" in skin:
                found = self.document.accessor(skin["inverseBindMatrices"], 16).reshape(-1, 4, 4)
                binds |= zip(self._indices(skin["joints"]), found.swapaxes(1, 2), strict=False)
        standing, bound = {-1: _UNMOVED}, {-1: _UNMOVED}
        for node in self.lineage(armature.joints):
            parent, own = self.parents[node], self.local(node)
            standing[node] = standing[parent] @ own
            if node in binds and parent in binds:
                own = _reposed(own, binds[parent] @ matrices.invert(binds[node]))
            bound[node] = bound[parent] @ own
            if node in binds and parent not in binds:
                bound[node] = _as_bound(bound[node], bound[parent], matrices.invert(binds[node]))
        as_bound, as_standing = (
            np.array([pose[n] for n in armature.joints]) for pose in (bound, standing)
        )
        sizes = [length(pose[:, :3, 3] - pose[0, :3, 3]).max() for pose in (as_bound, as_standing)]
        return as_bound if 0.5 * sizes[1] <= sizes[0] <= 2 * sizes[1] else as_standing

    @cached_property
    def _props(self) -> set[int]:
        """Nodes that carry a rigid mesh."""
        rigid = (n for n, node in enumerate(self.records) if "mesh" in node and "skin" not in node)
        return {carrier for node in rigid for carrier in (node, self.parents[node])}

    def skinned(self, armature: Armature) -> Bools | None:
        """Which joints move a mesh; None if there is none, or its weights cannot be read."""
        document, weighted = self.document, set()
        for node in (
            node for node in self.records if node.get("skin") in armature.skins and "mesh" in node
        ):
            joints = np.array(self._indices(document.all("skins")[int(node["skin"])]["joints"]))
            mesh = document.all("meshes")[document.index("meshes", node["mesh"])]
            for primitive in js.records(mesh.get("primitives", []), "primitives"):
                attributes = js.record(primitive.get("attributes"), "attributes")
                try:
                    slots, weights = (
                        document.accessor(attributes.get(k), 4) for k in ("JOINTS_0", "WEIGHTS_0")
                    )
                except AnimaticaError:  # compressed, say; weights are only evidence
                    return None
                used = np.unique(slots[weights > 0.01]).astype(int)
                weighted |= set(joints[used[(used >= 0) & (used < len(joints))]].tolist())
        return np.isin(armature.joints, [*weighted, *self._props]) if weighted else None


def _reposed(own: Floats, bind: Floats) -> Floats:
    return matrices.compose(bind[:3, 3], matrices.orientation(bind), matrices.scales(own))


def _as_bound(standing: Floats, holder: Floats, bind: Floats) -> Floats:
    """A top joint's bind pose, which exporters give in the world or in the armature's space."""
    for candidate in (bind, holder @ bind):
        apart = quat.mul(matrices.orientation(candidate), quat.inv(matrices.orientation(standing)))
        if quat.angle(apart) < np.radians(45) and np.allclose(
            matrices.scales(candidate), matrices.scales(standing), rtol=0.01, atol=0
        ):
            return candidate
    return standing
