"""Operations on knees and elbows."""

import numpy as np

from ...errors import AnimaticaError
from ...motion import Clip, quat
from ...motion.arrays import Ints, Y, cross, dot, unit
from ...motion.filters import envelope
from ...solve import ik
from .job import Job


def named_limbs(job: Job, limbs: Ints) -> list[int]:
    """Which of these limbs (N, 3) have all their joints in the step."""
    found = [n for n, limb in enumerate(limbs.tolist()) if set(limb) <= set(job.joints)]
    if not found:
        raise AnimaticaError(
            "its joints must include the three of a limb, such as thigh, shin and foot"
        )
    return found


def lift_limbs(job: Job, floor: float | None = None, fade: int = 3) -> Clip:
    """Bend legs and arms so that their feet and hands stay over the floor, turned as they were."""
    clip, ground, (limbs, hinges) = job.clip, job.feet(floor), job.subject.limbs
    chosen = named_limbs(job, limbs)
    limbs, (joints, depths) = limbs[chosen], ground.penetration(job.subject.frame)
    depths = np.maximum(depths[:, [joints.tolist().index(tip) for tip in limbs[:, 2]]], 0.0)
    rises = envelope(depths, 0.04 * clip.fps) * job.fading(fade)[:, None] * ground.legs.size
    places, turns = clip.world(limbs)
    goals, rotations = places[:, :, 2] + rises[..., None] * Y, clip.rotations.copy()
    rotations[:, limbs] = ik.two_bone_ik(rotations[:, limbs], places, turns, goals, hinges[chosen])
    return clip.replace(rotations=rotations)


def unbend(job: Job, how: str = "straighten") -> Clip:
    """Mend knees and elbows wherever they bend backwards.

    straighten  they stop at straight
    mirror      they bend forwards by as much
    swing       the same, and the limb swings so that its hand or foot stays in place
    """
    clip, (limbs, hinges) = job.clip, job.subject.hinged
    chosen = named_limbs(job, limbs)
    limbs, rotations = limbs[chosen], clip.rotations.copy()
    places, turns = clip.world(limbs)
    upper, lower = np.moveaxis(np.diff(places, axis=2), 2, 0)
    axis = unit(cross(upper, lower))
    backward = ik.bend_angles(places, turns[:, :, 0], hinges[chosen]) < 0
    angle = np.arccos(np.clip(dot(unit(upper), unit(lower)), -1, 1)) * backward
    bending = quat.about(axis, -angle * (1 if how == "straighten" else 2))
    changes = quat.identity(*places.shape[:3])
    changes[:, :, 1] = bending
    if how == "swing":
        changes[:, :, 0] = quat.between(upper + quat.rotate(bending, lower), upper + lower)
        changes[:, :, 2] = quat.inv(quat.mul(changes[:, :, 0], bending))
    rotations[:, limbs] = ik.rotated_in_world(rotations[:, limbs], turns, changes)
    return clip.replace(rotations=rotations)
