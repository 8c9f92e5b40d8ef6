"""Detecting humanoid roles, and overruling them with a role map."""

import numpy as np
import pytest

from animatica import AnimaticaError, Clip, Skeleton, read
from animatica.body.humanoid import Humanoid, NotHumanoid
from animatica.body.humanoid.roles import MAIN_ROLES
from animatica.body.standard.figure import FIGURE
from animatica.motion import quat, space
from animatica.synthesis import example_walk

from ..support import people
from ..support.clips import random_clip

WALK = example_walk(seconds=2)
FIGURE_LABELS = "Hips Head " + " ".join("{}" + part for part in people.PARTS), "Left Right"
WITHOUT_BLENDER = [n for n in people.HUMANOIDS if not n.endswith((".fbx", ".blend", ".usdz"))]


def assert_roles(body, expected):
    found = Humanoid.of(body).roles
    assert {role: found.get(role) for role in expected} == expected


@pytest.mark.parametrize("name", WITHOUT_BLENDER)
def test_roles_are_found_on_real_rigs_with_and_without_names_and_motion(data, name):
    clip = people.read_humanoid(data, name)
    clip = clip.replace(skeleton=clip.skeleton.with_roles({}))  # without any map that it declares
    expected = people.labelled_roles(people.HUMANOIDS[name], clip.skeleton)
    nameless = people.scrambled(clip)
    for body in (clip, clip.skeleton, nameless):
        assert_roles(body, expected)
    if Humanoid.of(clip).stands:
        assert_roles(nameless.skeleton, expected)
    assert Humanoid.of(nameless).roles == Humanoid.of(clip).roles


@pytest.mark.parametrize("name", ["bvh/elephant_quadruped.bvh", "characters/fox.glb"])
def test_a_quadruped_is_no_humanoid_whatever_its_names(data, name):
    with pytest.raises(NotHumanoid, match="four legs"):
        Humanoid.of(read(data / name))


@pytest.mark.parametrize("seed", range(30))
def test_random_trees_are_no_humanoids(seed):
    assert Humanoid.find(random_clip(seed)) is None


@pytest.mark.parametrize("degrees", [90, 180, -37])
def test_sides_follow_the_facing_and_not_the_axes(degrees):
    turned = space.transformed(WALK, quat.about([0, 1, 0], np.radians(degrees)))
    skeleton = people.scrambled(turned).skeleton
    assert_roles(skeleton, people.labelled_roles(FIGURE_LABELS, FIGURE))
    assert np.cos(Humanoid.of(skeleton).facing - np.radians(degrees)) == pytest.approx(1)


def test_a_mirrored_rig_has_its_left_bones_on_the_right():
    mirrored = Skeleton(FIGURE.names, FIGURE.parents, FIGURE.offsets * [-1, 1, 1])
    assert Humanoid.of(mirrored).role_names["leftHand"] == "RightHand"


def test_wings_a_tail_a_skirt_and_a_sword_are_no_limbs():
    def chain(name, parent, first, step, count):
        names = [f"{name}{n}" for n in range(count)]
        return list(zip(names, [parent, *names], [first] + [step] * count, strict=False))

    rows = chain("t", "Hips", (0, 0, -0.1), (0, -0.05, -0.2), 6)
    rows += chain("s", "RightHand", (-0.08, 0, 0), (0, 0, 0.9), 2)
    for x in (1, -1):
        rows += chain(f"w{x}", "Chest", (0.05 * x, 0.1, -0.15), (0.1 * x, 0.05, -0.05), 4)
        rows += chain(f"k{x}", "Hips", (0.15 * x, 0, 0), (0.03 * x, -0.15, 0), 4)
    dressed = people.scrambled(people.with_extra_joints(WALK, rows))
    assert_roles(dressed, people.labelled_roles(FIGURE_LABELS, FIGURE))


def test_fingers_are_told_apart_by_their_positions(data):
    clip = read(data / "kimodo/golden/soma_output.bvh")
    roles = Humanoid.of(people.scrambled(clip)).roles
    names = {
        role: clip.skeleton.names[joint] for role, joint in roles.items() if role not in MAIN_ROLES
    }
    assert len(names) == 30
    assert names["leftThumbMetacarpal"] == "LeftHandThumb1"
    assert names["rightIndexProximal"] == "RightHandIndex2"
    assert names["leftLittleDistal"] == "LeftHandPinky4"


def test_a_role_map_overrules_the_detected_roles():
    roles = Humanoid.of(FIGURE.with_roles({"head": "Neck", "leftToes": ""})).role_names
    assert (roles["head"], "neck" in roles, "leftToes" in roles) == ("Neck", False, False)


@pytest.mark.parametrize(
    ("roles", "cause"),
    [
        ({"tail": "Hips"}, "there is no role 'tail'"),
        ({"head": "Kopf"}, "no joint 'Kopf'"),
        ({"leftFoot": ""}, "'leftFoot' have no joint"),
        ({"leftFoot": "RightToes"}, "does not hang from leftLowerLeg"),
        ({"neck": "Head", "head": "Head"}, "two roles"),
    ],
)
def test_a_role_map_that_makes_no_humanoid_is_refused(roles, cause):
    with pytest.raises(AnimaticaError, match=cause):
        Humanoid.find(Clip.at_rest(FIGURE.with_roles(roles)))
