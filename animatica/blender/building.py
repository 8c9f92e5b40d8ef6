"""A new, clean armature for a skeleton."""

from typing import Any

import bpy
from bpy.types import Object
from mathutils import Vector

from ..body.bones import tails_of
from ..motion import Clip, Skeleton, matrices
from ..progress import Progress
from .baking import Baked, bake_take
from .playback import Playback, unanimated_values
from .rest_pose import rest_scale_values
from .rig import scene_to_clip
from .values import bone_in
from .zero_scale import zero_scales

_LONGEST_NAME = 63  # bytes


def add_armature(skeleton: Skeleton, name: str) -> tuple[Object, Skeleton]:
    """An armature in the current scene, made active. Also the skeleton under its bones' names."""
    context = bpy.context
    if context.object and context.object.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    data: Any = bpy.data.armatures.new(name)
    armature = bpy.data.objects.new(name, data)
    visible = context.view_layer.active_layer_collection.is_visible
    (context.collection if visible else context.scene.collection).objects.link(armature)
    for other in context.selected_objects:
        other.select_set(False)
    armature.select_set(True)
    context.view_layer.objects.active = armature

    to_scene = matrices.invert(scene_to_clip(context.scene))
    heads, tails = (
        matrices.apply(to_scene, ends) for ends in (skeleton.rest_positions, tails_of(skeleton))
    )
    bpy.ops.object.mode_set(mode="EDIT")
    bones: list[Any] = []
    for joint, parent in enumerate(skeleton.parents):
        bone = data.edit_bones.new(
            skeleton.names[joint].encode()[:_LONGEST_NAME].decode(errors="ignore")
        )
        bone.head, bone.tail = heads[joint], tails[joint]
        bone.parent = bones[parent] if parent >= 0 else None
        upright = abs(bone.vector.normalized().z) > 0.7
        bone.align_roll(Vector((0, -1, 0) if upright else (0, 0, 1)))
        bones.append(bone)
    names = [bone.name for bone in bones]
    bpy.ops.object.mode_set(mode="OBJECT")
    return armature, Skeleton(names, skeleton.parents, skeleton.offsets)


def add_clip(clip: Clip, name: str, start: float | None = None) -> Object:
    """A new armature that plays the clip."""
    armature, skeleton = add_armature(clip.skeleton, name)
    add_action(clip.replace(skeleton=skeleton, resting=frozenset()), armature, start)
    return armature


def add_action(clip: Clip, armature: Object, start: float | None, travel: str = "hips") -> Baked:
    """The clip as an action of its own, with nothing of the one that plays now."""
    values = unanimated_values(armature) | rest_scale_values(armature)
    # The old action may make the object grow from nothing.
    values |= {path: size for path, size in zero_scales(armature)[0].items() if not bone_in(path)}
    blank = Playback(None, values=values)
    return bake_take(clip, armature, start, travel, clip.name or armature.name, Progress(), blank)
