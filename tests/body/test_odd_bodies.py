"""The roles of bodies with short limbs, and the bodies that have too many legs to have any."""

from itertools import product

import numpy as np
import pytest

from animatica import Clip, Skeleton
from animatica.body.humanoid import Humanoid, NotHumanoid
from animatica.body.humanoid.virtual_joints import completed
from animatica.body.standard.figure import FIGURE
from animatica.motion import quat, space

from ..support import people, toys

LEG_SHAPES = {
    "arched": [(0.1, 0.3), (0.3, 0.5), (0.55, 0.3), (0.65, 0)],
    "three joints": [(0.1, 0.4), (0.35, 0.4), (0.45, 0.08)],
    "straight down": [(0.12, 0.8), (0.12, 0.42), (0.12, 0.05)],
    "laid out flat": [(0.1, 0), (0.35, 0), (0.6, 0), (0.7, 0)],
    "two bones": [(0.1, 0.3), (0.4, 0.45)],
    "one bone": [(0.1, 0.3)],
}


def dressed(skeleton, rows):
    """The skeleton with more joints, and meaningless names."""
    return people.scrambled(people.with_extra_joints(Clip.at_rest(skeleton), rows)).skeleton


def strand(name, parent, first, step, count):
    names = [f"{name}.{n}" for n in range(count)]
    return list(zip(names, [parent, *names], [first] + [step] * count, strict=False))


@pytest.mark.parametrize(("arms", "legs"), list(product(toys.ARMS, toys.LEGS)))
def test_short_limbs_are_found_with_no_names(arms, legs):
    skeleton, roles = toys.toy(arms, legs)
    assert Humanoid.with_any_limbs(skeleton).roles == roles
    assert completed(skeleton).role_names == {role: f"j{joint}" for role, joint in roles.items()}


def test_one_peg_leg():
    skeleton, roles = toys.toy("whole", "whole", right_leg="one bone")
    assert Humanoid.with_any_limbs(skeleton).roles == roles


def test_names_tell_the_sides_of_a_figure_that_has_no_front():
    skeleton, roles = toys.toy()
    turned = space.transformed(Clip.at_rest(skeleton), quat.about([0, 1, 0], np.pi)).skeleton
    named = Skeleton(roles, turned.parents, turned.offsets)
    assert Humanoid.with_any_limbs(named).roles == roles
    assert np.cos(completed(named).facing) == pytest.approx(-1)


def test_ears_and_a_tail_are_no_short_limbs():
    skeleton, roles = toys.toy()
    rows = strand("tail", "j0", (0, 0, -0.1), (0, -0.1, -0.1), 3)
    for x in (1, -1):
        rows += strand(f"ear{x}", "j1", (0.1 * x, 0.3, 0), (0, 0.1, 0), 2)
    assert Humanoid.with_any_limbs(dressed(skeleton, rows)).roles == roles


def test_a_role_map_corrects_short_limbs_and_can_shorten_whole_ones():
    skeleton, _ = toys.toy()
    assert "head" not in completed(skeleton.with_roles({"head": ""})).roles
    person = completed(FIGURE.with_roles({"leftLowerArm": ""}))
    assert person.virtual == {person.roles["leftLowerArm"]}


@pytest.mark.parametrize("floor", [0, -5])
def test_a_leg_with_no_mesh_reaches_the_floor_unless_that_is_far_away(floor):
    skeleton, _ = toys.toy(mesh=False)
    assert completed(skeleton, floor).leg_length == pytest.approx(0.8 if floor else 0.67, abs=0.01)


@pytest.mark.parametrize("names", [("Arm", "Leg"), ("a", "b")])
@pytest.mark.parametrize("pairs", [3, 4])
@pytest.mark.parametrize("shape", LEG_SHAPES)
def test_six_or_more_legs_make_no_humanoid(shape, pairs, names):
    for torso in (False, True):
        with pytest.raises(NotHumanoid, match="six or more legs"):
            Humanoid.of(toys.bug(pairs, LEG_SHAPES[shape], names, torso))


def test_a_block_animal_stands_on_four_legs():
    with pytest.raises(NotHumanoid, match="four legs"):
        completed(toys.bug(2, LEG_SHAPES["one bone"]))


@pytest.mark.parametrize(("flare", "up"), [(0.0, "y"), (0.08, "y"), (0.0, "z")])
def test_a_biped_stays_one_with_four_arms_wings_and_cloth_down_to_the_floor(flare, up):
    rows = strand("tail", "Hips", (0, 0, -0.1), (0, -0.18, -0.15), 6)
    for n, angle in enumerate(np.arange(8) * np.pi / 4 + np.pi / 8):
        out = np.array([np.cos(angle), 0, np.sin(angle)])
        rows += strand(f"skirt{n}", "Hips", 0.2 * out, flare * out - (0, 0.155, 0), 7)
    for x in (1, -1):
        rows += strand(f"cape{x}", "Chest", (0.1 * x, 0.15, -0.15), (0, -0.2, -0.03), 8)
        rows += strand(f"wing{x}", "Chest", (0.05 * x, 0.1, -0.15), (0.1 * x, 0.05, -0.05), 4)
        rows += strand(f"arm{x}", "Spine", (0.17 * x, 0.1, 0), (0.25 * x, 0, 0), 3)
    rest = Clip.at_rest(dressed(FIGURE, rows))
    roles = Humanoid.of(space.transformed(rest, space.upright_rotation(up))).roles
    assert roles["leftFoot"] == FIGURE.index("LeftFoot")
