"""Shots on a strict model of self-hosted Kimodo, which answers with a real SOMA motion."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from animatica import AnimaticaError, Clip, Shot, generate, read, retarget
from animatica.body.humanoid import Humanoid
from animatica.body.standard import SOMA30
from animatica.motion import quat, space
from animatica.motion.resample import resample
from animatica.synthesis import example_walk

from ..support import engine_requests
from ..support.clips import max_joint_distance
from ..support.kimodo import LikeKimodo
from ..support.people import limb_error
from ..support.servers import sdk_server

pytestmark = pytest.mark.extras
WALK = example_walk(24, 3)
RIGS = {"another rig": example_walk(30, 3), "its own": retarget(example_walk(30, 3), "soma30")}
FAR = np.array([25.0, 0, -12])
on_both_rigs = pytest.mark.parametrize("rig", RIGS.values(), ids=RIGS)


def limb_angles(a, b):
    return limb_error(a, Humanoid.of(a).roles, b, Humanoid.of(b).roles)


@pytest.fixture(scope="module")
def kimodo_server(data):
    backbone = LikeKimodo(resample(read(data / "kimodo/soma30_pick_up.npz"), 30))
    with sdk_server(backbone) as backbone.url:
        yield backbone


@pytest.fixture
def kimodo(kimodo_server):
    kimodo_server.requests.clear()
    return kimodo_server


def test_a_reference_reaches_kimodo_as_key_poses_and_a_path(kimodo):
    walk = space.shifted(space.turned(WALK, quat.about([0, 1, 0], 2.0)), np.array([4.0, 0, -3]))
    (take,) = generate(walk, server=kimodo.url, prompt="a person strolls")
    (asked,) = kimodo.requests
    assert [(s["type"], s["prompt"], s["duration_frames"]) for s in asked["segments"]] == [
        ("text", "a person strolls", 90)
    ]
    path, *poses = asked["constraints"]
    travelled = np.linalg.norm(WALK.root_positions[-1] - WALK.root_positions[0])
    assert np.linalg.norm(path["positions_xz"][-1]) == pytest.approx(travelled, rel=0.1)
    assert len(poses) >= 5
    for pose in poses:
        rotations = [pose["joint_rotations"][name] for name in SOMA30.names]
        posed = Clip(SOMA30, [rotations], [pose["root_position"]], 30)
        assert limb_angles(posed, resample(WALK, 30, 90)[pose["frame"] :][:1]).mean() < 4

    assert (take.skeleton, take.fps, len(take)) == (walk.skeleton, 24, 72)
    assert np.allclose(take.root_positions[0, ::2], walk.root_positions[0, ::2], atol=1e-4)
    back = space.turned(take, quat.about([0, 1, 0], -2.0))
    assert limb_angles(back, resample(kimodo.motion, 24)[:72]).mean() < 8
    assert "retargeted" in take.notes[0]
    assert "takes no references. The reference was sent as" in take.notes[1]


def test_kimodo_gets_constraints_on_its_own_joints_and_a_miss_is_noted(kimodo):
    shot = Shot(WALK, 24).text("a person reaches", 48).unconditioned(12)
    (take,) = generate(shot.pin("rightHand", [24], (3, 1, 3)), server=kimodo.url)
    (pin,) = [c for c in kimodo.requests[0]["constraints"] if c["type"] == "effector_target"]
    assert (pin["joint"], pin["frames"]) == ("RightHand", [30])
    assert any("RightHand" in note for note in take.notes)
    with pytest.raises(AnimaticaError, match="knows only a flat floor"):
        generate(shot.ground([(0, 0, 0)]), server=kimodo.url)
    assert len(kimodo.requests) == 1


def test_on_its_own_skeleton_kimodos_motion_is_untouched(kimodo):
    (take,) = generate(Shot("soma30").text("a person picks up a box", 60), server=kimodo.url)
    assert max_joint_distance(take, kimodo.motion[:60]) < 1e-5


def all_numbers(document):
    if isinstance(document, dict | list):
        parts = document.values() if isinstance(document, dict) else document
        return [number for part in parts for number in all_numbers(part)]
    return [] if isinstance(document, str) else [document]


def constrained_shot(how, rig, turn, shift):
    """One shot, for a character that has been turned by `turn` and moved by `shift`.

    The other rig's rest pose turns too, as its object would. SOMA's must not, to stay Kimodo's own.
    """
    turned = space.turned if rig.skeleton.matches(SOMA30) else space.transformed
    rig = space.shifted(turned(rig, turn.as_quat()), shift)
    path = turn.apply([(0, 0, 0), (0.5, 0, 1), (1.5, 0, 2)]) + shift
    shot = Shot(rig).reference(rig, 90) if how == "reference" else Shot(rig).text("walk", 90)
    if how == "pin":
        return shot.start(rig).pin("rightHand", [60], turn.apply([0.2, 1, 1.5]) + shift)
    if how == "poses":
        return shot.key_pose(0, rig).key_pose(60, rig[60:])
    if how == "late path":
        return shot.start(rig).path([40, 89], path[1:])
    return shot.path([0, 40, 89], path)


@pytest.mark.parametrize(
    ("rig", "degrees"), [(RIGS["another rig"], 180), (RIGS["its own"], -70)], ids=RIGS
)
@pytest.mark.parametrize("how", ["pin", "poses", "path", "late path", "reference"])
def test_where_the_character_stands_changes_only_where_the_take_is(kimodo, rig, degrees, how):
    turn = Rotation.from_euler("y", degrees, degrees=True)
    home, away = (
        generate(constrained_shot(how, rig, *where), server=kimodo.url, seed=1)[0]
        for where in ((Rotation.identity(), np.zeros(3)), (turn, FAR))
    )
    first, second = (np.abs(all_numbers(asked["constraints"])) for asked in kimodo.requests)
    assert np.abs(first - second).max() < 0.02
    moved = turn.apply(home.positions().reshape(-1, 3)) + FAR
    assert np.abs(away.positions().reshape(-1, 3) - moved).max() < 0.02
    if how == "path":
        end = turn.apply([1.5, 0, 2]) + FAR
        assert away.root_positions[89, ::2] == pytest.approx(end[::2], abs=0.05)


def test_with_no_start_a_far_constraint_is_brought_near(kimodo):
    shot = Shot("soma30").text("walk", 90).path([10, 89], [FAR, FAR + np.array([2, 0, 0])])
    (take,) = generate(shot, server=kimodo.url)
    assert np.allclose(kimodo.sent("root_path")[0]["positions_xz"], [(0, 0), (0, 2)], atol=1e-5)
    assert np.allclose(take.root_positions[[10, 89], ::2], [(25, -12), (27, -12)], atol=1e-4)


def test_a_segment_is_redone_far_from_the_origin(kimodo):
    shot = Shot("soma30").text("walk", 40).text("stoop", 40).start(FAR, np.pi)
    (take,) = generate(shot, server=kimodo.url)
    (again,) = generate(shot.redo(take, 1), server=kimodo.url)
    assert np.linalg.norm(again.root_positions[40] - take.root_positions[39]) < 0.1


@pytest.mark.parametrize(
    ("fps", "frames", "sent"), [(30, 300, [300]), (30, 301, [150, 151]), (24, 600, [250] * 3)]
)
def test_a_long_segment_is_split_to_its_native_length(kimodo, fps, frames, sent):
    (take,) = generate(Shot("soma30", fps).text("walk", frames), server=kimodo.url)
    segments = kimodo.requests[0]["segments"]
    assert [(s["prompt"], s["duration_frames"]) for s in segments] == [("walk", n) for n in sent]
    assert len(take) == frames


def test_a_long_reference_is_split_and_keeps_to_the_budget(kimodo):
    generate(WALK, duration_frames=600, server=kimodo.url, seed=1)
    assert [s["duration_frames"] for s in kimodo.requests[0]["segments"]] == [250] * 3
    assert 15 <= len(kimodo.sent("pose_keyframe")) < 20


def test_long_pins_are_thinned_and_still_hold_on_every_frame(kimodo):
    held = kimodo.motion.positions(SOMA30.index("LeftHand"))[10:70] + np.array([0, 0.05, 0])
    shot = Shot("soma30").text("walk", 90).pin("leftHand", range(10, 70), held)
    (take,) = generate(shot.pin("rightFoot", [3, 4], (0, 0.1, 0)), server=kimodo.url)
    frames = {pin["joint"]: pin["frames"] for pin in kimodo.sent("effector_target")}
    assert frames["RightFoot"] == [3, 4]
    assert (len(frames["LeftHand"]), frames["LeftHand"][0], frames["LeftHand"][-1]) == (17, 10, 69)
    assert np.diff(frames["LeftHand"]).max() == 4
    assert np.abs(take.positions(SOMA30.index("LeftHand"))[10:70] - held).max() < 0.01
    assert any("Thinned 62 pinned frames to 19" in note for note in take.notes)


def test_many_key_poses_are_thinned(kimodo):
    shot = Shot("soma30").text("walk", 90)
    for frame in range(2, 90, 3):
        shot = shot.key_pose(frame, kimodo.motion[frame:])
    generate(shot, server=kimodo.url)
    frames = [pose["frame"] for pose in kimodo.sent("pose_keyframe")]
    assert (len(frames), frames[0], frames[-1]) == (19, 2, 89)


@on_both_rigs
def test_a_pose_with_no_place_or_few_joints_is_met_where_the_body_is(kimodo, rig):
    nod = Rotation.from_euler("x", 0.5).as_quat()
    head = {"type": "pose_keyframe", "frame": 20, "joint_rotations": {"Head": nod.tolist()}}
    shot = Shot(rig).text("walk", 120)
    (free,) = generate(shot, server=kimodo.url)
    (take,) = generate(shot.constraint(head).key_pose(100, rig, placed=False), server=kimodo.url)
    assert not kimodo.sent("pose_keyframe")
    assert np.abs(take.root_positions - free.root_positions)[:, ::2].max() < 1e-6
    assert abs(take.rotations[20, rig.skeleton.index("Head")] @ nod) > 0.9999
    hand = rig.skeleton.index("LeftHand")
    assert np.abs(take.positions(hand)[20] - free.positions(hand)[20]).max() < 1e-6
    assert abs(take.rotations[100, hand - 1] @ rig.rotations[0, hand - 1]) > 0.9999


def test_a_pins_rotation_is_kept_in_its_parents_axes(kimodo):
    hand, bent = SOMA30.index("LeftHand"), Rotation.from_euler("z", 0.6).as_quat()
    pin = engine_requests.pin("LeftHand", [30], kimodo.motion.positions(hand)[30])
    shot = Shot("soma30").text("walk", 60).constraint(pin | {"rotations": [bent.tolist()]})
    assert abs(generate(shot, server=kimodo.url)[0].rotations[30, hand] @ bent) > 0.9999


@on_both_rigs
def test_contacts_are_detected_afresh(kimodo, rig):
    (take,) = generate(Shot(rig).text("walk", 150), server=kimodo.url)
    assert len(take.contacts) == 4
    for name, planted in take.contacts.items():
        steps = np.diff(take.positions(rig.skeleton.index(name)), axis=0)
        speeds = 30 * np.linalg.norm(steps, axis=1)[planted[1:] & planted[:-1]]
        assert len(speeds) > 40
        assert speeds.max() < 0.5, name


@on_both_rigs
@pytest.mark.parametrize("joint", ["head", "hips", "leftLowerArm"])
def test_a_pin_on_neither_hand_nor_foot_is_refused_before_sending(kimodo, rig, joint):
    with pytest.raises(AnimaticaError, match="pins only hands and feet"):
        generate(Shot(rig).text("bow", 30).pin(joint, [9], (0, 1, 0)), server=kimodo.url)
    assert not kimodo.requests


def test_no_note_promises_that_a_seed_repeats_the_take(kimodo):
    shot = Shot("soma30").pin("leftFoot", [0], (0, 0.1, 0)).text("stand", 1)
    assert not any("seed" in note.code for note in generate(shot, server=kimodo.url)[0].notes)
    assert "ignores the seed" in generate(shot, server=kimodo.url, seed=1)[0].notes[-1]


def test_it_is_known_by_its_skeleton_under_another_id(kimodo):
    shot = Shot("soma30").text("bow", 30).pin("head", [9], (0, 1, 0))
    with (
        sdk_server(LikeKimodo(kimodo.motion, "soma30")) as url,
        pytest.raises(AnimaticaError, match="pins only hands and feet"),
    ):
        generate(shot, server=url)
