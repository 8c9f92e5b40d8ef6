"""A scene camera that matches the one that took a video, with that video behind it."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ..motion import matrices, quat
from ..motion.arrays import Floats
from ..video.plate import Plate
from . import compat
from .rig import scene_to_clip
from .scene.timeline import scene_rate
from .targets import GroundPlacement

_SENSOR = 36.0  # millimetres, along the side that the picture is fitted by
_PAN_KEY_TIME = 0.25  # seconds between keys, which is how often a pan is measured


def add_camera(plate: Plate, placement: GroundPlacement, scene: Scene, first_frame: int) -> Object:
    """Add a camera whose frame holds the whole picture, and which pans as the video does."""
    seen, name = plate.camera, f"{plate.video.stem} camera"
    data = bpy.data.cameras.new(name)
    camera = bpy.data.objects.new(name, data)
    scene.collection.objects.link(camera)
    position = quat.rotate(placement.rotation, seen.position) + placement.position
    in_clip = matrices.compose(position, quat.mul(placement.rotation, seen.rotation), np.ones(3))
    in_scene = matrices.invert(scene_to_clip(scene)) @ in_clip
    in_scene[:3, :3] /= matrices.scales(in_scene)
    camera.matrix_world = in_scene.T.tolist()
    data.clip_end /= scene.unit_settings.scale_length

    render = scene.render
    frame_aspect = (render.resolution_x * render.pixel_aspect_x) / (
        render.resolution_y * render.pixel_aspect_y
    )
    is_wider = seen.size[0] / seen.size[1] >= frame_aspect
    fitted_side = seen.size[0 if is_wider else 1]
    data.sensor_fit = "HORIZONTAL" if is_wider else "VERTICAL"
    data.sensor_width = data.sensor_height = _SENSOR
    data.lens = seen.focal * _SENSOR / fitted_side
    if np.abs(plate.pan).max() >= 1:
        keyed = sorted(
            {
                *range(0, len(plate.pan), max(round(_PAN_KEY_TIME * plate.fps), 1)),
                len(plate.pan) - 1,
            }
        )
        frames, shifts = (
            first_frame + plate.frames_at(scene_rate(scene))[keyed],
            plate.pan[keyed] / fitted_side,
        )
        _key_linearly(data, "shift_x", frames, -shifts[:, 0])
        _key_linearly(data, "shift_y", frames, shifts[:, 1])
    return camera


def show_footage(camera: Object, plate: Plate, scene: Scene, first_frame: int) -> None:
    """Put the video behind a camera's view, in step with a take from this scene frame on.

    Blender plays one frame of a video on each frame of the scene, whatever their rates. So the
    video's offset is keyed, and the scene keeps its rate.
    """
    data: Any = camera.data
    background = data.background_images.new()
    background.image = bpy.data.images.load(str(plate.video), check_existing=True)
    background.alpha, background.frame_method, data.show_background_images = 1.0, "FIT", True
    elapsed = np.arange(round(plate.frames_at(scene_rate(scene))[-1]) + 1.0)
    user = background.image_user
    user.frame_start, user.frame_duration = first_frame, len(elapsed)
    user.use_auto_refresh = True
    video_frames = (plate.start_s + elapsed / scene_rate(scene)) * plate.video_fps
    offsets = np.round(video_frames) - elapsed
    keyed = len(offsets) if np.ptp(offsets) else 1
    path = "background_images[0].image_user.frame_offset"
    _key_linearly(data, path, first_frame + elapsed[:keyed], offsets[:keyed])


def _key_linearly(data: Any, path: str, frames: Floats, values: Floats) -> None:
    """Animate a property of a camera's data along straight lines between these keys."""
    data.keyframe_insert(path, frame=frames[0])
    curve = next(c for c in compat.all_curves(data.animation_data.action) if c.data_path == path)
    curve.keyframe_points.add(len(frames) - 1)
    for key, frame, value in zip(curve.keyframe_points, frames, values, strict=True):
        key.co, key.interpolation = (frame, value), "LINEAR"
    curve.update()
