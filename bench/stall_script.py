"""Runs inside a Blender window: clicks Send Reference, and times the gaps between timer calls.

The window answers to input between two calls, so the longest gap is the longest stall. It is one
step of the job and one redraw, which takes long without a graphics card. The one argument is a file
for the findings.
"""

import json
import os
import sys
import time
import traceback
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import animatica
from animatica.ui import jobs

calls: list[float] = []
steps: list[float] = []  # the duration of each step of a job
run_step = jobs._step


def timed_step(job: jobs.RunningJob) -> None:
    start = time.perf_counter()
    run_step(job)
    steps.append(time.perf_counter() - start)


def longest_gap() -> float:
    return max(later - earlier for earlier, later in pairwise(calls))


def scenario() -> Iterator[None]:
    """Send with dense keys and with sparse ones, and write the seconds that each took."""
    window, findings = bpy.context.window_manager.windows[0], {}
    area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
    area.spaces.active.show_region_ui = True
    for frame in range(20):  # the first redraws compile shaders, so only the last ones count
        if frame == 10:
            sidebar = next(region for region in area.regions if region.type == "UI")
            sidebar.active_panel_category = "Animatica"
        del calls[:-5]
        bpy.context.scene.frame_current = frame
        yield
    redraw = longest_gap()
    for keys in ("dense", "sparse"):
        bpy.context.scene.animatica_ref.use_tolerance = keys == "sparse"
        del calls[:-1], steps[:]
        with bpy.context.temp_override(window=window, area=area):
            bpy.ops.animatica_ref.send_reference("EXEC_DEFAULT", True)
        while jobs.current:
            yield
        yield  # the take is drawn
        assert jobs.last_report.headline.startswith("Sent"), jobs.last_report.headline
        findings[keys] = calls[-1] - calls[0], max(steps), longest_gap(), redraw
        bpy.ops.animatica_ref.discard_take()
        yield
    Path(sys.argv[-1]).write_text(json.dumps(findings))


def tick(script: Iterator[None] = scenario()) -> float:  # noqa: B008
    """Timer: advance the scenario by a step, and end Blender after the last."""
    calls.append(time.perf_counter())
    try:
        next(script)
    except StopIteration:
        os._exit(0)
    except Exception:
        traceback.print_exc()
        os._exit(1)
    return 0.001


animatica.register()
jobs._step = timed_step
bpy.context.preferences.view.show_splash = False
bpy.app.timers.register(tick, first_interval=1)
