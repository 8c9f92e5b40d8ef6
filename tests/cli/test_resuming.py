"""Batches that meet trouble: another run, changed linked files, odd folders, and a kill."""

import base64
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import pytest

from animatica import read, write
from animatica.tasks.batch import folder_lock
from animatica.tasks.batch.ledger import Ledger

from ..support.clips import max_joint_distance, random_clip
from ..support.deliveries import GOOD, files_under, popped
from ..support.processes import ROOT

pytestmark = pytest.mark.extras  # they start this Python again


@contextmanager
def running(*words):
    command = [sys.executable, "-m", "animatica", *map(str, words)]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def test_two_runs_at_once_with_equal_stems_lose_nothing(command):
    for side in "ab":
        for number in range(10):
            write(random_clip(number, 5 if side == "a" else 7), f"{side}/clip{number}.json")
    with (
        running("export", "a", "-o", "out") as first,
        running("export", "b", "-o", "out") as second,
    ):
        assert (first.wait(120), second.wait(120)) == (0, 0)
    for side, frames in (("a", 5), ("b", 7)):
        totals = command.result("export", side, "-o", "out")
        assert totals["skipped"] == 10
        assert {len(read(result["output"])) for result in totals["results"]} == {frames}


def test_of_two_claims_on_a_name_the_earlier_holds(tmp_path):
    first, second = Ledger(tmp_path / "ledger"), Ledger(tmp_path / "ledger")
    a, b, walk = tmp_path / "a/walk.bvh", tmp_path / "b/WALK.bvh", PurePosixPath("walk")
    assert first.claim({a: walk}) == {a: "walk"}
    assert second.claim({b: PurePosixPath("WALK")}) == {b: "WALK-2"}
    assert first.claim({a: walk, b: walk}) == {a: "walk", b: "WALK-2"}


def write_with_buffer(clip, path):
    """Write a .gltf whose numbers are in a .bin beside it. An existing .gltf is not touched."""
    write(clip, "whole.gltf")
    document = json.loads(Path("whole.gltf").read_text())
    (buffer,) = document["buffers"]
    path.parent.mkdir(exist_ok=True)
    path.with_suffix(".bin").write_bytes(base64.b64decode(buffer["uri"].partition(",")[2]))
    if not path.exists():
        path.write_text(json.dumps(document | {"buffers": [buffer | {"uri": "walk.bin"}]}))


def test_an_input_is_done_again_when_its_buffer_or_the_target_rig_changes(command):
    write_with_buffer(GOOD, Path("in/walk.gltf"))
    assert [command.result("export", "in", "-o", "out")["written"] for _ in range(2)] == [1, 0]
    write_with_buffer(popped(), Path("in/walk.gltf"))
    assert command.result("export", "in", "-o", "out")["written"] == 1
    assert max_joint_distance(read("out/walk/reference.json"), popped()) < 1e-3

    run = ("retarget", "in", "--to", "walk.json", "-o", "rig")
    assert [command.result(*run)["written"] for _ in range(2)] == [1, 0]
    write(GOOD[:5], "walk.json")
    assert command.result(*run)["written"] == 1


def test_inputs_in_an_output_folder_inside_the_input_are_named(command):
    write(GOOD, "in/a.json")
    write(GOOD, "in/out/mine.json")
    for _ in range(2):
        totals = command.result("export", "in", "-o", "in/out")
        assert [each["file"] for each in totals["passed_over"]] == [str(Path("in/out/mine.json"))]
        assert totals["note_details"][0]["level"] == "warning"


def test_a_folder_that_cannot_be_listed_fails_by_name(command):
    write(GOOD, "in/a.json")
    # Nobody can list a path this long, whereas an administrator may list a folder of any mode.
    os.chdir("in")
    for _ in range(17):
        os.mkdir("d" * 250)
        os.chdir("d" * 250)
    os.chdir(command.folder)
    done = command("export", "in", "-o", "out", "--json")
    assert (done.code, json.loads(done.out)["written"]) == (1, 1)
    assert "cannot list the folder" in done.err


def test_links_that_loop_cost_only_themselves(command):
    write(GOOD, "in/a.json")
    for name, target in (("loop", "loop"), ("loop.bvh", "loop.bvh"), ("up", "..")):
        Path("in", name).symlink_to(target)
    done = command("clean", "in", "-o", "out", "--report", "page.html", "--json")
    totals = json.loads(done.out)
    assert (totals["written"], totals["failed"], len(totals["passed_over"])) == (1, 1, 2)


def test_a_killed_runs_unfinished_files_go_but_not_while_another_run_writes(command):
    write(GOOD, "in/a.json")
    Path("out/a").mkdir(parents=True)
    ledger = Ledger(Path("out/.animatica-export.jsonl").absolute())
    ledger.claim({Path("stopped/a.json"): PurePosixPath("a")})
    (part := Path("out/a/.0123456789ab.part.json")).write_text("{")
    (users := Path("out/a/.my.part")).write_text("not ours")
    with folder_lock.sharing(Path("out")):
        command("export", "in", "-o", "out")
    assert part.exists()
    command("export", "in", "-o", "out")
    assert (part.exists(), users.exists()) == (False, True)


def test_kills_and_a_rerun_give_the_bytes_of_one_run(command):
    for number in range(8):
        write(popped(20 + number), f"in/{number % 2}/walk{number // 2}.json")

    def words(out):
        return "clean", "in", "-o", out, "--report", f"{out}/page.html", "--jobs", 2

    assert command(*words("whole")).code == 0
    for outputs in (0, 1, 4):
        with running(*words("killed")) as process:
            deadline = time.monotonic() + 120
            while process.poll() is None and time.monotonic() < deadline:
                if Path("killed").exists() and len(list(Path("killed").glob("w*.json"))) >= outputs:
                    break
                time.sleep(0.002)
    assert command(*words("killed")).code == 0
    assert files_under("killed") == files_under("whole")


def test_an_output_folder_may_be_moved(command):
    write(GOOD, "in/a.json")
    command("clean", "in", "-o", "out")
    Path("out").rename("moved")
    (result,) = command.result("clean", "in", "-o", "moved")["results"]
    assert (result["status"], result["output"]) == ("skipped", str(Path("moved/a.json").absolute()))
