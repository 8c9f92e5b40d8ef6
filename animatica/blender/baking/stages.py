"""The stages of a bake, for one take on one rig. Each leaves the scene as it was."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
from bpy.types import Object

from ...bake_options import BakeOptions
from ...motion import Clip
from ...motion.arrays import Floats
from ...notes import Note
from ...progress import Steps
from .. import skin
from ..access import world_matrix
from ..rig import ArmatureRig, scene_to_clip
from ..scene import evaluation, playback, timeline
from ..scene.channels import read_values
from ..scene.playback import Playback
from ..scene.slicing import SlicedRig
from ..scene.state import temporary_playback
from ..scene.zero_scale import at_full_size
from .controls.finder import find_controls
from .controls.model import Controls
from .keys import cyclic
from .keys.channel_keys import ChannelKeys
from .keys.writer import ActionWriter
from .posing.accuracy import Accuracy
from .posing.poses import EvaluatedPoses, metres_per_unit
from .posing.solver import BakeSolver
from .scratch import ScratchAction, scratch_action
from .sparse.dense_keys import dense_keys
from .sparse.reduction import KeyReducer


class BakeStages:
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
        *,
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

    def solve(
        self, options: BakeOptions, controls: Controls | None = None
    ) -> Steps[tuple[list[ChannelKeys], Accuracy]]:
        """The values of these controls, or of all, on each frame, and how near the joints get."""
        with self._playing(self._base):
            controls = controls or (yield from self._find_controls())
            joints = controls.only_joints or self._joint_of.values()
            joint_of = {bone: joint for bone, joint in self._joint_of.items() if joint in joints}
            with self._scratch(self._base) as scratch:
                solver = BakeSolver(
                    self._sliced, self._rig, controls, self._take, joint_of, options, scratch
                )
                return (yield from solver.solve())

    def reduce(self, tolerance: float) -> Steps[tuple[list[ChannelKeys], Note]]:
        """The base's dense keys in sparse form, within `tolerance` metres, and a note on them."""
        with self._playing(self._base):
            controls = yield from self._find_controls()
            keys = yield from dense_keys(self._sliced, self._rig, controls, self._frames)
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
        unit = metres_per_unit(scene_to_clip(timeline.scene_of(armature)) @ world_matrix(armature))
        writer = ActionWriter(armature, self._base, name, self._frames)
        with playback.deleted_on_failure(writer.action):
            for each in keys:
                (writer.overwrite if self._take.loop else writer.splice)(each)
                yield
            if sparse:
                yield from writer.reduce_still_curves()
            if self._take.loop:
                yield from cyclic.make_cyclic(
                    writer, self._take, {each.path for each in keys}, unit
                )
            action = writer.finish(cyclic=self._take.loop)
            action[playback.OVERWRITTEN_PROPERTY] = overwritten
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

    @contextmanager
    def _playing(self, played: Playback) -> Iterator[None]:
        """Have the rig play this, at full size if the take is to be solved so."""
        with ExitStack() as undo:
            if played != Playback.of(self._sliced.armature()):
                change = partial(temporary_playback, playback=played)
                undo.enter_context(self._sliced.temporary_change(change))
            if self._full_size:
                undo.enter_context(self._sliced.temporary_change(at_full_size))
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
