"""Writes a take's keys in bulk into a copy of an action."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, FCurve, Object

from ....motion.arrays import Floats
from ....progress import Steps
from ... import compat
from ...access import copy_of
from ...scene import channels, fcurves, timeline
from ...scene.playback import Playback
from .channel_keys import ChannelKeys
from .keyframes import Keyframes, bezier_keyframes, is_still, reduce_to_one_key, replace_keyframes
from .splicing import Splice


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
        first, last = self.action.curve_frame_range[:]
        scene_range = scene.frame_start * self._step, scene.frame_end * self._step
        self._splice = Splice(
            (self.times[0], self.times[-1]), (first, last), scene_range, self._step
        )

    def curves(self) -> Any:
        """The action's collection of F-curves."""
        return compat.curves(self.action, compat.slots(self.action)[0])

    def playing_curves(self) -> Iterator[FCurve]:
        """Each curve that is not muted. It is looked up when it is due, so the work can pause."""
        for path, index in [(curve.data_path, curve.array_index) for curve in self.curves()]:
            if fcurves.plays(curve := self.curves().find(path, index=index)):
                yield curve

    def overwrite(self, keys: ChannelKeys) -> None:
        """Key every component of a property, and drop all its old keys."""
        for index in range(keys.values.shape[1]):
            replace_keyframes(self._ensure_curve(keys.path, index), self._keyframes(keys, index))

    def splice(self, keys: ChannelKeys) -> None:
        """Key every component of a property. Outside the take's frames it plays as it did."""
        if self._was_empty:
            self.overwrite(keys)
            return
        values = channels.read_values(self._armature, [keys.path]) | self._unkeyed_values
        for index, unkeyed in enumerate(np.ravel(values[keys.path]).astype(float)):
            curve, new = self._ensure_curve(keys.path, index), self._keyframes(keys, index)
            replace_keyframes(curve, self._splice.keyframes(curve, new, unkeyed))

    def reduce_still_curves(self) -> Steps[None]:
        """Leave one key on each curve that never changes, such as the scales of an imported rig."""
        for curve in self.playing_curves():
            if is_still(curve):
                reduce_to_one_key(curve, self.times[0])
            yield

    def cut_to_the_take(self, curve: FCurve) -> None:
        """Give a curve keys on the take's first and last frame and none beyond, as it plays now."""
        if is_still(curve):
            reduce_to_one_key(curve, self.times[0])
        elif curve.modifiers or not np.allclose(curve.range()[:], self.times[[0, -1]], 0, 1e-3):
            played = fcurves.evaluate([curve], self.times).T
            replace_keyframes(curve, self._keyframes(ChannelKeys(curve.data_path, played), 0))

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

    def _keyframes(self, keys: ChannelKeys, index: int) -> Keyframes:
        """The keyframes of one component, on the take's frames."""
        times, values = self.times, keys.values[:, index]
        if keys.fit and keys.is_moving[index]:
            return bezier_keyframes(keys.fit, index, times[0], self._step)
        if keys.is_sparse:
            times, values = times[:1], values[:1]
        points = np.empty((len(times), 2), np.float32)
        points[:, 0], points[:, 1] = times, values
        between = fcurves.BEZIER if keys.is_sparse else fcurves.LINEAR
        interpolation = fcurves.CONSTANT if keys.stepped else between
        return {"co": points, "interpolation": np.full((len(times), 1), interpolation, np.uint8)}
