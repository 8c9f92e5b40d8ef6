"""Sentences are read by rule: order, sides, counts, durations, distances and speed."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from animatica.library.text.clauses import read_clauses, with_pick
from animatica.library.text.words import stem


def summary(sentence):
    """Each clause as its move, its side, and any words that are left to match."""
    parts = (
        [str(each.state or each.move.name), each.side, *each.words]
        for each in read_clauses(sentence)
    )
    return " | ".join(" ".join(filter(None, part)) for part in parts)


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Run forward, then stop and sit down.", "run | stand | sit"),
        ("walk to stand", "walk | stand"),
        ("stand to walk", "stand | walk"),
        ("sit down after running", "run | sit"),
        ("after running, sit down", "run | sit"),
        ("before sitting down, wave", "wave | sit"),
        ("wave before sitting", "wave | sit"),
        ("stand up from a crouch", "crouch | stand"),
        ("run, then stop running", "run | stand"),
        ("stop walking backwards", "walk backward | stand"),
        ("He turns to his left and jogs off", "turn left | run"),
        ("turn left, then right", "turn left | turn right"),
        ("walk to the right", "turn right | walk"),
        ("walk forward, then backward", "walk | walk backward"),
        ("turn around and walk back", "turn | walk"),
        ("take two steps to the left", "side step left"),
        ("kick with the right leg", "kick right"),
        ("jump up and down and land", "jump"),
        ("do three jumping jacks", "jack"),
        ("bend down and pick up a box and a cup", "pick box cup"),
        ("climb 3 steps", "action climb"),
        ("walk and open a door", "walk | action open door"),
        ("walk without turning", "walk"),
        ("speed up into a run", "run"),
        ("sit down. Before waving, jump", "sit | jump | wave"),
        ("wave after you walk and run", "walk | run | wave"),
        ("the tall old man walks", "walk tall old"),
        ("turn counter-clockwise", "turn left"),
        ("walk instead of running", "walk"),
        ("wave, then do it again", "wave | wave"),
        ("walk 3 metres, then 2 metres", "walk | walk"),
        ("take a left, and last of all carry on jogging", "turn left | run"),
        ("", ""),
    ],
)
def test_moves_come_in_the_order_of_events(sentence, expected):
    assert summary(sentence) == expected


@pytest.mark.parametrize(
    ("sentence", "name", "value"),
    [
        ("jump twice", "count", 2),
        ("throw three punches", "count", 3),
        ("bow 4 times", "count", 4),
        ("walk for 2.5 seconds", "seconds", 2.5),
        ("for half a minute, run", "seconds", 30),
        ("wait two and a half seconds", "seconds", 2.5),
        ("run 10m", "metres", 10),
        ("walk ten feet", "metres", 3.048),
        ("take a couple of steps forward", "steps", 2),
        ("turn left 45", "angle", 45),
        ("make a 60-degree right turn", "angle", 60),
        ("walk, slowly", "pace", 0.7),
        ("turn left forty five degrees", "angle", 45),
        ("walk 1,5 metres", "metres", 1.5),
        ("walk .5 metres", "metres", 0.5),
        ("walk 1/2 metre", "metres", 0.5),
        ("run 1,000 m", "metres", 1000),
        ("wait 1 minute 10 seconds", "seconds", 70),
        ("walk at 2 m/s", "speed", 2),
        ("hop on one foot", "metres", None),
    ],
)
def test_quantities(sentence, name, value):
    (clause,) = read_clauses(sentence)
    assert getattr(clause.quantities, name) == pytest.approx(value)


def test_what_no_clip_can_answer_is_kept_for_a_note():
    (clause,) = read_clauses("walk to the box, and don't jump")
    assert (clause.words, clause.ignored) == ((), ("box", "don't jump"))


def test_a_pick_goes_after_its_clause_and_can_be_changed_or_removed():
    sentence = "wave twice, then walk"
    picked = with_pick(sentence, read_clauses(sentence)[0], "Hello, and then some")
    assert picked == "wave twice [Hello, and then some], then walk"
    first, second = read_clauses(picked)
    assert (first.pick, first.quantities.count, second.pick) == ("Hello, and then some", 2, "")
    assert with_pick(picked, first, "Hi") == "wave twice [Hi], then walk"
    assert with_pick(picked, first, "") == sentence


def test_inflections_share_a_stem_but_boxing_is_no_box():
    for words in (
        "run runs running ran",
        "wave waves waving waved",
        "lie lies lying",
        "skip skipped",
    ):
        assert len(set(map(stem, words.split()))) == 1, words
    assert stem("boxing") != stem("box")


_WORDS = "walk left 3 a half steps to from stop running , and after before [x] ] not ² 歩 İ . back"


@given(st.lists(st.sampled_from(_WORDS.split()) | st.text(max_size=4), max_size=12))
def test_any_text_is_read_and_each_clause_ends_within_it(words):
    sentence = " ".join(words)
    assert all(0 <= clause.end <= len(sentence) for clause in read_clauses(sentence))
