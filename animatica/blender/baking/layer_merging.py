"""Merges an action that blends with the NLA, such as an additive layer, with what is under it.

A take's keys replace what is under them. So they cannot share an action with keys that are offsets.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from bpy.types import Object

from ...motion.arrays import Floats
from ...progress import Steps
from ..scene import playback, timeline
from ..scene.channels import read_values
from ..scene.playback import Playback
from ..scene.slicing import SlicedRig
from ..scene.state import temporary_playback
from .keys.channel_keys import ChannelKeys
from .keys.writer import ActionWriter
from .scratch import scratch_action


def is_blended(played: Playback) -> bool:
    """Whether an action plays other values than its keys have."""
    return bool(played.action) and (played.blend != "REPLACE" or played.influence != 1.0)


def merged(sliced: SlicedRig, played: Playback) -> Steps[Playback]:
    """A new action that by itself plays what `played` and the NLA do together."""
    played = replace(played, tweaking=False)
    with sliced.temporary_change(partial(temporary_playback, playback=played)):
        paths = sorted(playback.animated_paths(sliced.armature()))
        frames, rows = _animated_frames(sliced.armature()), []
        with scratch_action(sliced, played, frames, settle=False) as scratch:
            for done, frame in enumerate(frames.tolist()):
                sliced.progress.report(done / len(frames), "Merging the layers")
                rows.append(read_values((yield from scratch.evaluated(frame)), paths))
                yield
    writer = ActionWriter(sliced.armature(), played, ".Animatica merged", frames)
    with playback.deleted_on_failure(writer.action):
        for path, first in rows[0].items():
            if not isinstance(first, str):  # an enum keeps the keys that it has
                values = np.array([np.ravel(row[path]) for row in rows])
                keys = ChannelKeys(path, values.astype(float), stepped=values.dtype.kind != "f")
                writer.overwrite(replace(keys, is_sparse=not keys.is_moving.any()))
            yield
    return Playback(writer.action, writer.slot, use_nla=played.use_nla, values=played.values)


def _animated_frames(armature: Object) -> Floats:
    """The scene frames from the first to the last of the rig's action and live strips."""
    ends = [end for s in playback.live_strips(armature) for end in (s.frame_start, s.frame_end)]
    ends += [end for curve in playback.active_curves(armature) for end in curve.range()[:]]
    scale = timeline.time_scale(timeline.scene_of(armature))
    first, last = min(ends, default=0.0) / scale, max(ends, default=0.0) / scale
    return np.arange(np.floor(first), np.ceil(last) + 1)
