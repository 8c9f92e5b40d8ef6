"""Runs inside a real Blender window, with the extension installed: an animator's clicks.

Arguments: the URL of a server that takes `WAIT` seconds to answer, and a file for the findings.
"""

import sys
import threading
import time
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parent))
from window_driver import click, pause, play

URL, FINDINGS = sys.argv[sys.argv.index("--") + 1 :]
WAIT = 2.0
extension = sys.modules["bl_ext.user_default.animatica"]
jobs, drawing, notes = extension.ui.jobs, extension.ui.drawing, extension.notes
ops = bpy.ops.animatica_ref
findings, redraws = {}, []


def send_example():
    """Send the example from a fresh scene, and yield until the job is waiting for the server."""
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
    """The file's actions and scenes, the last report's headline, and whether a job still runs."""
    return {
        "actions": bpy.data.actions.keys(),
        "scenes": len(bpy.data.scenes),
        "report": jobs.last_report and jobs.last_report.headline,
        "busy": jobs.current is not None
        or any(t.name == "animatica" for t in threading.enumerate()),
    }


def resubmit():
    """Cancel the running job, and at once send again with another seed."""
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
    """Wait for one take, interrupt others in each way, then make a shot. Fills `findings`."""
    bpy.types.ANIMATICA_REF_PT_send.append(lambda *_: redraws.append(time.monotonic()))
    yield from send_example()
    redraws.clear()
    yield from pause(60, lambda: jobs.current is None)
    findings["wait"] = outcome() | {"redraws": len(redraws)}
    click(bpy.ops.ed.undo)
    findings["undo the take"] = outcome()
    for name, interrupt in INTERRUPTIONS.items():
        yield from send_example()
        interrupt()
        yield from pause(WAIT + 1)
        yield from pause(60, lambda: jobs.current is None)
        findings[name] = outcome()
    yield from send_shot()
    yield from show_notes()


def send_shot():
    """Send three segments and a key pose, with every sub-panel drawn."""
    for name in ("engine", "options", "shot", "marks", "set", "hands", "poses"):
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


def show_notes():
    """Show a report with a note of each level, and record the icons that are drawn for it."""
    icons, draw_label = {}, drawing.wrapped_label

    def record(layout, context, text, icon="NONE"):
        if text.startswith("Test"):
            icons[text] = icon
        draw_label(layout, context, text, icon)

    drawing.wrapped_label = record
    levels = [notes.Note(f"Test {level}", "test", level) for level in reversed(notes.LEVELS)]
    for state in ("folded", "unfolded"):
        bpy.context.window_manager.animatica_ref_all_notes = state == "unfolded"
        icons.clear()
        jobs.finish(jobs.Report("Test", levels))
        yield from pause(30, lambda: icons)
        findings.setdefault("note icons", {})[state] = list(icons.values())


play(scenario(), findings, FINDINGS)
