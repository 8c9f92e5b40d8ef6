"""Changes a scratch scene's frame rate without changing how fast anything moves."""

import bpy
import numpy as np
from bpy.types import FCurve, Scene

from .. import compat
from ..access import nla_tracks, read_array
from .timeline import scene_rate, set_rate


def change_scene_rate(scene: Scene, fps: float) -> float:
    """Set the rate, and move all keys and strips to the same times at that rate.

    Returns how many new frames there are for each old one.
    """
    ratio = fps / scene_rate(scene)
    set_rate(scene, fps)
    for action in bpy.data.actions:
        for curve in compat.all_curves(action):
            _scale_frames(curve, ratio)
        for marker in action.pose_markers:
            marker.frame = round(marker.frame * ratio)
        if action.use_frame_range:
            action.frame_range = [frame * ratio for frame in action.frame_range[:]]
    players = (*scene.objects, *bpy.data.shape_keys)
    for track in (track for each in players for track in nla_tracks(each)):
        # Blender keeps strips from overlapping, so each moves only into room that is free.
        for strip in list(track.strips)[:: -1 if ratio > 1 else 1]:
            start, end = strip.frame_start * ratio, strip.frame_end * ratio
            strip.action_frame_start, strip.action_frame_end = (
                strip.action_frame_start * ratio,
                strip.action_frame_end * ratio,
            )
            strip.frame_start_raw, strip.frame_end_raw = start, end
            strip.blend_in, strip.blend_out = strip.blend_in * ratio, strip.blend_out * ratio
    scene.frame_start, scene.frame_end = (
        round(frame * ratio) for frame in (scene.frame_start, scene.frame_end)
    )
    return ratio


def _scale_frames(curve: FCurve, ratio: float) -> None:
    """Multiply the frame of each of a curve's keys and handles."""
    for name in ("co", "handle_left", "handle_right"):
        points = read_array(curve.keyframe_points, name, 2).astype(float)
        points[:, 0] = np.round(points[:, 0] * ratio, 3)  # so that whole frames are exact
        curve.keyframe_points.foreach_set(name, points.ravel())
    curve.update()
