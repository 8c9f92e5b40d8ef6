"""Files as releases saved them. They stay as they are, and every later release opens them."""

import shutil
from pathlib import Path

import bpy
import numpy as np

from animatica import Library, Progress, Shot, check, clean, generate, read, read_shot
from animatica.body.humanoid import Humanoid
from animatica.video.lifting.pipeline import lift
from animatica.video.spec import CaptureSpec

from .support import rigs

STORED = Path(__file__).with_name("stored")


def test_a_reference_opens_with_its_roles_and_its_plan():
    clip = read(STORED / "reference.json", roles=STORED / "roles.json")
    assert (len(clip), clip.fps, clip.skeleton.roles["head"]) == (30, 30, "Head")
    assert Humanoid.of(clip).role_names["leftHand"] == "LeftHand"
    assert check(clip)
    assert not check(clean(clip, STORED / "plan.json"))


def test_a_shot_file_generates_its_take():
    (take,) = generate(read_shot(STORED / "shot.json"), seed=1)
    assert np.allclose(take.root_positions[[0, 59], ::2], [(1, 0), (1.3, 2.1)], atol=0.05)


def test_a_capture_spec_opens_with_its_landmarks():
    spec = CaptureSpec.load(STORED / "capture.json")
    (performance,) = lift(spec.estimate, None, spec.people, None, Progress())
    assert (len(performance.clip), performance.beats.fists) == (15, ((2, 9, "left"),))


def test_a_blend_keeps_its_shot_and_its_waiting_take(addon):
    rig = rigs.open_file(STORED / "shot.blend")
    settings = bpy.context.scene.animatica_ref
    segments = [(s.kind, s.length, s.action and s.action.name) for s in settings.shot.segments]
    assert segments == [("REFERENCE", 30, "Walk"), ("UNCONDITIONED", 10, None), segments[0]]
    assert ([key.frame for key in settings.shot.key_poses], settings.seed) == ([10], 7)
    bpy.ops.animatica_ref.next_take()
    assert bpy.data.actions.keys() == ["Shot take 8", "Walk"]
    assert tuple(rig.animation_data.action.frame_range) == (1, 70)


def test_a_blend_keeps_its_marks_its_set_and_its_grip(addon):
    rig = rigs.open_file(STORED / "directed_shot.blend")
    scene, shot = bpy.context.scene, bpy.context.scene.animatica_ref.shot
    assert (shot.segments[1].label, shot.looks[0].target.name) == ("Waiting", "Cup")
    bpy.ops.animatica_ref.send_reference()

    def head(bone, frame):
        scene.frame_set(frame)
        return np.array(rig.matrix_world @ rig.pose.bones[bone].head)

    assert max(abs(head("Hips", frame)[0]) for frame in range(1, 110, 5)) > 0.5  # round the crate
    assert np.allclose(head("Hips", 110)[:2], (0, -3.2), atol=0.05)
    assert np.linalg.norm(head("LeftHand", 135) - (0.15, -3.65, 1.05)) < 0.15
    assert len(bpy.data.objects["Cup"].constraints) == 1


def test_a_library_is_searched_and_played_wherever_it_is_moved(tmp_path, monkeypatch):
    monkeypatch.setenv(
        "ANIMATICA_LIBRARY", str(shutil.copytree(STORED / "library", tmp_path / "l"))
    )
    (match,) = Library().search("calm")
    assert (match.name, match.origin, match.frames) == ("stroll", "edited", (0, 89))
    (take,) = generate(Shot().text("walk", 150), seed=1)
    assert take.root_positions[-1, 2] > 4


def test_a_directed_shot_file_generates_its_take():
    (take,) = generate(read_shot(STORED / "directed_shot.json"), seed=1)
    assert np.allclose(take.root_positions[[90, -1], ::2], [(0, 2), (-2, 2)], atol=0.06)
    wrist = take.positions(take.skeleton.index("RightHand"))[100]
    assert np.linalg.norm(wrist - (0, 0.9, 2.55)) < 0.12
