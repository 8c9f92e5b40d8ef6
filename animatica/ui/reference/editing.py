"""What makes a take easy to go on working with: the Keys sub-panel, Reduce Keys and Lock Feet."""

import bpy
from bpy.types import Context

from ...blender.baking.baker import BakedTake, reduce_take
from ...blender.baking.lock_feet import foot_lock_layer
from ...blender.scene import layers
from ...blender.scene.playback import delete_action, require_editable
from ...errors import AnimaticaError
from ...progress import Progress, Steps
from .. import drawing, jobs, takes
from ..jobs import Report
from ..lookup import chosen_armature, required_armature, required_take, settings_of
from ..rig_handle import RigHandle
from ..typed_bpy import Status
from .decisions import TakeOperator


def _reduce_keys(progress: Progress) -> Steps[Report]:
    """The job of Reduce Keys: replace the waiting take's action by one with sparse keys."""
    rig = RigHandle.of(bpy.context, required_armature(bpy.context))
    tolerance = settings_of(bpy.context).tolerance
    is_repair = required_take(bpy.context, rig.armature()).is_repair
    take, frames = yield from rig.waiting(is_repair).sample(progress)
    played = takes.take_playback(required_take(bpy.context, rig.armature()))
    assert played.action
    dense = BakedTake(played, take.replace(loop=played.action.use_cyclic), frames[0])
    sliced = rig.sliced(progress)
    sparse = yield from sliced.run(reduce_take(sliced, dense, tolerance))
    (note,) = sparse.notes
    figures = note.figures
    if not figures["dense_keys"]:
        delete_action(sparse.action)
        raise AnimaticaError("this take's keys are sparse already; undo to try another tolerance")
    takes.replace_take(bpy.context, rig.armature(), sparse)
    jobs.push_undo("Reduce Keys")
    return Report(f"Kept {figures['keys'] / figures['dense_keys']:.0%} of the keys", sparse.notes)


def _lock_feet(progress: Progress) -> Steps[Report]:
    """The job of Lock Feet: add or renew the strip under the additive layer that plants them."""
    rig = RigHandle.of(bpy.context, required_armature(bpy.context))
    require_editable(rig.armature())
    sliced = rig.sliced(progress)
    lock, notes = yield from sliced.run(foot_lock_layer(sliced))
    layers.set_foot_lock(rig.armature(), lock)
    jobs.push_undo("Lock Feet")
    return Report("Locked the feet", notes)


class ANIMATICA_REF_OT_reduce_keys(TakeOperator):
    """Give the waiting take few, smooth keys, within the tolerance"""

    bl_idname = "animatica_ref.reduce_keys"
    bl_label = "Reduce Keys"

    def execute(self, context: Context) -> Status:
        return jobs.run(self, _reduce_keys)


class ANIMATICA_REF_OT_lock_feet(jobs.IdleOperator):
    """Plant the feet again after your edits, in a strip under your layer. Your keys stay"""

    bl_idname = "animatica_ref.lock_feet"
    bl_label = "Lock Feet"
    bl_options = {"UNDO"}

    @classmethod
    def why_unavailable(cls, context: Context) -> str:
        armature = chosen_armature(context)
        if armature and layers.has_additive_layer(armature):
            return ""
        return "This needs a take that is kept under an additive layer, with no mute or solo"

    def execute(self, context: Context) -> Status:
        return jobs.run(self, _lock_feet)


class ANIMATICA_REF_PT_keys(drawing.RigPanel):
    bl_label = "Keys"
    bl_parent_id = "ANIMATICA_REF_PT_send"

    def draw(self, context: Context) -> None:
        settings, layout = settings_of(context), drawing.form(self.layout)
        layout.prop(settings, "use_tolerance")
        layout.prop(settings, "tolerance", text="Tolerance (m)")
        drawing.button(layout, "reduce_keys", "Reduce the Waiting Take", "IPO_BEZIER")
        layout.separator()
        layout.row().prop(settings, "legs", expand=True)
        layout.row().prop(settings, "arms", expand=True)
        layout.prop(settings, "exact_tweaks")
