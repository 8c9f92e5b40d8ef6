"""Writes a clip as a file of any format, through a worker process if that takes Blender."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..bake_options import BakeOptions
from ..body.humanoid import Humanoid, NotHumanoid
from ..body.humanoid.roles import MAIN_ROLES
from ..errors import AnimaticaError
from ..files import prefix_errors
from ..formats import reference
from ..formats.engines import ENGINES
from ..formats.gltf import writer as gltf_writer
from ..formats.options import ReadOptions, WriteOptions
from ..formats.robots.named import named_robot
from ..formats.source import Encoded, refuse_missing
from ..formats.table import Format, output_format
from ..motion import Clip
from ..motion.loops import period
from ..motion.resample import resample, resample_loop, same_rate
from ..notes import Note, distinct, info, notes_by_take, warning
from ..outputs import replacing, write_bytes
from ..progress import Progress
from ..retargeting.mirroring import mirror
from ..retargeting.pipeline import retarget, retarget_resting_fingers
from ..shots.fitting import fit_reference, thin_frames
from ..solve.root_motion import with_root_joint
from .environment import require_blender
from .worker import Worker

_MIN_MOTION = 1e-3  # of a quaternion, about 0.1°: exporters may leave out a smaller movement
_LOOP_TOLERANCE = 0.1  # frames that resampling may cut from a loop's end before it counts as open


def numbered_paths(path: Path, count: int) -> list[Path]:
    """The path itself for one file, and for several "take_00.bvh", "take_01.bvh" and so on."""
    if count == 1:
        return [path]
    return [path.with_stem(f"{path.stem}_{number:02d}") for number in range(count)]


def write_clip(
    clip: Clip, path: Path, options: WriteOptions, progress: Progress, worker: Worker
) -> list[Note]:
    """Write one clip with no mesh, resampled and retargeted as needed. Returns the notes."""
    return write_clips([clip], path, options, progress, worker)


def write_clips(
    clips: Sequence[Clip],
    path: Path,
    options: WriteOptions,
    progress: Progress,
    worker: Worker,
    root_travels: bool = True,
) -> list[Note]:
    """Write clips of one skeleton as the takes of one file, with no mesh. Returns the notes.

    The format must hold that many takes. A root bone that is added stays still unless it
    `root_travels`.
    """
    file_format = output_format(path, options)
    with prefix_errors(path):
        clips = [prepared_for(file_format, clip, options) for clip in clips]
        if file_format.needs_blender:
            require_blender(f"writing {file_format.name} files")
            with replacing_scene(path, file_format, clips[-1], worker, progress) as scratch:
                named = replace(options, format=file_format.name)
                notes = worker.run(
                    _save_armature,
                    progress,
                    clips=clips,
                    path=scratch,
                    options=named,
                    root_travels=root_travels,
                )
            return list(distinct([*notes_by_take({c.name: c.notes for c in clips}), *notes]))
        if options.wants_root:
            clips = [with_root_joint(clip, travels=root_travels) for clip in clips]
        if len(clips) > 1:
            data = gltf_writer.encode(clips, binary=file_format.name == "glb")
            encoded = Encoded(data, notes_by_take({clip.name: clip.notes for clip in clips}))
        elif file_format.encode:
            encoded = file_format.encode(clips[0], options)
        else:
            encoded = _encode_reference(clips[0], options)
        write_bytes(path, encoded.data)
        engine = ENGINES.get(options.engine or "")
        engine_notes = engine.notes(file_format.name, len(clips)) if engine else []
        return list(distinct([*encoded.notes, *engine_notes]))


def prepared_for(file_format: Format, clip: Clip, options: WriteOptions) -> Clip:
    """The clip mirrored, resampled and thinned as asked, on a skeleton that the format holds."""
    refuse_missing(clip)
    if options.mirror:
        clip = mirror(clip)
    if options.fps is not None:
        clip = resample_for_output(clip, options.fps)
    if options.robot:
        clip = retarget(clip, named_robot(options.robot).rig)
    elif not file_format.holds(clip.skeleton):
        clip = _retarget_for_format(clip, file_format)
    is_fitted_later = file_format.name == "reference"
    return clip if is_fitted_later else thin_frames(clip, options.max_frames)


@contextmanager
def replacing_scene(
    path: Path, file_format: Format, clip: Clip | None, worker: Worker, progress: Progress
) -> Iterator[Path]:
    """Yield a scratch path for Blender to export `clip` to, which becomes `path` if it is sound.

    It must open again, with bones in it, and with an action if there is a clip that moves.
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
            if not has_action and clip and np.ptp(clip.rotations, axis=0).max() > _MIN_MOTION:
                raise AnimaticaError("it has no motion")


def resample_for_output(clip: Clip, fps: float) -> Clip:
    """The clip at another frame rate. A `loop` stays closed, and any other cycle gets a warning."""
    if clip.loop and not same_rate(clip.fps, fps):
        return resample_loop(clip, fps)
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
    if file_format.is_for_robots:
        message = "Retargeted onto the Unitree G1; for another robot, use `retarget --to`"
    moved = retarget_resting_fingers(clip, skeleton)  # the format has relaxed hands of its own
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


def _save_armature(
    clips: list[Clip], path: Path, options: WriteOptions, root_travels: bool, progress: Progress
) -> list[Note]:
    """In a worker: save a new scene with the clips on a bare armature. Returns the notes."""
    from ..blender.io import importers
    from ..blender.io.scene_source import SceneSource
    from ..blender.io.scene_takes import SceneTakes

    _, skeleton, notes = importers.new_scene(clips[0])
    baking = BakeOptions("root" if options.wants_root and root_travels else "hips")
    takes = SceneTakes(SceneSource(ReadOptions(), "new", progress, {}), baking, options)
    for clip in clips:
        takes.add(clip.replace(skeleton=skeleton, resting=frozenset(), notes=()))
    return [*notes, *takes.save(path)]


def _reopens_with_action(path: Path, format_name: str, progress: Progress) -> bool:
    """In a worker: open a file, raise unless it has bones, and say whether it has an action."""
    from ..blender.io import importers

    importers.open_scene(path, format_name, trust_scripts=False)
    if not importers.has_bones():
        raise AnimaticaError("it has no bones")
    return importers.has_actions()
