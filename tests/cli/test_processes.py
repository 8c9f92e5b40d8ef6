"""The command on unusual systems: out of memory, with no `bpy` wheel, with odd file names."""

import json
import os
import sys

import pytest

from animatica import read, write
from animatica.synthesis import example_walk
from animatica.tasks import worker

from ..support import processes

pytestmark = pytest.mark.extras


def python(code, *arguments, **options):
    return processes.run(sys.executable, "-c", code, *arguments, cwd=processes.ROOT, **options)


def test_wrong_usage_is_json_too(command):
    for arguments in (["export"], ["send", "walk.json", "-o", "t.json", "--seed", "x"], ["nope"]):
        done = command(*arguments, "--json")
        assert done.code == 2
        assert json.loads(done.out)["error"] in done.err


def test_json_to_a_full_device_is_one_line(command):
    run = "import os; os.dup2(os.open('/dev/full', os.O_WRONLY), 1); import animatica.__main__"
    done = python(run, "info", command.folder / "walk.json", "--json")
    assert done.returncode == 1
    assert done.stderr == "error: cannot write to standard output: No space left on device\n"


_WITH_LITTLE_MEMORY = """
import resource, sys
from animatica.cli import main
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
def test_without_a_usable_blender_the_cure_is_named(command, says, cause):
    if says:
        (command.folder / "blender").write_text(f"#!/bin/sh\necho {says}\n")
        (command.folder / "blender").chmod(0o755)
    arguments = "export", command.folder / "walk.json", "-o", command.folder / "t.fbx"
    done = python(_WITHOUT_BPY, *arguments, env={"PATH": str(command.folder)})
    assert done.returncode == 1
    assert cause in done.stderr


def test_a_missing_blender_costs_a_batch_only_the_files_that_need_it(command):
    (command.folder / "hero.fbx").write_text("never opened")
    arguments = "export", command.folder, "-o", command.folder / "out", "--json"
    done = python(_WITHOUT_BPY, *arguments, env={"BLENDER": str(command.folder / "gone")})
    assert [result["status"] for result in json.loads(done.stdout)["results"]] == [
        "failed",
        "written",
    ]


_WATCH_THE_WORKER = """
import runpy, sys, threading
start = threading.Thread.start
def watched(thread):
    print("bpy" in sys.modules, file=sys.stderr, flush=True)
    start(thread)
threading.Thread.start = watched
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.mark.parametrize("opens_scenes", [True, False])
def test_the_worker_loads_blender_before_it_waits_on_its_input(opens_scenes):
    _, _, *script = worker._command(opens_scenes)
    assert python(_WATCH_THE_WORKER, *script, input="").stderr.split()[-1] == str(opens_scenes)
