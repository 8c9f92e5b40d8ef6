"""An armature's motion as a clip, exactly as the viewport shows it."""

import math
import time
from collections.abc import Sequence

import numpy as np
from bpy.types import Action, Object

from ..body.tree import body_clip
from ..errors import AnimaticaError
from ..limits import check_size
from ..motion import Clip, matrices, quat
from ..motion.arrays import Floats
from ..motion.clip import checked_rate
from ..progress import Progress
from . import influences, timeline
from .keyed import Keyed, read_keyed
from .playback import active_curves, find_action, live_strips, playing
from .rig import Rig, scene_to_clip
from .stage import posed, same_matrices, staged

_LAST_FRAME = 1_048_574  # Blender's own limit
_BLOCK = 20_000  # bone-frames at a time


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
        self._to_clip = scene_to_clip(scene)
        self._root, self._chosen = root or None, bool(bones)
        patterns = _with_collections(armature, [bones] if isinstance(bones, str) else bones or ())
        self._members = self._rig.bones(armature, np.eye(4)).select(patterns, root)
        self._notes: list[str] = []
        self.fps = checked_rate(timeline.scene_rate(scene) if fps is None else fps)
        self.frames = self._frames(armature, frames, action, timeline.scene_rate(scene) / self.fps)

        self._done = 0
        self._route: Keyed | bool | None = None  # the curves, else whether to isolate the rig
        self._first_placement: Floats = np.eye(4)
        self._positions = np.empty((len(self.frames), len(self._members), 3))
        self._turns = np.empty((len(self.frames), len(self._members), 4))
        self._flipped: set[int] = set()

    def _frames(
        self,
        armature: Object,
        frames: tuple[float, float] | None,
        action: Action | None,
        step: float,
    ) -> Floats:
        start, end = timeline.default_range(armature, action) if frames is None else frames
        if not -_LAST_FRAME <= start <= end <= _LAST_FRAME:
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
        check_size(count, len(self._members))
        return round(start, 4) + np.arange(count) * step

    def advance(self, armature: Object, seconds: float, progress: Progress) -> bool:
        """Sample for about this long. Returns whether every frame has been read."""
        deadline = time.perf_counter() + seconds
        if self._done and tuple(armature.pose.bones.keys()) != self._rig.names:
            raise AnimaticaError(f"the bones of {armature.name!r} changed meanwhile; try again")
        if self._route is None:
            self._route = self._choose_route(armature)
        route, total = self._route, len(self.frames)

        def blocks(size: int) -> list[slice]:
            return [slice(i, min(i + size, total)) for i in range(self._done, total, size)]

        def store(span: slice, placements: Floats, poses: Floats) -> bool:
            self._store(span, placements, poses)
            progress.report(self._done / total, f"Sampling frame {self._done} of {total}")
            return time.perf_counter() < deadline

        if isinstance(route, Keyed):
            rows = [route.bones.index(bone) for bone in self._members]
            for span in blocks(max(_BLOCK // len(route.bones), 64)):
                if not store(span, route.placements[span], route.poses(armature, span)[:, rows]):
                    break
        else:
            with staged(armature, isolated=route) as stage:
                if self._done and not route:  # a simulation only steps on from the frame before
                    stage.show(self.frames[self._done - 1])
                for span in blocks(32 if route else 4):
                    placements, poses = stage.poses(self.frames[span])
                    if not store(span, placements, poses[:, self._members]):
                        break
        return self._done == total

    def _choose_route(self, armature: Object) -> Keyed | bool:
        """The fastest way that is certain to equal the viewport, checked against it."""
        times = self.frames * timeline.time_scale(timeline.scene_of(armature))
        keyed = read_keyed(armature, self._rig, self._members, times)
        if keyed is None and influences.needs_its_scene(armature):
            return False
        with staged(armature, isolated=True) as stage:
            if keyed is not None:
                spots = [0, len(times) * 5 // 13, len(times) - 1]
                placements, poses = stage.poses(self.frames[spots])
                ours = keyed.placements[spots, None] @ keyed.poses(armature, spots)
                if same_matrices(ours, placements[:, None] @ poses[:, keyed.bones]):
                    return keyed
            return stage.matches_viewport()

    def _store(self, span: slice, placements: Floats, poses: Floats) -> None:
        placements = self._to_clip @ placements
        if span.start == 0:
            self._first_placement = placements[0]
        world = placements[:, None] @ poses
        if not np.isfinite(world).all():
            frame, member = np.argwhere(~np.isfinite(world))[0][:2]
            raise AnimaticaError(
                f"bone {self._rig.names[self._members[member]]!r} has no valid pose on frame "
                f"{self.frames[span][frame]:g}; check its keys, drivers and constraints"
            )
        rest = self._first_placement @ self._rig.rest[self._members]
        self._positions[span] = world[..., :3, 3]
        self._turns[span] = quat.mul(
            matrices.orientation(world), quat.inv(matrices.orientation(rest))
        )
        mirrored = matrices.mirrored(world) != matrices.mirrored(rest)
        self._flipped.update(np.flatnonzero(mirrored.any(axis=0)).tolist())
        self._done = span.stop

    def clip(self, armature: Object) -> Clip:
        """The result, once `advance` has returned True."""
        still = np.abs(self._positions[1:] - self._positions[0]).max() < 1e-6
        if still and quat.angle(quat.mul(self._turns, quat.inv(self._turns[0]))).max() < 1e-5:
            if not active_curves(armature) and not live_strips(armature):
                raise AnimaticaError(
                    f"armature {armature.name!r} has no animation; key it or choose an action"
                )
            self._notes.append("Nothing moves in these frames")
        if self._flipped:
            name = self._rig.names[self._members[min(self._flipped)]]
            self._notes.append(f"Joint {name!r} has a negative scale, which a rotation cannot hold")
        bones = self._rig.bones(armature, self._first_placement)
        clip = body_clip(
            bones, self._members, self._positions, self._turns, self.fps, self._root, self._chosen
        )
        action = armature.animation_data and armature.animation_data.action
        warnings = influences.warnings(armature, keys_only=isinstance(self._route, Keyed))
        return clip.noting(*self._notes, *warnings).named((action or armature).name)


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
