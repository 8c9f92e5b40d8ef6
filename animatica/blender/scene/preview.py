"""Previews: an action that a rig plays for now, and that leaves nothing behind when it ends.

All that is needed to put the rig back is stored on that action. So a preview that an undo or an
automatic save brings back can be ended like any other.
"""

from contextlib import suppress

import bpy
from bpy.types import Action, Object

from ...errors import AnimaticaError
from ..access import current_scene
from .playback import assigned_action, object_curves
from .state import SavedPlayback
from .timeline import current_frame

_PLAYBACK = "animatica_preview"  # how the rig played before, as JSON
_PREVIOUS = "animatica_preview_over"  # the action that it played, which this pointer keeps in use


def make_preview(action: Action, before: SavedPlayback) -> None:
    """Make a new action that a rig has begun to play a preview, which repeats on every frame."""
    action[_PLAYBACK] = before.to_json()
    if before.action:
        action[_PREVIOUS] = before.action
    for curve in object_curves(action):
        if not curve.modifiers:
            curve.modifiers.new("CYCLES")


def is_previewing(armature: Object) -> bool:
    """Whether the rig's active action is a preview."""
    return _is_preview(assigned_action(armature))


def own_action(armature: Object) -> Action | None:
    """The rig's active action, or during a preview the one that it will go back to."""
    action = assigned_action(armature)
    return action.get(_PREVIOUS) if action and _is_preview(action) else action


def end_previews() -> None:
    """Put each previewing rig back, on the frame where its preview began, and delete the previews.

    One that the user has put to use, such as in an NLA strip, stays as an ordinary action.
    """
    previews = [each for each in bpy.data.actions if _is_preview(each) and not each.library]
    for preview in previews:
        for owner in [each for each in bpy.data.objects if assigned_action(each) == preview]:
            with suppress(AnimaticaError, TypeError, ValueError):  # the user may edit the text
                _restore(owner, SavedPlayback.from_json(own_action(owner), preview[_PLAYBACK]))
        for name in {_PLAYBACK, _PREVIOUS}.intersection(preview.keys()):
            del preview[name]
        if not preview.users:
            bpy.data.actions.remove(preview)


def _is_preview(action: Action | None) -> bool:
    return bool(action and action.get(_PLAYBACK))


def _restore(owner: Object, before: SavedPlayback) -> None:
    """Play what was saved, on its frame: only there do the unkeyed changes return."""
    is_shown = current_scene() in owner.users_scene
    if is_shown and before.frame is not None and before.frame != current_frame():
        frame, subframe = divmod(before.frame, 1)
        current_scene().frame_set(int(frame), subframe=subframe)
    before.restore(owner)
