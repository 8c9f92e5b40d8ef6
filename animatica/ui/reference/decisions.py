"""The operators for a waiting take: compare it, flip through its samples, keep it or discard it."""

from functools import partial
from typing import Any

import bpy
from bpy.types import Context, Event, Object

from ...blender.scene.credits import source_notes
from ...blender.scene.timeline import default_range
from ...errors import AnimaticaError
from ...motion import Clip, space
from ...motion.arrays import length
from ...motion.blending import cross_fade
from ...notes import FRAMES, Note, warning
from ...progress import Progress, Steps
from .. import jobs, takes
from ..baking import chosen_options, pending_takes
from ..jobs import Report
from ..lookup import (
    chosen_armature,
    required_armature,
    required_take,
    target_armatures,
    waiting_take,
)
from ..rig_handle import RigHandle
from ..shot import builder as shot_builder
from ..typed_bpy import Status, props, window_manager

_MAX_SPLICE_GAP = 0.2  # metres between two motions' roots that a cross-fade can hide


def armatures_with_takes(context: Context) -> list[Object]:
    """The target armatures on which a take waits. A batch is kept or discarded together."""
    return [armature for armature in target_armatures(context) if waiting_take(context, armature)]


def _splice(start: int | None, end: int | None, blend: int, progress: Progress) -> Steps[Report]:
    """Job: keep scene frames `start` to `end` of each waiting take, in a copy of what it replaced.

    None stands for the take's own first or last frame. Both ends fade over `blend` frames.
    """
    rigs = [RigHandle.of(bpy.context, armature) for armature in armatures_with_takes(bpy.context)]
    parts, notes = [], []
    for rig in rigs:
        take, frames = yield from rig.waiting().sample(progress)
        take_start, take_end = map(round, frames)
        first = take_start if start is None else start
        last = take_end if end is None else end
        if not take_start <= first < last <= take_end:
            raise AnimaticaError(
                f"the frames to splice must be among the take's, {take_start} to {take_end}"
            )
        old = yield from shot_builder.current_motion(rig, first, last, progress)
        new = space.rebased(take[first - take_start : last - take_start + 1], old.skeleton)
        if new is None:
            raise AnimaticaError("the rig has changed since the take was made; send it again")
        notes += _gap_warnings(old, new, first)
        fade = min(blend, len(new) // 2)
        sources = source_notes(required_take(bpy.context, rig.armature()).take)
        sources += [note for note in take.notes if note.code == "credit"]
        parts.append((cross_fade(old, new, fade, fade).replace(notes=sources), first))
    baked, options = [], chosen_options()
    with pending_takes(progress) as pending:
        for rig, (part, first) in zip(rigs, parts, strict=True):
            previous = takes.previous_playback(required_take(bpy.context, rig.armature()))
            baked.append((yield from pending.bake(rig, part, first, options, previous)))
        armatures = [rig.armature() for rig in rigs]
    for armature, each in zip(armatures, baked, strict=True):
        takes.replace_take(bpy.context, armature, each)
        each.action.use_frame_range = False
        takes.keep(bpy.context, armature)
    jobs.push_undo("Splice Take")
    return Report(f"Spliced the take into frames {first} to {first + len(part) - 1}", notes)


def _gap_warnings(old: Clip, new: Clip, first: int) -> list[Note]:
    """A warning for each end where two clips, both from scene frame `first`, are far apart."""
    notes = []
    for frame in (0, len(new) - 1):
        gap = float(length(new.root_positions[frame] - old.root_positions[frame]))
        if gap > _MAX_SPLICE_GAP:
            text = (
                f"On {FRAMES} the take is {gap:.2f} m from the old motion, so the body glides "
                "there. Match Start and Match End make a take that meets it"
            )
            notes.append(
                warning("splice_gap", text, frames=[first + frame], figures={"distance_m": gap})
            )
    return notes


def _blend_property() -> Any:
    return props.IntProperty(
        name="Blend", description="Frames over which each end fades", default=8, min=0
    )


class TakeOperator(jobs.EditOperator):
    """An operator that is available only while a take waits on the chosen armature."""

    @classmethod
    def why_unavailable(cls, context: Context) -> str:
        return "" if waiting_take(context, chosen_armature(context)) else "No take is waiting"


class ANIMATICA_REF_OT_keep_take(TakeOperator):
    """Keep the take on the rig as an action. The action it replaced stays in the file"""

    bl_idname = "animatica_ref.keep_take"
    bl_label = "Keep"

    def edit(self, context: Context) -> None:
        for armature in armatures_with_takes(context):
            takes.keep(context, armature)


class ANIMATICA_REF_OT_keep_as_strip(TakeOperator):
    """Keep the take as an NLA strip over what the rig played, which is pushed down first"""

    bl_idname = "animatica_ref.keep_as_strip"
    bl_label = "Keep as NLA Strip"
    bl_options = {"REGISTER", "UNDO"}

    blend: int = _blend_property()

    def edit(self, context: Context) -> None:
        for armature in armatures_with_takes(context):
            takes.keep_as_strip(context, armature, self.blend)


class ANIMATICA_REF_OT_keep_as_layer(TakeOperator):
    """Keep the take as an NLA strip, under an empty action whose keys add to it"""

    bl_idname = "animatica_ref.keep_as_layer"
    bl_label = "Keep under Additive Layer"

    def edit(self, context: Context) -> None:
        for armature in armatures_with_takes(context):
            takes.keep_under_layer(context, armature)


class ANIMATICA_REF_OT_splice_take(TakeOperator):
    """Keep some frames of the take, blended at both ends into a copy of what the rig played"""

    bl_idname = "animatica_ref.splice_take"
    bl_label = "Splice into Frames"

    frame_start: int = props.IntProperty(
        name="Start", description="The first frame to replace", options={"SKIP_SAVE"}
    )
    frame_end: int = props.IntProperty(
        name="End", description="The last frame to replace", options={"SKIP_SAVE"}
    )
    blend: int = _blend_property()

    def invoke(self, context: Context, event: Event) -> Status:
        armature = required_armature(context)
        frames = default_range(armature, required_take(context, armature).take)
        self.frame_start, self.frame_end = map(round, frames)
        return window_manager().invoke_props_dialog(self)

    def execute(self, context: Context) -> Status:
        start = self.frame_start if self.properties.is_property_set("frame_start") else None
        end = self.frame_end if self.properties.is_property_set("frame_end") else None
        return jobs.run(self, partial(_splice, start, end, self.blend))


class ANIMATICA_REF_OT_discard_take(TakeOperator):
    """Delete the take, and play what the rig played before"""

    bl_idname = "animatica_ref.discard_take"
    bl_label = "Discard"

    def edit(self, context: Context) -> None:
        for armature in armatures_with_takes(context):
            takes.discard(context, armature)
        jobs.finish(None)


class ANIMATICA_REF_OT_compare_take(TakeOperator):
    """Switch between the new motion and what it replaced"""

    bl_idname = "animatica_ref.compare_take"
    bl_label = "Compare"

    before: bool = props.BoolProperty(
        name="Before", description="Play what the new motion replaced"
    )

    def edit(self, context: Context) -> None:
        for armature in armatures_with_takes(context):
            takes.compare(context, armature, self.before)


class ANIMATICA_REF_OT_flip_take(TakeOperator):
    """Play another sample. Keep deletes all but the one that plays"""

    bl_idname = "animatica_ref.flip_take"
    bl_label = "Flip"

    step: int = props.IntProperty(
        name="Step", description="1 for the next, -1 for the one before", default=1
    )

    def edit(self, context: Context) -> None:
        takes.flip(context, required_armature(context), self.step)
