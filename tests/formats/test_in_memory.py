"""BVH text, `qpos` and AMASS arrays without files, against what Kimodo's own exporters wrote."""

import numpy as np
import pytest

import animatica
from animatica import AnimaticaError, read, write
from animatica.synthesis import example_walk

from ..support.clips import max_joint_distance

WALK = example_walk(seconds=1)


def test_bvh_text_and_bytes_are_the_files(tmp_path):
    write(WALK, tmp_path / "a.bvh", units="in", fps=15)
    data = animatica.to_bvh_bytes(WALK, units="in", fps=15)
    assert data == (tmp_path / "a.bvh").read_bytes()
    text = animatica.to_bvh(WALK)
    for given in (text, text.encode("utf-16"), "\ufeff" + text.replace("\n", "\r\n")):
        assert max_joint_distance(animatica.from_bvh(given), WALK) < 1e-5
    assert len(animatica.from_bvh(text, frames=(2, 5))) == 4


@pytest.mark.parametrize(
    ("name", "rest_zero"), [("g1_output", False), ("g1_output_rest_zero", True)]
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_qpos_is_kimodos(data, name, rest_zero):
    golden = np.loadtxt(data / f"kimodo/golden/{name}.csv", delimiter=",")
    clip = animatica.from_qpos(golden[None], 30, rest_zero=rest_zero)
    assert max_joint_distance(clip, read(data / "kimodo/golden/g1_output.csv")) < 1e-4
    rows = animatica.to_qpos(clip, rest_zero=rest_zero, quat_order="xyzw")
    assert np.abs(rows[:, [0, 1, 2, 6, 3, 4, 5, *range(7, 36)]] - golden).max() < 1e-5


@pytest.mark.parametrize("up", ["y", "z"])
def test_amass_arrays_are_kimodos(data, up):
    clip = read(data / "kimodo/golden/smplx22_input.npz")
    arrays = animatica.to_amass(clip, up=up)
    with np.load(data / f"kimodo/golden/smplx22_output_amass_{up}up.npz") as golden:
        parts = {key: golden[key] for key in ("trans", "root_orient", "pose_body")}
    for key in ("trans", "pose_body"):
        assert np.abs(arrays[key] - parts[key]).max() < 1e-4
    assert max_joint_distance(animatica.from_amass(parts, 30, up=up), clip) < 1e-4


def test_another_humanoid_is_retargeted_and_a_loss_is_a_warning():
    assert animatica.to_qpos(WALK, fps=15, clamp=True).shape == (15, 36)
    assert len(animatica.from_amass(animatica.to_amass(WALK))) == len(WALK)
    with pytest.warns(UserWarning, match="not fitted to the given betas") as caught:
        animatica.to_amass(WALK, betas=[1.0])
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("convert", "message"),
    [
        (lambda: animatica.from_bvh("walk.bvh"), "not a BVH file"),
        (
            lambda: animatica.from_qpos(np.zeros((3, 31)), 30),
            "31 numbers, and those of a G1 have 36",
        ),
        (lambda: animatica.from_qpos(np.zeros((3, 36)), 30), "not a unit quaternion"),
        (lambda: animatica.from_amass({"trans": np.zeros((3, 3))}), "'poses' or 'pose_body'"),
        (lambda: animatica.from_amass({"poses": [[0.0] * 66, [0.0]]}), "'poses' is no array"),
        (lambda: animatica.to_bvh(WALK, clamp=True), "clamp is for the format 'g1-csv'"),
        (lambda: animatica.to_bvh([WALK]), "one Clip"),
    ],
)
def test_bad_input_gets_its_cause(convert, message):
    with pytest.raises(AnimaticaError, match=message):
        convert()
