"""Writes a clip as a file of any format, through a worker process if that takes Blender."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..body.humanoid import Humanoid, NotHumanoid
from ..body.humanoid.roles import MAIN_ROLES
from ..errors import AnimaticaError
from ..files import PathLike, prefix_errors
from ..formats import reference
from ..formats.options import ReadOptions, WriteOptions
from ..formats.source import Encoded, refuse_missing
from ..formats.table import Format, output_format
from ..motion import Clip
from ..motion.loops import period
from ..motion.resample import resample
from ..notes import Note, distinct, info, warning
from ..outputs import replacing, write_bytes
from ..progress import Progress
from ..retargeting import retarget
from ..shots.fitting import fit_reference, thin_frames
from .environment import require_blender
from .worker import Worker

_MIN_MOTION = 1e-3  # of a quaternion, about 0.1°: exporters may leave out a smaller movement
_LOOP_TOLERANCE = 0.1  # frames that resampling may cut from a loop's end before it counts as open


def write(clip: Clip | Sequence[Clip], path: PathLike, **options: Any) -> list[Note]:
    """Write a clip, whole or not at all, or several as numbered files. Returns the notes.

    The options are the command's writing flags: `format` (by default that of the extension), `fps`,
    `duration_frames`, `max_frames`, `max_bytes`, `units`, `up`, `standard_tpose`, `quat_order`,
    `rest_zero`, `clamp`, `betas`, `hand_pose`. The notes are the clip's own, and what the format
    could not hold.
    """
    clips = [clip] if isinstance(clip, Clip) else list(clip)
    writing, notes = WriteOptions(**options), []
    with Worker() as worker:
        for each, output in zip(clips, numbered_paths(Path(path), len(clips)), strict=True):
            notes += write_clip(each, output, writing, Progress(), worker)
    return list(distinct(notes))


def numbered_paths(path: Path, count: int) -> list[Path]:
    """The path itself for one file, and for several "take_00.bvh", "take_01.bvh" and so on."""
    if count == 1:
        return [path]
    return [path.with_stem(f"{path.stem}_{number:02d}") for number in range(count)]


def write_clip(
    clip: Clip, path: Path, options: WriteOptions, progress: Progress, worker: Worker
) -> list[Note]:
    """Write one clip with no mesh, resampled and retargeted as needed. Returns the notes."""
    file_format = output_format(path, options)
    with prefix_errors(path):
        refuse_missing(clip)
        if options.fps is not None:
            clip = resample_for_output(clip, options.fps)
        if not file_format.holds(clip.skeleton):
            clip = _retarget_for_format(clip, file_format)
        if file_format.needs_blender:
            require_blender(f"writing {file_format.name} files")
            clip = thin_frames(clip, options.max_frames)
            with replacing_scene(path, file_format, clip, worker, progress) as scratch:
                notes = worker.run(
                    _save_armature, progress, clip=clip, path=scratch, format_name=file_format.name
                )
            return list(distinct([*clip.notes, *notes]))
        if file_format.encode:
            encoded = file_format.encode(thin_frames(clip, options.max_frames), options)
        else:
            encoded = _encode_reference(clip, options)
        write_bytes(path, encoded.data)
        return list(distinct(encoded.notes))


@contextmanager
def replacing_scene(
    path: Path, file_format: Format, clip: Clip, worker: Worker, progress: Progress
) -> Iterator[Path]:
    """Yield a scratch path for Blender to export `clip` to, which becomes `path` if it is sound.

    It must open again, with bones in it, and with an action unless the clip is a still pose.
    """
    with replacing(path) as scratch:
        yield scratch
        with prefix_errors(f"{path}: what Blender wrote cannot be read back, so it is not kept"):
            if file_format.read:
                has_action = bool(file_format.read(scratch, ReadOptions()).actions)
            else:
                has_action = worker.run(
                    _reopens_with_action, progress, path=scratch, format_name=file_format.name
                )
            if not has_action and np.ptp(clip.rotations, axis=0).max() > _MIN_MOTION:
                raise AnimaticaError("it has no motion")


def resample_for_output(clip: Clip, fps: float) -> Clip:
    """The clip at another frame rate, with a warning if it looped and no longer does."""
    resampled = resample(clip, fps)
    seconds_cut = (len(clip) - 1) / clip.fps - (len(resampled) - 1) / fps
    if seconds_cut > _LOOP_TOLERANCE / fps and period(clip) == len(clip) - 1:
        message = f"The loop is no whole number of frames at {fps:g} fps, so it opens"
        return resampled.noting(warning("loop_opened", message, figures={"rate_fps": fps}))
    return resampled


def _retarget_for_format(clip: Clip, file_format: Format) -> Clip:
    """The clip on the format's fixed skeleton: the one with fingers only if the clip moves any."""
    try:
        humanoid = Humanoid.with_any_limbs(clip)
    except NotHumanoid as reason:
        raise AnimaticaError(
            f"{file_format.label} holds only humanoids, and this is none: {reason}; "
            "write BVH or glTF"
        ) from None
    fingers = {name for role, name in humanoid.role_names.items() if role not in MAIN_ROLES}
    skeleton = file_format.skeletons[0 if fingers - clip.resting else 1]
    message = f"Retargeted onto the skeleton that {file_format.label} holds"
    moved = retarget(clip, skeleton, relax_fingers=False)  # the format has relaxed hands of its own
    return moved.noting(info("retargeted_for_format", message))


def _encode_reference(clip: Clip, options: WriteOptions) -> Encoded:
    """The clip as a reference.json, reduced as needed to fit `max_frames` and `max_bytes`."""
    duration = options.duration_frames or clip.duration_frames or len(clip)
    fitted = fit_reference(
        clip,
        lambda fitting, decimals: reference.encode(fitting, duration, decimals),
        options.max_frames,
        options.max_bytes,
    )
    return Encoded(fitted.body, fitted.clip.notes)


def _save_armature(clip: Clip, path: Path, format_name: str, progress: Progress) -> list[Note]:
    """In a worker: save a new scene in which a bare armature plays the clip. Returns the notes."""
    from ..blender.io import importers
    from ..blender.io.exporters import save_scene

    notes = importers.new_scene(clip)
    return [*notes, *save_scene(path, format_name, importers.choose_armature(None))]


def _reopens_with_action(path: Path, format_name: str, progress: Progress) -> bool:
    """In a worker: open a file, raise unless it has bones, and say whether it has an action."""
    from ..blender.io import importers

    importers.open_scene(path, format_name, trust_scripts=False)
    if not importers.has_bones():
        raise AnimaticaError("it has no bones")
    return importers.has_actions()
