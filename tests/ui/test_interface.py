"""What the user reads in Blender: tooltips, reports, and the names of options."""

import bpy
import pytest

from animatica import AnimaticaError, ui, write
from animatica.notes import OPTIONS, info, miss, warning
from animatica.synthesis import example_walk
from animatica.ui import jobs
from animatica.ui.jobs import Report
from animatica.ui.wording import note_text
from animatica.words import sentence

from ..support.processes import ROOT


def test_every_operator_has_a_tooltip_and_is_in_the_docs(addon):
    manual = " ".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    for name in dir(bpy.ops.animatica_ref):
        assert getattr(bpy.ops.animatica_ref, name).get_rna_type().description, name
        assert f"`{name}" in manual, name


def test_every_labelled_property_has_a_tooltip(addon):
    properties = [
        (f"{cls.__name__}.{name}", getattr(declared, "keywords", {}))
        for cls in ui._CLASSES
        for name, declared in vars(cls).get("__annotations__", {}).items()
    ]
    assert "name" in dict(properties)["ANIMATICA_REF_Settings.seed"]
    for name, keywords in properties:
        if "name" in keywords and "HIDDEN" not in keywords.get("options", ()):
            assert keywords.get("description"), name


def test_misses_and_warnings_come_first_and_the_rest_is_folded():
    guess, loss, gap = info("a", "Guess"), warning("b", "Loss"), miss("c", "Gap")
    report = Report("Done", [guess, loss, "Plain", gap, loss])
    assert report.split_notes() == ([gap, loss, "Plain"], [guess])
    assert Report("Done", [guess]).split_notes() == ([], [guess])


def test_warnings_beyond_the_first_six_are_folded():
    notes = [warning("loss", f"Loss {number}") for number in range(10)]
    assert Report("Done", notes).split_notes() == (notes[:6], notes[6:])


def test_no_note_goes_to_the_console(addon, tmp_path, capfd):
    write(example_walk(24, 0.5), tmp_path / "walk.bvh")
    bpy.ops.animatica_ref.import_motion(filepath=str(tmp_path / "walk.bvh"))
    printed = "".join(capfd.readouterr())
    assert jobs.last_report.notes
    assert not any(note in printed for note in jobs.last_report.notes)


@pytest.mark.parametrize(
    ("option", "label"),
    [("source_fps", "Import Motion > File Rate"), ("new_flag", "the command line's --new-flag")],
)
def test_a_note_names_an_options_control_and_keeps_its_other_words(option, label):
    note = info("guess", f"Read 'a --up b'; see {OPTIONS}", options=[option])
    assert note_text(Report("Done", [note]).notes[0]) == f"Read 'a --up b'; see {label}"


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("no time step; give --source-fps", "no time step; give Import Motion > File Rate"),
        ("choose with --armature", "choose with the command line's --armature"),
        ("start Blender with --online-mode", "start Blender with --online-mode"),
        ("walk--up.bvh: no such file", "walk--up.bvh: no such file"),
    ],
)
def test_an_error_names_controls_in_place_of_flags(message, shown):
    report = Report.of_errors([AnimaticaError(message)] * 2)
    assert report.headline == sentence(shown)
    assert [(note_text(note), note.level) for note in report.notes] == [(shown, "miss")]
