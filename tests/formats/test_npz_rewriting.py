"""AMASS and Kimodo archives that come back in their own layout."""

import zipfile

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from animatica import AnimaticaError, clean, generate, read, write
from animatica.body.standard import SOMA30
from animatica.formats.archives.rewriter import rewrite
from animatica.formats.options import ReadOptions
from animatica.formats.preserving.edits import TakeEdit

from ..support.clips import max_joint_distance, random_motion_on
from ..support.edits import EDITS, REPAIRED, codes, new_take, repaired, resampled, unchanged

pytestmark = pytest.mark.extras

FRAMES = 12
SPLIT = {"root_orient": (3,), "pose_body": (63,), "pose_jaw": (3,), "pose_hand": (90,)}
LAYOUTS = {
    **{f"poses {width}": {"poses": (width,)} for width in (66, 72, 156, 165)},
    "poses by joint": {"poses": (55, 3)},
    "split": SPLIT,
    "smplx": {"global_orient": (3,), "body_pose": (21, 3)}
    | dict.fromkeys(("left_hand_pose", "right_hand_pose"), (45,)),
}


def smpl_arrays(layout, leading=(FRAMES,)):
    rng = np.random.default_rng(0)
    shapes = {"trans": (3,), **layout}
    arrays = {k: rng.normal(0, 0.1, (*leading, *s)).astype("f4") for k, s in shapes.items()}
    return {"gender": "male", **arrays, "mocap_framerate": 30, "betas": np.ones(FRAMES)}


@pytest.fixture
def rewritten(tmp_path):
    """A function that saves arrays and edits them. It returns the edit, result and new arrays."""

    def run(arrays, make_edit, **options):
        np.savez_compressed(tmp_path / "a.npz", **arrays)
        edit = make_edit(read(tmp_path / "a.npz", **options), options.get("action"))
        encoded = rewrite(tmp_path / "a.npz", ReadOptions(**options), [edit])
        (tmp_path / "b.npz").write_bytes(encoded.data)
        return edit, encoded, np.load(tmp_path / "b.npz")

    return run


def layout_of(arrays, frames):
    arrays = {key: np.asarray(arrays[key]) for key in arrays}
    return [(k, a.dtype, a.shape[a.ndim > 1 and len(a) == frames :]) for k, a in arrays.items()]


@pytest.mark.parametrize("make_edit", EDITS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_smpl_layouts_hold_the_edit(rewritten, tmp_path, layout, make_edit):
    arrays, options = smpl_arrays(LAYOUTS[layout]), {"up": "z", "units": "dm"}
    edit, _, new = rewritten(arrays, make_edit, **options)
    assert layout_of(new, len(edit.edited)) == layout_of(arrays, FRAMES)
    back = read(tmp_path / "b.npz", **options)
    assert (back.fps, max_joint_distance(back, edit.edited) < 1e-5) == (edit.edited.fps, True)
    assert np.array_equal(new["betas"], arrays["betas"])


def test_a_repair_changes_its_own_numbers_in_every_key_that_has_them(rewritten):
    arrays = smpl_arrays({"poses": (165,)})
    arrays["poses"][:, 3] += 4  # more than half a turn
    arrays["pose_body"] = arrays["poses"][:, 3:66]
    _, _, new = rewritten(arrays, lambda clip, _: repaired(clip, lift=0), up="y")
    wanted = np.zeros((FRAMES, 165), bool)
    wanted[REPAIRED, 3:6] = True
    assert np.array_equal(new["poses"] != arrays["poses"], wanted)
    assert np.array_equal(new["pose_body"], new["poses"][:, 3:66])
    assert np.array_equal(new["trans"], arrays["trans"])
    before, after = (Rotation.from_rotvec(each["poses"][REPAIRED, 3:6]) for each in (arrays, new))
    assert np.allclose((before.inv() * after).as_rotvec(), (0.2, 0, 0), atol=1e-5)
    assert np.abs(new["poses"] - arrays["poses"]).max() < 0.3


def test_unknown_arrays_are_copied_cut_or_named(rewritten, tmp_path):
    arrays = smpl_arrays(SPLIT) | {"dmpls": np.arange(FRAMES * 8).reshape(-1, 8)}
    arrays |= {"meta": {"a": 1}, "marks": np.array([{}] * FRAMES), "mocap_time_length": 0.4}
    assert rewritten(arrays, unchanged)[1].data == (tmp_path / "a.npz").read_bytes()
    assert codes(rewritten(arrays, repaired)[1]) == ["arrays_not_edited"]

    _, encoded, new = rewritten(arrays, unchanged, frames=(2, 7))
    assert all(np.array_equal(new[key], arrays[key][2:8]) for key in ("dmpls", "trans", *SPLIT))
    assert (encoded.notes[0].endswith(": 'marks'"), new["mocap_time_length"]) == (True, 0.2)
    before, after = (zipfile.ZipFile(tmp_path / name) for name in ("a.npz", "b.npz"))
    assert after.read("meta.npy") == before.read("meta.npy")
    assert after.getinfo("trans.npy").compress_type == zipfile.ZIP_DEFLATED

    _, encoded, new = rewritten(arrays, new_take)
    assert codes(encoded) == ["face_and_palms_held", "arrays_dropped"]
    assert set(arrays) - set(new) == {"dmpls", "marks"}
    assert (new["pose_jaw"] == arrays["pose_jaw"][0]).all()


def test_what_a_file_has_no_key_for_is_named(rewritten):
    arrays = {"poses": smpl_arrays({"poses": (66,)})["poses"]}
    assert codes(rewritten(arrays, resampled)[1]) == ["rate_not_stored"]
    (note,) = rewritten(arrays, repaired)[1].notes
    assert (note.code, note.figures) == ("root_motion_dropped", {"distance_m": pytest.approx(0.02)})


def test_the_other_samples_of_a_batch_stay(rewritten):
    arrays = smpl_arrays({"poses": (72,)}, (3, FRAMES)) | {"betas": np.eye(3, 10)}
    _, _, new = rewritten(arrays, repaired, action="a_01")
    assert (new["poses"] != arrays["poses"]).any(axis=(1, 2)).tolist() == [False, True, False]
    assert rewritten(arrays, resampled, action="a_01")[2]["poses"].shape == (3, 19, 72)
    _, encoded, new = rewritten(arrays, new_take, action="a_01")
    assert "samples_dropped" in codes(encoded)
    assert (new["poses"].shape, new["betas"].argmax(axis=1).tolist()) == ((1, 19, 72), [1])


def test_joints_that_were_not_read_keep_their_numbers(rewritten):
    arrays = smpl_arrays({"poses": (66,)})
    edit, _, new = rewritten(arrays, lambda clip, _: repaired(clip, lift=0), root="spine3")
    assert edit.original.skeleton.names[1] == "neck"
    assert np.flatnonzero((new["poses"] != arrays["poses"]).any(axis=0)).tolist() == [36, 37, 38]


@pytest.mark.parametrize("make_edit", EDITS)
def test_kimodos_keys_agree_with_one_another(rewritten, tmp_path, make_edit):
    write(random_motion_on(SOMA30, 0), tmp_path / "k.npz", format="kimodo")
    arrays = dict(np.load(tmp_path / "k.npz")) | {"foot_contacts": np.eye(FRAMES, 6, dtype="f4")}
    options = {"up": "z", "units": 2.0}
    edit, _, new = rewritten(arrays, make_edit, **options)
    assert layout_of(new, len(edit.edited)) == layout_of(arrays, FRAMES)
    back = read(tmp_path / "b.npz", **options)
    assert max_joint_distance(back, edit.edited) < 1e-5
    assert all((back.contacts[foot] == on).all() for foot, on in edit.edited.contacts.items())
    world, parents = new["global_rot_mats"], list(SOMA30.parents[1:])
    assert np.allclose(world[:, parents] @ new["local_rot_mats"][:, 1:], world[:, 1:], atol=1e-5)
    assert np.array_equal(new["root_positions"], new["posed_joints"][:, 0])
    if make_edit is repaired:
        assert np.array_equal(new["foot_contacts"], arrays["foot_contacts"])
        assert np.array_equal(new["posed_joints"][6:], arrays["posed_joints"][6:])


def test_gvhmr_is_refused(tmp_path):
    np.savez(tmp_path / "a.npz", **{"smpl_params_global.body_pose": np.zeros((2, 63))})
    with pytest.raises(AnimaticaError, match="GVHMR is read but not written"):
        rewrite(tmp_path / "a.npz", ReadOptions(), [unchanged(random_motion_on(SOMA30, 0))])


@pytest.mark.parametrize("name", ["kimodo/soma30_zombie", "kimodo/golden/smplx22_output_amass_zup"])
def test_real_files_hold_a_repair_and_a_new_take(data, tmp_path, name):
    path = data / f"{name}.npz"
    clip = read(path)
    (take,) = generate(clip, duration_frames=40, seed=1)
    for edit in (TakeEdit(None, clip, clean(clip)), TakeEdit(None, clip, take, is_new_take=True)):
        (tmp_path / "b.npz").write_bytes(rewrite(path, ReadOptions(), [edit]).data)
        assert max_joint_distance(read(tmp_path / "b.npz"), edit.edited) < 1e-4
        new = np.load(tmp_path / "b.npz")
        assert layout_of(new, len(edit.edited)) == layout_of(np.load(path), len(clip))
