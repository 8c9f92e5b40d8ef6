"""Joins stretches of motion so that no cut shows.

The jump in pose and in speed at a cut is spread over the frames on both sides as an offset that
fades. Unlike a cross-fade, that leaves every sharp move as sharp as it was.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..motion import Clip, quat
from ..motion.arrays import Floats, length, smoothstep
from ..motion.axes import GROUND, Y
from .features import Freedom, body_size

Stretch = tuple[Clip, int, int]

_FADE = (0.15, 0.6)  # seconds on each side of a cut: the least, and the most for a large jump
_FADE_ACCELERATION = 5.0  # body sizes per second squared that hiding a jump may add


def splice(stretches: Sequence[Stretch], freedom: Freedom) -> Clip:
    """Frames `start` up to `stop` of each clip, one after another, from where the first begins.

    The frame at `stop` is not played. It is the pose that the next stretch's first stands in for.
    """
    first = stretches[0][0]
    rotations = np.concatenate([clip.rotations[a:b] for clip, a, b in stretches])
    root = np.concatenate([clip.root_positions[a:b] for clip, a, b in stretches])
    offsets = np.zeros((len(root), len(first.skeleton) + 1, 3))  # turns, then the root's shift
    levers = np.append(first.skeleton.reach / body_size(first) + 0.1, 1 / body_size(first))

    turn, shift, now = quat.IDENTITY, np.zeros(3), 0
    for (old, start, stop), (new, begin, end) in pairwise(stretches):
        now += stop - start
        leaving = _moment(old, stop, turn, shift)
        if freedom.turns:
            apart = quat.mul(leaving[0][0], quat.inv(new.rotations[begin, 0]))
            turn = quat.about(Y, quat.twist(apart, Y))
        anchor = leaving[1] if freedom.travels else first.root_positions[0]
        pivot = new.root_positions[begin if freedom.travels else 0]
        shift = (anchor - quat.rotate(turn, pivot)) * GROUND
        entering = _moment(new, begin, turn, shift)

        span = slice(now, now + end - begin)
        rotations[span, 0] = quat.mul(turn, rotations[span, 0])
        root[span] = quat.rotate(turn, root[span]) + shift
        jump = _difference(entering[:2], leaving[:2])
        _fade(offsets, now, jump, entering[2] - leaving[2], levers, first.fps)

    rotations = quat.mul(quat.from_rotvec(offsets[:, :-1]), rotations)
    return Clip(first.skeleton, quat.continuous(rotations), root + offsets[:, -1], first.fps)


def _moment(clip: Clip, frame: int, turn: Floats, shift: Floats) -> tuple[Floats, Floats, Floats]:
    """A frame's rotations, root position and change per frame, once turned and shifted."""
    around = [max(frame - 1, 0), frame, min(frame + 1, len(clip) - 1)]
    rotations = clip.rotations[around]
    rotations[:, 0] = quat.mul(turn, rotations[:, 0])
    root = quat.rotate(turn, clip.root_positions[around]) + shift
    change = _difference((rotations[2], root[2]), (rotations[0], root[0]))
    return rotations[1], root[1], change / (around[2] - around[0])


def _difference(to: tuple[Floats, Floats], start: tuple[Floats, Floats]) -> Floats:
    """(J + 1, 3): each joint's turn from one pose to another, then the root's move."""
    return np.vstack([quat.to_rotvec(quat.mul(to[0], quat.inv(start[0]))), to[1] - start[1]])


def _fade(
    offsets: Floats, cut: int, jump: Floats, kink: Floats, levers: Floats, fps: float
) -> None:
    """Add the offsets that undo a `jump` in pose and a `kink` in speed at frame `cut`."""
    size = float((length(jump) * levers).max())
    seconds = np.clip(np.sqrt(1.5 * size / _FADE_ACCELERATION), *_FADE)
    half = min(max(seconds * fps, 1.0), cut)  # never as far back as the take's first frame
    frames = np.arange(cut - int(half), min(cut + int(half) + 1, len(offsets)))
    since = frames - cut
    eased = smoothstep((since / half + 1) / 2) - (since >= 0)
    brief = min(max(_FADE[0] * fps, 1.0), half)
    rounded = brief / 4 * np.maximum(1 - np.abs(since) / brief, 0.0) ** 2
    offsets[frames] += eased[:, None, None] * jump + rounded[:, None, None] * kink
