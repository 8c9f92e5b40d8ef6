"""Finds the channels of a baked action that can be reduced: those with a key on every frame."""

from typing import Any

import numpy as np
from bpy.types import FCurve

from ....motion.arrays import Floats
from ....progress import Steps
from ...rig import ArmatureRig
from ...scene import fcurves, playback, timeline
from ...scene.channels import TRANSFORM_AT_REST, bone_path, rotation_channel
from ...scene.slicing import SlicedRig
from ..controls.model import Controls
from ..keys.channel_keys import ChannelKeys


def dense_keys(
    sliced: SlicedRig, rig: ArmatureRig, controls: Controls, frames: Floats
) -> Steps[list[ChannelKeys]]:
    """The controls' and the object's transforms that the rig's action keys on all these frames.

    IK/FK switches that are held over them count too.
    """
    armature = sliced.armature()
    times = frames * timeline.time_scale(timeline.scene_of(armature))
    modes = {bone_path(rig.names[bone]): rig.rotation_modes[bone] for bone in controls.carries}
    widths = {switch.path: 1 for switch in controls.switches}
    for prefix, mode in ({"": armature.rotation_mode} | modes).items():
        for channel in ("location", rotation_channel(mode), "scale"):
            widths[prefix + channel] = len(TRANSFORM_AT_REST[channel])
    keys = []
    for path, width in widths.items():
        played: Any = playback.active_curves(sliced.armature())
        curves = [played.find(path, index=index) for index in range(width)]
        if all(curve and _has_keys_on(curve, times) for curve in curves):
            values = fcurves.evaluate(curves, times).T.astype(float)
            each = ChannelKeys(path, values, stepped=width == 1)
            if not (each.stepped and each.is_moving.any()):
                keys.append(each)
        yield
    return keys


def _has_keys_on(curve: FCurve, times: Floats) -> bool:
    """Whether a curve plays, and has a key on each of these action frames."""
    if not fcurves.plays(curve) or len(curve.keyframe_points) < len(times):
        return False
    return bool(np.isin(times.astype(np.float32), fcurves.key_points(curve)[:, 0]).all())
