"""The task that keeps a body above a floor whose height differs by frame and by surface."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...motion.arrays import Floats, Y
from ..surfaces import Surface
from .contact_tasks import inequality
from .poses import Errors, Poses


@dataclass(frozen=True, eq=False)
class UnevenFloorTask:
    """Each of S surfaces stays above its own `floors` (T, S), which are heights in metres.

    `weight` is per metre under them. Surfaces more than `margin` metres above are not looked at.
    """

    surfaces: Sequence[Surface]
    floors: Floats
    weight: float
    margin: float

    @property
    def joints(self) -> list[int]:
        return [surface.joint for surface in self.surfaces]

    def errors(self, poses: Poses) -> Iterator[Errors]:
        for surface, floor in zip(self.surfaces, self.floors[poses.frames].T, strict=True):
            if len(frames := surface.frames_below(poses, floor + self.margin)):
                points = surface.lowest(poses, frames)
                gaps = points[:, 1] - floor[frames]
                near = gaps < self.margin
                errors = inequality(gaps[near], self.weight)
                yield Errors.of_points(frames[near], surface.joint, points[near], Y, *errors)
