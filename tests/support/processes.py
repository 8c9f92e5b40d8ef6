"""Child processes, each with a time limit."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import bpy

ROOT = Path(__file__).resolve().parents[2]
IN_APPLICATION = bool(bpy.app.binary_path) and not getattr(bpy.app, "module", False)

_GENERATE_RIGIFY = """
import os, bpy, addon_utils
bpy.ops.wm.read_homefile(use_empty=True)
addon_utils.enable("rigify", default_set=True)
bpy.ops.object.armature_{kind}_metarig_add()
bpy.ops.pose.rigify_generate()
bpy.data.objects.remove(bpy.data.objects["metarig"])
bpy.ops.wm.save_as_mainfile(filepath={path!r})
os._exit(0)
"""


def run(*command, timeout=180, **options):
    """Run a program to its end, and capture its output as text."""
    arguments = [str(part) for part in command]
    return subprocess.run(arguments, capture_output=True, text=True, timeout=timeout, **options)


def generate_rigify(kind, path):
    """Save a .blend with a rig generated from one of Rigify's metarigs, and return its path."""
    code = _GENERATE_RIGIFY.format(kind=kind, path=str(path))
    if IN_APPLICATION:
        done = run(bpy.app.binary_path, "--background", "--factory-startup", "--python-expr", code)
    else:
        done = run(sys.executable, "-c", code)
    assert path.exists(), done.stderr
    return path


@contextmanager
def serving(*flags):
    """Run `animatica serve` on a free port, and yield its URL."""
    command = [sys.executable, "-m", "animatica", "serve", "--port", "0", "--json", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as server:
        try:
            yield json.loads("".join(server.stdout.readline() for _ in range(3)))["url"]
        finally:
            server.kill()
