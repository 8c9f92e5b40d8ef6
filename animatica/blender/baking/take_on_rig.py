"""The stages of a bake, for one take on one rig. Each leaves the scene as it was."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from bpy.types import FCurve, Object

from ...bake_options import BakeOptions
from ...motion import Clip, matrices
from ...motion.arrays import Floats
from ...notes import Note
from ...progress import Steps
from .. import skin
from ..access import world_matrix
from ..rig import ArmatureRig, scene_to_clip
from ..scene import evaluation, fcurves, playback, timeline
from ..scene.channels import TRANSFORM_AT_REST, bone_path, read_values, rotation_channel
from ..scene.playback import Playback
from ..scene.slicing import SlicedRig
from ..scene.state import temporary_playback
from ..scene.zero_scale import at_full_size
from .controls.finder import find_controls
from .controls.model import Controls
from .keys import cycles
from .keys.keyframes import ActionWriter, ChannelKeys, is_still, reduce_to_one_key
from .posing.accuracy import Accuracy
from .posing.poses import EvaluatedPoses
from .posing.solver import BakeSolver
from .scratch import ScratchAction, scratch_action
from .sparse.reduction import KeyReducer


class TakeOnRig:
    """A take at the scene's rate, on scene `frames` of a rig that plays `base` under it.

    With `full_size`, it is solved as if nothing were scaled to zero.
    """

    def __init__(
        self,
        sliced: SlicedRig,
        rig: ArmatureRig,
        take: Clip,
        frames: Floats,
        base: Playback,
        full_size: bool,
    ) -> None:
        self._sliced, self._rig, self._take, self._frames = sliced, rig, take, frames
        self._base, self._full_size = base, full_size
        self._joint_of = {
            rig.index[name]: joint
            for joint, name in enumerate(take.skeleton.names)
            if name in rig.index and (joint == 0 or name not in take.resting)
        }
        self._cycle = evaluation.dependency_cycle(sliced.armature())

    def controls(self) -> Steps[Controls]:
        """The rig's controls for the take's joints."""
        with self._playing(self._base):
            return (yield from self._find_controls())

    def solve(self, options: BakeOptions) -> Steps[tuple[list[ChannelKeys], Accuracy]]:
        """The controls' values on each frame, and how near they bring the joints to the take."""
        with self._playing(self._base):
            controls = yield from self._find_controls()
            return (yield from self._solve(self._take, controls, options))

    def solve_part(
        self, take: Clip, controls: Controls
    ) -> Steps[tuple[list[ChannelKeys], Accuracy]]:
        """`solve` for another take on the same frames, with only some of the controls."""
        with self._playing(self._base):
            return (yield from self._solve(take, controls, BakeOptions()))

    def reduce(self, tolerance: float) -> Steps[tuple[list[ChannelKeys], Note]]:
        """The base's dense keys in sparse form, within `tolerance` metres, and a note on them."""
        with self._playing(self._base):
            controls = yield from self._find_controls()
            keys = yield from self._dense_keys(controls)
            with self._scratch(self._base) as scratch:
                reducer = KeyReducer(
                    self._sliced, self._rig, controls, self._take, keys, tolerance, scratch
                )
                return (yield from reducer.reduce())

    def write(self, keys: list[ChannelKeys], name: str, sparse: bool = False) -> Steps[Playback]:
        """Write the keys into a new copy of the base action. Returns a playback of that.

        With `sparse`, each of its curves that never changes is left with one key.
        """
        self._sliced.progress.report(0.9, "Writing the keys")
        armature = self._sliced.armature()
        overwritten = self._overwritten_values(armature, [each.path for each in keys])
        writer = ActionWriter(armature, self._base, name, self._frames)
        try:
            for each in keys:
                (writer.overwrite if self._take.loop else writer.splice)(each)
                yield
            if sparse:
                yield from _reduce_still_curves(writer)
            if self._take.loop:
                keyed, unit = (
                    {each.path for each in keys},
                    _metres_per_unit(self._sliced.armature()),
                )
                yield from cycles.make_cyclic(writer, keyed, unit)
            action = writer.finish(cyclic=self._take.loop)
            action[playback.OVERWRITTEN_PROPERTY] = overwritten
        except BaseException:
            playback.delete_action(writer.action)
            raise
        return replace(self._base, action=action, slot=writer.slot)

    def confirm(self, played: Playback, accuracy: Accuracy) -> Steps[list[Note]]:
        """Fail unless Blender shows the take on a few frames of the finished action.

        Returns notes on any mesh of the character that the take leaves behind.
        """
        rig, checked = self._rig, np.array(evaluation.spot_check_frames(len(self._frames)))
        with self._playing(played):
            armature = self._sliced.armature()
            isolated = not evaluation.needs_its_scene(armature)
            with evaluation.rig_evaluator(armature, isolated, bool(self._cycle)) as evaluator:
                world_matrices, pose_matrices = evaluator.read(self._frames[checked])
            poses = EvaluatedPoses(rig, pose_matrices)
            yield from poses.decompose(list(self._joint_of))
            yield from accuracy.confirm(poses, checked)
            if self._cycle:
                with self._scratch(played, settle=False) as scratch:
                    _, lagging = yield from scratch.read(np.append(self._frames[0], self._frames))
                poses = EvaluatedPoses(rig, lagging[1:])
                yield from accuracy.note_cycle_lag(poses, self._cycle)
            body = [rig.index[name] for name in self._take.skeleton.names if name in rig.index]
            armature, unit = self._sliced.armature(), accuracy.metres_per_unit
            return skin.left_behind_notes(armature, rig, body, world_matrices, pose_matrices, unit)

    def _find_controls(self) -> Steps[Controls]:
        return find_controls(
            self._sliced, self._rig, self._take.skeleton, self._joint_of, bool(self._cycle)
        )

    def _solve(
        self, take: Clip, controls: Controls, options: BakeOptions
    ) -> Steps[tuple[list[ChannelKeys], Accuracy]]:
        joints = controls.joints or self._joint_of.values()
        joint_of = {bone: joint for bone, joint in self._joint_of.items() if joint in joints}
        with self._scratch(self._base) as scratch:
            solver = BakeSolver(self._sliced, self._rig, controls, take, joint_of, options, scratch)
            return (yield from solver.solve())

    def _dense_keys(self, controls: Controls) -> Steps[list[ChannelKeys]]:
        """The controls' and the object's transforms that have a key on each frame of the take.

        IK/FK switches that are held over the take count too.
        """
        armature = self._sliced.armature()
        times = self._frames * timeline.time_scale(timeline.scene_of(armature))
        owners = [(self._rig.names[b], self._rig.rotation_modes[b]) for b in controls.carries]
        widths = {switch.path: 1 for switch in controls.switches}
        for name, mode in (("", armature.rotation_mode), *owners):
            for channel in ("location", rotation_channel(mode), "scale"):
                widths[bone_path(name, channel) if name else channel] = len(
                    TRANSFORM_AT_REST[channel]
                )
        keys = []
        for path, width in widths.items():
            played: Any = playback.active_curves(self._sliced.armature())
            curves = [played.find(path, index=index) for index in range(width)]
            if all(curve and _has_keys_on(curve, times) for curve in curves):
                values = fcurves.evaluate(curves, times).T.astype(float)
                each = ChannelKeys(path, values, stepped=width == 1)
                if not (each.stepped and each.is_moving.any()):
                    keys.append(each)
            yield
        return keys

    @contextmanager
    def _playing(self, played: Playback) -> Iterator[None]:
        """Have the rig play this, at full size if the take is to be solved so."""
        with ExitStack() as undo:
            if played != Playback.of(self._sliced.armature()):
                change = partial(temporary_playback, playback=played)
                undo.enter_context(self._sliced.changed(change))
            if self._full_size:
                undo.enter_context(self._sliced.changed(at_full_size))
            yield

    def _scratch(
        self, over: Playback, settle: bool = True
    ) -> AbstractContextManager[ScratchAction]:
        """A scratch action over what `_playing` plays, whose values are set already."""
        base = replace(over, values={})
        return scratch_action(self._sliced, base, self._frames, settle and bool(self._cycle))

    def _overwritten_values(self, armature: Object, keyed: list[str]) -> str:
        """JSON of the values of those `keyed` properties that the base does not animate."""
        base = self._base
        animated = playback.paths_set_by(replace(base, values={})) | playback.strip_paths(armature)
        old_values = read_values(armature, keyed) | base.values
        overwritten = {path: old_values[path] for path in keyed if path not in animated}
        return json.dumps(playback.overwritten_values(base.action) | overwritten)


def _has_keys_on(curve: FCurve, times: Floats) -> bool:
    """Whether a curve plays, and has a key on each of these action frames."""
    if not fcurves.plays(curve) or len(curve.keyframe_points) < len(times):
        return False
    return bool(np.isin(times.astype(np.float32), fcurves.key_points(curve)[:, 0]).all())


def _reduce_still_curves(writer: ActionWriter) -> Steps[None]:
    """Leave one key on each curve that never changes, such as the scales of an imported rig."""
    for path, index in [(curve.data_path, curve.array_index) for curve in writer.curves()]:
        curve = writer.curves().find(path, index=index)
        if fcurves.plays(curve) and is_still(curve):
            reduce_to_one_key(curve, writer.times[0])
        yield


def _metres_per_unit(armature: Object) -> float:
    """The length in metres of one unit of the armature's space."""
    placement = scene_to_clip(timeline.scene_of(armature)) @ world_matrix(armature)
    return float(np.abs(matrices.scales(placement)).max())
