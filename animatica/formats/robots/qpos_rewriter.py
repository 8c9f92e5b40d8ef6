"""A copy of a robot's CSV in which only the numbers that an edit changed are different."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...motion import rigid
from ...motion.arrays import Floats, dot, wrap_angle
from ...motion.robot import Robot
from ...notes import Note, warning
from ...solve.robots.hinges import fit_hinge_angles
from ...words import count
from ..csv_editing import edited_text
from ..options import ReadOptions
from ..preserving.edits import TakeEdit
from ..preserving.losses import rate_not_stored_note
from ..preserving.whole_clip import WholeClipEdit, edit_whole_clip
from ..source import Encoded, select_frames
from . import qpos, qpos_csv

_SAME_ANGLE = 1e-7  # radians: fitting the hinges leaves a smaller change on those that were right


def rewrite(path: Path, options: ReadOptions, edits: Sequence[TakeEdit]) -> Encoded:
    """The file with its one take replaced, in its own conventions and its own text."""
    (edit,) = edits
    table, layout, clip = qpos_csv.parse(path, options)
    whole = edit_whole_clip(select_frames(clip, options), edit, options)
    clip = rigid.without_translations(whole.clip)
    old = table.values[whole.rows, -layout.columns :]
    old_angles = layout.angles(old)
    angles = _hinge_angles(layout.robot, whole, old_angles)
    values = layout.rows(clip, angles)
    same_sign = dot(values[:, 3:7], old[:, 3:7]) >= 0
    values[:, 3:7] *= np.where(same_sign[:1] if edit.is_new_take else same_sign, 1, -1)[:, None]

    changed = np.zeros(values.shape, bool)
    changed[:, :3] = whole.moved[:, :1] & ~np.isclose(values[:, :3], old[:, :3], 0, 1e-12)
    changed[:, 3:7] = whole.turned[:, :1] | (dot(values[:, 3:7], old[:, 3:7]) < 0)[:, None]
    changed[:, layout.angle_columns] = angles != old_angles
    notes = [*whole.notes, *clip.notes, *qpos.projection_notes(layout.robot, clip, angles)]
    notes += _limit_notes(layout.robot, angles, old_angles)
    states_rate = False
    if table.values.shape[1] > layout.columns:
        index = table.values[:, 0]
        states_rate = qpos_csv.counts_seconds(index)
        values = np.column_stack([_new_index(index, whole), values])
        changed = np.column_stack([np.full(len(values), not edit.keeps_frames), changed])
    if not edit.keeps_rate and not states_rate:
        notes.append(rate_not_stored_note(clip.fps))
    return Encoded(edited_text(table, whole.rows, values, changed), tuple(notes))


def _hinge_angles(robot: Robot, whole: WholeClipEdit, old: Floats) -> Floats:
    """The edited hinge angles (T, H) in radians. The `old` ones stay wherever they will do."""
    angles, frames = old.copy(), whole.turned[:, 1:].any(axis=1)
    if frames.any():
        angles[frames] = fit_hinge_angles(robot, whole.clip.rotations[frames], clamp=False)
    if not whole.edit.is_new_take:
        angles = old + wrap_angle(angles - old)
    return np.where(np.abs(angles - old) > _SAME_ANGLE, angles, old)


def _new_index(index: Floats, whole: WholeClipEdit) -> Floats:
    """An index column (T,) for the edited frames, which starts and counts as the file's does."""
    step = np.diff(index).mean() if len(index) > 1 else 1.0
    if qpos_csv.counts_seconds(index):
        edit = whole.edit
        stated = qpos_csv.rate_from_index_column(index) if edit.keeps_rate else None
        step = 1 / (stated or edit.edited.fps)
    return index[whole.first] + np.arange(len(whole.clip)) * step


def _limit_notes(robot: Robot, angles: Floats, old: Floats) -> list[Note]:
    """A note if edited hinge angles (T, H) are beyond the robot's limits."""
    exceeded = qpos.beyond_limits(robot, angles) & (angles != old)
    if not exceeded.any():
        return []
    text = f"The hinges' limits are exceeded by {count(int(exceeded.sum()), 'edited value')}"
    joints = qpos.flagged_joints(robot, exceeded)
    return [warning("hinge_limits_exceeded", text, joints=joints)]
