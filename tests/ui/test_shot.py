"""Shots from the panel, judged by where Blender shows the bones after the bake."""

import json

import bpy
import numpy as np
import pytest
from mathutils import Quaternion

from animatica import read, write
from animatica.blender import sample
from animatica.formats.gltf import writer
from animatica.synthesis import example_walk
from animatica.ui import jobs, models

from ..support import rigs, viewport
from ..support.clips import max_joint_distance
from ..support.servers import Scripted

ops = bpy.ops.animatica_ref
SCALE = 1.5


@pytest.fixture
def rig(addon):
    """The example, moved to (3, 2), turned to face +X, and half as large again."""
    ops.add_example()
    rig = bpy.context.object
    rig.location, rig.rotation_euler.z, rig.scale = (3, 2, 0), np.pi / 2, [SCALE] * 3
    bpy.context.view_layer.update()
    return rig


def positions(rig, bone, *frames):
    """A bone's positions (T, 3) on scene frames, in Blender's own world space."""
    return viewport.bone_matrices(rig, frames, [bone])[:, 0, [0, 2, 1], 3] * (1, -1, 1)


def send():
    assert ops.send_reference() == {"FINISHED"}, jobs.last_report


def add_empty(name, location):
    added = rigs.add_object(name)
    added.location = location
    return added


def add_three_segments(addon):
    for kind, length in (("REFERENCE", 50), ("UNCONDITIONED", 10), ("REFERENCE", 60)):
        ops.add_segment(kind=kind)
        addon.shot.segments[-1].length = length


def markers():
    """The timeline's markers as (frame, name), in order."""
    return sorted((marker.frame, marker.name) for marker in bpy.context.scene.timeline_markers)


def test_segments_are_markers_and_are_saved(addon, rig, scene, tmp_path):
    scene.timeline_markers.new("End", frame=7)
    add_three_segments(addon)
    ops.move_segment(step=-1)
    assert markers() == [
        (1, "1 Walk"),
        (7, "End"),
        (51, "2 Walk"),
        (111, "3 Unconditioned"),
        (121, "End'"),
    ]
    scene.timeline_markers["2 Walk"].frame = 41
    ops.time_by_markers()
    rigs.open_file(rigs.save(tmp_path / "shot.blend"))
    segments = bpy.context.scene.animatica_ref.shot.segments
    assert [(s.kind[0], s.length) for s in segments] == [("R", 40), ("R", 70), ("U", 10)]
    for _ in range(3):
        ops.remove_segment()
    assert markers() == [(7, "End")]


def test_a_shot_starts_where_the_character_stands_and_faces(addon, rig, tmp_path):
    write(example_walk(24, 3), tmp_path / "walk.bvh")
    add_three_segments(addon)
    first = addon.shot.segments[0]
    first.use_file, first.filepath = True, str(tmp_path / "walk.bvh")
    (stood,) = positions(rig, "Hips", 1)
    send()
    start, end = positions(rig, "Hips", 1, 35)
    assert np.allclose(start, stood, atol=0.04)
    assert end[0] - start[0] > 1
    assert abs(end[1] - start[1]) < 0.2 * (end[0] - start[0])


def test_a_curve_is_followed(addon, rig):
    curve = rigs.add_object("Way", bpy.data.curves.new("Way", "CURVE"))
    spline, angles = curve.data.splines.new("POLY"), np.linspace(0, 1.5, 40)
    spline.points.add(39)
    for point, angle in zip(spline.points, angles, strict=True):
        point.co = (2.5 * np.sin(angle), 2.5 - 2.5 * np.cos(angle), 0, 1)
    curve.location, curve.scale, curve.data.bevel_depth = (3, 2, 0), (2, 2, 2), 0.1
    addon.shot.curve = curve
    send()
    hips = positions(rig, "Hips", *(*range(1, 180, 11), 180))[:, :2]
    assert np.abs(np.linalg.norm(hips - (3, 7), axis=1) - 5).max() < 0.05 * SCALE
    assert np.allclose(hips[-1], (3 + 5 * np.sin(1.5), 7 - 5 * np.cos(1.5)), atol=0.05)


def test_a_script_hears_that_a_path_was_missed(addon, rig, capfd):
    addon.shot.waypoints = bpy.data.collections.new("Way")
    addon.shot.waypoints.objects.link(add_empty("Far", (90, 5, 0)))
    send()
    assert "baked 180 frames, but 1 goal could not be met" in "".join(capfd.readouterr())
    assert "cannot keep up" in rig.animation_data.action["animatica_notes"]


def test_waypoints_are_passed_in_the_order_of_their_names(addon, rig):
    addon.shot.waypoints = bpy.data.collections.new("Way")
    for name, location in (("Stop 10", (9, 5, 0)), ("Stop 2", (6, 2.5, 0))):
        addon.shot.waypoints.objects.link(add_empty(name, location))
    send()
    hips = positions(rig, "Hips", *range(1, 181))[:, :2]
    assert np.linalg.norm(hips - (6, 2.5), axis=1).min() < 0.05 * SCALE
    assert np.allclose(hips[-1], (9, 5), atol=0.05)


def test_a_key_pose_and_a_moving_pin_are_met(addon, rig, scene):
    target = add_empty("Handle", positions(rig, "RightHand", 100)[0] + (0.1, 0, 0.3))
    rigs.key(target, "location", {100: target.location[:], 104: np.add(target.location, 0.1)})
    ops.add_pin()
    pin = addon.shot.pins[0]
    pin.target, pin.frame_start, pin.frame_end = target, 100, 104
    scene.frame_set(40)
    rig.pose.bones["LeftUpperArm"].rotation_quaternion = Quaternion((1, 0, 0), 1.2)
    bpy.context.view_layer.update()
    posed = {bone.name: rig.matrix_world @ bone.head for bone in rig.pose.bones}
    ops.add_key_pose()
    send()
    assert max(np.linalg.norm(positions(rig, name, 40) - posed[name]) for name in posed) < 0.01
    for frame in (100, 102, 104):
        assert np.linalg.norm(positions(rig, "RightHand", frame) - target.location) < 0.01


def test_the_feet_follow_a_ground_mesh(addon, rig):
    mesh = bpy.data.meshes.new("Ramp")
    mesh.from_pydata([(-1, -2, -0.1), (9, -2, 0.9), (9, 2, 0.9), (-1, 2, -0.1)], [], [range(4)])
    addon.shot.ground = ramp = rigs.add_object("Ramp", mesh)
    ramp.location, ramp.scale = (3, 2, 0), (2, 2, 2)
    flat = positions(rig, "LeftToes", *range(1, 40))[:, 2].min()
    send()
    toes = positions(rig, "LeftToes", *range(100, 140))
    assert toes[:, 0].min() > 7
    assert (toes[:, 2] - 0.1 * (toes[:, 0] - 3)).min() == pytest.approx(flat, abs=0.025)


def test_a_constraint_outside_the_take_changes_nothing(addon, rig, scene):
    scene.frame_set(200)
    ops.add_key_pose()
    before = viewport.state(rig)
    with pytest.raises(RuntimeError, match="on frame 200, outside the take's frames 1 to 180"):
        ops.send_reference()
    assert viewport.state(rig) == before


def test_samples_are_flipped_through_and_one_is_kept(addon, rig):
    addon.samples, addon.use_length, addon.length = 3, True, 200
    send()
    first = sample(rig)
    ops.flip_take(step=-1)
    last = sample(rig)
    assert max_joint_distance(first, last) > 0.05
    ops.keep_take()
    assert bpy.data.actions.keys() == ["Walk", "Walk take 1-3"]
    assert max_joint_distance(sample(rig), last) == 0


def test_a_loop_in_place_ends_on_its_first_pose(addon, rig):
    addon.loop, addon.travel = True, "in_place"
    send()
    ends = viewport.bone_matrices(rig, (1, 180))
    assert np.allclose(*ends, atol=2e-3)


def test_a_loop_round_a_circle_closes_and_is_what_gets_exported(addon, rig, tmp_path):
    bpy.ops.curve.primitive_bezier_circle_add(radius=2)
    addon.shot.curve, addon.loop, addon.action = bpy.context.object, True, bpy.data.actions[0]
    addon.use_length, addon.length = True, 230
    send()
    assert not jobs.last_report.notes
    assert np.allclose(*viewport.bone_matrices(rig, (1, 230)), atol=0.01)
    ops.export_motion(filepath=str(tmp_path / "a.glb"))
    assert max_joint_distance(read(tmp_path / "a.glb"), sample(rig)) < 1e-3
    addon.armature = rigs.build([("Tail", None, (0, 0, 0), (0, 0, 1))])
    assert addon.action is None


def test_a_segment_is_redone_with_the_rest_held(addon, rig):
    add_three_segments(addon)
    send()
    before = viewport.bone_matrices(rig, range(1, 121))[..., :3, 3]
    addon.shot.active, addon.variation = 0, 1
    assert ops.redo_segment() == {"FINISHED"}
    after = viewport.bone_matrices(rig, range(1, 121))[..., :3, 3]
    assert np.abs(after - before)[50:].max() < 1e-4
    assert np.abs(after - before)[:50].max() > 0.02
    steps = [np.linalg.norm(np.diff(take, axis=0), axis=-1).max() for take in (before, after)]
    assert steps[1] < 1.5 * steps[0]
    ops.discard_take()
    assert bpy.data.actions.keys() == ["Walk"]


@pytest.mark.parametrize("keep", [ops.keep_as_strip, ops.splice_take], ids=["strip", "splice"])
def test_a_take_is_blended_into_what_the_rig_played(addon, rig, keep):
    frames = range(1, 181)
    old = viewport.bone_matrices(rig, frames)
    ops.add_segment()
    addon.shot.frame_start, addon.shot.segments[0].length, addon.shot.match_ends = 41, 60, True
    send()
    take = viewport.bone_matrices(rig, frames)
    assert keep(blend=8) == {"FINISHED"}
    now = viewport.bone_matrices(rig, frames)
    assert np.abs(take - old)[50:90].max() > 0.05
    assert np.allclose(now[49:91], take[49:91], atol=1e-3)
    assert np.allclose(now[np.r_[:41, 99:180]], old[np.r_[:41, 99:180]], atol=1e-3)
    assert "Walk" in bpy.data.actions
    assert not ops.discard_take.poll()


def test_a_splice_warns_where_the_take_is_far_from_the_old_motion(addon, rig):
    addon.shot.waypoints = bpy.data.collections.new("Way")
    addon.shot.waypoints.objects.link(add_empty("Stop", (6, 8, 0)))
    send()
    ops.splice_take(frame_start=1, frame_end=150)
    (note,) = jobs.last_report.notes
    assert (note.code, note.frames) == ("splice_gap", ((150, 151),))
    assert note.startswith(f"On frame 150 the take is {note.figures['distance_m']:.2f} m")


def test_selected_characters_are_one_batch(addon, rig):
    other = rig.copy()
    bpy.context.scene.collection.objects.link(other)
    other.location.y += 4
    other.select_set(True)
    addon.all_selected = True
    send()
    assert rig.animation_data.action.name == "Walk take 1"
    assert other.animation_data.action.name == "Walk take 2"
    assert positions(other, "Hips", 1)[0, 1] == pytest.approx(6, abs=0.1)
    ops.discard_take()
    assert bpy.data.actions.keys() == ["Walk"]


def test_only_what_the_model_advertises_is_offered(addon, rig, scene):
    options = [
        {"name": "steps", "type": "integer", "default": 20, "minimum": 1, "maximum": 50},
        {"name": "mood", "type": "enum", "values": ["calm", "cross"], "default": "calm"},
    ]
    model = {"supported_segments": ["pose"], "model_options": options, "supports_loop": False}
    pose = writer.encode([sample(rig)[20:21]], True)
    wanted = positions(rig, "LeftHand", 21) - positions(rig, "Hips", 21)
    assert not ops.pose_from_text.poll()
    with Scripted(model, lambda handler, _: handler.reply(200, pose)) as server:
        addon.server, addon.url = "URL", server.url
        assert models.why_unavailable(addon, "loop").startswith("Connect")
        ops.connect()
        assert models.why_unavailable(addon, "loop") == "'scripted' makes no loops"
        addon.options["steps"].whole, addon.shot.pose_prompt = 99, "mid-stride"
        ops.set_option(option="mood", value="cross")
        scene.frame_set(5)
        assert ops.pose_from_text() == {"FINISHED"}
    asked = json.loads(server.posts[0])
    assert asked["options"]["model_options"] == {"steps": 50, "mood": "cross"}
    assert asked["segments"] == [{"type": "pose", "prompt": "mid-stride"}]
    got = positions(rig, "LeftHand", 5) - positions(rig, "Hips", 5)
    assert got[0, 2] == pytest.approx(wanted[0, 2], abs=1e-3)
