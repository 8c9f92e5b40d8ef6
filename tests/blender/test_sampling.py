"""Whatever moves a rig, the sampled clip is within 1 mm and 0.1 degrees of the viewport."""

import math
import re

import bpy
import numpy as np
import pytest

from animatica import AnimaticaError, Cancelled, Progress
from animatica.blender import sample

from ..support import rigs, viewport
from ..support.rigs import add_object, constrain, drive, key, key_rotations

SETUPS = {}


def setup_case(function):
    """Registers in `SETUPS` a function that gives an animated rig one more complication."""
    SETUPS[function.__name__] = function
    return function


def moving_empty(name="Mover", start=(0, 0, 0), end=(1, 2, 0.5)):
    """An empty that moves and rotates over frames 1 to 20."""
    empty = add_object(name)
    key(empty, "location", {1: start, 20: end})
    key_rotations(empty, {1: (0, 0, 0), 20: (0.2, 0, 1.5)})
    return empty


@setup_case
def keyed_object(rig):
    key(rig, "location", {1: (0, 0, 0), 20: (2, 1, 0)})
    key_rotations(rig, {1: (0, 0, 0.3), 20: (0.2, 0, 2.5)})


@setup_case
def keyed_object_with_deltas(rig):
    keyed_object(rig)
    rig.delta_location, rig.delta_rotation_euler = (1, 0, 0), (0, 0.4, 0)


@setup_case
def parented_object(rig):
    rig.parent = moving_empty()
    rig.matrix_parent_inverse.translation = (0.3, 0, 0)


@setup_case
def object_on_another_rigs_bone(rig):
    rig.parent = rigs.animated_body(name="Horse")
    rig.parent_type, rig.parent_bone = "BONE", "Spine"


@setup_case
def constrained_object(rig):
    constrain(rig, "COPY_TRANSFORMS", moving_empty())


@setup_case
def turned_and_scaled_object(rig):
    rig.rotation_euler, rig.scale, rig.location = (math.pi / 2, 0.3, 1), (0.6,) * 3, (4, 5, 6)


@setup_case
def mirrored_object(rig):
    keyed_object(rig)
    rig.scale = (-1, 1, 1)


@setup_case
def centimetre_scene(rig):
    bpy.context.scene.unit_settings.scale_length = 0.01
    rig.scale = (100,) * 3


@setup_case
def scaled_root_bone(rig):
    rig.pose.bones["Hips"].scale = (1.5,) * 3


@setup_case
def every_rotation_mode(rig):
    for number, bone in enumerate(rig.pose.bones):
        bone.rotation_mode = rigs.MODES[number % len(rigs.MODES)]
    rigs.animate(rig, seed=1, size=1.4)


@setup_case
def inheritance_switches(rig):
    rig.data.bones["Head"].use_inherit_rotation = False
    rig.data.bones["Hips"].use_local_location = False
    rig.data.bones["Arm.L"].inherit_scale = "NONE"
    rig.pose.bones["Spine"].scale = (1.2,) * 3


@setup_case
def ik_to_an_outside_target(rig):
    target = moving_empty(start=(0.1, -0.2, 0.3), end=(0.3, 0.3, 0.5))
    target.hide_viewport = True
    constrain(rig.pose.bones["Shin.L"], "IK", target, chain_count=2)


@setup_case
def constraint_to_another_rig(rig):
    constrain(rig.pose.bones["Head"], "DAMPED_TRACK", rigs.animated_body(name="Other"), "Hand.L")


@setup_case
def driver_on_the_frame(rig):
    drive(rig.pose.bones["Head"], "rotation_quaternion", 1, "sin(frame / 3)")


@setup_case
def driver_that_reads_the_scene(rig):
    scene = ("SCENE", bpy.context.scene, "frame_current")
    drive(rig.pose.bones["Head"], "rotation_quaternion", 2, "now / 20", now=scene)


@setup_case
def handler_on_frame_change(rig):
    def move(scene, *_):
        rig.location.x = scene.frame_current / 10

    bpy.app.handlers.frame_change_pre.append(move)


@setup_case
def curve_modifiers(rig):
    for curve in rigs.curves(rig.animation_data.action)[::5]:
        curve.modifiers.new("NOISE").strength = 0.3


@setup_case
def muted_curves_and_groups(rig):
    curves = rigs.curves(rig.animation_data.action)
    if bpy.app.version < (4, 4):  # 4.3 keys every bone into one group
        curves[10].group = rig.animation_data.action.groups.new("Muted")
    curves[1].mute = (curves[10].group or curves[10]).mute = True


@setup_case
def blended_strips_and_no_action(rig):
    rigs.push_down(rig)
    rigs.animate(rig, seed=2)
    rigs.push_down(rig, start=6, blend_in=8, use_auto_blend=False)


@setup_case
def action_at_half_influence_over_a_strip(rig):
    rigs.push_down(rig)
    rigs.animate(rig, seed=2)
    rig.animation_data.action_influence = 0.5


@setup_case
def combining_action(rig):
    rigs.push_down(rig)
    rigs.animate(rig, seed=2)
    rig.animation_data.action_blend_type = "COMBINE"


@setup_case
def tweak_mode(rig):
    strip = rigs.push_down(rig, start=4, scale=0.8)
    rig.animation_data.nla_tracks.active = rig.animation_data.nla_tracks[0]
    strip.select = True
    rig.animation_data.use_tweak_mode = True
    assert rig.animation_data.action == strip.action


@setup_case
def action_shared_with_another_rig(rig):
    other = rigs.build(name="Other")
    other.animation_data_create().action = rig.animation_data.action
    if bpy.app.version >= (4, 4):
        other.animation_data.action_slot = rig.animation_data.action.slots.new("OBJECT", "Other")
        rigs.animate(other, seed=5)
        rig.animation_data.action_slot = other.animation_data.action_slot


@setup_case
def time_remapping(rig):
    bpy.context.scene.render.frame_map_new = 170


@setup_case
def time_remapping_with_a_constraint(rig):
    time_remapping(rig)
    ik_to_an_outside_target(rig)


@setup_case
def fractional_rate_and_keys(rig):
    bpy.context.scene.render.fps_base = 1.001
    rigs.animate(rig, seed=3, frames=(2.4, 9.6, 17.25))


@setup_case
def odd_names(rig):
    names = ['say "hi"', "back\\slash", "左腕", "a.b[0]", " edge ", "'); import os"]
    for bone, name in zip(list(rig.data.bones), names, strict=False):
        bone.name = name


@setup_case
def pose_mode(rig):
    bpy.ops.object.mode_set(mode="POSE")


@pytest.mark.parametrize("case", SETUPS)
def test_matches_the_viewport_and_leaves_the_scene_alone(scene, case):
    rig = rigs.animated_body()
    SETUPS[case](rig)
    scene.frame_set(7)
    before = viewport.state(rig)
    clip = sample(rig, (1, 20))
    assert viewport.state(rig) == before
    assert (len(clip), len(clip.skeleton), clip.notes) == (20, len(rigs.BODY), ())
    viewport.assert_exact(rig, clip)


@pytest.mark.parametrize("constrained", [False, True])
@pytest.mark.parametrize("how", ["disabled", "excluded", "edit mode", "rest position"])
def test_a_rig_that_is_not_being_posed_still_moves(scene, how, constrained):
    rig = rigs.animated_body()
    if constrained:
        driver_that_reads_the_scene(rig)
    expected = sample(rig)
    if how == "excluded":
        scene.collection.children.link(shelf := bpy.data.collections.new("Shelf"))
        shelf.objects.link(rig)
        scene.collection.objects.unlink(rig)
        bpy.context.view_layer.layer_collection.children["Shelf"].exclude = True
    elif how == "edit mode":
        bpy.ops.object.mode_set(mode="EDIT")
    rig.hide_viewport = how == "disabled"
    rig.data.pose_position = "REST" if how == "rest position" else "POSE"
    before = viewport.state(rig)
    assert np.allclose(sample(rig).positions(), expected.positions(), atol=1e-5)
    assert viewport.state(rig) == before


@pytest.mark.parametrize(
    "case", ["ik_to_an_outside_target", "driver_that_reads_the_scene", "pose_mode"]
)
def test_unkeyed_changes_survive(scene, case):
    rig = rigs.animated_body()
    first = rig.animation_data.action
    rig.animation_data.action = None
    rigs.animate(rig, seed=9)
    SETUPS[case](rig)
    scene.frame_set(5)
    rig.pose.bones["Spine"].rotation_quaternion = (0.5, 0.5, 0.5, 0.5)
    for action in (None, first):
        sample(rig, action=action)
        bpy.context.view_layer.update()
        assert tuple(rig.pose.bones["Spine"].rotation_quaternion) == (0.5, 0.5, 0.5, 0.5)


def test_a_fractional_frame_rate_has_no_float32_noise(scene):
    scene.render.fps, scene.render.fps_base = 24, 1.001
    assert sample(rigs.animated_body()).fps == pytest.approx(24000 / 1001, abs=1e-9)


def test_default_range_follows_the_action_then_the_scene(scene):
    rig = rigs.animate(rigs.build(), frames=(11, 40))
    viewport.assert_exact(rig, clip := sample(rig), start=11)
    assert len(clip) == 30
    scene.render.frame_map_new = 200
    viewport.assert_exact(rig, clip := sample(rig), start=22)
    assert len(clip) == 59
    scene.render.frame_map_new, scene.frame_end = 100, 50
    rigs.push_down(rig)
    assert len(sample(rig)) == 50
    scene.frame_end = 20
    assert "NLA strips run from 1 to 30" in sample(rig).notes[0]


def test_another_action_plays_alone_with_the_other_bones_at_rest(scene):
    rig = rigs.animate(rigs.build(), names=["Head"], travel=None)
    nod = rig.animation_data.action
    rig.animation_data.action = None
    rigs.animate(rig, seed=4)
    scene.frame_set(9)
    before = viewport.state(rig)
    clip = sample(rig, action=nod.name)
    assert viewport.state(rig) == before
    moving = np.abs(clip.rotations[..., :3]).max(axis=(0, 2)) > 1e-5
    assert [name for name, moves in zip(clip.skeleton.names, moving, strict=True) if moves] == [
        "Head"
    ]


@pytest.mark.parametrize("channel", ["location", "scale"])
def test_stretch_is_kept_and_its_loss_is_stated_truly(scene, channel):
    rig = rigs.animated_body(connect=channel == "scale")
    if channel == "scale":
        key(rig.pose.bones["Forearm.L"], "scale", {1: (1, 1, 1), 20: (1, 1.8, 1)})
    else:
        key(rig.pose.bones["Hand.L"], "location", {1: (0, 0, 0), 20: (0, 0.2, 0)})
    clip = sample(rig)
    world = viewport.bone_matrices(rig, range(1, 21), clip.skeleton.names)
    assert np.abs(clip.positions() - world[..., :3, 3]).max() < 1e-5
    (note,) = clip.notes
    stated = float(re.search(r"'Hand.L' is off by up to ([\d.]+) mm", note)[1])
    millimetres, degrees = viewport.error(rig, clip)
    assert stated == pytest.approx(millimetres, abs=0.5)
    assert stated == pytest.approx(100, abs=1.5)  # half the slide: no fixed length does better
    assert degrees < 0.1


def test_negative_bone_scale_is_noted(scene):
    rig = rigs.animated_body()
    rig.pose.bones["Hand.R"].scale = (-1, 1, 1)
    assert "'Hand.R' has a negative scale" in sample(rig).notes[0]


def test_a_bone_scaled_to_nothing_gives_finite_motion(scene):
    rig = rigs.animated_body()
    key(rig.pose.bones["Forearm.R"], "scale", {1: (1, 1, 1), 20: (0, 0, 0)})
    assert "'Hand.R' is off" in sample(rig).notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frames": (5, 5)}, "only frame 5"),
        ({"frames": (9, 2)}, "no range"),
        ({"frames": (1, 2_000_000)}, "no range"),
        ({"root": "Tail"}, "no bone 'Tail'"),
        ({"bones": ["Wing*"]}, r"no bone 'Wing\*'"),
        ({"action": "Fly"}, "no action 'Fly'"),
    ],
)
def test_bad_options_say_why(scene, options, message):
    rig = rigs.animated_body()
    before = viewport.state(rig)
    with pytest.raises(AnimaticaError, match=message):
        sample(rig, **options)
    assert viewport.state(rig) == before


def test_no_animation_and_no_armature_say_so(scene):
    with pytest.raises(AnimaticaError, match="has no animation"):
        sample(rigs.build())
    with pytest.raises(AnimaticaError, match="'Lamp' is not an armature"):
        sample(add_object("Lamp"))


def test_a_single_pose_is_held(scene):
    clip = sample(rigs.animate(rigs.build(), frames=(0,)))
    assert len(clip) == 2


@pytest.mark.parametrize(
    "case", ["pose_mode", "ik_to_an_outside_target", "driver_that_reads_the_scene"]
)
def test_progress_rises_and_a_cancel_leaves_the_scene_alone(scene, case):
    rig = rigs.animated_body()
    SETUPS[case](rig)
    scene.frame_set(3)
    before, seen = viewport.state(rig), []

    def watch(fraction, _label):
        seen.append(fraction)
        if fraction > 0.3:
            progress.cancel()

    progress = Progress(watch)
    with pytest.raises(Cancelled):
        sample(rig, (1, 6000), progress=progress)
    assert seen == sorted(seen)
    assert 0.3 < seen[-1] < 0.7
    assert viewport.state(rig) == before
