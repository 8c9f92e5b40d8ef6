"""Many takes on one character, root bones, footsteps, and the engines' conventions."""

import json
from pathlib import Path

import numpy as np
import pytest
from io_scene_fbx import parse_fbx

import animatica
from animatica import read, write
from animatica.motion import quat
from animatica.motion.arrays import unit
from animatica.synthesis import example_walk

from ..support import baked, characters, gltf_consumers, rigs
from ..support.clips import max_joint_distance, random_clip
from ..support.gltf_consumers import split


@pytest.fixture
def hero(command, scene):
    """hero.blend, built as Mixamo's are: no root bone, in centimetres, and on its back."""
    rows = [
        (*names, *([100 * x, 100 * z, -100 * y] for x, y, z in ends))
        for *names, a, b in characters.bone_rows()
        for ends in [(a, b)]
    ]
    rig = characters.character(rows)
    rig.scale, rig.rotation_euler.x = (0.01, 0.01, 0.01), np.pi / 2
    rigs.save(command.folder / "hero.blend")
    write(example_walk(seconds=1), "clips/short.bvh")
    write(example_walk(60, seconds=2), "clips/long.json")


@pytest.mark.parametrize("output", ["set.glb", "set.fbx", "set.blend"])
def test_each_file_becomes_a_take_of_its_name(command, hero, output):
    flags = ["--to", "hero.blend", "--add-root"]
    result = command.result("retarget", "clips", "walk.json", "-o", output, *flags)
    assert [take["name"] for take in result["takes"]] == ["long", "short", "walk"]
    actions = command.result("info", output)["actions"]
    assert sorted(name.rpartition("|")[2] for name in actions) == ["long", "short", "walk"]
    command.result("retarget", "clips/short.bvh", "-o", "one.glb", *flags)
    take = read(
        output, action=next(name for name in actions if name.endswith("short")), root="root"
    )
    assert max_joint_distance(read("one.glb", root="root"), take) < 1e-4
    root, hips = take.positions([0, take.skeleton.index("Hips")]).swapaxes(0, 1)
    assert np.abs(root[:, 1]).max() < 1e-5
    assert np.abs(root - hips * [1, 0, 1]).max() < 0.06 < np.ptp(root[:, 2])


def test_actions_keep_their_names_and_repeats_are_numbered(command, hero):
    walk = example_walk(seconds=1)
    animatica.write_takes([walk.named("a"), walk[:9].named("short")], "two.glb")
    words = ["retarget", "two.glb", "clips/short.bvh", "--to", "soma30", "--all-actions", "-o"]
    result = command.result(*words, "set.glb")
    assert [each["name"] for each in split("set.glb")[0]["animations"]] == [
        "a",
        "short",
        "short.001",
    ]
    assert "takes_renamed" in [note["code"] for note in result["note_details"]]
    assert "BVH holds one take" in command(*words, "set.bvh").err
    checked = json.loads(command("check", "two.glb", "--all-actions", "--json").out)
    assert [(each["action"], each["frames"]) for each in checked["results"]] == [
        ("a", len(walk)),
        ("short", 9),
    ]


def test_a_bare_skeleton_gets_a_root_too(command):
    for output in ("a.bvh", "a.glb", "a.fbx"):
        command.result("export", "walk.json", "-o", output, "--add-root")
        clip = read(output, root="root")
        assert np.ptp(clip.root_positions[:, 2]) > 1
        assert np.abs(clip.root_positions[:, 1]).max() < 1e-5
        assert max_joint_distance(read("walk.json"), read(output)) < 1e-4
    assert "no place for a root" in command("export", "walk.json", "-o", "a.npz", "--add-root").err
    assert (
        "--engine is for FBX"
        in command("export", "walk.json", "-o", "a.bvh", "--engine", "godot").err
    )


def test_footsteps_are_markers_in_blender_and_extras_in_gltf(command, hero):
    for output in ("a.blend", "a.glb"):
        command.result("retarget", "walk.json", "--to", "hero.blend", "-o", output)
    rig = rigs.open_file(command.folder / "a.blend")
    markers = [(each.name, each.frame) for each in rig.animation_data.action.pose_markers]
    assert len(markers) >= 3
    for name, frame in markers:
        side = {"Footstep left": "L", "Footstep right": "R"}[name]
        before, _, planted, after = baked.heads(
            rig, [frame - 6, frame, frame + 1, frame + 7], [f"Foot.{side}"]
        )
        assert (
            np.linalg.norm(planted - before) > 3 * np.linalg.norm(after - planted)
            or frame < 7
            or frame > 53
        )
    steps = split("a.glb")[0]["animations"][0]["extras"]["footsteps"]
    assert [(f"Footstep {step['foot']}", round(step["time"] * 30) + 1) for step in steps] == markers


def fbx_facts(path):
    """An FBX's global settings, and each model's properties, as Blender's own parser reads them."""
    sections = {each.id: each for each in parse_fbx.parse(str(path))[0].elems}

    def properties(element):
        (found,) = [each for each in element.elems if each.id == b"Properties70"]
        return {each.props[0].decode(): each.props[4:] for each in found.elems}

    models = [each for each in sections[b"Objects"].elems if each.id == b"Model"]
    by_name = {each.props[1].split(b"\0")[0].decode(): properties(each) for each in models}
    return properties(sections[b"GlobalSettings"]), by_name


@pytest.mark.parametrize(
    ("engine", "up_axis", "centimetres"), [("unreal", 2, 1), ("unity", 1, 100), ("godot", 1, 100)]
)
def test_an_fbx_for_an_engine_has_no_scaled_or_turned_root(
    command, hero, engine, up_axis, centimetres
):
    command.result("retarget", "clips", "--to", "hero.blend", "-o", "a.fbx", "--engine", engine)
    settings, models = fbx_facts("a.fbx")
    assert settings["UpAxis"] == [up_axis]
    assert settings["UnitScaleFactor"] == pytest.approx([centimetres])
    assert set(models) == {"Armature", "Body", "root", *(row[0] for row in characters.bone_rows())}
    for name in ("Armature", "root", "Body"):
        assert models[name].get("Lcl Scaling", [1] * 3) == pytest.approx([1] * 3, abs=1e-5)
        assert models[name].get("Lcl Rotation", [0] * 3) == pytest.approx([0] * 3, abs=1e-3)
    assert models["Hips"]["Lcl Translation"][up_axis] == pytest.approx(96 / centimetres, rel=1e-4)
    command.result(
        "retarget", "clips/long.json", "--to", "hero.blend", "-o", "plain.fbx", "--fps", 60
    )
    rigs.open_file(command.folder / "plain.fbx")
    plain = characters.skin_points([2, 50])
    rigs.open_file(command.folder / "a.fbx")
    for name, points in characters.skin_points([1, 49]).items():
        assert np.abs(points - plain[name]).max() < 1e-3, name


def test_a_blend_keeps_the_speed_of_the_characters_own_take(command, hero):
    command.result("retarget", "walk.json", "--to", "hero.blend", "-o", "walker.fbx")
    command.result("retarget", "clips", "--to", "walker.fbx", "-o", "set.blend", "--fps", 60)
    old, new = read("walker.fbx"), read("set.blend", action="Rig|walk")
    assert new.fps == 60
    assert max_joint_distance(old, new[::2]) < 1e-4


def test_export_for_an_engine_writes_the_character_and_a_bad_take_is_named(command, hero):
    command.result("retarget", "clips", "--to", "hero.blend", "-o", "set.blend")
    command.result("export", "set.blend", "--all-actions", "--engine", "godot", "-o", "a.glb")
    document, _ = split("a.glb")
    assert (len(document["meshes"]), len(document["animations"])) == (1, 2)
    write(random_clip(1), "clips/odd.json")
    assert "take 'odd'" in command("retarget", "clips", "--to", "hero.blend", "-o", "b.glb").err


def test_a_control_rig_for_an_engine_is_plain_bones_under_a_root(command, rigify):
    rig = rigify("basic_human")
    rig.location, rig.rotation_euler.z = (3, 1, 0), 1.0
    rigs.save(command.folder / "rig.blend")
    command.result("retarget", "walk.json", "--to", "rig.blend", "-o", "a.glb", "--engine", "godot")
    nodes = split("a.glb")[0]["nodes"]
    assert {node["name"] for node in nodes if not node["name"].startswith("DEF-")} == {
        "Armature",
        "root",
    }
    travel = np.diff(read("a.glb", root="root").root_positions[[0, -1]], axis=0)[0]
    forward = np.diff(read("walk.json").root_positions[[0, -1]], axis=0)[0]
    assert np.allclose(unit(travel), unit(forward), atol=0.03)
    command.result("retarget", "walk.json", "--to", "rig.blend", "-o", "b.glb", "--travel", "root")
    assert np.ptp(read("b.glb", root="root").root_positions, axis=0).max() > 1


def test_loop_writes_a_closed_cycle_and_reports_its_speed(command, hero):
    write(example_walk(seconds=5), "capture.bvh")
    words = ["loop", "capture.bvh", "--to", "hero.blend", "--fps", 24, "-o"]
    speed = command.result(*words, "a.glb", "--add-root")["speed"]
    root = read("a.glb", root="root").root_positions
    assert np.allclose(np.diff(root, axis=0), [0, 0, speed / 24], atol=1e-5)
    assert f"Ground speed: {speed:.3f} m/s" in command(*words, "b.glb", "--travel", "in_place").out
    positions = read("b.glb").positions()
    assert np.abs(positions[-1] - positions[0]).max() < 1e-4
    (again,) = command.result("retarget", "b.glb", "--to", "hero.blend", "-o", "d.glb")["takes"]
    assert again["speed"] == pytest.approx(speed, rel=0.03)
    command.result(*words, "c.glb", "--mirror")
    for name in ("a.glb", "c.glb"):
        first = split(name)[0]["animations"][0]["extras"]["footsteps"][0]
        assert first == {"foot": "left", "time": pytest.approx(0, abs=0.1)}


@pytest.mark.slow
@pytest.mark.extras
def test_twenty_takes_on_mixamo_are_valid_and_travel_rightly_in_three_js(command, data):
    cycles = [
        "cmu_12_01_walk",
        "bandai_walk",
        "mixamo_walk_in_circle",
        "100style_skeleton_locomotion",
    ]
    for name in cycles:
        command.result("loop", data / f"bvh/{name}.bvh", "-o", f"set/{name}_loop.glb", "--fps", 30)
    others = [*sorted(data.glob("kimodo/soma30_*.npz")), *sorted(data.glob("kimodo/g1_*.npz"))]
    others += [
        data / f"bvh/{n}.bvh"
        for n in (
            "cmu_05_03_dance",
            "bandai_kick",
            "zup_dab",
            "xia_run_angry",
            "cmu_12_01_walk",
            "bandai_walk",
        )
    ]
    mixamo = data / "characters/mixamo_skinned.fbx"
    result = command.result(
        "retarget", "set", *others, "--to", mixamo, "--engine", "godot", "-o", "set.glb"
    )
    issues = gltf_consumers.validator_issues("set.glb")
    assert issues["numErrors"] == 0, issues
    takes = gltf_consumers.played_in_three_js("set.glb", ["root", "mixamorig:Hips"])
    assert list(takes) == [take["name"] for take in result["takes"]]
    assert len(takes) == 20
    sources = {path.stem: path for path in (*Path("set").iterdir(), *others)}
    rig = rigs.open_file(mixamo)
    for (name, take), summary in zip(takes.items(), result["takes"], strict=True):
        root, hips = take["positions"].swapaxes(0, 1)
        wanted = baked.fitted_to(rig, read(sources[name])).root_positions
        assert np.abs(hips[0] - wanted[0]).max() < 0.01, name
        assert np.abs(hips[-1] - wanted[-1]).max() < 0.06, name  # resampling may cut a last frame
        assert np.abs(root[:, 1]).max() < 1e-4
        assert np.linalg.norm(root - hips * [1, 0, 1], axis=1).max() < 0.3, name
        if name.endswith("_loop"):
            assert np.allclose(np.diff(root, axis=0), [0, 0, summary["speed"] / 30], atol=1e-4)
            assert quat.angle(take["rotations"][:, 0]).max() < 1e-3
            assert [step["foot"] for step in take["extras"]["footsteps"]] in (
                ["left", "right"],
                ["right", "left"],
            )
