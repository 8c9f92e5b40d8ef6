"""Rigs built and keyed with Blender's own API, and nothing of ours."""

import math

import bpy
import numpy as np
from mathutils import Euler, Vector

BODY = [
    ("Hips", None, (0, 0, 1.0), (0, 0, 1.1)),
    ("Spine", "Hips", (0, 0, 1.1), (0, 0.02, 1.45)),
    ("Head", "Spine", (0, 0.02, 1.45), (0, 0, 1.7)),
]
for _side, _x in (("L", 1), ("R", -1)):
    BODY += [
        (f"Arm.{_side}", "Spine", (0.18 * _x, 0, 1.4), (0.45 * _x, 0.03, 1.4)),
        (f"Forearm.{_side}", f"Arm.{_side}", (0.45 * _x, 0.03, 1.4), (0.7 * _x, 0, 1.4)),
        (f"Hand.{_side}", f"Forearm.{_side}", (0.7 * _x, 0, 1.4), (0.8 * _x, 0, 1.4)),
        (f"Thigh.{_side}", "Hips", (0.1 * _x, 0, 0.95), (0.1 * _x, -0.04, 0.52)),
        (f"Shin.{_side}", f"Thigh.{_side}", (0.1 * _x, -0.04, 0.52), (0.1 * _x, 0, 0.1)),
        (f"Foot.{_side}", f"Shin.{_side}", (0.1 * _x, 0, 0.1), (0.1 * _x, -0.15, 0.02)),
    ]
BODY_NAMES = [name for name, *_ in BODY]
ON_A_ROOT = [("Root", None, (0, 0, 0), (0, 0.3, 0)), ("Hips", "Root", *BODY[0][2:]), *BODY[1:]]
MODES = ["QUATERNION", "XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX", "AXIS_ANGLE"]


def add_object(name, data=None):
    """A new object in the scene; an empty if it has no data."""
    added = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(added)
    return added


def build(rows=BODY, name="Rig", connect=False, helpers=()):
    """An armature from (name, parent, head, tail) rows, with every bone rolled differently."""
    armature = add_object(name, bpy.data.armatures.new(name))
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    for number, (bone_name, parent, head, tail) in enumerate(rows):
        bone = armature.data.edit_bones.new(bone_name)
        bone.head, bone.tail, bone.roll = head, tail, 0.7 * number
        bone.parent = armature.data.edit_bones.get(parent or "")
        bone.use_connect = bool(connect and parent and (bone.parent.tail - bone.head).length < 1e-6)
        bone.use_deform = bone_name not in helpers
    bpy.ops.object.mode_set(mode="OBJECT")
    return armature


def key(owner, channel, values_by_frame):
    """Keys a property, or a custom one written as '["name"]', on each of these frames."""
    for frame, value in values_by_frame.items():
        if channel.startswith("["):
            owner[channel[2:-2]] = value
        else:
            setattr(owner, channel, value)
        owner.keyframe_insert(channel, frame=frame)


def key_rotations(owner, angles_by_frame):
    """Keys XYZ Euler angles in whichever rotation mode the bone or object has."""
    mode = owner.rotation_mode
    for frame, angles in angles_by_frame.items():
        rotation = Euler(angles).to_quaternion()
        if mode == "QUATERNION":
            key(owner, "rotation_quaternion", {frame: rotation})
        elif mode == "AXIS_ANGLE":
            key(owner, "rotation_axis_angle", {frame: (rotation.angle, *rotation.axis)})
        else:
            key(owner, "rotation_euler", {frame: rotation.to_euler(mode)})


def animate(armature, seed=0, frames=(1, 8, 14, 20), names=None, travel="Hips", size=0.5):
    """Keys random rotations of up to `size` radians, and random locations on bone `travel`."""
    rng = np.random.default_rng(seed)
    for bone in armature.pose.bones:
        if names is None or bone.name in names:
            key_rotations(bone, {frame: rng.uniform(-size, size, 3) for frame in frames})
    if travel and travel in armature.pose.bones:
        steps = {frame: rng.uniform(-0.4, 0.4, 3) for frame in frames}
        key(armature.pose.bones[travel], "location", steps)
    return armature


def animated_body(**options):
    """A rig from `build(**options)`, with random keys on the body's bones on frames 1 to 20."""
    return animate(build(**options), names=BODY_NAMES)


def curves(action):
    """All of an action's F-curves, in any version of Blender."""
    if bpy.app.version < (4, 4):
        return list(action.fcurves)
    return [c for bag in action.layers[0].strips[0].channelbags for c in bag.fcurves]


def keyed_bones(action):
    """The names of the bones that an action has curves for."""
    return {c.data_path.split('"')[1] for c in curves(action) if c.data_path.startswith("pose.")}


def constrain(owner, kind, target=None, subtarget="", **settings):
    """Adds a constraint to a bone or an object, and returns it."""
    constraint = owner.constraints.new(kind)
    if target:
        constraint.target, constraint.subtarget = target, subtarget
    for name, value in settings.items():
        setattr(constraint, name, value)
    return constraint


def drive(owner, channel, index, expression, **variables):
    """Adds a driver to a property. Each variable is (id type, data-block, data path)."""
    driver = owner.driver_add(channel, index).driver
    driver.expression = expression
    for name, (kind, block, path) in variables.items():
        variable = driver.variables.new()
        variable.name = name
        variable.targets[0].id_type, variable.targets[0].id = kind, block
        variable.targets[0].data_path = path


def push_down(armature, start=1, **settings):
    """Moves the active action into a new NLA track, and returns its strip."""
    animation = armature.animation_data
    strip = animation.nla_tracks.new().strips.new("Strip", start, animation.action)
    animation.action = None
    for name, value in settings.items():
        setattr(strip, name, value)
    return strip


def skin(armature, names, vertices=0):
    """A mesh weighted to these bones, with at least this many vertices."""
    each = max(math.ceil(vertices / len(names)), 1)
    heads = [armature.data.bones[name].head_local for name in names]
    mesh = bpy.data.meshes.new("Skin")
    mesh.from_pydata([head for head in heads for _ in range(each)], [], [])
    body = add_object("Skin", mesh)
    for number, name in enumerate(names):
        members = range(number * each, (number + 1) * each)
        body.vertex_groups.new(name=name).add(members, 1.0, "REPLACE")
    body.modifiers.new("Armature", "ARMATURE").object = armature
    return body


def open_file(path):
    """Opens or imports a file with Blender's defaults, and returns its first armature."""
    if path.suffix == ".blend":
        bpy.ops.wm.open_mainfile(filepath=str(path))
    else:
        bpy.ops.wm.read_homefile(use_empty=True)
        importers = {".fbx": bpy.ops.import_scene.fbx, ".usdz": bpy.ops.wm.usd_import}
        importers.get(path.suffix, bpy.ops.import_scene.gltf)(filepath=str(path))
    return next(found for found in bpy.context.scene.objects if found.type == "ARMATURE")


def save(path):
    """Saves a copy of the open scene as a .blend, and returns the path."""
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    return path


def pose_rigify(rig, frames=(1, 12, 24), stretch=False):
    """A crouching, reaching, turning move on the IK controls, as an animator would key it."""
    bones, (a, b, c) = rig.pose.bones, frames
    for bone in bones:
        if "IK_Stretch" in bone:
            bone["IK_Stretch"] = float(stretch)
        if not stretch:
            bone.ik_stretch = 0.0
    key(bones["root"], "location", {a: (0, 0, 0), c: (0.3, -1.0, 0)})
    key_rotations(bones["root"], {a: (0, 0, 0), c: (0, 0, 0.9)})
    key(bones["torso"], "location", {a: (0, 0, -0.05), b: (0.05, 0, -0.2), c: (0, 0.05, -0.1)})
    for name in ("torso", "chest", "hips", "head", "shoulder.L", "f_index.01.L", "jaw_master"):
        if name in bones:
            key_rotations(bones[name], {a: (0, 0, 0), b: (0.2, 0.1, -0.15), c: (-0.1, -0.2, 0.15)})
    for side, x in (("L", 1), ("R", -1)):
        for name, lift in (
            (f"hand_ik.{side}", (-0.1 * x, -0.15, 0.1)),
            (f"foot_ik.{side}", (0, 0.1 * x, 0.1)),
        ):
            if name in bones:
                wanted = bones[name].bone.matrix_local.to_3x3().inverted() @ Vector(lift)
                key(bones[name], "location", {a: wanted * 0.8, b: wanted * 1.2, c: wanted})
                key_rotations(bones[name], {a: (0, 0, 0), b: (0.3, 0.2 * x, 0), c: (0, 0, 0.3)})
    return rig
