"""New armatures and actions in the scene: for a skeleton, for a clip, and the example figure."""

import math
from contextlib import suppress

import bmesh
import bpy
from bpy.types import Bone, EditBone, Object
from mathutils import Matrix

from ..bake_options import BakeOptions
from ..body.bones import bone_tails
from ..motion import Clip, Skeleton, matrices
from ..progress import Progress
from ..synthesis import example_walk
from .access import add_armature_modifier, armature_data, current_scene, mesh_data, view_layer
from .baking.baker import BakedTake, bake_and_play
from .rig import rest_scale_values, scene_to_clip
from .scene import timeline
from .scene.channels import bone_name_in
from .scene.playback import Playback, unanimated_values
from .scene.zero_scale import zero_scales

MAX_NAME_BYTES = 63  # Blender's limit for the name of a bone, an action or a strip

# The example's body parts in metres: half their width and depth, and their ends along the bone.
_EXAMPLE_PARTS = {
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


def add_armature(skeleton: Skeleton, name: str) -> tuple[Object, Skeleton]:
    """Add an armature for a skeleton to the current scene, and make it active.

    Returns it, and the skeleton with its joints named as the bones are: long names get cut.
    """
    context, scene, layer = bpy.context, current_scene(), view_layer()
    data = bpy.data.armatures.new(name)
    armature = bpy.data.objects.new(name, data)
    visible = layer.active_layer_collection and layer.active_layer_collection.is_visible
    collection = context.collection if visible and context.collection else scene.collection
    collection.objects.link(armature)
    select_alone(armature)

    to_scene = matrices.invert(scene_to_clip(scene))
    heads = matrices.apply(to_scene, skeleton.rest_positions)
    tails = matrices.apply(to_scene, bone_tails(skeleton))
    bpy.ops.object.mode_set(mode="EDIT")
    bones: list[EditBone] = []
    for joint, parent in enumerate(skeleton.parents):
        short_name = skeleton.names[joint].encode()[:MAX_NAME_BYTES].decode(errors="ignore")
        bone = data.edit_bones.new(short_name)
        bone.head, bone.tail = heads[joint], tails[joint]
        bone.parent = bones[parent] if parent >= 0 else None
        upright = abs(bone.vector.normalized().z) > 0.7  # within about 45 degrees of vertical
        bone.align_roll((0, -1, 0) if upright else (0, 0, 1))
        bones.append(bone)
    names = [bone.name for bone in bones]
    bpy.ops.object.mode_set(mode="OBJECT")
    return armature, Skeleton(names, skeleton.parents, skeleton.offsets)


def select_alone(armature: Object) -> None:
    """Go to Object Mode, with this armature active and nothing else selected."""
    if bpy.context.object and bpy.context.object.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for other in bpy.context.selected_objects:
        other.select_set(False)
    armature.select_set(True)
    view_layer().objects.active = armature


def remove_armature(armature: Object) -> None:
    """Delete what `add_armature` has added, unless the user has done so."""
    with suppress(ReferenceError):
        bpy.data.armatures.remove(armature_data(armature))  # which takes its object along


def add_clip(clip: Clip, name: str, start: float | None = None) -> Object:
    """Add a new armature that plays the clip from scene frame `start`, and return it."""
    armature, skeleton = add_armature(clip.skeleton, name)
    add_action(clip.replace(skeleton=skeleton, resting=frozenset()), armature, start)
    return armature


def add_action(
    clip: Clip, armature: Object, start: float | None, options: BakeOptions | None = None
) -> BakedTake:
    """Bake the clip as an action of its own, which keeps nothing of the one that plays now."""
    name, blank = clip.name or armature.name, blank_playback(armature)
    options = options or BakeOptions()
    baked, _ = bake_and_play(clip, armature, start, options, Progress(), name, blank)
    return baked


def blank_playback(armature: Object) -> Playback:
    """No action, with the values that the rig's animated properties would then have."""
    values = unanimated_values(armature) | rest_scale_values(armature)
    # The old action may make the object grow from nothing.
    full_scales, _ = zero_scales(armature)
    values |= {path: scale for path, scale in full_scales.items() if not bone_name_in(path)}
    return Playback(None, values=values)


def add_example() -> Object:
    """Add a walking mannequin, with one ellipsoid on each bone. Returns its armature."""
    scene = current_scene()
    walk = example_walk(timeline.scene_rate(scene))
    armature = add_clip(walk, "Example", start=scene.frame_start)
    armature_data(armature).display_type = "STICK"
    body = bpy.data.objects.new("Example body", bpy.data.meshes.new("Example body"))
    armature.users_collection[0].objects.link(body)
    body.parent = armature
    add_armature_modifier(body, armature, "Armature")

    mesh = bmesh.new()
    weights = mesh.verts.layers.deform.verify()
    for bone in armature_data(armature).bones:
        group = body.vertex_groups.new(name=bone.name).index
        shape = _example_part_matrix(bone, scene.unit_settings.scale_length)
        part = bmesh.ops.create_uvsphere(mesh, u_segments=16, v_segments=10, radius=1, matrix=shape)
        for vertex in part["verts"]:
            vertex[weights][group] = 1.0
    for face in mesh.faces:
        face.smooth = True
    mesh.to_mesh(mesh_data(body))
    mesh.free()
    return armature


def _example_part_matrix(bone: Bone, metres_per_unit: float) -> Matrix:
    """The matrix that makes a unit sphere into a bone's body part, in the armature's space."""
    width, depth, start, end = _EXAMPLE_PARTS[bone.name.removeprefix("Left").removeprefix("Right")]
    to_armature = bone.matrix_local
    if bone.name.endswith(("Foot", "Toes")):  # level with the floor, whatever the bone's slope
        sole = (*bone.head_local[:2], depth / metres_per_unit)
        to_armature = Matrix.Translation(sole) @ Matrix.Rotation(math.pi, 4, "Z")
    ellipsoid = (
        Matrix.Translation((0, (start + end) / 2, 0))
        @ Matrix.Diagonal((width, (end - start) / 2, depth, 1))
        @ Matrix.Rotation(math.pi / 2, 4, "X")
    )
    return to_armature @ Matrix.Scale(1 / metres_per_unit, 4) @ ellipsoid
