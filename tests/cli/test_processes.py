"""The command on unusual systems: out of memory, with no `bpy` wheel, with odd file names."""

import json
import os
import sys

import pytest

import animatica
from animatica import read, write
from animatica.synthesis import example_walk

from ..support import processes

pytestmark = pytest.mark.extras


def python(code, *arguments, **options):
    """Run Python code in a new process, with these arguments."""
    return processes.run(sys.executable, "-c", code, *arguments, cwd=processes.ROOT, **options)


def test_the_version_is_printed_without_importing_numpy_or_the_tasks():
    done = python("import sys, animatica.cli as c; c.main(); print(*sys.modules)", "--version")
    version, imported = done.stdout.splitlines()
    assert version == f"animatica {animatica.__version__}"
    assert not {"numpy", "requests", "bpy", "animatica.cli.verbs"} & set(imported.split())


def test_every_public_name_is_listed_and_loads_at_its_first_use():
    code = "import animatica as a; a.cleanup.Plan; print(*dir(a)); from animatica import *"
    done = python(code)
    assert done.returncode == 0, done.stderr
    assert set(animatica.__all__) <= set(done.stdout.split())
    assert all(getattr(animatica, name).__name__ == name for name in animatica.__all__)
    assert not hasattr(animatica, "dance")


def test_json_to_a_full_device_is_one_line(command):
    run = "import os; os.dup2(os.open('/dev/full', os.O_WRONLY), 1); import animatica.__main__"
    done = python(run, "info", command.folder / "walk.json", "--json")
    assert done.returncode == 1
    assert done.stderr == "error: cannot write to standard output: No space left on device\n"


_WITH_LITTLE_MEMORY = """
import resource, sys
from animatica.cli import console, main, verbs
console._LOG_INTERVAL = float("inf")
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (200 << 20),) * 2)
sys.exit(main())
"""


@pytest.mark.parametrize("output", ["one.bvh", "batch/"])
def test_out_of_memory_is_one_line(command, output):
    walk, output = command.folder / "walk.json", f"{command.folder}/{output}"
    arguments = "export", walk, "-o", output, "--format", "bvh", "--source-fps", "0.1"
    done = python(_WITH_LITTLE_MEMORY, *arguments, "--fps", "1500")
    assert done.returncode == 1
    assert "out of memory" in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_a_latin_1_file_name_reaches_a_blend(command):
    source, output = os.fsdecode(b"caf\xe9.bvh"), os.fsdecode(b"d\xe9j\xe0/caf\xe9.blend")
    write(example_walk(seconds=1), source)
    assert command("export", source, "-o", output).code == 0
    assert read(output).name == "caf?"


_WITHOUT_BPY = "import sys; sys.modules['bpy'] = None; import animatica.__main__"


def test_without_bpy_the_command_works_on_formats_that_need_no_blender(tmp_path):
    write(example_walk(seconds=1), tmp_path / "walk.json")
    done = python(_WITHOUT_BPY, "send", tmp_path / "walk.json", "-o", tmp_path / "take.bvh")
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_without_bpy_the_blender_on_the_path_does_the_work(blender, tmp_path):
    write(example_walk(seconds=1), tmp_path / "walk.json")
    (tmp_path / "blender").symlink_to(blender)
    on_path = os.environ | {"BLENDER": "", "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    arguments = "export", tmp_path / "walk.json", "-o", tmp_path / "walk.fbx"
    assert python(_WITHOUT_BPY, *arguments, env=on_path).returncode == 0
    arguments = "export", tmp_path / "walk.fbx", "-o", f"{tmp_path}/out/"
    assert python(_WITHOUT_BPY, *arguments).returncode == 0  # this one is found through BLENDER
    back = read(tmp_path / "out/walk/reference.json")
    assert back.root_positions == pytest.approx(example_walk(seconds=1).root_positions, abs=1e-3)


@pytest.mark.parametrize(
    ("says", "cause"),
    [(None, "put it on the PATH"), ("Blender 4.0.2", "4.2 or newer"), ("Hi", "does not run as")],
)
def test_without_a_usable_blender_the_cure_is_named(command, monkeypatch, says, cause):
    if says:
        (command.folder / "blender").write_text(f"#!/bin/sh\necho {says}\n")
        (command.folder / "blender").chmod(0o755)
    monkeypatch.setitem(sys.modules, "bpy", None)
    monkeypatch.delenv("BLENDER", raising=False)
    monkeypatch.setenv("PATH", str(command.folder))
    done = command("export", "walk.json", "-o", "t.fbx")
    assert done.code == 1
    assert cause in done.err


def test_a_missing_blender_costs_a_batch_only_the_files_that_need_it(command, monkeypatch):
    (command.folder / "hero.fbx").write_text("never opened")
    monkeypatch.setitem(sys.modules, "bpy", None)
    monkeypatch.setenv("BLENDER", str(command.folder / "gone"))
    results = json.loads(command("export", ".", "-o", "out", "--json").out)["results"]
    assert [result["status"] for result in results] == ["failed", "written"]


@pytest.mark.parametrize(
    "line", ["info", "check", "export -o a", "preview -o a.html", "send -o a.bvh", "clean -o a.bvh"]
)
def test_outside_blender_an_input_must_be_given(command, monkeypatch, line):
    monkeypatch.setitem(sys.modules, "bpy", None)
    done = command(*line.split())
    assert (done.code, done.err) == (2, "error: give an INPUT file\n")
