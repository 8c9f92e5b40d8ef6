"""Actions as NLA strips."""

from dataclasses import replace
from typing import Any

from bpy.types import Object

from . import compat
from .playback import Playback


def lay_over(armature: Object, take: Playback, under: Playback, blend: int) -> None:
    """Play a take as the top strip, fading in and out over `blend` frames of what is `under` it.

    An active action would cover every strip, so the one underneath is pushed down first.
    """
    replace(under, action=None, use_nla=True, solo=None, tweaking=False).apply(armature)
    if under.action:
        below = _pushed(armature, under)
        below.extrapolation, below.blend_type = under.extrapolation, under.blend
        if under.influence < 1:
            below.use_animated_influence, below.influence = True, under.influence
    strip, alone = _pushed(armature, take), len(armature.animation_data.nla_tracks) == 1
    strip.extrapolation = "HOLD" if alone else "NOTHING"
    if not alone:
        strip.blend_in = strip.blend_out = min(blend, (strip.frame_end - strip.frame_start) / 2)


def _pushed(armature: Object, playback: Playback) -> Any:
    action: Any = playback.action
    track = armature.animation_data.nla_tracks.new()
    track.name = action.name
    start, end = action.frame_range
    strip = track.strips.new(action.name, int(start), action)
    compat.assign(strip, action, playback.slot)
    strip.action_frame_start, strip.action_frame_end, strip.frame_start_ui = start, end, start
    return strip
