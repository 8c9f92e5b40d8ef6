"""A file's own hierarchy and its motion, and how an edited clip is put back onto it.

A clip has left out root bones and helpers, may have given joints other parents, and has other axes,
units and rest orientations than its file. All that is undone at once by working in world space:
each node keeps the transform that it had relative to its joint in the original clip.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...body.bones import parents_first
from ...errors import AnimaticaError
from ...motion import Clip, matrices, quat, space
from ...motion.arrays import Bools, Floats, length
from ...motion.resample import rotations_at, values_at
from ...solve import root_bone
from .edits import TakeEdit

_ROUNDING = 1e-9  # metres: a smaller change is the rounding of the arithmetic here
_SCALE_NOISE = 1e-5  # radians: an exporter's scale of 1.000001 shears a node up to this much
# Metres. A clip's bones are fixed if the file's slide less than this, so their joints do not quite
# coincide, and a rotation about the one would seem to slide the other.
_FIXED_BONE = 1e-4


@dataclass(frozen=True, eq=False)
class NodeMotion:
    """The local transforms of N nodes over T frames, in a file's own axes and unit.

    parents       each node's parent, or -1. Parents come first
    bones         the nodes that are bones, as opposed to objects that hold them
    joints        for each of a clip's joints, by name, the node that it was read from
    to_clip       (4, 4) from the file's world to a clip's
    translations  (T, N, 3)
    rotations     (T, N, 4)
    scales        (T, N, 3)
    """

    parents: Sequence[int]
    bones: frozenset[int]
    joints: Mapping[str, int]
    to_clip: Floats
    translations: Floats
    rotations: Floats
    scales: Floats

    @classmethod
    def of_clip(cls, clip: Clip, joints: Iterable[str], to_clip: Floats) -> "NodeMotion":
        """For a file whose nodes are the joints of `clip`, of which these `joints` were read."""
        skeleton, offsets = clip.skeleton, clip.local_offsets()
        return cls(
            parents=skeleton.parents,
            bones=frozenset(range(len(skeleton))),
            joints={name: skeleton.index(name) for name in joints},
            to_clip=to_clip,
            translations=offsets,
            rotations=clip.rotations,
            scales=np.ones_like(offsets),
        )

    def at(self, frames: Floats) -> "NodeMotion":
        """The motion at these fractional frames."""
        keys = np.arange(len(self.rotations), dtype=float)
        return replace(
            self,
            translations=values_at(keys, self.translations, frames),
            rotations=rotations_at(keys, self.rotations, frames),
            scales=values_at(keys, self.scales, frames),
        )

    def local_matrices(self, node: int) -> Floats:
        """A node's matrices (T, 4, 4) in its parent's space."""
        parts = (self.translations, self.rotations, self.scales)
        return matrices.compose(*(part[:, node] for part in parts))

    def world_matrices(self) -> list[Floats]:
        """Each node's matrices (T, 4, 4) in the clip's space."""
        world: list[Floats] = []
        for node, parent in enumerate(self.parents):
            above = world[parent] if parent >= 0 else self.to_clip
            world.append(above @ self.local_matrices(node))
        return world


@dataclass(frozen=True, eq=False)
class NodeEdit:
    """The nodes' motion on the edited clip's frames, and which values (T, N) the edit changed."""

    motion: NodeMotion
    moved: Bools
    turned: Bools


def file_to_clip(units: float, up: str) -> Floats:
    """The matrix (4, 4) from a file's world, with this unit in metres and up axis, to a clip's."""
    return matrices.compose(np.zeros(3), space.upright_rotation(up), np.full(3, units))


def apply_edit(nodes: NodeMotion, edit: TakeEdit) -> NodeEdit:
    """Pose a file's nodes as the edited clip is. `nodes` has the frames of the original clip.

    A node that is no joint of the clip keeps its local motion, unless it carries the root motion
    of a new take.
    """
    old_world, base = nodes.world_matrices(), nodes.at(edit.source_frames)
    old_joints, new_joints = _joint_matrices(edit.original), _joint_matrices(edit.edited)
    names, targets = edit.original.skeleton.names, {}
    for name, node in nodes.joints.items():
        on_joint = matrices.invert(old_joints[:, names.index(name)]) @ old_world[node]
        targets[node] = (
            new_joints[:, edit.edited.skeleton.index(name)] @ on_joint[edit.nearest_frames]
        )
    targets |= _root_motion_targets(nodes, old_world, edit)

    translations, rotations = base.translations.copy(), base.rotations.copy()
    moved, turned = np.zeros((2, *rotations.shape[:2]), bool)
    world: list[Floats] = []
    for node, parent in enumerate(nodes.parents):
        above = world[parent] if parent >= 0 else nodes.to_clip
        world.append(targets[node] if node in targets else above @ base.local_matrices(node))
        if node not in targets:
            continue
        local = matrices.invert(above) @ targets[node]
        rotation = matrices.orientation(local[:, :3, :3] / base.scales[:, node, None])
        turned[:, node] = (
            quat.angle(quat.mul(rotation, quat.inv(rotations[:, node]))) > _SCALE_NOISE
        )
        rotations[turned[:, node], node] = rotation[turned[:, node]]
        slide = length(targets[node][:, :3, 3] - matrices.apply(above, translations[:, node]))
        if slide.max() > _FIXED_BONE:
            moved[:, node] = slide > _ROUNDING
            translations[moved[:, node], node] = local[moved[:, node], :3, 3]
    return NodeEdit(replace(base, translations=translations, rotations=rotations), moved, turned)


def _joint_matrices(clip: Clip) -> Floats:
    """The world matrices (T, J, 4, 4) of a clip's joints."""
    return matrices.compose(*clip.world())


def _root_motion_targets(
    nodes: NodeMotion, old_world: list[Floats], edit: TakeEdit
) -> dict[int, Floats]:
    """World matrices (T, 4, 4) for the nodes above the clip's root, if their motion is to change.

    The one that carries the root motion follows the edited clip, and the others are held.
    """
    if edit.travel is None and not edit.is_new_take:
        return {}
    names = edit.original.skeleton.names
    top = nodes.joints.get(names[0])
    above = [] if top is None else parents_first([top], nodes.parents.__getitem__)[:-1]
    above = [node for node in above if node not in nodes.joints.values()]
    carrier = _carrier(nodes, above, old_world, edit.travel)
    targets, frames = {}, len(edit.edited)
    for node in above:
        targets[node] = np.broadcast_to(old_world[node][0], (frames, 4, 4))
    if carrier is not None:
        path = root_bone.root_trajectory(edit.edited, old_world[carrier][0])
        to_carrier = matrices.invert(old_world[carrier][0])
        for node in above[above.index(carrier) :]:
            targets[node] = path @ to_carrier @ old_world[node][0]
    return targets


def _carrier(
    nodes: NodeMotion, above: list[int], old_world: list[Floats], travel: str | None
) -> int | None:
    """Which of the nodes `above` the clip's root is to carry the root motion. None for the hips."""
    if travel is None:
        travelling = (n for n in above if root_bone.travels(old_world[n][:, :3, 3]))
        return next(travelling, None)
    if travel == "hips":
        return None
    bones = [node for node in above if node in nodes.bones]
    objects = [node for node in above if node not in nodes.bones]
    if candidates := bones[:1] if travel == "root" else objects[-1:]:
        return candidates[0]
    missing = "root bone" if travel == "root" else "object"
    raise AnimaticaError(
        f"it has no {missing} above the hips, and --preserve adds none; leave out --travel"
    )
