"""Which joints each control moves, with each limb in IK or in FK."""

import numpy as np

from ....motion import Skeleton
from ....motion.arrays import Bools
from ...rig import ArmatureRig
from ..controls.ik_chains import Switch
from ..controls.model import Control, Controls, Limb, Role


def control_reach(
    rig: ArmatureRig,
    controls: Controls,
    skeleton: Skeleton,
    bones: list[int],
    joints: list[int],
    in_ik: set[Switch],
) -> tuple[Bools, Bools]:
    """Which of P `joints` each of N `bones` carries rigidly, and which it moves at all (N, P).

    The switches `in_ik` are set to IK, and the others to FK. What is no control, as the object is
    not, carries everything.
    """
    joint_bones = [rig.index[skeleton.names[joint]] for joint in joints]
    everything = np.ones(len(rig.names), bool)
    carries, moves = (
        np.array([masks.get(bone, everything)[joint_bones] for bone in bones])
        for masks in (controls.carries, controls.moves)
    )
    keyed = [(row, bone) for row, bone in enumerate(bones) if bone in controls.by_bone]
    for limb in controls.limbs:
        is_ik = limb.switch is None or limb.switch in in_ik
        in_limb = skeleton.below(limb.joints[0])
        at_the_tip = np.isin(joints, skeleton.below(limb.tip) if limb.tip else [])
        for row, bone in keyed:
            control = controls.by_bone[bone]
            if control.joint not in in_limb:  # a handle holds the tip, whatever the body does
                carries[row] &= ~(at_the_tip & is_ik)
            elif _is_switched_off(bone, control, controls, limb, is_ik):
                carries[row] = moves[row] = False
            elif is_ik and control.role in (Role.POLE, Role.SWIVEL, Role.IK_BONE):
                carries[row], moves[row] = False, np.isin(joints, in_limb) & ~at_the_tip
    return carries, moves


def _is_switched_off(
    bone: int, control: Control, controls: Controls, limb: Limb, is_ik: bool
) -> bool:
    """Whether a control of a limb does nothing while that is in IK, or else in FK."""
    if not is_ik or control.ik_only:
        return control.ik_only and not is_ik
    has_twin = any(
        each.ik_only and each.joint == control.joint for each in controls.by_bone.values()
    )
    return bool(limb.switch) and control.role is Role.ROTATES and (has_twin or bone in limb.fk)
