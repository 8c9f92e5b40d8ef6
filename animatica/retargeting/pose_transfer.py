"""Copies one humanoid's poses to another, as world rotations away from the T-pose of both."""

import re
from functools import lru_cache

import numpy as np

from ..body.humanoid import Humanoid
from ..body.humanoid.position_fit import swung_towards
from ..body.humanoid.roles import ALL_ROLES, ARM, LEG, MAIN_ROLES, SIDES
from ..body.humanoid.t_pose import OUTWARD
from ..motion import Clip, kinematics, quat
from ..motion.arrays import Floats, Y, across, dot, length
from ..motion.resample import bracket

Deltas = dict[int, Floats]  # by target joint, its world rotation away from the T-pose (T, 4)

_MAX_JOINT_TWIST = np.radians(50)  # skin takes this much at one joint without looking wrung
_PASSED_TWIST = 0.7  # the share of any more twist that goes to the bone above
_SAME_PLACE = 0.01  # of the arm's length


def transfer_pose(clip: Clip, source: Humanoid, target: Humanoid) -> Clip:
    """The clip's poses on the target's skeleton, with the root left at the origin."""
    positions, rotations = clip.world()
    source_deltas = quat.mul(rotations, quat.inv(source.t_pose)).swapaxes(0, 1)  # (J, T, 4)

    deltas: Deltas = {}
    for chain, source_chain in zip(_spine_and_neck(target), _spine_and_neck(source), strict=True):
        deltas |= _map_chain(chain, target, source_chain, source, source_deltas[source_chain])
    deltas |= dict.fromkeys(target.between("hips", target.pelvis), source_deltas[source.pelvis])
    for role in ALL_ROLES:
        copied = role not in MAIN_ROLES or role.endswith(("Shoulder", "Toes"))
        if copied and role in source.roles and role in target.roles:
            joint = source.roles[role]
            if source.skeleton.names[joint] not in clip.resting:
                deltas[target.roles[role]] = source_deltas[joint]
    for parts in (ARM, LEG):
        limbs = zip(SIDES, target.limbs(parts).tolist(), source.limbs(parts), strict=True)
        for side, limb, source_limb in limbs:
            # Of several joints along a bone, the last is the one that the elbow's axis turns with.
            above_elbow = source.skeleton.parents[source_limb[1]]
            deltas |= dict(zip(limb, source_deltas[[above_elbow, *source_limb[1:]]], strict=True))
            axis = OUTWARD[side] if parts == ARM else -Y
            for n in (0, 1):
                bone = positions[:, source_limb[n + 1]] - positions[:, source_limb[n]]
                deltas[limb[n]] = swung_towards(deltas[limb[n]], axis, bone)
            _distribute_twist(deltas, target, limb, axis)
            for joint in limb:
                for sibling in _twist_siblings(target, joint):
                    offset = quat.mul(target.t_pose[joint], quat.inv(target.t_pose[sibling]))
                    deltas[sibling] = quat.mul(deltas[joint], offset)
    return _clip_from_deltas(deltas, clip, source, target)


def _spine_and_neck(body: Humanoid) -> list[list[int]]:
    """Two chains of joints: from the pelvis to the chest, and from the chest to the head."""
    to_legs = body.between("hips", body.pelvis)
    spine = [joint for joint in body.between("hips", body.chest) if joint not in to_legs]
    to_head = body.skeleton.lineage(body.roles.get("head", body.chest))
    neck = [joint for joint in to_head if joint not in body.skeleton.lineage(body.chest)]
    return [[body.pelvis, *spine], [body.chest, *neck]]


def _map_chain(
    chain: list[int], target: Humanoid, source_chain: list[int], source: Humanoid, deltas: Floats
) -> Deltas:
    """Deltas for a target chain's joints but the first, from a source chain's `deltas` (N, T, 4).

    If the chains differ in their number of joints, each is interpolated at its share of the way.
    """
    if len(chain) == len(source_chain):
        return dict(zip(chain[1:], deltas[1:], strict=True))
    brackets = bracket(_bone_middles(source, source_chain), _bone_middles(target, chain)[1:])
    return {
        joint: quat.slerp(deltas[before], deltas[after], share)
        for joint, before, after, share in zip(chain[1:], *brackets, strict=True)
    }


def _bone_middles(body: Humanoid, chain: list[int]) -> Floats:
    """How far along a chain the middle of each joint's bone is (N,): from 0 to 1."""
    lengths = length(np.diff(body.t_pose_positions[chain], axis=0)) + 1e-6
    if not len(lengths):
        return np.zeros(1)
    lengths = np.append(lengths, lengths.mean())
    middles = np.cumsum(lengths) - lengths / 2
    return (middles - middles[0]) / (middles[-1] - middles[0])


def _distribute_twist(deltas: Deltas, target: Humanoid, limb: list[int], axis: Floats) -> None:
    """Give a limb's twist bones their share of its twist about `axis`, in `deltas`.

    A forearm or shin with no twist bones takes some of what is too much for the wrist or ankle.
    """
    upper, lower, end = limb
    parent = next(j for j in reversed(target.skeleton.lineage(upper)[:-1]) if j in deltas)
    for joint, share in _twist_bones(target, upper, lower).items():
        if joint not in target.skeleton.lineage(lower):
            undone = (share - 1) * _twist_angle(deltas[upper], deltas[parent], axis)
            deltas[joint] = quat.mul(deltas[upper], quat.about(axis, undone))
    angle = _twist_angle(deltas[end], deltas[lower], axis)
    twist_bones = _twist_bones(target, lower, end)
    for joint, share in twist_bones.items():
        deltas[joint] = quat.mul(deltas[lower], quat.about(axis, share * angle))
    if not twist_bones:
        excess = np.sign(angle) * np.maximum(np.abs(angle) - _MAX_JOINT_TWIST, 0.0)
        deltas[lower] = quat.mul(deltas[lower], quat.about(axis, excess * _PASSED_TWIST))


def _twist_angle(child: Floats, parent: Floats, axis: Floats) -> Floats:
    """The twist in radians (T,) about `axis` of one world rotation (T, 4) relative to another.

    It fades to 0 near half a turn of swing, where twist is undefined, and near half a turn of
    twist, where its sign would jump.
    """
    relative = quat.mul(quat.inv(parent), child)
    cos_half_swing = np.hypot(dot(relative[:, :3], axis), relative[:, 3])
    weight = np.minimum(cos_half_swing / 0.5, 1.0) ** 2
    angle = quat.twist(relative, axis)
    return weight * np.sign(angle) * np.minimum(np.abs(angle), 4 * (np.pi - np.abs(angle)))


@lru_cache(maxsize=64)
def _twist_bones(body: Humanoid, start: int, end: int) -> dict[int, float]:
    """The joints that lie along the bone from `start` to `end`, each with how far along, 0 to 1."""
    skeleton, positions = body.skeleton, body.t_pose_positions
    bone = positions[end] - positions[start]
    beyond, shares = set(skeleton.below(end)), {}
    for joint in skeleton.below(start)[1:]:
        offset = (positions[joint] - positions[start]) / length(bone)
        share = float(dot(offset, bone) / length(bone))
        on_the_bone = length(across(offset, bone / length(bone))) < 0.1 and -0.05 < share < 1.05
        if joint not in beyond and on_the_bone and (share > 0.1 or skeleton.children[joint]):
            shares[joint] = min(max(share, 0.0), 1.0)
    return shares


def _twist_siblings(body: Humanoid, joint: int) -> list[int]:
    """The siblings of a limb's joint that lie in the same place and are named after it.

    Only the name tells `forearm_twist` at the elbow from an `upperarm_twist` in the same place.
    """
    skeleton = body.skeleton
    stem = re.sub(r"[._ ][LlRr]$", "", skeleton.names[joint])
    return [
        other
        for other in skeleton.children[skeleton.parents[joint]]
        if other != joint
        and skeleton.names[other].startswith(stem)
        and length(skeleton.offsets[other] - skeleton.offsets[joint])
        < _SAME_PLACE * body.arm_length
    ]


def _clip_from_deltas(deltas: Deltas, clip: Clip, source: Humanoid, target: Humanoid) -> Clip:
    """The target's clip, with the local rotations that give these world `deltas`.

    Any other joint, such as a face's or a tail's, copies its namesake in `clip`, or else rests.
    """
    skeleton, t_pose = target.skeleton, target.t_pose
    hips = target.roles["hips"]
    local_t_pose = kinematics.local_rotations(skeleton.parents, t_pose)
    rotations = np.empty((len(skeleton), len(clip), 4))
    inherited = [quat.inv(t_pose[0])] * len(skeleton)  # joints above the hips stay unrotated
    ancestors = {joint for end in deltas for joint in skeleton.lineage(end)}
    resting = []
    for joint, parent in enumerate(skeleton.parents):
        inherited[joint] = deltas.get(joint, inherited[parent])
        if joint == hips:
            rotations[joint] = quat.mul(deltas[joint], t_pose[joint])
        elif joint in deltas:
            of_parent = quat.mul(inherited[parent], t_pose[parent])
            rotations[joint] = quat.mul(quat.inv(of_parent), quat.mul(deltas[joint], t_pose[joint]))
        elif joint in ancestors:
            rotations[joint] = local_t_pose[joint] if joint > hips else quat.IDENTITY
        elif (namesake := _namesake(joint, clip, target)) is not None:
            basis = quat.mul(quat.inv(source.t_pose[namesake]), t_pose[joint])
            copied = clip.rotations[:, namesake]
            rotations[joint] = quat.mul(quat.inv(basis), quat.mul(copied, basis))
        elif target.stands:
            rotations[joint] = quat.IDENTITY
            resting.append(skeleton.names[joint])
        else:
            rotations[joint] = local_t_pose[joint]
    root = np.zeros((len(clip), 3))
    return Clip(skeleton, rotations.swapaxes(0, 1), root, clip.fps, resting=frozenset(resting))


def _namesake(joint: int, clip: Clip, target: Humanoid) -> int | None:
    """The clip's animated joint with the same name and parent's name as a target joint, if any."""
    source, names = clip.skeleton, target.skeleton.names
    if names[joint] not in source.names[1:] or names[joint] in clip.resting:
        return None
    namesake = source.index(names[joint])
    same_parent = source.names[source.parents[namesake]] == names[target.skeleton.parents[joint]]
    return namesake if same_parent else None
