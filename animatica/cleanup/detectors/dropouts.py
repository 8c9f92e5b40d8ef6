"""Dropouts: frames on which a joint has no data. The file says so, or it is frozen or at zero."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...motion import Clip
from ...motion.arrays import Floats, length, unit
from ...motion.filters import fill_gaps, runs
from ..body_analysis import BodyAnalysis
from ..defects import VISIBLE_SIZE, Finding
from ..steps import make_step
from .channels import Channels

_FROZEN_SPEED = 1e-6  # m a frame
_STRAIGHT_LIMB = np.radians(8)  # a knee or elbow that is held within this is at its limit
_MAX_SNAP_TO_LIMIT = 0.17  # m a frame at 30 fps: the fastest that a joint reaches its limit
_SUDDEN_RATIO = 3.0  # a sudden change of speed is this many times the next one
_FULL_SPEED = 0.7  # of the next frame's speed: a curve that meets a hold slower is eased


class _HoldEdge(NamedTuple):
    """What a channel does just before or after a hold."""

    is_sudden: bool = False  # it changes in a single frame
    jumps: bool = False  # it does so, and goes on moving beyond that frame
    at_full_speed: bool = False  # it has no easing, and is not a keyed straight line


def find_missing(clip: Clip, body: BodyAnalysis) -> list[Finding]:
    """The gaps that `Clip.missing` marks. A gap's size is how far the body moves across it."""
    gaps: dict[tuple[int, int], list[int]] = {}
    for name, flags in clip.missing.items():
        for span in runs(flags):
            gaps.setdefault(span, []).append(clip.skeleton.index(name))
    findings = []
    for (start, stop), joints in sorted(gaps.items()):
        positions = clip[max(start - 1, 0) : stop + 1].positions()
        size = float(length(positions[-1] - positions[0]).max()) / body.size
        # Forced, since placeholders are nothing to judge a step against when a plan is replayed.
        fixes = (replace(make_step(clip, "interpolate", joints, start, stop), force=True),)
        findings.append(
            Finding("dropout", tuple(joints), start, stop, size, "no data", fixes, is_missing=True)
        )
    return findings


def find_dropouts(channels: Channels) -> list[Finding]:
    """Holds of 3 frames or more that start dead and end by catching up. A keyed hold is eased."""
    speeds = length(np.diff(channels.values, axis=0))
    holds: dict[tuple[int, int], list[int]] = {}
    for channel in np.flatnonzero((speeds[1:] + speeds[:-1] < _FROZEN_SPEED).any(axis=0)).tolist():
        for first, last in runs(speeds[:, channel] < _FROZEN_SPEED):
            if last - first >= 2:
                holds.setdefault((first, last + 1), []).append(channel)
    findings = []
    for (start, stop), held in holds.items():
        # If one of the channels that are held on the same frames has dropped out, all have.
        size, jumps_in = max(_judge_hold(channels, channel, start, stop) for channel in held)
        if size < VISIBLE_SIZE["dropout"]:
            continue
        if start > 0 and not jumps_in:  # it froze on its last good frame
            start += 1
        joints = tuple(np.unique(channels.joints[held]).tolist())
        parts = {channels.part(channel) for channel in held}
        part, detail = (
            "both" if len(parts) > 1 else parts.pop(),
            "no data" if jumps_in else "frozen",
        )
        fix = make_step(channels.clip, "interpolate", joints, start, stop, part=part)
        findings.append(Finding("dropout", joints, start, stop, size, detail, (fix,)))
    return findings


def _judge_hold(channels: Channels, channel: int, start: int, stop: int) -> tuple[float, bool]:
    """A hold's size as a dropout, or 0 if it is none, and whether the channel jumps into it.

    The weaker the evidence at its edges, the more times the visible size it must be.
    """
    values = channels.values[:, channel]
    before, after = values[max(start - 3, 0) : start + 1][::-1], values[stop - 1 : stop + 3]
    into, out = _hold_edge(before), _hold_edge(after)
    snaps = [length(v[1] - v[0]) for v, edge in ((before, into), (after, out)) if edge.is_sudden]
    is_gentle = max(snaps, default=0) < _MAX_SNAP_TO_LIMIT * max(30 / channels.clip.fps, 1)
    if len(before) < 4 or len(after) < 4:  # at an end of the clip, only one edge is evidence
        times_visible = 4 if into.jumps or out.jumps else None
    elif is_gentle and _is_at_limit(channels, channel, start, after[1] - after[0]):
        times_visible = None
    elif into.jumps or (out.jumps and length(before[1] - before[2]) > _FROZEN_SPEED):
        times_visible = 1
    else:
        times_visible = 2 if into.at_full_speed and (out.at_full_speed or out.is_sudden) else None
    if times_visible is None:
        return 0.0, False
    size = _hold_error(channels, channel, start, stop)
    return size if size >= times_visible * VISIBLE_SIZE["dropout"] else 0.0, into.jumps


def _is_at_limit(channels: Channels, channel: int, frame: int, exit_direction: Floats) -> bool:
    """Whether the joint is held at the end of its range, as solvers hold a straight knee."""
    values, (limbs, _) = channels.values[:, channel], channels.body.hinge_limbs
    limbs = limbs[limbs[:, 1] == channels.joints[channel]]
    if len(limbs):
        positions = channels.clip[frame : frame + 1].positions(limbs[0])[0]
        upper, lower = unit(np.diff(positions, axis=0))
        if upper @ lower > np.cos(_STRAIGHT_LIMB):
            return True
    return not ((values - values[frame]) @ unit(exit_direction) < -_FROZEN_SPEED).any()


def _hold_edge(values: Floats) -> _HoldEdge:
    """Classify a hold's edge from four values (4, 4), ordered from the held one outwards."""
    if len(values) < 4:
        return _HoldEdge()
    deltas = np.diff(values, axis=0)
    speeds, changes = length(deltas), length(np.diff(deltas, axis=0))
    sudden = changes[0] > _SUDDEN_RATIO * changes[1] and speeds[0] > 0.4 * VISIBLE_SIZE["dropout"]
    moves_on, curved = (
        speeds[1:].max() > _FROZEN_SPEED,
        abs(speeds[2] - speeds[1]) > 1e-3 * speeds[1],
    )
    at_full_speed = speeds[0] > _FULL_SPEED * speeds[1] > 0 and curved
    return _HoldEdge(bool(sudden), bool(sudden and moves_on), bool(at_full_speed))


def _hold_error(channels: Channels, channel: int, start: int, stop: int) -> float:
    """How far a hold puts the body from where interpolation would, at its ends and its middle."""
    frames = np.array([start, (start + stop) // 2, stop - 1])
    around = np.arange(max(start - 4, 0), min(stop + 4, len(channels.values)))
    known = (around < start) | (around >= stop)
    filled = fill_gaps(channels.values[around, channel, None], known)[frames - around[0], 0]
    return float(channels.displacements(frames, np.full(len(frames), channel), filled).max())
