"""Files as releases saved them. They stay as they are, and every later release opens them."""

import os
import shutil
from pathlib import Path

import bpy
import numpy as np

from animatica import Library, Progress, Shot, check, clean, generate, read, read_shot, run
from animatica.body.humanoid import Humanoid
from animatica.tasks.batch.ledger import Ledger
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


def test_joint_positions_open_as_the_walk_that_they_were_written_from():
    clip = read(STORED / "joints.npy")
    assert np.allclose(clip.positions(), np.load(STORED / "joints.npy"), atol=1e-3)
    assert (len(clip), Humanoid.of(clip).role_names["leftHand"]) == (15, "left_wrist")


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


def test_a_review_is_replayed_and_judged_by_the_stored_limits(tmp_path):
    options = {"plan": STORED / "review.json", "limits": STORED / "limits.json"}
    done = run("clean", STORED / "reference.json", tmp_path / "a.json", **options)
    assert (done["decision"], done["review_notes"][0]["frames"]) == ("approved", [3, 9])
    assert (done["defects"], done["reasons"]) == ([], ["the rate is 30 fps, not 24"])


def test_a_memory_gives_its_steps(tmp_path):
    memory = shutil.copy(STORED / "memory.sqlite", tmp_path)
    cleaned = clean(read(STORED / "reference.json"), memory=memory)
    assert any("as approved in reference.json" in note for note in cleaned.notes)


def test_a_ledger_of_version_2_keeps_its_names_and_results(tmp_path):
    source, output = Path("/shoot/day1/walk.bvh"), tmp_path / "day1/walk.bvh"
    ledger = Ledger(Path(shutil.copy(STORED / "ledger.jsonl", tmp_path)))
    output.parent.mkdir()
    output.write_text("12345")
    os.utime(output, ns=(10**18, 10**18))
    (result,) = ledger.finished_results(source, "0123456789abcdef")
    assert (result["output"], result["notes"][0].code) == (str(output), "first_frame_dropped")
    assert list(ledger.claim({tmp_path / "new": Path("day1/walk")}).values()) == ["day1/walk-2"]
