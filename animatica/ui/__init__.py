"""The sidebar's panels, their operators, and the File menu's entries."""

from typing import Any

import bpy

from ..cli import main
from . import background, jobs, preferences, previews, settings
from .capture import panel as capture_panel
from .check import panel as check_panel
from .files import export, importing
from .library import clips, indexing, queries, sentences
from .library import panel as library_panel
from .library import settings as library_settings
from .loop import panel as loop_panel
from .reference import decisions, editing, send
from .reference import panel as reference_panel
from .retarget import fit, roles
from .retarget import panel as retarget_panel
from .shot import acting, file_actions, marks, overlay, rehearsal
from .shot import panel as shot_panel
from .shot import settings as shot_settings
from .typed_bpy import props, register_class

__all__ = ["register", "unregister"]

# A property group comes before its users, and a panel before its sub-panels. The sidebar has
# its panels in this order: send, direct, find, capture, and then the tools for motion that exists.
_MODULES = (
    shot_settings,
    settings,
    preferences,
    send,
    decisions,
    export,
    importing,
    library_settings,
    indexing,
    clips,
    sentences,
    reference_panel,
    editing,
    shot_panel,
    marks,
    acting,
    library_panel,
    capture_panel,
    retarget_panel,
    fit,
    roles,
    check_panel,
    loop_panel,
)
# Blender gets each class whose name has our prefix, in the order of the definitions.
_CLASSES = [
    cls
    for module in _MODULES
    for name, cls in vars(module).items()
    if name.startswith("ANIMATICA_REF_") and cls.__module__ == module.__name__
]
_types: Any = bpy.types  # the stubs know nothing of what an add-on adds to these
_commands: list[object] = []


def register() -> None:
    """Add the panels, operators, settings and menu entries, and `blender -c animatica`."""
    for cls in _CLASSES:
        register_class(cls)
    _types.Scene.animatica_ref = props.PointerProperty(type=settings.ANIMATICA_REF_Settings)
    # On the window manager, a change pushes no undo step.
    _types.WindowManager.animatica_ref_all_notes = props.BoolProperty(
        name="All Notes", description="Show or hide the last job's other notes"
    )
    _types.WindowManager.animatica_ref_library = props.PointerProperty(
        type=library_settings.ANIMATICA_REF_Browser, options={"SKIP_SAVE"}
    )
    jobs.register()
    previews.register()
    clips.register()
    rehearsal.register()
    overlay.register()
    _types.TOPBAR_MT_file_import.append(importing.menu_entry)
    _types.TOPBAR_MT_file_export.append(export.menu_entry)
    _commands.append(bpy.utils.register_cli_command("animatica", main))


def unregister() -> None:
    """Remove everything that `register` added, and end all running work."""
    while _commands:
        bpy.utils.unregister_cli_command(_commands.pop())
    _types.TOPBAR_MT_file_export.remove(export.menu_entry)
    _types.TOPBAR_MT_file_import.remove(importing.menu_entry)
    overlay.unregister()
    rehearsal.unregister()
    jobs.unregister()
    previews.unregister()
    clips.unregister()
    background.cancel_all()
    queries.forget_all()
    file_actions.forget()
    del _types.WindowManager.animatica_ref_library
    del _types.WindowManager.animatica_ref_all_notes
    del _types.Scene.animatica_ref
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
