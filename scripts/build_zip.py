"""Stages, builds and validates the extension: `python scripts/build_zip.py [FOLDER [PLATFORM...]]`.

With no platform this is the plain zip. With some, such as linux-x64 or "all", it is the capture
edition for each: the same extension with the video extra's wheels and the pose model inside.

Blender wants the manifest beside `__init__.py`, so both are copied to a staging folder first. The
builder is the plain script that the `bpy` wheel ships.
"""

import importlib.util
import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from animatica import AnimaticaError
from animatica.video.tracking import model_files

ROOT = Path(__file__).resolve().parents[1]
# Blender's name for each platform, and pip's. LiteRT has no current wheel for Intel Macs.
PLATFORMS = {
    "linux-x64": ("manylinux_2_28_x86_64", "manylinux_2_27_x86_64", "manylinux2014_x86_64"),
    "windows-x64": ("win_amd64",),
    "macos-arm64": ("macosx_14_0_arm64",),
}
PYTHONS = ("3.11", "3.13")  # Blender installs only the wheels for its own
# LiteRT's other dependencies are for converting models, and numpy is Blender's own.
CAPTURE_PACKAGES = ("ai-edge-litert", "av", "pillow")
CAPTURE_LICENCES = ("Apache-2.0", "BSD-3-Clause", "MIT-CMU")


def builder() -> Path:
    spec = importlib.util.find_spec("bpy")
    if spec is None or spec.origin is None:
        raise SystemExit("the bpy wheel is needed to build the extension; run `make zip`")
    return next(Path(spec.origin).parent.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py"))


def build(folder: Path, platform: str | None = None) -> Path:
    """Build the plain zip, or the capture edition for a platform, and return its path."""
    manifest = tomllib.loads((ROOT / "blender_manifest.toml").read_text(encoding="utf-8"))
    edition = f"capture-{manifest['version']}-{platform}" if platform else manifest["version"]
    archive = folder.absolute() / f"{manifest['id']}-{edition}.zip"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary:
        stage = Path(temporary, "animatica")
        shutil.copytree(ROOT / "animatica", stage, ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("blender_manifest.toml", "LICENSE"):
            shutil.copy(ROOT / name, stage)
        if platform:
            add_capture_files(stage, platform)
        steps = (
            ["build", "--source-dir", stage, "--output-filepath", archive],
            ["validate", archive],
        )
        for step in steps:
            subprocess.run([sys.executable, builder(), *map(str, step)], check=True, timeout=300)
    return archive


def add_capture_files(stage: Path, platform: str) -> None:
    """Add the pose model and the wheels to a staged extension, and list them in its manifest."""
    bundled = stage / model_files.BUNDLED.relative_to(ROOT / "animatica")
    bundled.write_bytes(model_files.read_verified(model_files.find() or model_files.fetch()))

    pins = (ROOT / "requirements/common.txt").read_text(encoding="utf-8").splitlines()
    wanted = [pin for pin in pins if pin.partition("==")[0] in CAPTURE_PACKAGES]
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", *wanted]
    download += ["--only-binary=:all:", f"--dest={stage / 'wheels'}"]
    download += [f"--platform={tag}" for tag in PLATFORMS[platform]]
    for python in PYTHONS:
        subprocess.run([*download, f"--python-version={python}"], check=True, timeout=900)

    wheels = sorted(f"./wheels/{wheel.name}" for wheel in (stage / "wheels").iterdir())
    licences = "".join(f', "SPDX:{name}"' for name in CAPTURE_LICENCES)
    manifest = stage / "blender_manifest.toml"
    text = manifest.read_text(encoding="utf-8").replace('or-later"]', f'or-later"{licences}]')
    added = f"platforms = {json.dumps([platform])}\nwheels = {json.dumps(wheels)}\n"
    manifest.write_text(added + text, encoding="utf-8")


def main(folder: str = str(ROOT / "dist"), *platforms: str) -> None:
    if platforms == ("all",):
        platforms = tuple(PLATFORMS)
    if unknown := set(platforms) - set(PLATFORMS):
        raise SystemExit(f"{unknown.pop()} is none of: all {' '.join(PLATFORMS)}")
    try:
        for platform in platforms or [None]:
            print(build(Path(folder), platform))
    except (AnimaticaError, subprocess.SubprocessError) as error:
        raise SystemExit(f"the zip could not be built: {error}") from None


if __name__ == "__main__":
    main(*sys.argv[1:])
