"""A humanoid's rotations from the places of its joints alone, with a person's twist."""

import numpy as np

from ...motion import Clip, kinematics, quat
from ...motion.arrays import Floats, across, cross, length, unit
from ...motion.axes import X
from .body import Humanoid
from .roles import ARM, LEG, SIDES
from .t_pose import hinge

_WRUNG = np.radians(60)  # no spine stays twisted this far at each of two joints


def has_unreliable_twist(clip: Clip, body: Humanoid) -> bool:
    """Whether the twist of bones is arbitrary, as in motion that was fitted to positions only."""
    line = body.between("hips", body.chest)
    turns = quat.mul(clip[:: len(clip) // 30 + 1].world(line)[1], quat.inv(body.t_pose[line]))
    twists = quat.twist(quat.mul(quat.inv(turns[:, :-1]), turns[:, 1:]), (0, 1, 0))
    return bool((np.median(np.abs(twists), axis=0) > _WRUNG).sum() > 1)


def pointed(body: Humanoid, places: Floats, fps: float) -> Clip:
    """The clip whose bones point from one of the places (T, J, 3) to the next.

    The trunk twists evenly from hips to shoulders, knees and elbows are hinges, and any other bone
    takes the shortest way from its parent.
    """
    skeleton, rest, roles = body.skeleton, body.t_positions, body.roles
    turns = np.empty((len(skeleton), len(places), 4))  # from the T-pose
    trunk = _trunk(body, places)
    limbs = {
        roles[side + parts[n]]: (side, parts, n)
        for side in SIDES
        for parts in (ARM, LEG)
        for n in (0, 1)
    }
    for joint, parent in enumerate(skeleton.parents):
        above = turns[parent] if joint else trunk[min(trunk)]
        tips = [j for j in skeleton.children[joint] if length(rest[j] - rest[joint]) > 1e-6]
        if joint in trunk:
            turns[joint] = trunk[joint]
        elif joint in limbs:
            side, parts, n = limbs[joint]
            limb, axis = [roles[side + part] for part in parts], hinge(side, parts)
            bones, bone = unit(np.diff(places[:, limb], axis=1)), rest[limb[n + 1]] - rest[joint]
            carried = quat.rotate(_swung(above, bone, bones[:, n]), axis)
            plane = cross(bones[:, 0], bones[:, 1])
            doubt = np.maximum(1 - length(plane) / 0.5, 0.0)[:, None]  # a straight limb has none
            found = quat.looking(bones[:, n], carried if n else plane + doubt * carried)
            turns[joint] = quat.mul(found, quat.inv(quat.looking(bone, axis)))
        elif tips:
            bone = places[:, tips].mean(axis=1) - places[:, joint]
            turns[joint] = _swung(above, rest[tips].mean(axis=0) - rest[joint], bone)
        else:
            turns[joint] = above
    world = quat.mul(turns.swapaxes(0, 1), body.t_pose)
    rotations = quat.continuous(kinematics.local_rotations(skeleton.parents, world))
    return Clip(skeleton, rotations, places[:, 0], fps)


def _swung(turn: Floats, bone: Floats, direction: Floats) -> Floats:
    return quat.mul(quat.between(quat.rotate(turn, bone), direction), turn)


def _trunk(body: Humanoid, places: Floats) -> dict[int, Floats]:
    rest, hips, shoulders = body.t_positions, body.limbs(LEG)[:, 0], body.limbs(ARM)[:, 0]
    lower, upper = (unit(places[:, a] - places[:, b]) for a, b in (hips, shoulders))
    line = body.skeleton.lineage(body.roles.get("head", body.chest))
    spine = [j for j in body.skeleton.lineage(body.chest) if j >= body.pelvis] or [body.chest]
    turns = {}
    for joint, share in zip(spine, np.linspace(0, 1, len(spine)), strict=True):
        ahead = [j for j in line if j > joint and length(rest[j] - rest[joint]) > 1e-6]
        tips = ahead[:1] or shoulders
        up, usual = (p[..., tips, :].mean(axis=-2) - p[..., joint, :] for p in (places, rest))
        up = across(up, lower) if joint == body.pelvis else up
        found = quat.looking(up, lower + share * (upper - lower))
        turns[joint] = quat.mul(found, quat.inv(quat.looking(usual, X)))
    return turns
