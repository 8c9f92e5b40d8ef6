"""Frames on which a joint has no data: it is frozen, or back at zero."""

import numpy as np

from ...motion.arrays import Floats, Ints, length, unit
from ...motion.filters import runs
from ...motion.gaps import filled
from ..defects import VISIBLE
from ..steps import step
from .curves import Curves
from .findings import Finding, merged

_FROZEN = 1e-6  # metres a frame
_LOCKING = 0.15  # metres: the largest step with which a joint reaches its limit
_SUDDEN = 3.0  # a jump is this many times the change of speed beside it


def find_dropouts(curves: Curves) -> list[Finding]:
    """A keyed hold is eased into or out of. A dropout starts dead, and ends by catching up."""
    speeds = length(np.diff(curves.values, axis=0))
    findings = []
    for channel in np.flatnonzero((speeds[1:] + speeds[:-1] < _FROZEN).any(axis=0)).tolist():
        holds = [(a, b + 1) for a, b in runs(speeds[:, channel] < _FROZEN) if b - a >= 2]
        for first, stop in holds:
            found = _dropout(curves, channel, first, stop)
            findings += [found] if found else []
    return merged(findings, slack=1)


def _dropout(curves: Curves, channel: int, first: int, stop: int) -> Finding | None:
    values = curves.values[:, channel]
    before, after = values[max(first - 3, 0) : first + 1][::-1], values[stop - 1 : stop + 3]
    (jump_in, moved_in), (jump_out, moved_out) = _edge(before), _edge(after)
    inside = len(before) == len(after) == 4
    if inside and not (moved_in and moved_out and (jump_in or jump_out)):
        return None
    if not inside and not (jump_in or jump_out):
        return None
    if inside and _is_limit(values, before, after):
        return None
    start = first if jump_in or not first else first + 1
    frames = np.array([start, (start + stop) // 2, stop - 1])
    size = _size(curves, channel, start, stop, frames)
    if size < VISIBLE["dropout"] * (1 if inside else 4):  # at an end, only one edge is evidence
        return None
    joints = (int(curves.joints[channel]),)
    cure = step(curves.clip, "interpolate", joints, start, stop, part=curves.part(channel))
    detail = "no data" if jump_in and jump_out else "frozen"
    return Finding("dropout", joints, start, stop, size, detail, (cure,))


def _is_limit(values: Floats, before: Floats, after: Floats) -> bool:
    """Whether the joint is held at the end of its range, as solvers hold a straight knee."""
    ways = np.array([before[1], after[1]]) - after[0]
    beyond = (values - after[0]) @ unit(ways[1]) < -_FROZEN
    return bool(length(ways).max() < _LOCKING and not beyond.any())


def _edge(values: Floats) -> tuple[bool, bool]:
    """From the held value outwards: whether the curve jumps, and whether it moves on from there."""
    if len(values) < 4:
        return False, False
    steps = np.diff(values, axis=0)
    moves = bool(length(steps[1:]).max() > _FROZEN)
    changes = length(np.diff(steps, axis=0))
    sudden = changes[0] > _SUDDEN * changes[1] and length(steps[0]) > 0.4 * VISIBLE["dropout"]
    return bool(sudden and moves), moves


def _size(curves: Curves, channel: int, start: int, stop: int, frames: Ints) -> float:
    around = np.arange(max(start - 4, 0), min(stop + 4, len(curves.values)))
    known = (around < start) | (around >= stop)
    guess = filled(curves.values[around, channel, None], known)[frames - around[0], 0]
    return float(curves.shifts(frames, np.full(len(frames), channel), guess).max())
