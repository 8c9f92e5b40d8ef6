"""Works out a humanoid's rotations from its joint positions alone, with a natural twist."""

import numpy as np

from ...motion import Clip, kinematics, quat
from ...motion.arrays import Floats, X, Y, across, cross, length, unit
from .humanoid import Humanoid
from .roles import ARM, LEG, SIDES
from .t_pose import hinge_axis

_MAX_SPINE_TWIST = np.radians(60)  # no spine stays twisted this far at each of two joints


def has_unreliable_twist(clip: Clip, body: Humanoid) -> bool:
    """Whether the twist of bones is arbitrary, as in motion that was fitted to positions only."""
    spine = body.between("hips", body.chest)
    rotations = clip[:: len(clip) // 30 + 1].world(spine)[1]
    deltas = quat.mul(rotations, quat.inv(body.body_t_pose[spine]))
    twists = quat.twist(quat.mul(quat.inv(deltas[:, :-1]), deltas[:, 1:]), Y)
    return bool((np.median(np.abs(twists), axis=0) > _MAX_SPINE_TWIST).sum() > 1)


def clip_from_positions(body: Humanoid, positions: Floats, fps: float) -> Clip:
    """The clip whose bones point as they do between these world joint positions (T, J, 3).

    The trunk twists evenly from hips to shoulders, knees and elbows are hinges, and any other bone
    takes the shortest way from its parent.
    """
    skeleton, t_pose, roles = body.skeleton, body.t_pose_positions, body.roles
    deltas = np.empty((len(skeleton), len(positions), 4))  # world rotations from the T-pose
    trunk = _trunk_deltas(body, positions)
    limbs = {
        roles[side + parts[n]]: (side, parts, n)
        for side in SIDES
        for parts in (ARM, LEG)
        for n in (0, 1)
    }
    for joint, parent in enumerate(skeleton.parents):
        of_parent = deltas[parent] if joint else trunk[min(trunk)]
        tips = [j for j in skeleton.children[joint] if length(t_pose[j] - t_pose[joint]) > 1e-6]
        if joint in trunk:
            deltas[joint] = trunk[joint]
        elif joint in limbs:
            side, parts, n = limbs[joint]
            limb, t_pose_axis = [roles[side + part] for part in parts], hinge_axis(side, parts)
            t_pose_bone = t_pose[limb[n + 1]] - t_pose[joint]
            bones = unit(np.diff(positions[:, limb], axis=1))
            axis = quat.rotate(swung_towards(of_parent, t_pose_bone, bones[:, n]), t_pose_axis)
            if n == 0:  # a bent limb shows its hinge's axis; a straight one keeps its parent's
                normal = cross(bones[:, 0], bones[:, 1])
                straightness = np.maximum(1 - length(normal) / 0.5, 0.0)[:, None]
                axis = normal + straightness * axis
            posed = quat.looking(bones[:, n], axis)
            deltas[joint] = quat.mul(posed, quat.inv(quat.looking(t_pose_bone, t_pose_axis)))
        elif tips:
            bone = positions[:, tips].mean(axis=1) - positions[:, joint]
            t_pose_bone = t_pose[tips].mean(axis=0) - t_pose[joint]
            deltas[joint] = swung_towards(of_parent, t_pose_bone, bone)
        else:
            deltas[joint] = of_parent
    world = quat.mul(deltas.swapaxes(0, 1), body.t_pose)
    rotations = quat.continuous(kinematics.local_rotations(skeleton.parents, world))
    return Clip(skeleton, rotations, positions[:, 0], fps)


def swung_towards(rotations: Floats, bone: Floats, directions: Floats) -> Floats:
    """The rotations (T, 4), changed by the least swing that points `bone` (3,) along (T, 3)."""
    return quat.mul(quat.between(quat.rotate(rotations, bone), directions), rotations)


def _trunk_deltas(body: Humanoid, positions: Floats) -> dict[int, Floats]:
    """By joint from pelvis to chest: its world rotation from the T-pose (T, 4), for `positions`."""
    t_pose, hips, shoulders = body.t_pose_positions, body.limbs(LEG)[:, 0], body.limbs(ARM)[:, 0]
    hip_line, shoulder_line = (
        unit(positions[:, left] - positions[:, right]) for left, right in (hips, shoulders)
    )
    to_head = body.skeleton.lineage(body.roles.get("head", body.chest))
    spine = [j for j in body.skeleton.lineage(body.chest) if j >= body.pelvis] or [body.chest]
    deltas = {}
    for joint, share in zip(spine, np.linspace(0, 1, len(spine)), strict=True):
        higher = [j for j in to_head if j > joint and length(t_pose[j] - t_pose[joint]) > 1e-6]
        tips = higher[:1] or shoulders
        up = positions[:, tips].mean(axis=1) - positions[:, joint]
        if joint == body.pelvis:
            up = across(up, hip_line)
        posed = quat.looking(up, hip_line + share * (shoulder_line - hip_line))
        t_pose_up = t_pose[tips].mean(axis=0) - t_pose[joint]
        deltas[joint] = quat.mul(posed, quat.inv(quat.looking(t_pose_up, X)))
    return deltas
