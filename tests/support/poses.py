"""Still and simple poses of the example figure, built joint by joint."""

import numpy as np

from animatica import Clip
from animatica.body.standard.figure import FIGURE
from animatica.motion import quat
from animatica.motion.arrays import X, Y, Z

SIDES = ("Left", "Right")


def about(axis, degrees):
    return quat.about(axis, np.radians(degrees))


def both_sides(**values):
    """The values by joint name, each for the left and the right joint of that name."""
    return {side + part: value for part, value in values.items() for side in SIDES}


def mirrored(**rotations):
    """The rotations for the left joints of these names, and their mirror images for the right."""
    left = {"Left" + part: rotation for part, rotation in rotations.items()}
    return left | {"Right" + part: q * [1, -1, -1, 1] for part, q in rotations.items()}


def posed(rotations, frames=30, skeleton=FIGURE, fps=30):
    """A clip with these local rotations, (4,) or (T, 4) by joint name, and its root at rest."""
    local = quat.identity(frames, len(skeleton))
    for name, rotation in rotations.items():
        local[:, skeleton.index(name)] = rotation
    return Clip(skeleton, local, np.tile(skeleton.offsets[0], (frames, 1)), fps)


def positions(clip, names):
    """World positions (T, ..., 3) of the joints in a list of names, which may be nested."""
    return clip.positions(np.vectorize(clip.skeleton.index)(names))


def standing_on(clip, name):
    """The clip moved so that one joint stays where it is at rest."""
    rest = clip.skeleton.rest_positions[clip.skeleton.index(name)]
    return clip.replace(root_positions=clip.root_positions + rest - positions(clip, [name])[:, 0])


def degrees_between(a, b):
    return np.degrees(quat.angle(quat.between(a, b)))


def bone(clip, start, end):
    """The vector (T, 3) from one joint to another."""
    return np.diff(positions(clip, [start, end]), axis=1)[:, 0]


def on_the_floor(clip, heights):
    """The clip moved up or down until some named joint is at its height, and none is lower."""
    gaps = positions(clip, list(heights))[..., 1] - list(heights.values())
    return clip.replace(root_positions=clip.root_positions - gaps.min(axis=1)[:, None] * Y)


def on_all_fours(frames=30):
    """On its knees and its palms, with a back that slopes up to the straight arms."""
    hand = quat.mul(about(Z, 90), about(Y, -90))
    pose = {"Hips": about(X, 80)} | mirrored(
        UpperLeg=about(X, -80),
        LowerLeg=about(X, 90),
        Foot=about(X, 65),
        UpperArm=quat.mul(about(X, -80), about(Z, -90)),
        Hand=hand,
    )
    return on_the_floor(posed(pose, frames), {"LeftLowerLeg": 0.052})


def seated(frames=90, swing=0.0):
    """On a seat 63 cm high, with hanging arms, and shins that swing by this many degrees."""
    shins = swing * np.sin(np.arange(frames) * np.pi / 30)
    pose = mirrored(UpperLeg=about(X, -88), UpperArm=about(Z, -72))
    pose |= {"LeftLowerLeg": about(X, 88 + shins), "RightLowerLeg": about(X, 88 - shins)}
    clip = posed(pose, frames)
    return clip.replace(root_positions=clip.root_positions - 0.29 * Y)
