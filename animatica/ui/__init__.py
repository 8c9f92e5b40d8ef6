"""The sidebar panel and its operators."""

import bpy

from ..cli import main
from . import example, export, jobs, panel, send, settings

__all__ = ["register", "unregister"]

_CLASSES = (*settings.CLASSES, *example.CLASSES, *send.CLASSES, *export.CLASSES, *panel.CLASSES)
_commands: list[object] = []


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    bpy.types.Scene.animatica_ref = bpy.props.PointerProperty(type=settings.ANIMATICA_REF_Settings)
    jobs.register()
    _commands.append(bpy.utils.register_cli_command("animatica", main))


def unregister() -> None:
    while _commands:
        bpy.utils.unregister_cli_command(_commands.pop())
    jobs.unregister()
    del bpy.types.Scene.animatica_ref
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
