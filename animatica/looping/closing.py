"""Makes a stretch of a clip into a closed, straight cycle of a whole number of frames."""

from typing import NamedTuple

import numpy as np

from ..motion import Clip, quat
from ..motion.arrays import GROUND, Floats, Y, dot, length, path_of
from ..motion.blending import yaw_between
from ..motion.clip import flags_at
from ..motion.resample import spline_at
from .search import Stretch

_VELOCITY_FADE = 0.15  # s on each side of the seam, as for any other inertialized cut


class ClosedCycle(NamedTuple):
    """A loop, and what was taken out: its worst joint's gap and its climb in metres, and its turn.

    The turn is in radians, from +Z towards +X.
    """

    cycle: Clip
    gap: float
    climb: float
    turn: float


def closed_cycle(
    clip: Clip, stretch: Stretch, frames: int, fps: float, shortest_travel: float
) -> ClosedCycle:
    """The stretch as a loop of `frames` steps at `fps`.

    It neither turns nor climbs, and if it travels less than `shortest_travel` metres, it stays.
    """
    times = stretch.start + np.arange(-1, frames + 2) * (stretch.end - stretch.start) / frames
    nearest = np.clip(np.rint(times[1:-1]), 0, len(clip) - 1).astype(int)
    nearest[-1] = nearest[0]
    rotations = _sampled(quat.continuous(clip.rotations), times)
    offsets = _sampled(clip.local_offsets(), times)
    turn = float(yaw_between(rotations[1, 0], rotations[-2, 0]))
    rotations[:, 0], offsets[:, 0] = _straightened(rotations[:, 0], offsets[:, 0], turn)

    def as_clip(rotations: Floats, offsets: Floats) -> Clip:
        return clip.replace(
            rotations=rotations,
            root_positions=offsets[:, 0],
            translations=None if clip.translations is None else offsets,
            fps=fps,
            **flags_at(clip, nearest),
            duration_frames=None,
            loop=True,
        )

    travel = np.zeros(offsets.shape[1:])
    move = offsets[-2, 0] - offsets[1, 0]
    ends = as_clip(rotations[1:-1], offsets[1:-1])[::frames].positions()
    gap = float(length(ends[1] - ends[0] - move).max())
    if length(move * GROUND) >= shortest_travel:
        travel[0] = move * GROUND
    # A joint that has made a whole turn ends on the negative of its first quaternion.
    signs = np.where(dot(rotations[1], rotations[-2]) < 0, -1.0, 1.0)[:, None]
    fade = min(_VELOCITY_FADE * fps, frames / 2)
    cycle = as_clip(_closed(rotations, fade, signs=signs), _closed(offsets, fade, travel))
    return ClosedCycle(cycle, gap, float(move[1]), turn)


def _sampled(values: Floats, times: Floats) -> Floats:
    """Values (T, ...) at evenly spaced `times`, of which the first and last may be outside them."""
    sampled = spline_at(values, times)
    for end, inward, is_outside in ((0, 1, times[0] < 0), (-1, -1, times[-1] > len(values) - 1)):
        if is_outside:  # carry on along a parabola
            near, middle, far = (sampled[end + n * inward] for n in (1, 2, 3))
            sampled[end] = 3 * (near - middle) + far
    return sampled


def _straightened(rotations: Floats, positions: Floats, turn: float) -> tuple[Floats, Floats]:
    """The root's rotations (N + 3, 4) and positions (N + 3, 3), with the `turn` taken out evenly.

    The rows are the N + 1 frames of a cycle, and one more at each end.
    """
    phases = (np.arange(len(rotations)) - 1) / (len(rotations) - 3)
    unturning = quat.about(Y, -turn * (phases[1:] + phases[:-1]) / 2)
    steps = quat.rotate(unturning, np.diff(positions, axis=0))
    path = positions[0] + path_of(steps)
    return quat.mul(quat.about(Y, -turn * phases), rotations), path


def _closed(
    values: Floats, fade: float, travel: Floats | float = 0.0, signs: Floats | float = 1.0
) -> Floats:
    """Curves (N + 1, J, D) that end as they start, in value and in velocity.

    `values` (N + 3, J, D) have one more frame at each end, which shows the velocity there. The last
    frame becomes `signs` times the first, plus `travel`. The jump in value is spread evenly over
    the cycle, where it adds no acceleration, and that in velocity over `fade` frames on each side.
    """
    count = len(values) - 3
    frames = np.arange(count + 1.0)[:, None, None]
    jump = values[-2] - signs * values[1] - travel
    velocity_jump = (values[-1] - values[-3] - signs * (values[2] - values[0])) / 2
    from_start, from_end = (np.maximum(1 - f / fade, 0.0) ** 2 for f in (frames, count - frames))
    phases = frames / count
    # Each end goes half of the way.
    closed = values[1:-1] + jump * (signs * (1 - phases) - phases) / 2
    return closed - velocity_jump * fade / 4 * (signs * from_start + from_end)
