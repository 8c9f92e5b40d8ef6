"""A BVH file as a clip: upright, in metres, starting at the pelvis and at its first real frame."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...body import up_and_size
from ...body.hierarchy import rebuild_hierarchy
from ...files import read_bytes
from ...motion import Clip, quat, space
from ...motion.arrays import length
from ...notes import OPTIONS, info
from ..inference import infer_units, with_inference_note
from ..options import ReadOptions
from ..source import Source, refuse_missing, single_action_source, units_and_up
from . import soma
from .channels import file_motion
from .parser import parse

_MAX_REST_DEPTH = 0.1  # of the skeleton's reach: a rest pose further below 0 is put on the floor
_MIN_INSERTED_JUMP = np.radians(25)  # that some joint rotates by after an inserted first frame


@dataclass(frozen=True)
class UprightMotion:
    """A file's `clip` in our convention, and the file's conventions that were taken out of it.

    `inserted_frames` is 1 if a calibration pose was dropped from the start, and else 0.
    """

    clip: Clip
    units: float
    up: str
    inserted_frames: int


def read(path: Path, options: ReadOptions) -> Source:
    """Open a BVH file. Its unit and up axis are inferred, unless the options give them."""
    return decode(read_bytes(path), path.stem, options)


def decode(data: bytes, name: str, options: ReadOptions) -> Source:
    """As `read`, for the bytes of a file whose motion gets this name."""
    parsed = parse(data)
    upright = upright_motion(file_motion(parsed, options).clip, options)
    roots = [joint.name for joint in parsed.joints if joint.parent < 0]
    source = single_action_source(upright.clip.named(name), options, upright.units, upright.up)
    source = replace(source, armatures=roots if len(roots) > 1 else [])

    def read_without_dropouts(action: str | None) -> Clip:
        chosen = source.clip(action)
        refuse_missing(chosen, int(options.frames[0]) if options.frames else 0)
        return chosen.replace(missing={}) if chosen.missing else chosen

    return source if options.allow_missing else replace(source, clip=read_without_dropouts)


def upright_motion(in_file_space: Clip, options: ReadOptions) -> UprightMotion:
    """A file's motion with Y up and in metres, from the pelvis down and its first real frame on."""
    clip = soma.to_t_pose_rest(in_file_space)
    measured = up_and_size.estimate(clip, usual_up="y")
    units, up = units_and_up(options, infer_units(measured.span, clip.skeleton), measured.up)

    # The rest pose is stood up by itself: some files keep it Y up while the motion is Z up.
    rest_rotation = space.upright_rotation("y" if measured.rests_upright == "y" else up)
    clip = space.transformed(clip, rest_rotation, units)
    clip = space.turned(clip, quat.mul(space.upright_rotation(up), quat.inv(rest_rotation)))
    clip = with_inference_note(clip, options, units, up)
    if not options.keep_first_frame and _starts_with_inserted_pose(clip):
        text = f"Dropped frame 0, an inserted pose; {OPTIONS} keeps it"
        clip = clip[1:].noting(info("first_frame_dropped", text, options=["keep_first_frame"]))
    if clip.translations is not None and not options.root:  # a chosen root may be the wrapper
        clip = rebuild_hierarchy(clip)
    rest_depth = -clip.skeleton.rest_positions[:, 1].min()
    if measured.rests_upright and rest_depth > _MAX_REST_DEPTH * clip.skeleton.reach[0]:
        clip = clip.replace(skeleton=clip.skeleton.on_the_floor())
    return UprightMotion(clip, units, up, len(in_file_space) - len(clip))


def _starts_with_inserted_pose(clip: Clip) -> bool:
    """Whether the body jumps after frame 0 by far more than it moves in the frames that follow."""
    if len(clip) < 4:
        return False
    start = clip.rotations[:12]
    angles = quat.angle(quat.mul(start[1:], quat.inv(start[:-1])))
    steps = angles @ (clip.skeleton.reach + length(clip.skeleton.offsets).mean())
    # Some converters take a few frames to settle after the inserted pose.
    settled = steps[min(5, len(steps) - 2) :].max()
    stands_out = steps[0] > max(2 * steps[1:].max(), 5 * settled)
    return bool(angles[0].max() > _MIN_INSERTED_JUMP and stands_out)
