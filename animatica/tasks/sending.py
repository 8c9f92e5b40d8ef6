"""A file's motion out as a reference, and the takes back as files."""

from collections.abc import Callable
from pathlib import Path

from ..body.travel import in_place
from ..errors import UsageError
from ..files import refuse_overwrite, replacing
from ..formats.options import ReadOptions, WriteOptions
from ..formats.table import format_of, output_format
from ..mmcp.client import Answer
from ..motion import Clip
from ..progress import Progress
from .exporting import inputs_of
from .reading import open_scene, read_clip, run_on
from .worker import Worker
from .writing import numbered, write_clip

_CHARACTERS = ("blend", "fbx", "usd", "gltf", "glb")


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

    A .blend, FBX or USD made from a character holds that character, with the take on its own rig.
    """
    kind = output_format(output, writing)
    onto_rig = kind.in_blender and (source is None or _holds_a_character(source))
    if onto_rig and (reading.units or reading.up or reading.source_fps):
        raise UsageError(
            "a take read with --units, --up or --source-fps no longer fits its rig; "
            "write it to a format that holds no rig, such as .json"
        )
    if not onto_rig and travel in ("root", "object"):
        raise UsageError(f"--travel {travel} needs a rig: send a scene, and write a .blend")
    refuse_overwrite(output, *inputs_of(source))
    with Worker() as worker:
        if onto_rig:  # a glTF too is then read as Blender sees it, so that the take fits that rig
            answer = request(
                run_on(source, sample_scene, worker, progress, as_scene=True, options=reading)
            )
            groups = [answer.takes] if kind.name == "blend" else [[take] for take in answer.takes]
            paths, notes = numbered(output, len(groups)), []
            for takes, path in zip(groups, paths, strict=True):
                refuse_overwrite(path, *inputs_of(source))
                with replacing(path) as scratch:
                    arguments = {
                        "takes": takes,
                        "travel": travel,
                        "output": scratch,
                        "kind": kind.name,
                    }
                    notes += run_on(
                        source,
                        bake_and_save,
                        worker,
                        progress,
                        as_scene=True,
                        options=reading,
                        **arguments,
                    )
            return answer, paths, list(dict.fromkeys(notes))
        answer = request(run_on(source, read_clip, worker, progress, options=reading))
        paths, notes = numbered(output, len(answer.takes)), []
        for path in paths:
            refuse_overwrite(path, *inputs_of(source))
        for take, path in zip(answer.takes, paths, strict=True):
            placed = in_place(take) if travel == "in_place" else take
            notes += write_clip(placed, path, writing, progress, worker)
        return answer, paths, list(dict.fromkeys(notes))


def _holds_a_character(path: Path) -> bool:
    return format_of(path).name in _CHARACTERS and path.suffix.lower() != ".vrma"


def sample_scene(path: Path | None, options: ReadOptions, progress: Progress) -> Clip:
    return open_scene(path, options, progress).clip(options.action)


def bake_and_save(
    path: Path | None,
    options: ReadOptions,
    takes: list[Clip],
    travel: str,
    output: Path,
    kind: str,
    progress: Progress,
) -> list[str]:
    from ..blender.scene_files import save_scene

    notes = open_scene(path, options, progress).bake(takes, travel, exporting=kind != "blend")
    save_scene(output, kind)
    return notes
