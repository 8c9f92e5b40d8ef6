"""The whole-body solver by itself, judged by scipy and by forward kinematics."""

import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from animatica import Clip, Skeleton
from animatica.motion import quat
from animatica.motion.arrays import Z
from animatica.solve.whole_body import spline
from animatica.solve.whole_body.freedoms import Freedom, ball_joint, limb_hinge, root_shift
from animatica.solve.whole_body.levels import EVERY_FRAME, Level
from animatica.solve.whole_body.solver import solve
from animatica.solve.whole_body.tasks import OrientationTask, PositionTask, RayTask

ARM = Skeleton(
    ["base", "shoulder", "elbow", "hand", "tail"],
    [-1, 0, 1, 2, 0],
    [(0, 1, 0), (0.2, 0, 0), (0.3, 0, 0), (0.3, 0, 0), (0, 0, -0.3)],
)
SMOOTH, PER_FRAME = Level(0.1, 12, 1e-5), Level(None, 12, 1e-7)


def arm(frames, bend=0.8, fps=30):
    rotations = quat.identity(frames, len(ARM))
    rotations[:, 2] = quat.about(Z, bend * np.ones(frames))
    return Clip(ARM, rotations, np.tile(ARM.offsets[0], (frames, 1)), fps)


def joints(clip):
    return [*ball_joint(1, 0.3, 0.1), limb_hinge(clip, [1, 2, 3], Z, 0.3, 0.1)]


def on_frames(clip, frames, weight=100.0):
    return np.isin(np.arange(len(clip)), frames) * weight


@pytest.mark.parametrize("seed", range(4))
def test_one_frame_has_the_least_squares_solution(seed):
    clip, rng = arm(1), np.random.default_rng(seed)
    goal = clip.positions(3) + rng.normal(0, 0.05, 3)

    def posed(x):
        rotations = clip.rotations.copy()
        rotations[0, 1] = Rotation.from_rotvec(x[:3]).as_quat()
        rotations[0, 2] = Rotation.from_rotvec((0.8 + x[3]) * Z).as_quat()
        return clip.replace(rotations=rotations)

    best = least_squares(
        lambda x: np.r_[0.3 * x, 2 * (posed(x).positions(3) - goal)[0]], np.zeros(4)
    )
    solved = solve(clip, joints(clip), [PositionTask(3, goal, np.array([2.0]))], PER_FRAME)
    assert np.abs(solved.positions() - posed(best.x).positions()).max() < 1e-3


def test_a_joint_comes_onto_its_pixels_ray_and_is_free_along_it():
    clip, camera = arm(1), np.array([0.0, 1.0, 3.0])
    ray = clip.positions(3) + np.array([-0.1, 0.05, 0]) - camera
    ray /= np.linalg.norm(ray)
    task = RayTask(3, camera, ray, np.array([100.0]))
    hand = solve(clip, joints(clip), [task], PER_FRAME).positions(3)
    assert np.linalg.norm(np.cross(hand - camera, ray)) < 1e-3
    assert hand[0, 2] < -0.05  # turning the shoulder costs less than bending the elbow that far


@pytest.mark.parametrize("span", [1, 4])
def test_the_banded_solution_is_the_dense_one(span):
    rng, segments, size = np.random.default_rng(span), 7, 3
    jacobians = rng.normal(size=(segments * span, 2, size))
    normals, gradients = jacobians.swapaxes(1, 2) @ jacobians, rng.normal(size=(segments * span, 3))
    bands = spline.smoothness_bands(segments + 2, np.array([0.3, 1, 2]), np.array([0.5, 1, 3]))
    pull, weights = rng.normal(size=(segments + 2, size)), spline.basis(span)
    step = spline.fit_step(normals, gradients, bands, pull, weights)
    to_frames = spline.evaluate(np.eye(segments + 2), weights)
    left = np.einsum("tij,tj->ti", normals, to_frames @ step) - gradients
    assert np.abs(to_frames.T @ left + spline.band_product(bands, step) - pull).max() < 1e-9


def test_a_correction_is_smooth_and_begins_before_its_cause():
    clip = arm(121)
    goals = clip.positions(3) + np.array([-0.05, 0.1, 0.1])
    solved = solve(clip, joints(clip), [PositionTask(3, goals, on_frames(clip, [60]))], SMOOTH)
    moved = np.linalg.norm(solved.positions(3) - clip.positions(3), axis=1)
    assert np.abs(solved.positions(3) - goals)[60].max() < 1e-3
    assert 0.05 < moved[55] < moved[60]
    assert moved[[0, 20, 100, 120]].max() < 1e-3
    assert np.abs(np.diff(moved, 2)).max() * 30**2 < 12


def test_the_guesss_own_sharp_move_stays_sharp():
    clip = arm(60, np.where(np.arange(60) < 30, 0.4, 1.4))
    raised = OrientationTask(1, np.tile(quat.about(Z, 0.5), (60, 1)), np.full(60, 10.0))
    solved = solve(clip, joints(clip), [raised], SMOOTH)
    assert np.array_equal(solved.rotations[:, 2], clip.rotations[:, 2])
    assert quat.twist(solved.rotations[:, 1], Z) == pytest.approx(0.5, abs=0.01)


def test_what_no_task_needs_is_unchanged():
    clip = arm(30)
    freedoms = [*joints(clip), *ball_joint(4, 0.3, 0.1)]
    met = PositionTask(3, clip.positions(3), np.ones(30))
    assert solve(clip, freedoms, [met], SMOOTH) is clip
    solved = solve(clip, freedoms, [PositionTask(3, met.positions * 0.9, met.weights)], SMOOTH)
    assert np.array_equal(solved.rotations[:, [0, 3, 4]], clip.rotations[:, [0, 3, 4]])


def test_a_goal_out_of_reach_gives_a_straight_steady_arm():
    clip = arm(60)
    goals = np.array([0.2, 1, 1.2]) + np.outer(np.linspace(0, 0.1, 60), (1, 0, 0))
    solved = solve(clip, joints(clip), [PositionTask(3, goals, np.full(60, 20.0))], SMOOTH)
    assert np.linalg.norm(solved.positions(3) - goals, axis=1).max() < 0.62
    assert quat.twist(solved.rotations[:, 2], Z).min() > -1e-9
    assert np.abs(np.diff(solved.positions(), 2, axis=0)).max() * 30**2 < 3


def test_a_hinge_stops_at_its_limit_and_the_others_make_up_for_it():
    clip = arm(20, 0.0)
    freedoms = [Freedom(1, Z, 0.1, 0.1, -0.2, 0.2), Freedom(2, Z, 0.3, 0.1)]
    turned = OrientationTask(3, np.tile(quat.about(Z, 1.0), (20, 1)), np.full(20, 10.0))
    angles = quat.twist(solve(clip, freedoms, [turned], SMOOTH).rotations[:, 1:3], Z)
    assert angles[:, 0].max() <= 0.2 + 1e-12
    assert angles.sum(axis=1) == pytest.approx(1.0, abs=0.01)


@pytest.mark.parametrize("fps", [30, 120])
def test_a_long_clip_has_no_seam_between_its_windows(fps):
    clip = arm(80 * fps, fps=fps)
    goals = clip.positions(3) + 0.05 * np.sin(np.arange(len(clip)) / fps)[:, None]
    task = PositionTask(3, goals, np.full(len(clip), 20.0))
    freedoms = joints(clip) + root_shift(1.0, 1.0, 0.1)
    solved = solve(clip, freedoms, [task], Level(0.1, 4, 1e-4, sample_time=1 / 30))
    assert np.abs(solved.positions(3) - goals)[:-4].max() < 1e-3
    assert np.abs(np.diff(solved.positions(), 2, axis=0))[fps:-fps].max() * fps**2 < 0.1


def test_a_slow_change_at_a_high_rate_crosses_a_window_as_it_does_within_one():
    def moved(frames, goal_frame):
        clip = arm(frames, fps=240)
        task = PositionTask(3, clip.positions(3) * 0.95, on_frames(clip, [goal_frame]))
        solved = solve(clip, joints(clip), [task], Level(EVERY_FRAME, 2, 0.0))
        return solved.positions(3)[goal_frame - 100 : goal_frame + 100]

    assert np.abs(moved(900, 350) - moved(900, 480)).max() < 1e-4
