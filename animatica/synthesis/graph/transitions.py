"""Transitions: the pairs of frames at which a reference can be cut with the least to blend.

Each frame is described by a feature vector. Frames are compared as patches, as in GenMM (Li et al.
2023): the frame-to-frame distance matrix is summed along its diagonals.
"""

from dataclasses import dataclass

import numpy as np

from ...motion import Clip, Skeleton, quat
from ...motion.arrays import GROUND, Bools, Floats, Ints, Y, dot, length
from ...motion.blending import body_size
from ...motion.filters import runs
from ...progress import Progress

MAX_TRANSITIONS = 6  # kept from each frame
FULLY_COMPARED_FRAMES = 8192  # in a longer reference, a frame is compared with only some others
_BLOCK = 512  # frames that are compared at a time, so that memory is linear in the length
_MIN_BLOCKS = 4  # that each block is compared with, however long the reference
_PATCH = 0.33  # seconds
_MIN_JUMP = 0.45  # seconds; any shorter reads as a stutter
_LOOK_AHEAD = 0.12  # seconds: a difference in velocity counts as the distance it makes in this time
_TURNING = np.radians(75)  # a reference whose heading has a wider range than this turns
_SMALL_BRANCH = 0.2  # body sizes: a branch that is shorter, such as a finger, is not compared


@dataclass(frozen=True)
class RootFreedom:
    """Whether a take may travel and turn freely: only if its reference does.

    So an idle stays on its spot and a straight walk keeps its direction, however long they run.
    """

    travels: bool
    turns: bool

    @classmethod
    def of(cls, clip: Clip) -> "RootFreedom":
        """Whether this clip's root travels, and whether it turns."""
        path = (clip.root_positions - clip.root_positions[0]) * GROUND
        speed, size = length(path[-1]) * clip.fps / len(clip), body_size(clip)
        yaws = np.unwrap(quat.twist(clip.rotations[:, 0], Y))
        travels = length(path).max() > size or speed > size / 4
        return cls(bool(travels), bool(np.ptp(yaws) > _TURNING))


@dataclass(frozen=True)
class Transitions:
    """Playing frame `targets[i]` in place of `origins[i]` costs `costs[i]`. Sorted by origin.

    A cost of 1 is a difference as large as the motion makes in a tenth of a second.
    """

    origins: Ints
    targets: Ints
    costs: Floats


def feature_joints(skeleton: Skeleton) -> Ints:
    """The joints by which frames are compared: all but the smallest branches, such as fingers."""
    large = skeleton.reach[list(skeleton.parents)] >= _SMALL_BRANCH * skeleton.reach[0]
    return np.flatnonzero(large | (np.array(skeleton.parents) <= 0))


def pose_features(clip: Clip, world: tuple[Floats, Floats], freedom: RootFreedom) -> Floats:
    """Each frame as a vector (T, 6 K): the positions and velocities of the K `feature_joints`.

    They are in body sizes, and relative to the root's position and heading where those are free.
    `world` is `clip.world()`.
    """
    skeleton, size = clip.skeleton, body_size(clip)
    joints = feature_joints(skeleton)
    positions, rotations = (values[:, joints] for values in world)
    # A point off each bone's line makes twist and the rotation of an end bone count too.
    markers = positions + quat.rotate(rotations, np.full(3, 0.05 * size))
    velocities = np.gradient(markers, axis=0) * clip.fps * _LOOK_AHEAD
    origins = clip.root_positions if freedom.travels else clip.root_positions[:1]
    points = np.stack([markers - (origins * GROUND)[:, None], velocities], axis=2)
    if freedom.turns:
        yaws = quat.twist(clip.rotations[:, 0], Y)
        points = quat.rotate(quat.about(Y, -yaws)[:, None, None], points)
    # Long bones count most, so that forty finger joints do not outvote two legs.
    bones = length(skeleton.offsets) / size
    bones[0] = 0.3
    weights = (bones[joints] + 0.005) ** 1.5
    points *= (np.sqrt(weights / weights.sum()) / size)[:, None, None]
    features = points.reshape(len(clip), -1)
    return (features - features.mean(axis=0)).astype(np.float32)


def typical_change(features: Floats, fps: float) -> float:
    """The mean distance between features (T, F) that are a tenth of a second apart."""
    lag = int(np.clip(round(fps / 10), 1, len(features) - 1))
    return max(float(length(features[lag:] - features[:-lag]).mean()), 1e-4)


def find_transitions(features: Floats, fps: float, min_run: int, progress: Progress) -> Transitions:
    """The best few transitions from each frame, to frames with at least `min_run` left to play."""
    frames = len(features)
    radius = int(min(_PATCH * fps / 2, frames / 8))
    min_jump = max(min(round(_MIN_JUMP * fps), frames * 2 // 3), 1)
    found = []
    for start in range(0, frames, _BLOCK):
        progress.check()
        origins = np.arange(start, min(start + _BLOCK, frames))
        compared = _compared_frames(start, frames, min_jump)
        distances = np.hstack(
            [_patch_distances(features, origins, np.arange(*run), radius) for run in runs(compared)]
        )
        # Of neighbouring targets, only the best is a transition of its own.
        padded = np.pad(distances, ((0, 0), (1, 1)), constant_values=np.inf)
        minima = (distances <= padded[:, :-2]) & (distances <= padded[:, 2:])
        targets = np.flatnonzero(compared[: frames - min_run])
        distances, minima = distances[:, : len(targets)], minima[:, : len(targets)]
        # The best way back always counts, so that no frame is a dead end.
        backwards = np.where(targets <= origins[:, None] - min_jump, distances, np.inf)
        minima[np.arange(len(origins)), backwards.argmin(axis=1)] = True
        far_enough = np.abs(origins[:, None] - targets) >= min_jump
        costs = np.where(far_enough & minima, distances, np.inf)
        count = min(MAX_TRANSITIONS, len(targets))
        best = np.argpartition(costs, count - 1, axis=1)[:, :count]
        best_costs = np.take_along_axis(costs, best, axis=1)
        rows, columns = np.nonzero(np.isfinite(best_costs))
        found.append((origins[rows], targets[best[rows, columns]], best_costs[rows, columns]))
    origins, targets, squares = (np.concatenate(part) for part in zip(*found, strict=True))
    return Transitions(origins, targets, np.sqrt(squares) / typical_change(features, fps))


def _compared_frames(start: int, frames: int, min_jump: int) -> Bools:
    """The frames (T,) in which the block that begins at `start` looks for transitions.

    That is all of a short reference. To keep the cost of a long one linear, it is the block itself,
    an earlier one to go back to, and others spread evenly over the whole reference.
    """
    blocks = -(-frames // _BLOCK)
    count = max(FULLY_COMPARED_FRAMES**2 // (frames * _BLOCK), _MIN_BLOCKS)
    if count >= blocks:
        return np.ones(frames, bool)
    chosen = np.zeros(blocks, bool)
    chosen[(start // _BLOCK + np.arange(count - 1) * blocks // (count - 1)) % blocks] = True
    chosen[max(start - min_jump, 0) // _BLOCK] = True
    return np.repeat(chosen, _BLOCK)[:frames]


def _patch_distances(features: Floats, rows: Ints, columns: Ints, radius: int) -> Floats:
    """The mean squared feature distance (R, C) between the patches round each pair of frames.

    `rows` and `columns` are runs of consecutive frames. A patch reaches `radius` frames each way,
    but not beyond the ends of the reference.
    """
    row_before, row_after, column_before, column_after = (
        np.minimum(frames_left, radius)
        for run in (rows, columns)
        for frames_left in (run, len(features) - 1 - run)
    )
    a = features[rows[0] - row_before[0] : rows[-1] + 1 + row_after[-1]]
    b = features[columns[0] - column_before[0] : columns[-1] + 1 + column_after[-1]]
    squares = np.zeros((len(rows) + 2 * radius, len(columns) + 2 * radius), np.float32)
    top, left = radius - row_before[0], radius - column_before[0]
    squares[top : top + len(a), left : left + len(b)] = np.maximum(
        dot(a, a)[:, None] + dot(b, b) - 2 * a @ b.T, 0
    )
    total = np.zeros((len(rows), len(columns)), np.float32)
    for shift in range(2 * radius + 1):
        total += squares[shift : shift + len(rows), shift : shift + len(columns)]
    terms = np.minimum.outer(row_before, column_before) + np.minimum.outer(row_after, column_after)
    return total / (terms + 1).astype(np.float32)
