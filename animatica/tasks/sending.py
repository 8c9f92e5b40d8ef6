"""A file's motion out as a reference, and the takes back as files."""

from collections.abc import Callable
from pathlib import Path

from ..body.travel import in_place
from ..errors import UsageError
from ..files import refuse_overwrite, replacing
from ..formats.options import ReadOptions, WriteOptions
from ..formats.table import output_format
from ..mmcp.client import Answer
from ..motion import Clip
from ..progress import Progress
from .exporting import inputs_of
from .reading import needs_blender, open_scene, read_clip, run_on
from .worker import Worker
from .writing import write_clip


def send_file(
    source: Path | None,
    output: Path,
    reading: ReadOptions,
    writing: WriteOptions,
    travel: str,
    request: Callable[[Clip], Answer],
    progress: Progress,
) -> tuple[Answer, list[Path], list[str]]:
    """Returns the answer, the files written and the notes. None as `source` is the open scene.

    A .blend made from a scene is that scene, with the takes baked onto its own rig.
    """
    onto_rig = output_format(output, writing.format).name == "blend" and (
        source is None or needs_blender(source)
    )
    if onto_rig and (reading.units or reading.up or reading.source_fps):
        raise UsageError(
            "a take read with --units, --up or --source-fps no longer fits its rig; "
            "write it to another format than .blend"
        )
    if not onto_rig and travel in ("root", "object"):
        raise UsageError(f"--travel {travel} needs a rig: send a scene, and write a .blend")
    refuse_overwrite(output, *inputs_of(source))
    with Worker() as worker:
        answer = request(run_on(source, read_clip, worker, progress, options=reading))
        if onto_rig:
            with replacing(output) as scratch:
                arguments = {"takes": answer.takes, "travel": travel, "output": scratch}
                notes = run_on(
                    source, bake_and_save, worker, progress, options=reading, **arguments
                )
            return answer, [output], notes
        paths, notes = numbered(output, len(answer.takes)), []
        for path in paths:
            refuse_overwrite(path, *inputs_of(source))
        for take, path in zip(answer.takes, paths, strict=True):
            placed = in_place(take) if travel == "in_place" else take
            notes += write_clip(placed, path, writing, progress, worker)
        return answer, paths, list(dict.fromkeys(notes))


def numbered(path: Path, count: int) -> list[Path]:
    if count == 1:
        return [path]
    return [path.with_stem(f"{path.stem}_{number:02d}") for number in range(count)]


def bake_and_save(
    path: Path | None,
    options: ReadOptions,
    takes: list[Clip],
    travel: str,
    output: Path,
    progress: Progress,
) -> list[str]:
    from ..blender.scene_files import save_blend

    notes = open_scene(path, options, progress).bake(takes, travel)
    save_blend(output)
    return notes
