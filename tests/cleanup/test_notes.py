"""The notes of checking and repairing, and their fields."""

import pytest

from animatica import check, clean
from animatica.cleanup.inspection import Inspection, reference_warnings
from animatica.motion.resample import resample

from ..support import flaws
from ..support.clips import random_clip
from .test_defects import WALK, raised, turned
from .test_plans import POPPED


@pytest.mark.parametrize(
    ("clip", "codes"),
    [
        (WALK, []),
        (WALK[:5], ["pops_not_checked"]),
        (resample(WALK, 5), ["motion_not_checked"]),
        (resample(WALK, 15), ["jitter_not_checked"]),
        (flaws.skating(WALK, 0), ["sliding_not_checked"]),  # the example walk turns
        (flaws.skating(WALK[:45], 0), ["moves_on_the_spot"]),
        (random_clip(0, frames=20, fps=30), ["feet_not_checked"]),
    ],
)
def test_a_note_says_what_was_not_checked(clip, codes):
    assert [note.code for note in Inspection.of(clip, None).notes()] == codes


def test_a_references_warning_names_its_worst_defect_in_scene_frames():
    (note,) = reference_warnings(POPPED, first_frame=100)
    assert (note.code, note.level) == ("reference_defects", "warning")
    assert (note.joints, note.frames) == (("LeftUpperArm",), ((150, 151),))
    assert note.figures == {"defects": 1, "size_m": check(POPPED)[0].size}
    assert note.endswith("in LeftUpperArm, frame 150")


@pytest.mark.parametrize("metres", [0.5, -0.5])
def test_a_reference_that_is_off_the_floor_as_a_whole_gets_no_warning(metres):
    assert [defect.severity for defect in check(raised(WALK, metres))] == ["high"]
    assert reference_warnings(raised(WALK, metres)) == []


def test_a_defect_that_no_step_fixes_is_named(monkeypatch):
    monkeypatch.setattr("animatica.cleanup.repair_loop._MIN_GAIN", float("inf"))
    note = clean(turned(WALK, "Head", slice(50, 52), 40)).notes[-1]
    assert (note.code, note.joints, note.frames) == ("defects_remain", ("Head",), ((50, 52),))
    assert note.shifted(10).endswith("frames 60 to 61")
