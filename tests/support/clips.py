"""Seeded random skeletons and clips."""

import numpy as np

from animatica import Clip, Skeleton
from animatica.body.robots.g1 import G1_29
from animatica.body.standard import G1
from animatica.motion import quat


def random_rotations(rng, *shape):
    """Uniformly random unit quaternions (*shape, 4)."""
    values = rng.normal(size=(*shape, 4))
    return values / np.linalg.norm(values, axis=-1, keepdims=True)


def random_skeleton(rng, joints=None):
    """A random tree of that many joints, or of 1 to 13."""
    joints = joints or int(rng.integers(1, 14))
    parents = [-1] + [int(rng.integers(max(joint - 3, 0), joint)) for joint in range(1, joints)]
    return Skeleton([f"joint{j}" for j in range(joints)], parents, rng.normal(0, 0.15, (joints, 3)))


def random_clip(seed, frames=None, joints=None, fps=30.0):
    """Smooth random motion with large rotations, on a random skeleton."""
    rng = np.random.default_rng(seed)
    skeleton, frames = random_skeleton(rng, joints), frames or int(rng.integers(2, 40))
    time = np.arange(frames)[:, None, None] / fps
    size = (len(skeleton), 3)
    rotation_vectors = rng.normal(0, 1, size) * np.sin(
        rng.uniform(1, 5, size) * time + rng.uniform(0, 6, size)
    )
    root = rng.normal(size=3) + rng.normal(size=3) * time[:, 0]
    return Clip(skeleton, quat.continuous(quat.from_rotvec(rotation_vectors)), root, fps)


def with_fingers(clip):
    """The example figure's clip with three moving two-joint fingers on each hand."""
    skeleton = clip.skeleton
    names, parents, offsets = list(skeleton.names), list(skeleton.parents), list(skeleton.offsets)
    for side, out in (("Left", 1), ("Right", -1)):
        for finger in range(3):
            names += [f"{side}Digit{finger}a", f"{side}Digit{finger}b"]
            parents += [skeleton.index(f"{side}Hand"), len(parents)]
            offsets += [(0.08 * out, 0, 0.02 * finger), (0.04 * out, 0, 0)]
    curl = quat.about([0, 0, 1], 0.5 * np.sin(np.arange(len(clip))[:, None] / 7 + np.arange(12)))
    rotations = np.concatenate([clip.rotations, curl], axis=1)
    return Clip(Skeleton(names, parents, offsets), rotations, clip.root_positions, clip.fps)


def max_joint_distance(a, b):
    """The farthest that a joint of one clip is from its namesake in another, in metres."""
    columns = [b.skeleton.index(name) for name in a.skeleton.names]
    return float(np.linalg.norm(a.positions() - b.positions()[:, columns], axis=-1).max())


def random_motion_on(skeleton, seed, frames=12):
    """Random motion on a given skeleton, upright and near the floor."""
    rng = np.random.default_rng(seed)
    rotation_vectors = np.cumsum(rng.normal(0, 0.03, (frames, len(skeleton), 3)), axis=0)
    root = skeleton.offsets[0] + np.cumsum(rng.normal(0, 0.01, (frames, 3)), axis=0)
    return Clip(
        skeleton,
        quat.from_rotvec(rotation_vectors + rng.normal(0, 0.1, rotation_vectors.shape[1:])),
        root,
        30,
    )


def random_g1_motion(seed, frames=12):
    """Random G1 motion within the hinges' limits."""
    clip, low, high = random_motion_on(G1, seed, frames), *G1_29.limits.T
    rotations = G1_29.rotations(np.random.default_rng(seed).uniform(low, high, (frames, 29)))
    rotations[:, 0] = clip.rotations[:, 0]
    return clip.replace(rotations=rotations)
