"""The bake solver: tries keys in a scratch action until Blender's evaluation shows the take."""

from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from itertools import compress

import numpy as np
from bpy.types import Object

from ...errors import AnimaticaError
from ...motion import Clip, matrices
from ...motion.arrays import Bools, Floats, dot, length
from ...notes import Note, info, miss, warning
from ...progress import Progress
from ...words import listed
from .. import skin
from ..rig import ArmatureRig, scene_to_clip
from ..sampling.keyed_rig import ALL_FRAMES, FrameIndices, read_keyed
from ..scene import evaluation, timeline
from ..scene.channels import bone_path
from ..scene.evaluation import rig_evaluator
from ..scene.playback import Playback
from ..scene.zero_scale import at_full_size
from .control_solver import (
    SAME_ROTATION,
    Basis,
    BonePose,
    BonePoses,
    ControlSolver,
    EvaluatedPoses,
    JointTargets,
)
from .controls import find_controls
from .keyframes import ChannelKeys, ScratchAction
from .root_motion import RootMotionWriter

_CHANNEL_TOLERANCE = 2e-4  # metres: a location that is off by less stays as it is
_EXACT = 1e-3  # metres: a joint that is off by less counts as exact
_POSITION_TOLERANCE = 2e-3  # metres: a joint that is off by more is translated into place
_ANGLE_TOLERANCE = np.radians(3.0)  # a joint that is rotated farther from the take gets a note
_MAX_ERROR = 0.05  # of the body's height: a joint that is off by more fails the bake
_HEIGHT_PER_REACH = 1.7  # a body's height, roughly, over the longest chain from its root joint
_OTHER_BONE_LENGTH = 0.01  # metres: a bone that is moved this far on every frame gets a note
_MAX_PASSES = 8  # for the rotations, and again for the positions
_STALLED = 0.9  # a pass that leaves more than this fraction of the error gains too little


@dataclass(frozen=True)
class _RigMotion:
    """How a rig moves over the take's frames."""

    placements: Floats  # (T, 4, 4) from the armature's space to the clip's
    poses: BonePoses
    bases: dict[int, Basis]
    rigid: bool  # so plain a rig that one step of the control solver is exact


class BakeSolver:
    """Finds the `keys` that make a rig play a take over `base`, and `notes` on how well they do.

    The work is done on construction, and leaves the scene as it was. With `full_size`, the keys are
    solved as if nothing were scaled to zero.
    """

    def __init__(
        self,
        armature: Object,
        rig: ArmatureRig,
        take: Clip,
        frames: Floats,
        travel: str,
        base: Playback,
        progress: Progress,
        full_size: bool,
    ) -> None:
        self._armature, self._rig, self._take, self._frames = armature, rig, take, frames
        self._progress = progress
        self._joint_of = {
            rig.index[name]: joint
            for joint, name in enumerate(take.skeleton.names)
            if name in rig.index and (joint == 0 or name not in take.resting)
        }
        self._isolated = not evaluation.needs_its_scene(armature)
        self._cycle = evaluation.dependency_cycle(armature)
        with ExitStack() as cleanup:
            self._scratch = ScratchAction(armature, base, frames, cleanup)
            self._has_zero_scale = full_size and bool(cleanup.enter_context(at_full_size(armature)))
            progress.report(0.0, "Finding the rig's controls")
            self._controls = find_controls(
                armature, rig, take.skeleton, self._joint_of, self._isolated
            )
            self._evaluator = cleanup.enter_context(
                rig_evaluator(armature, self._isolated, settle=bool(self._cycle))
            )
            self.notes = self._solve(travel)
            if self._cycle:
                self.notes += self._cycle_lag_notes()
        self.keys = list(self._scratch.keys.values())

    def _solve(self, travel: str) -> list[Note]:
        """Key the IK/FK switches, the root motion and then the controls. Returns the notes."""
        for path, setting in self._controls.switches.items():
            settings = np.full((len(self._frames), 1), setting)
            self._scratch.play(ChannelKeys(path, settings, stepped=True))
        motion = self._read_motion()
        start = motion.placements[0]
        if self._key_root_motion(motion, travel):
            motion = self._read_motion()
        self._targets = JointTargets.of(self._take, self._rig, start, motion.placements)
        self._metres_per_unit = float(np.abs(matrices.scales(start)).max())
        old_bases = {bone: motion.bases[bone] for bone in self._controls.by_bone}
        tolerance = _CHANNEL_TOLERANCE / self._metres_per_unit
        solver = ControlSolver(self._controls, self._targets, old_bases, tolerance)
        if motion.rigid:  # exact, so Blender need not play the keys
            poses = solver.step(motion.poses, correct_positions=True)
            changed = self._changed_keys(solver.bases, old_bases)
            self._scratch.keys |= {keys.path: keys for keys in changed}
        else:
            # Rotations first, as an animator would. Small translations only where those fall short.
            poses = self._iterate(solver, motion.poses, correct_positions=self._controls.direct)
            if not self._controls.direct and self._errors(poses)[0].max() > _POSITION_TOLERANCE:
                poses = self._iterate(solver, poses, correct_positions=True)
        self._distances, self._angles = self._errors(poses)
        self._refuse_large_errors()
        return self._accuracy_notes() + self._bone_length_notes(solver.bases, old_bases)

    def _read_motion(self) -> _RigMotion:
        """What the rig does over the take's frames with the keys so far."""
        bones = [*self._controls.by_bone, *self._controls.roots]
        scene = timeline.scene_of(self._armature)
        to_clip, times = scene_to_clip(scene), self._frames * timeline.time_scale(scene)
        keyed = self._controls.direct and read_keyed(self._armature, self._rig, bones, times)
        if keyed and keyed.is_rigid:
            positions, rotations = keyed.rigid_poses(ALL_FRAMES, np.eye(4))
            poses = map(BonePose, positions.swapaxes(0, 1), rotations.swapaxes(0, 1))
            bases = map(Basis, *keyed.transforms.locations_and_rotations(ALL_FRAMES))
            return _RigMotion(
                to_clip @ keyed.world_matrices,
                dict(zip(keyed.bones, poses, strict=True)),
                dict(zip(keyed.bones, bases, strict=True)),
                rigid=True,
            )
        world_matrices, pose, basis = self._evaluator.read(self._frames, ("matrix", "matrix_basis"))
        basis = basis[:, bones].swapaxes(0, 1).astype(float)
        bases = map(Basis, basis[..., :3, 3], matrices.orientation(basis))
        return _RigMotion(
            to_clip @ world_matrices,
            EvaluatedPoses(self._rig, pose),
            dict(zip(bones, bases, strict=True)),
            rigid=False,
        )

    def _key_root_motion(self, motion: _RigMotion, travel: str) -> bool:
        """Replace the object's and root bones' motion by the take's. Returns if keys were added."""
        count = len(self._scratch.keys)
        writer = RootMotionWriter(
            self._armature, self._rig, self._take, self._scratch, self._evaluator
        )
        writer.hold_object(motion.placements)
        for bone in self._controls.roots:
            writer.hold_bone(bone, motion.bases[bone])
        writer.key_travel(travel, self._controls.roots)
        return len(self._scratch.keys) > count

    def _iterate(
        self, solver: ControlSolver, poses: BonePoses, correct_positions: bool
    ) -> BonePoses:
        """Step the solver and let Blender evaluate, until it converges. Returns the last poses."""
        passes_before = _MAX_PASSES if correct_positions else 0
        for number in range(1, _MAX_PASSES + 1):
            done = (passes_before + number) / (2 * _MAX_PASSES)
            self._progress.report(done, "Posing the rig's controls")
            old_bases, old_poses = solver.bases, poses
            solver.step(poses, correct_positions)
            changed = self._changed_keys(solver.bases, old_bases)
            if not changed:
                break
            for keys in changed:
                self._scratch.play(keys)
            poses = EvaluatedPoses(self._rig, self._evaluator.read(self._frames)[1])
            if correct_positions and self._has_converged(old_poses, poses):
                break
        return poses

    def _has_converged(self, before: BonePoses, after: BonePoses) -> bool:
        """Whether, going by the last pass, another would gain nothing that can be seen."""
        old_distance, old_angle = (errors.max() for errors in self._errors(before))
        distance, angle = (errors.max() for errors in self._errors(after))
        stalled_nearby = _STALLED * old_distance < distance < _POSITION_TOLERANCE
        positions_done = distance < 2 * _CHANNEL_TOLERANCE or stalled_nearby
        rotations_done = angle < SAME_ROTATION or angle > _STALLED * old_angle
        return bool(positions_done and rotations_done)

    def _changed_keys(self, bases: dict[int, Basis], old: dict[int, Basis]) -> list[ChannelKeys]:
        """Keys for each channel that the solver has replaced, and for a direct rig's hips."""
        keys = []
        for bone, basis in bases.items():
            prefix, mode = bone_path(self._rig.names[bone]), self._rig.rotation_modes[bone]
            travels = self._controls.direct and bone == self._controls.pelvis
            if basis.location is not old[bone].location or travels:
                keys.append(ChannelKeys(prefix + "location", basis.location))
            if basis.rotation is not old[bone].rotation:
                keys.append(ChannelKeys.rotation(prefix, mode, basis.rotation))
        return keys

    def _errors(self, poses: BonePoses, frames: FrameIndices = ALL_FRAMES) -> tuple[Floats, Floats]:
        """Each animated joint's worst error (J,) against these take frames: metres, and radians."""
        pairs = [
            (poses[bone], self._targets.poses[joint]) for bone, joint in self._joint_of.items()
        ]
        offsets = np.array([pose.position - target.position[frames] for pose, target in pairs])
        cosines = np.array([dot(pose.rotation, target.rotation[frames]) for pose, target in pairs])
        angles = 2 * np.arccos(np.minimum(np.abs(cosines).min(axis=1), 1.0))
        return length(offsets).max(axis=1) * self._metres_per_unit, angles

    def _joint_names(self, chosen: Bools) -> list[str]:
        """The names of the animated joints that a mask (J,) picks."""
        return [self._rig.names[bone] for bone in compress(self._joint_of, chosen)]

    def _refuse_large_errors(self) -> None:
        """Fail if a joint ends up far from the take, or is rotated wrongly with no controls."""
        height = _HEIGHT_PER_REACH * float(self._take.skeleton.reach[0]) or 1.0
        far, rotated = self._distances > _MAX_ERROR * height, self._angles > _ANGLE_TOLERANCE
        if far.any() or (rotated.any() and not self._controls.by_bone):
            raise AnimaticaError(
                f"cannot drive {listed(self._joint_names(far | rotated))} (up to "
                f"{self._distances.max() * 100:.0f} cm and {np.degrees(self._angles.max()):.0f}° "
                "from the take): free them of constraints, drivers or locks, "
                "scale the object evenly, or retarget if the take is for another rig"
            )

    def _accuracy_notes(self) -> list[Note]:
        """Notes on how near the joints come to the take, and on limbs that are switched to FK."""
        notes = []
        worst = float(self._distances.max())
        text = f"Joints land within {max(worst * 1000, 0.1):.1f} mm of the take"
        if worst > _EXACT:
            names = self._joint_names(self._distances >= worst)
            text += f"; farthest is {listed(names)}"
            make = warning if worst > _POSITION_TOLERANCE else info
            notes.append(make("bake_accuracy", text, joints=names, figures={"distance_m": worst}))
        elif not self._controls.direct:
            notes.append(info("bake_accuracy", text, figures={"distance_m": worst}))
        if names := self._joint_names(self._angles > _ANGLE_TOLERANCE):
            degrees = np.degrees(self._angles.max())
            text = (
                f"The rig's controls cannot turn {listed(names)} as the take does "
                f"(up to {degrees:.0f}° off)"
            )
            figures = {"angle_deg": degrees}
            notes.append(miss("rotation_not_reached", text, joints=names, figures=figures))
        if self._controls.switches:
            text = "Limbs are keyed in FK, with their IK controls matched"
            notes.append(info("keyed_in_fk", text))
        return notes

    def _bone_length_notes(self, bases: dict[int, Basis], old: dict[int, Basis]) -> list[Note]:
        """A note if bones had to be translated because the take has other bone lengths."""
        if not self._controls.direct or self._take.translations is not None:
            return []
        names = []
        for bone, basis in bases.items():
            parent_joint = self._take.skeleton.parents[self._joint_of[bone]]
            same_parent = self._rig.parents[bone] == self._targets.bones[parent_joint]
            changed = basis.location is not old[bone].location
            if bone != self._controls.pelvis and same_parent and changed:
                shift = length(basis.location - old[bone].location).min() * self._metres_per_unit
                if shift > _OTHER_BONE_LENGTH:
                    names.append(self._rig.names[bone])
        if not names:
            return []
        text = f"The take has other bone lengths, so {listed(names)} are shifted"
        return [warning("other_bone_lengths", text, joints=names)]

    def _cycle_lag_notes(self) -> list[Note]:
        """A note on how far the rig's dependency cycle puts joints off when the take is played."""
        with rig_evaluator(self._armature, self._isolated) as evaluator:
            evaluator.at_frame(self._frames[0])
            played = EvaluatedPoses(self._rig, evaluator.read(self._frames)[1])
        lag, _ = self._errors(played)
        if not (names := self._joint_names(lag > self._distances + _POSITION_TOLERANCE)):
            return []
        text = (
            f"Blender plays {listed(names)} a frame late, up to {lag.max() * 100:.0f} cm off; "
            f"remove the dependency cycle between {listed(self._cycle)}"
        )
        figures = {"distance_m": lag.max()}
        return [warning("dependency_cycle_lag", text, joints=names, figures=figures)]

    def confirm(self) -> list[Note]:
        """With the finished action playing, fail unless Blender shows the take on a few frames.

        Returns notes on any mesh of the character that the take leaves behind.
        """
        armature, rig = self._armature, self._rig
        frames = evaluation.spot_check_frames(len(self._frames))
        with (
            at_full_size(armature) if self._has_zero_scale else nullcontext(),
            rig_evaluator(armature, self._isolated, settle=bool(self._cycle)) as evaluator,
        ):
            world_matrices, pose_matrices = evaluator.read(self._frames[frames])
        poses = EvaluatedPoses(rig, pose_matrices)
        poses.decompose(list(self._joint_of))
        distances, angles = self._errors(poses, frames)
        tolerance = _EXACT * max(float(self._take.skeleton.reach[0]), 1.0)
        off = (distances > self._distances + tolerance) | (angles > self._angles + _ANGLE_TOLERANCE)
        if names := self._joint_names(off):
            raise AnimaticaError(
                f"cannot drive {listed(names)}: something besides their keys moves them"
            )
        body = [rig.index[name] for name in self._take.skeleton.names if name in rig.index]
        return skin.left_behind_notes(
            armature, rig, body, world_matrices, pose_matrices, self._metres_per_unit
        )
