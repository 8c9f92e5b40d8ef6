"""Makes a scratch scene's character into what a game engine expects, before takes are baked."""

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...errors import AnimaticaError
from ...formats.engines import GameEngine
from ...formats.source import unique_names
from ...motion import Skeleton, matrices, quat
from ...motion.arrays import Floats, X
from ...notes import Note, info, warning
from ...words import count, listed
from ..access import armature_data, current_scene, mesh_data, pose_bones, view_layer, world_matrix
from ..builder import blank_playback, select_alone
from ..rest_pose import current_placement, rest_skeleton
from ..rig import ArmatureRig, scene_to_clip
from ..skin import character_meshes, make_character_local, skinned_meshes
from ..targets import GroundPlacement

ROOT_NAME = "root"
# Unreal's FBX importer makes a bone of the armature object, unless it has this name.
_ARMATURE_NAME = "Armature"
_ROOT_LENGTH = 0.25  # of the body's longest chain: long enough to pick in the viewport
# Metres. Blender's FBX importer connects hips that lie exactly on their parent's axis, and then
# ignores their location keys.
_OFF_AXIS = np.array([0.0, 0.0, 1e-5])


def add_root_bone(armature: Object, up: str = "y") -> list[Note]:
    """Give a rig with no bone above its hips a root bone at the object's origin. Returns notes.

    The bone is unrotated in a file that has this `up` axis.
    """
    skeleton, rig = rest_skeleton(armature), ArmatureRig.of(armature)
    hips = rig.index.get(skeleton.names[0])
    if hips is None:
        raise AnimaticaError(f"the object {armature.name!r} is its hips, so no bone can carry them")
    if rig.parents[hips] >= 0:
        return []
    name = unique_names([*rig.names, ROOT_NAME])[-1]
    to_armature = matrices.invert(current_placement(armature))[:3, :3]
    axes = quat.to_matrix(quat.about(X, 0.0 if up == "y" else -np.pi / 2))
    bones = _edit_bones(armature)
    tops = [bone for bone in bones if bone.parent is None]
    root = bones.new(name)
    root.head = head = to_armature @ _OFF_AXIS
    root.tail = head + to_armature @ axes[:, 1] * _ROOT_LENGTH * skeleton.reach[0]
    root.align_roll(to_armature @ axes[:, 2])
    for bone in tops:
        bone.parent = root
    bpy.ops.object.mode_set(mode="OBJECT")
    return [info("root_added", f"Added the root bone {name!r}", joints=[name])]


def make_game_rig(
    armature: Object, placement: GroundPlacement, engine: GameEngine, format_name: str
) -> list[Note]:
    """Leave only the character, as plain bones under a root, at the origin and facing forward.

    No object of it is rotated or scaled in the file. It loses its actions, so bake afterwards.
    `placement` is where it stands now.
    """
    if matrices.mirrored(world_matrix(armature)):
        raise AnimaticaError(f"{armature.name!r} has a negative scale; apply that in Blender first")
    blank_playback(armature).apply(armature)
    view_layer().update()
    skeleton = rest_skeleton(armature)
    make_character_local(armature)
    for each in (armature, *skinned_meshes(armature)):  # other objects may share what is changed
        each.data = each.data and each.data.copy()
    armature_data(armature).animation_data_clear()
    armature.animation_data_clear()
    notes = _remove_controls(armature, skeleton)
    for bone in pose_bones(armature):
        bone.matrix_basis = Matrix()
    view_layer().update()
    notes += unlink_other_objects(armature)
    up, unit = (engine.fbx_up, engine.fbx_unit) if format_name == "fbx" else ("y", 1.0)
    # The FBX exporter turns the top object to the file's axes, so that one starts turned back.
    is_turned = format_name == "fbx" and up == "y"
    object_rotation = quat.about(X, np.pi / 2 if is_turned else 0.0)
    _apply_transforms(armature, placement, unit, matrices.compose(np.zeros(3), object_rotation))
    if namesake := bpy.data.objects.get(_ARMATURE_NAME):
        namesake.name += " other"
    armature.name = _ARMATURE_NAME
    return notes + add_root_bone(armature, up)


def _edit_bones(armature: Object) -> bpy.types.ArmatureEditBones:
    """Enter Edit Mode on just this armature."""
    if armature_data(armature).library:
        raise AnimaticaError(
            f"the bones of {armature.name!r} are linked; add the root in that file"
        )
    armature.hide_viewport = False
    armature.hide_set(False)
    select_alone(armature)
    bpy.ops.object.mode_set(mode="EDIT")
    return armature_data(armature).edit_bones


def _remove_controls(armature: Object, skeleton: Skeleton) -> list[Note]:
    """If constraints move the body, leave its `skeleton`, one root, and bones that hold meshes."""
    constrained = [bone for bone in pose_bones(armature) if bone.constraints]
    if not constrained:
        return []
    for pose_bone in constrained:
        for constraint in list(pose_bone.constraints):
            pose_bone.constraints.remove(constraint)
    meshes = character_meshes(armature)
    holders = {mesh.parent_bone for mesh in meshes}
    groups = {group.name for mesh in meshes for group in mesh.vertex_groups}
    bones = _edit_bones(armature)
    for bone in bones:
        bone.use_connect, bone.bbone_segments = False, 1
        bone.use_inherit_rotation, bone.inherit_scale = True, "FULL"
    for name in skeleton.names[1:]:  # first, since Blender refuses a parent that is still below
        bones[name].parent = None
    for name, parent in zip(skeleton.names[1:], skeleton.parents[1:], strict=True):
        bones[name].parent = bones[skeleton.names[parent]]
    kept = {
        *skeleton.names,
        *holders,
        *(b.name for b in bones if b.use_deform and b.name in groups),
    }
    controls = [bone.name for bone in bones if bone.name not in kept]
    for name in controls:
        bones.remove(bones[name])
    bpy.ops.object.mode_set(mode="OBJECT")
    text = f"An engine runs no constraints, so they and {count(len(controls), 'bone')} are left out"
    return [info("controls_left_out", text, joints=controls)]


def unlink_other_objects(armature: Object) -> list[Note]:
    """Take all but the character out of the scene. Returns a note if that has a visible mesh.

    An object that the character depends on still acts on it.
    """
    scene = current_scene()
    character = {armature, *character_meshes(armature), *armature.children_recursive}
    others = [each for each in scene.objects if each not in character]
    meshes = [each.name for each in others if each.type == "MESH" and each.visible_get()]
    for each in others:
        for collection in each.users_collection:
            if collection.library or collection.override_library:
                each.hide_viewport = True
            else:
                collection.objects.unlink(each)
    view_layer().update()
    if not meshes:
        return []
    return [warning("objects_left_out", f"Only the character is written, not {listed(meshes)}")]


def _apply_transforms(
    armature: Object, placement: GroundPlacement, unit: float, object_matrix: Floats
) -> None:
    """Move a resting character from its `placement` to the origin, in a scene of this `unit`.

    The armature object gets `object_matrix` (4, 4), and its bones and skins take up the rest.
    """
    scene = current_scene()
    to_clip = scene_to_clip(scene)
    scene.unit_settings.system, scene.unit_settings.scale_length = "METRIC", unit
    to_origin = matrices.invert(matrices.compose(placement.position, placement.rotation))
    change = matrices.invert(scene_to_clip(scene)) @ to_origin @ to_clip
    skins = skinned_meshes(armature)
    attached = [each for each in armature.children if each not in skins]
    places = {each: change @ world_matrix(each) for each in (armature, *skins, *attached)}

    to_object = matrices.invert(object_matrix)
    armature_data(armature).transform(Matrix((to_object @ places[armature]).tolist()))
    armature.constraints.clear()
    armature.parent, armature.matrix_world = None, Matrix(object_matrix.tolist())
    for skin in skins:
        to_armature = to_object @ places[skin]
        mesh_data(skin).transform(Matrix(to_armature.tolist()), shape_keys=True)
        if matrices.mirrored(to_armature):
            mesh_data(skin).flip_normals()
        skin.parent, skin.parent_type = armature, "OBJECT"
        skin.matrix_parent_inverse = skin.matrix_basis = Matrix()
    view_layer().update()
    for each in attached:
        each.matrix_world = Matrix(places[each].tolist())
    view_layer().update()
