"""Solves controls, plays the result in Blender, and corrects it on the frames that still miss."""

from collections.abc import Callable, Sequence

import numpy as np

from ....motion import quat
from ....motion.arrays import Bools, Floats, Ints, length
from ....progress import Steps
from ...rig import ArmatureRig
from ...scene.channels import bone_path, from_quat, rotation_channel
from ..controls.model import Controls, Role
from ..keys.channel_keys import ChannelKeys
from ..scratch import ScratchAction
from .control_solver import Channel, ControlSolver, Correction, Goal, on_free_axes
from .poses import Basis, BonePoses, EvaluatedPoses

# Gives a correction from the evaluated poses on some of the take's frames.
Feedback = Callable[[BonePoses, Ints], Correction]

_MAX_PASSES = 10
_GAIN = 0.8  # a correction that leaves more than this fraction of a miss has not helped
_CHANNELS: tuple[Channel, ...] = ("location", "rotation", "scale")
_SAME_AS_BEFORE = 1e-4  # radians, and the same fraction of a scale


class ControlIteration:
    """The controls' `bases` as they are solved so far, which a `scratch` action plays.

    They start as the `old` ones on a directly keyed rig, and at rest on a control rig. `tolerance`
    is the distance that counts as no miss, in the armature's units.
    """

    def __init__(
        self,
        rig: ArmatureRig,
        controls: Controls,
        scratch: ScratchAction,
        old: dict[int, Basis],
        tolerance: float,
    ) -> None:
        self._rig, self._controls, self._scratch = rig, controls, scratch
        self._old, self._tolerance = old, tolerance
        self._all_frames = np.arange(len(scratch.frames))
        self.bases: dict[int, Basis] = {}
        self._solver = ControlSolver(rig, controls, self.bases, tolerance)

    def start(self) -> Steps[None]:
        """Set the bases to where solving starts, and play those that the old keys do not."""
        for bone, control in self._controls.by_bone.items():
            old, free = self._old[bone], control.free
            basis = Basis(old.location.copy(), old.rotation.copy(), old.scale.copy())
            self.bases[bone] = basis
            if not self._controls.direct:
                at_rest, mode = quat.identity(len(old.rotation)), self._rig.rotation_modes[bone]
                basis.location[:, free.location] = 0.0
                basis.rotation[:] = on_free_axes(at_rest, old.rotation, free.rotation, mode)
                if control.role is Role.SWIVEL and free.scale:
                    basis.scale[:] = 1.0
                for channel in _CHANNELS:
                    if not self._is_as_before(bone, channel):
                        self.play(bone, channel)
            yield

    def first_step(self, goals: dict[int, Goal], current: BonePoses) -> Steps[BonePoses]:
        """Solve every frame from these `current` poses. Returns the poses that are expected."""
        order = self._order(goals, self._controls.with_role(Role.SWIVEL))
        corrections, poses = yield from self._solver.step(goals, order, current, self._all_frames)
        for correction in corrections:
            self.apply_everywhere(correction)
            yield
        return poses

    def converge(
        self,
        goals: dict[int, Goal],
        feedback: Sequence[Feedback] = (),
        evaluated: Floats | None = None,
    ) -> Steps[Floats]:
        """Evaluate the rig and correct it, until no frame misses or nothing helps.

        Returns the bones' final matrices (T, B, 4, 4). If they are `evaluated` already, that array
        is updated.
        """
        frames: Ints = self._all_frames
        if evaluated is None:
            _, evaluated = yield from self._scratch.read(self._scratch.frames)
        latest, attempts = evaluated, _Attempts(self._controls, len(frames))
        for _ in range(_MAX_PASSES):
            frames = yield from self._correct(goals, feedback, latest, frames, attempts)
            if not len(frames):
                break
            _, latest = yield from self._scratch.read(self._scratch.frames[frames])
            evaluated[frames] = latest
        return evaluated

    def correct_once(self, goals: dict[int, Goal], evaluated: Floats) -> Steps[None]:
        """Correct what these matrices (T, B, 4, 4) miss, and leave the evaluation for later."""
        attempts = _Attempts(self._controls, len(evaluated))
        yield from self._correct(goals, (), evaluated, self._all_frames, attempts)

    def _correct(
        self,
        goals: dict[int, Goal],
        feedback: Sequence[Feedback],
        evaluated: Floats,
        frames: Ints,
        attempts: "_Attempts",
    ) -> Steps[Ints]:
        """Correct some frames, given their matrices (t, B, 4, 4). Returns those that changed."""
        poses, order = EvaluatedPoses(self._rig, evaluated), self._order(goals)
        yield from poses.decompose(order)
        corrections, _ = yield from self._solver.step(goals, order, poses, frames)
        corrections += [each(poses, frames) for each in feedback]
        corrected = np.zeros(len(frames), bool)
        for correction, chosen in attempts.worth_making(corrections, frames):
            self._channel(correction)[frames[chosen]] = correction.values[chosen]
            self.play(correction.bone, correction.channel)
            corrected |= chosen
            yield
        return frames[corrected]

    def apply_everywhere(self, correction: Correction) -> None:
        """Make a correction on every frame, and play it."""
        self._channel(correction)[:] = correction.values
        self.play(correction.bone, correction.channel)

    def _channel(self, correction: Correction) -> Floats:
        """The values (T, ...) that a correction is for."""
        return getattr(self.bases[correction.bone], correction.channel)

    def play(self, bone: int, channel: Channel) -> None:
        """Play a control's channel as it is solved so far."""
        values = getattr(self.bases[bone], channel)
        if channel == "rotation":
            values = from_quat(values, self._rig.rotation_modes[bone])
        self._scratch.play(ChannelKeys(self._path(bone, channel), values))

    def drop_needless_keys(self) -> Steps[None]:
        """Drop the new keys of channels that have come out as they were, so the old ones stay."""
        for bone in self.bases:
            for channel in _CHANNELS:
                path = self._path(bone, channel)
                if path in self._scratch.keys and self._is_as_before(bone, channel):
                    del self._scratch.keys[path]
            yield

    def _order(self, goals: dict[int, Goal], others: Sequence[int] = ()) -> list[int]:
        """The order in which to solve these goals, with the poses of `others` wanted too."""
        markers = [goal.marker for goal in goals.values() if goal.marker is not None]
        anchors = [goal.anchor[0] for goal in goals.values() if goal.anchor]
        unanchored = [bone for bone, goal in goals.items() if not goal.anchor]
        first = self._solver.order([*unanchored, *markers, *anchors, *others])
        return list(dict.fromkeys([*first, *self._solver.order(goals)]))

    def _is_as_before(self, bone: int, channel: Channel) -> bool:
        """Whether a control's channel is as in its old basis, on every frame."""
        now, before = getattr(self.bases[bone], channel), getattr(self._old[bone], channel)
        if np.array_equal(now, before):
            return True
        if channel == "rotation":
            return bool(quat.angle(quat.mul(now, quat.inv(before))).max() < _SAME_AS_BEFORE)
        limit = _SAME_AS_BEFORE if channel == "scale" else self._tolerance / 10
        return bool(length(now - before).max() < limit)

    def _path(self, bone: int, channel: Channel) -> str:
        """The data path of a control's channel."""
        mode = self._rig.rotation_modes[bone]
        name = rotation_channel(mode) if channel == "rotation" else channel
        return bone_path(self._rig.names[bone], name)


class _Attempts:
    """Remembers the corrections of each pass, to give up on frames where they do not help."""

    def __init__(self, controls: Controls, frame_count: int) -> None:
        self._moves, self._frame_count = controls.moves, frame_count
        self._last_misses: dict[tuple[int, Channel], Floats] = {}
        self._last_corrected: set[int] = set()

    def worth_making(
        self, corrections: list[Correction], frames: Ints
    ) -> list[tuple[Correction, Bools]]:
        """Each correction with those of the frames where it misses, and has not failed before.

        One that has not helped gets another try if a control above it has changed meanwhile.
        """
        chosen = []
        for each in corrections:
            never = np.full(self._frame_count, np.inf)
            last = self._last_misses.setdefault((each.bone, each.channel), never)
            above = (bone for bone in self._last_corrected if bone != each.bone)
            disturbed = any(self._moves[bone][each.bone] for bone in above)
            worth = (each.misses > 1) & (disturbed | (each.misses < _GAIN * last[frames]))
            last[frames[worth]] = each.misses[worth]
            if worth.any():
                chosen.append((each, worth))
        self._last_corrected = {each.bone for each, _ in chosen}
        return chosen
