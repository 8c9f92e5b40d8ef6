"""A copy of a BVH file with an edited take. Only the numbers that changed are written anew."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...files import read_bytes
from ...motion import euler
from ...motion.arrays import Bools, Floats, Ints
from ...notes import info
from ..options import ReadOptions
from ..preserving.edits import TakeEdit
from ..preserving.losses import held_node_notes, missing_channel_notes
from ..preserving.node_motion import NodeEdit, NodeMotion, apply_edit, file_to_clip
from ..source import Encoded
from .channels import FileMotion, file_motion
from .parser import Joint, find_timing, parse
from .reader import upright_motion

_DECIMALS = 6  # a micrometre even in a file in metres


def rewrite(path: Path, options: ReadOptions, edits: Sequence[TakeEdit]) -> Encoded:
    """The file with its one take replaced. Its hierarchy and any calibration frame stay."""
    (edit,) = edits
    data = read_bytes(path)
    parsed = parse(data)
    stored = file_motion(parsed, options)
    upright = upright_motion(stored.clip, options)
    first = upright.inserted_frames + int(options.frames[0] if options.frames else 0)
    clip = stored.clip[first : first + len(edit.original)]
    to_clip = file_to_clip(upright.units, upright.up)
    nodes = NodeMotion.of_clip(clip, edit.original.skeleton.names, to_clip)
    posed, rows = apply_edit(nodes, edit), first + edit.nearest_frames
    values, written = _channel_values(stored, rows, posed, edit)

    calibration = np.arange(upright.inserted_frames)
    rows = np.concatenate([calibration, rows])
    values = np.concatenate([stored.values[calibration], values])
    # Bytes that are invalid in the encoding, such as names in Shift-JIS, pass through unchanged.
    encoding = json.detect_encoding(data)
    text = _with_frames(
        data.decode(encoding, "surrogateescape"),
        parsed.values,
        rows,
        values,
        None if edit.keeps_rate and not options.source_fps else edit.edited.fps,
    )
    notes = missing_channel_notes(posed.motion, written)
    held = held_node_notes(nodes, posed.motion, edit, clip.skeleton.names)
    if upright.inserted_frames and not edit.keeps_frames:
        held.append(info("calibration_frame_kept", "Frame 0 is still the input's calibration pose"))
    return Encoded(text.encode(encoding, "surrogateescape"), (*held, *notes))


def _channel_values(
    stored: FileMotion, rows: Ints, posed: NodeEdit, edit: TakeEdit
) -> tuple[Floats, NodeMotion]:
    """The channels (T, C) of the edited frames, which start as these `rows` (T,) of the file.

    Also returns the motion that they give, which lacks whatever a joint has no channel for.
    """
    values, wanted = stored.values[rows], posed.motion
    offsets = stored.clip.local_offsets()[rows]
    rotations = wanted.rotations.copy()
    between_rows = edit.is_between_frames
    for index, joint in enumerate(stored.joints):
        moved = posed.moved[:, index] | between_rows
        for axis, name in enumerate("XYZ"):
            if (column := joint.channels.get(f"{name}POSITION")) is not None:
                # As a change, since some files add their position channels to the OFFSET.
                change = (wanted.translations[:, index, axis] - offsets[:, index, axis]) * moved
                values[:, column] += change
                offsets[:, index, axis] += change
        if (turned := posed.turned[:, index] | between_rows).any():
            columns = [joint.channels[f"{axis}ROTATION"] for axis in joint.rotation_axes]
            angles = _angles(joint, rotations[:, index], values[:, columns], edit.is_new_take)
            cells = np.ix_(turned, np.array(columns, dtype=int))
            values[cells] = np.degrees(angles[turned, : len(columns)])
            rotations[:, index] = euler.to_quat(angles, joint.euler_order)
    return values, replace(wanted, translations=offsets, rotations=rotations)


def _angles(joint: Joint, rotations: Floats, old_degrees: Floats, is_new_take: bool) -> Floats:
    """A joint's Euler angles (T, 3) for rotations (T, 4), on the branch of its old channels (T, C).

    Angles that it has no channel for are zero.
    """
    old, count = np.zeros((len(rotations), 3)), len(joint.rotation_axes)
    old[:, :count] = np.radians(old_degrees)
    if is_new_take:
        angles = euler.curves_from(rotations, joint.euler_order, old[0])
    else:
        angles = euler.nearest(rotations, joint.euler_order, old)
    angles[:, count:] = 0.0
    return angles


def _with_frames(
    text: str, old_values: Floats, rows: Ints, values: Floats, fps: float | None
) -> str:
    """A file's text with the frames `values` (T, C), at a new rate if `fps` is given.

    Each frame is written over a copy of the line of its old row, which is among `rows` (T,).
    """
    timing = find_timing(text)
    head, body = text[: timing.end()], text[timing.end() :]
    if fps is not None:
        head = f"{head[: timing.start('step')]}{1 / fps:.12f}"
    if timing["frames"] and len(rows) != len(old_values):
        head = f"{head[: timing.start('frames')]}{len(rows)}{head[timing.end('frames') :]}"
    lines = body.splitlines(keepends=True)
    line_end = lines[0][len(lines[0].rstrip("\r\n")) :]
    numbers = [n for n, line in enumerate(lines) if line.partition("#")[0].strip().strip("\0\x1a")]
    if len(numbers) != len(old_values):  # a frame wraps over several lines
        lines = [line_end, *(" ".join(map(repr, row)) + line_end for row in old_values.tolist())]
        numbers = list(range(1, len(lines)))

    is_changed = ~np.isclose(values, old_values[rows], rtol=0, atol=0.5 * 10.0**-_DECIMALS)
    frames = [
        _with_values(lines[numbers[row]], new, changed) if changed.any() else lines[numbers[row]]
        for row, new, changed in zip(rows, values, is_changed, strict=True)
    ]
    if np.array_equal(rows, np.arange(len(old_values))):  # comments and blank lines stay too
        for number, frame in zip(numbers, frames, strict=True):
            lines[number] = frame
        return head + "".join(lines)
    return head + line_end + "".join(frame.rstrip("\r\n\0\x1a") + line_end for frame in frames)


def _with_values(line: str, values: Floats, changed: Bools) -> str:
    """A frame's line with the `changed` (C,) of its numbers replaced, and its spacing kept."""
    parts = re.split(r"(\S+)", line)  # the numbers are at the odd places
    point = "," if "," in line.partition("#")[0] else "."
    for column, value in zip(np.flatnonzero(changed), values[changed].tolist(), strict=True):
        parts[2 * column + 1] = f"{value:.{_DECIMALS}f}".replace(".", point)
    return "".join(parts)
