"""Estimates how far the errors of fitted curves move a rig's joints, without evaluating it.

A small error in a control's rotation swings all that it carries about its head, and one in its
location shifts them. These add up along a chain. That is exact enough to place nearly all keys, and
tells which control is to blame wherever Blender shows more.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass

import numpy as np

from ....motion import quat
from ....motion.arrays import Bools, Floats, Ints, cross, dot, length, unit
from ....progress import Steps
from ...scene.channels import to_quat

_BLOCK = 2000  # pairs of a joint and a sample that are blamed between two chances to pause
_SHARE_OF_THE_WORST = 0.85  # of the worst control's effect makes another a culprit too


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


class FitErrors:
    """The errors of N controls on S samples, as rotation vectors, shifts and changes of scale."""

    def __init__(self, controls: list[ControlMotion]) -> None:
        self._controls = controls
        self._heads = np.array([control.heads for control in controls])
        self._turns, self._shifts = np.zeros((2, *self._heads.shape))
        self.shape = self._heads.shape[:2]  # N and S
        self._growths = np.zeros(self.shape)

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

    def copy(self) -> "FitErrors":
        """The errors as they are now, for `change_from`."""
        copied = copy(self)
        copied._turns, copied._shifts = self._turns.copy(), self._shifts.copy()
        copied._growths = self._growths.copy()
        return copied

    def change_from(self, before: "FitErrors") -> Floats:
        """The most (S,) that any control's error has changed, as far as a metre from its head."""
        changes = length(self._turns - before._turns) + length(self._shifts - before._shifts)
        return (changes + np.abs(self._growths - before._growths)).max(axis=0)

    def of_joints(self, positions: Floats, carries: Bools) -> Floats:
        """Errors (P, S) of joints at `positions` (P, S, 3), given what `carries` (N, P) them."""
        about_origin = self._shifts - cross(self._turns, self._heads)
        turns, shifts = (
            np.tensordot(carries.T.astype(float), each, 1) for each in (self._turns, about_origin)
        )
        return length(cross(turns, positions) + shifts)

    def largest_contributors(
        self, positions: Floats, is_off: Bools, carries: Bools, suspects: Bools | None
    ) -> Steps[Bools]:
        """For each joint and sample that `is_off` (P, S), the control (N, S) most to blame.

        With `suspects` (N, S), only one of those is blamed.
        """
        blamed = np.zeros(self.shape, bool)
        for joints, samples in _in_blocks(is_off):
            moves, _ = self._moves(positions[joints, samples], samples)
            moves *= carries[:, joints, None]
            # A control that works against the others may still be the only suspect.
            effects = np.maximum(dot(moves, unit(moves.sum(axis=0))), 0.0) + length(moves) / 1000
            if suspects is not None:
                effects *= suspects[:, samples]
            has_one = effects.max(axis=0) > 0
            blamed[effects.argmax(axis=0)[has_one], samples[has_one]] = True
            yield
        return blamed

    def likely_contributors(self, positions: Floats, is_off: Bools, moves: Bools) -> Steps[Bools]:
        """The controls (N, S) that may well be why a joint `is_off` (P, S), of those that move it.

        This is for errors that the estimate has missed, such as a knee's in IK.
        """
        blamed = np.zeros(self.shape, bool)
        for joints, samples in _in_blocks(is_off):
            rigid, by_scale = self._moves(positions[joints, samples], samples)
            effects = (length(rigid) + by_scale) * moves[:, joints]
            controls, pairs = np.nonzero(effects > _SHARE_OF_THE_WORST * effects.max(axis=0))
            blamed[controls, samples[pairs]] = True
            yield
        return blamed

    def _moves(self, points: Floats, samples: Ints) -> tuple[Floats, Floats]:
        """How each control moves points (n, 3): rigidly (N, n, 3), and how far by its scale."""
        arms = points - self._heads[:, samples]
        rigid = cross(self._turns[:, samples], arms) + self._shifts[:, samples]
        return rigid, self._growths[:, samples] * length(arms)


def _in_blocks(is_off: Bools) -> Iterator[Ints]:
    """The joints and the samples (2, n) of the pairs that are off (P, S), some at a time."""
    pairs = np.argwhere(is_off)
    return (pairs[start : start + _BLOCK].T for start in range(0, len(pairs), _BLOCK))
