"""An independent check: what Blender shows, measured with `mathutils` and none of our maths."""

import json
import math

import bpy
import numpy as np
from mathutils import Matrix, Quaternion, Vector

from animatica.formats import reference

_TO_Y_UP = Matrix(((1, 0, 0, 0), (0, 0, 1, 0), (0, -1, 0, 0), (0, 0, 0, 1)))


def bone_matrices(armature, frames, names=None):
    """World matrices (Y up, metres) as an array (frames, bones, 4, 4), by playing the scene."""
    scene = bpy.context.scene
    to_clip = Matrix.Scale(scene.unit_settings.scale_length, 4) @ _TO_Y_UP
    found = []
    for frame in frames:
        frame = round(frame, 4)
        scene.frame_set(math.floor(frame), subframe=frame % 1)
        evaluated = armature.evaluated_get(bpy.context.evaluated_depsgraph_get())
        world, bones = to_clip @ evaluated.matrix_world, evaluated.pose.bones
        found.append([world @ bones[name].matrix for name in names or bones.keys()])
    return np.array(found)


def _forward_kinematics(segment):
    """For each frame of a reference, each joint's world position and rotation, by name."""
    for row, root in zip(segment["rotations"], segment["root_positions"], strict=True):
        local, pose = dict(zip(segment["joint_names"], row, strict=True)), {}
        for joint in segment["skeleton"]["joints"]:
            x, y, z, w = local.get(joint["name"], (0, 0, 0, 1))
            rotation = Quaternion((w, x, y, z)).normalized()
            if joint["parent"] is None:
                pose[joint["name"]] = (Vector(root), rotation)
            else:
                position, parent_rotation = pose[joint["parent"]]
                pose[joint["name"]] = (
                    position + parent_rotation @ Vector(joint["rest_translation"]),
                    parent_rotation @ rotation,
                )
        yield pose


def error(armature, motion, start=1):
    """The worst (mm, degrees) between a clip or a parsed reference and the viewport."""
    if not isinstance(motion, dict):
        decimals = reference.decimals_for(motion.skeleton)
        motion = json.loads(reference.encode(motion, len(motion), decimals))
    render, names = bpy.context.scene.render, motion["joint_names"]
    step = render.fps / render.fps_base / motion["fps"]
    world = bone_matrices(
        armature, [start + t * step for t in range(len(motion["rotations"]))], names
    )
    poses = list(_forward_kinematics(motion))
    positions = np.array([[pose[name][0] for name in names] for pose in poses])
    rotations = np.array([[pose[name][1].to_matrix() for name in names] for pose in poses])
    left, _, right = np.linalg.svd(world[..., :3, :3])
    rest_orientations = rotations.swapaxes(-1, -2) @ left @ right  # must be the same on every frame
    chord = np.linalg.norm(rest_orientations - rest_orientations[0], axis=(-1, -2)).max()
    degrees = math.degrees(2 * math.asin(min(chord / math.sqrt(8), 1)))
    return 1000 * float(np.linalg.norm(world[..., :3, 3] - positions, axis=-1).max()), degrees


def assert_exact(armature, motion, start=1):
    """Asserts that a clip or a parsed reference is within 1 mm and 0.1° of the viewport."""
    millimetres, degrees = error(armature, motion, start)
    assert millimetres < 1
    assert degrees < 0.1


def state(armature):
    """Everything about a scene that sampling, or a failed or discarded bake, must leave alone."""
    scene, animation = bpy.context.scene, armature.animation_data
    return {
        "frame": (scene.frame_current, scene.frame_subframe),
        "mode": armature.mode,
        "selected": (bpy.context.view_layer.objects.active, armature.select_get()),
        "hidden": (armature.hide_viewport, armature.data.pose_position),
        "blocks": [
            sorted(getattr(bpy.data, kind).keys())
            for kind in ("objects", "scenes", "meshes", "actions")
        ],
        "animation": animation
        and (
            animation.action,
            animation.use_tweak_mode,
            animation.use_nla,
            animation.action_influence,
            animation.action_blend_type,
            animation.action_extrapolation,
            [(track.mute, track.is_solo) for track in animation.nla_tracks],
        ),
        "pose": np.round([bone.matrix_basis for bone in armature.pose.bones], 5).tolist(),
        "object": np.round(armature.matrix_basis, 5).tolist(),
    }
