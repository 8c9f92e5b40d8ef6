"""One case for each stage of retargeting, which goes wrong if that stage is left out.

The cases need no data files, and judge only the positions and rotations of joints.
"""

from dataclasses import replace

import numpy as np

from animatica import Skeleton, retarget
from animatica.body.standard.figure import FIGURE
from animatica.body.standard.smplx import SHAPE
from animatica.motion import quat
from animatica.motion.arrays import X, Y, Z
from animatica.synthesis import example_walk

from ..support import people
from ..support.poses import (
    SIDES,
    about,
    bone,
    both_sides,
    degrees_between,
    mirrored,
    posed,
    positions,
    standing_on,
)

WALK = example_walk(seconds=3)
FEET = [[side + "Foot", side + "Toes"] for side in SIDES]


def palms(clip):
    """The points (T, 2, 3) 7 cm beyond the wrists."""
    wrists, rotations = clip.world([clip.skeleton.index(side + "Hand") for side in SIDES])
    return wrists + quat.rotate(rotations, 0.07 * np.array([X, -X]))


def test_travel_is_in_proportion_to_the_legs():
    moved = retarget(WALK, people.resized(FIGURE, both_sides(LowerLeg=0.7, Foot=0.7)))
    before, after = (np.ptp(clip.root_positions[:, 2]) for clip in (WALK, moved))
    assert abs(after / before - 0.7) < 0.05


def test_planted_feet_do_not_skate_on_other_proportions():
    moved = retarget(WALK, people.resized(FIGURE, both_sides(LowerLeg=1.3, Foot=0.6)))
    planted = people.planted(positions(WALK, FEET), WALK.fps)
    assert planted.any()
    assert people.speeds(positions(moved, FEET), WALK.fps)[planted].mean() < 0.05


def test_an_amass_body_stands_on_the_floor_of_its_own_shape():
    lowered = people.resized(FIGURE, {"Head": 1.1}).shifted(-0.1 * Y)
    moved = retarget(posed({}), replace(lowered, smpl_shape=SHAPE))
    assert np.abs(moved.positions() - lowered.rest_positions).max() < 0.03


def test_a_tilted_pelvis_is_levelled_so_that_wide_hips_keep_straight_knees():
    # The right hip is the lower one, and its leg is spread just enough to stand on the floor.
    spread = np.degrees(np.arccos(1 - 0.18 * np.sin(np.radians(5)) / 0.84))
    pose = {
        "Hips": about(Z, 5),
        "LeftUpperLeg": about(Z, -5),
        "RightUpperLeg": about(Z, -5 - spread),
        "RightFoot": about(Z, spread),
    }
    clip = standing_on(posed(pose), "LeftFoot")
    moved = retarget(clip, people.resized(FIGURE, both_sides(UpperLeg=2.2)))
    thigh = bone(moved, "RightUpperLeg", "RightLowerLeg")
    assert degrees_between(thigh, bone(moved, "RightLowerLeg", "RightFoot")).max() < 15


def test_toes_bend_up_on_tiptoe_instead_of_entering_the_floor():
    clip = standing_on(posed(both_sides(Foot=about(X, np.linspace(0, 40, 30)))), "LeftToes")
    tips = [(side + "Tip", side + "Toes", (0, 0, 0.07)) for side in SIDES]
    moved = retarget(clip, people.with_extra_joints(clip, tips).skeleton)
    assert positions(moved, ["LeftTip", "RightTip"])[..., 1].min() > 0.005


def test_longer_thighs_kneel_on_the_floor_and_not_in_it():
    # It stands for a second, kneels down, and swings its feet in the air.
    frames = np.arange(90)
    bend = np.clip((frames - 30) / 15, 0, 1) * (135 + 15 * np.sin(frames / 2))
    clip = posed(both_sides(LowerLeg=about(X, bend)), frames=90)
    lowest = positions(clip, ["LeftLowerLeg", "LeftFoot", "LeftToes"])[..., 1] - [0.05, 0.08, 0.025]
    clip = clip.replace(root_positions=clip.root_positions - lowest.min(axis=1)[:, None] * Y)
    moved = retarget(clip, people.resized(FIGURE, both_sides(LowerLeg=1.3, Foot=0.7)))
    assert positions(moved, ["LeftLowerLeg", "RightLowerLeg"])[60:, :, 1].min() > 0.0


def touching_the_floor():
    """Bent over on straight legs, with the arms hanging down and the palms on the floor."""
    hanging, flat = quat.mul(about(X, -134), about(Z, -90)), quat.mul(about(Z, 90), about(Y, -90))
    pose = {"Hips": about(X, 134)} | mirrored(UpperLeg=about(X, -134), UpperArm=hanging, Hand=flat)
    return standing_on(posed(pose), "LeftFoot")


def test_the_trunk_leans_so_that_shorter_arms_reach_the_floor():
    clip = touching_the_floor()
    moved = retarget(clip, people.resized(FIGURE, both_sides(LowerArm=0.87, Hand=0.87)))
    assert np.abs(palms(moved) - palms(clip))[..., 1].max() < 0.035


def test_much_longer_arms_bend_to_keep_the_hands_above_the_floor():
    target = people.resized(FIGURE, both_sides(LowerArm=1.6, Hand=1.6))
    assert palms(retarget(touching_the_floor(), target))[..., 1].min() > -0.01


def test_hands_that_meet_at_arms_length_come_nearer_to_broad_shoulders():
    clip = posed(mirrored(UpperArm=about(Y, -105)))
    moved = retarget(clip, people.resized(FIGURE, both_sides(UpperArm=2.5)))
    before, after = (
        np.linalg.norm(bone(c, "LeftHand", "RightHand"), axis=1) for c in (clip, moved)
    )
    assert np.abs(after - before).max() < 0.015


def test_a_limb_points_where_the_sources_does_when_its_bone_is_stretched_sideways():
    clip = posed({})
    offsets = clip.local_offsets()
    offsets[:, FIGURE.index("LeftHand"), 2] += 0.1
    clip = clip.replace(translations=offsets)
    moved = retarget(clip, people.resized(FIGURE, {"Head": 1.1}))
    forearms = [bone(c, "LeftLowerArm", "LeftHand") for c in (clip, moved)]
    assert degrees_between(*forearms).max() < 1


def test_a_twist_bone_beside_the_forearm_follows_it():
    clip = posed({"LeftLowerArm": about(Y, -70)})
    beside = [("LeftLowerArm_twist", "LeftUpperArm", FIGURE.offsets[FIGURE.index("LeftLowerArm")])]
    moved = retarget(clip, people.with_extra_joints(clip, beside).skeleton)
    twist_bone = quat.rotate(moved.world()[1][:, -1], X)
    assert degrees_between(twist_bone, bone(moved, "LeftLowerArm", "LeftHand")).max() < 1


def test_a_twist_bone_halfway_down_the_upper_arm_takes_half_of_its_twist():
    clip = posed({"LeftUpperArm": about(X, 60)})
    moved = retarget(
        clip, people.with_extra_joints(clip, [("Roll", "LeftUpperArm", (0.145, 0, 0))]).skeleton
    )
    assert np.abs(np.degrees(quat.twist(moved.world()[1][:, -1], X)) - 30).max() < 1


def test_a_joint_with_no_role_copies_the_sources_joint_of_that_name():
    tail = [("Tail", "Hips", (0, 0, -0.1)), ("TailTip", "Tail", (0, 0, -0.2))]
    skeleton = people.with_extra_joints(WALK, tail).skeleton
    clip = posed({"Tail": about(Y, 40)}, skeleton=skeleton)
    moved = retarget(clip, people.resized(skeleton, {"Head": 1.1}))
    assert degrees_between(*(bone(c, "Tail", "TailTip") for c in (clip, moved))).max() < 1


def test_a_source_with_arbitrary_twist_is_read_by_its_joint_positions():
    # The spine is twisted one way and back, which moves no joint by much.
    clip = posed({"Spine": about(Y, 100), "Chest": about(Y, -100)})
    moved = retarget(clip, people.resized(FIGURE, {"Head": 1.1}))
    assert np.degrees(quat.angle(moved.rotations[:, FIGURE.index("Spine")])).max() < 10


def test_a_cycle_still_loops():
    # The hands clap soon after the first frame, so their correction has to begin before the last.
    swing = 65 + 40 * np.cos(np.linspace(0, 2 * np.pi, 21) - 1)
    clip = posed(mirrored(UpperArm=about(Y, -swing)), 21)
    moved = retarget(clip, people.resized(FIGURE, both_sides(UpperArm=2.5))).positions()
    assert np.abs(moved[-1] - moved[0]).max() < 0.002


def quadruped(upper=0.25, lower=0.25):
    """A four-legged skeleton with a tail and a head, whose legs' bones drop by these lengths."""
    rows = [("Pelvis", None, (0, upper + lower, 0)), ("Chest", "Pelvis", (0, 0, 0.6))]
    rows += [("Head", "Chest", (0, 0.15, 0.25)), ("Tail", "Pelvis", (0, 0, -0.3))]
    for parent in ("Pelvis", "Chest"):
        for side, x in zip(SIDES, (0.12, -0.12), strict=True):
            hip, knee, paw = (parent + side + part for part in ("Hip", "Knee", "Paw"))
            rows += [(hip, parent, (x, 0, 0)), (knee, hip, (0, -upper, 0.1))]
            rows += [(paw, knee, (0, -lower, -0.1))]
    names = [name for name, _, _ in rows]
    parents = [names.index(parent) if parent else -1 for _, parent, _ in rows]
    return Skeleton(names, parents, [offset for _, _, offset in rows])


def test_a_quadrupeds_paws_stay_planted_on_other_proportions():
    # It crouches over its paws.
    skeleton, bend = quadruped(), np.linspace(0, 25, 40)
    legs = [name.removesuffix("Paw") for name in skeleton.names if name.endswith("Paw")]
    pose = {leg + "Hip": about(X, -bend) for leg in legs}
    pose |= {leg + "Knee": about(X, 2 * bend) for leg in legs}
    clip = standing_on(posed(pose, 40, skeleton), "PelvisLeftPaw")
    paws = positions(retarget(clip, quadruped(0.5, 0.2)), [leg + "Paw" for leg in legs])
    assert np.ptp(paws, axis=0).max() < 0.01


def test_a_quadruped_on_a_floor_root_goes_onto_one_without():
    target = quadruped()
    parents, offsets = [-1, *np.add(target.parents, 1)], [(0, 0, 0), *target.offsets]
    clip = posed(
        {"Tail": about(Y, 30)}, skeleton=Skeleton(["Root", *target.names], parents, offsets)
    )
    assert np.abs(retarget(clip, target).positions() - positions(clip, target.names)).max() < 0.01
