"""Writes a take's keys in bulk into a copy of an action, leaving its other frames as they play."""

import math
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, FCurve, Object

from ..motion.arrays import Floats
from . import compat, curves, timeline
from .playback import Playback
from .values import bone_in

_FREE = 0
_CONSTANT = 0
_KEY_ATTRIBUTES = {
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


class Keys:
    """A new action that starts as a copy of `base`'s, to be keyed at `frames` (scene frames).

    Without `splice` a keyed channel loses all its old keys, which is quicker for a scratch action.
    """

    def __init__(
        self, armature: Object, base: Playback, name: str, frames: Floats, splice: bool = True
    ) -> None:
        scene = timeline.scene_of(armature)
        self._armature = armature
        self._step = timeline.time_scale(scene)
        self.times = frames * self._step
        self.action: Any = base.action.copy() if base.action else bpy.data.actions.new(name)
        if self.action.asset_data:
            self.action.asset_clear()
        self.action.name = name
        self._slot = compat.prepare(self.action, base.slot, armature)
        self.slot = compat.slot_name(self._slot)
        self._curves = {
            (curve.data_path, curve.array_index): curve
            for curve in compat.curves(self.action, self._slot)
        }
        self._splice = splice and bool(self._curves)
        self._old_span = self.action.curve_frame_range[:]
        self._scene_span = (scene.frame_start * self._step, scene.frame_end * self._step)
        self._points = np.column_stack([self.times, self.times]).astype(np.float32)
        self._kinds = np.empty(len(frames), np.uint8)

    def write(self, path: str, values: Floats, stepped: bool = False) -> None:
        """Key every component of a property: `values` are (T, components)."""
        for index in range(values.shape[1]):
            self.write_component(path, index, values[:, index], stepped)

    def write_component(self, path: str, index: int, values: Floats, stepped: bool = False) -> None:
        curve = self._curves.get((path, index))
        if curve is None:
            group = bone_in(path) or "Object Transforms"
            curve = compat.new_curve(self.action, self._slot, path, index, group)
            self._curves[path, index] = curve
        self._points[:, 1] = values
        self._kinds[:] = _CONSTANT if stepped else curves.LINEAR
        keys: dict[str, Any] = {"co": self._points, "interpolation": self._kinds}
        if self._splice:
            keys = self._between_old_keys(curve, keys)
        _revive(curve)
        points = curve.keyframe_points
        points.clear()
        points.add(len(keys["co"]))
        if "handle_left" in keys:  # automatic handles would shift with their new neighbours
            for side in ("handle_left_type", "handle_right_type"):
                points.foreach_set(side, np.full(len(points), _FREE, np.uint8))
        for attribute, array in keys.items():
            points.foreach_set(attribute, array.reshape(-1))
        if "handle_left" not in keys:
            points.handles_recalc()

    def finish(self) -> Action:
        """Mark the take's frames as the action's range, whatever keys remain beyond them."""
        self.action.use_frame_range = True
        self.action.frame_range = (self.times[0], self.times[-1])
        self.action.use_cyclic = False
        self.action.update_tag()
        return self.action

    def _between_old_keys(self, curve: FCurve, new: dict[str, Any]) -> dict[str, Any]:
        """The new keys with what the curve played before and after them."""
        first, last = self._old_span
        plain = curves.plays(curve) and not curve.modifiers and curve.extrapolation == "CONSTANT"
        if curves.plays(curve) and not plain:  # it goes on moving beyond its keys
            first, last = min(first, self._scene_span[0]), max(last, self._scene_span[1])
        start, end, margin = self.times[0], self.times[-1], self._step / 2
        if first > start - margin and last < end + margin:
            return new
        old = _read_keys(curve, len(curve.keyframe_points) if plain else 0)
        frames = old["co"][:, 0]
        head = {name: array[frames < start - margin] for name, array in old.items()}
        tail = {name: array[frames > end + margin] for name, array in old.items()}
        head["interpolation"][-1:] = curves.LINEAR
        # From the nearest key that stays up to the take, the curve is sampled on every frame.
        lead = self._outside(
            curve, start, head["co"][-1, 0] if len(head["co"]) else None, first, -1
        )
        trail = self._outside(curve, end, tail["co"][0, 0] if len(tail["co"]) else None, last, 1)
        points = np.concatenate([lead[::-1], new["co"], trail])
        middle = {
            name: np.zeros((len(points), *old[name].shape[1:]), old[name].dtype) for name in old
        }
        middle["co"], middle["interpolation"][:] = points, new["interpolation"][0]
        # The take is cut in. Between frames, nothing may swing across from the old pose.
        (middle if len(lead) else head)["interpolation"][len(lead) - 1 : len(lead) or None] = (
            _CONSTANT
        )
        middle["interpolation"][len(points) - len(trail) - 1] = _CONSTANT
        reach = np.gradient(points, axis=0) / 3 if len(points) > 1 else np.float32([self._step, 0])
        middle["handle_left"], middle["handle_right"] = points - reach, points + reach
        return {name: np.concatenate([head[name], middle[name], tail[name]]) for name in old}

    def _outside(
        self, curve: FCurve, edge: float, nearest_key: float | None, limit: float, way: int
    ) -> Floats:
        """Keys (N, 2) of the old values from a take's `edge` outwards, nearest first."""
        reach = ((limit if nearest_key is None else nearest_key) - edge) * way / self._step
        steps = math.ceil(reach - 0.5) if nearest_key is None else math.ceil(reach - 1e-3) - 1
        if nearest_key is not None and nearest_key == curve.range()[way < 0]:
            steps = min(steps, 1)  # beyond its last key a curve holds still
        times = edge + way * self._step * np.arange(1, steps + 1)
        if curves.plays(curve):
            values = np.array(list(map(curve.evaluate, times.tolist())))
        else:
            standing: Any = self._armature.path_resolve(curve.data_path)
            values = np.full(len(times), np.ravel(standing)[curve.array_index])
        if nearest_key is None and len(values) and (values == values[0]).all():
            times, values = times[:1], values[:1]
        return np.column_stack([times, values]).astype(np.float32)


def _read_keys(curve: FCurve, count: int) -> dict[str, Any]:
    keys = {}
    for attribute, (width, kind) in _KEY_ATTRIBUTES.items():
        flat = np.empty(count * width, kind)
        if count:
            curve.keyframe_points.foreach_get(attribute, flat)
        keys[attribute] = flat.reshape(count, width) if width > 1 else flat
    return keys


def _revive(curve: Any) -> None:
    """Take away whatever would keep the curve from playing exactly the keys it is given."""
    if curve.group and curve.group.mute:
        for neighbour in curve.group.channels:
            neighbour.mute = True
        curve.group.mute = False
    if curve.mute:
        curve.mute = False
    if curve.extrapolation != "CONSTANT":
        curve.extrapolation = "CONSTANT"
    if curve.sampled_points:
        curve.convert_to_keyframes(*map(round, curve.range()))
    while curve.modifiers:
        curve.modifiers.remove(curve.modifiers[0])
