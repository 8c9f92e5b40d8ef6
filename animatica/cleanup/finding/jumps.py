"""Pops, flips and root jumps: where a curve breaks.

Around every rough frame, a few explanations are fitted to the curve's third differences: some
frames are off, or all frames from here on are. One is believed if it leaves the curve far smoother
than the innocent explanation does, which is an impact: a sudden change of speed, but not of place.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...motion.arrays import TINY, Floats, Ints, dot, length
from ..defects import VISIBLE
from ..steps import step
from .curves import Curves
from .findings import Finding, merged

_WINDOW = 11  # frames
# How many times smoother a jump, and a pop of each length, must leave the curve.
_CLEARER = (3.6, 2.6, 3.2, 5.0, 8.0, 12.0, 16.0)
_LARGE = 0.06  # metres: a short pop of this size need not be quite as clear
_RETURN = 3.0  # seconds within which a jump back belongs to the jump away
_EASE = 0.4  # seconds over which a jump that stays is spread


@dataclass(frozen=True)
class Break:
    """Frames from `start` are off by `offset`: `frames` of them, or all if that is 0."""

    channel: int
    start: int
    frames: int
    offset: Floats
    clearness: float


def find_jumps(curves: Curves) -> list[Finding]:
    breaks = _visible(curves, _breaks(curves))
    findings, waiting = [], dict[int, tuple[Break, float]]()
    for found, size in sorted(breaks, key=lambda pair: pair[0].start):
        channel, start = found.channel, found.start
        if found.frames:
            findings.append(_pop(curves, channel, start, start + found.frames, size, "interpolate"))
        elif channel not in waiting:
            waiting[channel] = found, size
        elif _returns(curves, waiting[channel][0], found):
            findings.append(
                _pop(curves, channel, waiting.pop(channel)[0].start, start, size, "realign")
            )
        else:
            findings.append(_lone(curves, *waiting[channel]))
            waiting[channel] = found, size
    return merged([*findings, *(_lone(curves, *pair) for pair in waiting.values())])


def _returns(curves: Curves, away: Break, back: Break) -> bool:
    soon = back.start - away.start <= _RETURN * curves.clip.fps
    sizes = length(away.offset), length(back.offset)
    if curves.moves[away.channel]:
        return soon and bool(length(away.offset + back.offset) < 0.4 * max(sizes))
    return soon and bool(min(sizes) > 0.5 * max(sizes))


def _pop(curves: Curves, channel: int, start: int, stop: int, size: float, op: str) -> Finding:
    joints = (int(curves.joints[channel]),)
    kind = "root_jump" if curves.carries(channel) else "pop"
    ops = dict.fromkeys([op, "interpolate"] if stop - start < curves.clip.fps / 4 else [op])
    cures = tuple(cure for op in ops for cure in curves.cures(op, channel, start, stop))
    return Finding(kind, joints, start, stop, size, "a jump away and back", cures, rivals=True)


def _lone(curves: Curves, found: Break, size: float) -> Finding:
    clip, start, joints = curves.clip, found.start, (int(curves.joints[found.channel]),)
    if curves.carries(found.channel):
        cure = step(clip, "realign", joints, start, len(clip), part="position")
        return Finding("root_jump", joints, start, start + 1, size, "a jump that stays", (cure,))
    ease = max(round(_EASE * clip.fps), 6)
    cures = curves.cures("realign", found.channel, start, start + ease)
    return Finding("pop", joints, start, start + 1, size, "a jump that stays", cures, rivals=True)


def _visible(curves: Curves, breaks: list[Break]) -> list[tuple[Break, float]]:
    frames = np.array([found.start for found in breaks], int)
    channels = np.array([found.channel for found in breaks], int)
    offsets = np.array([found.offset for found in breaks]).reshape(-1, 4)
    sizes = curves.shifts(frames, channels, curves.values[frames, channels] - offsets)
    visible = []
    for found, size in zip(breaks, sizes.tolist(), strict=True):
        if size >= VISIBLE["pop"]:
            around = slice(max(found.start - 3, 0), max(found.start + 2, 5))
            size = min(
                size,
                float(length(np.diff(curves.seen(found.channel, around), 3, axis=0)).max()) / 1.5,
            )
        least = VISIBLE["pop"] if found.clearness > 1 else _LARGE
        if size >= least * curves.coarseness:
            visible.append((found, size))
    return visible


def _breaks(curves: Curves) -> list[Break]:
    """The clearest explanations that do not overlap."""
    if len(curves.values) < 8:
        return []
    rough = length(np.diff(curves.values, 3, axis=0)) > VISIBLE["pop"]
    # The first frame that is off has the difference that ends on it, or one that starts the take.
    suspects = np.concatenate([np.repeat(rough[:3].any(axis=0)[None], 3, axis=0), rough])
    suspects[3:-1] |= rough[1:]
    starts, channels = np.nonzero(suspects)
    found = [
        each for frames in range(len(_CLEARER)) for each in _fits(curves, starts, channels, frames)
    ]
    taken, kept = set[tuple[int, int]](), []
    for each in sorted(found, key=lambda each: -each.clearness):
        own = {(each.channel, each.start + n) for n in range(-1, each.frames + 1)}
        if not own & taken:
            taken |= own
            kept.append(each)
    return kept


def _fits(curves: Curves, starts: Ints, channels: Ints, frames: int) -> Iterator[Break]:
    total = len(curves.values)
    size = min(_WINDOW + frames // 2 * 2 - (frames == 0), total)
    firsts = np.clip(starts - (size - frames) // 2, 0, total - size)
    for place in np.unique(starts - firsts).tolist():
        whole = 3 <= place <= size - 3 - frames
        if place + frames > size or not (whole or (frames and size - frames >= 7)):
            continue
        mine = np.flatnonzero(starts - firsts == place)
        windows = curves.values[firsts[mine, None] + np.arange(size), channels[mine, None]]
        if frames:  # through a half turn and back, a quaternion comes out with the other sign
            good = windows[:, place - 1 if place else frames, None]
            flipped = (dot(windows, good) < 0) & ~curves.moves[channels[mine], None]
            windows = np.where(flipped[..., None], -windows, windows)
        solve, to_origin, impacts = _model(size, place, frames)
        rough = np.diff(windows, 3, axis=1)
        offsets = solve @ rough
        innocent = _energy(rough) - (length(impacts @ rough) ** 2).max(axis=1)
        clearness = np.sqrt(np.maximum(innocent, 0) / (_energy(to_origin @ rough) + TINY))
        sizes = length(offsets)
        ends = np.minimum(sizes[:, 0], sizes[:, -1])
        doubt = np.where((ends > _LARGE) & (frames in (1, 2)), 0.75, 1.0) if whole else 3.0
        clear = clearness > _CLEARER[frames] * doubt
        clear &= ends > np.maximum(0.2 * sizes.max(axis=1), 0.8 * VISIBLE["pop"])
        for n in np.flatnonzero(clear):
            start, channel = int(starts[mine[n]]), int(channels[mine[n]])
            yield Break(channel, start, frames, offsets[n, 0], clearness[n] / _CLEARER[frames])


def _energy(rough: Floats) -> Floats:
    return np.einsum("nti,nti->n", rough, rough)


@lru_cache(maxsize=256)
def _model(size: int, place: int, frames: int) -> tuple[Floats, Floats, Floats]:
    """From third differences: to the offsets, to what they leave, and to each possible impact."""
    times = np.arange(size)[:, None]
    shapes = times == place + np.arange(frames) if frames else times >= place
    rough = np.diff(shapes * 1.0, 3, axis=0)
    solve = np.linalg.pinv(rough)
    impacts = np.diff(np.maximum(times - np.arange(2, size - 2), 0.0), 3, axis=0).T / 2**0.5
    return solve, np.eye(size - 3) - rough @ solve, impacts
