"""Which bones to key so that a rig's joints go where a take has them.

A *joint* is an index into the take's skeleton, in which 0 is the root, and a *bone* is an index
into the rig. Every control is tied to one joint and moves rigidly with it, away from the rest pose.
That one rule places FK bones, IK handles, tweaks and the torso alike. Only poles need another.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from bpy.types import Object

from ...body.bones import AlignedBones, Bones
from ...motion import Skeleton
from ...motion.arrays import Bools, length
from ..access import driver_curves
from ..rest_pose import rest_bones
from ..rig import ArmatureRig
from ..scene.channels import bone_name_in, read_values
from . import probe
from .probe import FreeAxes, IKChain, Response

_ALL_AXES: Bools = np.ones(3, bool)
_NO_AXES: Bools = np.zeros(3, bool)
_ROOT_DISTANCE = 0.2  # of the body's size: a control that moves the body from this far is a root
_TOUCHING = 1e-3  # of the body's size: a control whose head is this near a bone lies on it
_WHOLE_BODY = 0.9  # of the joints: a control that translates more than this moves the whole body


@dataclass(frozen=True)
class Control:
    """A bone to key: the joint that it moves with, and how it is posed."""

    joint: int
    free: FreeAxes
    positioned: bool = False  # its location is part of the pose, as an IK handle's is
    corrects_position: bool = False  # its location may make up for what rotations alone miss
    in_ik_chain: bool = False
    uses_limb_twist: bool = False  # it takes its joint's swing, and the twist from further down
    pole_of: IKChain | None = None
    swivels: IKChain | None = None  # it rotates this chain from outside, about the line to its tip


@dataclass(frozen=True)
class Controls:
    """All that is keyed on a rig to play a take.

    pelvis        the control that positions the body
    roots         bones that move the whole body from outside it, outermost first
    chain_joints  for each bone of an IK chain, the joint that it lies on
    twist_from    for a joint with no twist of its own, the joint below it that has the twist
    switches      the IK/FK switches' data paths, each with its value for FK
    direct        nothing constrains or drives the joints' own bones, so they are the controls
    """

    by_bone: dict[int, Control]
    pelvis: int | None
    roots: list[int]
    chain_joints: dict[int, int] = field(default_factory=dict)
    twist_from: dict[int, int] = field(default_factory=dict)
    switches: dict[str, int] = field(default_factory=dict)
    direct: bool = False


def find_controls(
    armature: Object, rig: ArmatureRig, skeleton: Skeleton, joint_of: dict[int, int], isolated: bool
) -> Controls:
    """Find the controls that pose a take's joints, by probing the rig if it has constraints.

    `joint_of` maps the bones that the take animates to their joints, the root's first.
    """
    chains = probe.ik_chains(armature, rig)
    lineage = rig.lineage(joint_of)
    driven = {rig.index.get(bone_name_in(curve.data_path)) for curve in driver_curves(armature)}
    in_chains = {bone for chain in chains for bone in chain.bones}
    if not rig.constrained[lineage].any() and (driven | in_chains).isdisjoint(lineage):
        return _direct_controls(rig, joint_of)

    free = probe.keyable_bones(armature, rig)
    switches = probe.fk_switches(armature, rig, chains, isolated)
    kinds = {path: type(value) for path, value in read_values(armature, switches).items()}

    def nudge(bones: Iterable[int], fk: bool) -> dict[int, Response]:
        """Probe these bones with every limb switched to FK, or else to IK."""
        settings = {path: kinds[path](on if fk else 1 - on) for path, on in switches.items()}
        if not (chosen := {bone: free[bone] for bone in bones}):
            return {}
        return probe.nudge_controls(armature, rig, chosen, list(joint_of), settings, isolated)

    responses = nudge(free, fk=True)
    ik_only = [bone for bone in responses if switches and not responses[bone].moved.any()]
    responses |= nudge(ik_only, fk=False)
    rest = rest_bones(armature, rig, np.eye(4))
    classifier = _ControlClassifier(rig, rest, skeleton, joint_of, chains)
    controls = classifier.classify(free, responses, set(ik_only))

    # A paw's toe control serves FK and IK alike, so its IK handle must follow the foot instead.
    by_bone = controls.by_bone
    handles = {b: by_bone[b] for b in ik_only if b in by_bone and not by_bone[b].pole_of}
    handle_joints = {handle.joint for handle in handles.values()}
    rivals = [
        bone
        for bone, control in by_bone.items()
        if bone not in handles and control.joint in handle_joints and control.free.rotation.all()
    ]
    in_ik = nudge(rivals, fk=False)
    shared_joints = {by_bone[bone].joint for bone in rivals if in_ik[bone].rotates_along.any()}
    for bone, handle in handles.items():
        if handle.joint in shared_joints and handle.joint != 0:
            by_bone[bone] = replace(handle, joint=skeleton.parents[handle.joint])
    return replace(controls, switches=switches)


def _direct_controls(rig: ArmatureRig, joint_of: dict[int, int]) -> Controls:
    """The controls of a rig on which each joint's own bone is keyed."""
    by_bone = {}
    for bone, joint in joint_of.items():
        free = FreeAxes(_NO_AXES if rig.connected[bone] else _ALL_AXES, _ALL_AXES)
        by_bone[bone] = Control(joint, free, positioned=True)
    pelvis = next(iter(joint_of))
    return Controls(by_bone, pelvis, rig.lineage([pelvis])[:-1], direct=True)


class _ControlClassifier:
    """Decides from the probe's responses what each control is, and which joint it is tied to."""

    def __init__(
        self,
        rig: ArmatureRig,
        rest: Bones,
        skeleton: Skeleton,
        joint_of: dict[int, int],
        chains: list[IKChain],
    ) -> None:
        self.rig, self.rest, self.skeleton = rig, rest, skeleton
        self.watched_joints = np.array(list(joint_of.values()))  # in the order of a response
        self.bone_of = {joint: bone for bone, joint in joint_of.items()}
        self.size = rest.size(list(joint_of))
        self.twist_from: dict[int, int] = {}
        twins = AlignedBones(rest, list(joint_of))
        self.chain_joints = {
            bone: joint_of[bone if bone in joint_of else twins.of(bone)[0]]
            for chain in chains
            for bone in chain.bones
            if bone in joint_of or twins.of(bone)
        }
        # Chains that lie on joints from end to end come last, and so override the others.
        self.chains = sorted(
            (chain for chain in chains if chain.bones[0] in self.chain_joints),
            key=lambda chain: all(bone in self.chain_joints for bone in chain.bones),
        )

    def classify(
        self, free: dict[int, FreeAxes], responses: dict[int, Response], ik_only: set[int]
    ) -> Controls:
        """The controls among the probed bones. Those in `ik_only` do nothing in FK mode."""
        chain_of_pole = {chain.pole: chain for chain in self.chains}
        controls: dict[int, Control] = {}
        for bone, response in responses.items():
            usable = FreeAxes(
                free[bone].location & response.translated, free[bone].rotation & response.rotated
            )
            if bone in chain_of_pole:
                axes = FreeAxes(usable.location, _NO_AXES)
                controls[bone] = Control(0, axes, positioned=True, pole_of=chain_of_pole[bone])
            elif bone in self.chain_joints:
                joint, axes = self.chain_joints[bone], FreeAxes(_NO_AXES, free[bone].rotation)
                controls[bone] = Control(joint, axes, in_ik_chain=True, uses_limb_twist=True)
            elif response.moved.any() and (response.rotated or response.translated):
                control = self._tie_to_joint(bone, response, usable)
                if bone in ik_only:
                    control = replace(control, swivels=self._swivelled_chain(bone, control))
                controls[bone] = control

        pelvis, roots = self._pelvis_and_roots(controls, responses)
        controls = {bone: control for bone, control in controls.items() if bone not in roots}
        in_fk = {bone: controls[bone] for bone in controls.keys() - ik_only}
        correctors = self._position_correctors(in_fk, responses)
        for bone, control in controls.items():
            carried = any(carrier in controls for carrier in self.rig.carriers(bone))
            if bone == pelvis or not carried or self._is_ik_handle(bone, control):
                control = replace(control, positioned=True)
            controls[bone] = replace(control, corrects_position=bone in correctors)
        return Controls(controls, pelvis, roots, self.chain_joints, self.twist_from)

    def _pelvis_and_roots(
        self, controls: dict[int, Control], responses: dict[int, Response]
    ) -> tuple[int | None, list[int]]:
        """Of the controls that translate the root joint: the one at the hips, and those above."""
        movers = [
            b for b in controls if responses[b].translates_along[0] and controls[b].joint == 0
        ]
        if not movers:
            return None, []
        movers.sort(key=lambda b: (-responses[b].translates_along.sum(), len(self.rig.carriers(b))))
        near = (bone for bone in movers if self._distance(bone, 0) < _ROOT_DISTANCE * self.size)
        pelvis = next(near, movers[-1])
        return pelvis, movers[: movers.index(pelvis)]

    def _distance(self, bone: int, joint: int) -> float:
        """From a bone's head to a joint at rest, in the armature's units."""
        return float(length(self.rest.heads[bone] - self.rest.heads[self.bone_of[joint]]))

    def _tie_to_joint(self, bone: int, response: Response, free: FreeAxes) -> Control:
        """Tie a control to the joint that follows it best: one it touches, else the topmost."""
        along = response.translates_along
        if 0 in self.bone_of and along[0] and along.mean() > _WHOLE_BODY:
            return Control(0, free)
        rotating = self.watched_joints[response.rotates_along].tolist()
        if not rotating:
            moving = self.watched_joints[along if along.any() else response.moved].tolist()
            return Control(self._nearest_joint(bone, moving), free)
        following = sorted({*rotating, *self.watched_joints[response.swings_along].tolist()})
        gaps = self.rest.gaps(bone, [self.bone_of[joint] for joint in following])
        touching = np.array(following)[gaps < _TOUCHING * self.size].tolist()
        topmost = [joint for joint in rotating if self.skeleton.parents[joint] not in rotating]
        joint = self._nearest_joint(bone, touching or topmost)
        below = [other for other in self.skeleton.below(joint) if other in rotating]
        if joint in rotating or not below:
            return Control(joint, free)
        # A limb's first segment swings with its control, but leaves the twist to those below.
        self.twist_from[joint] = below[0]
        return Control(joint, free, uses_limb_twist=True)

    def _swivelled_chain(self, bone: int, control: Control) -> IKChain | None:
        """The IK chain that starts at the control's joint and is parented under its bone."""
        for chain in reversed(self.chains):
            base = chain.bones[0]
            if control.joint == self.chain_joints[base] and bone in self.rig.lineage([base]):
                return chain
        return None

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

    def _position_correctors(
        self, controls: dict[int, Control], responses: dict[int, Response]
    ) -> set[int]:
        """The controls whose locations may correct what rotations miss.

        For each joint that is the nearest control that translates it, and the fewest others.
        Controls whose translation only aims joints count too.
        """
        column_of = {joint: i for i, joint in enumerate(self.watched_joints.tolist())}
        best: dict[int, tuple[float, int, int]] = {}
        aiming = set()
        for bone, control in controls.items():
            along = responses[bone].translates_along
            if not control.free.location.any() or control.pole_of:
                continue
            if not along.any():
                aiming.add(bone)
            if along[column_of[control.joint]]:
                distance = round(self._distance(bone, control.joint) / self.size, 3)
                rank = (distance, int(along.sum()), bone)
                best[control.joint] = min(best.get(control.joint, rank), rank)
        return aiming | {bone for _, _, bone in best.values()}
