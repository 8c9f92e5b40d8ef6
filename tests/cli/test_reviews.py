"""`clean` with a reviewer's file, and with a memory of what was approved."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from animatica import check, clean, read, write
from animatica.cleanup.memory.store import RepairMemory

from ..support.clips import max_joint_distance
from ..support.deliveries import files_under, jittery, popped, write_delivery, write_review

RUN = ("clean", "in", "-o", "out", "--keep-tree", "--plan", "review.json")


@pytest.fixture
def takes(command):
    """The entries of the review that a first run saves, by file."""
    write_delivery()
    Path("in/broken.bvh").unlink()
    assert command(*RUN).code == 0
    return {take["file"]: take for take in json.loads(Path("review.json").read_text())["takes"]}


def test_the_saved_steps_replay_to_the_same_bytes(command, takes):
    first = files_under("out")
    assert command.result(*RUN, "--force")["written"] == 3
    assert files_under("out") == first


def test_steps_decisions_and_notes_are_followed(command, takes):
    takes["day2/walk.json"]["steps"][0]["enabled"] = False
    takes["shaky.json"] |= {"decision": "rejected", "notes": [{"frames": [3, 9], "text": "=redo"}]}
    write_review(*takes.values())
    totals = command.result(*RUN, "--csv", "table.csv")
    assert (totals["rejected"], totals["notes"][1:]) == (1, [])
    assert set(files_under("out")) == {"day1/walk.json", "day2/walk.json"}
    assert max_joint_distance(read("out/day2/walk.json"), popped()) < 1e-3
    assert totals["results"][0]["review_notes"] == takes["shaky.json"]["notes"]
    assert '"3-9: =redo"' in Path("table.csv").read_text("utf-8")

    takes["day1/walk.json"]["notes"] = [{"text": "good"}]
    write_review(*takes.values())
    assert command.result(*RUN)["written"] == 0


def test_an_output_that_was_edited_outlives_its_rejection(command, takes):
    write(popped(), "out/shaky.json")
    write_review(takes["shaky.json"] | {"decision": "rejected"})
    assert "shaky.json has been changed, so it is kept" in command(*RUN).err
    assert Path("out/shaky.json").exists()


def test_a_decision_is_for_its_own_file_and_a_mistyped_name_is_reported(command, takes):
    shutil.copy("in/day2/walk.json", "in/walk.json")
    for entry in (takes["day2/walk.json"], {"file": "day2\\walk.json"}):
        write_review(entry | {"decision": "rejected"}, {"file": "shakey.json"})
        done = command(*RUN)
        assert set(files_under("out")) == {"walk.json", "day1/walk.json", "shaky.json"}
        assert "is not among the inputs: shakey.json\n" in done.err
    assert "this run had no review" in command(*RUN[:-1], "mistyped.json").err


def test_a_review_of_a_sub_folder_serves_for_the_whole_delivery(command, takes):
    write_review(takes["day2/walk.json"] | {"file": "walk.json", "decision": "rejected"})
    command(*RUN)
    assert set(files_under("out")) == {"day1/walk.json", "shaky.json"}


def test_a_review_serves_for_one_file_or_a_sub_folder_of_its_delivery(command, takes):
    write_review(takes["day1/walk.json"], takes["day2/walk.json"] | {"decision": "rejected"})
    assert (
        command.result("clean", "in/day2", "-o", "part", "--plan", "review.json")["rejected"] == 1
    )
    assert command("clean", "in/day1/walk.json", "-o", "a.json", "--plan", "review.json").code == 0
    done = command("clean", "in/day2/walk.json", "-o", "b.json", "--plan", "review.json")
    assert (done.code, "it is rejected" in done.err, Path("b.json").exists()) == (1, True, False)


def test_the_review_of_a_take_that_was_delivered_again_is_not_followed(command, takes):
    write_review(takes["day1/walk.json"], takes["day2/walk.json"] | {"decision": "approved"})
    write(popped(20), "in/day2/walk.json")
    totals = command.result(*RUN)
    (note,) = [note for note in totals["note_details"] if note["code"] == "review_not_followed"]
    assert "day2/walk.json" in note["message"]
    assert not check(read("out/day2/walk.json"))


@pytest.mark.parametrize(
    ("take", "message"),
    [
        ({"file": "a", "decision": "ok"}, "takes[0]: decision must be one of"),
        ({"file": "a", "steps": [{"op": "exec"}]}, "takes[0] (a): step 1: op must be one of"),
        ({"file": "a", "notes": [{"text": "", "frames": [9, 3]}]}, "the first, then the last"),
    ],
)
def test_a_wrong_entry_is_refused_by_its_place(command, take, message):
    write_review(take)
    assert message in command("clean", "walk.json", "-o", "a.json", "--plan", "review.json").err


def test_an_approved_edit_is_remembered_and_used_on_like_defects(command, takes):
    takes["shaky.json"]["steps"][0]["strength"] = 2
    write_review(takes["shaky.json"] | {"decision": "approved"}, takes["day2/walk.json"])
    write(jittery(20, "RightLowerArm", seed=5), "in/other.json")
    run = (*RUN, "--memory", "memory.sqlite")
    other = command.result(*run)["results"][0]
    assert other["steps"][0]["strength"] == 2
    assert other["steps"][0]["why"].endswith("remembered from shaky.json")
    assert "as approved in shaky.json" in " ".join(other["notes"])
    (remedy,) = RepairMemory(Path("memory.sqlite")).remedies()
    profile = remedy.profile
    assert (profile.kind, profile.role, profile.motion) == ("jitter", "leftLowerArm", "walking")
    assert command.result(*run)["written"] == 0
    assert "strength" not in command.result(*RUN)["results"][0]["steps"][0]
    remembered = clean(read("in/other.json"), memory="memory.sqlite")
    assert "step_remembered" in [note.code for note in remembered.notes]

    write_review(takes["shaky.json"] | {"decision": "rejected"})
    assert "strength" not in command.result(*run)["results"][0]["steps"][0]


def test_a_memory_that_does_not_exist_is_reported(command):
    done = command("clean", "walk.json", "-o", "a.json", "--memory", "studo.sqlite")
    assert (done.code, "studo.sqlite does not exist" in done.err) == (0, True)


def test_a_file_that_is_no_memory_is_refused_and_left_as_it_is(command):
    with closing(sqlite3.connect("other.sqlite")) as database:
        database.execute("CREATE TABLE theirs (x)")
    Path("text.sqlite").write_text("no database at all, but long enough to have a header" * 9)
    for name in ("other.sqlite", "text.sqlite"):
        before = Path(name).read_bytes()
        done = command("clean", "walk.json", "-o", "a.json", "--memory", name)
        assert (done.code, f"{name}: cannot use it as a memory" in done.err) == (1, True)
        assert Path(name).read_bytes() == before
