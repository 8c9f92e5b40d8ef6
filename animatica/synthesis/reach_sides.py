"""On which side of the trunk an arm passes as it reaches across the body."""

from ..motion.arrays import Floats, dot, unit
from ..solve.whole_body.collisions import CollisionModel, Pair
from ..solve.whole_body.poses import Poses, turned

_HAND_BIAS = 4.0  # a hand that is 15° in front of the trunk's side outweighs the arm's own side


class ReachingModel(CollisionModel):
    """A collision model whose arms pass in front of the trunk if their hands are in front.

    An arm that has reached straight through the trunk is on all sides of it at once, so its own
    place shows no way out.
    """

    def sides(self, poses: Poses, pair: Pair) -> Floats:
        sides, chest = super().sides(poses, pair), self.volume.person.chest
        if pair[1] != "trunk":
            return sides
        forward = turned(poses.axes(chest), self.volume.t_pose_axes(chest)[2])
        in_front = dot(sides[:, -1], forward)  # the last sphere is the hand's
        return unit(sides + _HAND_BIAS * (in_front[:, None] * forward)[:, None])
