"""The rotations that put a humanoid in one common T-pose, whatever its own rest pose is.

That pose faces +Z, with straight legs, flat feet, and arms and fingers straight out, palms down.
The trunk, neck and collar bones keep the curves they have at rest.
"""

import numpy as np

from ...motion import Clip, Skeleton, kinematics, quat
from ...motion.arrays import Floats, Ints, X, Y, Z, across, cross, dot, length, unit
from .roles import ARM, FINGERS, LEG, SIDES, Roles, finger_roles

OUTWARD = {"left": X, "right": -X}  # the direction of each arm
_SPLAYED = np.radians(12)  # legs farther apart than this have swung their feet out with them
_STRIDE = 0.15  # of the leg: bodies scanned at rest have their feet within a third of this
_HABITUAL_TWIST = np.radians(15)  # the most that an actor holds one joint of the back twisted
_STANDING = 0.8  # of the body's greatest height: a lower one may kneel or lie
_FLOOR_QUANTILE = 0.05  # of a joint's heights, which leaves out stray dips
_STEEPEST_FOOT = 0.9  # the sine of the slope from ankle to ball, in a high heel
_CLEARLY_BENT = 0.42  # sine of the bend from which an elbow or a knee shows its axis
_PALM_ARCH = np.radians(30)  # a row of knuckles that slopes less is arched, not rolled


def t_pose_rotations(
    skeleton: Skeleton, roles: Roles, poses: Clip | None, from_rest: bool
) -> Floats:
    """Each joint's world rotation (J, 4) in the T-pose, before `with_open_hands`.

    It starts from the rest pose if `from_rest`, else from `poses`, else from a guess.
    """
    if from_rest:
        upright = stand_up_rotation(skeleton.rest_positions, roles, lean_degrees=25)
        pose, poses = _Pose(skeleton, roles, np.tile(upright, (len(skeleton), 1))), None
    elif poses is None:
        pose = _guessed_standing_pose(skeleton, roles)
    else:
        pose = _mean_standing_pose(poses, roles)
    for side in SIDES:
        foot = f"{side}Foot"
        flat = pose.rotations[roles[foot]].copy()
        splay = abs(unit(pose.bone(f"{side}UpperLeg", foot))[0])
        _straighten_limb(pose, side, LEG, -Y, poses)
        if splay < np.sin(_SPLAYED) or poses is not None:
            pose.rotate(foot, quat.mul(flat, quat.inv(pose.rotations[roles[foot]])))
        _straighten_limb(pose, side, ARM, OUTWARD[side], poses)
    return pose.rotations


def with_open_hands(skeleton: Skeleton, roles: Roles, t_pose: Floats) -> Floats:
    """A T-pose's world rotations (J, 4), completed with the palms down and the fingers straight."""
    pose = _Pose(skeleton, roles, t_pose.copy())
    for side in SIDES:
        _open_hand(pose, side)
    return pose.rotations


def hinge_axis(side: str, parts: tuple[str, ...]) -> Floats:
    """The world axis (3,) about which an elbow (`ARM`) or a knee (`LEG`) bends in the T-pose."""
    return X if parts == LEG else cross(OUTWARD[side], Z)


def rests_standing(skeleton: Skeleton, roles: Roles) -> bool:
    """Whether the rest pose has its legs in line with its trunk, upright or along another axis."""
    rest = skeleton.rest_positions
    hips, knees, feet, shoulders = (_both_sides(rest, roles, p) for p in (*LEG, "UpperArm"))
    trunk = unit((shoulders - hips).mean(axis=0))
    leg_lengths = length(hips - knees) + length(knees - feet)
    return bool((dot(hips - feet, trunk) > 0.6 * leg_lengths).all())


def rests_mid_stride(skeleton: Skeleton, roles: Roles) -> bool:
    """Whether the rest pose has one foot ahead of or above the other, as no rigger's has."""
    rest = skeleton.rest_positions
    feet, hips = _both_sides(rest, roles, "Foot"), _both_sides(rest, roles, "UpperLeg")
    apart = across(feet[0] - feet[1], unit(hips[0] - hips[1]))
    return bool(length(apart) > _STRIDE * length(hips - feet).max())


def stand_up_rotation(positions: Floats, roles: Roles, lean_degrees: float) -> Floats:
    """The rotation (4,) that makes a body with these joint positions (J, 3) stand up and face +Z.

    One that leans from an axis by less than `lean_degrees` is taken to stand along that axis.
    """
    up, left = _up_and_left(positions, roles)
    return quat.inv(quat.looking(_snap_to_axis(up, lean_degrees), _snap_to_axis(left, 6)))


def _both_sides(positions: Floats, roles: Roles, part: str) -> Floats:
    """Of joint positions (..., J, 3), those of the left and right `part` (..., 2, 3)."""
    return positions[..., [roles[side + part] for side in SIDES], :]


def _up_and_left(positions: Floats, roles: Roles) -> tuple[Floats, Floats]:
    """A body's vectors (..., 3) from feet to shoulders and from right to left, not normalised."""
    parts = ("Foot", "UpperLeg", "UpperArm")
    feet, hips, shoulders = (_both_sides(positions, roles, part) for part in parts)
    sides = hips + shoulders
    return (shoulders - feet).mean(axis=-2), sides[..., 0, :] - sides[..., 1, :]


def _snap_to_axis(direction: Floats, degrees: float) -> Floats:
    """The nearest signed coordinate axis (3,) if it is within `degrees`, or else the direction."""
    nearest = np.eye(3)[np.abs(direction).argmax()] * np.sign(direction)
    return nearest if dot(unit(direction), nearest) > np.cos(np.radians(degrees)) else direction


class _Pose:
    """A pose under construction: world rotations (J, 4), changed one branch at a time."""

    def __init__(self, skeleton: Skeleton, roles: Roles, rotations: Floats) -> None:
        self.skeleton, self.roles, self.rotations = skeleton, roles, rotations

    def bone(self, start: str, end: str) -> Floats:
        """The world vector (3,) from one role's joint to another's, in this pose."""
        total, tip, base = np.zeros(3), self.roles[end], self.roles[start]
        parents, offsets = self.skeleton.parents, self.skeleton.offsets
        while tip != base:  # climb from both to their common ancestor
            if tip > base:
                total += quat.rotate(self.rotations[parents[tip]], offsets[tip])
                tip = parents[tip]
            else:
                total -= quat.rotate(self.rotations[parents[base]], offsets[base])
                base = parents[base]
        return total

    def rotate(self, role: str, change: Floats) -> None:
        """Apply a world rotation (4,) to a role's joint and everything below it."""
        branch = self.skeleton.below(self.roles[role])
        self.rotations[branch] = quat.mul(change, self.rotations[branch])

    def aim(self, role: str, end: str, direction: Floats) -> None:
        """Swing `role` so that the role `end` lies in that world direction, if both exist."""
        if role in self.roles and end in self.roles:
            self.rotate(role, quat.between(self.bone(role, end), direction))

    def roll(self, role: str, axis: Floats, current: Floats, wanted: Floats) -> None:
        """Rotate `role` about a world axis, by the angle that takes `current` nearest `wanted`."""
        angle = np.arctan2(dot(cross(current, wanted), axis), dot(across(current, axis), wanted))
        self.rotate(role, quat.about(axis, angle))


def _straighten_limb(
    pose: _Pose, side: str, parts: tuple[str, ...], direction: Floats, poses: Clip | None
) -> None:
    """Point a limb straight along `direction`, rolled so that it bends about `hinge_axis`.

    How it bends is read from `poses` if there are any, or else from its bend in `pose`.
    """
    upper, lower, end = (side + part for part in parts)
    pose.aim(upper, lower, direction)
    if poses is None:
        axis = cross(direction, unit(pose.bone(lower, end)))
    else:
        positions, rotations = poses.world([pose.roles[role] for role in (upper, lower, end)])
        bones = unit(np.diff(positions, axis=1))
        local_axes = quat.rotate(quat.inv(rotations[:, 0]), cross(bones[:, 0], bones[:, 1]))
        axis = quat.rotate(pose.rotations[pose.roles[upper]], 4 * local_axes.mean(axis=0))
    if length(axis) > _CLEARLY_BENT:
        pose.roll(upper, direction, axis, hinge_axis(side, parts))
    pose.aim(lower, end, direction)


def _open_hand(pose: _Pose, side: str) -> None:
    """Turn a hand palm down, with its fingers straight out and its thumb spread forward."""
    hand, outward = f"{side}Hand", OUTWARD[side]
    knuckles = [finger_roles(side, name)[0] for name in FINGERS if name != "Thumb"]
    knuckles = [role for role in knuckles if role in pose.roles]
    pose.aim(hand, f"{side}MiddleProximal", outward)
    if len(knuckles) > 1:
        row = unit(across(pose.bone(knuckles[-1], knuckles[0]), outward))
        if dot(row, Z) < np.cos(_PALM_ARCH):
            pose.roll(hand, outward, row, Z)
    for name in FINGERS:
        direction = unit(outward - 0.3 * Y + 0.6 * Z) if name == "Thumb" else outward
        first, second, third = finger_roles(side, name)
        pose.aim(first, second, direction)
        pose.aim(second, third, direction)
        if third in pose.roles and (tips := pose.skeleton.children[pose.roles[third]]):
            tip = quat.rotate(pose.rotations[pose.roles[third]], pose.skeleton.offsets[tips[0]])
            if dot(unit(tip), direction) > 0.7:  # exporters make some tips up
                pose.rotate(third, quat.between(tip, direction))


def _mean_standing_pose(poses: Clip, roles: Roles) -> _Pose:
    """The mean of the frames in which the body stands tallest, facing +Z, with its feet flat."""
    skeleton = poses.skeleton
    positions, world = poses.world()
    up, left = _up_and_left(positions, roles)
    upright = up[:, 1].max() > 0.8 * length(up).max()
    heights = up[:, 1] if upright else length(up)
    frames = np.flatnonzero(heights >= min(np.quantile(heights, 0.7), 0.97 * heights.max()))
    rotations = poses.rotations[frames]
    facings = quat.looking(Y if upright else up[frames], left[frames])
    rotations[:, 0] = quat.mul(quat.inv(facings), rotations[:, 0])
    mean = quat.mean(rotations)
    planted: dict[str, Ints] = {}  # the frames on which each foot is lowest
    for side in SIDES:
        ankle = roles[f"{side}Foot"]
        ankle_heights = positions[frames, ankle, 1]
        planted[side] = frames[ankle_heights <= np.quantile(ankle_heights, 0.25)]
        toes = skeleton.below(ankle)[1:]
        mean[toes] = quat.mean(poses.rotations[planted[side]][:, toes])
    straightened = _straighten_back(mean, skeleton, roles)
    mean_world = kinematics.forward(skeleton.parents, mean[None], skeleton.offsets[None])[1][0]
    pose = _Pose(skeleton, roles, mean_world.copy())
    if straightened:
        pose.aim("spine", "head", Y)
    if not upright:
        return pose
    for side in SIDES:
        foot, toes_role = f"{side}Foot", f"{side}Toes"
        local_up = quat.rotate(quat.inv(world[planted[side], roles[foot]]), Y).mean(axis=0)
        pose.rotate(foot, quat.between(quat.rotate(pose.rotations[roles[foot]], local_up), Y))
        if toes_role in roles:
            pose.roll(foot, Y, pose.bone(foot, toes_role), Z)
            _flatten_foot(pose, foot, toes_role, _standing_positions(poses, roles))
    return pose


def _straighten_back(rotations: Floats, skeleton: Skeleton, roles: Roles) -> bool:
    """Take the bend of spine and neck out of local `rotations` (J, 4), and say if that was done.

    It is done if zero rotations make the back straight, which says more than an actor's posture.
    """
    to_head = skeleton.lineage(roles.get("head", 0))
    if roles.get("spine") not in to_head:
        return False
    back = to_head[to_head.index(roles["spine"]) :]
    bones = unit(skeleton.offsets[back[1:]])
    if not len(bones) or (bones @ bones[0]).min() <= 0.95:
        return False
    if dot(quat.rotate(rotations[back[0]], bones[0]), bones[0]) < 0:
        back = back[1:]  # the pelvis points down, so the spine's half turn must stay
    # Large twists along the back are the rig's bone rolls, which are mostly quarter turns.
    twists = quat.twist(rotations[back], bones[0])
    quarters = np.round(twists / (np.pi / 2)) * np.pi / 2
    rolls = np.where(np.abs(twists - quarters) < _HABITUAL_TWIST, quarters, twists)
    rotations[back] = quat.about(bones[0], rolls)
    return True


def _standing_positions(poses: Clip, roles: Roles) -> Floats:
    """World positions (N, J, 3) on the frames where the body stands, with no bone stretched."""
    positions = poses.replace(translations=None).positions()
    heights = _up_and_left(positions, roles)[0][:, 1]
    return positions[heights >= heights.max() - (1 - _STANDING) * abs(heights.max())]


def _flatten_foot(pose: _Pose, foot: str, toes: str, standing: Floats) -> None:
    """Pitch a foot so that ankle and ball are each as low as they get in the poses (N, J, 3).

    That is a flat foot, even if no single frame shows one.
    """
    heights = standing[:, [pose.roles[foot], pose.roles[toes]], 1]
    ankle, ball = np.quantile(heights, _FLOOR_QUANTILE, axis=0)
    drop = np.clip((ankle - ball) / (length(pose.bone(foot, toes)) or 1.0), 0.0, _STEEPEST_FOOT)
    pose.aim(foot, toes, np.sqrt(1 - drop**2) * Z - drop * Y)


def _guessed_standing_pose(skeleton: Skeleton, roles: Roles) -> _Pose:
    """A standing pose from the bones alone. They point the right way, but twist is a guess."""
    rest = skeleton.rest_positions
    hips = _both_sides(rest, roles, "UpperLeg")
    chest = skeleton.fork(roles["leftUpperArm"], roles["rightUpperArm"])
    up = _snap_to_axis(rest[roles.get("head", chest)] - rest[roles["hips"]], 25)
    upright = quat.inv(quat.looking(up, hips[0] - hips[1]))
    pose = _Pose(skeleton, roles, np.tile(upright, (len(skeleton), 1)))
    if {"spine", "leftShoulder", "rightShoulder"} <= roles.keys():
        collar = across(pose.bone("rightShoulder", "leftShoulder"), Y)
        if length(collar) > 0.05 * length(hips[0] - hips[1]):
            pose.roll("spine", Y, _snap_to_axis(collar, 45), X)
    for side in SIDES:
        pose.aim(f"{side}Shoulder", f"{side}UpperArm", OUTWARD[side])
        if dot(unit(pose.bone(f"{side}UpperLeg", f"{side}LowerLeg")), Y) > 0.7:
            pose.rotate(f"{side}UpperLeg", quat.about(X, np.pi))
        pose.aim(f"{side}UpperLeg", f"{side}LowerLeg", -Y)
        pose.aim(f"{side}Foot", f"{side}Toes", Z - 0.5 * Y)
    return pose
