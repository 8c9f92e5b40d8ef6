"""Frames on which a joint has no data: the file says so, or it is frozen or back at zero."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...motion import Clip
from ...motion.arrays import Floats, length, unit
from ...motion.filters import fill_gaps, runs
from ..defects import VISIBLE
from ..steps import step
from ..subject import Subject
from .curves import Curves
from .findings import Finding

_FROZEN = 1e-6  # metres a frame
_STRAIGHT = np.radians(8)
_LOCKING = 0.17  # metres: the largest step with which a joint reaches its limit
_SUDDEN = 3.0  # a jump is this many times the change of speed beside it


class _Edge(NamedTuple):
    """What a curve does next to a hold."""

    jumps: bool = False  # and moves on from there
    runs: bool = False  # at full speed, with no easing, and not in a keyed straight line
    leaps: bool = False  # whether or not it moves on


def find_missing(clip: Clip, subject: Subject) -> list[Finding]:
    """The gaps that `Clip.missing` marks. A gap's size is how far the body moves across it."""
    gaps: dict[tuple[int, int], list[int]] = {}
    for name, flags in clip.missing.items():
        for span in runs(flags):
            gaps.setdefault(span, []).append(clip.skeleton.index(name))
    findings = []
    for (start, stop), joints in sorted(gaps.items()):
        positions = clip[max(start - 1, 0) : stop + 1].positions()
        size = float(length(positions[-1] - positions[0]).max()) / subject.size
        # Forced, since placeholders are nothing to judge a step against when a plan is replayed.
        cures = (replace(step(clip, "interpolate", joints, start, stop), force=True),)
        findings.append(
            Finding("dropout", tuple(joints), start, stop, size, "no data", cures, is_missing=True)
        )
    return findings


def find_dropouts(curves: Curves) -> list[Finding]:
    """A keyed hold is eased into or out of. A dropout starts dead, and ends by catching up."""
    speeds = length(np.diff(curves.values, axis=0))
    holds: dict[tuple[int, int], list[int]] = {}
    for channel in np.flatnonzero((speeds[1:] + speeds[:-1] < _FROZEN).any(axis=0)).tolist():
        for first, last in runs(speeds[:, channel] < _FROZEN):
            if last - first >= 2:
                holds.setdefault((first, last + 1), []).append(channel)
    return [
        found for span, channels in holds.items() if (found := _dropout(curves, channels, *span))
    ]


def _dropout(curves: Curves, channels: list[int], first: int, stop: int) -> Finding | None:
    """If one of the channels that are held on these very frames has dropped out, all have."""
    verdicts = [_verdict(curves, channel, first, stop) for channel in channels]
    size, replaced = max(verdicts)
    if size < VISIBLE["dropout"]:
        return None
    start, joints = (
        first + (first > 0 and not replaced),
        tuple(np.unique(curves.joints[channels]).tolist()),
    )
    parts = {curves.part(channel) for channel in channels}
    cure = step(
        curves.clip,
        "interpolate",
        joints,
        start,
        stop,
        part="both" if len(parts) > 1 else parts.pop(),
    )
    return Finding(
        "dropout", joints, start, stop, size, "no data" if replaced else "frozen", (cure,)
    )


def _verdict(curves: Curves, channel: int, first: int, stop: int) -> tuple[float, bool]:
    """The size of the dropout, or 0 if it is none, and whether its first frame is wrong too."""
    values = curves.values[:, channel]
    before, after = values[max(first - 3, 0) : first + 1][::-1], values[stop - 1 : stop + 3]
    into, out = _edge(before), _edge(after)
    leap = max(
        (length(v[1] - v[0]) for v, edge in ((before, into), (after, out)) if edge.leaps), default=0
    )
    if len(before) < 4 or len(after) < 4:
        least = 4 if into.jumps or out.jumps else np.inf  # at an end, only one edge is evidence
    elif leap < _LOCKING * max(30 / curves.clip.fps, 1) and _is_limit(
        curves, channel, first, after[1] - after[0]
    ):
        least = np.inf
    elif (into.jumps or out.jumps) and (into.jumps or length(before[1] - before[2]) > _FROZEN):
        least = 1
    else:
        least = 2 if into.runs and (out.runs or out.leaps) else np.inf
    if least == np.inf:
        return 0.0, False
    size = _size(curves, channel, first, stop)
    return size * (size >= least * VISIBLE["dropout"]), into.jumps


def _is_limit(curves: Curves, channel: int, frame: int, way: Floats) -> bool:
    """Whether the joint is held at the end of its range, as solvers hold a straight knee."""
    values, (limbs, _) = curves.values[:, channel], curves.subject.hinged
    limbs = limbs[limbs[:, 1] == curves.joints[channel]]
    if len(limbs):
        upper, lower = unit(np.diff(curves.clip[frame : frame + 1].positions(limbs[0])[0], axis=0))
        if upper @ lower > np.cos(_STRAIGHT):
            return True
    return not ((values - values[frame]) @ unit(way) < -_FROZEN).any()


def _edge(values: Floats) -> _Edge:
    """From the held value outwards."""
    if len(values) < 4:
        return _Edge()
    steps = np.diff(values, axis=0)
    sizes, changes = length(steps), length(np.diff(steps, axis=0))
    sudden = changes[0] > _SUDDEN * changes[1] and sizes[0] > 0.4 * VISIBLE["dropout"]
    running = sizes[0] > 0.7 * sizes[1] and abs(sizes[2] - sizes[1]) > 1e-3 * sizes[1] > 0
    return _Edge(bool(sudden and sizes[1:].max() > _FROZEN), bool(running), bool(sudden))


def _size(curves: Curves, channel: int, start: int, stop: int) -> float:
    frames = np.array([start, (start + stop) // 2, stop - 1])
    around = np.arange(max(start - 4, 0), min(stop + 4, len(curves.values)))
    known = (around < start) | (around >= stop)
    guess = fill_gaps(curves.values[around, channel, None], known)[frames - around[0], 0]
    return float(curves.shifts(frames, np.full(len(frames), channel), guess).max())
