"""The Hands and Eyes and the Poses sub-panels, and the operators for pins, looks and key poses."""

from bpy.types import Context, Object, UILayout

from ...blender.access import armature_data, current_scene, view_layer
from ...blender.sampling.sampler import current_pose
from ...formats import reference
from ...motion.resample import resample
from .. import jobs, models
from ..drawing import button, feature_column, form
from ..lookup import required_armature, settings_of
from ..typed_bpy import props
from .panel import ShotSubPanel
from .settings import HANDS, ANIMATICA_REF_Look, ANIMATICA_REF_Pin


class ANIMATICA_REF_PT_hands(ShotSubPanel):
    bl_label = "Hands and Eyes"

    def draw(self, context: Context) -> None:
        shot = settings_of(context).shot
        pins = self.column(context, "effector_target", shot.pins)
        for index, pin in enumerate(shot.pins):
            _draw_pin(pins.box().column(align=True), context, pin, index)
        row = pins.row(align=True)
        button(row, "add_pin", "Add Grip", "VIEW_PAN", grip=True)
        button(row, "add_pin", icon="HOOK", grip=False)
        looks = self.layout.column()
        looks.enabled = jobs.current is None
        for index, look in enumerate(shot.looks):
            box = looks.box().column(align=True)
            row = box.row(align=True)
            row.prop(look, "target", text="", icon="HIDE_OFF")
            button(row, "remove_look", "", "X", index=index)
            _draw_frames(box, look)
        button(looks, "add_look", icon="HIDE_OFF")


def _draw_pin(layout: UILayout, context: Context, pin: ANIMATICA_REF_Pin, index: int) -> None:
    row = layout.row(align=True)
    row.prop(pin, "joint", text="")
    button(row, "remove_constraint", "", "X", pin=True, index=index)
    if pin.joint == "BONE":
        layout.prop_search(pin, "bone", armature_data(required_armature(context)), "bones", text="")
    layout.prop(pin, "target", text="")
    _draw_frames(layout, pin)
    if pin.joint in HANDS:
        row = layout.row(align=True)
        row.prop(pin, "grip", toggle=True)
        for option in ("use_rotation", "carry") if pin.grip else ():
            row.prop(pin, option, toggle=True)


def _draw_frames(layout: UILayout, held: ANIMATICA_REF_Pin | ANIMATICA_REF_Look) -> None:
    row = layout.row(align=True)
    row.prop(held, "frame_start")
    row.prop(held, "frame_end")


class ANIMATICA_REF_PT_poses(ShotSubPanel):
    bl_label = "Poses"

    def draw(self, context: Context) -> None:
        settings = settings_of(context)
        shot = settings.shot
        in_use = shot.key_poses or shot.match_ends or shot.match_start or shot.match_end
        layout = self.column(context, "pose_keyframe", in_use)
        if shot.match_ends:  # as release 1.0 stored it, for both ends at once
            form(layout).prop(shot, "match_ends")
        else:
            row = layout.row(align=True)
            row.prop(shot, "match_start", toggle=True)
            row.prop(shot, "match_end", toggle=True)
        for index, key in enumerate(shot.key_poses):
            row = layout.row(align=True)
            row.prop(key, "frame")
            row.prop(key, "placed", text="", icon="PINNED" if key.placed else "UNPINNED")
            button(row, "remove_constraint", "", "X", pin=False, index=index)
        button(layout, "add_key_pose", icon="ARMATURE_DATA")
        why_no_pose = models.why_unavailable(settings, "pose")
        row = feature_column(self.layout, context, why_no_pose).row(align=True)
        row.prop(shot, "pose_prompt", text="", placeholder="A single pose from text")
        button(row, "pose_from_text", "", "ARMATURE_DATA")


class ANIMATICA_REF_OT_add_key_pose(jobs.EditOperator):
    """Have the take pass through the rig's present pose on this frame. It need not be keyed"""

    bl_idname = "animatica_ref.add_key_pose"
    bl_label = "Add Key Pose"
    ends_preview = False  # the pose that is shown is the one that is meant

    def edit(self, context: Context) -> None:
        pose, frame = current_pose(required_armature(context)), current_scene().frame_current
        two_frames = resample(pose, pose.fps, 2)  # the least that a reference.json holds
        stored = reference.encode(two_frames, 1, decimals=6).decode()
        keys = settings_of(context).shot.key_poses
        key = next((key for key in keys if key.frame == frame), None) or keys.add()
        key.frame, key.pose = frame, stored


def _selected_prop(context: Context) -> Object | None:
    """The first selected object that is no part of the character, and no mark."""
    armature = required_armature(context)
    marks = {mark.target for mark in settings_of(context).shot.marks}
    for selected in view_layer().objects.selected:
        if armature not in (selected, selected.find_armature()) and selected not in marks:
            return selected
    return None


class ANIMATICA_REF_OT_add_pin(jobs.EditOperator):
    """Hold a hand or a foot at the selected object on this frame, or longer"""

    bl_idname = "animatica_ref.add_pin"
    bl_label = "Add Pin"
    ends_preview = False  # which would change the frame

    grip: bool = props.BoolProperty(
        name="Grip",
        description="Close the hand round the object, in place of putting the wrist there",
        options={"SKIP_SAVE"},
    )

    def edit(self, context: Context) -> None:
        pin = settings_of(context).shot.pins.add()
        pin.frame_start = pin.frame_end = current_scene().frame_current
        pin.target, pin.grip = _selected_prop(context), self.grip


class ANIMATICA_REF_OT_add_look(jobs.EditOperator):
    """Turn the head and chest towards the selected object on this frame, or longer"""

    bl_idname = "animatica_ref.add_look"
    bl_label = "Add Look-At"
    ends_preview = False

    def edit(self, context: Context) -> None:
        look = settings_of(context).shot.looks.add()
        look.frame_start = look.frame_end = current_scene().frame_current
        look.target = _selected_prop(context)


class ANIMATICA_REF_OT_remove_look(jobs.EditOperator):
    """Remove this look-at"""

    bl_idname = "animatica_ref.remove_look"
    bl_label = "Remove Look-At"

    index: int = props.IntProperty(name="Index", description="Its place in the list, from 0", min=0)

    def edit(self, context: Context) -> None:
        settings_of(context).shot.looks.remove(self.index)


class ANIMATICA_REF_OT_remove_constraint(jobs.EditOperator):
    """Remove this key pose or pin"""

    bl_idname = "animatica_ref.remove_constraint"
    bl_label = "Remove"

    pin: bool = props.BoolProperty(name="Pin", description="A pin, and not a key pose")
    index: int = props.IntProperty(name="Index", description="Its place in its list, from 0", min=0)

    def edit(self, context: Context) -> None:
        shot = settings_of(context).shot
        (shot.pins if self.pin else shot.key_poses).remove(self.index)
