"""The additive layer in which an animator adjusts a take, and the strip of Lock Feet under it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import bpy
from bpy.types import NlaStrip, NlaTrack, Object

from .. import compat
from ..access import ensure_animation_data, nla_tracks
from .channels import write_values
from .playback import Playback, live_strips, overwritten_values, paths_set_by
from .state import SavedPlayback
from .strips import add_strip, push_down_active_action

FOOT_LOCK_PROPERTY = "animatica_foot_lock"  # marks the action that Lock Feet has made


def add_additive_layer(armature: Object) -> None:
    """Push the active action down, and put an empty one over it whose keys combine with it."""
    strip = push_down_active_action(armature)
    assert strip
    layer = bpy.data.actions.new(f"{strip.name} adjustments")
    layer.use_frame_range, layer.frame_range = True, (strip.frame_start, strip.frame_end)
    slot = compat.slot_name(compat.keep_one_slot(layer, "", armature))
    Playback(layer, slot, blend="COMBINE").apply(armature)


def has_additive_layer(armature: Object) -> bool:
    """Whether the active action combines with NLA strips under it, on every frame."""
    played = Playback.of(armature)
    combines = played.blend == "COMBINE" and played.extrapolation == "HOLD"
    plays = not played.tweaking and played.solo is None
    return bool(played.action and combines and plays and take_strips(armature))


def take_strips(armature: Object) -> list[NlaStrip]:
    """The live strips, bottom first, apart from that of Lock Feet."""
    return [strip for strip in live_strips(armature) if not _is_foot_lock(strip)]


def set_foot_lock(armature: Object, lock: Playback) -> None:
    """Play this as the top strip, under the active action, in place of any earlier foot lock.

    Changes to the pose that are not keyed yet stay, except on the legs.
    """
    assert lock.action
    name, before, on_legs = lock.action.name, SavedPlayback.save(armature), paths_set_by(lock)
    for track in _foot_lock_tracks(armature):
        old = track.strips[0].action
        ensure_animation_data(armature).nla_tracks.remove(track)
        write_values(armature, overwritten_values(old))
        on_legs |= paths_set_by(Playback(old))
        if old and not old.users:
            name = old.name
            bpy.data.actions.remove(old)
    lock.action.name, lock.action[FOOT_LOCK_PROPERTY] = name, True
    start, end = lock.action.frame_range[:]
    holds = any(strip.extrapolation != "NOTHING" for strip in take_strips(armature))
    add_strip(armature, lock, (start, end)).extrapolation = "HOLD" if holds else "NOTHING"
    kept = {path: value for path, value in before.values.items() if path not in on_legs}
    replace(before, values=kept).restore(armature)


@contextmanager
def without_foot_lock(armature: Object) -> Iterator[None]:
    """Mute the track of Lock Feet for a while, and reset the channels that only it has keyed."""
    tracks = [track for track in _foot_lock_tracks(armature) if not track.mute]
    try:
        for track in tracks:
            track.mute = True
            write_values(armature, overwritten_values(track.strips[0].action))
        yield
    finally:
        for track in tracks:
            track.mute = False


def _is_foot_lock(strip: NlaStrip) -> bool:
    return bool(strip.action and strip.action.get(FOOT_LOCK_PROPERTY))


def _foot_lock_tracks(armature: Object) -> list[NlaTrack]:
    """The tracks that hold nothing but a strip of Lock Feet."""
    return [t for t in nla_tracks(armature) if len(t.strips) == 1 and _is_foot_lock(t.strips[0])]
