"""Writes one character of a saved scene, with its meshes and its takes, as the panel does."""

from dataclasses import replace
from pathlib import Path

from ...errors import AnimaticaError
from ...formats.options import ReadOptions, WriteOptions
from ...formats.table import output_format
from ...notes import Note
from ...progress import Progress
from ..options import TargetOptions
from ..worker import Worker
from ..writer import replacing_scene
from . import scene_jobs
from .delivery import Delivery
from .rig_source import RigSource


def export_character(
    blend: Path,
    reading: ReadOptions,
    output: Path,
    writing: WriteOptions,
    all_actions: bool,
    worker: Worker,
    progress: Progress,
) -> list[Note]:
    """Write what a rig in a temporary .blend plays, or all its actions. Returns the notes.

    With `preserve` the rig and its keys are written as they are. Otherwise each take is baked anew,
    which puts its travel on a root bone.
    """
    if writing.preserve:
        file_format = output_format(output, writing)
        with replacing_scene(output, file_format, None, worker, progress) as scratch:
            return worker.run(
                scene_jobs.save_rig,
                progress,
                path=blend,
                options=reading,
                output=scratch,
                writing=replace(writing, format=file_format.name),
                every_action=all_actions,
            )
    try:
        delivery = Delivery.of(RigSource(blend, reading), output, writing, TargetOptions())
        takes = delivery.read(worker, progress, all_actions)
        return list(delivery.deliver(takes, worker, progress, "set")["notes"])
    except AnimaticaError as error:  # the user knows nothing of that file
        raise type(error)(str(error).removeprefix(f"{blend}: ")) from error
