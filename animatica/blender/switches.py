"""A rig's IK limbs, and the properties that switch them to FK."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import bpy
from bpy.types import Object

from .playback import Playback
from .rig import Rig, subtarget
from .stage import staged
from .state import swapped
from .values import bone_in, read_values

_INFLUENCE = re.compile(r'.*\.constraints\[".*"\]\.influence', re.DOTALL)


@dataclass(frozen=True)
class Chain:
    """The bones that an IK constraint bends, from its base, and its handles (-1: none of ours)."""

    bones: tuple[int, ...]
    target: int
    pole: int
    pole_angle: float


def ik_chains(armature: Object, rig: Rig) -> list[Chain]:
    chains = []
    for tip, pose_bone in enumerate(armature.pose.bones):
        for constraint in pose_bone.constraints:
            if constraint.type != "IK":
                continue
            bones = rig.lineage([tip if constraint.use_tail else rig.parents[tip]])
            pole = constraint.pole_subtarget if constraint.pole_target == armature else ""
            if bones:
                chains.append(
                    Chain(
                        tuple(bones[-constraint.chain_count :]),
                        rig.index.get(subtarget(constraint, armature), -1),
                        rig.index.get(pole, -1),
                        constraint.pole_angle,
                    )
                )
    return chains


def fk_switches(armature: Object, rig: Rig, chains: list[Chain], isolated: bool) -> dict[str, int]:
    """The data paths of the IK/FK switches, each with its value for FK, found by trying both."""
    in_chains = {rig.names[bone] for chain in chains for bone in chain.bones}

    def brings_ik(constraint: Any) -> bool:
        copies = (
            constraint.type.startswith("COPY_") and subtarget(constraint, armature) in in_chains
        )
        return copies or constraint.type == "IK"

    blended = defaultdict(set)  # a property's path: the bones on which it blends IK in or out
    for curve in armature.animation_data.drivers if armature.animation_data else ():
        bone = armature.pose.bones.get(bone_in(curve.data_path) or "")
        if bone and _INFLUENCE.fullmatch(curve.data_path) and any(map(brings_ik, bone.constraints)):
            for variable in curve.driver.variables:
                source = variable.targets[0]
                if variable.type == "SINGLE_PROP" and source.id == armature:
                    blended[source.data_path].add(bone.name)
    present = {
        path: value
        for path, value in read_values(armature, blended).items()
        if isinstance(value, int | float)
    }
    if not present:
        return {}

    shares = []
    for setting in (0, 1):
        values = {path: type(value)(setting) for path, value in present.items()}
        trying = Playback(None, use_nla=False, values=values)
        with swapped(armature, trying), staged(armature, isolated) as stage:
            shown = stage.show(bpy.context.scene.frame_current).pose.bones
            by_bone = {
                name: _ik_share(
                    list(map(brings_ik, armature.pose.bones[name].constraints)),
                    shown[name].constraints,
                )
                for names in blended.values()
                for name in names
            }
        shares.append({path: sum(map(by_bone.__getitem__, blended[path])) for path in present})
    off, on = shares
    return {
        path: int(on[path] < off[path])
        for path in present
        if not math.isclose(on[path], off[path], abs_tol=0.5)
    }


def _ik_share(brings_ik: list[bool], evaluated: Any) -> float:
    """How much of a bone's rotation comes from IK, once all its constraints have had their say."""
    share = 0.0
    for is_ik, constraint in zip(brings_ik, evaluated, strict=True):
        if constraint.enabled and (
            is_ik or constraint.type in ("COPY_TRANSFORMS", "COPY_ROTATION")
        ):
            share += constraint.influence * (is_ik - share)
    return share
