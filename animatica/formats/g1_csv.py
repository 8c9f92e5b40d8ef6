"""MuJoCo `qpos` rows for the Unitree G1: root position, root quaternion, 29 hinge angles."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..body.standard import G1, on_standard_skeleton
from ..body.standard.g1 import HINGES, LIMITS, REST_ZERO_SHIFT, hinge_rotations
from ..errors import AnimaticaError
from ..files import read_bytes
from ..motion import Clip, quat, space
from ..motion.arrays import Bools, Floats, Y, length
from ..motion.resample import same_rate
from ..notes import OPTIONS, Note, info, warning
from ..solve.robot_hinges import fit_hinge_angles
from ..words import count
from .csv_table import CsvTable, parse_table
from .options import QUAT_ORDERS, ReadOptions, WriteOptions
from .rates import ASSUMED_FPS, rate_from_step, rate_or_assumed
from .source import Encoded, Source, single_action_source, units_and_up
from .text import format_rows

COLUMNS = 36
# MuJoCo has X forward, Y left and Z up, so its Y, Z and X are our X, Y and Z.
_FROM_MUJOCO, _TO_MUJOCO = [1, 2, 0], [2, 0, 1]
_OUR_AXIS = {"x": "z", "y": "x", "z": "y"}
_MUJOCO_XYZW = "yzxw"  # MuJoCo's names for the parts of our quaternion

_UNIT_TOLERANCE = 0.05  # how far from 1 the length of a root quaternion may be
_MAX_STEP_SPREAD = 0.2  # of the mean step: a column that is less even counts no frames or time
_NOTED_HINGE_ERROR = 1e-3  # metres that a joint may move unnoted when it is put on the hinges

_HINGE_NAMES = [G1.names[joint].removesuffix("_skel") for joint in HINGES]


@dataclass(frozen=True, eq=False)
class Layout:
    """The conventions of a file's 36 columns. The defaults are MuJoCo's own.

    hinge_columns  each hinge's column among the angles
    angle_unit     in radians
    """

    quat_order: str = "wxyz"
    rest_zero: bool = False
    hinge_columns: tuple[int, ...] = tuple(range(len(HINGES)))
    angle_unit: float = 1.0
    units: float = 1.0
    up: str = "z"

    @property
    def _to_upright(self) -> Floats:
        return space.upright_rotation(self.up[:-1] + _OUR_AXIS[self.up[-1]])

    def angles(self, rows: Floats) -> Floats:
        """The hinge angles (T, 29) of rows (T, 36), in radians from MuJoCo's zero."""
        angles = rows[:, 7:][:, self.hinge_columns] * self.angle_unit
        return angles - REST_ZERO_SHIFT if self.rest_zero else angles

    def clip(self, rows: Floats, fps: float) -> Clip:
        """The motion of rows (T, 36)."""
        rotations = hinge_rotations(self.angles(rows))
        rotations[:, 0] = rows[:, [3 + self.quat_order.index(part) for part in _MUJOCO_XYZW]]
        clip = Clip(G1, quat.continuous(rotations), rows[:, _FROM_MUJOCO] * self.units, fps)
        return space.turned(clip, self._to_upright)

    def rows(self, clip: Clip, angles: Floats) -> Floats:
        """The rows (T, 36) of a clip's root, and of hinge angles (T, 29) in radians."""
        clip = space.turned(clip, quat.inv(self._to_upright))
        order = [_MUJOCO_XYZW.index(part) for part in self.quat_order]
        angles = angles + REST_ZERO_SHIFT if self.rest_zero else angles
        return np.hstack(
            [
                clip.root_positions[:, _TO_MUJOCO] / self.units,
                quat.continuous(clip.rotations[:, 0])[:, order],
                angles[:, np.argsort(self.hinge_columns)] / self.angle_unit,
            ]
        )


def read(path: Path, options: ReadOptions) -> Source:
    """Open a G1 CSV. The rate, the angles' unit and the quaternion order are inferred if needed."""
    _, layout, clip = parse(path, options)
    return single_action_source(clip, options, layout.units, layout.up)


def parse(path: Path, options: ReadOptions) -> tuple[CsvTable, Layout, Clip]:
    """A file's table, the conventions that it follows, and all of its motion."""
    table = parse_table(read_bytes(path), COLUMNS, len(G1))
    header, rows, known_fps = table.header, table.values[:, -COLUMNS:], options.source_fps
    if table.values.shape[1] > COLUMNS:
        known_fps = known_fps or rate_from_index_column(table.values[:, 0])
        header = header[-COLUMNS:]
    fps, notes = rate_or_assumed(known_fps)
    layout, clip = interpret(rows, header, fps, options)
    return table, layout, clip.replace(notes=(*notes, *clip.notes)).named(path.stem)


def interpret(
    rows: Floats, header: list[str], fps: float, options: ReadOptions
) -> tuple[Layout, Clip]:
    """The conventions and the motion of rows (T, 36). The columns' names may be left out."""
    notes = []
    not_unit = np.abs(length(rows[:, 3:7]) - 1) > _UNIT_TOLERANCE
    if not_unit.any():
        raise AnimaticaError(f"frame {not_unit.argmax()}: columns 4 to 7 are not a unit quaternion")
    order = options.quat_order or "".join(name[-1:] for name in header[3:7])
    units, up = units_and_up(options, up="z")
    layout = Layout(order, options.rest_zero, _hinge_columns(header), units=units)
    if np.abs(rows[:, 7:]).max() > 2 * np.pi:
        layout = replace(layout, angle_unit=np.pi / 180)
        text = "The angles are too large for radians; read them as degrees"
        notes.append(info("degrees_inferred", text))
    if sorted(order) != sorted("wxyz"):
        layouts = [replace(layout, quat_order=each) for each in QUAT_ORDERS]
        layout = min(layouts, key=lambda each: _implausibility(each.clip(rows, fps)))
        text = f"Inferred the quaternion order {layout.quat_order}; overrule with {OPTIONS}"
        notes.append(info("quat_order_inferred", text, options=["quat_order"]))
    layout = replace(layout, up=up)
    return layout, layout.clip(rows, fps).noting(*notes)


def counts_seconds(column: Floats) -> bool:
    """Whether an index column (T,) holds times and not frame numbers."""
    return len(column) > 1 and bool(np.diff(column).mean() < 1)


def rate_from_index_column(column: Floats) -> float | None:
    """The frame rate if a leading column (T,) counts seconds. None if it counts frames."""
    steps = np.diff(column)
    if len(steps) and (steps.min() <= 0 or np.ptp(steps) > _MAX_STEP_SPREAD * steps.mean()):
        raise AnimaticaError(f"it has {COLUMNS + 1} columns, and the first is no frame or time")
    if not counts_seconds(column):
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


def _hinge_columns(header: list[str]) -> tuple[int, ...]:
    """Each hinge's column among the angles: by name if the header names all, else in order."""
    found = [[c for c, name in enumerate(header[7:]) if hinge in name] for hinge in _HINGE_NAMES]
    all_named = all(len(columns) == 1 for columns in found)
    return tuple([columns[0] for columns in found] if all_named else range(len(HINGES)))


def encode(clip: Clip, options: WriteOptions) -> Encoded:
    """A clip on the G1 skeleton as CSV, with its rotations projected onto the robot's hinges."""
    rows, notes = qpos_rows(clip, options)
    return Encoded(format_rows(rows, 8, ","), notes)


def qpos_rows(clip: Clip, options: WriteOptions) -> tuple[Floats, tuple[Note, ...]]:
    """The rows (T, 36) of a clip on the G1 skeleton, and the notes on them."""
    clip = on_standard_skeleton(clip, (G1,))
    angles = fit_hinge_angles(clip.rotations, options.clamp)
    notes = (*clip.notes, *projection_notes(clip, angles), *_robot_notes(angles, clip.fps))
    return Layout(options.quat_order or "wxyz", options.rest_zero).rows(clip, angles), notes


def projection_notes(clip: Clip, angles: Floats) -> list[Note]:
    """A note if these hinge angles (T, 29) leave joints away from where the clip has them."""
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
    return notes


def beyond_limits(angles: Floats) -> Bools:
    """Which hinge angles (T, 29) the robot cannot reach."""
    return (angles < LIMITS[:, 0] - 1e-6) | (angles > LIMITS[:, 1] + 1e-6)


def _robot_notes(angles: Floats, fps: float) -> list[Note]:
    """Notes on what keeps a robot from playing hinge angles (T, 29) as they are meant."""
    notes, exceeded = [], beyond_limits(angles)
    if exceeded.any():
        values = count(int(exceeded.sum()), "value")
        text = f"The hinges' limits are exceeded by {values}; {OPTIONS} prevents that"
        joints = [G1.names[HINGES[hinge]] for hinge in np.flatnonzero(exceeded.any(axis=0))]
        notes.append(warning("hinge_limits_exceeded", text, joints=joints, options=["clamp"]))
    if not same_rate(fps, ASSUMED_FPS):
        text = (
            f"The file cannot say that it has {fps:g} fps, so readers will assume 30; "
            f"{OPTIONS} 30 resamples it"
        )
        figures = {"rate_fps": fps}
        notes.append(warning("rate_not_stored", text, figures=figures, options=["fps"]))
    return notes
