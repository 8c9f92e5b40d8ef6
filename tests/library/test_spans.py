"""What is measured of real clips, against what their publishers say that they show."""

import pytest

from animatica.library.catalog import open_catalog
from animatica.library.store import Store


def spans(name, kind):
    return [span for span in open_catalog(Store()).required(name).record.spans if span.kind == kind]


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("Male1_B1_StandToWalk", ["stand > walk"]),
        ("Male1_C02_RunToStand", ["run > stand"]),
        ("Male1_C05_WalkToRun", ["walk > run"]),
        ("Male1_A7_Crouch", ["stand > crouch", "crouch > stand"]),
        ("Male1_A8_CrouchToLie", ["crouch > lie"]),
        ("Sitting_Exit", ["sit > stand"]),
        ("Male1_B3_Walk", []),
    ],
)
def test_starts_stops_and_postures(small_library, name, changes):
    assert [f"{span.before} > {span.after}" for span in spans(name, "change")] == changes


def test_turns_sides_and_speeds(small_library):
    (turn,), (about,) = (
        spans("Male1_B9_WalkToTurnLeft90", "turn"),
        spans("Male1_B15_WalkTurnAround", "turn"),
    )
    assert (turn.turn, abs(about.turn)) == pytest.approx((90, 180), abs=12)
    assert (turn.side, turn.mirrored().side) == ("left", "right")
    assert [span.side for span in spans("Male1_B22_SideStepLeft", "step")] == ["left"]
    assert [span.side for span in spans("Punch_Jab", "punch")] == ["left"]
    assert [span.side for span in spans("Greeting", "wave")] == ["right"]

    (match,) = small_library.search("Male1_C03_Run", limit=1)
    root = small_library.motion(match).root_positions
    speed = ((root[-1] - root[0]) ** 2).sum() ** 0.5 / match.seconds
    assert spans("Male1_C03_Run", "steady")[0].speed == pytest.approx(speed, rel=0.1)
