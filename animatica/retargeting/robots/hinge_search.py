"""A first guess at the angles of a chain of hinges, over a whole clip.

The hinges of a shoulder or a hip can reach a pose in two ways, and in any number when two of their
axes line up (gimbal lock), as in a T-pose. A solver that takes small steps cannot choose between
them, so a Viterbi search over the clip does.
"""

import numpy as np

from ...motion import quat
from ...motion.arrays import Floats, across, cross, dot, length, wrap_angle
from ...motion.filters import derivative, envelope, gaussian_filter
from ...motion.resample import values_at
from ...motion.robot import Robot
from ...motion.viterbi import viterbi

_SEARCH_STEP = 0.15  # radians between the angles that are tried for the first hinge
_SEARCH_FPS = 15.0
_SPEED_COST = 0.002  # of 1 radian a second in the search, against an error of 1 radian
_STRAIN_COST = 0.004  # of a hinge that is 1 radian from rest, which decides between equal poses
_GIMBAL_WEIGHT = 0.05  # of a hinge's axis, which decides where the bone does not
_SPIN_TIME = 0.3  # s over which a sudden spin of two hinges against each other is smoothed


class HingeChain:
    """N of a robot's hinges, each below the one before, and their `limits` (N, 2)."""

    def __init__(self, robot: Robot, hinges: list[int], limits: Floats) -> None:
        self._axes, self._mounts = robot.axes[hinges], robot.mounts[hinges]
        self._limits, self._rest_angles = limits[hinges], robot.rest_angles[hinges]

    def rotations(self, angles: Floats) -> Floats:
        """The last hinge's rotation (T, 4) relative to the chain's base, for angles (T, N)."""
        rotations = quat.identity(len(angles))
        for own in quat.mul(self._mounts, quat.about(self._axes, angles)).swapaxes(0, 1):
            rotations = quat.mul(rotations, own)
        return rotations

    def nearest_angles(self, rotations: Floats) -> Floats:
        """Angles (T, N) for the `rotations` (T, 4) of a waist, a neck, a wrist or an ankle.

        Those stay far from gimbal lock, so each hinge in turn takes its share.
        """
        angles = np.zeros((len(rotations), len(self._axes)))
        for n, axis in enumerate(self._axes):
            rotations = quat.mul(quat.inv(self._mounts[n]), rotations)
            angles[:, n] = self._within_limits(n, quat.twist(rotations, axis))
            rotations = quat.mul(quat.about(axis, -angles[:, n]), rotations)
        return angles

    def searched_angles(self, own: Floats, wanted: Floats, firmness: Floats, fps: float) -> Floats:
        """Angles (T, N) for a shoulder or a hip, of one to three hinges, that change smoothly.

        They take the bone and the axis of its elbow or knee, `own` (2, 3) in the last hinge's
        frame, to the `wanted` ones (T, 2, 3). `firmness` (T,) is the axis's weight.
        """
        stride = max(round(fps / _SEARCH_FPS), 1)
        frames = np.unique([*range(0, len(wanted), stride), len(wanted) - 1])
        candidates, costs = self._candidates(own, wanted[frames], firmness[frames])
        path = _smoothest_path(candidates, costs, _SPEED_COST * (fps / stride) ** 2)
        return values_at(frames.astype(float), path, np.arange(len(wanted), dtype=float))

    def _candidates(self, own: Floats, wanted: Floats, firmness: Floats) -> tuple[Floats, Floats]:
        """For K angles of the first hinge, the best of all hinges (T, K, N), and their costs."""
        low, high = self._limits[0]
        first = np.linspace(low, high, max(int((high - low) / _SEARCH_STEP), 8))
        back = quat.to_matrix(quat.mul(self._mounts[0], quat.about(self._axes[0], first)))
        # From here on, the wanted vectors (2, T, K, 3) are in the frame of the hinge last set.
        vectors = np.tensordot(wanted.swapaxes(0, 1), back, axes=(2, 1))
        angles = [np.broadcast_to(first, vectors.shape[1:3])]
        weights = np.array([np.ones(len(wanted)), firmness])[..., None]
        for n in range(1, len(self._axes)):
            vectors = vectors @ quat.to_matrix(self._mounts[n])
            if n == len(self._axes) - 1:
                angle = _best_angle(self._axes[n], own, vectors, weights)
            else:
                angle = self._middle_angle(own, vectors)
            angles.append(self._within_limits(n, angle))
            vectors = _turned_about(self._axes[n], -angles[-1], vectors)
        candidates = np.stack(angles, axis=-1)
        costs = (weights * (2 - 2 * dot(vectors, own[:, None, None]))).sum(axis=0)
        strain = candidates - self._rest_angles
        return candidates, costs + _STRAIN_COST * dot(strain, strain)

    def _middle_angle(self, own: Floats, wanted: Floats) -> Floats:
        """The second of three hinges' angles (T, K), for the bone and axis `wanted` (2, T, K, 3).

        If the last hinge twists the bone, this one puts that hinge's axis where it is in the wanted
        pose. If the last swings the bone, this one swings it too, and leaves the twist as it falls.
        """
        shares = np.array([*own, cross(*own)]) @ self._axes[2]
        last_axis = shares[0] * wanted[0] + shares[1] * wanted[1] + shares[2] * cross(*wanted)
        at_zero = quat.rotate(self._mounts[2], np.array([self._axes[2], own[0]]))
        weights = np.array([shares[0] ** 2 + _GIMBAL_WEIGHT, 1 - shares[0] ** 2])
        return _best_angle(self._axes[1], at_zero, np.array([last_axis, wanted[0]]), weights)

    def _within_limits(self, n: int, angles: Floats) -> Floats:
        middle = self._limits[n].mean()
        return np.clip(wrap_angle(angles - middle) + middle, *self._limits[n])


def spread_spins(angles: Floats, bones: Floats, fps: float) -> tuple[Floats, Floats]:
    """A shoulder's angles (T, N), smoothed where its first hinge outruns the `bones` (T, 3).

    Also returns how far (T,), from 0 to 1, each frame was smoothed.
    """
    speeds = np.abs(derivative(gaussian_filter(angles[:, 0], 0.1 * fps), fps))
    ratios = speeds / (envelope(length(derivative(bones, fps)), 0.1 * fps) + 0.5)
    if ratios.max() <= 1.5:
        return angles, np.zeros(len(angles))
    spinning = envelope(np.clip(ratios - 1.5, 0.0, 1.0), 2 * _SPIN_TIME * fps) ** 2
    smoothing = gaussian_filter(angles, _SPIN_TIME * fps) - angles
    return angles + spinning[:, None] * smoothing, spinning


def _best_angle(axis: Floats, own: Floats, wanted: Floats, weights: Floats) -> Floats:
    """The angles (...) about an axis that take V vectors (V, 3) nearest to `wanted` (V, ..., 3)."""
    sines, cosines = (
        sum(
            weight * (goal @ part)
            for weight, goal, part in zip(weights, wanted, parts, strict=True)
        )
        for parts in (cross(axis, own), across(own, axis))
    )
    return np.arctan2(sines, cosines)


def _turned_about(axis: Floats, angles: Floats, vectors: Floats) -> Floats:
    """Vectors (..., 3) rotated about one axis (3,), by Rodrigues' formula."""
    flat = vectors.reshape(-1, 3)
    along = (flat @ np.outer(axis, axis)).reshape(vectors.shape)
    sideways = (flat @ cross(axis, np.eye(3))).reshape(vectors.shape)
    cosines, sines = np.cos(angles)[..., None], np.sin(angles)[..., None]
    return along + cosines * (vectors - along) + sines * sideways


def _smoothest_path(candidates: Floats, costs: Floats, step_cost: float) -> Floats:
    """One of the K `candidates` (T, K, N) for each frame (T, N), at the least total cost.

    That is their `costs` (T, K), plus `step_cost` times the squared change from frame to frame.
    """
    # |a - b|² is (a, |a|², 1) · (-2b, 1, |b|²), so one product gives all of a step's costs.
    squares = dot(candidates, candidates)[..., None]
    ones = np.ones(squares.shape)
    starts = step_cost * np.concatenate([candidates, squares, ones], axis=2)
    ends = np.concatenate([-2 * candidates, ones, squares], axis=2).swapaxes(1, 2).copy()
    states = viterbi(costs, lambda t: starts[t - 1] @ ends[t]).states()
    return candidates[np.arange(len(costs)), states]
