"""Decoding video files, and capturing real ones with the real pose model."""

import json
import shutil
from itertools import islice

import bpy
import numpy as np
import pytest
from motionmcp import fetch
from PIL import Image

from animatica import (
    AnimaticaError,
    Cancelled,
    Progress,
    Shot,
    capture,
    check,
    generate,
    read,
    retarget,
)
from animatica.cli import main
from animatica.mmcp.server.app import EngineBackbone
from animatica.video.tracking import model_files
from animatica.video.tracking.footage import Footage

from ..support import video_files, viewport
from ..support.clips import max_joint_distance
from ..support.servers import sdk_server
from ..support.synthetic_landmarks import stance_speed

pytestmark = pytest.mark.extras
slow = pytest.mark.slow


def numbered_pictures(count):
    """Pictures whose grey level is 4 times their number, with a red top left corner."""
    for number in range(count):
        picture = Image.new("RGB", (96, 64), (4 * number,) * 3)
        picture.paste((255, 0, 0), (0, 0, 32, 32))
        yield picture


def test_a_phones_rotation_a_variable_rate_and_a_trim(tmp_path):
    times = np.cumsum([0, *[1 / 20, 1 / 60] * 25])
    path = video_files.write_video(
        tmp_path / "a b.mov", numbered_pictures(51), times=times, rotation=-90
    )
    found = list(Footage(path, 0.4, 1.0).frames())
    assert [time for time, _ in found] == pytest.approx(times[12:30] - 0.4, abs=1e-3)
    first = found[0][1]
    assert first.size == (64, 96)
    assert first.getpixel((56, 8)) == pytest.approx((255, 0, 0), abs=9)
    assert first.getpixel((8, 80))[0] == pytest.approx(48, abs=3)
    assert len(list(Footage(path, end_s=1.0, fps=15).frames())) == pytest.approx(15, abs=1)


def test_each_file_that_cannot_be_captured_gives_a_plain_error(tmp_path, pose_model):
    empty = video_files.write_video(tmp_path / "room.mp4", numbered_pictures(6))
    long = video_files.write_video(tmp_path / "long.mp4", numbered_pictures(3), times=[0, 400, 800])
    (tmp_path / "cut.mp4").write_bytes(empty.read_bytes()[:700])
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile room.mp4\n")
    for path, options, message in (
        (empty, {}, "room.mp4: no person was found"),
        (empty, {"start_s": 5}, "nothing is left after the start"),
        (empty, {"pose_model": long}, "this is not the pose model"),
        (long, {}, "over the limit of 600 s"),
        (tmp_path / "cut.mp4", {}, "damaged or cut short"),
        (tmp_path / "list.mp4", {}, "no video"),
    ):
        with pytest.raises(AnimaticaError, match=message):
            capture(path, **{"pose_model": pose_model} | options)


def test_the_model_is_fetched_only_when_asked_for(tmp_path, pose_model, monkeypatch):
    (npm := tmp_path / "npm").write_text(f'#!/bin/sh\n{shutil.which("cp")} "{pose_model}" .\n')
    npm.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("npm_config_registry", "http://127.0.0.1")  # Blender is offline
    monkeypatch.delenv("ANIMATICA_POSE_MODEL")
    with pytest.raises(AnimaticaError, match="--fetch-model"):
        model_files.networks()
    assert main(["capture", "--fetch-model"]) == 0
    assert len(model_files.networks()) == 2


@slow
def test_a_real_video_matches_its_truth_and_replays_from_its_spec(data, tmp_path, pose_model):
    video, spec = data / "video/balance_front.mp4", tmp_path / "beats.json"
    captured = capture(video, spec=spec)
    clip = retarget(captured, read(data / "characters/mixamo_skinned.fbx"))
    limbs = video_files.limb_positions(clip)
    assert video_files.pa_mpjpe(limbs, video_files.balance_truth(data)) < 69
    assert stance_speed(limbs[:, 10:], video_files.balance_truth(data)[:, 10:], clip.fps) < 0.02
    assert not check(clip)
    assert not captured.notes

    no_model = {"spec": spec, "pose_model": tmp_path / "gone"}
    assert max_joint_distance(capture(video, **no_model), captured) < 1e-3
    edited = json.loads(spec.read_text())
    edited["people"]["main"]["support"].append({"frames": [0, 99], "feet": "left"})
    spec.write_text(json.dumps(edited))
    assert capture(video, **no_model).contacts["LeftToes"].all()
    with pytest.raises(AnimaticaError, match="for another video, start, end or rate"):
        capture(video, end_s=1, **no_model)


@slow
def test_two_who_cross_keep_their_identity_in_one_scene(data, tmp_path, pose_model, capsys):
    rig, out = data / "characters/cesium_man.glb", tmp_path / "two.blend"
    flags = ["--start", 3.6, "--end", 5, "--person", "both", "--compare", tmp_path / "c.mp4"]
    words = ["capture", data / "video/outdoor_pair.mp4", "--spec", tmp_path / "s.json", *flags]
    assert main(list(map(str, [*words, "-o", tmp_path / "own.bvh", "--json"]))) == 0
    assert max(json.loads(capsys.readouterr().out)["pixels"].values()) < 25
    assert main(list(map(str, [*words, "--to", rig, "-o", out]))) == 0
    assert len(list(video_files.read_pictures(tmp_path / "c.mp4"))) == 42
    bpy.ops.wm.open_mainfile(filepath=str(out))
    rigs = {o.animation_data.action.name: o for o in bpy.data.objects if o.type == "ARMATURE"}
    assert {mesh.find_armature() for mesh in bpy.data.objects} >= set(rigs.values())
    left, right = (
        viewport.bone_matrices(rigs[f"outdoor_pair {side}"], (1, 42))[:, 0, 0, 3]
        for side in ("left", "right")
    )
    assert left[0] < right[0]
    assert right[1] < left[1]


@pytest.fixture
def panning(data, tmp_path):
    """Half a second of the tennis player, with the picture moving past him and cut at the knees."""
    pictures = islice(video_files.read_pictures(data / "video/tennis.mp4"), 16)
    cropped = (p.crop((4 * n, 0, 4 * n + 700, 500)) for n, p in enumerate(pictures))
    return video_files.write_video(tmp_path / "pan.mp4", cropped)


@slow
def test_a_moving_camera_a_cut_off_body_and_a_cancel(panning, pose_model):
    clip = capture(panning, frames=(2, 13))
    notes = " ".join(clip.notes)
    assert len(clip) == 12
    assert "The camera moves" in notes
    assert "foot is cut off by the picture" in notes
    progress = Progress(lambda *_: progress.cancel())
    with pytest.raises(Cancelled):
        capture(panning, progress=progress)


@slow
def test_the_server_takes_video_inline_and_by_url(panning, pose_model, monkeypatch):
    asked = []

    def fetched(url, max_bytes):
        asked.append((url, max_bytes))
        return panning.read_bytes()

    monkeypatch.setattr(fetch, "fetch_video_url", fetched)
    captured, url = retarget(capture(panning), "soma30"), "https://videos.example/a.mp4"
    long = video_files.write_video(
        panning.with_name("long.mp4"), numbered_pictures(3), times=[0, 20, 40]
    )
    with sdk_server(EngineBackbone(model_files.networks())) as server:
        for source in (panning, url):
            (take,) = generate(Shot().video(source, 16), server=server, variation=0)
            assert max_joint_distance(take, captured) < 0.01
        with pytest.raises(AnimaticaError, match="the video: it is over the limit of 30 s"):
            generate(Shot().video(long, 16), server=server)
    assert asked == [(url, 20 << 20)]
    assert "video_reference" not in EngineBackbone().capabilities().supported_segments
