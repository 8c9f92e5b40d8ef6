"""The floor's height and the treadmill's velocity, on walks that were moved by known amounts."""

import numpy as np
import pytest

from animatica.body.actor import Actor
from animatica.motion import quat, space
from animatica.motion.arrays import GROUND, Y, smoothstep
from animatica.solve.contacts import detect_contacts
from animatica.solve.floor import rough_treadmill_velocity

from .walks import IS_STILL, IS_SWINGING, LEGS, TIME, WALK, moved, raised, skating

VELOCITY = (WALK.root_positions[-1] - WALK.root_positions[0]) * GROUND / TIME[-1]
ON_THE_SPOT = moved(-np.outer(TIME, VELOCITY))


def stepping_up(height, seconds):
    """The walk, on a platform of this height from so many seconds on."""
    return raised(height * smoothstep((TIME - seconds) / 0.3))


@pytest.mark.parametrize("height", [0.0, 0.03, 0.5, 3.0, -0.04, -1.0])
def test_the_floor_is_under_a_walk_at_any_height(height):
    assert detect_contacts(raised(height), LEGS).floor == pytest.approx(height, abs=0.002)


@pytest.mark.parametrize("scale", [0.1, 100.0])
def test_the_floor_scales_with_the_body(scale):
    clip = space.transformed(raised(0.3), scale=scale)
    floor = detect_contacts(clip, Actor.of(clip).legs).floor
    assert floor / scale == pytest.approx(0.3, abs=0.002)


@pytest.mark.parametrize("floor", [0.0, 1.0])
@pytest.mark.parametrize("seconds", [1.5, 4.5])
def test_a_platform_is_not_the_floor_however_long_the_body_is_on_it(seconds, floor):
    clip = raised(floor, stepping_up(0.4, seconds))
    assert detect_contacts(clip, LEGS).floor == pytest.approx(floor, abs=0.002)


@pytest.mark.parametrize("expected", [0.0, 0.4])
def test_of_two_levels_the_expected_one_is_the_floor(expected):
    floor = detect_contacts(stepping_up(0.4, 3.0), LEGS, expected).floor
    assert floor == pytest.approx(expected, abs=0.002)


def test_an_expected_floor_that_no_foot_stands_on_is_overruled():
    assert detect_contacts(raised(0.1), LEGS, 0.0).floor == pytest.approx(0.1, abs=0.002)


def test_noise_does_not_pull_the_floor_down_to_its_lowest_dip():
    noisy = raised(np.random.default_rng(0).normal(0, 0.004, len(WALK)))
    assert abs(detect_contacts(noisy, LEGS).floor) < 0.003


@pytest.mark.parametrize("heading", [0.0, 2.0])
def test_the_treadmill_runs_back_at_the_velocity_that_was_taken_out(heading):
    rotation = quat.about(Y, heading)
    feet = detect_contacts(space.turned(ON_THE_SPOT, rotation), LEGS)
    assert np.allclose(feet.treadmill, -quat.rotate(rotation, VELOCITY), atol=0.02)
    assert np.array_equal(rough_treadmill_velocity(feet), feet.treadmill)


def test_a_walk_on_the_spot_has_the_floor_and_the_contacts_of_the_travelling_one():
    feet = detect_contacts(ON_THE_SPOT, LEGS)
    assert abs(feet.floor) < 0.002
    assert feet.down[IS_STILL].all()
    assert not feet.down[IS_SWINGING].any()


@pytest.mark.parametrize("clip", [WALK, skating(1.3), skating(0.7), WALK[:1]])
def test_other_motion_has_no_treadmill(clip):
    assert not detect_contacts(clip, LEGS).treadmill.any()
