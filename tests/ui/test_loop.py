"""The Loop and Mirror panel, judged by what the viewport shows."""

import math

import bpy
import numpy as np
import pytest

from animatica.ui import jobs

from ..support import viewport

ops = bpy.ops.animatica_ref


@pytest.fixture
def rig(addon):
    """The walking example, 4 m along X and facing that way."""
    ops.add_example()
    bpy.context.object.location.x, bpy.context.object.rotation_euler.z = 4, math.pi / 2
    return bpy.context.object


def shown(rig, frames, names=("Hips", "LeftFoot", "RightFoot")):
    """The bones' heads (T, N, 3), with Y up."""
    return viewport.bone_matrices(rig, frames, list(names))[..., :3, 3]


def round_of(rig):
    first, last = map(round, rig.animation_data.action.frame_range)
    return first, last - first


def test_a_loop_is_a_new_cyclic_action_that_goes_the_rigs_way_at_the_reported_speed(rig):
    walk = rig.animation_data.action
    assert ops.make_loop() == {"FINISHED"}
    action, (first, period) = rig.animation_data.action, round_of(rig)
    assert (action.name, action.use_cyclic, walk.use_fake_user) == ("Walk loop", True, True)
    start, later = shown(rig, [first, first + 3 * period])
    assert start[0, ::2] == pytest.approx([4, 0], abs=0.05)
    assert start[1, 0] > start[2, 0] + 0.3  # the left foot is in front
    stride = (later - start) / 3
    assert np.allclose(stride, [stride[0, 0], 0, 0], atol=1e-3)
    speed = stride[0, 0] * bpy.context.scene.render.fps / period
    assert f"at {speed:.2f} m/s" in jobs.last_report.headline


@pytest.mark.slow
def test_a_loop_takes_the_panels_travel_and_mirror(rig, addon):
    addon.travel, addon.mirror_loop = "in_place", True
    ops.make_loop()
    first, period = round_of(rig)
    assert rig.animation_data.action.name == "Walk mirrored loop"
    poses = shown(rig, range(first, first + period + 1))
    assert np.allclose(poses[0], poses[-1], atol=1e-3)
    assert np.abs(poses[:, 0, ::2] - [4, 0]).max() < 0.05
    assert poses[0, 1, 0] > poses[0, 2, 0] + 0.3


def test_mirror_reflects_the_motion_in_the_rigs_own_plane(rig):
    before = shown(rig, [1, 40, 90], ["Hips", "RightFoot", "LeftFoot"])
    assert ops.mirror() == {"FINISHED"}
    assert rig.animation_data.action.name == "Walk mirrored"
    assert np.allclose(shown(rig, [1, 40, 90]), before * [1, 1, -1], atol=1e-3)


@pytest.mark.slow
def test_a_mirrored_loop_is_cyclic_too(rig):
    ops.make_loop()
    ops.mirror()
    assert rig.animation_data.action.use_cyclic


def test_one_undo_takes_a_loop_back(rig):
    bpy.ops.ed.undo_push(message="Before")
    ops.make_loop("EXEC_DEFAULT", True)
    bpy.ops.ed.undo()
    assert [action.name for action in bpy.data.actions] == ["Walk"]


@pytest.mark.slow
def test_a_waiting_take_must_be_decided_first(rig):
    ops.send_reference()
    with pytest.raises(RuntimeError, match="Keep or discard"):
        ops.make_loop()
