"""The vertices of the meshes that a glTF's armature moves, in its rest pose."""

from collections.abc import Iterator

import numpy as np

from ...body.shape.fitting import MeshVertices
from ...motion import matrices
from ...motion.arrays import Floats
from .. import json_fields as js
from .document import Document
from .nodes import Armature, NodeTree


def rest_meshes(tree: NodeTree, armature: Armature, rest: Floats) -> Iterator[MeshVertices]:
    """Each skinned mesh, and each rigid one under a joint, for the joints' `rest` (J, 4, 4).

    Their bones are indices into the armature's joints.
    """
    joint_of = {node: joint for joint, node in enumerate(armature.joints)}
    for index, node in enumerate(tree.nodes):
        if "mesh" not in node:
            continue
        if node.get("skin") in armature.skins:
            yield from _skinned(tree, node, joint_of, rest)
        elif "skin" not in node and tree.parents[index] >= 0:
            to_joint, above = np.eye(4), index
            while above >= 0 and above not in joint_of:
                to_joint, above = tree.local_matrix(above) @ to_joint, tree.parents[above]
            for attributes in _primitives(tree.document, node) if above >= 0 else ():
                positions = tree.document.accessor(attributes.get("POSITION"), 3)
                positions = matrices.apply(rest[joint_of[above]] @ to_joint, positions)
                yield MeshVertices(positions, np.full(len(positions), joint_of[above]), False)


def _primitives(document: Document, node: js.Json) -> Iterator[js.Json]:
    """The attributes of each primitive of a node's mesh."""
    mesh = document.all("meshes")[document.index("meshes", node["mesh"])]
    for primitive in js.as_objects(mesh.get("primitives", []), "primitives"):
        yield js.as_object(primitive.get("attributes"), "attributes")


def _skinned(
    tree: NodeTree, node: js.Json, joint_of: dict[int, int], rest: Floats
) -> Iterator[MeshVertices]:
    """The primitives of a skinned node, with each vertex carried by its heaviest joint."""
    document = tree.document
    skin = document.all("skins")[int(node["skin"])]
    joints = np.array([joint_of[document.index("nodes", each)] for each in skin["joints"]])
    skinning = rest[joints]
    if "inverseBindMatrices" in skin:
        inverse_binds = document.accessor(skin["inverseBindMatrices"], 16).reshape(-1, 4, 4)
        count = min(len(joints), len(inverse_binds))
        skinning = skinning[:count] @ inverse_binds[:count].swapaxes(1, 2)
    for attributes in _primitives(document, node):
        positions = document.accessor(attributes.get("POSITION"), 3)
        slots = document.accessor(attributes.get("JOINTS_0"), 4)
        weights = document.accessor(attributes.get("WEIGHTS_0"), 4)
        if len(positions) == len(slots) == len(weights):
            heaviest = slots[np.arange(len(slots)), weights.argmax(axis=1)].astype(int)
            used = (heaviest >= 0) & (heaviest < len(skinning)) & weights.any(axis=1)
            heaviest = heaviest[used]
            positions = matrices.apply(skinning[heaviest], positions[used])
            yield MeshVertices(positions, joints[heaviest], True)
