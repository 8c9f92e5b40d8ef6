"""A glTF's node tree, the armatures in it, and the humanoid roles that a VRM file declares."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...body.bones import MIN_SKIN_WEIGHT, origin_is_pelvis, parents_first
from ...body.humanoid.roles import ALL_ROLES, FINGERS, SIDES, finger_roles
from ...errors import AnimaticaError
from ...limits import check_size
from ...motion import matrices, quat
from ...motion.arrays import Bools, Floats, checked, length, unit
from .. import json_fields as js
from .document import Document

TRS_DEFAULTS = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}
_IDENTITY: Floats = np.eye(4)
_MAX_BIND_ANGLE = np.radians(45)  # between a top joint's node and a bind pose in the right space
# VRM 0.x names a thumb's joints as it does the other fingers'.
_VRM0_THUMBS = {
    f"{side}Thumb{old}": role
    for side in SIDES
    for old, role in zip(FINGERS["Index"], finger_roles(side, "Thumb"), strict=True)
}


@dataclass(frozen=True)
class Armature:
    """The nodes that form one skeleton, and the indices of the skins that use them."""

    name: str
    joints: list[int]  # node indices, parents first
    skins: list[int]


class NodeTree:
    """A glTF's nodes by index, checked to form trees. A root's parent is -1."""

    def __init__(self, document: Document) -> None:
        self.document, self.nodes = document, document.all("nodes")
        self.parents = [-1] * len(self.nodes)
        self.children = [self._node_indices(node.get("children", [])) for node in self.nodes]
        for node, children in enumerate(self.children):
            for child in children:
                if self.parents[child] >= 0:
                    raise AnimaticaError(f"nodes[{child}] has two parents")
                self.parents[child] = node
        self._order = self.with_descendants(n for n, p in enumerate(self.parents) if p < 0)
        if len(self._order) < len(self.nodes):
            raise AnimaticaError("its nodes form a loop")

    def _node_indices(self, values: object) -> list[int]:
        """A JSON list, checked to hold only indices of nodes."""
        indices = js.as_list(values, "a list of nodes")
        return [self.document.index("nodes", index) for index in indices]

    def name(self, node: int) -> str:
        """A node's name, or one such as "Node_7" if it has none."""
        name = self.nodes[node].get("name")
        return name if isinstance(name, str) and name else f"Node_{node}"

    def with_descendants(self, tops: Iterable[int]) -> list[int]:
        """These nodes and all below them, parents first."""
        found = list(tops)
        for node in found:
            found += self.children[node]
        return found

    def with_ancestors(self, nodes: Iterable[int]) -> list[int]:
        """These nodes and all above them, parents first."""
        found = set(parents_first(nodes, self.parents.__getitem__))
        check_size(1, len(found))
        return [node for node in self._order if node in found]

    def trs_value(self, node: int, path: str) -> Floats:
        """A node's stored "translation" (3,), "rotation" (4,) or "scale" (3,)."""
        default = TRS_DEFAULTS[path]
        stored = self.nodes[node].get(path, default)
        values = checked(stored, f"nodes[{node}].{path}", (len(default),))
        if path == "rotation":
            return unit(values) if length(values) > 1e-6 else quat.IDENTITY
        return values

    def local_matrix(self, node: int) -> Floats:
        """A node's stored transform (4, 4) in its parent's space."""
        if "matrix" in self.nodes[node]:
            columns = checked(self.nodes[node]["matrix"], f"nodes[{node}].matrix", (16,))
            return columns.reshape(4, 4).T
        return matrices.compose(*(self.trs_value(node, path) for path in TRS_DEFAULTS))

    def armatures(self, animated: set[int], declared: set[int]) -> list[Armature]:
        """The skins, joined where they share joints. Without any, the trees of `animated` nodes.

        `declared` nodes, those of a humanoid map, are joints whether or not a skin has them.
        """
        groups: list[tuple[set[int], list[int]]] = []
        if self.document.all("skins") and declared:
            groups.append((declared, []))
        for index, skin in enumerate(self.document.all("skins")):
            joints, skins = set(self._node_indices(skin.get("joints"))), [index]
            for other in [group for group in groups if group[0] & joints]:
                groups.remove(other)
                joints, skins = joints | other[0], other[1] + skins
            if joints:
                groups.append((joints, skins))
        if not groups:
            groups = [(joints, []) for joints in self._animated_trees(animated | declared)]
        return [self._armature(joints, skins) for joints, skins in groups]

    def _animated_trees(self, animated: set[int]) -> list[set[int]]:
        """The nodes under each topmost animated node, without still mesh or camera leaves."""
        highest = (n for n in animated if not animated & set(self.with_ancestors([n])[:-1]))
        moving = set(self.with_descendants(highest))
        joints = animated | {
            n for n in moving if self.children[n] or not {"mesh", "camera"} & set(self.nodes[n])
        }
        tops = [node for node in self._order if node in moving and self.parents[node] not in moving]
        return [joints & set(self.with_descendants([top])) for top in tops]

    def _armature(self, joints: set[int], skins: list[int]) -> Armature:
        """The armature of these joints and the nodes between them, named after its parent node."""
        members: dict[int, None] = {}
        for node in self.with_ancestors(joints):
            if node in joints or self.parents[node] in members:
                members[node] = None
        tops = [node for node in members if self.parents[node] not in members]
        if self._parent_is_pelvis(tops):
            members = {self.parents[tops[0]]: None} | members
        top = next(iter(members))
        named_after = self.parents[top] if skins and self.parents[top] >= 0 else top
        return Armature(self.name(named_after), list(members), skins)

    def _parent_is_pelvis(self, tops: list[int]) -> bool:
        """Whether these top joints hang from one node that is the pelvis, but not a joint."""
        parents = {self.parents[top] for top in tops}
        if len(tops) < 3 or len(parents) > 1 or -1 in parents:
            return False
        nodes, poses = self.with_descendants(tops), {parents.pop(): _IDENTITY}
        check_size(1, len(nodes))
        for node in nodes:
            poses[node] = poses[self.parents[node]] @ self.local_matrix(node)
        return origin_is_pelvis(
            [self.name(node) for node in nodes],
            [-1 if node in tops else nodes.index(self.parents[node]) for node in nodes],
            np.array([poses[node][:3, 3] for node in nodes]),
        )

    def has_bind_pose(self, armature: Armature) -> bool:
        """Whether any of the armature's skins has inverse bind matrices."""
        skins = self.document.all("skins")
        return any("inverseBindMatrices" in skins[index] for index in armature.skins)

    def rest_matrices(self, armature: Armature) -> Floats:
        """The joints' world matrices (J, 4, 4) in the bind pose, else as the nodes are stored.

        A bind pose of under half or over twice the stored pose's size is not used.
        """
        inverse_binds: dict[int, Floats] = {}
        for skin in (self.document.all("skins")[index] for index in armature.skins):
            if "inverseBindMatrices" in skin:
                columns = self.document.accessor(skin["inverseBindMatrices"], 16).reshape(-1, 4, 4)
                joints = self._node_indices(skin["joints"])
                inverse_binds |= zip(joints, columns.swapaxes(1, 2), strict=False)
        stored, bound = {-1: _IDENTITY}, {-1: _IDENTITY}
        for node in self.with_ancestors(armature.joints):
            parent, local = self.parents[node], self.local_matrix(node)
            stored[node] = stored[parent] @ local
            if node in inverse_binds and parent in inverse_binds:
                bind = inverse_binds[parent] @ matrices.invert(inverse_binds[node])
                rotation, scales = matrices.orientation(bind), matrices.scales(local)
                local = matrices.compose(bind[:3, 3], rotation, scales)
            bound[node] = bound[parent] @ local
            if node in inverse_binds and parent not in inverse_binds:
                bind = matrices.invert(inverse_binds[node])
                bound[node] = _top_joint_bind_matrix(bound[node], bound[parent], bind)
        bind_pose = np.array([bound[node] for node in armature.joints])
        stored_pose = np.array([stored[node] for node in armature.joints])
        bind_size, stored_size = (
            length(pose[:, :3, 3] - pose[0, :3, 3]).max() for pose in (bind_pose, stored_pose)
        )
        return bind_pose if 0.5 * stored_size <= bind_size <= 2 * stored_size else stored_pose

    def deforming_joints(self, armature: Armature) -> Bools | None:
        """Which joints (J,) move a mesh. None without a mesh whose weights can be read."""
        document, weighted = self.document, set()
        for node in self.nodes:
            if node.get("skin") not in armature.skins or "mesh" not in node:
                continue
            skin = document.all("skins")[int(node["skin"])]
            joints = np.array(self._node_indices(skin["joints"]))
            mesh = document.all("meshes")[document.index("meshes", node["mesh"])]
            for primitive in js.as_objects(mesh.get("primitives", []), "primitives"):
                attributes = js.as_object(primitive.get("attributes"), "attributes")
                try:
                    slots = document.accessor(attributes.get("JOINTS_0"), 4)
                    weights = document.accessor(attributes.get("WEIGHTS_0"), 4)
                except AnimaticaError:  # compressed, say; weights are only evidence
                    return None
                used = np.unique(slots[weights > MIN_SKIN_WEIGHT]).astype(int)
                weighted |= set(joints[used[(used >= 0) & (used < len(joints))]].tolist())
        if not weighted:
            return None
        rigid = [n for n, node in enumerate(self.nodes) if "mesh" in node and "skin" not in node]
        return np.isin(armature.joints, [*weighted, *rigid, *(self.parents[n] for n in rigid)])


def _top_joint_bind_matrix(stored: Floats, parent: Floats, bind: Floats) -> Floats:
    """A top joint's world matrix (4, 4) in the bind pose, or its `stored` one if that is unclear.

    Exporters give `bind` in the world or in the `parent`'s space. The one like `stored` is taken.
    """
    for candidate in (bind, parent @ bind):
        apart = quat.mul(matrices.orientation(candidate), quat.inv(matrices.orientation(stored)))
        if quat.angle(apart) < _MAX_BIND_ANGLE and np.allclose(
            matrices.scales(candidate), matrices.scales(stored), rtol=0.01, atol=0
        ):
            return candidate
    return stored


def vrm_role_nodes(document: Document) -> dict[str, int]:
    """The node of each humanoid role that a VRM or VRMA file declares. Empty for other files."""

    def human_bones(extension: str) -> object:
        humanoid = document.extension(extension).get("humanoid") or {}
        return js.as_object(humanoid, f"{extension}.humanoid").get("humanBones")

    if vrm0 := human_bones("VRM"):
        entries = js.as_objects(vrm0, "humanBones")
        named = {js.as_text(entry.get("bone"), "a VRM bone"): entry for entry in entries}
        bones = {_VRM0_THUMBS.get(name, name): entry for name, entry in named.items()}
    else:
        vrm1 = human_bones("VRMC_vrm") or human_bones("VRMC_vrm_animation")
        bones = js.as_object(vrm1 or {}, "humanBones")
    nodes = {role: js.as_object(bones.get(role) or {}, role).get("node", -1) for role in ALL_ROLES}
    return {role: document.index("nodes", node) for role, node in nodes.items() if node != -1}
