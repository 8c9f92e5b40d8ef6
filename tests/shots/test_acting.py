"""Grips, look-at targets and tables, in takes from the built-in engine and from a server."""

import json

import numpy as np
import pytest

from animatica import Shot, read_shot, retarget, write
from animatica.body.humanoid import Humanoid
from animatica.formats.gltf import writer
from animatica.motion import quat

from ..support.directed import IDLE, WALK, box, joint, misses, shot_of, take_of
from ..support.servers import Scripted

CUP, RADIUS = np.array([0.5, 0.95, 2.6]), 0.035
TABLE = (-0.3, 0, 2.45), (1.2, 0.88, 3.2)


@pytest.fixture(scope="module")
def with_fingers():
    """A shot that walks and then stands, on a skeleton that has all its fingers."""
    walk, idle = (retarget(clip, "soma77") for clip in (WALK, IDLE))
    return Shot().reference(walk, 90).reference(idle, 70).start((0, 0, 0)).obstacle(box(*TABLE))


def hand_axes(take, side, frame):
    """The middle of a hand's palm, at its bones, and the directions of its fingers and thumb."""
    wrist, index, little = (
        joint(take, side + part)[frame] for part in ("Hand", "IndexProximal", "LittleProximal")
    )
    fingers, thumb = (index + little) / 2 - wrist, index - little
    return wrist + 0.8 * fingers, fingers / np.linalg.norm(fingers), thumb / np.linalg.norm(thumb)


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_grip_walks_up_puts_the_palm_on_its_object_and_closes(with_fingers, side):
    take = take_of(with_fingers.grip(f"{side}Hand", range(115, 121), CUP, radius=RADIUS))
    for frame in (115, 120):
        palm, fingers, thumb = hand_axes(take, side, frame)
        assert 0 < np.linalg.norm(palm - CUP) - RADIUS < 0.02
        assert thumb[1] > 0.85
        inward = np.cross(fingers, thumb) * (1 if side == "left" else -1)
        assert inward @ (CUP - palm) > 0.9 * np.linalg.norm(CUP - palm)
    from_axis = np.linalg.norm((joint(take, f"{side}MiddleDistal") - CUP)[:, ::2], axis=1)
    assert RADIUS < from_axis[118] < RADIUS + 0.03
    span = np.linalg.norm(joint(take, f"{side}MiddleDistal") - joint(take, f"{side}Hand"), axis=1)
    assert span[118] < min(span[108], span[127]) - 0.01
    positions = take.positions().reshape(-1, 3)
    assert np.minimum(positions - TABLE[0], TABLE[1] - positions).min(axis=1).max() < 0
    assert not misses(take)


def test_a_carrying_hand_stays_closed_and_turns_with_its_object(with_fingers):
    tilt = quat.about([0, 0, 1], 0.7)
    take = take_of(with_fingers.grip("rightHand", [115], CUP, tilt, RADIUS, carry=True))
    _, fingers, thumb = hand_axes(take, "right", 115)
    assert min(fingers[2], thumb @ quat.rotate(tilt, np.array([0, 1.0, 0]))) > 0.93
    finger = Humanoid.of(take).roles["rightIndexIntermediate"]
    assert np.ptp(take.rotations[115:, finger], axis=0).max() < 1e-6


def test_a_hand_that_reaches_up_from_the_hip_clears_the_tables_edge():
    shot = shot_of((IDLE, 90)).grip("leftHand", [45], (0.2, 1.04, 0.62))
    shelf = (-1, 0.9, 0.22), (1, 1.0, 1)

    def depth(take):
        wrist = joint(take, "leftHand")
        return np.minimum(wrist - shelf[0], shelf[1] - wrist).min(axis=1).max()

    assert depth(take_of(shot.obstacle(box(*shelf)))) < 0 < depth(take_of(shot))


def test_a_look_turns_the_head_and_the_chest_and_then_lets_go():
    target, plain = np.array([3.0, 2.5, 1.0]), take_of(shot_of((IDLE, 90)))
    take = take_of(shot_of((IDLE, 90)).look_at(range(30, 50), target))
    head, chest = (take.world(take.skeleton.index(name)) for name in ("Head", "Chest"))
    sight = (target - head[0][40]) / np.linalg.norm(target - head[0][40])
    assert quat.rotate(head[1][40], np.array([0, 0, 1.0])) @ sight > np.cos(np.radians(3))
    assert 0.2 < quat.twist(chest[1][40], [0, 1, 0]) < 0.6
    assert np.allclose(take.positions()[[5, 80]], plain.positions()[[5, 80]], atol=1e-6)
    behind = take_of(shot_of((IDLE, 60)).look_at([30], (0.1, 1.6, -3)))
    assert misses(behind) == ["look_missed"]


def test_a_server_gets_the_directions_as_the_protocols_constraints(with_fingers):
    shot = with_fingers.grip("leftHand", [115], CUP, radius=RADIUS).look_at([100], CUP)
    made, requests = take_of(shot), []

    def answer(handler, body):
        requests.append(body if isinstance(body, dict) else json.loads(body))
        handler.reply(200, writer.encode([made], True))

    offered = {"supported_constraints": ["root_path", "effector_target", "pose_keyframe"]}
    with Scripted(offered, answer) as server:
        take = take_of(shot, server=server.url)
    sent = {entry["type"]: entry for entry in requests[0]["constraints"]}
    path, plan = sent["root_path"], shot.blocking()
    assert np.allclose(path["positions_xz"], plan.positions[path["frames"], ::2], atol=1e-5)
    assert np.allclose(path["heading_radians"], plan.headings[path["frames"]], atol=1e-5)
    assert np.allclose(
        sent["effector_target"]["positions"], joint(made, "leftHand")[115], atol=0.002
    )
    keyed = [sorted(e["joint_rotations"]) for e in requests[0]["constraints"] if "frame" in e]
    assert (len(keyed[0]), keyed[1]) == (15, ["Head"])
    assert np.linalg.norm(hand_axes(take, "left", 115)[0] - CUP) - RADIUS < 0.02


def test_a_redone_segment_keeps_its_grip(with_fingers):
    shot = with_fingers.grip("leftHand", [115], CUP, radius=RADIUS)
    redone = take_of(shot.redo(take_of(shot), 1), seed=2)
    assert np.linalg.norm(hand_axes(redone, "left", 115)[0] - CUP) - RADIUS < 0.02


def test_a_shot_file_has_every_direction(tmp_path):
    for name, clip in (("walk", WALK), ("idle", IDLE)):
        write(clip, tmp_path / f"{name}.json")
    way = [[0.5, 0, 2], [-2, 0, 1], [-3, 0, -1]]
    document = {
        "segments": [
            {"type": "reference", "file": "walk.json", "duration_frames": 40},
            {"type": "reference", "file": "idle.json"},
            {"type": "reference", "file": "walk.json", "duration_frames": 9, "path": way},
        ],
        "marks": [{"position": [0.5, 0, 2], "heading_radians": 0.2, "segment": 0, "name": "Table"}],
        "obstacles": [{"points": box(*TABLE).tolist()}],
        "grips": [{"hand": "leftHand", "frames": [70], "positions": CUP.tolist(), "carry": True}],
        "look_at": [{"frames": [60, 61], "positions": CUP.tolist()}],
        "fit_lengths": True,
    }
    (tmp_path / "shot.json").write_text(json.dumps(document))
    same = (
        shot_of((WALK, 40), (IDLE, 60), (WALK, 9)).follow(way, 2).mark((0.5, 0, 2), 0.2, segment=0)
    )
    same = same.obstacle(box(*TABLE)).grip("leftHand", [70], CUP, carry=True).look_at([60, 61], CUP)
    shot, same = read_shot(tmp_path / "shot.json"), same.fit_lengths()
    assert np.allclose(shot.blocking().positions, same.blocking().positions, atol=0.01)
    grip = shot.frames_of(1)[30]
    hands = [joint(take_of(each), "leftHand")[grip] for each in (shot, same)]
    assert np.allclose(*hands, atol=0.005)
    assert np.linalg.norm(hands[0] - CUP) < 0.12


def test_an_oriented_grip_is_approached_from_behind_the_fingers():
    turned = quat.about([0, 1, 0], np.pi / 2)
    shot = shot_of((WALK, 150), (IDLE, 40)).grip("rightHand", [170], (0, 1, 3), turned)
    assert shot.blocking().positions[170, 0] < -0.3
    assert not take_of(shot).notes
    led = shot_of((IDLE, 40)).path([0, 39], np.zeros((2, 3)))
    backwards = take_of(led.grip("rightHand", [20], (0, 1, 0.3), quat.mul(turned, turned)))
    assert "wrist_bent" in [note.code for note in backwards.notes]
