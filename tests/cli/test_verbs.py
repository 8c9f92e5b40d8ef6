"""The verbs info, export, send and serve, and what all verbs print."""

import json
import socket
import sys
from pathlib import Path

import bpy
import pytest

from animatica import read
from animatica.blender import sample

from ..support import rigs, viewport
from ..support.clips import max_joint_distance
from ..support.servers import Scripted, dead_url


def test_info_gives_the_size_as_text_and_as_json(command):
    facts = json.loads(command("info", "walk.json", "--json").out)
    assert (facts["joints"], facts["frames"], facts["fps"]) == (21, 60, 30)
    assert "joints     21, from Hips" in command("info", "walk.json").out


def test_export_selects_thins_resamples_and_fits(command):
    flags = "--frames", "10:49", "--max-frames", 20, "--duration", 90
    done = command("export", "walk.json", "-o", "a/r.json", *flags)
    found = json.loads(Path("a/r.json").read_text())
    assert done.code == 0
    assert (len(found["rotations"]), found["fps"], found["duration_frames"]) == (20, 15, 90)
    assert done.err.startswith("note: Thinned")
    command("export", "walk.json", "-o", "r.json", "--fps", 60)
    assert len(read("r.json")) == 119
    assert json.loads(Path("r.json").read_text())["duration_frames"] == 119
    command("export", "walk.json", "-o", "r.json", "--max-bytes", 20_000)
    assert 10_000 < Path("r.json").stat().st_size <= 20_000


def test_json_has_each_notes_fields_at_the_top_and_in_a_batchs_results(command):
    take = json.loads(command("clean", "walk.json", "-o", "a.npz", "--json").out)
    batch = command("export", "walk.json", "-o", "out", "--format", "amass", "--json")
    for document in (take, *json.loads(batch.out)["results"]):
        details = document["note_details"]
        assert [note["message"] for note in details] == document["notes"]
        assert ("retargeted_for_format", "info") in [(n["code"], n["level"]) for n in details]


def test_send_writes_numbered_takes(command):
    flags = "--duration", 99, "--samples", 2, "--seed", 1, "--json"
    done = command("send", "walk.json", "-o", "take.json", *flags)
    assert json.loads(done.out)["outputs"] == ["take_00.json", "take_01.json"]
    assert [len(read(f"take_0{number}.json")) for number in range(2)] == [99, 99]


def test_send_bakes_a_scenes_take_onto_its_own_rig(command, scene):
    rig = rigs.animated_body()
    rigs.skin(rig, rigs.BODY_NAMES)
    rigs.save(Path("hero.blend").absolute())
    before = viewport.state(rig)
    for output in ("take.json", "take.blend"):
        assert command("send", "hero.blend", "-o", output, "--duration", 50, "--seed", 3).code == 0
    assert viewport.state(rig) == before
    assert command("send", "walk.json", "-o", "new.blend").code == 0
    assert (
        max_joint_distance(sample(rigs.open_file(Path("take.blend").absolute())), read("take.json"))
        < 1e-3
    )
    assert ("Skin" in bpy.data.objects, len(bpy.data.actions)) == (True, 2)
    assert len(sample(rigs.open_file(Path("new.blend").absolute()))) == 60


@pytest.mark.parametrize("flags", [[], ["--action", "RigAction"]])
def test_send_bakes_onto_a_rig_with_a_bone_scaled_to_zero(command, scene, flags):
    rig = rigs.animated_body(connect=True)
    rigs.key(rig.pose.bones["Arm.L"], "scale", {7: (1, 1, 1), 8: (0, 0, 0), 9: (1, 1, 1)})
    if flags:
        rigs.push_down(rig)
    rigs.save(Path("hero.blend").absolute())
    assert command("send", "hero.blend", "-o", "take.blend", *flags).code == 0
    rig = rigs.open_file(Path("take.blend").absolute())
    bpy.context.scene.frame_set(8)
    assert "take" in rig.animation_data.action.name
    assert rig.pose.bones["Arm.L"].scale[:] == (0, 0, 0)


def test_the_open_scene_is_the_input_inside_blender(command, scene):
    rig = rigs.animated_body()
    assert command("export", "-o", "r.json").code == 0
    assert command("export", "-o", "all", "--all-actions").code == 0
    for path in ("r.json", "all/untitled/RigAction/reference.json"):
        viewport.assert_exact(rig, json.loads(Path(path).read_text()))


def _blend(build):
    """A function that builds a scene, saves it, and returns the file's name."""

    def make():
        build()
        return rigs.save(Path("in.blend").absolute()).name

    return make


def _file(name, content):
    """A function that writes a file, and returns its name."""

    def make():
        Path(name).write_bytes(content)
        return name

    return make


@pytest.mark.parametrize(
    ("make_input", "flags", "message"),
    [
        (lambda: "gone.fbx", [], "gone.fbx: no such file"),
        (_file("in.fbx", b""), [], "is empty"),
        (_file("in.txt", b"x"), [], "no known format"),
        *(
            (_file(f"in.{kind}", b"\x00junk" * 99), [], f"in.{kind}: ")
            for kind in ("fbx", "glb", "blend", "usdz", "json")
        ),
        (_blend(lambda: None), [], "no armature"),
        (_blend(rigs.build), [], "has no animation"),
        (_blend(rigs.animated_body), ["--frames", "3:3"], "at least 2 frames"),
        (_blend(rigs.animated_body), ["--armature", "X"], "no armature 'X'; it has 'Rig'"),
        (lambda: "walk.json", ["--frames", "3:3"], "at least 2 frames"),
        (lambda: "walk.json", ["--frames", "3:99"], "0 to 59"),
        (lambda: "walk.json", ["--action", "Run"], "no action 'Run'"),
        (lambda: "walk.json", ["--server", dead_url()], "cannot reach the server"),
        (lambda: "take.json", [], "this is an input"),
    ],
)
def test_a_failure_is_one_line_and_changes_nothing(command, scene, make_input, flags, message):
    Path("take.json").write_text("precious")
    name = make_input()
    files = sorted(Path().iterdir())
    done = command("send", name, "-o", "take.json", *flags)
    assert (done.code, done.out, done.err.count("\n")) == (1, "", 1)
    assert message in done.err
    assert "unexpected" not in done.err
    assert (sorted(Path().iterdir()), Path("take.json").read_text()) == (files, "precious")


def test_a_timeout_is_reported_as_json(command):
    with Scripted(delay=60) as server:
        done = command(
            "send", "walk.json", "-o", "t.json", "--server", server.url, "--timeout", 0.2, "--json"
        )
    assert done.code == 1
    assert json.loads(done.out)["error"].startswith("timed out")


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "dance",
        "export walk.json",
        "export walk.json walk.json -o one.json",
        "export walk.json -o r.json --frames 5",
        "export walk.json -o r.json --units parsec",
        "export walk.json -o out --action a --all-actions",
        "send walk.json -o t.json --duration 0",
        "send walk.json -o t.json --travel root",
    ],
)
def test_wrong_usage_exits_with_2(command, arguments):
    assert command(*arguments.split()).code == 2


def test_wrong_usage_is_json_too(command):
    for arguments in (["export"], ["send", "walk.json", "-o", "t.json", "--seed", "x"], ["nope"]):
        done = command(*arguments, "--json")
        assert done.code == 2
        assert json.loads(done.out)["error"] in done.err


@pytest.mark.extras
def test_serve_on_a_taken_port_names_the_cure(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command("serve", "--port", taken.getsockname()[1])
    assert done.code == 1
    assert "choose another --host or --port" in done.err


def test_a_missing_extra_says_how_to_get_it(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "motionmcp", None)
    assert 'pip install ".[server]"' in command("serve").err
