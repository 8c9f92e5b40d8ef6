"""Any file as a clip."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..files import PathLike, blaming, check_readable, read_bytes
from ..formats import reference
from ..formats.options import ReadOptions
from ..formats.source import Source, overruled, single
from ..formats.table import format_of
from ..motion import Clip
from ..progress import Progress
from .environment import require
from .worker import Worker

OPEN_SCENE = "the open scene"


def read(
    path: PathLike,
    *,
    armature: str | None = None,
    action: str | None = None,
    frames: tuple[float, float] | None = None,
    root: str | None = None,
    bones: Sequence[str] | None = None,
    units: str | float | None = None,
    up: str | None = None,
    source_fps: float | None = None,
    trust_scripts: bool = False,
) -> Clip:
    """The motion in a file of any known format. The options are those of the command's flags.

    A file that needs Blender is opened in another process, so an open scene stays untouched.
    """
    options = ReadOptions(
        armature, action, frames, root, bones, units, up, source_fps, trust_scripts
    )
    with Worker() as worker:
        return run_on(Path(path), read_clip, worker, Progress(), options=options)


def needs_blender(path: Path | None) -> bool:
    return path is not None and format_of(path).in_blender


def run_on(
    path: Path | None, job: Callable[..., Any], worker: Worker, progress: Progress, **arguments: Any
) -> Any:
    """Run a job on a file, in the worker if that takes Blender. None is the open scene."""
    with blaming(path or OPEN_SCENE):
        if path is not None:
            check_readable(path)
        if path is None or not needs_blender(path):
            return job(path=path, progress=progress, **arguments)
        require("blender", f"reading {path.suffix} files")
        return worker.run(job, progress, path=path, **arguments)


def open_scene(path: Path | None, options: ReadOptions, progress: Progress) -> Any:
    """A file as this process's scene, or the open one. Only a worker may pass a path."""
    require("blender", "opening a scene")
    from ..blender import scene_files
    from ..blender.scene_source import SceneSource

    kind = "blend" if path is None else format_of(path).name
    if path is not None:
        check_readable(path)
        scene_files.open_scene(path.absolute(), kind, options.trust_scripts)
    return SceneSource(options, kind, progress)


def open_source(path: Path | None, options: ReadOptions, progress: Progress) -> Source:
    if path is None or needs_blender(path):
        return open_scene(path, options, progress).source()
    clip, units, up = overruled(reference.decode(read_bytes(path)), options, 1.0, "y")
    return single(clip.named(path.stem), options, units, up)


def read_clip(path: Path | None, options: ReadOptions, progress: Progress) -> Clip:
    return open_source(path, options, progress).clip(options.action)


def describe(path: Path | None, options: ReadOptions, progress: Progress) -> dict[str, Any]:
    """What `animatica info` shows."""
    source = open_source(path, options, progress)
    clip = source.clip(options.action)
    return {
        "file": path and str(path),
        "format": format_of(path).name if path else "blend",
        "joints": len(clip.skeleton),
        "frames": len(clip),
        "fps": clip.fps,
        "units": source.units,
        "up": source.up,
        "action": clip.name,
        "actions": list(source.actions),
        "armatures": list(source.armatures),
        "joint_names": list(clip.skeleton.names),
        "notes": list(clip.notes),
    }
