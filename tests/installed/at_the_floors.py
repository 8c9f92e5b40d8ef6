"""Run only by `make test-floors`, with the lowest versions of the dependencies."""

import av

from animatica import read, write
from animatica.cli import main
from animatica.synthesis import example_walk

from ..support.clips import max_joint_distance


def test_capture_writes_a_clip_and_a_comparison_video(data, pose_model, tmp_path):
    arguments = ["capture", data / "video/tennis.mp4", "--end", 0.2, "-o", tmp_path / "a.json"]
    assert main([*map(str, arguments), "--compare", str(tmp_path / "a.mp4")]) == 0
    with av.open(str(tmp_path / "a.mp4")) as video:
        assert len(list(video.decode(video=0))) == len(read(tmp_path / "a.json")) == 6


def test_an_fbx_round_trip_keeps_the_motion(tmp_path):
    write(walk := example_walk(seconds=1), tmp_path / "a.fbx")
    assert max_joint_distance(walk, read(tmp_path / "a.fbx")) < 1e-3
