"""New motion from examples: find the cuts, choose a route through them, join it, vary the tempo."""

from collections.abc import Sequence

import numpy as np

from ..errors import InvalidMotion
from ..limits import check_size
from ..motion import Clip, quat, resample
from ..motion.arrays import Floats
from ..progress import Progress
from .cuts import find_cuts
from .features import Freedom, describe
from .route import plan_route
from .splice import splice

_SHORTEST_RUN = 0.4  # seconds played between two cuts
_TEMPO = 0.06  # how much faster or slower than its example a take may get
_TEMPO_PERIOD = 1.5  # seconds between changes of tempo


def synthesize(
    clip: Clip,
    frames: int,
    seeds: Sequence[int],
    fps: float | None = None,
    progress: Progress | None = None,
) -> list[Clip]:
    """One take for each seed: `frames` of motion of the clip's kind, from where the clip starts."""
    fps, progress = fps or clip.fps, progress or Progress()
    if len(clip) < 2 or frames < 1:
        raise InvalidMotion("synthesis needs an example of 2 frames or more, and a length above 0")
    check_size(frames * max(clip.fps / fps, 1.0), len(clip.skeleton))
    example = _with_next_frame(clip)
    freedom = Freedom.of(clip)
    shortest_run = max(min(round(_SHORTEST_RUN * clip.fps), len(clip) // 3), 1)
    cuts = find_cuts(describe(example, freedom), clip.fps, shortest_run, progress)

    notes = []
    if len(clip) < 0.4 * clip.fps:
        notes.append("The reference is under half a second long, so the take can only repeat it")
    takes = []
    for seed in seeds:
        progress.check()
        rng = np.random.default_rng(seed % 2**64)
        times = _tempo(frames, fps, rng) * clip.fps
        route = plan_route(cuts, len(example), int(times[-1]) + 2, clip.fps, shortest_run, rng)
        joined = splice([(example, start, stop) for start, stop in route], freedom)
        takes.append(resample.at(joined, times, fps).replace(resting=clip.resting, notes=notes))
    return takes


def _with_next_frame(clip: Clip) -> Clip:
    """The clip carried on by a frame, so that a cycle saved without its last frame still closes."""
    last, before = clip.rotations[-1], clip.rotations[-2]
    rotations = np.concatenate([clip.rotations, [quat.mul(quat.mul(last, quat.inv(before)), last)]])
    root = np.vstack([clip.root_positions, 2 * clip.root_positions[-1] - clip.root_positions[-2]])
    return Clip(clip.skeleton, rotations, root, clip.fps)


def _tempo(frames: int, fps: float, rng: np.random.Generator) -> Floats:
    """Seconds into the route for each frame. A drifting tempo varies even a single cycle."""
    beats = np.arange(frames - 1) / fps / _TEMPO_PERIOD
    speeds = 1 + rng.uniform(-_TEMPO, _TEMPO, int(frames / fps / _TEMPO_PERIOD) + 2)
    return (
        np.concatenate([[0.0], np.cumsum(np.interp(beats, np.arange(len(speeds)), speeds))]) / fps
    )
