import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from animatica import AnimaticaError, Skeleton, read, write
from animatica.formats import reference
from animatica.formats.text import format_json_array
from animatica.motion import space
from animatica.synthesis import example_walk

from ..support.clips import max_joint_distance, random_clip, with_fingers


@pytest.fixture
def document():
    return json.loads(reference.encode(random_clip(3, frames=4, joints=3), 4, 4))


@given(
    st.sampled_from([1, 1e5]).flatmap(
        lambda size: arrays(
            float, array_shapes(min_dims=2, max_dims=3), elements=st.floats(-size, size)
        )
    ),
    st.integers(1, 7),
)
def test_formatted_arrays_parse_as_the_rounded_values(values, decimals):
    text = format_json_array(values, decimals)
    assert json.loads(text) == (np.rint(values * 10.0**decimals) / 10.0**decimals).tolist()
    assert b"-0.0," not in text
    assert b"00," not in text


@given(st.integers(0, 10_000))
def test_a_reference_round_trips_within_a_millimetre(seed):
    clip = random_clip(seed)
    again = reference.decode(reference.encode(clip, 77, 4))
    assert (again.skeleton.names, again.fps, again.duration_frames) == (clip.skeleton.names, 30, 77)
    assert max_joint_distance(again, clip) < 1e-3


def test_the_file_is_one_compact_segment(tmp_path):
    clip = example_walk(seconds=1)
    flips = np.random.default_rng(0).choice([-1, 1], (30, 21, 1))
    assert write(clip.replace(rotations=clip.rotations * flips), tmp_path / "r.json") == []
    text = (tmp_path / "r.json").read_text()
    found = json.loads(text)
    assert set(found) == {
        "type",
        "duration_frames",
        "fps",
        "joint_names",
        "skeleton",
        "root_positions",
        "rotations",
    }
    assert " " not in text
    assert found["rotations"] == np.round(clip.rotations, 4).tolist()
    assert {tuple(joint["rest_rotation"]) for joint in found["skeleton"]["joints"]} == {
        (0, 0, 0, 1)
    }
    assert reference.estimated_size(30, 21) == pytest.approx(len(text), rel=0.2)


@pytest.mark.parametrize("scale", [0.01, 1, 100])
def test_rounding_costs_under_a_millimetre_at_any_size(tmp_path, scale):
    clip = space.transformed(with_fingers(example_walk(seconds=2)), scale=scale)
    notes = write(clip, tmp_path / "r.json")
    assert max_joint_distance(read(tmp_path / "r.json"), clip) < 1e-3 * min(scale, 1)
    assert bool(notes) == (scale > 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("whole_request", [False, True])
def test_other_encodings_and_whole_requests_give_the_same_clip(
    tmp_path, document, encoding, whole_request
):
    text = json.dumps(document).replace("joint1", "épaule")
    document, expected = json.loads(text), reference.decode(text.encode())
    if whole_request:
        document = {"model": "m", "skeleton": document.pop("skeleton"), "segments": [document]}
    text = json.dumps(document, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    (tmp_path / "R.JSON").write_bytes(text.encode(encoding))
    assert max_joint_distance(read(tmp_path / "R.JSON"), expected) == 0


def test_joints_that_are_not_listed_stay_at_rest(document):
    document["joint_names"].pop()
    document["rotations"] = [frame[:2] for frame in document["rotations"]]
    clip = reference.decode(json.dumps(document).encode())
    assert clip.resting == {"joint2"}
    assert json.loads(reference.encode(clip, 4, 4))["joint_names"] == ["joint0", "joint1"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: d.pop("skeleton"), "skeleton is missing"),
        (lambda d: d.update(type="text"), "not a reference"),
        (lambda d: d.update(fps="fast"), "fps must be a number"),
        (lambda d: d["root_positions"].pop(), "root_positions must be 4 x 3 numbers, not 3 x 3"),
        (lambda d: d["rotations"][2].pop(), r"rotations\[2\] has 2 quaternions for 3"),
        (lambda d: d["rotations"][1][1].pop(), "rotations must be N x 3 x 4"),
        (
            lambda d: d["rotations"][1].__setitem__(1, [None] * 4),
            r"rotations\[1\]\[1\]\[0\] is nan",
        ),
        (lambda d: d["joint_names"].__setitem__(1, "joint2"), "'joint2' twice"),
        (lambda d: d["joint_names"].__setitem__(1, "tail"), "no joint 'tail'"),
        (lambda d: d["skeleton"]["joints"][1].update(parent=None), "one root"),
        (lambda d: d["skeleton"]["joints"][1].update(parent="x"), "'x', is not in the skeleton"),
        (lambda d: d["skeleton"]["joints"][1].update(rest_rotation=[1, 0, 0, 0]), "rest_rotation"),
    ],
)
def test_a_malformed_file_names_the_key(tmp_path, document, damage, message):
    damage(document)
    (tmp_path / "r.json").write_text(json.dumps(document))
    with pytest.raises(AnimaticaError, match=f"r.json: .*{message}"):
        read(tmp_path / "r.json")


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"type": "mot', "stops short"), ("[" * 100_000, "too deep"), ("[]", "an object")],
)
def test_a_file_that_is_no_json_object_is_refused(text, message):
    with pytest.raises(AnimaticaError, match=message):
        reference.decode(text.encode())


def test_what_the_protocol_forbids_is_not_written(tmp_path):
    clip = random_clip(0, joints=1)
    with pytest.raises(AnimaticaError, match="at least 2 frames"):
        write(clip[:1], tmp_path / "r.json")
    with pytest.raises(AnimaticaError, match="over 128 characters"):
        write(clip.replace(skeleton=Skeleton(["x" * 129], [-1], [[0, 0, 0]])), tmp_path / "r.json")
    assert not list(tmp_path.iterdir())


def test_the_user_overrules_units_axis_and_rate(tmp_path):
    clip = random_clip(5, frames=10)
    write(clip, tmp_path / "r.json")
    again = read(tmp_path / "r.json", units="cm", up="z", source_fps=60, frames=(2, 5))
    x, y, z = np.moveaxis(clip.positions()[2:6], -1, 0) / 100
    assert np.allclose(again.positions(), np.stack([x, z, -y], axis=-1), atol=1e-5)
    assert again.fps == 60
