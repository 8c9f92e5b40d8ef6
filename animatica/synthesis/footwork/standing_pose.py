"""A way to stand for a body whose references only travel, made from the mean pose of its gait."""

import numpy as np

from ...body.actor import Actor
from ...body.humanoid import Humanoid
from ...body.humanoid.roles import ARM, SIDES
from ...body.humanoid.t_pose import OUTWARD, hinge_axis
from ...motion import Clip, kinematics, quat
from ...motion.arrays import GROUND, Floats, Y, cross
from ...motion.resample import rotations_at
from ...solve import ik
from ...solve.foot_lock import with_foot_rotations
from .in_place import InPlaceMotion
from .sources import SegmentSource

_ARM_DROP, _ELBOW_BEND = np.radians(78), np.radians(18)  # from the T-pose, for hanging arms
_TOES_OUT = np.radians(7)
_KNEE_GIVE = 0.008  # of a leg's length: standing knees are not locked
_SWAY = 0.08  # the share of its gait that a standing body keeps, so that it does not freeze
_SWAY_TEMPO = 0.3  # and the multiple of its own tempo at which that plays
_MEASURED_SECONDS = 10.0
# A body stands as it walks, but relaxes by this much from the lean and bent arms of a run:
_SPEEDS, _RELAXING = (1.6, 3.0), (0.0, 0.8)  # m/s for a person; shares


def standing_like(gait: SegmentSource, frames: int, fps: float) -> Clip:
    """So many frames of standing at the origin, with the posture and arms that a gait has."""
    graph, actor = gait.graph, gait.graph.actor
    assert actor.person
    assert actor.legs
    sample = graph.clip[: round(_MEASURED_SECONDS * graph.clip.fps)]
    motion = InPlaceMotion.of_travel(sample, actor, graph.floor)
    moving = quat.continuous(motion.clip.rotations)
    relaxing = np.interp(gait.pace.speed / actor.size, _SPEEDS, _RELAXING)
    neutral = _neutral_pose(actor.person)
    pose = quat.slerp(quat.mean(moving), neutral, relaxing * _carries_limbs(actor.person))

    # The gait plays to and fro, so that it has no cut.
    last = len(moving) - 1
    played = np.arange(frames) * _SWAY_TEMPO * sample.fps / fps
    swaying = rotations_at(
        np.arange(len(moving), dtype=float), moving, last * (1 - np.cos(np.pi * played / last)) / 2
    )
    sway = quat.mul(quat.inv(quat.mean(moving)), swaying)
    rotations = quat.mul(pose, quat.slerp(quat.IDENTITY, sway, _SWAY * (1 - relaxing)))
    for hip in actor.legs.joints[:, 0]:
        rotations[:, actor.skeleton.below(hip)] = neutral[actor.skeleton.below(hip)]

    upright = Clip(actor.skeleton, neutral[None], np.zeros((1, 3)), fps)
    floor = float(motion.floors[0])
    height = floor - actor.legs.soles(upright)[..., 1].min()
    walking_height = motion.clip.root_positions[:, 1].max()
    lowered = min(height - _KNEE_GIVE * actor.legs.length, walking_height + relaxing * height)
    standing = Clip(actor.skeleton, rotations, np.tile(lowered * Y, (frames, 1)), fps)
    return _on_its_feet(standing, upright.replace(root_positions=height * Y[None]), actor)


def _neutral_pose(person: Humanoid) -> Floats:
    """Local rotations (J, 4) of a person who stands straight, with hanging arms."""
    skeleton, world = person.skeleton, person.body_t_pose.copy()
    for side, (upper_arm, forearm, _) in zip(SIDES, person.limbs(ARM).tolist(), strict=True):
        for joint, turn in (
            (forearm, quat.about(hinge_axis(side, ARM), _ELBOW_BEND)),
            (upper_arm, quat.about(cross(OUTWARD[side], -Y), _ARM_DROP)),
            (person.roles[f"{side}Foot"], quat.about(Y, _TOES_OUT * OUTWARD[side][0])),
        ):
            world[skeleton.below(joint)] = quat.mul(turn, world[skeleton.below(joint)])
    return kinematics.local_rotations(skeleton.parents, world[None])[0]


def _carries_limbs(person: Humanoid) -> Floats:
    """1 for each joint (J,) of the trunk, the head and the arms, and 0 for fingers and the like."""
    ends = [*person.limbs(ARM)[:, 2].tolist(), person.roles.get("head", person.chest)]
    weights = np.zeros(len(person.skeleton))
    weights[[joint for end in ends for joint in person.skeleton.lineage(end)]] = 1.0
    return weights


def _on_its_feet(clip: Clip, upright: Clip, actor: Actor) -> Clip:
    """The clip with its legs bent so that its feet are where the one frame `upright` has them."""
    assert actor.legs
    legs = actor.legs
    targets, flat = upright.world(legs.ankles)
    # The ankles are a little behind the hips, which puts the weight over the middle of the feet.
    targets = targets - 0.3 * quat.rotate(flat, legs.sole[:, -1]) * GROUND
    clip = with_foot_rotations(clip, legs, flat)
    rotations, (positions, world) = clip.rotations.copy(), clip.world(legs.joints)
    rotations[:, legs.joints] = ik.two_bone_ik(
        rotations[:, legs.joints], positions, world, targets, legs.hinges
    )
    return clip.replace(rotations=rotations)
