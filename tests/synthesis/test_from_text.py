"""Takes from sentences, judged by measures of their joints' positions alone."""

import numpy as np
import pytest

import animatica
from animatica import AnimaticaError, Shot
from animatica.motion import quat
from animatica.motion.filters import runs
from animatica.synthesis import example_walk

from ..support import processes
from ..support.clips import max_joint_distance

pytestmark = pytest.mark.usefixtures("small_library")
FEET = ("LeftFoot", "LeftToeBase", "RightFoot", "RightToeBase")
SENTENCE = "run forward, then stop and sit down"


def take(prompt, frames=None, seed=1, **options):
    frames = frames or animatica.Library().frames_for(prompt)
    return animatica.generate(Shot("soma30").text(prompt, frames), seed=seed, **options)[0]


def joint(clip, name):
    return clip.positions(clip.skeleton.index(name))


def speeds(clip):
    """The hips' speed over the ground across each half second."""
    return (
        np.linalg.norm(clip.root_positions[15:, ::2] - clip.root_positions[:-15, ::2], axis=1) * 2
    )


def heading(clip, frame):
    x, _, z = quat.rotate(clip.rotations[frame, 0], np.array([0.0, 0, 1]))
    return np.degrees(np.arctan2(x, z))


def notes(clip, code):
    return [note for note in clip.notes if note.code == code]


def sources(clip):
    return [note.split("'")[1] for note in notes(clip, "source_clip")]


def problems(clip):
    return [note.code for note in clip.notes if note.level != "info"]


def peak_acceleration(clip):
    return np.linalg.norm(np.diff(clip.positions(), 2, axis=0), axis=2).max() * clip.fps**2


def longest_glide(clip):
    """The most frames in a row on which a foot is low, and none is held."""
    feet = np.stack([joint(clip, name) for name in FEET], axis=1)
    low = (feet[..., 1] < np.percentile(feet[..., 1], 5, axis=0) + 0.04)[1:]
    held = np.linalg.norm(np.diff(feet[..., ::2], axis=0), axis=2) * clip.fps < 0.15
    return max((b - a for a, b in runs(low.any(axis=1) & ~(low & held).any(axis=1))), default=0)


def test_the_actions_come_in_order_and_are_credited():
    clip = take(SENTENCE, 300)
    heights, speed = clip.root_positions[:, 1], speeds(clip)
    assert len(clip) == 300
    assert speed[:60].min() > 2.5
    stands = np.flatnonzero((speed < 0.2) & (heights[:-15] > 0.9))
    assert stands[0] < np.flatnonzero(heights < 0.7)[0]
    assert heights[-1] < 0.7
    assert problems(clip) == []
    assert [note.split("'")[1] for note in notes(clip, "clause_matched")] == [
        "run forward",
        "stop",
        "sit down",
    ]
    played = [note.frames[0] for note in notes(clip, "source_clip")]
    assert [0, *(stop for _, stop in played)] == [*(start for start, _ in played), 300]
    assert any("ACCAD" in note and "CC BY 3.0" in note for note in notes(clip, "credit"))


@pytest.mark.parametrize(
    ("prompt", "between"),
    [
        ("run, sit down", ["Male1_C02_RunToStand"]),
        ("sit down, walk", ["Sitting_Exit", "Male1_B"]),
        ("lie down, run", ["Male1_A10_LieToCrouch", "Male1_A7_Crouch", "Male1_C01_StandToRun"]),
    ],
)
def test_recorded_transitions_join_what_the_sentence_leaves_out(prompt, between):
    played = iter(sources(take(prompt, variation=0)))
    assert all(any(name.startswith(wanted) for name in played) for wanted in between)


@pytest.mark.parametrize("prompt", [SENTENCE, "walk, turn left, punch twice, bow", "dance, run"])
def test_joins_are_as_smooth_and_as_planted_as_the_clips(prompt, small_library):
    clip = take(prompt)
    played = [small_library.motion(m) for m in small_library.clips() if m.name in sources(clip)]
    assert peak_acceleration(clip) < 1.3 * max(map(peak_acceleration, played))
    assert longest_glide(clip) <= max(map(longest_glide, played))


@pytest.mark.parametrize(
    ("words", "angle"), [("left", 90), ("right", -90), ("right 70 degrees", -70)]
)
def test_a_turn_has_its_side_and_angle_even_if_only_its_mirror_was_recorded(words, angle):
    root = take(f"walk, turn {words}, walk").root_positions
    first, last = (
        np.degrees(np.arctan2(*(b - a)[::2])) for a, b in (root[[0, 68]], root[[-69, -1]])
    )
    assert last - first == pytest.approx(angle, abs=10)


def test_counts_and_sides_of_gestures():
    clip = take("punch three times with the right hand")
    reaches = [
        np.linalg.norm(joint(clip, f"{side}Hand") - joint(clip, f"{side}Arm"), axis=1)
        for side in ("Right", "Left")
    ]
    is_raised = joint(clip, "RightHand")[:, 1] > 1.2
    assert len(runs((reaches[0] > 0.48) & is_raised)) == 3
    assert not ((reaches[1] > 0.48) & (joint(clip, "LeftHand")[:, 1] > 1.2)).any()


def test_distances_durations_and_speeds():
    assert take("walk 5 metres", 300).root_positions[-1, 2] == pytest.approx(5, abs=0.3)
    walking = speeds(take("stand for 1 second, walk for 4 seconds, stand", 300)) > 0.5
    assert walking.sum() / 30 == pytest.approx(4, abs=0.6)
    slow, usual, fast = (speeds(take(f"walk {how}", 150)).mean() for how in ("slowly", "", "fast"))
    assert slow < 0.85 * usual < usual < 0.85 * fast


def test_a_walk_becomes_a_run_without_a_halt():
    assert all(speeds(take("walk, then run", seed=seed)).min() > 0.7 for seed in range(3))


def test_side_steps_cover_their_distance_and_a_stop_keeps_a_seat():
    assert take("side step right 3 metres").root_positions[-1, 0] == pytest.approx(-3, abs=0.45)
    assert take("sit down, stop").root_positions[-1, 1] < 0.7


def test_a_turn_from_standing_ends_standing():
    clip = take("turn right", 300)
    assert heading(clip, -1) - heading(clip, 0) == pytest.approx(-90, abs=15)
    assert speeds(clip).max() < 1.5
    assert speeds(clip)[-30:].max() < 0.1


def test_a_loop_keeps_its_turn_and_gets_back_to_its_start(small_library):
    turning = take("walk, turn left", 240, loop=True)
    assert heading(turning, -1) - heading(turning, 0) == pytest.approx(90, abs=15)
    prompt = "walk, sit down"
    cycle = take(prompt, small_library.frames_for(prompt, loop=True), loop=True)
    assert problems(cycle) == []
    assert cycle.root_positions[:, 1].min() < 0.7
    assert "Sitting_Exit" in sources(cycle)


def test_a_styled_gait_of_the_users_own_is_used(small_library, data, tmp_path):
    (tmp_path / "zombie_walk.npz").write_bytes((data / "kimodo/soma30_zombie.npz").read_bytes())
    small_library.add(tmp_path / "zombie_walk.npz")
    clip = take("walk like a zombie", 150)
    assert (sources(clip), problems(clip)) == (["zombie_walk"], [])
    assert "zombie_walk" not in sources(take("walk", 150))


def test_a_long_walk_keeps_its_direction():
    clip = take("walk", 1200)
    assert abs(heading(clip, -1) - heading(clip, 0)) < 20
    assert abs(clip.root_positions[-1, 0]) < 0.1 * clip.root_positions[-1, 2]


def test_a_gesture_is_made_once_but_an_activity_fills_the_time():
    assert len(runs(joint(take("bow", 400), "Head")[:, 1] < 1.45)) == 1
    assert np.ptp(joint(take("dance", 400), "LeftHand")[-30:], axis=0).max() > 0.1


def test_what_is_lacking_is_said_and_nothing_else_is_played_for_it(small_library, text_model):
    clip = take("walk, then open a door")
    assert problems(clip) == ["clause_lacking"]
    assert all(name.startswith("Male1_") for name in sources(clip))
    with pytest.raises(AnimaticaError, match="the nearest is 'Dance_Loop'"):
        take("dnace", 60)
    (small_library.folder / "text-model").symlink_to(text_model, target_is_directory=True)
    with pytest.raises(AnimaticaError, match=r"nothing for 'open a door'; the nearest is '\w+'"):
        take("open a door", 60)


@pytest.mark.parametrize(
    ("prompt", "frames", "code"),
    [
        ("walk like a zombie", 60, "words_unmatched"),
        ("walk to the door", 60, "words_unmatched"),
        (SENTENCE, 60, "take_too_short"),
        ("run half a metre, then stop", 200, "distance_missed"),
        ("walk, turn left 20 degrees", 200, "angle_missed"),
        ("sit down for 5 seconds", 90, "take_too_short"),
        ("wave for 1 second", 200, "duration_missed"),
        ("walk at 3 m/s", 60, "speed_missed"),
        ("walk twice", 60, "words_unmatched"),
        ("lie on your back", 300, "words_unmatched"),
    ],
)
def test_what_is_not_met_has_a_note(prompt, frames, code):
    assert problems(take(prompt, frames)) == [code]


def test_the_frames_that_a_short_take_asks_for_are_enough():
    (note,) = notes(take(SENTENCE, 60), "take_too_short")
    assert problems(take(SENTENCE, note.figures["frames_needed"])) == []


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("wave [Nobody]", "has no clip 'Nobody'"),
        ("the", "names no action"),
        ("walk 999999999 metres", "over the limit"),
        ("bow 9999 times", "at most 400 actions"),
    ],
)
def test_a_bad_prompt_is_refused(prompt, message):
    with pytest.raises(AnimaticaError, match=message):
        take(prompt, 60)


def test_a_pick_overrules_the_match():
    assert sources(take("walk [Male1_B15_WalkTurnAround]", 90)) == ["Male1_B15_WalkTurnAround"]
    picked = take("open a door [Greeting]")
    assert (sources(picked)[0], problems(picked)) == ("Greeting", [])


def test_a_seed_repeats_and_samples_differ():
    shot = Shot("soma30").text("walk, then wave", 400)
    first, *others = animatica.generate(shot, seed=5, samples=3)
    assert max_joint_distance(first, animatica.generate(shot, seed=5)[0]) == 0
    differences = [max_joint_distance(first, other) for other in others]
    assert min(differences) > 0.01
    assert max(differences) > 0.2


def test_a_path_a_pin_a_key_pose_and_a_loop():
    angles = np.arange(240) / 110
    arc = 4 * np.stack([1 - np.cos(angles), 0 * angles, np.sin(angles)], axis=1)
    (clip,) = animatica.generate(Shot("soma30").text("walk", 240).path(range(240), arc), seed=1)
    assert np.abs(clip.root_positions - arc)[:, ::2].max() < 0.05

    pose = take("bow")[55:56]
    shot = Shot("soma30").text("walk, then wave", 300).start((0, 0, 0))
    shot = shot.pin("leftHand", [230], (1, 1.1, 4)).key_pose(299, pose, placed=False)
    (clip,) = animatica.generate(shot, seed=1)
    assert problems(clip) == []
    assert joint(clip, "LeftHand")[230] == pytest.approx((1, 1.1, 4), abs=0.01)
    assert joint(clip, "Head")[-1, 1] < 1.45
    assert speeds(clip)[190:250].max() < 0.3  # it has arrived, and does not slide while it waves

    cycle = take("run", 60, loop=True)
    poses = cycle.positions()[[0, -1]] - cycle.root_positions[[0, -1], None]
    assert poses[0] == pytest.approx(poses[1], abs=1e-3)


def test_segments_keep_their_times_and_lead_into_references():
    walk = animatica.retarget(example_walk(), "soma30")
    shot = (
        Shot().reference(walk, 60).text("sit down", 180).text("stand up", 120).reference(walk, 60)
    )
    (clip,) = animatica.generate(shot, seed=1)
    assert problems(clip) == []
    (seated,) = runs(clip.root_positions[:, 1] < 0.72)
    assert 90 < seated[0] < 200 < 235 < seated[1] < 275
    assert "Male1_B2_WalkToStand" in sources(clip)

    (late,) = animatica.generate(Shot("soma30").text("bow", 30).text("walk", 200), seed=1)
    assert problems(late) == ["segment_overruns"]


def test_any_rig_rate_and_floor(data):
    knight = animatica.read(data / "characters/kaykit_knight.glb")
    frames = animatica.Library().frames_for("walk 2 metres", 24, rig=knight)
    shot = Shot(knight, fps=24, floor=2).text("walk 2 metres", frames).start((1, 0, 1), np.pi / 2)
    (clip,) = animatica.generate(shot, seed=1)
    assert (clip.skeleton.names, clip.fps, len(clip)) == (knight.skeleton.names, 24, frames)
    assert clip.root_positions[-1, ::2] == pytest.approx((3, 1), abs=0.4)
    assert clip.positions()[:, 1:, 1].min() == pytest.approx(2, abs=0.1)
    with pytest.raises(AnimaticaError, match="for humanoids"):
        animatica.generate(Shot(animatica.read(data / "characters/fox.glb")).text("walk", 30))


def test_a_damaged_library_fails_only_text(small_library):
    (small_library.folder / "index.sqlite").write_text("no database, but long enough for a header")
    assert len(animatica.generate(example_walk(), duration_frames=30, seed=1)[0]) == 30
    with pytest.raises(AnimaticaError, match="cannot use the library"):
        take("walk", 30)


def test_a_prompt_beside_a_reference_still_leaves_the_reference_alone():
    plain, prompted = (animatica.generate(example_walk(), seed=1, prompt=p)[0] for p in ("", "bow"))
    assert max_joint_distance(plain, prompted) == 0
    assert problems(prompted) == ["prompt_unused"]


@pytest.mark.extras
def test_the_server_offers_text_and_makes_the_same_take():
    import requests

    shot = Shot("soma30").text(SENTENCE, 240)
    with processes.serving() as url:
        (model,) = requests.get(f"{url}/capabilities", timeout=30).json()["models"]
        (served,) = animatica.generate(shot, seed=3, server=url)
    (here,) = animatica.generate(shot, seed=3)
    assert "text" in model["supported_segments"]
    assert max_joint_distance(here, served) < 1e-3
    assert sources(served) == sources(here)
