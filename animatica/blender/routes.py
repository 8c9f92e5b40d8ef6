"""The ways to read a rig's motion, fastest first. Each gives what the viewport would show.

1. A plainly keyed rig: from its curves (`keyed`).
2. Any rig that does not depend on its scene: evaluated alone, without its meshes (`stage`).
3. Otherwise: evaluated in the user's scene.
"""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Object

from ..errors import AnimaticaError
from ..motion import matrices, quat
from ..motion.arrays import Bools, Floats
from . import influences, timeline
from .keyed import Keyed, read_keyed
from .rest_placement import rest_placement
from .rig import Rig, scene_to_clip
from .stage import Stage, spot_frames, staged

_BLOCK = 20_000  # bone-frames at a time


@dataclass(frozen=True)
class Block:
    """Some frames of the members' world positions (t, M, 3) and turns from rest (t, M, 4)."""

    positions: Floats
    turns: Floats
    mirrored: Bools | None = None  # (M,) has a negative scale that the object has not


class Route:
    """Reads `members` at `frames`. Holds nothing of Blender's between calls."""

    def __init__(self, armature: Object, rig: Rig, members: list[int], frames: Floats) -> None:
        self._rig, self._members, self._frames = rig, members, frames
        scene = timeline.scene_of(armature)
        self._to_clip = scene_to_clip(scene)
        self.first: Floats | None = None  # from the rig's space to the clip's, on the first frame
        times = frames * timeline.time_scale(scene)
        self.keyed = None if rig.object_is_pelvis else read_keyed(armature, rig, members, times)
        self._isolated = self.keyed is not None or not influences.needs_its_scene(armature)
        if self._isolated:
            with staged(armature, isolated=True) as stage:
                if self.keyed and not self._agrees(armature, self.keyed, stage):
                    self.keyed = None
                self._isolated = self.keyed is not None or stage.matches_viewport()

    def _place_rest_pose(self, armature: Object, placement: Floats) -> None:
        """Set `first` from the object's world matrix on the first frame that is read."""
        if self.first is None:
            self.first = rest_placement(armature, self._rig, self._to_clip @ placement)

    def _agrees(self, armature: Object, keyed: Keyed, stage: Stage) -> bool:
        spots = spot_frames(len(self._frames))
        placements, poses = stage.poses(self._frames[spots])
        self._place_rest_pose(armature, placements[0])
        theirs = self._from_matrices(placements, poses[:, self._members], spots)
        ours = self._from_curves(armature, keyed, spots)
        reach = max(float(np.abs(theirs.positions).max()) / 10, 1.0)
        apart = quat.angle(quat.mul(ours.turns, quat.inv(theirs.turns)))
        return bool(
            np.abs(ours.positions - theirs.positions).max() < 1e-4 * reach and apart.max() < 3e-4
        )

    def blocks(self, armature: Object, start: int) -> Generator[Block, None, None]:
        """Every frame from number `start` on. Close the iterator to stop early."""
        total = len(self._frames)
        if self.keyed:
            size = max(_BLOCK // len(self.keyed.bones), 64)
            for begin in range(start, total, size):
                yield self._from_curves(armature, self.keyed, slice(begin, begin + size))
            return
        settle = bool(influences.dependency_cycle(armature))
        with staged(armature, self._isolated, settle) as stage:
            if start and not self._isolated:  # a simulation only steps on from the frame before
                stage.show(self._frames[start - 1])
            size = 32 if self._isolated else 4
            for begin in range(start, total, size):
                span = slice(begin, begin + size)
                placements, poses = stage.poses(self._frames[span])
                self._place_rest_pose(armature, placements[0])
                poses = self._rig.with_object(poses)
                yield self._from_matrices(placements, poses[:, self._members], span)

    def _from_curves(self, armature: Object, keyed: Keyed, frames: Any) -> Block:
        assert self.first is not None
        rows = [keyed.bones.index(bone) for bone in self._members]
        since = self._to_clip @ keyed.placements[frames] @ matrices.invert(self.first)
        size = matrices.scales(self.first)[0]
        if (
            keyed.is_rigid
            and size
            and matrices.is_rigid(since)
            and matrices.is_rigid(self.first / size)
        ):
            positions, turns = keyed.moves(frames, self.first, since)
            return Block(positions[:, rows], turns[:, rows])
        poses = keyed.poses(armature, frames)[:, rows]
        return self._from_matrices(keyed.placements[frames], poses, frames)

    def _from_matrices(self, placements: Floats, poses: Floats, frames: Any) -> Block:
        placements = self._to_clip @ placements
        assert self.first is not None
        # One product a frame, over all the bones' columns side by side.
        columns = poses.swapaxes(2, 3).reshape(len(poses), -1, 4) @ placements.swapaxes(1, 2)
        world = columns.reshape(poses.shape).swapaxes(2, 3)
        if not np.isfinite(columns).all():
            frame, member = np.argwhere(~np.isfinite(world))[0][:2]
            raise AnimaticaError(
                f"bone {self._rig.names[self._members[member]]!r} has no valid pose on frame "
                f"{self._frames[frames][frame]:g}; check its keys, drivers and constraints"
            )
        rest = self.first @ self._rig.with_object(self._rig.rest)[self._members]
        turns = quat.mul(matrices.orientation(world), quat.inv(matrices.orientation(rest)))
        mirrored = (matrices.mirrored(world) != matrices.mirrored(self.first)).any(axis=0)
        return Block(world[..., :3, 3], turns, mirrored)
