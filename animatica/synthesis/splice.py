"""Joins stretches of motion so that no cut shows.

The jump in pose and in speed at a cut is spread over the frames on both sides as an offset that
fades. Unlike a cross-fade, that leaves every sharp move as sharp as it was. Offsets are added to
quaternions as plain numbers, so those of cuts that are close together add up exactly.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..motion import Clip, quat
from ..motion.arrays import TINY, Floats, dot, length, smoothstep
from ..motion.axes import GROUND, Y
from .features import Freedom, body_size

Stretch = tuple[Clip, int, int]

BRISK = 5.0  # body sizes per second squared that hiding a jump may add, at most
_FADE = (0.15, 0.8)  # seconds on each side of a cut: the least, and the most for a large jump


def splice(
    stretches: Sequence[Stretch],
    freedom: Freedom,
    brisk: float = BRISK,
    untouched: int = 1,
    blends: Sequence[int] = (),
) -> Clip:
    """Frames `start` up to `stop` of each clip, one after another, from where the first begins.

    The frame at `stop` is not played. It is the pose that the next stretch's first stands in for.

    untouched  so many frames at the start stay as they are
    blends     the least frames that each cut is spread over; 0 leaves it a hard cut
    """
    first = stretches[0][0]
    pieces, turn, shift = list[Piece](), quat.IDENTITY, np.zeros(3)
    for clip, start, stop in stretches:
        if pieces:
            leaving = pieces[-1].values[pieces[-1].stop]
            if freedom.turns:
                turn = quat.about(
                    Y, quat.twist(quat.mul(leaving[0], quat.inv(clip.rotations[start, 0])), Y)
                )
            anchor = leaving[-1, :3] if freedom.travels else first.root_positions[0]
            shift = (
                anchor - quat.rotate(turn, clip.root_positions[start * freedom.travels])
            ) * GROUND
        pieces.append(Piece(clip, start, stop, turn, shift, pieces[-1] if pieces else None))
    seams = Seams(first, np.concatenate([p.values[p.start : p.stop] for p in pieces]), brisk)
    now = 0
    for number, (old, new) in enumerate(pairwise(pieces)):
        now += old.stop - old.start
        if not blends or blends[number]:
            seams.hide(now, old, new, now + 1 - untouched, np.inf, blends[number] if blends else 0)
    return seams.clip()


class Piece:
    """A stretch, turned and shifted, with a frame more on either side if its clip has one.

    `values` (N, J + 1, 4) are its rotations and then its root's position. The quaternions have
    the signs that carry on from the piece `before`.
    """

    def __init__(
        self, clip: Clip, start: int, stop: int, turn: Floats, shift: Floats, before: "Piece | None"
    ) -> None:
        first = max(start - 1, 0)
        rotations = quat.continuous(clip.rotations[first : stop + 2])
        self.start, self.stop = start - first, stop - first
        self.values = np.zeros((len(rotations), rotations.shape[1] + 1, 4))
        self.values[:, 1:-1], self.values[:, 0] = rotations[:, 1:], quat.mul(turn, rotations[:, 0])
        self.values[:, -1, :3] = quat.rotate(turn, clip.root_positions[first : stop + 2]) + shift
        if before is not None:
            opposed = dot(self.values[self.start, :-1], before.values[before.stop, :-1]) < 0
            self.values[:, np.flatnonzero(opposed)] *= -1

    def speed(self, frame: int) -> Floats:
        low, high = max(frame - 1, 0), min(frame + 1, len(self.values) - 1)
        return (self.values[high] - self.values[low]) / max(high - low, 1)


class Seams:
    """Motion like a clip's, as in a `Piece`, whose cuts are hidden one by one."""

    def __init__(self, like: Clip, values: Floats, brisk: float) -> None:
        self._like, self._values, self._brisk, size = like, values, brisk, body_size(like)
        self._levers = np.append(2 * (like.skeleton.reach / size + 0.1), 1 / size)

    def hide(
        self,
        cut: int,
        old: Piece,
        new: Piece,
        room_before: float,
        room_after: float,
        least: float = 0,
    ) -> None:
        """Where there is no room on one side of frame `cut`, the other takes it all."""
        jump, kink = (
            new.values[new.start] - old.values[old.stop],
            new.speed(new.start) - old.speed(old.stop),
        )
        fps, (size, swerve) = (
            self._like.fps,
            ((length(v) * self._levers).max() for v in (jump, kink)),
        )
        if not room_after and len(new.values) > 2 and old.stop > 1:
            # The ends of a loop are a frame apart in speed, and motion that swerves there should.
            bends = (length(np.diff(v, 2, axis=0)[0]) for v in (old.values[-3:], new.values[:3]))
            kink = (
                kink * np.maximum(1 - 2 * np.maximum(*bends) / (length(kink) + TINY), 0.0)[:, None]
            )
        half = max(np.clip(np.sqrt(1.5 * size / self._brisk), *_FADE) * fps, least / 2, 1.0)
        brief = max(np.clip(swerve * fps / (2 * self._brisk), _FADE[0], 2 * _FADE[0]) * fps, 1.0)
        half = max(half, brief)
        before = min(2 * half - min(half, room_after), max(room_before, 0))
        after = min(2 * half - before, room_after)
        if before + after <= 0:
            return
        frames = np.arange(cut - int(before), min(cut + int(after) + 1, len(self._values)))
        since = frames - cut
        eased = smoothstep((since + before) / (before + after)) - (
            since >= 0 if after else since > 0
        )
        if min(before, after) >= brief / 2:
            brief = min(brief, before, after)
            rounded = brief / 4 * np.maximum(1 - np.abs(since) / brief, 0.0) ** 2
        else:
            side = np.maximum(since if after > before else -since, 0)
            rounded = -side * np.maximum(1 - side / min(1.5 * brief, max(before, after)), 0.0) ** 3
        self._values[frames[0] : frames[-1] + 1] += (
            eased[:, None, None] * jump + rounded[:, None, None] * kink
        )

    def clip(self) -> Clip:
        return Clip(
            self._like.skeleton, self._values[:, :-1], self._values[:, -1, :3], self._like.fps
        )
