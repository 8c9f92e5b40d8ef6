"""Retakes the pictures in docs/ in a real Blender window: `python scripts/take_pictures.py`.

It needs `xvfb-run`, Pillow, the `bpy` wheel to build the zip, and Blender in BLENDER or on the
PATH. Your library, or that in ANIMATICA_LIBRARY, should hold the starter set and nothing else.
The script starts that Blender on itself, with the zip installed in a new profile. Blender's own
screenshots are black under Xvfb, so the pictures are copies of Xvfb's framebuffer.
"""

import os
import shutil
import struct
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
WIDTH, HEIGHT = 1000, 800  # pixels, of the virtual screen
TOP = 55  # pixels of Blender's headers, which are cut off
PICTURE_HEIGHTS = {
    "panel": 580,
    "tutorial-empty": 400,
    "tutorial-sentence": 740,
    "tutorial-reference": 470,
    "tutorial-take": 550,
    "tutorial-notes": 740,
}
TIMEOUT = 500  # seconds for each run of Blender


def take_pictures() -> None:
    """Run `tutorial` in a window, and save what it shows as small PNG files of 256 colours."""
    from PIL import Image

    with tempfile.TemporaryDirectory() as temporary:
        run_in_window(Path(__file__), folder := Path(temporary))
        for name, height in PICTURE_HEIGHTS.items():
            image = screen_of(folder / f"{name}.xwd").crop((0, TOP, WIDTH, TOP + height))
            path = ROOT / "docs" / f"{name}.png"
            image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(path, optimize=True)
            print(f"Wrote {path}")


def run_in_window(script: Path, folder: Path, height: int = HEIGHT, *platform: str) -> None:
    """Install the extension in a new profile in `folder`, and run a script in Blender's window.

    With a `platform`, it is the capture edition.
    """
    blender = os.environ.get("BLENDER", "blender")
    environment = os.environ | {"BLENDER_USER_RESOURCES": str(folder)}

    def run(*command: object) -> None:
        subprocess.run(list(map(str, command)), env=environment, check=True, timeout=TIMEOUT)

    run(sys.executable, ROOT / "scripts/build_zip.py", folder, *platform)
    archive = next(folder.glob("*.zip"))
    run(blender, "-c", "extension", "install-file", "-r", "user_default", "-e", archive)
    screen = ("xvfb-run", "-a", "-s", f"-screen 0 {WIDTH}x{height}x24 -fbdir {folder}")
    window = ("--window-geometry", 0, 0, WIDTH, height, "--enable-event-simulate")
    run(*screen, blender, *window, "--python", script, "--", folder)


def screen_of(dump: Path) -> Any:
    """An XWD dump of 32 bits a pixel, as a Pillow image."""
    from PIL import Image

    data = dump.read_bytes()
    header = struct.unpack(">25I", data[:100])
    size, row_bytes = (header[4], header[5]), header[12]
    return Image.frombytes("RGB", size, data[-row_bytes * size[1] :], "raw", "BGRX", row_bytes)


def pause(seconds: float) -> Iterator[None]:
    """Yield to Blender for that long, so that it can redraw."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        yield


def tutorial(bpy: Any, folder: Path) -> Iterator[None]:
    """Follow docs/tutorial.md inside Blender, and copy the framebuffer for each picture."""
    jobs = sys.modules["bl_ext.user_default.animatica"].ui.jobs
    operators, scene = bpy.ops.animatica_ref, bpy.context.scene
    settings, window = scene.animatica_ref, bpy.context.window_manager.windows[0]

    def viewport() -> Any:
        return next(area for area in window.screen.areas if area.type == "VIEW_3D")

    def click(operator: Any) -> Iterator[None]:
        with bpy.context.temp_override(window=window, area=viewport()):
            operator()
        yield from pause(0.5)
        while jobs.current:
            yield

    def picture(name: str, frame: int) -> Iterator[None]:
        scene.frame_set(frame)
        viewport().tag_redraw()
        yield from pause(4)
        shutil.copy(folder / "Xvfb_screen0", folder / f"{name}.xwd")

    library = os.environ.get("ANIMATICA_LIBRARY", "")
    os.environ["ANIMATICA_LIBRARY"] = str(folder / "empty-library")
    bpy.data.batch_remove(list(bpy.data.objects))
    yield from click(bpy.ops.screen.screen_full_area)
    frame_the_figure(viewport().spaces.active)
    yield from pause(3)
    sidebar = next(region for region in viewport().regions if region.type == "UI")
    sidebar.active_panel_category = "Animatica"
    yield from picture("tutorial-empty", 1)
    os.environ["ANIMATICA_LIBRARY"] = library
    yield from click(operators.add_example)
    yield from click(operators.make_take)
    last_frame = round(settings.takes[0].take.frame_range[1])
    scene.frame_set(last_frame)
    hips = bpy.data.objects["Example"].pose.bones["Hips"].head
    frame_the_figure(viewport().spaces.active, (hips.x, hips.y + 1, -0.4), 1.2)
    yield from picture("tutorial-sentence", last_frame)
    yield from click(operators.discard_take)
    frame_the_figure(viewport().spaces.active)
    open_panels(bpy, "send")

    settings.use_length, settings.length = True, 300  # past the scene's end, which gives a note
    yield from picture("tutorial-reference", 14)
    yield from click(operators.send_reference)
    yield from picture("tutorial-take", 38)

    yield from click(operators.discard_take)
    settings.shot.curve, settings.length = add_path(bpy), 150
    yield from click(operators.send_reference)
    yield from picture("panel", 62)
    yield from click(operators.discard_take)
    settings.length = 50  # too short for the path, so that the take has a miss to show
    open_panels(bpy, "send", "shot", "marks")
    yield from click(operators.send_reference)
    yield from picture("tutorial-notes", 45)


def frame_the_figure(
    space: Any,
    target: tuple[float, float, float] = (1.5, -2.1, 0.1),
    azimuth: float = 0.45,
    tilt: float = 1.2,
) -> None:
    """Open a 3D viewport's sidebar, hide its tools, and aim it, by default at the walk."""
    from mathutils import Euler

    space.show_region_ui = True
    space.show_region_toolbar = space.show_region_tool_header = space.overlay.show_cursor = False
    view = space.region_3d
    view.view_location, view.view_distance = target, 6.5
    view.view_rotation = Euler((tilt, 0, azimuth)).to_quaternion()


def add_path(bpy: Any) -> Any:
    """Add a curve on the floor that starts at the figure and bends to its left."""
    curve = bpy.data.curves.new("Path", "CURVE")
    curve.dimensions, curve.bevel_depth = "3D", 0.01
    points = curve.splines.new("BEZIER").bezier_points
    points.add(2)
    for point, place in zip(points, [(0, 0, 0), (0.5, -2.6, 0), (2.4, -3.6, 0)], strict=True):
        point.co = place
        point.handle_left_type = point.handle_right_type = "AUTO"
    path = bpy.data.objects.new("Path", curve)
    bpy.context.scene.collection.objects.link(path)
    return path


def open_panels(bpy: Any, *names: str) -> None:
    """Unfold these panels and fold the rest. Python cannot do that, so all are registered anew."""
    classes = sys.modules["bl_ext.user_default.animatica"].ui._CLASSES
    panels, suffix = [cls for cls in classes if "_PT_" in cls.__name__], f"_{len(names)}"
    for panel in reversed(panels):
        bpy.utils.unregister_class(panel)
    for panel in panels:
        panel.bl_idname = panel.__name__ + suffix
        if hasattr(panel, "bl_parent_id"):
            panel.bl_parent_id = panel.bl_parent_id.rstrip("_0123456789") + suffix
        is_open = panel.__name__.partition("_PT_")[2] in names
        panel.bl_options = set() if is_open else {"DEFAULT_CLOSED"}
        bpy.utils.register_class(panel)


def run_in_blender(scenario: Callable[[Any, Path], Iterator[None]]) -> None:
    """Advance a scenario from a timer, and end Blender after it, with 1 if it failed."""
    import bpy

    steps = scenario(bpy, Path(sys.argv[-1]))

    def tick() -> float:
        try:
            next(steps)
        except StopIteration:
            os._exit(0)
        except Exception:
            traceback.print_exc()
            os._exit(1)
        return 0.05

    preferences: Any = bpy.context.preferences
    preferences.view.show_splash = False
    bpy.app.timers.register(tick, first_interval=1)


if __name__ == "__main__":
    if "--" in sys.argv:
        run_in_blender(tutorial)
    else:
        take_pictures()
