"""Starts Blender's playback for a preview, and ends previews before they can get in the way."""

import bpy
from bpy.app.handlers import persistent

from ..blender.access import current_scene
from ..blender.scene.preview import end_previews

_started_playback = False


def start_playback() -> None:
    """Play the scene from its start, unless it is playing already or there is no window."""
    global _started_playback
    screen = bpy.context.screen
    if not bpy.app.background and screen and not screen.is_animation_playing:
        current_scene().frame_set(current_scene().frame_start)
        bpy.ops.screen.animation_play()
        _started_playback = True


@persistent
def end(*_: object) -> None:
    """End every preview, and the playback that one has started."""
    global _started_playback
    screen = bpy.context.screen
    if _started_playback and screen and screen.is_animation_playing:
        bpy.ops.screen.animation_cancel(restore_frame=False)
    _started_playback = False
    end_previews()


# An undo step or an automatic save may hold a preview, so one also ends after those are read.
_EVENTS = ("save_pre", "load_pre", "load_post", "undo_pre", "undo_post", "redo_pre", "redo_post")


def register() -> None:
    """Have saving, loading, undo and redo end a preview."""
    for event in _EVENTS:
        getattr(bpy.app.handlers, event).append(end)


def unregister() -> None:
    """End any preview, and remove the handlers that `register` added."""
    end()
    for event in _EVENTS:
        getattr(bpy.app.handlers, event).remove(end)
