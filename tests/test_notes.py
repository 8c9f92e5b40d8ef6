"""Notes are text with fields, and keep their fields wherever they travel."""

import json
import pickle

import numpy as np

from animatica import Clip, Skeleton
from animatica.notes import FRAMES, OPTIONS, Note, info, miss, most_serious_first, warning
from animatica.tasks import worker

PIN = miss(
    "pin_missed",
    f"'on frame 3 {{frames}}' misses its pin on {FRAMES}; see {OPTIONS}",
    joints=["on frame 3 {frames}"],
    frames=[12, (20, 25)],
    figures={"distance_m": 0.25},
    options=["source_fps", "up"],
)


def test_a_note_is_its_sentence():
    assert isinstance(PIN, str)
    assert PIN == (
        "'on frame 3 {frames}' misses its pin on frames 12, 20 to 24; see --source-fps or --up"
    )
    assert json.loads(json.dumps(PIN.as_json())) == {
        "message": PIN,
        "code": "pin_missed",
        "level": "miss",
        "joints": ["on frame 3 {frames}"],
        "frames": [[12, 13], [20, 25]],
        "figures": {"distance_m": 0.25},
        "options": ["source_fps", "up"],
    }


def test_shifting_moves_the_frames_and_leaves_names_alone():
    shifted = PIN.shifted(100).about("walk")
    assert shifted.startswith(
        "walk: 'on frame 3 {frames}' misses its pin on frames 112, 120 to 124"
    )
    assert (shifted.frames, shifted.code) == (((112, 113), (120, 125)), "pin_missed")


def test_whole_figures_stay_whole_in_json():
    note = info("seed", "text", figures={"seed": np.int64(7), "distance_m": np.float32(0.5)})
    assert json.dumps(note.as_json()["figures"]) == '{"seed": 7, "distance_m": 0.5}'


def test_options_can_be_called_by_other_labels():
    assert PIN.with_option_labels(str.upper).endswith("; see SOURCE_FPS or UP")


def test_the_fields_survive_the_worker_and_a_cluster():
    clip = Clip.at_rest(Skeleton(["root"], [-1], [[0, 0, 0]])).noting(PIN, "my own words")
    through_worker = worker.decode(worker.encode({"clip": clip}))["clip"]
    for copy in (through_worker, pickle.loads(pickle.dumps(clip))):
        assert [vars(note) for note in copy.notes] == [vars(PIN), vars(Note("my own words"))]
        assert copy.notes == (PIN, "my own words")


def test_misses_come_before_warnings_and_those_before_the_rest():
    notes = [info("a", "a"), warning("b", "b"), info("c", "c"), miss("d", "d")]
    assert most_serious_first(notes) == ["d", "b", "a", "c"]
