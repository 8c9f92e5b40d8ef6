"""Lands a take on a rig: tries keys in a scratch action until Blender shows the take."""

from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ..errors import AnimaticaError
from ..motion import Clip, matrices
from ..motion.arrays import Bools, Floats, length
from ..progress import Progress
from ..words import listed
from . import channels, influences, timeline
from .controls import find_controls
from .keyed import read_keyed
from .keys import Keys
from .placing import goal_for, travel_of
from .playback import Playback, animated_paths, swapped
from .rig import Rig, scene_to_clip
from .solving import Basis, Poses, Solver
from .stage import Stage, staged
from .values import bone_path

_CLOSE = 3e-4  # metres: a channel that misses by less stays as it is
_LANDED = 2e-3  # metres: a joint that misses by more is shifted into place
_ASKEW = np.radians(3.0)
_UNDRIVABLE = 0.05  # of the body's size
_MOST_PASSES = 16


@dataclass(frozen=True)
class Track:
    """Values (T, components) for one property."""

    path: str
    values: Floats
    stepped: bool = False

    def write(self, keys: Keys) -> None:
        keys.write(self.path, self.values, self.stepped)


@dataclass(frozen=True)
class _Shown:
    placements: Floats  # (T, 4, 4) from the armature's space to the clip's
    poses: Poses
    bases: dict[int, Basis]


class Landing:
    """The `tracks` that put a take on a rig over `base`, and `notes` on how well they do."""

    def __init__(
        self,
        armature: Object,
        rig: Rig,
        take: Clip,
        frames: Floats,
        travel: str,
        base: Playback,
        progress: Progress,
    ) -> None:
        self._armature, self._rig, self._take, self._frames = armature, rig, take, frames
        self._progress = progress
        self._to_clip = scene_to_clip(timeline.scene_of(armature))
        self._tracks: dict[str, Track] = {}
        self.notes: list[str] = []
        names = take.skeleton.names
        self._joints = {
            rig.index[name]: joint
            for joint, name in enumerate(names)
            if joint == 0 or name not in take.resting
        }
        self._isolated = not influences.needs_its_scene(armature)
        self._keys = Keys(armature, base, ".Animatica scratch", frames, splice=False)
        try:
            with swapped(armature, replace(base, action=self._keys.action, slot=self._keys.slot)):
                progress.report(0.0, "Finding the rig's controls")
                self._controls = find_controls(
                    armature, rig, take.skeleton, self._joints, self._isolated
                )
                with staged(armature, self._isolated) as stage:
                    self._land(stage, travel)
        finally:
            bpy.data.actions.remove(self._keys.action)

    @property
    def tracks(self) -> list[Track]:
        return list(self._tracks.values())

    def _land(self, stage: Stage, travel: str) -> None:
        for path, setting in self._controls.switches.items():
            self._key(Track(path, np.full((len(self._frames), 1), setting), stepped=True))
        before = shown = self._look(stage)
        if self._move_carriers(stage, shown, travel):
            shown = self._look(stage)
        first = before.placements[0]
        self._goal = goal_for(self._take, self._rig, first, shown.placements)
        self._metres = float(np.abs(matrices.scales(first)).max())
        old = {bone: before.bases[bone] for bone in self._controls.by_bone}
        solver = Solver(
            self._armature, self._rig, self._controls, self._goal, old, _CLOSE / self._metres
        )
        if self._controls.direct:
            poses = solver.step(shown.poses, adjusting=True)
            self._tracks |= {track.path: track for track in self._changes(solver.bases, old)}
        else:
            poses = self._iterate(stage, solver, shown.poses)
        self._misses = self._measure(poses, slice(None))
        self._report(solver.bases, old)

    def _iterate(self, stage: Stage, solver: Solver, poses: Poses) -> Poses:
        """Rotations first, as an animator would. Small shifts only where those fall short."""
        adjusting, keyed = False, solver.bases
        for number in range(_MOST_PASSES):
            self._progress.report((number + 1) / _MOST_PASSES, "Posing the rig's controls")
            solver.step(poses, adjusting)
            changes = self._changes(solver.bases, keyed)
            if not adjusting and (not changes or number == _MOST_PASSES // 2):
                adjusting = self._measure(poses, slice(None))[0].max() > _LANDED
                solver.step(poses, adjusting)
                changes = self._changes(solver.bases, keyed)
            if not changes:
                break
            for track in changes:
                self._key(track)
            keyed = solver.bases
            poses = _by_bone(stage.poses(self._frames)[1])
        return poses

    def _key(self, track: Track) -> None:
        self._tracks[track.path] = track
        track.write(self._keys)
        self._keys.action.update_tag()

    def _changes(self, bases: dict[int, Basis], old: dict[int, Basis]) -> list[Track]:
        """The solver hands back the very arrays it was given for channels that can stay."""
        tracks = []
        for bone, basis in bases.items():
            pose_bone = self._armature.pose.bones[bone]
            prefix, direct = bone_path(pose_bone.name) + ".", self._controls.direct
            if basis.location is not old[bone].location or (
                direct and bone == self._controls.pelvis
            ):
                tracks.append(Track(prefix + "location", basis.location))
            if basis.rotation is not old[bone].rotation or direct:
                tracks.append(_rotation_track(prefix, pose_bone.rotation_mode, basis.rotation))
        return tracks

    def _look(self, stage: Stage) -> _Shown:
        """What the rig does over the take's frames with the keys so far."""
        bones = [*self._controls.by_bone, *self._controls.roots]
        keyed = None
        if self._controls.direct:
            keyed = read_keyed(self._armature, self._rig, bones, self._keys.times)
        if keyed is None:
            placements, poses, own = stage.poses(self._frames, ("matrix", "matrix_basis"))
            own = own[:, bones].swapaxes(0, 1).astype(float)
            parts = own[..., :3, 3], matrices.orientation(own), matrices.scales(own)
            shown = _by_bone(poses)
        else:
            bones, placements = keyed.bones, keyed.placements
            parts = keyed.transforms.parts(slice(None))
            shown = dict(
                zip(bones, keyed.poses(self._armature, slice(None)).swapaxes(0, 1), strict=True)
            )
        bases = {bone: Basis(*own) for bone, *own in zip(bones, *parts, strict=True)}
        return _Shown(self._to_clip @ placements, shown, bases)

    def _move_carriers(self, stage: Stage, shown: _Shown, travel: str) -> bool:
        """Give the travel to the object or the root bone, and stop any that they had before."""
        count = len(self._tracks)
        self._move_object(stage, shown.placements, travel == "object")
        roots = self._controls.roots
        if travel == "root" and not roots:
            top = next(iter(self._joints))
            if (
                length(self._rig.rest[top, :3, 3]) * matrices.scales(shown.placements[0]).max()
                > 0.01
            ):
                raise AnimaticaError(
                    f"{self._armature.name!r} has no root bone above {self._rig.names[top]!r}; "
                    "put the travel on the hips or the object"
                )
        for bone in roots:
            basis = shown.bases[bone]
            if np.ptp(basis.matrices(), axis=0).max() > 1e-6:
                self._key_bone(bone, np.broadcast_to(basis.matrices()[:1], shown.placements.shape))
        if travel == "root" and roots:
            shown, bone = self._look(stage) if len(self._tracks) > count else shown, roots[0]
            wanted = travel_of(self._take, shown.placements[0] @ shown.poses[bone][0])
            pose = matrices.invert(shown.placements) @ wanted
            parent = shown.poses.get(self._rig.parents[bone])
            self._key_bone(bone, self._rig.to_basis(self._armature, bone, pose, parent))
        return len(self._tracks) > count

    def _key_bone(self, bone: int, basis: Floats) -> None:
        pose_bone = self._armature.pose.bones[bone]
        prefix = bone_path(pose_bone.name) + "."
        self._key(Track(prefix + "location", basis[:, :3, 3]))
        self._key(_rotation_track(prefix, pose_bone.rotation_mode, matrices.orientation(basis)))

    def _move_object(self, stage: Stage, placements: Floats, travels: bool) -> None:
        mode = self._armature.rotation_mode
        paths = ("location", channels.rotation_channel(mode), "scale")
        moves = np.ptp(placements, axis=0).max() > 1e-6
        if not travels and not (moves and animated_paths(self._armature) & set(paths[:2])):
            return
        first = stage.show(self._frames[0])
        location, rotation, scale = (np.array(getattr(first, path)) for path in paths)
        for path, values in zip(paths, (location, rotation), strict=False):
            self._key(Track(path, np.tile(values, (len(self._frames), 1))))
        if travels:
            held = self._to_clip @ stage.poses(self._frames)[0] if moves else placements
            own = matrices.compose(location, channels.to_quat(rotation, mode), scale)
            local = own @ matrices.invert(held) @ travel_of(self._take, held[0])
            self._key(Track("location", local[:, :3, 3]))
            self._key(_rotation_track("", mode, matrices.orientation(local[:, :3, :3] / scale)))

    def _measure(self, poses: Poses, frames: Any) -> tuple[Floats, Floats]:
        """Each joint's worst distance in metres, and worst angle, from the take."""
        shown = np.array([poses[bone] for bone in self._joints])
        distances, angles = self._goal.misses(self._rig, list(self._joints.values()), shown, frames)
        return distances * self._metres, angles

    def _named(self, chosen: Bools) -> str:
        return listed(
            self._rig.names[b] for b, is_in in zip(self._joints, chosen, strict=True) if is_in
        )

    def _report(self, bases: dict[int, Basis], old: dict[int, Basis]) -> None:
        distances, angles = self._misses
        worst, askew = float(distances.max()), angles > _ASKEW
        size = 1.7 * float(self._take.skeleton.reach[0]) or 1.0
        if worst > _UNDRIVABLE * size or (askew.any() and not bases):
            raise AnimaticaError(
                f"cannot drive {self._named((distances > _UNDRIVABLE * size) | askew)} (up to "
                f"{worst * 100:.0f} cm and {np.degrees(angles.max()):.0f}° from the take): free them "
                "of constraints, drivers or locks, or retarget if the take is for another rig"
            )
        if worst > 1e-3 or not self._controls.direct:
            farthest = f", {self._named(distances >= worst)} least near" if worst > 1e-3 else ""
            self.notes.append(
                f"Joints land within {max(worst * 1000, 0.1):.1f} mm of the take{farthest}"
            )
        if askew.any():
            self.notes.append(
                f"The rig's controls cannot turn {self._named(askew)} as the take does "
                f"(up to {np.degrees(angles.max()):.0f}° off)"
            )
        if self._controls.switches:
            self.notes.append("Limbs are keyed in FK, with their IK controls matched")
        if self._controls.direct and self._take.translations is None:
            moved = [
                self._rig.names[bone]
                for bone, basis in bases.items()
                if bone != self._controls.pelvis
                and length(basis.location - old[bone].location).min() * self._metres > 0.01
            ]
            if moved:
                self.notes.append(
                    f"The take has other bone lengths, so {listed(moved)} are shifted"
                )

    def confirm(self) -> None:
        """With the finished action playing, check a few frames in Blender's own evaluation."""
        spots = [0, len(self._frames) * 5 // 13, len(self._frames) - 1]
        with staged(self._armature, self._isolated) as stage:
            poses = _by_bone(stage.poses(self._frames[spots])[1])
        distances, angles = self._measure(poses, spots)
        size = max(float(self._take.skeleton.reach[0]), 1.0)
        astray = (distances > self._misses[0] + 1e-3 * size) | (angles > self._misses[1] + _ASKEW)
        if astray.any():
            raise AnimaticaError(
                f"cannot drive {self._named(astray)}: something besides their keys moves them"
            )


def _by_bone(poses: Floats) -> Poses:
    return dict(enumerate(np.ascontiguousarray(poses.swapaxes(0, 1), dtype=float)))


def _rotation_track(prefix: str, mode: str, rotations: Floats) -> Track:
    return Track(prefix + channels.rotation_channel(mode), channels.from_quat(rotations, mode))
