"""Reads a rig's poses in the fastest of three ways that gives what the viewport would show.

1. A rig that only its keys move: from its F-curves (`keyed_rig`).
2. Any rig that does not depend on its scene: evaluated in isolation, without its meshes.
3. Otherwise: evaluated in the user's scene.
"""

import time
from collections.abc import Generator, Iterator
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

# Poses are converted, and progress is reported, a block of frames at a time.
_KEYED_BLOCK_POSES = 20_000  # bones times frames
_MIN_KEYED_BLOCK_FRAMES = 64
_EVALUATED_BLOCK_SECONDS = 0.1
_FRAMES_PER_READ = 4  # between two looks at the clock
_MIN_ISOLATED_BLOCK_FRAMES = 16  # fewer would not repay building the temporary scene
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
    cycle           the bones in a dependency cycle, once the rig is evaluated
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
        self.cycle: list[str] = []
        self._isolated = True

    def blocks(
        self, armature: Object, start: int, deadline: float
    ) -> Generator[PoseBlock, None, None]:
        """The poses on every frame from index `start` on. Close the iterator to stop early.

        A block is cut short at the `deadline`, a time of `time.perf_counter`. The way of reading
        is checked against Blender, and so decided, when `start` is 0.
        """
        if self.keyed and not start:
            first = self._checked_first_block(armature, self.keyed)
            if first is None:
                self.keyed = None
            else:
                yield first
                start = len(first.positions)
        if self.keyed:
            size = _keyed_block_frames(self.keyed)
            for begin in range(start, len(self._frames), size):
                yield self._from_curves(armature, self.keyed, slice(begin, begin + size))
            return
        if not start:
            self.cycle = evaluation.dependency_cycle(armature)
            self._isolated = not evaluation.needs_its_scene(armature)
        if self._isolated:
            in_viewport = None if start else evaluation.viewport_pose(armature)
            with rig_evaluator(armature, isolated=True, settle=bool(self.cycle)) as evaluator:
                if in_viewport is None or evaluator.matches_viewport(in_viewport):
                    yield from self._evaluated_blocks(armature, evaluator, start, deadline)
                    return
            self._isolated = False
        with rig_evaluator(armature, isolated=False, settle=bool(self.cycle)) as evaluator:
            if start:  # a simulation only steps on from the frame before
                evaluator.at_frame(self._frames[start - 1])
            yield from self._evaluated_blocks(armature, evaluator, start, deadline)

    def _checked_first_block(self, armature: Object, keyed: KeyedRig) -> PoseBlock | None:
        """The first block from the F-curves, or None if they differ from Blender on a few frames.

        The frames to check are computed along with the block, where they cost next to nothing.
        """
        checked = evaluation.spot_check_frames(len(self._frames))
        with rig_evaluator(armature, isolated=True) as evaluator:
            expected = self._from_blender(armature, *self._evaluate(evaluator, checked), checked)
        size = min(_keyed_block_frames(keyed), len(self._frames))
        actual = self._from_curves(armature, keyed, [*range(size), *checked])
        tolerance = _SAME_POSITION * max(float(np.abs(expected.positions).max()) / 10, 1.0)
        offsets = np.abs(actual.positions[size:] - expected.positions)
        angles = quat.angle(quat.mul(actual.rotations[size:], quat.inv(expected.rotations)))
        if offsets.max() < tolerance and angles.max() < _SAME_ROTATION:
            return PoseBlock(actual.positions[:size], actual.rotations[:size], actual.mirrored)
        return None

    def _evaluated_blocks(
        self, armature: Object, evaluator: RigEvaluator, start: int, deadline: float
    ) -> Iterator[PoseBlock]:
        """The poses that Blender evaluates, from index `start` on, as in `blocks`."""
        least = _MIN_ISOLATED_BLOCK_FRAMES if self._isolated else _FRAMES_PER_READ
        while start < len(self._frames):
            block_ends = min(deadline, time.perf_counter() + _EVALUATED_BLOCK_SECONDS)
            parts, stop = [], start
            while stop < len(self._frames):
                parts.append(self._evaluate(evaluator, slice(stop, stop + _FRAMES_PER_READ)))
                stop += _FRAMES_PER_READ
                if stop - start >= least and time.perf_counter() > block_ends:
                    break
            world_matrices, poses = map(np.concatenate, zip(*parts, strict=True))
            yield self._from_blender(armature, world_matrices, poses, slice(start, stop))
            start = stop

    def _evaluate(self, evaluator: RigEvaluator, frames: FrameIndices) -> tuple[Floats, Floats]:
        """The object's matrices (t, 4, 4) on some frames, and the bones' (t, M, 4, 4) within it."""
        world_matrices, poses = evaluator.read(self._frames[frames])
        return world_matrices, self._rig.with_pelvis_object(poses)[:, self._bones]

    def _from_blender(
        self, armature: Object, world_matrices: Floats, poses: Floats, frames: FrameIndices
    ) -> PoseBlock:
        """The poses from the matrices of `_evaluate`. The first call sets `rest_placement`."""
        if self.rest_placement is None:
            placement = self._to_clip @ world_matrices[0]
            self.rest_placement = rest_placement(armature, self._rig, placement)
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


def _keyed_block_frames(keyed: KeyedRig) -> int:
    """How many frames of this rig make a block that stays in the processor's cache."""
    return max(_KEYED_BLOCK_POSES // len(keyed.bones), _MIN_KEYED_BLOCK_FRAMES)
