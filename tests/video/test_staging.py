"""The capture verb on rigs: two characters, heights, clearance, the comparison and the showcase.

Each run replays a spec of synthetic landmarks, so the truth is known and no pose model is needed.
"""

import json

import bpy
import numpy as np
import pytest
from PIL import Image

from animatica import Clip, Skeleton, capture, write
from animatica.body.standard.figure import FIGURE
from animatica.cli import main
from animatica.files import fingerprint
from animatica.motion import quat
from animatica.motion.arrays import X, Z
from animatica.video.spec import CaptureSpec

from ..support import video_files, viewport
from ..support.synthetic_landmarks import SIZE, camera_position, estimate_of, landmarks_of

pytestmark = pytest.mark.extras
FRAMES = 8


def standing(x=0.0, arms=1.2):
    """The example figure at `x`, with its arms lowered by so many radians."""
    rotations = quat.identity(FRAMES, len(FIGURE))
    for side, sign in (("Left", -1), ("Right", 1)):
        rotations[:, FIGURE.index(f"{side}UpperArm")] = quat.about(Z, sign * arms)
    return Clip(FIGURE, rotations, [FIGURE.offsets[0] + x * X] * FRAMES, 30)


def filmed(folder, *people):
    """A red video, and a spec that has the landmarks of these people for it."""
    pictures = [Image.new("RGB", SIZE.astype(int).tolist(), "red")] * FRAMES
    video, spec = video_files.write_video(folder / "duel.mp4", pictures), folder / "duel.json"
    source = {"file": video.name, "sha256": fingerprint(video)}
    CaptureSpec(source, FRAMES, {}, estimate_of(*people)).save(spec)
    return video, spec


@pytest.fixture
def captured(tmp_path, capsys):
    """A function that runs the verb on these clips' landmarks, and returns what it reports."""

    def run(clips, output, *flags):
        video, spec = filmed(tmp_path, *(landmarks_of(clip, noise=0.3) for clip in clips))
        words = ["capture", video, "--spec", spec, "-o", tmp_path / output, "--json", *flags]
        status = main(list(map(str, words)))
        assert status == 0, capsys.readouterr()
        return json.loads(capsys.readouterr().out)

    return run


def measures(report):
    return {window["measure"] for window in report["windows"]}


def test_a_height_sets_the_size_of_the_motion(tmp_path):
    video, spec = filmed(tmp_path, landmarks_of(standing()))
    usual, child = (capture(video, spec=spec, heights=given) for given in (None, [1.2]))
    assert np.allclose(child.positions(), usual.positions() * 1.2 / 1.75, atol=0.02)


def test_heights_put_a_short_person_beside_a_tall_one_and_not_behind(captured, tmp_path):
    # One camera sees a person of 0.7 times the size as a usual one who is farther away.
    camera, child = camera_position(), standing(0.6).root_positions * (1, 0.7, 1)
    both = standing(-0.6), standing().replace(root_positions=camera + (child - camera) / 0.7)
    unknown = captured(both, "a.bvh", "--person", "both")
    known = captured(both, "b.bvh", "--person", "both", "--heights", "1.75,1.225")
    assert unknown["pair"]["separation"] > 2
    assert known["pair"]["separation"] == pytest.approx(1.2, abs=0.15)


@pytest.mark.slow
def test_a_short_legged_character_is_noted_and_whole_in_its_showcase(captured, data, tmp_path):
    knight, showcase = data / "characters/kaykit_knight.glb", tmp_path / "s.mp4"
    report = captured([standing()], "a.bvh", "--to", knight, "--showcase", showcase)
    assert "proportions_differ" in json.dumps(report)
    picture = np.array(next(iter(video_files.read_pictures(showcase))), float)
    _, render = np.split(picture, 2, axis=1)
    assert np.ptp(render[:5], axis=1).max() < 40  # the top rows are all background
    assert "proportions_differ" not in json.dumps(captured([standing()], "b.bvh", "--to", "soma30"))


def test_a_clearance_moves_both_and_is_still_reported(captured):
    both = standing(-0.5), standing(0.5)
    plain = captured(both, "a.bvh", "--person", "both")
    apart = captured(both, "b.bvh", "--person", "both", "--clearance", 0.3)
    assert (plain["pair"]["clearance"], apart["pair"]["clearance"]) == (0, 0.3)
    gained = apart["pair"]["least_separation"] - plain["pair"]["least_separation"]
    assert gained == pytest.approx(0.3, abs=0.01)
    assert apart["pair"]["least_separation_in_video"] == plain["pair"]["least_separation_in_video"]
    assert measures(apart) - measures(plain) == {"separation", "reach"}


def test_the_comparison_is_made_on_the_rig(captured, tmp_path):
    offsets, hands = FIGURE.offsets.copy(), [FIGURE.index("LeftHand"), FIGURE.index("RightHand")]
    offsets[hands] *= 2
    write(
        standing().replace(skeleton=Skeleton(FIGURE.names, FIGURE.parents, offsets)),
        tmp_path / "ape.json",
    )
    own = captured([standing()], "a.bvh")
    on_ape = captured([standing()], "b.bvh", "--to", tmp_path / "ape.json")
    assert "hand height" in measures(on_ape) - measures(own)
    assert on_ape["pixels"]["main"] > own["pixels"]["main"] + 5


@pytest.mark.slow
def test_two_characters_have_their_names_and_a_showcase(captured, data, tmp_path):
    left, right = data / "characters/mixamo_skinned.fbx", data / "characters/cesium_man.glb"
    rigs = "--to", left, "--to-right", right, "--names", "Ada,Bo"
    showcase = tmp_path / "show.mp4"
    both = standing(0.8), standing(-0.8)
    report = captured(both, "two.blend", "--person", "both", *rigs, "--showcase", showcase)

    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "two.blend"))
    ada, bo = bpy.data.objects["Ada"], bpy.data.objects["Bo"]
    assert [rig.animation_data.action.name for rig in (ada, bo)] == ["Ada", "Bo"]
    assert len(ada.data.bones) > 50 > len(bo.data.bones)
    assert {mesh.find_armature() for mesh in bpy.data.objects} >= {ada, bo}
    ada_x, bo_x = (viewport.bone_matrices(rig, [4])[0, 0, 0, 3] for rig in (ada, bo))
    assert bo_x - ada_x == pytest.approx(report["pair"]["separation"], abs=0.05)

    pictures = np.array([np.asarray(p, float) for p in video_files.read_pictures(showcase)])
    footage, render = np.split(pictures[3], 2, axis=1)
    assert len(pictures) == FRAMES
    assert footage.mean(axis=(0, 1)) == pytest.approx((255, 0, 0), abs=10)
    for clip in both:  # each one's chest is where the video has it, and is not the background
        x, y = landmarks_of(clip).pixels[3, [11, 12, 23, 24]].mean(axis=0) * len(render) / SIZE[1]
        assert np.abs(render[int(y), int(x)] - render[int(y), render.shape[1] // 2]).max() > 15


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--heights 180", "a height is in metres"),
        ("--heights 1.6,1.8", "give one height"),
        ("--person left --heights 1.6", "those of left and right"),
        ("--action a", "a video has none"),
        ("--person both --names A,A", "two different ones"),
        ("--clearance 0.1", "add --person both"),
        ("--person both --to-right soma30", "--to-right needs --to"),
        ("--showcase s.mp4", "name one with --to"),
        ("--showcase s.gif", "writes an .mp4"),
    ],
)
def test_flags_that_do_not_fit_get_one_line(tmp_path, capsys, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    video, _ = filmed(tmp_path, landmarks_of(standing()))
    assert main(["capture", str(video), "-o", "a.bvh", *flags.split()]) == 2
    assert message in capsys.readouterr().err
