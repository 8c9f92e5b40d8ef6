"""Cross-fades, inertialized cuts, loops, and the acceleration limit."""

import numpy as np
import pytest

from animatica.motion import loops, quat
from animatica.motion.acceleration_limit import joint_accelerations, limit_acceleration
from animatica.motion.arrays import GROUND, Y
from animatica.motion.blending import cross_fade, splice
from animatica.synthesis import example_walk

from ..support.clips import max_joint_distance

WALK = example_walk()
PEAK = joint_accelerations(WALK).max()
OUT_OF_STEP = [(WALK, 0, 60), (WALK, 113, 173)]  # the cut goes from one leg's step to the other's


def closed_loop(turns):
    return loops.close_loop(WALK[:70], GROUND, turns)


def test_a_cross_fade_is_the_old_clip_at_its_ends_and_the_new_one_between():
    old, new = WALK[:60], WALK[17:77]
    faded = cross_fade(old, new, 20, 20)
    assert max_joint_distance(faded[20:40], new[20:40]) < 1e-6
    assert max_joint_distance(faded[:1], old[:1]) < 0.01
    assert max_joint_distance(faded[-1:], old[-1:]) < 0.01


def test_ranges_that_follow_one_another_are_spliced_unchanged():
    assert max_joint_distance(splice([(WALK, 0, 50), (WALK, 50, 120)]), WALK[:120]) < 1e-9


def test_inertialization_hides_a_cut_and_leaves_far_frames_alone():
    hard, blended = splice(OUT_OF_STEP, min_blends=[0]), splice(OUT_OF_STEP)
    assert joint_accelerations(blended).max() < 1.3 * PEAK < joint_accelerations(hard).max() / 3
    assert max_joint_distance(blended[:30], hard[:30]) < 1e-9
    assert max_joint_distance(blended[90:], hard[90:]) < 1e-9


def test_kept_frames_move_the_blend_after_the_cut():
    blended = splice(OUT_OF_STEP, keep_frames=60)
    assert max_joint_distance(blended[:60], WALK[:60]) < 1e-9
    assert joint_accelerations(blended).max() < 2 * PEAK


def test_a_range_that_does_not_travel_keeps_its_own_position():
    blended = splice(OUT_OF_STEP, travels=False, turns=False)
    assert max_joint_distance(blended[-20:], WALK[153:173]) < 1e-9


def test_a_closed_loop_ends_in_its_first_pose_and_repeats_smoothly():
    loop = closed_loop(turns=False)
    assert loops.period(loop) == 69
    assert np.abs(loop.rotations[-1] - loop.rotations[0]).max() < 1e-9
    assert joint_accelerations(loops.repeated(loop, 69, -69, 140)).max() < 1.3 * PEAK


@pytest.mark.parametrize(("start", "stop"), [(-100, 200), (80, 150), (-90, -10)])
def test_repeating_a_loop_accumulates_its_turn_and_its_climb(start, stop):
    loop = closed_loop(turns=True)
    loop = loop.replace(root_positions=loop.root_positions + np.linspace(0, 0.5, 70)[:, None] * Y)
    now, later = (loops.repeated(loop, 69, start + n, stop + n, accumulate=True) for n in (0, 69))
    yaw = quat.mul(loop.rotations[-1, 0], quat.inv(loop.rotations[0, 0]))
    expected = quat.rotate(yaw, now.positions() - loop.root_positions[0]) + loop.root_positions[-1]
    assert quat.angle(yaw) > 0.1
    assert np.abs(later.positions() - expected).max() < 1e-6


def test_matching_a_loops_ends_changes_only_its_last_second():
    matched = loops.match_loop_ends(WALK[:67], GROUND, turns=False)
    assert np.abs(matched.rotations[-1] - matched.rotations[0]).max() < 1e-9
    assert max_joint_distance(matched[:37], WALK[:37]) < 1e-9


def test_the_acceleration_limit_smooths_a_pop_and_nothing_else():
    rotations = WALK.rotations.copy()
    rotations[90, 6] = quat.mul(quat.about(Y, 0.6), rotations[90, 6])
    popped = WALK.replace(rotations=rotations)
    smoothed = limit_acceleration(popped, 1.1 * PEAK)
    assert joint_accelerations(smoothed).max() <= 1.1 * PEAK < joint_accelerations(popped).max()
    assert max_joint_distance(smoothed[:78], WALK[:78]) < 1e-9
    assert max_joint_distance(smoothed[103:], WALK[103:]) < 1e-9
