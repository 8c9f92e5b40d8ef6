"""The sidebar: 3D Viewport > N > Animatica."""

from typing import Any

from bpy.types import Context, Menu, Object, UILayout

from ..blender import timeline
from ..blender.playback import live_strips
from ..files import size_text
from ..formats.reference import estimated_size
from ..mmcp.capabilities import DEFAULT_REQUEST_BYTES
from ..words import count
from . import drawing, models
from .drawing import form
from .settings import (
    chosen_armature,
    reference_range,
    settings_of,
    source_armature,
    waiting_take,
)
from .shot_settings import boundaries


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
        fields.prop(settings, "armature", placeholder=armature.name, icon="ARMATURE_DATA")
        if settings.shot.segments:
            _draw_shot(fields, settings.shot)
            _draw_server(fields, settings)
        else:
            frames = _draw_reference(fields, context)
            fields.separator(factor=0.5)
            _draw_length(fields, settings, frames)
            _draw_server(fields, settings)
            if settings.prompt or not models.lack(settings, "text"):
                fields.prop(settings, "prompt", placeholder="Optional")
            _draw_size(fields, settings, armature, frames)
        if buttons := drawing.main_button(layout, "send", "animatica_ref.send_reference", "PLAY"):
            buttons.operator(
                "animatica_ref.export_reference", text="Export Reference…", icon="EXPORT"
            )
        if (waiting := waiting_take(context, armature)) and not waiting.is_repair:
            _draw_waiting(layout, context, waiting)
        drawing.last_report(layout, context, "send")


def _draw_reference(layout: UILayout, context: Context) -> int:
    """Returns how many frames would be sent."""
    settings = settings_of(context)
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


def _draw_shot(layout: UILayout, shot: Any) -> None:
    layout.prop(shot, "frame_start")
    _remark(
        layout, [f"{count(len(shot.segments), 'segment')}, to frame {boundaries(shot)[-1] - 1}"]
    )


def _draw_length(layout: UILayout, settings: Any, frames: int) -> None:
    row = layout.row(heading="Set Length", align=True)
    row.prop(settings, "use_length", text="")
    if settings.use_length:
        row.prop(settings, "length", text="")
    else:
        _automatic(row, f"{frames} frames")


def _draw_server(layout: UILayout, settings: Any) -> None:
    layout.prop(settings, "seed")
    layout.row().prop(settings, "server", expand=True)
    if settings.server == "URL":
        layout.prop(settings, "url")
        row, model = layout.row(align=True), models.chosen_model(settings)
        row.prop(settings, "model", placeholder=model.id if model else "Automatic")
        drawing.button(row, "connect", "", "LINKED" if model else "UNLINKED")


def _draw_size(layout: UILayout, settings: Any, armature: Object, frames: int) -> None:
    collection = armature.data.collections_all.get(settings.bones)
    bones = armature.data.bones
    joints = (
        len(collection.bones_recursive)
        if collection
        else sum(b.use_deform for b in bones) or len(bones)
    )
    model, size = models.chosen_model(settings), estimated_size(frames, joints)
    if model and "motion_reference" not in model.features:
        _remark(layout, ["Will be sent as key poses"] * model.follows_guides)
        return
    limit = model.max_request_bytes if model else DEFAULT_REQUEST_BYTES
    lines = [f"About {size_text(size)} to send, of {size_text(limit)}"]
    if size > limit or frames > ((model and model.max_reference_frames) or frames):
        lines.append("Will be reduced to fit the limit")
    _remark(layout, lines)


def _remark(layout: UILayout, lines: list[str]) -> None:
    column = layout.column(align=True)
    column.active = False
    for line in lines:
        row = column.row()
        row.alignment = "RIGHT"
        row.label(text=line)


def _draw_waiting(layout: UILayout, context: Context, waiting: Any) -> None:
    row = drawing.decision(layout, context, waiting).row(align=True)
    drawing.button(row, "next_take", icon="FILE_REFRESH")
    row.menu("ANIMATICA_REF_MT_keep_as")


class ANIMATICA_REF_MT_keep_as(Menu):
    """Other ways to keep the take"""

    bl_label = "Keep As"

    def draw(self, context: Context) -> None:
        drawing.button(self.layout, "keep_take", "New Action", "ACTION")
        drawing.button(self.layout, "keep_as_strip", "NLA Strip", "NLA")
        self.layout.operator_context = "INVOKE_DEFAULT"
        drawing.button(self.layout, "splice_take", "Splice into Frames…", "SEQ_STRIP_DUPLICATE")


CLASSES = (ANIMATICA_REF_MT_keep_as, ANIMATICA_REF_PT_send)
