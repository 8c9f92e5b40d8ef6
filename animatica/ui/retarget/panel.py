"""The Retarget panel: another armature's actions, or a file's, onto the chosen armature."""

from dataclasses import replace

import bpy
from bpy.types import Context

from ...blender.scene.playback import actions_for
from ...errors import AnimaticaError
from ...failures import Failures
from ...motion import Clip
from ...progress import Progress, Steps
from .. import drawing, jobs
from ..baking import chosen_options
from ..jobs import Report
from ..lookup import required_armature, settings_of
from ..rig_handle import RigHandle
from ..typed_bpy import Status
from .adding import add_retargeted
from .fit import chosen_fit


def _source_clips(target: RigHandle, progress: Progress) -> Steps[list[Clip]]:
    """The chosen actions, read from the file or sampled from the source armature."""
    chosen = settings_of(bpy.context).retarget
    if chosen.source == "FILE":
        if not chosen.filepath:
            raise AnimaticaError("choose the file to take the motion from")
        file = chosen.filepath, chosen.action_name, chosen.all_actions
        del chosen  # nothing of Blender's may be held across a yield
        return (yield from target.read(*file, progress))
    if not chosen.armature or chosen.armature == target.armature():
        raise AnimaticaError("choose another armature to take the motion from")
    source = RigHandle.of(bpy.context, chosen.armature)
    actions = actions_for(chosen.armature) if chosen.all_actions else [chosen.action]
    ids = [action.session_uid if action else None for action in actions] or [None]
    del chosen, actions
    clips = []
    for action_id in ids:
        clip, _ = yield from replace(source, action_id=action_id).sample(progress)
        clips.append(source.at_origin(clip))
    return clips


def _retarget(progress: Progress) -> Steps[Report]:
    """The job of the Retarget button."""
    target = RigHandle.of(bpy.context, required_armature(bpy.context))
    options = chosen_options(settings_of(bpy.context).retarget.travel)
    fitting = chosen_fit(bpy.context)
    clips = yield from _source_clips(target, progress)
    job = add_retargeted(clips, target, fitting, options, Failures(), "Retargeted", progress)
    return (yield from job)


class ANIMATICA_REF_OT_retarget(jobs.IdleOperator):
    """Put the source's motion on this armature, as new actions"""

    bl_idname = "animatica_ref.retarget"
    bl_label = "Retarget"
    bl_options = {"UNDO"}

    def execute(self, context: Context) -> Status:
        return jobs.run(self, _retarget, "retarget")


class ANIMATICA_REF_PT_retarget(drawing.RigPanel):
    bl_label = "Retarget"

    def draw(self, context: Context) -> None:
        settings, fields = settings_of(context), drawing.form(self.layout)
        chosen, in_file = settings.retarget, settings.retarget.source == "FILE"
        fields.row().prop(chosen, "source", expand=True)
        fields.prop(chosen, "filepath" if in_file else "armature")
        row = fields.row()
        row.enabled = not chosen.all_actions
        row.prop(chosen, "action_name" if in_file else "action", placeholder="The active one")
        fields.prop(chosen, "all_actions")
        fields.prop(settings, "armature", text="Onto", placeholder=required_armature(context).name)
        fields.prop(chosen, "travel")
        drawing.main_button(self.layout, "retarget", "animatica_ref.retarget", "MOD_ARMATURE")
        drawing.last_report(self.layout, context, "retarget")
