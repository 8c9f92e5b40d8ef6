"""Runs inside a real Blender window, with the extension installed: an animator's clicks.

Arguments: the URL of a server that takes `WAIT` seconds to answer, and a file for the findings.
"""

import json
import sys
import threading
import time
import traceback
from pathlib import Path

import bpy

URL, FINDINGS = sys.argv[sys.argv.index("--") + 1 :]
WAIT = 2.0
jobs = sys.modules["bl_ext.user_default.animatica.ui.jobs"]
ops = bpy.ops.animatica_ref
findings, redraws = {}, []


def click(operator, **properties):
    """As from the sidebar, undo step included."""
    window = bpy.context.window_manager.windows[0]
    area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
    with bpy.context.temp_override(window=window, area=area, region=area.regions[-1]):
        operator("EXEC_DEFAULT", True, **properties)


def pause(seconds, until=lambda: False):
    end = time.monotonic() + seconds
    while time.monotonic() < end and not until():
        yield


def start():
    """A fresh scene with the example in it, and a request that the server is sitting on."""
    bpy.ops.wm.read_homefile(use_empty=True)
    yield
    area = next(
        a for a in bpy.context.window_manager.windows[0].screen.areas if a.type == "VIEW_3D"
    )
    area.spaces.active.show_region_ui = True
    yield from pause(0.3)
    next(
        region for region in area.regions if region.type == "UI"
    ).active_panel_category = "Animatica"
    settings = bpy.context.scene.animatica_ref
    settings.server, settings.url = "URL", URL
    click(ops.add_example)
    click(ops.send_reference)
    yield from pause(30, lambda: jobs.current.progress.label.startswith("Waiting"))


def outcome():
    return {
        "actions": bpy.data.actions.keys(),
        "scenes": len(bpy.data.scenes),
        "report": jobs.last_report and jobs.last_report.headline,
        "busy": jobs.current is not None
        or any(t.name == "animatica" for t in threading.enumerate()),
    }


def resubmit():
    click(ops.cancel)
    bpy.context.scene.animatica_ref.seed = 2
    click(ops.send_reference)


INTERRUPTIONS = {
    "cancel": lambda: click(ops.cancel),
    "undo": lambda: click(bpy.ops.ed.undo),
    "delete": lambda: click(bpy.ops.object.delete),
    "load": lambda: bpy.ops.wm.read_homefile(use_empty=True),
    "resubmit": resubmit,
}


def scenario():
    bpy.types.ANIMATICA_REF_PT_send.append(lambda *_: redraws.append(time.monotonic()))
    yield from start()
    redraws.clear()
    yield from pause(60, lambda: jobs.current is None)
    findings["wait"] = outcome() | {"redraws": len(redraws)}
    click(bpy.ops.ed.undo)
    findings["undo the take"] = outcome()
    for name, interrupt in INTERRUPTIONS.items():
        yield from start()
        interrupt()
        yield from pause(WAIT + 1)
        yield from pause(60, lambda: jobs.current is None)
        findings[name] = outcome()
    yield from shot()


def shot():
    """Three segments and a key pose, with every sub-panel drawn."""
    for name in ("shot", "constraints", "options"):
        panel = getattr(bpy.types, f"ANIMATICA_REF_PT_{name}")
        bpy.utils.unregister_class(panel)
        panel.bl_options = {"HIDE_HEADER"}
        bpy.utils.register_class(panel)
    settings = bpy.context.scene.animatica_ref
    click(ops.discard_take)
    settings.server, settings.samples = "BUILT_IN", 2
    for kind in ("REFERENCE", "UNCONDITIONED", "REFERENCE"):
        click(ops.add_segment, kind=kind)
    click(ops.add_key_pose)
    click(ops.send_reference)
    yield from pause(60, lambda: jobs.current is None)
    click(ops.add_pin)
    yield from pause(0.5)
    findings["shot"] = outcome()


def tick(steps=scenario()):  # noqa: B008
    try:
        next(steps)
    except Exception as error:
        if not isinstance(error, StopIteration):
            findings["error"] = traceback.format_exc()
        Path(FINDINGS).write_text(json.dumps(findings))
        bpy.ops.wm.quit_blender()
        return None
    return 0.02


bpy.context.preferences.view.show_splash = False
bpy.context.preferences.view.use_save_prompt = False
bpy.app.timers.register(tick, first_interval=0.5, persistent=True)
