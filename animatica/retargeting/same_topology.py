"""Retargeting between bodies that are no humanoids but have one topology, such as quadrupeds."""

import numpy as np

from ..body.hierarchy import rebuild_hierarchy
from ..body.legs import animal_legs
from ..body.standard.tables import has_same_tree, with_joint_order
from ..errors import AnimaticaError
from ..motion import Clip, Skeleton, quat
from ..motion.arrays import GROUND, Floats, Y, cross, dot
from ..notes import info
from ..progress import Progress
from .body_fit import plant_paws
from .footing import Footing
from .options import FitOptions


def copy_joint_for_joint(
    clip: Clip, target: Skeleton, reason: str, options: FitOptions, progress: Progress
) -> Clip:
    """The clip on a skeleton with the same joint tree: rotations copied, and any feet planted.

    `reason` says why the two are not treated as humanoids, for the note or the error.
    """
    if len(clip.skeleton) > len(target):  # perhaps only by a floor root
        clip = rebuild_hierarchy(clip, from_pelvis=True)
    source = clip.skeleton
    order = _match_joints(source, target)
    if order is None:
        raise AnimaticaError(
            f"{reason}, and the two rigs differ in their joints; "
            "use a rig with the same joint tree, or give a role map"
        )
    matched = Skeleton([source.names[j] for j in order], target.parents, source.offsets[order])
    heading = _heading_difference(matched, target)
    rotations = quat.mul(quat.inv(heading), quat.mul(clip.rotations[:, order], heading))
    rotations[:, 0] = quat.mul(heading, rotations[:, 0])
    scale = (target.reach[0] or 1.0) / (source.reach[0] or 1.0)
    resting = frozenset(target.names[matched.index(name)] for name in clip.resting)
    moved = Clip(target, rotations, clip.root_positions * scale, clip.fps, resting=resting)
    moved = moved.noting(info("copied_joint_for_joint", f"Copied joint for joint, since {reason}"))

    source_legs, target_legs = animal_legs(matched), animal_legs(target)
    if not (source_legs and target_legs and np.array_equal(source_legs.toes, target_legs.toes)):
        return moved
    footing = Footing(with_joint_order(clip, matched, order), source_legs, target_legs)
    return plant_paws(footing.place_hips(moved), footing, options, progress)


def _heading_difference(source: Skeleton, target: Skeleton) -> Floats:
    """The rotation (4,) about the vertical from the target's rest facing to the source's.

    Rigs are built facing along an axis, so it is rounded to quarter turns: the rest is their shape.
    """
    source_bones, target_bones = source.offsets[1:] * GROUND, target.offsets[1:] * GROUND
    sine = cross(target_bones, source_bones)[:, 1].sum()
    angle = np.arctan2(sine, dot(target_bones, source_bones).sum())
    return quat.about(Y, np.round(angle / (np.pi / 2)) * np.pi / 2)


def _match_joints(source: Skeleton, target: Skeleton) -> list[int] | None:
    """The source's joint for each of the target's, by name or by place. None if trees differ."""
    if len(source) != len(target):
        return None
    by_name = {name.rpartition(":")[2]: joint for joint, name in enumerate(source.names)}
    order = [by_name.get(name.rpartition(":")[2], -1) for name in target.names]
    if len(set(order) - {-1}) < len(order):
        order = [0] * len(target)
        for joint, children in enumerate(target.children):
            counterparts = sorted(source.children[order[joint]], key=lambda j: len(source.below(j)))
            if len(counterparts) != len(children):
                return None
            smallest_first = sorted(children, key=lambda j: len(target.below(j)))
            for child, counterpart in zip(smallest_first, counterparts, strict=True):
                order[child] = counterpart
    return order if has_same_tree(source, target, order) else None
