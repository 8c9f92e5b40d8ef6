"""The library's functions for BVH text, and `qpos` and AMASS arrays, with no file in between.

They read and write exactly as `read` and `write` do. A clip that is read carries its notes. Text
and arrays cannot, so whatever is lost in writing them is a Python warning.
"""

import io
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import AnimaticaError, UsageError
from ..formats.archives import amass
from ..formats.archives.npz import NpzArchive, encode_npz
from ..formats.bvh import reader as bvh_reader
from ..formats.options import ReadOptions, WriteOptions
from ..formats.robots import qpos_csv
from ..formats.source import Source, single_action_source, with_roles
from ..formats.table import FORMATS, Format, check_options
from ..motion import Clip
from ..motion.arrays import Floats, checked
from ..notes import Note
from ..solve.root_motion import with_root_joint
from .writer import prepared_for

_NAME = "Take"


def to_bvh(clip: Clip, **options: Any) -> str:
    """The clip as the text of a BVH file.

    The options are those of `write`. `format="soma-bvh"` gives Kimodo's layout, which also takes
    `standard_tpose`.
    """
    return _encoded(clip, ("bvh", "soma-bvh"), options).decode()


def to_bvh_bytes(clip: Clip, **options: Any) -> bytes:
    """As `to_bvh`, in UTF-8."""
    return _encoded(clip, ("bvh", "soma-bvh"), options)


def from_bvh(text: str | bytes, **options: Any) -> Clip:
    """The motion in the text or the bytes of a BVH file. The options are those of `read`."""
    if not isinstance(text, str | bytes | bytearray):
        raise UsageError(f"from_bvh takes text or bytes, not a {type(text).__name__}")
    data = text.encode("utf-8", "replace") if isinstance(text, str) else bytes(text)
    reading = ReadOptions(**options)
    return _chosen_clip(bvh_reader.decode(data, _NAME, reading), reading)


def to_qpos(clip: Clip, **options: Any) -> Floats:
    """A robot's clip as MuJoCo's `qpos` (T, 7 + hinges). Any other is retargeted onto the G1.

    A row is the root's position, its quaternion with w first, and the hinge angles in radians.
    The options are those of `write`, such as `fps`, `quat_order`, `clamp` and `robot`.
    """
    prepared, writing = _prepared(clip, ("g1-csv",), options)
    rows, notes = qpos_csv.qpos_rows(prepared, writing)
    _warn_of(notes, clip, depth=1)
    return rows


def from_qpos(qpos: ArrayLike, fps: float, **options: Any) -> Clip:
    """The motion of a robot's `qpos` rows, (T, C) or (1, T, C), which have this frame rate.

    The options are those of `read`. Unless they say otherwise, `quat_order` is "wxyz" and the
    `robot` is a G1.
    """
    is_batch = getattr(qpos, "ndim", None) == 3 and np.shape(qpos)[0] == 1
    rows = checked(np.asarray(qpos)[0] if is_batch else qpos, "qpos", (None, None))
    if not len(rows):
        raise AnimaticaError("qpos has no frames")
    reading = ReadOptions(**{"quat_order": "wxyz", **options, "source_fps": fps})
    robot = qpos_csv.robot_for(rows.shape[1], reading)
    layout, clip = qpos_csv.interpret(robot, rows, [], fps, reading)
    source = single_action_source(clip.named(_NAME), reading, layout.units, layout.up)
    return _chosen_clip(source, reading)


def to_amass(clip: Clip, **options: Any) -> dict[str, np.ndarray]:
    """The arrays of an AMASS file, such as "trans", "root_orient" and "pose_body", with Z up.

    A humanoid other than SMPL-X is retargeted. The options are those of `write`, such as `up`.
    """
    with np.load(io.BytesIO(_encoded(clip, ("amass",), options))) as archive:
        return dict(archive)


def from_amass(arrays: Mapping[str, ArrayLike], fps: float | None = None, **options: Any) -> Clip:
    """The motion in the arrays of an AMASS file: "trans", and "poses" or its parts.

    `fps` overrules their "mocap_frame_rate". The options are those of `read`, such as `up`.
    """
    if not isinstance(arrays, Mapping) or not any(key in arrays for key in amass.POSE_KEYS):
        raise UsageError("from_amass takes arrays by name, with 'poses' or 'pose_body' among them")
    reading = ReadOptions(**{"source_fps": fps, **options})
    usable = {}
    for key in arrays:
        try:
            usable[key] = np.asarray(arrays[key])
        except ValueError:  # such as the pickled marker data of an opened .npz, which is not needed
            if key in (*amass.POSE_KEYS, "trans"):
                raise AnimaticaError(f"{key!r} is no array of numbers") from None
    return _chosen_clip(amass.read(NpzArchive(encode_npz(usable)), _NAME, reading), reading)


def _chosen_clip(source: Source, options: ReadOptions) -> Clip:
    return with_roles(source.clip(options.action), options)


def _prepared(
    clip: Clip, formats: tuple[str, ...], options: dict[str, Any]
) -> tuple[Clip, WriteOptions]:
    """The clip ready for one of these formats, by default the first, and the checked options."""
    writing = WriteOptions(**{"format": formats[0], **options})
    if not isinstance(clip, Clip):
        raise UsageError(f"the motion to convert is one Clip, not a {type(clip).__name__}")
    if writing.format not in formats or writing.preserve:
        raise UsageError(f"this writes {' or '.join(formats)}, in our own conventions; use `write`")
    file_format: Format = FORMATS[writing.format]
    check_options(file_format, writing)
    clip = prepared_for(file_format, clip, writing)
    return with_root_joint(clip, travels=True) if writing.wants_root else clip, writing


def _encoded(clip: Clip, formats: tuple[str, ...], options: dict[str, Any]) -> bytes:
    prepared, writing = _prepared(clip, formats, options)
    encode = FORMATS[str(writing.format)].encode
    assert encode
    encoded = encode(prepared, writing)
    _warn_of(encoded.notes, clip, depth=2)
    return encoded.data


def _warn_of(notes: Iterable[Note], original: Clip, depth: int) -> None:
    """Warn of each loss that the clip did not have already, `depth` calls below the user's."""
    for note in notes:
        if note.level != "info" and note not in original.notes:
            warnings.warn(note.with_option_labels(str), stacklevel=depth + 2)
