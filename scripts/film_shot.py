"""Films the previs shot of the tests in a real Blender window: `python scripts/film_shot.py`.

It writes docs/shot.gif and docs/shot.png. It needs what `take_pictures.py` does, and the folder of
test data in ANIMATICA_TEST_DATA.
"""

import importlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.path += [str(Path(__file__).parent), str(Path(__file__).parents[1] / "tests/support")]
pictures: Any = importlib.import_module("take_pictures")  # Blender does not look beside a script

HEIGHT = 1250  # pixels, of the virtual screen
FILMED = (0, 330, 700, 830)  # the part of it that is in the film
STEP = 3  # frames of the shot for each picture of the film


def film() -> None:
    """Run `scenario` in a window, and save the panel as a PNG and the take as a GIF."""
    with tempfile.TemporaryDirectory() as temporary:
        pictures.run_in_window(Path(__file__), folder := Path(temporary), HEIGHT)
        panel = pictures.screen_of(folder / "panel.xwd").crop(
            (0, pictures.TOP, pictures.WIDTH, HEIGHT - 25)
        )
        panel.quantize(256).save(pictures.ROOT / "docs/shot.png", optimize=True)
        frames = [pictures.screen_of(dump).crop(FILMED) for dump in sorted(folder.glob("frame*"))]
        palette = frames[len(frames) // 2].quantize(96)
        first, *later = (frame.quantize(palette=palette, dither=0) for frame in frames)
        path = pictures.ROOT / "docs/shot.gif"
        first.save(path, save_all=True, append_images=later, duration=1000 * STEP // 30, loop=0)


def scenario(bpy: Any, folder: Path) -> Iterator[None]:
    """Direct the shot from the panel, send it, and copy the framebuffer for each picture."""
    previs: Any = importlib.import_module("previs")
    jobs = sys.modules["bl_ext.user_default.animatica"].ui.jobs
    window, scene = bpy.context.window_manager.windows[0], bpy.context.scene
    os.chdir(os.environ["ANIMATICA_TEST_DATA"])  # so that the panel shows no folder of yours
    data = Path()

    def viewport() -> Any:
        return next(area for area in window.screen.areas if area.type == "VIEW_3D")

    def click(operator: Any, **properties: object) -> Iterator[None]:
        with bpy.context.temp_override(window=window, area=viewport()):
            operator(**properties)
        while jobs.current:
            yield

    def picture(name: str, frame: int, seconds: float) -> Iterator[None]:
        scene.frame_set(frame)
        yield from pictures.pause(seconds)
        yield  # once more, so that a slow redraw has ended
        shutil.copy(folder / "Xvfb_screen0", folder / name)

    with bpy.context.temp_override(window=window, area=viewport()):
        previs.build_scene(data)
    for name, colour in (("Cup", (1, 0.8, 0.05, 1)), ("Table", (0.5, 0.35, 0.2, 1))):
        bpy.data.objects[name].active_material = material = bpy.data.materials.new(name)
        material.diffuse_color = colour
    for area in [area for area in window.screen.areas if area.type in ("OUTLINER", "PROPERTIES")]:
        with bpy.context.temp_override(window=window, area=area):
            bpy.ops.screen.area_close()
        yield from pictures.pause(0.5)
    space = viewport().spaces.active
    pictures.frame_the_figure(space, (0.6, -2.15, 0.3), 1.15, tilt=1.1)
    space.region_3d.view_distance, space.overlay.show_bones = 8, False
    space.overlay.show_relationship_lines = space.overlay.show_text = False
    yield from pictures.pause(2)
    sidebar = next(region for region in viewport().regions if region.type == "UI")
    sidebar.active_panel_category = "Animatica"
    yield from previs.direct(data, click)
    jobs.finish(None)
    pictures.open_panels(bpy, "send", "shot", "marks", "hands")
    yield from picture("panel.xwd", 1, 12)
    yield from click(bpy.ops.animatica_ref.send_reference)
    for frame in range(1, sum(s.length for s in scene.animatica_ref.shot.segments) + 1, STEP):
        yield from picture(f"frame{frame:04}", frame, 0.7)


if __name__ == "__main__":
    if "--" in sys.argv:
        pictures.run_in_blender(scenario)
    else:
        film()
