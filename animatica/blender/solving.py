"""Works out the controls' channels from where the joints should be, in the armature's space."""

from dataclasses import dataclass

import numpy as np

from ..motion import euler, quat
from ..motion.arrays import Bools, Floats, across, cross, dot, length, smoothstep, unit
from .controls import Control, Controls, carrier_of
from .poses import Basis, Pose, Poses
from .rig import Rig
from .switches import Chain

_SAME_TURN = 5e-4  # radians


@dataclass(frozen=True)
class Goal:
    """Where each joint of the take should be, and which of the rig's bones it is (-1: none)."""

    poses: list[Pose]
    bones: list[int]

    def carried(self, rig: Rig, bone: int, joint: int, turn: Floats | None = None) -> Pose:
        """The pose of a bone that moves rigidly with a joint."""
        pose = self.poses[joint]
        if turn is None and bone == self.bones[joint]:
            return pose
        turn = pose.turn if turn is None else turn
        lever = rig.rest[bone, :3, 3] - rig.rest[self.bones[joint], :3, 3]
        return Pose(pose.position + quat.rotate(turn, lever), turn)

    def limb_turn(self, rig: Rig, joint: int, below: int, hinged: bool) -> Floats:
        """A joint's swing with the twist of one below it; on a bent limb, that of the bend."""
        upper, lower = (rig.rest[self.bones[j], :3, 1] for j in (joint, below))
        own, further = self.poses[joint].turn, self.poses[below].turn
        along, onward = quat.rotate(own, upper), quat.rotate(further, lower)
        turn = quat.mul(quat.between(quat.rotate(further, upper), along), further)
        if not hinged or length(cross(upper, lower)) < 0.01:
            return turn
        hinge, normal = quat.rotate(turn, unit(cross(upper, lower))), cross(along, onward)
        facing = dot(hinge, normal)
        off = np.arctan2(dot(cross(hinge, normal), along) * np.sign(facing), np.abs(facing))
        return quat.mul(quat.about(along, off * smoothstep(length(normal) / 0.3)), turn)


class Solver:
    """Each `step` turns and shifts every control by what it is still out, parents first.

    Everything is taken to move rigidly with whatever carries it. On a plain rig that is so, and one
    step is exact. Elsewhere, evaluating the rig and stepping again mends it, a level at a time.
    """

    def __init__(
        self, rig: Rig, controls: Controls, goal: Goal, bases: dict[int, Basis], close: float
    ) -> None:
        """A location within `close` of what it was, or a rotation as near, keeps its array."""
        self.bases, self._close = bases, close
        self._rig, self._controls, self._goal = rig, controls, goal
        self._pelvis_shift = np.zeros_like(goal.poses[0].position)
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
        parented = bone in self._controls.by_bone and self._rig.parents[bone] >= 0
        return self._rig.parents[bone] if parented else carrier_of(self._rig, bone)

    def step(self, shown: Poses, adjusting: bool) -> Poses:
        """From the poses that the present bases evaluate to. Returns those expected of the new."""
        bases, poses = self._pass(shown, adjusting)
        if not (adjusting or self._controls.pelvis is None):
            # A spine may pivot above the pelvis, so the control lands where the pelvis comes right.
            out = self._goal.poses[0].position - poses[self._goal.bones[0]].position
            if length(out).max() > self._close:
                self._pelvis_shift += out
                bases, poses = self._pass(shown, adjusting)
        self.bases = bases
        return poses

    def _pass(self, shown: Poses, adjusting: bool) -> tuple[dict[int, Basis], Poses]:
        bases: dict[int, Basis] = {}
        poses: Poses = {}
        for bone in self._order:
            above = self._above(bone)
            pose = shown[bone]
            if above in poses and poses[above] is not shown[above]:
                pose = pose.taken_along(shown[above], poses[above], not self._rig.hinged[bone])
            if control := self._controls.by_bone.get(bone):
                parent = poses.get(self._rig.parents[bone])
                wanted = self._wanted(bone, control, pose, shown)
                bases[bone], pose = self._approach(bone, pose, parent, wanted, adjusting)
            poses[bone] = pose
        return bases, poses

    def _wanted(self, bone: int, control: Control, now: Pose, shown: Poses) -> Pose:
        if control.pole_of:
            return Pose(self._pole(bone, control.pole_of), now.turn)
        if chain := control.swivels:
            return self._swivel(
                bone, chain, now, shown[chain.bones[0]].taken_along(shown[bone], now)
            )
        turn = self._limb_turns.get(control.joint) if control.whole_limb else None
        wanted = self._goal.carried(self._rig, bone, control.joint, turn)
        if bone == self._controls.pelvis:
            return Pose(wanted.position + self._pelvis_shift, wanted.turn)
        return wanted

    def _limb(self, chain: Chain) -> tuple[Pose, Floats]:
        """Where a chain's base should be, and the way from there to its tip (T, 3)."""
        rig, joints, tip = self._rig, self._controls.chain_joints, chain.bones[-1]
        top = joints[chain.bones[0]]
        base = self._goal.carried(rig, chain.bones[0], top, self._limb_turns.get(top))
        last = next(member for member in reversed(chain.bones) if member in joints)
        end = self._goal.carried(rig, tip, joints[last])
        along = quat.rotate(end.turn, rig.rest[tip, :3, 1] * rig.lengths[tip])
        return base, end.position + along - base.position

    def _pole(self, bone: int, chain: Chain) -> Floats:
        """Blender turns a chain until a side of its base, set by the pole angle, faces the pole."""
        rest, (base, span) = self._rig.rest, self._limb(chain)
        side = rest[chain.bones[0], :3, :3] @ [
            np.cos(chain.pole_angle),
            0,
            np.sin(chain.pole_angle),
        ]
        outwards = unit(across(quat.rotate(base.turn, side), unit(span)))
        distance = length(rest[bone, :3, 3] - rest[chain.bones[-1], :3, 3])
        return base.position + span / 2 + outwards * distance

    def _swivel(self, bone: int, chain: Chain, control: Pose, base: Pose) -> Pose:
        """The control's pose, turned on by as much as its chain is still out."""
        wanted, span = self._limb(chain)
        axis = quat.rotate(control.turn, self._rig.rest[bone, :3, 1])
        out = quat.twist(quat.mul(wanted.turn, quat.inv(base.turn)), unit(span))
        return Pose(
            wanted.position,
            quat.mul(quat.about(axis, out * np.sign(dot(axis, span))), control.turn),
        )

    def _approach(
        self, bone: int, now: Pose, parent: Pose | None, wanted: Pose, adjusting: bool
    ) -> tuple[Basis, Pose]:
        """The basis nearest to a wanted pose that the free channels can hold, and its pose."""
        rig, control, old = self._rig, self._controls.by_bone[bone], self.bases[bone]
        axes = rig.channel_axes[bone]
        above = quat.IDENTITY if parent is None else parent.turn
        if control.in_chain:  # IK has the last word on its pose, so go by its parent's
            space = quat.mul(above, axes)
        else:
            space = quat.mul(quat.mul(now.turn, axes), quat.inv(old.rotation))
        rotation = quat.mul(quat.inv(space), quat.mul(wanted.turn, axes))
        turn = wanted.turn
        if not control.free.turns.all():
            rotation = _within(rotation, old.rotation, control.free.turns, rig.modes[bone])
            turn = quat.mul(quat.mul(space, rotation), quat.inv(axes))
        if (
            np.abs(dot(rotation, old.rotation)).min() > np.cos(_SAME_TURN / 2)
            and not self._controls.direct
        ):
            rotation, turn = old.rotation, now.turn

        location, position = old.location, now.position
        placed = control.placed or (adjusting and control.adjusts)
        out = length(wanted.position - position if placed else location).max()
        if control.free.shifts.any() and out > self._close:
            frame = space if rig.reparented[bone] else quat.mul(above, rig.location_axes(bone))
            scale = 1.0 if parent is None else parent.scale
            aim = location + quat.rotate(quat.inv(frame), wanted.position - position) / scale
            change = np.where(control.free.shifts, aim * placed - location, 0.0)
            if length(change * scale).max() > self._close:
                location, position = (
                    location + change,
                    position + quat.rotate(frame, change * scale),
                )
        if location is old.location and rotation is old.rotation:
            return old, now
        return Basis(location, rotation), Pose(position, turn, now.scale)


def _within(wanted: Floats, old: Floats, free: Bools, mode: str) -> Floats:
    """The nearest rotation that changes only the free axes."""
    if not free.any():
        return old
    order = mode[::-1] if len(mode) == 3 else "ZYX"
    axes = ["XYZ".index(axis) for axis in order]
    if free.sum() == 1:
        angles = quat.twist(wanted, free.astype(float))[:, None]
    else:
        angles = euler.curves(wanted, order)
    return euler.to_quat(np.where(free[axes], angles, euler.from_quat(old, order)), order)
