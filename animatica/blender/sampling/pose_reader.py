"""Reads a rig's poses in the fastest of three ways that gives what the viewport would show.

1. A rig that only its keys move: from its F-curves (`keyed_rig`).
2. Any rig that does not depend on its scene: evaluated in isolation, without its meshes.
3. Otherwise: evaluated in the user's scene.
"""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
from bpy.types import Object

from ...errors import AnimaticaError
from ...motion import matrices, quat
from ...motion.arrays import Bools, Floats
from ..rest_pose import rest_placement
from ..rig import ArmatureRig, scene_to_clip
from ..scene import evaluation, timeline
from ..scene.evaluation import RigEvaluator, rig_evaluator
from .keyed_rig import FrameIndices, KeyedRig, read_keyed

# The size of a block, for each way of reading. Sampling can pause only between blocks.
_KEYED_BLOCK_POSES = 20_000  # bones times frames
_MIN_KEYED_BLOCK_FRAMES = 64
_ISOLATED_BLOCK_FRAMES = 32
_IN_SCENE_BLOCK_FRAMES = 4
# How closely poses from the F-curves must match Blender's.
_SAME_POSITION = 1e-4  # metres, growing in proportion beyond 10 m from the origin
_SAME_ROTATION = 3e-4  # radians


@dataclass(frozen=True)
class PoseBlock:
    """M bones' positions (t, M, 3) and world rotations from rest (t, M, 4), in a clip's space."""

    positions: Floats
    rotations: Floats
    mirrored: Bools | None = None  # (M,) has a negative scale that the object has not


class PoseReader:
    """Reads some `bones` on some scene `frames`. Holds nothing of Blender's between calls.

    keyed           the rig's channels, if it is read from its F-curves
    rest_placement  the matrix from the armature's space to a clip's at rest, once a frame is read
    """

    def __init__(
        self, armature: Object, rig: ArmatureRig, bones: list[int], frames: Floats
    ) -> None:
        self._rig, self._bones, self._frames = rig, bones, frames
        scene = timeline.scene_of(armature)
        self._to_clip = scene_to_clip(scene)
        self.rest_placement: Floats | None = None
        times = frames * timeline.time_scale(scene)
        self.keyed = None if rig.object_is_pelvis else read_keyed(armature, rig, bones, times)
        self._isolated = self.keyed is not None or not evaluation.needs_its_scene(armature)
        if self._isolated:
            with rig_evaluator(armature, isolated=True) as evaluator:
                if self.keyed and not self._curves_match_blender(armature, self.keyed, evaluator):
                    self.keyed = None
                self._isolated = self.keyed is not None or evaluator.matches_viewport()

    def blocks(self, armature: Object, start: int) -> Generator[PoseBlock, None, None]:
        """The poses on every frame from index `start` on. Close the iterator to stop early."""
        total = len(self._frames)
        if self.keyed:
            size = max(_KEYED_BLOCK_POSES // len(self.keyed.bones), _MIN_KEYED_BLOCK_FRAMES)
            for begin in range(start, total, size):
                yield self._from_curves(armature, self.keyed, slice(begin, begin + size))
            return
        settle = bool(evaluation.dependency_cycle(armature))
        with rig_evaluator(armature, self._isolated, settle) as evaluator:
            if start and not self._isolated:  # a simulation only steps on from the frame before
                evaluator.at_frame(self._frames[start - 1])
            size = _ISOLATED_BLOCK_FRAMES if self._isolated else _IN_SCENE_BLOCK_FRAMES
            for begin in range(start, total, size):
                yield self._from_blender(armature, evaluator, slice(begin, begin + size))

    def _curves_match_blender(
        self, armature: Object, keyed: KeyedRig, evaluator: RigEvaluator
    ) -> bool:
        """Whether the poses from the F-curves equal Blender's evaluation on a few frames."""
        frames = evaluation.spot_check_frames(len(self._frames))
        expected = self._from_blender(armature, evaluator, frames)
        actual = self._from_curves(armature, keyed, frames)
        tolerance = _SAME_POSITION * max(float(np.abs(expected.positions).max()) / 10, 1.0)
        offsets = np.abs(actual.positions - expected.positions)
        angles = quat.angle(quat.mul(actual.rotations, quat.inv(expected.rotations)))
        return bool(offsets.max() < tolerance and angles.max() < _SAME_ROTATION)

    def _from_blender(
        self, armature: Object, evaluator: RigEvaluator, frames: FrameIndices
    ) -> PoseBlock:
        """The poses that Blender evaluates on some frames. The first call sets `rest_placement`."""
        world_matrices, poses = evaluator.read(self._frames[frames])
        if self.rest_placement is None:
            placement = self._to_clip @ world_matrices[0]
            self.rest_placement = rest_placement(armature, self._rig, placement)
        poses = self._rig.with_pelvis_object(poses)[:, self._bones]
        return self._from_matrices(world_matrices, poses, frames)

    def _from_curves(self, armature: Object, keyed: KeyedRig, frames: FrameIndices) -> PoseBlock:
        """The poses on some frames, by forward kinematics from the F-curves."""
        placement = self.rest_placement
        assert placement is not None
        rows = [keyed.bones.index(bone) for bone in self._bones]
        world_matrices = keyed.world_matrices[frames]
        object_motion = self._to_clip @ world_matrices @ matrices.invert(placement)
        scale = matrices.scales(placement)[0]
        evenly_scaled = scale != 0 and matrices.is_rigid(placement / scale)
        if keyed.is_rigid and evenly_scaled and matrices.is_rigid(object_motion):
            positions, rotations = keyed.rigid_poses(frames, placement, object_motion)
            return PoseBlock(positions[:, rows], rotations[:, rows])
        poses = keyed.pose_matrices(armature, frames)[:, rows]
        return self._from_matrices(world_matrices, poses, frames)

    def _from_matrices(
        self, world_matrices: Floats, poses: Floats, frames: FrameIndices
    ) -> PoseBlock:
        """The poses from the object's matrices (t, 4, 4) and the bones' (t, M, 4, 4) within it."""
        assert self.rest_placement is not None
        placements = self._to_clip @ world_matrices
        # One product a frame, over all the bones' columns side by side.
        columns = poses.swapaxes(2, 3).reshape(len(poses), -1, 4) @ placements.swapaxes(1, 2)
        world = columns.reshape(poses.shape).swapaxes(2, 3)
        if not np.isfinite(columns).all():
            frame, row = np.argwhere(~np.isfinite(world))[0][:2]
            raise AnimaticaError(
                f"bone {self._rig.names[self._bones[row]]!r} has no valid pose on frame "
                f"{self._frames[frames][frame]:g}; check its keys, drivers and constraints"
            )
        rest = self.rest_placement @ self._rig.with_pelvis_object(self._rig.rest)[self._bones]
        rotations = quat.mul(matrices.orientation(world), quat.inv(matrices.orientation(rest)))
        mirrored = (matrices.mirrored(world) != matrices.mirrored(self.rest_placement)).any(axis=0)
        return PoseBlock(world[..., :3, 3], rotations, mirrored)
