"""Works out the controls' channels from where the controls should be, on many frames at once.

Everything here is in the armature's space and units, and nothing here calls Blender.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ....body.bones import parents_first
from ....motion import euler, quat
from ....motion.arrays import TINY, Bools, Floats, Ints, length, unit
from ....progress import Steps
from ...rig import ArmatureRig
from ..controls.model import Controls, Role
from .poses import Basis, BonePose, BonePoses

Channel = Literal["location", "rotation", "scale"]

SAME_SCALE = 5e-4
_SAME_ROTATION = (3e-4, 5e-3)  # radians: for the longest limbs, and for the smallest bones


@dataclass(frozen=True)
class Goal:
    """Where one control should be on all T frames. It is left alone in whatever is None.

    slack   how far its position may stay off. A greater miss is only brought down to that
    marker  a bone that is to be at `position`, if not the control itself
    anchor  a bone and where (T, 3) that should be. The position shifts by as much as it is off
    """

    rotation: Floats | None = None
    position: Floats | None = None
    scale: Floats | None = None
    slack: float = 0.0
    marker: int | None = None
    anchor: tuple[int, Floats] | None = None


@dataclass(frozen=True)
class Correction:
    """New values (t, ...) for one channel of a control, and how far (t,) it misses without them.

    `misses` are multiples of what can be tolerated.
    """

    bone: int
    channel: Channel
    values: Floats
    misses: Floats


class ControlSolver:
    """Finds the corrections to the controls' `bases` that take them to their goals.

    A bone is taken to move rigidly with whatever carries it, but to turn with the controls that the
    probe has seen it turn with. On most rigs that is so, and one step is exact. Elsewhere,
    evaluating the rig and stepping again corrects what is left.

    `tolerance` is the distance that counts as no miss.
    """

    def __init__(
        self, rig: ArmatureRig, controls: Controls, bases: dict[int, Basis], tolerance: float
    ) -> None:
        self._bases, self._tolerance = bases, tolerance
        self._rig, self._controls = rig, controls

    def order(self, bones: Iterable[int]) -> list[int]:
        """These bones and all that move them, each after those that move it."""
        moves = self._controls.moves
        outer_first = sorted(bones, key=lambda bone: -moves[bone].sum() if bone in moves else 0)
        return parents_first(outer_first, self._moved_by)

    def _moved_by(self, bone: int) -> int:
        """The bone that moves this one, or -1: a control's parent, else the bone's carrier."""
        parented = bone in self._controls.by_bone and self._rig.parents[bone] >= 0
        return self._rig.parents[bone] if parented else self._rig.carrier(bone)

    def step(
        self, goals: dict[int, Goal], order: list[int], current: BonePoses, frames: Ints
    ) -> Steps[tuple[list[Correction], BonePoses]]:
        """The corrections on some frames, given the `current` poses there, and the poses expected.

        `order` is that of the goals' controls, markers and anchors.
        """
        goals = {bone: _on_frames(goal, frames) for bone, goal in goals.items()}
        for bone, goal in goals.items():
            if goal.marker is not None and goal.position is not None:
                # A spine may pivot above the pelvis, so its control goes where the pelvis is right.
                rotated = goals | {bone: Goal(goal.rotation)}
                lineage = self.order([bone, goal.marker])
                _, poses = yield from self._solve(rotated, lineage, current, frames)
                position = poses[bone].position + goal.position - poses[goal.marker].position
                goals[bone] = replace(goal, position=position)
        return (yield from self._solve(goals, order, current, frames))

    def _solve(
        self, goals: dict[int, Goal], order: list[int], current: BonePoses, frames: Ints
    ) -> Steps[tuple[list[Correction], BonePoses]]:
        """One pass down the hierarchy. A pose that stays is the same object as in `current`."""
        corrections: list[Correction] = []
        poses = {goal.anchor[0]: current[goal.anchor[0]] for goal in goals.values() if goal.anchor}
        for bone in order:
            poses[bone] = self._carried(bone, current, poses)
            if goal := goals.get(bone):
                for correct in (self._translate, self._rotate, self._scale):
                    corrections += correct(bone, goal, poses, frames)
            yield
        return corrections, poses

    def _carried(self, bone: int, current: BonePoses, poses: BonePoses) -> BonePose:
        """A bone's pose once those above it have moved from `current` to their new `poses`."""

        def has_moved(other: int) -> bool:
            return other in poses and poses[other] is not current[other]

        above, pose = self._moved_by(bone), current[bone]
        shares = self._controls.rotates_with.get(bone)
        if has_moved(above):
            rotates = self._rig.inherits_rotation[bone] and shares is None
            pose = pose.carried(current[above], poses[above], rotates)
        if shares and any(map(has_moved, shares)):
            turns = [
                (quat.mul(poses[each].rotation, quat.inv(current[each].rotation)), share)
                for each, share in shares.items()
                if has_moved(each)
            ]
            pose = replace(pose, rotation=quat.mul(_blended(turns), pose.rotation))
        return pose

    def _rotate(self, bone: int, goal: Goal, poses: BonePoses, frames: Ints) -> list[Correction]:
        """The correction to a control's rotation, if it needs one. Updates its pose to match."""
        rig, control = self._rig, self._controls.by_bone[bone]
        if goal.rotation is None or not control.free.rotation.any():
            return []
        pose, old, axes = poses[bone], self._bases[bone].rotation[frames], rig.rotation_axes[bone]
        space = self._rotation_space(bone, poses, frames)
        local, rotation = quat.mul(quat.inv(space), quat.mul(goal.rotation, axes)), goal.rotation
        if not control.free.rotation.all():
            local = on_free_axes(local, old, control.free.rotation, rig.rotation_modes[bone])
            rotation = quat.mul(quat.mul(space, local), quat.inv(axes))
        misses = quat.angle(quat.mul(local, quat.inv(old))) / self._same_rotation(bone)
        if misses.max() <= 1 and not self._controls.direct:
            return []
        poses[bone] = replace(pose, rotation=rotation)
        return [Correction(bone, "rotation", local, misses)]

    def _translate(self, bone: int, goal: Goal, poses: BonePoses, frames: Ints) -> list[Correction]:
        """The correction to a control's location, if it needs one. Updates its pose to match."""
        rig, pose, free = self._rig, poses[bone], self._controls.by_bone[bone].free.location
        if goal.position is None or not free.any():
            return []
        error = goal.position - pose.position
        if goal.anchor:
            anchor, wanted = goal.anchor
            error = error + poses[anchor].position - wanted
        excess = np.maximum(length(error) - goal.slack, 0.0)
        if excess.max() <= self._tolerance:
            return []
        parent = poses.get(rig.parents[bone])
        if rig.reparented[bone]:
            space = self._rotation_space(bone, poses, frames)
        else:
            space = quat.mul(self._parent_rotation(bone, poses), rig.location_axes(bone))
        scale = 1.0 if parent is None else parent.scale
        shift = quat.rotate(quat.inv(space), unit(error) * excess[:, None]) * free
        misses = length(shift) / self._tolerance
        if misses.max() <= 1:
            return []
        poses[bone] = replace(pose, position=pose.position + quat.rotate(space, shift))
        location = self._bases[bone].location[frames] + shift / scale
        return [Correction(bone, "location", location, misses)]

    def _scale(self, bone: int, goal: Goal, poses: BonePoses, frames: Ints) -> list[Correction]:
        """The correction to a control's scale, if it needs one."""
        if goal.scale is None:
            return []
        factors = goal.scale / poses[bone].scale
        misses = np.abs(factors[:, 0] - 1) / SAME_SCALE
        if misses.max() <= 1:
            return []
        return [Correction(bone, "scale", self._bases[bone].scale[frames] * factors, misses)]

    def _same_rotation(self, bone: int) -> float:
        """The angle by which a control may miss: it moves the farthest bone by the tolerance."""
        carried = self._rig.rest[self._controls.carries[bone], :3, 3] - self._rig.rest[bone, :3, 3]
        lever = length(carried).max(initial=0.0) + self._rig.lengths[bone]
        return float(np.clip(self._tolerance / lever, *_SAME_ROTATION))

    def _rotation_space(self, bone: int, poses: BonePoses, frames: Ints) -> Floats:
        """The orientation (t, 4) that a control would have if its own rotation were none."""
        axes = self._rig.rotation_axes[bone]
        if self._controls.by_bone[bone].role is Role.IK_BONE:  # IK overrides its pose
            return quat.mul(self._parent_rotation(bone, poses), axes)
        own = self._bases[bone].rotation[frames]
        return quat.mul(quat.mul(poses[bone].rotation, axes), quat.inv(own))

    def _parent_rotation(self, bone: int, poses: BonePoses) -> Floats:
        """The rotation from rest of a bone's parent, or none if it has no parent."""
        parent = poses.get(self._rig.parents[bone])
        return quat.IDENTITY if parent is None else parent.rotation


def _on_frames(goal: Goal, frames: Ints) -> Goal:
    """The goal on some of its frames."""
    rotation, position, scale = (
        None if each is None else each[frames]
        for each in (goal.rotation, goal.position, goal.scale)
    )
    anchor = goal.anchor and (goal.anchor[0], goal.anchor[1][frames])
    return replace(goal, rotation=rotation, position=position, scale=scale, anchor=anchor)


def _blended(turns: list[tuple[Floats, float]]) -> Floats:
    """The weighted mean of rotations (t, 4). What the weights leave of 1 goes to no rotation."""
    first = turns[0][0]
    unturned = np.broadcast_to(quat.IDENTITY, first.shape), 1 - sum(share for _, share in turns)
    total = np.zeros(first.shape)
    for turn, share in (*turns, unturned):
        total += np.copysign(1.0, (turn * first).sum(axis=1, keepdims=True) + TINY) * share * turn
    return unit(total)


def on_free_axes(target: Floats, old: Floats, free: Bools, mode: str) -> Floats:
    """Rotations (T, 4) with the Euler angles of `target` on the `free` axes, else of `old`."""
    if free.all() or not free.any():
        return target if free.all() else old
    order = mode[::-1] if len(mode) == 3 else "ZYX"
    axes = ["XYZ".index(axis) for axis in order]
    if free.sum() == 1:
        angles = quat.twist(target, free.astype(float))[:, None]
    else:
        angles = euler.curves(target, order)
    return euler.to_quat(np.where(free[axes], angles, euler.from_quat(old, order)), order)
