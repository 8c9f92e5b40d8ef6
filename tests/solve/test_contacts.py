"""Detected foot contacts, against the frames on which the example walk's feet really are still."""

import numpy as np
import pytest

from animatica.body.actor import Actor
from animatica.motion import space
from animatica.motion.arrays import smoothstep
from animatica.solve.contacts import detect_contacts, split_drifting_stances, stances
from animatica.synthesis import example_walk

from .walks import IS_STILL, IS_SWINGING, LEGS, TIME, WALK, foot_speeds, moved, raised, skating


@pytest.mark.parametrize(("fps", "scale"), [(30, 1), (24, 1), (120, 1), (30, 100)])
def test_a_still_foot_is_down_and_a_swinging_one_is_not(fps, scale):
    clip = space.transformed(example_walk(fps), scale=scale)
    speeds = foot_speeds(clip).min(axis=2) / scale
    still, swinging = speeds < 0.01, speeds > 1.0
    down = detect_contacts(clip, Actor.of(clip).legs).down
    assert min(still.mean(), swinging.mean()) > 0.25
    assert down[still].all()
    assert not down[swinging].any()
    assert down.any(axis=1).all()  # a walk has no flight phase


def test_a_joint_is_planted_only_while_it_is_slow():
    contacts, speeds = detect_contacts(WALK, LEGS).by_joint(), foot_speeds(WALK)
    names = ["LeftFoot", "LeftToes", "RightFoot", "RightToes"]
    assert list(contacts) == names
    for name, speed in zip(names, speeds.reshape(-1, 4).T, strict=True):
        assert contacts[name][speed < 0.01].all()
        assert speed[contacts[name]].max() < 0.35


@pytest.mark.parametrize("factor", [0.5, 0.6, 0.7, 0.8, 1.25, 1.5])
def test_a_sliding_foot_is_down_while_it_would_have_been_still(factor):
    clip = skating(factor)
    down = detect_contacts(clip, LEGS).down
    assert foot_speeds(clip)[IS_STILL].min() > 0.15
    assert down[IS_STILL].mean() > 0.95
    assert not down[IS_SWINGING].any()


@pytest.mark.parametrize("factor", [0.6, 0.7, 1.0, 1.5])
def test_the_stance_foot_bears_weight_whether_or_not_it_slides(factor):
    bearing = detect_contacts(skating(factor), LEGS).weight_bearing
    assert bearing[IS_STILL].mean() > 0.95
    assert not bearing[IS_SWINGING].any()


def test_noise_does_not_break_stances_up():
    noisy = moved(np.random.default_rng(0).normal(0, 0.002, (len(WALK), 3)))
    down = detect_contacts(noisy, LEGS).down
    assert down[IS_STILL].all()
    assert len(stances(down)) == len(stances(detect_contacts(WALK, LEGS).down))


def test_feet_are_down_on_a_platform_too():
    down = detect_contacts(raised(0.4 * smoothstep((TIME - 3) / 0.3)), LEGS).down
    on_platform = (TIME > 4) & (TIME < 5.5)
    assert down[on_platform][IS_STILL[on_platform]].all()
    assert not down[on_platform][IS_SWINGING[on_platform]].any()


def test_no_foot_is_down_during_a_jump():
    heights = np.maximum(0.5 - 9.81 / 2 * (TIME - 3) ** 2, 0.0)
    assert not detect_contacts(raised(heights), LEGS).down[heights > 0.1].any()


@pytest.mark.parametrize("frames", [1, 2])
def test_a_clip_of_a_frame_or_two_stands_on_its_lower_foot(frames):
    assert IS_STILL[10].tolist() == [True, False]
    assert detect_contacts(WALK[10 : 10 + frames], LEGS).down[:, 0].all()


def test_a_drifting_stance_is_split_into_stances_that_stay_within_the_limit():
    positions = np.linspace(0, 1, 100)[:, None, None]
    down = split_drifting_stances(np.ones((100, 1), bool), positions, limit=0.2, half_step=3)
    assert down.mean() > 0.6
    assert max(np.ptp(positions[start:stop]) for _, start, stop in stances(down)) < 0.2
