"""Key reduction: sparse Bézier keys that keep every joint within a tolerance of the dense bake.

Keys are added where an estimate says that a joint is too far off (`key_errors`). Blender then plays
them, on every frame and at thirds between frames, and more are added until it agrees.
"""

from dataclasses import dataclass, replace

import numpy as np

from ....body.humanoid import Humanoid
from ....body.legs import legs_of
from ....motion import Clip, matrices
from ....motion.arrays import Bools, Floats, Ints, length, unit
from ....motion.bezier import SAMPLES_PER_FRAME, BezierKeys, fit_keys, sample_times
from ....motion.resample import values_at
from ....notes import Note, info, miss
from ....progress import Steps
from ....solve.contacts import detect_contacts
from ...rig import ArmatureRig, scene_to_clip
from ...sampling.keyed_rig import ALL_FRAMES, read_keyed
from ...scene import timeline
from ...scene.channels import bone_name_in
from ...scene.slicing import SlicedRig
from ..controls.model import Controls, Role
from ..scratch import ScratchAction
from .key_errors import ControlMotion, KeyErrors
from .key_frames import KeyFrames, pose_ranks
from .keyframes import ChannelKeys

_PLANTED_TOLERANCE = 2e-3  # metres: a planted foot that strays farther is seen to slide
_BETWEEN_SAMPLES = 0.96  # of the tolerance is used on the samples, since errors peak between them
_ESTIMATE_MARGIN = 0.98  # of that is used by the estimate, so that Blender seldom finds more
_MIN_CONTROL_SIZE = 0.1  # of the body's longest chain: about a hand, whose twist must show too
_PLANTED_WEIGHT = 6.0  # of a sample in the fit of a control that moves a planted foot
_SAMPLES_PER_FIT = 20_000  # between two chances to pause
_OBJECT = -1  # in place of a bone


@dataclass(frozen=True)
class _Mode:
    """The rig with its IK/FK `switches` set one way, and how N controls then act on P points."""

    switches: list[ChannelKeys]
    carries: Bools
    moves: Bools


class KeyReducer:
    """Fits sparse keys to the dense `keys` of a `take`, on the frames of a `scratch` action.

    `joint_of` maps the bones that the take animates to their joints. The points that are kept within
    `tolerance` metres are the heads of the take's bones, and the tails of the last in each chain.
    """

    def __init__(
        self,
        sliced: SlicedRig,
        rig: ArmatureRig,
        controls: Controls,
        take: Clip,
        keys: list[ChannelKeys],
        tolerance: float,
        scratch: ScratchAction,
    ) -> None:
        self._sliced, self._rig, self._controls, self._scratch = sliced, rig, controls, scratch
        self._take, self._keys, self._tolerance = take, keys, tolerance
        self._times = sample_times(len(take))
        self._tracks = [each for each in keys if each.is_moving.any()]
        owners = [rig.index.get(bone_name_in(each.path), _OBJECT) for each in self._tracks]
        self._bones = list(dict.fromkeys(owners))
        self._control_of = np.array(list(map(self._bones.index, owners)))
        self._fits: dict[str, BezierKeys] = {}
        skeleton = take.skeleton
        joints = [joint for joint, name in enumerate(skeleton.names) if name in rig.index]
        ends = [joint for joint in joints if not skeleton.children[joint]]
        self._point_joints = np.array([*joints, *ends])
        self._point_bones = np.array([rig.index[skeleton.names[j]] for j in self._point_joints])
        self._along_bone = np.append(
            np.zeros(len(joints)), rig.lengths[self._point_bones[len(joints) :]]
        )

    def reduce(self) -> Steps[tuple[list[ChannelKeys], Note]]:
        """The keys with their sparse form, and a note on how many are left and how near they are."""
        worst = 0.0
        if self._tracks:
            worst = yield from self._fit_tracks()
        keys = [replace(each, is_sparse=True, fit=self._fits.get(each.path)) for each in self._keys]
        return keys, self._note(keys, worst)

    def _fit_tracks(self) -> Steps[float]:
        """Fit the channels that move. Returns the farthest that Blender then shows a point off."""
        self._report(0.0)
        for each in self._keys:
            self._scratch.play(each)
        modes, dense_points = self._modes(), []
        for mode in modes:
            for switch in mode.switches:
                self._scratch.play(switch)
            world = yield from self._read(self._times)
            dense_points.append(self._points(world))
        motions = []
        for bone in self._bones:
            motions.append(self._control_motion(bone, world))
            yield
        del world
        self._errors = KeyErrors(motions)
        self._start_with_contacts(dense_points[-1], modes[-1])
        yield
        changed = np.arange(len(self._bones))
        while len(changed):
            yield from self._fit(changed)
            changed = self._frames.refine(self._errors.own() > self._tolerance * _BETWEEN_SAMPLES)
        self._report(0.3)
        for mode, points in zip(modes, dense_points, strict=True):
            yield from self._refine_by_estimate(mode, points)
        for number, (mode, points) in enumerate(zip(modes, dense_points, strict=True)):
            self._report(0.5 + 0.5 * number / len(modes))
            worst = yield from self._refine_in_blender(mode, points)
        return worst

    def _start_with_contacts(self, points: Floats, mode: _Mode) -> None:
        """Key what moves a foot where it lands and lifts, and tighten its limit in between."""
        take, skeleton = self._take, self._take.skeleton
        self._limits = np.full(points.shape[:2], self._tolerance * _BETWEEN_SAMPLES)
        self._weights = np.ones((len(self._bones), len(self._times)))
        at_contacts = np.zeros((len(self._bones), len(take)), bool)
        legs = legs_of(take, Humanoid.find(skeleton)) if len(take) > 2 else None
        for leg, down in enumerate(detect_contacts(take, legs).down.T if legs else ()):
            assert legs
            is_foot = np.isin(self._point_joints, skeleton.below(int(legs.ankles[leg])))
            planted = np.interp(self._times, np.arange(len(take)), down) == 1
            limit = min(self._tolerance, _PLANTED_TOLERANCE) * _BETWEEN_SAMPLES
            self._limits[np.ix_(is_foot, planted)] = limit
            moves_foot = mode.carries[:, is_foot].any(axis=1)
            self._weights[np.ix_(moves_foot, planted)] = _PLANTED_WEIGHT
            at_contacts[moves_foot] |= down & ~(np.roll(down, 1) & np.roll(down, -1))
        on_frames = points[:, ::SAMPLES_PER_FRAME].swapaxes(0, 1)
        ranks = pose_ranks(on_frames, np.flatnonzero(at_contacts.any(axis=0)))
        self._frames = KeyFrames(len(self._bones), ranks)
        self._frames.is_key |= at_contacts

    def _refine_by_estimate(self, mode: _Mode, points: Floats) -> Steps[None]:
        """Add keys until the estimate has every point within its limit."""
        while True:
            is_off = self._errors.of_points(points, mode.carries) > self._limits * _ESTIMATE_MARGIN
            yield
            changed = self._frames.refine(self._errors.blame(points, is_off, mode.carries, 1.0))
            if not len(changed):
                return
            yield from self._fit(changed)

    def _refine_in_blender(self, mode: _Mode, dense_points: Floats) -> Steps[float]:
        """Add keys until Blender has every point within its limit. Returns the largest distance."""
        for switch in mode.switches:
            self._scratch.play(switch)
        distances, samples = np.zeros(self._limits.shape), np.arange(len(self._times))
        changed = np.arange(len(self._bones))
        while len(changed):
            for track in np.flatnonzero(np.isin(self._control_of, changed)).tolist():
                keys = self._tracks[track]
                self._scratch.play(replace(keys, is_sparse=True, fit=self._fits[keys.path]))
            points = self._points((yield from self._read(self._times[samples])))
            distances[:, samples] = length(points - dense_points[:, samples])
            blamed = self._errors.blame(dense_points, distances > self._limits, mode.moves, 0.5)
            changed, before = self._frames.refine(blamed), self._errors.own()
            yield from self._fit(changed)
            # A new key changes the curve a little far from it, but visibly only nearby.
            change = np.abs(self._errors.own() - before).max(axis=0)
            samples = np.flatnonzero((change > 0.002 * self._tolerance) | blamed.any(axis=0))
        return float(distances.max())

    def _fit(self, controls: Ints) -> Steps[None]:
        """Fit these controls' channels to their key frames, and record their errors."""
        tracks = np.flatnonzero(np.isin(self._control_of, controls))
        size = max(_SAMPLES_PER_FIT // len(self._times), 1)
        frames = np.arange(len(self._take), dtype=float)
        for start in range(0, len(tracks), size):
            batch = [self._tracks[track] for track in tracks[start : start + size]]
            rows = self._control_of[tracks[start : start + size]]
            dense = np.zeros((len(batch), len(self._times), 4))
            for keys, samples in zip(batch, dense, strict=True):
                samples[:, : keys.values.shape[1]] = values_at(frames, keys.values, self._times)
            is_key, is_corner = self._frames.is_key[rows], self._frames.is_corner[rows]
            fits, fitted = fit_keys(dense, is_key, is_corner, self._weights[rows])
            for n, keys in enumerate(batch):
                channel, width = keys.path.rpartition(".")[2], keys.values.shape[1]
                self._errors.record(rows[n], channel, dense[n, :, :width], fitted[n, :, :width])
                self._fits[keys.path] = fits[n]
            yield

    def _modes(self) -> list[_Mode]:
        """The rig with each IK/FK switch the other way, if it has any, and then as it is keyed."""
        values = {each.path: each.values[0, 0] for each in self._keys}
        switches = [switch for switch in self._controls.switches if switch.path in values]
        in_ik = {switch for switch in switches if round(values[switch.path]) == switch.on}
        return [self._mode(switches, each) for each in (set(switches) - in_ik, in_ik)][
            0 if switches else 1 :
        ]

    def _mode(self, switches: list, in_ik: set) -> _Mode:
        """How the controls act on the points with some of the `switches` set to IK."""
        controls, skeleton = self._controls, self._take.skeleton
        everything = np.ones(len(self._rig.names), bool)
        carries, moves = (
            np.array([masks.get(bone, everything)[self._point_bones] for bone in self._bones])
            for masks in (controls.carries, controls.moves)
        )
        twinned = {c.joint for c in controls.by_bone.values() if c.ik_only}
        for limb in controls.limbs:
            is_ik = limb.switch is None or limb.switch in in_ik
            joints = skeleton.below(limb.joints[0])
            at_the_tip = np.isin(self._point_joints, skeleton.below(limb.tip or limb.joints[-1]))
            for row, bone in enumerate(self._bones):
                if (control := controls.by_bone.get(bone)) is None:
                    continue
                if control.joint not in joints:  # the handle holds the tip, whatever the body does
                    carries[row] &= ~(at_the_tip & is_ik)
                elif limb.switch and control.role is not Role.TWEAK:
                    has_twin = control.joint in twinned or bone in limb.fk
                    if control.ik_only != is_ik and has_twin and control.role is not Role.IK_BONE:
                        carries[row] = moves[row] = False
                    elif control.role in (Role.POLE, Role.SWIVEL):
                        carries[row] = False
                        moves[row] = np.isin(self._point_joints, joints) & ~at_the_tip
        keys = [switch.keys(switch in in_ik, len(self._take)) for switch in switches]
        return _Mode(keys, carries, moves)

    def _read(self, times: Floats) -> Steps[Floats]:
        """Matrices (B + 1, t, 4, 4) in the clip's space on take frames: the bones', then the object's."""
        frames = self._scratch.frames[0] + times
        yield from self._scratch.write_keys()
        armature, rig = self._sliced.armature(), self._rig
        scene = timeline.scene_of(armature)
        to_clip, time_scale = scene_to_clip(scene), timeline.time_scale(scene)
        bones = rig.lineage([*self._point_bones.tolist(), *set(self._bones) - {_OBJECT}])
        world = np.zeros((len(rig.names) + 1, len(times), 4, 4), np.float32)
        for start in range(0, len(times), 100):
            block = slice(start, start + 100)
            armature = self._sliced.armature()
            keyed = self._controls.direct and read_keyed(
                armature, rig, bones, frames[block] * time_scale
            )
            if keyed:
                objects, poses = keyed.world_matrices, keyed.pose_matrices(armature, ALL_FRAMES)
            else:
                objects, poses = yield from self._scratch.read(frames[block])
                poses = poses[:, bones]
            world[_OBJECT, block] = to_clip @ objects
            world[bones, block] = world[_OBJECT, block] @ poses.swapaxes(0, 1)
            yield
        return world

    def _points(self, world: Floats) -> Floats:
        """The points (P, t, 3), given the bones' matrices."""
        bones = world[self._point_bones]
        return bones[..., :3, 3] + bones[..., :3, 1] * self._along_bone[:, None, None]

    def _control_motion(self, bone: int, world: Floats) -> ControlMotion:
        """How a bone or the object moves, given the matrices of the dense bake."""
        rig, own = self._rig, world[bone].astype(float)
        axes = unit(own[:, :3, :3].swapaxes(1, 2)).swapaxes(1, 2)
        size = _MIN_CONTROL_SIZE * float(self._take.skeleton.reach[0])
        if bone == _OBJECT:
            armature = self._sliced.armature()
            space = scene_to_clip(timeline.scene_of(armature))[None]
            return ControlMotion(
                own[:, :3, 3], axes, space[:, :3, :3], armature.rotation_mode, size
            )
        space = world[rig.parents[bone]] @ rig.offsets[bone]  # no parent, -1, is the object
        size = max(size, rig.lengths[bone] * float(np.abs(matrices.scales(own[0])).max()))
        return ControlMotion(own[:, :3, 3], axes, space[:, :3, :3], rig.rotation_modes[bone], size)

    def _note(self, keys: list[ChannelKeys], worst: float) -> Note:
        """How many keys are left of the dense bake's, and how far a joint then is from it."""
        dense, sparse = sum(each.values.size for each in keys), sum(each.count for each in keys)
        text = (
            f"Kept {sparse:,} of {dense:,} keys, which moves joints by up to {worst * 1000:.1f} mm"
        )
        figures = {"keys": sparse, "dense_keys": dense, "distance_m": worst}
        if worst > self._tolerance:
            text += "; Blender cannot place them within the tolerance"
            return miss("tolerance_missed", text, figures=figures)
        return info("keys_reduced", text, figures=figures)

    def _report(self, fraction: float) -> None:
        self._sliced.progress.report(fraction, "Reducing the keys")
