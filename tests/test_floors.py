"""The lowest versions that the package allows, and where it asks for bpy."""

import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from .support.processes import ROOT

pytestmark = pytest.mark.extras
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def bounds(lines, operator):
    return {
        (needed.name, *needed.extras): [
            Version(bound.version) for bound in needed.specifier if bound.operator == operator
        ]
        for needed in map(Requirement, lines)
    }


def test_every_dependency_has_a_floor_and_that_is_the_one_tested():
    extras = [line for extra in PROJECT["optional-dependencies"].values() for line in extra]
    tested = (ROOT / "requirements/floors.txt").read_text(encoding="utf-8").splitlines()
    tested = [line for line in tested if not line.startswith("#")]
    assert bounds(PROJECT["dependencies"] + extras, ">=") == bounds(tested, "==")


@pytest.mark.parametrize(
    ("python", "system", "machine", "has_wheel"),
    [
        ("3.11", "linux", "x86_64", True),
        ("3.13", "win32", "AMD64", True),
        ("3.13", "darwin", "arm64", True),
        ("3.11", "darwin", "x86_64", True),
        ("3.12", "linux", "x86_64", False),
        ("3.14", "win32", "AMD64", False),
        ("3.11", "linux", "aarch64", False),
        ("3.13", "darwin", "x86_64", False),
    ],
)
def test_bpy_is_asked_for_only_where_it_has_a_wheel(python, system, machine, has_wheel):
    (bpy,) = map(Requirement, PROJECT["optional-dependencies"]["blender"])
    where = {"python_version": python, "sys_platform": system, "platform_machine": machine}
    assert bpy.marker.evaluate(where) == has_wheel
