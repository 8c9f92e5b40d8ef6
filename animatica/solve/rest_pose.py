"""A rest pose for a humanoid whose file stores only some frame of its motion."""

import numpy as np

from ..body.humanoid import Humanoid
from ..body.humanoid.roles import ARM, LEG, SIDES
from ..body.humanoid.t_pose import t_pose_rotations
from ..body.legs import human_legs
from ..motion import Clip, Skeleton, kinematics, quat
from ..motion.arrays import Floats, length, unit
from ..motion.axes import Y
from ..notes import warning
from .contacts import detect_contacts

# What a rigger's pose stays within. Lengths are shares of the leg.
_MOST_ASYMMETRY = 0.08  # scanned bodies such as SMPL's reach half of this
_MOST_KNEE_BEND = np.radians(25)
_MOST_LEAN = np.radians(20)  # of the spine and of the neck
_HIGHEST_FOOT = 0.12  # an ankle with no toes is up to this far above the floor


def with_true_rest_pose(clip: Clip, zero_pose: Floats) -> Clip:
    """Replace a rest pose that is not neutral with a T-pose estimated from the motion.

    World poses are unchanged.
    `zero_pose` (J, 4) are the joints' world turns that set all the file's own rotations to zero.
    That pose need not be human, but unlike the stored one it has a straight back.
    """
    person = Humanoid.find(clip)
    if person is None or person.poses is None:
        return clip
    in_mid_air = clip.skeleton.rest_positions[:, 1].min() > _HIGHEST_FOOT * person.leg_length
    if _is_neutral(person) and not in_mid_air:
        return clip
    zeroed = _resting_in(clip, zero_pose)
    poses = _resting_in(person.poses, zero_pose)
    from_rest = _is_neutral(Humanoid(zeroed.skeleton, person.roles, poses))
    posed = _resting_in(zeroed, t_pose_rotations(zeroed.skeleton, person.roles, poses, from_rest))
    posed = posed.replace(skeleton=posed.skeleton.on_the_floor())
    # Joints lie inside the foot, so they rest as high as when planted, up to a sole's thickness.
    legs = human_legs(Humanoid(posed.skeleton, person.roles, None))
    sole = np.clip(detect_contacts(posed, legs).floor, 0.0, legs.padding[1])
    return posed.replace(skeleton=posed.skeleton.shifted(sole * Y)).noting(
        warning(
            "rest_pose_estimated",
            "The file has no rest pose, so a T-pose was worked out from the motion",
        )
    )


def _is_neutral(person: Humanoid) -> bool:
    """Whether the rest pose is symmetric and upright, with straight legs."""
    if not person.stands:
        return False
    roles, size, rest = person.roles, person.leg_length, person.skeleton.rest_positions
    places = quat.rotate(person.t_pose[0], rest - rest[roles["hips"]])  # facing +Z
    parts = [part for part in (*ARM, *LEG, "Toes") if all(side + part in roles for side in SIDES)]
    left, right = (places[[roles[side + part] for part in parts]] for side in SIDES)
    thighs, shins = unit(np.diff(places[person.limbs(LEG)], axis=1)).swapaxes(0, 1)
    back = unit(places[[person.chest, roles.get("head", person.chest)]])
    return bool(
        length(left - right * [-1, 1, 1]).max() < _MOST_ASYMMETRY * size
        and (thighs * shins).sum(axis=1).min() > np.cos(_MOST_KNEE_BEND)
        and (back @ Y).min() > np.cos(_MOST_LEAN)
    )


def _resting_in(clip: Clip, pose: Floats) -> Clip:
    """The same motion, on the skeleton with its joints given these world turns (J, 4) at rest."""
    old = clip.skeleton
    parents = old.parents
    of_parents = np.concatenate([[quat.IDENTITY], pose[list(parents[1:])]])
    turns = quat.mul(clip.world()[1], quat.inv(pose))
    sliding = clip.translations
    return clip.replace(
        skeleton=Skeleton(old.names, parents, quat.rotate(of_parents, old.offsets), old.roles),
        rotations=quat.continuous(kinematics.local_rotations(parents, turns)),
        translations=None if sliding is None else quat.rotate(of_parents, sliding),
    )
