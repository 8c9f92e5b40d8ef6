"""A loop's action is cyclic: each round repeats the first, one stride further on."""

import bpy
import numpy as np
import pytest

from animatica import generate
from animatica.blender import bake
from animatica.motion import loops, quat

from ..support import baked, characters, rigs, slow
from ..support.baked import farthest, heads

PERIOD = 35  # frames
ON_A_ROOT = characters.reparented(
    [("Root", None, (0, 0, 0), (0, 0.3, 0)), *characters.bone_rows()], {"Hips": "Root"}
)


def loop_for(rig):
    return generate(baked.fitted_to(rig, seconds=4), duration_frames=PERIOD + 1, seed=1, loop=True)[
        0
    ]


def rounds(rig, names, period=PERIOD):
    """The joints' positions (4, t, J, 3) in the round before the take, in it, and in two more."""
    frames = 1.25 + np.arange(0, period, 0.5)
    return np.array([heads(rig, frames + number * period, names) for number in range(-1, 3)])


def assert_repeats(played, stride):
    """Asserts that each round is the one before it, moved by a stride (3,)."""
    assert farthest(np.diff(played, axis=0), stride) < 1.5


@pytest.fixture
def rig(scene):
    """A figure whose old action runs on far beyond the loop, and also keys a property."""
    rig = characters.character(ON_A_ROOT, helpers=["Root"])
    rigs.animate(rig, frames=(1, 40, 90, 150))
    rigs.key(rig.pose.bones["Head"], '["blink"]', {1: 0.0, 20: 1.0, 150: 0.0})
    return rig


@pytest.mark.parametrize("tolerance", [None, 0.005])
@pytest.mark.parametrize("travel", ["hips", "root", "object", "in_place"])
def test_travel_adds_up_and_no_old_key_is_left_beyond_the_loop(rig, travel, tolerance):
    take = loop_for(rig)
    action = bake(take, rig, start=1, travel=travel, tolerance=tolerance)
    stride = take.root_positions[-1] - take.root_positions[0]
    assert np.linalg.norm(stride) > 1
    assert_repeats(rounds(rig, take.skeleton.names), stride * (travel != "in_place"))
    assert action.use_cyclic
    assert action.curve_frame_range[:] == action.frame_range[:] == (1, PERIOD + 1)


@pytest.mark.parametrize("limbs", ["ik", slow("fk")])
@pytest.mark.parametrize("travel", ["hips", slow("root")])
def test_rigifys_handles_and_poles_travel_with_the_loop(rigify, limbs, travel):
    rig = rigify("basic_human")
    baked.set_poles(rig, True)
    take = loop_for(rig)
    bake(take, rig, start=1, limbs=limbs, travel=travel)
    stride = take.root_positions[-1] - take.root_positions[0]
    assert_repeats(rounds(rig, take.skeleton.names), stride)


@pytest.mark.slow
@pytest.mark.parametrize("shift", [5, 21, *map(slow, (1, 9, 13, 17, 25, 29))])
def test_ik_feet_do_not_drift_wherever_in_the_stride_a_loop_starts(rigify, shift):
    rig = rigify("basic_human")
    take = loops.repeated(loop_for(rig), PERIOD, shift, shift + PERIOD + 1, accumulate=True)
    bake(take.replace(loop=True), rig, start=1, limbs="ik-legs")
    stride = take.root_positions[-1] - take.root_positions[0]
    assert_repeats(rounds(rig, take.skeleton.names), stride)


def test_a_loop_at_another_rate_still_closes(rig, scene):
    take, scene.render.fps = loop_for(rig), 25
    first, last = bake(take, rig, start=1).frame_range
    stride = take.root_positions[-1] - take.root_positions[0]
    assert_repeats(rounds(rig, take.skeleton.names, last - first), stride)


def test_a_take_over_a_loop_is_not_cyclic_and_the_loop_plays_on_after_it(rig):
    take = loop_for(rig)
    bake(take, rig, start=1)
    later = heads(rig, range(60, 80), take.skeleton.names)
    action = bake(take[:20], rig, start=1)
    assert not action.use_cyclic
    assert farthest(heads(rig, range(60, 80), take.skeleton.names), later) < 0.1


@pytest.mark.parametrize("travel", ["hips", slow("in_place")])
def test_a_loop_that_turns_starts_again_in_one_piece(rigify, travel):
    rig = rigify("basic_human")
    take = loop_for(rig)
    rotations, turns = take.rotations.copy(), np.linspace(0, 0.8, len(take))
    rotations[:, 0] = quat.mul(quat.about([0, 1, 0], turns), rotations[:, 0])
    action = bake(take.replace(rotations=rotations), rig, start=1, limbs="ik", travel=travel)
    assert "turns by 46°" in action["animatica_notes"]
    assert_repeats(rounds(rig, take.skeleton.names), np.zeros(3))


def test_a_loop_in_place_does_not_climb(rig):
    take = loop_for(rig)
    uphill = take.root_positions + np.outer(np.linspace(0, 0.1, len(take)), [0, 1, 0])
    bake(take.replace(root_positions=uphill), rig, start=1, travel="in_place")
    assert_repeats(rounds(rig, take.skeleton.names), np.zeros(3))


@pytest.mark.parametrize("joint", [0, 3])
def test_a_loop_that_no_longer_closes_gets_a_plain_action_and_a_note(rig, joint):
    take = loop_for(rig)
    rotations = take.rotations.copy()
    rotations[-1, joint] = quat.mul(quat.about([1, 0, 0], 0.3), rotations[-1, joint])
    action = bake(take.replace(rotations=rotations), rig, start=1)
    assert "not cyclic" in action["animatica_notes"]
    assert not any(curve.modifiers for curve in rigs.curves(action))


def test_a_loop_in_a_saved_file_repeats_without_the_extension(rig, tmp_path):
    take = loop_for(rig)
    bake(take, rig, start=1)
    rigs.open_file(rigs.save(tmp_path / "loop.blend"))
    stride = take.root_positions[-1] - take.root_positions[0]
    assert_repeats(rounds(bpy.data.objects["Rig"], take.skeleton.names), stride)
