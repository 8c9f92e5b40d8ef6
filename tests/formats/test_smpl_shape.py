"""The betas, gender and hands of written AMASS files."""

import numpy as np
import pytest

from animatica import AnimaticaError, check, generate, read, retarget, write
from animatica.cli import main
from animatica.synthesis import example_walk
from animatica.tasks import worker

from ..support.clips import max_joint_distance
from ..support.servers import Scripted

BETAS = np.linspace(-1, 1, 10)
SHORTER = 0.08  # metres: the pelvis of the input's body is this much lower than ours


@pytest.fixture(scope="module")
def walk():
    return retarget(example_walk(seconds=3), "smplx")


@pytest.fixture
def arrays(walk, tmp_path):
    write(walk, tmp_path / "ours.npz")
    return dict(np.load(tmp_path / "ours.npz"))


@pytest.fixture
def shaped(arrays, tmp_path):
    """The path of an AMASS walk by a shorter, female body."""
    shape = {"betas": BETAS, "gender": b"female", "trans": arrays["trans"] - [0, 0, SHORTER]}
    np.savez(tmp_path / "shaped.npz", **arrays | shape)
    return tmp_path / "shaped.npz"


def mean_root_height(path):
    return np.load(path)["trans"][:, 2].mean()


def test_betas_and_relaxed_hands_are_those_that_kimodo_writes_for_these_joints(data, tmp_path):
    golden = data / "kimodo/golden/smplx22_output_amass_zup.npz"
    write(read(data / "kimodo/golden/smplx22_input.npz"), tmp_path / "a.npz", hand_pose="relaxed")
    ours, theirs = np.load(tmp_path / "a.npz"), np.load(golden)
    for key in ("betas", "num_betas", "pose_hand"):
        assert np.abs(ours[key] - theirs[key]).max() < 1e-6
    assert ours["gender"] == theirs["gender"]
    assert not {"betas_not_applied", "shape_dropped"} & {note.code for note in read(golden).notes}


def test_the_floor_that_another_shape_implies_is_noted(shaped):
    assert f"The feet stand at {-SHORTER:.2f} m" in " ".join(read(shaped).notes)


@pytest.mark.parametrize(
    "verb",
    [["export"], ["export", "--root", "pelvis"], ["clean"], ["send", "--seed", "1"]],
    ids=str,
)
def test_an_inputs_own_body_is_carried_through_and_stays_on_its_floor(shaped, tmp_path, verb):
    assert main([*verb, str(shaped), "-o", str(tmp_path / "out.npz")]) == 0
    out = np.load(tmp_path / "out.npz")
    assert (out["betas"].tolist(), out["num_betas"], out["gender"]) == (list(BETAS), 10, "female")
    assert mean_root_height(tmp_path / "out.npz") == pytest.approx(
        mean_root_height(shaped), abs=0.005
    )


@pytest.mark.parametrize("retargets", [True, False])
def test_another_servers_take_stands_on_that_floor_too(shaped, tmp_path, retargets):
    with Scripted({"supports_retargeting": retargets}) as server:
        write(generate(read(shaped), server=server.url, seed=1), tmp_path / "out.npz")
    assert np.load(tmp_path / "out.npz")["gender"] == "female"
    assert mean_root_height(tmp_path / "out.npz") == pytest.approx(
        mean_root_height(shaped), abs=0.01
    )


def test_the_shape_survives_the_worker_and_check_accepts_its_floor(shaped):
    clip = read(shaped)
    crossed = worker.decode(worker.encode({"clip": clip}))["clip"]
    assert crossed.skeleton.smpl_shape == clip.skeleton.smpl_shape == (tuple(BETAS), "female")
    assert check(crossed) == []
    assert [defect.kind for defect in check(crossed, floor=0)] == ["floor_penetration"]


def test_retargeting_stands_on_the_floor_of_the_body_that_is_written(walk, shaped, tmp_path):
    assert max_joint_distance(walk, retarget(read(shaped), "smplx")) < 0.005
    for source in (walk, example_walk(seconds=3)):
        write(retarget(source, read(shaped)), tmp_path / "out.npz")
        assert mean_root_height(tmp_path / "out.npz") == pytest.approx(
            mean_root_height(shaped), abs=0.005
        )


def test_each_sample_has_its_own_shape_and_an_unreadable_one_is_left_out(arrays, tmp_path):
    two = {key: np.stack([arrays[key]] * 2) for key in ("poses", "trans")}
    np.savez(tmp_path / "two.npz", betas=[BETAS, -BETAS], **two)
    assert read(tmp_path / "two.npz", action="two_01").skeleton.smpl_shape.betas == tuple(-BETAS)
    np.savez(tmp_path / "bad.npz", **arrays | {"betas": np.array([None])})
    assert "shape is left out: 'betas' holds pickled" in read(tmp_path / "bad.npz").notes[-1]


def test_a_batch_writes_again_when_betas_or_hand_pose_change(shaped, tmp_path):
    batch = ["export", str(shaped), "-o", f"{tmp_path}/out/", "--format", "amass", "--all-actions"]
    hands = ",".join(["0.25"] * 90)
    for flags, betas, hand in (
        ([], list(BETAS), 0),
        (["--betas=-1,2"], [-1, 2], 0),
        (["--betas=-1,2", "--hand-pose", hands], [-1, 2], 0.25),
    ):
        assert main([*batch, *flags]) == 0
        out = np.load(tmp_path / "out/shaped.npz")
        assert out["betas"].tolist() == betas
        assert (out["pose_hand"] == hand).all()
        assert (out["poses"][:, 75:] == hand).all()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.npz", {"betas": [0, np.nan]}, "betas are 1 to 300 numbers"),
        ("a.npz", {"betas": 3}, "betas are 1 to 300 numbers"),
        ("a.npz", {"hand_pose": "fist"}, "'flat', 'relaxed' or 90 numbers"),
        ("a.bvh", {"betas": np.zeros(10)}, "betas is for the format 'amass'"),
    ],
)
def test_bad_options_are_refused(walk, tmp_path, name, options, message):
    with pytest.raises(AnimaticaError, match=message):
        write(walk, tmp_path / name, **options)
