"""Foot locking, judged by where the joints end up."""

from dataclasses import replace

import numpy as np
import pytest

from animatica.motion import quat
from animatica.motion.acceleration_limit import joint_accelerations
from animatica.motion.arrays import GROUND, X, Y
from animatica.solve.contacts import detect_contacts, stances
from animatica.solve.foot_lock import (
    FootGoals,
    corrected_rotations,
    lock_feet,
    planted_ankle_moves,
    stance_rotation_corrections,
)

from .walks import (
    IS_STILL,
    LEGS,
    TIME,
    TOE_IS_STILL,
    WALK,
    foot_joints,
    foot_speeds,
    moved,
    raised,
    skating,
)

ANKLES, FOOT_ROTATIONS = WALK.world(LEGS.ankles)
# The walk's own steps, with each foot locked on the floor while it is still there.
HEIGHTS = np.where(IS_STILL, LEGS.soles(WALK)[..., 1].min(axis=2), np.nan)
GOALS = FootGoals(IS_STILL, FOOT_ROTATIONS, np.diff(ANKLES, axis=0) * GROUND, HEIGHTS)
SWAYING = moved(np.outer(0.03 * np.sin(5 * TIME), X))


def toe_slide(clip):
    """The farthest in metres that a toe moves horizontally during a stance of the walk."""
    toes = foot_joints(clip)[:, :, 1, ::2]
    return max(np.ptp(toes[a:b, leg], axis=0).max() for leg, a, b in stances(TOE_IS_STILL))


@pytest.mark.parametrize("clip", [skating(1.2), skating(0.8), SWAYING])
def test_added_footskate_is_removed_without_a_pop(clip):
    locked = lock_feet(clip, LEGS, GOALS)
    assert toe_slide(clip) > 0.04
    assert toe_slide(locked) < 0.001
    assert joint_accelerations(locked).max() < 1.5 * joint_accelerations(WALK).max()


def test_detected_contacts_are_enough_to_remove_footskate():
    clip = skating(1.25)
    feet = detect_contacts(clip, LEGS)
    steps = planted_ankle_moves(LEGS, feet.rotations, feet.planted)
    heights = np.where(feet.down, feet.heights * LEGS.size, np.nan)
    locked = lock_feet(clip, LEGS, FootGoals(feet.down, feet.rotations, steps, heights))
    assert foot_speeds(clip)[..., 1][TOE_IS_STILL].mean() > 0.25
    assert foot_speeds(locked)[..., 1][TOE_IS_STILL].mean() < 0.02


@pytest.mark.parametrize("move_root", [True, False])
def test_only_the_legs_and_the_roots_position_change(move_root):
    locked = lock_feet(SWAYING, LEGS, GOALS, move_root=move_root)
    others = np.setdiff1d(range(len(WALK.skeleton)), LEGS.joints)
    assert np.array_equal(locked.rotations[:, others], WALK.rotations[:, others])
    assert np.allclose(locked.world(LEGS.ankles)[1], FOOT_ROTATIONS)
    assert np.array_equal(locked.root_positions, SWAYING.root_positions) != move_root
    assert toe_slide(locked) < 0.1 * toe_slide(SWAYING)


@pytest.mark.parametrize("goals", [GOALS, replace(GOALS, down=np.zeros_like(IS_STILL))])
def test_a_clip_that_meets_its_goals_is_unchanged(goals):
    locked = lock_feet(WALK, LEGS, goals)
    assert np.allclose(locked.positions(), WALK.positions(), rtol=0, atol=1e-9)


@pytest.mark.parametrize("height", [0.04, -0.04])
def test_floating_and_sunken_feet_are_put_on_the_floor(height):
    errors = foot_joints(lock_feet(raised(height), LEGS, GOALS)) - foot_joints(WALK)
    assert np.abs(errors[IS_STILL]).max() < 0.001


def test_no_foot_goes_below_the_floor():
    goals = replace(GOALS, heights=np.full_like(HEIGHTS, np.nan), floor=0.0)
    locked = lock_feet(raised(-0.04), LEGS, goals, move_root=False)
    toe_heights = foot_joints(locked)[:, :, 1, 1]
    assert toe_heights.min() > foot_joints(WALK)[:, :, 1, 1].min() - 0.001


def test_a_foot_that_twists_on_the_floor_is_held_at_one_rotation():
    flat = foot_speeds(WALK).max(axis=2) < 0.001
    twisting = quat.mul(quat.about(Y, 0.2 * np.sin(4 * TIME))[:, None], FOOT_ROTATIONS)
    no_spin, anchors = np.zeros((len(WALK) - 1, 2, 3)), np.ones(flat.shape)
    corrections = stance_rotation_corrections(twisting, flat, no_spin, anchors)
    held = corrected_rotations(twisting, corrections, flat, WALK.fps)
    assert len(stances(flat)) >= 10
    for leg, start, stop in stances(flat):
        change = quat.mul(held[start:stop, leg], quat.inv(held[start, leg]))
        assert quat.angle(change).max() < 0.001


def test_one_frame_can_be_locked():
    goals = FootGoals(IS_STILL[10:11], FOOT_ROTATIONS[10:11], np.zeros((0, 2, 3)), HEIGHTS[10:11])
    assert np.allclose(lock_feet(WALK[10:11], LEGS, goals).positions(), WALK[10:11].positions())
