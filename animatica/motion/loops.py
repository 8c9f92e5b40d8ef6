"""Loops: finding a cycle's period, repeating it, and closing a clip into one."""

from collections.abc import Callable

import numpy as np

from . import quat
from .arrays import GROUND, Floats, Y, dot, length, smoothstep
from .blending import MAX_BLEND_ACCELERATION, PlacedRange, body_size, inertialize, yaw_between
from .clip import Clip, flags_at
from .skeleton import SAME_POSITION

_MAX_PERIOD = 20.0  # seconds
_ROUND_BLEND = 0.3  # seconds
_MARGIN = 2.0  # seconds: a change looks no farther along the clip than this
# The gap between a cycle's last pose and its first, as a multiple of the change in one frame:
_CLOSED_GAP = 0.2  # below this, the last frame repeats the first
_OPEN_GAP = 1.6  # below this, the first frame follows the last
# A loop that was written to a file and read back closes within these, which allow for rounding:
_SAME_ANGLE = np.radians(0.1)
_SAME_OFFSET = 1e-3  # body sizes


def is_closed(clip: Clip) -> bool:
    """Whether the last pose repeats the first, wherever on the ground and with whatever heading.

    This recognises a loop that has lost its `loop` flag in a file.
    """
    if len(clip) < 3:
        return False
    first, last = clip.rotations[[0, -1]]
    changes = quat.mul(last, quat.inv(first))
    changes[0] = quat.mul(quat.about(Y, -yaw_between(first[0], last[0])), changes[0])
    shifts = clip[-1:].local_offsets()[0] - clip[:1].local_offsets()[0]
    shifts[0] *= Y
    same_offsets = length(shifts).max() < _SAME_OFFSET * body_size(clip)
    return bool(same_offsets and quat.angle(changes).max() < _SAME_ANGLE)


def period(clip: Clip) -> int | None:
    """The frames in one round, if the clip is a cycle, with or without a repeated last frame."""
    if not 5 <= len(clip) <= _MAX_PERIOD * clip.fps:
        return None
    first, second, before_last, last = clip.rotations[[0, 1, -2, -1]]
    weights = clip.skeleton.reach + 0.01 * clip.skeleton.reach[0]
    gap, first_step, last_step = (
        quat.angle(quat.mul(a, quat.inv(b))) @ weights
        for a, b in ((first, last), (first, second), (last, before_last))
    )
    rise = abs(clip.root_positions[-1, 1] - clip.root_positions[0, 1])
    root_step = length(clip.root_positions[1] - clip.root_positions[0])
    if rise > 2 * root_step + 1e-3 * clip.skeleton.reach[0]:
        return None
    step = min(first_step, last_step)
    if gap <= _CLOSED_GAP * step + 1e-4 * weights.sum():
        return len(clip) - 1
    return len(clip) if gap < _OPEN_GAP * step else None


def as_cycle(clip: Clip, change: Callable[[Clip], Clip]) -> Clip:
    """`change(clip)`. A cycle is changed between more rounds of itself, so that it still loops."""
    frames = period(clip)
    if frames is None:
        return change(clip)
    margin = round(_MARGIN * clip.fps)
    changed = change(repeated(clip, frames, -margin, len(clip) + margin))
    own = changed[margin : margin + len(clip)]
    # The change may differ a little from round to round, so the end fades into the round before.
    count = min(round(_ROUND_BLEND * clip.fps) + 2, frames)
    before = changed[margin + len(clip) - frames - count : margin + len(clip) - frames]
    weights = smoothstep(np.linspace(0, 1, count))[:, None]
    rotations, root = own.rotations.copy(), own.root_positions.copy()
    signs = np.where(dot(before.rotations, rotations[-count:]) < 0, -1.0, 1.0)[..., None]
    rotations[-count:] += weights[..., None] * (signs * before.rotations - rotations[-count:])
    stays = np.abs(clip.root_positions[-1] - clip.root_positions[0]) < SAME_POSITION
    root[-count:] += weights * (before.root_positions - root[-count:]) * stays
    return own.replace(rotations=rotations, root_positions=root)


def repeated(clip: Clip, period: int, start: int, stop: int, accumulate: bool = False) -> Clip:
    """Frames `start` up to `stop` of a cycle that repeats for ever, also before its frame 0.

    Each round of `period` frames travels on over the ground. With `accumulate`, for a clip whose
    last frame repeats its first, it also takes over the last round's final height and heading.
    """
    rounds, frames = np.divmod(np.arange(start, stop), period)
    rotations, root = clip.rotations[frames], clip.root_positions
    if accumulate:
        yaw = yaw_between(clip.rotations[0, 0], clip.rotations[-1, 0])
        rotations[:, 0] = quat.mul(quat.about(Y, yaw * rounds), rotations[:, 0])
        # The root's steps are summed from frame 0, which stays where it is.
        first = min(start, 0)
        all_rounds, all_frames = np.divmod(np.arange(first, max(stop, 1)), period)
        steps = quat.rotate(quat.about(Y, yaw * all_rounds), np.diff(root, axis=0)[all_frames])
        path = np.cumsum(steps, axis=0) - steps
        positions = path[start - first : stop - first] - path[-first] + root[0]
    else:
        travel = (root[-1] - root[0]) * GROUND * period / (len(clip) - 1)
        positions = root[frames] + rounds[:, None] * travel
    return clip.replace(
        rotations=rotations,
        root_positions=positions,
        translations=None if clip.translations is None else clip.translations[frames],
        **flags_at(clip, frames),
        loop=False,
    )


def close_loop(
    clip: Clip, travel_axes: Floats, turns: bool, max_acceleration: float = MAX_BLEND_ACCELERATION
) -> Clip:
    """The clip with its end inertialized into the pose and the velocity of its first frame.

    It may still end elsewhere along the `travel_axes` (3,), which are each 1 or 0, and with
    another heading if it `turns`.
    """
    if len(clip) < 3:
        return clip
    whole, next_round = _loop_ends(clip, travel_axes, turns)
    channels = whole.channels.copy()
    inertialize(channels, whole.stop, whole, next_round, max_acceleration, room=(whole.stop, 0))
    return clip.replace(rotations=channels[:, :-1], root_positions=channels[:, -1, :3])


def match_loop_ends(clip: Clip, travel_axes: Floats, turns: bool) -> Clip:
    """A nearly closed loop with its last pose made exactly its first, by easing the last second.

    Velocities are not matched. The arguments are as for `close_loop`.
    """
    whole, next_round = _loop_ends(clip, travel_axes, turns)
    frames_left = np.arange(len(clip), dtype=float)[::-1]
    weights = smoothstep(1 - frames_left / max(min(clip.fps, len(clip) - 1), 1))
    gap = next_round.channels[0] - whole.channels[-1]
    channels = whole.channels + weights[:, None, None] * gap
    return clip.replace(rotations=channels[:, :-1], root_positions=channels[:, -1, :3])


def _loop_ends(clip: Clip, travel_axes: Floats, turns: bool) -> tuple[PlacedRange, PlacedRange]:
    """The whole clip, and its first frame placed where the next round would start."""
    yaw = yaw_between(clip.rotations[0, 0], clip.rotations[-1, 0]) if turns else 0.0
    rotation, root = quat.about(Y, yaw), clip.root_positions
    shift = (root[-1] - quat.rotate(rotation, root[0])) * travel_axes
    whole = PlacedRange(clip, 0, len(clip) - 1)
    return whole, PlacedRange(clip, 0, 1, rotation, shift, whole)


def between_rounds(clip: Clip) -> tuple[Clip, slice]:
    """A loop with more of itself on both sides, so that it is treated alike at its two ends.

    Also returns the frames that are the clip's own. Any other clip is returned as it is.
    """
    if not clip.loop or len(clip) < 3:
        return clip, slice(None)
    margin = round(_MARGIN * clip.fps) + 1
    padded = repeated(clip, len(clip) - 1, -margin, len(clip) + margin, accumulate=True)
    return padded, slice(margin, -margin)
