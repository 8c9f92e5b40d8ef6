"""The Reference panel, at 3D Viewport > N > Animatica, and its Engine and Options sub-panels."""

from bpy.types import Context, Menu, Object, UILayout

from ...blender.access import active_action, armature_data
from ...blender.builder import add_example
from ...blender.scene import timeline
from ...blender.scene.channels import write_values
from ...blender.scene.layers import has_additive_layer
from ...blender.scene.playback import live_strips
from ...blender.scene.preview import is_previewing, own_action
from ...files import size_text
from ...formats.reference import estimated_size
from ...shots.capabilities import DEFAULT_REQUEST_BYTES, ModelOption
from ...words import count
from .. import drawing, jobs, models, takes
from ..drawing import button, form, wrapped_label
from ..lookup import (
    chosen_armature,
    reference_range,
    required_armature,
    scene_armatures,
    settings_of,
    source_armature,
    waiting_take,
)
from ..settings import ANIMATICA_REF_Option, ANIMATICA_REF_Settings
from ..shot.settings import segment_boundaries
from ..typed_bpy import Status, props


class ANIMATICA_REF_PT_send(drawing.SidebarPanel):
    bl_label = "Reference"

    def draw(self, context: Context) -> None:
        layout = self.layout
        if armature := chosen_armature(context):
            _draw_settings(form(layout), context, armature)
            _draw_buttons(layout, context, armature)
        elif scene_armatures():
            form(layout).prop(settings_of(context), "armature")
            wrapped_label(layout, context, "Select an armature, or choose one here.", "INFO")
        else:
            hint = "This scene has no armature. Import an animated character, or try ours."
            wrapped_label(layout, context, hint)
            row = layout.row()
            row.scale_y = 1.5
            button(row, "add_example", icon="OUTLINER_OB_ARMATURE")
        drawing.last_report(layout, context, "send")


def _draw_settings(layout: UILayout, context: Context, armature: Object) -> None:
    """Add the fields that say what is sent, and to which server."""
    settings = settings_of(context)
    layout.prop(settings, "armature", placeholder=armature.name, icon="ARMATURE_DATA")
    if (shot := settings.shot).segments:
        layout.prop(shot, "frame_start")
        last = segment_boundaries(shot)[-1] - 1
        _draw_remarks(layout, f"{count(len(shot.segments), 'segment')}, to frame {last}")
        layout.prop(settings, "seed")
        return
    source = source_armature(context)
    start, end = reference_range(context, source)
    frames = max(timeline.frame_count(start, end), 0)
    if len(scene_armatures()) > 1:
        layout.prop(settings, "source", placeholder="The same", icon="ARMATURE_DATA")
    layout.prop(settings, "action", placeholder=_default_reference_name(context, source))
    row = layout.row(heading="Set Frames", align=True)
    _draw_override(
        row, settings, "use_range", ("frame_start", "frame_end"), f"{start:.0f} to {end:.0f}"
    )
    layout.separator(factor=0.5)
    row = layout.row(heading="Set Length", align=True)
    _draw_override(row, settings, "use_length", ("length",), f"{frames} frames")
    layout.prop(settings, "seed")
    if settings.prompt or models.reads_reference_prompts(settings):
        layout.prop(settings, "prompt", placeholder="Optional")
    _draw_request_size(layout, settings, armature, frames)


def _default_reference_name(context: Context, armature: Object) -> str:
    """The name of what is sent when the panel names no action."""
    if live_strips(armature):
        return "NLA strips"
    if waiting := waiting_take(context, armature):
        action = waiting.take if waiting.is_repair else waiting.previous
    else:
        action = own_action(armature) if is_previewing(armature) else active_action(armature)
    return action.name if action else "None"


def _draw_override(
    row: UILayout,
    settings: ANIMATICA_REF_Settings,
    switch: str,
    fields: tuple[str, ...],
    automatic: str,
) -> None:
    """Add the checkbox `switch`, then `fields` if it is ticked, else the automatic value, grey."""
    row.prop(settings, switch, text="")
    if getattr(settings, switch):
        for field in fields:
            row.prop(settings, field, text="")
    else:
        value = row.row()
        value.active = False
        value.label(text=automatic)


def _draw_request_size(
    layout: UILayout, settings: ANIMATICA_REF_Settings, armature: Object, frames: int
) -> None:
    """Add an estimate of the request's size, and say if the reference cannot be sent as it is."""
    model = models.chosen_model(settings)
    if model and "motion_reference" not in model.features:
        if model.takes_reference_poses:
            _draw_remarks(layout, "Will be sent as key poses")
        return
    size = estimated_size(frames, _joint_count(armature, settings.bones))
    max_size = model.max_request_bytes if model else DEFAULT_REQUEST_BYTES
    max_frames = model.max_reference_frames if model else None
    lines = [f"About {size_text(size)} to send, of {size_text(max_size)}"]
    if size > max_size or (max_frames and frames > max_frames):
        lines.append("Will be reduced to fit the limit")
    _draw_remarks(layout, *lines)


def _joint_count(armature: Object, collection_name: str) -> int:
    """About how many joints are sent: the bone collection's, else the deform bones, else all."""
    data = armature_data(armature)
    if collection := data.collections_all.get(collection_name):
        return len(collection.bones_recursive)
    return sum(bone.use_deform for bone in data.bones) or len(data.bones)


def _draw_remarks(layout: UILayout, *lines: str) -> None:
    """Add lines of grey text, aligned on the right."""
    column = layout.column(align=True)
    column.active = False
    for line in lines:
        row = column.row()
        row.alignment = "RIGHT"
        row.label(text=line)


def _draw_buttons(layout: UILayout, context: Context, armature: Object) -> None:
    """Add Send Reference and Export Reference, and the buttons of a take that waits."""
    if buttons := drawing.main_button(layout, "send", "animatica_ref.send_reference", "PLAY"):
        button(buttons, "export_reference", "Export Reference…", "EXPORT")
    if (waiting := waiting_take(context, armature)) and not waiting.is_repair:
        if not waiting.from_sentence or models.why_no_library():  # else the Library panel has it
            drawing.take_buttons(layout, context, waiting)
    elif has_additive_layer(armature):
        box = layout.box()
        wrapped_label(box, context, "Your keys add to the take below", "NLA")
        button(box, "lock_feet", icon="SNAP_ON")


class ANIMATICA_REF_MT_keep_as(Menu):
    """Other ways to keep the take"""

    bl_label = "Keep As"

    layout: UILayout

    def draw(self, _context: Context | None) -> None:
        button(self.layout, "keep_take", "New Action", "ACTION")
        button(self.layout, "keep_as_strip", "NLA Strip", "NLA")
        button(self.layout, "keep_as_layer", "Additive Layer", "RENDERLAYERS")
        self.layout.operator_context = "INVOKE_DEFAULT"
        button(self.layout, "splice_take", "Splice into Frames…", "SEQ_STRIP_DUPLICATE")


class ANIMATICA_REF_OT_add_example(jobs.IdleOperator):
    """Add a walking figure to try a sentence or Send Reference on"""

    bl_idname = "animatica_ref.add_example"
    bl_label = "Add Example"
    bl_options = {"UNDO"}

    def execute(self, context: Context) -> Status:
        add_example()
        jobs.finish(None)
        return {"FINISHED"}


class ANIMATICA_REF_PT_engine(drawing.RigPanel):
    bl_label = "Engine"
    bl_parent_id = "ANIMATICA_REF_PT_send"

    def draw_header_preset(self, context: Context) -> None:
        _draw_remarks(self.layout, "Server" if settings_of(context).server == "URL" else "Built-in")

    def draw(self, context: Context) -> None:
        settings, layout = settings_of(context), form(self.layout)
        layout.row().prop(settings, "server", expand=True)
        if settings.server == "URL":
            layout.prop(settings, "url")
            row, model = layout.row(align=True), models.chosen_model(settings)
            row.prop(settings, "model", placeholder=model.id if model else "Automatic")
            button(row, "connect", "", "LINKED" if model else "UNLINKED")
            layout.prop(settings, "timeout")


class ANIMATICA_REF_PT_options(drawing.RigPanel):
    bl_label = "Options"
    bl_parent_id = "ANIMATICA_REF_PT_send"

    def draw(self, context: Context) -> None:
        settings, source = settings_of(context), armature_data(source_armature(context))
        layout = form(self.layout)
        layout.prop(settings, "samples")
        if models.has_variation(settings):
            layout.prop(settings, "variation")
        for option in models.generic_options(settings):
            if entry := settings.options.get(option.name):
                _draw_model_option(layout, context, option, entry)
        why_no_loop = models.why_unavailable(settings, "loop")
        drawing.feature_column(layout, context, why_no_loop, settings.loop).prop(settings, "loop")
        layout.prop(settings, "all_selected")
        layout.prop(settings, "travel")
        layout.prop_search(settings, "root", source, "bones")
        layout.prop_search(settings, "bones", source, "collections_all", icon="GROUP_BONE")
        button(self.layout, "reset_channels", icon="LOOP_BACK")


def _draw_model_option(
    layout: UILayout, context: Context, option: ModelOption, entry: ANIMATICA_REF_Option
) -> None:
    """Add the control and the description of one of the model's own options."""
    if option.kind in ("enum", "flags"):
        split = layout.split(factor=0.4)
        title = split.row()
        title.alignment = "RIGHT"
        title.label(text=option.title, translate=False)
        _draw_choices(split.column(align=True), option, entry.text)
    else:
        layout.prop(entry, models.FIELDS[option.kind], text=option.title, translate=False)
    if option.description:  # a tooltip can only be set when the add-on is registered
        hint = layout.column()
        hint.active = False
        wrapped_label(hint, context, option.description)


def _draw_choices(layout: UILayout, option: ModelOption, stored: str) -> None:
    """Add a button for each of an option's values. It chooses an enum's, and toggles a flag."""
    chosen = set(stored.split(",")) - {""} if option.kind == "flags" else {stored}
    for value in map(str, option.values):
        on_click = ",".join(sorted(chosen ^ {value})) if option.kind == "flags" else value
        is_chosen = value in chosen
        button(layout, "set_option", value, depress=is_chosen, option=option.name, value=on_click)


class ANIMATICA_REF_OT_set_option(jobs.EditOperator):
    """Choose a value for one of the model's own options"""

    bl_idname = "animatica_ref.set_option"
    bl_label = "Set Option"
    bl_options = {"UNDO", "INTERNAL"}

    option: str = props.StringProperty(name="Option", description="The option's name")
    value: str = props.StringProperty(
        name="Value", description="One of its values, or several with commas"
    )

    def edit(self, context: Context) -> None:
        settings_of(context).options[self.option].text = self.value


class ANIMATICA_REF_OT_reset_channels(jobs.EditOperator):
    """For playing an older action: put back the switches and controls that only takes have keyed"""

    bl_idname = "animatica_ref.reset_channels"
    bl_label = "Reset Leftovers of Takes"

    def edit(self, context: Context) -> None:
        armature = required_armature(context)
        write_values(armature, takes.values_before_takes(armature))
