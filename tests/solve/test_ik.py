"""Two-bone IK, judged by forward kinematics."""

import numpy as np
import pytest

from animatica import Clip, Skeleton
from animatica.motion import quat
from animatica.motion.arrays import X, Y, Z, dot, length, unit
from animatica.solve.ik import middle_joint, two_bone_ik

from ..support.clips import random_rotations

POSES = 50
DIRECTIONS = unit(np.random.default_rng(1).normal(size=(POSES, 3)))


def leg(bend, thigh=0.45, shin=0.4):
    """Random poses of a leg with its hip at the origin, and its knee bent by radians about X."""
    offsets = np.outer([0, -thigh, -shin], Y)
    rotations = random_rotations(np.random.default_rng(0), POSES, 3)
    rotations[:, 1] = quat.about(X, bend)
    skeleton = Skeleton(["hip", "knee", "ankle"], [-1, 0, 1], offsets)
    return Clip(skeleton, rotations, np.zeros((POSES, 3)), 30)


def solved(clip, targets, softness=0.0):
    return clip.replace(rotations=two_bone_ik(clip.rotations, *clip.world(), targets, X, softness))


def knee_bends(clip):
    return quat.twist(clip.rotations[:, 1], X)


@pytest.mark.parametrize("bend", [0.0, 0.01, 0.8, 2.5])
def test_a_reachable_target_is_met_by_bending_the_knee_forwards_about_its_hinge(bend):
    before, targets = leg(bend), DIRECTIONS * np.linspace(0.2, 0.849, POSES)[:, None]
    after = solved(before, targets)
    assert np.allclose(after.positions(2), targets, rtol=0, atol=1e-9)
    assert (knee_bends(after) > 0).all()
    assert np.allclose(after.rotations[:, 1, 1:3], 0)
    assert quat.angle(quat.mul(after.world(2)[1], quat.inv(before.world(2)[1]))).max() < 1e-9


@pytest.mark.parametrize("bend", [0.0, 0.8, -0.1])
def test_a_limb_that_is_at_its_target_stays_as_it_is(bend):
    clip = leg(bend)
    assert np.allclose(solved(clip, clip.positions(2)).rotations, clip.rotations, atol=1e-6)


@pytest.mark.parametrize("bend", [0.0, 0.8])
def test_a_limb_points_straight_at_an_unreachable_target(bend):
    positions = solved(leg(bend), 2 * DIRECTIONS).positions()
    assert np.allclose(positions[:, 1], 0.45 * DIRECTIONS)
    assert np.allclose(positions[:, 2], 0.85 * DIRECTIONS)


def test_a_target_half_a_turn_away_is_met():
    clip = leg(0.8)
    assert np.allclose(solved(clip, -clip.positions(2)).positions(2), -clip.positions(2))


def test_a_target_at_the_hip_does_not_fold_the_knee_flat():
    bends = np.degrees(knee_bends(solved(leg(0.8), np.zeros((POSES, 3)))))
    assert 150 < bends.min() <= bends.max() < 170


@pytest.mark.parametrize(("thigh", "shin"), [(0.0, 0.4), (0.45, 0.0), (0.0, 0.0)])
def test_a_limb_with_a_zero_length_bone_points_at_the_target(thigh, shin):
    tips = solved(leg(0.8, thigh, shin), 0.3 * DIRECTIONS).positions(2)
    assert np.allclose(tips, (thigh + shin) * DIRECTIONS)


def test_softness_keeps_a_straight_knee_from_popping_and_misses_by_millimetres():
    clip = leg(0.0)
    targets = clip.positions(2) * 0.995
    hard, soft = solved(clip, targets), solved(clip, targets, softness=0.3)
    assert knee_bends(soft).max() < 0.5 * knee_bends(hard).min()
    assert length(soft.positions(2) - targets).max() < 0.005


def test_the_middle_joint_keeps_both_bone_lengths_and_points_towards_the_pole():
    tips = 0.6 * DIRECTIONS
    knees = middle_joint(np.zeros(3), tips, 0.45, 0.4, Z)
    assert np.allclose(length(knees), 0.45)
    assert np.allclose(length(tips - knees), 0.4)
    assert (dot(knees - dot(knees, DIRECTIONS)[:, None] * DIRECTIONS, Z) > 0).all()
