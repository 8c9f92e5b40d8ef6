"""A first guess at the hinge angles of both of the G1's arms, or both legs, over a whole clip.

Each limb starts with a pitch, a roll and a yaw hinge. Those can reach a pose in two ways, and in
any number when pitch and yaw line up (gimbal lock), as in a T-pose. A solver that takes small steps
cannot choose between them, so a Viterbi search over the clip does.
"""

import numpy as np

from ..body.standard.g1 import AXES, HINGES, LIMITS, MOUNTS, wrap_angles
from ..motion import quat
from ..motion.arrays import Floats, Ints, X, Y, Z, dot, length, unit
from ..motion.filters import derivative, envelope, gaussian_filter
from ..motion.resample import values_at
from ..motion.viterbi import viterbi

# Radians, each 1% of its range short of the hinge's stop.
LOWER_LIMITS, UPPER_LIMITS = (LIMITS + np.diff(LIMITS) * [0.01, -0.01]).T

_SEARCH_PITCHES = 40
_SEARCH_FPS = 30.0
_SPEED_COST = 0.002  # of 1 radian a second in the search, against an error of 1 radian
# Seconds over which the steps between searched pitches are smoothed. They show most in an arm.
_ARM_SMOOTHING, _LEG_SMOOTHING = 0.08, 0.03
_SPIN_TIME = 0.3  # s over which a sudden spin of pitch and yaw is smoothed


class HingeSearch:
    """Finds angles (T, 2, N), in radians, for the N hinges of each of a pair of the G1's limbs.

    joints  (2, 3) each limb's upper, middle and end joint. The upper one is its roll hinge
    hinges  (2, N) its hinges, as indices into `HINGES`
    """

    def __init__(self, joints: Ints, fps: float) -> None:
        self.joints, self._fps = joints, fps
        chains = np.array([range(first - 1, last + 1) for first, _, last in joints])
        self.hinges = np.array([[HINGES.index(joint) for joint in chain] for chain in chains])
        self._middle = joints[0, 1] - chains[0, 0]  # the knee or the elbow among the N
        self._is_arm = self.hinges.shape[1] > 6
        self._smoothing = _ARM_SMOOTHING if self._is_arm else _LEG_SMOOTHING
        self._low, self._high = LOWER_LIMITS[self.hinges], UPPER_LIMITS[self.hinges]

    def angles(
        self, base_rotations: Floats, rotations: Floats, positions: Floats
    ) -> tuple[Floats, Floats]:
        """Rough angles (T, 2, N) for the joints' world rotations (T, 2, 3, 4) and positions.

        `base_rotations` (T, 4) are the world rotations of the joint that both limbs hang from.
        Also returns how far (T, 2), from 0 to 1, a limb leaves its pose so as not to spin suddenly.
        """
        frames = np.arange(0, len(rotations), max(int(self._fps / _SEARCH_FPS), 1))
        to_base = quat.inv(base_rotations[frames, None])
        upper = quat.mul(to_base, rotations[frames, :, 0])
        lower = quat.rotate(to_base, unit(positions[frames, :, 2] - positions[frames, :, 1]))
        candidates, costs = self._candidates(upper, lower)
        step_cost = _SPEED_COST * min(self._fps, _SEARCH_FPS) ** 2
        angles = np.zeros((len(frames), *self.hinges.shape))
        for limb in (0, 1):
            angles[:, limb, :3] = _smoothest_path(
                candidates[:, :, limb], costs[..., limb], step_cost
            )
        bends = quat.mul(quat.inv(rotations[frames, :, :2]), rotations[frames, :, 1:])
        angles[..., self._middle] = quat.twist(bends[:, :, 0], X)
        end_axes = AXES[self.hinges[:, self._middle + 1 :]]
        angles[..., self._middle + 1 :] = quat.twist(bends[:, :, 1:], end_axes)
        angles = values_at(frames.astype(float), angles, np.arange(len(rotations), dtype=float))
        angles = np.clip(
            gaussian_filter(angles, self._smoothing * self._fps), self._low, self._high
        )
        bones = quat.rotate(quat.inv(base_rotations[:, None]), quat.rotate(rotations[:, :, 0], Y))
        angles, spinning = self._spread_spins(angles, bones)
        return np.clip(angles, self._low, self._high), spinning

    def _candidates(self, upper: Floats, lower: Floats) -> tuple[Floats, Floats]:
        """For K pitches, the best pitch, roll and yaw (T, K, 2, 3), and what each costs (T, K, 2).

        `upper` (T, 2, 4) is the upper bone's wanted rotation, and `lower` (T, 2, 3) the lower
        bone's direction, both relative to the base.
        """
        low, high, mounts = self._low.T, self._high.T, MOUNTS[self.hinges]
        pitches = np.linspace(low[0], high[0], _SEARCH_PITCHES)
        to_hinge = quat.inv(quat.mul(quat.mul(mounts[:, 0], quat.about(X, pitches)), mounts[:, 1]))
        bone = quat.rotate(to_hinge, quat.rotate(upper, -Y)[:, None])
        rolls = wrap_angles(np.arctan2(bone[..., 0], -bone[..., 1]), (low[1] + high[1]) / 2)
        rolls = np.clip(rolls, low[1], high[1])
        to_hinge = quat.mul(quat.about(Z, -rolls), to_hinge)
        # A bent limb shows where its front is. A straight one goes by the twist that it came with.
        front = (lower if self._is_arm else -lower) + 0.3 * quat.rotate(upper, Z)
        front = quat.rotate(to_hinge, front[:, None])
        wanted_yaws = np.arctan2(front[..., 0], front[..., 2])
        yaws = np.clip(wanted_yaws, low[2], high[2])
        reached = np.stack([np.sin(rolls), -np.cos(rolls), np.zeros_like(rolls)], axis=-1)
        costs = 2 - 2 * dot(bone, reached) + 0.004 * (pitches**2 + yaws**2)
        costs += (np.hypot(front[..., 0], front[..., 2]) * (wanted_yaws - yaws)) ** 2
        return np.stack(np.broadcast_arrays(pitches, rolls, yaws), axis=-1), costs

    def _spread_spins(self, angles: Floats, bones: Floats) -> tuple[Floats, Floats]:
        """The angles (T, 2, N), smoothed where pitch outruns the upper `bones` (T, 2, 3).

        Also returns how far (T, 2), from 0 to 1, each frame was smoothed.
        """
        fps = self._fps
        pitch_speed = np.abs(derivative(gaussian_filter(angles[..., 0], 0.1 * fps), fps))
        ratio = pitch_speed / (envelope(length(derivative(bones, fps)), 0.1 * fps) + 0.5)
        spinning = envelope(np.clip(ratio - 1.5, 0.0, 1.0), 2 * _SPIN_TIME * fps) ** 2
        smoothing = gaussian_filter(angles, _SPIN_TIME * fps) - angles
        smoothing[..., 3:] = 0.0
        return angles + spinning[..., None] * smoothing, spinning


def _smoothest_path(candidates: Floats, costs: Floats, step_cost: float) -> Floats:
    """One of the K `candidates` (T, K, 3) for each frame (T, 3), at the least total cost.

    That is their `costs` (T, K), plus `step_cost` times the squared change from frame to frame.
    """
    squares = dot(candidates, candidates)

    def transition_costs(t: int) -> Floats:
        products = candidates[t - 1] @ candidates[t].T
        return step_cost * (squares[t - 1, :, None] + squares[t] - 2 * products)

    return candidates[np.arange(len(costs)), viterbi(costs, transition_costs).states()]
