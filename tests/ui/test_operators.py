"""The operators, blocking as they do without a window."""

import json

import bpy
import pytest

import animatica
from animatica.blender import sample
from animatica.ui import jobs

from ..blender.test_sampling import tweak_mode
from ..support import rigs, viewport
from ..support.clips import max_joint_distance
from ..support.servers import Scripted, dead_url

ops = bpy.ops.animatica_ref


def action_name(rig):
    return rig.animation_data.action.name


def test_a_kept_take_of_the_example_is_the_engines_and_is_saved(addon, tmp_path):
    ops.add_example()
    rig = bpy.context.object
    walk = sample(rig)
    addon.use_length, addon.length, addon.seed = True, 300, 5
    assert ops.send_reference() == {"FINISHED"}
    assert (
        max_joint_distance(sample(rig), animatica.generate(walk, duration_frames=300, seed=5)[0])
        < 1e-3
    )
    assert "past the scene's end" in jobs.last_report.notes[-1]
    ops.keep_take()
    assert not ops.discard_take.poll()
    rig = rigs.open_file(rigs.save(tmp_path / "kept.blend"))
    assert (action_name(rig), bpy.data.actions.keys()) == ("Walk take 5", ["Walk", "Walk take 5"])


def half_keyed(rig):
    """Key only the head, at less than full influence, and leave an unkeyed pose on the spine."""
    rig.animation_data.action = None
    rigs.animate(rig, names=["Head"]).animation_data.action_influence = 0.6
    rig.pose.bones["Spine"].rotation_quaternion = (0.9, 0.1, 0.3, 0)


@pytest.mark.parametrize("prepare", [None, rigs.push_down, tweak_mode, half_keyed])
def test_discard_puts_everything_back(addon, scene, prepare):
    rig = rigs.animated_body()
    if prepare:
        prepare(rig)
    addon.travel = "object"
    scene.frame_set(5)
    before = viewport.state(rig)
    ops.send_reference()
    assert viewport.state(rig)["pose"] != before["pose"]
    scene.frame_set(12)
    ops.discard_take()
    scene.frame_set(5)
    assert viewport.state(rig) == before


def test_discard_puts_rigify_back_in_ik(addon, rigify):
    rig = rigs.pose_rigify(rigify("basic_human"))
    before = viewport.bone_matrices(rig, [1, 9])
    ops.send_reference()
    assert rig.pose.bones["thigh_parent.L"]["IK_FK"] == 1
    ops.discard_take()
    assert abs(viewport.bone_matrices(rig, [1, 9]) - before).max() < 1e-4


def test_the_old_action_is_what_it_was_after_a_kept_take(addon, rigify):
    rig = rigs.pose_rigify(rigify("basic_human"))
    old, clip = rig.animation_data.action, sample(rig)
    bpy.context.scene.animatica_ref.travel = "object"
    for _ in range(2):
        ops.send_reference()
        ops.keep_take()
        bpy.context.scene.frame_set(20)
    assert max_joint_distance(clip, sample(rig, action=old)) < 1e-4
    rig.animation_data.action = old
    assert (
        max_joint_distance(clip, sample(rig)) > 0.1
    )  # Blender leaves the take's last values in place
    ops.reset_channels()
    assert max_joint_distance(clip, sample(rig)) < 1e-4


def test_saving_while_a_take_waits_loses_neither_action(addon, tmp_path):
    rigs.animated_body()
    ops.send_reference()
    rig = rigs.open_file(rigs.save(tmp_path / "waiting.blend"))
    assert (action_name(rig), len(bpy.data.actions)) == ("RigAction take 1", 2)
    ops.discard_take()
    assert bpy.data.actions.keys() == [action_name(rig)] == ["RigAction"]


def test_sending_again_uses_the_reference_and_not_the_waiting_take(addon):
    rig = rigs.animated_body()
    clip = sample(rig)
    ops.send_reference()
    addon.seed = 7
    ops.send_reference()
    viewport.assert_exact(rig, animatica.generate(clip, seed=7)[0])
    ops.next_take()
    viewport.assert_exact(rig, animatica.generate(clip, seed=8)[0])
    ops.discard_take()
    assert (action_name(rig), bpy.data.actions.keys()) == (
        "RigAction",
        ["RigAction", "RigAction take 1"],
    )


def test_the_panels_choices_reach_the_server(addon):
    rig = rigs.animate(rigs.build(), frames=(1, 30, 60))
    addon.armature, addon.action = rig, rig.animation_data.action
    rig.animation_data.action = None
    rigs.animate(rig, seed=3)
    rigs.animated_body(name="Bystander")
    addon.use_range = True
    assert (addon.frame_start, addon.frame_end) == (1, 60)
    addon.frame_start = 21
    with Scripted() as server:
        addon.server, addon.url = "URL", server.url
        ops.send_reference()
    assert len(json.loads(server.posts[0])["segments"][0]["rotations"]) == 40
    assert tuple(rig.animation_data.action.frame_range) == (21, 60)
    assert (
        max_joint_distance(sample(rig)[:1], sample(rig, (21, 22), action=addon.action)[:1]) < 1e-3
    )
    ops.discard_take()
    assert action_name(rig) == "RigAction.001"


def test_export_reference_writes_one_action_or_all(addon, tmp_path):
    rig = rigs.animated_body()
    rig.animation_data.action = None
    rigs.animate(rig, seed=1).animation_data.action.name = "a/b"
    ops.export_reference(filepath=str(tmp_path / "walk"))
    viewport.assert_exact(rig, json.loads((tmp_path / "walk.json").read_text()))
    ops.export_reference(filepath=str(tmp_path), all_actions=True)
    assert sorted(path.parent.name for path in tmp_path.glob("*/reference.json")) == [
        "RigAction",
        "a_b",
    ]


@pytest.mark.parametrize(
    ("trouble", "message"),
    [
        ("no armature", "no armature in the scene"),
        ("no animation", "has no animation"),
        ("one frame", "at least 2 frames"),
        ("down", "Cannot reach the server"),
        ("slow", "Timed out"),
        ("refusal", "400 invalid_options: no"),
    ],
)
def test_a_failure_is_one_line_and_changes_nothing(addon, scene, trouble, message):
    rig = rigs.build() if trouble == "no animation" else rigs.animated_body()
    if trouble == "no armature":
        scene.collection.objects.unlink(rig)
    scene.frame_set(3)
    addon.frame_start, addon.frame_end, addon.use_range = 4, 4, trouble == "one frame"
    before = viewport.state(rig)
    refusal = {"error": {"code": "invalid_options", "message": "no"}}
    delay = 60 if trouble == "slow" else 0
    with Scripted(script=lambda handler, _: handler.reply(400, refusal), delay=delay) as server:
        addon.server, addon.url = "URL", dead_url() if trouble == "down" else server.url
        addon.timeout = 0.3 if trouble == "slow" else 30
        with pytest.raises(RuntimeError, match=message):
            ops.send_reference()
    assert jobs.last_report.failed
    assert viewport.state(rig) == before


def test_unregister_leaves_nothing_behind(scene):
    for _ in range(2):
        animatica.register()
        animatica.unregister()
    assert not [name for name in dir(bpy.types) if name.startswith("ANIMATICA_REF")]
    assert not hasattr(scene, "animatica_ref")
    assert not hasattr(bpy.context.window_manager, "animatica_ref_all_notes")
    assert not [
        handler for handler in bpy.app.handlers.load_pre if "animatica" in handler.__module__
    ]
