"""The pose of a limb that FK and IK can both take, and where its pole goes.

FK can turn a knee about any axis, but IK bends it about its hinge, and only forwards. So the take's
limb is first fitted to that hinge, and both sets of controls are then posed to the fitted limb.
"""

from dataclasses import dataclass, replace

import numpy as np

from ....motion import matrices, quat
from ....motion.arrays import Floats, across, cross, dot, length, smoothstep, unit
from ...rig import ArmatureRig
from ..controls.model import Limb
from .poses import BonePose, BonePoses, JointTargets

# How far a knee stands out from the line between hip and ankle, as a fraction of the limb's length.
_CLEARLY_BENT = 0.1  # from here on, the knee alone shows the limb's plane
_TWIST_WEIGHT = 0.04  # in a straight limb, the bones' twist counts as much as a knee this far out


@dataclass(frozen=True)
class LimbPose:
    """A limb on T frames: its base and tip (T, 3), and each bone's rotation (T, 4) from rest.

    `scale` (T,) is its length over its length at rest.
    """

    rig: ArmatureRig
    limb: Limb
    base: Floats
    tip: Floats
    rotations: list[Floats]
    scale: Floats

    @classmethod
    def fitted(cls, limb: Limb, targets: JointTargets) -> "LimbPose":
        """The take's limb. A hinge keeps its base, tip and bend, and swivels least."""
        rig, bones = targets.rig, limb.chain.bones
        poses = list(map(targets.attached, bones, limb.joints))
        rest = rest_points(rig, limb)
        if limb.tip is None:
            tip = poses[-1].position + quat.rotate(poses[-1].rotation, rest[-1] - rest[-2])
        else:
            tip = targets.poses[limb.tip].position
        points = np.array([*(pose.position for pose in poses), tip])
        scale = length(np.diff(points, axis=0)).sum(axis=0) / length(np.diff(rest, axis=0)).sum()
        rotations = [pose.rotation for pose in poses]
        if limb.is_hinge:
            rotations = _hinged_rotations(rest, points, rotations)
        return cls(rig, limb, points[0], tip, rotations, scale)

    def snapped_to_fk(self, poses: BonePoses) -> "LimbPose":
        """The limb where its FK controls have really put it, given their evaluated `poses`.

        A nearly straight knee moves a centimetre if its ankle comes 0.2 mm nearer to the hip, so
        IK has to match FK, and not only the take.
        """
        if not self.limb.fk:
            return self
        rest = rest_points(self.rig, self.limb)

        def relative_scale(control: int) -> Floats:
            return np.asarray(poses[control].scale) / rest_scale(self.rig, control)

        def carried(control: int, point: Floats) -> Floats:
            offset = quat.rotate(poses[control].rotation, point - self.rig.rest[control, :3, 3])
            return poses[control].position + offset * relative_scale(control)

        first, last = self.limb.fk[0], self.limb.fk[-1]
        base, tip = carried(first, rest[0]), carried(last, rest[-1])
        return replace(self, base=base, tip=tip, scale=relative_scale(first)[:, 0])

    def bone_poses(self) -> list[BonePose]:
        """The pose of each of the limb's bones."""
        rest_bones = np.diff(rest_points(self.rig, self.limb), axis=0)
        position, poses = self.base, []
        for rest_bone, rotation in zip(rest_bones, self.rotations, strict=True):
            poses.append(BonePose(position, rotation))
            position = position + quat.rotate(rotation, rest_bone) * self.scale[:, None]
        return poses

    def pole_position(self, lower_is_keyed: bool) -> Floats:
        """Where (T, 3) the pole target must be for IK to give this pose.

        Before it solves, Blender aims the chain at its target, and turns it until a side of its
        base, set by the pole angle, faces the pole. Unless its lower bone is keyed, the chain
        still has its rest pose's bend at that point.
        """
        rest, chain = self.rig.rest, self.limb.chain
        aimed = self.rotations[0] if lower_is_keyed else self.aimed(self.rotations[0])
        angle = chain.pole_angle
        side = rest[chain.bones[0], :3, :3] @ [np.cos(angle), 0, np.sin(angle)]
        outwards = unit(across(quat.rotate(aimed, side), unit(self.tip - self.base)))
        distance = length(rest[chain.pole, :3, 3] - rest[chain.bones[-1], :3, 3])
        return (self.base + self.tip) / 2 + outwards * distance

    @property
    def rest_span(self) -> Floats:
        """The vector (3,) from the limb's base to its tip at rest."""
        points = rest_points(self.rig, self.limb)
        return points[-1] - points[0]

    def aimed(self, rotation: Floats) -> Floats:
        """A rotation (T, 4) of the base, swung to point a limb with its rest bend at the tip."""
        swing = quat.between(quat.rotate(rotation, self.rest_span), self.tip - self.base)
        return quat.mul(swing, rotation)


def rest_scale(rig: ArmatureRig, bone: int) -> float:
    """A bone's mean scale at rest, in the armature's space."""
    return float(matrices.scales(rig.rest[bone]).mean())


def rest_points(rig: ArmatureRig, limb: Limb) -> Floats:
    """The heads of a limb's N bones at rest, and then its tip (N + 1, 3)."""
    rest, last = rig.rest[list(limb.chain.bones)], limb.chain.bones[-1]
    return np.vstack([rest[:, :3, 3], rest[-1, :3, 3] + rest[-1, :3, 1] * rig.lengths[last]])


def _hinged_rotations(rest: Floats, points: Floats, rotations: list[Floats]) -> list[Floats]:
    """Rotations (T, 4) from rest for two bones that bend forwards, about their hinge at `rest`.

    `points` (3, T, 3) are the base, knee and tip in the take, and `rotations` its two bones'. A
    bent limb keeps all three points. In a nearly straight one the knee says little of the plane,
    so the bones' twist decides, and a knee that is bent backwards comes forward.
    """
    base, knee, tip = points
    rest_bones = np.diff(rest, axis=0)
    rest_hinge = unit(cross(*rest_bones))
    direction = unit(tip - base)
    knee_offset = across(knee - base, direction)
    limb_length, knee_out = length(knee - base) + length(tip - knee), length(knee_offset)
    is_bent = smoothstep(knee_out / (_CLEARLY_BENT * limb_length + 1e-9))

    seen_hinges = unit(cross(knee_offset, direction)) * (is_bent == 1)[:, None]
    forwards = unit(cross(direction, _hinge_by_twist(rest_hinge, seen_hinges, rotations)))
    pull = np.abs(dot(knee_offset, forwards)) + _TWIST_WEIGHT * limb_length * (1 - is_bent)
    outwards = unit(across(knee_offset, forwards) + forwards * pull[:, None])
    knee = knee - knee_offset + outwards * knee_out[:, None]
    hinge = cross(outwards, direction)
    return [
        quat.mul(quat.looking(bone, hinge), quat.inv(quat.looking(rest_bone, rest_hinge)))
        for bone, rest_bone in zip((knee - base, tip - knee), rest_bones, strict=True)
    ]


def _hinge_by_twist(rest_hinge: Floats, seen_hinges: Floats, rotations: list[Floats]) -> Floats:
    """A limb's hinge axis (T, 3) as its bones' twist implies it, straight or not.

    `seen_hinges` (T, 3) are the axes of its clear bends, and zero on other frames. Either bone may
    be twisted against the hinge, so we go by the one in which they keep most to one direction.
    """
    in_bones = [
        rest_hinge + quat.rotate(quat.inv(rotation), seen_hinges).sum(axis=0)
        for rotation in rotations
    ]
    best = int(length(in_bones[1]) >= length(in_bones[0]))
    return quat.rotate(rotations[best], unit(in_bones[best]))
