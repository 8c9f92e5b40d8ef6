"""Sparse Bézier keys that keep every joint within a tolerance of the dense bake, in the world.

The `search` goes by an estimate of the joints' errors. Blender then plays its keys, on every frame
and at quarters between frames, and more are added until it too finds every joint within its limit.
"""

from dataclasses import replace

import numpy as np

from ....motion import Clip
from ....motion.arrays import TINY, Bools, Floats, Ints, length, unit
from ....motion.bezier import SAMPLES_PER_FRAME, sample_times
from ....notes import Note, info, miss
from ....progress import Steps
from ...rig import ArmatureRig, scene_to_clip
from ...sampling.keyed_rig import ALL_FRAMES, read_keyed
from ...scene import timeline
from ...scene.channels import bone_name_in
from ...scene.slicing import SlicedRig
from ..controls.ik_chains import Switch
from ..controls.model import Controls, Role
from ..foot_contacts import foot_contacts
from ..keys.channel_keys import ChannelKeys
from ..posing.poses import metres_per_unit
from ..scratch import ScratchAction
from .fit_errors import ControlMotion, FitErrors
from .key_placement import KeyPlacement, pose_ranks
from .reach import control_reach
from .search import Joints, KeySearch

_PLANTED_TOLERANCE = 2.5e-3  # metres: a planted foot that strays farther is seen to slide
_SWITCHED_TOLERANCE = 1.3  # times the tolerance: the limit once the IK/FK switches are flipped
_MARGIN = 0.99  # of the tolerance is used, for what the samples do not show
_MIN_CONTROL_SIZE = 0.1  # of the body's longest chain: about a hand, whose twist must show too
_POLE_EFFECT = 0.4  # of a pole's move is about the most that its knee or elbow moves
_SHARP = 0.2  # of the tolerance: a joint that departs this far from a parabola in a frame snaps
_SNAPPING_LIMIT = 0.01  # of its usual limit, for a knee while it snaps
_UNSEEN_CHANGE = 0.002  # of the tolerance: samples that change by less are not evaluated again
_SAMPLES_PER_READ = 100  # between two chances to pause
_READS_AT_HALF_WAY = 2.0
_OBJECT = -1  # in place of a bone, and so the parent of a bone that has none


class KeyReducer:
    """Fits sparse keys to the dense `keys` of a `take`, on the frames of a `scratch` action.

    No joint of the take moves by more than `tolerance` metres.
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
        self._reads = 0.0  # how often the whole take has been read so far
        self._tracks = [each for each in keys if each.is_moving.any()]
        owners = [rig.index.get(bone_name_in(each.path), _OBJECT) for each in self._tracks]
        self._bones = list(dict.fromkeys(owners))  # of the N controls that move
        self._control_of = np.array(list(map(self._bones.index, owners)))
        names = take.skeleton.names
        self._joints = [joint for joint, name in enumerate(names) if name in rig.index]
        self._joint_bones = [rig.index[names[joint]] for joint in self._joints]

    def reduce(self) -> Steps[tuple[list[ChannelKeys], Note]]:
        """The keys in their sparse form, and a note on how many are left and how near they are."""
        sparse = {each.path: replace(each, is_sparse=True) for each in self._keys}
        worst, switching = 0.0, None
        if self._tracks:
            fitted, worst = yield from self._fit_tracks()
            sparse |= {each.path: each for each in fitted}
            switching = yield from self._measure_switching()
        return list(sparse.values()), self._note(list(sparse.values()), worst, switching)

    def _fit_tracks(self) -> Steps[tuple[list[ChannelKeys], float]]:
        """The sparse keys of the channels that move, and the farthest that they put a joint off."""
        self._report(0)
        for each in self._keys:
            self._scratch.play(each)
        yield
        in_ik, flipped = self._switches_in_ik()
        world = yield from self._read(self._times)
        feet = self._planted_feet()
        as_keyed = self._joints_in(world, in_ik, feet)
        motions = []
        for bone in self._bones:
            motions.append(self._control_motion(bone, world))
            yield
        modes = [(in_ik, as_keyed, 1)]
        if flipped is not None:
            # The controls that do not play now need only be near, and on whole frames.
            self._set_switches(flipped)
            world[:, ::SAMPLES_PER_FRAME] = yield from self._read(self._times[::SAMPLES_PER_FRAME])
            switched = self._joints_in(world, flipped, feet)
            switched = replace(
                switched,
                limits=np.full_like(switched.limits, _SWITCHED_TOLERANCE * self._tolerance),
            )
            modes.insert(0, (flipped, switched, SAMPLES_PER_FRAME))
        frames = self._frames_with_contacts(as_keyed, feet)
        errors = FitErrors(motions)
        search = KeySearch(self._tracks, self._control_of, frames, errors, self._tolerance)
        yield from search.search([joints for _, joints, _ in modes])
        for switches, joints, sample_step in modes:
            self._set_switches(switches)
            worst = yield from self._refine_in_blender(search, joints, sample_step)
        return search.keys_of(np.arange(len(self._bones))), worst

    def _measure_switching(self) -> Steps[float | None]:
        """The farthest that flipping the switches moves a joint on a frame. None without any."""
        in_ik, flipped = self._switches_in_ik()
        if flipped is None:
            return None
        positions = []
        for switches in (in_ik, flipped):
            self._set_switches(switches)
            world = yield from self._read(self._times[::SAMPLES_PER_FRAME])
            positions.append(world[..., :3, 3][self._joint_bones])
        return float(length(positions[1] - positions[0]).max())

    def _switches_in_ik(self) -> tuple[set[Switch], set[Switch] | None]:
        """The switches in IK as keyed, and those in IK once all are flipped (None with none)."""
        values = {each.path: each.values[0, 0] for each in self._keys}
        held = {switch for switch in self._controls.switches if switch.path in values}
        in_ik = {switch for switch in held if round(values[switch.path]) == switch.on}
        return in_ik, held - in_ik if held else None

    def _set_switches(self, in_ik: set[Switch]) -> None:
        """Play the switches that the take holds: these in IK, and the others in FK."""
        for keys in self._controls.switch_keys(in_ik, len(self._take)):
            if keys.path in self._scratch.keys:
                self._scratch.play(keys)

    def _planted_feet(self) -> list[tuple[Bools, Bools]]:
        """For each foot: which joints (P,) are its own, and on which frames (T,) it is down."""
        below, contacts = self._take.skeleton.below, foot_contacts(self._take)
        return [(np.isin(self._joints, below(ankle)), down) for ankle, down in contacts.items()]

    def _joints_in(
        self, world: Floats, in_ik: set[Switch], feet: list[tuple[Bools, Bools]]
    ) -> Joints:
        """The joints and their limits, from the dense bake's matrices with these switches on."""
        positions = world[..., :3, 3][self._joint_bones]
        limits = np.full(positions.shape[:2], self._tolerance)
        for is_foot, down in feet:
            planted = np.interp(self._times, np.arange(len(down)), down) == 1
            limits[np.ix_(is_foot, planted)] = min(self._tolerance, _PLANTED_TOLERANCE)
        # Where IK pulls a limb straight, its knee snaps between samples, so it must match exactly.
        in_ik_limbs = [limb for limb in self._controls.limbs if limb.switch in (None, *in_ik)]
        for knee in (joint for limb in in_ik_limbs for joint in limb.joints[1:]):
            row = self._joints.index(knee)
            limits[row, _in_sharp_frames(positions[row], _SHARP * self._tolerance)] *= (
                _SNAPPING_LIMIT
            )
        skeleton = self._take.skeleton
        reach = control_reach(self._rig, self._controls, skeleton, self._bones, self._joints, in_ik)
        return Joints(positions, limits * _MARGIN, *reach)

    def _frames_with_contacts(
        self, joints: Joints, feet: list[tuple[Bools, Bools]]
    ) -> KeyPlacement:
        """The first keys: where a foot lands and lifts, on the controls that carry it.

        Those of an IK handle are exact, so that it is as still between them as in the dense bake.
        """
        at_contacts = np.zeros((len(self._bones), len(self._take)), bool)
        for is_foot, down in feet:
            lands_or_lifts = down & ~(np.roll(down, 1) & np.roll(down, -1))
            at_contacts[joints.carries[:, is_foot].any(axis=1)] |= lands_or_lifts
        controls = [self._controls.by_bone.get(bone) for bone in self._bones]
        is_handle = [bool(each and each.positioned and each.joint) for each in controls]
        exact = at_contacts & np.array(is_handle)[:, None] & (not self._controls.direct)
        on_frames = joints.positions[:, ::SAMPLES_PER_FRAME].swapaxes(0, 1)
        ranks = pose_ranks(on_frames, np.flatnonzero(at_contacts.any(axis=0)))
        return KeyPlacement(at_contacts, exact, ranks)

    def _refine_in_blender(self, search: KeySearch, joints: Joints, step: int) -> Steps[float]:
        """Add keys until Blender has the joints within their limits on every `step`-th sample.

        Returns the largest distance.
        """
        distances, samples = np.zeros(joints.limits.shape), np.arange(0, len(self._times), step)
        changed: Ints = np.arange(len(self._bones))
        while len(changed):
            for keys in search.keys_of(changed):
                self._scratch.play(keys)
            world = yield from self._read(self._times[samples])
            positions = world[..., :3, 3][self._joint_bones]
            distances[:, samples] = length(positions - joints.positions[:, samples])
            peaks = _with_peaks_between_samples(distances)
            is_off = peaks > joints.limits
            culprits = yield from search.errors.likely_contributors(
                joints.positions, is_off, joints.moves
            )
            before = search.errors.copy()
            changed = yield from search.refine(culprits)
            is_changed = search.errors.change_from(before) > _UNSEEN_CHANGE * self._tolerance
            samples = np.flatnonzero((is_changed | culprits.any(axis=0))[::step]) * step
        return float(peaks.max())

    def _read(self, times: Floats) -> Steps[Floats]:
        """The bones' and then the object's world matrices (B + 1, t, 4, 4) at times in the take.

        Only the joints' bones, the controls and their ancestors are filled in.
        """
        yield from self._scratch.write_keys()
        rig, scene = self._rig, timeline.scene_of(self._sliced.armature())
        to_clip, time_scale = scene_to_clip(scene), timeline.time_scale(scene)
        bones = rig.lineage([*self._joint_bones, *set(self._bones) - {_OBJECT}])
        world = np.zeros((len(rig.names) + 1, len(times), 4, 4), np.float32)
        for start in range(0, len(times), _SAMPLES_PER_READ):
            block, armature = slice(start, start + _SAMPLES_PER_READ), self._sliced.armature()
            frames = self._scratch.frames[0] + times[block]
            keyed = self._controls.direct and read_keyed(armature, rig, bones, frames * time_scale)
            if keyed:
                objects, poses = keyed.world_matrices, keyed.pose_matrices(armature, ALL_FRAMES)
            else:
                objects, poses = yield from self._scratch.read(frames)
                poses = poses[:, bones]
            world[_OBJECT, block] = to_clip @ objects
            world[bones, block] = world[_OBJECT, block] @ poses.swapaxes(0, 1)
            self._report(len(frames))
            yield
        return world

    def _control_motion(self, bone: int, world: Floats) -> ControlMotion:
        """How a bone or the object moves, given the matrices of the dense bake."""
        rig, own = self._rig, world[bone].astype(float)
        heads, axes = own[:, :3, 3], unit(own[:, :3, :3].swapaxes(1, 2)).swapaxes(1, 2)
        size = _MIN_CONTROL_SIZE * float(self._take.skeleton.reach[0])
        if bone == _OBJECT:
            armature = self._sliced.armature()
            space = scene_to_clip(timeline.scene_of(armature))[None]
            return ControlMotion(heads, axes, space[:, :3, :3], armature.rotation_mode, size)
        space = world[rig.parents[bone]] @ rig.offsets[bone]
        if bone in self._controls.with_role(Role.POLE):
            space = space * _POLE_EFFECT
        if bone in self._joint_bones:  # a control's own bone may be of any length
            size = max(size, rig.lengths[bone] * metres_per_unit(own[0]))
        return ControlMotion(heads, axes, space[:, :3, :3], rig.rotation_modes[bone], size)

    def _note(self, keys: list[ChannelKeys], worst: float, switching: float | None) -> Note:
        """How many keys are left of the dense bake's, and how far a joint then is from it."""
        dense, sparse = sum(each.values.size for each in keys), sum(each.count for each in keys)
        text = (
            f"Kept {sparse:,} of {dense:,} keys, which moves joints by up to {worst * 1000:.1f} mm"
        )
        figures = {"keys": sparse, "dense_keys": dense, "distance_m": worst}
        if worst > self._tolerance:
            text += ": more keys did not bring them within the tolerance"
            return miss("tolerance_missed", text, figures=figures)
        if switching is not None:
            text += f"; switching IK and FK now moves them by up to {switching * 1000:.1f} mm"
            figures["switching_distance_m"] = switching
        return info("keys_reduced", text, figures=figures)

    def _report(self, samples_read: int) -> None:
        """Advance the progress bar. It slows as it fills, since the number of reads is unknown."""
        self._reads += samples_read / len(self._times)
        fraction = self._reads / (self._reads + _READS_AT_HALF_WAY)
        self._sliced.progress.report(fraction, "Reducing the keys")


def _in_sharp_frames(positions: Floats, limit: float) -> Bools:
    """The samples (S,) of the frames in which a path (S, 3) has a third difference over `limit`."""
    within_frames = np.lib.stride_tricks.sliding_window_view(positions, SAMPLES_PER_FRAME + 1, 0)
    jerks = np.diff(within_frames[::SAMPLES_PER_FRAME], 3).swapaxes(1, 2)
    is_sharp = np.repeat(length(jerks).max(axis=1) > limit, SAMPLES_PER_FRAME)
    return np.append(is_sharp, False) | np.append(False, is_sharp)


def _with_peaks_between_samples(distances: Floats) -> Floats:
    """Distances (P, S), each raised to any peak nearby on the parabola through its neighbours.

    On whole frames the dense bake has a corner, so no parabola is laid across those.
    """
    before, at, after = distances[:, :-2], distances[:, 1:-1], distances[:, 2:]
    bend, slope = 2 * at - before - after, (after - before) / 2
    has_peak = (np.abs(slope) < bend) & (np.arange(1, at.shape[1] + 1) % SAMPLES_PER_FRAME > 0)
    peaks = distances.copy()
    peaks[:, 1:-1] += np.where(has_peak, slope**2 / (2 * np.maximum(bend, TINY)), 0.0)
    return peaks
