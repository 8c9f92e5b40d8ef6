"""The pip package, installed outside the checkout."""

import os
import shutil
import sys

import pytest

from animatica import read, write
from animatica.synthesis import example_walk

from ..support.processes import ROOT, run

pytestmark = [pytest.mark.extras, pytest.mark.slow]


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_installed_command_sends_a_reference(tmp_path, origin):
    project, target = tmp_path / "project", tmp_path / "installed"
    shutil.copytree(
        ROOT / "animatica", project / "animatica", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, project)
    if origin == "wheel":
        steps = [(sys.executable, "-m", "build", "--wheel", "--no-isolation")]
    else:
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        steps = [
            ("git", "init"),
            ("git", "add", "."),
            ("git", *identity, "commit", "-m", "Add all"),
        ]
    for step in steps:
        assert run(*step, cwd=project).returncode == 0
    source = next(project.glob("dist/*.whl")) if origin == "wheel" else f"git+{project.as_uri()}"
    pip_install = (sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation")
    done = run(*pip_install, "--target", target, source)
    assert done.returncode == 0, done.stderr
    shutil.rmtree(project)

    write(example_walk(seconds=2), tmp_path / "walk.json")
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(target)}}
    found = run(sys.executable, "-c", "import animatica; print(animatica.__file__)", **options)
    assert found.stdout.startswith(str(target))
    send = ("send", "walk.json", "-o", "take.json", "--duration", 75, "--report", "page.html")
    done = run(target / "bin/animatica", *send, **options)
    assert done.returncode == 0, done.stderr
    assert len(read(tmp_path / "take.json")) == 75
