"""The scene's clock: its rate, its remapping, and the frames that a rig's animation covers."""

import math
from typing import Any

import bpy
from bpy.types import Action, Object, Scene

from .playback import active_curves

LAST_FRAME = 1_048_574  # Blender's own limit


def scene_of(armature: Object) -> Scene:
    current: Any = bpy.context.scene
    scenes = armature.users_scene
    return current if current in scenes or not scenes else scenes[0]


def scene_rate(scene: Scene) -> float:
    """Frames per second. `fps_base` is a float32, whose noise is not part of the rate."""
    return scene.render.fps / float(f"{scene.render.fps_base:.7g}")


def time_scale(scene: Scene) -> float:
    """Action frames per scene frame: 1 unless Time Stretching is set."""
    return scene.render.frame_map_old / scene.render.frame_map_new


def default_range(armature: Object, action: Action | None = None) -> tuple[float, float]:
    """In scene frames: the range of `action`, else of the active one, else of the scene."""
    scene = scene_of(armature)
    animation: Any = armature.animation_data
    active = action is None
    if active and not active_curves(armature):
        return scene.frame_start, scene.frame_end
    keyed: Any = action or animation.action
    start, end = keyed.frame_range
    if active and animation.use_tweak_mode:
        start, end = sorted(
            animation.nla_tweak_strip_time_to_scene(frame) for frame in (start, end)
        )
    scale = time_scale(scene)
    if scale != 1.0:  # a slowed action that starts with the scene still starts there
        start = start if 0 <= start <= 1 else math.ceil(start / scale)
    return start, end / scale


def frame_count(start: float, end: float, step: float = 1.0) -> int:
    """How many samples `step` apart fit in an inclusive range whose ends are float32."""
    return math.floor((end - start) / step + 5e-3) + 1
