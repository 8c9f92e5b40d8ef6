"""Draws the rehearsal in 3D viewports, and the segments as coloured blocks over timelines."""

from functools import lru_cache
from itertools import pairwise
from typing import Any

import blf
import bpy
import gpu
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d
from gpu_extras.batch import batch_for_shader

from ...blender.access import current_scene
from ...blender.rig import scene_to_clip
from ...motion import matrices
from ...motion.arrays import Floats
from ...notes import Note
from .. import jobs
from ..lookup import settings_of
from ..typed_bpy import user_preferences
from . import rehearsal
from .settings import segment_boundaries, segment_colour_tag, segment_label
from .sketch import Colour, Label, Stroke, sketch

# In pixels, at a resolution scale of 1:
_FONT_SIZE, _BLOCK_HEIGHT, _RULER_HEIGHT, _TEXT_MARGIN = 12, 18, 24, 5
_BLOCK_OPACITY, _SELECTED_OPACITY, _HIDDEN_OPACITY = 0.7, 0.95, 0.2
_handles: list[tuple[Any, object]] = []


def segment_colour(number: int, opacity: float = 1.0) -> Colour:
    """A segment's colour, counted from 0: the theme's for its icon in the list."""
    colour = user_preferences().themes[0].collection_color[segment_colour_tag(number) - 1].color
    return colour.r, colour.g, colour.b, opacity


def shapes() -> list[Stroke | Label]:
    """What the viewport shows now, in the scene's space. A take's misses replace the plan's."""
    planned, report = rehearsal.current(), jobs.last_report
    if planned is None or planned.shot is None:
        return []
    is_ours = report and jobs.panel == "send" and jobs.last_started >= planned.since
    return _shapes(planned, tuple(report.notes) if report and is_ours else ())


@lru_cache(maxsize=1)
def _shapes(planned: rehearsal.Rehearsal, take_notes: tuple[Note, ...]) -> list[Stroke | Label]:
    assert planned.shot
    assert planned.blocking
    missed = [note.shifted(-planned.first) for note in take_notes if note.level == "miss"]
    notes = missed or planned.blocking.notes
    count = max(len(settings_of(bpy.context).shot.segments), 1)
    colours = [segment_colour(number) for number in range(count)]
    to_scene = np.linalg.inv(scene_to_clip(current_scene()))
    return [
        Stroke(matrices.apply(to_scene, each.lines), each.colour, each.width)
        if isinstance(each, Stroke)
        else Label(matrices.apply(to_scene, each.position), each.text, each.colour)
        for each in sketch(planned.shot, planned.blocking, planned.first, colours, notes)
    ]


def _shows_overlays() -> bool:
    space: Any = bpy.context.space_data
    return bool(space.overlay.show_overlays)


def _draw_strokes() -> None:
    strokes = [each for each in shapes() if isinstance(each, Stroke)] if _shows_overlays() else []
    if not strokes:
        return
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    gpu.state.blend_set("ALPHA")
    # What an object hides is drawn faintly, so that a path behind a table is not taken to cross it.
    passes: Any = (("NONE", _HIDDEN_OPACITY), ("LESS_EQUAL", 1.0))
    for depth_test, opacity in passes:
        gpu.state.depth_test_set(depth_test)
        for stroke in (each for each in strokes if len(each.lines)):
            shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
            shader.uniform_float("lineWidth", stroke.width * _scale())
            colour = (*stroke.colour[:3], stroke.colour[3] * opacity)
            _draw(shader, "LINES", stroke.lines.reshape(-1, 3), colour)
    gpu.state.depth_test_set("NONE")
    gpu.state.blend_set("NONE")


def _draw_labels() -> None:
    context: Any = bpy.context
    for label in shapes() if _shows_overlays() else ():
        if isinstance(label, Label):
            place = location_3d_to_region_2d(
                context.region, context.region_data, label.position.tolist()
            )
            if place:
                _draw_text(label.text, place.x, place.y, label.colour)


def _draw_blocks() -> None:
    """Draw a block for each segment under a timeline's ruler, with its label."""
    region: Any = bpy.context.region
    shot, scale = settings_of(bpy.context).shot, _scale()
    if not (shot.segments and shot.show_plan):
        return
    top = region.height - _RULER_HEIGHT * scale
    bottom = top - _BLOCK_HEIGHT * scale
    edges = [
        region.view2d.view_to_region(frame, 0, clip=False)[0] for frame in segment_boundaries(shot)
    ]
    for number, (segment, (left, right)) in enumerate(
        zip(shot.segments, pairwise(edges), strict=True)
    ):
        opacity = _SELECTED_OPACITY if number == shot.active else _BLOCK_OPACITY
        corners = np.array([(x, y, 0) for x in (left, right - 1) for y in (bottom, top)])
        gpu.state.blend_set("ALPHA")
        _draw(
            gpu.shader.from_builtin("UNIFORM_COLOR"),
            "TRI_STRIP",
            corners,
            segment_colour(number, opacity),
        )
        text, x = f"{number + 1} {segment_label(segment)}", max(left, 0) + _TEXT_MARGIN * scale
        blf.size(0, _FONT_SIZE * scale)
        while text and x + blf.dimensions(0, text)[0] > right:
            text = text[:-1]
        _draw_text(text, x, bottom + _TEXT_MARGIN * scale, (1.0, 1.0, 1.0, 1.0))
    gpu.state.blend_set("NONE")


def _draw(shader: Any, kind: Any, points: Floats, colour: Colour) -> None:
    shader.uniform_float("color", colour)
    batch_for_shader(shader, kind, {"pos": points.tolist()}).draw(shader)


def _draw_text(text: str, x: float, y: float, colour: Colour) -> None:
    blf.size(0, _FONT_SIZE * _scale())
    blf.enable(0, blf.SHADOW)
    blf.shadow(0, 3, 0.0, 0.0, 0.0, 1.0)
    blf.color(0, *colour)
    blf.position(0, x, y, 0)
    blf.draw(0, text)
    blf.disable(0, blf.SHADOW)


def _scale() -> float:
    return user_preferences().system.ui_scale or 1.0


def register() -> None:
    types: Any = bpy.types
    for space, draw, stage in (
        (types.SpaceView3D, _draw_strokes, "POST_VIEW"),
        (types.SpaceView3D, _draw_labels, "POST_PIXEL"),
        (types.SpaceDopeSheetEditor, _draw_blocks, "POST_PIXEL"),
    ):
        _handles.append((space, space.draw_handler_add(draw, (), "WINDOW", stage)))


def unregister() -> None:
    _shapes.cache_clear()
    while _handles:
        space, handle = _handles.pop()
        space.draw_handler_remove(handle, "WINDOW")
