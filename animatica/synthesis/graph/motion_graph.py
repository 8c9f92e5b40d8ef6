"""The motion graph of a reference, with all else that is worked out once for all its takes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...body.actor import Actor
from ...errors import InvalidMotion
from ...motion import Clip, loops, quat
from ...motion.acceleration_limit import joint_accelerations
from ...motion.arrays import Floats, Ints, Y, dot, length
from ...motion.blending import MAX_BLEND_ACCELERATION, body_size
from ...motion.filters import derivative
from ...motion.resample import sample_spline
from ...progress import Progress
from ...solve.contacts import detect_contacts
from ...solve.floor import rough_treadmill_velocity
from ...solve.root_motion import ground_path
from ..foot_track import FootTrack
from ..pace import travel_direction
from ..trajectory import SWAY_TIME, smooth_headings
from .transitions import RootFreedom, Transitions, find_transitions, pose_features

_MIN_RUN = 0.4  # seconds played between two transitions
_SOFT_LIMIT = np.radians(4)  # how much straighter than in the reference a knee or elbow may get
_SPARSE_FPS = 10.0  # at this rate or less, frames no longer show how the motion accelerates


@dataclass(frozen=True, eq=False)
class GraphPath:
    """A path through a motion graph.

    ranges     the frames (start, stop) that are played, one range after another
    time_warp  (N,) for each step of time, the fractional index into `frames`. None: even playback
    """

    ranges: list[tuple[int, int]]
    time_warp: Floats | None = None

    @property
    def frames(self) -> Ints:
        """The graph's frames in the order that they are played."""
        return np.concatenate([np.arange(start, stop) for start, stop in self.ranges])


@dataclass(frozen=True, eq=False)
class MotionGraph:
    """A reference's frames, and the transitions between them.

    clip       the reference with one more frame, and if it is a cycle, with more rounds
    positions  (T, J, 3) of its joints in the world
    features   (T, F) as `pose_features` gives them
    min_run    the least frames that are played between two transitions
    feet       what its feet do, if it has legs
    floor      the height in metres that they stand at
    period     the frames in one round, if it is a cycle
    """

    clip: Clip
    positions: Floats
    actor: Actor
    freedom: RootFreedom
    features: Floats
    transitions: Transitions
    min_run: int
    feet: FootTrack | None
    floor: float
    period: int | None

    @classmethod
    def build(
        cls, reference: Clip, actor: Actor, must_travel: bool, progress: Progress
    ) -> "MotionGraph":
        """The graph of a reference. If it `must_travel`, a walk on the spot gets root motion."""
        if len(reference) < 2:
            raise InvalidMotion("synthesis needs a reference of 2 frames or more")
        fps = reference.fps
        if period := loops.period(reference):  # with more rounds, its wrap is a perfect transition
            frames = max(len(reference) + round(fps / 2), 3 * min(period, round(fps)))
            reference = loops.repeated(reference, period, 0, frames)
        clip, treadmill = _with_next_frame(reference), np.zeros(3)
        contacts = detect_contacts(clip, actor.legs) if actor.legs else None
        if contacts and must_travel and not RootFreedom.of(clip).travels:
            travel = np.arange(len(clip))[:, None] * rough_treadmill_velocity(contacts) / fps
            clip = clip.replace(root_positions=clip.root_positions - travel)
        elif contacts:
            treadmill = contacts.treadmill
        positions, rotations = clip.world()
        feet, floor = None, 0.0
        if contacts:
            feet = FootTrack.of(positions[:, contacts.legs.ankles], contacts, treadmill)
            floor = contacts.floor
        freedom = RootFreedom.of(clip)
        if must_travel and freedom.travels:
            freedom = RootFreedom(travels=True, turns=True)
        min_run = max(min(round(_MIN_RUN * fps), len(reference) // 3), 1)
        features = pose_features(clip, (positions, rotations), freedom)
        transitions = find_transitions(features, fps, min_run, progress)
        return cls(
            clip, positions, actor, freedom, features, transitions, min_run, feet, floor, period
        )

    def __len__(self) -> int:
        return len(self.clip)

    @property
    def tenth_second(self) -> int:
        """The frames in a tenth of a second: at least 1."""
        return min(max(round(self.clip.fps / 10), 1), len(self) - 1)

    def poses_from(self, frame: int) -> Clip:
        """The frames of a tenth of a second, from this one on."""
        return self.clip[frame : frame + self.tenth_second + 1]

    @cached_property
    def root_motion(self) -> tuple[Floats, Floats]:
        """The ground velocity (T, 3) in m/s relative to the heading, and the yaw rate (T,)."""
        headings, fps = smooth_headings(self.clip, self.actor), self.clip.fps
        velocities = derivative(ground_path(self.clip, SWAY_TIME), fps)
        return quat.rotate(quat.about(Y, -headings), velocities), derivative(headings, fps)

    @cached_property
    def travel_direction(self) -> Floats | None:
        """The unit direction (3,) of travel relative to the heading, if it mostly goes one way."""
        return travel_direction(self.root_motion[0], self.actor.size)

    @cached_property
    def relative_speeds(self) -> Floats:
        """The joints' mean speed on each frame (T,), as a multiple of its mean over all frames."""
        speeds = length(derivative(self.positions, 1.0)).mean(axis=1)
        return speeds / max(float(speeds.mean()), 1e-9)

    @cached_property
    def shortest_cycle(self) -> float:
        """The least seconds after which the motion very nearly repeats a pose."""
        jumps, costs = self.transitions.origins - self.transitions.targets, self.transitions.costs
        good = (jumps > 0) & (costs <= 1.5 * costs[jumps > 0].min() + 0.1)
        return float(jumps[good].min()) / self.clip.fps

    @cached_property
    def blend_acceleration(self) -> float:
        """The body sizes per second² that a transition may add: less in a calm reference."""
        peak = self.peak_acceleration(self.clip.fps) / body_size(self.clip)
        return float(np.clip(0.15 * peak, 0.1, MAX_BLEND_ACCELERATION))

    def peak_acceleration(self, fps: float) -> float:
        """The largest acceleration of any joint in m/s², when the reference is played at `fps`."""
        # The last frame is extrapolated. It counts only if the reference has too few of its own.
        count = max(self.period + 1 if self.period else len(self) - 1, 3)
        step = self.clip.fps / fps
        if self.clip.fps <= _SPARSE_FPS and step < 1:
            # The spline through sparse frames accelerates more than their differences show. With
            # those as the limit, every take would be smoothed from end to end.
            times = np.arange(0, count - 1, max(step, 0.25))
            played = sample_spline(self.clip, times, self.clip.fps / max(step, 0.25))
            return float(joint_accelerations(played).max())
        positions = self.positions[:count]
        lag = int(np.clip(round(step), 1, (count - 1) // 2))
        differences = positions[2 * lag :] - 2 * positions[lag:-lag] + positions[: -2 * lag]
        return float(length(differences).max()) * (self.clip.fps / lag) ** 2

    def limit_straightening(self, clip: Clip) -> Clip:
        """The clip with no knee or elbow much straighter than it ever is in the reference."""
        limbs, hinges = self.actor.limbs
        middles = limbs[:, 1]
        least_bends = quat.twist(self.clip.rotations[:, middles], hinges).min(axis=0)
        excess = np.maximum(least_bends - quat.twist(clip.rotations[:, middles], hinges), 0.0)
        if excess.max(initial=0) < 1e-4:
            return clip
        corrections = quat.about(hinges, excess - _SOFT_LIMIT * np.tanh(excess / _SOFT_LIMIT))
        rotations = clip.rotations.copy()
        rotations[:, middles] = quat.mul(corrections, rotations[:, middles])
        return clip.replace(rotations=rotations)

    def pose_distances(
        self, joints: Ints, pose: Floats, later_pose: Floats | None = None
    ) -> Floats:
        """Each frame's squared distance (T,) from local rotations (K, 4) of some joints.

        Joints count by how much of the body they move, and the heading does not count. With the
        `later_pose` of a tenth of a second on, the distance from that is averaged in.
        """
        rotations, reach = self.clip.rotations[:, joints], self.clip.skeleton.reach
        if joints[0] == 0:
            yaws = self.actor.headings(pose[0]) - self.actor.headings(rotations[:, 0])
            rotations[:, 0] = quat.mul(quat.about(Y, yaws), rotations[:, 0])
        weights = (reach[joints] / body_size(self.clip)) ** 2 + 1e-3
        squares = 4 * (1 - dot(rotations, pose) ** 2) @ weights
        if later_pose is None:
            return np.maximum(squares, 0.0)
        later = np.minimum(np.arange(len(self)) + self.tenth_second, len(self) - 1)
        return np.maximum(squares + self.pose_distances(joints, later_pose)[later], 0.0) / 2


def _with_next_frame(clip: Clip) -> Clip:
    """The clip extrapolated by a frame, so that a cycle saved without its last one still closes."""
    last, before = clip.rotations[-1], clip.rotations[-2]
    rotations = np.concatenate([clip.rotations, [quat.mul(quat.mul(last, quat.inv(before)), last)]])
    root = np.vstack([clip.root_positions, 2 * clip.root_positions[-1] - clip.root_positions[-2]])
    return Clip(clip.skeleton, rotations, root, clip.fps)
