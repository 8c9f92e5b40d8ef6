import numpy as np
import pytest

from animatica import AnimaticaError, read, write
from animatica.body.robots.g1 import G1_29

from ...support.clips import max_joint_distance, random_g1_motion
from ...support.robot import body_positions, kimodo_g1

HINGES, NAMES = G1_29.hinge_joints, [hinge.name for hinge in G1_29.hinges]
HEADER = ["x", "y", "z", "qw", "qx", "qy", "qz", *NAMES]


@pytest.fixture
def robot(data):
    """The MuJoCo model, and a function that gives its joint positions for a CSV file."""
    model = kimodo_g1(data)
    return model, lambda path: body_positions(model, np.loadtxt(path, delimiter=","))


@pytest.mark.extras
def test_our_csv_plays_nearer_to_the_input_in_mujoco_than_kimodos(data, robot, tmp_path):
    (model, positions), golden = robot, data / "kimodo/golden"
    wanted = np.load(golden / "g1_input.npz")["posed_joints"][:, [0, *HINGES]]
    notes = write(read(golden / "g1_input.npz"), tmp_path / "a.csv")
    ours, theirs = (
        np.linalg.norm(positions(p) - wanted, axis=-1)
        for p in (tmp_path / "a.csv", golden / "g1_output.csv")
    )
    assert ours.mean() < theirs.mean() < 0.0039
    assert ours.max() < theirs.max() < 0.052
    assert (notes[-1].code, notes[-1].options) == ("hinge_limits_exceeded", ("clamp",))

    write(read(golden / "g1_input.npz"), tmp_path / "a.csv", clamp=True)
    angles, (low, high) = (
        np.loadtxt(tmp_path / "a.csv", delimiter=",")[:, 7:],
        model.jnt_range[1:].T,
    )
    assert ((low <= angles) & (angles <= high)).all()


@pytest.mark.extras
def test_read_positions_equal_mujocos(data, robot):
    golden = data / "kimodo/golden"
    for clip in (
        read(golden / "g1_output.csv"),
        read(golden / "g1_output_rest_zero.csv", rest_zero=True),
    ):
        assert (
            np.abs(clip.positions()[:, [0, *HINGES]] - robot[1](golden / "g1_output.csv")).max()
            < 1e-4
        )


def csv_text(rows, separator=","):
    return "\n".join(separator.join(row) for row in rows) + "\n"


def with_header_and_other_order(rows):
    return [[*row[:3], *row[4:7], row[3], *row[:6:-1]] for row in [HEADER, *rows]]


SAVED_FORMS = {
    "header": lambda rows: csv_text([HEADER, *rows]),
    "header with spaces": lambda rows: csv_text([[f"value of {x}" for x in HEADER], *rows]),
    "comment header": lambda rows: "# " + csv_text([HEADER, *rows]),
    "title": lambda rows: "Take 3\n\n" + csv_text([HEADER, *rows]),
    "other column order": lambda rows: csv_text(with_header_and_other_order(rows)),
    "semicolons and decimal commas": lambda rows: "sep=;\n" + csv_text(rows, ";").replace(".", ","),
    "quoted decimal commas": lambda rows: csv_text(
        [[f'"{v}"'.replace(".", ",") for v in row] for row in rows]
    ),
    "tabs, utf-16": lambda rows: csv_text(rows, "\t").replace("\n", "\r\n").encode("utf-16"),
    "spaces": lambda rows: csv_text(rows, "  "),
    "comma and space": lambda rows: csv_text(rows, ", "),
    "empty columns and rows": lambda rows: csv_text([*([*row, "", ""] for row in rows), [""] * 38]),
    "pandas": lambda rows: csv_text(
        [["", *map(str, range(36))], *([str(n), *row] for n, row in enumerate(rows))]
    ),
}


@pytest.fixture
def rows(tmp_path):
    """The fields of each line of a CSV that we wrote to clean.csv."""
    write(random_g1_motion(0), tmp_path / "clean.csv")
    return [line.split(",") for line in (tmp_path / "clean.csv").read_text().splitlines()]


@pytest.mark.parametrize("how", SAVED_FORMS)
def test_other_headers_and_delimiters_give_the_same_clip(tmp_path, rows, how):
    content = SAVED_FORMS[how](rows)
    (tmp_path / "a.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert max_joint_distance(read(tmp_path / "a.csv"), read(tmp_path / "clean.csv")) == 0


def test_reordered_columns_with_one_misnamed_are_refused(tmp_path, rows):
    text = csv_text(with_header_and_other_order(rows)).replace("left_knee", "left_kne")
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(AnimaticaError, match="order of their own, and none is 'left_knee_joint'"):
        read(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("column", "value", "code"), [(2, "79", "root_too_high"), (10, "-1.2", "hinges_far_past_stops")]
)
def test_numbers_that_are_hardly_this_robots_get_a_warning(tmp_path, rows, column, value, code):
    assert code not in [note.code for note in read(tmp_path / "clean.csv").notes]
    (tmp_path / "a.csv").write_text(csv_text([*r[:column], value, *r[column + 1 :]] for r in rows))
    assert code in [note.code for note in read(tmp_path / "a.csv").notes]


def test_a_time_column_with_two_decimals_gives_the_rate(tmp_path, rows):
    lines = ([f"{n / 30:.2f}", *row] for n, row in enumerate(rows * 10))
    (tmp_path / "a.csv").write_text(csv_text(lines))
    assert read(tmp_path / "a.csv").fps == 30


def test_a_time_column_gives_the_rate(tmp_path, rows):
    (tmp_path / "a.csv").write_text(csv_text([f"{n / 60:.4f}", *row] for n, row in enumerate(rows)))
    assert read(tmp_path / "a.csv").fps == 60


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda rows: rows[-1].pop(), "line 12 has 35 values, not 36"),
        (lambda rows: rows[2].__setitem__(9, "#N/A"), "line 3: '#N/A'"),
        (lambda rows: rows[0].__setitem__(0, "#REF!"), "line 1: '#REF!'"),
        (lambda rows: rows[0].__setitem__(9, ""), "line 1: ''"),
        (lambda rows: rows[4].__setitem__(3, "5"), "frame 4: columns 4 to 7"),
    ],
)
def test_a_malformed_file_gives_the_line(tmp_path, rows, damage, message):
    damage(rows)
    (tmp_path / "a.csv").write_text(csv_text(rows))
    with pytest.raises(AnimaticaError, match=message):
        read(tmp_path / "a.csv")
