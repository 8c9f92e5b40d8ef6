"""Flips: a joint that turns by a right angle or more within a few frames, as no body can.

A tracker that mixes up front and back does this, and its smoothing then spreads each jump over some
frames. In noisy, fast motion that leaves no clean step for `pops` to fit. So flips are found in the
joint's angular velocity, and are reported as pops.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...motion import quat
from ...motion.arrays import TINY, Floats, dot, length, unit
from ...motion.filters import close_gaps, runs
from ..defects import VISIBLE_SIZE, Finding, merge_findings
from ..steps import Step
from .channels import Channels

_RATE = 30  # fps: the speeds below are in radians a frame at this rate
_MIN_ANGLE = np.radians(65)  # a right angle, less what the motion under it may hide
_MAX_TURN_TIME = 0.1  # s, or 3 frames: in which a flip turns away, and again in which it turns back
_MAX_HOLD_TIME = 0.6  # s between the two: a longer flip is left to `pops`
_MIN_SPEED_STEP = np.radians(13)  # a right angle that is eased over 3 frames starts with 23 degrees
# How many times the usual change of speed nearby a flip's least must be. Below this, the quick arms
# and legs of dancers and fighters begin to pass for flips.
_MIN_CONTRAST = 2.0
_MAX_MISMATCH = 0.4  # of the angle: how much of the turn away the turn back may leave
_IMPOSSIBLE_SPEED = np.radians(120)  # 3,600 degrees a second: about twice a kicking knee's
_FAST_SPEED = np.radians(25)  # the frames next to an impossible turn that are this fast are in it
_MIN_KEPT_FRAMES = 3  # a flip that holds for fewer has no motion of its own worth keeping


class _Turn(NamedTuple):
    """A sudden turn between the frames `first` and `last`, beyond the motion around it.

    offset  the rotation (4,) that it adds, in the joint's own axes
    step    the lesser of the changes of speed with which it starts and ends
    """

    first: int
    last: int
    offset: Floats
    step: float


def find_flips(channels: Channels) -> list[Finding]:
    """Joints that turn away suddenly, stay there for some frames, and turn back as suddenly."""
    clip, findings = channels.clip, list[Finding]()
    if channels.low_rate_factor > 1:  # quick real motion then starts and ends within a frame too
        return []
    longest = max(round(_MAX_TURN_TIME * clip.fps), 3)
    for channel in _channels_that_turn(channels, _MIN_ANGLE, longest):
        rotations = unit(channels.values[:, channel])
        # A flip about the parent's axes is one about the joint's own in the inverse rotations.
        flips = [f for q in (rotations, quat.inv(rotations)) for f in _flips(q, longest, clip.fps)]
        taken = np.zeros(len(clip), bool)
        for _, away, back in sorted(flips, key=lambda flip: -flip[0]):
            start, stop = away.first + 1, back.last
            if taken[start:stop].any():
                continue
            taken[start:stop] = True
            fade = max(away.last - away.first, back.last - back.first) - 1
            if stop - start - 2 * fade >= _MIN_KEPT_FRAMES:
                fixes = channels.fixes("realign", channel, start, stop, fade=fade)
            else:
                fixes = channels.fixes("interpolate", channel, start, stop)
            findings += _finding(channels, channel, start, stop, fixes)
    return merge_findings(findings)


def find_impossible_turns(channels: Channels) -> list[Finding]:
    """Joints that turn faster than a body can, with the fast frames on either side."""
    fps, findings = channels.clip.fps, list[Finding]()
    lag, limit = max(round(fps / _RATE), 1), _IMPOSSIBLE_SPEED * max(_RATE / fps, 1)
    for channel in _channels_that_turn(channels, limit, lag):
        rotations = unit(channels.values[:, channel])
        speeds = quat.angle(quat.mul(rotations[lag:], quat.inv(rotations[:-lag])))
        for first, last in runs(close_gaps(speeds > _FAST_SPEED * max(_RATE / fps, 1), lag)):
            start, stop = first + 1, last + lag - 1
            if speeds[first:last].max() > limit and start < stop:
                fixes = channels.fixes("interpolate", channel, start, stop)
                findings += _finding(channels, channel, start, stop, fixes)
    return merge_findings(findings)


def _channels_that_turn(channels: Channels, angle: float, frames: int) -> list[int]:
    """The rotation channels whose path is longer than `angle` within some run of `frames`."""
    rotating = np.flatnonzero(~channels.is_position)
    values = channels.values[:, rotating]
    chords = length(np.diff(values, axis=0)) / length(values[0])
    paths = np.cumsum(4 * np.arcsin(np.minimum(chords / 2, 1)), axis=0)
    paths = np.pad(paths, [(frames, 0), (0, 0)])
    return rotating[(paths[frames:] - paths[:-frames] > angle).any(axis=0)].tolist()


def _flips(rotations: Floats, longest: int, fps: float) -> Iterator[tuple[float, _Turn, _Turn]]:
    """Pairs of turns in rotations (T, 4) that cancel, each with its contrast to the motion."""
    deltas = quat.to_rotvec(quat.mul(rotations[1:], quat.inv(rotations[:-1])))
    turns = [turn for n in range(1, longest + 1) for turn in _turns(rotations, deltas, n, fps)]
    changes = length(np.diff(deltas, axis=0, prepend=deltas[:1], append=deltas[-1:]))
    for away in turns:
        for back in turns:
            if not 2 <= back.first - away.last <= _MAX_HOLD_TIME * fps:
                continue
            mismatch = quat.angle(quat.mul(away.offset, back.offset)) / quat.angle(away.offset)
            others = np.r_[
                changes[max(away.first - longest, 0) : away.first],
                changes[away.last + 1 : back.first],
                changes[back.last + 1 : back.last + 1 + longest],
            ]
            contrast = min(away.step, back.step) / (np.sqrt(np.mean(others**2)) + TINY)
            if mismatch < _MAX_MISMATCH and contrast > _MIN_CONTRAST:
                yield contrast, away, back


def _turns(rotations: Floats, deltas: Floats, frames: int, fps: float) -> Iterator[_Turn]:
    """The sudden turns of this many `frames`. `deltas` (T - 1, 3) lead from frame to frame."""
    firsts = np.arange(1, len(deltas) - frames)
    lasts = firsts + frames
    before, after = deltas[firsts - 1], deltas[lasts]
    expected = quat.mul(quat.from_rotvec(frames * (before + after) / 2), rotations[firsts])
    offsets = quat.mul(quat.inv(expected), rotations[lasts])
    speeding, slowing = deltas[firsts] - before, deltas[lasts - 1] - after
    axes = unit(speeding + slowing)
    steps = np.minimum(dot(speeding, axes), dot(slowing, axes))
    # Noise in the frames before and after could pass for an offset, so the joint must really turn.
    turned = quat.angle(quat.mul(quat.inv(rotations[firsts]), rotations[lasts]))
    is_large = np.minimum(quat.angle(offsets), turned) > _MIN_ANGLE
    is_sudden = is_large & (steps > _MIN_SPEED_STEP * _RATE / fps)
    for n in np.flatnonzero(is_sudden):
        yield _Turn(int(firsts[n]), int(lasts[n]), offsets[n], float(steps[n]))


def _finding(
    channels: Channels, channel: int, start: int, stop: int, fixes: tuple[Step, ...]
) -> Iterator[Finding]:
    """The finding for these frames, if they put the body visibly far from both good neighbours."""
    points = channels.world_points(channel, slice(start - 1, stop + 1))
    points = points - points[:, :1]
    size = float(np.minimum(length(points - points[0]), length(points - points[-1])).max())
    if size >= VISIBLE_SIZE["pop"]:
        joints = (int(channels.joints[channel]),)
        yield Finding("pop", joints, start, stop, size, "a flip", fixes, smoothest_first=True)
