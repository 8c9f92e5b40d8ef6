"""Joint positions alone: the fit of a skeleton to them, and the files that hold them."""

import json

import numpy as np
import pytest

from animatica import AnimaticaError, Skeleton, capture, read, retarget, write
from animatica.body.standard import SMPLX22
from animatica.body.standard.smplx import SMPL24
from animatica.cli import main
from animatica.motion import quat
from animatica.motion.arrays import Y, length
from animatica.solve.point_fit import clip_from_points, first_guess
from animatica.synthesis import example_walk


def walk_on(skeleton, seed=0):
    """A walk with every joint turned at random, on other bones than the skeleton's."""
    rng, walk = np.random.default_rng(seed), retarget(example_walk(seconds=1), skeleton)
    shape = walk.skeleton.offsets * rng.uniform(0.85, 1.15, walk.skeleton.offsets.shape)
    turns = quat.from_rotvec(rng.normal(0, 0.1, (*walk.rotations.shape[:2], 3)))
    other = Skeleton(walk.skeleton.names, walk.skeleton.parents, shape)
    return walk.replace(skeleton=other, rotations=quat.mul(turns, walk.rotations))


@pytest.fixture(scope="module")
def positions():
    return walk_on(SMPLX22).positions()


def saved(tmp_path, values, name="a.npy"):
    np.save(tmp_path / name, values)
    return tmp_path / name


def codes(clip):
    return {note.code for note in clip.notes}


@pytest.mark.parametrize("skeleton", [SMPLX22, SMPL24, "soma30", "soma77"])
@pytest.mark.parametrize("suffix", [".npy", ".npz"])
def test_exact_positions_of_any_build_are_met(tmp_path, skeleton, suffix):
    truth, path = walk_on(skeleton), tmp_path / f"a{suffix}"
    points = truth.positions().astype(np.float32)
    np.save(path, points) if suffix == ".npy" else np.savez(path, posed_joints=points, fps=24)
    clip = read(path)
    assert length(clip.positions() - points).max() < 1e-3
    assert clip.skeleton.names == truth.skeleton.names
    assert (clip.fps, "rate_assumed" in codes(clip)) == (
        (30, True) if suffix == ".npy" else (24, False)
    )


def test_a_fitted_walk_has_the_rotations_that_it_was_made_with(tmp_path):
    truth = retarget(example_walk(seconds=1), SMPLX22)
    clip = read(saved(tmp_path, truth.positions()))
    turns = quat.angle(quat.mul(clip.world()[1], quat.inv(truth.world()[1])))
    assert np.degrees(turns).mean() < 5


def test_the_solver_spreads_the_errors_of_noisy_points(positions):
    noisy = positions + np.random.default_rng(0).normal(0, 0.01, positions.shape)
    guessed, fitted = (
        length(fit(SMPLX22, noisy, 30).positions() - positions).mean()
        for fit in (first_guess, clip_from_points)
    )
    assert fitted < 0.7 * guessed
    assert fitted < length(noisy - positions).mean()


def test_millimetres_with_z_up_are_inferred_and_can_be_overruled(tmp_path, positions):
    path = saved(tmp_path, 1000 * positions[..., [0, 2, 1]] * (1, -1, 1))
    clip = read(path)
    assert length(clip.positions() - positions).max() < 1e-3
    assert "Inferred units of mm and Z up" in " ".join(clip.notes)
    assert np.allclose(read(path, units="cm").positions(), 10 * positions, atol=0.01)


def test_left_handed_axes_are_converted_and_contacts_are_kept(tmp_path, positions):
    flags = np.arange(4 * len(positions)).reshape(-1, 4) % 3 == 0
    np.savez(tmp_path / "a.npz", posed_joints=positions * (-1, 1, 1), foot_contacts=flags)
    clip = read(tmp_path / "a.npz")
    assert length(clip.positions() - positions).max() < 1e-3
    assert "left_handed_axes" in codes(clip)
    assert np.array_equal(clip.contacts["right_ankle"], flags[:, 2])


def humanml3d_features(positions, headings):
    """The features of Guo et al., for a body that is turned by `headings` radians about Y."""
    features, to_local = np.zeros((len(positions), 263)), quat.about(Y, -headings)
    features[:-1, 0] = -np.diff(headings) / 2
    features[:-1, 1:3] = quat.rotate(to_local[1:], np.diff(positions[:, 0], axis=0))[:, ::2]
    features[:, 3] = positions[:, 0, 1]
    from_ground = positions[:, 1:] - positions[:, :1] * (1, 0, 1)
    features[:, 4:67] = quat.rotate(to_local[:, None], from_ground).reshape(-1, 63)
    features[:5, 260] = 1
    return features


def test_humanml3d_features_are_decoded_with_their_rate_and_contacts(tmp_path, positions):
    features = humanml3d_features(positions, np.linspace(0, 2, len(positions)))
    clip = read(saved(tmp_path, features))
    assert length(clip.positions() - positions + positions[0, 0] * (1, 0, 1)).max() < 1e-3
    assert (clip.fps, "rate_assumed" in codes(clip)) == (20, False)
    assert {name: flags.sum() for name, flags in clip.contacts.items() if flags.any()} == {
        "left_foot": 5
    }
    normalised = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-6)
    with pytest.raises(AnimaticaError, match="if the features are normalised"):
        read(saved(tmp_path, normalised))


def test_each_sample_of_a_batch_is_an_action_and_one_frame_is_enough(tmp_path, positions):
    path = saved(tmp_path, np.array([positions[:1], positions[9:10]]))
    assert length(read(path, action="a_01").positions() - positions[9]).max() < 1e-3


def test_points_that_no_skeleton_fits_well_get_a_warning(tmp_path, positions):
    growing = positions * np.linspace(0.8, 1.2, len(positions))[:, None, None]
    assert "points_fit_poorly" in codes(read(saved(tmp_path, growing)))
    assert "points_fitted" in codes(read(saved(tmp_path, positions)))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.zeros((5, 17, 3)), r"22, 24, 30 or 77 joints x 3.* not the shape \(5, 17, 3\)"),
        (np.zeros((0, 22, 3)), "not the shape"),
        (np.zeros((5, 22, 3)), "it is all zeros"),
        (np.ones((5, 22, 3)), "keep no bone lengths"),
        (np.random.default_rng(0).random((50, 22, 3)), "keep no bone lengths"),
        (np.full((5, 22, 3), np.nan), r"NaN or an unusable number at \[0, 0, 0\]"),
        ({"motion": 1}, "pickled objects, which are never loaded"),
    ],
)
def test_what_is_no_body_gets_one_line(tmp_path, values, message):
    with pytest.raises(AnimaticaError, match=message):
        read(saved(tmp_path, values))


def test_any_humanoid_is_written_as_22_joints_and_read_positions_come_back(tmp_path, positions):
    walk = example_walk(seconds=1)
    write(walk, tmp_path / "walk.npy")
    assert np.allclose(
        np.load(tmp_path / "walk.npy"), retarget(walk, SMPLX22).positions(), atol=1e-5
    )
    notes = write(read(saved(tmp_path, positions), source_fps=20), tmp_path / "b.npy")
    assert np.allclose(np.load(tmp_path / "b.npy"), positions, atol=1e-3)
    assert "rate_not_stored" in {note.code for note in notes}


def test_a_folder_passes_over_other_arrays_and_preserve_is_refused(tmp_path, positions, capsys):
    (folder := tmp_path / "in").mkdir()
    path, _ = saved(folder, positions), saved(folder, np.zeros(263), "Mean.npy")
    assert main(["export", str(folder), "-o", str(tmp_path / "out"), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (len(report["results"]), len(report["passed_over"])) == (1, 1)
    assert main(["export", str(path), "-o", str(tmp_path / "b.npy"), "--preserve"]) == 2


def test_an_array_beside_other_motion_is_left_alone(tmp_path, positions, capsys):
    saved(tmp_path, positions, "walk.npy")
    write(example_walk(seconds=1), tmp_path / "walk.bvh")
    assert main(["info", str(tmp_path), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert [each["file"] for each in report["passed_over"]] == [str(tmp_path / "walk.npy")]


def test_capture_finishes_the_chosen_sample(tmp_path):
    walk = retarget(example_walk(seconds=1), SMPLX22).positions()
    path, output = (
        saved(tmp_path, np.array([walk, walk + np.array([5, 0, 0])])),
        tmp_path / "b.json",
    )
    assert main(["capture", str(path), "--action", "a_01", "-o", str(output)]) == 0
    assert read(output).root_positions[0, 0] == pytest.approx(5, abs=0.2)


def test_kimodos_own_positions_give_its_rotations_back(data, tmp_path):
    source = data / "kimodo/soma30_run_leap.npz"
    np.savez(tmp_path / "a.npz", posed_joints=np.load(source)["posed_joints"])
    clip, truth = read(tmp_path / "a.npz"), read(source)
    assert length(clip.positions() - truth.positions()).max() < 1e-3
    turns = quat.angle(quat.mul(clip.world()[1], quat.inv(truth.world()[1])))
    assert np.degrees(turns).mean() < 10


def test_zeros_that_pad_a_sample_are_left_out_and_others_refused(tmp_path, positions):
    padded = np.concatenate([positions, np.zeros((40, 22, 3))])
    clip = read(saved(tmp_path, padded))
    assert np.allclose(clip.positions(), positions, atol=1e-3)
    assert "padding_left_out" in codes(clip)
    padded[7] = 0
    with pytest.raises(AnimaticaError, match="all zeros on frame 7"):
        read(saved(tmp_path, padded))


def test_an_estimators_jitter_is_no_reason_to_refuse(tmp_path, positions):
    noisy = positions + np.random.default_rng(0).normal(0, 0.03, positions.shape)
    assert length(read(saved(tmp_path, noisy)).positions() - positions).mean() < 0.05


def test_joints_that_are_centred_on_the_pelvis_get_a_warning(tmp_path, positions):
    assert "pelvis_at_origin" in codes(read(saved(tmp_path, positions - positions[:, :1])))
    captured = capture(tmp_path / "a.npy", source_fps=1.5)
    assert any("stays about on the spot" in note for note in captured.notes)
    assert "pelvis_at_origin" not in codes(read(saved(tmp_path, positions)))


def test_capture_takes_the_unit_of_an_estimators_file(tmp_path, positions):
    path, output = saved(tmp_path, positions), tmp_path / "b.npy"
    assert main(["capture", str(path), "--units", "1.1", "--up", "y", "-o", str(output)]) == 0
    shins = (length(each[0, 4] - each[0, 7]) for each in (np.load(output), 1.1 * positions))
    assert next(shins) == pytest.approx(next(shins), rel=0.01)
