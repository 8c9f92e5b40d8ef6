"""Particular scene states that sampling and the operators must leave as they found them."""

import json
import sys
import threading
from pathlib import Path

import bpy
import numpy as np
import pytest

from animatica import write
from animatica.blender import bake, sample
from animatica.blender.scene.state import showing_pose
from animatica.synthesis import example_walk
from animatica.ui import jobs

from ..support import rigs, scenes, viewport
from ..support.servers import dead_url
from ..support.snapshots import assert_unchanged, snapshot

ops = bpy.ops.animatica_ref
STORED = Path(__file__).parents[1] / "stored"
SEED = ["animatica_ref.seed"]


def action_name(rig):
    return rig.animation_data.action.name


def copy_of_the_scene(kind):
    """The new scene, and a context in which it is the current one."""
    first, known = bpy.context.scene, set(bpy.data.scenes)
    bpy.ops.scene.new(type=kind)
    bpy.context.window.scene = first
    (copy,) = set(bpy.data.scenes) - known
    return copy, bpy.context.temp_override(scene=copy, view_layer=copy.view_layers[0])


def test_a_take_kept_in_a_linked_copy_of_the_scene_is_kept_in_both(addon):
    rig = rigs.animated_body()
    ops.send_reference()
    with copy_of_the_scene("LINK_COPY")[1]:
        ops.keep_take()
    assert not ops.discard_take.poll()
    assert action_name(rig) == "RigAction take 1"
    assert [action.use_fake_user for action in bpy.data.actions] == [True, True]


@pytest.mark.parametrize("kind", ["LINK_COPY", "EMPTY"])
def test_a_copy_of_the_scene_does_not_hold_on_to_a_discarded_take(addon, kind):
    rig = rigs.animated_body()
    addon.samples = 2
    ops.send_reference()
    copy, _ = copy_of_the_scene(kind)
    ops.flip_take()
    ops.discard_take()
    assert bpy.data.actions.keys() == [action_name(rig)] == ["RigAction"]
    assert not copy.animatica_ref.takes


def test_discard_deletes_no_take_that_has_a_fake_user(addon):
    rig = rigs.animated_body()
    ops.send_reference()
    rig.animation_data.action.use_fake_user = True
    ops.discard_take()
    assert (action_name(rig), len(bpy.data.actions)) == ("RigAction", 2)


@pytest.fixture
def posed_rig(addon, scene):
    """On frame 5, with unkeyed poses on the Spine, which has keys, and the Head, which has none."""
    rig = rigs.animate(rigs.build(), names=["Hips", "Spine"])
    scene.frame_set(5)
    for name in ("Spine", "Head"):
        rig.pose.bones[name].rotation_quaternion = (0.8, 0.6, 0, 0)
    return rig


@pytest.mark.parametrize("between", ["nothing", "compare", "try another", "look at other frames"])
def test_an_unkeyed_pose_is_back_after_discard(posed_rig, scene, between):
    before = snapshot()
    ops.send_reference()
    if between == "compare":
        ops.compare_take(before=True)
        assert posed_rig.pose.bones["Spine"].rotation_quaternion.x == pytest.approx(0.6)
        ops.compare_take(before=False)
    elif between == "try another":
        ops.next_take()
    elif between == "look at other frames":
        viewport.bone_matrices(posed_rig, [12, 5])
    ops.discard_take()
    assert_unchanged(before, apart_from=SEED)


def test_on_another_frame_discard_shows_that_frames_keys(posed_rig, scene):
    spine, head = posed_rig.pose.bones["Spine"], posed_rig.pose.bones["Head"]
    ops.send_reference()
    scene.frame_set(12)
    ops.discard_take()
    shown = spine.rotation_quaternion[:]
    scene.frame_set(12)
    assert shown == spine.rotation_quaternion[:]
    assert head.rotation_quaternion.x == pytest.approx(0.6)


def test_a_pose_made_while_comparing_stays_with_its_side(posed_rig):
    spine = posed_rig.pose.bones["Spine"]
    ops.send_reference()
    spine.rotation_quaternion.z = 0.25
    ops.compare_take(before=True)
    spine.rotation_quaternion.z = 0.5
    ops.compare_take(before=False)
    assert spine.rotation_quaternion.z == 0.25
    ops.discard_take()
    assert spine.rotation_quaternion.z == 0.5


def test_a_failed_try_another_leaves_the_take_waiting(addon, posed_rig):
    ops.send_reference()
    addon.server, addon.url = "URL", dead_url()
    before = snapshot()
    with pytest.raises(RuntimeError, match="Cannot reach"):
        ops.next_take()
    assert_unchanged(before)


def test_sampling_with_a_frame_handler_keeps_unkeyed_changes_on_any_data_block(scene):
    rig, properties = rigs.animated_body(), scenes.keyed_properties()
    scene.frame_set(5)
    for struct, name in properties.values():
        setattr(struct, name, 0.75)
    bpy.app.handlers.frame_change_post.append(scenes.frame_handler)
    sample(rig)
    bpy.context.view_layer.update()
    values = {kind: getattr(*where) for kind, where in properties.items()}
    assert values == dict.fromkeys(properties, 0.75)


def test_with_a_frame_handler_the_take_shows_without_a_change_of_frame(posed_rig, scene):
    bpy.app.handlers.frame_change_post.append(scenes.frame_handler)
    ops.send_reference()
    after_send = snapshot()
    scene.frame_set(5)
    assert_unchanged(after_send)


def test_send_on_a_linked_rig_changes_nothing(addon, tmp_path):
    scenes.linked(rigs.animated_body(), tmp_path / "library.blend")
    before = snapshot()
    with pytest.raises(RuntimeError, match="linked from another file"):
        ops.send_reference()
    assert_unchanged(before)


@pytest.mark.parametrize("solo", [0, 1])
def test_solo_stays_on_its_track_among_tracks_of_one_name(addon, scene, solo):
    rig, scene.frame_end = rigs.animated_body(), 20
    scenes.namesake_tracks(rig, solo)
    tracks = rig.animation_data.nla_tracks
    sample(rig, action="RigAction")
    assert [track.is_solo for track in tracks] == [solo == 0, solo == 1]
    ops.send_reference()
    ops.discard_take()
    assert [track.is_solo for track in tracks] == [solo == 0, solo == 1]


def test_a_take_can_be_compared_with_a_tweaked_strip(addon):
    rig = rigs.animated_body()
    rigs.push_down(rig)
    scenes.tweak(rig)
    ops.send_reference()
    ops.compare_take(before=True)
    assert rig.animation_data.use_tweak_mode
    ops.compare_take(before=False)
    assert action_name(rig) == "RigAction take 1"


def test_the_same_armatures_are_in_edit_mode_after_send(addon):
    rig, deselected, bystander = (rigs.animated_body(name=name) for name in "ABC")
    scenes.enter_mode("EDIT", rig, deselected)
    deselected.select_set(False)
    bystander.select_set(True)
    ops.send_reference()
    states = [(each.mode, each.select_get()) for each in (rig, deselected, bystander)]
    assert states == [("EDIT", True), ("EDIT", False), ("OBJECT", True)]
    assert bpy.context.object == rig


def test_a_rig_in_edit_mode_in_another_scene_is_sampled(scene):
    rig = rigs.animated_body()
    scenes.enter_mode("EDIT", rig)
    bpy.context.window.scene = bpy.data.scenes.new("Other")
    before = snapshot()
    assert len(sample(rig)) == 20
    assert_unchanged(before)


def test_a_rig_in_edit_mode_is_sampled_from_a_scene_of_a_library(scene, tmp_path):
    path, stage = str(tmp_path / "stage.blend"), bpy.data.scenes.new("Stage")
    stage.view_layers[0].update()
    bpy.data.libraries.write(path, {stage})
    bpy.data.scenes.remove(stage)
    with bpy.data.libraries.load(path, link=True) as (_, linked):
        linked.scenes = ["Stage"]
    rig = rigs.animated_body()
    scenes.enter_mode("EDIT", rig)
    bpy.context.window.scene = linked.scenes[0]
    before = snapshot()
    assert len(sample(rig)) == 20
    assert_unchanged(before)


@pytest.fixture
def busy_thread():
    """Runs Python in another thread, as a cancelled job does until it notices."""
    stop, interval = threading.Event(), sys.getswitchinterval()

    def allocate():
        while not stop.is_set():
            _ = {str(number): [number] for number in range(200)}

    thread = threading.Thread(target=allocate)
    sys.setswitchinterval(1e-5)
    thread.start()
    yield
    stop.set()
    thread.join()
    sys.setswitchinterval(interval)


@pytest.mark.parametrize("in_another_scene", [False, True])
def test_leaving_edit_mode_beside_a_busy_thread_does_not_crash(scene, request, in_another_scene):
    rig = rigs.animated_body()
    scenes.enter_mode("EDIT", rig)
    if in_another_scene:
        bpy.context.window.scene = bpy.data.scenes.new("Other")
    request.getfixturevalue("busy_thread")
    for _ in range(100):
        with showing_pose(rig):
            assert rig.mode == "OBJECT"
        assert rig.mode == "EDIT"


def test_a_rig_in_edit_mode_is_sampled_while_a_script_overrides_the_active_object(scene):
    rig, other = rigs.animated_body(), rigs.animated_body(name="Other")
    scenes.enter_mode("EDIT", rig)
    before = snapshot()
    with bpy.context.temp_override(active_object=other, object=other):
        assert len(sample(rig)) == 20
    assert_unchanged(before)


@pytest.mark.parametrize("protected", [False, True])
def test_a_shared_action_has_its_own_fake_user_setting_after_discard(addon, protected):
    rig = rigs.animated_body()
    action, addon.all_selected = rig.animation_data.action, True
    action.use_fake_user = protected
    scenes.enter_mode("OBJECT", rig, scenes.linked_duplicate(rig))
    ops.send_reference()
    assert (action.use_fake_user, len(addon.takes)) == (True, 2)
    ops.discard_take()
    assert (action.use_fake_user, action.users) == (protected, 3 if protected else 2)


@pytest.mark.parametrize("kept", [0, 1])
def test_a_shared_action_stays_protected_if_one_take_over_it_is_kept(addon, kept):
    rig = rigs.animated_body()
    action, both = rig.animation_data.action, [rig, scenes.linked_duplicate(rig)]
    for addon.armature in both:
        ops.send_reference()
    for number, addon.armature in enumerate(both):
        (ops.keep_take if number == kept else ops.discard_take)()
    assert action.use_fake_user


def scaled_rig(name, scale, frames, connect):
    """A rig whose bone `name`, or else its object, has `scale` on the middle of three keys."""
    rig = rigs.animated_body(connect=connect)
    first, middle, last = frames
    keys = {first: (1, 1, 1), middle: scale, last: (1, 1, 1)}
    rigs.key(rig.pose.bones.get(name, rig), "scale", keys)
    return rig


@pytest.mark.parametrize(
    ("name", "scale", "frames", "connect"),
    [
        ("Hand.L", (0, 0, 0), (7, 8, 9), False),
        ("Arm.L", (0, 0, 0), (7, 8, 9), True),
        ("Thigh.R", (1, 0, 1), (1, 10, 20), True),
        ("Spine", (0, 1, 1), (7, 8, 9), False),
        ("Hips", (0, 0, 0), (0, 1, 6), False),
        ("the object", (0, 0, 0), (0, 1, 6), True),
        ("the object", (1, 1, 0), (7, 8, 9), True),
    ],
)
def test_a_scale_of_zero_changes_nothing_in_the_take_and_still_plays(
    addon, scene, name, scale, frames, connect
):
    plain = scaled_rig(name, (1, 1, 1), frames, connect)
    ops.send_reference()
    rig = scaled_rig(name, scale, frames, connect)
    scene.frame_set(frames[1])
    assert ops.send_reference() == {"FINISHED"}
    assert any("reaches 0" in note for note in jobs.last_report.notes)
    assert rig.pose.bones.get(name, rig).scale[:] == scale
    for frame in range(1, 21):
        scene.frame_set(frame)
        for ours, theirs in zip(rig.pose.bones, plain.pose.bones, strict=True):
            assert np.allclose(ours.rotation_quaternion, theirs.rotation_quaternion, atol=1e-3)
            assert np.allclose(ours.location, theirs.location, atol=1e-3)


def test_a_zero_delta_scale_on_the_parent_object_is_sent(addon):
    rig = rigs.animated_body(connect=True)
    rig.parent = rigs.add_object("Carrier")
    rigs.key(rig.parent, "delta_scale", {7: (1, 1, 1), 8: (0, 0, 0), 9: (1, 1, 1)})
    ops.send_reference()
    assert any("'Carrier' reaches 0" in note for note in jobs.last_report.notes)
    assert action_name(rig) == "RigAction take 1"


def test_a_rig_with_a_sliding_bone_and_a_scale_of_zero_is_repaired(addon):
    rig = scaled_rig("Arm.L", (0, 0, 0), (1, 10, 20), connect=False)
    rigs.key(rig.pose.bones["Hand.R"], "location", {1: (0, 0, 0), 20: (0, 0.01, 0)})
    rigs.key_rotations(rig.pose.bones["Head"], {10: (0, 0, 0), 11: (1.5, 0, 0), 12: (0, 0, 0)})
    ops.check()
    addon.check.active = [row.name for row in addon.check.defects].index("pop")
    ops.repair(all=False)
    assert action_name(rig) == "RigAction repaired"
    repaired = viewport.bone_matrices(rig, [5], ["Hips", "Hand.L"])[0, :, :3, 3]
    ops.discard_take()
    original = viewport.bone_matrices(rig, [5], ["Hips", "Hand.L"])[0, :, :3, 3]
    assert np.allclose(repaired - repaired[0], original - original[0], atol=0.02)


def test_a_take_is_baked_onto_a_bone_that_is_always_scaled_to_zero(scene):
    rig = rigs.animated_body(connect=True)
    take = sample(rigs.animate(rigs.build(name="Source"), seed=4))
    rig.pose.bones["Arm.L"].scale = (0, 0, 0)
    bake(take, rig)
    assert rig.pose.bones["Arm.L"].scale[:] == (0, 0, 0)
    rig.pose.bones["Arm.L"].scale = (1, 1, 1)
    viewport.assert_exact(rig, take)


def test_a_rig_without_animation_data_has_none_after_discard(addon):
    addon.source, addon.armature = rigs.animated_body(), rigs.build(name="Still")
    ops.send_reference()
    ops.discard_take()
    assert addon.armature.animation_data is None


def test_a_stored_waiting_take_restores_its_solo_track_and_unkeyed_pose(addon):
    rig = rigs.open_file(STORED / "waiting_take.blend")
    ops.discard_take()
    assert [track.is_solo for track in rig.animation_data.nla_tracks] == [False, True]
    assert rig.pose.bones["Spine"].rotation_quaternion.x == pytest.approx(0.6)
    assert bpy.data.actions.keys() == ["RigAction", "RigAction.001"]


def test_a_waiting_take_of_release_1_0_names_its_solo_track(addon):
    rig = rigs.open_file(STORED / "shot.blend")
    (record,) = bpy.context.scene.animatica_ref.takes
    record.playback = json.dumps(json.loads(record.playback) | {"solo": "Second"})
    tracks = rig.animation_data.nla_tracks
    for name in ("First", "Second"):
        tracks.new().name = name
    for before in (True, False):
        ops.compare_take(before=before)
    ops.discard_take()
    assert [track.is_solo for track in tracks] == [False, True]
    assert bpy.data.actions.keys() == [action_name(rig)] == ["Walk"]


def test_a_failed_import_leaves_the_scenes_rate(addon, tmp_path):
    rigs.build(rigs.BODY[:3])  # no humanoid, so nothing can be retargeted onto it
    write(example_walk(60, 0.5), tmp_path / "walk.bvh")
    options = {"filepath": str(tmp_path / "walk.bvh"), "use_file_rate": True}
    with pytest.raises(RuntimeError, match="no humanoid"):
        bpy.ops.animatica_ref.import_motion(target="SELECTED", **options)
    assert bpy.context.scene.render.fps == 30
    bpy.ops.animatica_ref.import_motion(**options)
    assert bpy.context.scene.render.fps == 60
