"""Root motion taken out of a clip, against travel and turning that were put in."""

import numpy as np
import pytest

from animatica.motion import quat
from animatica.motion.arrays import X, Y, unit
from animatica.solve.root_motion import ground_path, heading_change, in_place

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
