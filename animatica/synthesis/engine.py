"""New motion from references: play each one's motion graph, steer or step, and postprocess."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from ..body.actor import Actor
from ..errors import InvalidMotion
from ..limits import check_size
from ..motion import Clip
from ..motion.blending import splice, yaw_between
from ..notes import Note, info, warning
from ..progress import Progress
from .constrained_frames import feet_pinned_to_ground
from .foot_track import FootTrack
from .footwork.pipeline import can_step, step_along
from .footwork.sources import SegmentSource
from .graph.motion_graph import MotionGraph
from .graph.playback import RawTake, play_graph
from .graph.search import PathGoals
from .graph.transitions import RootFreedom
from .options import SynthesisOptions, SynthesisSegment
from .postprocess import postprocess
from .standing import standing_positions
from .steering import SteeredTake, steer, straighten
from .trajectory import Trajectory, distance_walked

_DELIBERATE_TURN = np.radians(30)  # from start to end of what plays whole: any less is drift
_SHORT_REFERENCE = 0.4  # seconds: a shorter one can only be repeated


def synthesize(
    segments: Sequence[SynthesisSegment], options: SynthesisOptions, progress: Progress
) -> list[Clip]:
    """One take for each seed, with the segments in order. All references are on one skeleton."""
    references = [each.reference for each in segments if each.reference is not None]
    if not references or min(each.frames for each in segments) < 1:
        raise InvalidMotion("synthesis needs a reference, and a length above 0")
    actor = Actor.of(references[0])
    check_size(sum(each.frames for each in segments), len(actor.skeleton))
    resting = frozenset.intersection(*(clip.resting for clip in references))
    notes = _request_notes(segments, options)
    # Among walks that travel, one on the spot must travel too.
    some_travel = len(references) > 1 and any(RootFreedom.of(clip).travels for clip in references)

    @cache
    def graphs(on_path: bool) -> list[MotionGraph]:
        must_travel = on_path or some_travel
        return [MotionGraph.build(clip, actor, must_travel, progress) for clip in references]

    lengths, blends = _lengths_and_blends(segments, options.transition)
    played = [each for each in segments if each.reference is not None]
    sources = cache(lambda: list(map(SegmentSource, played, graphs(True), lengths, [0, *blends])))

    def play_and_steer(trajectory: Trajectory, seeds: Sequence[int]) -> tuple[RawTake, SteeredTake]:
        if trajectory.leads and can_step(sources(), options):
            raw, steered = step_along(sources(), seeds, trajectory, options, progress)
            return raw, replace(steered, clip=steered.clip.replace(resting=resting))
        raw = _play_segments(
            graphs(trajectory.leads), segments, trajectory, options, seeds, progress
        )
        raw = replace(raw, clip=raw.clip.replace(resting=resting))
        if any(each.plays_whole for each in segments):
            turn = abs(yaw_between(*raw.clip.rotations[[0, -1], 0]))
            raw = replace(raw, keeps_turn=bool(turn > _DELIBERATE_TURN))
            trajectory = replace(trajectory, progress=distance_walked(raw.clip, actor))
        return raw, _steer_take(raw, graphs(trajectory.leads), trajectory, options.loop)

    takes, asked = [], Trajectory.of(options.constraints, actor, options.fps)
    for seeds in zip(*(each.seeds for each in played), strict=True):
        progress.check()
        trajectory = asked
        raw, steered = play_and_steer(trajectory, seeds)
        for _ in range(2):  # where to stand for a pin shows only once there is a body to reach it
            if positions := standing_positions(
                steered.clip, asked, options.constraints.pins, actor
            ):
                trajectory = replace(trajectory, positions=trajectory.positions | positions)
                raw, steered = play_and_steer(trajectory, seeds)
        take = postprocess(raw, steered, graphs(trajectory.leads), trajectory, options)
        takes.append(take.noting(*notes, *raw.notes))
    return takes


def _request_notes(segments: Sequence[SynthesisSegment], options: SynthesisOptions) -> list[Note]:
    """Notes on a request that cannot give the variety that may be expected of it."""
    notes = []
    recombined = [each.reference for each in segments if each.reference and not each.plays_whole]
    if any(len(clip) < _SHORT_REFERENCE * clip.fps for clip in recombined):
        text = "The reference is under half a second long, so the take can only repeat it"
        notes.append(warning("short_reference", text))
    if not options.variation and len(segments[0].seeds) > 1:
        notes.append(info("identical_samples", "With a variation of 0, all samples are the same"))
    return notes


def _play_segments(
    graphs: list[MotionGraph],
    segments: Sequence[SynthesisSegment],
    trajectory: Trajectory,
    options: SynthesisOptions,
    seeds: Sequence[int],
    progress: Progress,
) -> RawTake:
    """Each reference's graph played for its segment, from its seed, and all blended into one."""
    lengths, blends = _lengths_and_blends(segments, options.transition)
    all_goals = _path_goals(graphs, lengths, trajectory, options)
    parts, sources = [], [each for each in segments if each.reference is not None]
    for source, graph, frames, goals, seed in zip(
        sources, graphs, lengths, all_goals, seeds, strict=True
    ):
        if goals.next_pose:
            frames += 1  # the frame that the next part's first replaces
        if source.plays_whole:
            feet = graph.feet[:frames] if graph.feet else None
            parts.append(RawTake(graph.clip[:frames], feet, 1 if goals.constrained else frames))
        else:
            parts.append(play_graph(graph, frames, goals, options, seed, progress))
    if len(parts) == 1:
        return parts[0]
    played = list(zip(parts, lengths, strict=True))
    clip = splice([(part.clip, 0, frames) for part, frames in played], min_blends=blends)
    tracks = [part.feet[:frames] for part, frames in played if part.feet]
    return RawTake(clip, FootTrack.joined(tracks) if tracks else None)


def _lengths_and_blends(
    segments: Sequence[SynthesisSegment], transition: int
) -> tuple[list[int], list[int]]:
    """The frames that each reference plays, and the least frames of each blend between two.

    The references on either side of a bridge play half of it each, and blend across all of it.
    """
    lengths, blends, bridge = list[int](), list[int](), 0
    for segment in segments:
        if segment.reference is None:
            bridge += segment.frames
            continue
        if lengths:
            blends.append(max(bridge, transition))
            lengths[-1] += bridge // 2
            bridge -= bridge // 2
        lengths.append(bridge + segment.frames)
        bridge = 0
    lengths[-1] += bridge
    return lengths, blends


def _path_goals(
    graphs: list[MotionGraph], lengths: list[int], trajectory: Trajectory, options: SynthesisOptions
) -> list[PathGoals]:
    """The take's constraints split into goals for each graph, which plays for its length."""
    constraints, total = options.constraints, sum(lengths)
    all_pinned = feet_pinned_to_ground(constraints, graphs[0].actor, total)
    goals, start = [], 0
    for graph, next_graph, frames in zip(graphs, [*graphs[1:], None], lengths, strict=True):
        stop = start + frames + 1 if next_graph else start + frames
        root_motion = None
        if trajectory.leads and graph.travel_direction is not None and stop - start > 2:
            velocities, yaw_rates = trajectory.root_motion(total, graph.travel_direction)
            if not np.isnan(yaw_rates[start:stop]).all():
                root_motion = velocities[start:stop], yaw_rates[start:stop]
        poses = constraints.within(start, stop).poses
        pinned = all_pinned[start:stop] if all_pinned[start:stop].any() else None
        next_pose = next_graph.poses_from(0) if next_graph else None
        goals.append(PathGoals(root_motion, poses, pinned, next_pose, options.loop))
        start += frames
    return goals


def _steer_take(
    raw: RawTake, graphs: list[MotionGraph], trajectory: Trajectory, loop: bool
) -> SteeredTake:
    """The take steered along the trajectory. A loop that has no path is first straightened."""
    clip = raw.clip
    if loop and not trajectory.leads and graphs[0].freedom.turns and not raw.keeps_turn:
        clip = straighten(clip)
    planted = raw.feet.planted.any(axis=2) if raw.feet else None
    directions = (graph.travel_direction for graph in graphs)
    travel_direction = next((each for each in directions if each is not None), None)
    return steer(clip, trajectory, graphs[0].actor, planted, travel_direction)
