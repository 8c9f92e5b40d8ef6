"""The control that turns and scales an IK chain from its base, such as Rigify's `thigh_ik`.

Blender's IK solver overrides the chain's pose, so this control has no goal of its own. It starts
from an estimate, and is corrected by how far the solved chain is off.
"""

from dataclasses import dataclass

import numpy as np

from ....motion import quat
from ....motion.arrays import Floats, Ints, Y, cross, dot, length, unit
from .control_solver import SAME_SCALE, Correction
from .limbs import LimbPose, rest_points, rest_scale
from .poses import Basis, BonePoses

_SAME_SWIVEL = 4e-3  # radians, which is under 1 mm at a person's knee
_SAME_KNEE = 1.2e-3  # of the limb's length, which is 1 mm on a person's leg
_LEAST_BEND = 0.004  # radians: a limb that stretches never gets quite straight
_MAX_RESCALE = 1.03  # in one pass. A larger error is not the stretch's, but another control's
_ESTIMATE_ROUNDS = 4  # of the fixed-point iteration in `first_twist`


@dataclass(frozen=True)
class Swivel:
    """The swivel control `bone` of a limb that is to have this `pose`, and its `basis` so far."""

    bone: int
    basis: Basis
    pose: LimbPose

    def first_twist(self, expected: BonePoses) -> Correction:
        """An estimate of the twist on all frames, given the poses `expected` without one.

        It takes the control to be aimed at the tip, and IK to bring the tip back by the shortest
        way once the twist has moved it.
        """
        axis, frames = unit(self.pose.rig.rest[self.bone, :3, 1]), np.arange(len(self.pose.tip))
        start, angles = self.pose.aimed(expected[self.bone].rotation), np.zeros(len(frames))
        for _ in range(_ESTIMATE_ROUNDS):
            base = self.pose.aimed(quat.mul(start, quat.about(axis, angles)))
            angles = angles + self._missing_twist(base, frames)
        return self._twisted(angles, frames)

    def first_scale(self, expected: BonePoses) -> Correction:
        """An estimate of the scale on all frames that leaves the limb at its own, after stretch."""
        pose, rig, scales = self.pose, self.pose.rig, self.pose.scale
        if pose.limb.stretch:
            spans = length(pose.tip - pose.base) / length(pose.rest_span)
            scales = spans / np.interp(self._bends(pose.rotations), *pose.limb.stretch)
        values = np.outer(scales, np.ones(3))
        if (parent := rig.parents[self.bone]) >= 0:
            values /= expected[parent].scale / rest_scale(rig, parent)
        misses = np.abs(values - self.basis.scale).max(axis=1) / SAME_SCALE
        return Correction(self.bone, "scale", values, misses)

    def twist_correction(self, solved: BonePoses, frames: Ints) -> Correction:
        """The correction to the twist on some frames, given the poses that IK has `solved`."""
        base = solved[self.pose.limb.chain.bones[0]].rotation
        return self._twisted(self._missing_twist(base, frames), frames)

    def scale_correction(self, solved: BonePoses, frames: Ints) -> Correction:
        """The correction to the scale on some frames that gives a stretching limb its bend."""
        limb = self.pose.limb
        assert limb.stretch
        pose, (upper, lower) = self.pose, (solved[bone] for bone in limb.chain.bones)
        wanted = self._bends(pose.rotations)[frames]
        reached = self._bends([upper.rotation, lower.rotation])
        factors = np.interp(reached, *limb.stretch) / np.interp(wanted, *limb.stretch)
        # What comes of a tip that is not yet in its place is for the handle to correct.
        knee, tip = rest_points(pose.rig, limb)[1:]
        lower_scale = lower.scale / rest_scale(pose.rig, limb.chain.bones[1])
        tips = lower.position + quat.rotate(lower.rotation, tip - knee) * lower_scale
        factors *= length(pose.tip - pose.base)[frames] / length(tips - upper.position)
        # For each radian, a knee moves a quarter of the limb's length, or more once it is folded.
        misses = np.abs(wanted - reached) / 4 / np.maximum(np.cos(wanted / 2), 0.2) / _SAME_KNEE
        scales = (
            self.basis.scale[frames] * np.clip(factors, 1 / _MAX_RESCALE, _MAX_RESCALE)[:, None]
        )
        return Correction(self.bone, "scale", scales, misses)

    def _twisted(self, angles: Floats, frames: Ints) -> Correction:
        """The correction that twists the control further by these angles (t,)."""
        rotations = quat.mul(self.basis.rotation[frames], quat.about(Y, angles))
        return Correction(self.bone, "rotation", rotations, np.abs(angles) / _SAME_SWIVEL)

    def _missing_twist(self, base_rotation: Floats, frames: Ints) -> Floats:
        """The twist (t,) that the control lacks, if the limb's base has this rotation (t, 4)."""
        pose = self.pose
        along_the_limb = np.sign(pose.rig.rest[self.bone, :3, 1] @ pose.rest_span)
        change = quat.mul(pose.rotations[0][frames], quat.inv(base_rotation))
        return quat.twist(change, unit(pose.tip - pose.base)[frames]) * along_the_limb

    def _bends(self, rotations: list[Floats]) -> Floats:
        """The angle (t,) between a hinge's two bones, when they have these rotations from rest."""
        rest_bones = unit(np.diff(rest_points(self.pose.rig, self.pose.limb), axis=0))
        upper, lower = map(quat.rotate, rotations, rest_bones)
        return np.maximum(np.arctan2(length(cross(upper, lower)), dot(upper, lower)), _LEAST_BEND)
