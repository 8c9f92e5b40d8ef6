"""Previews: an action that a rig plays for now, and that leaves nothing behind when it ends.

All that is needed to put the rig and the scene back is a record on that action. So a preview that
an undo or an automatic save brings back can be ended like any other. A copy of the action has the
record too, but is the user's: only the action with the recorded name is temporary.
"""

import json
import zlib
from contextlib import suppress
from dataclasses import replace
from typing import Any

import bpy
from bpy.types import Action, Object

from ...errors import AnimaticaError
from ..access import current_scene
from .fcurves import key_points
from .playback import Playback, active_curves, assigned_action, object_curves, protect_action
from .state import SavedPlayback, restore_unkeyed_changes, unkeyed_changes
from .timeline import default_range

_RECORD = "animatica_preview"


def make_preview(owner: Object, action: Action, before: SavedPlayback) -> None:
    """Make a new action that a rig has begun to play a preview, which repeats on every frame.

    A scene that is too short for it is extended meanwhile. A preview range would not do: after any
    change to that, Blender's window evaluates the frame again, which wipes unkeyed changes.
    """
    scene = current_scene()
    end = max(scene.frame_end, round(default_range(owner, action)[1]))
    record: dict[str, Any] = {
        "name": action.name,
        "checksum": _checksum(action),
        "owner": owner,
        "scene": scene,
        "playback": before.to_json(),
        "unkeyed": json.dumps(unkeyed_changes()),
        "scene_ends": [scene.frame_end, end],
    }
    if before.action:
        record["previous"] = before.action  # this pointer keeps it in use
    action[_RECORD] = record
    scene.frame_end = end
    for curve in object_curves(action):
        if not curve.modifiers:
            curve.modifiers.new("CYCLES")


def has_preview() -> bool:
    """Whether a preview is yet to be ended, even if its rig has been given another action."""
    return bool(_recorded_actions())


def is_previewing(armature: Object) -> bool:
    """Whether the rig's active action is a preview."""
    return _is_preview(assigned_action(armature))


def own_action(armature: Object) -> Action | None:
    """The rig's active action, or during a preview the one that it will go back to."""
    action = assigned_action(armature)
    return action[_RECORD].get("previous") if action and _is_preview(action) else action


def end_previews() -> None:
    """Put each previewing rig back, on the frame where its preview began, and delete the previews.

    One that the user has copied, renamed, keyed or put to use stays as an ordinary action.
    """
    actions = _recorded_actions()
    for action in actions:
        with suppress(AnimaticaError, KeyError, TypeError, ValueError):  # a record can be edited
            _restore(action)
    for action in actions:
        is_untouched = _is_preview(action) and action[_RECORD].get("checksum") == _checksum(action)
        del action[_RECORD]
        if not is_untouched:
            protect_action(action)
        elif not action.users:
            bpy.data.actions.remove(action)


def _has_record(action: Action) -> bool:
    return hasattr(action.get(_RECORD), "keys")


def _recorded_actions() -> list[Action]:
    """This file's previews, and the user's copies of them."""
    return [each for each in bpy.data.actions if _has_record(each) and not each.library]


def _is_preview(action: Action | None) -> bool:
    return bool(action and _has_record(action) and action[_RECORD].get("name") == action.name)


def _checksum(action: Action) -> str:
    """Text that changes when a key is added, moved or deleted."""
    keys = b"".join(key_points(curve).tobytes() for curve in object_curves(action))
    return str(zlib.crc32(keys))


def _restore(action: Action) -> None:
    """Put back what an action's record holds, on its frame, where unkeyed changes belong."""
    record = action[_RECORD]
    before = SavedPlayback.from_json(record.get("previous"), record["playback"])
    if scene := record.get("scene"):
        users_end, previews_end = record["scene_ends"]
        if scene.frame_end == previews_end:  # else the user has set another since
            scene.frame_end = users_end
        if before.frame is not None and before.frame != scene.frame_current + scene.frame_subframe:
            frame, subframe = divmod(before.frame, 1)
            scene.frame_set(int(frame), subframe=subframe)
    for each in bpy.data.objects:
        if each == record.get("owner") or assigned_action(each) == action:
            _restore_rig(each, before)
    if scene == current_scene():
        restore_unkeyed_changes(json.loads(record["unkeyed"]))


def _restore_rig(rig: Object, before: SavedPlayback) -> None:
    """Play what was saved. An action that the user has chosen since takes the old one's place."""
    now = Playback.of(rig)
    if now.action not in (None, before.action) and not is_previewing(rig):
        protect_action(before.action)
        keyed = {curve.data_path for curve in active_curves(rig)}
        values = {path: value for path, value in before.values.items() if path not in keyed}
        before = replace(
            before, action=now.action, slot=now.slot, tweaking=now.tweaking, values=values
        )
    before.restore(rig)
