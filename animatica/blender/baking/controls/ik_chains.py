"""A rig's IK chains, and the properties that switch them between IK and FK, or their poles on."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from bpy.types import Constraint, KinematicConstraint, Object, PoseBone

from ....progress import Steps
from ... import access
from ...access import pose_bones
from ...rig import ArmatureRig
from ...scene.channels import bone_name_in, read_values
from ...scene.playback import Playback
from ...scene.slicing import SlicedRig
from ..keys.channel_keys import ChannelKeys
from ..scratch import scratch_action

_ON_OR_OFF_PATH = re.compile(r'.*\.constraints\[".*"\]\.(influence|mute|enabled)', re.DOTALL)


@dataclass(frozen=True)
class IKChain:
    """What one IK constraint does.

    bones        those that it bends, base first
    constrained  the bone that has the constraint
    target, pole bones, or -1
    stretches    whether the solver may also scale the bones
    """

    bones: tuple[int, ...]
    constrained: int
    target: int
    pole: int
    pole_angle: float  # radians
    stretches: bool


@dataclass(frozen=True)
class Switch:
    """A property, 0 or 1, that switches the IK chains with these `bones`.

    `on` is its value for IK or, if it `is_for_pole`, for using the pole target.
    """

    path: str
    on: int
    bones: frozenset[int]
    is_for_pole: bool = False

    def keys(self, is_on: bool, frame_count: int) -> ChannelKeys:
        """Keys that hold the switch on or off."""
        return ChannelKeys.held(self.path, self.on if is_on else 1 - self.on, frame_count)


def ik_chains(armature: Object, rig: ArmatureRig) -> list[IKChain]:
    """The chain of each IK constraint on the rig, whether or not it is in force."""
    chains, posed = [], pose_bones(armature)
    for tip in np.flatnonzero(rig.constrained).tolist():
        for ik in access.ik_constraints(posed[tip]):
            if lineage := rig.lineage([tip if ik.use_tail else rig.parents[tip]]):
                bones = tuple(lineage[-ik.chain_count :])  # a count of 0 takes them all
                target = rig.index.get(access.subtarget(ik, armature), -1)
                pole = rig.index.get(ik.pole_subtarget, -1) if ik.pole_target == armature else -1
                stretches = ik.use_stretch and any(posed[bone].ik_stretch for bone in bones)
                chains.append(IKChain(bones, tip, target, pole, ik.pole_angle, stretches))
    return chains


def possible_switches(
    armature: Object, rig: ArmatureRig, chains: list[IKChain]
) -> dict[str, set[str]]:
    """Each property that drives a constraint on or off where IK acts, with those bones' names."""
    chain_bones = {rig.names[bone] for chain in chains for bone in chain.bones}
    switched: dict[str, set[str]] = defaultdict(set)
    for curve in access.driver_curves(armature):
        bone = pose_bones(armature).get(bone_name_in(curve.data_path))
        if not (bone and _ON_OR_OFF_PATH.fullmatch(curve.data_path)):
            continue
        if any(_ik_source(each, bone, armature) in chain_bones for each in bone.constraints):
            for variable in access.driver_of(curve).variables:
                source = variable.targets[0]
                if variable.type == "SINGLE_PROP" and source.id == armature:
                    switched[source.data_path].add(bone.name)
    values = read_values(armature, switched)
    return {path: switched[path] for path in values if isinstance(values[path], int | float)}


def find_switches(
    sliced: SlicedRig, rig: ArmatureRig, chains: list[IKChain]
) -> Steps[list[Switch]]:
    """The IK/FK switches and pole switches, found by trying each possible one at 0 and at 1."""
    candidates = possible_switches(sliced.armature(), rig, chains)
    current = read_values(sliced.armature(), candidates)
    chain_bones = {rig.names[bone] for chain in chains for bone in chain.bones}
    frames, switches = np.arange(2.0 * len(candidates)), []
    with scratch_action(sliced, Playback(None, use_nla=False), frames, settle=False) as scratch:
        for number, path in enumerate(candidates):
            values = np.full((len(frames), 1), float(current[path]))
            values[2 * number : 2 * number + 2, 0] = 0, 1
            scratch.play(ChannelKeys(path, values, stepped=True))
        for number, (path, names) in enumerate(candidates.items()):
            amounts = np.zeros((2, 2))  # at 0 and at 1: of IK, and of IK with a pole
            for value in (0, 1):
                evaluated = yield from scratch.evaluated(2 * number + value)
                for name in names:
                    amounts[value] += _ik_amounts(evaluated, name, chain_bones)
            armature = sliced.armature()
            posed = [pose_bones(armature)[name] for name in names]
            sources = {_ik_source(c, bone, armature) for bone in posed for c in bone.constraints}
            bones = frozenset(rig.index[name] for name in sources & chain_bones)
            ik_change, pole_change = amounts[1] - amounts[0]
            if abs(ik_change) > 0.5:
                switches.append(Switch(path, int(ik_change > 0), bones))
            elif abs(pole_change) > 0.5:
                switches.append(Switch(path, int(pole_change > 0), bones, is_for_pole=True))
    return switches


def _ik_source(constraint: Constraint, owner: PoseBone, armature: Object) -> str:
    """The bone by which a constraint could apply IK: its owner, or one that it copies, or ""."""
    if constraint.type.startswith("COPY_"):
        return access.subtarget(constraint, armature)
    if not isinstance(constraint, KinematicConstraint):
        return ""
    return owner.name if constraint.use_tail or not owner.parent else owner.parent.name


def _ik_amounts(evaluated: Object, name: str, chain_bones: set[str]) -> tuple[float, float]:
    """How much of a bone's rotation, 0 to 1, comes from IK, and how much from IK with a pole."""
    bone, from_ik, with_pole = pose_bones(evaluated)[name], 0.0, 0.0
    for constraint in bone.constraints:
        is_ik = constraint.type == "IK" or getattr(constraint, "subtarget", "") in chain_bones
        if constraint.enabled and constraint.type in ("IK", "COPY_TRANSFORMS", "COPY_ROTATION"):
            has_pole = bool(getattr(constraint, "pole_target", None))
            from_ik += constraint.influence * (is_ik - from_ik)
            with_pole += constraint.influence * (has_pole - with_pole)
    return from_ik, with_pole
