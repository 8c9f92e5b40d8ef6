"""The verbs check, clean and preview."""

import json

import pytest

from animatica import read, write

from ..cleanup.test_defects import WALK
from ..cleanup.test_plans import POPPED
from ..support.clips import max_joint_distance


@pytest.fixture
def popped(command):
    write(POPPED, "popped.json")
    return "popped.json"


def test_check_lists_defects_and_exits_with_3_if_there_are_any(command, popped):
    assert (command("check", "walk.json").code, command("check", "none.bvh").code) == (0, 1)
    done = command("check", popped, "--json")
    (defect,) = json.loads(done.out)["defects"]
    assert done.code == 3
    assert (
        defect.items()
        >= {"kind": "pop", "joints": ["LeftUpperArm"], "start": 50, "end": 50}.items()
    )
    assert command("check", popped).out.splitlines()[1].split()[:2] == ["50", "pop"]
    assert command("check", "walk.json", "--floor", "-0.04").code == 3
    assert command("check", "walk.json", "--floor", "-0.04", "--severity", "medium").code == 0


def test_clean_saves_a_plan_and_replays_it_once_edited(command, popped):
    done = command("clean", popped, "-o", "a.json", "--plan", "plan.json")
    assert ["Defects", "1", "0"] in [line.split() for line in done.out.splitlines()]
    assert max_joint_distance(read("a.json"), WALK) < 1e-3
    assert "Nothing was changed" in command("clean", "a.json", "-o", "again.json").out
    assert max_joint_distance(read("again.json"), read("a.json")) < 1e-5

    plan = command.folder / "plan.json"
    plan.write_text(edited := plan.read_text().replace("[50, 50]", "[20, 20]"))
    report = json.loads(command("clean", popped, "-o", "b.json", "--plan", plan, "--json").out)
    assert (report["before"]["pop"], report["after"]["pop"]) == (1, 1)
    assert report["steps"][0]["frames"] == [20, 20]
    assert plan.read_text() == edited


@pytest.mark.parametrize(
    "more",
    [
        ("-o", "popped.json"),
        ("-o", "a.json", "--script", "popped.json"),
        ("-o", "a.json", "--plan", "a.json"),
        ("-o", "a.json", "--plan", "walk.json"),
        ("-o", "a.json", "--report", "walk.json"),
    ],
)
def test_clean_overwrites_nothing_by_mistake(command, popped, more):
    files = {path: path.read_bytes() for path in command.folder.iterdir()}
    assert command("clean", popped, *more).code in (1, 2)
    assert {path: path.read_bytes() for path in command.folder.iterdir()} == files


def test_send_warns_about_a_defective_reference(command, popped):
    assert "pop of" in command("send", popped, "-o", "take.json").err
    assert "defect" not in command("send", "walk.json", "-o", "take.json").err


def test_clean_can_leave_lesser_defects(command, popped):
    done = command(
        "clean", popped, "-o", "a.json", "--floor", "-0.04", "--severity", "high", "--json"
    )
    assert [defect["kind"] for defect in json.loads(done.out)["defects"]] == ["floor_gap"]
