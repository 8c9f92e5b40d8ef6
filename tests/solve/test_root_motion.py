"""Root motion taken out of a clip, against travel and turning that were put in."""

import numpy as np
import pytest

from animatica.motion import quat
from animatica.motion.arrays import X, Y, smoothstep, unit
from animatica.motion.loops import is_closed
from animatica.solve.root_motion import ground_path, heading_change, in_place, with_root_joint

from .walks import TIME, WALK, moved


def with_root_rotations(rotations):
    return WALK.replace(rotations=np.concatenate([rotations[:, None], WALK.rotations[:, 1:]], 1))


@pytest.mark.parametrize("clip", [WALK, moved([3.0, 0.5, -2.0]), WALK[:2], WALK[:1]])
def test_adding_the_path_back_to_a_clip_in_place_restores_it(clip):
    path = ground_path(clip)
    assert not path[:, 1].any()
    assert np.allclose(moved(path - path[0], in_place(clip)).positions(), clip.positions())


def test_a_clip_in_place_stays_at_its_start_and_keeps_its_poses_and_its_height():
    walk = moved([3.0, 0.0, -2.0])
    still = in_place(walk)
    assert np.ptp(walk.root_positions[:, 2]) > 6
    assert np.abs(still.root_positions - walk.root_positions[0]).max() < 0.05
    assert np.array_equal(still.root_positions[:, 1], walk.root_positions[:, 1])
    assert np.array_equal(still.rotations, walk.rotations)


def test_the_path_has_the_travel_and_not_the_sway():
    travel, sway = np.outer(TIME, [0.5, 0, 1.2]), np.outer(0.03 * np.sin(4 * np.pi * TIME), X)
    path = ground_path(WALK.replace(root_positions=travel + sway + Y))
    assert np.abs(path - travel)[15:-15].max() < 0.002


def test_the_heading_counts_on_past_a_full_turn():
    spinning = with_root_rotations(quat.about(Y, 1.0 - 2.5 * TIME))
    assert np.allclose(heading_change(spinning), -2.5 * TIME)


def test_a_slightly_crooked_somersault_is_not_taken_for_a_turn():
    somersault = quat.about(unit(X + 0.03 * Y), 2 * np.pi * TIME / TIME[-1])
    assert np.abs(heading_change(with_root_rotations(somersault))).max() < 0.15


def swaying_cycle(travel, facing=0.0):
    """Two seconds of one pose, whose root travels evenly, sways 3 cm and swings by 6°."""
    phase = np.linspace(0, 1, 61)
    wave = np.sin(2 * np.pi * phase + 1)
    root = np.outer(phase, travel) + np.outer(0.03 * wave, X) + [2, 1, -1]
    rotations = np.repeat(WALK.rotations[:1], 61, axis=0)
    rotations[:, 0] = quat.about(Y, facing + 0.1 * wave)
    return WALK[:61].replace(rotations=rotations, root_positions=root)


def test_a_straight_cycle_has_a_straight_path_and_no_turn_even_without_its_flag():
    cycle = swaying_cycle([0, 0, 2.4])
    assert is_closed(cycle)
    assert not is_closed(WALK[:34])
    assert np.allclose(ground_path(cycle), np.linspace([2, 0, -1], [2, 0, 1.4], 61))
    assert not heading_change(cycle).any()
    assert np.allclose(*in_place(cycle).positions()[[0, -1]])


def test_a_cycle_on_the_spot_is_left_alone():
    cycle = swaying_cycle([0, 0, 0])
    assert np.allclose(in_place(cycle).root_positions, cycle.root_positions, rtol=0, atol=1e-12)


def test_a_lunge_or_a_spin_that_ends_in_its_first_pose_keeps_its_own_root_motion():
    cycle = swaying_cycle([0, 0, 0])
    lunge = np.outer(smoothstep(np.linspace(-1, 2, 61)), [0, 0, 2.0])
    assert ground_path(cycle.replace(root_positions=lunge + Y))[10, 2] < 0.1
    rotations = cycle.rotations.copy()
    rotations[:, 0] = quat.about(Y, np.linspace(0, 2 * np.pi, 61))
    assert np.isclose(heading_change(cycle.replace(rotations=rotations))[-1], 2 * np.pi)


def test_a_root_joint_moves_on_the_floor_under_the_same_world_motion():
    rooted = with_root_joint(WALK)
    assert rooted.skeleton.names[0] == "root"
    assert np.allclose(rooted.skeleton.rest_positions, [[0, 0, 0], *WALK.skeleton.rest_positions])
    assert np.allclose(rooted.positions()[:, 1:], WALK.positions())
    assert not rooted.root_positions[:, 1].any()
    assert np.abs(rooted.translations[:, 1, ::2]).max() < 0.05
    assert with_root_joint(rooted).skeleton.names[0] == "root_"


@pytest.mark.parametrize(("facing", "expected"), [(0.05, 0.0), (1.5, 1.5)])
def test_the_root_joint_of_a_straight_cycle_faces_the_bodys_way(facing, expected):
    rooted = with_root_joint(swaying_cycle([0, 0, 2.4], facing))
    assert np.allclose(rooted.rotations[:, 0], quat.about(Y, expected), atol=1e-3)
