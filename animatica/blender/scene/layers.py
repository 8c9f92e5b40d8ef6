"""Takes in the NLA: as a strip, or under an additive layer in which the animator adjusts them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import bpy
from bpy.types import Action, NlaStrip, NlaTrack, Object

from .. import compat
from ..access import ensure_animation_data, nla_tracks
from . import timeline
from .playback import Playback, live_strips

FOOT_LOCK_PROPERTY = "animatica_foot_lock"  # marks the action that Lock Feet has made


def add_as_top_strip(armature: Object, take: Playback, under: Playback, blend: int) -> None:
    """Play a take as the top NLA strip, fading in and out over `blend` frames of what is `under`.

    An active action would cover every strip, so the one underneath is pushed down first.
    """
    assert take.action
    replace(under, action=None, use_nla=True, solo=None, tweaking=False).apply(armature)
    if under.action:
        _push_down_as_played(armature, under)
    strip = _push_down(armature, take.action, take.slot, _played_range(armature, take.action))
    if len(nla_tracks(armature)) == 1:
        strip.extrapolation = "HOLD"
    else:
        strip.extrapolation = "NOTHING"
        strip.blend_in = strip.blend_out = min(blend, (strip.frame_end - strip.frame_start) / 2)


def add_additive_layer(armature: Object) -> None:
    """Push the active action down, and put an empty one over it whose keys combine with it."""
    below = Playback.of(armature)
    assert below.action
    if not below.use_nla:  # the strips that were switched off must not start to play
        for track in nla_tracks(armature):
            track.mute = True
    # The action also has the motion that came before and after the take.
    ends = (*_played_range(armature, below.action), *below.action.curve_frame_range[:])
    strip = _push_down(armature, below.action, below.slot, (min(ends), max(ends)))
    strip.extrapolation = below.extrapolation
    layer = bpy.data.actions.new(f"{below.action.name} adjustments")
    layer.use_frame_range, layer.frame_range = True, (strip.frame_start, strip.frame_end)
    slot = compat.slot_name(compat.keep_one_slot(layer, "", armature))
    Playback(layer, slot, blend="COMBINE").apply(armature)


def has_additive_layer(armature: Object) -> bool:
    """Whether the active action combines with NLA strips under it, on every frame."""
    played = Playback.of(armature)
    combines = played.blend == "COMBINE" and played.extrapolation == "HOLD"
    return bool(played.action and combines and not played.tweaking and take_strips(armature))


def take_strips(armature: Object) -> list[NlaStrip]:
    """The live strips, bottom first, apart from that of Lock Feet."""
    return [strip for strip in live_strips(armature) if not _is_foot_lock(strip)]


def set_foot_lock(armature: Object, lock: Playback) -> None:
    """Play this as the top strip, under the active action, in place of any earlier foot lock."""
    assert lock.action
    name = lock.action.name
    for track in _foot_lock_tracks(armature):
        old = track.strips[0].action
        ensure_animation_data(armature).nla_tracks.remove(track)
        if old and not old.users:
            name = old.name
            bpy.data.actions.remove(old)
    lock.action.name, lock.action[FOOT_LOCK_PROPERTY] = name, True
    start, end = lock.action.frame_range[:]
    _push_down(armature, lock.action, lock.slot, (start, end)).extrapolation = "HOLD"


@contextmanager
def without_foot_lock(armature: Object) -> Iterator[None]:
    """Mute the track of Lock Feet for a while."""
    tracks = [track for track in _foot_lock_tracks(armature) if not track.mute]
    try:
        for track in tracks:
            track.mute = True
        yield
    finally:
        for track in tracks:
            track.mute = False


@contextmanager
def as_top_strip(armature: Object, played: Playback, frames: tuple[float, float]) -> Iterator[None]:
    """Play an action as the top strip over these action frames for a while."""
    tracks = ensure_animation_data(armature).nla_tracks
    active = tracks.active
    _push_down_as_played(armature, played, frames)
    try:
        yield
    finally:
        tracks.remove(tracks[-1])
        tracks.active = active


def _is_foot_lock(strip: NlaStrip) -> bool:
    return bool(strip.action and strip.action.get(FOOT_LOCK_PROPERTY))


def _foot_lock_tracks(armature: Object) -> list[NlaTrack]:
    """The tracks that hold nothing but a strip of Lock Feet."""
    return [t for t in nla_tracks(armature) if len(t.strips) == 1 and _is_foot_lock(t.strips[0])]


def _played_range(armature: Object, action: Action) -> tuple[float, float]:
    """An action's range. A cyclic one runs on to the scene's end, since a strip would stop it."""
    start, end = action.frame_range[:]
    if action.use_cyclic:
        scene = timeline.scene_of(armature)
        end = max(end, scene.frame_end * timeline.time_scale(scene))
    return start, end


def _push_down_as_played(
    armature: Object, played: Playback, frames: tuple[float, float] | None = None
) -> None:
    """Add a playback's action as a top strip, with its blending."""
    assert played.action
    frames = frames or _played_range(armature, played.action)
    strip = _push_down(armature, played.action, played.slot, frames)
    strip.extrapolation, strip.blend_type = played.extrapolation, played.blend
    if played.influence < 1:
        strip.use_animated_influence, strip.influence = True, played.influence


def _push_down(
    armature: Object, action: Action, slot: str, frames: tuple[float, float]
) -> NlaStrip:
    """Add these frames of the action as a strip on a new top NLA track, where its keys are."""
    track = ensure_animation_data(armature).nla_tracks.new()
    track.name = action.name
    start, end = frames
    strip = track.strips.new(action.name, int(start), action)
    compat.assign(strip, action, slot)
    strip.action_frame_start, strip.action_frame_end, strip.frame_start_ui = start, end, start
    return strip
