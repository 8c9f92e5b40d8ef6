"""Sends the example figure through a real local server: `python scripts/demo.py [FOLDER]`."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import bpy

import animatica
from animatica.blender import sample


def demo(folder: Path) -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    animatica.register()
    blender: Any = bpy  # the stubs know nothing of what an add-on registers
    operators, scene = blender.ops.animatica_ref, blender.context.scene
    operators.add_example()
    reference = sample(blender.context.object)
    operators.export_reference(filepath=str(folder / "reference.json"))

    command = [sys.executable, "-m", "animatica", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            announced = server.stdout.readline()
            print(announced, end="")
            settings = scene.animatica_ref
            settings.server = "URL"
            settings.url = next(word for word in announced.split() if word.startswith("http"))
            settings.use_length, settings.length = True, 360
            scene.frame_end = 360
            operators.send_reference()
            operators.keep_take()
            settings.property_unset("server")
            settings.property_unset("url")
        finally:
            server.terminate()
    shown = [reference.named("Reference"), sample(blender.context.object).named("Take")]
    animatica.preview(shown, folder / "review.html")
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "take.blend"))
    print(f"Open {folder / 'take.blend'} and press Space, or {folder / 'review.html'}.", flush=True)


if __name__ == "__main__":
    demo(Path(sys.argv[1] if len(sys.argv) > 1 else "demo").absolute())
    os._exit(0)  # the bpy wheel can hang while Python shuts down
