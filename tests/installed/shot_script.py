"""Runs inside a real Blender window, with the extension installed: the previs shot, from the panel.

Arguments: the folder of test data, and a file for the findings. Its two helpers lie beside it.
"""

import sys
from pathlib import Path

import bpy
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d

sys.path.append(str(Path(__file__).parent))
import previs
from window_driver import pause, play

DATA, FINDINGS = map(Path, sys.argv[sys.argv.index("--") + 1 :])
ui = sys.modules["bl_ext.user_default.animatica"].ui
jobs, rehearsal, overlay = ui.jobs, ui.shot.rehearsal, ui.shot.overlay
ops, window = bpy.ops.animatica_ref, bpy.context.window_manager.windows[0]
area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
region = next(region for region in area.regions if region.type == "WINDOW")
findings, drawn = {}, set()


def click(operator, **properties):
    """Run an operator as a click in the sidebar does, and yield until its job has ended."""
    with bpy.context.temp_override(window=window, area=area, region=region):
        operator("EXEC_DEFAULT", True, **properties)
    yield from pause(120, lambda: jobs.current is None)


def show_panels():
    """Open the sidebar with every Shot panel unfolded, and record what the overlay draws."""
    for name in ("shot", "marks", "set", "hands", "poses"):
        panel = getattr(bpy.types, f"ANIMATICA_REF_PT_{name}")
        bpy.utils.unregister_class(panel)
        panel.bl_idname, panel.bl_options = panel.__name__, {"HIDE_HEADER"}
        bpy.utils.register_class(panel)
    area.spaces.active.show_region_ui = True
    yield from pause(0.5)
    next(each for each in area.regions if each.type == "UI").active_panel_category = "Animatica"
    draw = overlay._draw

    def record(shader, kind, points, colour):
        draw(shader, kind, points, colour)
        drawn.add("miss" if colour == ui.shot.sketch.RED else kind)

    overlay._draw = record


def planned():
    """The plan that is shown. It does not ask for a new one, which only drawing may do here."""
    latest = rehearsal._state.rehearsal
    return latest and latest.blocking


def drag_the_mark(mark):
    """Grab a mark with the mouse, and record whether the plan follows before the drag ends."""
    before = planned().positions[-1]
    x, y = np.add(
        location_3d_to_region_2d(region, area.spaces.active.region_3d, (0, 0, 0)),
        (region.x, region.y),
    )
    for event, value, shift in (
        ("MOUSEMOVE", "NOTHING", 0),
        ("G", "PRESS", 0),
        ("G", "RELEASE", 0),
        ("MOUSEMOVE", "NOTHING", 20),
        ("MOUSEMOVE", "NOTHING", 40),
    ):
        window.event_simulate(event, value, x=int(x) + shift, y=int(y))
        yield from pause(0.2)
    yield from pause(20, lambda: np.linalg.norm(planned().positions[-1] - before) > 0.1)
    moved = float(np.linalg.norm(planned().positions[-1] - before))
    findings["drag"] = {"plan follows": moved > 0.1, "still dragging": jobs.user_is_dragging()}
    window.event_simulate("ESC", "PRESS", x=int(x), y=int(y))
    yield from pause(20, lambda: not jobs.user_is_dragging())
    yield from pause(20, lambda: not planned().notes)
    drawn.discard("miss")
    mark.location.y -= 40
    yield from pause(20, lambda: "miss" in drawn and planned().notes)
    findings["too far"] = [note.code for note in planned().notes]
    mark.location.y += 40


def scenario():
    with bpy.context.temp_override(window=window, area=area, region=region):
        previs.build_scene(DATA)
    yield from show_panels()
    yield from previs.direct(DATA, click)
    shot = bpy.context.scene.animatica_ref.shot
    frames = sum(segment.length for segment in shot.segments)
    yield from pause(60, lambda: planned() and len(planned().positions) == frames)
    yield from drag_the_mark(shot.marks[0].target)
    findings["actions before sending"] = len(bpy.data.actions)
    yield from click(ops.send_reference)
    notes = jobs.last_report.notes
    findings["misses"] = [note for note in notes if note.level == "miss"]
    findings["recorded moves"] = sum(note.code == "source_clip" for note in notes)
    findings["drawn"], findings["take"] = sorted(drawn), previs.measure()


play(scenario(), findings, FINDINGS)
