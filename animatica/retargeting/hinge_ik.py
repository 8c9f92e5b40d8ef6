"""Inverse kinematics for both of the G1's arms, or both legs, over a whole clip at once.

Each limb starts with a pitch, a roll and a yaw hinge. Those can reach a pose in two ways, and in
any number when pitch and yaw line up (gimbal lock), as in a T-pose. So a Viterbi search over the
clip picks the way. Damped least squares then refines it, pulled towards the neighbouring frames.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..body.standard.g1 import AXES, G1, HINGES, LIMITS, MOUNTS, wrap_angles
from ..motion import quat
from ..motion.arrays import Floats, Ints, X, Y, Z, cross, dot, length, unit
from ..motion.filters import derivative, envelope, gaussian_filter
from ..motion.resample import values_at
from ..motion.viterbi import viterbi

# Radians, each 1% of its range short of the hinge's stop.
LOWER_LIMITS, UPPER_LIMITS = (LIMITS + np.diff(LIMITS) * [0.01, -0.01]).T

_SEARCH_PITCHES = 40
_SEARCH_FPS = 30.0
_SPEED_COST = 0.002  # of 1 radian a second in the search, against an error of 1 radian
_DAMPING = 0.02  # the pull towards neighbouring frames, against the same
_MAX_STEP = 0.6  # radians in one iteration
_CHUNK_FRAMES = 2048


@dataclass(frozen=True)
class LimbGoal:
    """The pose that a pair of limbs should have.

    positions         (T, 2, 3, 3) of each limb's three joints
    end_rotations     (T, 2, 4) of the hands or feet
    direction_weight  per radian of error in a bone's direction
    rotation_weight   per radian of error in the end's rotation
    position_weight   per metre of error in the end's position
    """

    positions: Floats
    end_rotations: Floats
    direction_weight: float
    rotation_weight: float
    position_weight: float


class HingeSolver:
    """Finds angles (T, 2, N), in radians, for the N hinges of each of a pair of the G1's limbs.

    joints  (2, 3) each limb's upper, middle and end joint. The upper one is its roll hinge
    hinges  (2, N) its hinges, as indices into `HINGES`
    """

    def __init__(self, joints: Ints, fps: float) -> None:
        self.joints, self._fps = joints, fps
        chains = np.array([range(first - 1, last + 1) for first, _, last in joints])
        self.hinges = np.array([[HINGES.index(joint) for joint in chain] for chain in chains])
        self._offsets, self._joints_in_chain = G1.offsets[chains], joints[0] - chains[0, 0]
        self._low, self._high = LOWER_LIMITS[self.hinges], UPPER_LIMITS[self.hinges]

    def initial_angles(
        self, base_rotations: Floats, rotations: Floats, positions: Floats
    ) -> Floats:
        """Rough angles (T, 2, N) for the joints' world rotations (T, 2, 3, 4) and positions.

        `base_rotations` (T, 4) are the world rotations of the joint that both limbs hang from.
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
        bend = quat.mul(quat.inv(rotations[frames, :, 0]), rotations[frames, :, 1])
        angles[..., self._joints_in_chain[1]] = quat.twist(bend, X)
        angles = values_at(frames.astype(float), angles, np.arange(len(rotations), dtype=float))
        return np.clip(gaussian_filter(angles, 0.03 * self._fps), self._low, self._high)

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
        is_arm = self.hinges.shape[1] > 6
        front = (lower if is_arm else -lower) + 0.3 * quat.rotate(upper, Z)
        front = quat.rotate(to_hinge, front[:, None])
        wanted_yaws = np.arctan2(front[..., 0], front[..., 2])
        yaws = np.clip(wanted_yaws, low[2], high[2])
        reached = np.stack([np.sin(rolls), -np.cos(rolls), np.zeros_like(rolls)], axis=-1)
        costs = 2 - 2 * dot(bone, reached) + 0.004 * (pitches**2 + yaws**2)
        costs += (np.hypot(front[..., 0], front[..., 2]) * (wanted_yaws - yaws)) ** 2
        return np.stack(np.broadcast_arrays(pitches, rolls, yaws), axis=-1), costs

    def refine(
        self,
        angles: Floats,
        base_positions: Floats,
        base_rotations: Floats,
        goal: LimbGoal,
        steps: int = 8,
    ) -> Floats:
        """The angles (T, 2, N) after some damped least-squares `steps` towards a world-space goal.

        The base is the joint that both limbs hang from, with its world positions and rotations.
        """
        to_base = quat.inv(base_rotations)[:, None]
        positions = quat.rotate(to_base[:, None], goal.positions - base_positions[:, None, None])
        ends = quat.mul(to_base, goal.end_rotations)
        very_smooth = gaussian_filter(angles, 0.15 * self._fps)
        gimbal = self._gimbal_lock_weights(angles, positions)
        for _ in range(steps):
            pull: Floats = _DAMPING * (gaussian_filter(angles, 0.07 * self._fps) - angles)
            pull, angles = pull + gimbal * (very_smooth - angles), angles.copy()
            for start in range(0, len(angles), _CHUNK_FRAMES):
                span = slice(start, start + _CHUNK_FRAMES)
                part = replace(goal, positions=positions[span], end_rotations=ends[span])
                angles[span] += self._step(angles[span], pull[span], gimbal[span], part)
            angles = np.clip(angles, self._low, self._high)
        angles += gimbal[..., :1] * (gaussian_filter(angles, 0.08 * self._fps) - angles)
        return np.clip(angles, self._low, self._high)

    def _gimbal_lock_weights(self, angles: Floats, positions: Floats) -> Floats:
        """Smoothing weights (T, 2, N), 0 to 1, for pitch and yaw where they outrun the limb."""
        pitch = gaussian_filter(angles[..., 0], 0.1 * self._fps)
        pitch_speed = np.abs(derivative(pitch, self._fps))
        bone_speed = length(derivative(unit(positions[:, :, 1] - positions[:, :, 0]), self._fps))
        ratio = pitch_speed / (envelope(bone_speed, 0.1 * self._fps) + 0.5)
        weights = np.zeros(angles.shape)
        weights[..., 0] = envelope(np.clip(ratio - 1.5, 0.0, 1.0), 0.6 * self._fps) ** 2
        weights[..., 2] = weights[..., 0]
        return weights

    def _step(self, angles: Floats, pull: Floats, gimbal: Floats, goal: LimbGoal) -> Floats:
        """One least-squares change of angles (T, 2, N), towards a goal in the base's space.

        `pull` is the smoothing term, and `gimbal` the extra damping near gimbal lock.
        """
        jacobian, errors = self._jacobian_and_errors(angles, goal)
        damping = (_DAMPING + gimbal[..., None]) * np.eye(angles.shape[-1])
        normal = jacobian @ jacobian.swapaxes(-1, -2) + damping
        gradient = (jacobian @ errors[..., None])[..., 0] + pull
        step = _solve_within_bounds(normal, gradient, self._low - angles, self._high - angles)
        return step / np.maximum(np.abs(step).max(axis=-1, keepdims=True) / _MAX_STEP, 1.0)

    def _jacobian_and_errors(self, angles: Floats, goal: LimbGoal) -> tuple[Floats, Floats]:
        """The weighted Jacobian (T, 2, N, 12) and errors (T, 2, 12), for a goal in base space.

        The 12 are two bone directions, the end's rotation and the end's position.
        """
        local = quat.mul(MOUNTS[self.hinges], quat.about(AXES[self.hinges], angles))
        origins, axes = np.empty((2, *angles.shape, 3))
        position, rotation = np.zeros(3), quat.IDENTITY
        for n in range(angles.shape[-1]):
            origins[:, :, n] = position = position + quat.rotate(rotation, self._offsets[:, n])
            rotation = quat.mul(rotation, local[:, :, n])
            axes[:, :, n] = quat.rotate(rotation, AXES[self.hinges[:, n]])
        positions = origins[:, :, self._joints_in_chain]
        velocities = cross(axes[..., None, :], positions[:, :, None] - origins[..., None, :])
        # A hinge moves only the joints below it.
        velocities[:, :, np.arange(angles.shape[-1])[:, None] >= self._joints_in_chain] = 0.0
        bones, wanted = np.diff(positions, axis=2), np.diff(goal.positions, axis=2)
        lengths = length(bones)[..., None]
        swings = np.diff(velocities, axis=3) / lengths[:, :, None]
        jacobian = (
            goal.direction_weight * swings.reshape(*angles.shape, 6),
            goal.rotation_weight * axes,
            goal.position_weight * velocities[..., 2, :],
        )
        errors = (
            goal.direction_weight * (unit(wanted) - bones / lengths).reshape(*angles.shape[:2], 6),
            goal.rotation_weight * quat.to_rotvec(quat.mul(goal.end_rotations, quat.inv(rotation))),
            goal.position_weight * (goal.positions[:, :, 2] - positions[:, :, 2]),
        )
        return np.concatenate(jacobian, axis=-1), np.concatenate(errors, axis=-1)


def _solve_within_bounds(matrix: Floats, vector: Floats, low: Floats, high: Floats) -> Floats:
    """Solve `matrix @ x = vector` for x (..., N). Entries stop at bounds, and the others adapt."""
    x = np.linalg.solve(matrix, vector[..., None])[..., 0]
    rows = ((x < low) | (x > high)).any(axis=-1)
    matrix, vector, low, high = matrix[rows], vector[rows], low[rows], high[rows]
    for _ in range(3):
        # A bound is a stiff spring, so an entry that presses on it stays just beyond it.
        allowed = np.clip(x[rows], low, high)
        springs = np.where(allowed != x[rows], 1e6, 0.0)
        stiffened = matrix + springs[..., None] * np.eye(vector.shape[-1])
        x[rows] = np.linalg.solve(stiffened, (vector + springs * allowed)[..., None])[..., 0]
    return x


def _smoothest_path(candidates: Floats, costs: Floats, step_cost: float) -> Floats:
    """One of the K `candidates` (T, K, 3) for each frame (T, 3), at the least total cost.

    That is their `costs` (T, K), plus `step_cost` times the squared change from frame to frame.
    """
    squares = dot(candidates, candidates)

    def transition_costs(t: int) -> Floats:
        products = candidates[t - 1] @ candidates[t].T
        return step_cost * (squares[t - 1, :, None] + squares[t] - 2 * products)

    return candidates[np.arange(len(costs)), viterbi(costs, transition_costs).states()]
