"""Puts a body on its feet: its weight over the one that stands, and its legs bent to reach both."""

import numpy as np

from ...body.legs import Legs
from ...motion import Clip, quat
from ...motion.arrays import (
    GRAVITY,
    GROUND,
    TINY,
    Bools,
    Floats,
    Y,
    dot,
    length,
    smoothstep,
    unit,
    wrap_angle,
)
from ...motion.filters import envelope, fade_weights
from ...solve import ik
from ...solve.foot_lock import with_foot_rotations
from ..trajectory import forward_vectors
from .feet import Feet, FootPoses

_DEEPEST_CROUCH = 0.2  # of a leg's length: the most that the hips drop for a foot to reach
_STRAIGHTENING = 0.35  # the share of a knee's bend that may be taken out
_TRAILING = 0.25  # of a leg's length: a foot that is so far behind its hip may lift its heel
_HIGHEST_HEEL = 0.5  # radians that it may add
_LANDING_TIME = 0.2  # seconds before a foot lands, in which the hips come down for it
_STEPPING_GIVE, _GIVING_TIME = 0.012, 0.4  # of a leg's length, and seconds to sink so far
_KNEE_FOLLOWS = 0.7  # the share of a foot's turn that its knee makes too


def weight_shifts(places: Floats, stepping: Bools, hip_height: float, fps: float) -> Floats:
    """The shifts (T, 3) that keep a body balanced while its feet are `stepping` (T, 2).

    `places` (T, 2, 3) are the feet's. The body is a linear inverted pendulum (Kajita et al., 2003),
    whose centre is its point of support, smoothed by a two-sided exponential.
    """
    to_left = (places[:, 0] - places[:, 1]) / 2
    supports = to_left * (stepping[:, 1:].astype(float) - stepping[:, :1])
    time_constant = np.sqrt(hip_height / GRAVITY) * fps
    radius = int(4 * time_constant) + 1
    kernel = np.exp(-np.abs(np.arange(-radius, radius + 1)) / time_constant)
    padded = np.pad(supports, ((radius, radius), (0, 0)))
    return np.stack(
        [np.convolve(axis, kernel / kernel.sum(), "valid") for axis in padded.T], axis=1
    )


def heel_rises(clip: Clip, feet: Feet, poses: FootPoses, down: Bools) -> Floats:
    """The radians (T, 2) by which a trailing foot rolls onto its ball, to spare the hips a drop."""
    legs, positions = feet.legs, clip.positions(feet.legs.joints)
    ankles = feet.ankles(poses)[0]
    behind = dot(positions[:, :, 0] - ankles, forward_vectors(poses.yaws)) / legs.length
    excess = _excess_heights(positions, ankles, legs) * down * smoothstep(behind / _TRAILING)
    angles = excess / (length(legs.sole[:, -1]) + TINY) * legs.has_heel
    return envelope(np.minimum(angles, _HIGHEST_HEEL), 0.1 * clip.fps)


def on_feet(
    clip: Clip, feet: Feet, poses: FootPoses, down: Bools, rolls: Floats, stepping: Bools
) -> Clip:
    """The clip with its feet in these poses. The hips drop where a foot that is `down` needs it.

    `rolls` (T, 2) are the radians by which each heel is raised beyond its recording. The toes
    stay flat. On the frames (T,) on which a standing body is `stepping`, its knees give a little.
    """
    legs, rotations = feet.legs, clip.rotations.copy()
    targets, foot_rotations = feet.ankles(poses)
    turns = wrap_angle(poses.yaws - feet.poses(clip).yaws)
    positions, world = clip.world(legs.joints)
    twists = quat.about(unit(positions[:, :, 0] - positions[:, :, 2]), _KNEE_FOLLOWS * turns)
    hips = legs.joints[:, 0]
    rotations[:, hips] = ik.rotated_in_world(rotations[:, hips], world[:, :, 0], twists)
    stands = fade_weights(stepping, _GIVING_TIME * clip.fps)
    near_stance = np.transpose([fade_weights(foot, _LANDING_TIME * clip.fps) for foot in down.T])
    drops = envelope(
        (_excess_heights(positions, targets, legs) * near_stance).max(axis=1), 0.12 * clip.fps
    )
    drops = drops + stands * _STEPPING_GIVE * legs.length
    clip = clip.replace(
        rotations=rotations, root_positions=clip.root_positions - drops[:, None] * Y
    )

    clip = with_foot_rotations(clip, legs, foot_rotations)
    rotations, (positions, world) = clip.rotations.copy(), clip.world(legs.joints)
    # A foot in the air may fall short, and does not lock its knee to get there.
    to_targets = targets - positions[:, :, 0]
    overreach = np.maximum(
        length(to_targets) / (ik.limb_spans(positions, _STRAIGHTENING) + TINY), 1
    )
    targets = positions[:, :, 0] + to_targets / np.where(down, 1.0, overreach)[..., None]
    # A gait's knee straightens quickly, and would pop. One that only stands bends slowly enough.
    soft, exact = (
        ik.two_bone_ik(rotations[:, legs.joints], positions, world, targets, legs.hinges, softness)
        for softness in (ik.SOFT_KNEE, 0.0)
    )
    rotations[:, legs.joints] = quat.slerp(soft, exact, stands[:, None, None])
    if (legs.toes != legs.ankles).all():
        toes = clip.replace(rotations=rotations).world(legs.toes)[1]
        bends = quat.about(forward_vectors(poses.yaws + np.pi / 2), -np.maximum(rolls, 0.0))
        rotations[:, legs.toes] = ik.rotated_in_world(rotations[:, legs.toes], toes, bends)
    return clip.replace(rotations=rotations)


def _excess_heights(positions: Floats, targets: Floats, legs: Legs) -> Floats:
    """How far (T, 2) legs at `positions` (T, 2, 3, 3) must come down, to reach ankles (T, 2, 3)."""
    limbs = positions[:, :, 0] - targets
    reach = ik.limb_spans(positions, _STRAIGHTENING)
    highest = np.sqrt(np.maximum(reach**2 - length(limbs * GROUND) ** 2, 0.0))
    return np.clip(limbs[..., 1] - highest, 0.0, _DEEPEST_CROUCH * legs.length)
