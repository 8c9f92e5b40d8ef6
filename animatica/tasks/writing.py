"""A clip as a file of any format."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..body.humanoid import Humanoid, NotHumanoid
from ..body.humanoid.roles import MAIN
from ..errors import AnimaticaError, Cancelled
from ..files import PathLike, blaming
from ..formats import reference
from ..formats.bvh.missing import refuse_missing
from ..formats.options import ReadOptions, WriteOptions
from ..formats.source import Encoded
from ..formats.table import Format, output_format
from ..mmcp.fitting import fit, thinned
from ..motion import Clip
from ..motion.loops import period
from ..motion.resample import resample
from ..outputs import replacing, write_bytes
from ..progress import Progress
from ..retargeting import retarget
from .environment import require_blender
from .worker import Worker

_STILL = 1e-3  # of a quaternion, about 0.1°: exporters may leave out a smaller movement


def write(clip: Clip | Sequence[Clip], path: PathLike, **options: Any) -> list[str]:
    """Write a clip, whole or not at all, or several as numbered files. Returns the notes.

    The options are the command's writing flags: `format` (by default that of the extension), `fps`,
    `duration_frames`, `max_frames`, `max_bytes`, `units`, `up`, `standard_tpose`, `quat_order`,
    `rest_zero`, `clamp`, `betas`, `hand_pose`. The notes are the clip's own, and what the format
    could not hold.
    """
    clips, chosen = [clip] if isinstance(clip, Clip) else list(clip), WriteOptions(**options)
    notes: list[str] = []
    with Worker() as worker:
        for each, own_path in zip(clips, numbered(Path(path), len(clips)), strict=True):
            notes += write_clip(each, own_path, chosen, Progress(), worker)
    return list(dict.fromkeys(notes))


def numbered(path: Path, count: int) -> list[Path]:
    if count == 1:
        return [path]
    return [path.with_stem(f"{path.stem}_{number:02d}") for number in range(count)]


def write_clip(
    clip: Clip, path: Path, options: WriteOptions, progress: Progress, worker: Worker
) -> list[str]:
    kind = output_format(path, options)
    with blaming(path):
        refuse_missing(clip)
        if options.fps is not None:
            clip = at_rate(clip, options.fps)
        if not kind.holds(clip.skeleton):
            clip = _retargeted(clip, kind)
        if kind.in_blender:
            require_blender(f"writing {kind.name} files")
            clip = thinned(clip, options.max_frames)
            with replacing_scene(path, kind, clip, worker, progress) as scratch:
                notes = worker.run(write_scene, progress, clip=clip, path=scratch, kind=kind.name)
            return [*clip.notes, *notes]
        encoded = (
            kind.encode(thinned(clip, options.max_frames), options)
            if kind.encode
            else _reference(clip, options)
        )
        write_bytes(path, encoded.data)
        return list(encoded.notes)


@contextmanager
def replacing_scene(
    path: Path, kind: Format, clip: Clip, worker: Worker, progress: Progress
) -> Iterator[Path]:
    """As `replacing`, for a file that Blender exports with this clip in it.

    The file must also open again, with bones in it, and with an action unless the clip is a pose.
    """
    with replacing(path) as scratch:
        yield scratch
        try:
            if kind.read:
                has_action = bool(kind.read(scratch, ReadOptions()).actions)
            else:
                has_action = worker.run(reopen_scene, progress, path=scratch, kind=kind.name)
            if not has_action and np.ptp(clip.rotations, axis=0).max() > _STILL:
                raise AnimaticaError("it has no motion")
        except Cancelled:
            raise
        except AnimaticaError as error:
            raise AnimaticaError(
                f"{path}: what Blender wrote cannot be read back, so it is not kept: {error}"
            ) from error


def at_rate(clip: Clip, fps: float) -> Clip:
    moved, seconds = resample(clip, fps), (len(clip) - 1) / clip.fps
    if seconds - (len(moved) - 1) / fps > 0.1 / fps and period(clip) == len(clip) - 1:
        return moved.noting(f"The loop is no whole number of frames at {fps:g} fps, so it opens")
    return moved


def _retargeted(clip: Clip, kind: Format) -> Clip:
    try:
        person = Humanoid.of(clip)
    except NotHumanoid as reason:
        raise AnimaticaError(
            f"{kind.label} holds only humanoids, and this is none: {reason}; write BVH or glTF"
        ) from None
    fingers = {name for role, name in person.role_names.items() if role not in MAIN}
    skeleton = kind.skeletons[0 if fingers - clip.resting else 1]
    return retarget(clip, skeleton).noting(f"Retargeted onto the skeleton that {kind.label} holds")


def _reference(clip: Clip, options: WriteOptions) -> Encoded:
    duration = options.duration_frames or clip.duration_frames or len(clip)
    fitted = fit(
        clip,
        lambda fitting, decimals: reference.encode(fitting, duration, decimals),
        options.max_frames,
        options.max_bytes,
    )
    return Encoded(fitted.body, fitted.clip.notes)


def write_scene(clip: Clip, path: Path, kind: str, progress: Progress) -> list[str]:
    """For a worker only: it replaces the open scene."""
    from ..blender import scene_files
    from ..blender.exporters import save_scene

    notes = scene_files.new_scene(clip)
    return notes + save_scene(path, kind, scene_files.choose_armature(None))


def reopen_scene(path: Path, kind: str, progress: Progress) -> bool:
    """For a worker only: open a file, fail unless it has bones, and say if it has an action."""
    from ..blender import scene_files

    scene_files.open_scene(path, kind, trust_scripts=False)
    if not scene_files.has_bones():
        raise AnimaticaError("it has no bones")
    return scene_files.has_actions()
