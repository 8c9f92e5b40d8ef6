"""Works out the controls' channels from where the joints should be, in the armature's space."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Object

from ..motion import euler, matrices, quat
from ..motion.arrays import Bools, Floats, across, cross, dot, length, smoothstep, unit
from .controls import Control, Controls, carrier_of
from .rig import Rig
from .switches import Chain

Poses = dict[int, Floats]  # by bone, matrices (T, 4, 4)

_SAME_TURN = 5e-4  # radians


@dataclass(frozen=True)
class Goal:
    """Where each joint of the take should be (J, T, 3), and its turn from rest (J, T, 4)."""

    positions: Floats
    turns: Floats
    bones: list[int]  # the rig's bone for each joint, or -1

    def limb_turn(self, rig: Rig, joint: int, below: int, hinged: bool) -> Floats:
        """A joint's swing with the twist of one below it; on a bent limb, that of the bend's plane."""
        upper, lower = (rig.rest[self.bones[j], :3, 1] for j in (joint, below))
        along, onward = quat.rotate(self.turns[joint], upper), quat.rotate(self.turns[below], lower)
        turn = quat.mul(
            quat.between(quat.rotate(self.turns[below], upper), along), self.turns[below]
        )
        if not hinged or length(cross(upper, lower)) < 0.01:
            return turn
        hinge, normal = quat.rotate(turn, unit(cross(upper, lower))), cross(along, onward)
        facing = dot(hinge, normal)
        off = np.arctan2(dot(cross(hinge, normal), along) * np.sign(facing), np.abs(facing))
        return quat.mul(quat.about(along, off * smoothstep(length(normal) / 0.3)), turn)

    def carried(self, rig: Rig, bone: int, joint: int, turn: Floats | None = None) -> Floats:
        """The pose matrices (T, 4, 4) of a bone that moves rigidly with a joint."""
        rest = rig.rest[bone].copy()
        rest[:3, 3] -= rig.rest[self.bones[joint], :3, 3]
        turn = self.turns[joint] if turn is None else turn
        return matrices.compose(self.positions[joint], turn) @ rest

    def misses(
        self, rig: Rig, joints: list[int], shown: Floats, frames: Any
    ) -> tuple[Floats, Floats]:
        """Each joint's worst distance and angle from the goal, in poses (joints, t, 4, 4)."""
        rest = matrices.orientation(rig.rest[[self.bones[joint] for joint in joints]])
        wanted = quat.mul(self.turns[joints][:, frames], rest[:, None])
        angles = quat.angle(quat.mul(matrices.orientation(shown), quat.inv(wanted)))
        distances = length(shown[..., :3, 3] - self.positions[joints][:, frames])
        return distances.max(axis=1), angles.max(axis=1)


@dataclass(frozen=True)
class Basis:
    """One bone's own location (T, 3), rotation (T, 4) and scale (T, 3)."""

    location: Floats
    rotation: Floats
    scale: Floats

    def matrices(self) -> Floats:
        return matrices.compose(self.location, self.rotation, self.scale)


class Solver:
    """Each `step` moves every control to its place, parents first.

    A bone behind constraints is taken to move along with whatever carries it. Where that is not
    so, evaluating the rig and stepping again mends it, one level of the rig at a time.
    """

    def __init__(
        self,
        armature: Object,
        rig: Rig,
        controls: Controls,
        goal: Goal,
        bases: dict[int, Basis],
        close: float,
    ) -> None:
        """A location within `close` of what it was, or a rotation as near, keeps its array."""
        self.bases, self._close = bases, close
        self._armature, self._rig, self._controls, self._goal = armature, rig, controls, goal
        self._pelvis_shift = np.zeros_like(goal.positions[0])
        hinged = set(controls.chain_joints.values())
        self._limb_turns = {
            joint: goal.limb_turn(rig, joint, below, joint in hinged)
            for joint, below in controls.twist_from.items()
        }
        self._order = self._parents_first([*controls.by_bone, goal.bones[0]])

    def _parents_first(self, bones: list[int]) -> list[int]:
        order: dict[int, None] = {}
        for bone in bones:
            line: list[int] = []
            while bone >= 0 and bone not in order and bone not in line:
                line.append(bone)
                bone = self._above(bone)
            order.update(dict.fromkeys(reversed(line)))
        return list(order)

    def _above(self, bone: int) -> int:
        own = bone in self._controls.by_bone
        return self._rig.parents[bone] if own else carrier_of(self._rig, bone)

    def step(self, shown: Poses, adjusting: bool) -> Poses:
        """From the poses that the present bases evaluate to. Returns those expected of the new."""
        bases, poses = self._pass(shown, adjusting)
        if not (adjusting or self._controls.direct or self._controls.pelvis is None):
            # A spine may pivot above the pelvis, so the control lands where the pelvis comes right.
            self._pelvis_shift += self._goal.positions[0] - poses[self._goal.bones[0]][:, :3, 3]
            bases, poses = self._pass(shown, adjusting)
        self.bases = bases
        return poses

    def _pass(self, shown: Poses, adjusting: bool) -> tuple[dict[int, Basis], Poses]:
        rig, armature = self._rig, self._armature
        bases: dict[int, Basis] = {}
        poses: Poses = {}

        def taken_along(bone: int) -> Floats:
            above = self._above(bone)
            if above not in poses:
                return shown[bone]
            return poses[above] @ matrices.invert(shown[above]) @ shown[bone]

        for bone in self._order:
            control = self._controls.by_bone.get(bone)
            if control is None:
                poses[bone] = taken_along(bone)
                continue
            above = rig.parents[bone]
            parent = None if above < 0 else poses[above] if above in poses else shown[above]
            wanted, bias = self._wanted(bone, control), None
            if chain := control.swivels:
                now = taken_along(bone)
                base = now @ matrices.invert(shown[bone]) @ shown[chain.bones[0]]
                wanted = self._swivel(chain, now, base)
            if rig.constrained[bone] and not control.in_chain:
                # Whatever its constraints add to the pose, they will add again.
                own = rig.to_pose(armature, bone, self.bases[bone].matrices(), parent)
                bias = taken_along(bone) @ matrices.invert(own)
                wanted = matrices.invert(bias) @ wanted
            bases[bone] = self._allowed(
                bone, rig.to_basis(armature, bone, wanted, parent), adjusting
            )
            pose = rig.to_pose(armature, bone, bases[bone].matrices(), parent)
            poses[bone] = pose if bias is None else bias @ pose
        return bases, poses

    def _wanted(self, bone: int, control: Control) -> Floats:
        if control.pole_of:
            return self._pole(bone, control.pole_of)
        turn = self._limb_turns.get(control.joint) if control.whole_limb else None
        wanted = self._goal.carried(self._rig, bone, control.joint, turn)
        if bone == self._controls.pelvis:
            wanted[:, :3, 3] += self._pelvis_shift
        return wanted

    def _limb(self, chain: Chain) -> tuple[Floats, Floats]:
        """Where a chain's base should be (T, 4, 4), and the way from there to its tip (T, 3)."""
        rig, joints = self._rig, self._controls.chain_joints
        top = joints[chain.bones[0]]
        base = self._goal.carried(rig, chain.bones[0], top, self._limb_turns.get(top))
        last = next(member for member in reversed(chain.bones) if member in joints)
        end = self._goal.carried(rig, chain.bones[-1], joints[last])
        tip = end[:, :3, 3] + end[:, :3, 1] * rig.lengths[chain.bones[-1]]
        return base, tip - base[:, :3, 3]

    def _pole(self, bone: int, chain: Chain) -> Floats:
        """Blender turns a chain until a side of its base, set by the pole angle, faces the pole."""
        rest, (base, span) = self._rig.rest, self._limb(chain)
        side = base[:, :3, 0] * np.cos(chain.pole_angle) + base[:, :3, 2] * np.sin(chain.pole_angle)
        distance = length(rest[bone, :3, 3] - rest[chain.bones[-1], :3, 3])
        wanted = np.repeat(rest[bone][None], len(base), axis=0)
        wanted[:, :3, 3] = base[:, :3, 3] + span / 2 + unit(across(side, unit(span))) * distance
        return wanted

    def _swivel(self, chain: Chain, control: Floats, shown_base: Floats) -> Floats:
        """The control's pose, turned on by as much as its chain is still out."""
        base, span = self._limb(chain)
        out = quat.mul(matrices.orientation(base), quat.inv(matrices.orientation(shown_base)))
        axis = unit(control[:, :3, 1])
        angles = quat.twist(out, unit(span)) * np.sign(dot(axis, span))
        turn = quat.mul(quat.about(axis, angles), matrices.orientation(control))
        return matrices.compose(base[:, :3, 3], turn)

    def _allowed(self, bone: int, basis: Floats, adjusting: bool) -> Basis:
        """As much of a wanted basis as the control's free channels can hold."""
        control, old = self._controls.by_bone[bone], self.bases[bone]
        location = basis[:, :3, 3] if control.placed or (adjusting and control.adjusts) else 0.0
        mode = self._armature.pose.bones[bone].rotation_mode
        rotation = _within(matrices.orientation(basis), old.rotation, control.free.turns, mode)
        location = np.where(control.free.shifts, location, old.location)
        if length(location - old.location).max() < self._close:
            location = old.location
        same = np.abs(dot(rotation, old.rotation)).min() > np.cos(_SAME_TURN / 2)
        return Basis(
            location, old.rotation if same and not self._controls.direct else rotation, old.scale
        )


def _within(wanted: Floats, old: Floats, free: Bools, mode: str) -> Floats:
    """The nearest rotation that changes only the free axes."""
    if free.all() or not free.any():
        return wanted if free.any() else old
    order = mode[::-1] if len(mode) == 3 else "ZYX"
    axes = ["XYZ".index(axis) for axis in order]
    if free.sum() == 1:
        angles = quat.twist(wanted, free.astype(float))[:, None]
    else:
        angles = euler.curves(wanted, order)
    return euler.to_quat(np.where(free[axes], angles, euler.from_quat(old, order)), order)
