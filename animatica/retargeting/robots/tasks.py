"""States to the solver what a robot's motion is to keep: its pose, its contacts, and its room."""

from collections.abc import Iterator

import numpy as np

from ...body.robots.anatomy import Anatomy
from ...body.shape.volume import BodyVolume
from ...motion import Clip, quat
from ...motion.arrays import Floats, X, unit
from ...motion.filters import fade_weights
from ...solve.body_contacts import BodyContacts
from ...solve.robots.collisions import ShapesApartTask, collisions_of, footprints_of
from ...solve.robots.surfaces import surface_of
from ...solve.whole_body.contact_tasks import FloorTask
from ...solve.whole_body.poses import Task
from ...solve.whole_body.tasks import OrientationTask
from ...solve.whole_body.weights import Weights
from ..body_fit import part_contact_tasks
from ..options import FitOptions
from .posing import direction_tasks
from .soles import RobotFooting

# Weights per radian. A sole stays flat at the cost of its leg's direction, but an edge does not.
_BONE, _CHEST = 1.0, 1.0
_FLAT_FOOT, _PLANTED_FOOT, _FREE_FOOT = 2.0, 0.6, 0.15
_SAME_LEVEL = 0.08  # m for a person: a foot that is no higher than the other cannot pass over it
_FOOT_FADE = 0.1  # s in which a foot that leaves the ground becomes free to tilt


class RobotTasks:
    """The tasks for a robot that is to move as the `source` of the `footing` does.

    `feet` (T, 2, 4) are the world rotations that the source's feet ask of the robot's.
    """

    def __init__(
        self,
        anatomy: Anatomy,
        source: BodyVolume,
        footing: RobotFooting,
        feet: Floats,
        options: FitOptions,
    ) -> None:
        self._anatomy, self._footing, self._surface = anatomy, footing, surface_of(anatomy)
        self._weights = Weights(anatomy.legs.size, options.contacts, options.collisions)
        self._contacts, self._fps = BodyContacts(source, footing.source), footing.source.clip.fps
        self._down = footing.standing & (options.contacts > 0)
        self._flat = footing.flat & self._down
        left = quat.rotate(anatomy.facing, X)
        self.feet = footing.levelled(feet, left) if options.contacts else feet

    def pose(self, posed: Clip) -> Iterator[Task]:
        """The limbs point and the chest turns as in `posed`, and the feet turn as planned."""
        (positions, rotations), always = posed.world(), np.ones(len(posed))
        chest, fade = self._anatomy.person.chest, _FOOT_FADE * self._fps
        for limb in self._anatomy.limbs:
            bones = unit(np.diff(positions[:, limb.joints], axis=1))
            yield from direction_tasks(self._anatomy, limb, bones, _BONE * always)
        yield OrientationTask(chest, rotations[:, chest], _CHEST * always)
        for leg, ankle in enumerate(self._anatomy.legs.ankles.tolist()):
            weights = _FREE_FOOT + _PLANTED_FOOT * fade_weights(self._down[:, leg], fade)
            weights += _FLAT_FOOT * fade_weights(self._flat[:, leg], fade)
            yield OrientationTask(ankle, self.feet[:, leg], weights)

    def flat_soles(self, feet: Floats) -> Iterator[Task]:
        """The feet have these world rotations (T, 2, 4), but only while they are flat."""
        for leg, ankle in enumerate(self._anatomy.legs.ankles.tolist()):
            yield OrientationTask(ankle, feet[:, leg], _FLAT_FOOT * self._flat[:, leg])

    def footholds(self, feet: Floats) -> Iterator[Task]:
        """Feet that are down stay put, on their lowest corner given their rotations (T, 2, 4)."""
        if self._weights.contacts:
            yield from self._footing.footholds(self._surface.soles, feet, self._weights)

    def swinging_feet(self) -> Iterator[Task]:
        """Feet that the source lifts clear the floor."""
        weights = self._weights
        if weights.contacts:
            heights = self._footing.swing_heights()
            yield FloorTask(self._surface.soles, heights, weights.part, weights.margin)

    def parts_on_floor(self) -> Iterator[Task]:
        """Knees, hands, elbows, seat and back lie on the floor where the source's do."""
        if self._weights.contacts:
            sites = self._surface.sites
            yield from part_contact_tasks(self._contacts, sites, self._footing, self._weights)

    def soles_above_floor(self) -> Iterator[Task]:
        weights = self._weights
        if weights.collisions:
            yield FloorTask(self._surface.soles, 0.0, weights.floor, weights.margin)

    def feet_side_by_side(self) -> Iterator[Task]:
        """A foot that comes down or swings by next to a standing one stays beside it."""
        weights, heights = self._weights, self._footing.source.heights
        active = self._down.any(axis=1) & (np.ptp(heights, axis=1) < _SAME_LEVEL)
        if weights.collisions and active.any():
            footprints = footprints_of(self._anatomy)
            yield ShapesApartTask(footprints, weights.floor, weights.margin, active)

    def clearances(self, deepest_only: bool = False) -> Iterator[FloorTask | ShapesApartTask]:
        """All shapes are above the floor and apart. See `ShapesApartTask` for `deepest_only`."""
        weights, shapes = self._weights, collisions_of(self._anatomy.robot)
        if weights.collisions:
            yield FloorTask(self._surface.all, 0.0, weights.floor, weights.margin)
            yield ShapesApartTask(shapes, weights.floor, weights.margin, deepest_only=deepest_only)
