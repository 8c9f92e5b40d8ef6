"""A foot's pose as a place, a tilt and a lift, so that it can be put elsewhere and still roll."""

from dataclasses import dataclass

import numpy as np

from ...body.actor import Actor
from ...motion import Clip, quat
from ...motion.arrays import GROUND, Bools, Floats, Y, smoothstep

_FLAT = 0.01  # metres for a person: a heel and a ball that differ by less are both down
# A foot rolls about its ankle while its toes are high, and about its ball once they are low.
_TOES_DOWN, _TOES_UP = 0.04, 0.075


@dataclass(frozen=True, eq=False)
class FootPoses:
    """Both feet on T frames.

    places  (T, 2, 3) where on the ground the ball would be if the foot were put down flat, by
            rolling it as it does in a stance. In a stance, that does not change
    yaws    (T, 2) in radians, unwrapped: 0 points along +Z
    tilts   (T, 2, 4) the rotation from lying flat, before the yaw
    lifts   (T, 2) the height in the world of the sole's lowest point
    """

    places: Floats
    yaws: Floats
    tilts: Floats
    lifts: Floats


class Feet:
    """Converts between a person's ankles and `FootPoses`."""

    def __init__(self, actor: Actor) -> None:
        assert actor.person
        assert actor.legs
        self.legs, self._size = actor.legs, actor.size
        self._flat = actor.person.body_t_pose[self.legs.ankles]
        self._to_balls = self.legs.sole[:, -1]
        self.ball_offsets = quat.rotate(self._flat, self._to_balls) * GROUND  # from the ankles

    def poses(self, clip: Clip) -> FootPoses:
        ankles, rotations = clip.world(self.legs.ankles)
        from_flat = quat.mul(rotations, quat.inv(self._flat))
        yaws = np.unwrap(quat.twist(from_flat, Y), axis=0)
        tilts = quat.mul(quat.about(Y, -yaws), from_flat)
        lifts = ankles[..., 1] + self.legs.sole_offsets(rotations)[..., 1].min(axis=2)
        return FootPoses(ankles * GROUND + self._to_places(rotations, yaws), yaws, tilts, lifts)

    def ankles(self, poses: FootPoses) -> tuple[Floats, Floats]:
        """The ankles' world positions (T, 2, 3) and rotations (T, 2, 4)."""
        rotations = quat.mul(quat.mul(quat.about(Y, poses.yaws), poses.tilts), self._flat)
        heights = poses.lifts - self.legs.sole_offsets(rotations)[..., 1].min(axis=2)
        places = poses.places - self._to_places(rotations, poses.yaws)
        return places + heights[..., None] * Y, rotations

    def planted(self, rotations: Floats, down: Bools) -> Bools:
        """The sole points (T, 2, P) that are on the ground, for feet (T, 2, 4) that are `down`."""
        heel_over_ball = self._heel_over_ball(rotations)
        flat = _FLAT * self._size
        return self.legs.sole_flags(down & (heel_over_ball < flat), down & (heel_over_ball > -flat))

    def is_on_ball(self, clip: Clip) -> Bools:
        """Whether each foot (T, 2) has its heel raised."""
        return self._heel_over_ball(clip.world(self.legs.ankles)[1]) > _FLAT * self._size

    def _heel_over_ball(self, rotations: Floats) -> Floats:
        heights = self.legs.sole_offsets(rotations)[..., 1]
        return heights[..., 0] - heights[..., -1]

    def _to_places(self, rotations: Floats, yaws: Floats) -> Floats:
        """From each ankle to its foot's place (T, 2, 3), along the ground."""
        # A runner's foot that is kicked up behind has its toes high too, but upside down.
        is_upright = quat.rotate(quat.mul(rotations, quat.inv(self._flat)), Y)[..., 1] > 0
        toe_heights = (-self._heel_over_ball(rotations) * is_upright)[..., None] / self._size
        on_ball = 1 - smoothstep((toe_heights - _TOES_DOWN) / (_TOES_UP - _TOES_DOWN))
        rolled_down = quat.rotate(quat.about(Y, yaws), self.ball_offsets)
        return rolled_down + on_ball * (
            quat.rotate(rotations, self._to_balls) * GROUND - rolled_down
        )
