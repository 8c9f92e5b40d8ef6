import json
from pathlib import Path

import numpy as np
import pytest

from animatica import generate, read, read_shot

from ..support.clips import max_joint_distance

WALKING = {"type": "reference", "file": "walk.json", "duration_frames": 60}
SHOT = {
    "format": "animatica-shot",
    "version": 1,
    "start": {"position": [1, 0, 0]},
    "segments": [WALKING, {"type": "unconditioned", "duration_frames": 10}, WALKING],
    "constraints": [
        {"type": "root_path", "frames": [129], "positions_xz": [[2, 4.5]]},
        {"type": "pose_keyframe", "frame": 80, "file": "walk.json", "placed": False},
    ],
}


def save_shot(**changes):
    Path("shot.json").write_text(json.dumps(SHOT | changes))
    return "shot.json"


def test_a_shot_file_is_sent_and_a_segment_redone(command):
    assert command("send", save_shot(), "-o", "take.json", "--seed", 2).code == 0
    take = read("take.json")
    assert max_joint_distance(take, generate(read_shot("shot.json"), seed=2)[0]) < 1e-3
    assert np.allclose(take.root_positions[[0, -1], ::2], [(1, 0), (2, 4.5)], atol=0.05)
    assert np.allclose(take.rotations[80, 1:], read("walk.json").rotations[0, 1:], atol=0.02)
    again = save_shot(redo={"file": "take.json", "segment": 0})
    assert command("send", again, "-o", "b.json", "--seed", 5, "--variation", 1).code == 0
    assert (
        max_joint_distance(read("b.json")[60:], take[60:])
        < 1e-3
        < max_joint_distance(read("b.json"), take)
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 3}, "version"),
        ({"segmnets": []}, "'segmnets' is not among its keys"),
        ({"segments": [WALKING | {"lenght": 9}]}, "segments[0]: 'lenght' is not among its keys"),
        ({"segments": [{"type": "text"}]}, "segments[0]: duration_frames is missing"),
        ({"segments": []}, "no segment"),
        ({"segments": [WALKING | {"file": "gone.bvh"}]}, "gone.bvh"),
        ({"segments": [WALKING]}, "a constraint is on frame 129"),
        ({"segments": [WALKING | {"type": "dance"}]}, "segments[0]: its type must be one of"),
        ({"constraints": [{"type": "effector_target", "frames": [1], "joint": "Tail"}]}, "Tail"),
    ],
)
def test_a_wrong_shot_file_gets_one_line(command, changes, message):
    done = command("send", save_shot(**changes), "-o", "take.json")
    assert (done.code, done.err.count("\n")) == (1, 1)
    assert message in done.err


@pytest.mark.parametrize("outputs", [("-o", "walk.json"), ("-o", "a.bvh", "--report", "walk.json")])
def test_no_output_replaces_a_file_of_the_shot(command, outputs):
    before = Path("walk.json").read_bytes()
    assert command("send", save_shot(), *outputs).code
    assert Path("walk.json").read_bytes() == before


def test_a_batch_skips_files_that_hold_no_motion(command):
    save_shot()
    assert json.loads(command("export", ".", "-o", "out", "--json").out)["failed"] == 0
    assert "a shot file, which holds no motion" in command("info", "shot.json").err
