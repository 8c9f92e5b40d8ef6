"""One humanoid's poses on another: the same turns away from the T-pose that they share."""

import re

import numpy as np

from ..body.humanoid import Humanoid
from ..body.humanoid.roles import ALL, ARM, LEG, MAIN, SIDES
from ..body.humanoid.t_pose import OUTWARD
from ..motion import Clip, kinematics, quat
from ..motion.arrays import Floats, across, dot, length
from ..motion.axes import Y
from ..motion.resample import bracket

Turns = dict[int, Floats]  # for some of the target's joints, the world turn from the T-pose (T, 4)

_WRIST = np.radians(50)  # of twist that skin takes at one joint without looking wrung


def pose(clip: Clip, source: Humanoid, target: Humanoid) -> Clip:
    """The target's rotations, with its root at the origin."""
    places, world = clip.world()
    undo = quat.inv(source.t_pose)

    def shown(joint: int) -> Floats:
        return quat.mul(world[:, joint], undo[joint])

    turns: Turns = {}
    for ours, theirs in zip(_trunk(target), _trunk(source), strict=True):
        turns |= _spread(ours, target, theirs, source, np.stack([shown(j) for j in theirs]))
    turns |= dict.fromkeys(target.between("hips", target.pelvis), shown(source.pelvis))
    for role in ALL:
        unsaid = (
            role not in source.roles or source.skeleton.names[source.roles[role]] in clip.resting
        )
        follows = role not in MAIN or role.endswith(("Shoulder", "Toes"))
        if role in target.roles and follows and not unsaid:
            turns[target.roles[role]] = shown(source.roles[role])
    for parts in (ARM, LEG):
        for side, ours, theirs in zip(SIDES, target.limbs(parts), source.limbs(parts), strict=True):
            # Of several joints along a bone, the last is the one that the elbow's axis turns with.
            frames = [shown(j) for j in (source.skeleton.parents[theirs[1]], *theirs[1:])]
            axis = OUTWARD[side] if parts == ARM else -Y
            for n in (0, 1):
                bone = places[:, theirs[n + 1]] - places[:, theirs[n]]
                frames[n] = quat.mul(quat.between(quat.rotate(frames[n], axis), bone), frames[n])
            turns |= dict(zip(ours.tolist(), frames, strict=True))
            _share_twist(turns, target, ours.tolist(), axis)
            for joint in ours.tolist():
                for twin in _twist_siblings(target, joint):
                    from_rest = quat.mul(target.t_pose[joint], quat.inv(target.t_pose[twin]))
                    turns[twin] = quat.mul(turns[joint], from_rest)
    return _clip(turns, clip, source, target)


def _twist_siblings(body: Humanoid, joint: int) -> list[int]:
    """Bones that start where a limb's bone does and are named after it, but hang beside it.

    Only the name tells `forearm_twist` at the elbow from an `upperarm_twist` in the same place.
    """
    skeleton = body.skeleton
    stem = re.sub(r"[._ ][LlRr]$", "", skeleton.names[joint])
    return [
        other
        for other in skeleton.children[skeleton.parents[joint]]
        if other != joint
        and skeleton.names[other].startswith(stem)
        and length(skeleton.offsets[other] - skeleton.offsets[joint]) < 0.01 * body.arm_length
    ]


def _trunk(body: Humanoid) -> list[list[int]]:
    """The spine from the pelvis to the chest, and the neck from the chest to the head."""
    to_legs = body.between("hips", body.pelvis)
    spine = [joint for joint in body.between("hips", body.chest) if joint not in to_legs]
    head = body.skeleton.lineage(body.roles.get("head", body.chest))
    neck = [joint for joint in head if joint not in body.skeleton.lineage(body.chest)]
    return [[body.pelvis, *spine], [body.chest, *neck]]


def _spread(
    ours: list[int], target: Humanoid, theirs: list[int], source: Humanoid, turns: Floats
) -> Turns:
    """Each of a chain's bones turns as the other chain does (N, T, 4) at that share of its way."""
    if len(ours) == len(theirs):
        return dict(zip(ours[1:], turns[1:], strict=True))
    before, after, shares = bracket(_stations(source, theirs), _stations(target, ours)[1:])
    return {
        joint: quat.slerp(turns[a], turns[b], share)
        for joint, a, b, share in zip(ours[1:], before, after, shares, strict=True)
    }


def _stations(body: Humanoid, chain: list[int]) -> Floats:
    """Where the middles of a chain's bones lie, from 0 for the first to 1 for the last."""
    bones = length(np.diff(body.t_positions[chain], axis=0)) + 1e-6
    if not len(bones):
        return np.zeros(1)
    bones = np.append(bones, bones.mean())
    middles = np.cumsum(bones) - bones / 2
    return (middles - middles[0]) / (middles[-1] - middles[0])


def _twist(below: Floats, above: Floats, axis: Floats) -> Floats:
    """Of one turn against another. It fades near a half-turn swing, where it means nothing."""
    relative = quat.mul(quat.inv(above), below)
    sure = np.minimum(np.hypot(dot(relative[:, :3], axis), relative[:, 3]) / 0.5, 1.0) ** 2
    angle = quat.twist(relative, axis)
    # Likewise at half a turn of twist, so that passing it is no jump.
    return sure * np.sign(angle) * np.minimum(np.abs(angle), 4 * (np.pi - np.abs(angle)))


def _share_twist(turns: Turns, target: Humanoid, limb: list[int], axis: Floats) -> None:
    """Twist bones take their share. Without any, the forearm takes what the wrist cannot."""
    upper, lower, end = limb
    holder = next(j for j in target.skeleton.lineage(upper)[-2::-1] if j in turns)
    for joint, share in _twist_bones(target, upper, lower).items():
        if joint not in target.skeleton.lineage(lower):
            angle = (share - 1) * _twist(turns[upper], turns[holder], axis)
            turns[joint] = quat.mul(turns[upper], quat.about(axis, angle))
    angle, helpers = _twist(turns[end], turns[lower], axis), _twist_bones(target, lower, end)
    for joint, share in helpers.items():
        turns[joint] = quat.mul(turns[lower], quat.about(axis, share * angle))
    if not helpers:
        excess = np.sign(angle) * np.maximum(np.abs(angle) - _WRIST, 0.0)
        turns[lower] = quat.mul(turns[lower], quat.about(axis, excess * 0.7))


def _twist_bones(body: Humanoid, start: int, end: int) -> dict[int, float]:
    """The joints that lie along a limb's bone, each with how far along it is."""
    skeleton, rest = body.skeleton, body.t_positions
    bone = rest[end] - rest[start]
    beyond, found = set(skeleton.below(end)), {}
    for joint in skeleton.below(start)[1:]:
        away = (rest[joint] - rest[start]) / length(bone)
        share = float(dot(away, bone) / length(bone))
        on_it = length(across(away, bone / length(bone))) < 0.1 and -0.05 < share < 1.05
        if joint not in beyond and on_it and (share > 0.1 or skeleton.children[joint]):
            found[joint] = min(max(share, 0.0), 1.0)
    return found


def _clip(turns: Turns, clip: Clip, source: Humanoid, target: Humanoid) -> Clip:
    """Other joints copy their namesakes, as a face or a tail does on a kindred rig, or rest."""
    skeleton, t_pose = target.skeleton, target.t_pose
    hips = target.roles["hips"]
    usual = kinematics.local_rotations(skeleton.parents, t_pose)
    rotations = np.empty((len(skeleton), len(clip), 4))
    carried = [quat.inv(t_pose[0])] * len(skeleton)  # joints above the hips stay unturned
    in_line = {joint for end in turns for joint in skeleton.lineage(end)}
    resting = []
    for joint, parent in enumerate(skeleton.parents):
        above = quat.mul(carried[parent], t_pose[parent]) if joint in turns else quat.IDENTITY
        carried[joint] = turns.get(joint, carried[parent])
        if joint in turns:
            own = quat.mul(turns[joint], t_pose[joint])
            rotations[joint] = own if joint == hips else quat.mul(quat.inv(above), own)
        elif joint in in_line:
            rotations[joint] = usual[joint] if joint > hips else quat.IDENTITY
        elif (twin := _namesake(joint, clip, target)) is not None:
            change = quat.mul(quat.inv(source.t_pose[twin]), t_pose[joint])
            rotations[joint] = quat.mul(quat.inv(change), quat.mul(clip.rotations[:, twin], change))
        elif target.stands:
            rotations[joint] = quat.IDENTITY
            resting.append(skeleton.names[joint])
        else:
            rotations[joint] = usual[joint]
    root = np.zeros((len(clip), 3))
    return Clip(skeleton, rotations.swapaxes(0, 1), root, clip.fps, resting=frozenset(resting))


def _namesake(joint: int, clip: Clip, target: Humanoid) -> int | None:
    ours, theirs = target.skeleton, clip.skeleton
    name = ours.names[joint]
    if name not in theirs.names[1:] or name in clip.resting:
        return None
    twin = theirs.index(name)
    return twin if theirs.names[theirs.parents[twin]] == ours.names[ours.parents[joint]] else None
