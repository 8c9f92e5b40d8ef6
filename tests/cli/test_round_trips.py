"""What a character's file keeps on its way through a verb, with `--preserve` and without."""

import shutil
import zipfile
from pathlib import Path

import bpy
import numpy as np
import pytest

from animatica import read, write
from animatica.blender import bake, compat
from animatica.synthesis import example_walk

from ..support import baked, characters, rigs
from ..support.clips import max_joint_distance
from ..support.gltf_consumers import split


def run(command, *words):
    """Run a verb that must succeed. Returns its JSON, with its notes by code as "codes"."""
    result = command.result(*words)
    (details,) = [
        each["note_details"] for each in result.get("results", []) if "input" in each
    ] or [result["note_details"]]
    return result | {"codes": {note["code"]: note["message"] for note in details}}


def travel_of(path, bone):
    """How far a bone gets from its start, as Blender plays a file."""
    rig = rigs.open_file(Path(path).absolute())
    return np.linalg.norm(
        np.diff(baked.heads(rig, rig.animation_data.action.frame_range, [bone]), axis=0)
    )


@pytest.fixture
def hero(command, scene):
    """hero.blend: a textured character with "wave" in its NLA, playing "walk" from frame 100."""
    rig = characters.character(characters.rooted_rows())
    characters.paint(bpy.data.objects["Body"], command.folder / "skin.png", (1, 0, 0))
    rigs.animate(rig, names=["Arm.L"]).animation_data.action.name = "wave"
    rigs.push_down(rig)
    bake(baked.fitted_to(rig), rig, start=100, travel="root", name="walk")
    return rigs.save(command.folder / "hero.blend")


@pytest.mark.parametrize("output", ["out.glb", "out.fbx", "out.blend"])
def test_root_motion_and_textures_survive_without_a_flag(command, hero, output):
    before = travel_of(hero, "root")
    codes = run(command, "clean", hero, "-o", output)["codes"]
    assert travel_of(output, "root") == pytest.approx(before, abs=1e-3)
    assert before > 1
    if output != "out.blend":
        assert "'wave'" in codes["takes_left_out"]
        Path("skin.png").unlink()
        rigs.open_file(command.folder / output)
    assert [image.size[:] for image in bpy.data.images if image.source == "FILE"] == [(4, 4)]


def test_root_motion_and_textures_survive_in_a_usdz_without_a_flag(command, hero):
    before = travel_of(hero, "root")
    assert "'wave'" in run(command, "clean", hero, "-o", "out.usdz")["codes"]["takes_left_out"]
    assert travel_of("out.usdz", "root") == pytest.approx(before, abs=1e-3)
    archive = zipfile.ZipFile("out.usdz")
    assert Path("skin.png").read_bytes() in map(archive.read, archive.namelist())


def test_a_new_take_keeps_the_travel_on_the_root_unless_told_otherwise(command, hero):
    run(command, "send", hero, "-o", "a.glb", "--duration", 120, "--seed", 1)
    assert travel_of("a.glb", "root") == pytest.approx(travel_of("a.glb", "Hips"), abs=0.1)
    assert travel_of("a.glb", "root") > 3
    run(command, "send", hero, "-o", "b.glb", "--travel", "hips", "--seed", 1)
    assert travel_of("b.glb", "root") < 1e-4


def test_a_texture_that_cannot_be_written_is_named(command, hero):
    Path("skin.png").unlink()
    assert (
        "'skin.png'" in run(command, "clean", hero, "-o", "out.fbx")["codes"]["textures_left_out"]
    )


def test_a_preserved_blend_has_the_same_takes_on_the_same_frames(command, hero):
    run(command, "send", hero, "-o", "out.blend", "--preserve", "--duration", 90, "--seed", 1)
    rig = rigs.open_file(command.folder / "out.blend")
    assert sorted(bpy.data.actions.keys()) == ["walk", "wave"]
    assert rig.animation_data.action.name == "walk"
    assert rig.animation_data.action.frame_range[:] == (100, 189)
    assert (bpy.context.scene.frame_start, bpy.context.scene.frame_end) == (1, 250)
    run(command, "clean", hero, "-o", "wave.blend", "--preserve", "--action", "wave")
    rig = rigs.open_file(command.folder / "wave.blend")
    assert sorted(bpy.data.actions.keys()) == ["walk", "wave"]
    assert rig.animation_data.nla_tracks[0].strips[0].action.name == "wave"
    assert rig.animation_data.action.name == "walk"


@pytest.mark.parametrize("output", ["out.glb", "out.fbx"])
def test_a_preserved_export_to_another_format_has_every_take(command, hero, output):
    run(command, "export", hero, "-o", output, "--preserve")
    actions = run(command, "info", output)["actions"]
    assert sorted(name.rpartition("|")[2] for name in actions) == ["walk", "wave"]
    for action in actions:
        wanted = read(hero, action=action.rpartition("|")[2], root="Hips")
        assert max_joint_distance(wanted, read(output, action=action, root="Hips")) < 1e-4


def test_shape_keys_stay_with_several_takes_and_keep_their_time(command, hero):
    body = bpy.data.objects["Body"]
    body.shape_key_add()
    rigs.key(body.shape_key_add(name="Smile"), "value", {100: 0.0, 130: 1.0, 159: 1.0})
    rigs.save(hero)
    for words in (["export", "--preserve"], ["clean", "--all-actions"]):
        run(command, *words, hero, "-o", "set.glb")
        channels = [each for take in split("set.glb")[0]["animations"] for each in take["channels"]]
        assert "weights" in {channel["target"]["path"] for channel in channels}
    run(command, "clean", hero, "--fps", 60, "-o", "fast.glb")
    rigs.open_file(command.folder / "fast.glb")
    bpy.context.scene.frame_set(12)  # half a second, in the new scene's 24 fps
    assert bpy.data.shape_keys[0].key_blocks["Smile"].value == pytest.approx(0.5, abs=0.05)


def test_without_the_flag_a_note_points_to_it(command):
    write(example_walk(seconds=1), "walk.bvh")
    for verb in ("export", "clean", "send"):
        assert (
            "--preserve" in run(command, verb, "walk.bvh", "-o", "a.bvh")["codes"]["not_preserved"]
        )
        assert "not_preserved" not in run(command, verb, "walk.bvh", "-o", "a.glb")["codes"]
        assert (
            "not_preserved"
            not in run(command, verb, "walk.bvh", "-o", "a.bvh", "--preserve")["codes"]
        )


def test_a_batch_keeps_each_files_format_and_is_redone_for_the_flag(command):
    write(example_walk(seconds=1), "in/a.bvh", units="mm")
    write(example_walk(), "in/b.glb")
    assert command("export", "in", "-o", "out").code == 0
    assert command("export", "in", "-o", "out", "--preserve").out == "Wrote 2 files to out\n"
    assert Path("out/a.bvh").read_bytes() == Path("in/a.bvh").read_bytes()
    assert split("out/b.glb") == split("in/b.glb")
    assert command("export", "in/a.bvh", "in/b.glb", "-o", "in", "--preserve").code == 1


@pytest.mark.extras
def test_usd_keeps_its_layers_and_gets_the_new_motion(command, data):
    assert compat.has_pxr()
    from pxr import Usd

    source = data / "characters/cesium_man.usdz"
    run(command, "export", source, "-o", "same.usdz", "--preserve")
    old, same = (Usd.Stage.Open(str(path)) for path in (source, command.folder / "same.usdz"))
    assert same.GetRootLayer().ExportToString() == old.GetRootLayer().ExportToString()
    assert zipfile.ZipFile("same.usdz").namelist() == zipfile.ZipFile(source).namelist()
    run(command, "export", source, "-o", "left.usda", "--preserve", "--mirror")
    run(command, "export", source, "-o", "left.bvh", "--mirror")
    assert max_joint_distance(read("left.bvh", units="cm"), read("left.usda")) < 1e-4
    assert max_joint_distance(read(source), read("left.usda")) > 0.1
    new = Usd.Stage.Open(str(command.folder / "left.usda"))
    assert [prim.GetPath() for prim in new.Traverse()] == [
        prim.GetPath() for prim in old.Traverse()
    ]
    assert Path("0/CesiumMan_img0.jpg").exists()


@pytest.mark.slow
def test_the_knight_keeps_his_root_motion_and_his_texture(command, data):
    knight = data / "characters/kaykit_knight.glb"
    run(command, "retarget", "walk.json", "--to", knight, "--travel", "root", "-o", "k.glb")
    travel = travel_of("k.glb", "root")
    assert travel > 0.5
    for output, *flags in (["a.glb"], ["b.glb", "--preserve"], ["c.fbx"]):
        run(command, "clean", "k.glb", "-o", output, *flags)
        assert travel_of(output, "root") == pytest.approx(travel, abs=0.02), output
        assert {image.size[0] for image in bpy.data.images} == {1024}, output


@pytest.mark.slow
def test_three_takes_are_kept_or_named(command, data):
    shutil.copy(data / "characters/mixamo_xbot_3_actions.glb", "x.glb")
    codes = run(command, "clean", "x.glb", "-o", "a.glb")["codes"]
    names = [each["name"] for each in split("x.glb")[0]["animations"]]
    assert f"{names[1]!r}, {names[2]!r}" in codes["takes_left_out"]
    assert "take names" in codes["not_preserved"]
    for flags in (["--preserve"], ["--preserve", "--all-actions"], ["--all-actions"]):
        run(command, "clean", "x.glb", "-o", "b.glb", *flags)
        assert [each["name"] for each in split("b.glb")[0]["animations"]] == names
