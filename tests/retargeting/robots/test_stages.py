"""Each stage of retargeting onto a robot, on poses that isolate it."""

import numpy as np
import pytest

from animatica import AnimaticaError, Clip, check, retarget
from animatica.body.humanoid import Humanoid
from animatica.body.robots.g1 import G1_29
from animatica.body.standard import G1
from animatica.body.standard.figure import FIGURE
from animatica.motion import quat
from animatica.motion.arrays import X, Y, Z
from animatica.solve.whole_body.windows import solve_frames
from animatica.synthesis import example_walk

from ...support import people
from ...support.poses import (
    about,
    bone,
    both_sides,
    degrees_between,
    mirrored,
    posed,
    standing_on,
)

SOLE = np.array([(x, -0.025, z) for z in (-0.044, 0.123) for x in (-0.018, 0.018)])
WALK = example_walk(seconds=2)


def hinge_angles(clip):
    """The G1's angles (T, 29) in radians."""
    return G1_29.angles(clip.rotations)


def robot_soles(clip):
    """The undersides of the four corners of the G1's soles (T, 2, 4, 3)."""
    joints = [G1.index(f"{side}_ankle_roll_skel") for side in ("left", "right")]
    ankles, rotations = clip.world(joints)
    return ankles[:, :, None] + quat.rotate(rotations[:, :, None], SOLE) - 0.01 * Y


def squat():
    """Down to where the ankles bend by 70 degrees, which is 20 more than the G1's can."""
    bend = 70 * np.clip(np.arange(60) / 40, 0, 1)
    pose = both_sides(UpperLeg=about(X, -bend), LowerLeg=about(X, 2 * bend), Foot=about(X, -bend))
    return standing_on(posed(pose, 60), "LeftFoot")


def test_the_robot_squats_within_its_limits_on_feet_that_stay_put():
    moved = retarget(squat(), "g1")
    angles, soles = hinge_angles(moved), robot_soles(moved)
    assert np.maximum(G1_29.limits[:, 0] - angles, angles - G1_29.limits[:, 1]).max() < 0
    assert np.ptp(soles[:, :, 2:], axis=0).max() < 0.015


def test_the_robots_soles_never_enter_the_floor():
    # The legs snap straight faster than the robot's can.
    clip = squat()
    order = [0] * 15 + [59] * 15 + [0] * 10 + [20] * 5
    clip = Clip(FIGURE, clip.rotations[order], clip.root_positions[order], 30)
    assert robot_soles(retarget(clip, "g1"))[..., 1].min() > -0.002


def test_the_robots_pelvis_takes_the_bend_that_its_waist_cannot():
    moved = retarget(posed({"Spine": about(X, 30), "Chest": about(X, 30)}), "g1")
    chest_up = quat.rotate(moved.world()[1][:, G1.index("waist_pitch_skel")], Y)
    assert degrees_between(chest_up, quat.rotate(about(X, 60), Y)).max() < 3


def test_the_robots_rigid_soles_lie_flat_under_feet_that_are_nearly_flat():
    clip = standing_on(posed(mirrored(Foot=about(Z, 8))), "LeftFoot")
    assert np.ptp(robot_soles(retarget(clip, "g1"))[..., 1]) < 0.002


@pytest.mark.parametrize("ankle", [0.04, 0.12])
def test_soles_are_on_the_floor_whatever_the_ankles_height(ankle):
    root = np.tile(FIGURE.offsets[0] + (ankle - 0.08) * Y, (10, 1))
    moved = retarget(Clip(FIGURE, quat.identity(10, len(FIGURE)), root, 30), "g1")
    assert np.abs(robot_soles(moved)[..., 1]).max() < 0.003


def test_a_sole_that_is_nearly_flat_along_its_length_lies_flat():
    clip = standing_on(posed(both_sides(Foot=about(X, 6))), "LeftToes")
    assert np.ptp(robot_soles(retarget(clip, "g1"))[..., 1]) < 0.002


def test_a_foot_on_its_toes_stands_on_their_whole_edge():
    tilted = quat.mul(about(Z, 8), about(X, 30))
    soles = robot_soles(retarget(standing_on(posed(mirrored(Foot=tilted)), "LeftToes"), "g1"))
    assert soles[:, :, :2, 1].min() > 0.04
    assert np.ptp(soles[:, :, 2:, 1]) < 0.001


def test_a_captured_foot_that_is_turned_round_does_not_twist_the_robot():
    rotations = WALK.rotations.copy()
    rotations[:, FIGURE.index("LeftFoot")] = about(Y, 170)
    moved, plain = retarget(WALK.replace(rotations=rotations), "g1"), retarget(WALK, "g1")
    knees = [G1.index("left_knee_skel"), G1.index("right_knee_skel")]
    assert np.abs(moved.positions(knees) - plain.positions(knees)).max() < 0.06


def test_the_legs_alone_plant_a_walks_feet_so_that_little_is_left_to_mend(monkeypatch):
    mended = []

    def counting(clip, freedoms, tasks, level, free, progress):
        mended.append(free.sum())
        return solve_frames(clip, freedoms, tasks, level, free, progress)

    monkeypatch.setattr("animatica.retargeting.robots.fitting.solve_frames", counting)
    retarget(example_walk(120, 2), "g1", collisions=0)
    assert sum(mended) < 60  # of 240 frames


def test_a_walk_that_opens_with_a_t_pose_keeps_its_pace():
    rotations = WALK.rotations.copy()
    rotations[0] = quat.IDENTITY
    moved = retarget(WALK.replace(rotations=rotations), "g1")
    steps = np.linalg.norm(np.diff(moved[:4].positions(), axis=0), axis=-1)
    assert steps.max() < 0.12
    assert steps[0, 0] == pytest.approx(steps[1, 0], rel=0.2)
    assert "opening_jump_removed" in [note.code for note in moved.notes]


def test_a_planted_foot_that_wobbles_does_not_scrub():
    wobble = about(Y, 4 * np.sin(np.arange(60) / 3))
    soles = robot_soles(retarget(posed({"LeftFoot": wobble}, 60), "g1"))
    assert np.ptp(soles, axis=0).max() < 0.002


@pytest.mark.parametrize(("given", "speed"), [(None, 20), (50, 20), (6, 6)])
def test_the_robots_hinges_keep_to_their_top_speed(given, speed):
    snap = np.where(np.arange(60) < 30, 0, 130)
    moved = retarget(
        posed({"LeftLowerLeg": about(X, snap)}, 60, fps=120), "g1", max_hinge_speed=given
    )
    assert 0.9 * speed < np.abs(np.diff(hinge_angles(moved)[:, 3])).max() * 120 < speed
    (note,) = (note for note in moved.notes if note.code == "hinges_at_top_speed")
    assert note.joints[0] == "left_knee_skel"


# The roll hinge stops at 129°, so sideways the shoulder has to make half a turn on the way.
@pytest.mark.parametrize(
    ("axis", "degrees"),
    [(Z, 15), (-X, 10), ((Z - X) / 2**0.5, 10)],
    ids=["sideways", "forward", "between"],
)
def test_a_slow_straight_arm_goes_overhead_without_a_jerk(axis, degrees):
    raised = about(axis, 170 * (1 - np.cos(np.linspace(0, np.pi, 180))) / 2)
    clip = posed({"LeftUpperArm": quat.mul(raised, about(Z, -90))}, 180)
    moved = retarget(clip, "g1")
    assert np.abs(np.diff(hinge_angles(moved), axis=0)).max() * 30 < 5
    assert np.abs(np.diff(hinge_angles(moved), 2, axis=0)).max() * 30**2 < 30
    errors = people.limb_error(clip, Humanoid.of(clip).roles, moved, Humanoid.of(moved).roles)
    assert errors[:, 0].max() < degrees


def test_a_miss_in_a_cycle_is_named_by_the_clips_own_frame():
    bending = -80 * (1 - np.cos(np.linspace(0, 2 * np.pi, 31))) / 2
    notes = retarget(posed({"LeftLowerLeg": about(X, bending)}, 31), "g1").notes  # the wrong way
    note = notes[-1]
    assert "off at frame 15;" in note
    assert (note.code, note.level, note.frames) == ("robot_limb_missed", "miss", ((15, 16),))
    assert "left_knee_skel" in next(n for n in notes if n.code == "hinges_at_stops").joints


def test_a_robots_own_motion_changes_only_if_it_cannot_hold_it():
    good = retarget(WALK, "g1")
    assert np.array_equal(retarget(good, "g1").rotations, good.rotations)
    angles = hinge_angles(good)
    angles[20:30, [hinge.name for hinge in G1_29.hinges].index("left_shoulder_roll_joint")] = -0.3
    bad = G1_29.posed(angles, good)
    assert "self_collision" in [defect.kind for defect in check(bad)]
    mended = retarget(bad, "g1")
    assert "self_collision" not in [defect.kind for defect in check(mended)]
    assert np.abs(mended.positions() - bad.positions())[45:].max() < 0.02


def test_styling_reaches_the_robot():
    def gap(part, **options):
        moved = retarget(WALK, "g1", **options)
        return bone(moved, f"right_{part}_skel", f"left_{part}_skel")[:, 0].mean()

    assert gap("ankle_roll", stance_width=0.1) - gap("ankle_roll") == pytest.approx(0.1, abs=0.02)
    assert gap("elbow", arm_spacing=30) - gap("elbow") > 0.08
    assert "robot_limb_missed" not in [n.code for n in retarget(WALK, "g1", arm_spacing=40).notes]


@pytest.mark.parametrize("frames", [1, 2, 3])
def test_the_shortest_clips(frames):
    assert robot_soles(retarget(WALK[:frames], "g1"))[..., 1].min() == pytest.approx(0, abs=0.005)


def test_a_speed_is_only_for_a_robot_and_above_zero():
    assert retarget(WALK, "soma30", max_hinge_speed=5).notes[-1].options == ("max_hinge_speed",)
    with pytest.raises(AnimaticaError, match="above 0, not 0"):
        retarget(WALK, "g1", max_hinge_speed=0)
