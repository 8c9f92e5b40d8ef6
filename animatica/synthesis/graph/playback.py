"""Plays one motion graph for a while: picks the tempo and the path, and blends transitions."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ...limits import check_size
from ...motion import Clip
from ...motion.arrays import Floats, length
from ...motion.blending import splice
from ...motion.filters import gaussian_filter
from ...motion.resample import sample_spline
from ...notes import Note
from ...progress import Progress
from ..foot_track import FootTrack
from ..options import SynthesisOptions
from .motion_graph import GraphPath, MotionGraph
from .random_walk import random_path
from .search import PathGoals, constrained_path, upper_body_path

_DRIFT = 0.05  # the share by which a take's tempo may drift from its reference's
_DRIFT_PERIOD = 1.5  # seconds between changes of tempo
_TEMPO_RANGE = (0.75, 1.25)  # how far the tempo follows a trajectory's speed
_LAYERING = 0.5  # above this variation, the upper body takes a path of its own


@dataclass(frozen=True)
class RawTake:
    """A take before steering and foot locking, and what its feet did in the reference.

    The first `original_frames` are the reference's own, and should stay as they are. If it
    `keeps_turn`, a loop of it faces another way in each round, and is not straightened.
    """

    clip: Clip
    feet: FootTrack | None
    original_frames: int = 1
    keeps_turn: bool = False
    notes: tuple[Note, ...] = ()


def play_graph(
    graph: MotionGraph,
    frames: int,
    goals: PathGoals,
    options: SynthesisOptions,
    seed: int,
    progress: Progress,
) -> RawTake:
    """So many `frames` of new motion from the graph, as near to the goals as its frames allow."""
    fps, variation, rng = options.fps, options.variation, np.random.default_rng(seed % 2**64)
    check_size(2 * frames * graph.clip.fps / fps, len(graph.clip.skeleton))
    times = _playback_times(graph, frames, goals, options, rng)
    steps = int(np.ceil(times[-1] - 1e-6)) + 1
    random_from = partial(random_path, graph, steps, variation, rng)
    if goals.constrained or (goals.next_pose and variation):
        times *= (steps - 1) / max(times[-1], 1e-9)  # so that it ends on a whole step
        path = constrained_path(graph, goals, times, random_from, variation, progress)
    else:
        path = random_from(0)
    is_copy = not variation and not goals.constrained
    clip, indices = _sample_path(graph, path, times, fps, len(graph) - 1 if is_copy else 1)
    if variation > _LAYERING and (upper := _upper_joints(graph)):
        layer = upper_body_path(graph, path, upper, variation - _LAYERING, rng, progress)
        rotations = clip.rotations.copy()
        rotations[:, upper] = _sample_path(graph, layer, times, fps)[0].rotations[:, upper]
        clip = clip.replace(rotations=rotations)
    feet = graph.feet[path.frames].at(indices) if graph.feet else None
    original_frames = int((times < len(graph) - 1).sum()) if is_copy else 1
    return RawTake(graph.limit_straightening(clip), feet, original_frames)


def _playback_times(
    graph: MotionGraph,
    frames: int,
    goals: PathGoals,
    options: SynthesisOptions,
    rng: np.random.Generator,
) -> Floats:
    """For each frame of the take (T,), how many of the reference's frames have been played.

    The tempo follows the speed that is asked for. Elsewhere it drifts, which varies even one cycle.
    """
    fps = options.fps
    drifts = rng.uniform(-_DRIFT, _DRIFT, int(frames / fps / _DRIFT_PERIOD) + 2)
    drifts *= min(2 * options.variation, 1.0)
    periods = np.arange(frames - 1) / fps / _DRIFT_PERIOD
    tempo: Floats = 1.0 + np.interp(periods, np.arange(len(drifts)), drifts)
    if goals.root_motion:
        asked = length(goals.root_motion[0][:-1])
        offered = np.clip(asked, *np.quantile(length(graph.root_motion[0]), [0.1, 0.9]))
        # People walk faster half by quicker steps and half by longer ones.
        needed = np.clip(np.sqrt(asked / np.maximum(offered, 1e-6)), *_TEMPO_RANGE)
        tempo = gaussian_filter(np.where(np.isnan(asked), tempo, needed), 0.3 * fps)
    return np.concatenate([[0.0], np.cumsum(tempo)]) * graph.clip.fps / fps


def _sample_path(
    graph: MotionGraph, path: GraphPath, times: Floats, fps: float, keep_frames: int = 1
) -> tuple[Clip, Floats]:
    """The path's blended motion at `times` (T,), and their fractional indices into its frames."""
    ranges = [(graph.clip, start, stop) for start, stop in path.ranges]
    freedom = graph.freedom
    joined = splice(ranges, freedom.travels, freedom.turns, graph.blend_acceleration, keep_frames)
    if path.time_warp is not None:
        times = np.interp(times, np.arange(len(path.time_warp)), path.time_warp)
    return sample_spline(joined, times, fps), times


def _upper_joints(graph: MotionGraph) -> list[int]:
    """The joints that can move apart from the legs: arms and head, or whatever carries no leg."""
    actor, skeleton = graph.actor, graph.clip.skeleton
    if actor.person:
        return skeleton.below(actor.person.chest)[1:]
    if actor.legs is None:
        return []
    hips = actor.legs.joints[:, 0]
    walking = {joint for hip in hips for joint in (*skeleton.lineage(hip), *skeleton.below(hip))}
    return [joint for joint in range(len(skeleton)) if joint not in walking]
