"""Send Reference, and the other jobs that ask a server for motion."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import bpy
from bpy.types import Context, Operator

from ..errors import AnimaticaError
from ..files import size_text
from ..mmcp.client import Answer, Server, models_of
from ..mmcp.shot import Shot
from ..motion import Clip
from ..progress import Progress
from ..tasks.generating import reach, request_takes
from ..words import count, sentence, several
from . import directing, jobs, models, takes
from .directing import Staged
from .jobs import Report, Steps
from .keeping import Decision, waiting_cast
from .preferences import token_for
from .reference import Reference
from .settings import cast, chosen_armature, required_armature, settings_of, waiting_take


def _server() -> Server:
    settings = settings_of(bpy.context)
    if settings.server != "URL":
        return reach(None, settings.timeout)
    return reach(settings.url, settings.timeout, token_for(bpy.context, settings.url))


def _asking(progress: Progress, **changes: object) -> Callable[[list[Staged]], Steps[Answer]]:
    """Reads the settings now, as they were at the click, for shots that are yet to be sampled."""
    settings, server = settings_of(bpy.context), _server()
    url = settings.url if settings.server == "URL" else ""
    order = {
        "model": models.wanted_model(settings),
        "seed": settings.seed,
        "samples": settings.samples,
        "loop": settings.loop,
        "options": models.option_values(settings),
    }

    def ask(staged: list[Staged]) -> Steps[Answer]:
        shots: list[Shot] = [each.shot for each in staged]
        request = partial(request_takes, server, shots, progress, **order | changes)
        answer = yield from jobs.in_thread(request, lambda: [s.onto.armature() for s in staged])
        if url:
            models.remember(settings_of(bpy.context), url, answer.models)
        progress.report(0.95, "Baking the take")
        yield
        return answer

    return ask


def _send(progress: Progress, again: bool = False) -> Steps[Report]:
    """With `again`, the waiting takes are replaced by those of the next seeds."""
    rigs = [Reference.whole(bpy.context, armature) for armature in cast(bpy.context)]
    seed, staged = _seed(again), []
    ask = _asking(progress, seed=seed)
    for rig in rigs:
        staged.append((yield from directing.staged(rig, rig is rigs[0], progress)))
    return _landed(staged, (yield from ask(staged)), seed, "Send Reference", progress, again)


def _seed(again: bool) -> int:
    """The panel's seed, or with `again` the first that the waiting takes have not used."""
    seed: int = settings_of(bpy.context).seed
    return seed + len(waiting_cast(bpy.context)) if again else seed


def _landed(
    staged: list[Staged], answer: Answer, seed: int, step: str, progress: Progress, again: bool
) -> Report:
    context, failures, notes = bpy.context, [], list[str]()
    for number, (each, samples) in enumerate(zip(staged, answer.results, strict=True)):
        armature = each.onto.armature()
        about = f"{armature.name}: " * (len(staged) > 1)
        try:
            if isinstance(samples, AnimaticaError):
                raise samples
            names = [
                f" {seed + number}" + f"-{n + 1}" * (len(samples) > 1) for n in range(len(samples))
            ]
            named = [
                _in_scene(take, each.first).named(take.name + name)
                for take, name in zip(samples, names, strict=True)
            ]
            travel = settings_of(context).travel
            baked = takes.land(
                context,
                armature,
                named,
                each.onto.action(),
                each.first,
                travel,
                progress,
                delete_waiting=again,
            )
        except AnimaticaError as error:
            failures.append(f"{about}{error}")
        else:
            notes += [about + note for note in (*each.cautions, *baked.notes)]
    if len(failures) == len(staged):
        return Report(sentence(failures[0]), failures[1:], failed=True)
    if again:
        settings_of(context).seed = seed
    jobs.push_undo(step)
    if (
        last := max(each.first + each.shot.frames - 1 for each in staged)
    ) > context.scene.frame_end:
        notes.append(
            f"The take runs to frame {last}, past the scene's end at {context.scene.frame_end}"
        )
    made = count(staged[0].shot.frames, "frame")
    if len(staged) > 1:
        made = f"{len(staged) - len(failures)} of {len(staged)} characters"
    headline = f"Sent {size_text(answer.request_bytes)}, baked {made}"
    return Report(headline, failures + notes, warns=bool(failures))


def _in_scene(take: Clip, first: int) -> Clip:
    return take.replace(notes=tuple(note.shifted(first) for note in take.notes))


def _pose(progress: Progress, again: bool = False) -> Steps[Report]:
    prompt, frame = settings_of(bpy.context).shot.pose_prompt, bpy.context.scene.frame_current
    seed = _seed(again)
    ask = _asking(progress, loop=False, seed=seed)
    made = yield from directing.standing(
        Reference.whole(bpy.context, required_armature(bpy.context)), frame, progress
    )
    staged = [replace(made, shot=made.shot.pose(prompt))]
    return _landed(staged, (yield from ask(staged)), seed, "Pose from Text", progress, again)


def _redo(progress: Progress) -> Steps[Report]:
    rig, number = (
        Reference.whole(bpy.context, required_armature(bpy.context)),
        settings_of(bpy.context).shot.active,
    )
    ask = _asking(progress, samples=1, seed=settings_of(bpy.context).seed + 1)
    made = yield from directing.staged(rig, True, progress)
    take, frames = yield from rig.waiting().sample(progress)
    if round(frames[0]) != made.first:
        raise AnimaticaError("the shot's start has moved since this take; send all of it again")
    own = made.shot.frames_of(number)
    answer = yield from ask([replace(made, shot=made.shot.redo(take, number))])
    part, armature = _in_scene(answer.takes[0], made.first)[own.start : own.stop], rig.armature()
    if (waiting := waiting_take(bpy.context, armature)) is None:
        raise AnimaticaError("the rig no longer plays the take; send the shot again")
    first = made.first + own.start
    baked = takes.rework(bpy.context, armature, part, first, takes.take_playback(waiting), progress)
    settings_of(bpy.context).seed += 1
    jobs.push_undo("Redo Segment")
    return Report(f"Made frames {first} to {first + len(own) - 1} anew", baked.notes)


def _connect(progress: Progress) -> Steps[Report]:
    url, asking = settings_of(bpy.context).url, partial(models_of, _server(), progress)
    found = yield from jobs.in_thread(asking, still_wanted=bool)
    models.remember(settings_of(bpy.context), url, found)
    return Report(f"Connected: {several([model.id for model in found])}")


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


class ANIMATICA_REF_OT_connect(jobs.IdleOperator):
    """Ask the server which models it has, and what they offer"""

    bl_idname = "animatica_ref.connect"
    bl_label = "Connect"

    def execute(self, context: Context) -> set[str]:
        return jobs.run(self, _connect)


class ANIMATICA_REF_OT_next_take(Decision):
    """Make another take with the next seed, and discard this one"""

    bl_idname = "animatica_ref.next_take"
    bl_label = "Try Another"

    @classmethod
    def lack(cls, context: Context) -> str:
        is_repair = (
            super().lack(context) or waiting_take(context, chosen_armature(context)).is_repair
        )
        return "No take is waiting" if is_repair else ""

    def execute(self, context: Context) -> set[str]:
        span = waiting_take(context, chosen_armature(context)).take.frame_range
        was_a_pose = span[1] - span[0] < 0.5 and settings_of(context).shot.pose_prompt
        return jobs.run(self, partial(_pose if was_a_pose else _send, again=True))


class ANIMATICA_REF_OT_redo_segment(Decision):
    """Make the selected segment of the waiting take anew. All its other frames stay as they are"""

    bl_idname = "animatica_ref.redo_segment"
    bl_label = "Redo Segment"

    @classmethod
    def lack(cls, context: Context) -> str:
        settings = settings_of(context)
        if settings.travel == "in_place":
            return "A take that plays in place has no way over the ground to hold"
        if not settings.shot.active < len(settings.shot.segments):
            return "Select a segment"
        return ANIMATICA_REF_OT_next_take.lack(context) or models.lack(settings, "pose_keyframe")

    def execute(self, context: Context) -> set[str]:
        return jobs.run(self, _redo)


class ANIMATICA_REF_OT_pose_from_text(jobs.IdleOperator):
    """Key a single pose on this frame, as a new action"""

    bl_idname = "animatica_ref.pose_from_text"
    bl_label = "Pose from Text"
    bl_options = {"UNDO"}

    @classmethod
    def lack(cls, context: Context) -> str:
        return models.lack(settings_of(context), "pose")

    def execute(self, context: Context) -> set[str]:
        return jobs.run(self, _pose)


CLASSES = (
    ANIMATICA_REF_OT_send_reference,
    ANIMATICA_REF_OT_cancel,
    ANIMATICA_REF_OT_connect,
    ANIMATICA_REF_OT_next_take,
    ANIMATICA_REF_OT_redo_segment,
    ANIMATICA_REF_OT_pose_from_text,
)
