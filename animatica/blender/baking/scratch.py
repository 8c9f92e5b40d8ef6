"""Plays trial keys on a rig in an action of their own, and reads what Blender makes of them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np
from bpy.types import Object

from ...motion.arrays import Floats
from ...progress import Steps
from ..scene import evaluation
from ..scene.channels import Values, read_values, write_values
from ..scene.evaluation import RigEvaluator, rig_evaluator
from ..scene.playback import Playback, delete_action
from ..scene.slicing import SlicedRig
from ..scene.state import temporary_playback
from .keys.channel_keys import ChannelKeys
from .keys.writer import ActionWriter

_ISOLATED_BLOCK_FRAMES = 5  # evaluated between two chances to pause
_IN_SCENE_BLOCK_FRAMES = 2  # fewer, since each of them deforms every mesh


class ScratchAction:
    """Keys on some scene `frames`, played over `base`. `scratch_action` makes one.

    Blender is not involved until the first `read`, so collecting `keys` alone costs nothing.
    """

    def __init__(
        self, sliced: SlicedRig, base: Playback, frames: Floats, settle: bool, cleanup: ExitStack
    ) -> None:
        self.keys: dict[str, ChannelKeys] = {}  # by data path
        self.frames = frames
        self._sliced, self._base, self._settle, self._cleanup = sliced, base, settle, cleanup
        self._unwritten: list[str] = []
        self._writer: ActionWriter | None = None
        self._unkeyed_values: Values = {}

    def play(self, keys: ChannelKeys) -> None:
        """Add keys for a property, in place of any earlier ones."""
        self.keys[keys.path] = keys
        self._unwritten.append(keys.path)

    def read(
        self, frames: Floats, kinds: tuple[str, ...] = ("matrix",)
    ) -> Steps[tuple[Floats, ...]]:
        """What `RigEvaluator.read` gives on these scene frames, with all keys so far."""
        yield from self.write_keys()
        size = _ISOLATED_BLOCK_FRAMES if self._isolated else _IN_SCENE_BLOCK_FRAMES
        blocks = []
        for start in range(0, len(frames), size):
            self._sliced.resume()
            blocks.append(self._evaluator.read(frames[start : start + size], kinds))
            yield
        return tuple(map(np.concatenate, zip(*blocks, strict=True)))

    def evaluated(self, frame: float) -> Steps[Object]:
        """The evaluated armature on a scene frame. It is valid only until the next `yield`."""
        yield from self.write_keys()
        self._sliced.resume()
        return self._evaluator.at_frame(frame)

    def write_keys(self) -> Steps[None]:
        """Have the rig play all keys so far. The action is made on the first call."""
        if self._writer is None:
            armature = self._sliced.armature()
            self._isolated = not evaluation.needs_its_scene(armature)
            self._writer = ActionWriter(armature, self._base, ".Animatica scratch", self.frames)
            self._cleanup.callback(delete_action, self._writer.action)
            self._cleanup.enter_context(self._sliced.temporary_change(self._playing))
        paths, self._unwritten = dict.fromkeys(self._unwritten), []
        for path in paths:
            if path not in self._unkeyed_values:
                self._unkeyed_values |= read_values(self._sliced.armature(), [path])
            self._writer.overwrite(self.keys[path])
            yield
        self._writer.action.update_tag()

    @contextmanager
    def _playing(self, armature: Object) -> Iterator[None]:
        """Have the rig play the action, with an evaluator ready."""
        assert self._writer
        playback = replace(self._base, action=self._writer.action, slot=self._writer.slot)
        with temporary_playback(armature, playback):
            # Where the user's scene is evaluated, its properties keep the values of new keys.
            self._unkeyed_values = {}
            try:
                with rig_evaluator(armature, self._isolated, self._settle) as evaluator:
                    self._evaluator: RigEvaluator = evaluator
                    yield
            finally:
                write_values(armature, self._unkeyed_values)


@contextmanager
def scratch_action(
    sliced: SlicedRig, base: Playback, frames: Floats, settle: bool
) -> Iterator[ScratchAction]:
    """A `ScratchAction` that is deleted afterwards. `settle` is as for `rig_evaluator`."""
    with ExitStack() as cleanup:
        yield ScratchAction(sliced, base, frames, settle, cleanup)
