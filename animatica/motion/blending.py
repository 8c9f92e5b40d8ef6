"""Blends between clips: the cross-fade, and inertialization for cuts.

Inertialization (Bollo 2018) spreads the jump in pose and in velocity at a cut over the nearby
frames, as an offset that fades. Unlike a cross-fade, that leaves sharp moves sharp. The whole
motion is known here, so the offset lies on both sides of the cut. Offsets are added to quaternions
as plain numbers, so those of cuts that are close together add up exactly.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from . import quat, rigid
from .arrays import GROUND, TINY, Floats, Ints, Y, dot, length, smoothstep
from .clip import Clip

MAX_BLEND_ACCELERATION = 5.0  # body sizes per second² that inertialization may add
_POSE_FADE = (0.15, 0.8)  # seconds on each side of a cut: the least, and the most for a large jump
_VELOCITY_FADE = (0.15, 0.3)  # the same for a jump in velocity


def blend(old: Clip, new: Clip, weights: Floats) -> Clip:
    """Two equally long clips mixed frame by frame: `old` at a weight (T,) of 0, and `new` at 1.

    All but the rotations and the root's position is taken from `new`.
    """
    root_shift = (new.root_positions - old.root_positions) * weights[:, None]
    return new.replace(
        rotations=quat.slerp(old.rotations, new.rotations, weights[:, None]),
        root_positions=old.root_positions + root_shift,
    )


def cross_fade(old: Clip, new: Clip, fade_in: int, fade_out: int) -> Clip:
    """`new`, fading in from `old` over its first frames and back out to it over its last.

    The clips are equally long, and the fades are counted in frames.
    """
    frames = np.arange(len(new))
    ramps = np.minimum((frames + 1) / (fade_in + 1), (len(new) - frames) / (fade_out + 1))
    faded = blend(rigid.without_translations(old), new, smoothstep(ramps))
    return faded.replace(rotations=quat.continuous(faded.rotations), contacts={})


def body_size(clip: Clip) -> float:
    """The length in metres of the longest chain of bones from the root; 1 if there is none."""
    return float(clip.skeleton.reach[0]) or 1.0


def yaw_between(old: Floats, new: Floats) -> Floats:
    """The angle (...) about the up axis, -pi to pi, from rotations `old` to `new` (..., 4)."""
    return quat.twist(quat.mul(new, quat.inv(old)), Y)


class PlacedRange:
    """Frames `start` up to `stop` of a clip, rotated about the origin and shifted, to be joined.

    channels     (N, J + 1, 4) the joints' rotations, then the root's position padded with a 0. They
                 run from frame `start - 1` to `stop + 1`, as far as the clip has those. The
                 quaternions have the signs that carry on from the `previous` range
    start, stop  as rows of `channels`. Row `stop` is the pose that the next range takes over from
    """

    def __init__(
        self,
        clip: Clip,
        start: int,
        stop: int,
        rotation: Floats = quat.IDENTITY,
        shift: Floats | float = 0.0,
        previous: "PlacedRange | None" = None,
    ) -> None:
        rows = slice(max(start - 1, 0), stop + 2)
        rotations = quat.continuous(clip.rotations[rows])
        self.clip, self.start, self.stop = clip, start - rows.start, stop - rows.start
        self.channels = np.zeros((len(rotations), rotations.shape[1] + 1, 4))
        self.channels[:, 0] = quat.mul(rotation, rotations[:, 0])
        self.channels[:, 1:-1] = rotations[:, 1:]
        self.channels[:, -1, :3] = quat.rotate(rotation, clip.root_positions[rows]) + shift
        if previous is not None:
            signs = dot(self.channels[self.start, :-1], previous.channels[previous.stop, :-1])
            self.channels[:, np.flatnonzero(signs < 0)] *= -1

    def velocity(self, row: int) -> Floats:
        """The change per frame (J + 1, 4) of the channels at a row."""
        low, high = max(row - 1, 0), min(row + 1, len(self.channels) - 1)
        return (self.channels[high] - self.channels[low]) / max(high - low, 1)


def splice(
    ranges: Sequence[tuple[Clip, int, int]],
    travels: bool = True,
    turns: bool = True,
    max_acceleration: float = MAX_BLEND_ACCELERATION,
    keep_frames: int = 1,
    min_blends: Sequence[int] = (),
) -> Clip:
    """The frames `start` up to `stop` of each (clip, start, stop) in turn, with inertialized cuts.

    Frame `stop` must exist but is not played: the next range's first frame takes its place.

    travels, turns  whether a range starts at the position, and with the heading, at which the one
                    before ends. Otherwise it keeps its own
    keep_frames     so many frames at the start stay as they are
    min_blends      the least frames that each cut is spread over; 0 leaves it a hard cut
    """
    first = ranges[0][0]
    placed = [PlacedRange(*ranges[0])]
    for clip, start, stop in ranges[1:]:
        end_pose, rotation = placed[-1].channels[placed[-1].stop], quat.IDENTITY
        if turns:
            rotation = quat.about(Y, yaw_between(clip.rotations[start, 0], end_pose[0]))
        if travels:
            source, target = clip.root_positions[start], end_pose[-1, :3]
        else:
            source, target = clip.root_positions[0], first.root_positions[0]
        shift = (target - quat.rotate(rotation, source)) * GROUND
        placed.append(PlacedRange(clip, start, stop, rotation, shift, placed[-1]))
    return join_ranges(placed, max_acceleration, keep_frames, min_blends)


def join_ranges(
    placed: Sequence[PlacedRange],
    max_acceleration: float = MAX_BLEND_ACCELERATION,
    keep_frames: int = 1,
    min_blends: Sequence[int] = (),
) -> Clip:
    """Ranges in turn, each where it has been placed, with inertialized cuts as in `splice`."""
    first = placed[0].clip
    channels = np.concatenate([each.channels[each.start : each.stop] for each in placed])
    cut = 0
    for number, (outgoing, incoming) in enumerate(pairwise(placed)):
        cut += outgoing.stop - outgoing.start
        min_blend = min_blends[number] if min_blends else 0
        if min_blend or not min_blends:
            room = (cut + 1 - keep_frames, np.inf)
            inertialize(channels, cut, outgoing, incoming, max_acceleration, room, min_blend)
    return Clip(first.skeleton, channels[:, :-1], channels[:, -1, :3], first.fps)


def inertialize(
    channels: Floats,
    cut: int,
    outgoing: PlacedRange,
    incoming: PlacedRange,
    max_acceleration: float,
    room: tuple[float, float],
    min_blend: float = 0,
) -> None:
    """Smooth away, in place, the jump at frame `cut` of `channels` (T, J + 1, 4) between ranges.

    The blend is long enough to add about `max_acceleration` body sizes per second², and at least
    `min_blend` frames. `room` is how many frames it may change before and after the cut. What does
    not fit on one side goes to the other; no room after the cut means the end of a loop.
    """
    clip, (room_before, room_after) = outgoing.clip, room
    pose_jump = incoming.channels[incoming.start] - outgoing.channels[outgoing.stop]
    velocity_jump = incoming.velocity(incoming.start) - outgoing.velocity(outgoing.stop)
    # How far a change of each channel moves the joints, in body sizes.
    levers = np.append(2 * (clip.skeleton.reach / body_size(clip) + 0.1), 1 / body_size(clip))
    distance = (length(pose_jump) * levers).max()
    speed = (length(velocity_jump) * levers).max() * clip.fps
    pose_seconds = np.clip(np.sqrt(1.5 * distance / max_acceleration), *_POSE_FADE)
    velocity_seconds = np.clip(speed / (2 * max_acceleration), *_VELOCITY_FADE)
    velocity_fade = max(velocity_seconds * clip.fps, 1.0)
    half = max(pose_seconds * clip.fps, min_blend / 2, velocity_fade)
    before = min(2 * half - min(half, room_after), max(room_before, 0))
    after = min(2 * half - before, room_after)
    if before + after <= 0:
        return

    if not room_after and len(incoming.channels) > 2 and outgoing.stop > 1:
        # The velocities at a loop's ends are measured a frame apart. As much of their difference
        # as the motion's own acceleration explains is no jump.
        ends = outgoing.channels[-3:], incoming.channels[:3]
        natural = np.maximum(*(length(np.diff(end, 2, axis=0)[0]) for end in ends))
        velocity_jump *= np.maximum(1 - 2 * natural / (length(velocity_jump) + TINY), 0.0)[:, None]
    start, stop = cut - int(before), min(cut + int(after) + 1, len(channels))
    since_cut = np.arange(start, stop) - cut
    already_jumped = since_cut >= 0 if after else since_cut > 0
    pose_weights = smoothstep((since_cut + before) / (before + after)) - already_jumped
    velocity_weights = _corner_weights(since_cut, before, after, velocity_fade)
    channels[start:stop] += (
        pose_weights[:, None, None] * pose_jump + velocity_weights[:, None, None] * velocity_jump
    )


def _corner_weights(since_cut: Ints, before: float, after: float, fade: float) -> Floats:
    """The multiples (N,) of a jump in velocity that round off its corner over `fade` frames.

    If there is too little room `before` or `after` the cut, only the other side changes.
    """
    if min(before, after) >= fade / 2:
        fade = min(fade, before, after)
        return fade / 4 * np.maximum(1 - np.abs(since_cut) / fade, 0.0) ** 2
    away = np.maximum(since_cut if after > before else -since_cut, 0)
    return -away * np.maximum(1 - away / min(1.5 * fade, max(before, after)), 0.0) ** 3
