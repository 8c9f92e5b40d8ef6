"""Which of a humanoid's joints the solver may turn, and how reluctantly.

Stiffnesses are per radian, or for the root per metre on a person. Their ratios decide how a change
is shared: the body rises before a knee bends, and a wrist gives way before a shoulder does.
"""

from dataclasses import replace

import numpy as np

from ...body.humanoid import Humanoid
from ...body.humanoid.roles import ARM
from ...body.legs import Legs
from ...motion import Clip, quat
from ...motion.arrays import X
from .freedoms import Freedom, ball_joint, limb_hinge, root_shift

_ROOT_SIDEWAYS, _ROOT_UP = 1.0, 0.4
_PELVIS, _SPINE, _NECK = 0.6, 0.6, 0.4
_HIP, _KNEE, _ANKLE, _TOES = 0.35, 0.25, 0.08, 0.06
_COLLAR, _SHOULDER, _ELBOW, _WRIST = 0.7, 0.3, 0.4, 0.2
_TOES_UP, _TOES_DOWN = np.radians(65), np.radians(15)  # the range of toes, from straight
_MOST_WRIST = np.radians(40)  # a wrist that gives way by more looks broken
# Ease times in seconds. Legs must settle within a step. Arms that dodge as quickly would flap.
_TRUNK_EASE, _LEG_EASE, _ARM_EASE, _WRIST_EASE, _END_EASE = 0.15, 0.1, 0.2, 0.12, 0.06


def root_freedoms(size: float) -> list[Freedom]:
    """The root's position, for a body of this size relative to a person's."""
    return root_shift(_ROOT_SIDEWAYS / size, _ROOT_UP / size, _TRUNK_EASE)


def pelvis_freedoms(person: Humanoid) -> list[Freedom]:
    """The rotation of the hips, which turns the whole body."""
    return ball_joint(person.roles["hips"], _PELVIS, _TRUNK_EASE)


def trunk_freedoms(person: Humanoid) -> list[Freedom]:
    """The pelvis, two joints of the spine, and the neck."""
    roles, to_pelvis = person.roles, person.skeleton.lineage(person.pelvis)
    spine = [roles[r] for r in ("spine", "chest") if r in roles and roles[r] not in to_pelvis]
    freedoms = pelvis_freedoms(person)
    for joint in spine:
        freedoms += ball_joint(joint, _SPINE, _TRUNK_EASE)
    necks = [roles[r] for r in ("neck", "head") if roles.get(r, person.chest) != person.chest]
    return freedoms + (ball_joint(necks[0], _NECK, _TRUNK_EASE) if necks else [])


def leg_freedoms(clip: Clip, legs: Legs) -> list[Freedom]:
    """Each leg's hip, knee and ankle. They may be an animal's."""
    freedoms = []
    for limb, hinge in zip(legs.joints.tolist(), legs.hinges, strict=True):
        freedoms += ball_joint(limb[0], _HIP, _LEG_EASE) + ball_joint(limb[2], _ANKLE, _END_EASE)
        freedoms.append(limb_hinge(clip, limb, hinge, _KNEE, _LEG_EASE))
    return freedoms


def toe_freedoms(clip: Clip, person: Humanoid) -> list[Freedom]:
    """The toes of each foot that has any, which bend up and down within their range."""
    freedoms, t_pose = [], person.body_t_pose
    for toes in (person.roles[role] for role in ("leftToes", "rightToes") if role in person.roles):
        to_foot = quat.inv(t_pose[person.skeleton.parents[toes]])
        axis, straight = quat.rotate(to_foot, X), quat.mul(to_foot, t_pose[toes])
        bend = quat.twist(quat.mul(clip.rotations[:, toes], quat.inv(straight)), axis)
        low, high = np.minimum(-_TOES_UP - bend, 0.0), np.maximum(_TOES_DOWN - bend, 0.0)
        freedoms.append(Freedom(toes, axis, _TOES, _END_EASE, low, high))
    return freedoms


def arm_freedoms(clip: Clip, person: Humanoid, arm: int) -> list[Freedom]:
    """The collar bone, shoulder, elbow and wrist of the left arm (0) or the right (1)."""
    limb = person.limbs(ARM)[arm].tolist()
    freedoms = ball_joint(limb[0], _SHOULDER, _ARM_EASE)
    freedoms += ball_joint(limb[2], _WRIST, _WRIST_EASE, _MOST_WRIST)
    freedoms.append(limb_hinge(clip, limb, person.hinges(ARM)[arm], _ELBOW, _ARM_EASE))
    if (collar := person.roles.get(("leftShoulder", "rightShoulder")[arm])) is not None:
        freedoms += ball_joint(collar, _COLLAR, _ARM_EASE)
    return freedoms


def limb_freedoms(clip: Clip, person: Humanoid, legs: Legs, knee: float = 1.0) -> list[Freedom]:
    """All four limbs and the toes, with knees that are `knee` times as stiff as usual."""
    freedoms, knees = (
        leg_freedoms(clip, legs) + toe_freedoms(clip, person),
        legs.joints[:, 1].tolist(),
    )
    for side in (0, 1):
        freedoms += arm_freedoms(clip, person, side)
    # The real skeleton could not play a bend in a virtual joint.
    freedoms = [freedom for freedom in freedoms if freedom.joint not in person.virtual]
    return [replace(f, stiffness=knee * f.stiffness) if f.joint in knees else f for f in freedoms]


def all_freedoms(clip: Clip, person: Humanoid, legs: Legs) -> list[Freedom]:
    """The root, the trunk and all four limbs."""
    return root_freedoms(legs.size) + trunk_freedoms(person) + limb_freedoms(clip, person, legs)
