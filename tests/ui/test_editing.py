"""Going on with a take: sparse keys, the additive layer, and Lock Feet."""

import json

import bpy
import numpy as np
import pytest

from animatica.blender import bake
from animatica.ui import jobs

from ..support import baked, characters, rigs, slow
from ..support.baked import farthest, heads

ops = bpy.ops.animatica_ref
FRAMES = range(1, 61)
THIGH_LOCATION = 'pose.bones["Thigh.L"].location'
FEET = ["Foot.L", "Foot.R", "Toe.L", "Toe.R"]


def walking(rig):
    bake(baked.fitted_to(rig), rig, start=1)
    return rig


@pytest.fixture
def rig(addon):
    return walking(characters.character())


def joints(rig, frames=FRAMES):
    return heads(rig, frames, rig.pose.bones.keys())


def note_codes():
    return [note.code for note in jobs.last_report.notes]


@pytest.mark.slow
def test_the_panels_tolerance_gives_a_sparse_take(addon, rig):
    ops.send_reference()
    dense, count = joints(rig), baked.key_count(rig.animation_data.action)
    ops.discard_take()
    addon.use_tolerance, addon.tolerance = True, 0.01
    ops.send_reference()
    assert 5 < farthest(joints(rig), dense) <= 10
    assert baked.key_count(rig.animation_data.action) < count / 3
    assert "keys_reduced" in note_codes()
    assert bpy.data.actions.keys() == ["Walk", "Walk take 1"]


@pytest.mark.parametrize("comparing", [False, True])
def test_a_waiting_take_is_reduced_and_can_still_be_discarded(addon, rig, comparing):
    original = joints(rig)
    ops.send_reference()
    dense, count = joints(rig), baked.key_count(rig.animation_data.action)
    ops.compare_take(before=comparing)
    ops.reduce_keys()
    assert 1 < farthest(joints(rig), dense) <= 5
    assert baked.key_count(rig.animation_data.action) < count / 3
    assert bpy.data.actions.keys() == ["Walk", "Walk take 1"]
    with pytest.raises(RuntimeError, match="sparse already"):
        ops.reduce_keys()
    ops.discard_take()
    assert farthest(joints(rig), original) == 0
    assert bpy.data.actions.keys() == ["Walk"]


@pytest.mark.slow
def test_the_panel_chooses_ik_for_legs_and_arms_apart(addon, rigify):
    rig = rigs.pose_rigify(rigify("basic_human"))
    bpy.context.scene.animatica_ref.legs = "IK"
    ops.send_reference()
    switches = {c.data_path: c.evaluate(3) for c in baked.switch_curves(rig.animation_data.action)}
    assert switches == {path: float("arm" in path) for path in switches}
    assert "keyed_in_ik" in note_codes()


@pytest.mark.slow
def test_a_repair_keeps_the_animators_own_tweaks(addon, rigify):
    rig, names = rigs.pose_rigify(rigify("basic_human")), ["DEF-forearm.L", "DEF-forearm.L.001"]
    rigs.key(rig.pose.bones["forearm_tweak.L"], "location", {1: (0, 0, 0), 24: (0.006, 0, 0)})
    rigs.key_rotations(rig.pose.bones["head"], {10: (0, 0, 0), 11: (1.5, 0, 0), 12: (0, 0, 0)})

    def forearm():
        return np.diff(heads(rig, [24], names), axis=1)

    before = forearm()
    ops.repair()
    assert rig.animation_data.action.name.endswith("repaired")
    assert farthest(forearm(), before) < 1


@pytest.mark.parametrize("keep", ["keep_take", "keep_as_strip", "keep_as_layer"])
def test_a_kept_loop_goes_on_walking(addon, rig, keep):
    addon.loop, addon.use_length, addon.length = True, True, 36
    ops.send_reference()
    ops.reduce_keys()
    getattr(ops, keep)()
    frames = np.arange(216, 251)  # up to the scene's end
    first, second, third = (joints(rig, frames - 35 * number) for number in range(3))
    assert farthest(third - second, second - first) < 1
    assert farthest(second, first) > 1000


def keep_under_layer(rig):
    """Send, and keep the take under a layer. Returns the joints as the take has them."""
    ops.send_reference()
    take = joints(rig)
    ops.keep_as_layer()
    return take


def test_the_layer_is_empty_and_its_keys_add_to_the_take(rig):
    take = keep_under_layer(rig)
    layer = rig.animation_data.action
    assert layer.name == "Walk take 1 adjustments"
    assert baked.key_count(layer) == 0
    assert farthest(joints(rig), take) < 0.01
    bpy.context.scene.frame_set(20)
    rig.pose.bones["Hips"].location.y -= 0.05  # as an animator would: move it, and insert a key
    rig.pose.bones["Hips"].keyframe_insert("location")
    assert baked.key_count(layer) == 3
    assert np.linalg.norm(joints(rig) - take, axis=-1) == pytest.approx(0.05, abs=1e-4)


def key_in_layer(bone, frame, shift=(0, 0, 0), turn=0.0):
    """Move a bone in the world's axes and turn it about its own X, and key that on a frame."""
    bpy.context.scene.frame_set(frame)
    bone.location += bone.bone.matrix_local.to_3x3().inverted() @ bone.location.__class__(shift)
    bone.rotation_quaternion @= bone.rotation_quaternion.__class__((1, 0, 0), turn)
    for channel in ("location", "rotation_quaternion"):
        bone.keyframe_insert(channel)


def planted_error(rig, names, before):
    """How far the last two of these joints, the toes, are from `before` while they were still."""
    now = heads(rig, FRAMES, names)
    errors = [
        farthest(now[stance, toe], before[stance, toe])
        for toe in (-2, -1)
        for stance in baked.stances(before[:, toe])
    ]
    assert len(errors) >= 3
    return max(errors)


def test_lock_feet_plants_them_again_and_leaves_the_layer_as_it_is(rig):
    assert not ops.lock_feet.poll()
    keep_under_layer(rig)
    feet, hips = heads(rig, FRAMES, FEET), rig.pose.bones["Hips"]
    for depth in (0.04, 0.03):  # the second edit comes after a first Lock Feet
        key_in_layer(hips, 1)
        key_in_layer(hips, 30, (0.02, 0, -depth), turn=0.05)
        layer = rig.animation_data.action
        keys = [[point.co[:] for point in c.keyframe_points] for c in rigs.curves(layer)]
        body = heads(rig, FRAMES, ["Hips", "Head", "Hand.L"])
        assert planted_error(rig, FEET, feet) > 25
        ops.lock_feet()
        assert planted_error(rig, FEET, feet) < 2
        assert farthest(heads(rig, FRAMES, ["Hips", "Head", "Hand.L"]), body) < 0.01
        assert rig.animation_data.action == layer
        assert keys == [[point.co[:] for point in c.keyframe_points] for c in rigs.curves(layer)]
    tracks = [track.name for track in rig.animation_data.nla_tracks]
    assert tracks == ["Walk take 1", "Walk take 1 feet"]
    assert len(bpy.data.actions) == 4


def test_lock_feet_keeps_an_edit_to_a_leg_but_stops_its_slide(rig):
    keep_under_layer(rig)
    feet, thigh = heads(rig, FRAMES, FEET), rig.pose.bones["Thigh.L"]
    key_in_layer(rig.pose.bones["Hips"], 1, (0, 0, -0.06))  # so that the leg can reach
    key_in_layer(thigh, 1)
    key_in_layer(thigh, 60, turn=0.15)
    edited = heads(rig, FRAMES, FEET)
    ops.lock_feet()
    toe, stances = heads(rig, FRAMES, ["Toe.L"])[:, 0], baked.stances(feet[:, 2])

    def slide(points):
        return max(farthest(points[stance], points[stance.start]) for stance in stances)

    assert slide(edited[:, 2]) > 15
    assert slide(toe) < slide(feet[:, 2]) + 3
    assert farthest(toe[stances[-1]], feet[stances[-1], 2]) > 40


def test_lock_feet_reckons_with_the_layers_influence(rig):
    keep_under_layer(rig)
    feet = heads(rig, FRAMES, FEET)
    key_in_layer(rig.pose.bones["Hips"], 30, (0, 0, -0.08), turn=0.1)
    rig.animation_data.action_influence = 0.5
    assert planted_error(rig, FEET, feet) > 25
    ops.lock_feet()
    assert planted_error(rig, FEET, feet) < 2


@pytest.mark.slow
def test_lock_feet_covers_the_strips_around_a_short_take(addon, rig):
    rigs.push_down(rig)
    bpy.context.scene.frame_end, addon.use_length, addon.length = 60, True, 25
    keep_under_layer(rig)
    later = joints(rig, range(35, 61))
    ops.lock_feet()
    assert farthest(joints(rig, range(35, 61)), later) < 2


@pytest.mark.slow
@pytest.mark.parametrize("keep", ["keep_take", "keep_as_strip", "keep_as_layer"])
def test_a_short_take_over_a_layer_leaves_the_edited_motion_around_it(addon, rig, keep):
    keep_under_layer(rig)
    key_in_layer(rig.pose.bones["Hips"], 30, (0, 0, -0.05), turn=0.1)
    ops.lock_feet()
    edited = joints(rig, range(26, 61))
    addon.use_length, addon.length = True, 25
    ops.send_reference()
    assert farthest(joints(rig, range(26, 61)), edited) < 0.1
    getattr(ops, keep)()
    assert farthest(joints(rig, range(26, 61)), edited) < 0.1


@pytest.mark.parametrize("keep", ["keep_as_strip", "keep_as_layer"])
@pytest.mark.parametrize(
    "before", ["a shorter take", "half influence", "half over a strip", "strips switched off"]
)
def test_what_is_pushed_down_plays_as_it_did(addon, rig, keep, before):
    animation = rig.animation_data
    if before == "a shorter take":
        bake(baked.fitted_to(rig)[:20], rig, start=1)
    elif before.startswith("half"):
        if before == "half over a strip":
            walk = animation.action
            rigs.push_down(rig, action_frame_start=10, frame_start_ui=1)
            animation.action = walk
        animation.action_influence = 0.5
    else:
        walk, animation.action = animation.action, None
        rigs.key(rig, "location", {1: (0, 0, 0), 60: (2, 0, 0)})
        rigs.push_down(rig)
        animation.action, animation.use_nla = walk, False
    later = joints(rig, range(35, 61))
    addon.use_length, addon.length = True, 25
    ops.send_reference()
    getattr(ops, keep)()
    assert farthest(joints(rig, range(35, 61)), later) < 0.1


@pytest.mark.slow
def test_a_foot_that_cannot_reach_the_ground_is_a_miss(rig):
    keep_under_layer(rig)
    key_in_layer(rig.pose.bones["Hips"], 30, (0, 0, 0.15))
    ops.lock_feet()
    assert "foot_out_of_reach" in note_codes()
    assert "short of the ground" in bpy.data.actions["Walk take 1 feet"]["animatica_notes"]


def test_lock_feet_keeps_a_pose_that_is_not_keyed_yet(rig):
    keep_under_layer(rig)
    rig.pose.bones["Hips"].location.x = 0.3
    ops.lock_feet()
    bpy.context.view_layer.update()
    assert rig.pose.bones["Hips"].location.x == pytest.approx(0.3)


def test_lock_feet_waits_while_a_solo_track_hides_the_layer(rig):
    keep_under_layer(rig)
    rig.animation_data.nla_tracks[0].is_solo = True
    assert not ops.lock_feet.poll()


@pytest.mark.slow
def test_a_new_lock_is_not_misled_by_a_channel_that_only_the_old_one_keyed(rig):
    keep_under_layer(rig)
    feet, animation = heads(rig, FRAMES, FEET), rig.animation_data
    ops.lock_feet()
    layer, animation.action = animation.action, bpy.data.actions["Walk take 1 feet"]
    animation.action["animatica_overwritten"] = json.dumps({THIGH_LOCATION: [0, 0, 0]})
    animation.action_blend_type = "REPLACE"
    rigs.key(rig.pose.bones["Thigh.L"], "location", {1: (0, 0.05, 0)})
    animation.action, animation.action_blend_type = layer, "COMBINE"
    assert planted_error(rig, FEET, feet) > 40
    ops.lock_feet()
    assert planted_error(rig, FEET, feet) < 2


@pytest.mark.parametrize("legs", ["FK", slow("IK")])
def test_lock_feet_plants_rigifys_feet(addon, rigify, legs):
    rig, names = (
        walking(rigify("basic_human")),
        [f"DEF-{name.lower()[:-2]}{name[-2:]}" for name in FEET],
    )
    bpy.context.scene.animatica_ref.legs = legs
    ops.send_reference()
    ops.keep_as_layer()
    feet = heads(rig, FRAMES, names)
    key_in_layer(rig.pose.bones["torso"], 30, (0.02, 0, -0.06))
    assert (planted_error(rig, names, feet) > 50) == (legs == "FK")
    ops.lock_feet()
    assert planted_error(rig, names, feet) < 3
