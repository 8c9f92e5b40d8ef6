"""Plays the references in place: each gait where the body travels, and an idle where it stands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ...motion import Clip
from ...motion.arrays import GROUND, Ints, length
from ...motion.blending import splice
from ...motion.filters import derivative, runs
from ...motion.resample import sample_spline
from ...progress import Progress
from ..constrained_frames import feet_pinned_to_ground
from ..graph.motion_graph import MotionGraph
from ..graph.playback import play_graph
from ..graph.search import PathGoals
from ..options import SynthesisOptions
from .body_path import BodyPath
from .in_place import InPlaceMotion
from .sources import SegmentSource
from .standing_pose import standing_like

_GAIT_BLEND = 0.5  # seconds, at least, over which a gait begins and ends
# An action that is within these multiples of its segment's length plays once through, uncut:
_ONCE_THROUGH = 0.75, 1.34
_SLOW_SPEEDS, _SLOW_SWINGS = (0.1, 0.85), (0.45, 1.0)  # both as shares of the reference's
_USUAL_SPEED = 0.7  # of its median: a slower frame of a gait is part of its own start or stop
_MID_STANCE = 0.15  # of a leg's length, from an ankle to straight under its hip
_RULED_OUT = 1e3  # a cost above any distance between poses
_LONGEST_ACTION = 4.0  # seconds


@dataclass(frozen=True)
class _Part:
    """Frames `start` up to `stop` of the take, from a source. A gait may be forced to idle."""

    source: SegmentSource
    start: int
    stop: int
    seed: int
    is_forced_idle: bool = False

    @property
    def travels(self) -> bool:
        return self.source.travels and not self.is_forced_idle

    def rows(self, path: BodyPath) -> Ints:
        """The path's frames for the part's own, and for the one more that it is played for."""
        return np.minimum(np.arange(self.start, self.stop + 1), len(path.headings) - 1)


def play_in_place(
    sources: Sequence[SegmentSource],
    seeds: Sequence[int],
    path: BodyPath,
    options: SynthesisOptions,
    progress: Progress,
) -> InPlaceMotion:
    """The whole take in place, with a seed for each source."""
    parts, actor = _parts(sources, seeds, path), sources[0].graph.actor
    clips: list[Clip] = []
    for part, following in zip(parts, [*parts[1:], None], strict=True):
        before = (parts[len(clips) - 1], clips[-1]) if clips else None
        clips.append(_play(part, before, following, path, options, progress))

    motions, blends = [], []
    for group in _groups(parts):
        own, own_clips = parts[group], clips[group]
        floor = own[0].source.graph.floor
        if own[0].travels:
            # A gait that is much slower than its reference swings and bounces less, too.
            speeds = length(path.velocities[own[0].rows(path)]) / own[0].source.pace.speed
            shares = np.interp(speeds, _SLOW_SPEEDS, _SLOW_SWINGS)
            motions.append(InPlaceMotion.of_travel(own_clips[0], actor, floor).softened(shares))
        else:
            goes_on = own[-1] is not parts[-1]
            motions.append(InPlaceMotion.of_stay(_chained(own, own_clips), actor, floor, goes_on))
        blends.append(max(own[0].source.blend, round(_GAIT_BLEND * options.fps)))
    return InPlaceMotion.joined(motions, blends[1:])


def _groups(parts: Sequence[_Part]) -> list[slice]:
    """Each gait by itself, and each run of other parts together.

    Those carry on from each other on one spot, as a sit does from sitting down.
    """
    starts = [n for n, part in enumerate(parts) if not n or part.travels or parts[n - 1].travels]
    return [slice(*ends) for ends in pairwise([*starts, len(parts)])]


def _parts(sources: Sequence[SegmentSource], seeds: Sequence[int], path: BodyPath) -> list[_Part]:
    """The sources in turn, with each gait giving way to an idle while the body does not travel."""
    parts: list[_Part] = []
    first = 0
    for number, (source, seed) in enumerate(zip(sources, seeds, strict=True)):
        in_gait = path.in_gait[first : first + source.frames]
        for count, (start, stop) in enumerate(sorted(runs(in_gait) + runs(~in_gait))):
            part_seed = seed + (count << 48)  # above the bits of the samples and the segments
            part = _Part(source, first + start, first + stop, part_seed)
            if source.travels and not in_gait[start]:
                idle = _nearest_idle(sources, number, later=start > 0)
                part = replace(part, source=idle or source, is_forced_idle=idle is None)
            if (
                parts
                and parts[-1].source is part.source
                and parts[-1].is_forced_idle == part.is_forced_idle
            ):
                part = replace(parts.pop(), stop=part.stop)
            parts.append(part)
        first += source.frames
    return parts


def _nearest_idle(
    sources: Sequence[SegmentSource], number: int, later: bool
) -> SegmentSource | None:
    """The idle that is nearest to a source in the shot. Of two as near, perhaps the `later`."""
    idles = [index for index, source in enumerate(sources) if source.is_idle]
    nearest = min(idles, key=lambda n: abs(n - number - (0.1 if later else -0.1)), default=None)
    return None if nearest is None else sources[nearest]


def _play(
    part: _Part,
    before: tuple[_Part, Clip] | None,
    following: _Part | None,
    path: BodyPath,
    options: SynthesisOptions,
    progress: Progress,
) -> Clip:
    """A part's frames and one more. A gait starts in step with the part `before` it."""
    source, frames, fps = part.source, part.stop - part.start + 1, options.fps
    graph = source.graph
    if part.is_forced_idle:
        return standing_like(source, frames, fps)
    if source.segment.plays_whole:
        return sample_spline(graph.clip, np.arange(frames, dtype=float), fps)
    seconds = (len(source.reference) - 1) / source.reference.fps
    fits = _ONCE_THROUGH[0] < (frames - 1) / fps / seconds < _ONCE_THROUGH[1]
    if not (source.travels or source.is_idle) and fits and seconds < _LONGEST_ACTION:
        return sample_spline(graph.clip, np.linspace(0, len(source.reference) - 1, frames), fps)

    constraints = options.constraints.within(part.start, part.start + frames)
    pinned = feet_pinned_to_ground(constraints, graph.actor, frames)
    goals = PathGoals(poses=constraints.poses, pinned_feet=pinned if pinned.any() else None)
    if following and following.is_forced_idle:
        goals = replace(goals, next_pose=standing_like(following.source, 2, fps))
    elif following and (part.travels or not following.travels):
        goals = replace(goals, next_pose=following.source.graph.poses_from(0))
    if part.travels:
        rows = part.rows(path)
        velocities, speeds = path.velocities[rows], length(path.velocities[rows])
        # A start or a stop has shorter steps than the gait between them, but no slower ones.
        velocities *= np.maximum(0.9 * np.median(speeds) / np.maximum(speeds, 1e-6), 1.0)[:, None]
        root_motion = velocities, derivative(path.headings, fps)[rows]
        start = None if before is None else _frame_in_step(graph, before[1], before[0].travels)
        goals = replace(goals, root_motion=root_motion, start=start)
    return play_graph(graph, frames, goals, options, part.seed, progress).clip


def _frame_in_step(graph: MotionGraph, before: Clip, is_under_way: bool) -> int:
    """The frame of a gait, at its usual speed, whose legs carry on best from a clip's last pose.

    A body that is not yet under way sets off in mid-stance. At a heel strike, its front foot would
    have to be half a step ahead of where it stands.
    """
    assert graph.actor.legs
    joints = np.sort(graph.actor.legs.joints.ravel())
    earlier = before.rotations[max(len(before) - 1 - round(before.fps / 10), 0), joints]
    distances = graph.pose_distances(joints, before.rotations[-1, joints])
    distances += np.roll(graph.pose_distances(joints, earlier), graph.tenth_second)
    speeds = length(graph.root_motion[0])
    distances[speeds < _USUAL_SPEED * np.median(speeds)] += _RULED_OUT
    if graph.feet and not is_under_way:
        hips, ankles = np.moveaxis(graph.positions[:, graph.actor.legs.joints[:, ::2]], 2, 0)
        is_under_hip = length((ankles - hips) * GROUND) < _MID_STANCE * graph.actor.legs.length
        distances[~(graph.feet.planted.any(axis=2) & is_under_hip).any(axis=1)] += _RULED_OUT
    return int(distances[: max(len(graph) - 1 - graph.min_run, 1)].argmin())


def _chained(parts: Sequence[_Part], clips: Sequence[Clip]) -> Clip:
    """The parts' clips in turn, each from where the one before it ends, and one more frame."""
    ranges = [(clip, 0, len(clip) - 1) for clip in clips[:-1]]
    last = clips[-1]
    held = sample_spline(last, np.arange(len(last) + 1, dtype=float), last.fps)
    blends = [max(part.source.blend, 1) for part in parts[1:]]
    return splice([*ranges, (held, 0, len(last))], min_blends=blends)
