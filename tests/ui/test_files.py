"""File > Import and File > Export."""

import sys

import bpy
import numpy as np
import pytest

from animatica import read, retarget, write
from animatica.blender import bake, sample
from animatica.body.standard import SMPLX22
from animatica.synthesis import example_walk
from animatica.ui import jobs

from ..support import baked, characters, rigs, viewport
from ..support.clips import max_joint_distance, random_clip, random_motion_on
from ..support.humanoid_robots import Build, write_robot

ops = bpy.ops.animatica_ref
WALK = example_walk(seconds=2)


def import_all(folder, **options):
    """Run Import Motion on every file in a folder."""
    files = [{"name": path.name} for path in sorted(folder.iterdir())]
    return ops.import_motion(directory=str(folder), files=files, **options)


def test_twenty_clips_with_one_corrupt_give_nineteen_named_actions(addon, tmp_path):
    for number in range(20):
        write(WALK[number : 2 * number + 5], tmp_path / f"clip{number:02d}.bvh")
    (tmp_path / "clip07.bvh").write_text("HIERARCHY\nROOT Hips\n{")
    assert import_all(tmp_path) == {"FINISHED"}
    assert jobs.last_report.headline == "Imported 19 actions, 1 failed"
    assert jobs.last_report.notes[0].startswith("clip07.bvh: line")
    assert jobs.last_report.notes[0].level == "miss"
    (armature,) = bpy.data.objects
    assert bpy.data.actions.keys() == [f"clip{number:02d}" for number in range(20) if number != 7]
    assert all(action.use_fake_user for action in bpy.data.actions)
    assert max_joint_distance(WALK[3:11], sample(armature, action="clip03")) < 1e-4


def test_import_and_send_without_blenders_bvh_addon(addon, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "io_anim_bvh.import_bvh", None)
    write(WALK, tmp_path / "walk.bvh")
    ops.import_motion(filepath=str(tmp_path / "walk.bvh"))
    viewport.assert_exact(bpy.context.object, WALK)
    assert ops.send_reference() == {"FINISHED"}


def test_each_skeleton_gets_an_armature_and_the_scene_may_take_the_rate(addon, scene, tmp_path):
    write(clip := random_clip(1, fps=50), tmp_path / "a.glb")
    write(random_motion_on(SMPLX22, 0), tmp_path / "b.npz")
    import_all(tmp_path, use_file_rate=True)
    assert (bpy.data.objects.keys(), scene.render.fps) == (["a", "b"], 50)
    viewport.assert_exact(bpy.data.objects["a"], clip)


def test_export_then_import_onto_the_selected_rig(addon, tmp_path):
    rig = rigs.animated_body()
    clip = sample(rig)
    ops.export_motion(filepath=str(tmp_path / "a"), format="bvh", units="mm")
    ops.export_motion(filepath=str(tmp_path / "b.glb"))
    assert max_joint_distance(clip, read(tmp_path / "a.bvh", units="mm")) < 1e-5
    rig.animation_data.action = None
    import_all(tmp_path, target="SELECTED")
    assert (len(bpy.data.objects), rig.animation_data.action.name) == (1, "b")
    viewport.assert_exact(rig, clip)


def test_a_robots_motion_is_exported_imported_and_exported_unchanged(addon, scene, tmp_path):
    write_robot(model := tmp_path / "robot.xml", Build(wrist="z"))
    write(WALK, tmp_path / "walk.bvh")
    ops.import_motion(filepath=str(tmp_path / "walk.bvh"), use_file_rate=True)
    ops.export_motion(filepath=str(tmp_path / "a.csv"), robot=str(model))
    first = read(tmp_path / "a.csv", robot=model)
    assert max_joint_distance(first, retarget(WALK, model)) < 0.005
    ops.import_motion(filepath=str(tmp_path / "a.csv"), robot=str(model))
    for preserve in (False, True):
        ops.export_motion(filepath=str(tmp_path / "b.csv"), robot=str(model), preserve=preserve)
        assert max_joint_distance(read(tmp_path / "b.csv", robot=model), first) < 1e-4


def test_what_does_not_fit_changes_nothing(addon, scene, tmp_path):
    rig = rigs.animate(rigs.build(rigs.BODY[:6]))
    write(WALK, tmp_path / "walk.bvh")
    scene.frame_set(2)
    before = viewport.state(rig)
    with pytest.raises(RuntimeError, match="the target is no humanoid"):
        import_all(tmp_path, target="SELECTED")
    with pytest.raises(RuntimeError, match="holds only humanoids"):
        ops.export_motion(filepath=str(tmp_path / "a.csv"))
    assert viewport.state(rig) == before


def rooted_character():
    """A skinned rig whose root bone carries "walk", with a second action, beside a stray cube."""
    rig = characters.character(characters.rooted_rows())
    rigs.animate(rig, names=["Arm.L"]).animation_data.action.name = "wave"
    bake(baked.fitted_to(rig), rig, start=1, travel="root", name="walk")
    rigs.add_object("Stray", bpy.data.meshes.new("Stray"))
    bpy.context.view_layer.objects.active = rig
    return rig


@pytest.mark.parametrize("name", ["a.fbx", "a.glb", "a.blend"])
def test_preserve_exports_the_rigs_own_bones_and_rest_pose(addon, tmp_path, name):
    rig = rooted_character()
    rest = {bone.name: np.array(bone.matrix_local) for bone in rig.data.bones}
    clip, before = sample(rig, root="root"), viewport.state(rig)
    ops.export_motion(filepath=str(tmp_path / name), preserve=True)
    assert viewport.state(rig) == before
    assert max_joint_distance(clip, read(tmp_path / name, root="root")) < 1e-4
    back = rigs.open_file(tmp_path / name)
    assert {"Body", "Stray"} & set(bpy.context.scene.objects.keys()) == {"Body"}
    assert set(back.data.bones.keys()) == set(rest)
    for bone in back.data.bones:
        assert np.allclose(back.matrix_world @ bone.matrix_local, rest[bone.name], atol=1e-4)


@pytest.mark.parametrize("options", [{"preserve": True}, {"engine": "godot"}])
def test_all_actions_become_the_takes_of_one_file(addon, tmp_path, options):
    rig = rooted_character()
    clips = {name: sample(rig, action=name, root="Hips") for name in ("walk", "wave")}
    ops.export_motion(filepath=str(tmp_path / "set.glb"), all_actions=True, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["set.glb"]
    assert "takes_left_out" not in [note.code for note in jobs.last_report.notes]
    for name, clip in clips.items():
        assert max_joint_distance(clip, read(tmp_path / "set.glb", action=name, root="Hips")) < 1e-4


def test_preserve_keeps_the_root_bone_in_a_bvh(addon, tmp_path):
    clip = sample(rooted_character(), root="root")
    ops.export_motion(filepath=str(tmp_path / "a.bvh"), preserve=True)
    assert max_joint_distance(clip, read(tmp_path / "a.bvh", root="root")) < 1e-4


def test_an_imported_file_goes_back_in_its_own_conventions(addon, tmp_path):
    write(
        example_walk(60, seconds=2)[:61], source := tmp_path / "in.bvh", units="in", add_root=True
    )
    ops.import_motion(filepath=str(source))
    ops.export_motion(filepath=str(output := tmp_path / "out.bvh"), preserve=True)
    assert output.read_text().split("\n")[:-62] == source.read_text().split("\n")[:-62]
    assert max_joint_distance(read(source)[::2], read(output)[::2]) < 1e-4
