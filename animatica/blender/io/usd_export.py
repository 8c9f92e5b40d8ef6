"""The open scene as USD, with names that USD allows and its textures beside it."""

from pathlib import Path

import bpy

from ...notes import Note, info, warning
from ...outputs import side_folder
from ...words import count, listed
from ..access import armature_data, scene_armatures
from .textures import textures_as_files


def export_usd(path: Path) -> list[Note]:
    """Export a USD by way of the side folder, where Blender puts the textures. Returns notes."""
    notes = _rename_bones_for_usd()
    folder = side_folder(path)
    folder.mkdir()
    stage = folder / f"scene{path.suffix}"
    with textures_as_files():
        bpy.ops.wm.usd_export(
            filepath=str(stage), export_animation=True, export_armatures=True, allow_unicode=True
        )
    stage.replace(path)
    beside = sorted(f.relative_to(folder).as_posix() for f in folder.rglob("*") if f.is_file())
    if beside:
        text = f"It needs {count(len(beside), 'file')} written beside it: {listed(beside)}"
        notes.append(info("side_files", text, figures={"files": len(beside)}))
    return notes


def _rename_bones_for_usd() -> list[Note]:
    """Give each bone a USD identifier of its own, and return a note of those that changed.

    Blender would give "Arm.L" and "Arm_L" the same one, and the skeleton could not be read back.
    """
    renamed = []
    for armature in set(map(armature_data, scene_armatures())):
        taken = set()
        # Names that are valid already come first, and so stay as they are.
        for bone in sorted(armature.bones, key=lambda bone: not bone.name.isidentifier()):
            name = _usd_identifier(bone.name)
            while name in taken:
                name += "_"
            taken.add(name)
            if name != bone.name:
                renamed.append((bone.name, name))
            if name != _usd_identifier(bone.name):
                bone.name = name
    if not renamed:
        return []
    changes = listed(f"{old} > {new}" for old, new in renamed)
    text = f"USD allows only letters, digits and _ in names, so these changed: {changes}"
    return [warning("usd_names_changed", text, joints=[old for old, _ in renamed])]


def _usd_identifier(name: str) -> str:
    """The name as Blender's USD exporter writes it, with "_" for each invalid character."""
    valid = "".join(letter if f"_{letter}".isidentifier() else "_" for letter in name)
    return valid if valid.isidentifier() else f"_{valid}"
