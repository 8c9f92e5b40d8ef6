"""The turns that put a humanoid in one common pose, whatever its own rest pose is.

That pose faces +Z, with straight legs, flat feet, and arms and fingers straight out, palms down.
The trunk, neck and collar bones keep the curves they have at rest.
"""

import numpy as np

from ...motion import Clip, Skeleton, kinematics, quat
from ...motion.arrays import Floats, across, cross, dot, length, unit
from ...motion.axes import X, Y, Z
from .roles import ARM, FINGERS, LEG, SIDES, Roles, finger

OUTWARD = {"left": X, "right": -X}
_SPLAYED = np.radians(12)  # legs farther apart than this have swung their feet out with them
_STRIDE = 0.15  # of the leg: bodies scanned at rest have their feet within a third of this
_HABITUAL_TWIST = np.radians(15)  # the most that an actor holds one joint of the back twisted
_STANDING = 0.8  # of the body's greatest height: a lower one may kneel or lie
_LOWEST = 0.05  # the quantile of a joint's heights that is its floor, leaving out stray dips
_STEEPEST_FOOT = 0.9  # the sine of the slope from ankle to ball, in a high heel
_CLEARLY_BENT = 0.42  # sine of the bend from which an elbow or a knee shows its axis


def hinge(side: str, parts: tuple[str, ...]) -> Floats:
    """The axis about which an elbow or a knee bends, in the T-pose."""
    return X if parts == LEG else cross(OUTWARD[side], Z)


def _both(places: Floats, roles: Roles, part: str) -> Floats:
    return places[..., [roles[side + part] for side in SIDES], :]


def _frame(places: Floats, roles: Roles) -> tuple[Floats, Floats]:
    """From the feet to the shoulders, and from right to left."""
    feet, hips, shoulders = (_both(places, roles, p) for p in ("Foot", "UpperLeg", "UpperArm"))
    wide = hips + shoulders
    return (shoulders - feet).mean(axis=-2), wide[..., 0, :] - wide[..., 1, :]


def stands(skeleton: Skeleton, roles: Roles) -> bool:
    """Whether the rest pose is a person's, be it upright or laid along another axis."""
    rest = skeleton.rest_positions
    feet, knees, hips, shoulders = (_both(rest, roles, p) for p in (*LEG[::-1], "UpperArm"))
    trunk = unit((shoulders - hips).mean(axis=0))
    return bool(
        (dot(hips - feet, trunk) > 0.6 * (length(hips - knees) + length(knees - feet))).all()
    )


def is_mid_stride(skeleton: Skeleton, roles: Roles) -> bool:
    """Whether the rest pose has one foot ahead of or above the other, as no rigger's has."""
    rest = skeleton.rest_positions
    feet, hips = _both(rest, roles, "Foot"), _both(rest, roles, "UpperLeg")
    apart = across(feet[0] - feet[1], unit(hips[0] - hips[1]))
    return bool(length(apart) > _STRIDE * length(hips - feet).max())


def _snapped(direction: Floats, degrees: float) -> Floats:
    nearest = np.eye(3)[np.abs(direction).argmax()] * np.sign(direction)
    return nearest if dot(unit(direction), nearest) > np.cos(np.radians(degrees)) else direction


def upright_turn(places: Floats, roles: Roles, lean_degrees: float) -> Floats:
    """The turn that makes a body (J, 3) stand up and face +Z.

    One that leans from an axis by less than `lean_degrees` is taken to stand along that axis.
    """
    up, left = _frame(places, roles)
    return quat.inv(quat.looking(_snapped(up, lean_degrees), _snapped(left, 6)))


class _Pose:
    """World turns (J, 4), changed a branch at a time."""

    def __init__(self, skeleton: Skeleton, roles: Roles, turns: Floats) -> None:
        self.skeleton, self.roles, self.turns = skeleton, roles, turns

    def bone(self, start: str, end: str) -> Floats:
        """From one role's joint to another's."""
        total, joint, other = np.zeros(3), self.roles[end], self.roles[start]
        while joint != other:
            lower = max(joint, other)
            parent = self.skeleton.parents[lower]
            step = quat.rotate(self.turns[parent], self.skeleton.offsets[lower])
            total += step if lower == joint else -step
            joint, other = (parent, other) if lower == joint else (joint, parent)
        return total

    def turn(self, role: str, change: Floats) -> None:
        branch = self.skeleton.below(self.roles[role])
        self.turns[branch] = quat.mul(change, self.turns[branch])

    def aim(self, role: str, end: str, direction: Floats) -> None:
        if role in self.roles and end in self.roles:
            self.turn(role, quat.between(self.bone(role, end), direction))

    def roll(self, role: str, axis: Floats, found: Floats, wanted: Floats) -> None:
        angle = np.arctan2(dot(cross(found, wanted), axis), dot(across(found, axis), wanted))
        self.turn(role, quat.about(axis, angle))


def t_pose(skeleton: Skeleton, roles: Roles, poses: Clip | None, from_rest: bool) -> Floats:
    """Each joint's world turn from rest (J, 4). Unless `from_rest`, it is found from `poses`."""
    if from_rest:
        facing = upright_turn(skeleton.rest_positions, roles, lean_degrees=25)
        pose, poses = _Pose(skeleton, roles, np.tile(facing, (len(skeleton), 1))), None
    elif poses is None:
        pose = _from_structure(skeleton, roles)
    else:
        pose = _typical(poses, roles)
    for side in SIDES:
        flat = pose.turns[roles[f"{side}Foot"]].copy()
        splay = abs(unit(pose.bone(f"{side}UpperLeg", f"{side}Foot"))[0])
        _straighten(pose, side, LEG, -Y, poses)
        if splay < np.sin(_SPLAYED) or poses is not None:
            pose.turn(f"{side}Foot", quat.mul(flat, quat.inv(pose.turns[roles[f"{side}Foot"]])))
        _straighten(pose, side, ARM, OUTWARD[side], poses)
        _open_hand(pose, side)
    return pose.turns


def _straighten(
    pose: _Pose, side: str, parts: tuple[str, ...], direction: Floats, poses: Clip | None
) -> None:
    upper, lower, end = (side + part for part in parts)
    pose.aim(upper, lower, direction)
    axis = cross(direction, unit(pose.bone(lower, end)))
    if poses is not None:
        places, turns = poses.world([pose.roles[role] for role in (upper, lower, end)])
        bones = unit(np.diff(places, axis=1))
        seen = quat.rotate(quat.inv(turns[:, 0]), cross(bones[:, 0], bones[:, 1]))
        axis = quat.rotate(pose.turns[pose.roles[upper]], 4 * seen.mean(axis=0))
    if length(axis) > _CLEARLY_BENT:
        pose.roll(upper, direction, axis, hinge(side, parts))
    pose.aim(lower, end, direction)


def _open_hand(pose: _Pose, side: str) -> None:
    hand, outward = f"{side}Hand", OUTWARD[side]
    knuckles = [first for name in FINGERS if (first := finger(side, name)[0]) in pose.roles]
    knuckles = [role for role in knuckles if "Thumb" not in role]
    pose.aim(hand, f"{side}MiddleProximal", outward)
    if len(knuckles) > 1:
        row = unit(across(pose.bone(knuckles[-1], knuckles[0]), outward))
        if dot(row, Z) < np.cos(np.radians(30)):  # less than that is the arch of the palm
            pose.roll(hand, outward, row, Z)
    for name in FINGERS:
        direction = unit(outward - 0.3 * Y + 0.6 * Z) if name == "Thumb" else outward
        first, second, third = finger(side, name)
        pose.aim(first, second, direction)
        pose.aim(second, third, direction)
        if third in pose.roles and (tips := pose.skeleton.children[pose.roles[third]]):
            tip = quat.rotate(pose.turns[pose.roles[third]], pose.skeleton.offsets[tips[0]])
            if dot(unit(tip), direction) > 0.7:  # exporters make some tips up
                pose.turn(third, quat.between(tip, direction))


def _typical(poses: Clip, roles: Roles) -> _Pose:
    """The average of the frames in which the body stands tallest, with its feet as when planted."""
    skeleton = poses.skeleton
    places, turns = poses.world()
    up, left = _frame(places, roles)
    upright = up[:, 1].max() > 0.8 * length(up).max()
    tall = up[:, 1] if upright else length(up)
    frames = np.flatnonzero(tall >= min(np.quantile(tall, 0.7), 0.97 * tall.max()))
    rotations = poses.rotations[frames]
    facings = quat.looking(Y if upright else up[frames], left[frames])
    rotations[:, 0] = quat.mul(quat.inv(facings), rotations[:, 0])
    average = quat.mean(rotations)
    feet = {}
    for foot in (f"{side}Foot" for side in SIDES):
        heights = places[frames, roles[foot], 1]
        planted = frames[heights <= np.quantile(heights, 0.25)]
        toes = skeleton.below(roles[foot])[1:]
        average[toes] = quat.mean(poses.rotations[planted][:, toes])
        feet[foot] = quat.rotate(quat.inv(turns[planted, roles[foot]]), Y).mean(axis=0)
    # Where zero rotations make the back straight, that says more than how this actor holds it.
    back = skeleton.lineage(roles.get("head", 0))
    back = back[back.index(roles["spine"]) :] if roles.get("spine") in back else []
    bones = unit(skeleton.offsets[back[1:]])
    straight = len(bones) > 0 and bool((bones @ bones[0]).min() > 0.95)
    if straight:  # but large turns about the back are the rig's bone rolls, mostly quarter turns
        pelvis_points_down = dot(quat.rotate(average[back[0]], bones[0]), bones[0]) < 0
        back = back[1:] if pelvis_points_down else back  # then the spine's half turn must stay
        twists = quat.twist(average[back], bones[0])
        quarters = np.round(twists / (np.pi / 2)) * np.pi / 2
        rolls = np.where(np.abs(twists - quarters) < _HABITUAL_TWIST, quarters, twists)
        average[back] = quat.about(bones[0], rolls)
    world = kinematics.forward(skeleton.parents, average[None], skeleton.offsets[None])[1][0]
    pose = _Pose(skeleton, roles, world.copy())
    if straight:
        pose.aim("spine", "head", Y)
    for foot, own_up in feet.items() if upright else ():
        pose.turn(foot, quat.between(quat.rotate(pose.turns[roles[foot]], own_up), Y))
        if (toes_role := foot.replace("Foot", "Toes")) in roles:
            pose.roll(foot, Y, pose.bone(foot, toes_role), Z)
            _flatten_foot(pose, foot, toes_role, _standing(poses, roles))
    return pose


def _standing(poses: Clip, roles: Roles) -> Floats:
    """The joints' positions (N, J, 3) where the body stands. A glitch that stretches is ignored."""
    places = poses.replace(translations=None).positions()
    heights = _frame(places, roles)[0][:, 1]
    return places[heights >= heights.max() - (1 - _STANDING) * abs(heights.max())]


def _flatten_foot(pose: _Pose, foot: str, toes: str, standing: Floats) -> None:
    """Pitch a foot so that ankle and ball are each as low as they get in the poses (N, J, 3).

    That is a flat foot, even if no single frame shows one.
    """
    heights = standing[:, [pose.roles[foot], pose.roles[toes]], 1]
    ankle, ball = np.quantile(heights, _LOWEST, axis=0)
    drop = np.clip((ankle - ball) / (length(pose.bone(foot, toes)) or 1.0), 0.0, _STEEPEST_FOOT)
    pose.aim(foot, toes, np.sqrt(1 - drop**2) * Z - drop * Y)


def _from_structure(skeleton: Skeleton, roles: Roles) -> _Pose:
    """With no pose to go by, bones can be pointed the right way, but their twist is a guess."""
    rest = skeleton.rest_positions
    hips = _both(rest, roles, "UpperLeg")
    chest = skeleton.fork(roles["leftUpperArm"], roles["rightUpperArm"])
    up = _snapped(rest[roles.get("head", chest)] - rest[roles["hips"]], 25)
    facing = quat.inv(quat.looking(up, hips[0] - hips[1]))
    pose = _Pose(skeleton, roles, np.tile(facing, (len(skeleton), 1)))
    if {"spine", "leftShoulder", "rightShoulder"} <= roles.keys():
        collar = across(pose.bone("rightShoulder", "leftShoulder"), Y)
        if length(collar) > 0.05 * length(hips[0] - hips[1]):
            pose.roll("spine", Y, _snapped(collar, 45), X)
    for side in SIDES:
        pose.aim(f"{side}Shoulder", f"{side}UpperArm", OUTWARD[side])
        if dot(unit(pose.bone(f"{side}UpperLeg", f"{side}LowerLeg")), Y) > 0.7:
            pose.turn(f"{side}UpperLeg", quat.about(X, np.pi))
        pose.aim(f"{side}UpperLeg", f"{side}LowerLeg", -Y)
        pose.aim(f"{side}Foot", f"{side}Toes", Z - 0.5 * Y)
    return pose
