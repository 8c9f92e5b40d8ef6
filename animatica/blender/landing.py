"""Lands a take on a rig: tries keys in a scratch action until Blender shows the take."""

from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from itertools import compress

import numpy as np
from bpy.types import Object

from ..errors import AnimaticaError
from ..motion import Clip, matrices
from ..motion.arrays import Bools, Floats, length
from ..progress import Progress
from ..words import listed
from . import carrying, influences, skin, timeline
from .controls import find_controls
from .keyed import read_keyed
from .placing import goal_for
from .playback import Playback
from .poses import Basis, Evaluated, Pose, Poses, misses
from .rig import Rig, scene_to_clip
from .solving import Solver
from .stage import Stage, spot_frames, staged
from .tracks import Track, Trial, rotation_track
from .values import bone_path
from .zero_scale import at_full_size

_CLOSE = 2e-4  # metres: a channel that misses by less stays as it is
_LANDED = 2e-3  # metres: a joint that misses by more is shifted into place
_ASKEW = np.radians(3.0)
_UNDRIVABLE = 0.05  # of the body's size
_MOST_PASSES = 8  # for the rotations, and again for the shifts
_EVERY_FRAME = slice(None)


@dataclass(frozen=True)
class _Shown:
    placements: Floats  # (T, 4, 4) from the armature's space to the clip's
    poses: Poses
    bases: dict[int, Basis]
    rigid: bool  # so plain a rig that one step of the solver is exact


class Landing:
    """The `tracks` that put a take on a rig over `base`, and `notes` on how well they do.

    With `full_size`, they are solved as if nothing were scaled to zero.
    """

    def __init__(
        self,
        armature: Object,
        rig: Rig,
        take: Clip,
        frames: Floats,
        travel: str,
        base: Playback,
        progress: Progress,
        full_size: bool,
    ) -> None:
        self._armature, self._rig, self._take, self._frames = armature, rig, take, frames
        self._progress = progress
        self._joints = {
            rig.index[name]: joint
            for joint, name in enumerate(take.skeleton.names)
            if name in rig.index and (joint == 0 or name not in take.resting)
        }
        self._to_clip = scene_to_clip(timeline.scene_of(armature))
        self._isolated = not influences.needs_its_scene(armature)
        self._cycle = influences.dependency_cycle(armature)
        with ExitStack() as cleanup:
            self._trial = Trial(armature, base, frames, cleanup)
            self._has_zero_scale = full_size and bool(cleanup.enter_context(at_full_size(armature)))
            progress.report(0.0, "Finding the rig's controls")
            self._controls = find_controls(
                armature, rig, take.skeleton, self._joints, self._isolated
            )
            self._stage = cleanup.enter_context(self._staged())
            self.notes = self._land(travel)
            if self._cycle:
                self.notes += self._lag_notes()
        self.tracks = list(self._trial.tracks.values())

    def _staged(self) -> AbstractContextManager[Stage]:
        return staged(self._armature, self._isolated, settle=bool(self._cycle))

    def _land(self, travel: str) -> list[str]:
        for path, setting in self._controls.switches.items():
            self._trial.attempt(Track(path, np.full((len(self._frames), 1), setting), stepped=True))
        shown = self._look()
        first = shown.placements[0]
        if self._carry(shown, travel):
            shown = self._look()
        self._goal = goal_for(self._take, self._rig, first, shown.placements)
        self._metres = float(np.abs(matrices.scales(first)).max())
        old = {bone: shown.bases[bone] for bone in self._controls.by_bone}
        solver = Solver(self._rig, self._controls, self._goal, old, _CLOSE / self._metres)
        if shown.rigid:
            poses = solver.step(shown.poses, adjusting=True)
            self._trial.tracks |= {track.path: track for track in self._changes(solver.bases, old)}
        else:
            # Rotations first, as an animator would. Small shifts only where those fall short.
            poses = self._iterate(solver, shown.poses, adjusting=self._controls.direct)
            if not self._controls.direct and self._measure(poses, _EVERY_FRAME)[0].max() > _LANDED:
                poses = self._iterate(solver, poses, adjusting=True)
        self._misses = self._measure(poses, _EVERY_FRAME)
        return self._report(solver.bases, old)

    def _lag_notes(self) -> list[str]:
        """How far the rig's dependency cycle puts the joints out when the take is played."""
        with staged(self._armature, self._isolated) as stage:
            stage.show(self._frames[0])
            played = Evaluated(self._rig, stage.poses(self._frames)[1])
        lag = self._measure(played, _EVERY_FRAME)[0]
        late = lag > self._misses[0] + _LANDED
        if not late.any():
            return []
        return [
            f"Blender plays {self._named(late)} a frame late, up to {lag.max() * 100:.0f} cm off; "
            f"remove the dependency cycle between {listed(self._cycle)}"
        ]

    def _carry(self, shown: _Shown, travel: str) -> bool:
        """Settle the object and the root bones. Returns whether that changed anything."""
        armature, rig, trial, stage = self._armature, self._rig, self._trial, self._stage
        count = len(trial.tracks)
        carrying.hold_object(armature, trial, stage, shown.placements)
        for bone in self._controls.roots:
            carrying.hold_bone(rig, bone, trial, shown.bases[bone])
        if self._take.skeleton.names[0] not in rig.index:
            if travel == "root":
                raise AnimaticaError(
                    f"{armature.name!r} has no root bone, since the object is its hips; "
                    "put the travel on the hips"
                )
            carrying.pose_object(armature, rig, self._take, trial, stage, self._to_clip)
        elif travel == "object":
            carrying.move_object(armature, self._take, trial, stage, self._to_clip)
        elif travel == "root":
            carrying.move_root(
                armature, rig, self._controls.roots, self._take, trial, stage, self._to_clip
            )
        return len(trial.tracks) > count

    def _iterate(self, solver: Solver, poses: Poses, adjusting: bool) -> Poses:
        for number in range(_MOST_PASSES):
            done = (number + 1 + _MOST_PASSES * adjusting) / (2 * _MOST_PASSES)
            self._progress.report(done, "Posing the rig's controls")
            keyed = solver.bases
            solver.step(poses, adjusting)
            changes = self._changes(solver.bases, keyed)
            if not changes:
                break
            for track in changes:
                self._trial.attempt(track)
            before, poses = poses, Evaluated(self._rig, self._stage.poses(self._frames)[1])
            if adjusting and self._settled(before, poses):
                break
        return poses

    def _settled(self, before: Poses, after: Poses) -> bool:
        """Whether another pass would gain nothing that can be seen."""
        (was, turned), (now, turning) = (
            self._measure(poses, _EVERY_FRAME) for poses in (before, after)
        )
        near = now.max() < _CLOSE * 2 or (now.max() < _LANDED and now.max() > 0.9 * was.max())
        return bool(near and (turning.max() < 5e-4 or turning.max() > 0.9 * turned.max()))

    def _changes(self, bases: dict[int, Basis], old: dict[int, Basis]) -> list[Track]:
        """The solver hands back the very arrays it was given for channels that can stay."""
        tracks = []
        for bone, basis in bases.items():
            prefix = bone_path(self._rig.names[bone]) + "."
            travels = self._controls.direct and bone == self._controls.pelvis
            if basis.location is not old[bone].location or travels:
                tracks.append(Track(prefix + "location", basis.location))
            if basis.rotation is not old[bone].rotation:
                tracks.append(rotation_track(prefix, self._rig.modes[bone], basis.rotation))
        return tracks

    def _look(self) -> _Shown:
        """What the rig does over the take's frames with the keys so far."""
        bones = [*self._controls.by_bone, *self._controls.roots]
        times = self._frames * timeline.time_scale(timeline.scene_of(self._armature))
        keyed = self._controls.direct and read_keyed(self._armature, self._rig, bones, times)
        if keyed and keyed.is_rigid:
            moves = (array.swapaxes(0, 1) for array in keyed.moves(_EVERY_FRAME, np.eye(4)))
            poses = dict(zip(keyed.bones, map(Pose, *moves), strict=True))
            own = map(Basis, *keyed.transforms.moving_parts(_EVERY_FRAME))
            return _Shown(
                self._to_clip @ keyed.placements,
                poses,
                dict(zip(keyed.bones, own, strict=True)),
                True,
            )
        placements, shown, basis = self._stage.poses(self._frames, ("matrix", "matrix_basis"))
        basis = basis[:, bones].swapaxes(0, 1).astype(float)
        own = map(Basis, basis[..., :3, 3], matrices.orientation(basis))
        return _Shown(
            self._to_clip @ placements,
            Evaluated(self._rig, shown),
            dict(zip(bones, own, strict=True)),
            False,
        )

    def _measure(self, poses: Poses, frames: slice | list[int]) -> tuple[Floats, Floats]:
        """Each joint's worst distance in metres, and worst angle, from the take."""
        wanted = [self._goal.poses[joint] for joint in self._joints.values()]
        distances, angles = misses([poses[bone] for bone in self._joints], wanted, frames)
        return distances * self._metres, angles

    def _named(self, chosen: Bools) -> str:
        return listed(self._rig.names[bone] for bone in compress(self._joints, chosen))

    def _report(self, bases: dict[int, Basis], old: dict[int, Basis]) -> list[str]:
        distances, angles = self._misses
        worst, askew, degrees = float(distances.max()), angles > _ASKEW, np.degrees(angles.max())
        astray = distances > _UNDRIVABLE * (1.7 * float(self._take.skeleton.reach[0]) or 1.0)
        if astray.any() or (askew.any() and not bases):
            raise AnimaticaError(
                f"cannot drive {self._named(astray | askew)} (up to {worst * 100:.0f} cm and "
                f"{degrees:.0f}° from the take): free them of constraints, drivers or locks, "
                "scale the object evenly, or retarget if the take is for another rig"
            )
        notes = []
        if worst > 1e-3 or not self._controls.direct:
            farthest = f"; farthest is {self._named(distances >= worst)}" * (worst > 1e-3)
            notes.append(
                f"Joints land within {max(worst * 1000, 0.1):.1f} mm of the take{farthest}"
            )
        if askew.any():
            notes.append(
                f"The rig's controls cannot turn {self._named(askew)} as the take does "
                f"(up to {degrees:.0f}° off)"
            )
        if self._controls.switches:
            notes.append("Limbs are keyed in FK, with their IK controls matched")
        if self._controls.direct and self._take.translations is None:
            moved = [
                self._rig.names[bone]
                for bone, basis in bases.items()
                if bone != self._controls.pelvis
                and self._hangs_as_in_take(bone)
                and basis.location is not old[bone].location
                and length(basis.location - old[bone].location).min() * self._metres > 0.01
            ]
            if moved:
                notes.append(f"The take has other bone lengths, so {listed(moved)} are shifted")
        return notes

    def _hangs_as_in_take(self, bone: int) -> bool:
        """Whether the bone has the same parent in the rig as in the take's skeleton."""
        joint = self._take.skeleton.parents[self._joints[bone]]
        return self._rig.parents[bone] == self._goal.bones[joint]

    def confirm(self) -> list[str]:
        """With the finished action playing, check a few frames in Blender's own evaluation.

        Returns notes on any part of the character that the take leaves behind.
        """
        spots = spot_frames(len(self._frames))
        sized = at_full_size(self._armature) if self._has_zero_scale else nullcontext()
        with sized, self._staged() as stage:
            placements, shown = stage.poses(self._frames[spots])
        poses = Evaluated(self._rig, shown)
        poses.prepare(list(self._joints))
        distances, angles = self._measure(poses, spots)
        size = max(float(self._take.skeleton.reach[0]), 1.0)
        astray = (distances > self._misses[0] + 1e-3 * size) | (angles > self._misses[1] + _ASKEW)
        if astray.any():
            raise AnimaticaError(
                f"cannot drive {self._named(astray)}: something besides their keys moves them"
            )
        rig = self._rig
        body = [rig.index[name] for name in self._take.skeleton.names if name in rig.index]
        return skin.left_behind(self._armature, rig, body, placements, shown, self._metres)
