"""The Retarget panel, and the role editor."""

import json
import math

import bpy
import numpy as np
import pytest

from animatica import retarget, write
from animatica.blender import sample
from animatica.blender.rest_pose import rest_skeleton
from animatica.body.humanoid import Humanoid
from animatica.synthesis import example_walk
from animatica.ui import jobs

from ..support import characters, people, rigs, toys, viewport
from ..support.clips import max_joint_distance

ops = bpy.ops.animatica_ref


@pytest.fixture
def pair(addon):
    """The walking example, and a bare rig of other proportions and bone rolls."""
    ops.add_example()
    source, target = bpy.context.object, rigs.build(rigs.ON_A_ROOT)
    addon.armature, addon.retarget.armature = target, source
    return source, target


def mean_limb_error(a, b):
    """The mean angle between two humanoid clips' limbs, in degrees."""
    return people.limb_error(a, Humanoid.of(a).roles, b, Humanoid.of(b).roles).mean()


def test_the_motion_plays_from_where_the_target_stands_and_faces(pair):
    source, target = pair
    source.location, source.rotation_euler.z = (-3, 1, 0), 1.0
    target.location, target.rotation_euler.z, target.scale = (4, 0, 2), math.pi / 2, (2, 2, 2)
    before, walk = viewport.state(source)["animation"], sample(source)
    assert ops.retarget() == {"FINISHED"}
    frames = range(1, len(walk) + 1)
    shown = viewport.bone_matrices(target, frames, ["Hips", "Foot.L", "Foot.R"])[..., :3, 3]
    travel = np.linalg.norm(walk.root_positions[-1] - walk.root_positions[0]) * 1.7 / 0.84
    assert shown[-1, 0] - shown[0, 0] == pytest.approx([travel, 0, 0], abs=0.04 * travel)
    assert shown[0, 0, [0, 2]] == pytest.approx([4, 0], abs=0.15)
    assert shown[:, 1:, 1].min() == pytest.approx(2.2, abs=0.01)
    assert (tuple(target.location), viewport.state(source)["animation"]) == ((4, 0, 2), before)


@pytest.mark.slow
def test_a_walk_on_the_spot_whose_scaled_object_travels(pair, tmp_path):
    source, target = pair
    hips = source.pose.bones["Hips"].path_from_id("location")
    for curve in rigs.curves(source.animation_data.action):
        curve.mute = curve.data_path == hips
    source.pose.bones["Hips"].location = (0, 0, 0)
    source.scale = (0.5, 0.5, 0.5)
    rigs.key(source, "location", {1: (0, 0, 0), 60: (0, -2, 0)})
    ops.retarget()
    moved = sample(target)
    assert np.ptp(moved.root_positions[:, 2]) == pytest.approx(2 * 0.85 / 0.42, rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("travel", ["hips", "root", "object", "in_place"])
def test_each_kind_of_travel_moves_its_own_part_of_the_rig(addon, pair, travel):
    addon.retarget.travel, (source, target) = travel, pair
    ops.retarget()
    assert mean_limb_error(sample(source), sample(target)) < 2
    shown = viewport.bone_matrices(target, (1, 100), ["Root", "Hips"])[..., :3, 3]
    moved = np.linalg.norm(shown[1] - shown[0], axis=1) > 1
    assert (*moved, target.location.length > 1) == {
        "hips": (False, True, False),
        "root": (True, True, False),
        "object": (True, True, True),
        "in_place": (False, False, False),
    }[travel]


def test_the_source_may_be_all_actions_or_a_file(addon, pair, tmp_path):
    source, target = pair
    source.animation_data.action.copy().name = "Second"
    addon.retarget.all_actions = True
    ops.retarget()
    assert jobs.last_report.headline == "Retargeted 2 actions"
    write(example_walk(seconds=1), tmp_path / "stroll.bvh")
    addon.retarget.source, addon.retarget.filepath = "FILE", str(tmp_path / "stroll.bvh")
    ops.retarget()
    assert target.animation_data.action.name == "stroll"
    assert mean_limb_error(example_walk(seconds=1), sample(target)) < 2


def test_a_source_whose_action_also_has_another_objects_slot(pair):
    source, target = pair
    walk, action = sample(source), source.animation_data.action
    other = rigs.add_object("Prop")
    other.animation_data_create().action = action
    if hasattr(action, "slots"):
        other.animation_data.action_slot = action.slots.new("OBJECT", "Prop")
        rigs.key(other, "location", {1: (0, 0, 0), 60: (5, 0, 0)})
    ops.retarget()
    assert max_joint_distance(retarget(walk, rest_skeleton(target)), sample(target)) < 1e-3


def test_onto_rigify_left_in_ik(addon, rigify, tmp_path):
    rig, walk = rigify("basic_human"), example_walk(seconds=1)
    write(walk, tmp_path / "walk.json")
    ops.import_motion(filepath=str(tmp_path / "walk.json"), target="SELECTED")
    assert mean_limb_error(walk, sample(rig)) < 2
    assert max_joint_distance(retarget(walk, rest_skeleton(rig)), sample(rig)) < 0.01
    assert not [name for name in rigs.keyed_bones(rig.animation_data.action) if "DEF" in name]


def test_send_from_one_rig_to_another(addon, pair):
    addon.source, target = pair
    ops.send_reference()
    assert np.ptp(sample(target).root_positions[:, 2]) > 2
    ops.discard_take()
    assert target.animation_data is None


def test_roles_are_corrected_saved_and_loaded(addon, pair, tmp_path):
    path = tmp_path / "roles.json"
    ops.edit_roles()
    entries = addon.role_maps[0].entries
    assert entries["leftLowerLeg"].bone == "Shin.L"
    entries["head"].bone = ""
    ops.save_roles(filepath=str(path))
    assert json.loads(path.read_text())["roles"]["head"] is None
    ops.reset_roles()
    ops.load_roles(filepath=str(path))
    ops.retarget()
    assert "Head" not in rigs.keyed_bones(pair[1].animation_data.action)

    addon.role_maps[0].entries["leftFoot"].bone = "Hand.L"
    with pytest.raises(RuntimeError, match="role map does not fit"):
        ops.retarget()


@pytest.mark.parametrize("mesh", [True, False])
def test_onto_a_block_figure_on_a_platform_and_back(addon, pair, mesh):
    source, person = pair
    rows = toys.blender_rows("hanging")
    addon.armature = toy = characters.character(rows) if mesh else rigs.build(rows)
    toy.location, toy.rotation_euler.z = (2, 0, 0.5), math.pi / 2
    ops.edit_roles()
    listed = {entry.name: entry.bone for entry in addon.role_maps[0].entries if entry.bone}
    assert listed == {role: role for role, *_ in rows}
    ops.retarget()
    for frame in range(1, 60, 5):
        bpy.context.scene.frame_set(frame)
        tails = {bone.name: toy.matrix_world @ bone.tail for bone in toy.pose.bones}
        assert min(tail.z for tail in tails.values()) == pytest.approx(0.5, abs=0.015)
        assert tails["leftUpperArm"].z < 1.2
    assert tails["head"].x > 3

    addon.armature, addon.retarget.armature = person, toy
    ops.retarget()
    assert "arm_direction_guessed" not in {note.code for note in jobs.last_report.notes}
    assert mean_limb_error(sample(source), sample(person)) < 15
