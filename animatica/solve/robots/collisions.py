"""Self-collision of a robot: which of its shapes overlap, and the task that parts them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ...body.robots.anatomy import Anatomy
from ...body.robots.outlines import foot_outline
from ...motion import quat
from ...motion.arrays import Bools
from ...motion.robot import Robot, Shape
from ..whole_body.contact_tasks import inequality
from ..whole_body.poses import Errors, Poses
from .distances import Gaps, ShapeSet

_BUILT_IN = 0.003  # m: shapes that overlap by more in the rest pose are modelled to, and may


class RobotCollisions:
    """A robot's shapes, and the `pairs` (P, 2) of them that are to stay apart."""

    def __init__(self, robot: Robot) -> None:
        self._shapes = ShapeSet(robot.shapes)
        self.joints: list[int] = self._shapes.joints.tolist()
        at_rest = self._shapes.gaps(Poses(robot.rest_pose, self.joints), robot.pairs, -_BUILT_IN)
        self.pairs = np.delete(robot.pairs, at_rest.pairs, axis=0)
        self.pair_joints = self._shapes.joints[self.pairs]

    def gaps(self, poses: Poses, margin: float) -> Gaps:
        """The pairs that are less than `margin` metres apart in these poses."""
        return self._shapes.gaps(poses, self.pairs, margin)


@lru_cache(maxsize=8)
def collisions_of(robot: Robot) -> RobotCollisions:
    return RobotCollisions(robot)


@lru_cache(maxsize=8)
def footprints_of(anatomy: Anatomy) -> RobotCollisions:
    """The feet as tall boxes. The shortest way out of two flat feet would put one on the other."""
    axes, boxes = quat.to_matrix(anatomy.facing).T, []
    for ankle in anatomy.legs.ankles.tolist():
        middle, half_size = foot_outline(anatomy.robot, ankle).box(axes)
        half_size[1] = half_size.max()
        boxes.append(Shape(ankle, middle, anatomy.facing, half_size, np.zeros(3)))
    return RobotCollisions(replace(anatomy.robot, shapes=tuple(boxes), pairs=np.array([[0, 1]])))


@dataclass(frozen=True, eq=False)
class ShapesApartTask:
    """No two of a robot's shapes overlap. `weight` is per metre, and `margin` as in `FloorTask`.

    It applies on the `active` frames (T,), or else on all. With `deepest_only`, it parts one pair
    a frame: limbs that are hooked into each other have pairs that push opposite ways.
    """

    collisions: RobotCollisions
    weight: float
    margin: float
    active: Bools | None = None
    deepest_only: bool = False

    @property
    def joints(self) -> list[int]:
        return self.collisions.joints

    def errors(self, poses: Poses) -> Iterator[Errors]:
        gaps = self.collisions.gaps(poses, self.margin)
        if self.active is not None:
            gaps = gaps[self.active[poses.frames][gaps.frames]]
        if self.deepest_only:
            order = np.lexsort((gaps.distances, gaps.frames))
            gaps = gaps[order[np.unique(gaps.frames[order], return_index=True)[1]]]
        first, second = self.collisions.pair_joints[gaps.pairs].T
        moves, weights = inequality(gaps.distances, self.weight)
        yield Errors.of_points(
            gaps.frames, first, gaps.points, gaps.normals, moves, weights, second
        )
