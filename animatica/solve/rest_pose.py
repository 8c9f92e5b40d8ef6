"""A rest pose for a humanoid whose file stores only some frame of its motion."""

import numpy as np

from ..body.humanoid import Humanoid
from ..body.humanoid.roles import ARM, LEG, SIDES
from ..body.humanoid.t_pose import t_pose_rotations, with_open_hands
from ..body.legs import human_legs
from ..motion import Clip, Skeleton, kinematics, quat
from ..motion.arrays import Floats, Y, length, unit
from ..notes import warning
from .contacts import detect_contacts

# The limits of a neutral rest pose. Lengths are shares of the leg's length.
_MAX_ASYMMETRY = 0.08  # scanned bodies such as SMPL's reach half of this
_MAX_KNEE_BEND = np.radians(25)
_MAX_LEAN = np.radians(20)  # of the spine and of the neck
_MAX_FOOT_HEIGHT = 0.12  # an ankle with no toes is up to this far above the floor


def with_true_rest_pose(clip: Clip, zero_pose: Floats) -> Clip:
    """The clip with a T-pose estimated from its motion, if its rest pose is not neutral or floats.

    World poses are unchanged. `zero_pose` (J, 4) are the joints' world rotations that set all the
    file's own rotations to zero. That pose need not be human, but it has a straight back.
    """
    person = Humanoid.find(clip)
    if person is None or person.poses is None:
        return clip
    in_mid_air = clip.skeleton.rest_positions[:, 1].min() > _MAX_FOOT_HEIGHT * person.leg_length
    if _is_neutral(person) and not in_mid_air:
        return clip
    zeroed = _with_rest_pose(clip, zero_pose)
    poses = _with_rest_pose(person.poses, zero_pose)
    is_neutral = _is_neutral(Humanoid(zeroed.skeleton, person.roles, poses))
    t_pose = t_pose_rotations(zeroed.skeleton, person.roles, poses, is_neutral)
    t_pose = with_open_hands(zeroed.skeleton, person.roles, t_pose)
    posed = _with_rest_pose(zeroed, t_pose)
    posed = posed.replace(skeleton=posed.skeleton.on_the_floor())
    # Joints lie inside the foot, so they rest as high as when planted, up to a sole's thickness.
    legs = human_legs(Humanoid(posed.skeleton, person.roles, None))
    sole = np.clip(detect_contacts(posed, legs).floor, 0.0, legs.padding[1])
    posed = posed.replace(skeleton=posed.skeleton.shifted(sole * Y))
    text = "The file has no rest pose, so a T-pose was worked out from the motion"
    return posed.noting(warning("rest_pose_estimated", text))


def _is_neutral(person: Humanoid) -> bool:
    """Whether the rest pose is symmetric and upright, with straight legs."""
    if not person.stands:
        return False
    roles, size, rest = person.roles, person.leg_length, person.skeleton.rest_positions
    positions = quat.rotate(person.t_pose[0], rest - rest[roles["hips"]])  # facing +Z
    parts = [part for part in (*ARM, *LEG, "Toes") if all(side + part in roles for side in SIDES)]
    left, right = (positions[[roles[side + part] for part in parts]] for side in SIDES)
    thighs, shins = unit(np.diff(positions[person.limbs(LEG)], axis=1)).swapaxes(0, 1)
    back = unit(positions[[person.chest, roles.get("head", person.chest)]])
    return bool(
        length(left - right * [-1, 1, 1]).max() < _MAX_ASYMMETRY * size
        and (thighs * shins).sum(axis=1).min() > np.cos(_MAX_KNEE_BEND)
        and (back @ Y).min() > np.cos(_MAX_LEAN)
    )


def _with_rest_pose(clip: Clip, pose: Floats) -> Clip:
    """The same motion, on a skeleton that rests in the `pose` of these world rotations (J, 4)."""
    old, parents = clip.skeleton, clip.skeleton.parents
    parent_rotations = np.concatenate([[quat.IDENTITY], pose[list(parents[1:])]])
    world_rotations = quat.mul(clip.world()[1], quat.inv(pose))
    offsets, translations = quat.rotate(parent_rotations, old.offsets), clip.translations
    return clip.replace(
        skeleton=Skeleton(old.names, parents, offsets, old.roles),
        rotations=quat.continuous(kinematics.local_rotations(parents, world_rotations)),
        translations=None if translations is None else quat.rotate(parent_rotations, translations),
    )
