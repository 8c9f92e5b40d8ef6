"""Shots that join unlike clips of real motion."""

import numpy as np
import pytest

from animatica import Shot, generate, read, retarget
from animatica.motion.resample import resample


@pytest.fixture(scope="module")
def clips(data):
    files = {"walk": "cmu_12_01_walk", "run": "xia_run_angry", "kick": "bandai_kick"}
    return {
        name: retarget(resample(read(data / f"bvh/{file}.bvh"), 30), "soma30")
        for name, file in files.items()
    }


def assert_upright(take):
    assert take.positions()[..., 1].min() > -0.04
    assert take.root_positions[:, 1].min() > 0.7


def test_half_a_stride_shuffles_and_says_so(clips):
    (take,) = generate(clips["walk"][25:41], duration_frames=240, seed=1)
    assert_upright(take)
    assert "whole stride" in take.notes[-1]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_leaving_a_run_does_not_sink_the_body(clips, seed):
    shot = Shot().reference(clips["run"], 45).reference(clips["kick"], 60)
    assert_upright(generate(shot, seed=seed)[0])


def test_a_key_pose_without_a_place_keeps_its_tilt_and_stands_on_the_floor(clips, data):
    stooping = read(data / "kimodo/soma30_pick_up.npz")
    pose = stooping[int(stooping.positions()[:, stooping.skeleton.index("Head"), 1].argmin()) :][:1]
    (take,) = generate(Shot().reference(clips["walk"], 120).key_pose(60, pose, False), seed=1)
    heights = take.positions()[..., 1]
    assert np.abs(heights[60] - pose.positions()[0, :, 1]).max() < 0.12
    assert heights.min() > -0.05


@pytest.mark.parametrize("segment", range(4))
def test_a_redone_segment_joins_its_neighbours(clips, segment):
    shot = Shot().reference(clips["walk"], 60).unconditioned(15).reference(clips["kick"], 60)
    shot = shot.reference(clips["walk"], 60).start((0, 0, 0))
    (take,) = generate(shot, seed=1)
    (again,) = generate(shot.redo(take, segment), seed=2)
    steps = [np.linalg.norm(np.diff(t.root_positions, axis=0), axis=1).max() for t in (take, again)]
    assert steps[1] < 1.5 * steps[0]
    assert not any("key pose" in note for note in again.notes)
