"""Searches a motion graph for the path that best meets a take's constraints.

This is a Viterbi search over steps of time, a step being one frame of the reference long. From one
step to the next a path plays on, takes a transition, or now and then skips or repeats a frame,
which later becomes a change of tempo.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...motion import Clip
from ...motion.arrays import Bools, Floats, Ints, dot, length
from ...motion.filters import gaussian_filter
from ...motion.viterbi import Trellis, viterbi
from ...progress import Progress
from ..constraints import KeyPose
from .motion_graph import GraphPath, MotionGraph
from .transitions import feature_joints, typical_change

# The cost (N, F) of each of the graph's F frames on the steps from `first` up to `stop`.
FrameCosts = Callable[[int, int], Floats]

# The moves from a frame are: play on, skip, repeat, and then its best transitions.
_ADVANCES = np.array([1, 2, 0])  # in frames, for the first three
_TRANSITIONS = 3

_FORBIDDEN = 1e6
_TRANSITION_COST = 0.6  # of a perfect one
_WARP_COST = 0.05  # of a skipped or repeated frame, for each thirtieth of a second
_STRAY_COST = 6.0  # per second away from the seed's random path
_STRAY_COST_ON_TRAJECTORY = 0.25  # less, where a trajectory must be kept
_VELOCITY_COST = 4.0  # per second at a velocity that is off by the reference's own speed
_LIFTED_FOOT_COST = 60.0  # per second with a pinned foot in the air
_POSE_COST = 100.0  # per unit of `MotionGraph.pose_distances`

_WARP_INTERVAL = 9  # steps for each frame that may be skipped or repeated
_LOOP_WARP_INTERVAL = 5  # fewer, because a loop must fit its length
_WINDOW, _LOOK_AHEAD = 24.0, 6.0  # seconds that are decided at a time, and searched beyond them


@dataclass(frozen=True)
class PathGoals:
    """What one segment's path should come near, in the segment's own frames.

    root_motion  as `MotionGraph.root_motion`, with NaN where any will do
    pinned_feet  (T, L) where a foot is to be planted
    next_pose    two frames, a tenth of a second apart, of the motion that follows the segment
    start        the graph's frame to start on, if it is given
    """

    root_motion: tuple[Floats, Floats] | None = None
    poses: Sequence[KeyPose] = ()
    pinned_feet: Bools | None = None
    next_pose: Clip | None = None
    loop: bool = False
    start: int | None = None

    @property
    def constrained(self) -> bool:
        """Whether there is any goal, apart from leading into the next segment."""
        return bool(self.root_motion or self.poses or self.loop) or self.pinned_feet is not None


def constrained_path(
    graph: MotionGraph,
    goals: PathGoals,
    times: Floats,
    random_path: Callable[[int], GraphPath],
    variation: float,
    progress: Progress,
) -> GraphPath:
    """The path that meets the goals best, and otherwise keeps to `random_path(its first frame)`.

    `times` (T,) has the fractional step for each frame of the take.
    """
    fps, last_step = graph.clip.fps, round(times[-1])
    velocity_costs = _velocity_costs(graph, goals, times)
    key_costs = _key_costs(graph, goals, times)
    stray_cost = _STRAY_COST_ON_TRAJECTORY if goals.root_motion else _STRAY_COST

    def search(start: int | None, end_costs: Floats | None) -> tuple[GraphPath, float]:
        """The best path from frame `start`, with `end_costs` (F,) on its last step; its cost."""
        preferred = random_path(start or 0).frames
        step_costs = key_costs if end_costs is None else {last_step: end_costs} | key_costs

        def costs(first: int, stop: int) -> Floats:
            strays = np.abs(np.arange(len(graph)) - preferred[first:stop, None]) > 0.3 * fps
            total = strays * np.float32(stray_cost / fps) + velocity_costs(first, stop)
            for step in step_costs.keys() & range(first, stop):
                total[step - first] += step_costs[step]
            return total

        interval = _LOOP_WARP_INTERVAL if goals.loop else _WARP_INTERVAL
        return _cheapest_path(graph, last_step + 1, costs, start, interval, progress)

    if goals.loop:
        starts = _loop_starts(graph, last_step) if variation else [0]
        loops = [search(start, _arrival_costs(graph, graph.poses_from(start))) for start in starts]
        return min(loops, key=lambda found: found[1])[0]
    has_early_pose = any(times[pose.frame] < fps for pose in goals.poses)
    start = None if goals.root_motion or has_early_pose else 0
    if goals.start is not None and not has_early_pose:
        start = goals.start
    end_costs = _arrival_costs(graph, goals.next_pose) if goals.next_pose else None
    return search(start, end_costs)[0]


def upper_body_path(
    graph: MotionGraph,
    main_path: GraphPath,
    upper_joints: list[int],
    novelty: float,
    rng: np.random.Generator,
    progress: Progress,
) -> GraphPath:
    """A path through other frames than the main path's, on which the lower body moves alike.

    `novelty`, from 0 to 0.5, is how strongly it avoids the main path's own frames.
    """
    fps, frames, main = graph.clip.fps, np.arange(len(graph)), main_path.frames
    if main_path.time_warp is not None:
        main = main[np.rint(main_path.time_warp).astype(int)]
    lower = ~np.isin(feature_joints(graph.clip.skeleton), upper_joints)
    features = graph.features.reshape(len(graph), len(lower), -1)[:, lower].reshape(len(graph), -1)
    features = features / typical_change(features, fps)
    squares = dot(features, features)
    noise = rng.uniform(0, 1, int(len(graph) / fps) + 1)[(frames / fps).astype(int)]  # by second

    def costs(first: int, stop: int) -> Floats:
        played = main[first:stop]
        same = np.abs(frames - played[:, None]) < 0.4 * fps
        distances = squares[played, None] + squares - 2 * features[played] @ features.T
        return (2 * distances + 6 * novelty * (same + 0.3 * noise)) / fps

    return _cheapest_path(graph, len(main), costs, int(main[0]), _WARP_INTERVAL, progress)[0]


def _key_costs(graph: MotionGraph, goals: PathGoals, times: Floats) -> dict[int, Floats]:
    """For each step that has a key pose or a pinned foot, the cost (F,) of each frame there."""
    costs = {
        round(times[pose.frame]): _POSE_COST * graph.pose_distances(pose.joints, pose.rotations)
        for pose in goals.poses
    }
    if goals.pinned_feet is not None and graph.feet:
        lifted = np.where(graph.feet.planted.any(axis=2), 0.0, _LIFTED_FOOT_COST / graph.clip.fps)
        for frame in np.flatnonzero(goals.pinned_feet.any(axis=1)):
            step = round(times[frame])
            cost = lifted @ goals.pinned_feet[frame] * times[-1] / len(times)
            costs[step] = costs.get(step, 0.0) + cost
    return costs


def _arrival_costs(graph: MotionGraph, next_pose: Clip) -> Floats:
    """The cost (F,) of ending on each of the graph's frames, before a `PathGoals.next_pose`."""
    pose, later_pose = next_pose.rotations[[0, -1]]
    return _POSE_COST * graph.pose_distances(np.arange(len(pose)), pose, later_pose)


def _velocity_costs(graph: MotionGraph, goals: PathGoals, times: Floats) -> FrameCosts:
    """The costs of how far each frame's root velocity and yaw rate are from those asked for."""
    if goals.root_motion is None:
        return lambda first, stop: np.zeros((stop - first, 1), np.float32)
    usual_speed = max(float(np.quantile(length(graph.root_motion[0]), 0.8)), 1e-6)
    offered, asked = (
        np.column_stack([velocities / usual_speed, yaw_rates / 3]).astype(np.float32)
        for velocities, yaw_rates in (graph.root_motion, goals.root_motion)
    )
    # A quicker tempo already gives part of the speed.
    tempo = np.gradient(times) * (len(times) - 1) / max(times[-1], 1e-9)
    frames = np.minimum(np.searchsorted(times, np.arange(round(times[-1]) + 1)), len(times) - 1)
    asked = (asked / tempo[:, None])[frames]
    weights = np.where(np.isnan(asked[:, :1]), 0, _VELOCITY_COST / graph.clip.fps).astype(
        np.float32
    )
    asked = np.clip(np.nan_to_num(asked), offered.min(axis=0), offered.max(axis=0))
    asked = asked.astype(np.float32)

    def costs(first: int, stop: int) -> Floats:
        part = asked[first:stop]
        squares = dot(part, part)[:, None] + dot(offered, offered) - 2 * part @ offered.T
        return squares * weights[first:stop]

    return costs


def _loop_starts(graph: MotionGraph, steps: int) -> list[int]:
    """The frames worth trying as the start of a loop of so many `steps`.

    They are frame 0, the target of the best backward transition, and the frame that recurs best.
    """
    transitions, features = graph.transitions, graph.features
    backward = np.flatnonzero(transitions.targets < transitions.origins)
    best = backward[np.argsort(transitions.costs[backward])[:1]]
    starts = [0, *transitions.targets[best].tolist()]
    if 0 < steps < len(graph) - 1:
        starts.append(int(length(features[steps:-1] - features[: -steps - 1]).argmin()))
    latest = len(graph) - 1 - graph.min_run
    return list(dict.fromkeys(min(start, latest) for start in starts))


def _cheapest_path(
    graph: MotionGraph,
    steps: int,
    costs: FrameCosts,
    start: int | None,
    warp_interval: int,
    progress: Progress,
) -> tuple[GraphPath, float]:
    """The cheapest path of so many `steps` from frame `start`, or from any frame, and its cost.

    It is found a window at a time, to bound the memory. On one step in `warp_interval`, it may skip
    or repeat a frame.
    """
    fps, (targets, move_costs) = graph.clip.fps, _moves(graph)
    total, frames, moves = 0.0, list[int](), list[int]()
    while len(frames) < steps:
        progress.check()
        first = len(frames)
        stop = min(first + max(round((_WINDOW + _LOOK_AHEAD) * fps), 2), steps)
        trellis = _search_backwards(costs(first, stop), targets, move_costs, stop, warp_interval)
        states = trellis.states(start)[::-1]
        total += float(trellis.totals[states[0]])
        kept = len(states)
        if stop < steps:
            kept = int(np.clip(round(_WINDOW * fps), 1, len(states) - 1))
            start = int(states[kept])
        frames += states[:kept].tolist()
        moves += trellis.choices[::-1][np.arange(len(states) - 1), states[:-1]][:kept].tolist()
    return _as_path(np.array(frames), np.array(moves, int), fps), total


def _moves(graph: MotionGraph) -> tuple[Ints, Floats]:
    """The frame that each of the M moves leads to from each frame, and its cost: both (M, F - 1).

    The graph's last frame is never played.
    """
    transitions, count, plain = graph.transitions, len(graph) - 1, len(_ADVANCES)
    targets = np.zeros((plain + _TRANSITIONS, count), int)
    costs = np.full(targets.shape, _FORBIDDEN, np.float32)
    targets[:plain] = np.arange(count) + _ADVANCES[:, None]
    warp_costs = np.where(_ADVANCES == 1, 0.0, _WARP_COST * 30 / graph.clip.fps)
    costs[:plain] = np.where(targets[:plain] < count, warp_costs[:, None], _FORBIDDEN)
    order = np.lexsort((transitions.costs, transitions.origins))
    origins = transitions.origins[order]
    ranks = np.arange(len(order)) - np.searchsorted(origins, origins)
    best = (ranks < _TRANSITIONS) & (origins > 0)
    # A transition replaces its origin, so it is a move from the frame before.
    slots = plain + ranks[best], origins[best] - 1
    targets[slots] = transitions.targets[order[best]]
    costs[slots] = _TRANSITION_COST + 2 * transitions.costs[order[best]] ** 2
    return np.minimum(targets, count - 1), costs


def _search_backwards(
    frame_costs: Floats, targets: Ints, move_costs: Floats, stop: int, warp_interval: int
) -> Trellis:
    """The Viterbi search of the steps before `stop`, last first, so that any start can be chosen.

    In reversed time, the frames that the moves lead to are a frame's predecessors.
    """
    without_warps = move_costs.copy()
    without_warps[1 : len(_ADVANCES)] = _FORBIDDEN
    return viterbi(
        frame_costs[::-1, :-1],
        lambda back: without_warps if (stop - back) % warp_interval else move_costs,
        predecessors=targets,
    )


def _as_path(frames: Ints, moves: Ints, fps: float) -> GraphPath:
    """Frames (N,) and the moves between them as ranges, with skips and repeats as a smooth warp."""
    cuts = np.flatnonzero(moves >= len(_ADVANCES))
    starts, stops = frames[[0, *(cuts + 1)]], frames[[*cuts, -1]] + 1
    advances = np.append(_ADVANCES, [1] * _TRANSITIONS)[moves]
    time_warp = gaussian_filter(np.concatenate([[0.0], np.cumsum(advances)]), max(0.4 * fps, 9))
    return GraphPath(list(zip(starts.tolist(), stops.tolist(), strict=True)), time_warp)
