"""Seated figures and limbs inside the body, on skeletons that have no mesh."""

import numpy as np
import pytest

import animatica
from animatica.body.standard.figure import FIGURE
from animatica.cleanup import repair
from animatica.motion import quat
from animatica.motion.arrays import X, Y, Z
from animatica.motion.blending import blend
from animatica.synthesis import example_walk

from ..support.poses import about, mirrored, posed, positions, seated


@pytest.mark.parametrize("swing", [0, 14])
def test_a_seated_figure_whose_feet_dangle_is_left_alone(swing):
    clip = seated(swing=swing)
    assert positions(clip, ["LeftToes"])[..., 1].min() > 0.1
    assert not repair(clip).before


def test_feet_on_the_rung_of_a_stool_do_not_stand_in_the_air():
    standing, sitting = posed(mirrored(UpperArm=about(Z, -72)), 150), seated(150)
    rotations = sitting.rotations.copy()
    for side in ("Left", "Right"):
        rotations[:, FIGURE.index(side + "UpperLeg")] = about(X, -60)
        rotations[:, FIGURE.index(side + "LowerLeg")] = about(X, 90)
    sitting = sitting.replace(rotations=rotations, root_positions=sitting.root_positions + 0.2 * Y)
    clip = blend(standing, sitting, np.clip((np.arange(150) - 60) / 20, 0, 1))
    assert positions(clip, ["LeftToes"])[-1, 0, 1] > 0.1
    assert "floor_gap" not in {defect.kind for defect in animatica.check(clip)}


def test_an_arm_that_goes_through_the_trunk_is_found_and_taken_out():
    walk, arm = example_walk(seconds=5), FIGURE.index("LeftUpperArm")
    rotations, inwards = walk.rotations.copy(), np.exp(-(((np.arange(len(walk)) - 75) / 25) ** 4))
    rotations[:, arm] = quat.mul(about(Z, -32 * inwards), rotations[:, arm])
    done = repair(walk.replace(rotations=rotations))
    (defect,) = done.before
    assert (defect.kind, defect.detail) == ("limb_inside_body", "inside the trunk")
    assert 45 < defect.start < 75 < defect.end < 105
    assert not done.after
    assert [step.op for step in done.plan.steps] == ["separate_limbs"]
    assert not animatica.check(walk)
