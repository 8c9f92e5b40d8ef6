"""The scene's frame rate and time stretching, and the frames that a rig's animation covers.

Keys lie on action frames. Those are the same as scene frames unless Time Stretching is set.
"""

import math

from bpy.types import Action, Object, Scene

from ..access import current_scene
from .playback import active_curves

LAST_FRAME = 1_048_574  # Blender's own limit
_FLOAT32_SLACK = 5e-3  # of a step: rounding must not cost a range its last sample


def scene_of(armature: Object) -> Scene:
    """The current scene, unless the object is only in others: then the first of those."""
    current, scenes = current_scene(), armature.users_scene
    return current if current in scenes or not scenes else scenes[0]


def current_frame() -> float:
    """The frame that the current scene is on, with its subframe."""
    scene = current_scene()
    return scene.frame_current + scene.frame_subframe


def scene_rate(scene: Scene) -> float:
    """Frames per second. `fps_base` is a float32, whose noise is not part of the rate."""
    return scene.render.fps / float(f"{scene.render.fps_base:.7g}")


def set_rate(scene: Scene, fps: float) -> None:
    """Set the scene's frames per second, which need not be a whole number."""
    scene.render.fps = max(round(fps), 1)
    scene.render.fps_base = scene.render.fps / fps


def time_scale(scene: Scene) -> float:
    """Action frames per scene frame: 1 unless Time Stretching is set."""
    return scene.render.frame_map_old / scene.render.frame_map_new


def default_range(armature: Object, action: Action | None = None) -> tuple[float, float]:
    """The first and last scene frame of `action`, else of the active action, else of the scene."""
    scene, animation = scene_of(armature), armature.animation_data
    if action:
        start, end = action.frame_range[:]
    elif animation and animation.action and active_curves(armature):
        start, end = animation.action.frame_range[:]
        if animation.use_tweak_mode:
            start, end = sorted(map(animation.nla_tweak_strip_time_to_scene, (start, end)))
    else:
        return scene.frame_start, scene.frame_end
    scale = time_scale(scene)
    # A slowed action that starts with the scene still starts there.
    if scale != 1.0 and not 0 <= start <= 1:
        start = math.ceil(start / scale)
    return start, end / scale


def preview_range_hides(first: float, last: float) -> bool:
    """Whether the current scene's preview range keeps any of these frames from being played."""
    scene = current_scene()
    is_inside = scene.frame_preview_start <= first and last <= scene.frame_preview_end
    return scene.use_preview_range and not is_inside


def frame_count(start: float, end: float, step: float = 1.0) -> int:
    """How many samples `step` apart fit in an inclusive range whose ends are float32."""
    return math.floor((end - start) / step + _FLOAT32_SLACK) + 1
