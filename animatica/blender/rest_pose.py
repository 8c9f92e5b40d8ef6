"""An armature's rest pose in a clip's space.

A *placement* is the matrix (4, 4) from the armature's space to a clip's: the object's world matrix,
turned to Y up and scaled to metres.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from bpy.types import Object

from ..body.bones import Bones
from ..body.hierarchy import body_skeleton
from ..body.humanoid import Humanoid
from ..body.humanoid.t_pose import stand_up_rotation
from ..motion import Skeleton, matrices, quat
from ..motion.arrays import GROUND, Bools, Floats, length, unit
from .access import world_matrix
from .mesh_outline import read_outline
from .rig import ArmatureRig, scene_to_clip
from .scene.timeline import scene_of
from .skin import bones_moving_a_mesh, rest_vertices, skinned_meshes

_MAX_LEAN = 5  # degrees: a pelvis whose own axis is this near the body's is taken to be upright
_MAX_SOLE = 0.15  # of the leg's length: a mesh that reaches farther below the joints is no foot
_SAME_DIRECTION = 2e-3  # radians
_REWEIGHTINGS = 8  # rounds of the robust fit in `rest_alignment`


def rest_skeleton(armature: Object, with_shape: bool = False) -> Skeleton:
    """The deform bones at rest in the world, from the pelvis down. The rig needs no animation.

    `with_shape`, it also carries the outline of the rig's meshes.
    """
    rig = ArmatureRig.of(armature)
    placement = rest_placement(armature, rig, current_placement(armature))
    skeleton = body_skeleton(rest_bones(armature, rig, placement))
    if not with_shape:
        return skeleton
    return read_outline(armature, rig).put_on(skeleton, placement[:3, :3])


def top_bone(armature: Object) -> str:
    """The name of the topmost bone above the hips, such as a root bone. "" if there is none."""
    rig = ArmatureRig.of(armature)
    hips = rig.index.get(rest_skeleton(armature).names[0])
    above = [] if hips is None else rig.lineage([hips])[:-1]
    return rig.names[above[0]] if above else ""


def rest_bones(armature: Object, rig: ArmatureRig, placement: Floats) -> Bones:
    """All the rig's bones at rest under a placement. An object that is the pelvis comes last."""
    return placed_bones(rig, placement, armature.name, partial(bones_moving_a_mesh, armature, rig))


def placed_bones(
    rig: ArmatureRig, placement: Floats, object_name: str, find_skinned: Callable[[], Bools | None]
) -> Bones:
    """`rest_bones` without Blender: `find_skinned` gives the `bones_moving_a_mesh` on demand."""
    rest = placement @ rig.rest
    bones = Bones(
        rig.names,
        rig.parents,
        heads=rest[:, :3, 3],
        tails=rest[:, :3, 3] + rest[:, :3, 1] * rig.lengths[:, None],
        origin=placement[:3, 3],
        deform=rig.deform,
        connected=rig.connected,
        follows=rig.follows,
        find_skinned=find_skinned,
    )
    return bones.under_origin(object_name) if rig.object_is_pelvis else bones


def rest_placement(armature: Object, rig: ArmatureRig, placement: Floats) -> Floats:
    """The matrix (4, 4) from the armature's space to a clip's at rest, given that on some frame.

    They are the same, unless the object is the pelvis. Then its transform is part of the pose, and
    the rest pose is the body standing upright on the floor below it.
    """
    if not rig.object_is_pelvis:
        return placement
    person = Humanoid.find(body_skeleton(rest_bones(armature, rig, placement)))
    if person is None or not person.stands:
        return placement
    from_pelvis = person.skeleton.rest_positions - placement[:3, 3]
    in_object_axes = quat.rotate(quat.inv(matrices.orientation(placement)), from_pelvis)
    rotation = stand_up_rotation(in_object_axes, person.roles, _MAX_LEAN)
    upright = matrices.compose(placement[:3, 3], rotation, matrices.scales(placement))
    lowest_joint = quat.rotate(rotation, in_object_axes)[:, 1].min()
    mesh_bottoms = [
        (rest_vertices(mesh, armature) @ upright[1, :3]).min() for mesh in skinned_meshes(armature)
    ]
    soles = [y for y in mesh_bottoms if y > lowest_joint - _MAX_SOLE * person.leg_length]
    upright[1, 3] = -np.min([lowest_joint, *soles])
    return upright


def origin_when_sampled(armature: Object, skeleton: Skeleton) -> Floats:
    """The object's position (3,), in a clip's space, when the skeleton was sampled from it."""
    rig = ArmatureRig.of(armature)
    if skeleton.names[0] not in rig.index:  # the object is the pelvis
        return skeleton.offsets[0] * GROUND
    root_head = rig.rest[rig.index[skeleton.names[0]], :3, 3]
    return skeleton.offsets[0] - current_placement(armature)[:3, :3] @ root_head


def current_placement(armature: Object) -> Floats:
    """The matrix (4, 4) from the armature's space to a clip's, on the current frame."""
    return scene_to_clip(scene_of(armature)) @ world_matrix(armature)


def rest_alignment(skeleton: Skeleton, rig: ArmatureRig, placement: Floats) -> Floats:
    """The object's orientation (4,), in a clip's space, that makes its rest pose the skeleton's.

    That is the orientation of `placement`, unless the object has been rotated since the skeleton
    was sampled. It is fitted to the bones' directions by iteratively reweighted least squares.
    """
    current = matrices.orientation(placement)
    links = [
        (joint, rig.index[name], rig.index[skeleton.names[skeleton.parents[joint]]])
        for joint, name in enumerate(skeleton.names)
        if joint and name in rig.index and skeleton.names[skeleton.parents[joint]] in rig.index
    ]
    if not links:
        return current
    joints, bones, parents = (list(column) for column in zip(*links, strict=True))
    rig_offsets = (rig.rest[bones, :3, 3] - rig.rest[parents, :3, 3]) @ placement[:3, :3].T
    lengths = np.minimum(length(rig_offsets), length(skeleton.offsets[joints]))
    in_rig, in_skeleton = unit(rig_offsets), unit(skeleton.offsets[joints])

    def errors(rotation: Floats) -> Floats:
        """How far each bone's direction is from the skeleton's after a rotation, in radians."""
        return length(quat.rotate(rotation, in_rig) - in_skeleton)

    def aligned_length(rotation: Floats) -> float:
        """The total length of the bones that point as the skeleton's do after a rotation."""
        return float(lengths[errors(rotation) < _SAME_DIRECTION].sum())

    # Bones that have slid must not tilt the fit, and a straight chain must not spin freely.
    rotation, weights = quat.IDENTITY, lengths
    regulariser = np.eye(3) * np.sqrt(1e-9 * lengths.sum())
    for _ in range(_REWEIGHTINGS):
        rotation = matrices.best_rotation(
            np.vstack([in_rig * weights[:, None] / weights.max(initial=1e-9), regulariser]),
            np.vstack([in_skeleton, regulariser]),
        )
        weights = lengths / (errors(rotation) + _SAME_DIRECTION / 10)
    # The fit must clearly beat no rotation, and explain at least a quarter of the rig.
    if aligned_length(rotation) > max(aligned_length(quat.IDENTITY) * 1.1, lengths.sum() / 4):
        return quat.mul(rotation, current)
    return current
