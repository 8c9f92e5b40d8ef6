"""Every verb on a folder: outputs, the tree, what is passed over, verdicts and the CSV."""

import csv
import json
import shutil
from pathlib import Path

import pytest

import animatica
from animatica import AnimaticaError, check, read, write
from animatica.body.standard import SOMA30
from animatica.motion import loops

from ..support import deliveries, slow
from ..support.clips import max_joint_distance
from ..support.deliveries import GOOD, files_under, popped


@pytest.fixture(autouse=True)
def _delivery(command):
    deliveries.write_delivery()


def summary(command, *words, code=1):
    done = command(*words, "--json")
    assert done.code == code, done.err
    return json.loads(done.out)


def by_input(totals, field):
    return {Path(r["input"]).relative_to("in").as_posix(): r.get(field) for r in totals["results"]}


@pytest.mark.parametrize(
    ("verb", "flags", "suffix"),
    [
        ("clean", [], ".json"),
        ("retarget", ["--to", "soma30"], ".glb"),
        ("send", ["--seed", 1, "--duration", 40, "--format", "bvh"], ".bvh"),
        slow("loop", [], ".json"),
    ],
)
def test_a_verb_writes_what_it_would_for_each_file_alone_and_resumes(command, verb, flags, suffix):
    run = (verb, "in", "-o", "out", *flags, "--keep-tree", "--jobs", 2)
    totals = summary(command, *run)
    assert (totals["written"], totals["skipped"], totals["failed"]) == (3, 0, 1)
    written = files_under("out")
    assert set(written) == {name + suffix for name in ("day1/walk", "day2/walk", "shaky")}
    assert command(verb, "in/day2/walk.json", "-o", f"alone{suffix}", *flags).code == 0
    assert max_joint_distance(read(f"alone{suffix}"), read(f"out/day2/walk{suffix}")) < 1e-6

    again = summary(command, *run)
    assert (again["written"], again["skipped"], again["failed"]) == (0, 3, 1)
    for field in ("output", "frames", "note_details"):
        assert by_input(again, field) == by_input(totals, field)
    assert summary(command, *run, "--mirror")["written"] == 3
    if verb == "loop":
        assert loops.is_closed(read("out/day1/walk.json"))


def test_without_the_tree_equal_stems_are_numbered_and_it_can_be_asked_for_later(command):
    command("export", "in", "-o", "out", "--format", "bvh")
    assert set(files_under("out")) == {"shaky.bvh", "walk.bvh", "walk-2.bvh"}
    Path("in/shaky.json").unlink()
    done = command("export", "in/day1", "in/day2", "-o", "out", "--format", "bvh", "--keep-tree")
    assert "under other names: shaky.bvh, walk-2.bvh, walk.bvh" in done.err
    assert {"day1/walk.bvh", "day2/walk.bvh"} < set(files_under("out"))


def test_each_file_keeps_its_format_and_with_preserve_its_bytes(command):
    write(GOOD, "mixed/a.BVH", units="in")
    write(GOOD, "mixed/b.npz", format="kimodo")
    assert command("clean", "mixed", "-o", "out").code == 0
    assert read("out/b.npz").skeleton.names == SOMA30.names
    assert command("clean", "mixed", "-o", "same", "--preserve").code == 0
    assert files_under("same")["a.BVH"] == Path("mixed/a.BVH").read_bytes()


def test_no_input_is_replaced_by_its_own_output_or_by_another_files(command):
    write(popped(), "in/shaky.bvh")
    before = files_under("in")
    totals = summary(command, "clean", "in", "-o", "in", "--keep-tree", "--format", "bvh")
    assert "this is an input" in by_input(totals, "error")["shaky.bvh"]
    write(GOOD, "other/a.json")
    write(GOOD, "other/a-2.bvh")
    write(GOOD, "other/z/a.json")
    kept = files_under("other")
    command("clean", "other", "-o", "other", "--format", "bvh")
    assert before.items() <= files_under("in").items()
    assert kept.items() <= files_under("other").items()


def test_what_is_passed_over_is_counted_and_named(command):
    write(GOOD, "in/.hidden.bvh")
    write(GOOD, "elsewhere/a.bvh")
    Path("in/linked").symlink_to(Path("elsewhere").absolute())
    Path("in/twin.json").symlink_to("shaky.json")
    command("clean", "in/shaky.json", "-o", "a.json", "--plan", "in/plan.json")
    totals = summary(command, "check", "in")
    names = {Path(each["file"]).name for each in totals["passed_over"]}
    assert names == {".hidden.bvh", "linked", "twin.json", "plan.json", "call sheet.txt"}
    assert sum(note["figures"]["files"] for note in totals["note_details"]) == 5
    assert all(name in command("export", "in", "-o", "out").err for name in names)


def test_check_gives_each_take_its_defects_and_a_verdict(command):
    totals = summary(command, "check", "in")
    assert totals["verdicts"] == {"pass": 1, "fail": 2, "error": 1}
    (pop,) = by_input(totals, "defects")["day2/walk.json"]
    assert (pop["kind"], pop["start"]) == ("pop", 50)
    Path("in/broken.bvh").unlink()
    done = command("check", "in")
    assert (done.code, done.out.splitlines()[-1]) == (3, "3 takes: 1 pass, 2 fail")
    assert command("check", "in/day1").code == 0


@pytest.mark.parametrize(
    ("limits", "failing"),
    [
        ({}, set()),
        ({"max_severity": "none", "max_size_cm": {"pop": 100}}, {"shaky.json"}),
        ({"max_size_cm": {"pop": 5}}, {"day2/walk.json"}),
        ({"max_figures": {"jitter": 0}}, {"shaky.json"}),
        ({"fps": 24}, {"shaky.json", "day1/walk.json", "day2/walk.json"}),
    ],
)
def test_a_studios_limits_decide_the_verdict_and_the_exit_code(command, limits, failing):
    Path("in/broken.bvh").unlink()
    Path("limits.json").write_text(json.dumps(limits))
    totals = summary(command, "check", "in", "--limits", "limits.json", code=3 if failing else 0)
    assert {name for name, reasons in by_input(totals, "reasons").items() if reasons} == failing


def test_limits_judge_what_clean_leaves_and_changing_them_repeats_no_work(command):
    run = ("clean", "in/day2", "-o", "out", "--limits", "limits.json")
    Path("limits.json").write_text('{"max_severity": "none"}')
    assert summary(command, *run, code=0)["verdicts"]["pass"] == 1
    Path("limits.json").write_text('{"max_figures": {"moved": 5}}')
    totals = summary(command, *run, code=3)
    assert totals["skipped"] == 1
    assert "over the limit of 5" in totals["results"][0]["reasons"][0]
    Path("limits.json").write_text('{"max_size_cm": {"pops": 5}}')
    assert "limits.json: max_size_cm: 'pops' is not among its keys" in command(*run).err


def test_the_csv_has_the_figures_and_no_cell_is_a_formula(command):
    names = ["=1+1.json", "+a.json", "-b.json", "@c.json", ' =d;"é走,\n=e.json']
    for name in names:
        write(popped(), Path("odd", name))
    totals = summary(command, "clean", "odd", "-o", "out", "--csv", "odd/table.csv", code=0)
    with Path("odd/table.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["File"] for row in rows} == {f"'{name}" for name in names}
    first, result = rows[0], totals["results"][0]
    assert (first["Verdict"], first["Worst defect"], first["Worst remaining"]) == (
        "pass",
        "pop",
        "",
    )
    assert (first["Defects, before"], first["Defects, after"]) == ("1", "0")
    assert Path("odd", first["Output"]).is_file()
    moved = float(first["Farthest a joint was moved (cm)"])
    assert moved == pytest.approx(result["after"]["moved"], abs=0.05)
    # The table is not taken for a robot's motion, but a robot's motion is not replaced by one.
    assert summary(command, "check", "odd", code=3)["failed"] == 0
    write(GOOD, "odd/robot.csv")
    assert "this is an input" in command("check", "odd", "--csv", "odd/robot.csv").err


def test_every_action_of_every_file_is_a_take_of_its_own(command):
    animatica.write_takes([GOOD.named("Good"), popped().named("Bad")], "sets/hero.glb")
    shutil.copy("walk.json", "sets")
    totals = summary(command, "check", "sets", "--all-actions", code=3)
    verdicts = [(r["action"], r["verdict"]) for r in totals["results"]]
    assert verdicts == [("Good", "pass"), ("Bad", "fail"), ("walk", "pass")]
    deliveries.write_review({"file": "hero.glb", "action": "Good", "decision": "rejected"})
    summary(command, "clean", "sets", "-o", "out", "--all-actions", "--plan", "review.json", code=0)
    assert command.result("info", "out/hero.glb")["actions"] == ["Bad"]
    assert not check(read("out/hero.glb"))
    assert (
        summary(command, "clean", "sets", "-o", "one", "--plan", "review.json", code=0)["rejected"]
        == 1
    )
    deliveries.write_review({"file": "hero.glb", "decision": "rejected"})
    run = "clean", "sets", "-o", "out", "--all-actions", "--plan", "review.json"
    assert summary(command, *run, code=0)["rejected"] == 2
    assert set(files_under("out")) == {"walk.json"}


def test_info_and_preview_take_folders(command):
    assert set(by_input(summary(command, "info", "in"), "frames").values()) == {len(GOOD), None}
    assert command("preview", "in", "-o", "page.html").code == 1
    assert len(list(Path("page_takes").glob("*.js"))) == 3


def test_send_takes_a_folders_shot_files_too(command):
    shot = {
        "format": "animatica-shot",
        "segments": [{"type": "reference", "file": "../walk.json", "duration_frames": 33}],
    }
    Path("shots").mkdir()
    Path("shots/a.json").write_text(json.dumps(shot))
    assert command("send", "shots", "-o", "out", "--seed", 1).code == 0
    assert len(read("out/a.json")) == 33


def test_capture_takes_a_folders_videos_and_results(command, data):
    Path("plates").mkdir()
    shutil.copy(data / "video/tennis_gvhmr.npz", "plates")
    Path("plates/cut.mp4").write_text("no video")
    shutil.copy("walk.json", "plates")
    totals = summary(command, "capture", "plates", "-o", "out", "--format", "bvh")
    assert (totals["written"], totals["failed"], len(totals["passed_over"])) == (1, 1, 1)
    assert len(read("out/tennis_gvhmr.bvh")) > 100


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("clean in -o one.bvh", "is one file, and this writes many"),
        ("clean in -o out --script s.py", "--script is for one take"),
        ("retarget in -o out --to nobody.fbx", "nobody.fbx: no such file"),
        ("loop in -o out --format bvh --engine unity", "--engine is for FBX and glTF"),
        ("send in -o out --report a.html", "--report is for one input"),
        ("clean in -o walk.txt/", "a batch needs a folder"),
    ],
)
def test_what_would_fail_for_every_file_is_refused_once(command, words, message):
    Path("walk.txt").write_text("a file")
    done = command(*words.split())
    assert done.code in (1, 2)
    assert (done.err.count("error:"), message in done.err) == (1, True)
    assert not Path("out").exists()


def test_python_runs_a_verb_with_its_flags_by_name(command):
    totals = animatica.run("retarget", "in/day1", "out", to="g1", format="g1-csv", fps=15, jobs=1)
    assert len(read(totals["results"][0]["output"])) == len(GOOD) // 2
    assert animatica.run("check", Path("in/day2/walk.json"), frames=(0, 40))["verdict"] == "pass"
    for options, message in (({"jbos": 2}, "no option 'jbos'"), ({"floor": "low"}, "floor: exp")):
        with pytest.raises(AnimaticaError, match=message):
            animatica.run("check", "in", **options)


@pytest.mark.extras
def test_clean_gives_the_same_files_on_a_dask_cluster(command):
    from distributed import LocalCluster

    command("clean", "in", "-o", "here", "--report", "here/page.html")
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", processes=False, protocol="tcp", **options) as cluster:
        flags = "--report", "out/page.html", "--scheduler", cluster.scheduler_address
        assert summary(command, "clean", "in", "-o", "out", *flags)["written"] == 3
    assert files_under("out") == files_under("here")
