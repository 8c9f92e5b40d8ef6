"""Any robot's motion in the files that trainers load, judged by MuJoCo."""

import pickle
import pickletools

import numpy as np
import pytest

import animatica
from animatica import AnimaticaError, read, retarget, write
from animatica.synthesis import example_walk

from ...support.clips import max_joint_distance
from ...support.humanoid_robots import BUILDS, write_robot
from ...support.robot import ROBOTS
from ...support.robot_models import mujoco_model

WALK = example_walk(seconds=1)


@pytest.fixture(params=["turned, in a T-pose", *ROBOTS])
def model_file(request, tmp_path):
    if request.param in ROBOTS:
        return request.getfixturevalue("data") / request.param
    write_robot(tmp_path / "robot.xml", BUILDS[request.param])
    return tmp_path / "robot.xml"


def states(model, qpos, fps):
    """MuJoCo's data for each row but the first and last, moving as its neighbours show."""
    import mujoco

    for before, row, after in zip(qpos, qpos[1:], qpos[2:], strict=False):
        state = mujoco.MjData(model)
        state.qpos[:] = row
        mujoco.mj_differentiatePos(model, state.qvel, 2 / fps, before, after)
        mujoco.mj_forward(model, state)
        yield state


@pytest.mark.extras
def test_a_tracking_file_has_mujocos_bodies_and_velocities(model_file, tmp_path):
    import mujoco

    clip, model = retarget(example_walk(200, 0.5), model_file), mujoco_model(model_file)
    write(clip, tmp_path / "a.npz", format="tracking-npz")
    saved, qpos = dict(np.load(tmp_path / "a.npz")), animatica.to_qpos(clip)
    assert saved["fps"].tolist() == [200]
    assert saved["body_names"].tolist() == [model.body(n).name for n in range(1, model.nbody)]
    assert saved["joint_names"].tolist() == [model.joint(n).name for n in range(1, model.njnt)]
    errors, spatial = [], np.zeros(6)
    for frame, state in enumerate(states(model, qpos, 200), start=1):
        assert np.allclose(saved["body_pos_w"][frame], state.xpos[1:], atol=1e-5)
        assert np.allclose(np.abs((saved["body_quat_w"][frame] * state.xquat[1:]).sum(axis=1)), 1)
        assert np.allclose(saved["joint_pos"][frame], state.qpos[7:], atol=1e-6)
        assert np.allclose(saved["joint_vel"][frame], state.qvel[6:], atol=1e-4)
        for body in range(1, model.nbody):
            mujoco.mj_objectVelocity(model, state, mujoco.mjtObj.mjOBJ_XBODY, body, spatial, 0)
            own = [saved[f"body_{kind}_vel_w"][frame, body - 1] for kind in ("ang", "lin")]
            errors.append(np.abs(np.ravel(own) - spatial).max())
    assert np.quantile(errors, 0.95) < 0.02


@pytest.mark.parametrize(("name", "kind"), [("a.csv", None), ("a.npz", "tracking-npz")])
def test_a_robots_file_reads_back(model_file, tmp_path, name, kind):
    clip = retarget(WALK, model_file)
    write(clip, tmp_path / name, format=kind)
    again = read(tmp_path / name, robot=model_file)
    assert again.skeleton.robot
    assert max_joint_distance(again, clip) < 1e-5
    in_memory = animatica.from_qpos(animatica.to_qpos(clip), 30, robot=model_file)
    assert max_joint_distance(in_memory, clip) < 1e-9


def test_a_tracking_file_in_another_order_needs_its_names(tmp_path):
    write(clip := retarget(WALK, "g1"), tmp_path / "a.npz", format="tracking-npz")
    saved = dict(np.load(tmp_path / "a.npz"))
    saved |= {key: saved[key][..., ::-1] for key in ("joint_pos", "joint_names")}
    np.savez(tmp_path / "named.npz", **saved)
    assert max_joint_distance(read(tmp_path / "named.npz"), clip) < 1e-5
    del saved["joint_names"]
    np.savez(tmp_path / "unnamed.npz", **saved)
    with pytest.raises(AnimaticaError, match="hinges are in another order"):
        read(tmp_path / "unnamed.npz")


@pytest.mark.extras
def test_gmrs_pickle_has_w_last_and_loads_with_any_numpy(model_file, tmp_path):
    write(WALK, tmp_path / "a.pkl", robot=model_file)
    data, model = (tmp_path / "a.pkl").read_bytes(), mujoco_model(model_file)
    saved, qpos = pickle.loads(data), animatica.to_qpos(retarget(WALK, model_file))
    assert saved["fps"] == 30
    own = np.hstack([saved["root_pos"], saved["root_rot"][:, [3, 0, 1, 2]], saved["dof_pos"]])
    assert np.allclose(own, qpos)
    assert saved["link_body_list"] == [model.body(n).name for n in range(1, model.nbody)]
    qpos[:, :7] = [0, 0, 0, 1, 0, 0, 0]
    local = [state.xpos[1:] for state in states(model, qpos, 30)]
    assert np.allclose(saved["local_body_pos"][1:-1], local, atol=1e-6)
    words = {value for _, value, _ in pickletools.genops(data) if isinstance(value, str)}
    assert [word for word in words if "numpy" in word] == ["numpy"]
    with pytest.raises(AnimaticaError, match="a pickle can run code, so it is never opened"):
        read(tmp_path / "a.pkl")


def test_notes_say_what_each_trainer_needs(tmp_path):
    def codes(name, **options):
        return {note.code for note in write(WALK, tmp_path / name, **options)}

    assert codes("a.csv") - codes("a.csv", quat_order="xyzw") == {"quat_w_first"}
    tracking = codes("a.npz", format="tracking-npz")
    assert "rate_not_the_policys" in tracking - codes("a.npz", format="tracking-npz", fps=50)


def test_the_g1_with_23_hinges_is_told_by_its_columns(tmp_path):
    rows = [[frame / 30, 0, 0.79, 0, 0, 0, 1, *[0] * 23] for frame in range(10)]
    rows[4][7 + 16] = 1.0  # the left elbow, after two legs, the waist and the shoulder
    np.savetxt(tmp_path / "a.csv", rows, delimiter=",")
    clip = read(tmp_path / "a.csv")
    assert np.flatnonzero(np.ptp(clip.rotations, axis=0).any(axis=1)).tolist() == [
        clip.skeleton.index("left_elbow_skel")
    ]
    assert np.allclose(clip.root_positions[9], [0, 0.79, 0.3])
    write(clip, tmp_path / "b.csv", quat_order="xyzw")
    assert np.allclose(np.loadtxt(tmp_path / "b.csv", delimiter=","), rows)
    assert animatica.to_qpos(retarget(WALK, "g1_23dof")).shape[1] == 30


def test_another_robots_file_asks_for_its_model(tmp_path):
    np.savetxt(tmp_path / "a.csv", [[0, 0, 1, 1, *[0] * 24]] * 3, delimiter=",")
    with pytest.raises(AnimaticaError, match="28 numbers, and those of a G1 have 36 or 30; for"):
        read(tmp_path / "a.csv")
