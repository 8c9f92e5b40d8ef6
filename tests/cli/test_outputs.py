"""No output replaces what a job read, and a failed write leaves the old file."""

import json
import os
import shutil
import sys
from pathlib import Path

import bpy
import pytest

import animatica
from animatica import AnimaticaError, Progress, read, write
from animatica.blender.io import exporters
from animatica.formats.table import FORMATS, format_of
from animatica.outputs import side_folder
from animatica.synthesis import example_walk
from animatica.tasks.worker import Worker
from animatica.tasks.writer import replacing_scene

from ..support import characters, processes, rigs, viewport


def assert_refused(command, victim, *arguments, cause="this is an input"):
    """The command fails with this cause, leaves the file `victim` as it is, and adds no file."""
    before, files = Path(victim).read_bytes(), set(command.folder.rglob("*"))
    done = command(*arguments)
    assert done.code == 1
    assert cause in done.err
    assert Path(victim).read_bytes() == before
    assert set(command.folder.rglob("*")) == files


@pytest.fixture
def linking_scene(command, scene):
    """shot.blend animates a library override of the character in char.blend."""
    characters.character()
    rigs.save(command.folder / "char.blend")
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(command.folder / "char.blend"), link=True) as (_, linked):
        linked.objects = ["Rig"]
    armature = linked.objects[0].override_create()
    bpy.context.scene.collection.objects.link(armature)
    bpy.context.view_layer.update()
    rigs.animate(armature, size=0.1)
    return rigs.save(command.folder / "shot.blend")


def test_an_input_is_refused_under_any_of_its_names(command):
    os.symlink("walk.json", "link.json")
    os.link("walk.json", "twin.json")
    os.symlink(".", "here")
    for name in ("nope/../walk.json", "link.json", "twin.json", "here/walk.json"):
        for verb in ("export", "send", "clean"):
            assert_refused(command, "walk.json", verb, "walk.json", "-o", name)


def test_a_role_map_is_an_input(command):
    assert command("info", "walk.json", "--save-roles", "roles.json").code == 0
    assert_refused(
        command, "roles.json", "export", "walk.json", "--roles", "roles.json", "-o", "roles.json"
    )


def test_a_linked_library_is_an_input(command, linking_scene):
    assert_refused(command, "char.blend", "send", linking_scene, "-o", "char.blend")
    assert_refused(
        command, "char.blend", "retarget", "walk.json", "--to", linking_scene, "-o", "char.blend"
    )


def test_a_batch_spares_the_library_of_a_later_input(command, linking_scene):
    write(example_walk(seconds=1), "char.bvh")
    before = Path("char.blend").read_bytes()
    Path("scenes").mkdir()
    rigs.save(command.folder / "scenes/later.blend")
    done = command("export", "char.bvh", "scenes", "-o", ".", "--format", "blend", "--jobs", "1")
    assert "char.blend: this is an input" in done.err
    assert "Wrote 1 file" in done.out
    assert Path("char.blend").read_bytes() == before


def test_a_batch_spares_an_input_that_an_old_output_links_to(command):
    write(example_walk(seconds=1), "other.bvh")
    Path("out").mkdir()
    os.symlink("../other.bvh", "out/walk.bvh")
    before = Path("other.bvh").read_bytes()
    assert command("export", "walk.json", "other.bvh", "-o", "out", "--format", "bvh").code == 1
    assert Path("other.bvh").read_bytes() == before


def test_the_panel_spares_the_open_scenes_library(linking_scene, command):
    bpy.ops.wm.open_mainfile(filepath=str(linking_scene))
    library, before = command.folder / "char.blend", Path("char.blend").read_bytes()
    bpy.context.view_layer.objects.active = bpy.context.scene.objects["Rig"]
    animatica.register()
    try:
        with pytest.raises(RuntimeError, match="this is an input"):
            bpy.ops.animatica_ref.export_motion(filepath=str(library))
    finally:
        animatica.unregister()
    assert library.read_bytes() == before


def test_a_gltfs_buffer_and_texture_are_inputs(command, scene):
    rigs.animate(characters.character())
    characters.paint(bpy.data.objects["Body"], command.folder / "my skin.png", (1, 0, 0))
    bpy.ops.export_scene.gltf(filepath=os.path.abspath("hero.gltf"), export_format="GLTF_SEPARATE")
    for linked in ("hero.bin", "my skin.png"):
        assert_refused(command, linked, "export", "hero.gltf", "-o", linked, "--format", "bvh")


@pytest.mark.extras
def test_a_usd_sublayer_is_an_input(command):
    write(example_walk(seconds=1), "char.usda")
    Path("shot.usda").write_text('#usda 1.0\n(\n subLayers = [@char.usda@]\n upAxis = "Z"\n)\n')
    assert_refused(command, "char.usda", "export", "shot.usda", "-o", "char.usda")


def test_a_read_only_file_is_refused(command):
    Path("locked.bvh").write_text("approved")
    Path("locked.bvh").chmod(0o444)
    arguments = "export", "walk.json", "-o", "locked.bvh"
    assert_refused(command, "locked.bvh", *arguments, cause="read-only")


def test_a_mode_is_kept_and_a_link_is_written_through(command):
    Path("store").mkdir()
    Path("store/real.bvh").write_text("old")
    Path("store/real.bvh").chmod(0o600)
    os.symlink("store/real.bvh", "link.bvh")
    assert command("export", "walk.json", "-o", "link.bvh").code == 0
    assert Path("link.bvh").is_symlink()
    assert Path("store/real.bvh").stat().st_mode & 0o777 == 0o600
    assert len(read("store/real.bvh")) == len(read("walk.json"))
    assert os.listdir("store") == ["real.bvh"]


def test_a_pipe_is_not_replaced_by_a_file(command):
    os.mkfifo("pipe.bvh")
    assert "not a regular file" in command("export", "walk.json", "-o", "pipe.bvh").err
    assert Path("pipe.bvh").is_fifo()


_ON_A_FULL_DISK = """
import json, os, subprocess, sys
from pathlib import Path
import animatica
from animatica.synthesis import example_walk
from animatica.tasks.worker import Worker

Worker.shared_processes = {}
disk, found = Path(sys.argv[1]), {}
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24k", "tmpfs", disk], check=True)
for name in sys.argv[2:]:
    (disk / name).write_text("good")
    try:
        animatica.write(example_walk(seconds=8), disk / name)
    except animatica.AnimaticaError as error:
        found[name] = str(error), (disk / name).read_text(), os.listdir(disk)
    (disk / name).unlink()
print(json.dumps(found))
"""


@pytest.mark.extras
def test_a_full_disk_is_named_and_the_old_file_kept(tmp_path):
    private_mounts = "unshare", "--map-root-user", "--mount"
    if not shutil.which("unshare") or processes.run(*private_mounts, "true").returncode:
        pytest.skip("needs a private mount namespace, for a small disk")
    names = ["t.bvh", "t.usdc", "t.usda", "t.usdz", "t.fbx", "t.blend"]
    script = sys.executable, "-c", _ON_A_FULL_DISK, tmp_path
    found = json.loads(processes.run(*private_mounts, *script, *names, cwd=processes.ROOT).stdout)
    assert list(found) == names
    for name, (message, content, files) in found.items():
        assert "No space" in message
        assert (content, files) == ("good", [name])


@pytest.mark.parametrize("name", ["t.fbx", "t.glb"])
def test_an_export_that_cannot_be_read_back_is_not_kept(name, tmp_path, scene):
    armature, path = rigs.animated_body(), tmp_path / name
    path.write_text("good")
    kind = FORMATS[path.suffix[1:]]

    def export_half(scratch):
        exporters.save_scene(scratch, kind.name, armature)
        os.truncate(scratch, scratch.stat().st_size // 2)

    with (
        Worker() as worker,
        pytest.raises(AnimaticaError, match="cannot be read back"),
        replacing_scene(path, kind, example_walk(), worker, Progress()) as scratch,
    ):
        export_half(scratch)
    assert (path.read_text(), os.listdir(tmp_path)) == ("good", [name])


@pytest.mark.extras
def test_usd_gets_its_own_textures(command, scene):
    characters.character()
    characters.paint(bpy.data.objects["Body"], command.folder / "skin.png", (1, 0, 0))
    rigs.save(command.folder / "hero.blend")
    stranger = Path("out/textures/skin.png")
    stranger.parent.mkdir(parents=True)
    stranger.write_text("someone else's")
    done = command("retarget", "walk.json", "--to", "hero.blend", "-o", "out/t.usda")
    assert done.code == 0, done.err
    (used,) = [part for part in Path("out/t.usda").read_text().split("@") if part.endswith(".png")]
    assert Path("out", used).read_bytes() == Path("skin.png").read_bytes()
    assert stranger.read_text() == "someone else's"
    assert used.removeprefix("./") in done.err


@pytest.mark.extras
def test_usd_keeps_names_distinct_and_notes_changes(tmp_path, scene):
    names = ["腰", "左足", "右足", "a.b", "a-b", "a_b", "1st"]
    rows = [(n, "腰" if i else None, (i, 0, 1), (i, 0, 2)) for i, n in enumerate(names)]
    path = tmp_path / "t.usdc"
    notes = exporters.save_scene(path, "usd", rigs.animate(rigs.build(rows), travel="腰"))
    side_folder(path).rmdir()
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.usd_import(filepath=str(path))
    found = {round(bone.head_local.x): bone.name for bone in bpy.data.armatures[0].bones}
    assert [found[n] for n in (0, 1, 2, 5)] == ["腰", "左足", "右足", "a_b"]
    assert len(set(found.values())) == len(names)
    assert all(f"'{names[n]} > {found[n]}'" in notes[0] for n in (3, 4, 6))


@pytest.mark.extras
@pytest.mark.parametrize("name", ["t.usdc", "t.glb"])
def test_a_bone_hidden_by_a_zero_scale_is_exported_with_the_motion(name, tmp_path, scene):
    armature = rigs.animated_body()
    armature.pose.bones["Arm.L"].scale = (0, 0, 0)
    rigs.key(armature.pose.bones["Shin.R"], "scale", {1: (1, 1, 1), 10: (0, 0, 0), 20: (1, 1, 1)})
    scene.frame_end, names = 20, ["Head", "Hand.L", "Hand.R", "Foot.L"]
    shown = viewport.bone_matrices(armature, range(1, 21), names)[..., :3, 3]
    exporters.save_scene(tmp_path / name, format_of(Path(name)).name, armature)
    clip = read(tmp_path / name, source_fps=30)
    joints = [joint.replace("_", ".") for joint in clip.skeleton.names]
    found = clip.positions([joints.index(joint) for joint in names])
    assert found == pytest.approx(shown, abs=0.005)
    assert clip.skeleton.reach[0] < 1.5


def test_an_export_that_lost_its_motion_is_not_kept(tmp_path, scene):
    path, armature = tmp_path / "t.glb", rigs.build()
    with (
        pytest.raises(AnimaticaError, match="has no motion"),
        replacing_scene(path, FORMATS["glb"], example_walk(), Worker(), Progress()) as scratch,
    ):
        exporters.save_scene(scratch, "glb", armature)
    assert not path.exists()
