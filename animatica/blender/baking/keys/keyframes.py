"""Writes keyframes in bulk into a copy of an action, leaving its other frames as they play."""

import math
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, FCurve, Object
from numpy.typing import NDArray

from ....motion.arrays import Bools, Floats
from ....motion.bezier import BezierKeys
from ... import compat
from ...access import copy_of, read_array
from ...scene import channels, fcurves, timeline
from ...scene.playback import Playback

_Keyframes = dict[str, NDArray[Any]]  # by attribute of Blender's `Keyframe`: (keys, width)

_STILL = 2e-5  # a channel that varies by less is still. Importers leave this much noise in scales
_FREE_HANDLE, _ALIGNED_HANDLE = 0, 3  # Blender's numbers for those handle types
_HANDLE_TYPES = ("handle_left_type", "handle_right_type")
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
    """The values (T, components) of one property on each of a take's frames, and how to key them.

    By default each frame gets a linear key. If it `is_sparse`, a component that is still gets one
    key, and the others get the Bézier keys of the `fit`.
    """

    path: str
    values: Floats
    stepped: bool = False  # constant interpolation in place of linear
    is_sparse: bool = False
    fit: BezierKeys | None = None

    @classmethod
    def rotation(cls, prefix: str, mode: str, rotations: Floats) -> "ChannelKeys":
        """Keys for quaternions (T, 4) in a rotation mode, on the owner with this path prefix."""
        return cls(prefix + channels.rotation_channel(mode), channels.from_quat(rotations, mode))

    @classmethod
    def held(cls, path: str, value: float, frame_count: int) -> "ChannelKeys":
        """Keys that hold a switch at one value."""
        return cls(path, np.full((frame_count, 1), value), stepped=True)

    @property
    def is_moving(self) -> Bools:
        """Whether each component changes over the take."""
        return np.ptp(self.values, axis=0) >= _STILL

    @property
    def count(self) -> int:
        """How many keyframes all components get."""
        if not self.is_sparse:
            return self.values.size
        return int(np.where(self.is_moving, len(self.fit.frames) if self.fit else 1, 1).sum())


class ActionWriter:
    """A new action that starts as a copy of `base`'s, to be keyed at `frames` (scene frames).

    It holds no F-curve between calls, so the work can pause there.
    """

    def __init__(self, armature: Object, base: Playback, name: str, frames: Floats) -> None:
        scene = timeline.scene_of(armature)
        self._armature, self._unkeyed_values = armature, base.values
        self._step = timeline.time_scale(scene)
        self.times = frames * self._step  # the action's own frames
        self.action = copy_of(base.action) if base.action else bpy.data.actions.new(name)
        if self.action.asset_data:
            self.action.asset_clear()
        self.action.name = name
        self.slot = compat.slot_name(compat.keep_one_slot(self.action, base.slot, armature))
        self._was_empty = not self.curves()
        self._old_range = self.action.curve_frame_range[:]
        self._scene_range = (scene.frame_start * self._step, scene.frame_end * self._step)

    def curves(self) -> Any:
        """The action's collection of F-curves."""
        return compat.curves(self.action, compat.slots(self.action)[0])

    def overwrite(self, keys: ChannelKeys) -> None:
        """Key every component of a property, and drop all its old keys."""
        for index in range(keys.values.shape[1]):
            _replace_keyframes(self._ensure_curve(keys.path, index), self._keyframes(keys, index))

    def splice(self, keys: ChannelKeys) -> None:
        """Key every component of a property. Outside the take's frames it plays as it did."""
        for index in range(keys.values.shape[1]):
            curve, new = self._ensure_curve(keys.path, index), self._keyframes(keys, index)
            _replace_keyframes(curve, new if self._was_empty else self._spliced(curve, new))

    def cut_to_the_take(self, curve: FCurve) -> None:
        """Give a curve keys on the take's first and last frame and none beyond, as it plays now."""
        if is_still(curve):
            reduce_to_one_key(curve, self.times[0])
        elif curve.modifiers or not np.allclose(curve.range()[:], self.times[[0, -1]], 0, 1e-3):
            played = fcurves.evaluate([curve], self.times).T
            _replace_keyframes(curve, self._keyframes(ChannelKeys(curve.data_path, played), 0))

    def finish(self, cyclic: bool) -> Action:
        """The action, with the take's frames as its range, whatever keys remain beyond them."""
        self.action.use_frame_range = True
        self.action.frame_range = (self.times[0], self.times[-1])
        self.action.use_cyclic = cyclic
        self.action.update_tag()
        return self.action

    def _ensure_curve(self, path: str, index: int) -> FCurve:
        """The action's F-curve for one component of a property, created if it has none."""
        if curve := self.curves().find(path, index=index):
            return curve
        group = channels.bone_name_in(path) or "Object Transforms"
        return compat.new_curve(self.action, compat.slots(self.action)[0], path, index, group)

    def _keyframes(self, keys: ChannelKeys, index: int) -> _Keyframes:
        """The keyframes of one component, on the take's frames."""
        times, values = self.times, keys.values[:, index]
        if keys.fit and keys.is_moving[index]:
            return _bezier_keyframes(keys.fit, index, times[0], self._step)
        if keys.is_sparse:
            times, values = times[:1], values[:1]
        points = np.empty((len(times), 2), np.float32)
        points[:, 0], points[:, 1] = times, values
        between = fcurves.BEZIER if keys.is_sparse else fcurves.LINEAR
        interpolation = fcurves.CONSTANT if keys.stepped else between
        return {"co": points, "interpolation": np.full((len(times), 1), interpolation, np.uint8)}

    def _spliced(self, curve: FCurve, new: _Keyframes) -> _Keyframes:
        """The take's `new` keyframes, between ones that play as the curve did before and after."""
        first, last = self._old_range
        plays = fcurves.plays(curve)
        only_keys = plays and not curve.modifiers and curve.extrapolation == "CONSTANT"
        if plays and not only_keys:  # it goes on moving beyond its keys
            first, last = min(first, self._scene_range[0]), max(last, self._scene_range[1])
        start, end, margin = self.times[0], self.times[-1], self._step / 2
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
        is_stepped = new["interpolation"][0] == fcurves.CONSTANT
        middle["interpolation"][:] = fcurves.CONSTANT if is_stepped else fcurves.LINEAR
        if len(points) > 1:
            handles = np.gradient(points, axis=0) / 3
        else:
            handles = np.array([self._step, 0], np.float32)
        middle |= {"co": points, "handle_left": points - handles, "handle_right": points + handles}
        for name, array in new.items():
            middle[name][len(lead_in) : len(lead_in) + len(array)] = array
        # The take is cut in. Between frames, nothing may swing across from the old pose.
        if len(lead_in):
            head["interpolation"][-1:] = fcurves.LINEAR
            middle["interpolation"][len(lead_in) - 1] = fcurves.CONSTANT
        else:
            head["interpolation"][-1:] = fcurves.CONSTANT
        middle["interpolation"][-len(lead_out) - 1] = fcurves.CONSTANT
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
            current = channels.read_values(self._armature, [curve.data_path])
            unkeyed = (current | self._unkeyed_values)[curve.data_path]
            values = np.full(len(times), np.ravel(unkeyed)[curve.array_index])
        if kept_key is None and len(values) and (values == values[0]).all():
            times, values = times[:1], values[:1]
        return np.column_stack([times, values]).astype(np.float32)


def is_still(curve: FCurve) -> bool:
    """Whether a curve has keys and one value throughout."""
    if curve.modifiers or not curve.keyframe_points:
        return False
    parts = ("co", "handle_left", "handle_right")
    values = [read_array(curve.keyframe_points, part, 2)[:, 1] for part in parts]
    return bool(np.ptp(values) < _STILL)


def reduce_to_one_key(curve: FCurve, time: float) -> None:
    """Replace the keys of a curve that is still by one on this action frame."""
    key = np.array([[time, curve.keyframe_points[0].co[1]]], np.float32)
    _replace_keyframes(curve, {"co": key})


def _bezier_keyframes(keys: BezierKeys, index: int, first_time: float, step: float) -> _Keyframes:
    """One component's keyframes. The take's frames are `step` apart, from `first_time` on.

    Handles reach a third of the way to the next key, so time runs evenly along each segment.
    """
    points = np.column_stack([first_time + keys.frames * step, keys.values[:, index]])
    thirds = np.diff(keys.frames) / 3
    before, after = np.append(thirds[0], thirds), np.append(thirds, thirds[-1])
    left = np.column_stack([before * step, before * keys.slopes_in[:, index]])
    right = np.column_stack([after * step, after * keys.slopes_out[:, index]])
    interpolations = np.where(np.append(keys.is_straight, False), fcurves.LINEAR, fcurves.BEZIER)
    types = np.where(keys.corners, _FREE_HANDLE, _ALIGNED_HANDLE).astype(np.uint8)[:, None]
    return {
        "co": points.astype(np.float32),
        "handle_left": (points - left).astype(np.float32),
        "handle_right": (points + right).astype(np.float32),
        "interpolation": interpolations.astype(np.uint8)[:, None],
        **dict.fromkeys(_HANDLE_TYPES, types),
    }


def _read_keyframes(curve: FCurve) -> _Keyframes:
    """The curve's keyframes, with free handles: automatic ones would shift with new neighbours."""
    points = curve.keyframe_points
    read = {name: read_array(points, name, *kind) for name, kind in _KEYFRAME_ATTRIBUTES.items()}
    return _blank_keyframes(len(points)) | read


def _blank_keyframes(count: int) -> _Keyframes:
    """Arrays (count, width) for every attribute of a keyframe: zeros, and free handles."""
    blank = {
        name: np.zeros((count, width), dtype)
        for name, (width, dtype) in _KEYFRAME_ATTRIBUTES.items()
    }
    return {name: np.full((count, 1), _FREE_HANDLE, np.uint8) for name in _HANDLE_TYPES} | blank


def _replace_keyframes(curve: FCurve, keyframes: _Keyframes) -> None:
    """Make the curve play exactly these keyframes. Without handles, Blender computes them."""
    _reset_curve_settings(curve)
    points = curve.keyframe_points
    points.clear()
    points.add(len(keyframes["co"]))
    for attribute, array in keyframes.items():
        points.foreach_set(attribute, array.reshape(-1))
    if "handle_left" not in keyframes:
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
