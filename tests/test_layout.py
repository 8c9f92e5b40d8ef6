"""The package's layers, and the facts that are written down twice."""

import ast
import tomllib

import pytest

import animatica

from .support.processes import ROOT

LAYERS = [
    "motion", "body", "solve", "formats", "retargeting", "cleanup", "looping", "library",
    "synthesis", "video", "review", "shots", "mmcp", "blender", "tasks", "agents", "cli", "ui",
]  # fmt: skip
PACKAGE = ROOT / "animatica"
MODULES = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))


def imports(module):
    """For each import of a module: whether it is relative, and its top-level layer or package."""
    for node in ast.walk(ast.parse((PACKAGE / module).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from ((False, alias.name.partition(".")[0]) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = module.parts[: -node.level] if node.level else ()
            for alias in node.names:
                yield bool(node.level), (*package, (node.module or alias.name).partition(".")[0])[0]


@pytest.mark.parametrize("layer", sorted({m.parts[0] for m in MODULES if len(m.parts) > 1}))
def test_a_layer_imports_only_earlier_ones_and_few_see_blender(layer):
    later = LAYERS[LAYERS.index(layer) + 1 :]
    forbidden = ["animatica"]  # as an extension the package has another name: imports are relative
    if layer not in ("blender", "ui"):
        forbidden += ["bpy", "mathutils", "bmesh"]
    for module in (module for module in MODULES if module.parts[0] == layer):
        assert not [
            n for is_relative, n in imports(module) if n in (later if is_relative else forbidden)
        ], module


def test_the_shared_modules_import_no_layer():
    for module in MODULES:
        if len(module.parts) == 1 and not module.name.startswith("__"):
            assert not [name for _, name in imports(module) if name in (*LAYERS, "bpy")], module


def test_only_one_module_checks_blenders_version():
    checking = [m.name for m in MODULES if "bpy.app.version" in (PACKAGE / m).read_text("utf-8")]
    assert checking == ["compat.py"]


def test_the_manifest_has_the_packages_version():
    manifest = tomllib.loads((ROOT / "blender_manifest.toml").read_text(encoding="utf-8"))
    assert manifest["version"] == animatica.__version__
