"""Mirrored clips, against joint positions that are reflected and swapped by name."""

import re

import numpy as np
import pytest

from animatica import Clip, Skeleton, read
from animatica.errors import AnimaticaError
from animatica.motion import quat, space
from animatica.motion.arrays import Y, cross, dot, length, unit
from animatica.retargeting.mirroring import mirror
from animatica.synthesis.walk import example_walk

from ..support.clips import random_motion_on
from ..support.people import resized, scrambled, with_extra_joints

WALK = example_walk(seconds=2)
OTHER = {"Left": "Right", "Right": "Left", "_L": "_R", "_R": "_L"}


def reflected(clip):
    """World positions (T, J, 3) with x negated, and each joint in its namesake's place."""
    names = [re.sub(r"_\d+$", "", name) for name in clip.skeleton.names]
    others = [re.sub("Left|Right|_[LR]$", lambda side: OTHER[side[0]], name) for name in names]
    return clip.positions()[:, [names.index(name) for name in others]] * [-1, 1, 1]


def assert_comes_back(clip):
    twice = mirror(mirror(clip))
    assert np.abs(twice.positions() - clip.positions()).max() < 1e-5
    assert quat.angle(quat.mul(twice.rotations, quat.inv(clip.rotations))).max() < 1e-4


def test_bones_with_no_role_and_bones_that_slide_are_mirrored_with_or_without_names():
    rows = [("Tail", "Hips", (0, 0, -0.2))]
    for side, x in (("Left", 1), ("Right", -1)):
        rows += [(f"{side}Twist", f"{side}LowerArm", (0.1 * x, 0, 0))]
        rows += [(f"{side}Ear", "Head", (0.07 * x, 0.1, 0))]
    clip = with_extra_joints(WALK, rows)
    slides = np.random.default_rng(0).normal(0, 0.01, (len(clip), len(clip.skeleton), 3))
    clip = clip.replace(translations=clip.local_offsets() + slides)
    assert np.allclose(mirror(clip).positions(), reflected(clip), atol=1e-6)
    assert np.allclose(mirror(scrambled(clip)).positions(), reflected(clip), atol=1e-6)
    assert_comes_back(clip)


def test_flags_change_sides():
    flags = {"LeftFoot": np.arange(len(WALK)) < 9}
    mirrored = mirror(WALK.replace(contacts=flags, missing=flags, resting={"LeftHand"}, loop=True))
    assert list(mirrored.contacts) == list(mirrored.missing) == ["RightFoot"]
    assert (mirrored.resting, mirrored.loop) == ({"RightHand"}, True)


def test_a_rig_that_rests_elsewhere_is_mirrored_in_its_own_plane():
    def placed(clip):
        return space.shifted(space.transformed(clip, quat.about(Y, 0.7)), np.array([2.0, 0, 1]))

    assert np.allclose(mirror(placed(WALK)).positions(), placed(mirror(WALK)).positions())


def test_feet_stay_on_the_ground_when_one_leg_is_longer():
    crouched = WALK.rotations.copy()
    for side in ("Left", "Right"):
        knee = WALK.skeleton.index(f"{side}LowerLeg")
        crouched[:, knee] = quat.mul(crouched[:, knee], quat.about([1, 0, 0], 0.5))
    clip = WALK.replace(skeleton=resized(WALK.skeleton, {"LeftFoot": 1.04}), rotations=crouched)
    feet = [clip.skeleton.index(name) for name in ("LeftToes", "RightToes")]
    assert length(mirror(clip).positions() - reflected(clip))[:, feet].max() < 0.004  # of 17 mm
    assert_comes_back(clip)


def test_a_joint_with_no_counterpart_keeps_its_motion_and_is_named():
    clip = with_extra_joints(WALK, [("Sword", "RightHand", (0, 0, 0.4))])
    clip = random_motion_on(clip.skeleton, 0)
    mirrored = mirror(clip)
    assert [(note.code, note.joints) for note in mirrored.notes] == [("not_mirrored", ("Sword",))]
    assert np.allclose(np.abs(dot(mirrored.rotations[:, -1], clip.rotations[:, -1])), 1)


def test_a_body_with_no_symmetry_is_refused():
    offsets = [[0, 0, 0], [1, 0, 0.2], [0, 1, 0.7], [-0.3, 0.4, 1], [0.8, 0.3, -1.5]]
    with pytest.raises(AnimaticaError, match="cannot be mirrored"):
        mirror(Clip.at_rest(Skeleton("abcde", [-1, 0, 1, 0, 3], offsets)))


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [
        ("bvh/lafan1_fall_and_get_up.bvh", 1e-4),
        ("bvh/bandai_kick.bvh", 1e-4),
        ("characters/mixamo_xbot_3_actions.glb", 1e-4),
        ("characters/fox.glb", 1e-4),
        ("bvh/cmu_12_01_walk.bvh", 0.025),  # its two sides differ by that much
    ],
)
def test_real_rigs(data, name, tolerance):
    clip = read(data / name)[:300]
    has_side = [bool(re.search("Left|Right|_[LR]$|Head", n)) for n in clip.skeleton.names]
    assert length(mirror(clip).positions() - reflected(clip))[:, has_side].max() < tolerance
    assert_comes_back(clip)


def test_knees_keep_their_hinge_on_a_rig_whose_zero_pose_is_no_pose(data):
    clip = read(data / "bvh/lafan1_fall_and_get_up.bvh")[:300]
    leg = [clip.skeleton.index(name) for name in ("LeftUpLeg", "LeftLeg", "LeftFoot")]

    def hinge(each):
        positions, rotations = each.world(leg)
        bones = np.diff(positions, axis=1)
        return unit(quat.rotate(quat.inv(rotations[:, 0]), cross(bones[:, 0], bones[:, 1])).sum(0))

    assert dot(hinge(mirror(clip)), hinge(clip)) > 0.99
