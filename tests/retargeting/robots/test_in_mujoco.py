"""Humanoids onto robots, judged in MuJoCo against each robot's own model."""

import numpy as np
import pytest

from animatica import read, retarget, write
from animatica.body.humanoid import Humanoid
from animatica.motion import quat
from animatica.motion.arrays import X, Z
from animatica.synthesis import example_walk

from ...support.humanoid_robots import BUILDS, Build, write_robot
from ...support.poses import about, mirrored, on_all_fours, posed, standing_on
from ...support.robot import ROBOTS, MujocoRobot, rated_speeds

pytestmark = pytest.mark.extras

G1, T1, H1 = ROBOTS


def played(clip, target, judge, folder, **options):
    """The `qpos` of a clip on a target as its CSV has it, and what MuJoCo makes of that."""
    write(retarget(clip, target, **options), folder / "a.csv")
    qpos = np.loadtxt(folder / "a.csv", delimiter=",")
    return qpos, judge.play(qpos)


def assert_feasible(clip, target, path, labels, folder, degrees=10):
    judge, roles = MujocoRobot(path, labels), Humanoid.of(clip).roles
    qpos, result = played(clip, target, judge, folder)
    assert result.overlaps.max() < 0.01
    assert result.depths.max() < 0.015
    assert judge.beyond_limits(qpos) == 0
    assert (
        np.abs(np.diff(qpos[:, 7:], axis=0)) * clip.fps <= rated_speeds(path, judge.model)
    ).all()
    heights, speeds = result.contacts(clip, roles)
    assert np.mean(np.abs(heights) < 0.01) >= 0.99
    assert np.mean(speeds < 0.1) >= 0.99
    assert result.limb_errors(clip, roles).mean() < degrees


@pytest.mark.parametrize("robot", ROBOTS)
@pytest.mark.parametrize(
    "name",
    [
        "bvh/bandai_kick.bvh",
        "bvh/brekel_kinect.bvh",
        "bvh/inches_jump_roll.bvh",
        "kimodo/soma30_pick_up.npz",
        pytest.param("bvh/cmu_05_03_dance.bvh", marks=pytest.mark.slow),
        pytest.param("bvh/lafan1_fall_and_get_up.bvh", marks=pytest.mark.slow),
    ],
)
def test_real_clips_on_real_robots(data, tmp_path, robot, name):
    assert_feasible(read(data / name), data / robot, data / robot, ROBOTS[robot], tmp_path)


@pytest.mark.parametrize("name", ["bvh/cmu_12_01_walk.bvh", "kimodo/g1_carry_box.npz"])
def test_the_built_in_g1_is_feasible_in_unitrees_model(data, tmp_path, name):
    assert_feasible(read(data / name), "g1", data / G1, ROBOTS[G1], tmp_path, degrees=4)


@pytest.mark.parametrize("name", ["cmu_12_01_walk", "cmu_05_03_dance", "bandai_kick"])
def test_the_built_in_g1s_soles_stay_out_of_the_floor(data, tmp_path, name):
    judge = MujocoRobot(data / G1, ROBOTS[G1])
    result = played(read(data / f"bvh/{name}.bvh"), "g1", judge, tmp_path)[1]
    assert result.soles[..., 1].min() > -0.01


@pytest.mark.parametrize("build", BUILDS)
def test_a_walk_on_robots_of_any_build(tmp_path, build):
    labels = write_robot(path := tmp_path / "a.xml", BUILDS[build])
    assert_feasible(example_walk(seconds=2), path, path, labels, tmp_path, degrees=5)


def test_the_flip_at_30_fps_starts_without_a_pop(data, tmp_path):
    write(read(data / "bvh/cmu_85_02_flip_daz.bvh"), tmp_path / "a.csv", fps=30)
    qpos = np.loadtxt(tmp_path / "a.csv", delimiter=",")
    limbs = MujocoRobot(data / G1, ROBOTS[G1]).play(qpos[:4]).limbs
    assert np.linalg.norm(np.diff(limbs, axis=0), axis=-1).max() < 0.03


HANDS_IN_THE_CHEST = posed(mirrored(UpperArm=about(Z, -85), LowerArm=about([0, 0.6, 0.8], -125)))
CROSSED_FEET = standing_on(posed(mirrored(UpperLeg=about(Z, -5), Foot=about(Z, 5))), "LeftFoot")


@pytest.mark.parametrize("clip", [HANDS_IN_THE_CHEST, CROSSED_FEET], ids=["hands", "feet"])
def test_shapes_are_moved_apart_unless_collisions_are_off(tmp_path, clip):
    judge = MujocoRobot(path := tmp_path / "a.xml", write_robot(path, Build()))
    assert played(clip, path, judge, tmp_path, collisions=0)[1].overlaps.max() > 0.02
    result = played(clip, path, judge, tmp_path)[1]
    assert result.overlaps.max() < 0.005
    assert np.abs(result.soles[..., 1].min(axis=2)).max() < 0.003
    codes = [[note.code for note in retarget(clip, path, collisions=c).notes] for c in (0, 1)]
    assert "robot_self_collision" in codes[0]
    assert "robot_self_collision" not in codes[1]
    assert "shapes_moved_apart" in codes[1]


def test_hands_and_knees_come_down_to_the_floor_and_not_through_it(tmp_path):
    judge = MujocoRobot(path := tmp_path / "a.xml", write_robot(path, Build()))
    result = played(on_all_fours(), path, judge, tmp_path)[1]
    assert result.depths.max() < 0.005
    assert result.limbs[:, ::2, 2, 1].max() < 0.11  # the wrists, with the hands' spheres below
    assert result.limbs[:, 1::2, 1, 1].max() < 0.09  # the knees


def test_a_robot_with_long_arms_puts_its_knees_down_too(data, tmp_path):
    judge = MujocoRobot(data / T1, ROBOTS[T1])
    knees = played(on_all_fours(), data / T1, judge, tmp_path)[1].limbs[:, 1::2, 1, 1]
    assert knees.max() < 0.14  # with only its hands on the floor, they would be at 18 cm


def test_footholds_give_way_so_that_a_very_slow_robot_stays_out_of_the_floor(data, tmp_path):
    clip, judge = read(data / "bvh/inches_jump_roll.bvh"), MujocoRobot(data / T1, ROBOTS[T1])
    qpos, result = played(clip, data / T1, judge, tmp_path, max_hinge_speed=1)
    assert np.abs(np.diff(qpos[:, 7:], axis=0)).max() * clip.fps <= 1
    assert result.depths.max() < 0.015


def test_flat_feet_that_overlap_are_put_side_by_side_and_not_on_each_other(tmp_path):
    judge = MujocoRobot(path := tmp_path / "a.xml", write_robot(path, Build()))
    pose = mirrored(UpperLeg=about(Z, -7), Foot=about(Z, 7))
    result = played(standing_on(posed(pose), "LeftFoot"), path, judge, tmp_path)[1]
    assert result.overlaps.max() < 0.005
    assert np.abs(result.soles[..., 1].min(axis=2)).max() < 0.002


def test_a_hip_that_starts_with_its_twist_does_not_flip_as_the_body_folds(data):
    clip = read(data / "bvh/lafan1_fall_and_get_up.bvh")[2400:2560]
    worst = [n for n in retarget(clip, data / H1).notes if n.code == "robot_limb_missed"]
    assert all(note.figures["worst_deg"] < 60 for note in worst)


def test_a_long_rigid_foot_clears_the_floor_in_a_low_hop(data, tmp_path):
    clip = read(data / "bvh/cmu_jumping_jacks_hipknee.bvh")
    soles = played(clip, data / T1, MujocoRobot(data / T1, ROBOTS[T1]), tmp_path)[1].soles
    # The source's foot is 6 cm up, on legs that are 1.6 times as long.
    assert soles[103:106, 0, :, 1].min() > 0.017


def test_the_trunk_gives_way_where_the_hips_can_bend_no_farther(data, tmp_path):
    pose = {"Hips": about(X, 70)} | mirrored(
        UpperLeg=about(X, -130), LowerLeg=about(X, 75), Foot=about(X, -15)
    )
    clip, judge = standing_on(posed(pose), "LeftFoot"), MujocoRobot(data / T1, ROBOTS[T1])
    errors = played(clip, data / T1, judge, tmp_path)[1].limb_errors(clip, Humanoid.of(clip).roles)
    assert errors[:, 1::2].max() < 10  # with the trunk as it is, the thighs would be 28° off


def test_a_head_and_a_hand_turn_as_the_sources_do(tmp_path):
    write_robot(tmp_path / "a.xml", Build(neck="zy", arms_out=True))
    turns = {"Head": quat.mul(about([0, 1, 0], 30), about(X, 20)), "LeftHand": about(X, 40)}
    moved = retarget(posed(turns), tmp_path / "a.xml")
    roles = Humanoid.of(moved).roles
    rotations = moved.world([roles["head"], roles["leftHand"]])[1]
    assert (
        np.degrees(quat.angle(quat.mul(rotations, quat.inv(np.array([*turns.values()]))))).max() < 2
    )
