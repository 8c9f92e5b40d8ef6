"""MuJoCo `qpos` rows for the Unitree G1: root position, root quaternion, 29 hinge angles."""

import csv
import re
from pathlib import Path

import numpy as np

from ..body.standard import G1, on_standard_skeleton
from ..body.standard.g1 import HINGES, LIMITS, REST_ZERO_SHIFT, hinge_rotations
from ..errors import AnimaticaError
from ..files import read_bytes
from ..limits import check_size
from ..motion import Clip, quat, space
from ..motion.arrays import Floats, Y, length
from ..motion.resample import same_rate
from ..notes import OPTIONS, Note, info, warning
from ..solve.robot_hinges import fit_hinge_angles
from ..words import count
from .options import QUAT_ORDERS, ReadOptions, WriteOptions
from .rates import ASSUMED_FPS, rate_from_step, rate_or_assumed
from .source import Encoded, Source, single_action_source, units_and_up
from .text import NumberedRow, format_rows, parse_rows, plain_text

_COLUMNS = 36
# MuJoCo has X forward, Y left and Z up, so its Y, Z and X are our X, Y and Z.
_FROM_MUJOCO, _TO_MUJOCO = [1, 2, 0], [2, 0, 1]
_OUR_AXIS = {"x": "z", "y": "x", "z": "y"}
_MUJOCO_XYZW = "yzxw"  # MuJoCo's names for the parts of our quaternion

_UNIT_TOLERANCE = 0.05  # how far from 1 the length of a root quaternion may be
_MAX_STEP_SPREAD = 0.2  # of the mean step: a column that is less even counts no frames or time
_NOTED_HINGE_ERROR = 1e-3  # metres that a joint may move unnoted when it is put on the hinges

_NUMBER = re.compile(r"[-+]?[.,]?\d|nan|inf", re.IGNORECASE)
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A)")  # but not a spreadsheet's #REF! or #N/A
_HINGE_NAMES = [G1.names[joint].removesuffix("_skel") for joint in HINGES]


def read(path: Path, options: ReadOptions) -> Source:
    """Open a G1 CSV. The rate, the angles' unit and the quaternion order are inferred if needed."""
    header, values = _parse_table(plain_text(read_bytes(path)))
    known_fps = options.source_fps
    if values.shape[1] > _COLUMNS:
        known_fps = known_fps or _rate_from_index_column(values[:, 0])
        header, values = header[-_COLUMNS:], values[:, 1:]
    fps, notes = rate_or_assumed(known_fps)
    not_unit = np.abs(length(values[:, 3:7]) - 1) > _UNIT_TOLERANCE
    if not_unit.any():
        raise AnimaticaError(f"frame {not_unit.argmax()}: columns 4 to 7 are not a unit quaternion")
    angles = values[:, 7:][:, _hinge_columns(header)]
    if np.abs(angles).max() > 2 * np.pi:
        angles = np.radians(angles)
        text = "The angles are too large for radians; read them as degrees"
        notes.append(info("degrees_inferred", text))
    if options.rest_zero:
        angles = angles - REST_ZERO_SHIFT
    rotations = hinge_rotations(angles)
    units, up = units_and_up(options, up="z")

    def clip_with_quat_order(order: str) -> Clip:
        rotations[:, 0] = values[:, [3 + order.index(part) for part in _MUJOCO_XYZW]]
        return Clip(G1, quat.continuous(rotations), values[:, _FROM_MUJOCO] * units, fps)

    order = options.quat_order or "".join(name[-1:] for name in header[3:7])
    if sorted(order) != sorted("wxyz"):
        order = min(QUAT_ORDERS, key=lambda each: _implausibility(clip_with_quat_order(each)))
        text = f"Inferred the quaternion order {order}; overrule with {OPTIONS}"
        notes.append(info("quat_order_inferred", text, options=["quat_order"]))
    clip = clip_with_quat_order(order).noting(*notes)
    sign, axis = up[:-1], up[-1]
    clip = space.turned(clip, space.upright_rotation(sign + _OUR_AXIS[axis]))
    return single_action_source(clip.named(path.stem), options, units, up)


def _parse_table(text: str) -> tuple[list[str], Floats]:
    """The header in lower case, or [], and the numbers (T, 36), or (T, 37) with an index column."""
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;"')]
    check_size(len(lines) - 20, len(G1))  # some lines may be titles
    delimiter = _delimiter(max((line for _, line in lines[:40]), key=len, default=""))
    header: list[str] = []
    rows: list[NumberedRow] = []
    for line, content in lines:
        comment = _COMMENT.match(content)
        fields = _split_fields(content[comment.end() :] if comment else content, delimiter, line)
        if not comment and (rows or _is_data_row(fields)):
            rows.append((line, fields))
        elif len(fields) >= _COLUMNS and not rows:
            header = fields
    if not rows:
        raise AnimaticaError(f"it has no rows of {_COLUMNS} numbers")
    width = _COLUMNS + 1 if len(rows[0][1]) == _COLUMNS + 1 else _COLUMNS
    return [name.lower() for name in header], parse_rows(rows, width)


def _delimiter(line: str) -> str:
    """The character that separates the columns of a full line. Commas may be decimal commas."""
    for delimiter in ";\t|":
        if line.count(delimiter) >= _COLUMNS - 1:
            return delimiter
    return "," if len(line.replace(", ", ",").split()) < _COLUMNS - 1 else " "


def _split_fields(content: str, delimiter: str, line: int) -> list[str]:
    """A line's fields, without quotes, padding, or empty fields at its end."""
    try:
        fields = next(csv.reader([content.strip(" ")], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise AnimaticaError(f"line {line}: {error}") from None
    fields = [field.strip() for field in fields] or [""]
    while len(fields) > 1 and not fields[-1]:
        fields.pop()
    return fields


def _is_data_row(fields: list[str]) -> bool:
    """Whether a line is mostly numbers, and is not the header 0, 1, 2... that pandas writes."""
    numbers = sum(bool(_NUMBER.match(field)) for field in fields)
    is_pandas_header = fields[-_COLUMNS:] == [str(n) for n in range(_COLUMNS)]
    return numbers >= max(len(fields) / 2, 2) and not is_pandas_header


def _rate_from_index_column(column: Floats) -> float | None:
    """The frame rate if a leading column (T,) counts seconds. None if it counts frames."""
    steps = np.diff(column)
    if len(steps) and (steps.min() <= 0 or np.ptp(steps) > _MAX_STEP_SPREAD * steps.mean()):
        raise AnimaticaError(f"it has {_COLUMNS + 1} columns, and the first is no frame or time")
    if not len(steps) or steps.mean() >= 1:
        return None
    return rate_from_step(float(steps.mean()), max(float(np.ptp(steps)) / len(steps), 1e-7))


def _implausibility(clip: Clip) -> float:
    """A cost for how much the robot leans, skates and starts facing backwards.

    It does all of these when its root quaternion is read in the wrong order.
    """
    start = clip[:600]
    lean = 1 - quat.rotate(start.rotations[:, 0], Y)[:, 1].mean()
    feet = start.positions()[:, [G1.index("left_toe_base"), G1.index("right_toe_base")]]
    skating = length(np.diff(feet, axis=0)).min(axis=1).sum() * clip.fps / len(start)
    return float(lean + 0.2 * min(skating, 0.5) + 0.01 * quat.angle(start.rotations[0, 0]))


def _hinge_columns(header: list[str]) -> list[int]:
    """Each hinge's column among the angles: by name if the header names all, else in order."""
    found = [[c for c, name in enumerate(header[7:]) if hinge in name] for hinge in _HINGE_NAMES]
    all_named = all(len(columns) == 1 for columns in found)
    return [columns[0] for columns in found] if all_named else list(range(len(HINGES)))


def encode(clip: Clip, options: WriteOptions) -> Encoded:
    """A clip on the G1 skeleton as CSV, with its rotations projected onto the robot's hinges."""
    clip = on_standard_skeleton(clip, (G1,))
    angles = fit_hinge_angles(clip.rotations, options.clamp)
    notes = (*clip.notes, *_loss_notes(clip, angles))
    if options.rest_zero:
        angles = angles + REST_ZERO_SHIFT
    order = [_MUJOCO_XYZW.index(part) for part in options.quat_order or "wxyz"]
    root_rotations = quat.continuous(clip.rotations[:, 0])[:, order]
    rows = np.hstack([clip.root_positions[:, _TO_MUJOCO], root_rotations, angles])
    return Encoded(format_rows(rows, 8, ","), notes)


def _loss_notes(clip: Clip, angles: Floats) -> list[Note]:
    """Notes on where a CSV of these hinge angles (T, 29) falls short of the clip or the robot."""
    rotations = hinge_rotations(angles)
    rotations[:, 0] = clip.rotations[:, 0]
    errors = length(clip.replace(rotations=rotations).positions() - clip.positions())
    notes = []
    if errors.max() > _NOTED_HINGE_ERROR:
        worst = G1.names[errors.max(axis=0).argmax()]
        text = (
            f"On the robot's hinges, joints are {errors.mean() * 1000:.1f} mm off on average, and "
            f"{worst!r} up to {errors.max() * 1000:.0f} mm"
        )
        figures = {"mean_error_m": errors.mean(), "max_error_m": errors.max()}
        notes.append(warning("hinge_projection", text, joints=[worst], figures=figures))
    exceeded = (angles < LIMITS[:, 0] - 1e-6) | (angles > LIMITS[:, 1] + 1e-6)
    if exceeded.any():
        values = count(int(exceeded.sum()), "value")
        text = f"The hinges' limits are exceeded by {values}; {OPTIONS} prevents that"
        joints = [G1.names[HINGES[hinge]] for hinge in np.flatnonzero(exceeded.any(axis=0))]
        notes.append(warning("hinge_limits_exceeded", text, joints=joints, options=["clamp"]))
    if not same_rate(clip.fps, ASSUMED_FPS):
        text = (
            f"The file cannot say that it has {clip.fps:g} fps, so readers will assume 30; "
            f"{OPTIONS} 30 resamples it"
        )
        figures = {"rate_fps": clip.fps}
        notes.append(warning("rate_not_stored", text, figures=figures, options=["fps"]))
    return notes
