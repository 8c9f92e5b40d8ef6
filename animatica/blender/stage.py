"""Blender's own evaluation of a rig, frame by frame, leaving the user's scene as it was.

Changing frame deforms every mesh in the scene, which costs many times what the rig does. So the
rig is evaluated in a temporary scene that holds nothing else, unless it needs its real one.
"""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ..motion.arrays import Floats
from .rig import read_matrices
from .state import preserved
from .timeline import scene_of

_NAME = ".Animatica stage"
_SETTLING_EVALUATIONS = 3  # one for the pose, and one for each of two cycles in a row


class Stage:
    def __init__(self, armature: Object, scene: Scene, evaluations: int) -> None:
        self._armature, self._scene, self._evaluations = armature, scene, evaluations

    def show(self, frame: float) -> Any:
        """The evaluated armature at a scene frame."""
        whole = math.floor(frame + 1e-6)
        for _ in range(self._evaluations):
            self._scene.frame_set(whole, subframe=max(frame - whole, 0.0))
        in_view = self._scene == bpy.context.scene
        layer = bpy.context.view_layer if in_view else self._scene.view_layers[0]
        return self._armature.evaluated_get(layer.depsgraph)

    def poses(self, frames: Floats, kinds: tuple[str, ...] = ("matrix",)) -> tuple[Floats, ...]:
        """The object's world matrices (T, 4, 4), then each kind of bone matrix (T, B, 4, 4)."""
        placements = np.empty((len(frames), 4, 4))
        flat = np.empty((len(kinds), len(frames), len(self._armature.pose.bones) * 16), np.float32)
        for row, frame in enumerate(frames.tolist()):
            shown = self.show(frame)
            placements[row] = shown.matrix_world
            for kind, buffer in zip(kinds, flat, strict=True):
                shown.pose.bones.foreach_get(kind, buffer[row])
        return placements, *flat.reshape(*flat.shape[:2], flat.shape[2] // 16, 4, 4).swapaxes(3, 4)

    def matches_viewport(self) -> bool:
        """Whether this stage shows what the user's scene does, at the frame that scene is on."""
        scene = bpy.context.scene
        if scene_of(self._armature) != scene or not self._armature.visible_get():
            return True  # the viewport has no pose to compare with
        real = self._armature.evaluated_get(bpy.context.evaluated_depsgraph_get())
        wanted = np.array(real.matrix_world) @ read_matrices(real.pose.bones, "matrix")
        now = np.array([scene.frame_current + scene.frame_subframe])
        placements, poses = self.poses(now)
        if same_matrices(placements[0] @ poses[0], wanted):
            return True
        with staged(self._armature, isolated=False) as live:  # unkeyed changes may be to blame
            real_placements, real_poses = live.poses(now)
        return same_matrices(placements[0] @ poses[0], real_placements[0] @ real_poses[0])


def spot_frames(count: int) -> list[int]:
    """Which of so many frames to check a shortcut on. The middle one avoids round numbers."""
    return [0, count * 5 // 13, count - 1]


def same_matrices(a: Floats, b: Floats) -> bool:
    """Equal but for float32 rounding: axes against the longest, positions against the farthest."""
    axes = np.abs(b[..., :3, :3]).max(axis=(-1, -2), keepdims=True)
    reach = np.abs(b[..., :3, 3]).max() + axes.min()
    return bool(
        (np.abs(a[..., :3, :3] - b[..., :3, :3]) <= 2e-4 * axes).all()
        and np.abs(a[..., :3, 3] - b[..., :3, 3]).max() <= 5e-5 * reach
    )


@contextmanager
def staged(armature: Object, isolated: bool, settle: bool = False) -> Iterator[Stage]:
    """A stage for the rig. `settle` is for one with a dependency cycle, which is shown late."""
    real = scene_of(armature)
    with ExitStack() as undo:
        if isolated:
            scene = bpy.data.scenes.new(_NAME)
            undo.callback(bpy.data.scenes.remove, scene)
            for setting in ("fps", "fps_base", "frame_map_old", "frame_map_new"):
                setattr(scene.render, setting, getattr(real.render, setting))
        else:
            scene = real
            undo.enter_context(preserved(scene))
        # A hidden or excluded rig is not evaluated, unless something in view depends on it.
        mesh = bpy.data.meshes.new(_NAME)
        watcher = bpy.data.objects.new(_NAME, mesh)
        undo.callback(bpy.data.batch_remove, [watcher, mesh])
        modifier: Any = watcher.modifiers.new(_NAME, "ARMATURE")
        modifier.object = armature
        modifier.use_bone_envelopes = True  # depends on every bone, not only on weighted ones
        scene.collection.objects.link(watcher)
        yield Stage(armature, scene, _SETTLING_EVALUATIONS if settle else 1)
