"""Skinned characters for the training renders, all on the example figure's joints.

People come from Anny (NAVER, Apache-2.0), which is MakeHuman's body (CC0). The mannequin is
Quaternius's (CC0), from the library's starter set.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

import animatica
from animatica.body.humanoid import Humanoid
from animatica.body.humanoid.roles import LEG
from animatica.body.legs import HUMAN_LEG
from animatica.body.standard.figure import FIGURE, LIMB_JOINTS, THIGHS, proportioned_figure
from animatica.formats.gltf.reader import open_document
from animatica.motion import Skeleton, quat
from animatica.motion.arrays import Floats, Ints

_FIGURE_ROLES = Humanoid.of(FIGURE).roles


@dataclass(frozen=True, eq=False)
class Character:
    """A mesh of V vertices with K influences each, on a figure whose legs are `HUMAN_LEG` long.

    joints, weights  (V, K) the figure's joints that carry each vertex, and their shares
    offsets          (V, K, 3) the vertex in each of those joints' frames
    faces            (F, 3) triangles
    parts            (V,) which piece of the mesh each vertex belongs to
    """

    skeleton: Skeleton
    joints: Ints
    weights: Floats
    offsets: Floats
    faces: Ints
    parts: Ints
    has_face: bool

    def skinned(self, positions: Floats, rotations: Floats) -> Floats:
        """The vertices (V, 3), for the joints' positions (J, 3) and rotations (J, 4)."""
        turned = np.einsum("vkij,vkj->vki", quat.to_matrix(rotations)[self.joints], self.offsets)
        return np.einsum("vk,vki->vi", self.weights, turned + positions[self.joints])

    def t_pose(self) -> Floats:
        return self.skinned(self.skeleton.rest_positions, quat.identity(len(FIGURE)))


def people(rng: Generator, count: int) -> list[Character]:
    """Men and women from teenagers to the elderly, of many builds."""
    import anny

    model, found = anny.Anny(rig="game_engine"), []
    influences = np.argsort(-model.vertex_bone_weights.numpy(), axis=1)[:, :3]
    bones, weights = (
        np.take_along_axis(values.numpy(), influences, axis=1)
        for values in (model.vertex_bone_indices, model.vertex_bone_weights)
    )
    for _ in range(count):
        build = {name: rng.beta(2, 2) for name in ("muscle", "weight", "height", "proportions")}
        body = model(
            phenotype_kwargs=build | {"gender": rng.random(), "age": rng.uniform(0.5, 0.95)}
        )
        vertices, heads = (
            body[key][0].numpy()[:, [0, 2, 1]] * (1, 1, -1)
            for key in ("rest_vertices", "rest_bone_heads")
        )
        skeleton = Skeleton.from_positions(model.bone_labels, model.bone_parents, heads)
        skin = _on_figure(skeleton, vertices, bones, weights)
        found.append(Character(*skin, model.faces.numpy(), np.zeros(len(vertices), int), True))
    return found


def mannequin(path: Path) -> Character:
    """The character of a glTF file with one skin, whose vertices are in its rest pose."""
    skeleton, document = animatica.read(path, action="A_TPose").skeleton, open_document(path)
    names = [document.all("nodes")[node]["name"] for node in document.all("skins")[0]["joints"]]
    # A bone above the skeleton's root carries no vertex.
    bone_of_slot = np.array([skeleton.index(n) if n in skeleton.names else 0 for n in names])
    primitives = document.all("meshes")[0]["primitives"]
    vertices, slots, weights = (
        [document.accessor(each["attributes"][key], width) for each in primitives]
        for key, width in (("POSITION", 3), ("JOINTS_0", 4), ("WEIGHTS_0", 4))
    )
    counts = [len(each) for each in vertices]
    faces = [
        document.accessor(each["indices"], 1).reshape(-1, 3).astype(int) + first
        for each, first in zip(primitives, np.cumsum([0, *counts[:-1]]), strict=True)
    ]
    bones = bone_of_slot[np.concatenate(slots).astype(int)]
    skin = _on_figure(skeleton, np.concatenate(vertices), bones, np.concatenate(weights))
    return Character(*skin, np.concatenate(faces), np.repeat(range(len(counts)), counts), False)


def _on_figure(
    skeleton: Skeleton, vertices: Floats, bones: Ints, weights: Floats
) -> tuple[Skeleton, Ints, Floats, Floats]:
    """A `Character`'s first four fields, for vertices (V, 3) on another humanoid's bones."""
    person = Humanoid.of(skeleton)
    scale, t_pose = HUMAN_LEG / person.leg_length, person.t_pose_positions
    limbs = person.limb_joints
    figure = proportioned_figure(scale * t_pose[None, limbs])
    # Where the figure's joints are in the character's T-pose.
    pivots = figure.rest_positions - figure.rest_positions[THIGHS].mean(axis=0)
    pivots += scale * t_pose[person.limbs(LEG)[:, 0]].mean(axis=0)
    pivots[LIMB_JOINTS] = scale * t_pose[limbs]

    carriers = np.zeros(len(skeleton), int)
    for role, joint in sorted(_FIGURE_ROLES.items(), key=lambda item: person.roles[item[0]]):
        carriers[skeleton.below(person.roles[role])] = joint
    from_bones = vertices[:, None] - skeleton.rest_positions[bones]
    in_t_pose = scale * (t_pose[bones] + quat.rotate(person.t_pose[bones], from_bones))
    joints = carriers[bones]
    return figure, joints, weights / weights.sum(axis=1, keepdims=True), in_t_pose - pivots[joints]
