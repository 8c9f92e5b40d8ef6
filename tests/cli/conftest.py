import json
import math
import shutil
from dataclasses import dataclass

import pytest

from animatica import write
from animatica.cli import console, main
from animatica.synthesis import example_walk


@dataclass
class Done:
    """A command's exit code, and what it printed on stdout and stderr."""

    code: int
    out: str
    err: str


@pytest.fixture(scope="session")
def walk_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("walk") / "walk.json"
    write(example_walk(seconds=2), path)
    return path


@pytest.fixture
def command(capsys, tmp_path, monkeypatch, walk_file):
    """Runs the command in this process, in an empty folder that holds `walk.json`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(console, "_LOG_INTERVAL", math.inf)  # no progress lines on a slow machine
    shutil.copy(walk_file, tmp_path)

    def run(*arguments):
        capsys.readouterr()
        return Done(main([str(argument) for argument in arguments]), *capsys.readouterr())

    def result(*arguments):
        """The JSON of a command that must succeed."""
        done = run(*arguments, "--json")
        assert done.code == 0, done.err
        return json.loads(done.out)

    run.folder, run.result = tmp_path, result
    return run
