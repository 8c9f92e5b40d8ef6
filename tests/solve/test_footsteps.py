"""Footsteps, against a walk that was made from known ones."""

import numpy as np
import pytest

from animatica import read
from animatica.solve.footsteps import footsteps
from animatica.solve.root_motion import in_place
from animatica.synthesis.walk import example_walk

from ..support.clips import random_clip

WALK = example_walk()
STEP = 16.5  # frames from one heel strike to the next. The left heel lands on frame 0


@pytest.mark.parametrize("clip", [WALK, in_place(WALK)], ids=["travelling", "in place"])
def test_each_step_is_found_once_but_not_a_foot_that_is_down_from_the_start(clip):
    steps = footsteps(clip[5:])
    assert [step.foot for step in steps] == ["right", "left"] * 5
    assert steps[0].joint == "RightFoot"
    assert np.abs([step.frame + 5 - STEP * n for n, step in enumerate(steps, 1)]).max() <= 2


def test_a_clip_that_shows_no_steps_has_none():
    misfit = WALK.replace(skeleton=WALK.skeleton.with_roles({"leftFoot": "Head"}))
    for clip in (WALK[:1], WALK[:2], misfit, random_clip(0, frames=20, joints=2)):
        assert footsteps(clip) == []


@pytest.mark.parametrize("action", ["Walking_A", "Running_A", "Walking_Backwards"])
def test_a_keyed_cycle_has_one_step_for_each_foot_wherever_its_seam_is(data, action):
    cycle = read(data / "characters/kaykit_knight.glb", action=action)
    steps = footsteps(cycle)
    assert sorted(step.foot for step in steps) == ["left", "right"]
    frames = (np.arange(len(cycle)) + steps[0].frame) % (len(cycle) - 1)
    rolled = cycle.replace(
        rotations=cycle.rotations[frames],
        root_positions=cycle.root_positions[frames],
        translations=None if cycle.translations is None else cycle.translations[frames],
    )
    assert [step.frame for step in footsteps(rolled)] == [0, steps[1].frame - steps[0].frame]


def test_an_animals_feet_go_by_their_ankles_names(data):
    steps = footsteps(read(data / "characters/fox.glb", action="Walk"))
    assert len(steps) == len({step.foot for step in steps}) == 4
    assert all(step.foot == step.joint for step in steps)
