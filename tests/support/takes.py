"""Measures of a take against its reference, and GenMM's matching steps to time it against."""

from itertools import pairwise

import numpy as np

from animatica import Clip
from animatica.body.humanoid import Humanoid
from animatica.body.legs import animal_legs, human_legs
from animatica.motion import quat
from animatica.motion.resample import resample, rotations_at, values_at


def rotations_6d(clip):
    """Each frame's 6D rotations (T, 6 J), at 30 fps."""
    rotations = resample(clip, 30).rotations
    return quat.to_matrix(rotations)[..., :2, :].reshape(len(rotations), -1)


def distances(a, b):
    """The Euclidean distance (N, M) between each row of `a` and each row of `b`."""
    return np.sqrt(np.maximum((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T, 0))


def along_diagonals(matrix, size):
    """Distances between windows of `size` frames: the mean of each diagonal run of entries."""
    rows, columns = matrix.shape[0] - size + 1, matrix.shape[1] - size + 1
    return sum(matrix[n : n + rows, n : n + columns] for n in range(size)) / size


def coverage(reference, take):
    """GANimator's coverage: the share of the reference's 30-frame windows that the take shows."""
    gaps = distances(rotations_6d(reference), rotations_6d(take))
    return float((along_diagonals(gaps, min(30, *gaps.shape)).min(axis=1) < 2).mean())


def longest_copy(reference, take):
    """Seconds for which the take follows the reference without a jump, at whatever tempo."""
    original = rotations_6d(reference)
    usual_step = np.linalg.norm(np.diff(original, axis=0), axis=1).mean()
    near = distances(rotations_6d(take), original) < 0.75 * usual_step
    runs, longest = np.zeros(len(original) + 2), 0
    for row in near:
        runs[2:] = np.where(row, 1 + np.maximum.reduce([runs[2:], runs[1:-1], runs[:-2]]), 0)
        longest = max(longest, runs.max())
    return longest / 30


def spread(reference, takes):
    """The takes' mean distance frame by frame, over that between the reference's own frames."""
    original, poses = rotations_6d(reference), [rotations_6d(take) for take in takes]
    gaps = [np.linalg.norm(a - b, axis=1).mean() for a, b in pairwise(poses)]
    return float(np.mean(gaps) / distances(original, original).mean())


def rates(clip, order, loop=False):
    """Every joint's speed in m/s (order 1) or acceleration (2), also across a `loop`'s wrap."""
    positions = clip.positions()
    if loop:
        positions = np.concatenate([positions, positions[1:4] + positions[-1, 0] - positions[0, 0]])
    return np.linalg.norm(np.diff(positions, order, axis=0), axis=-1) * clip.fps**order


def legs_of(clip):
    person = Humanoid.find(clip)
    return human_legs(person) if person else animal_legs(clip.skeleton)


def toes(clip):
    """The index of each leg's toe joint."""
    return legs_of(clip).toes


def slowest_toe(clip, joints):
    """The median speed in m/s of whichever of these joints is slowest on each frame."""
    return float(np.median(rates(clip, 1)[:, joints].min(axis=1)))


def low_toe_velocities(clip, ground=None):
    """The toes' horizontal velocities (T - 1, L, 2) in m/s, NaN where a toe is off the ground.

    A toe is on the ground within 2 cm, for a person, of the level that it usually comes down to.
    `ground(x, z)` is the height of uneven ground. No contact label or detector is consulted.
    """
    legs = legs_of(clip)
    positions = clip.positions(legs.toes)
    x, heights, z = np.moveaxis(positions, -1, 0)
    if ground:
        heights = heights - ground(x, z)
    low = heights < np.quantile(heights, 0.1, axis=0) + 0.02 * legs.size
    velocities = np.diff(positions[..., ::2], axis=0) * clip.fps
    return np.where((low[1:] & low[:-1])[..., None], velocities, np.nan)


def treadmill_velocity(clip):
    """The median velocity (2,) of the toes on the ground: about 0, unless it walks on the spot."""
    return np.nanmedian(low_toe_velocities(clip), axis=(0, 1))


def foot_slide(clip, treadmill=0, ground=None):
    """The mean speed in m/s of the slowest toe on the ground, over the frames that have one."""
    speeds = np.linalg.norm(low_toe_velocities(clip, ground) - treadmill, axis=-1)
    supported = ~np.isnan(speeds).all(axis=1)
    assert supported.any(), "no toe is on the ground for two frames running"
    return float(np.nanmin(speeds[supported], axis=1).mean())


def planted_speed(clip, contacts, treadmill=0):
    """The mean speed in m/s of the joints that `contacts` calls planted: a check on the labels."""
    joints = [clip.skeleton.index(name) for name in contacts]
    down = np.stack(list(contacts.values()), axis=1)
    steps = np.diff(clip.positions(joints), axis=0) * clip.fps - treadmill
    speeds = np.linalg.norm(steps, axis=-1)[down[1:] & down[:-1]]
    assert len(speeds), "no joint is called planted for two frames running"
    return float(speeds.mean())


def long_reference(clip, minutes):
    """The clip over and over at a wandering tempo, travelling on, so that no two frames match."""
    count = round(60 * minutes * clip.fps)
    times = np.cumsum(1 + 0.1 * np.sin(np.arange(count) / 211))
    rounds, times = np.divmod(times, len(clip) - 1)
    keys = np.arange(len(clip), dtype=float)
    travel = (clip.root_positions[-1] - clip.root_positions[0]) * (1, 0, 1)
    root = values_at(keys, clip.root_positions, times) + rounds[:, None] * travel
    return Clip(clip.skeleton, rotations_at(keys, clip.rotations, times), root, clip.fps)


def bare_matching(clip, frames, seed, patch=11):
    """GenMM's pyramid, start and matching (Li et al. 2023), with none of its finishing."""
    root = clip.root_positions / np.abs(clip.skeleton.offsets).max()
    steps = np.diff(root[:, ::2], axis=0, prepend=root[:1, ::2])
    example = np.column_stack([rotations_6d(clip), root[:, 1], steps]).astype(np.float32)
    sizes = [5 * patch]
    while sizes[-1] < len(example):
        sizes.append(min(round(sizes[-1] / 0.75), len(example)))

    def stretched(values, size):
        """The rows interpolated linearly to `size` rows."""
        at = np.linspace(0, len(values) - 1, size, dtype=np.float32)
        low = np.minimum(at.astype(int), len(values) - 2)
        return values[low] + (at - low)[:, None].astype(np.float32) * (
            values[low + 1] - values[low]
        )

    take = stretched(stretched(example, sizes[0]), round(sizes[0] * frames / len(example)))
    take = np.fmod(take + np.random.default_rng(seed).normal(0, 10, take.shape), 1).astype(
        np.float32
    )
    for size in sizes:
        level, take = stretched(example, size), stretched(take, round(size * frames / len(example)))
        for _ in range(3):
            squares = (take * take).sum(1)[:, None] + (level * level).sum(1) - 2 * take @ level.T
            costs = along_diagonals(squares, patch) / take.shape[1]
            chosen = (costs / (0.01 + costs.min(axis=0))).argmin(axis=1)
            total, votes = np.zeros_like(take), np.zeros((len(take), 1), np.float32)
            for n in range(patch):
                total[n : n + len(chosen)] += level[chosen + n]
                votes[n : n + len(chosen)] += 1
            take = total / votes
    return take
