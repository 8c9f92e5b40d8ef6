"""Renders a scratch scene's characters over a chequered floor, as a video's camera sees them."""

import math
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Scene

from ..motion import matrices
from ..progress import Progress
from ..video.plate import Plate
from . import compat
from .access import mesh_data
from .footage_camera import add_camera
from .rig import scene_to_clip
from .scene.timeline import scene_rate
from .targets import GroundPlacement

_FLOOR_SQUARES = 40  # of a metre, along each side
_FLOOR_COLOURS = (0.3, 0.31, 0.33, 1.0), (0.36, 0.37, 0.39, 1.0)
_SKY = 0.12, 0.13, 0.15


def render_frames(
    plate: Plate, placement: GroundPlacement, scene: Scene, folder: Path, progress: Progress
) -> None:
    """Write a numbered PNG for each of the plate's frames, of takes that start with the scene."""
    _use_workbench(scene, plate.shown_size)
    _add_floor(scene, placement)
    scene.timeline_markers.clear()  # they could switch to another camera
    scene.camera = add_camera(plate, placement, scene, scene.frame_start)
    frames = scene.frame_start + plate.frames_at(scene_rate(scene))
    for number, frame in enumerate(frames):
        progress.report(number / len(frames), "Rendering the showcase")
        scene.frame_set(math.floor(frame), subframe=frame % 1)
        scene.render.filepath = str(folder / f"{number:06d}.png")
        bpy.ops.render.render(write_still=True, scene=scene.name)


def _use_workbench(scene: Any, size: tuple[int, int]) -> None:
    """Choose the quickest renderer that shows textures, and turn off whatever a file adds to it."""
    render = scene.render
    render.engine, scene.display.render_aa = "BLENDER_WORKBENCH", "FXAA"
    render.resolution_x, render.resolution_y, render.resolution_percentage = *size, 100
    render.pixel_aspect_x = render.pixel_aspect_y = 1
    render.use_border = render.use_compositing = render.use_sequencer = False
    render.film_transparent = render.use_stamp = False
    compat.choose_png(render.image_settings)
    scene.display.shading.light, scene.display.shading.color_type = "STUDIO", "TEXTURE"
    scene.view_settings.view_transform, scene.view_settings.exposure = "Standard", 1.0
    scene.world = bpy.data.worlds.new("Showcase")
    scene.world.color = _SKY


def _add_floor(scene: Scene, placement: GroundPlacement) -> None:
    """Add a chequered floor under the rig, against which sliding feet show."""
    side = _FLOOR_SQUARES + 1
    x, z = np.mgrid[:side, :side].reshape(2, -1) - _FLOOR_SQUARES / 2
    corners = np.column_stack([x, np.zeros(len(x)), z]) + placement.position
    squares = np.mgrid[:_FLOOR_SQUARES, :_FLOOR_SQUARES].reshape(2, -1).T
    faces = (squares @ (side, 1))[:, None] + (0, 1, side + 1, side)
    floor = bpy.data.objects.new("Floor", bpy.data.meshes.new("Floor"))
    mesh, to_scene = mesh_data(floor), matrices.invert(scene_to_clip(scene))
    mesh.from_pydata(matrices.apply(to_scene, corners).tolist(), [], faces.tolist())
    for colour in _FLOOR_COLOURS:
        material: Any = bpy.data.materials.new("Floor")
        material.diffuse_color = colour
        mesh.materials.append(material)
    mesh.polygons.foreach_set("material_index", (squares.sum(axis=1) % 2).tolist())
    scene.collection.objects.link(floor)
