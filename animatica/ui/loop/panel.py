"""The Loop panel: the chosen motion as one cycle, or mirrored, in a new action."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import bpy
from bpy.types import Context

from ...blender.access import current_scene
from ...blender.builder import blank_playback
from ...blender.scene.playback import assigned_action, protect_action
from ...blender.scene.timeline import scene_rate
from ...looping import ground_speed, loop
from ...motion import Clip, loops
from ...motion.arrays import GROUND, Floats
from ...progress import Progress, Steps
from ...retargeting.mirroring import mirror
from .. import drawing, jobs, takes
from ..baking import chosen_options, pending_takes
from ..jobs import Report
from ..lookup import chosen_armature, required_armature, settings_of, waiting_take
from ..rig_handle import RigHandle
from ..typed_bpy import Status, props


def _chosen_motion(context: Context) -> RigHandle:
    """The main panel's choice of motion, or if that is another rig's, all that this one plays."""
    armature = required_armature(context)
    is_source = settings_of(context).source in (None, armature)
    return RigHandle.chosen(context) if is_source else RigHandle.of(context, armature)


def _looped(clip: Clip, fps: float, place: Floats, mirrored: bool, progress: Progress) -> Clip:
    """The clip's cycle, from the rig's `place` (3,). Mirrored too, it starts on the left foot."""
    cycle = loop(mirror(clip) if mirrored else clip, fps, progress=progress)
    return cycle.replace(root_positions=cycle.root_positions + place * GROUND)


def _mirrored(clip: Clip) -> Clip:
    """The clip left for right, and a loop only if it really closes."""
    return mirror(clip).replace(loop=clip.loop and loops.is_closed(clip))


def _add_action(
    motion: RigHandle, work: Callable[[], Clip], first: int, suffix: str, progress: Progress
) -> Steps[tuple[Clip, Report]]:
    """Do `work` on a thread, and play its clip from scene frame `first` as a new action.

    The action is named after the clip, with `suffix`. Returns the clip and a report.
    """
    options = chosen_options()
    clip = takes.with_scene_frames((yield from jobs.in_thread(work, motion.armature)), first)
    name, blank = (
        f"{clip.name or motion.armature().name} {suffix}",
        blank_playback(motion.armature()),
    )
    with pending_takes(progress) as pending:
        baked = yield from pending.bake(motion, clip, first, options, blank, name)
        armature = motion.armature()
    protect_action(baked.action)
    protect_action(baked.play(armature).action)
    return clip, Report(f"Made {baked.action.name!r}", baked.notes)


def _make_loop(mirrored: bool, progress: Progress) -> Steps[Report]:
    """The job of the Make Loop button."""
    motion = _chosen_motion(bpy.context)
    clip, frames = yield from motion.sample(progress)
    fps, place = scene_rate(current_scene()), motion.placement(clip).position
    work = partial(_looped, clip, fps, place, mirrored, progress)
    suffix = "mirrored loop" if mirrored else "loop"
    cycle, report = yield from _add_action(motion, work, round(frames[0]), suffix, progress)
    jobs.push_undo("Make Loop")
    return replace(report, headline=f"{report.headline}, at {ground_speed(cycle):.2f} m/s")


def _mirror(progress: Progress) -> Steps[Report]:
    """The job of the Mirror button."""
    motion = _chosen_motion(bpy.context)
    clip, frames = yield from motion.sample(progress)
    action = motion.action() or assigned_action(motion.armature())
    work = partial(_mirrored, clip.replace(loop=bool(action and action.use_cyclic)))
    del action  # nothing of Blender's may be held across a yield
    _, report = yield from _add_action(motion, work, round(frames[0]), "mirrored", progress)
    jobs.push_undo("Mirror")
    return report


class _NewActionOperator(jobs.IdleOperator):
    """An operator whose action would take the place of a take that is yet to be decided."""

    bl_options = {"UNDO"}

    @classmethod
    def why_unavailable(cls, context: Context) -> str:
        is_waiting = waiting_take(context, chosen_armature(context))
        return "Keep or discard the take first" if is_waiting else ""


class ANIMATICA_REF_OT_make_loop(_NewActionOperator):
    """Make the motion's best cycle into a new cyclic action, which starts where the rig stands"""

    bl_idname = "animatica_ref.make_loop"
    bl_label = "Make Loop"

    mirror: bool = props.BoolProperty(
        name="Mirror", description="Swap left and right first", options={"SKIP_SAVE"}
    )

    def execute(self, context: Context) -> Status:
        is_given = self.properties.is_property_set("mirror")
        mirrored = self.mirror if is_given else settings_of(context).mirror_loop
        return jobs.run(self, partial(_make_loop, mirrored), "loop")


class ANIMATICA_REF_OT_mirror(_NewActionOperator):
    """Make a new action with the motion's left and right swapped"""

    bl_idname = "animatica_ref.mirror"
    bl_label = "Mirror"

    def execute(self, context: Context) -> Status:
        return jobs.run(self, _mirror, "loop")


class ANIMATICA_REF_PT_loop(drawing.RigPanel):
    bl_label = "Loop and Mirror"

    def draw(self, context: Context) -> None:
        settings, fields = settings_of(context), drawing.form(self.layout)
        fields.prop(settings, "travel")
        fields.prop(settings, "mirror_loop")
        buttons = drawing.main_button(
            self.layout, "loop", "animatica_ref.make_loop", "FILE_REFRESH"
        )
        if buttons:
            drawing.button(buttons, "mirror", icon="MOD_MIRROR")
        drawing.last_report(self.layout, context, "loop")
