"""The library's functions for writing clips: `write` and `write_takes`."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ...body.standard.tables import matching_joint_order, with_joint_order
from ...errors import AnimaticaError, UsageError
from ...files import PathLike
from ...formats.options import ReadOptions, WriteOptions
from ...motion import Clip, quat
from ...motion.clip import Origin
from ...motion.resample import resample
from ...notes import Note, distinct
from ...progress import Progress
from ..options import TargetOptions
from ..reader import file_task
from ..worker import Worker
from ..writer import numbered_paths, write_clip
from .delivery import Delivery
from .inputs import marked_if_loop
from .rig_source import RigSource
from .take import Take

# A repair may move the body far, and bend all four limbs, but it leaves the other joints within
# what smoothing changes, except in a dropout. New motion keeps fewer joints in step than this.
_SAME_ROTATION, _SAME_JOINTS, _SAME_FRAMES = np.radians(1), 0.3, 0.9


def write(clip: Clip | Sequence[Clip], path: PathLike, **options: Any) -> list[Note]:
    """Write a clip, whole or not at all, or several as numbered files. Returns the notes.

    The options are the command's writing flags: `format` (by default that of the extension), `fps`,
    `duration_frames`, `max_frames`, `max_bytes`, `units`, `up`, `standard_tpose`, `quat_order`,
    `rest_zero`, `clamp`, `betas`, `hand_pose`, `mirror`, `add_root`, `engine` and `preserve`.
    For a robot's format, `robot` is the MJCF or URDF to retarget onto.
    `preserve=True` writes in the conventions of the file that the clip was read from, and
    `preserve=PATH` in those of another file with the same skeleton.
    The notes are the clip's own, and what the format could not hold.
    """
    clips = [clip] if isinstance(clip, Clip) else list(clip)
    preserve = options.pop("preserve", False)
    writing, notes = WriteOptions(**options, preserve=bool(preserve)), []
    with file_task([]) as worker:
        for each, output in zip(clips, numbered_paths(Path(path), len(clips)), strict=True):
            if preserve:
                origin = each.origin if preserve is True else Origin(Path(preserve), {})
                notes += write_like_origin(each, origin, output, writing, worker, Progress())
            else:
                notes += write_clip(each, output, writing, Progress(), worker)
    return list(distinct(notes))


def write_like_origin(
    clip: Clip,
    origin: Origin | None,
    output: Path,
    writing: WriteOptions,
    worker: Worker,
    progress: Progress,
) -> list[Note]:
    """Write a copy of the `origin` file with the clip in place of its take. Returns the notes."""
    if origin is None:
        raise UsageError("this clip was not read from a file; name one, as preserve='walk.bvh'")
    source = RigSource(origin.path, ReadOptions(**origin.options))
    delivery = Delivery(output, writing, source)
    (take,) = delivery.read(worker, progress)
    if order := matching_joint_order(clip.skeleton, take.clip.skeleton):
        clip = with_joint_order(clip, take.clip.skeleton, order)
    take = take.changed_to(clip) if _is_repair_of(clip, take.clip) else take.replaced_by(clip)
    return list(delivery.deliver([take], worker, progress)["notes"])


def _is_repair_of(clip: Clip, original: Clip) -> bool:
    """Whether a clip lasts as long as the original, and enough joints turn as they did."""
    seconds = (len(original) - 1) / original.fps
    is_as_long = abs((len(clip) - 1) / clip.fps - seconds) <= 1 / clip.fps
    if not (is_as_long and clip.skeleton.matches(original.skeleton)):
        return False
    old = resample(original, clip.fps, len(clip)).rotations
    is_moving = quat.angle(quat.mul(old, quat.inv(old[0]))).max(axis=0) > _SAME_ROTATION
    is_same = quat.angle(quat.mul(clip.rotations, quat.inv(old))) < _SAME_ROTATION
    same_frames = is_same[:, is_moving].sum(axis=1) >= _SAME_JOINTS * is_moving.sum()
    return bool(same_frames.mean() >= _SAME_FRAMES)


def write_takes(clips: Sequence[Clip], path: PathLike, **options: Any) -> list[Note]:
    """Write clips as the named takes of one GLB, FBX or .blend. Returns the notes.

    `to` is the character that gets them: a file, or a standard skeleton's name. Without it the
    clips must share a skeleton. The other options are those of `animatica retarget`, such as
    `travel`, `add_root`, `engine` and `fps`. Each take has its clip's name.
    """
    if isinstance(clips, Clip) or not clips or not all(isinstance(c, Clip) for c in clips):
        raise UsageError("write_takes needs a list of one or more clips, as `read` returns them")
    for_target = {field.name for field in fields(TargetOptions)} & options.keys()
    target = {name: options.pop(name) for name in for_target}
    if target.get("to") is not None:
        target["to"] = str(target["to"])
    elif not all(clip.skeleton.matches(clips[0].skeleton) for clip in clips):
        raise AnimaticaError("the clips have different skeletons; give the rig for all as `to`")
    source = RigSource("soma30", ReadOptions(trust_scripts=options.pop("trust_scripts", False)))
    with file_task([]) as worker:
        delivery = Delivery.of(source, Path(path), WriteOptions(**options), TargetOptions(**target))
        delivery.check_room_for(len(clips))
        takes = [Take(marked_if_loop(clip)) for clip in clips]
        return list(delivery.deliver(takes, worker, Progress(), "set")["notes"])
