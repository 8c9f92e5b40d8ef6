"""Shared fixtures. One suite runs on the `bpy` wheels and, through pytest-blender, in Blender."""

import gc
import os
import re
import shutil
import sys
import tarfile
from pathlib import Path

import bpy
import pytest
from hypothesis import settings

import animatica
from animatica.tasks.worker import Worker

from .support import libraries, processes

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

_IMPORTS_EXTRAS = re.compile(r"^pytestmark = \[?pytest\.mark\.extras\b", re.MULTILINE)


def pytest_ignore_collect(collection_path):
    """In the application, modules that import extras cannot even be collected."""
    if processes.IN_APPLICATION and collection_path.suffix == ".py":
        return bool(_IMPORTS_EXTRAS.search(collection_path.read_text(encoding="utf-8"))) or None
    return None


def pytest_collection_finish():
    """Spare the garbage collector from walking every imported module again and again."""
    gc.freeze()


def pytest_collection_modifyitems(config, items):
    if processes.IN_APPLICATION:
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("extras")])
        items[:] = [item for item in items if not item.get_closest_marker("extras")]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("ANIMATICA_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session, exitstatus):
    session.config.exit_status = int(exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """The wheel can hang or crash while Python shuts down, after every test has passed."""
    if not processes.IN_APPLICATION and hasattr(config, "exit_status"):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(config.exit_status)


def _from_environment(name, purpose):
    if not os.environ.get(name):
        pytest.skip(f"set {name} to {purpose}")
    return Path(os.environ[name]).absolute()


@pytest.fixture(scope="session")
def data():
    return _from_environment("ANIMATICA_TEST_DATA", "the folder of real motion files")


@pytest.fixture(scope="session")
def blender():
    return _from_environment("BLENDER", "a Blender executable")


@pytest.fixture(scope="session")
def pose_model():
    return _from_environment("ANIMATICA_POSE_MODEL", "the pose model's archive")


@pytest.fixture(scope="session")
def text_model():
    return _from_environment("ANIMATICA_TEXT_MODEL", "the folder of the text model's two files")


_IDLE_WORKERS = {}  # each ends when this process does, because its standard input closes


@pytest.fixture(autouse=True)
def shared_worker(monkeypatch):
    """Runs worker jobs in processes that other tests have left running, to save start-ups."""
    monkeypatch.setattr(Worker, "shared_processes", _IDLE_WORKERS)


@pytest.fixture(scope="session", autouse=True)
def no_library(tmp_path_factory):
    """Keeps the developer's own library out of every test, and out of the processes they start."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANIMATICA_LIBRARY", str(tmp_path_factory.mktemp("no-library") / "library"))
        yield


@pytest.fixture(scope="session")
def starter_files(data, tmp_path_factory):
    """A folder that is laid out as the starter set's host is."""
    folder = tmp_path_factory.mktemp("starter")
    with tarfile.open(data / "library" / "starter.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session")
def small_library_folder(starter_files, tmp_path_factory):
    return libraries.build_small(starter_files, tmp_path_factory.mktemp("small") / "library")


@pytest.fixture
def small_library(small_library_folder, tmp_path, monkeypatch):
    """The default library, as a copy of `libraries.SMALL` that the test may change."""
    folder = shutil.copytree(small_library_folder, tmp_path / "library")
    monkeypatch.setenv("ANIMATICA_LIBRARY", str(folder))
    return animatica.Library()


@pytest.fixture
def scene():
    """An empty scene at 30 fps."""
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = 30
    return bpy.context.scene


@pytest.fixture
def addon(scene):
    """The panel's settings, with the add-on registered."""
    animatica.register()
    yield bpy.context.scene.animatica_ref
    animatica.unregister()


@pytest.fixture(scope="session")
def rigify_files(tmp_path_factory):
    """Generated once, in another process: Rigify leaves the wheel unable to exit."""
    folder, made = tmp_path_factory.mktemp("rigify"), {}

    def file_for(kind):
        if kind not in made:
            made[kind] = processes.generate_rigify(kind, folder / f"{kind}.blend")
        return made[kind]

    return file_for


@pytest.fixture
def rigify(rigify_files):
    """Opens a generated Rigify rig: "basic_human", "human" or "wolf"."""

    def opened(kind):
        bpy.ops.wm.open_mainfile(filepath=str(rigify_files(kind)))
        bpy.context.scene.render.fps = 30
        return bpy.data.objects["rig"]

    return opened


@pytest.fixture(scope="session")
def served():
    """The URL of `animatica serve`, running in its own process."""
    with processes.serving() as url:
        yield url
