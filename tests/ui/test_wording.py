import bpy
import pytest

from animatica import ui
from animatica.ui.wording import in_the_panel

from ..support.processes import ROOT


def test_everything_has_a_tooltip_and_every_operator_is_in_the_docs(addon):
    manual = " ".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    for name in dir(bpy.ops.animatica_ref):
        assert getattr(bpy.ops.animatica_ref, name).get_rna_type().description, name
        assert f"`{name}" in manual, name
    for kind in ui._CLASSES:
        for name, declared in vars(kind).get("__annotations__", {}).items():
            given = getattr(declared, "keywords", {})
            if "name" in given and "HIDDEN" not in given.get("options", ()):
                assert given.get("description"), (kind, name)


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Inferred Z up; overrule with --up", "Inferred Z up; overrule with Up in Import Motion"),
        ("Read armature 'A'; choose another with --armature", "Read armature 'A'"),
        ("walk--up.bvh: no such file", "walk--up.bvh: no such file"),
    ],
)
def test_the_panel_names_controls_and_not_flags(message, shown):
    assert in_the_panel(message) == shown
