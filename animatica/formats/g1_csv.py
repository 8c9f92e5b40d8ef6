"""MuJoCo `qpos` rows for the Unitree G1: root position, root quaternion, 29 hinge angles."""

import csv
import re
from pathlib import Path

import numpy as np

from ..body import hinges
from ..body.standard import G1, conformed
from ..body.standard.g1 import HINGES, LIMITS
from ..errors import AnimaticaError
from ..files import read_bytes
from ..limits import check_size
from ..motion import Clip, quat, space
from ..motion.arrays import Floats, length
from ..motion.axes import Y
from ..motion.resample import same_rate
from ..words import count
from . import digits
from .options import QUAT_ORDERS, ReadOptions, WriteOptions, metres_per_unit
from .rates import rate_for, rate_or_assumed
from .source import Encoded, Source, single
from .text import number_rows, to_utf8

_COLUMNS = 36
_OURS = [1, 2, 0]  # MuJoCo has X forward, Y left and Z up; these of its axes are our X, Y and Z
_THEIRS = [2, 0, 1]
_NUMBER = re.compile(r"[-+]?[.,]?\d|nan|inf", re.IGNORECASE)
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A)")  # but not a spreadsheet's #REF! or #N/A
_HINGE_NAMES = [G1.names[joint].removesuffix("_skel") for joint in HINGES]


def read(path: Path, options: ReadOptions) -> Source:
    data, _ = to_utf8(read_bytes(path))
    header, values = _table(data.decode(errors="replace"))
    known = options.source_fps
    if values.shape[1] > _COLUMNS:
        known = known or _rate_from_index(values[:, 0])
        header, values = header[-_COLUMNS:], values[:, 1:]
    fps, notes = rate_or_assumed(known)
    if (off := np.abs(length(values[:, 3:7]) - 1) > 0.05).any():
        raise AnimaticaError(f"frame {off.argmax()}: columns 4 to 7 are not a unit quaternion")
    angles = values[:, 7:][:, _hinge_columns(header)]
    if np.abs(angles).max() > 2 * np.pi:
        angles = np.radians(angles)
        notes.append("The angles are too large for radians; read them as degrees")
    rotations = hinges.to_rotations(angles - hinges.REST_ZERO_SHIFT * options.rest_zero)
    units, up = metres_per_unit(options.units or "m"), options.up or "z"

    def as_if(order: str) -> Clip:
        rotations[:, 0] = values[:, [3 + order.index(part) for part in "yzxw"]]
        return Clip(G1, quat.continuous(rotations), values[:, _OURS] * units, fps)

    order = options.quat_order or "".join(name[-1:] for name in header[3:7])
    if sorted(order) != sorted("wxyz"):
        order = min(QUAT_ORDERS, key=lambda candidate: _oddness(as_if(candidate)))
        notes.append(f"Inferred the quaternion order {order}; overrule with --quat-order")
    clip = as_if(order).noting(*notes)
    clip = space.turned(clip, space.upright_turn(up[:-1] + {"x": "z", "y": "x", "z": "y"}[up[-1]]))
    return single(clip.named(path.stem), options, units, up)


def _table(text: str) -> tuple[list[str], Floats]:
    """The header, if there is one, and the numbers."""
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;"')]
    check_size(len(lines) - 20, len(G1))
    longest = max((line for _, line in lines[:40]), key=len, default="")
    delimiter = next((d for d in ";\t|" if longest.count(d) >= _COLUMNS - 1), None)
    delimiter = delimiter or (
        "," if len(longest.replace(", ", ",").split()) < _COLUMNS - 1 else " "
    )

    header: list[str] = []
    rows: list[tuple[int, list[str]]] = []
    for line, content in lines:
        comment = _COMMENT.match(content)
        cells = content[comment.end() if comment else 0 :].strip(" ")
        try:
            fields = next(csv.reader([cells], delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise AnimaticaError(f"line {line}: {error}") from None
        fields = [field.strip() for field in fields] or [""]
        while len(fields) > 1 and not fields[-1]:
            fields.pop()
        numeric = sum(bool(_NUMBER.match(field)) for field in fields)
        counting = fields[-_COLUMNS:] == [str(n) for n in range(_COLUMNS)]  # pandas' own header
        if comment or (not rows and (numeric < max(len(fields) / 2, 2) or counting)):
            header = fields if len(fields) >= _COLUMNS and not rows else header
        else:
            rows.append((line, fields))
    if not rows:
        raise AnimaticaError(f"it has no rows of {_COLUMNS} numbers")
    indexed = len(rows[0][1]) == _COLUMNS + 1
    return [name.lower() for name in header], number_rows(rows, _COLUMNS + indexed)


def _rate_from_index(first: Floats) -> float | None:
    """A 37th column in front counts frames, or seconds."""
    steps = np.diff(first)
    if len(steps) and (steps.min() <= 0 or np.ptp(steps) > 0.2 * steps.mean()):
        raise AnimaticaError(f"it has {_COLUMNS + 1} columns, and the first is no frame or time")
    if not len(steps) or steps.mean() >= 1:
        return None
    return rate_for(float(steps.mean()), max(float(np.ptp(steps)) / len(steps), 1e-7))


def _oddness(clip: Clip) -> float:
    """With its quaternion misread, a robot leans, skates, or starts facing backwards."""
    start = clip[:600]
    lean = 1 - quat.rotate(start.rotations[:, 0], Y)[:, 1].mean()
    feet = start.positions()[:, [G1.index("left_toe_base"), G1.index("right_toe_base")]]
    skating = length(np.diff(feet, axis=0)).min(axis=1).sum() * clip.fps / len(start)
    return float(lean + 0.2 * min(skating, 0.5) + 0.01 * quat.angle(start.rotations[0, 0]))


def _hinge_columns(header: list[str]) -> list[int]:
    """By name where a header names every hinge, else in MuJoCo's order."""
    found = [[c for c, name in enumerate(header[7:]) if hinge in name] for hinge in _HINGE_NAMES]
    named = all(len(columns) == 1 for columns in found)
    return [columns[0] for columns in found] if named else list(range(len(HINGES)))


def encode(clip: Clip, options: WriteOptions) -> Encoded:
    clip = conformed(clip, (G1,))
    angles = hinges.to_angles(clip.rotations, options.clamp)
    hinged = hinges.to_rotations(angles)
    hinged[:, 0] = clip.rotations[:, 0]
    misses = length(clip.replace(rotations=hinged).positions() - clip.positions())
    notes = list(clip.notes)
    if misses.max() > 1e-3:
        notes.append(
            f"On the robot's hinges, joints are {misses.mean() * 1000:.1f} mm off on average, and "
            f"{G1.names[misses.max(axis=0).argmax()]!r} up to {misses.max() * 1000:.0f} mm"
        )
    if beyond := int(((angles < LIMITS[:, 0] - 1e-6) | (angles > LIMITS[:, 1] + 1e-6)).sum()):
        notes.append(
            f"The hinges' limits are exceeded by {count(beyond, 'value')}; --clamp prevents that"
        )
    if not same_rate(clip.fps, 30.0):
        notes.append(
            f"The file cannot say that it has {clip.fps:g} fps, so readers will assume 30; "
            "--fps 30 resamples it"
        )
    root = quat.continuous(clip.rotations[:, 0])[
        :, ["yzxw".index(p) for p in options.quat_order or "wxyz"]
    ]
    rows = np.hstack(
        [clip.root_positions[:, _THEIRS], root, angles + hinges.REST_ZERO_SHIFT * options.rest_zero]
    )
    return Encoded(digits.table(rows, 8, ","), tuple(notes))
