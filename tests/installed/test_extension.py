"""The built zip in a clean, real Blender: on the command line and in a window."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from animatica import read, write
from animatica.synthesis import example_walk

from ..support import previs
from ..support.processes import ROOT, run
from ..support.servers import Scripted

pytestmark = [pytest.mark.extras, pytest.mark.slow]


@pytest.fixture(scope="module")
def installed(blender, tmp_path_factory):
    """A function that runs Blender with the extension installed in a new profile."""
    folder = tmp_path_factory.mktemp("profile")
    assert run(sys.executable, ROOT / "scripts/build_zip.py", folder).returncode == 0
    environment = os.environ | {"BLENDER_USER_RESOURCES": str(folder)}

    def with_extension(*arguments, before=()):
        return run(*before, blender, *arguments, env=environment, cwd=folder, timeout=400)

    archive = next(folder.glob("*.zip"))
    done = with_extension("-c", "extension", "install-file", "-r", "user_default", "-e", archive)
    assert done.returncode == 0, done.stderr
    return with_extension


def test_the_command_runs_from_blenders_command_line(installed, tmp_path):
    write(example_walk(seconds=2), tmp_path / "walk.json")
    send = ("send", tmp_path / "walk.json", "-o", tmp_path / "take.blend", "--duration", 90)
    done = installed("-c", "animatica", *send)
    assert done.returncode == 0, done.stderr
    done = installed("-c", "animatica", "info", tmp_path / "take.blend", "--json")
    assert json.loads(done.stdout)["frames"] == 90
    assert installed("-c", "animatica", "info", tmp_path / "gone.fbx").returncode == 1


def test_the_headless_script_runs_with_nothing_installed(blender, tmp_path):
    scene = tmp_path / "scene.blend"
    save_example = (
        f"import bpy, sys; sys.path.insert(0, {str(ROOT)!r}); import animatica; "
        "animatica.register(); bpy.ops.animatica_ref.add_example(); animatica.unregister(); "
        f"bpy.ops.wm.save_as_mainfile(filepath={str(scene)!r})"
    )
    run(blender, "-b", "--factory-startup", "--python-expr", save_example, cwd=ROOT)

    def headless(*arguments):
        script = ("--python", "scripts/headless.py")
        return run(blender, scene, "--background", *script, "--", *arguments, cwd=ROOT)

    assert headless("export", "-o", tmp_path / "r.json").returncode == 0
    assert len(read(tmp_path / "r.json")) == 144
    assert headless("send", "-o", tmp_path / "take.blend").returncode == 0
    assert headless("send", "-o", scene).returncode == 1
    assert headless("fly").returncode == 2


def copied_script(name, folder):
    """A window script, copied with its driver to a folder that Blender can see."""
    shutil.copy(Path(__file__).with_name("window_driver.py"), folder)
    return shutil.copy(Path(__file__).with_name(name), folder)


def test_jobs_end_and_can_be_interrupted_in_a_window(installed, tmp_path):
    copy, findings = copied_script("window_script.py", tmp_path), tmp_path / "findings.json"
    with Scripted(delay=2.0) as server:
        screen = ("xvfb-run", "-a", "-s", "-screen 0 1024x700x24")
        done = installed("--python", copy, "--", server.url, findings, before=screen)
    assert "Traceback" not in done.stderr + done.stdout
    found = json.loads(findings.read_text())
    assert found["wait"].pop("redraws") >= 3
    assert found["wait"]["report"].startswith("Sent")
    assert found.pop("note icons") == {
        "folded": ["INFO", "CANCEL", "ERROR"],
        "unfolded": ["INFO", "CANCEL", "ERROR", "DOT"],
    }

    def ending(report, *actions):
        return {"actions": list(actions), "scenes": 1, "report": report, "busy": False}

    assert found == {
        "wait": ending(found["wait"]["report"], "Walk", "Walk take 1"),
        "undo the take": ending(None, "Walk"),
        "cancel": ending("Cancelled", "Walk"),
        "undo": ending("Cancelled by undo", "Walk"),
        "delete": ending("Cancelled: the armature was deleted", "Walk"),
        "load": ending(None),
        "resubmit": ending(found["wait"]["report"], "Walk", "Walk take 2"),
        "shot": ending(found["shot"]["report"], "Shot take 2-1", "Shot take 2-2", "Walk"),
    }


@pytest.mark.parametrize("has_library", [False, True], ids=["planned steps", "library"])
def test_a_previs_shot_is_directed_in_a_window(installed, data, tmp_path, request, has_library):
    shutil.copy(previs.__file__, tmp_path)
    for file in ("characters/mixamo_skinned.fbx", previs.SEGMENTS[0][0]):  # where Blender sees them
        (tmp_path / file).parent.mkdir()
        shutil.copy(data / file, tmp_path / file)
    shutil.copytree((data / previs.QUATERNIUS).parent, (tmp_path / previs.QUATERNIUS).parent)
    library = request.getfixturevalue("small_library_folder") if has_library else tmp_path / "none"
    findings = tmp_path / "findings.json"
    screen = ("env", f"ANIMATICA_LIBRARY={library}", "xvfb-run", "-a", "-s", "-screen 0 900x640x24")
    script = ("--enable-event-simulate", "--python", copied_script("shot_script.py", tmp_path))
    done = installed(*script, "--", tmp_path, findings, before=screen)
    found = json.loads(findings.read_text())
    assert "Traceback" not in done.stderr + done.stdout + found.get("error", "")
    assert found["drag"] == {"plan follows": True, "still dragging": True}
    assert (found["too far"], found["actions before sending"]) == (["mark_missed"], 1)
    assert found["drawn"] == ["LINES", "TRI_STRIP", "miss"]
    assert (found["misses"], found["recorded moves"] >= 2) == ([], has_library)
    take = found["take"]
    assert abs(take["palm to cup"]) < 0.02
    assert abs(take["palm to carried cup"]) < 0.02
    assert take["cup moved before the grip"] < 1e-4
    assert take["in the table"] <= 0
    assert take["from the exit"] < 0.05
