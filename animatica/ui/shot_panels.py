"""The closed panels under Reference: Shot, Constraints and Options."""

from typing import Any

from bpy.types import Context, Menu, UILayout, UIList

from ..mmcp.model_options import Option
from . import drawing, jobs, models
from .drawing import button, form, offered
from .settings import required_armature, settings_of, source_armature
from .shot_settings import FEATURES, KINDS, boundaries, label, marked_frames

_ICONS = {kind: icon for kind, _, _, icon, _ in KINDS}


def _refusal(settings: Any, segment: Any) -> str:
    """A segment is not at fault for a server that has yet to be asked."""
    return models.lack(settings, FEATURES[segment.kind]) if models.chosen_model(settings) else ""


class _UnderReference(drawing.RigPanel):
    bl_parent_id = "ANIMATICA_REF_PT_send"


class ANIMATICA_REF_UL_segments(UIList):
    def draw_item(
        self,
        context: Context,
        layout: UILayout,
        _shot: Any,
        segment: Any,
        _icon: int,
        _owner: Any,
        _name: str,
    ) -> None:
        row = layout.split(factor=0.7)
        row.alert = bool(_refusal(settings_of(context), segment))
        row.label(text=label(segment), icon=_ICONS[segment.kind], translate=False)
        row.prop(segment, "length", text="", emboss=False)


class ANIMATICA_REF_MT_add_segment(Menu):
    """Add a segment to the end of the shot"""

    bl_label = "Add Segment"

    def draw(self, context: Context) -> None:
        for kind, name, _, icon, _ in KINDS:
            row, lack = self.layout.row(), models.lack(settings_of(context), FEATURES[kind])
            row.enabled = not lack
            button(row, "add_segment", f"{name}  ({lack})" if lack else name, icon, kind=kind)


class ANIMATICA_REF_PT_shot(_UnderReference):
    bl_label = "Shot"

    def draw(self, context: Context) -> None:
        settings, layout = settings_of(context), self.layout.column()
        shot, layout.enabled = settings.shot, jobs.current is None
        if shot.segments:
            _draw_segments(layout, context, shot)
        else:
            drawing.wrapped(layout, context, "Segments play one after another, in one take.")
            layout.menu("ANIMATICA_REF_MT_add_segment", icon="ADD")
        layout.separator()
        row = offered(layout, context, models.lack(settings, "pose")).row(align=True)
        row.prop(shot, "pose_prompt", text="", placeholder="A single pose from text")
        button(row, "pose_from_text", "", "ARMATURE_DATA")


def _draw_segments(layout: UILayout, context: Context, shot: Any) -> None:
    row = layout.row()
    row.template_list("ANIMATICA_REF_UL_segments", "", shot, "segments", shot, "active", rows=4)
    buttons = row.column(align=True)
    buttons.menu("ANIMATICA_REF_MT_add_segment", text="", icon="ADD")
    button(buttons, "remove_segment", "", "REMOVE")
    buttons.separator()
    button(buttons, "move_segment", "", "TRIA_UP", step=-1)
    button(buttons, "move_segment", "", "TRIA_DOWN", step=1)
    if marked_frames(context.scene) != boundaries(shot):
        button(layout, "time_by_markers", icon="MARKER_HLT")
    if shot.active < len(shot.segments):
        segment, settings = shot.segments[shot.active], settings_of(context)
        fields = offered(layout, context, _refusal(settings, segment), in_use=True)
        _draw_segment(form(fields), settings, segment)
        button(layout, "redo_segment", icon="FILE_REFRESH")


def _draw_segment(fields: UILayout, settings: Any, segment: Any) -> None:
    if segment.kind == "REFERENCE":
        fields.prop(segment, "use_file")
        if segment.use_file:
            fields.prop(segment, "filepath")
            fields.prop(segment, "action_name", placeholder="The first")
        else:
            fields.prop(segment, "armature", placeholder="The same", icon="ARMATURE_DATA")
            fields.prop(segment, "action", placeholder="What it plays")
        if segment.prompt or not models.lack(settings, "text"):
            fields.prop(segment, "prompt", placeholder="Optional")
    elif segment.kind == "TEXT":
        fields.prop(segment, "prompt", text="", placeholder="A person sits down")
    elif segment.kind == "VIDEO":
        fields.prop(segment, "video", placeholder="File or URL")
        trim = fields.column(align=True)
        trim.prop(segment, "start_s")
        trim.prop(segment, "end_s")
        fields.prop(segment, "fps")


class ANIMATICA_REF_PT_constraints(_UnderReference):
    bl_label = "Constraints"

    def draw(self, context: Context) -> None:
        settings, layout = settings_of(context), self.layout.column()
        shot, layout.enabled = settings.shot, jobs.current is None
        if models.chosen_model(settings) is None:
            drawing.wrapped(layout, context, models.lack(settings, "root_path"), "INFO")

        def part(feature: str, in_use: object) -> UILayout:
            lack = models.lack(settings, feature) if models.chosen_model(settings) else ""
            return offered(layout, context, lack, in_use)

        way = form(part("root_path", shot.curve or shot.waypoints))
        way.prop(shot, "curve", icon="CURVE_DATA")
        way.prop(shot, "waypoints")
        form(part("ground_height", shot.ground)).prop(shot, "ground", icon="MESH_DATA")
        _draw_key_poses(part("pose_keyframe", len(shot.key_poses) or shot.match_ends), shot)
        _draw_pins(part("effector_target", len(shot.pins)), context, shot)


def _draw_key_poses(layout: UILayout, shot: Any) -> None:
    form(layout).prop(shot, "match_ends")
    for index, key in enumerate(shot.key_poses):
        row = layout.row(align=True)
        row.prop(key, "frame")
        row.prop(key, "placed", text="", icon="PINNED" if key.placed else "UNPINNED")
        button(row, "remove_constraint", "", "X", pin=False, index=index)
    button(layout, "add_key_pose", icon="ARMATURE_DATA")


def _draw_pins(layout: UILayout, context: Context, shot: Any) -> None:
    for index, pin in enumerate(shot.pins):
        box = layout.box().column(align=True)
        row = box.row(align=True)
        row.prop(pin, "joint", text="")
        button(row, "remove_constraint", "", "X", pin=True, index=index)
        if pin.joint == "BONE":
            box.prop_search(pin, "bone", required_armature(context).data, "bones", text="")
        box.prop(pin, "target", text="")
        row = box.row(align=True)
        row.prop(pin, "frame_start")
        row.prop(pin, "frame_end")
    button(layout, "add_pin", icon="HOOK")


class ANIMATICA_REF_PT_options(_UnderReference):
    bl_label = "Options"

    def draw(self, context: Context) -> None:
        settings, rig = settings_of(context), source_armature(context).data
        layout = form(self.layout)
        layout.prop(settings, "samples")
        if models.has_variation(settings):
            layout.prop(settings, "variation")
        for option in models.own_options(settings):
            if entry := settings.options.get(option.name):
                _draw_option(layout, context, option, entry)
        offered(layout, context, models.lack(settings, "loop"), settings.loop).prop(
            settings, "loop"
        )
        layout.prop(settings, "all_selected")
        layout.prop(settings, "travel")
        layout.prop_search(settings, "root", rig, "bones")
        layout.prop_search(settings, "bones", rig, "collections_all", icon="GROUP_BONE")
        if settings.server == "URL":
            layout.prop(settings, "timeout")
        button(self.layout, "reset_channels", icon="LOOP_BACK")


def _draw_option(layout: UILayout, context: Context, option: Option, entry: Any) -> None:
    if option.kind in ("enum", "flags"):
        split = layout.split(factor=0.4)
        title, choices = split.row(), split.column(align=True)
        title.alignment = "RIGHT"
        title.label(text=option.title, translate=False)
        chosen = set(entry.text.split(",")) - {""} if option.kind == "flags" else {entry.text}
        for value in map(str, option.values):
            text = ",".join(sorted(chosen ^ {value})) if option.kind == "flags" else value
            button(
                choices,
                "set_option",
                value,
                depress=value in chosen,
                option=option.name,
                value=text,
            )
    else:
        layout.prop(entry, models.FIELDS[option.kind], text=option.title, translate=False)
    if option.description:  # a tooltip can only be set when the add-on is registered
        hint = layout.column()
        hint.active = False
        drawing.wrapped(hint, context, option.description)


CLASSES = (
    ANIMATICA_REF_UL_segments,
    ANIMATICA_REF_MT_add_segment,
    ANIMATICA_REF_PT_shot,
    ANIMATICA_REF_PT_constraints,
    ANIMATICA_REF_PT_options,
)
