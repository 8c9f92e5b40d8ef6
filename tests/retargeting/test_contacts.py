"""What touches in the source touches on the target, judged by the positions of joints."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from animatica import Skeleton, retarget
from animatica.body.humanoid import Humanoid
from animatica.body.shape.volume import BodyVolume
from animatica.body.standard.figure import FIGURE
from animatica.motion import quat
from animatica.motion.arrays import X, Y, Z
from animatica.motion.body_shape import BodyShape
from animatica.retargeting.floor_notes import floor_notes
from animatica.synthesis import example_walk

from ..support import people
from ..support.poses import about, both_sides, mirrored, on_all_fours, posed, positions, seated

KNEES, HANDS = ["LeftLowerLeg", "RightLowerLeg"], ["LeftHand", "RightHand"]
PROPORTIONS = [
    both_sides(LowerLeg=1.3, Foot=0.7),
    both_sides(LowerLeg=0.7, Foot=1.2),
    both_sides(LowerArm=0.75, Hand=0.75),
    both_sides(LowerArm=1.3, Hand=1.3),
]


@pytest.mark.parametrize("factors", PROPORTIONS, ids=str)
def test_on_all_fours_knees_and_palms_are_on_the_floor(factors):
    moved = retarget(on_all_fours(), people.resized(FIGURE, factors))
    assert positions(moved, KNEES)[..., 1] == pytest.approx(0.052, abs=0.015)
    assert positions(moved, HANDS)[..., 1] == pytest.approx(0.025, abs=0.02)


def test_hands_on_the_floor_stay_where_they_are_as_the_body_rocks():
    # Thighs and arms swing alike, so the body moves over its knees and hands.
    clip, sway = on_all_fours(60), about(X, 15 * np.sin(np.arange(60) / 6))
    rotations, world = clip.rotations.copy(), clip.world()[1]
    for names, sign in ((("UpperLeg", "UpperArm"), 1), (("LowerLeg", "Hand"), -1)):
        for joint in map(FIGURE.index, both_sides(**dict.fromkeys(names))):
            turn = quat.mul(quat.inv(world[:, joint]), sway if sign > 0 else quat.inv(sway))
            rotations[:, joint] = quat.mul(rotations[:, joint], quat.mul(turn, world[:, joint]))
    rocking = clip.replace(rotations=rotations)
    shift = positions(clip, KNEES)[:, 0] - positions(rocking, KNEES)[:, 0]
    rocking = rocking.replace(root_positions=rocking.root_positions + shift)
    target = people.resized(FIGURE, both_sides(LowerLeg=0.8, LowerArm=1.3, Hand=1.3))
    held, loose = (retarget(rocking, target, contacts=firmness) for firmness in (1, 0))
    source, loose, held = (
        np.ptp(positions(c, HANDS + KNEES)[..., 2], axis=0) for c in (rocking, loose, held)
    )
    assert (loose - source).max() > 0.1
    assert (held - source).max() < 0.01


def test_fingers_lie_flat_under_a_hand_that_is_leant_on():
    moved = retarget(on_all_fours(), "soma77")
    assert positions(moved, ["LeftHand", "LeftHandMiddle2", "LeftHandMiddle4"])[..., 1].max() < 0.05


def test_a_body_that_lies_on_its_back_rests_on_the_floor():
    clip = posed({"Hips": about(X, -90)})
    clip = clip.replace(root_positions=np.tile([0, 0.1, 0], (30, 1)))
    moved = retarget(clip, people.resized(FIGURE, both_sides(LowerLeg=1.8, Foot=1.8)))
    assert positions(moved, ["Hips", "Chest"])[..., 1] == pytest.approx(0.1, abs=0.025)


def test_a_seat_stays_still_while_the_feet_dangle():
    clip = seated(80, swing=14)
    clip = clip.replace(root_positions=clip.root_positions + np.outer(range(80), (4e-4, 0, 0)))
    moved = retarget(clip, people.resized(FIGURE, both_sides(LowerLeg=1.1, Foot=1.1)))
    assert np.ptp(moved.root_positions, axis=0).max() < 0.005
    assert positions(moved, ["LeftToes"])[..., 1].min() > 0.1


TOUCHES = {
    "Head": posed({"LeftUpperArm": about(Z, 35), "LeftLowerArm": about(Z, 140)}),
    "LeftUpperLeg": posed({"LeftUpperArm": about(Z, -48), "LeftLowerArm": about(Z, -88)}),
}


@pytest.mark.parametrize("joint", TOUCHES)
@pytest.mark.parametrize("arm", [0.7, 0.85])
def test_a_hand_on_the_head_or_the_hip_is_there_with_other_arms(joint, arm):
    clip, target = TOUCHES[joint], people.resized(FIGURE, both_sides(Hand=arm, UpperArm=1.3))
    touching, loose = (retarget(clip, target, contacts=c, collisions=c) for c in (1, 0))

    def palm(each):
        wrists, rotations = each[-1:].world(FIGURE.index("LeftHand"))
        return (wrists + quat.rotate(rotations, 0.07 * X) - positions(each, [joint])[-1])[0]

    assert np.linalg.norm(palm(loose) - palm(clip)) > 0.05
    assert np.linalg.norm(palm(touching) - palm(clip)) < 0.04


def test_a_hand_that_swings_past_the_thigh_is_not_drawn_to_it():
    walk = example_walk(seconds=3)
    moved = retarget(walk, people.resized(FIGURE, both_sides(UpperArm=2.0)))
    roles = Humanoid.of(FIGURE).roles
    assert people.limb_error(walk, roles, moved, roles)[:, [0, 2]].max() < 1


@pytest.mark.parametrize(("firmness", "share"), [(0, 0), (0.5, 0.5), (1, 1)])
def test_contacts_hold_as_firmly_as_asked(firmness, share):
    clip = posed(mirrored(UpperArm=about(Y, -60), LowerArm=about(Y, -100)))
    target = people.resized(FIGURE, both_sides(UpperArm=2.0))
    gaps = [
        np.abs(np.diff(positions(each, HANDS)[..., 0])).mean()
        for each in (clip, retarget(clip, target, contacts=firmness, collisions=0))
    ]
    assert 1 - (gaps[1] - gaps[0]) / 0.28 == pytest.approx(share, abs=0.3 if firmness % 1 else 0.05)


def test_a_part_that_is_left_under_the_floor_is_noted():
    clip = on_all_fours()
    sunk = clip.replace(root_positions=clip.root_positions - np.outer(np.arange(30) == 9, 0.1 * Y))
    body = BodyVolume(Humanoid.of(FIGURE))
    (note,) = floor_notes(sunk, body)
    assert not floor_notes(clip, body)
    assert (note.code, note.level, note.frames) == ("under_floor", "warning", ((9, 10),))
    assert note.figures["depth_m"] == pytest.approx(0.1, abs=0.025)


def test_hands_that_are_balls_on_their_wrists_meet_as_others_do():
    clip = posed(mirrored(UpperArm=about(Y, -105)))
    cube = 0.04 * np.array(list(product([-1, 1], repeat=3)))
    shape = BodyShape(dict.fromkeys(FIGURE.names, cube), {})
    moved = retarget(clip.replace(skeleton=replace(FIGURE, shape=shape)), "soma30")
    gaps = [np.linalg.norm(np.diff(positions(c, HANDS), axis=1)[0]) for c in (clip, moved)]
    assert gaps[1] == pytest.approx(gaps[0], abs=0.04)


def test_the_noisy_feet_of_a_source_with_no_toes_do_not_waggle_the_targets():
    kept = [joint for joint, name in enumerate(FIGURE.names) if not name.endswith("Toes")]
    parents = [kept.index(FIGURE.parents[joint]) if joint else -1 for joint in kept]
    skeleton = Skeleton([FIGURE.names[joint] for joint in kept], parents, FIGURE.offsets[kept])
    noise = np.random.default_rng(0).normal(0, 6, 40)
    moved = retarget(posed({"LeftFoot": about(Y, noise)}, 40, skeleton), FIGURE)
    assert np.ptp(positions(moved, ["LeftToes"]), axis=0).max() < 0.002
