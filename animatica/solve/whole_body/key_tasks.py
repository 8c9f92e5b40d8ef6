"""Tasks for what an animator has keyed: a joint's local rotation, and a reach for a pin."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...motion import quat
from ...motion.arrays import TINY, Floats, length
from .poses import WORLD, Errors, Poses, turned

_STRAIGHT = np.radians(10)  # a limb that is bent less is within 0.4% of its full length


@dataclass(frozen=True, eq=False)
class LocalRotationTask:
    """A joint has local `rotations` (T, 4), with `weights` (T,). The root's `parent` is `WORLD`."""

    joint: int
    parent: int
    rotations: Floats
    weights: Floats

    @property
    def joints(self) -> list[int]:
        return [self.joint]

    def errors(self, poses: Poses) -> Iterator[Errors]:
        frames, weights = poses.weighted(self.weights)
        goals = self.rotations[poses.frames][frames]
        if self.parent != WORLD:
            goals = quat.mul(poses.rotation(self.parent)[frames], goals)
        turns = quat.to_rotvec(quat.mul(goals, quat.inv(poses.rotation(self.joint)[frames])))
        yield Errors.of_turns(frames, self.joint, turns, weights, self.parent)


@dataclass(frozen=True, eq=False)
class BendStraightLimbTask:
    """A straight knee or elbow bends when its limb's tip is to come nearer than the limb is long.

    A slight bend does not shorten a straight limb at all, so a task on its tip alone cannot start
    one. This asks for the bend that two-bone IK would give, and ends once the limb is bent.

    limb       its three joints
    hinge      the axis (3,) that it bends about, in the first joint's frame
    joint      the tip, or a joint beyond it, that is to be at world `positions` (T, 3)
    weights    (T,) per radian
    """

    limb: list[int]
    hinge: Floats
    joint: int
    positions: Floats
    weights: Floats

    @property
    def joints(self) -> list[int]:
        return [self.joint]

    def errors(self, poses: Poses) -> Iterator[Errors]:
        frames, weights = poses.weighted(self.weights)
        base, middle, tip = (poses.position(joint)[frames] for joint in self.limb)
        goal = tip + (self.positions[poses.frames] - poses.position(self.joint))[frames]
        upper, lower = length(middle - base), length(tip - middle)

        def bend(span: Floats) -> Floats:
            cosine = (span**2 - upper**2 - lower**2) / (2 * upper * lower + TINY)
            return np.arccos(np.clip(cosine, -1.0, 1.0))

        present, wanted = bend(length(tip - base)), bend(length(goal - base))
        locked = (present < _STRAIGHT) & (wanted > present + _STRAIGHT)
        gradients = np.zeros((locked.sum(), 6))
        gradients[:, :3] = turned(poses.axes(self.limb[0])[frames[locked]], self.hinge)
        joints, bases = (np.full(len(gradients), joint) for joint in self.limb[1::-1])
        values = (wanted - present)[locked]
        yield Errors(frames[locked], joints, bases, gradients, values, weights[locked])
