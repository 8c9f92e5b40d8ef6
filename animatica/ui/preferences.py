"""Tokens, by server. They are kept with Blender's preferences, and never in a .blend."""

from contextlib import suppress
from typing import cast

from bpy.types import AddonPreferences, Context, Operator, PropertyGroup

from ..errors import AnimaticaError
from ..hosts import is_loopback
from ..mmcp.urls import base_url
from . import drawing
from .lookup import settings_of
from .typed_bpy import Items, Status, props, user_preferences

ADDON = (__package__ or "").rpartition(".")[0]  # the package's name, as it is installed


class ANIMATICA_REF_Server(PropertyGroup):
    url: str = props.StringProperty(name="URL", description="The server that the token is for")
    token: str = props.StringProperty(
        name="Token",
        description="Sent to this server alone. Empty: ANIMATICA_TOKEN from the environment",
        subtype="PASSWORD",
    )


class ANIMATICA_REF_Preferences(AddonPreferences):
    bl_idname = ADDON

    servers: Items[ANIMATICA_REF_Server] = props.CollectionProperty(type=ANIMATICA_REF_Server)

    def draw(self, context: Context) -> None:
        for index, server in enumerate(self.servers):
            row = self.layout.row(align=True)
            row.prop(server, "url", text="", placeholder="URL")
            row.prop(server, "token", text="", placeholder="Token")
            drawing.button(row, "remove_token", text="", icon="X", index=index)
        drawing.button(self.layout, "add_token", icon="ADD")


def _addon_preferences(context: Context) -> ANIMATICA_REF_Preferences | None:
    """Our preferences. None if the package was registered by a script, and not as an add-on."""
    addon = context.preferences and context.preferences.addons.get(ADDON)
    return cast(ANIMATICA_REF_Preferences, addon.preferences) if addon else None


def token_for(context: Context, url: str) -> str | None:
    """The token to send to a server: "" for none, and None for the environment's ANIMATICA_TOKEN.

    A .blend from anyone may name any URL, so the environment's token goes only to this machine and
    to the servers that are listed without one.
    """
    if preferences := _addon_preferences(context):
        for server in preferences.servers:
            with suppress(AnimaticaError):
                if base_url(server.url).lower() == base_url(url).lower():
                    return server.token or None
    return None if is_loopback(base_url(url)) else ""


class ANIMATICA_REF_OT_add_token(Operator):
    """Add a server that needs a token"""

    bl_idname = "animatica_ref.add_token"
    bl_label = "Add Token"
    bl_options = {"INTERNAL"}

    def execute(self, context: Context) -> Status:
        if not (preferences := _addon_preferences(context)):
            return {"CANCELLED"}
        settings = settings_of(context)
        preferences.servers.add().url = settings.url if settings.server == "URL" else ""
        user_preferences().is_dirty = True
        return {"FINISHED"}


class ANIMATICA_REF_OT_remove_token(Operator):
    """Forget this server's token"""

    bl_idname = "animatica_ref.remove_token"
    bl_label = "Remove Token"
    bl_options = {"INTERNAL"}

    index: int = props.IntProperty(
        name="Server", description="Its place in the list, from 0", min=0
    )

    def execute(self, context: Context) -> Status:
        if not (preferences := _addon_preferences(context)):
            return {"CANCELLED"}
        preferences.servers.remove(self.index)
        user_preferences().is_dirty = True
        return {"FINISHED"}
