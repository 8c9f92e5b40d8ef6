"""The sidebar panel and its operators."""

import bpy

from ..cli import main
from . import (
    check,
    example,
    export,
    importing,
    jobs,
    keeping,
    panel,
    preferences,
    retarget,
    roles,
    send,
    settings,
    shot,
    shot_panels,
)

__all__ = ["register", "unregister"]

_CLASSES = (
    *settings.CLASSES,
    *example.CLASSES,
    *preferences.CLASSES,
    *send.CLASSES,
    *keeping.CLASSES,
    *shot.CLASSES,
    *export.CLASSES,
    *importing.CLASSES,
    *panel.CLASSES,
    *shot_panels.CLASSES,
    *check.CLASSES,
    *retarget.CLASSES,
    *roles.CLASSES,
)
_commands: list[object] = []


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    bpy.types.Scene.animatica_ref = bpy.props.PointerProperty(type=settings.ANIMATICA_REF_Settings)
    jobs.register()
    bpy.types.TOPBAR_MT_file_import.append(importing.menu_entry)
    bpy.types.TOPBAR_MT_file_export.append(export.menu_entry)
    _commands.append(bpy.utils.register_cli_command("animatica", main))


def unregister() -> None:
    while _commands:
        bpy.utils.unregister_cli_command(_commands.pop())
    bpy.types.TOPBAR_MT_file_export.remove(export.menu_entry)
    bpy.types.TOPBAR_MT_file_import.remove(importing.menu_entry)
    jobs.unregister()
    del bpy.types.Scene.animatica_ref
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
