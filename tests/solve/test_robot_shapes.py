"""Distances between a robot's shapes against MuJoCo's, and the room that speed limits leave."""

import numpy as np
import pytest

from animatica import Clip
from animatica.formats.robots.named import named_robot
from animatica.motion.filters import rate_limited
from animatica.solve.robots.collisions import collisions_of
from animatica.solve.robots.hinges import room_at_speed
from animatica.solve.whole_body.banded import solve_banded
from animatica.solve.whole_body.poses import Poses

from ..support.humanoid_robots import Build, write_robot
from ..support.robot import MujocoRobot


@pytest.mark.extras
@pytest.mark.parametrize("kind", ["capsule", "cylinder", "box", "ellipsoid", "mesh"])
def test_overlaps_are_as_deep_as_in_mujoco_and_never_shallower(tmp_path, kind):
    labels = write_robot(tmp_path / "a.xml", Build(limb_shape=kind))
    robot, frames = named_robot(tmp_path / "a.xml"), 300
    angles = np.random.default_rng(0).uniform(*robot.limits.T, (frames, len(robot.hinges)))
    qpos = np.hstack([np.tile([0, 0, 5, 1, 0, 0, 0], (frames, 1)), angles])
    expected = MujocoRobot(tmp_path / "a.xml", labels).play(qpos).overlaps

    clip = Clip(robot.rig, robot.rotations(angles), np.zeros((frames, 3)), 30)
    collisions, depths = collisions_of(robot), np.zeros(frames)
    gaps = collisions.gaps(Poses(clip, collisions.joints), 0.0)
    np.maximum.at(depths, gaps.frames, -gaps.distances)
    shallow = expected < 0.03  # MuJoCo's own depths are rough beyond that
    assert (expected[shallow] > 0.005).sum() > 10
    assert (depths - expected)[shallow].min() > -0.001
    assert (depths - expected)[shallow].max() < 0.004


def test_no_change_within_the_room_breaks_a_speed_limit():
    rng, steps = np.random.default_rng(0), np.array([0.1, 0.5, 2.0])
    angles = rate_limited(rng.normal(size=(200, 3)), steps)
    low, high = room_at_speed(angles, steps)
    changed = angles + np.where(rng.random(angles.shape) < 0.5, low, high)
    assert np.abs(np.diff(changed, axis=0)).max(axis=0) == pytest.approx(steps)


@pytest.mark.parametrize(("count", "size"), [(3, 1), (4, 5), (37, 16), (64, 3), (9, 20)])
def test_a_banded_system_is_solved_as_a_dense_one_is(count, size):
    rng, rows = np.random.default_rng(count), np.zeros((count + 2, size, 3 * size + 1))
    dense, right = np.eye((count + 2) * size), rng.normal(size=(count, size))
    for k in range(count - 2):
        part = rng.normal(size=(3 * size, 3 * size))
        dense[k * size : (k + 3) * size, k * size : (k + 3) * size] += part @ part.T
    for k in range(count):
        rows[k] = np.column_stack([dense[k * size :, k * size :][:size, : 3 * size], right[k]])
    expected = np.linalg.solve(dense[: count * size, : count * size], right.ravel())
    assert np.allclose(solve_banded(rows).ravel(), expected)
