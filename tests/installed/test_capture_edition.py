"""The capture edition's zip in a clean, real Blender, with no network and no pose model named."""

import json
import os
import shutil
import sys
import tomllib
import zipfile
from itertools import islice
from pathlib import Path

import pytest

from animatica import read
from animatica.video.tracking import model_files

from ..support import video_files
from ..support.processes import ROOT, run

pytestmark = [pytest.mark.extras, pytest.mark.slow]


@pytest.fixture(scope="module")
def archive(pose_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("edition")
    done = run(sys.executable, ROOT / "scripts/build_zip.py", folder, "linux-x64", timeout=600)
    assert done.returncode == 0, done.stderr
    return next(folder.glob("animatica-capture-*-linux-x64.zip"))


def test_its_manifest_lists_a_wheel_of_each_library_for_each_python(archive):
    with zipfile.ZipFile(archive) as files:
        manifest = tomllib.loads(files.read("blender_manifest.toml").decode())
        assert {wheel.removeprefix("./") for wheel in manifest["wheels"]} < set(files.namelist())
    assert manifest["platforms"] == ["linux-x64"]
    for library in ("ai_edge_litert", "av", "pillow"):
        tags = " ".join(wheel for wheel in manifest["wheels"] if f"/{library}-" in wheel)
        assert "cp311" in tags
        assert "cp313" in tags or "abi3" in tags


def test_it_installs_offline_and_captures_in_a_window(archive, blender, data, tmp_path):
    environment = os.environ | {"BLENDER_USER_RESOURCES": str(tmp_path)}
    del environment[model_files.VARIABLE]

    def offline(*arguments, before=()):
        command = "unshare", "--net", "--map-root-user", *before, blender, *arguments
        done = run(*command, env=environment, cwd=tmp_path, timeout=400)
        assert done.returncode == 0, done.stderr
        assert "Traceback" not in done.stderr + done.stdout

    pictures = islice(video_files.read_pictures(data / "video/tennis.mp4"), 20)
    video = video_files.write_video(tmp_path / "serve.mp4", pictures)
    offline("-c", "extension", "install-file", "-r", "user_default", "-e", archive)
    # This starts a second Blender with factory settings, which must leave the wheels installed.
    offline("-c", "animatica", "capture", video, "-o", tmp_path / "serve.fbx")
    assert len(read(tmp_path / "serve.fbx")) == 20

    for name in ("window_driver.py", "capture_script.py"):
        shutil.copy(Path(__file__).with_name(name), tmp_path)
    findings, screen = tmp_path / "findings.json", ("xvfb-run", "-a", "-s", "-screen 0 900x640x24")
    offline("--python", tmp_path / "capture_script.py", "--", video, findings, before=screen)
    assert json.loads(findings.read_text()) == {
        "cancelled": {"report": "Cancelled", "actions": ["Walk"], "camera": None},
        "captured": {
            "report": "Captured 16 frames of serve.mp4",
            "actions": ["serve", "Walk"],
            "camera": "serve camera",
        },
        "progress rose": True,
        "estimated in Blender's own process": False,
        "undone": {"report": None, "actions": ["Walk"], "camera": None},
    }
