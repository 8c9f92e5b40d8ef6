"""Reading and finishing the results of the GVHMR estimator."""

import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from animatica import AnimaticaError, capture, read, retarget
from animatica.body.humanoid import Humanoid
from animatica.body.humanoid.roles import LEG
from animatica.synthesis import example_walk

from ..support import people
from ..support.clips import max_joint_distance
from ..support.synthetic_landmarks import stance_speed

SAVED_BY_TORCH = Path(__file__).parents[1] / "stored/hmr4d_results.pt"


def test_a_file_that_torch_saved_is_read_without_torch():
    assert (
        max_joint_distance(read(SAVED_BY_TORCH), retarget(example_walk(seconds=1), "smplx")[:6])
        < 0.03
    )


def test_a_pickle_is_never_run(tmp_path):
    class Surprise:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with zipfile.ZipFile(tmp_path / "a.pt", "w") as archive:
        archive.writestr("a/data.pkl", pickle.dumps(Surprise()))
    with pytest.raises(AnimaticaError, match="only tensors are loaded"):
        read(tmp_path / "a.pt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("seed", range(20))
def test_a_damaged_file_is_read_or_gives_a_one_line_error(tmp_path, seed):
    rng = np.random.default_rng(seed)
    with zipfile.ZipFile(SAVED_BY_TORCH) as whole, zipfile.ZipFile(tmp_path / "a.pt", "w") as copy:
        for name in whole.namelist():
            data = bytearray(whole.read(name))
            if name.endswith(".pkl"):
                data[rng.integers(len(data))] = rng.integers(128)
            copy.writestr(name, bytes(data))
    try:
        outcome = len(read(tmp_path / "a.pt"))
    except AnimaticaError as error:
        outcome = str(error).count("\n")
    assert outcome in (0, 6)


@pytest.mark.slow
def test_tennis_lands_on_the_mixamo_rig(data):
    captured = capture(data / "video/tennis_gvhmr.npz")
    clip = retarget(captured, read(data / "characters/mixamo_skinned.fbx"))
    source = read(data / "video/tennis_gvhmr.npz")
    assert (
        people.limb_error(source, Humanoid.of(source).roles, clip, Humanoid.of(clip).roles).mean()
        < 4
    )
    ankles = [each.positions(Humanoid.of(each).limbs(LEG)[:, 2]) for each in (clip, source)]
    assert stance_speed(*ankles, clip.fps) < 0.02
    assert -0.02 < clip.positions()[..., 1].min() < 0.02
