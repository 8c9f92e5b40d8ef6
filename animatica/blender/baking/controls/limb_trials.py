"""Experiments on a rig's IK limbs: how they stretch, and about which points their feet roll."""

from dataclasses import replace

import numpy as np

from ....motion import matrices, quat
from ....motion.arrays import Floats, cross, dot, length, unit
from ....progress import Steps
from ...rig import ArmatureRig
from ...scene.channels import bone_path
from ..keys.channel_keys import ChannelKeys
from .model import Controls, FootRoll, Limb, Role
from .probe import Probe

# Spans to try on a stretching limb, as multiples of its span at rest. It bends fastest near 1.
_TRIED_SPANS = np.concatenate([np.linspace(1.12, 0.94, 19), np.linspace(0.91, 0.1, 10)])
_TRIED_ROLLS = np.array([0.0, -0.3, 0.3])  # radians
_SAME_ROLL = 0.01  # radians


def with_stretch(controls: Controls, rig: ArmatureRig, probe: Probe) -> Steps[Controls]:
    """The controls, with the `stretch` measured of each hinge whose swivel control can be scaled.

    Blender's IK stretches and squashes such a limb well within its reach, by up to 4% on Rigify.
    Scaling it while its handle stays put tries out the whole range of spans.
    """
    scaled = {
        limb.swivel: ChannelKeys(
            bone_path(rig.names[limb.swivel], "scale"), np.outer(1 / _TRIED_SPANS, np.ones(3))
        )
        for limb in controls.limbs
        if limb.is_hinge and limb.chain.stretches
        if limb.swivel is not None and controls.by_bone[limb.swivel].free.scale
    }
    if not scaled:
        return controls
    poses = yield from probe.play(list(scaled.values()), in_ik=True)
    limbs = [
        replace(limb, stretch=_bends_and_spans(rig, limb, poses)) if limb.swivel in scaled else limb
        for limb in controls.limbs
    ]
    return replace(controls, limbs=limbs)


def _bends_and_spans(rig: ArmatureRig, limb: Limb, poses: Floats) -> tuple[Floats, Floats]:
    """A limb's `stretch`, from the matrices (N, B, 4, 4) with it scaled for the `_TRIED_SPANS`."""

    def spans(upper: Floats, lower: Floats) -> Floats:
        tip = lower[..., :3, 3] + lower[..., :3, 1] * rig.lengths[limb.chain.bones[1]]
        return length(tip - upper[..., :3, 3])

    upper, lower = (poses[:, bone].astype(float) for bone in limb.chain.bones)
    cosines = dot(unit(upper[:, :3, 1]), unit(lower[:, :3, 1]))
    bends = np.maximum.accumulate(np.arccos(np.clip(cosines, -1, 1)))
    # On a paw, the tip does not quite stay put.
    return bends, _TRIED_SPANS * spans(upper, lower) / spans(*rig.rest[list(limb.chain.bones)])


def with_foot_rolls(controls: Controls, rig: ArmatureRig, probe: Probe) -> Steps[Controls]:
    """The controls, with the `roll` measured of each limb whose handle has a control for that."""
    found = [_roll_control(controls, rig, limb) for limb in controls.limbs]
    keys = []
    for _, control, axis in filter(None, found):
        rotations = quat.about(np.eye(3)[axis], _TRIED_ROLLS)
        prefix, mode = bone_path(rig.names[control]), rig.rotation_modes[control]
        keys.append(ChannelKeys.rotation(prefix, mode, rotations))
    if not keys:
        return controls
    poses = (yield from probe.play(keys, in_ik=True)).astype(float)
    limbs = []
    for limb, each in zip(controls.limbs, found, strict=True):
        if each:
            handle, control, axis = each
            moves = poses[1:, limb.chain.target] @ matrices.invert(poses[0, limb.chain.target])
            limb = replace(limb, roll=_foot_roll(handle, unit(rig.rest[control, :3, axis]), moves))
        limbs.append(limb)
    return replace(controls, limbs=limbs)


def _roll_control(controls: Controls, rig: ArmatureRig, limb: Limb) -> tuple[int, int, int] | None:
    """A limb's handle, the roll control under it, and the index of that one's sideways axis."""
    at_the_tip = {
        bone: control
        for bone, control in controls.by_bone.items()
        if control.ik_only and control.role is Role.ROTATES and control.joint == limb.tip
    }
    handles = [bone for bone, control in at_the_tip.items() if control.positioned]
    others = [bone for bone in at_the_tip if bone not in handles]
    if len(handles) != 1 or len(others) != 1 or limb.chain.target < 0 or not limb.is_hinge:
        return None
    knee_axis = cross(*rig.rest[list(limb.chain.bones), :3, 1])
    alignments = np.abs(knee_axis @ rig.rest[others[0], :3, :3])
    return handles[0], others[0], int((alignments * at_the_tip[others[0]].free.rotation).argmax())


def _foot_roll(handle: int, axis: Floats, moves: Floats) -> FootRoll | None:
    """The roll, given how the foot moves (2, 4, 4) in each direction. None if it is no roll."""
    expected = quat.about(axis, _TRIED_ROLLS[1:])
    if quat.angle(quat.mul(matrices.orientation(moves), quat.inv(expected))).max() > _SAME_ROLL:
        return None
    # A pivot is a point that the move leaves where it is.
    pivots = np.linalg.pinv(np.eye(3) - quat.to_matrix(expected), 1e-6) @ moves[:, :3, 3:]
    return FootRoll(handle, axis, pivots[..., 0])
