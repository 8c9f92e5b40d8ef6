"""Runs inside a real Blender window, with the capture edition installed: Capture Video is clicked.

Arguments: a video, and a file for the findings.
"""

import sys
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parent))
from window_driver import click, pause, play

VIDEO, FINDINGS = sys.argv[sys.argv.index("--") + 1 :]
jobs, ops = sys.modules["bl_ext.user_default.animatica"].ui.jobs, bpy.ops.animatica_ref
findings = {}


def outcome():
    camera = bpy.context.scene.camera
    return {
        "report": jobs.last_report and jobs.last_report.headline,
        "actions": [name for name in bpy.data.actions.keys() if "camera" not in name],  # noqa: SIM118
        "camera": camera and camera.name,
    }


def scenario():
    bpy.ops.wm.read_homefile(use_empty=True)
    yield
    click(ops.add_example)
    click(ops.capture_video, filepath=VIDEO)
    yield from pause(0.5)
    click(ops.cancel)
    findings["cancelled"] = outcome()

    click(ops.capture_video, filepath=VIDEO)
    fractions = set()
    for _ in pause(200, lambda: jobs.current is None):
        fractions.add(jobs.current.progress.fraction)
        yield
    findings["captured"], findings["progress rose"] = outcome(), len(fractions) > 4
    findings["estimated in Blender's own process"] = "ai_edge_litert" in sys.modules
    yield from pause(0.5)  # for the viewport to draw the footage
    click(bpy.ops.ed.undo)
    findings["undone"] = outcome()


play(scenario(), findings, FINDINGS)
