"""Motion between bodies that are no humanoids but have one topology, such as two quadrupeds."""

import numpy as np

from ..body.legs import animal_legs
from ..body.standard.tables import reordered
from ..body.tree import rebuilt
from ..errors import AnimaticaError
from ..motion import Clip, Skeleton, quat
from ..motion.arrays import cross, dot
from ..motion.axes import GROUND, Y
from .placing import Placing


def transfer(clip: Clip, target: Skeleton, reason: str) -> Clip:
    """Each joint turns from its rest as its counterpart does. `reason` is why it comes to this."""
    if len(clip.skeleton) > len(target):  # perhaps only by a floor root
        clip = rebuilt(clip, from_pelvis=True)
    source = clip.skeleton
    order = _counterparts(source, target)
    if order is None:
        raise AnimaticaError(
            f"{reason}, and the two rigs differ in their joints; "
            "use a rig with the same joint tree, or give a role map"
        )
    theirs, ours = source.offsets[order[1:]] * GROUND, target.offsets[1:] * GROUND
    heading = np.arctan2(cross(ours, theirs)[:, 1].sum(), dot(ours, theirs).sum())
    # Rigs are built facing along an axis, so anything less is a difference in shape.
    turn = quat.about(Y, np.round(heading / (np.pi / 2)) * np.pi / 2)
    rotations = quat.mul(quat.inv(turn), quat.mul(clip.rotations[:, order], turn))
    rotations[:, 0] = quat.mul(turn, rotations[:, 0])
    scale = (target.reach[0] or 1.0) / (source.reach[0] or 1.0)
    resting = {
        name for name, j in zip(target.names, order, strict=True) if source.names[j] in clip.resting
    }
    moved = Clip(
        target, rotations, clip.root_positions * scale, clip.fps, resting=frozenset(resting)
    )
    moved = moved.noting(f"Copied joint for joint, since {reason}")

    reshaped = Skeleton([source.names[j] for j in order], target.parents, source.offsets[order])
    their_legs, our_legs = animal_legs(reshaped), animal_legs(target)
    if not (their_legs and our_legs and np.array_equal(their_legs.toes, our_legs.toes)):
        return moved
    placing = Placing(reordered(clip, reshaped, order), their_legs, our_legs)
    return placing.plant(placing.carry(moved))


def _counterparts(source: Skeleton, target: Skeleton) -> list[int] | None:
    """For each of the target's joints the source's: by name, else by its place in the tree."""
    if len(source) != len(target):
        return None
    names = {name.rpartition(":")[2]: joint for joint, name in enumerate(source.names)}
    order = [names.get(name.rpartition(":")[2], -1) for name in target.names]
    if len(set(order) - {-1}) < len(order):
        order = [0] * len(target)
        for joint, children in enumerate(target.children):
            theirs = sorted(source.children[order[joint]], key=lambda j: len(source.below(j)))
            if len(theirs) != len(children):
                return None
            ours = sorted(children, key=lambda j: len(target.below(j)))
            for child, counterpart in zip(ours, theirs, strict=True):
                order[child] = counterpart
    parents = [source.parents[joint] for joint in order[1:]]
    return order if parents == [order[parent] for parent in target.parents[1:]] else None
