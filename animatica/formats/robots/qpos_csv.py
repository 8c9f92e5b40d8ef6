"""A robot's `qpos` rows as CSV. With no robot named, the file is a Unitree G1's."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...body.humanoid import Humanoid
from ...body.humanoid.roles import LEG
from ...body.robots.g1 import BUILT_IN_ROBOTS
from ...errors import AnimaticaError
from ...files import read_bytes
from ...motion import Clip, quat
from ...motion.arrays import Floats, Y, length
from ...motion.resample import same_rate
from ...motion.robot import Robot
from ...notes import OPTIONS, Note, info, warning
from ...words import listed
from ..csv_table import CsvTable, parse_table, usual_width
from ..options import QUAT_ORDERS, ReadOptions, WriteOptions
from ..rates import ASSUMED_FPS, rate_from_step, rate_or_assumed
from ..source import Encoded, Source, single_action_source, units_and_up
from ..text import format_rows
from .named import named_robot
from .qpos import ROOT_COLUMNS, HingedMotion, Layout, flagged_joints, rate_note

_UNIT_TOLERANCE = 0.05  # how far from 1 the length of a root quaternion may be
_MAX_UNEVENNESS = 0.5  # of a step: a column that strays farther from even steps is no index
_HIGHEST_ROOT = 10.0  # times the robot's longest chain of links
_FAR_PAST_STOP = 0.5  # radians

_W_FIRST_NOTE = info(
    "quat_w_first",
    f"The root's quaternion has w first, as MuJoCo reads it; for mjlab and BeyondMimic, which read "
    f"w last, give {OPTIONS} xyzw",
    options=["out_quat_order"],
)


def read(path: Path, options: ReadOptions) -> Source:
    """Open a CSV. The rate, the angles' unit and the quaternion order are inferred if needed."""
    _, layout, clip = parse(path, options)
    return single_action_source(clip, options, layout.units, layout.up)


def parse(path: Path, options: ReadOptions) -> tuple[CsvTable, Layout, Clip]:
    """A file's table, the conventions that it follows, and all of its motion."""
    data = read_bytes(path)
    robot = robot_for(usual_width(data), options, with_index=True)
    columns = Layout(robot).columns
    table = parse_table(data, columns, len(robot.skeleton))
    header, rows, known_fps = table.header, table.values[:, -columns:], options.source_fps
    if table.values.shape[1] > columns:
        known_fps = known_fps or rate_from_index_column(table.values[:, 0])
        header = header[-columns:]
    fps, notes = rate_or_assumed(known_fps)
    layout, clip = interpret(robot, rows, header, fps, options)
    return table, layout, clip.replace(notes=(*notes, *clip.notes)).named(path.stem)


def robot_for(columns: int, options: ReadOptions, with_index: bool = False) -> Robot:
    """The robot that the user names, else the built-in one that has so many columns of `qpos`.

    `with_index` allows for one more, which counts frames or seconds.
    """
    robots = [named_robot(options.robot)] if options.robot else list(BUILT_IN_ROBOTS.values())
    for robot in robots:
        if 0 <= columns - Layout(robot).columns <= with_index:
            return robot
    widths = " or ".join(str(Layout(robot).columns) for robot in robots)
    whose = str(options.robot) if options.robot else "a G1"
    cure = "" if options.robot else "; for another robot, give its model with --robot"
    raise AnimaticaError(
        f"its rows have {columns} numbers, and those of {whose} have {widths}{cure}"
    )


def interpret(
    robot: Robot, rows: Floats, header: list[str], fps: float, options: ReadOptions
) -> tuple[Layout, Clip]:
    """The conventions and the motion of a robot's rows. The columns' names may be left out."""
    notes = list(robot.notes)
    not_unit = np.abs(length(rows[:, 3:ROOT_COLUMNS]) - 1) > _UNIT_TOLERANCE
    if not_unit.any():
        raise AnimaticaError(f"frame {not_unit.argmax()}: columns 4 to 7 are not a unit quaternion")
    order = options.quat_order or "".join(name[-1:] for name in header[3:ROOT_COLUMNS])
    units, up = units_and_up(options, up="z")
    columns = columns_by_name(robot, header[ROOT_COLUMNS:])
    layout = Layout(robot, order, options.rest_zero, columns, units=units)
    is_narrow = np.abs(robot.limits).max(axis=1) <= 2 * np.pi
    if np.abs(rows[:, layout.angle_columns][:, is_narrow]).max(initial=0) > 2 * np.pi:
        layout = replace(layout, angle_unit=np.pi / 180)
        text = "The angles are too large for radians; read them as degrees"
        notes.append(info("degrees_inferred", text))
    if sorted(order) != sorted("wxyz"):
        layouts = [replace(layout, quat_order=each) for each in QUAT_ORDERS]
        layout = min(layouts, key=lambda each: _implausibility(each.clip(rows[:600], fps)))
        text = f"Inferred the quaternion order {layout.quat_order}; overrule with {OPTIONS}"
        notes.append(info("quat_order_inferred", text, options=["quat_order"]))
    layout = replace(layout, up=up)
    clip = layout.clip(rows, fps)
    notes += _other_robot_notes(robot, layout.angles(rows))
    if (height := clip.root_positions[:, 1].min()) > _HIGHEST_ROOT * robot.skeleton.reach[0] > 0:
        text = (
            f"The root is never under {height:.0f} m; if the file is not in metres, give {OPTIONS}"
        )
        notes.append(
            warning("root_too_high", text, figures={"height_m": height}, options=["units"])
        )
    return layout, clip.noting(*notes)


def _other_robot_notes(robot: Robot, angles: Floats) -> list[Note]:
    """A warning if angles (T, H) are so far past their stops that they are hardly this robot's."""
    beyond = robot.past_stops(angles)
    # Half a turn from the middle of its range, an angle comes back in from the other side.
    wraps = (np.abs(angles - robot.middles) > np.pi) & (beyond > 0)
    if not (is_far := wraps | (beyond > _FAR_PAST_STOP)).any():
        return []
    joints, worst = flagged_joints(robot, is_far), np.degrees(beyond.max())
    text = f"Angles of {listed(joints, 3)} are up to {worst:.0f}° past their stops; wrong robot?"
    return [warning("hinges_far_past_stops", text, joints=joints, figures={"worst_deg": worst})]


def counts_seconds(column: Floats) -> bool:
    """Whether an index column (T,) holds times and not frame numbers."""
    return len(column) > 1 and bool(np.diff(column).mean() < 1)


def rate_from_index_column(column: Floats) -> float | None:
    """The frame rate if a leading column (T,) counts seconds. None if it counts frames."""
    steps = np.diff(column)
    strays = np.abs(column - np.linspace(column[0], column[-1], len(column))).max()
    if len(steps) and (steps.min() <= 0 or strays > _MAX_UNEVENNESS * steps.mean()):
        raise AnimaticaError("it has one column too many, and the first is no frame or time")
    if not counts_seconds(column):
        return None
    return rate_from_step(float(steps.mean()), max(float(np.ptp(steps)) / len(steps), 1e-7))


def _implausibility(clip: Clip) -> float:
    """A cost for how much the robot leans, skates and starts facing backwards.

    It does all of these when its root quaternion is read in the wrong order.
    """
    lean, skating = 1 - quat.rotate(clip.rotations[:, 0], Y)[:, 1].mean(), 0.0
    if person := Humanoid.find(clip.skeleton):
        feet = clip.positions(person.limbs(LEG)[:, 2])
        skating = length(np.diff(feet, axis=0)).min(axis=1).sum() * clip.fps / len(clip)
    return float(lean + 0.2 * min(skating, 0.5) + 0.01 * quat.angle(clip.rotations[0, 0]))


def columns_by_name(robot: Robot, names: list[str]) -> tuple[int, ...]:
    """Each hinge's place among these names in lower case. Empty if they are not the hinges' names.

    If most hinges are named and some are not, their order is unknown, and that is an error.
    """
    columns: dict[int, str] = {}
    for hinge in robot.hinges:
        own = hinge.name.lower()
        within = [n for n, name in enumerate(names) if own.removesuffix("_joint") in name]
        if len(found := [n for n in within if names[n] == own] or within) == 1:
            columns.setdefault(found[0], hinge.name)
    missing = [hinge.name for hinge in robot.hinges if hinge.name not in columns.values()]
    in_order = all(robot.hinges[n].name == name for n, name in columns.items())
    if missing and len(columns) > len(missing) and not in_order:
        raise AnimaticaError(
            f"its columns are in an order of their own, and none is {missing[0]!r}"
        )
    return () if missing else tuple(columns)


def encode(clip: Clip, options: WriteOptions) -> Encoded:
    """A clip on a robot's skeleton as CSV, with its rotations projected onto the hinges."""
    rows, notes = qpos_rows(clip, options)
    if not same_rate(clip.fps, ASSUMED_FPS):
        fault = f"The file cannot say that it has {clip.fps:g} fps, so readers will assume 30"
        notes += (rate_note("rate_not_stored", fault, clip.fps, ASSUMED_FPS),)
    hint = () if options.quat_order else (_W_FIRST_NOTE,)
    return Encoded(format_rows(rows, 8, ","), hint + notes)


def qpos_rows(clip: Clip, options: WriteOptions) -> tuple[Floats, tuple[Note, ...]]:
    """The rows (T, 7 + H) of a clip on a robot's skeleton, and the notes on them."""
    motion = HingedMotion.of(clip, options.clamp)
    layout = Layout(motion.robot, options.quat_order or "wxyz", options.rest_zero)
    return layout.rows(motion.clip, motion.angles), motion.clip.notes
