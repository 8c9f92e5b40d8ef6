"""Any humanoid onto the G1, judged in MuJoCo."""

import numpy as np
import pytest

from animatica import Clip, read, retarget, write
from animatica.body.humanoid import Humanoid
from animatica.body.standard.figure import FIGURE
from animatica.motion import quat
from animatica.motion.arrays import X, Y, Z

from ..support import people
from ..support.robot import Robot

pytestmark = pytest.mark.extras


@pytest.fixture(scope="module")
def robot(data):
    return Robot(data)


@pytest.mark.parametrize("name", ["cmu_12_01_walk", "cmu_05_03_dance", "bandai_kick"])
def test_within_limits_and_on_the_floor(data, robot, tmp_path, name):
    clip, path = read(data / f"bvh/{name}.bvh"), tmp_path / "a.csv"
    write(clip, path)
    assert robot.beyond_limits(path) == 0
    planted = people.planted(people.foot_joints(clip, Humanoid.of(clip).roles), clip.fps)
    soles = robot.play(path)[1]
    heights = soles[1:, ..., 1].min(axis=(2, 3))
    assert np.mean(np.abs(heights[planted.any(axis=2)]) < 0.01) > 0.95
    assert heights.min() > -0.01
    slowest = people.speeds(soles[..., [0, 2]], clip.fps).min(axis=(2, 3))
    assert np.mean(slowest[planted.any(axis=2)] < 0.1) > 0.9


@pytest.mark.parametrize("ankle", [0.04, 0.12])
def test_soles_are_on_the_floor_whatever_the_ankles_height(robot, tmp_path, ankle):
    root = np.tile(FIGURE.offsets[0] + (ankle - 0.08) * Y, (10, 1))
    write(Clip(FIGURE, quat.identity(10, len(FIGURE)), root, 30), tmp_path / "a.csv")
    assert np.abs(robot.play(tmp_path / "a.csv")[1][..., 1]).max() < 0.003


# The roll hinge stops at 129°, so sideways the shoulder has to make half a turn on the way.
@pytest.mark.parametrize(
    ("axis", "degrees"),
    [(Z, 15), (-X, 10), ((Z - X) / 2**0.5, 10)],
    ids=["sideways", "forward", "between"],
)
def test_a_slow_straight_arm_goes_overhead_without_a_jerk(robot, tmp_path, axis, degrees):
    rotations, path = quat.identity(180, len(FIGURE)), tmp_path / "a.csv"
    raising = quat.about(axis, np.radians(170) * (1 - np.cos(np.linspace(0, np.pi, 180))) / 2)
    rotations[:, FIGURE.index("LeftUpperArm")] = quat.mul(raising, quat.about(Z, -np.pi / 2))
    clip = Clip(FIGURE, rotations, np.tile(FIGURE.offsets[0], (180, 1)), 30)
    write(clip, path)
    angles, again = np.loadtxt(path, delimiter=",")[:, 7:], read(path)
    assert robot.beyond_limits(path) == 0
    assert np.abs(np.diff(angles, axis=0)).max() * 30 < 5
    assert np.abs(np.diff(angles, 2, axis=0)).max() * 30**2 < 30
    errors = people.limb_error(clip, Humanoid.of(clip).roles, again, Humanoid.of(again).roles)
    assert errors[:, 0].max() < degrees


def test_a_miss_in_a_cycle_is_named_by_the_clips_own_frame():
    rotations = quat.identity(31, len(FIGURE))
    bending = -np.radians(80) * (1 - np.cos(np.linspace(0, 2 * np.pi, 31))) / 2
    rotations[:, FIGURE.index("LeftLowerLeg")] = quat.about(X, bending)  # the wrong way
    clip = Clip(FIGURE, rotations, np.tile(FIGURE.offsets[0], (31, 1)), 30)
    note = retarget(clip, "g1").notes[-1]
    assert "off at frame 15;" in note
    assert (note.code, note.level, note.frames) == ("robot_limb_missed", "miss", ((15, 16),))
