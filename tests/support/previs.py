"""A previs shot on the Mixamo character: walk to a table, stop, pick up a cup, turn, jog away.

It uses only Blender's own API, so it also runs in a window that has the extension installed.
"""

import bpy
import numpy as np

QUATERNIUS = "characters/quaternius/animation_library.gltf"
SEGMENTS = (
    ("bvh/cmu_12_01_walk.bvh", ""),
    (QUATERNIUS, "Idle_Loop"),
    (QUATERNIUS, "PickUp_Table"),
    (QUATERNIUS, "Jog_Fwd_Loop"),
)
TABLE_LOW, TABLE_HIGH = np.array([0.6, -3.6, 0.0]), np.array([2.0, -2.8, 0.85])
CUP, CUP_RADIUS = np.array([1.45, -2.95, 0.91]), 0.035
EXIT = (-3.6, -6.5, 0.0)


def _add_box(name, low, high, collection):
    bpy.ops.mesh.primitive_cube_add(size=1, location=(np.add(low, high) / 2).tolist())
    box = bpy.context.view_layer.objects.active
    box.name, box.scale = name, np.subtract(high, low).tolist()
    box.users_collection[0].objects.unlink(box)
    collection.objects.link(box)


def build_scene(data):
    """Replace the scene's objects by the character, a table, a crate in the way, and a cup."""
    bpy.data.batch_remove(list(bpy.data.objects))
    bpy.ops.import_scene.fbx(filepath=str(data / "characters/mixamo_skinned.fbx"))
    furniture = bpy.data.collections.new("Furniture")
    bpy.context.scene.collection.children.link(furniture)
    _add_box("Table", TABLE_LOW, TABLE_HIGH, furniture)
    _add_box("Crate", (0.2, -1.4, 0), (0.7, -0.9, 0.5), furniture)
    bpy.ops.mesh.primitive_cylinder_add(radius=CUP_RADIUS, depth=0.12, location=CUP.tolist())
    bpy.context.view_layer.objects.active.name = "Cup"


def direct(data, click):
    """Set the shot up from the panel. `click(operator, **properties)` is a generator."""
    ops, scene = bpy.ops.animatica_ref, bpy.context.scene
    shot = scene.animatica_ref.shot
    for file, action in SEGMENTS:
        yield from click(ops.add_segment, kind="REFERENCE", own_pace=True)
        segment = shot.segments[-1]
        segment.use_file, segment.filepath, segment.action_name = True, str(data / file), action
        if action == "PickUp_Table":
            yield from click(ops.use_clip_length)
    shot.segments[1].length, shot.obstacles = 20, bpy.data.collections["Furniture"]
    picking_up = shot.frame_start + shot.segments[0].length + 20 + 11
    scene.frame_set(picking_up)
    yield from click(ops.add_pin, grip=True)
    shot.pins[0].joint, shot.pins[0].carry = "leftHand", True
    yield from click(ops.add_look)
    shot.looks[0].frame_start = picking_up - 40
    yield from click(ops.add_mark)
    shot.marks[0].target.location, shot.marks[0].faces = EXIT, False
    yield from click(ops.fit_lengths)


def run(operator, **properties):
    """A `click` for Blender without a window, where a job ends before its operator returns."""
    assert operator(**properties) == {"FINISHED"}
    yield


def _skin(rig):
    """The vertices (N, 3) of a rig's meshes as they are shown, and each one's heaviest bone."""
    points, bones, graph = [], [], bpy.context.evaluated_depsgraph_get()
    for mesh in (each for each in bpy.data.objects if each.find_armature() == rig):
        shown = mesh.evaluated_get(graph)
        flat, matrix = np.empty(3 * len(shown.data.vertices)), np.array(shown.matrix_world)
        shown.data.vertices.foreach_get("co", flat)
        points.append(flat.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3])
        bones.append(mesh)
    return np.concatenate(points), bones


def _vertices_of(meshes, bone):
    """Which of the meshes' vertices mostly follow this bone."""
    flags = []
    for mesh in meshes:
        group = mesh.vertex_groups.get(bone)
        index = group.index if group else -1
        flags += [
            any(g.group == index and g.weight > 0.5 for g in v.groups) for v in mesh.data.vertices
        ]
    return np.array(flags)


def measure():
    """What the skinned character does in the baked take, in metres, as Blender evaluates it."""
    scene, cup = bpy.context.scene, bpy.data.objects["Cup"]
    rig = next(each for each in scene.objects if each.type == "ARMATURE")
    shot = scene.animatica_ref.shot
    last = shot.frame_start + sum(segment.length for segment in shot.segments) - 1
    in_table, cup_places = 0.0, []
    for frame in range(shot.frame_start, last + 1):
        scene.frame_set(frame)
        points, meshes = _skin(rig)
        depths = np.minimum(points - TABLE_LOW, TABLE_HIGH - points).min(axis=1)
        in_table = max(in_table, depths.max())
        cup_places.append(np.array(cup.matrix_world.translation))
        if frame in (shot.pins[0].frame_end, last):
            palm = points[_vertices_of(meshes, "mixamorig:LeftHand")] - cup_places[-1]
            in_hand = np.linalg.norm(palm, axis=1).min() - CUP_RADIUS
        if frame == shot.pins[0].frame_end:
            palm_gap, cup_moved = in_hand, np.linalg.norm(np.array(cup_places) - CUP, axis=1).max()
    hips = rig.matrix_world @ rig.pose.bones["mixamorig:Hips"].head
    return {
        "palm to cup": float(palm_gap),
        "palm to carried cup": float(in_hand),
        "cup moved before the grip": float(cup_moved),
        "in the table": float(in_table),
        "from the exit": float(np.linalg.norm(np.subtract(hips[:2], EXIT[:2]))),
    }
