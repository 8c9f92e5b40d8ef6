"""`PoseGoals`: what a robot is to copy of a humanoid's poses, whatever its own hinges are."""

from dataclasses import dataclass

import numpy as np

from ...body.humanoid import Humanoid
from ...body.humanoid.roles import ARM, LEG
from ...body.robots.anatomy import Anatomy
from ...motion import Clip, quat
from ...motion.arrays import Floats, across, cross, dot, smoothstep, unit
from ...motion.filters import gaussian_filter

_STRAIGHT_TWIST = 0.3  # how much a limb's own twist counts, against the sine of its bend
_SIDEWAYS = 0.25  # the cosine under which a knee's bend is neither forwards nor backwards
_MOST_ANKLE, _FLIPPED_ANKLE = np.radians(85), np.radians(120)  # a dancer's points by 80°
_FOOT_SMOOTHING = 0.05  # s: a rigid sole would scrape if it followed the noise of a captured foot


@dataclass(frozen=True, eq=False)
class PoseGoals:
    """How a robot is to be posed on each of T frames, in the world. Limbs are as in `Anatomy`.

    bones      (T, 4, 2, 3) the directions of each limb's upper and lower bone
    bend_axes  (T, 4, 3) what each knee or elbow bends about. It is shorter where that is less sure
    rotations  the world rotations (T, 4) of its head, pelvis, chest, feet and hands, by joint
    """

    bones: Floats
    bend_axes: Floats
    rotations: dict[int, Floats]

    @classmethod
    def of(cls, clip: Clip, source: Humanoid, anatomy: Anatomy) -> "PoseGoals":
        """The goals that give a robot the poses of a clip of the `source`."""
        positions, rotations = clip.world()
        limbs = np.vstack([source.limbs(LEG), source.limbs(ARM)])
        bones = unit(np.diff(positions[:, limbs], axis=2))

        # Of several joints along a bone, the last is the one that the elbow's axis turns with.
        above = [source.skeleton.parents[middle] for middle in limbs[:, 1]]
        axes = np.vstack([source.hinges(LEG), source.hinges(ARM)])
        in_t_pose = quat.rotate(source.t_pose[limbs[:, 0]], axes)
        twists = quat.rotate(
            quat.mul(rotations[:, above], quat.inv(source.t_pose[above])), in_t_pose
        )
        # A bent limb shows its own axis. A straight one goes by the twist that it came with.
        bends = cross(bones[:, :, 0], bones[:, :, 1])
        # A knee that bends the wrong way is no reason to turn the whole leg round.
        bends[:, :2] *= np.tanh(dot(unit(bends), twists)[:, :2, None] / _SIDEWAYS)
        bends += _STRAIGHT_TWIST * twists

        wanted = {}
        for joint, other in zip(
            _turned_joints(anatomy.person), _turned_joints(source), strict=True
        ):
            from_t_pose = quat.mul(rotations[:, other], quat.inv(source.t_pose[other]))
            wanted[joint] = quat.mul(from_t_pose, anatomy.t_pose(joint))
        bend_axes = across(bends, bones[:, :, 0])
        for n, leg in enumerate(anatomy.limbs[:2]):
            foot = leg.joints[2]
            straight = quat.mul(
                anatomy.lower_turns(leg, bones[:, n, 1], bend_axes[:, n]), anatomy.rest[1][foot]
            )
            wanted[foot] = _believable_foot(wanted[foot], straight, clip.fps)
        return cls(bones, bend_axes, wanted)


def _believable_foot(rotations: Floats, straight: Floats, fps: float) -> Floats:
    """A foot's world rotations (T, 4), smoothed, and made `straight` where no ankle could do them.

    Swapped markers turn a captured foot round, and the whole robot would twist to follow it.
    """
    bends = quat.angle(quat.mul(rotations, quat.inv(straight)))
    doubts = smoothstep((bends - _MOST_ANKLE) / (_FLIPPED_ANKLE - _MOST_ANKLE))
    believed = quat.continuous(quat.slerp(rotations, straight, doubts))
    return unit(gaussian_filter(believed, _FOOT_SMOOTHING * fps))


def _turned_joints(body: Humanoid) -> list[int]:
    """The head, pelvis, chest, feet and hands. If one joint is several, the later one counts."""
    ends = [*body.limbs(LEG)[:, 2].tolist(), *body.limbs(ARM)[:, 2].tolist()]
    return [body.roles.get("head", body.chest), body.pelvis, body.chest, *ends]
