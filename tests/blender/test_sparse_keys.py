"""Sparse keys keep every joint within the tolerance of the dense bake, as Blender plays both."""

import re

import bpy
import numpy as np
import pytest

from animatica import AnimaticaError, read
from animatica.blender import bake
from animatica.motion.resample import resample

from ..support import baked, characters, rigs, slow
from ..support.baked import farthest, heads


def dense_and_sparse(rig, take, tolerance=0.005, **options):
    """Bakes both. Returns their actions and their joints' positions, at every 0.15 of a frame."""
    frames, actions, positions = np.arange(1, len(take), 0.15), [], []
    for each in (None, tolerance):
        if rig.animation_data:
            rig.animation_data.action = None
        actions.append(bake(take, rig, start=1, tolerance=each, **options))
        positions.append(heads(rig, frames, take.skeleton.names))
    return actions, positions


@pytest.fixture
def figure(scene):
    return characters.character()


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY", "AXIS_ANGLE"])
@pytest.mark.parametrize("travel", ["hips", slow("object")])
def test_no_joint_leaves_the_tolerance_between_frames(figure, mode, travel):
    for bone in figure.pose.bones:
        bone.rotation_mode = mode
    (dense, sparse), positions = dense_and_sparse(figure, baked.fitted_to(figure), travel=travel)
    assert 1 < farthest(*positions) <= 5
    assert baked.key_count(sparse) < baked.key_count(dense) / 3
    assert f"Kept {baked.key_count(sparse):,} of" in sparse["animatica_notes"]


@pytest.mark.slow
def test_the_tolerance_is_in_the_worlds_metres(figure, scene):
    figure.scale, scene.unit_settings.scale_length = (50, 50, 50), 0.04
    bpy.context.view_layer.update()
    _, positions = dense_and_sparse(figure, baked.fitted_to(figure), 0.002)
    assert 1 < farthest(*positions) <= 2


@pytest.mark.slow
def test_planted_feet_stay_planted_under_a_wide_tolerance(figure):
    take = baked.fitted_to(figure, seconds=3)
    _, (dense, sparse) = dense_and_sparse(figure, take, 0.03)
    assert farthest(dense, sparse) > 15
    for toe in map(take.skeleton.index, ("Toe.L", "Toe.R")):
        planted = baked.stances(dense[:, toe], limit=5e-4, shortest=40)
        assert planted
        # A stance's first and last frame are left out: the foot may land or lift on them.
        assert max(farthest(dense[s, toe][7:-7], sparse[s, toe][7:-7]) for s in planted) <= 2.5


def test_keys_are_smooth_on_shared_whole_frames_and_a_still_channel_has_one(figure):
    (dense, sparse), _ = dense_and_sparse(figure, baked.fitted_to(figure))
    frames_by_bone, still = {}, 0
    for old, new in zip(rigs.curves(dense), rigs.curves(sparse), strict=True):
        frames = tuple(point.co.x for point in new.keyframe_points)
        if np.ptp([point.co.y for point in old.keyframe_points]) < 1e-6:
            still += 1
            assert len(frames) == 1
        elif len(frames) > 1:
            assert frames_by_bone.setdefault(new.data_path.split('"')[1], frames) == frames
    assert still
    assert all(frame % 1 == 0 for frames in frames_by_bone.values() for frame in frames)
    points = [point for curve in rigs.curves(sparse) for point in curve.keyframe_points]
    assert np.mean([point.interpolation == "BEZIER" for point in points]) > 0.9
    assert np.mean([point.select_control_point for point in points]) < 0.1


@pytest.mark.slow
def test_a_foots_controls_are_keyed_where_it_lands_and_lifts(figure):
    take = baked.fitted_to(figure, seconds=3)
    action = bake(take, figure, start=0, tolerance=0.02)
    curve = next(c for c in rigs.curves(action) if "Foot.L" in c.data_path)
    keys = np.array([point.co.x for point in curve.keyframe_points])
    toe = take.positions()[:, take.skeleton.index("Toe.L")]
    lifts = [stance.stop - 1 for stance in baked.stances(toe, limit=0.003)]
    assert lifts
    assert all(np.abs(keys - frame).min() <= 2 for frame in lifts)


def test_the_old_motion_plays_on_around_a_sparse_take(scene):
    rig = rigs.animate(characters.character(), frames=(1, 30, 70, 110))
    take, outside = baked.fitted_to(rig), [*range(1, 20), *range(81, 111)]
    before = heads(rig, outside, take.skeleton.names)
    bake(take, rig, start=20, tolerance=0.005)
    assert farthest(heads(rig, outside, take.skeleton.names), before) < 0.1
    assert farthest(heads(rig, range(20, 80), take.skeleton.names), take.positions()) < 5.1


@pytest.mark.parametrize("frames", [1, 2, 3])
def test_a_take_of_a_few_frames_is_keyed(figure, frames):
    take = baked.fitted_to(figure)[:frames]
    bake(take, figure, start=1, tolerance=0.005)
    shown = heads(figure, range(1, frames + 1), take.skeleton.names)
    assert farthest(shown, take.positions()) < 5.1


@pytest.mark.parametrize("limbs", ["ik-legs", slow("fk"), slow("ik")])
def test_rigify_keeps_its_pose_with_sparse_keys_whichever_way_it_is_switched(rigify, limbs):
    rig = rigify("basic_human")
    take = baked.fitted_to(rig, seconds=1.5)
    (dense, sparse), positions = dense_and_sparse(rig, take, limbs=limbs)
    assert farthest(*positions) <= 5
    assert baked.key_count(sparse) < baked.key_count(dense) / 3
    assert [len(curve.keyframe_points) for curve in baked.switch_curves(sparse)] == [1] * 4
    as_keyed = heads(rig, range(1, 46), take.skeleton.names)
    baked.flip_switches(sparse)
    moved = farthest(heads(rig, range(1, 46), take.skeleton.names), as_keyed)
    stated = re.search(r"now moves them by up to ([\d.]+) mm", sparse["animatica_notes"])[1]
    assert float(stated) == pytest.approx(moved, abs=0.1)
    assert moved < 10


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cmu_12_01_walk", "cmu_05_03_dance"])
def test_mocap_on_a_mixamo_character_keeps_a_third_of_its_keys(data, name):
    rig = rigs.open_file(data / "characters/mixamo_skinned.fbx")
    bpy.context.scene.render.fps = 30
    take = baked.fitted_to(rig, resample(read(data / f"bvh/{name}.bvh"), 30))
    (dense, sparse), positions = dense_and_sparse(rig, take)
    assert farthest(*positions) <= 5
    assert baked.key_count(sparse) < baked.key_count(dense) / 3


@pytest.mark.slow
@pytest.mark.parametrize("tolerance", [0, 5, -0.1, float("nan"), float("inf"), "5 mm", True])
def test_a_tolerance_that_is_no_distance_is_refused(figure, tolerance):
    with pytest.raises(AnimaticaError, match="tolerance must be metres"):
        bake(baked.fitted_to(figure), figure, tolerance=tolerance)
    assert not bpy.data.actions
