"""A clip as a file of any format."""

from pathlib import Path

from ..files import PathLike, blaming, replacing, write_bytes
from ..formats import reference
from ..formats.options import WriteOptions
from ..formats.table import output_format
from ..mmcp.fitting import fit
from ..motion import Clip
from ..motion.resample import resample
from ..progress import Progress
from .environment import require
from .worker import Worker


def write(
    clip: Clip,
    path: PathLike,
    *,
    format: str | None = None,
    fps: float | None = None,
    duration_frames: int | None = None,
    max_frames: int | None = None,
    max_bytes: int | None = None,
) -> list[str]:
    """Write a clip, whole or not at all, in the format of the extension. Returns the notes.

    The notes are the clip's own, and what the format could not hold.
    """
    options = WriteOptions(format, fps, duration_frames, max_frames, max_bytes)
    with Worker() as worker:
        return write_clip(clip, Path(path), options, Progress(), worker)


def write_clip(
    clip: Clip, path: Path, options: WriteOptions, progress: Progress, worker: Worker
) -> list[str]:
    kind = output_format(path, options.format)
    with blaming(path):
        if options.fps is not None:
            clip = resample(clip, options.fps)
        if kind.in_blender:
            require("blender", f"writing {kind.name} files")
            with replacing(path) as scratch:
                worker.run(write_scene, progress, clip=clip, path=scratch.absolute())
            return list(clip.notes)
        duration = options.duration_frames or clip.duration_frames or len(clip)
        fitted = fit(
            clip,
            lambda fitting, decimals: reference.encode(fitting, duration, decimals),
            options.max_frames,
            options.max_bytes,
        )
        write_bytes(path, fitted.body)
        return list(fitted.clip.notes)


def write_scene(clip: Clip, path: Path, progress: Progress) -> None:
    """For a worker only: it replaces the open scene."""
    from ..blender import scene_files

    scene_files.new_scene(clip)
    scene_files.save_blend(path)
