"""The source's foot contacts on a robot's rigid soles, which stand flat or on an edge."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...motion import quat
from ...motion.arrays import GROUND, TINY, Bools, Floats, Y, length, smoothstep
from ...solve.contacts import stances
from ...solve.foot_lock import corrected_rotations
from ...solve.foot_motion import NEAR_FLOOR
from ...solve.surfaces import Surface
from ...solve.whole_body.contact_tasks import HeightTask
from ...solve.whole_body.poses import Task
from ...solve.whole_body.weights import Weights
from ..footing import Footing

_MAX_LEVELLED_TILT = np.radians(25)  # a planted foot that tilts more is not taken to be level
_UNMEANT_TURN = np.radians(12)  # a planted foot that turns farther is pivoting on purpose
_SWING_SHARE, _SWING_HEIGHT = 0.7, 0.04  # of the source's foot's height, and m for a person
_TOES_FIRST = 0.001  # m that favour each later corner of a sole, so that a flat one keeps its pivot


class RobotFooting(Footing):
    """A `Footing` for soles that have four corners and do not bend."""

    @property
    def standing(self) -> Bools:
        """Whether each foot (T, 2) is down, under a leg that could carry the body."""
        return self.source.down & self.source.upright

    @property
    def flat(self) -> Bools:
        """Whether each foot (T, 2) stands on both its heel and its toes."""
        return self.standing & self.planted.all(axis=2)

    def levelled(self, feet: Floats, left: Floats) -> Floats:
        """The feet's world rotations (T, 2, 4), with the soles level where they are `flat`.

        Any other foot that is `standing` is on the edge of its heel or toes, which runs along
        `left` (3,) in its own frame. Neither turns on the spot unless the source clearly does.
        """
        fps, standing, edges = self.source.clip.fps, self.standing, quat.rotate(feet, left)
        feet = corrected_rotations(feet, _levelling(edges, edges * GROUND), standing, fps)
        feet = corrected_rotations(feet, _levelling(quat.rotate(feet, Y), Y), self.flat, fps)
        edges, turns = quat.rotate(feet, left), np.zeros(standing.shape)
        for leg, start, stop in stances(standing):
            headings = np.unwrap(np.arctan2(edges[start:stop, leg, 0], edges[start:stop, leg, 2]))
            unmeant = min(_UNMEANT_TURN / (np.ptp(headings) + TINY), 1.0)
            turns[start:stop, leg] = unmeant * (headings.mean() - headings)
        return corrected_rotations(feet, turns[..., None] * Y, standing, fps)

    def footholds(self, soles: Sequence[Surface], feet: Floats, weights: Weights) -> Iterator[Task]:
        """Tasks that keep each foot that is down on the floor, or on its step, and still.

        It pivots on whichever corner is lowest, given its world rotations `feet` (T, 2, 4).
        """
        heights, paused = self._levelled_heights(), self._paused().any(axis=2)
        heights[paused & (heights < NEAR_FLOOR * self.legs.size)] = 0.0
        for leg, down in enumerate((self.source.down | paused).T):
            yield HeightTask(
                [soles[leg]], heights[:, leg], weights.foot * down, weights.huber_delta
            )
        if len(feet) > 1:
            corners = self.legs.sole_offsets(feet)[..., 1] - _TOES_FIRST * np.arange(4)
            lowest = (corners[1:] + corners[:-1]).argmin(axis=2)
            yield from self._hold_tasks(weights, np.eye(4)[lowest])

    def swing_heights(self) -> Floats:
        """The least height (T, 2) of each sole. A long, rigid toe would scrape in a low step."""
        lifted = self._levelled_heights() * ~(self.source.down | self._paused().any(axis=2))
        return np.minimum(_SWING_SHARE * lifted, _SWING_HEIGHT * self.legs.size)

    def _is_low(self) -> Bools:
        """A source with no toes does not show how its foot tilts, so all of a low foot counts."""
        feet, is_low = self.source, super()._is_low()
        has_no_toes = (feet.legs.toes == feet.legs.ankles)[:, None]
        return is_low | (has_no_toes & is_low.any(axis=2, keepdims=True))


def _levelling(directions: Floats, level: Floats) -> Floats:
    """Rotation vectors (T, 2, 3) that take directions to `level` ones, if those are near."""
    turns = quat.to_rotvec(quat.between(directions, level))
    return turns * smoothstep(3 * (1 - length(turns) / _MAX_LEVELLED_TILT))[..., None]
