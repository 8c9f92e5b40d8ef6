"""Decides from the probe's responses what each control is, and which joint it is tied to."""

from dataclasses import replace

import numpy as np

from ....body.bones import AlignedBones, Bones
from ....motion import Skeleton
from ....motion.arrays import Bools, cross, dot, length
from ....progress import Steps
from ...rig import ArmatureRig
from .ik_chains import IKChain, Switch
from .model import Control, Controls, Limb, Role
from .probe import FreeAxes, Probe, Response

_NO_AXES: Bools = np.zeros(3, bool)
_ROOT_DISTANCE = 0.2  # of the body's size: a control that moves the body from this far is a root
_TOUCHING = 1e-3  # of the body's size: a control whose head is this near a bone lies on it
_WHOLE_BODY = 0.9  # of the joints: a control that translates more than this moves the whole body
_STRAIGHT_LIMB = 0.01  # sine of its bend at rest: a straighter limb shows no hinge axis
_SAME_AXIS = 0.03  # of a nudge: a bone that turns more than this off its axis takes no plain share
_SOME_TWIST = 0.3  # of a control's: a joint that twists less shows nothing of it
_NO_SHARE = 0.01


class ControlClassifier:
    """Classifies a rig's controls for the bones in `joint_of`, which maps them to their joints."""

    def __init__(
        self,
        rig: ArmatureRig,
        rest: Bones,
        skeleton: Skeleton,
        joint_of: dict[int, int],
        chains: list[IKChain],
        switches: list[Switch],
    ) -> None:
        self.rig, self.rest, self.skeleton, self.switches = rig, rest, skeleton, switches
        self.watched, self.watched_joints = list(joint_of), np.array(list(joint_of.values()))
        self.bone_of = {joint: bone for bone, joint in joint_of.items()}
        self.size = rest.size(self.watched)
        self.twist_from: dict[int, int] = {}
        twins = AlignedBones(rest, self.watched)
        self.chain_joints = {  # for each bone of an IK chain, the joint that it lies on
            bone: joint_of[bone if bone in joint_of else twins.of(bone)[0]]
            for chain in chains
            for bone in chain.bones
            if bone in joint_of or twins.of(bone)
        }
        self.chains = [chain for chain in chains if chain.bones[0] in self.chain_joints]

    def classify(self, free: dict[int, FreeAxes], probe: Probe) -> Steps[Controls]:
        """Probe the `free` bones, and return those that are controls."""
        in_fk = yield from probe.nudge(list(free), in_ik=False)
        switches = [switch for switch in self.switches if not switch.is_for_pole]
        ik_only = [bone for bone in free if switches and not self._joints(in_fk[bone].moved)]
        responses = in_fk | (yield from probe.nudge(ik_only, in_ik=True))
        controls: dict[int, Control] = {}
        for bone, response in responses.items():
            if control := self._control(bone, response, free[bone]):
                controls[bone] = replace(control, ik_only=bone in ik_only)
            yield
        pelvis, roots = self._pelvis_and_roots(controls, responses)
        controls = {bone: control for bone, control in controls.items() if bone not in roots}
        for bone, control in controls.items():
            carried = any(carrier in controls for carrier in self.rig.carriers(bone))
            if bone == pelvis or not carried or self._is_ik_handle(bone, control):
                controls[bone] = replace(control, positioned=True)
        controls |= yield from self._handles_of_shared_toes(controls, probe)
        controls |= self._tweaks_and_spares(controls, responses, pelvis)
        yield
        limbs = self._limbs(controls)
        for swivel in (limb.swivel for limb in limbs if limb.swivel is not None):
            controls[swivel] = replace(controls[swivel], role=Role.SWIVEL, positioned=False)
        for bone in self._position_correctors(controls, responses):
            controls[bone] = replace(controls[bone], corrects_position=True)
        yield
        keyed = {bone: responses[bone] for bone in (*roots, *controls)}
        return Controls(
            controls,
            pelvis,
            roots,
            limbs,
            self.twist_from,
            switches,
            self._rotation_shares(controls, in_fk),
            carries={b: each.rotates_along | each.translates_along for b, each in keyed.items()},
            moves={bone: each.moved for bone, each in keyed.items()},
        )

    def _joints(self, bones: Bools) -> list[int]:
        """The take's joints among the bones that a mask (B,) picks."""
        return self.watched_joints[bones[self.watched]].tolist()

    def _control(self, bone: int, response: Response, free: FreeAxes) -> Control | None:
        """What one bone is, going by its own response. None if it moves no joint."""
        usable = replace(
            free,
            location=free.location & response.translated,
            rotation=free.rotation & response.rotated,
        )
        if chain := next((chain for chain in self.chains if chain.pole == bone), None):
            joint, axes = self.chain_joints[chain.bones[0]], FreeAxes(usable.location, _NO_AXES)
            return Control(joint, axes, Role.POLE, positioned=True)
        if bone in self.chain_joints:
            axes = replace(free, location=_NO_AXES)
            return Control(self.chain_joints[bone], axes, Role.IK_BONE, uses_limb_twist=True)
        if self._joints(response.moved) and (response.rotated or response.translated):
            return self._tie_to_joint(bone, response, usable)
        return None

    def _pelvis_and_roots(
        self, controls: dict[int, Control], responses: dict[int, Response]
    ) -> tuple[int | None, list[int]]:
        """Of the controls that translate the root joint: the one at the hips, and those above."""
        along = {bone: responses[bone].translates_along[self.watched] for bone in controls}
        movers = [bone for bone in controls if along[bone][0] and controls[bone].joint == 0]
        if not movers:
            return None, []
        movers.sort(key=lambda bone: (-along[bone].sum(), len(self.rig.carriers(bone))))
        near = (bone for bone in movers if self._distance(bone, 0) < _ROOT_DISTANCE * self.size)
        pelvis = next(near, movers[-1])
        return pelvis, movers[: movers.index(pelvis)]

    def _distance(self, bone: int, joint: int) -> float:
        """From a bone's head to a joint at rest, in the armature's units."""
        return float(length(self.rest.heads[bone] - self.rest.heads[self.bone_of[joint]]))

    def _tie_to_joint(self, bone: int, response: Response, free: FreeAxes) -> Control:
        """Tie a control to the joint that follows it best: one it touches, else the topmost."""
        along = response.translates_along[self.watched]
        if 0 in self.bone_of and along[0] and along.mean() > _WHOLE_BODY:
            return Control(0, free)
        rotating = self._joints(response.rotates_along)
        if not rotating:
            moving = self._joints(response.translates_along) or self._joints(response.moved)
            return Control(self._nearest_joint(bone, moving), free)
        following = sorted({*rotating, *self._joints(response.swings_along)})
        gaps = self.rest.gaps(bone, [self.bone_of[joint] for joint in following])
        touching = np.array(following)[gaps < _TOUCHING * self.size].tolist()
        topmost = [joint for joint in rotating if self.skeleton.parents[joint] not in rotating]
        joint = self._nearest_joint(bone, touching or topmost)
        below = [other for other in self.skeleton.below(joint) if other in rotating]
        axis = self.rig.rest[self.bone_of[joint], :3, 1]
        twist, own_twist = np.abs(response.rotations[[self.bone_of[joint], bone]] @ axis)
        if joint in rotating or not below or twist > _SOME_TWIST * own_twist:
            return Control(joint, free)
        # A limb's first segment swings with its control, but leaves the twist to those below.
        self.twist_from[joint] = below[0]
        return Control(joint, free, uses_limb_twist=True)

    def _nearest_joint(self, bone: int, joints: list[int]) -> int:
        """Of these joints, the one whose bone passes nearest to this bone's head, at rest."""
        others = [self.bone_of[joint] for joint in joints]
        # Ties go to the nearest head, and then to the joint with the longest chain below it.
        to_heads = length(self.rest.heads[others] - self.rest.heads[bone])
        costs = self.rest.gaps(bone, others) + to_heads / 100 - self.skeleton.reach[joints] / 1e5
        return joints[int(np.argmin(costs))]

    def _is_ik_handle(self, bone: int, control: Control) -> bool:
        """Whether the bone is or carries an IK chain's target, and its joint is in that limb."""
        return any(
            bone in (chain.target, *self.rig.carriers(chain.target))
            and control.joint in self.skeleton.below(self.chain_joints[chain.bones[0]])
            for chain in self.chains
            if chain.target >= 0
        )

    def _handles_of_shared_toes(
        self, controls: dict[int, Control], probe: Probe
    ) -> Steps[dict[int, Control]]:
        """IK controls, tied one joint higher where an FK control turns their joint in IK too.

        A paw's toe control serves FK and IK alike, so its IK handle must follow the foot instead.
        """
        in_ik = {b: c for b, c in controls.items() if c.ik_only and c.role is Role.ROTATES}
        joints = {control.joint for control in in_ik.values()} - {0}
        rivals = [
            bone
            for bone, control in controls.items()
            if not control.ik_only and control.joint in joints and control.free.rotation.all()
        ]
        responses = yield from probe.nudge(rivals, in_ik=True)
        shared = {controls[b].joint for b in rivals if self._joints(responses[b].rotates_along)}
        return {
            bone: replace(control, joint=self.skeleton.parents[control.joint])
            for bone, control in in_ik.items()
            if control.joint in shared
        }

    def _tweaks_and_spares(
        self, controls: dict[int, Control], responses: dict[int, Response], pelvis: int | None
    ) -> dict[int, Control]:
        """The controls that a pose does not need, with their role."""
        found = {}
        rotating = {bone: c for bone, c in controls.items() if c.role is Role.ROTATES}
        for bone, control in rotating.items():
            can_swing = control.free.rotation[[0, 2]].any() and self._joints(responses[bone].swings)
            is_main = can_swing or control.positioned or bone in self.watched
            if control.free.location.any() and not is_main:
                found[bone] = replace(control, role=Role.TWEAK)
        for bone, control in rotating.items():
            is_redundant = any(
                other != bone and other not in found and responses[bone].rotates_along[other]
                for other, under in rotating.items()
                if under.joint == control.joint and under.free.rotation.all()
                if under.ik_only == control.ik_only
            )
            above = [controls[b] for b in self.rig.carriers(bone) if b in controls]
            is_pivot = control.ik_only and any(c.ik_only and c.positioned for c in above)
            if is_redundant and bone != pelvis and (is_pivot or not control.positioned):
                found[bone] = replace(control, role=Role.SPARE, positioned=False)
        return found

    def _limbs(self, controls: dict[int, Control]) -> list[Limb]:
        """A limb for each joint at which a chain starts that lies on joints from end to end."""
        whole = [c for c in self.chains if all(bone in self.chain_joints for bone in c.bones)]
        inner = {self.chain_joints[bone] for chain in whole for bone in chain.bones[1:]}
        switched = {bone for each in self.switches if not each.is_for_pole for bone in each.bones}
        # Of several chains from one joint, the last counts: one that is switched, and has a pole.
        whole.sort(key=lambda chain: (chain.bones[-1] in switched, chain.pole >= 0))
        by_base = {self.chain_joints[chain.bones[0]]: chain for chain in whole}
        return [self._limb(chain, controls) for base, chain in by_base.items() if base not in inner]

    def _limb(self, chain: IKChain, controls: dict[int, Control]) -> Limb:
        """The limb along one chain, with its controls and switches."""
        joints, last = tuple(self.chain_joints[bone] for bone in chain.bones), chain.bones[-1]
        at_the_end = (
            joint
            for joint in self.skeleton.below(joints[-1])
            if joint in self.bone_of
            if length(self.rest.heads[self.bone_of[joint]] - self.rest.tails[last])
            < _TOUCHING * self.size
        )
        directions = self.rig.rest[list(chain.bones), :3, 1]
        is_hinge = (
            len(joints) == 2
            and not (last in controls and controls[last].free.rotation.all())
            and length(cross(*directions)) > _STRAIGHT_LIMB
        )
        swivels = (
            bone
            for bone in reversed(self.rig.lineage([chain.bones[0]]))
            if bone in controls and controls[bone].joint == joints[0]
            if controls[bone].free.rotation[1]
            if (is_hinge if bone in chain.bones else controls[bone].ik_only)
        )
        fk_of = {
            control.joint: bone
            for bone, control in controls.items()
            if control.role in (Role.ROTATES, Role.IK_BONE) and not control.ik_only
        }
        own = [switch for switch in self.switches if not switch.bones.isdisjoint(chain.bones)]
        return Limb(
            chain,
            joints,
            tip=next(at_the_end, None),
            is_hinge=bool(is_hinge),
            swivel=next((bone for bone in swivels if bone != fk_of.get(joints[0])), None),
            fk=tuple(map(fk_of.__getitem__, joints)) if fk_of.keys() >= set(joints) else (),
            switch=next((switch for switch in own if not switch.is_for_pole), None),
            pole_switch=next((switch for switch in own if switch.is_for_pole), None),
        )

    def _position_correctors(
        self, controls: dict[int, Control], responses: dict[int, Response]
    ) -> set[int]:
        """The controls whose locations may correct what rotations miss.

        For each joint that is the nearest control that translates it, and the fewest others.
        Controls whose translation only aims joints count too. One that has a twin for IK does not,
        since the pose would then change with the switch.
        """
        best: dict[int, tuple[float, int, int]] = {}
        aiming = set()
        in_ik = {control.joint for control in controls.values() if control.ik_only}
        for bone, control in controls.items():
            along = self._joints(responses[bone].translates_along)
            has_twin = control.role is not Role.TWEAK and control.joint in in_ik
            if not control.free.location.any() or control.role is Role.POLE or has_twin:
                continue
            if not along and control.role is not Role.SPARE:
                aiming.add(bone)
            if control.joint in along:
                distance = round(self._distance(bone, control.joint) / self.size, 3)
                rank = (distance, len(along), bone)
                best[control.joint] = min(best.get(control.joint, rank), rank)
        return aiming | {bone for _, _, bone in best.values()}

    def _rotation_shares(
        self, controls: dict[int, Control], responses: dict[int, Response]
    ) -> dict[int, dict[int, float]]:
        """`Controls.rotates_with`, for the constrained bones that carry controls.

        A nudge also turns the controls below the nudged one. Those shares are solved out, so that
        each bone is left with the controls that act on it directly.
        """
        turning = [
            bone
            for bone, control in controls.items()
            if control.role in (Role.ROTATES, Role.IK_BONE) and responses[bone].rotated
        ]
        if not turning:
            return {}
        rotations = np.array([responses[bone].rotations for bone in turning])
        own = rotations[np.arange(len(turning)), turning][:, None]
        fractions = dot(rotations, own) / dot(own, own)
        off_axis = length(rotations - fractions[..., None] * own).max(axis=0)
        shares = np.linalg.lstsq(fractions[:, turning], fractions, rcond=None)[0]
        found = {}
        for bone in {above for control in controls for above in self.rig.carriers(control)}:
            if self.rig.constrained[bone] and bone not in controls and off_axis[bone] < _SAME_AXIS:
                pairs = zip(turning, shares[:, bone].round(2).tolist(), strict=True)
                found[bone] = {each: share for each, share in pairs if abs(share) > _NO_SHARE}
        return found
