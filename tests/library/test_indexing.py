"""Indexing: incremental, safe against bad files and kills, and it never changes a user's file."""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest

import animatica
from animatica import AnimaticaError, Library
from animatica.library.labels import label_from_name
from animatica.synthesis import example_walk

from ..support import processes

WALK = example_walk(seconds=3)


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "library")


@pytest.fixture
def clips(tmp_path):
    animatica.write(WALK, tmp_path / "clips/SlowWalk_02.bvh")
    animatica.write(WALK[::-1], tmp_path / "clips/more/Walk Backwards.bvh")
    return tmp_path / "clips"


def labels(library):
    return {match.name: (match.label, match.origin) for match in library.clips()}


def counts(result):
    return [result[name] for name in ("indexed", "unchanged", "removed", "failed", "clips")]


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("Male1_B9_WalkToTurnLeft90", "walk to turn left 90"),
        ("Run2Jump2Walk", "run to jump to walk"),
        ("Armature|mixamo.com|Layer0", ""),
        ("take_017", ""),
        ("strafe_L_01", "strafe left"),
        ("L_Punch", "left punch"),
        ("PickUp_RM", "pick up rm"),
        ("Übung gehen", "übung gehen"),
    ],
)
def test_a_name_gives_its_words(name, label):
    assert label_from_name(name) == label


def test_only_what_has_changed_is_indexed_again(library, clips):
    before = snapshot(clips)
    assert counts(library.add(clips)) == [2, 0, 0, 0, 2]
    assert snapshot(clips) == before
    assert counts(library.add(clips)) == [0, 2, 0, 0, 2]

    animatica.write(WALK[:40], clips / "SlowWalk_02.bvh")
    (clips / "more/Walk Backwards.bvh").unlink()
    assert counts(library.add(clips)) == [1, 0, 1, 0, 1]
    assert [match.frames for match in library.clips()] == [(0, 39)]
    assert len(list((library.folder / "clips").iterdir())) == 1

    assert library.remove(clips) == 1
    assert library.clips() == []
    with pytest.raises(AnimaticaError, match="nothing from there"):
        library.remove(clips)


def test_reading_options_hold_until_others_are_given(library, clips):
    library.add(clips, source_fps=60)
    assert library.add(clips)["indexed"] == 0
    assert library.clips()[0].seconds == pytest.approx(1.5, abs=0.05)
    assert library.add(clips, source_fps=30)["indexed"] == 2


def test_a_bad_file_costs_only_itself(library, clips, data):
    (clips / "broken.bvh").write_text("HIERARCHY\nROOT")
    shutil.copy(data / "bvh/elephant_quadruped.bvh", clips)
    result = library.add(clips)
    assert counts(result) == [2, 0, 0, 2, 2]
    assert "broken.bvh: " in result["errors"][0]
    assert "only humanoids" in result["errors"][1]

    (clips / "SlowWalk_02.bvh").write_text("now broken too")
    library.add(clips)
    assert list(labels(library)) == ["Walk Backwards"]


def test_each_take_of_a_file_is_a_clip(library, tmp_path):
    takes = [WALK.named("Stroll"), WALK[::-1].named("Back Away")]
    animatica.write_takes(takes, tmp_path / "set.glb")
    library.add(tmp_path / "set.glb")
    assert [(m.action, m.label) for m in library.clips()] == [
        ("Back Away", "back away"),
        ("Stroll", "stroll"),
    ]


def test_an_edit_beats_a_table_which_beats_a_name(library, clips, tmp_path):
    library.add(clips)
    assert labels(library)["SlowWalk_02"] == ("slow walk", "name")

    table = tmp_path / "labels.csv"
    rows = 'Our shoot\n\nFile;Description;Credit\nslowwalk_02;"amble; tired";Us\nlost.bvh;gone;\n'
    table.write_text(rows, encoding="utf-16")
    (note,) = library.add(clips, labels=table)["notes"]
    assert (note.code, "lost.bvh" in note) == ("labels_unmatched", True)
    assert labels(library)["SlowWalk_02"] == ("amble; tired", "table")

    assert library.label("SlowWalk_02", "hero's  entrance").credit == "Us"
    animatica.write(WALK[:50], clips / "SlowWalk_02.bvh")
    library.add(clips, labels=table)
    assert labels(library)["SlowWalk_02"] == ("hero's entrance", "edited")
    assert library.search("entrance")[0].name == "SlowWalk_02"
    assert library.label("SlowWalk_02", "").origin == "table"


def test_rows_that_miss_or_match_too_much_have_a_note(library, clips):
    shutil.copy(clips / "SlowWalk_02.bvh", clips / "more")
    table = clips / "labels.csv"
    table.write_text("file,action,description\nSlowWalk_02,,amble\nWalk Backwards,Nope,retreat\n")
    result = library.add(clips, labels=table)
    assert [note.code for note in result["notes"]] == ["labels_unmatched", "labels_shared"]
    assert library.add(clips)["errors"] == []  # the table is not taken for a robot's motion
    with pytest.raises(AnimaticaError, match="it has 'clips/SlowWalk_02', 'more/SlowWalk_02'"):
        library.label("SlowWalk_02", "which one?")


def test_a_link_keeps_its_name_and_an_emptied_folder_is_dropped(library, clips, tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links/happy_walk.bvh").symlink_to(clips / "SlowWalk_02.bvh")
    library.add(tmp_path / "links")
    assert labels(library) == {"happy_walk": ("happy walk", "name")}
    (tmp_path / "links/happy_walk.bvh").unlink()
    assert [note.code for note in library.add(clips)["notes"]] == ["files_missing"]
    assert counts(library.add(tmp_path / "links")) == [0, 0, 1, 0, 2]


def test_a_table_without_its_columns_is_refused(library, clips, tmp_path):
    (tmp_path / "labels.csv").write_text("name,text\nwalk,a walk\n")
    with pytest.raises(AnimaticaError, match="needs the columns 'file' and 'description'"):
        library.add(clips, labels=tmp_path / "labels.csv")
    (tmp_path / "labels.csv").write_text("file,description\nwalk,\n")
    with pytest.raises(AnimaticaError, match="no row of it has both"):
        library.add(clips, labels=tmp_path / "labels.csv")


def test_odd_and_equal_names_stay_apart(library, tmp_path):
    odd = os.fsdecode(b"caf\xe9 [1]'; DROP TABLE clips.bvh")
    for name in ("a/walk.bvh", "b/walk.bvh"):
        animatica.write(WALK, tmp_path / "clips" / name)
    shutil.copy(tmp_path / "clips/a/walk.bvh", tmp_path / "clips" / odd)
    library.add(tmp_path / "clips")
    assert list(labels(library)) == ["a/walk", "b/walk", "caf? 1 '; DROP TABLE clips"]
    assert library.clips()[2].file.name == odd


def test_what_is_indexed_is_clean_and_a_walk_on_the_spot_travels(library, tmp_path):
    rotations = WALK.rotations.copy()
    rotations[40, WALK.skeleton.index("LeftUpperArm")] = [0.7, 0, 0, 0.7]
    animatica.write(WALK.replace(rotations=rotations), tmp_path / "clips/a_pop.bvh")
    travel = np.linspace(0, 1, len(WALK))[:, None] * (
        WALK.root_positions[-1] - WALK.root_positions[0]
    )
    animatica.write(
        WALK.replace(root_positions=WALK.root_positions - travel), tmp_path / "clips/b.bvh"
    )
    library.add(tmp_path / "clips")
    popped, on_the_spot = map(library.motion, library.clips())
    assert "pop" in {defect.kind for defect in animatica.check(WALK.replace(rotations=rotations))}
    assert "pop" not in {defect.kind for defect in animatica.check(popped)}
    assert np.ptp(on_the_spot.root_positions[:, 2]) > 0.8 * travel[-1, 2]


def test_a_kill_loses_only_the_files_not_yet_finished(library, tmp_path):
    for number in range(8):
        animatica.write(WALK[number:], tmp_path / f"clips/walk{number}.bvh")
    command = [sys.executable, "-m", "animatica", "library", "add", tmp_path / "clips", "--jobs=1"]
    environment = os.environ | {"ANIMATICA_LIBRARY": str(library.folder)}
    with subprocess.Popen(command, env=environment, cwd=processes.ROOT) as indexing:
        deadline = time.monotonic() + 120
        while not library.clips() and indexing.poll() is None and time.monotonic() < deadline:
            time.sleep(0.01)
        indexing.kill()
    finished = len(library.clips())
    assert 0 < finished < 8
    assert counts(library.add(tmp_path / "clips")) == [8 - finished, finished, 0, 0, 8]
    assert all(len(library.motion(match)) > 70 for match in library.clips())


def test_a_newer_or_damaged_library_is_refused_in_one_line(library, clips):
    library.add(clips)
    for arrays in (library.folder / "clips").iterdir():
        arrays.write_bytes(b"PK cut short")
    with pytest.raises(AnimaticaError, match="damaged; index its folders again"):
        library.motion(library.clips()[0])

    with closing(sqlite3.connect(library.folder / "index.sqlite")) as index:
        index.execute("PRAGMA user_version = 2")
    with pytest.raises(AnimaticaError, match="of format 2, and this release reads up to 1"):
        library.clips()
    (library.folder / "index.sqlite").write_text("no database, but long enough to have a header")
    with pytest.raises(AnimaticaError, match="cannot use the library"):
        library.clips()


def test_reading_an_empty_library_creates_nothing(library):
    with pytest.raises(AnimaticaError, match="the library is empty; run `animatica library get"):
        library.search("walk")
    assert not library.folder.exists()
