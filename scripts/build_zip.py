"""Stages, builds and validates the extension: `python scripts/build_zip.py [FOLDER]`.

Blender wants the manifest beside `__init__.py`, so both are copied to a staging folder first. The
builder is the plain script that the `bpy` wheel ships.
"""

import importlib.util
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def builder() -> Path:
    spec = importlib.util.find_spec("bpy")
    if spec is None or spec.origin is None:
        raise SystemExit("the bpy wheel is needed to build the extension; run `make zip`")
    return next(Path(spec.origin).parent.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py"))


def build(folder: Path) -> Path:
    manifest = tomllib.loads((ROOT / "blender_manifest.toml").read_text(encoding="utf-8"))
    archive = folder.absolute() / f"{manifest['id']}-{manifest['version']}.zip"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary:
        stage = Path(temporary, "animatica")
        shutil.copytree(ROOT / "animatica", stage, ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("blender_manifest.toml", "LICENSE"):
            shutil.copy(ROOT / name, stage)
        steps = (
            ["build", "--source-dir", stage, "--output-filepath", archive],
            ["validate", archive],
        )
        for step in steps:
            subprocess.run([sys.executable, builder(), *map(str, step)], check=True, timeout=120)
    return archive


if __name__ == "__main__":
    print(build(Path(sys.argv[1] if len(sys.argv) > 1 else ROOT / "dist")))
