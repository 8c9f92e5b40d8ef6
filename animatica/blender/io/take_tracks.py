"""Lays several actions out in a scratch scene so that an exporter writes each as a take."""

from collections.abc import Mapping

from bpy.types import Action, Object

from .. import compat
from ..access import copy_of, ensure_animation_data
from ..scene import channels, playback
from ..scene.playback import Playback


def put_on_tracks(armature: Object, takes: Mapping[str, Action]) -> None:
    """Replace the rig's action and NLA with a track for each take."""
    unkeyed = _unkeyed_values(armature, list(takes.values()))
    animation = ensure_animation_data(armature)
    Playback(None).apply(armature)
    for track in list(animation.nla_tracks):
        animation.nla_tracks.remove(track)
    for name, action in takes.items():
        slot, _ = playback.slot_for(armature, action)
        _key_missing_channels(action, slot, unkeyed)
        track = animation.nla_tracks.new()
        strip = track.strips.new(name, round(action.frame_range[0]), action)
        compat.assign(strip, action, compat.slot_name(slot))
        track.name, strip.name = action.name, name  # glTF goes by the one, and FBX by the other


def _unkeyed_values(armature: Object, actions: list[Action]) -> channels.Values:
    """For each property that any of the actions keys, its value in those that do not."""
    paths = {curve.data_path for each in actions for curve in playback.curves_for(armature, each)}
    values = channels.read_values(armature, paths) | playback.unanimated_values(armature)
    for action in actions:
        playback.playback_of_action(armature, action).apply(armature)
        values |= playback.rest_values(armature)
    return {path: value for path, value in values.items() if path in paths}


def _key_missing_channels(action: Action, slot: compat.Slot, unkeyed: channels.Values) -> None:
    """Key what only other takes animate, or this one would keep the last one's pose there."""
    keyed = {(curve.data_path, curve.array_index) for curve in compat.curves(action, slot)}
    for path, value in unkeyed.items():
        for index, number in enumerate(value if isinstance(value, list) else [value]):
            if (path, index) not in keyed:
                group = channels.bone_name_in(path) or "Object Transforms"
                curve = compat.new_curve(action, slot, path, index, group)
                curve.keyframe_points.insert(action.frame_range[0], number)


def play_a_copy(armature: Object, action: Action) -> None:
    """Have the rig play a copy of an action over its tracks."""
    slot, _ = playback.slot_for(armature, action)
    Playback(copy_of(action), compat.slot_name(slot)).apply(armature)
