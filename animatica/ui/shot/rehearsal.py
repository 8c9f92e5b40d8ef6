"""The rehearsal: the shot's blocking, kept up to date as the user drags, with nothing baked.

Drawing only calls `current`, which compares the scene with what was last planned. A timer does the
work. The references are sampled once, for their pace, so that a drag costs only the planning.
"""

import time
import traceback
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np
from bpy.app.handlers import persistent
from bpy.types import Action, Object, PropertyGroup

from ...blender.access import current_scene, read_array
from ...blender.scene.playback import active_curves
from ...blender.scene.preview import has_preview, own_action
from ...blender.scene.timeline import scene_rate
from ...errors import AnimaticaError
from ...progress import Progress, Steps, run_to_end
from ...shots.shot import Shot
from ...synthesis.blocking.planner import Blocking
from .. import jobs
from ..lookup import chosen_armature, required_armature, scene_armatures, settings_of, waiting_take
from ..rig_handle import RigHandle
from ..typed_bpy import window_manager
from . import builder
from .directing import is_directed, loops_along_path
from .settings import segment_boundaries

_STEP_INTERVAL, _BUSY_INTERVAL = 0.005, 0.2  # seconds: while it works, and while it must wait
# The settings that choose the motion of a shot without segments:
_REFERENCE_FIELDS = ("source", "action", "use_range", "frame_start", "frame_end", "root", "bones")
_BEZIER_FIELDS = ("co", "handle_left", "handle_right")


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """A `shot` that begins on scene frame `first`, with its `blocking`, or why there is none.

    The scene has been like this `since` that time, by `time.monotonic`.
    """

    shot: Shot | None = None
    blocking: Blocking | None = None
    first: int = 0
    error: str = ""
    since: float = 0.0


class _State:
    """What has been sampled and planned, each with the signature of the scene that it is for."""

    def __init__(self) -> None:
        self.clips: builder.ClipCache = {}
        self.undirected: builder.SceneShot | str | None = None
        self.rehearsal: Rehearsal | None = None
        self.clips_for: object = None
        self.sampled_for: object = None
        self.planned_for: object = None
        self.sampling: Steps[None] | None = None
        self.changed = 0.0  # when the scene was last found to differ from the plan


_state = _State()


def current() -> Rehearsal | None:
    """The latest rehearsal, if the shot is directed. If the scene has changed, another follows."""
    if not _is_wanted():
        return None
    is_stale = _state.planned_for != (_motion_signature(), _direction_signature())
    if is_stale and not bpy.app.timers.is_registered(_on_timer):
        # A change that is first seen during a job was made before it.
        _state.changed = jobs.last_started if jobs.current else time.monotonic()
        if bpy.app.background:  # there are no timers
            return replan()
        bpy.app.timers.register(_on_timer)
    return _state.rehearsal


def replan() -> Rehearsal:
    """Plan now, after sampling whatever has not been."""
    if _state.sampled_for != _motion_signature():
        run_to_end(_sample())
    settings, built = settings_of(bpy.context), _state.undirected
    rehearsal = Rehearsal(error=built if isinstance(built, str) else "")
    if isinstance(built, builder.SceneShot):
        try:
            built = replace(built, shot=builder.with_panel_lengths(built.shot, settings))
            shot = built.directed_by(replace(built.director(), is_quick=True)).shot
            rehearsal = Rehearsal(shot, shot.blocking(), built.first, since=_state.changed)
        except Exception as error:
            rehearsal = Rehearsal(error=_message(error))
    _state.rehearsal, _state.planned_for = rehearsal, (_state.sampled_for, _direction_signature())
    return rehearsal


def _message(error: Exception) -> str:
    """An error as text, which keeps no Blender data alive. A fault of ours is printed too.

    If that were raised instead, every redraw would try again.
    """
    if isinstance(error, AnimaticaError):
        return str(error)
    traceback.print_exception(error)
    return f"unexpected {type(error).__name__}: {error}"


@persistent
def forget(*_: object) -> None:
    """Drop all that was sampled and planned, so that the next `current` starts afresh."""
    global _state
    stop_sampling()
    _state = _State()


@persistent
def stop_sampling(*_: object) -> None:
    if _state.sampling:
        _state.sampling.close()
    _state.sampling = None


def _is_wanted() -> bool:
    shot = settings_of(bpy.context).shot
    return shot.show_plan and is_directed(shot) and chosen_armature(bpy.context) is not None


def _sample() -> Steps[None]:
    """Build the shot without its directions, or note the error that this gives."""
    signature = _motion_signature()
    if _state.clips_for != _rig_signature():
        _state.clips, _state.clips_for = {}, _rig_signature()
    try:
        rig = RigHandle.whole(bpy.context, required_armature(bpy.context))
        built = yield from builder.undirected_shot(rig, True, Progress(), _state.clips)
        _state.undirected = built
    except Exception as error:
        _state.undirected = _message(error)
    _state.sampled_for = signature


def _on_timer() -> float | None:
    """Sample a step further, or plan. Returns the seconds until the next call, if one is needed."""
    if not _is_wanted() or jobs.current:
        stop_sampling()
        return _BUSY_INTERVAL if jobs.current else None
    if _state.sampled_for == _motion_signature():
        replan()
        for window in window_manager().windows:
            for area in window.screen.areas:
                area.tag_redraw()
        return None
    if has_preview() or jobs.user_is_dragging():
        return _BUSY_INTERVAL
    steps, _state.sampling = _state.sampling or _sample(), None
    if next(steps, True) is None:
        _state.sampling = steps
    return _STEP_INTERVAL


def _rig_signature() -> object:
    """A value that changes when any reference would come out differently on the character."""
    settings, scene = settings_of(bpy.context), current_scene()
    return (
        [scene.session_uid, scene_rate(scene), scene.unit_settings.scale_length],
        _value(required_armature(bpy.context)),
        [_value(_reference_action(each)) for each in scene_armatures()],
        [_value(getattr(settings, field), placed=False) for field in _REFERENCE_FIELDS],
    )


def _motion_signature() -> object:
    """A value that changes when the shot must be built again, before its directions are added."""
    settings = settings_of(bpy.context)
    shot = settings.shot
    matches_end = shot.match_end or shot.match_ends
    return (
        _rig_signature(),
        [shot.frame_start, shot.match_start, matches_end, settings.use_length, loops_along_path()],
        matches_end and (settings.length, segment_boundaries(shot)[-1]),
        [_fields(segment, ("length", "curve", "label"), False) for segment in shot.segments],
    )


def _reference_action(armature: Object) -> Action | None:
    """The action that a rig plays, under any preview or waiting take."""
    waiting = waiting_take(bpy.context, armature)
    return waiting.previous if waiting else own_action(armature)


def _direction_signature() -> object:
    """A value that changes with any of the shot's settings, or when one of its objects moves."""
    settings = settings_of(bpy.context)
    return settings.use_length, settings.length, _fields(settings.shot, ("active",), True)


def _fields(group: PropertyGroup, left_out: tuple[str, ...], placed: bool) -> list[object]:
    names = [name for name in type(group).__annotations__ if name not in left_out]
    return [_value(getattr(group, name), placed) for name in names]


def _value(value: Any, placed: bool = True) -> object:
    """A setting as plain data. If `placed`, an object has its transform and a curve its points."""
    if isinstance(value, bpy.types.bpy_prop_collection):
        return [_fields(item, (), placed) for item in value]
    if isinstance(value, bpy.types.Collection):
        return [_value(each, placed) for each in value.all_objects]
    if isinstance(value, Object) and placed:
        # An animated object is left out, or every frame of playback would plan anew.
        matrix = value.matrix_basis if value.constraints else value.matrix_world
        placement = None if _is_keyed(value) else np.array(matrix).tobytes()
        return value.session_uid, len(value.users_collection), placement, _shape(value)
    return value.session_uid if isinstance(value, bpy.types.ID) else value


def _is_keyed(source: Object) -> bool:
    """Whether an object's own transform has keys. Those of a rig's bones do not count."""
    paths = (curve.data_path for curve in active_curves(source))
    return any(path.startswith(("location", "rotation_")) for path in paths)


def _shape(source: Object) -> object:
    if source.type == "MESH":
        return source.dimensions[:]
    splines: Any = source.data.splines if isinstance(source.data, bpy.types.Curve) else ()
    return [
        (
            read_array(spline.points, "co", 4).tobytes(),
            [read_array(spline.bezier_points, name, 3).tobytes() for name in _BEZIER_FIELDS],
            spline.use_cyclic_u,
        )
        for spline in splines
    ]


_HANDLERS = (("load_pre", forget), ("undo_pre", stop_sampling), ("redo_pre", stop_sampling))


def register() -> None:
    for event, handler in _HANDLERS:
        getattr(bpy.app.handlers, event).append(handler)


def unregister() -> None:
    forget()
    if bpy.app.timers.is_registered(_on_timer):
        bpy.app.timers.unregister(_on_timer)
    for event, handler in _HANDLERS:
        getattr(bpy.app.handlers, event).remove(handler)
