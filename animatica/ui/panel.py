"""The sidebar: 3D Viewport > N > Animatica."""

from typing import Any

from bpy.types import Context, Object, UILayout

from ..blender import timeline
from ..blender.playback import live_strips
from ..files import size_text
from ..formats.reference import estimated_size
from ..mmcp import builtin
from ..mmcp.capabilities import DEFAULT_REQUEST_BYTES
from . import drawing
from .drawing import form
from .send import models_seen
from .settings import (
    chosen_armature,
    reference_range,
    settings_of,
    source_armature,
    waiting_take,
)


class ANIMATICA_REF_PT_send(drawing.SidebarPanel):
    bl_label = "Reference"

    def draw(self, context: Context) -> None:
        layout, settings, armature = self.layout, settings_of(context), chosen_armature(context)
        if armature is None:
            if any(other.type == "ARMATURE" for other in context.scene.objects):
                form(layout).prop(settings, "armature")
                drawing.wrapped(layout, context, "Select an armature, or choose one here.", "INFO")
            else:
                drawing.wrapped(
                    layout,
                    context,
                    "This scene has no armature. Import an animated character, or try ours.",
                )
                row = layout.row()
                row.scale_y = 1.5
                row.operator("animatica_ref.add_example", icon="OUTLINER_OB_ARMATURE")
            drawing.last_report(layout, context, "send")
            return

        fields = form(layout)
        frames = _draw_reference(fields, context, armature)
        fields.separator(factor=0.5)
        _draw_take(fields, settings, frames)
        _draw_size(fields, settings, armature, frames)
        if buttons := drawing.main_button(layout, "send", "animatica_ref.send_reference", "PLAY"):
            buttons.operator(
                "animatica_ref.export_reference", text="Export Reference…", icon="EXPORT"
            )
        if (waiting := waiting_take(context, armature)) and not waiting.is_repair:
            column = drawing.decision(layout, context, waiting)
            column.operator("animatica_ref.next_take", icon="FILE_REFRESH")
        drawing.last_report(layout, context, "send")


def _draw_reference(layout: UILayout, context: Context, armature: Object) -> int:
    """Returns how many frames would be sent."""
    settings = settings_of(context)
    layout.prop(settings, "armature", placeholder=armature.name, icon="ARMATURE_DATA")
    if sum(other.type == "ARMATURE" for other in context.scene.objects) > 1:
        layout.prop(settings, "source", placeholder="The same", icon="ARMATURE_DATA")
    armature = source_armature(context)
    waiting = waiting_take(context, armature)
    playing = armature.animation_data and armature.animation_data.action
    if waiting:
        playing = waiting.take if waiting.is_repair else waiting.previous
    fallback = "NLA strips" if live_strips(armature) else playing.name if playing else "None"
    layout.prop(settings, "action", placeholder=fallback)
    start, end = reference_range(context, armature)
    row = layout.row(heading="Set Frames", align=True)
    row.prop(settings, "use_range", text="")
    if settings.use_range:
        row.prop(settings, "frame_start", text="")
        row.prop(settings, "frame_end", text="")
    else:
        _automatic(row, f"{start:.0f} to {end:.0f}")
    return max(timeline.frame_count(start, end), 0)


def _automatic(layout: UILayout, text: str) -> None:
    value = layout.row()
    value.active = False
    value.label(text=text)


def _draw_take(layout: UILayout, settings: Any, frames: int) -> None:
    row = layout.row(heading="Set Length", align=True)
    row.prop(settings, "use_length", text="")
    if settings.use_length:
        row.prop(settings, "length", text="")
    else:
        _automatic(row, f"{frames} frames")
    layout.prop(settings, "seed")
    layout.row().prop(settings, "server", expand=True)
    if settings.server == "URL":
        layout.prop(settings, "url")
        layout.prop(settings, "model", placeholder="Automatic")


def _draw_size(layout: UILayout, settings: Any, armature: Object, frames: int) -> None:
    collection = armature.data.collections_all.get(settings.bones)
    bones = armature.data.bones
    joints = (
        len(collection.bones_recursive)
        if collection
        else sum(b.use_deform for b in bones) or len(bones)
    )
    limit, most_frames = builtin.MAX_REQUEST_BYTES, builtin.MAX_REFERENCE_FRAMES
    if settings.server == "URL":  # the protocol's default, until the server has told us its own
        model = models_seen.get((settings.url, settings.model.strip()))
        limit = model.max_request_bytes if model else DEFAULT_REQUEST_BYTES
        most_frames = (model and model.max_reference_frames) or frames
    size = estimated_size(frames, joints)
    column = layout.column(align=True)
    column.active = False
    lines = [f"About {size_text(size)} to send, of {size_text(limit)}"]
    if size > limit or frames > most_frames:
        lines.append("Will be reduced to fit the limit")
    for line in lines:
        row = column.row()
        row.alignment = "RIGHT"
        row.label(text=line)


class ANIMATICA_REF_PT_options(drawing.RigPanel):
    bl_label = "Options"
    bl_parent_id = "ANIMATICA_REF_PT_send"

    def draw(self, context: Context) -> None:
        settings, rig = settings_of(context), source_armature(context).data
        layout = form(self.layout)
        layout.prop(settings, "travel")
        layout.prop_search(settings, "root", rig, "bones")
        layout.prop_search(settings, "bones", rig, "collections_all", icon="GROUP_BONE")
        if settings.server == "URL":
            layout.prop(settings, "timeout")
        self.layout.operator("animatica_ref.reset_channels", icon="LOOP_BACK")


CLASSES = (ANIMATICA_REF_PT_send, ANIMATICA_REF_PT_options)
