"""An armature's motion as a clip, exactly as the viewport shows it."""

import math
import time
from collections.abc import Sequence
from contextlib import closing

import bpy
import numpy as np
from bpy.types import Action, Object

from ..body.tree import body_clip
from ..errors import AnimaticaError, NoMotion
from ..limits import check_size
from ..motion import Clip, matrices, quat
from ..motion.arrays import Floats
from ..motion.clip import checked_rate
from ..progress import Progress
from . import influences, timeline
from .playback import active_curves, find_action, live_strips
from .rest_placement import rest_placement
from .rig import Rig, read_matrices, scene_to_clip
from .routes import Block, Route
from .state import playing, posed


def sample(
    armature: Object,
    frames: tuple[float, float] | None = None,
    *,
    action: Action | str | None = None,
    fps: float | None = None,
    root: str | None = None,
    bones: Sequence[str] | None = None,
    progress: Progress | None = None,
) -> Clip:
    """The evaluated motion of an armature's deform bones. The scene is left as it was.

    frames  first and last scene frame; by default the action's range, else the scene's
    action  an action to play alone; by default, whatever the rig plays now, NLA included
    fps     the rate to sample at; by default the scene's
    root    the bone that the skeleton starts at
    bones   names, patterns or bone collections to take instead of the deform bones
    """
    if isinstance(action, str):
        action = find_action(armature, action)
    with posed(armature):
        sampler = Sampler(armature, frames, action, fps, root, bones)
        with playing(armature, action):
            sampler.advance(armature, math.inf, progress or Progress())
            return sampler.clip(armature)


class Sampler:
    """Sampling in slices of time. Between two of them it holds nothing of Blender's."""

    def __init__(
        self,
        armature: Object,
        frames: tuple[float, float] | None,
        action: Action | None,
        fps: float | None,
        root: str | None,
        bones: Sequence[str] | None,
    ) -> None:
        self._rig = Rig.of(armature)
        scene = timeline.scene_of(armature)
        self._root, self._chosen = root or None, bool(bones)
        patterns = _with_collections(armature, [bones] if isinstance(bones, str) else bones or ())
        self._members = self._rig.bones(armature, np.eye(4)).select(patterns, root)
        self._notes: list[str] = []
        self.fps = checked_rate(timeline.scene_rate(scene) if fps is None else fps)
        self.frames = self._frames(armature, frames, action, timeline.scene_rate(scene) / self.fps)

        self._done = 0
        self._route: Route | None = None
        self._blocks: list[Block] = []

    def _frames(
        self,
        armature: Object,
        frames: tuple[float, float] | None,
        action: Action | None,
        step: float,
    ) -> Floats:
        start, end = timeline.default_range(armature, action) if frames is None else frames
        if not -timeline.LAST_FRAME <= start <= end <= timeline.LAST_FRAME:
            raise AnimaticaError(
                f"frames {start:g} to {end:g} are no range; give the first frame, then a later one"
            )
        count = timeline.frame_count(start, end, step)
        if count == 1 and frames is None and (action or active_curves(armature)):
            self._notes.append("The action is a single pose, so it is held for 2 frames")
            count = 2
        if count == 1:
            raise AnimaticaError(
                f"the range has only frame {start:g}, and motion needs at least 2 frames; widen it"
            )
        strips = live_strips(armature) if frames is None and action is None else []
        first, last = (
            min((s.frame_start for s in strips), default=start),
            max((s.frame_end for s in strips), default=end),
        )
        if first < start - 1 or last > end + 1:
            self._notes.append(
                f"Read frames {start:g} to {end:g}, but NLA strips run from {first:g} to "
                f"{last:g}; set the frames to include them"
            )
        check_size(count, len(self._members))
        return round(start, 4) + np.arange(count) * step

    def advance(self, armature: Object, seconds: float, progress: Progress) -> bool:
        """Sample for about this long. Returns whether every frame has been read."""
        deadline = time.perf_counter() + seconds
        if self._done and tuple(armature.pose.bones.keys()) != self._rig.names:
            raise AnimaticaError(f"the bones of {armature.name!r} changed meanwhile; try again")
        self._route = self._route or Route(armature, self._rig, self._members, self.frames)
        total = len(self.frames)
        with closing(self._route.blocks(armature, self._done)) as blocks:
            for block in blocks:
                self._blocks.append(block)
                self._done += len(block.positions)
                progress.report(self._done / total, f"Sampling frame {self._done} of {total}")
                if time.perf_counter() > deadline:
                    break
        return self._done == total

    def clip(self, armature: Object, may_be_still: bool = False) -> Clip:
        """The result, once `advance` has returned True."""
        assert self._route
        assert self._route.first is not None
        positions = np.concatenate([block.positions for block in self._blocks])
        turns = np.concatenate([block.turns for block in self._blocks])
        if not may_be_still and _is_still(positions, turns):
            if not active_curves(armature) and not live_strips(armature):
                raise NoMotion(
                    f"armature {armature.name!r} has no animation; key it or choose an action"
                )
            self._notes.append("Nothing moves in these frames")
        for block in self._blocks:
            if block.mirrored is not None and block.mirrored.any():
                name = self._rig.names[self._members[block.mirrored.argmax()]]
                self._notes.append(
                    f"Joint {name!r} has a negative scale, which a rotation cannot hold"
                )
                break
        bones = self._rig.bones(armature, self._route.first)
        clip = body_clip(bones, self._members, positions, turns, self.fps, self._root, self._chosen)
        action = armature.animation_data and armature.animation_data.action
        warnings = influences.warnings(armature, keys_only=self._route.keyed is not None)
        return clip.noting(*self._notes, *warnings).named((action or armature).name)


def _is_still(positions: Floats, turns: Floats) -> bool:
    return all(
        np.abs(positions[frames] - positions[0]).max() < 1e-6
        and quat.angle(quat.mul(turns[frames], quat.inv(turns[0]))).max() < 1e-5
        for frames in ([len(positions) // 2], slice(None))  # one frame settles it for most clips
    )


def _with_collections(armature: Object, patterns: Sequence[str]) -> list[str]:
    """The same choice of bones, with each bone collection spelled out."""
    names = []
    for pattern in patterns:
        collection = armature.data.collections_all.get(pattern)
        if collection is None or pattern in armature.data.bones:
            names.append(pattern)
        elif collection.bones_recursive:
            names += [bone.name for bone in collection.bones_recursive]
        else:
            raise AnimaticaError(f"bone collection {pattern!r} is empty")
    return names


def pose_now(armature: Object) -> Clip:
    """The pose that the viewport shows, keyed or not, as a clip of one frame."""
    with posed(armature):
        rig = Rig.of(armature)
        shown = armature.evaluated_get(bpy.context.evaluated_depsgraph_get())
        placement = scene_to_clip(timeline.scene_of(armature)) @ np.array(shown.matrix_world)
        world = placement @ rig.with_object(read_matrices(shown.pose.bones, "matrix"))
    placement = rest_placement(armature, rig, placement)
    bones = rig.bones(armature, placement)
    members = bones.select(None, None)
    rest = matrices.orientation(placement @ rig.with_object(rig.rest)[members])
    turns = quat.mul(matrices.orientation(world[members]), quat.inv(rest))
    return body_clip(bones, members, world[members, :3, 3][None], turns[None], fps=30.0)
