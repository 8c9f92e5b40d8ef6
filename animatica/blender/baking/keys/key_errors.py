"""Estimates how far the errors of fitted curves move a rig's joints, without evaluating it.

A small error in a control's rotation swings all that it carries about its head, and one in its
location shifts them. These add up along a chain. That is exact enough to place nearly all keys, and
tells which control is to blame wherever Blender shows more.
"""

from dataclasses import dataclass

import numpy as np

from ....motion import quat
from ....motion.arrays import Bools, Floats, Ints, cross, length
from ...scene.channels import to_quat

_BLOCK = 2000  # pairs of a sample and a point that are blamed at once, which limits memory


@dataclass(frozen=True)
class ControlMotion:
    """How one control, a bone or the object, moves on S samples, in the world and in metres.

    axes           (S, 3, 3) its own, of length 1
    location_axes  (S, 3, 3) the moves that one unit of each location channel makes
    size           the distance from its head at which its own rotation and scale are judged
    """

    heads: Floats
    axes: Floats
    location_axes: Floats
    rotation_mode: str
    size: float


class KeyErrors:
    """The errors of N controls on S samples, as rotation vectors, shifts and changes of scale."""

    def __init__(self, controls: list[ControlMotion]) -> None:
        self._controls = controls
        self._heads = np.array([control.heads for control in controls])
        self._turns, self._shifts = np.zeros((2, *self._heads.shape))
        self._growths = np.zeros(self._heads.shape[:2])

    def record(self, control: int, channel: str, dense: Floats, fitted: Floats) -> None:
        """Take note of the values (S, components) of one of a control's transform channels."""
        motion = self._controls[control]
        if channel == "location":
            self._shifts[control] = np.einsum("sij,sj->si", motion.location_axes, fitted - dense)
        elif channel == "scale":
            self._growths[control] = np.abs(fitted - dense).max(axis=1)
        else:
            wanted, reached = (to_quat(each, motion.rotation_mode) for each in (dense, fitted))
            change = quat.mul(quat.inv(wanted), reached)
            local = 2 * change[:, :3] * np.copysign(1.0, change[:, 3:])
            self._turns[control] = np.einsum("sij,sj->si", motion.axes, local)

    def own(self) -> Floats:
        """How far (N, S) each control's own errors move a point at its `size` from its head."""
        sizes = np.array([control.size for control in self._controls])[:, None]
        return length(self._shifts) + (length(self._turns) + self._growths) * sizes

    def of_points(self, points: Floats, carries: Bools) -> Floats:
        """How far off (P, S) the points (P, S, 3) are, given which each control `carries` (N, P)."""
        about_origin = self._shifts - cross(self._turns, self._heads)
        turns, shifts = (
            np.tensordot(carries.T.astype(float), each, 1) for each in (self._turns, about_origin)
        )
        return length(cross(turns, points) + shifts)

    def blame(self, points: Floats, is_off: Bools, moves: Bools, share: float) -> Bools:
        """The controls (N, S) that do most to put points (P, S, 3) where they are off (P, S).

        `moves` (N, P) are the points that each control can move. Any control counts that does at
        least this `share` of what the worst one does.
        """
        blamed = np.zeros(self._growths.shape, bool)
        pairs = np.argwhere(is_off)
        for start in range(0, len(pairs), _BLOCK):
            point, sample = pairs[start : start + _BLOCK].T
            effects = self._effects(points[point, sample], sample) * moves[:, point]
            control, pair = np.nonzero((effects >= share * effects.max(axis=0)) & (effects > 0))
            blamed[control, sample[pair]] = True
        return blamed

    def _effects(self, points: Floats, samples: Ints) -> Floats:
        """How far (N, n) each control would move each point (n, 3) on its sample, if it carried it."""
        arms = points - self._heads[:, samples]
        moves = cross(self._turns[:, samples], arms) + self._shifts[:, samples]
        return length(moves) + self._growths[:, samples] * length(arms)
