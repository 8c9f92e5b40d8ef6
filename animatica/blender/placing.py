"""A take in a rig's own space."""

import numpy as np

from ..motion import Clip, Skeleton, matrices, quat
from ..motion.arrays import Floats, length, unit
from .poses import Pose
from .rig import Rig
from .solving import Goal

_SAME_DIRECTION = 2e-3  # radians


def goal_for(clip: Clip, rig: Rig, first: Floats, placements: Floats) -> Goal:
    """The take as the rig sees it. Matrices go from the rig's space to the clip's.

    `first` is where the rig stood as the take began, `placements` (T, 4, 4) where it will be.
    """
    bones = [rig.index.get(name, -1) for name in clip.skeleton.names]
    back = matrices.invert(placements)
    unturn = quat.inv(matrices.orientation(placements))
    positions, turns = (array.swapaxes(0, 1) for array in clip.world())
    positions = (positions.swapaxes(0, 1) @ back[:, :3, :3].swapaxes(1, 2)).swapaxes(0, 1) + back[
        :, :3, 3
    ]
    turns = quat.mul(quat.mul(unturn, turns), rest_alignment(clip.skeleton, rig, first))
    return Goal(list(map(Pose, positions, turns)), bones)


def rest_alignment(skeleton: Skeleton, rig: Rig, placement: Floats) -> Floats:
    """The orientation in which the rig's rest pose is the skeleton's.

    That is the object's own, unless it has been turned since the skeleton was taken from it.
    """
    present = matrices.orientation(placement)
    links = [
        (joint, rig.index[name], rig.index[skeleton.names[skeleton.parents[joint]]])
        for joint, name in enumerate(skeleton.names)
        if joint and name in rig.index and skeleton.names[skeleton.parents[joint]] in rig.index
    ]
    if not links:
        return present
    joints, bones, parents = (list(column) for column in zip(*links, strict=True))
    ours = (rig.rest[bones, :3, 3] - rig.rest[parents, :3, 3]) @ placement[:3, :3].T
    weights = np.minimum(length(ours), length(skeleton.offsets[joints]))
    ours, theirs = unit(ours), unit(skeleton.offsets[joints])

    def agreement(turn: Floats) -> float:
        return float(weights @ (length(quat.rotate(turn, ours) - theirs) < _SAME_DIRECTION))

    # Bones that have slid must not tilt the fit, and a straight chain must not spin freely.
    turn, trust = quat.IDENTITY, weights
    anchor = np.eye(3) * np.sqrt(1e-9 * weights.sum())
    for _ in range(8):
        turn = matrices.best_turn(
            np.vstack([ours * trust[:, None] / trust.max(initial=1e-9), anchor]),
            np.vstack([theirs, anchor]),
        )
        trust = weights / (length(quat.rotate(turn, ours) - theirs) + _SAME_DIRECTION / 10)
    better = agreement(turn) > max(agreement(quat.IDENTITY) * 1.1, weights.sum() / 4)
    return quat.mul(turn, present) if better else present
