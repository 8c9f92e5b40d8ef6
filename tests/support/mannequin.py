"""A skin of capsules for any humanoid armature, and where Blender shows a character's vertices."""

import bmesh
import bpy
import numpy as np

from animatica.blender.rest_pose import rest_skeleton
from animatica.body.humanoid import Humanoid
from animatica.motion import quat
from animatica.motion.arrays import FROM_Z_UP

from . import rigs

# Role, the role at its other end, and its radius at both in metres for legs of 0.85 m.
_LIMBS = (
    ("UpperArm", "LowerArm", 0.045, 0.04),
    ("LowerArm", "Hand", 0.04, 0.028),
    ("UpperLeg", "LowerLeg", 0.08, 0.055),
    ("LowerLeg", "Foot", 0.055, 0.04),
)


def _capsules(person, girth):
    """Rows of a joint, and the centres and radii of two spheres on it in the T-pose."""
    at, roles, size = person.t_pose_positions, person.roles, person.leg_length / 0.85
    hips = at[[roles["leftUpperLeg"], roles["rightUpperLeg"]]]
    shoulders = at[[roles["leftUpperArm"], roles["rightUpperArm"]]].mean(axis=0)
    ankle_height = person.skeleton.rest_positions[roles["leftFoot"], 1] if person.stands else 0
    floor = at[roles["leftFoot"], 1] - np.clip(ankle_height, 0.07 * size, 0.14 * size)
    middle, radius = (hips.mean(axis=0) + shoulders) / 2, 0.115 * size * girth
    yield person.pelvis, [hips.mean(axis=0), middle], [radius, radius]
    yield person.chest, [middle, shoulders - (0, 0.08 * size, 0)], [radius, radius]
    yield roles["head"], at[roles["head"]] + np.outer([0.05, 0.1], (0, size, 0)), [0.085 * size] * 2
    for side, out in (("left", 1), ("right", -1)):
        for part, end, *radii in _LIMBS:
            ends = at[[roles[side + part], roles[side + end]]]
            yield roles[side + part], ends, size * np.array(radii)
        hand, foot = roles[side + "Hand"], roles[side + "Foot"]
        yield hand, at[hand] + np.outer([0.03, 0.13], (out * size, 0, 0)), [0.028 * size] * 2
        sole = np.array([at[foot, 0], floor + 0.035 * size, at[foot, 2]])
        yield foot, sole + np.outer([-0.02, 0.15], (0, 0, size)), [0.035 * size] * 2


def add_mannequin(armature, poses=None, girth=1.0):
    """Skin a humanoid armature, with a trunk `girth` times as thick as a person's.

    `poses` is a clip on its joints, for a rig whose rest pose is no human pose.
    """
    skeleton = rest_skeleton(armature)
    person = Humanoid.of(poses or skeleton)
    body = rigs.add_object("Body", bpy.data.meshes.new("Body"))
    mesh = bmesh.new()
    weights = mesh.verts.layers.deform.verify()
    for joint, centres, radii in _capsules(person, girth):
        name = person.skeleton.names[joint]
        group = (body.vertex_groups.get(name) or body.vertex_groups.new(name=name)).index
        offsets = quat.rotate(
            quat.inv(person.t_pose[joint]), centres - person.t_pose_positions[joint]
        )
        start, end = (skeleton.rest_positions[skeleton.index(name)] + offsets) @ FROM_Z_UP
        for vertex in bmesh.ops.create_icosphere(mesh, subdivisions=3, radius=1)["verts"]:
            spoke = np.array(vertex.co)
            is_far = spoke @ (end - start) > 0
            vertex.co = end + radii[1] * spoke if is_far else start + radii[0] * spoke
            vertex[weights][group] = 1.0
    mesh.to_mesh(body.data)
    mesh.free()
    body.parent = body.modifiers.new("Armature", "ARMATURE").object = armature
    body.matrix_parent_inverse = armature.matrix_world.inverted()
    bpy.context.view_layer.update()
    return body


class Skin:
    """The skinned meshes under an armature. `owners` (V,) names each vertex's heaviest bone."""

    def __init__(self, armature):
        self.meshes = [
            m for m in armature.children_recursive if m.type == "MESH" and m.vertex_groups
        ]
        self.owners = np.array(
            [
                mesh.vertex_groups[max(vertex.groups, key=lambda entry: entry.weight).group].name
                if vertex.groups
                else ""
                for mesh in self.meshes
                for vertex in mesh.data.vertices
            ]
        )

    def at(self, frame):
        """The vertices (V, 3) as Blender shows them on a scene frame, with Y up."""
        bpy.context.scene.frame_set(frame)
        points = []
        for mesh in self.meshes:
            shown = mesh.evaluated_get(bpy.context.evaluated_depsgraph_get())
            local = np.empty((len(shown.data.vertices), 3), np.float32)
            shown.data.vertices.foreach_get("co", local.ravel())
            world = np.array(shown.matrix_world)
            points.append(local @ world[:3, :3].T + world[:3, 3])
        return np.concatenate(points) @ FROM_Z_UP.T
