"""What can be done with a waiting take: compare it, flip through it, keep it or discard it."""

from functools import partial

import bpy
from bpy.props import BoolProperty, IntProperty
from bpy.types import Context, Event, Object

from ..blender.timeline import default_range
from ..blender.values import write_values
from ..errors import AnimaticaError
from ..motion import space
from ..motion.arrays import length
from ..motion.blending import cross_fade
from ..progress import Progress
from . import directing, jobs, takes
from .jobs import Report, Steps
from .reference import Reference
from .settings import cast, chosen_armature, required_armature, waiting_take

_GLIDE = 0.2  # metres between two motions that a blend can hide


def waiting_cast(context: Context) -> list[Object]:
    """A batch is decided on together."""
    return [armature for armature in cast(context) if waiting_take(context, armature)]


def _blend() -> object:
    return IntProperty(
        name="Blend", description="Frames over which each end fades", default=8, min=0
    )


class Decision(jobs.IdleOperator):
    bl_options = {"UNDO"}

    @classmethod
    def lack(cls, context: Context) -> str:
        return "" if waiting_take(context, chosen_armature(context)) else "No take is waiting"


class ANIMATICA_REF_OT_keep_take(Decision):
    """Keep the take on the rig as an action. The action it replaced stays in the file"""

    bl_idname = "animatica_ref.keep_take"
    bl_label = "Keep"

    def execute(self, context: Context) -> set[str]:
        for armature in waiting_cast(context):
            takes.keep(context, armature)
        return {"FINISHED"}


class ANIMATICA_REF_OT_keep_as_strip(Decision):
    """Keep the take as an NLA strip over what the rig played, which is pushed down first"""

    bl_idname = "animatica_ref.keep_as_strip"
    bl_label = "Keep as NLA Strip"
    bl_options = {"REGISTER", "UNDO"}

    blend: _blend()

    def execute(self, context: Context) -> set[str]:
        for armature in waiting_cast(context):
            takes.keep_as_strip(context, armature, self.blend)
        return {"FINISHED"}


def _splice(frames: tuple[int | None, int | None], blend: int, progress: Progress) -> Steps[Report]:
    rigs = [Reference.of(bpy.context, armature) for armature in waiting_cast(bpy.context)]
    parts, notes = [], []
    for rig in rigs:
        whole, span = yield from rig.waiting().sample(progress)
        begin, end = map(round, span)
        first, last = (
            own if given is None else given for own, given in zip((begin, end), frames, strict=True)
        )
        if not begin <= first < last <= end:
            raise AnimaticaError(f"the frames to splice must be among the take's, {begin} to {end}")
        old = yield from directing.present(rig, first, last, progress)
        take = space.rebased(whole[first - begin : last - begin + 1], old.skeleton)
        if take is None:
            raise AnimaticaError("the rig has changed since the take was made; send it again")
        fade = min(blend, len(take) // 2)
        for frame in (first, last):
            gap = length(take.root_positions[frame - first] - old.root_positions[frame - first])
            if gap > _GLIDE:
                notes.append(
                    f"On frame {frame} the take is {gap:.2f} m from the old motion, so the body "
                    "glides there. Match Ends makes a take that meets it"
                )
        parts.append((cross_fade(old, take, fade, fade).replace(notes=()), first))
    for rig, (part, first) in zip(rigs, parts, strict=True):
        context, armature = bpy.context, rig.armature()
        over = takes.previous_playback(waiting_take(context, armature))
        action = takes.rework(context, armature, part, first, over, progress).action
        action.use_frame_range = False
        takes.keep(context, armature)
    jobs.push_undo("Splice Take")
    return Report(f"Spliced the take into frames {first} to {first + len(part) - 1}", notes)


class ANIMATICA_REF_OT_splice_take(Decision):
    """Keep some frames of the take, blended at both ends into a copy of what the rig played"""

    bl_idname = "animatica_ref.splice_take"
    bl_label = "Splice into Frames"

    frame_start: IntProperty(
        name="Start", description="The first frame to replace", options={"SKIP_SAVE"}
    )
    frame_end: IntProperty(
        name="End", description="The last frame to replace", options={"SKIP_SAVE"}
    )
    blend: _blend()

    def invoke(self, context: Context, event: Event) -> set[str]:
        armature = required_armature(context)
        span = default_range(armature, waiting_take(context, armature).take)
        self.frame_start, self.frame_end = map(round, span)
        return {*context.window_manager.invoke_props_dialog(self)}

    def execute(self, context: Context) -> set[str]:
        first, last = (
            getattr(self, name) if self.properties.is_property_set(name) else None
            for name in ("frame_start", "frame_end")
        )
        return jobs.run(self, partial(_splice, (first, last), self.blend))


class ANIMATICA_REF_OT_discard_take(Decision):
    """Delete the take, and play what the rig played before"""

    bl_idname = "animatica_ref.discard_take"
    bl_label = "Discard"

    def execute(self, context: Context) -> set[str]:
        for armature in waiting_cast(context):
            takes.discard(context, armature)
        jobs.finish(None)
        return {"FINISHED"}


class ANIMATICA_REF_OT_compare_take(Decision):
    """Switch between the new motion and what it replaced"""

    bl_idname = "animatica_ref.compare_take"
    bl_label = "Compare"

    before: BoolProperty(name="Before", description="Play what the new motion replaced")

    def execute(self, context: Context) -> set[str]:
        for armature in waiting_cast(context):
            takes.compare(context, armature, self.before)
        return {"FINISHED"}


class ANIMATICA_REF_OT_flip_take(Decision):
    """Play another sample. Keep deletes all but the one that plays"""

    bl_idname = "animatica_ref.flip_take"
    bl_label = "Flip"

    step: IntProperty(name="Step", description="1 for the next, -1 for the one before", default=1)

    def execute(self, context: Context) -> set[str]:
        takes.flip(context, required_armature(context), self.step)
        return {"FINISHED"}


class ANIMATICA_REF_OT_reset_channels(jobs.IdleOperator):
    """For playing an older action: put back the switches and controls that only takes have keyed"""

    bl_idname = "animatica_ref.reset_channels"
    bl_label = "Reset Leftovers of Takes"
    bl_options = {"UNDO"}

    @classmethod
    def lack(cls, context: Context) -> str:
        return "" if chosen_armature(context) else "Select an armature"

    def execute(self, context: Context) -> set[str]:
        armature = required_armature(context)
        write_values(armature, takes.displaced(armature))
        return {"FINISHED"}


CLASSES = (
    ANIMATICA_REF_OT_keep_take,
    ANIMATICA_REF_OT_keep_as_strip,
    ANIMATICA_REF_OT_splice_take,
    ANIMATICA_REF_OT_discard_take,
    ANIMATICA_REF_OT_compare_take,
    ANIMATICA_REF_OT_flip_take,
    ANIMATICA_REF_OT_reset_channels,
)
