"""Send Reference, and what can be done while it runs and with its take."""

from functools import partial

import bpy
from bpy.props import BoolProperty
from bpy.types import Context, Operator

from ..blender.values import write_values
from ..cleanup.checking import warnings
from ..files import size_text
from ..mmcp.capabilities import Model
from ..progress import Progress
from ..tasks.generating import reach, request_takes
from . import jobs, takes
from .jobs import Report, Steps
from .reference import Reference
from .settings import chosen_armature, required_armature, settings_of, waiting_take

models_seen: dict[tuple[str, str], Model] = {}  # by URL and model as typed, for the panel's limit


def _send(progress: Progress) -> Steps[Report]:
    reference, settings = Reference.chosen(bpy.context), settings_of(bpy.context)
    onto = Reference.of(bpy.context, required_armature(bpy.context))
    url, model = (settings.url, settings.model.strip()) if settings.server == "URL" else (None, "")
    server = reach(url, settings.timeout)
    length = settings.length if settings.use_length else None
    seed, travel = settings.seed, settings.travel
    del settings

    clip, frames = yield from reference.sample(progress)
    if onto.armature_id != reference.armature_id:
        moving = partial(onto.target().receive, reference.at_origin(clip))
        clip = yield from jobs.in_thread(moving, still_wanted=onto.armature)
        reference = onto
    cautions = yield from jobs.in_thread(
        partial(warnings, clip, round(frames[0])), still_wanted=reference.armature
    )
    request = partial(request_takes, server, clip, length, seed, model, 1, progress)
    answer = yield from jobs.in_thread(request, still_wanted=reference.armature)
    if url:
        models_seen[url, model] = answer.model

    progress.report(0.95, "Baking the take")
    yield
    take, context = answer.takes[0], bpy.context
    name = f"{take.name} {seed}"
    baked = takes.land(
        context, reference.armature(), take, reference.action(), frames, travel, name, progress
    )
    jobs.push_undo("Send Reference")
    notes = [*cautions, *baked.notes]
    if (last := round(frames[0]) + len(take) - 1) > context.scene.frame_end:
        notes.append(
            f"The take runs to frame {last}, past the scene's end at {context.scene.frame_end}"
        )
    return Report(f"Sent {size_text(answer.request_bytes)}, baked {len(take)} frames", notes)


class ANIMATICA_REF_OT_send_reference(jobs.IdleOperator):
    """Make a new take of this kind of motion, and bake it onto the rig as a new action"""

    bl_idname = "animatica_ref.send_reference"
    bl_label = "Send Reference"
    bl_options = {"UNDO"}

    def execute(self, context: Context) -> set[str]:
        return jobs.run(self, _send)


class ANIMATICA_REF_OT_cancel(Operator):
    """Stop the running job. The scene stays as it is"""

    bl_idname = "animatica_ref.cancel"
    bl_label = "Cancel"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return jobs.current is not None

    def execute(self, context: Context) -> set[str]:
        jobs.cancel()
        return {"FINISHED"}


class _Decision(jobs.IdleOperator):
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return super().poll(context) and waiting_take(context, chosen_armature(context)) is not None


class ANIMATICA_REF_OT_keep_take(_Decision):
    """Keep the take on the rig. The action it replaced stays in the file"""

    bl_idname = "animatica_ref.keep_take"
    bl_label = "Keep"

    def execute(self, context: Context) -> set[str]:
        takes.keep(context, required_armature(context))
        return {"FINISHED"}


class ANIMATICA_REF_OT_discard_take(_Decision):
    """Delete the take, and play what the rig played before"""

    bl_idname = "animatica_ref.discard_take"
    bl_label = "Discard"

    def execute(self, context: Context) -> set[str]:
        takes.discard(context, required_armature(context))
        jobs.finish(None)
        return {"FINISHED"}


class ANIMATICA_REF_OT_compare_take(_Decision):
    """Switch between the new motion and what it replaced"""

    bl_idname = "animatica_ref.compare_take"
    bl_label = "Compare"

    before: BoolProperty(name="Before", description="Play what the new motion replaced")

    def execute(self, context: Context) -> set[str]:
        takes.compare(context, required_armature(context), self.before)
        return {"FINISHED"}


class ANIMATICA_REF_OT_next_take(_Decision):
    """Discard this take, and make another with the next seed"""

    bl_idname = "animatica_ref.next_take"
    bl_label = "Try Another"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return (
            super().poll(context) and not waiting_take(context, chosen_armature(context)).is_repair
        )

    def execute(self, context: Context) -> set[str]:
        takes.discard(context, required_armature(context))
        settings_of(context).seed += 1
        return jobs.run(self, _send)


class ANIMATICA_REF_OT_reset_channels(jobs.IdleOperator):
    """For playing an older action: put back the switches and controls that only takes have keyed"""

    bl_idname = "animatica_ref.reset_channels"
    bl_label = "Reset Leftovers of Takes"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return super().poll(context) and chosen_armature(context) is not None

    def execute(self, context: Context) -> set[str]:
        armature = required_armature(context)
        write_values(armature, takes.displaced(armature))
        return {"FINISHED"}


CLASSES = (
    ANIMATICA_REF_OT_reset_channels,
    ANIMATICA_REF_OT_send_reference,
    ANIMATICA_REF_OT_cancel,
    ANIMATICA_REF_OT_keep_take,
    ANIMATICA_REF_OT_discard_take,
    ANIMATICA_REF_OT_compare_take,
    ANIMATICA_REF_OT_next_take,
)
