"""G1 CSV files that come back in their own text."""

import re

import numpy as np
import pytest

from animatica import read, write
from animatica.body.robots.g1 import G1_29
from animatica.formats.options import ReadOptions
from animatica.formats.robots.qpos_rewriter import rewrite

from ...support.clips import max_joint_distance, random_g1_motion
from ...support.edits import REPAIRED, codes, new_take, repaired, resampled, unchanged
from .test_qpos_csv import HEADER, SAVED_FORMS, csv_text

KNEE = 3
FORMS = SAVED_FORMS | {
    "no last line end": lambda rows: csv_text(rows).strip().replace("\n", "\r\n") + "\x1a",
    "legacy title, old Mac": lambda rows: (
        b"Caf\xe9\r" + csv_text(rows).replace("\n", "\r").encode()
    ),
    "byte order mark": lambda rows: csv_text(rows).encode("utf-8-sig"),
    "comment among rows": lambda rows: csv_text([*rows[:4], ["# turn"], *rows[4:]]),
}


def bent_knee(clip):
    return repaired(clip, joints=[G1_29.hinge_joints[KNEE]], axis=G1_29.axes[KNEE], lift=0)


@pytest.fixture
def values(tmp_path):
    write(random_g1_motion(0), tmp_path / "clean.csv")
    return np.loadtxt(tmp_path / "clean.csv", delimiter=",")


@pytest.fixture
def rewritten(tmp_path):
    """A function that saves a file's content and edits it. It returns the edit and the result."""

    def run(content, make_edit, **options):
        (tmp_path / "a.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        edit = make_edit(read(tmp_path / "a.csv", **options))
        encoded = rewrite(tmp_path / "a.csv", ReadOptions(**options), [edit])
        (tmp_path / "b.csv").write_bytes(encoded.data)
        return edit, encoded

    return run


def fields(values, style="{:.8f}"):
    return [[style.format(value) for value in row] for row in values]


@pytest.mark.parametrize("how", FORMS)
def test_only_the_edited_cells_of_the_text_differ(rewritten, values, tmp_path, how):
    def saved(numbers):
        content = FORMS[how](fields(numbers))
        return content.encode() if isinstance(content, str) else content

    wanted = values.copy()
    wanted[REPAIRED, 7 + KNEE] += 0.2
    assert rewritten(saved(values), unchanged)[1].data == saved(values)
    assert rewritten(saved(values), bent_knee)[1].data == saved(wanted)
    edit, _ = rewritten(saved(values), new_take)
    assert max_joint_distance(read(tmp_path / "b.csv"), edit.edited) < 1e-6


@pytest.mark.parametrize("make_edit", [repaired, resampled, new_take])
def test_degrees_axes_and_the_quaternions_order_and_sign_stay(
    rewritten, values, tmp_path, make_edit
):
    values = np.hstack([values[:, :3], -values[:, [4, 5, 6, 3]], np.degrees(values[:, 7:])])
    options = {"quat_order": "xyzw", "rest_zero": True, "units": "cm", "up": "-y"}
    turn_root = (lambda clip: repaired(clip, joints=[0])) if make_edit is repaired else make_edit
    edit, _ = rewritten(csv_text(fields(values, "{:.9e}")), turn_root, **options)
    assert max_joint_distance(read(tmp_path / "b.csv", **options), edit.edited) < 1e-6
    text = (tmp_path / "b.csv").read_text()
    assert all(re.fullmatch(r"-?\d\.\d{9}e[-+]\d\d", cell) for cell in re.split("[,\n]", text[:-1]))
    new = np.loadtxt(tmp_path / "b.csv", delimiter=",")
    assert new[0, 3:7] @ values[0, 3:7] > 0
    assert ((new[1:, 3:7] * new[:-1, 3:7]).sum(axis=1) > 0).all()
    assert np.abs(new[:, 7:]).max() > 30


def test_an_index_column_goes_on_counting(rewritten, values, tmp_path):
    def indexed(labels):
        rows = ([label, *row] for label, row in zip(labels, fields(values), strict=True))
        return csv_text([["t", *HEADER], *rows])

    def column():
        return [line.partition(",")[0] for line in (tmp_path / "b.csv").read_text().split()[1:]]

    frames, seconds = (
        indexed(map(str, range(100, 112))),
        indexed(f"{n / 25:.2f}" for n in range(12)),
    )
    lines = frames.splitlines(keepends=True)
    assert rewritten(frames, unchanged, frames=(2, 5))[1].data.decode() == "".join(
        lines[:1] + lines[3:7]
    )
    assert "rate_not_stored" in codes(rewritten(frames, resampled)[1])
    assert column() == [str(n) for n in range(100, 119)]
    assert "rate_not_stored" not in codes(rewritten(seconds, resampled)[1])
    assert np.allclose(np.array(column(), float), np.arange(23) / 50)


def test_a_turn_that_no_hinge_makes_is_measured(rewritten, values):
    def twisted(clip):
        return repaired(clip, joints=[G1_29.hinge_joints[KNEE]], axis=(0, 0, 1.0))

    note = rewritten(csv_text(fields(values)), twisted)[1].notes[0]
    assert (note.code, note.figures["max_error_m"] > 1e-3) == ("hinge_projection", True)
