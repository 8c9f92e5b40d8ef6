"""Motion to bake onto a rig, and measures of the result as Blender plays it."""

import bpy
import numpy as np

from animatica.blender.targets import TargetRig
from animatica.synthesis import example_walk

from . import rigs, viewport


def fitted_to(rig, clip=None, seconds=2):
    """A clip, by default the example walk, retargeted onto an armature."""
    return TargetRig.of(rig, {}).receive(clip or example_walk(30, seconds))


def heads(rig, frames, names):
    """The world positions (frames, bones, 3) of these bones' heads, Y up and in metres."""
    return viewport.bone_matrices(rig, frames, list(names))[..., :3, 3]


def farthest(a, b):
    """The greatest distance between two arrays of points, in millimetres."""
    return 1000 * float(np.linalg.norm(a - b, axis=-1).max())


def key_count(action):
    return sum(len(curve.keyframe_points) for curve in rigs.curves(action))


def switch_curves(action):
    """The curves of Rigify's IK/FK switches, on which 0 is IK and 1 is FK."""
    return [curve for curve in rigs.curves(action) if "IK_FK" in curve.data_path]


def flip_switches(action):
    """Switch each of Rigify's limbs from FK to IK, or from IK to FK."""
    for curve in switch_curves(action):
        for point in curve.keyframe_points:
            point.co.y = 1 - point.co.y
        curve.update()
    action.update_tag()


def set_poles(rig, on):
    """Switch all of Rigify's pole targets on or off."""
    for bone in rig.pose.bones:
        if "pole_vector" in bone:
            bone["pole_vector"] = on
    rig.update_tag()
    bpy.context.view_layer.update()


def stances(points, limit=0.001, shortest=5):
    """The runs of frames, as slices, over which a point (T, 3) moves less than `limit` a frame."""
    still = np.linalg.norm(np.diff(points, axis=0), axis=1) < limit
    edges = np.flatnonzero(np.diff(still, prepend=False, append=False)).reshape(-1, 2)
    return [slice(start, end + 1) for start, end in edges if end - start >= shortest]
