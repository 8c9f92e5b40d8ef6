"""Facts about the Blender that this code runs in."""

import os
from pathlib import Path

import bpy


def executable() -> str | None:
    """The program to start another such Blender with; None when `bpy` is a Python module."""
    return None if getattr(bpy.app, "module", False) else bpy.app.binary_path or None


def open_file() -> Path | None:
    return Path(bpy.data.filepath) if bpy.data.filepath else None


def files_in_use() -> list[Path]:
    """The open .blend, and every library, image, sound, font and cache that it refers to."""
    paths = (bpy.data.filepath, *bpy.utils.blend_paths(absolute=True))
    return [Path(os.path.normpath(path)) for path in paths if path]


def may_go_online() -> bool:
    return bpy.app.online_access
