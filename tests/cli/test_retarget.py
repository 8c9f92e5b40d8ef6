"""The retarget verb, role maps, and `--to` on other verbs."""

import json

import bpy
import numpy as np
import pytest

from animatica import read, retarget, write
from animatica.body.humanoid import Humanoid
from animatica.body.standard import SOMA30

from ..support import people, rigs
from ..support.clips import max_joint_distance, random_clip


def mean_limb_error(a, b):
    """The mean angle between two humanoid clips' limbs, in degrees."""
    return people.limb_error(a, Humanoid.of(a).roles, b, Humanoid.of(b).roles).mean()


@pytest.mark.parametrize(
    ("name", "joints"), [("soma30", 30), ("SOMA77", 77), ("smplx", 22), ("g1", 34)]
)
def test_onto_a_standard_skeleton(command, name, joints):
    done = command("retarget", "walk.json", "--to", name, "-o", "out.glb", "--json")
    assert json.loads(done.out)["outputs"] == ["out.glb"]
    assert len(read("out.glb").skeleton) == joints
    assert max_joint_distance(read("out.glb"), retarget(read("walk.json"), name)) < 1e-4


@pytest.mark.parametrize(
    ("name", "kind"),
    [("a.npz", "amass"), ("a.npz", "kimodo"), ("a.bvh", "soma-bvh"), ("a.csv", "g1-csv")],
)
def test_export_retargets_for_formats_with_a_skeleton_of_their_own(command, name, kind):
    assert "Retargeted onto" in command("export", "walk.json", "-o", name, "--format", kind).err
    walk, again = read("walk.json"), read(name)
    assert mean_limb_error(walk, again) < 3
    write(random_clip(1), "thing.json")
    done = command("export", "thing.json", "-o", f"b{name}", "--format", kind)
    assert (done.code, done.err.count("\n")) == (1, 1)
    assert "holds only humanoids" in done.err


def test_roles_are_shown_saved_and_corrected(command, tmp_path):
    done = command("info", "walk.json", "--json", "--save-roles", "roles.json")
    assert json.loads(done.out)["humanoid"]["leftUpperLeg"] == "LeftUpperLeg"
    saved = json.loads((tmp_path / "roles.json").read_text())
    saved["roles"] |= {"head": "Neck", "neck": None}
    (tmp_path / "roles.json").write_text(json.dumps(saved), encoding="utf-16")
    assert "head       Neck\n" in command("info", "walk.json", "--roles", "roles.json").out
    (tmp_path / "roles.json").write_text('{"hips": "Pelvis"}')
    done = command("retarget", "walk.json", "--roles", "roles.json", "--to", "g1", "-o", "a.csv")
    assert done.code == 1
    assert "role map does not fit: the skeleton has no joint 'Pelvis'" in done.err


def test_send_to_another_rig(command):
    write(retarget(read("walk.json"), SOMA30), "rig.bvh")
    done = command("send", "walk.json", "--to", "rig.bvh", "-o", "t.json", "--duration", 90)
    assert done.code == 0
    assert (set(read("t.json").skeleton.names), len(read("t.json"))) == (set(SOMA30.names), 90)
    done = command("retarget", "walk.json", "--to", "rig.bvh", "-o", "rig.bvh")
    assert "this is an input" in done.err
    assert "none of 'soma30'" in command("retarget", "walk.json", "--to", "soma", "-o", "a.bvh").err


@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_a_character_comes_back_with_its_mesh_standing_on_the_floor(command, data, suffix):
    hero = data / "characters/mixamo_skinned.fbx"
    assert command("retarget", "walk.json", "--to", hero, "-o", f"hero.{suffix}").code == 0
    walk, again = read("walk.json"), read(f"hero.{suffix}")
    assert (len(again), again.fps) == (len(walk), 30)
    assert mean_limb_error(walk, again) < 2
    armature = rigs.open_file(command.folder / f"hero.{suffix}")
    bpy.context.scene.frame_set(8)
    meshes = [
        o for o in bpy.context.scene.objects if o.type == "MESH" and o.find_armature() == armature
    ]
    shown = [mesh.evaluated_get(bpy.context.evaluated_depsgraph_get()) for mesh in meshes]
    lowest = np.min([(o.matrix_world @ v.co).z for o in shown for v in o.data.vertices])
    assert abs(lowest) < 0.015


def test_a_format_never_swaps_the_rig_that_was_asked_for(command):
    assert command("retarget", "walk.json", "--to", "g1", "-o", "a.npz").code == 0
    assert len(read("a.npz").skeleton) == 34
    done = command("retarget", "walk.json", "--to", "soma30", "-o", "a.csv")
    assert (done.code, "cannot hold that rig" in done.err) == (2, True)


def test_the_summary_gives_the_rate_that_was_written(command, data):
    rig = data / "characters/control_rig/dance_charleston.blend"
    write(read("walk.json")[:58], "walk.json")  # at 24 fps it ends late between two frames
    done = command("retarget", "walk.json", "--to", rig, "-o", "a.blend")
    assert f"{len(read('a.blend'))} frames at 24 fps" in done.out
    assert command("retarget", "walk.json", "--to", rig, "-o", "b.blend", "--fps", 60).code == 2
    assert "at 60 fps" in command("send", "walk.json", "-o", "t.bvh", "--fps", 60).out
    assert read("t.bvh").fps == 60


@pytest.mark.slow
def test_the_flags_for_keys_reach_the_bake_of_a_blend(command, rigify_files):
    write(read("walk.json")[:12], "walk.json")
    words = ("retarget", "walk.json", "--to", rigify_files("basic_human"), "--json", "-o")

    def codes(*more):
        return {note["code"] for note in json.loads(command(*words, *more).out)["note_details"]}

    flags = ("--tolerance", 0.005, "--limbs", "ik")
    assert codes("a.blend", *flags) >= {"keys_reduced", "keyed_in_ik", "tweaks_at_rest"}
    assert "tweaks_at_rest" not in codes("b.blend", "--exact-tweaks") | codes("c.fbx")
    done = command(*words, "d.fbx", *flags)
    assert (done.code, "written as .blend" in done.out) == (2, True)


@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_bone_shapes_stay_out_of_an_exported_character(command, data, suffix):
    rig = data / "characters/control_rig/rig-human-v2.blend"
    assert command("retarget", "walk.json", "--to", rig, "-o", f"a.{suffix}").code == 0
    written = (command.folder / f"a.{suffix}").read_bytes()
    assert b"Mannequin" in written
    assert b"shape_c" not in written


def test_a_flags_value_may_start_with_a_minus(command):
    done = command("info", "walk.json", "--up", "-z", "--json")
    assert json.loads(done.out)["up"] == "-z"


def test_a_loop_that_another_rate_opens_is_named(command):
    command("send", "walk.json", "--loop", "--duration", 66, "--seed", 1, "-o", "loop.json")
    assert "opens" in command("export", "loop.json", "--fps", 25, "-o", "a.bvh").err
    assert "opens" not in command("export", "loop.json", "--fps", 24, "-o", "b.bvh").err
