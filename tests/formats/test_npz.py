"""AMASS and Kimodo archives."""

import io
import json
import zipfile

import numpy as np
import pytest

from animatica import AnimaticaError, Clip, read, write
from animatica.body.standard import SMPLX22, SMPLX52, SOMA30
from animatica.motion import quat, space

from ..support.clips import max_joint_distance, random_motion_on

EXAMPLES = [
    "soma30_run_leap",
    "soma30_walk_then_sneak",
    "soma30_pick_up",
    "soma30_slow_walk",
    "soma30_zombie",
]
EXAMPLES += ["g1_stumble", "g1_carry_box", "g1_pick_up", "g1_jog_arc", "g1_stairs"]
EXAMPLES += [
    f"golden/{name}" for name in ("g1_input", "smplx22_input", "soma30_input", "soma77_expanded")
]


@pytest.fixture
def npz(tmp_path):
    """A function that reads a dictionary of arrays as an .npz file."""

    def read_arrays(arrays, **options):
        np.savez_compressed(tmp_path / "a.npz", **arrays)
        return read(tmp_path / "a.npz", **options)

    return read_arrays


def written_arrays(clip, tmp_path, **options):
    write(clip, tmp_path / "written.npz", **options)
    return dict(np.load(tmp_path / "written.npz"))


@pytest.mark.parametrize("name", EXAMPLES)
def test_kimodos_rotations_on_our_skeletons_give_its_posed_joints(data, npz, tmp_path, name):
    theirs = dict(np.load(data / f"kimodo/{name}.npz"))
    for key in {"local_rot_mats", "global_rot_mats"} & set(theirs):
        clip = npz({key: theirs[key], "root_positions": theirs["posed_joints"][:, 0]})
        assert np.abs(clip.positions() - theirs["posed_joints"]).max() < 1e-4
    ours = written_arrays(read(data / f"kimodo/{name}.npz"), tmp_path, format="kimodo")
    for key, values in theirs.items():
        assert np.abs(ours[key] * 1.0 - values).max() < 1e-4, key


@pytest.mark.parametrize("up", ["z", "y"])
def test_amass_output_equals_kimodos(data, tmp_path, up):
    clip, golden = (
        read(data / "kimodo/golden/smplx22_input.npz"),
        data / f"kimodo/golden/smplx22_output_amass_{up}up.npz",
    )
    assert max_joint_distance(clip, read(golden)) < 1e-4
    ours = written_arrays(clip, tmp_path, up=up)
    for key in ("trans", "root_orient", "pose_body", "mocap_frame_rate"):
        assert np.abs(ours[key] - np.load(golden)[key]).max() < 1e-5
    assert set(np.load(golden)) <= set(ours)


def test_soma_bvh_output_equals_kimodos(data, tmp_path):
    golden = data / "kimodo/golden/soma_output.bvh"
    write(read(data / "kimodo/golden/soma30_input.npz"), tmp_path / "a.bvh", format="soma-bvh")
    expanded = np.load(data / "kimodo/golden/soma77_expanded.npz")["posed_joints"]
    for path in (golden, tmp_path / "a.bvh"):
        assert np.abs(read(path).positions() - expanded).max() < 1e-4
    ours, theirs = (
        path.read_text().partition("MOTION")[0].split() for path in (tmp_path / "a.bvh", golden)
    )
    for a, b in zip(ours, theirs, strict=True):
        assert a == b or float(a) == pytest.approx(float(b), abs=1e-3)


def test_a_y_up_smplx_file_with_no_rate_is_read_with_notes(data):
    clip = read(data / "amass/smplx_apose_to_hands_front.npz")
    assert (len(clip), len(clip.skeleton), clip.fps) == (34, 52, 30)
    codes = [note.code for note in clip.notes]
    assert codes == ["rate_assumed", "betas_not_applied", "units_or_up_inferred"]
    assert abs(clip.positions()[..., 1].min()) < 0.03
    published = json.loads((data / "kimodo/skeletons/smplx22.json").read_text())["rest_positions"]
    trans = np.load(data / "amass/smplx_apose_to_hands_front.npz")["trans"]
    assert np.allclose(clip.root_positions, trans + published[0], atol=1e-5)


@pytest.mark.parametrize("lies", [False, True])
def test_z_up_is_found_for_a_body_near_the_plane_y_0(npz, tmp_path, lies):
    """Our own rest pose stands on that plane, which says nothing about the file."""
    still = Clip.at_rest(SMPLX22)
    if lies:
        still = space.turned(still, quat.about([1, 0, 0], np.pi / 2))
    lowest = still.positions().min(axis=(0, 1)) * [0, 1, 1]
    still = still.replace(
        root_positions=still.root_positions - lowest + [0, 0.02, 0.2 if lies else 0.08]
    )
    arrays = written_arrays(still, tmp_path)
    del arrays["animatica_up"]
    assert max_joint_distance(still, npz(arrays)) < 1e-6


class FailsIfUnpickled:
    def __reduce__(self):
        return pytest.fail, ("an archive was unpickled",)


def test_smpl_smpl_h_and_split_keys_give_the_same_motion(npz, tmp_path):
    clip = random_motion_on(SMPLX52, 0)
    x = written_arrays(clip, tmp_path)
    body, hands, trans = x["poses"][:, :66], x["pose_hand"], {"trans": x["trans"]}
    smpl_h = trans | {
        "poses": np.hstack([body, hands]),
        "mocap_framerate": 120.0,
        "markers": np.array([FailsIfUnpickled()]),
    }
    assert (npz(smpl_h).fps, max_joint_distance(clip, npz(smpl_h))) == (
        120,
        pytest.approx(0, abs=1e-6),
    )
    split = {
        "transl": x["trans"],
        "global_orient": body[:, :3],
        "body_pose": body[:, 3:].reshape(-1, 21, 3),
    }
    split |= {"left_hand_pose": hands[:, :45], "right_hand_pose": hands[:, 45:]}
    assert max_joint_distance(clip, npz(split)) < 1e-6
    smpl = npz(trans | {"poses": np.hstack([body, hands[:, :6]])})
    assert smpl.skeleton.matches(SMPLX22)
    assert max_joint_distance(smpl, clip) < 1e-6


@pytest.mark.parametrize(("skeleton", "kind"), [(SMPLX22, "amass"), (SOMA30, "kimodo")])
def test_several_samples_are_actions(npz, tmp_path, skeleton, kind):
    clips = [random_motion_on(skeleton, seed) for seed in range(2)]
    first, second = (written_arrays(clip, tmp_path, format=kind) for clip in clips)
    batch = {
        key: np.stack([first[key], second[key]]) for key in first if first[key].shape[:1] == (12,)
    }
    assert "first of 2 actions" in npz(batch).notes[-1]
    assert max_joint_distance(npz(batch, action="a_01"), clips[1]) < 1e-5


def test_contacts_follow_the_frames(npz, tmp_path):
    arrays = written_arrays(random_motion_on(SOMA30, 0), tmp_path, format="kimodo")
    arrays["foot_contacts"] = np.arange(48).reshape(12, 4) % 5 == 0
    clip = npz(arrays, frames=(2, 9))
    assert np.array_equal(
        written_arrays(clip, tmp_path, format="kimodo", fps=15)["foot_contacts"],
        arrays["foot_contacts"][2:10:2],
    )


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"betas": np.zeros(16), "gender": "male"}, "a body shape but no motion"),
        ({"points": np.zeros(3)}, "no motion of a known kind: its keys are 'points'"),
        ({"poses": np.array([FailsIfUnpickled()])}, "'poses' holds pickled objects"),
        ({"poses": np.zeros((4, 50))}, r"'poses' has shape \(4, 50\)"),
        ({"poses": np.zeros((4, 156)), "trans": np.zeros((5, 3))}, "not 5 x"),
        ({"poses": np.full((4, 72), np.nan)}, r"'poses' has NaN.*\[0, 0\]"),
        ({"global_rot_mats": np.zeros((4, 31, 3, 3))}, "22, 30, 34 or 77 joints"),
        (
            {"local_rot_mats": np.zeros((4, 30, 3, 3)), "root_positions": np.zeros((4, 3))},
            "not a rotation",
        ),
    ],
)
def test_a_malformed_archive_names_the_key(npz, arrays, message):
    with pytest.raises(AnimaticaError, match=message):
        npz(arrays)


def test_an_oversized_claim_is_refused_before_it_is_read(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**9, 156)}
    )
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("poses.npy", header.getvalue())
    with pytest.raises(AnimaticaError, match="over the limit"):
        read(tmp_path / "a.npz")
