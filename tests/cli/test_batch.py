"""The export verb on folders, on many files and on all actions."""

import json
from pathlib import Path

import bpy
import pytest

from animatica import read, write

from ..support import rigs, slow
from ..support.clips import random_clip


def json_files(folder="out"):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*.json"))


def counts(done):
    """How many results were written, skipped and failed."""
    summary = json.loads(done.out)
    return summary["written"], summary["skipped"], summary["failed"]


@pytest.fixture
def clips(command):
    """Twenty clips in a folder, one of them corrupt."""
    for number in range(20):
        write(random_clip(number, frames=number + 2), f"in/clip{number}.json")
    Path("in/clip7.json").write_text('{"type": ')
    Path("in/notes.txt").write_text("not motion")


@pytest.mark.usefixtures("clips")
def test_one_bad_file_costs_only_itself_and_a_rerun_skips_the_rest(command):
    run = ("export", "in", "-o", "out", "--jobs", 2, "--json")
    done = command(*run)
    assert (done.code, counts(done)) == (1, (19, 0, 1))
    assert done.err.startswith(f"error: {Path('in/clip7.json')}: not valid JSON")
    assert [len(read(f"out/clip{n}/reference.json")) for n in (0, 19)] == [2, 21]
    assert counts(command(*run)) == (0, 19, 1)

    write(random_clip(7), "in/clip7.json")
    write(random_clip(1, frames=99), "in/clip1.json")
    Path("out/clip2/reference.json").unlink()
    Path("out/clip3/reference.json").write_text("{")
    done = command(*run)
    assert (done.code, counts(done)) == (0, (4, 16, 0))
    assert counts(command(*run, "--duration", 5)) == (20, 0, 0)
    assert counts(command(*run, "--duration", 5, "--force")) == (20, 0, 0)


def test_equal_stems_get_and_keep_names_of_their_own(command):
    for frames, name in enumerate(("b/walk.json", "c/WALK.json"), start=5):
        write(random_clip(0, frames), name)
    command("export", "b", "c", "b/walk.json", "-o", "out")
    command("export", "walk.json", "b", "c", "-o", "out")
    lengths = {name: len(read(f"out/{name}")) for name in json_files()}
    assert lengths == {
        "walk/reference.json": 5,
        "WALK-2/reference.json": 6,
        "walk-3/reference.json": 60,
    }


def test_outputs_are_not_taken_for_inputs_and_inputs_are_not_overwritten(command):
    for _ in range(2):
        command("export", ".", "-o", ".")
    assert json_files(".") == ["walk.json", "walk/reference.json"]
    write(random_clip(0, 7), "x/reference/reference.json")
    assert "this is an input" in command("export", "x/reference/reference.json", "-o", "x").err


def test_odd_action_names_stay_inside_the_folder(command, scene):
    rig = rigs.build()
    names = ["../../up", "/abs", "a|b", "a:b", "A_B", "..", "CON", "走る", "tab\t", "x" * 63]
    for seed, name in enumerate(names):
        action = rigs.animate(rig, seed).animation_data.action
        action.name, action.use_fake_user, rig.animation_data.action = name, True, None
    rigs.key(rigs.add_object("Lamp"), "location", {1: (0, 0, 0)})
    rigs.save(Path("hero.blend").absolute())
    done = command("export", "hero.blend", "-o", "deep/er/out", "--all-actions", "--json")
    assert {result["action"] for result in json.loads(done.out)["results"]} == set(names)
    assert (
        len({name.casefold() for name in json_files("deep/er/out/hero")})
        == len(json_files("deep"))
        == 10
    )
    assert "hero.blend" not in bpy.data.filepath


@pytest.mark.parametrize(
    ("script", "timeout", "message"),
    [
        ("os.abort()", 120, "the worker process crashed"),
        slow("time.sleep(600)", 8, "timed out: the worker process hung"),
    ],
)
def test_a_worker_that_crashes_or_hangs_costs_that_file_only(
    command, scene, script, timeout, message
):
    rigs.animated_body()
    rigs.save(Path("good.blend").absolute())
    text = bpy.data.texts.new("trap.py")
    text.from_string(f"import os, time\n{script}")
    text.use_module = True
    rigs.save(Path("bad.blend").absolute())
    flags = ("--jobs", 1, "--timeout", timeout, "--json")
    done = command(
        "export", "walk.json", "bad.blend", "good.blend", "-o", "out", "--trust-scripts", *flags
    )
    assert counts(done) == (2, 0, 1)
    assert f"bad.blend: {message}" in done.err
    assert command("export", "bad.blend", "-o", "untrusted.json").code == 0


def test_all_actions_of_a_real_library(command, data):
    done = command(
        "export", data / "characters/kaykit_knight.glb", "-o", "out", "--all-actions", "--json"
    )
    assert counts(done) == (76, 0, 0)
    assert read("out/kaykit_knight/Walking_A/reference.json").fps == 30


@pytest.mark.extras
@pytest.mark.usefixtures("clips")
def test_the_same_jobs_on_a_dask_cluster(command):
    from distributed import LocalCluster

    command("export", "in", "-o", "here")
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", processes=False, protocol="tcp", **options) as cluster:
        done = command(
            "export", "in", "-o", "out", "--scheduler", cluster.scheduler_address, "--json"
        )
    assert counts(done) == (19, 0, 1)
    for name in json_files("here"):
        assert Path("out", name).read_bytes() == Path("here", name).read_bytes()
