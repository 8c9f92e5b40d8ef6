"""A skinned box figure, built with Blender's own API, and measures of its deformed mesh."""

import json
import struct

import bpy
import numpy as np
from mathutils import Vector

from . import rigs

_HALF_WIDTH = 0.02


def bone_rows(toes=True):
    """(name, parent, head, tail) rows of a 1.7 m person in a T-pose, whose soles are at 0."""
    trunk = {"Hips": 0.96, "Spine": 1.06, "Chest": 1.24, "Neck": 1.46, "Head": 1.55}
    rows = _chain(None, trunk, [(0, 0, z) for z in (*trunk.values(), 1.7)])
    for side, x in (("L", 1), ("R", -1)):
        arm = [(reach * x, y, 1.42) for reach, y in ((0.04, 0), (0.18, 0), (0.46, 0.02), (0.71, 0))]
        names = [f"{part}.{side}" for part in ("Collar", "Arm", "Forearm", "Hand")]
        rows += _chain("Chest", names, [*arm, (0.84 * x, 0, 1.42)])
        leg = [(0, 0.92), (-0.02, 0.5), (0, 0.08), (-0.12, _HALF_WIDTH), (-0.19, _HALF_WIDTH)]
        names = [f"{part}.{side}" for part in ("Thigh", "Shin", "Foot", "Toe")[: 3 + toes]]
        rows += _chain("Hips", names, [(0.1 * x, y, z) for y, z in leg])
    return rows


def _chain(parent, names, points):
    """Rows for bones that run from point to point, each under the one before."""
    return list(zip(names, [parent, *names], points, points[1:], strict=False))


def reparented(rows, parents):
    """The rows, with the bones named in `parents` given those parents."""
    return [(name, parents.get(name, parent), *ends) for name, parent, *ends in rows]


def rooted_rows():
    """The body's rows, under a bone called "root" on the floor."""
    return [("root", None, (0, 0, 0), (0, 0.3, 0)), *reparented(bone_rows(), {"Hips": "root"})]


def add_boxes(armature, rows):
    """A mesh with a box along each row's bone, in a vertex group of its name."""
    corners, faces = [], []
    for _, _, head, tail in rows:
        rotation = (Vector(tail) - Vector(head)).to_track_quat("Y", "Z")
        first = len(corners)
        for end in (head, tail):
            for x, z in ((-1, -1), (1, -1), (1, 1), (-1, 1)):
                corners.append(Vector(end) + rotation @ Vector((x, 0, z)) * _HALF_WIDTH)
        faces += [[first + n, first + (n + 1) % 4, first + 4 + (n + 1) % 4] for n in range(4)]
        faces += [[first + n, first + 4 + (n + 1) % 4, first + 4 + n] for n in range(4)]
    mesh = bpy.data.meshes.new("Body")
    mesh.from_pydata(corners, [], faces)
    body = rigs.add_object("Body", mesh)
    for number, (name, *_) in enumerate(rows):
        body.vertex_groups.new(name=name).add(range(8 * number, 8 * number + 8), 1.0, "REPLACE")
    body.parent = body.modifiers.new("Armature", "ARMATURE").object = armature
    return body


def character(rows=None, helpers=()):
    """An armature, skinned to all its bones but the `helpers`."""
    rows = rows or bone_rows()
    armature = rigs.build(rows, helpers=helpers)
    add_boxes(armature, [row for row in rows if row[0] not in helpers])
    return armature


def paint(body, image_path, colour):
    """Give a mesh a material with a texture, which is saved at that path."""
    image = bpy.data.images.new(image_path.stem, 4, 4)
    image.pixels[:] = [*colour, 1.0] * 16
    image.filepath_raw, image.file_format = str(image_path), "PNG"
    image.save()
    bpy.data.images.remove(image)
    material = bpy.data.materials.new("Paint")
    if material.node_tree is None:
        material.use_nodes = True
    nodes = material.node_tree.nodes
    texture = nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.load(str(image_path))
    material.node_tree.links.new(texture.outputs[0], nodes["Principled BSDF"].inputs[0])
    body.data.uv_layers.new()
    body.data.materials.append(material)


def skin_points(frames):
    """Where Blender shows each vertex group's vertices: {name: (frames, vertices, 3)}, Z up."""
    body, vertices = bpy.data.objects["Body"], []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        evaluated = body.evaluated_get(bpy.context.evaluated_depsgraph_get())
        vertices.append([evaluated.matrix_world @ vertex.co for vertex in evaluated.data.vertices])
    owners = np.array([vertex.groups[0].group for vertex in body.data.vertices])
    found = {
        group.name: np.array(vertices)[:, owners == group.index] for group in body.vertex_groups
    }
    return {name: points for name, points in found.items() if points.size}


def save_glb(path, change=None):
    """Export the scene, and let `change` edit the file's JSON. The path may have any extension."""
    glb = path.with_suffix(".glb")
    bpy.ops.export_scene.gltf(filepath=str(glb))
    data = glb.read_bytes()
    glb.unlink()
    end = 20 + struct.unpack_from("<I", data, 12)[0]
    document = json.loads(data[20:end])
    if change:
        change(document)
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    sizes = struct.pack("<3I", 2, 20 + len(text) + len(data) - end, len(text))
    path.write_bytes(b"glTF" + sizes + b"JSON" + text + data[end:])
    return path


def node_named(document, name):
    """The index of a glTF document's node of that name."""
    return next(number for number, node in enumerate(document["nodes"]) if node["name"] == name)
