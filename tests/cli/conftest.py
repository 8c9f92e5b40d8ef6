from dataclasses import dataclass

import pytest

from animatica import write
from animatica.cli import main
from animatica.synthesis import example_walk


@dataclass
class Done:
    code: int
    out: str
    err: str


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder that holds `walk.json`."""
    monkeypatch.chdir(tmp_path)
    write(example_walk(seconds=2), "walk.json")

    def run(*arguments):
        capsys.readouterr()
        return Done(main([str(argument) for argument in arguments]), *capsys.readouterr())

    run.folder = tmp_path
    return run
