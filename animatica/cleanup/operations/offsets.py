"""Removes a steady offset from a run of frames, by the jumps with which it begins and ends.

The run is from `start` to before `stop`. Each jump takes `gap` more frames outside the run, which
are ignored. A run that reaches an end of the curves has only one jump.
"""

import numpy as np

from ...motion import quat
from ...motion.arrays import TINY, Floats, smoothstep


def realigned_positions(positions: Floats, start: int, stop: int, gap: int) -> Floats:
    """The run's frames of positions (T, N, 3), moved to continue those on either side."""
    deltas, offsets = np.diff(positions, axis=0), []
    for first, last in _jumps(len(positions), start, stop, gap):
        offset = _expected_change(deltas, first, last) - (positions[last] - positions[first])
        offsets.append(offset if first < start else -offset)
    blend = _blend(stop - start)[..., None]
    return positions[start:stop] + offsets[0] + (offsets[-1] - offsets[0]) * blend


def realigned_rotations(rotations: Floats, start: int, stop: int, gap: int) -> Floats:
    """The run's frames of rotations (T, N, 4), turned to continue those on either side.

    A swapped marker turns a joint about its own axes, and a flipped torso about its parent's. Each
    joint is turned back about those in which its two jumps agree better.
    """
    own, own_mismatch = _turned_in_own_axes(rotations, start, stop, gap)
    inverse, parent_mismatch = _turned_in_own_axes(quat.inv(rotations), start, stop, gap)
    return np.where((parent_mismatch < own_mismatch - TINY**0.5)[:, None], quat.inv(inverse), own)


def _turned_in_own_axes(
    rotations: Floats, start: int, stop: int, gap: int
) -> tuple[Floats, Floats]:
    """The run's realigned frames, and the angle (N,) by which its two jumps disagree."""
    deltas, offsets = quat.to_rotvec(quat.mul(rotations[1:], quat.inv(rotations[:-1]))), []
    for first, last in _jumps(len(rotations), start, stop, gap):
        change = quat.from_rotvec(_expected_change(deltas, first, last))
        offset = quat.mul(quat.inv(rotations[last]), quat.mul(change, rotations[first]))
        offsets.append(offset if first < start else quat.inv(offset))
    blended = quat.slerp(offsets[0][None], offsets[-1][None], _blend(stop - start))
    mismatch = quat.angle(quat.mul(offsets[0], quat.inv(offsets[-1])))
    return quat.mul(rotations[start:stop], blended), mismatch


def _jumps(total: int, start: int, stop: int, gap: int) -> list[tuple[int, int]]:
    """The frames just before and just after each jump, in curves of `total` frames."""
    pairs = (start - gap - 1, start), (stop - 1, stop + gap)
    return [(first, last) for first, last in pairs if first >= 0 and last < total]


def _blend(frames: int) -> Floats:
    """Weights (frames, 1) that ease from the first jump's offset to the second's."""
    return smoothstep(np.arange(frames) / frames)[:, None]


def _expected_change(deltas: Floats, first: int, last: int) -> Floats:
    """How curves should change from frame `first` to `last`, by their `deltas` on either side."""
    neighbours = [n for n in (first - 1, last) if 0 <= n < len(deltas)]
    mean = deltas[neighbours].mean(axis=0) if neighbours else np.zeros_like(deltas[0])
    return (last - first) * mean
