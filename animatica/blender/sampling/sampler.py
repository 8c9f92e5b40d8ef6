"""An armature's motion as a clip, exactly as the viewport shows it."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np
from bpy.types import Action, Object

from ...body.hierarchy import body_clip
from ...body.shape.fitting import RigOutline
from ...errors import AnimaticaError, NoMotion
from ...formats.source import SINGLE_POSE_NOTE
from ...limits import check_size
from ...motion import Clip, matrices, quat
from ...motion.arrays import Bools, Floats
from ...motion.clip import checked_rate
from ...notes import Note, warning
from ...progress import Progress
from .. import access
from ..mesh_outline import read_outline
from ..rest_pose import placed_bones, rest_bones, rest_placement
from ..rig import ArmatureRig, scene_to_clip
from ..scene import evaluation, timeline
from ..scene.playback import active_curves, find_action, is_animated, live_strips
from ..scene.state import playing_alone, showing_pose
from ..skin import bones_moving_a_mesh
from .pose_reader import PoseBlock, PoseReader

_STILL_DISTANCE = 1e-6  # metres
_STILL_ANGLE = 1e-5  # radians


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
    with showing_pose(armature):
        sampler = Sampler(armature, frames, action, fps, root, bones)
        with playing_alone(armature, action):
            sampler.advance(armature, math.inf, progress or Progress())
            motion = sampler.motion(armature)
            clip = motion.clip(partial(bones_moving_a_mesh, armature, motion.rig))
            return motion.with_shape(clip, read_outline(armature, motion.rig))


@dataclass(frozen=True, eq=False)
class SampledMotion:
    """The world positions (T, M, 3) and rotations (T, M, 4) of M of a rig's `bones`, as plain data.

    `root` and `keep_all` are those of `body_clip`.
    """

    rig: ArmatureRig
    object_name: str
    rest_placement: Floats
    bones: list[int]
    positions: Floats
    rotations: Floats
    fps: float
    root: str | None
    keep_all: bool
    name: str
    notes: list[Note]

    def clip(self, find_skinned: Callable[[], Bools | None]) -> Clip:
        """The motion on one hierarchy. Any thread may call this, if it may call `find_skinned`.

        That gives the `bones_moving_a_mesh`, and is called only if the hierarchy depends on them.
        """
        rest = placed_bones(self.rig, self.rest_placement, self.object_name, find_skinned)
        clip = body_clip(
            rest, self.bones, self.positions, self.rotations, self.fps, self.root, self.keep_all
        )
        return clip.noting(*self.notes).named(self.name)

    def with_shape(self, clip: Clip, outline: RigOutline) -> Clip:
        """The result of `clip`, on a skeleton that carries the outline of the rig's meshes."""
        return clip.replace(skeleton=outline.put_on(clip.skeleton, self.rest_placement[:3, :3]))


class Sampler:
    """`sample` in slices of time, so that the UI can redraw between them.

    Call `advance` until it returns True, then `motion`. It holds nothing of Blender's in between.
    """

    def __init__(
        self,
        armature: Object,
        frames: tuple[float, float] | None,
        action: Action | None = None,
        fps: float | None = None,
        root: str | None = None,
        bones: Sequence[str] | None = None,
    ) -> None:
        self._rig = ArmatureRig.of(armature)
        scene_rate = timeline.scene_rate(timeline.scene_of(armature))
        self._root, self._keep_all = root or None, bool(bones)
        patterns = _expand_collections(armature, [bones] if isinstance(bones, str) else bones or ())
        self._bones = rest_bones(armature, self._rig, np.eye(4)).select(patterns, root)
        self._notes: list[Note] = []
        self.fps = checked_rate(scene_rate if fps is None else fps)
        self.frames = self._choose_frames(armature, frames, action, scene_rate / self.fps)

        self._done = 0
        self._reader: PoseReader | None = None
        self._blocks: list[PoseBlock] = []

    def _choose_frames(
        self,
        armature: Object,
        frames: tuple[float, float] | None,
        action: Action | None,
        step: float,
    ) -> Floats:
        """The scene frames (T,) to sample, `step` apart, in the given range or the default one."""
        start, end = timeline.default_range(armature, action) if frames is None else frames
        if not -timeline.LAST_FRAME <= start <= end <= timeline.LAST_FRAME:
            raise AnimaticaError(
                f"frames {start:g} to {end:g} are no range; give the first frame, then a later one"
            )
        count = timeline.frame_count(start, end, step)
        if count == 1 and frames is None and (action or active_curves(armature)):
            self._notes.append(SINGLE_POSE_NOTE)
            count = 2
        if count == 1:
            raise AnimaticaError(
                f"the range has only frame {start:g}, and motion needs at least 2 frames; widen it"
            )
        if frames is None and action is None:
            self._notes += _unread_strip_notes(armature, start, end)
        check_size(count, len(self._bones))
        return round(start, 4) + np.arange(count) * step

    def advance(self, armature: Object, seconds: float, progress: Progress) -> bool:
        """Sample for about this long. Returns whether every frame has been read."""
        deadline = time.perf_counter() + seconds
        if self._done and tuple(access.pose_bones(armature).keys()) != self._rig.names:
            raise AnimaticaError(f"the bones of {armature.name!r} changed meanwhile; try again")
        self._reader = self._reader or PoseReader(armature, self._rig, self._bones, self.frames)
        total = len(self.frames)
        with closing(self._reader.blocks(armature, self._done, deadline)) as blocks:
            for block in blocks:
                self._blocks.append(block)
                self._done += len(block.positions)
                progress.report(self._done / total, f"Sampling frame {self._done} of {total}")
                if time.perf_counter() > deadline:
                    break
        return self._done == total

    def motion(self, armature: Object, may_be_still: bool = False) -> SampledMotion:
        """What was sampled. A rig with no animation raises `NoMotion`, unless `may_be_still`."""
        assert self._reader
        assert self._reader.rest_placement is not None
        positions = np.concatenate([block.positions for block in self._blocks])
        rotations = np.concatenate([block.rotations for block in self._blocks])
        if not may_be_still and _is_still(positions, rotations):
            if not is_animated(armature):
                raise NoMotion(
                    f"armature {armature.name!r} has no animation; key it or choose an action"
                )
            self._notes.append(warning("no_motion", "Nothing moves in these frames"))
        flags = [block.mirrored for block in self._blocks if block.mirrored is not None]
        if (mirrored := np.any(flags, axis=0)).any():
            name = self._rig.names[self._bones[mirrored.argmax()]]
            text = f"Joint {name!r} has a negative scale, which a rotation cannot hold"
            self._notes.append(warning("negative_scale", text, joints=[name]))
        keys_only = self._reader.keyed is not None
        warnings = evaluation.dependency_warnings(armature, keys_only, self._reader.cycle)
        return SampledMotion(
            self._rig,
            armature.name,
            self._reader.rest_placement,
            self._bones,
            positions,
            rotations,
            self.fps,
            self._root,
            self._keep_all,
            name=(access.active_action(armature) or armature).name,
            notes=[*self._notes, *warnings],
        )


def _unread_strip_notes(armature: Object, start: float, end: float) -> list[Note]:
    """A note if live NLA strips run more than a frame beyond the scene frames that are read."""
    strips = live_strips(armature)
    first = min((strip.frame_start for strip in strips), default=start)
    last = max((strip.frame_end for strip in strips), default=end)
    if first >= start - 1 and last <= end + 1:
        return []
    text = (
        f"Read frames {start:g} to {end:g}, but NLA strips run from {first:g} to {last:g}; "
        "set the frames to include them"
    )
    figures = {"first_scene_frame": first, "last_scene_frame": last}
    return [warning("strips_beyond_range", text, figures=figures)]


def _is_still(positions: Floats, rotations: Floats) -> bool:
    """Whether positions (T, M, 3) and rotations (T, M, 4) all stay as on the first frame."""
    return all(
        np.abs(positions[frames] - positions[0]).max() < _STILL_DISTANCE
        and quat.angle(quat.mul(rotations[frames], quat.inv(rotations[0]))).max() < _STILL_ANGLE
        for frames in ([len(positions) // 2], slice(None))  # one frame settles it for most clips
    )


def _expand_collections(armature: Object, patterns: Sequence[str]) -> list[str]:
    """Bone names and patterns, with each bone collection's name replaced by its bones' names."""
    data, names = access.armature_data(armature), []
    for pattern in patterns:
        collection = data.collections_all.get(pattern)
        if collection is None or pattern in data.bones:
            names.append(pattern)
        elif collection.bones_recursive:
            names += [bone.name for bone in collection.bones_recursive]
        else:
            raise AnimaticaError(f"bone collection {pattern!r} is empty")
    return names


def current_pose(armature: Object) -> Clip:
    """The pose that the viewport shows, keyed or not, as a clip of one frame."""
    with showing_pose(armature):
        rig = ArmatureRig.of(armature)
        evaluated = access.evaluated(armature)
        placement = scene_to_clip(timeline.scene_of(armature)) @ access.world_matrix(evaluated)
        poses = access.read_matrices(access.pose_bones(evaluated), "matrix")
        world = placement @ rig.with_pelvis_object(poses)
    placement = rest_placement(armature, rig, placement)
    rest = rest_bones(armature, rig, placement)
    bones = rest.select(None, None)
    rest_orientations = matrices.orientation(placement @ rig.with_pelvis_object(rig.rest)[bones])
    rotations = quat.mul(matrices.orientation(world[bones]), quat.inv(rest_orientations))
    return body_clip(rest, bones, world[bones, :3, 3][None], rotations[None], fps=30.0)
