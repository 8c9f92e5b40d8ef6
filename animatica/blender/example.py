"""The example figure in the scene: an armature, a jointed mannequin on it, and its walk."""

import math

import bmesh
import bpy
from bpy.types import Object
from mathutils import Matrix, Vector

from ..synthesis import example_walk
from . import timeline
from .building import add_clip

# Half the width and depth in metres of each part, and how far along its bone it reaches.
_PARTS = {
    "Hips": (0.15, 0.105, -0.13, 0.13),
    "Spine": (0.125, 0.09, -0.06, 0.22),
    "Chest": (0.165, 0.11, -0.09, 0.24),
    "Neck": (0.045, 0.045, -0.03, 0.14),
    "Head": (0.08, 0.095, -0.02, 0.22),
    "Shoulder": (0.05, 0.05, 0.02, 0.19),
    "UpperArm": (0.047, 0.047, -0.04, 0.32),
    "LowerArm": (0.038, 0.038, -0.03, 0.27),
    "Hand": (0.042, 0.018, -0.01, 0.17),
    "UpperLeg": (0.075, 0.078, -0.06, 0.46),
    "LowerLeg": (0.054, 0.056, -0.04, 0.46),
    "Foot": (0.045, 0.04, -0.06, 0.16),
    "Toes": (0.045, 0.022, -0.04, 0.07),
}


def add_example() -> Object:
    scene = bpy.context.scene
    walk = example_walk(timeline.scene_rate(scene))
    armature = add_clip(walk, "Example", start=scene.frame_start)
    armature.data.display_type = "STICK"
    body = bpy.data.objects.new("Example body", bpy.data.meshes.new("Example body"))
    armature.users_collection[0].objects.link(body)
    body.parent = armature
    body.modifiers.new("Armature", "ARMATURE").object = armature

    mesh = bmesh.new()
    weights = mesh.verts.layers.deform.verify()
    to_scene = Matrix.Scale(1 / scene.unit_settings.scale_length, 4)
    for bone in armature.data.bones:
        group = body.vertex_groups.new(name=bone.name).index
        width, depth, start, end = _PARTS[bone.name.removeprefix("Left").removeprefix("Right")]
        frame = bone.matrix_local
        if bone.name.endswith(("Foot", "Toes")):  # level with the floor, whatever the bone's slope
            sole = bone.head_local.copy()
            sole.z = depth / scene.unit_settings.scale_length
            frame = Matrix.Translation(sole) @ Matrix.Rotation(math.pi, 4, "Z")
        shape = (
            Matrix.Translation((0, (start + end) / 2, 0))
            @ Matrix.Diagonal(Vector((width, (end - start) / 2, depth, 1)))
            @ Matrix.Rotation(math.pi / 2, 4, "X")
        )
        part = bmesh.ops.create_uvsphere(
            mesh, u_segments=16, v_segments=10, radius=1, matrix=frame @ to_scene @ shape
        )
        for vertex in part["verts"]:
            vertex[weights][group] = 1.0
    for face in mesh.faces:
        face.smooth = True
    mesh.to_mesh(body.data)
    mesh.free()
    return armature
