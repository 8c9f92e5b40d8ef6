"""Writes keyframes in bulk into a copy of an action, leaving its other frames as they play."""

import math
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, FCurve, Object
from numpy.typing import NDArray

from ...motion.arrays import Floats
from .. import compat
from ..access import copy_of, read_array
from ..scene import channels, fcurves, timeline
from ..scene.playback import Playback
from ..scene.state import temporary_playback

_Keyframes = dict[str, NDArray[Any]]  # by attribute of Blender's `Keyframe`: (keys, width)

_FREE_HANDLE = 0  # Blender's number for that handle type
_KEYFRAME_ATTRIBUTES = {  # the width and type of each
    "co": (2, np.float32),
    "handle_left": (2, np.float32),
    "handle_right": (2, np.float32),
    "interpolation": (1, np.uint8),
    "easing": (1, np.uint8),
    "type": (1, np.uint8),
    "back": (1, np.float32),
    "amplitude": (1, np.float32),
    "period": (1, np.float32),
}


@dataclass(frozen=True)
class ChannelKeys:
    """The values (T, components) to key on one property, on each of a take's frames."""

    path: str
    values: Floats
    stepped: bool = False  # constant interpolation in place of linear

    @classmethod
    def rotation(cls, prefix: str, mode: str, rotations: Floats) -> "ChannelKeys":
        """Keys for quaternions (T, 4) in a rotation mode, on the owner with this path prefix."""
        return cls(prefix + channels.rotation_channel(mode), channels.from_quat(rotations, mode))


class ActionWriter:
    """A new action that starts as a copy of `base`'s, to be keyed at `frames` (scene frames).

    Without `splice` a keyed channel loses all its old keys, which is quicker for a scratch action.
    """

    def __init__(
        self, armature: Object, base: Playback, name: str, frames: Floats, splice: bool = True
    ) -> None:
        scene = timeline.scene_of(armature)
        self._armature = armature
        self._step = timeline.time_scale(scene)
        self._times = frames * self._step
        self.action = copy_of(base.action) if base.action else bpy.data.actions.new(name)
        if self.action.asset_data:
            self.action.asset_clear()
        self.action.name = name
        self._slot = compat.keep_one_slot(self.action, base.slot, armature)
        self.slot = compat.slot_name(self._slot)
        self._curves = {
            (curve.data_path, curve.array_index): curve
            for curve in compat.curves(self.action, self._slot)
        }
        self._splice = splice and bool(self._curves)
        self._old_range = self.action.curve_frame_range[:]
        self._scene_range = (scene.frame_start * self._step, scene.frame_end * self._step)

    def write(self, keys: ChannelKeys) -> None:
        """Key every component of a property on each of the take's frames."""
        points = np.empty((len(self._times), 2), np.float32)
        points[:, 0] = self._times
        interpolation = fcurves.CONSTANT if keys.stepped else fcurves.LINEAR
        interpolations = np.full((len(points), 1), interpolation, np.uint8)
        new: _Keyframes = {"co": points, "interpolation": interpolations}
        for index, values in enumerate(keys.values.T):
            points[:, 1] = values
            curve = self._ensure_curve(keys.path, index)
            _replace_keyframes(curve, self._spliced(curve, new) if self._splice else new)

    def finish(self) -> Action:
        """The action, with the take's frames as its range, whatever keys remain beyond them."""
        self.action.use_frame_range = True
        self.action.frame_range = (self._times[0], self._times[-1])
        self.action.use_cyclic = False
        self.action.update_tag()
        return self.action

    def _ensure_curve(self, path: str, index: int) -> FCurve:
        """The action's F-curve for one component of a property, created if it has none."""
        if (path, index) not in self._curves:
            group = channels.bone_name_in(path) or "Object Transforms"
            curve = compat.new_curve(self.action, self._slot, path, index, group)
            self._curves[path, index] = curve
        return self._curves[path, index]

    def _spliced(self, curve: FCurve, new: _Keyframes) -> _Keyframes:
        """The take's `new` keyframes, between ones that play as the curve did before and after."""
        first, last = self._old_range
        plays = fcurves.plays(curve)
        only_keys = plays and not curve.modifiers and curve.extrapolation == "CONSTANT"
        if plays and not only_keys:  # it goes on moving beyond its keys
            first, last = min(first, self._scene_range[0]), max(last, self._scene_range[1])
        start, end, margin = self._times[0], self._times[-1], self._step / 2
        if first > start - margin and last < end + margin:
            return new
        old = _read_keyframes(curve) if only_keys else _blank_keyframes(0)
        old_frames = old["co"][:, 0]
        head = {name: array[old_frames < start - margin] for name, array in old.items()}
        tail = {name: array[old_frames > end + margin] for name, array in old.items()}
        # From the nearest key that stays up to the take, the curve is sampled on every frame.
        last_of_head = head["co"][-1, 0] if len(head["co"]) else None
        first_of_tail = tail["co"][0, 0] if len(tail["co"]) else None
        lead_in = self._sample_outwards(curve, start, last_of_head, first, direction=-1)[::-1]
        lead_out = self._sample_outwards(curve, end, first_of_tail, last, direction=1)
        points = np.concatenate([lead_in, new["co"], lead_out])
        middle = _blank_keyframes(len(points))
        middle["co"], middle["interpolation"][:] = points, new["interpolation"][0]
        # The take is cut in. Between frames, nothing may swing across from the old pose.
        if len(lead_in):
            head["interpolation"][-1:] = fcurves.LINEAR
            middle["interpolation"][len(lead_in) - 1] = fcurves.CONSTANT
        else:
            head["interpolation"][-1:] = fcurves.CONSTANT
        middle["interpolation"][-len(lead_out) - 1] = fcurves.CONSTANT
        if len(points) > 1:
            handles = np.gradient(points, axis=0) / 3
        else:
            handles = np.array([self._step, 0], np.float32)
        middle["handle_left"], middle["handle_right"] = points - handles, points + handles
        return {name: np.concatenate([head[name], middle[name], tail[name]]) for name in old}

    def _sample_outwards(
        self, curve: FCurve, edge: float, kept_key: float | None, limit: float, direction: int
    ) -> Floats:
        """The curve's old (frame, value) pairs (N, 2), one a frame, going out from a take's `edge`.

        They stop short of the frame of the nearest `kept_key`, or without one they end at `limit`.
        `direction` is -1 before the take and 1 after it.
        """
        if kept_key is None:
            steps = math.ceil((limit - edge) * direction / self._step - 0.5)
        else:
            steps = math.ceil((kept_key - edge) * direction / self._step - 1e-3) - 1
            first_key, last_key = curve.range()[:]
            if kept_key == (last_key if direction < 0 else first_key):
                steps = min(steps, 1)  # beyond its keys a curve holds still
        times = edge + direction * self._step * np.arange(1, steps + 1)
        if fcurves.plays(curve):
            values = np.array(list(map(curve.evaluate, times.tolist())))
        else:
            unkeyed = channels.read_values(self._armature, [curve.data_path])[curve.data_path]
            values = np.full(len(times), np.ravel(unkeyed)[curve.array_index])
        if kept_key is None and len(values) and (values == values[0]).all():
            times, values = times[:1], values[:1]
        return np.column_stack([times, values]).astype(np.float32)


class ScratchAction:
    """Collects a take's keys, and plays them on the rig over `base` until `cleanup` closes."""

    def __init__(
        self, armature: Object, base: Playback, frames: Floats, cleanup: ExitStack
    ) -> None:
        self.keys: dict[str, ChannelKeys] = {}  # by data path
        self.frames = frames
        self._armature, self._base, self._cleanup = armature, base, cleanup
        self._writer: ActionWriter | None = None
        if base != Playback.of(armature):
            cleanup.enter_context(temporary_playback(armature, base))

    def play(self, keys: ChannelKeys) -> None:
        """Add keys for a property, in place of any earlier ones, and play them on the rig."""
        armature, base = self._armature, self._base
        if self._writer is None:
            self._writer = ActionWriter(
                armature, base, ".Animatica scratch", self.frames, splice=False
            )
            self._cleanup.callback(bpy.data.actions.remove, self._writer.action)
            scratch = replace(base, action=self._writer.action, slot=self._writer.slot, values={})
            self._cleanup.enter_context(temporary_playback(armature, scratch))
        if keys.path not in self.keys:  # a scene that is being evaluated takes on the new values
            old_value = channels.read_values(armature, [keys.path])
            self._cleanup.callback(channels.write_values, armature, old_value)
        self.keys[keys.path] = keys
        self._writer.write(keys)
        self._writer.action.update_tag()


def _read_keyframes(curve: FCurve) -> _Keyframes:
    """Every attribute of the curve's keyframes, as arrays (keys, width)."""
    points = curve.keyframe_points
    return {name: read_array(points, name, *kind) for name, kind in _KEYFRAME_ATTRIBUTES.items()}


def _blank_keyframes(count: int) -> _Keyframes:
    """Arrays (count, width) of zeros for every attribute of a keyframe."""
    return {
        name: np.zeros((count, width), dtype)
        for name, (width, dtype) in _KEYFRAME_ATTRIBUTES.items()
    }


def _replace_keyframes(curve: FCurve, keyframes: _Keyframes) -> None:
    """Make the curve play exactly these keyframes. Without handles, Blender computes them."""
    _reset_curve_settings(curve)
    points = curve.keyframe_points
    points.clear()
    points.add(len(keyframes["co"]))
    has_handles = "handle_left" in keyframes
    if has_handles:  # automatic handles would shift with their new neighbours
        for side in ("handle_left_type", "handle_right_type"):
            points.foreach_set(side, np.full(len(points), _FREE_HANDLE, np.uint8))
    for attribute, array in keyframes.items():
        points.foreach_set(attribute, array.reshape(-1))
    if not has_handles:
        points.handles_recalc()


def _reset_curve_settings(curve: FCurve) -> None:
    """Unmute a curve, and remove its extrapolation, sampled points and modifiers."""
    if curve.group and curve.group.mute:
        for neighbour in curve.group.channels:  # the group's other curves must stay silent
            neighbour.mute = True
        curve.group.mute = False
    if curve.mute:
        curve.mute = False
    if curve.extrapolation != "CONSTANT":
        curve.extrapolation = "CONSTANT"
    if curve.sampled_points:
        curve.convert_to_keyframes(*map(round, curve.range()[:]))
    while curve.modifiers:
        curve.modifiers.remove(curve.modifiers[0])
