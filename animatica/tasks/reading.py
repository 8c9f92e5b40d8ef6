"""Any file as a clip."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..body.humanoid import Humanoid, NotHumanoid
from ..body.legs import human_legs
from ..errors import AnimaticaError, NoMotion
from ..files import PathLike, blaming, check_readable, record_inputs
from ..formats.gltf.reading import declared_roles, open_document
from ..formats.options import ReadOptions
from ..formats.source import Source, with_roles
from ..formats.table import format_of
from ..motion import Clip, Skeleton
from ..progress import Progress
from ..solve.contacts import Footing
from ..words import valid_text
from .environment import require, require_blender
from .worker import Worker

OPEN_SCENE = "the open scene"
GLTF = ("gltf", "glb")


def read(path: PathLike, **options: Any) -> Clip:
    """The motion in a file of any known format.

    The options are the command's reading flags: `armature`, `action`, `frames`, `root`, `bones`,
    `units`, `up`, `source_fps`, `trust_scripts`, `keep_first_frame`, `quat_order`, `rest_zero`,
    `roles`. With `allow_missing`, a BVH with NaN is read for `clean` to fill. A file that needs
    Blender is opened in another process, so an open scene is untouched.
    """
    with Worker() as worker:
        return run_on(Path(path), read_clip, worker, Progress(), options=ReadOptions(**options))


def run_on(
    path: Path | None,
    job: Callable[..., Any],
    worker: Worker,
    progress: Progress,
    as_scene: bool = False,
    **arguments: Any,
) -> Any:
    """Run a job on a file, in the worker if that takes Blender. None is the open scene."""
    with blaming(path or OPEN_SCENE):
        if path is not None:
            check_readable(path)
        if path is None or not (as_scene or format_of(path).in_blender):
            return job(path=path, progress=progress, **arguments)
        require_blender(f"reading {path.suffix} files")
        with _uncompressed(path) as plain:
            return worker.run(job, progress, path=plain, **arguments)


@contextmanager
def _uncompressed(path: Path) -> Iterator[Path]:
    """The path, or for a meshopt glTF a temporary plain copy, since Blender cannot decode one."""
    if format_of(path).name in GLTF and (document := open_document(path)).is_compressed:
        with TemporaryDirectory() as folder:
            (plain := Path(folder, "plain.gltf")).write_bytes(document.uncompressed())
            yield plain
    else:
        yield path


def open_scene(path: Path | None, options: ReadOptions, progress: Progress) -> Any:
    """A file as this process's scene, or the open one. Only a worker may pass a path."""
    require("blender", "opening a scene")
    from ..blender import scene_files, session
    from ..blender.scene_source import SceneSource

    kind = "blend" if path is None else format_of(path).name
    declared = declared_roles(open_document(path)) if path and kind in GLTF else {}
    if path is not None:
        check_readable(path)
        scene_files.open_scene(path.absolute(), kind, options.trust_scripts)
    record_inputs(session.files_in_use())
    return SceneSource(options, kind, progress, declared)


def record_links(path: Path, progress: Progress) -> None:
    """Open a file only to record the files that it links as inputs of the running job."""
    with suppress(AnimaticaError):  # a scene with no armature has links too
        open_source(path, ReadOptions(), progress)


def open_source(path: Path | None, options: ReadOptions, progress: Progress) -> Source:
    if path is not None and (reader := format_of(path).read):
        source = reader(path, options)
    else:
        source = open_scene(path, options, progress).source()

    def clip(action: str | None) -> Clip:
        found = with_roles(source.clip(action), options)
        return found.named(valid_text(found.name))

    return replace(source, clip=clip)


def read_clip(path: Path | None, options: ReadOptions, progress: Progress) -> Clip:
    return open_source(path, options, progress).clip(options.action)


def read_every_action(path: Path | None, options: ReadOptions, progress: Progress) -> list[Clip]:
    source = open_source(path, options, progress)
    return [source.clip(action) for action in source.actions] or [source.clip(None)]


def describe(path: Path | None, options: ReadOptions, progress: Progress) -> dict[str, Any]:
    """What `animatica info` shows."""
    source = open_source(path, options, progress)
    try:
        clip, frames = source.clip(options.action), None
    except NoMotion as error:
        if source.body is None or not isinstance(rig := source.body(), Skeleton):
            raise
        clip, frames = with_roles(Clip.at_rest(rig), options).noting(str(error)), 0
    return {
        "file": path and str(path),
        "format": source.format or (format_of(path).name if path else "blend"),
        "joints": len(clip.skeleton),
        "frames": len(clip) if frames is None else frames,
        "fps": clip.fps,
        "units": source.units,
        "up": source.up,
        "action": clip.name,
        "actions": list(source.actions),
        "armatures": list(source.armatures),
        "joint_names": list(clip.skeleton.names),
        "notes": list(clip.notes),
    } | _as_a_body(clip)


def _as_a_body(clip: Clip) -> dict[str, Any]:
    try:
        person = Humanoid.of(clip)
    except NotHumanoid as reason:
        return {"humanoid": None, "not_humanoid": str(reason), "facing": None, "floor": None}
    return {
        "humanoid": person.role_names,
        "facing": None if person.facing is None else round(math.degrees(person.facing), 1) + 0.0,
        "floor": round(Footing.of(clip, human_legs(person)).floor, 3) + 0.0,
    }
