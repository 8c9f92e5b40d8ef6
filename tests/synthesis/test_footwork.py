"""Starts, stops, turns and side steps, judged by the joints' own heights and speeds."""

import numpy as np
import pytest

from animatica import Shot, read, write
from animatica.motion import quat

from ..support import takes
from ..support.directed import (
    IDLE,
    WALK,
    facing,
    held_feet,
    joint,
    longest_glide,
    misses,
    shot_of,
    take_of,
)

THERE_AND_BACK = [0, 100, 170, 280], [(0, 0, 0), (0, 0, 3), (0, 0, 3), (0, 0, 0)]


def assert_at(take, frame, place, heading):
    assert np.linalg.norm((take.root_positions[frame] - place)[::2]) < 0.05
    assert abs(np.angle(np.exp(1j * (facing(take)[frame] - heading)), deg=True)) < 10


def sources(take):
    return [note.split("'")[1] for note in take.notes if note.code == "source_clip"]


@pytest.mark.parametrize(
    ("place", "heading"),
    [
        ((0, 0, 0), np.pi),
        ((0, 0, 0), -1.2),
        ((0.6, 0, 0), 0),
        ((-0.3, 0, -0.4), 0.5),
        ((2, 0, 1), 0),
    ],
)
def test_an_idle_steps_round_and_aside_with_a_foot_always_held(place, heading):
    take = take_of(shot_of((IDLE, 180)).path([0, 160], [(0, 0, 0), place], [0, heading]))
    assert_at(take, 160, place, heading)
    assert (longest_glide(take), misses(take)) == (0, [])
    left, right = joint(take, "leftToes"), joint(take, "rightToes")
    assert min(np.ptp(left[:, 1]), np.ptp(right[:, 1])) > 0.03
    assert np.linalg.norm(left - right, axis=1).min() > 0.07
    for side in ("left", "right"):  # the feet have turned with the body
        x, _, z = (joint(take, f"{side}Toes") - joint(take, f"{side}Foot"))[-1]
        assert np.cos(np.arctan2(x, z) - heading) > 0.95


def test_the_weight_is_over_the_supporting_foot():
    take = take_of(shot_of((IDLE, 90)).mark((0, 0, 0), np.pi, 70))
    held, hips = held_feet(take), take.root_positions[1:]
    for leg, side in enumerate(("left", "right")):
        alone = held[:, leg] & ~held[:, 1 - leg]
        towards = joint(take, f"{side}Foot")[1:][alone][:, ::2]
        shifts = (hips[alone][:, ::2] * towards).sum(axis=1) / np.linalg.norm(towards, axis=1)
        assert shifts.mean() > 0.01


@pytest.mark.parametrize("headings", [[0, 0, np.pi, np.pi], None], ids=["marks", "places"])
def test_a_walk_stops_turns_and_starts_again(headings):
    take = take_of(shot_of((WALK, 281)).path(*THERE_AND_BACK, headings))
    assert_at(take, 100, (0, 0, 3), 0 if headings else facing(take)[100])
    assert_at(take, 280, (0, 0, 0), np.pi)
    assert (longest_glide(take) <= 0.07, misses(take)) == (True, [])


def test_a_walk_that_must_wait_stands_with_its_own_arms():
    raised = WALK.rotations.copy()
    raised[:, WALK.skeleton.index("LeftUpperArm")] = quat.about([0, 0, 1], 0.8)
    take = take_of(shot_of((WALK.replace(rotations=raised), 200)).mark((0, 0, 2), 0, 199))
    assert held_feet(take)[110:].all()
    assert (joint(take, "leftHand") - joint(take, "leftUpperArm"))[110:, 1].min() > 0.2


def test_starts_stops_and_side_steps_come_from_the_library(small_library):
    shot = shot_of((IDLE, 30), (WALK, 30), (IDLE, 30))
    shot = shot.mark((0, 0, 6), 0, segment=1).mark((0.7, 0, 6), 0, segment=2).fit_lengths()
    take = take_of(shot)
    start, stop, side_step = sources(take)
    assert start in (
        "Male1_B1_StandToWalk",
        "Male1_B9_WalkToTurnLeft90",
        "Male1_B15_WalkTurnAround",
    )
    assert (stop, side_step) == ("Male1_B2_WalkToStand", "Male1_B22_SideStepLeft")
    assert any(note.code == "credit" for note in take.notes)
    assert_at(take, shot.frames - 1, (0.7, 0, 6), 0)
    assert longest_glide(take) <= 0.1


def test_the_library_changes_only_the_lower_body(small_library, monkeypatch, tmp_path):
    shot = shot_of((IDLE, 30), (WALK, 150)).mark((0, 0, 5)).fit_lengths()
    recorded = take_of(shot)
    monkeypatch.setenv("ANIMATICA_LIBRARY", str(tmp_path / "none"))
    planned = take_of(shot)
    turns = quat.angle(quat.mul(recorded.world()[1], quat.inv(planned.world()[1]))).max(axis=0)
    index = WALK.skeleton.index
    assert turns[[index("Chest"), index("Head"), index("LeftHand")]].max() < 0.02
    assert (turns[index("LeftLowerLeg")] > 0.15, sources(planned)) == (True, [])


def test_a_recorded_pivot_is_used_for_a_like_turn(small_library, tmp_path):
    write(take_of(shot_of((IDLE, 120)).mark((0, 0, 0), 1.6, 75)), tmp_path / "turn left.bvh")
    small_library.add(tmp_path / "turn left.bvh")
    take = take_of(shot_of((IDLE, 120)).mark((0, 0, 0), -1.5, 90))
    assert sources(take) == ["turn left"]
    assert_at(take, 90, (0, 0, 0), -1.5)
    assert longest_glide(take) <= 0.07


def test_a_run_on_the_spot_does_not_slide_along_a_path(data):
    jog = read(data / "characters/quaternius/animation_library.gltf", action="Jog_Fwd_Loop")
    shot = Shot().reference(jog, 96).path([0, 48, 95], [(0, 0, 0), (2, 0, 9), (8, 0, 16)])
    assert takes.foot_slide(take_of(shot)) < 0.02


def test_a_body_walks_up_sits_down_and_stays_seated(data):
    file = data / "characters/quaternius/animation_library.gltf"
    walk, down, seated = (
        read(file, action=n) for n in ("Walk_Loop", "Sitting_Enter", "Sitting_Idle_Loop")
    )
    shot = (
        Shot().reference(walk).reference(down).reference(seated).mark((1, 0, 3), 2.5).fit_lengths()
    )
    take, sitting = take_of(shot), shot.frames_of(2)[5:]
    assert take.root_positions[sitting, 1] == pytest.approx(seated.root_positions[0, 1], abs=0.03)
    assert (held_feet(take)[sitting[0] :].all(), misses(take)) == (True, [])
    assert longest_glide(take) <= 0.1


@pytest.mark.parametrize("first", ["text", "reference"])
def test_a_sentence_that_stands_stays_on_the_mark_before_it(small_library, first):
    shot = shot_of().text("walk", 100) if first == "text" else shot_of((WALK, 100))
    take = take_of(shot.text("stand still", 90).mark((2, 0, 2), 1.5, segment=0))
    assert np.linalg.norm(take.root_positions[100:, ::2] - (2, 2), axis=1).max() < 0.12


def test_less_than_a_stride_does_not_sink_the_hips():
    take = take_of(shot_of((WALK[:14], 120)).mark((0, 0, 4)))
    assert take.root_positions[:, 1].min() > WALK.root_positions[:, 1].min() - 0.2
    assert "feet_shuffle" in [note.code for note in take.notes]
