"""Retargeting between humanoids, and between quadrupeds."""

import numpy as np
import pytest

from animatica import AnimaticaError, Clip, Skeleton, read, retarget
from animatica.body.humanoid import Humanoid
from animatica.body.standard.figure import FIGURE
from animatica.motion import quat, space
from animatica.motion.arrays import X, Y, Z
from animatica.solve.root_motion import in_place
from animatica.synthesis import example_walk

from ..support import people
from ..support.clips import max_joint_distance, random_clip

WALK = example_walk(seconds=4)
LEGS = [f"{side}{part}" for side in ("Left", "Right") for part in ("LowerLeg", "Foot")]


def roles(body):
    return Humanoid.of(body).roles


def posed(skeleton, frames=20, **rotvecs):
    """Standing still, with joints turned by rotation vectors that grow over the clip."""
    vectors = np.array([rotvecs.get(name, (0, 0, 0)) for name in skeleton.names], float)
    rotations = quat.from_rotvec(np.linspace(0, 1, frames)[:, None, None] * vectors)
    return Clip(skeleton, rotations, np.tile(skeleton.offsets[0], (frames, 1)), 30)


def codes(clip):
    return [note.code for note in clip.notes]


def degrees(a, b):
    """The angle between two rotations."""
    return np.degrees(quat.angle(quat.mul(a, quat.inv(b))))


def test_onto_the_same_skeleton_nothing_changes():
    for clip in (WALK, random_clip(3)):
        again = retarget(clip, clip.skeleton)
        assert np.array_equal(again.rotations, clip.rotations)
        assert np.array_equal(again.root_positions, clip.root_positions)


def test_across_rest_poses_every_joint_and_twist_is_kept(data):
    """One body at rest in a T-pose, and in an A-pose with bent elbows and fingers, facing -X."""
    clip = read(data / "bvh/mixamo_walk_in_circle.bvh")[:200]
    rest = {"Hips": quat.about(Y, -np.pi / 2)}
    for side, out in (("Left", 1), ("Right", -1)):
        rest[f"{side}Arm"] = quat.about(Z, -0.8 * out)
        rest[f"{side}ForeArm"] = quat.about(Y, -0.6 * out)
        rest[f"{side}HandIndex2"] = rest[f"{side}HandPinky1"] = quat.about(Z, -0.5 * out)
    truth = people.with_rest_pose(clip, {f"mixamorig7:{name}": turn for name, turn in rest.items()})
    moved = retarget(clip, truth.skeleton)
    (positions, rotations), (true_positions, true_rotations) = moved.world(), truth.world()
    arms = truth.skeleton.below(truth.skeleton.index("mixamorig7:Spine2"))
    assert degrees(rotations, true_rotations)[:, arms].max() < 1.5
    errors = (positions - true_positions)[:, arms]
    assert np.abs(errors - errors[:, :1]).max() < 0.005
    assert max_joint_distance(moved, truth) < 0.05


@pytest.mark.parametrize("name", [name for name in people.HUMANOIDS if name.startswith("bvh")])
def test_hips_and_shoulders_face_as_the_sources_do(data, name):
    def headings(clip):
        joints = roles(clip)
        pairs = [
            [joints["left" + part], joints["right" + part]] for part in ("UpperLeg", "UpperArm")
        ]
        return np.diff(clip.positions(np.array(pairs)), axis=2)[:, :, 0]

    clip = people.read_humanoid(data, name)[:60]
    for source, target in ((clip, FIGURE), (WALK[:30], clip), (WALK[:30], clip.skeleton)):
        moved = retarget(source, target)
        has_arbitrary_twist = "neural" in name and source is clip
        assert ("source_twist_ignored" in codes(moved)) == has_arbitrary_twist
        errors = quat.between(headings(source), headings(moved))
        assert np.degrees(quat.angle(errors)).mean(axis=0).max() < 12


@pytest.mark.parametrize("factor", [0.7, 1.3])
@pytest.mark.parametrize("name", ["cmu_12_01_walk", "mixamo_walk_in_circle"])
def test_other_legs_travel_in_proportion_on_planted_feet(data, name, factor):
    clip = read(data / f"bvh/{name}.bvh")[:500]
    joints = roles(clip)
    longer = [joints[side + part] for side in ("left", "right") for part in ("LowerLeg", "Foot")]
    skeleton = people.resized(clip.skeleton, {clip.skeleton.names[j]: factor for j in longer})
    moved = retarget(clip, skeleton)
    before, after = people.foot_joints(clip, joints), people.foot_joints(moved, joints)
    down = people.planted(before, clip.fps)
    assert (
        people.speeds(after, clip.fps)[down].mean() < people.speeds(before, clip.fps)[down].mean()
    )
    assert people.limb_error(clip, joints, moved, joints).mean() < 3
    travels = [np.linalg.norm(np.ptp(c.root_positions[:, [0, 2]], axis=0)) for c in (clip, moved)]
    assert travels[1] / travels[0] == pytest.approx(factor, rel=0.02)
    feet = [joints["leftFoot"], joints["rightFoot"]]
    # A foot may tilt to clear the floor as it swings, but stands as the source's does.
    turned = degrees(clip.world()[1][:, feet], moved.world()[1][:, feet])[1:]
    assert turned[down.any(axis=2)].mean() < 2


@pytest.mark.parametrize("lift", [0.0, 0.06, -0.04, 1.5])
def test_soles_come_onto_the_floor_from_any_level(lift):
    raised = WALK.replace(root_positions=WALK.root_positions + lift * Y)
    skeleton, joints = people.resized(FIGURE, dict.fromkeys(LEGS, 0.8)), roles(FIGURE)
    feet = people.foot_joints(retarget(raised, skeleton), joints)
    soles = (feet - people.foot_joints(Clip.at_rest(skeleton), joints))[..., 1].min(axis=2)
    assert (
        np.abs(soles[1:][people.planted(people.foot_joints(WALK, joints), 30).any(2)]).max() < 0.002
    )
    assert soles.min() > -0.002


def test_jumps_and_platforms_are_kept(data):
    clip = read(data / "bvh/inches_jump_roll.bvh")
    moved = retarget(clip, "smplx")
    scale = Humanoid.of(moved).leg_length / Humanoid.of(clip).leg_length
    hips = [
        c.positions([roles(c)["leftUpperLeg"], roles(c)["rightUpperLeg"]]) for c in (clip, moved)
    ]
    before, after = (joints[..., 1].mean(axis=1) for joints in hips)
    assert people.foot_joints(moved, roles(moved))[0, ..., 1].min() > 0.7 * scale
    assert np.abs(after - scale * before)[:180].max() < 0.07


def test_an_in_place_cycle_stays_in_place_and_loops(data):
    clip = people.read_humanoid(data, "characters/quaternius/animation_library.gltf")
    moved = retarget(clip, "soma30")
    assert np.abs(moved.positions()[-1] - moved.positions()[0]).max() < 0.003
    assert np.ptp(moved.root_positions, axis=0).max() < 0.1
    assert people.limb_error(clip, roles(clip), moved, roles(moved)).mean() < 2


@pytest.mark.parametrize("joints", [1, 3, 7])
def test_the_spines_bend_is_spread_over_any_number_of_joints(joints):
    names, parents, offsets = ["Hips"], [-1], [FIGURE.offsets[0]]
    for n in range(joints):
        names.append(f"S{n}")
        parents.append(n)
        offsets.append((0, 0.29 / joints, 0))
    for joint in range(3, len(FIGURE)):
        above = FIGURE.names[FIGURE.parents[joint]].replace("Chest", f"S{joints - 1}")
        names, parents = [*names, FIGURE.names[joint]], [*parents, names.index(above)]
        offsets.append(FIGURE.offsets[joint])
    moved = retarget(
        posed(FIGURE, Spine=(0.4, 0, 0), Chest=(0.4, 0, 0)), Skeleton(names, parents, offsets)
    )
    bends = quat.twist(moved.rotations[-1, 1 : joints + 1], X)
    assert bends.sum() == pytest.approx(0.8, abs=1e-3)
    assert bends.max() < 1.3 * 0.8 / joints


def test_a_twisted_wrist_is_shared_with_twist_bones_or_the_forearm():
    clip = posed(FIGURE, LeftHand=(2.0, 0, 0))
    helper = people.with_extra_joints(clip, [("Roll", "LeftLowerArm", (0.125, 0, 0))]).skeleton
    lower, hand = FIGURE.index("LeftLowerArm"), FIGURE.index("LeftHand")
    moved = retarget(clip, helper)
    assert quat.twist(moved.rotations[-1, [lower, -1, hand]], X) == pytest.approx(
        [0, 1, 2], abs=1e-6
    )
    moved = retarget(clip, people.resized(FIGURE, {"LeftHand": 1.1, "RightHand": 1.1}))
    shares = quat.twist(moved.rotations[-1, [lower, hand]], X)
    assert shares.sum() == pytest.approx(2)
    assert shares.max() < 1.25


def test_hands_that_meet_still_meet_on_broad_shoulders():
    arms = {"LeftUpperArm": (0, -1.4, 0), "LeftLowerArm": (0, -1.1, 0)}
    arms |= {name.replace("Left", "Right"): np.negative(turn) for name, turn in arms.items()}
    clip, there_and_back = posed(FIGURE, frames=60, **arms), [*range(60), *range(58, 20, -1)]
    clip = Clip(FIGURE, clip.rotations[there_and_back], clip.root_positions[there_and_back], 30)
    broad = people.resized(FIGURE, {"LeftUpperArm": 2.2, "RightUpperArm": 2.2})
    hands = [FIGURE.index("LeftHand"), FIGURE.index("RightHand")]
    before, after = (
        np.linalg.norm(np.subtract(*c.positions(hands).swapaxes(0, 1)), axis=1)
        for c in (clip, retarget(clip, broad))
    )
    assert before[59] < 0.17
    assert after[59] == pytest.approx(before[59], abs=0.01)
    assert after[0] == pytest.approx(before[0] + 0.336, abs=0.01)


def test_fingers_that_the_source_lacks_are_relaxed():
    moved = retarget(WALK, "soma77")
    for side in ("Left", "Right"):
        hand, tip = (moved.skeleton.index(side + name) for name in ("Hand", "HandIndex4"))
        at, turns = moved.world([hand, tip])
        below_palm = -quat.rotate(quat.inv(turns[:, 0]), at[:, 1] - at[:, 0])[:, 1]
        assert 0.025 < below_palm.min() <= below_palm.max() < 0.07
    assert "Jaw" in moved.resting


def test_fingers_that_the_source_lacks_can_be_left_alone():
    moved = retarget(WALK, "soma77", relax_fingers=False)
    assert {"LeftHandIndex2", "Jaw"} <= moved.resting
    assert not {"LeftHand", "Neck2", "Spine2"} & moved.resting


@pytest.mark.parametrize("name", ["lafan1_fall_and_get_up", "bandai_walk"])
def test_a_rig_with_no_human_rest_pose_works_as_target_and_source(data, name):
    odd = read(data / f"bvh/{name}.bvh")[:300]
    there = retarget(WALK, odd)
    for moved in (there, retarget(WALK, odd.skeleton)):
        assert people.limb_error(WALK, roles(WALK), moved, roles(odd)).mean() < 3
        assert ("target_twist_guessed" in codes(moved)) == (moved is not there)
    # Knees must bend about the axis that they have in the rig's own motion.
    knee = roles(odd)["leftLowerLeg"]
    axis, true_axis = (quat.to_rotvec(c.rotations[:, knee]).mean(axis=0) for c in (there, odd))
    assert np.degrees(quat.angle(quat.between(axis, true_axis))) < 15
    back = retarget(odd, FIGURE)
    up = quat.rotate(back.world()[1][:, [0, FIGURE.index("Head"), FIGURE.index("LeftFoot")]], Y)
    assert np.quantile(up[..., 1], 0.7, axis=0).min() > 0.97


def test_a_quadruped_is_retargeted_only_onto_the_same_topology(data):
    fox = read(data / "characters/fox.glb", action="Walk")
    larger = people.scrambled(space.transformed(fox, quat.about(Y, np.pi / 2), 2.0)).skeleton
    moved = retarget(fox, larger)
    assert np.abs(moved.positions() - 2 * fox.positions()).mean() < 0.03
    assert "the source is no humanoid: it stands on four legs" in moved.notes[-1]
    with pytest.raises(AnimaticaError, match="target is no humanoid: it stands on four legs"):
        retarget(WALK, fox.skeleton)


@pytest.mark.parametrize("target", ["smplx", "g1"])
@pytest.mark.parametrize("clip", [WALK[:1], WALK[:2], WALK[::40], in_place(WALK)], ids=repr)
def test_very_short_and_in_place_clips_are_retargeted(clip, target):
    moved = retarget(clip, target)
    assert (len(moved), moved.fps) == (len(clip), clip.fps)
    assert people.limb_error(clip, roles(clip), moved, roles(moved)).mean() < 6


def test_a_toy_that_lies_down_has_no_joint_under_the_floor_on_a_person(data):
    moved = retarget(read(data / "characters/kaykit_knight.glb", action="Death_B_Pose"), "smplx")
    assert moved.positions()[..., 1].min() > 0
    assert "under_floor" not in codes(moved)


def test_the_loss_of_a_sliding_joint_is_reported():
    clip = people.with_extra_joints(WALK, [("Prop", "LeftHand", (0.1, 0, 0))])
    offsets = clip.local_offsets()
    offsets[:, -1, 0] += np.linspace(0, 0.2, len(clip))
    moved = retarget(clip.replace(translations=offsets), "soma30")
    assert any("'Prop' is off by up to 200.0 mm" in note for note in moved.notes)
