"""Pops, flips and root jumps: discontinuities in a channel.

Around each rough frame, models are fitted to the channel's third differences: a spike, in which a
few frames are offset, and a jump, after which all are. A model is accepted if it leaves the curve
far smoother than an impact does, which changes the speed at once but not the position.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ...motion.arrays import TINY, Floats, Ints, dot, length
from ..defects import VISIBLE_SIZE, Finding, merge_findings
from ..steps import make_step
from .channels import Channels

MIN_POP_FRAMES = 8  # a shorter clip is not searched
_FIT_WINDOW = 11  # frames
# How many times smoother than an impact a jump, and a spike of 1 to 6 frames, must leave the curve.
_MIN_FIT_RATIOS = (3.6, 2.6, 3.2, 5.0, 8.0, 12.0, 16.0)
_LARGE_POP, _LARGE_POP_FACTOR = 0.06, 0.75  # m: a short spike this large needs less of that ratio
_CLIP_END_FACTOR = 3.0  # and one at an end of the clip, which has only one side, needs more
# A jump of the root by this many metres needs less too, as the body's mass keeps its path smooth.
_CLEAR_ROOT_JUMP, _ROOT_JUMP_FACTOR = 0.04, 0.8
_MAX_RETURN_TIME = 3.0  # s within which a jump back belongs to the jump away
_BLEND_TIME = 0.4  # s over which a joint's jump that stays is spread


@dataclass(frozen=True)
class _Discontinuity:
    """A channel is off by `offset` (4,) for `duration` frames from `start`, or for good if 0.

    `confidence` is the fit's ratio over the usual minimum. `size` is how far the body moves.
    """

    channel: int
    start: int
    duration: int
    offset: Floats
    confidence: float
    size: float = 0.0


def find_pops(channels: Channels) -> list[Finding]:
    """Spikes, pairs of jumps away and back, and jumps that stay."""
    findings, unpaired = [], dict[int, _Discontinuity]()
    for found in sorted(_visible(channels, _best_fits(channels)), key=lambda found: found.start):
        if found.duration:
            stop = found.start + found.duration
            findings.append(_passing_pop(channels, found, found.start, stop, "interpolate"))
        elif (away := unpaired.get(found.channel)) and _is_return(channels, away, found):
            findings.append(_passing_pop(channels, found, away.start, found.start, "realign"))
            del unpaired[found.channel]
        else:
            if away:
                findings.append(_lasting_jump(channels, away))
            unpaired[found.channel] = found
    return merge_findings(findings + [_lasting_jump(channels, jump) for jump in unpaired.values()])


def _is_return(channels: Channels, away: _Discontinuity, back: _Discontinuity) -> bool:
    """Whether a jump soon undoes an earlier one. Rotations are compared by size alone."""
    soon = back.start - away.start <= _MAX_RETURN_TIME * channels.clip.fps
    sizes = length(away.offset), length(back.offset)
    if channels.is_position[away.channel]:
        return soon and bool(length(away.offset + back.offset) < 0.4 * max(sizes))
    return soon and bool(min(sizes) > 0.5 * max(sizes))


def _passing_pop(
    channels: Channels, found: _Discontinuity, start: int, stop: int, op: str
) -> Finding:
    """The finding for frames that are offset, to be fixed by `op` or, if few, interpolated."""
    joints, detail = (int(channels.joints[found.channel]),), "a jump away and back"
    kind = "root_jump" if channels.is_root_position(found.channel) else "pop"
    ops = dict.fromkeys([op, "interpolate"] if stop - start < channels.clip.fps / 4 else [op])
    fixes = tuple(fix for op in ops for fix in channels.fixes(op, found.channel, start, stop))
    return Finding(kind, joints, start, stop, found.size, detail, fixes, smoothest_first=True)


def _lasting_jump(channels: Channels, jump: _Discontinuity) -> Finding:
    """The finding for a jump that stays: the root is moved back for good, a joint is blended."""
    clip, start, detail = channels.clip, jump.start, "a jump that stays"
    joints = (int(channels.joints[jump.channel]),)
    if channels.is_root_position(jump.channel):
        fix = make_step(clip, "realign", joints, start, len(clip), part="position")
        return Finding("root_jump", joints, start, start + 1, jump.size, detail, (fix,))
    blend = max(round(_BLEND_TIME * clip.fps), 6)
    fixes = channels.fixes("realign", jump.channel, start, start + blend)
    return Finding("pop", joints, start, start + 1, jump.size, detail, fixes, smoothest_first=True)


def _visible(channels: Channels, fits: list[_Discontinuity]) -> Iterator[_Discontinuity]:
    """Those of the discontinuities that move the body visibly, each with its `size` set."""
    frames = np.array([fit.start for fit in fits], int)
    indices = np.array([fit.channel for fit in fits], int)
    offsets = np.array([fit.offset for fit in fits]).reshape(-1, 4)
    sizes = channels.displacements(frames, indices, channels.values[frames, indices] - offsets)
    for fit, size in zip(fits, sizes.tolist(), strict=True):
        if size >= VISIBLE_SIZE["pop"]:
            around = slice(max(fit.start - 3, 0), max(fit.start + 2, 5))
            jerks = np.diff(channels.world_points(fit.channel, around), 3, axis=0)
            size = min(size, float(length(jerks).max()) / 1.5)
        min_size = VISIBLE_SIZE["pop"] if fit.confidence > 1 else _LARGE_POP
        if size >= min_size * channels.low_rate_factor:
            yield replace(fit, size=size)


def _best_fits(channels: Channels) -> list[_Discontinuity]:
    """The accepted models of all channels. Of two that overlap, the more confident is kept."""
    if len(channels.values) < MIN_POP_FRAMES:
        return []
    rough = length(np.diff(channels.values, 3, axis=0)) > VISIBLE_SIZE["pop"]
    # The first offset frame has the difference that ends on it, or one that starts the clip.
    suspects = np.concatenate([np.repeat(rough[:3].any(axis=0)[None], 3, axis=0), rough])
    suspects[3:-1] |= rough[1:]
    (starts, indices), durations = np.nonzero(suspects), range(len(_MIN_FIT_RATIOS))
    fits = [fit for duration in durations for fit in _fit(channels, starts, indices, duration)]
    taken, kept = set[tuple[int, int]](), []
    for fit in sorted(fits, key=lambda fit: -fit.confidence):
        covered = {(fit.channel, fit.start + n) for n in range(-1, fit.duration + 1)}
        if not covered & taken:
            taken |= covered
            kept.append(fit)
    return kept


def _fit(
    channels: Channels, starts: Ints, indices: Ints, duration: int
) -> Iterator[_Discontinuity]:
    """Fit one model at N start frames of N channels, and yield it where it is accepted."""
    total, min_ratio = len(channels.values), _MIN_FIT_RATIOS[duration]
    width = min(_FIT_WINDOW + duration // 2 * 2 if duration else _FIT_WINDOW - 1, total)
    firsts = np.clip(starts - (width - duration) // 2, 0, total - width)
    is_root = channels.is_position & np.isin(channels.joints, channels.body.root_chain)
    for onset in np.unique(starts - firsts).tolist():
        has_both_sides = 3 <= onset <= width - 3 - duration
        if onset + duration > width or not (has_both_sides or (duration and width - duration >= 7)):
            continue
        cases = np.flatnonzero(starts - firsts == onset)
        windows = channels.values[firsts[cases, None] + np.arange(width), indices[cases, None]]
        if duration:  # through a half turn and back, a quaternion comes out with the other sign
            neighbour = windows[:, onset - 1 if onset else duration, None]
            flipped = (dot(windows, neighbour) < 0) & ~channels.is_position[indices[cases], None]
            windows = np.where(flipped[..., None], -windows, windows)
        to_offsets, to_residual, to_impacts = _least_squares_model(width, onset, duration)
        jerks = np.diff(windows, 3, axis=1)
        offsets = to_offsets @ jerks
        impact_error = _energy(jerks) - (length(to_impacts @ jerks) ** 2).max(axis=1)
        ratios = np.sqrt(np.maximum(impact_error, 0) / (_energy(to_residual @ jerks) + TINY))
        sizes = length(offsets)
        end_sizes = np.minimum(sizes[:, 0], sizes[:, -1])
        is_large = (end_sizes > _LARGE_POP) & (duration in (1, 2))
        factors = np.where(is_large, _LARGE_POP_FACTOR, 1.0) if has_both_sides else _CLIP_END_FACTOR
        if not duration:
            is_clear = is_root[indices[cases]] & (end_sizes > _CLEAR_ROOT_JUMP)
            ratios /= np.where(is_clear, _ROOT_JUMP_FACTOR, 1.0)
        is_abrupt = end_sizes > np.maximum(0.2 * sizes.max(axis=1), 0.8 * VISIBLE_SIZE["pop"])
        for n in np.flatnonzero((ratios > min_ratio * factors) & is_abrupt):
            start, channel = int(starts[cases[n]]), int(indices[cases[n]])
            yield _Discontinuity(channel, start, duration, offsets[n, 0], ratios[n] / min_ratio)


def _energy(jerks: Floats) -> Floats:
    """The sum of squares (N,) of each window (N, T, 4)."""
    return np.einsum("nti,nti->n", jerks, jerks)


@lru_cache(maxsize=256)
def _least_squares_model(width: int, onset: int, duration: int) -> tuple[Floats, Floats, Floats]:
    """Matrices from a window's third differences to the model's offsets, to its residual, and to
    the size of an impact on each frame. The model starts on the window's frame `onset`."""
    times = np.arange(width)[:, None]
    is_offset = times == onset + np.arange(duration) if duration else times >= onset
    basis = np.diff(is_offset.astype(float), 3, axis=0)
    to_offsets = np.linalg.pinv(basis)
    impacts = np.diff(np.maximum(times - np.arange(2, width - 2), 0.0), 3, axis=0).T / 2**0.5
    return to_offsets, np.eye(width - 3) - basis @ to_offsets, impacts
