"""Plays a scenario in a real Blender window. A scenario is a generator that yields to Blender."""

import json
import time
import traceback
from pathlib import Path

import bpy


def click(operator, **properties):
    """Run an operator as a click in the sidebar does, undo step included."""
    window = bpy.context.window_manager.windows[0]
    area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
    with bpy.context.temp_override(window=window, area=area, region=area.regions[-1]):
        operator("EXEC_DEFAULT", True, **properties)


def pause(seconds, until=lambda: False):
    """Yield to Blender for that long, or until the condition holds."""
    end = time.monotonic() + seconds
    while time.monotonic() < end and not until():
        yield


def play(scenario, findings, file):
    """Advance the scenario from a timer. At its end, write its findings to the file and quit."""

    def tick():
        try:
            next(scenario)
        except Exception as error:
            if not isinstance(error, StopIteration):
                findings["error"] = traceback.format_exc()
            Path(file).write_text(json.dumps(findings))
            bpy.ops.wm.quit_blender()
            return None
        return 0.02

    bpy.context.preferences.view.show_splash = False
    bpy.context.preferences.view.use_save_prompt = False
    bpy.app.timers.register(tick, first_interval=0.5, persistent=True)
