"""Hinge angles for both of the G1's arms, or both legs, over a whole clip at once.

Each limb starts with a pitch, a roll and a yaw hinge. Those can reach a pose in two ways, and in
any number when pitch and yaw line up, as in a T-pose. So a search over the whole clip picks the
way. Damped least squares then refines it, leaning on neighbouring frames where there is a choice.
"""

from dataclasses import dataclass

import numpy as np

from ..body.hinges import around
from ..body.standard.g1 import AXES, G1, HINGES, LIMITS, MOUNTS
from ..motion import quat
from ..motion.arrays import Floats, Ints, cross, dot, length, unit
from ..motion.axes import X, Y, Z
from ..motion.filters import derivative, envelope, gaussian_filter
from ..motion.resample import values_at

LOW, HIGH = (LIMITS + np.diff(LIMITS) * [0.01, -0.01]).T  # a little short of the stops

_PITCHES = 40  # that the search tries
_SEARCH_RATE = 30.0  # fps
_HURRY = 0.002  # the cost of 1 radian a second, against a miss of 1 radian
_LEANING = 0.02  # on neighbouring frames, against the same
_CHUNK = 2048  # frames


@dataclass(frozen=True)
class Aim:
    """Where the limbs' three joints (T, 2, 3, 3) and last turns (T, 2, 4) should be, with weights.

    The weights are per radian of a bone's direction and of the last turn, and per metre of the end.
    """

    places: Floats
    last: Floats
    bones: float
    turn: float
    end: float


class HingedLimbs:
    def __init__(self, joints: Ints, fps: float) -> None:
        """`joints` (2, 3) are the roles' joints. The first is the roll hinge."""
        self.joints, self._fps = joints, fps
        chains = np.array([range(first - 1, last + 1) for first, _, last in joints])
        self.hinges = np.array([[HINGES.index(joint) for joint in chain] for chain in chains])
        self._offsets, self._roles = G1.offsets[chains], joints[0] - chains[0, 0]
        self._low, self._high = LOW[self.hinges], HIGH[self.hinges]

    def guess(self, base: Floats, turns: Floats, places: Floats) -> Floats:
        """Rough angles (T, 2, N) for the joints' world turns and places, under turns `base`."""
        frames = np.arange(0, len(base), max(int(self._fps / _SEARCH_RATE), 1))
        undo, middle = quat.inv(base[frames, None]), self._roles[1]
        upper = quat.mul(undo, turns[frames, :, 0])
        lower = quat.rotate(undo, unit(places[frames, :, 2] - places[frames, :, 1]))
        options, costs = self._options(upper, lower)
        angles = np.zeros((len(frames), *self.hinges.shape))
        angles[..., :3] = _cheapest_way(options, costs, _HURRY * min(self._fps, _SEARCH_RATE) ** 2)
        bend = quat.mul(quat.inv(turns[frames, :, 0]), turns[frames, :, 1])
        angles[..., middle] = quat.twist(bend, X)
        angles = values_at(frames * 1.0, angles, np.arange(len(base)) * 1.0)
        return np.clip(gaussian_filter(angles, 0.03 * self._fps), self._low, self._high)

    def _options(self, upper: Floats, lower: Floats) -> tuple[Floats, Floats]:
        """For each pitch: the best three angles (T, K, 2, 3), and how far they miss (T, K, 2)."""
        low, high, mounts = self._low.T, self._high.T, MOUNTS[self.hinges]
        pitches = np.linspace(low[0], high[0], _PITCHES)
        undo = quat.inv(quat.mul(quat.mul(mounts[:, 0], quat.about(X, pitches)), mounts[:, 1]))
        down = quat.rotate(undo, quat.rotate(upper, -Y)[:, None])
        rolls = around(np.arctan2(down[..., 0], -down[..., 1]), (low[1] + high[1]) / 2)
        rolls = np.clip(rolls, low[1], high[1])
        undo = quat.mul(quat.about(Z, -rolls), undo)
        # A bent limb shows where its front is. A straight one goes by the twist that it came with.
        bends_forward = 1.0 if self.hinges.shape[1] > 6 else -1.0
        front = quat.rotate(undo, (bends_forward * lower + 0.3 * quat.rotate(upper, Z))[:, None])
        wanted = np.arctan2(front[..., 0], front[..., 2])
        yaws = np.clip(wanted, low[2], high[2])
        reached = np.stack([np.sin(rolls), -np.cos(rolls), 0 * rolls], axis=-1)
        costs = 2 - 2 * dot(down, reached) + 0.004 * (pitches**2 + yaws**2)
        costs += (np.hypot(front[..., 0], front[..., 2]) * (wanted - yaws)) ** 2
        return np.stack(np.broadcast_arrays(pitches, rolls, yaws), axis=-1), costs

    def solve(
        self, angles: Floats, base: tuple[Floats, Floats], aim: Aim, steps: int = 8
    ) -> Floats:
        """Better angles (T, 2, N), for limbs that hang from a joint's places and turns."""
        undo = quat.inv(base[1])[:, None]
        places = quat.rotate(undo[:, None], aim.places - base[0][:, None, None])
        last = quat.mul(undo, aim.last)
        anchor, hold = gaussian_filter(angles, 0.15 * self._fps), self._whipping(angles, places)
        for _ in range(steps):
            leaning: Floats = _LEANING * (gaussian_filter(angles, 0.07 * self._fps) - angles)
            leaning, angles = leaning + hold * (anchor - angles), angles.copy()
            for start in range(0, len(angles), _CHUNK):
                span = slice(start, start + _CHUNK)
                part = Aim(places[span], last[span], aim.bones, aim.turn, aim.end)
                angles[span] += self._step(angles[span], leaning[span], hold[span], part)
            angles = np.clip(angles, self._low, self._high)
        angles += hold[..., :1] * (gaussian_filter(angles, 0.08 * self._fps) - angles)
        return np.clip(angles, self._low, self._high)

    def _whipping(self, angles: Floats, places: Floats) -> Floats:
        """Weights (T, 2, N) that calm pitch and yaw where they turn and the limb hardly does."""
        pitching = np.abs(derivative(gaussian_filter(angles[..., 0], 0.1 * self._fps), self._fps))
        swinging = length(derivative(unit(places[:, :, 1] - places[:, :, 0]), self._fps))
        excess = np.clip(pitching / (envelope(swinging, 0.1 * self._fps) + 0.5) - 1.5, 0.0, 1.0)
        weights: Floats = envelope(excess, 0.6 * self._fps) ** 2
        return weights[..., None] * np.isin(range(angles.shape[-1]), (0, 2))

    def _step(self, angles: Floats, leaning: Floats, hold: Floats, aim: Aim) -> Floats:
        slopes, misses = self._linearised(angles, aim)
        count = angles.shape[-1]
        normal = slopes @ slopes.swapaxes(-1, -2) + (_LEANING + hold[..., None]) * np.eye(count)
        pull = (slopes @ misses[..., None])[..., 0] + leaning
        step = _solved_within(normal, pull, self._low - angles, self._high - angles)
        return step / np.maximum(np.abs(step).max(axis=-1, keepdims=True) / 0.6, 1.0)

    def _linearised(self, angles: Floats, aim: Aim) -> tuple[Floats, Floats]:
        """What each hinge does (T, 2, N, 12) to the weighted misses (T, 2, 12)."""
        own = quat.mul(MOUNTS[self.hinges], quat.about(AXES[self.hinges], angles))
        origins, axes = np.empty((2, *angles.shape, 3))
        place, turn = np.zeros(3), quat.IDENTITY
        for n in range(angles.shape[-1]):
            origins[:, :, n] = place = place + quat.rotate(turn, self._offsets[:, n])
            turn = quat.mul(turn, own[:, :, n])
            axes[:, :, n] = quat.rotate(turn, AXES[self.hinges[:, n]])
        above = np.arange(angles.shape[-1])[:, None] < self._roles
        places = origins[:, :, self._roles]
        moves = cross(axes[..., None, :], places[:, :, None] - origins[..., None, :])
        moves *= above[..., None]
        bones, wanted = np.diff(places, axis=2), np.diff(aim.places, axis=2)
        sizes = length(bones)[..., None]
        slopes = (
            aim.bones * (np.diff(moves, axis=3) / sizes[:, :, None]).reshape(*angles.shape, 6),
            aim.turn * axes,
            aim.end * moves[..., 2, :],
        )
        misses = (
            aim.bones * (unit(wanted) - bones / sizes).reshape(*angles.shape[:2], 6),
            aim.turn * quat.to_rotvec(quat.mul(aim.last, quat.inv(turn))),
            aim.end * (aim.places[:, :, 2] - places[:, :, 2]),
        )
        return np.concatenate(slopes, axis=-1), np.concatenate(misses, axis=-1)


def _solved_within(normal: Floats, pull: Floats, low: Floats, high: Floats) -> Floats:
    """Hinges that would pass a limit stop there, while they press on it, and others make up."""
    step = np.linalg.solve(normal, pull[..., None])[..., 0]
    rows = ((step < low) | (step > high)).any(axis=-1)
    normal, pull, low, high = normal[rows], pull[rows], low[rows], high[rows]
    for _ in range(3):
        # A stop is a stiff spring, so a hinge that presses on it stays a hair beyond it.
        allowed = np.clip(step[rows], low, high)
        springs = 1e6 * (allowed != step[rows])
        stiffer = normal + springs[..., None] * np.eye(pull.shape[-1])
        step[rows] = np.linalg.solve(stiffer, (pull + springs * allowed)[..., None])[..., 0]
    return step


def _cheapest_way(options: Floats, costs: Floats, hurry: float) -> Floats:
    """Viterbi's search: one of the options (T, K, 2, 3) on each frame, for each limb."""
    options, costs = options.swapaxes(1, 2), costs.swapaxes(1, 2)
    squares = hurry * dot(options, options)
    total, came_from = costs[0], np.zeros(costs.shape, int)
    for frame in range(1, len(costs)):
        ways = (total + squares[frame - 1])[:, None] - 2 * hurry * (
            options[frame] @ options[frame - 1].swapaxes(1, 2)
        )
        came_from[frame] = ways.argmin(axis=2)
        total = ways.min(axis=2) + squares[frame] + costs[frame]
    chosen, limbs, way = total.argmin(axis=1), [0, 1], np.empty((len(costs), 2, 3))
    for frame in range(len(costs) - 1, -1, -1):
        way[frame], chosen = options[frame, limbs, chosen], came_from[frame, limbs, chosen]
    return way
