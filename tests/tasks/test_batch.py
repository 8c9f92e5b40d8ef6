"""The batch runner with other tasks than export, and the export record as it was released."""

import json
import os
from pathlib import Path

import pytest

from animatica import AnimaticaError, Cancelled, Progress, write
from animatica.failures import Failures
from animatica.formats.options import WriteOptions
from animatica.synthesis import example_walk
from animatica.tasks.batch import BatchOptions, BatchTask, find_files, run_batch
from animatica.tasks.batch.runner import JobInputs
from animatica.tasks.options import TargetOptions
from animatica.tasks.verbs.check import CheckOptions, check_file
from animatica.tasks.verbs.export import ExportOptions, export_files
from animatica.tasks.verbs.retarget import RetargetOptions, retarget_file


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    """A current folder with two good takes in `in`, and a corrupt one between them."""
    monkeypatch.chdir(tmp_path)
    write(example_walk(seconds=1), "in/a.json")
    Path("in/b.json").write_text("{")
    write(example_walk(seconds=2), "in/c.bvh")


def run(task):
    announced, sources = [], find_files([Path("in")]).files
    results = run_batch(task, sources, BatchOptions(jobs=2), Progress(), announced.append)
    assert sorted(announced, key=lambda result: result["input"]) == results
    return results


def test_a_task_that_writes_nothing_gives_its_own_fields():
    options = CheckOptions(floor=-0.04)
    a, b, c = run(
        BatchTask(check_file, lambda paths: [JobInputs({"options": options}) for _ in paths])
    )
    assert (a["frames"], b["status"], c["frames"]) == (30, "failed", 60)
    assert "not valid JSON" in b["error"]
    assert a["defects"] == check_file(Path("in/a.json"), options, Progress())["defects"] != []


def test_a_failure_is_kept_with_its_subject_but_a_cancel_ends_the_loop():
    failures = Failures()
    with failures.caught("walk"):
        raise AnimaticaError("too short")
    with pytest.raises(Cancelled), failures.caught("run"):
        raise Cancelled
    assert list(map(str, failures)) == ["walk: too short"]


@pytest.mark.parametrize(
    ("format_name", "stamp"), [(None, "9efceba42afaf8e3"), ("amass", "47036cd39e91d325")]
)
def test_an_export_record_of_release_1_1_still_skips_its_input(format_name, stamp):
    source = Path("old.bvh").resolve()
    source.write_text("never read")
    os.utime(source, ns=(10**18, 10**18))
    Path("in/done").write_text("12345")
    entry = {"version": 1, "input": str(source), "name": "old", "stamp": stamp}
    Path("in", ".animatica-export.jsonl").write_text(
        "\n" + json.dumps(entry | {"outputs": [["done", 5]]})
    )
    options = ExportOptions(writing=WriteOptions(format_name))
    assert export_files([source], "in", options, Progress())["skipped"] == 1


def test_a_task_called_from_python_spares_its_input():
    path = Path("in/a.json")
    with pytest.raises(AnimaticaError, match="this is an input"):
        retarget_file(path, path, RetargetOptions(TargetOptions(to="g1")), Progress())
