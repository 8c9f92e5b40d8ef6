"""Pushes actions down into NLA strips that play as the actions did."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from bpy.types import NlaStrip, Object

from .. import compat
from ..access import ensure_animation_data, nla_tracks
from . import timeline
from .playback import Playback, live_strips, object_curves


def add_as_top_strip(armature: Object, take: Playback, under: Playback, blend: int) -> None:
    """Play a take as the top NLA strip, fading in and out over `blend` frames of what is `under`.

    An active action would cover every strip, so the one underneath is pushed down first.
    """
    replace(under, solo=None, tweaking=False).apply(armature)
    push_down_active_action(armature)
    strip = add_strip(armature, take, _action_range(armature, take))
    if len(nla_tracks(armature)) == 1:
        strip.extrapolation = "HOLD"
    else:
        strip.extrapolation = "NOTHING"
        strip.blend_in = strip.blend_out = min(blend, (strip.frame_end - strip.frame_start) / 2)
        if take.action and take.action.use_cyclic:  # it has walked away from the old motion
            strip.extrapolation, strip.blend_out = "HOLD_FORWARD", 0


def push_down_active_action(armature: Object) -> NlaStrip | None:
    """Move the active action, if there is one, into a top strip. The rig plays as it did."""
    played = Playback.of(armature)
    if not live_strips(armature):  # Blender then ignores how the action blends
        played = replace(played, blend="REPLACE", influence=1.0, extrapolation="HOLD")
    if not played.use_nla:  # the strips that were switched off must not start to play
        for track in nla_tracks(armature):
            track.mute = True
    replace(played, action=None, use_nla=True).apply(armature)
    return _add_strip_as_played(armature, played) if played.action else None


@contextmanager
def temporary_top_strip(armature: Object, played: Playback) -> Iterator[None]:
    """Play an action as the top strip for a while, with its blending."""
    tracks = ensure_animation_data(armature).nla_tracks
    active = tracks.active
    _add_strip_as_played(armature, played)
    try:
        yield
    finally:
        tracks.remove(tracks[-1])
        tracks.active = active


def add_strip(armature: Object, played: Playback, frames: tuple[float, float]) -> NlaStrip:
    """Add these frames of an action as a strip on a new top NLA track, where its keys are."""
    assert played.action
    track = ensure_animation_data(armature).nla_tracks.new()
    track.name = played.action.name
    start, end = frames
    strip = track.strips.new(played.action.name, int(start), played.action)
    compat.assign(strip, played.action, played.slot)
    strip.action_frame_start, strip.action_frame_end, strip.frame_start_ui = start, end, start
    return strip


def _add_strip_as_played(armature: Object, played: Playback) -> NlaStrip:
    """Add a top strip that plays as an active action does: all of its keys, with its blending."""
    assert played.action
    ends = _action_range(armature, played)
    if played.extrapolation != "NOTHING":  # a take's action also has the motion around the take
        keyed = [end for c in object_curves(played.action) for end in c.range()[:]]
        ends = min(ends[0], *keyed, ends[1]), max(ends[0], *keyed, ends[1])
    strip = add_strip(armature, played, ends)
    strip.extrapolation, strip.blend_type = played.extrapolation, played.blend
    if played.influence < 1:
        strip.influence = played.influence
        strip.use_animated_influence = True  # this keys the influence that is set
    return strip


def _action_range(armature: Object, played: Playback) -> tuple[float, float]:
    """An action's range. A cyclic one runs on to the scene's end, since a strip would stop it."""
    assert played.action
    start, end = played.action.frame_range[:]
    if played.action.use_cyclic:
        scene = timeline.scene_of(armature)
        end = max(end, scene.frame_end * timeline.time_scale(scene))
    return start, end
