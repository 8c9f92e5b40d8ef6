"""Lifting the synthetic landmarks of known motion, and comparing the result with them."""

from dataclasses import replace

import numpy as np
import pytest

from animatica import AnimaticaError, Clip, check, retarget
from animatica.body.standard.figure import FIGURE, LIMB_JOINTS
from animatica.motion import quat, space
from animatica.motion.arrays import smoothstep
from animatica.synthesis import example_walk
from animatica.video import comparison
from animatica.video import landmarks as lm
from animatica.video.beats import FEET, Beats, phases_from_labels
from animatica.video.staging import Staged

from ..support.synthetic_landmarks import landmarks_of, lift_people, stance_speed

ANKLES = LIMB_JOINTS[10:]
UP, ARM, HAND = (0, 1, 0), FIGURE.index("LeftUpperArm"), FIGURE.index("LeftHand")


def moved(clip, x=0.0, y=0.0):
    """The clip with its root shifted by `x` and `y` metres, each a number or one a frame."""
    return clip.replace(
        root_positions=clip.root_positions + np.outer(x, (1, 0, 0)) + np.outer(y, UP)
    )


def standing(frames):
    return Clip(FIGURE, quat.identity(frames, len(FIGURE)), [FIGURE.offsets[0]] * frames, 30)


def notes_for(landmarks):
    """The notes of a capture of those landmarks, by their codes."""
    return {note.code: note for note in lift_people(landmarks).clip.notes}


def on_own_figure(performance):
    return Staged.of(performance, performance.clip)


WALK = moved(space.turned(example_walk(seconds=3), quat.about(UP, 1.2)), -1.5)


@pytest.mark.parametrize("pitch", [-5, 25])
def test_a_walk_comes_back_upright_on_planted_feet(pitch):
    result = lift_people(landmarks_of(WALK, pitch))
    found, known = (
        c.positions(LIMB_JOINTS) - c.root_positions[:, None] for c in (result.clip, WALK)
    )
    assert np.linalg.norm(found - known, axis=-1).mean() < 0.05
    found, known = (c.root_positions[-1] - c.root_positions[0] for c in (result.clip, WALK))
    assert np.linalg.norm(found - known) < 0.1 * np.linalg.norm(known)
    assert np.abs(result.clip.root_positions[:, 1] - WALK.root_positions[:, 1]).mean() < 0.03
    assert stance_speed(result.clip.positions(ANKLES), WALK.positions(ANKLES), 30) < 0.01
    assert (
        {"left", "right"}
        <= {feet for *_, feet in result.beats.support}
        <= {"left", "right", "both", "loose"}
    )
    assert not check(result.clip)


def test_swapped_legs_and_stray_landmarks_are_corrected():
    person = landmarks_of(WALK)
    for part in (person.pixels, person.positions):
        part[22:26, lm.LEGS] = part[22:26, lm.MIRRORED[lm.LEGS]]
    person.pixels[60, lm.WRISTS] += 150
    clean = lift_people(landmarks_of(WALK)).clip.positions()
    assert np.abs(lift_people(person).clip.positions() - clean).max() < 0.06


def test_a_hold_does_not_tremble_and_a_strike_keeps_its_speed():
    rotations = quat.identity(90, len(FIGURE))
    rotations[:, ARM] = quat.about((0, 0, 1), -1.4 + 2 * smoothstep((np.arange(90) - 62) / 9))
    truth = standing(90).replace(rotations=rotations)
    result = lift_people(landmarks_of(truth))
    found, known = (
        np.linalg.norm(np.diff(clip.positions(HAND), axis=0), axis=1) * 30
        for clip in (result.clip, truth)
    )
    assert found[:55].mean() < 0.06  # the landmark itself shakes at 0.3 m/s, and more in depth
    assert found.max() == pytest.approx(known.max(), rel=0.12)
    assert [limb for start, stop, limb in result.beats.strikes if start < 66 < stop] == ["leftHand"]
    assert result.beats.rests[0][1] > 50


@pytest.mark.parametrize("drop", [0.0, 1.0])
def test_a_jump_is_an_arc_and_may_end_on_another_level(drop):
    seconds = np.clip(np.arange(70) - 25, 0, 21) / 30
    heights = drop * (1 - seconds / 0.7) + 9.81 / 2 * seconds * (0.7 - seconds)
    result = lift_people(landmarks_of(moved(standing(70), 0, heights)))
    ((start, stop, _),) = (phase for phase in result.beats.support if phase[2] == "none")
    assert (start, stop) == pytest.approx((26, 46), abs=2)
    assert np.abs(result.clip.root_positions[:, 1] - FIGURE.offsets[0, 1] - heights).max() < 0.12


def test_a_drop_from_a_roof_outlasts_retargeting():
    seconds = np.clip(np.arange(130) - 105, 0, 19) / 30
    heights = np.maximum(1.9 - 9.81 / 2 * seconds**2, 0)
    result = lift_people(landmarks_of(moved(standing(130), 0, heights))).clip
    for clip in (result, retarget(result, "soma30")):
        hips = clip.root_positions[:, 1]
        assert hips[0] - hips[-1] == pytest.approx(1.9, rel=0.15)
        assert hips.min() > 0.85
    cut = lift_people(landmarks_of(moved(standing(130), 0, heights)[:122])).clip.root_positions[
        :, 1
    ]
    assert cut[0] - cut[-1] > 1


@pytest.mark.slow
def test_footage_that_is_tiny_or_on_its_side_is_noted():
    person = landmarks_of(WALK)
    assert "person_too_small" in notes_for(replace(person, pixels=person.pixels / 8 + 300))
    assert "person_never_upright" in notes_for(replace(person, pixels=person.pixels[..., ::-1]))


def test_what_was_not_seen_is_noted():
    person = landmarks_of(WALK)
    person.detected[30:50], person.visibility[:, lm.WRISTS[0]] = False, 0
    person.pixels[:, lm.WRISTS[0]] = person.pixels[:, lm.ELBOWS[0]]
    person.positions[:, lm.WRISTS[0]] = person.positions[:, lm.ELBOWS[0]]
    notes = notes_for(person)
    assert "Lost on frames 30 to 49" in notes["person_lost"]
    assert notes["person_lost"].frames == ((30, 50),)
    assert "left hand is hardly ever seen" in notes["part_hidden"]
    assert notes["part_hidden"].joints == ("LeftHand",)
    low = replace(person, pixels=landmarks_of(WALK).pixels + np.array([0, 250]))
    assert any(
        "left foot is cut off by the picture" in note for note in lift_people(low).clip.notes
    )


def test_edited_beats_hold_feet_close_fists_and_blend_to_rest():
    beats = Beats(((0, 90, "both"),), (), ((80, 90, "rest"),), ((10, 20, "left"),))
    rotations = quat.identity(90, len(FIGURE))
    rotations[:, ARM] = quat.about((0, 0, 1), -1.0)
    swaying = moved(standing(90), 0.1 * np.sin(np.arange(90) / 9)).replace(rotations=rotations)
    clip = retarget(lift_people(landmarks_of(swaying), beats=beats).clip, "soma77")
    at = {name: clip.positions(clip.skeleton.index(name)) for name in clip.skeleton.names}
    assert np.ptp(at["LeftToeBase"], axis=0).max() < 0.01
    assert at["LeftHand"][-1, 1] - at["LeftHand"][0, 1] > 0.35
    left, right = (
        np.linalg.norm(at[f"{side}HandMiddleEnd"] - at[f"{side}Hand"], axis=1)
        for side in ("Left", "Right")
    )
    assert left[15] < 0.65 * min(left[40], right[15])


def test_two_people_share_an_origin_and_an_intrusion_is_found():
    walk = space.turned(example_walk(seconds=2), quat.about(UP, -np.pi / 2))
    ending_at_the_origin = walk.root_positions - walk.root_positions[-1] * (1, 0, 1)
    left = moved(standing(60), -1.0)
    right = moved(walk.replace(root_positions=ending_at_the_origin), -0.3)
    people = landmarks_of(right), landmarks_of(left)
    a, b = lift_people(*people, who="both")
    assert np.array_equal(lift_people(*people, who="right")[0].clip.positions(), b.clip.positions())
    apart = (right.root_positions - left.root_positions)[0, 0]
    assert (b.clip.root_positions - a.clip.root_positions)[0, 0] == pytest.approx(apart, abs=0.1)
    figures, windows = comparison.compare_pair(on_own_figure(a), on_own_figure(b))
    assert figures["least_separation"] == pytest.approx(0.7, abs=0.15)
    assert [w.start > 40 for w in windows if w.measure == "intrusion"] == [True]
    with pytest.raises(AnimaticaError, match="only one person"):
        lift_people(people[0], who="left")


def test_a_second_person_on_another_level_or_far_behind_is_noted():
    def codes(*place):
        other = standing(20).replace(root_positions=standing(20).root_positions + place)
        pair = lift_people(landmarks_of(standing(20)), landmarks_of(other), who="both")
        return {note.code for note in pair[1].clip.notes}

    assert not codes(1.5, 0, 0)
    assert "floors_differ" in codes(1.5, 0.8, 0)
    assert "person_in_background" in codes(3, 0, -9)


def test_a_departure_is_found_on_its_frames():
    result = lift_people(landmarks_of(standing(60), noise=0.3))
    assert not comparison.departures(on_own_figure(result))
    rotations = result.clip.rotations.copy()
    rotations[20:30, ARM], rotations[40:50, 4] = quat.about((0, 0, 1), 0.8), quat.about(UP, 0.8)
    found = comparison.departures(Staged.of(result, result.clip.replace(rotations=rotations)))
    assert {(w.measure, round(w.start, -1), round(w.end, -1)) for w in found} == {
        ("pixels", 20, 30),
        ("hand height", 20, 30),
        ("hand distance", 20, 30),
        ("gaze", 40, 50),
    }


def test_a_hand_inside_the_torso_is_found_on_its_frames():
    result = lift_people(landmarks_of(standing(60), noise=0.3))
    rotations = result.clip.rotations.copy()
    rotations[20:30, ARM] = quat.about((0, 0, 1), -1.5)
    rotations[20:30, FIGURE.index("LeftLowerArm")] = quat.about((0, 0, 1), -1.2)
    found = comparison.departures(Staged.of(result, result.clip.replace(rotations=rotations)))
    (inside,) = (window for window in found if window.measure == "limb in torso")
    assert (inside.start, inside.end, inside.size > 0.05) == (20, 29, True)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_any_landmarks_and_any_beats_give_a_clip(seed):
    rng, frames = np.random.default_rng(seed), (2, 3, 7, 25)[seed % 4]
    person = landmarks_of(WALK[:frames], noise=(0, 1, 60)[seed % 3])
    if seed > 8:
        person.pixels[:], person.positions[:] = 100, 0
    support = phases_from_labels(rng.choice(FEET, frames).tolist())
    result = lift_people(person, beats=Beats(support) if seed % 5 else None)
    assert len(result.clip) == frames
    assert all(window.end < frames for window in comparison.departures(on_own_figure(result)))
