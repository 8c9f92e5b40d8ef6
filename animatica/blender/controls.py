"""Which bones to key so that a rig's joints go where a take has them.

Every control is tied to one joint and moves rigidly with it, away from the rest pose. That one rule
places FK bones, IK handles, tweaks and the torso alike. Only poles need a rule of their own.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from bpy.types import Object

from ..body.bones import Bones, Twins
from ..motion import Skeleton
from ..motion.arrays import Bools, length
from .probing import Freedoms, Response, free_bones, probe
from .rig import Rig
from .switches import Chain, fk_switches, ik_chains
from .values import bone_in, read_values

_ALL: Bools = np.ones(3, bool)
_NONE: Bools = np.zeros(3, bool)
_FAR = 0.2  # of the body's size: a control that carries the body from this far off is a root bone


@dataclass(frozen=True)
class Control:
    joint: int  # in the take's skeleton
    free: Freedoms
    placed: bool = False  # its location is part of the pose, as an IK handle's is
    adjusts: bool = False  # its location may make up for what rotations alone miss
    in_chain: bool = False
    whole_limb: bool = False  # it takes the joint's direction, and its twist from further down
    pole_of: Chain | None = None
    swivels: Chain | None = None  # it turns this chain from outside, about the line to its tip


@dataclass(frozen=True)
class Controls:
    """By bone. `roots` carry the whole body from outside it, outermost first."""

    by_bone: dict[int, Control]
    pelvis: int | None
    roots: list[int]
    chain_joints: dict[int, int] = field(default_factory=dict)
    twist_from: dict[int, int] = field(default_factory=dict)  # by joint
    switches: dict[str, int] = field(default_factory=dict)
    direct: bool = False


def carrier_of(rig: Rig, bone: int) -> int:
    """The bone that takes this one along when it moves."""
    return rig.follows[bone] if rig.follows[bone] >= 0 else rig.parents[bone]


def carriers(rig: Rig, bone: int) -> list[int]:
    """The bones that take this one along, nearest first."""
    found: list[int] = []
    while (bone := carrier_of(rig, bone)) >= 0 and bone not in found:
        found.append(bone)
    return found


def find_controls(
    armature: Object, rig: Rig, skeleton: Skeleton, joints: dict[int, int], isolated: bool
) -> Controls:
    """`joints` maps the bones that the take animates to their joints, the root's first."""
    chains = ik_chains(armature, rig)
    lineage = rig.lineage(list(joints))
    drivers = armature.animation_data.drivers if armature.animation_data else ()
    driven = {rig.index.get(bone_in(curve.data_path) or "") for curve in drivers}
    bent = {bone for chain in chains for bone in chain.bones}
    if not rig.constrained[lineage].any() and not (driven | bent) & set(lineage):
        pelvis = next(iter(joints))
        by_bone = {
            bone: Control(
                joint, Freedoms(_NONE if rig.connected[bone] else _ALL, _ALL), placed=True
            )
            for bone, joint in joints.items()
        }
        return Controls(by_bone, pelvis, rig.lineage([pelvis])[:-1], direct=True)

    free, switches = free_bones(armature, rig), fk_switches(armature, rig, chains, isolated)
    kinds = {path: type(value) for path, value in read_values(armature, switches).items()}

    def nudge(bones: Iterable[int], fk: bool) -> dict[int, Response]:
        settings = {path: kinds[path](on if fk else 1 - on) for path, on in switches.items()}
        chosen = {bone: free[bone] for bone in bones}
        return probe(armature, rig, chosen, list(joints), settings, isolated) if chosen else {}

    responses = nudge(free, fk=True)
    ik_only = [bone for bone, found in responses.items() if switches and not found.stirred.any()]
    responses |= nudge(ik_only, fk=False)
    survey = _Survey(rig, rig.bones(armature, np.eye(4)), skeleton, joints, chains)
    controls = survey.controls(free, responses, set(ik_only))

    # A paw's toe control serves FK and IK alike, so its IK handle must follow the foot instead.
    by_bone = controls.by_bone
    handles = {b: by_bone[b] for b in ik_only if b in by_bone and not by_bone[b].pole_of}
    held = {handle.joint for handle in handles.values()}
    rivals = (
        b for b, c in by_bone.items() if b not in handles and c.joint in held and c.free.turns.all()
    )
    shared = {
        by_bone[b].joint for b, found in nudge(rivals, fk=False).items() if found.turns_along.any()
    }
    for bone, handle in handles.items():
        if handle.joint in shared and handle.joint:
            by_bone[bone] = replace(handle, joint=skeleton.parents[handle.joint])
    return replace(controls, switches=switches)


class _Survey:
    """Reads the probe's findings."""

    def __init__(
        self,
        rig: Rig,
        bones: Bones,
        skeleton: Skeleton,
        joints: dict[int, int],
        chains: list[Chain],
    ) -> None:
        self.rig, self.bones, self.skeleton, self.joints = rig, bones, skeleton, joints
        self.watched = np.array(list(joints))
        self.size = bones.size(list(joints))
        self.twist_from: dict[int, int] = {}
        twins = Twins(bones, list(joints))
        self.chain_joints = {
            bone: joints[bone if bone in joints else twins.of(bone)[0]]
            for chain in chains
            for bone in chain.bones
            if bone in joints or twins.of(bone)
        }
        # Those that lie along the joints from end to end come last, and so have the last word.
        self.chains = sorted(
            (chain for chain in chains if chain.bones[0] in self.chain_joints),
            key=lambda chain: all(bone in self.chain_joints for bone in chain.bones),
        )
        self.bone_of = {joint: bone for bone, joint in joints.items()}

    def controls(
        self, free: dict[int, Freedoms], responses: dict[int, Response], ik_only: set[int]
    ) -> Controls:
        poles = {chain.pole: chain for chain in self.chains}
        found: dict[int, Control] = {}
        for bone, response in responses.items():
            usable = Freedoms(
                free[bone].shifts & response.shifted, free[bone].turns & response.turned
            )
            if bone in poles:
                found[bone] = Control(0, Freedoms(usable.shifts, _NONE), True, pole_of=poles[bone])
            elif bone in self.chain_joints:
                turns = Freedoms(_NONE, free[bone].turns)
                found[bone] = Control(
                    self.chain_joints[bone], turns, in_chain=True, whole_limb=True
                )
            elif response.stirred.any() and (response.turned or response.shifted):
                tied = self._tied(bone, response, usable)
                found[bone] = (
                    replace(tied, swivels=self._swivelled(bone, tied)) if bone in ik_only else tied
                )

        movers = [b for b in found if responses[b].shifts_along[0] and found[b].joint == 0]
        movers.sort(key=lambda b: (-responses[b].shifts_along.sum(), len(carriers(self.rig, b))))
        near = [b for b in movers if self._distance(b, 0) < _FAR * self.size] or movers[-1:]
        pelvis = near[0] if near else None
        roots = movers[: movers.index(pelvis)] if pelvis is not None else []
        found = {bone: control for bone, control in found.items() if bone not in roots}
        adjusters = self._adjusters({b: found[b] for b in found.keys() - ik_only}, responses)
        for bone, control in found.items():
            carried = any(above in found for above in carriers(self.rig, bone))
            placed = (
                control.placed or bone == pelvis or not carried or self._is_handle(bone, control)
            )
            found[bone] = replace(control, placed=placed, adjusts=bone in adjusters)
        return Controls(found, pelvis, roots, self.chain_joints, self.twist_from)

    def _distance(self, bone: int, joint: int) -> float:
        return float(length(self.bones.heads[bone] - self.bones.heads[self.bone_of[joint]]))

    def _tied(self, bone: int, response: Response, free: Freedoms) -> Control:
        """Tie a control to the joint that follows it best: one it touches, else the topmost."""
        if 0 in self.bone_of and response.shifts_along[0] and response.shifts_along.mean() > 0.9:
            return Control(0, free)
        turning, pointing, shifting, stirred = (
            [self.joints[other] for other in self.watched[found]]
            for found in (
                response.turns_along,
                response.points_along,
                response.shifts_along,
                response.stirred,
            )
        )
        if not turning:
            return Control(self._nearest(bone, shifting or stirred), free)
        following = sorted({*turning, *pointing})
        gaps = self.bones.gaps(bone, [self.bone_of[joint] for joint in following])
        touching = [
            joint for joint, gap in zip(following, gaps, strict=True) if gap < 1e-3 * self.size
        ]
        tops = [joint for joint in turning if self.skeleton.parents[joint] not in turning]
        joint = self._nearest(bone, touching or tops)
        below = [other for other in self.skeleton.below(joint) if other in turning]
        if joint in turning or not below:
            return Control(joint, free)
        # A limb's first segment swings with its control, but leaves the twist to those below.
        self.twist_from[joint] = below[0]
        return Control(joint, free, whole_limb=True)

    def _swivelled(self, bone: int, control: Control) -> Chain | None:
        for chain in reversed(self.chains):
            base = chain.bones[0]
            if control.joint == self.chain_joints[base] and bone in self.rig.lineage([base]):
                return chain
        return None

    def _nearest(self, bone: int, joints: list[int]) -> int:
        others = [self.bone_of[joint] for joint in joints]
        heads = length(self.bones.heads[others] - self.bones.heads[bone])
        reach = self.skeleton.reach[joints]  # of bones that start together, the body's own
        return joints[int(np.argmin(self.bones.gaps(bone, others) + heads / 100 - reach / 1e5))]

    def _is_handle(self, bone: int, control: Control) -> bool:
        return any(
            bone in (chain.target, *carriers(self.rig, chain.target))
            and control.joint in self.skeleton.below(self.chain_joints[chain.bones[0]])
            for chain in self.chains
            if chain.target >= 0
        )

    def _adjusters(self, found: dict[int, Control], responses: dict[int, Response]) -> set[int]:
        """For each joint the most local control that shifts its head, and any that only aim it."""
        column = {joint: i for i, joint in enumerate(self.joints.values())}
        best: dict[int, tuple[float, int, int]] = {}
        aiming = set()
        for bone, control in found.items():
            along = responses[bone].shifts_along
            if not control.free.shifts.any() or control.pole_of:
                continue
            if not along.any():
                aiming.add(bone)
            if not along[column[control.joint]]:
                continue
            rank = (
                round(self._distance(bone, control.joint) / self.size, 3),
                int(along.sum()),
                bone,
            )
            best[control.joint] = min(best.get(control.joint, rank), rank)
        return aiming | {bone for _, _, bone in best.values()}
