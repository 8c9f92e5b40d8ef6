"""Retakes docs/capture.png in a real Blender window: `python scripts/picture_capture.py`.

It needs what `take_pictures.py` does, the pose model, and the folder of test data in
ANIMATICA_TEST_DATA. The footage is a render of the example walk.
"""

import importlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.path += [str(Path(__file__).parent), str(Path(__file__).parents[1])]
pictures: Any = importlib.import_module("take_pictures")  # Blender does not look beside a script

HEIGHT = 560  # pixels, of the virtual screen


def take_picture() -> None:
    """Render the footage, capture it in a window, and save what the window shows."""
    from animatica.synthesis import example_walk

    video_files: Any = importlib.import_module("tests.support.video_files")
    character = Path(os.environ["ANIMATICA_TEST_DATA"], "characters/mixamo_skinned.fbx")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        video_files.render_video(
            character, example_walk(seconds=1.5), folder / "walk.mp4", 50, 8, 50
        )
        pictures.run_in_window(Path(__file__), folder, HEIGHT, "linux-x64")
        shown = pictures.screen_of(folder / "capture.xwd")
        shown = shown.crop((0, pictures.TOP, pictures.WIDTH, HEIGHT - 25))
        shown.quantize(256).save(pictures.ROOT / "docs/capture.png", optimize=True)


def scenario(bpy: Any, folder: Path) -> Iterator[None]:
    """Capture the footage onto the example figure, and copy the framebuffer."""
    jobs = sys.modules["bl_ext.user_default.animatica"].ui.jobs
    window, operators = bpy.context.window_manager.windows[0], bpy.ops.animatica_ref

    def viewport() -> Any:
        return next(area for area in window.screen.areas if area.type == "VIEW_3D")

    def click(operator: Any, **properties: object) -> Iterator[None]:
        with bpy.context.temp_override(window=window, area=viewport()):
            operator(**properties)
        yield from pictures.pause(1)
        while jobs.current:
            yield

    bpy.data.batch_remove(list(bpy.data.objects))
    bpy.context.scene.render.resolution_x = bpy.context.scene.render.resolution_y
    yield from click(bpy.ops.screen.screen_full_area)
    pictures.frame_the_figure(viewport().spaces.active)
    yield from click(operators.add_example)
    sidebar = next(region for region in viewport().regions if region.type == "UI")
    sidebar.active_panel_category = "Animatica"
    pictures.open_panels(bpy, "capture")
    yield from click(operators.capture_video, filepath=str(folder / "walk.mp4"))
    viewport().spaces.active.region_3d.view_camera_zoom = 0
    bpy.context.scene.frame_set(22)
    yield from pictures.pause(4)
    shutil.copy(folder / "Xvfb_screen0", folder / "capture.xwd")


if __name__ == "__main__":
    if "--" in sys.argv:
        pictures.run_in_blender(scenario)
    else:
        take_picture()
        os._exit(0)  # the bpy wheel can hang while Python shuts down
