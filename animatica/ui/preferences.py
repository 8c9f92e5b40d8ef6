"""Tokens, by server. They are kept with Blender's preferences, and never in a .blend."""

from contextlib import suppress
from typing import Any

import bpy
from bpy.props import CollectionProperty, IntProperty, StringProperty
from bpy.types import AddonPreferences, Context, Operator, PropertyGroup

from ..errors import AnimaticaError
from ..mmcp.urls import base_url, is_loopback
from . import drawing
from .settings import settings_of

ADDON = (__package__ or "").rpartition(".")[0]


def _servers(context: Context) -> Any:
    addon = context.preferences.addons.get(ADDON)
    return addon.preferences.servers if addon and addon.preferences else ()


def token_for(context: Context, url: str) -> str | None:
    """None stands for ANIMATICA_TOKEN. A .blend from anyone may name any URL, so that token goes
    only to this machine and to the servers that are listed without one."""
    for server in _servers(context):
        with suppress(AnimaticaError):
            if base_url(server.url).lower() == base_url(url).lower():
                return server.token or None
    return None if is_loopback(base_url(url)) else ""


class ANIMATICA_REF_Server(PropertyGroup):
    url: StringProperty(name="URL", description="The server that the token is for")
    token: StringProperty(
        name="Token",
        description="Sent to this server alone. Empty: ANIMATICA_TOKEN from the environment",
        subtype="PASSWORD",
    )


class ANIMATICA_REF_Preferences(AddonPreferences):
    bl_idname = ADDON

    servers: CollectionProperty(type=ANIMATICA_REF_Server)

    def draw(self, context: Context) -> None:
        for index, server in enumerate(self.servers):
            row = self.layout.row(align=True)
            row.prop(server, "url", text="", placeholder="URL")
            row.prop(server, "token", text="", placeholder="Token")
            drawing.button(row, "remove_token", text="", icon="X", index=index)
        drawing.button(self.layout, "add_token", icon="ADD")


class ANIMATICA_REF_OT_add_token(Operator):
    """Add a server that needs a token"""

    bl_idname = "animatica_ref.add_token"
    bl_label = "Add Token"
    bl_options = {"INTERNAL"}

    def execute(self, context: Context) -> set[str]:
        settings = settings_of(context)
        _servers(context).add().url = settings.url if settings.server == "URL" else ""
        context.preferences.is_dirty = True
        return {"FINISHED"}


class ANIMATICA_REF_OT_remove_token(Operator):
    """Forget this server's token"""

    bl_idname = "animatica_ref.remove_token"
    bl_label = "Remove Token"
    bl_options = {"INTERNAL"}

    index: IntProperty(name="Server", description="Its place in the list, from 0", min=0)

    def execute(self, context: Context) -> set[str]:
        _servers(context).remove(self.index)
        bpy.context.preferences.is_dirty = True
        return {"FINISHED"}


CLASSES = (
    ANIMATICA_REF_Server,
    ANIMATICA_REF_Preferences,
    ANIMATICA_REF_OT_add_token,
    ANIMATICA_REF_OT_remove_token,
)
