"""The example walk, changed copies of it, and its feet measured from joint positions alone."""

import numpy as np

from animatica.body.actor import Actor
from animatica.motion.arrays import GROUND, Y
from animatica.synthesis import example_walk

WALK = example_walk()
LEGS = Actor.of(WALK).legs
TIME = np.arange(len(WALK)) / WALK.fps


def moved(offsets, clip=WALK):
    """The clip with its root moved by offsets (3,) or (T, 3). The rest pose stays."""
    return clip.replace(root_positions=clip.root_positions + offsets)


def raised(heights, clip=WALK):
    """The clip higher by so many metres: one number, or one for each frame."""
    return moved(np.multiply.outer(heights, Y), clip)


def skating(factor):
    """The walk with its travel scaled and its steps not, so that the feet slide."""
    return moved((factor - 1) * WALK.root_positions * GROUND)


def foot_joints(clip):
    """The world positions (T, 2 sides, 2, 3) of each ankle and its toe joint."""
    names = [[side + "Foot", side + "Toes"] for side in ("Left", "Right")]
    return clip.positions([[clip.skeleton.index(name) for name in foot] for foot in names])


def foot_speeds(clip):
    """The speeds (T, 2 sides, 2) in m/s of each ankle and its toe joint."""
    return np.linalg.norm(np.gradient(foot_joints(clip), axis=0), axis=-1) * clip.fps


# For each frame and side (T, 2) of the walk:
TOE_IS_STILL = foot_speeds(WALK)[..., 1] < 0.01
IS_STILL = foot_speeds(WALK).min(axis=2) < 0.01
IS_SWINGING = foot_speeds(WALK).min(axis=2) > 1.0
