"""The blocking of marks, paths and obstacles, before any motion is made."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from animatica import AnimaticaError
from animatica.solve.root_motion import in_place
from animatica.synthesis.blocking.meshes import convex_parts

from ..support.directed import IDLE, QUICK_WALK, WALK, box, misses, shot_of, take_of

PACE = 1.13  # m/s, of the example walk


def speeds(plan):
    return np.linalg.norm(np.diff(plan.positions, axis=0), axis=1) * 30


def outside(points, low, high):
    """How far points are from a box, seen from above."""
    gaps = np.maximum(np.maximum(np.subtract(low, points), np.subtract(points, high)), 0)
    return np.linalg.norm(gaps[:, ::2], axis=1)


@pytest.mark.parametrize("walk", [WALK, in_place(WALK[:67])], ids=["travelling", "on the spot"])
def test_along_a_path_each_segment_has_its_own_pace_and_an_idle_stands(walk):
    shot = shot_of((walk, 90), (IDLE, 40), (QUICK_WALK, 60)).follow([(0, 0, 0), (0, 0, 12)])
    assert misses(shot.blocking()) == ["mark_missed"]
    fitted = shot.fit_lengths()
    plan, pace = fitted.blocking(), speeds(fitted.blocking())
    assert [len(fitted.frames_of(number)) for number in (0, 1)] == [90, 40]
    assert (pace[30], pace[90:129].max(), pace[-30]) == pytest.approx(
        (PACE, 0, 1.5 * PACE), abs=0.08
    )
    assert (plan.positions[-1], plan.notes) == (pytest.approx((0, 0, 12), abs=0.01), ())
    assert np.abs(np.diff(pace)).max() * 30 < 3.5


@pytest.mark.parametrize(("frame", "pace"), [(85, 1.25 * PACE), (140, 0.76 * PACE), (280, PACE)])
def test_a_timed_mark_is_met_by_hurrying_by_strolling_or_by_waiting(frame, pace):
    plan = shot_of((WALK, 300)).mark((0, 0, 4), 0, frame).mark((0, 0, 8)).blocking()
    assert plan.positions[frame] == pytest.approx((0, 0, 4), abs=0.03)
    assert (speeds(plan)[40], plan.arrivals[0]) == (pytest.approx(pace, abs=0.06), frame)


def test_what_cannot_be_met_is_known_with_its_size():
    plan = shot_of((WALK, 61)).mark((0, 0, 9), frame=60, name="Door").blocking()
    (note,) = plan.notes
    assert (note.level, note.frames, plan.arrivals) == ("miss", ((60, 61),), (None,))
    assert note.figures["distance_m"] == pytest.approx(9 - 2 * 1.4 * PACE, abs=0.1)
    assert "short of 'Door'" in note
    assert misses(shot_of((IDLE, 12)).mark((0, 0, 0), 3, 11).blocking()) == ["mark_heading_missed"]


def test_a_reversal_stops_and_turns_and_a_gentle_corner_does_not():
    def slowest(second):
        shot = shot_of((WALK, 60)).mark((0, 0, 3)).mark(second).fit_lengths()
        return speeds(shot.blocking())[30:-30].min()

    assert slowest((0, 0, 0)) == 0
    assert slowest((2, 0, 5)) > 0.9 * PACE


def test_marks_are_shared_out_among_the_segments_that_travel():
    shot = shot_of((WALK, 150), (IDLE, 30), (WALK, 90))
    for place in ((0, 0, 3), (2, 0, 4), (5, 0, 4)):
        shot = shot.mark(place)
    fitted = shot.fit_lengths()
    assert fitted.blocking().arrivals[1:] == (fitted.frames_of(0)[-1], fitted.frames - 1)


def test_a_segment_follows_its_own_path():
    bend = [(np.sin(a) * 2, 0, 5 - 2 * np.cos(a)) for a in np.linspace(0, 2, 30)]
    shot = shot_of((WALK, 10), (QUICK_WALK, 10)).mark((0, 0, 3), segment=0).follow(bend, 1)
    plan = (fitted := shot.fit_lengths()).blocking()
    radii = np.linalg.norm(plan.positions[fitted.frames_of(1)] - (0, 0, 5), axis=1)
    assert np.abs(radii[10:] - 2).max() < 0.03
    assert plan.positions[-1] == pytest.approx(bend[-1], abs=0.01)


def test_fitting_moves_later_frames_with_their_segments():
    shot = shot_of((WALK, 30), (IDLE, 90)).mark((0, 0, 4), segment=0).mark((0, 0, 4), 1.5, 110)
    fitted = shot.fit_lengths()
    assert fitted.frames > 200
    assert fitted.blocking().arrivals[1] == fitted.frames - 10


@given(st.integers(0, 10_000))
def test_obstacles_are_walked_round(seed):
    rng = np.random.default_rng(seed)
    lows = [np.array([rng.uniform(-1.5, 0.3), 0, z]) for z in (1.5, 4.0, 6.5)]
    boxes = [(low, low + rng.uniform((0.3, 1, 0.2), (2.5, 1, 1.2))) for low in lows]
    shot = shot_of((WALK, 60))
    shot = shot.follow([(0, 0, 0), (0.3, 0, 5), (0, 0, 9)]) if seed % 2 else shot.mark((0, 0, 9))
    for corners in boxes:
        shot = shot.obstacle(box(*corners))
    plan = shot.fit_lengths().blocking()
    assert min(outside(plan.positions, *corners).min() for corners in boxes) > 0.28
    assert (plan.positions[-1], plan.notes) == (pytest.approx((0, 0, 9), abs=0.01), ())


def test_a_mark_inside_an_obstacle_is_a_miss():
    shot = shot_of((WALK, 120)).obstacle(box((-1, 0, 2), (1, 1, 4)), "Desk").mark((0, 0, 3))
    assert "goes through 'Desk'" in shot.blocking().notes[0]


def test_a_room_in_one_mesh_is_left_by_its_door():
    def wall(a, b, bottom=0.0):
        corners = [(x, y, z) for x, z in (a, b) for y in (bottom, 2.6)]
        return [corners[:3], corners[1:]]

    outline = [(2, 1), (2, 3), (-2, 3), (-2, -2), (2, -2), (2, 0)]  # the door is at x = 2
    walls = [each for pair in pairwise(outline) for each in wall(*pair)]
    shot = shot_of((WALK, 60)).mark((0, 0, 5))
    for points in convex_parts(np.array(walls + wall((2, 0), (2, 1), 2.1), float), 0.1, 1.9):
        shot = shot.obstacle(points)
    plan = shot.fit_lengths().blocking()
    crossing = plan.positions[np.argmax(plan.positions[:, 0] > 2)]
    assert (crossing[2], plan.notes) == (pytest.approx(0.5, abs=0.2), ())


@given(st.integers(0, 10_000))
def test_any_directions_give_a_smooth_plan_that_is_met_or_says_so(seed):
    rng = np.random.default_rng(seed)
    clips = [(WALK, IDLE, QUICK_WALK)[n] for n in rng.integers(3, size=rng.integers(1, 5))]
    shot, places = shot_of(*((clip, int(rng.integers(1, 150))) for clip in clips)), []
    for _ in range(rng.integers(0, 5)):
        places.append(rng.normal(0, rng.choice([0, 0.3, 3]), 3) * (1, 0, 1))
        when = [
            {},
            {"frame": rng.integers(shot.frames)},
            {"segment": int(rng.integers(len(clips)))},
        ]
        shot = shot.mark(places[-1], rng.choice([None, rng.normal(0, 2)]), **rng.choice(when))
    if seed % 3 == 0 or not places:
        shot = shot.follow(rng.normal(0, 2, (rng.integers(2, 5), 3)))
    for directed in (shot, shot.fit_lengths()):
        plan = directed.blocking()
        assert speeds(plan).max(initial=0) < 1.45 * 1.5 * PACE
        assert np.abs(np.diff(plan.headings)).max(initial=0) * 30 < 8
        for place, frame in zip(places, plan.arrivals, strict=True):
            assert (
                misses(plan)
                if frame is None
                else np.linalg.norm(plan.positions[frame] - place) < 0.05
            )


@pytest.mark.parametrize(
    ("direct", "message"),
    [
        (lambda shot: shot.mark((0, 1)), "a mark's place must be 3 numbers"),
        (lambda shot: shot.mark((0, 0, 1), frame=3, segment=0), "not both"),
        (lambda shot: shot.mark((0, 0, 1), segment=4), "the segment"),
        (lambda shot: shot.mark((0, 0, 1), frame=60), "on frame 60"),
        (lambda shot: shot.follow([(0, 0, 0)]), "two points"),
        (lambda shot: shot.grip("head", [1], (0, 1, 1)), "'leftHand' or 'rightHand'"),
        (lambda shot: shot.mark((0, 0, 1)).path([0, 9], np.eye(3)[:2]), "cannot be mixed"),
    ],
)
def test_bad_directions_are_refused_with_their_cause(direct, message):
    with pytest.raises(AnimaticaError, match=message):
        direct(shot_of((WALK, 60))).blocking()


def test_fitting_keeps_a_long_look_and_pin_inside_the_shot():
    shot = shot_of((WALK, 300)).mark((0, 0, 3)).look_at(range(50, 290), (1, 1.5, 9))
    fitted = shot.pin("leftHand", [280, 289], (0.2, 1, 3)).fit_lengths()
    assert (fitted.frames < 100, fitted.blocking().notes) == (True, ())


def test_a_mark_is_left_for_its_own_segment():
    shot = shot_of((WALK, 90), (IDLE, 60), (WALK, 90)).mark((0, 0, 3), segment=2)
    for plan in (shot.blocking(), shot.fit_lengths().blocking()):
        assert (plan.positions[100, 2], plan.arrivals[0] > 170) == (pytest.approx(1.5), True)


def test_a_mark_on_the_first_frame_is_the_start():
    plan = shot_of((WALK, 60)).mark((4, 0, 1), 2.0, frame=0).blocking()
    assert (*plan.positions[0], plan.headings[0], *plan.notes) == (4, 0, 1, 2)


@pytest.mark.parametrize(
    ("corners", "is_in_the_way"),
    [
        (box((-1, 0, 2), (0.5, 1, 2.5)), True),
        (box((-1, 3, 2), (0.5, 3.2, 2.5)), False),
        (box((9, 0, 2), (10, 1, 3)), False),
    ],
    ids=["ahead", "overhead", "far off"],
)
def test_obstacles_alone_change_a_take_only_if_they_are_in_its_way(corners, is_in_the_way):
    plain, round_it = (
        take_of(s) for s in (shot_of((WALK, 150)), shot_of((WALK, 150)).obstacle(corners))
    )
    assert np.array_equal(plain.root_positions, round_it.root_positions) != is_in_the_way
    assert not misses(round_it)


def test_a_doorway_in_a_straight_wall_is_gone_through():
    corners = [[(x, y, 2.0) for x in ends for y in (0, 2.6)] for ends in ((-6, 1), (2, 6))]
    shot = shot_of((WALK, 60)).mark((0, 0, 4))
    for points in convex_parts(np.array([t for c in corners for t in (c[:3], c[1:])]), 0.1, 1.9):
        shot = shot.obstacle(points)
    assert 1 < shot.fit_lengths().blocking().positions[:, 0].max() < 2


def test_on_a_ground_an_obstacle_counts_at_any_height():
    shot = shot_of((WALK, 150)).mark((0, 0, 5)).obstacle(box((-0.4, 2.2, 2), (0.4, 3, 2.8)))
    plan = shot.ground([(0, 0, 0), (0, 2.2, 2.4)]).blocking()
    assert np.abs(plan.positions[:, 0]).max() > 0.7


def test_fitting_leaves_time_for_a_matched_end_and_for_a_sentences_actions():
    ending = shot_of((WALK, 170)).mark((0, 0, 2)).key_pose(169, WALK[169:])
    assert ending.fit_lengths().frames == 170
    assert shot_of().text("walk, then wave", 200).mark((0, 0, 2)).fit_lengths().frames == 200
