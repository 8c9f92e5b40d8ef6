"""Send Reference, and the other jobs that ask an engine for motion."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import bpy
from bpy.types import Context, Object, Operator

from ...bake_options import BakeOptions
from ...blender.access import current_scene
from ...blender.baking.baker import BakedTake
from ...blender.builder import blank_playback
from ...blender.scene.playback import Playback
from ...blender.scene.timeline import preview_range_hides
from ...errors import AnimaticaError
from ...failures import Failures
from ...files import size_text
from ...motion import Clip
from ...notes import FRAMES, Note, distinct, warning
from ...progress import Progress, Steps
from ...shots.engine import Engine, GenerationResult, list_models
from ...tasks.generating import GenerateOptions, connect, request_takes
from ...words import count, several
from .. import jobs, models, takes
from ..baking import PendingTakes, chosen_options, pending_takes
from ..jobs import Report
from ..lookup import (
    chosen_armature,
    required_armature,
    required_take,
    settings_of,
    target_armatures,
    waiting_take,
)
from ..preferences import token_for
from ..rig_handle import RigHandle
from ..shot import builder as shot_builder
from ..shot.builder import SceneShot
from ..shot.directing import carry_along
from ..typed_bpy import Status
from .decisions import TakeOperator, armatures_with_takes

SENTENCE_PANEL = "library"  # where a take from the sentence shows its progress and its report


def _chosen_engine() -> Engine:
    """The built-in engine, or the server at the panel's URL with its stored token."""
    settings = settings_of(bpy.context)
    if settings.server != "URL":
        return connect(None, settings.timeout)
    return connect(settings.url, settings.timeout, token_for(bpy.context, settings.url))


def _prepare_request(
    progress: Progress, built_in: bool = False, **overrides: Any
) -> Callable[[list[SceneShot]], Steps[GenerationResult]]:
    """A function that asks for takes of shots, with the panel's settings as they are now.

    The user may change them while the shots are sampled. `overrides` replace some options.
    With `built_in`, it asks the built-in engine even if the panel names a server.
    """
    settings = settings_of(bpy.context)
    engine = connect(None, settings.timeout) if built_in else _chosen_engine()
    url = settings.url if settings.server == "URL" and not built_in else ""
    options = GenerateOptions(
        model=models.wanted_model(settings),
        samples=settings.samples,
        loop=settings.loop,
        model_options=models.option_values(settings),
    )
    if built_in:
        options = replace(options, model="", model_options=models.variation_value(settings))

    def request(scene_shots: list[SceneShot]) -> Steps[GenerationResult]:
        shots = [each.shot for each in scene_shots]
        work = partial(request_takes, engine, shots, replace(options, **overrides), progress)
        generated = yield from jobs.in_thread(work, lambda: [s.rig.armature() for s in scene_shots])
        if url:
            models.remember(settings_of(bpy.context), url, generated.models)
        return generated

    return request


def _send(progress: Progress, again: bool = False) -> Steps[Report]:
    """The job of Send Reference. `again` replaces the waiting takes by those of the next seeds."""
    rigs = [RigHandle.whole(bpy.context, armature) for armature in target_armatures(bpy.context)]
    seed, scene_shots = _seed(again), []
    request = _prepare_request(progress, seed=seed)
    for rig in rigs:
        scene_shots.append((yield from shot_builder.build_shot(rig, rig is rigs[0], progress)))
    generated = yield from request(scene_shots)
    return (
        yield from _bake_results(scene_shots, generated, seed, "Send Reference", progress, again)
    )


def take_from_sentence(progress: Progress, again: bool = False) -> Steps[Report]:
    """The job of Make Take: the library performs the sentence, at its natural length."""
    rigs = [RigHandle.whole(bpy.context, armature) for armature in target_armatures(bpy.context)]
    text = settings_of(bpy.context).sentence
    seed, scene_shots = _seed(again), []
    request = _prepare_request(progress, built_in=True, seed=seed)
    for rig in rigs:
        built = shot_builder.build_sentence_shot(rig, rig is rigs[0], text, progress)
        scene_shots.append((yield from built))
    generated = yield from request(scene_shots)
    baking = _bake_results(
        scene_shots, generated, seed, "Make Take", progress, again, from_sentence=True
    )
    return (yield from baking)


def _seed(again: bool) -> int:
    """The panel's seed, or with `again` the first that the waiting takes have not used."""
    seed: int = settings_of(bpy.context).seed
    return seed + len(armatures_with_takes(bpy.context)) if again else seed


def _bake_results(
    scene_shots: list[SceneShot],
    generated: GenerationResult,
    seed: int,
    undo_name: str,
    progress: Progress,
    again: bool,
    from_sentence: bool = False,
) -> Steps[Report]:
    """Bake each shot's takes onto its armature, in one undo step. A failure costs one armature.

    A take `from_sentence` has none of the rig's old keys, and extends a scene that is too short.
    """
    failures, notes, finished = Failures(), [], []
    options = chosen_options()
    with pending_takes(progress) as pending:
        for index, (each, result) in enumerate(zip(scene_shots, generated.results, strict=True)):
            subject = each.rig.armature().name if len(scene_shots) > 1 else ""
            with failures.caught(subject):
                if isinstance(result, AnimaticaError):
                    raise result
                base = _base_of(each.rig, from_sentence)
                baking = _bake_samples(each, result, seed + index, base, options, pending)
                samples = yield from baking
                finished.append((each, samples))
                found = distinct([*each.warnings, *samples[0].notes])
                notes += [note.about(subject) if subject else note for note in found]
        armatures = [each.rig.armature() for each, _ in finished]
    for armature, (each, samples) in zip(armatures, finished, strict=True):
        takes.add_waiting_take(bpy.context, armature, samples, delete_waiting=again)
        required_take(bpy.context, armature).from_sentence = from_sentence
        carry_along(armature, each.carries, range(each.first, each.first + each.shot.frames))
    if len(failures) == len(scene_shots):
        return Report.of_errors(failures)
    if again:
        settings_of(bpy.context).seed = seed
    last_frame = max(each.first + each.shot.frames - 1 for each in scene_shots)
    if from_sentence:
        notes += _show_take(armatures[0], min(each.first for each in scene_shots), last_frame)
    elif last_frame > (scene_end := current_scene().frame_end):
        message = f"The take runs to {FRAMES}, past the scene's end at {scene_end}"
        notes.append(warning("past_scene_end", message, frames=[last_frame]))
    jobs.push_undo(undo_name)
    baked = count(scene_shots[0].shot.frames, "frame")
    if len(scene_shots) > 1:
        baked = f"{len(scene_shots) - len(failures)} of {len(scene_shots)} characters"
    headline = f"Sent {size_text(generated.request_bytes)}, baked {baked}"
    if from_sentence:
        headline = f"Baked {baked}. Press Space to play"
    return Report.of_batch(headline, failures, notes)


def _show_take(armature: Object, first: int, last: int) -> list[Note]:
    """Extend a scene that ends before a take. Warns of that, and of a preview range in the way."""
    notes, scene_end = [], current_scene().frame_end
    if last > scene_end:
        takes.extend_scene(required_take(bpy.context, armature), last)
        message = f"The scene's end was {scene_end} and is now {FRAMES}, where the take ends"
        notes.append(warning("scene_extended", message, frames=[last]))
    if preview_range_hides(first, last):
        message = f"The take runs to {FRAMES}, but the preview range hides part of it; turn it off"
        notes.append(warning("outside_preview_range", message, frames=[last]))
    return notes


def _base_of(rig: RigHandle, is_blank: bool) -> Playback:
    """What a rig's take is baked over: its reference or what it played, unless `is_blank`."""
    if is_blank:
        return blank_playback(rig.armature())
    return takes.base_of_new_take(bpy.context, rig.armature(), rig.action())


def _bake_samples(
    scene_shot: SceneShot,
    samples: list[Clip],
    seed: int,
    base: Playback,
    options: BakeOptions,
    pending: PendingTakes,
) -> Steps[list[BakedTake]]:
    """Bake all of one shot's samples, each named with its seed, or on failure none."""
    rig, first, baked = scene_shot.rig, scene_shot.first, []
    try:
        for number, take in enumerate(samples, start=1):
            suffix = f"{seed}-{number}" if len(samples) > 1 else str(seed)
            named = takes.with_scene_frames(take, first).named(f"{take.name} {suffix}")
            baked.append((yield from pending.bake(rig, named, first, options, base)))
    except AnimaticaError:
        pending.drop(baked)
        raise
    return baked


def _pose_from_text(progress: Progress, again: bool = False) -> Steps[Report]:
    """The job of Pose from Text: a take of one frame, where the character stands now.

    With `again`, it uses the next seed and deletes the waiting take.
    """
    prompt, frame = settings_of(bpy.context).shot.pose_prompt, current_scene().frame_current
    seed = _seed(again)
    request = _prepare_request(progress, loop=False, seed=seed)
    rig = RigHandle.whole(bpy.context, required_armature(bpy.context))
    empty = yield from shot_builder.empty_shot(rig, frame, progress)
    scene_shots = [replace(empty, shot=empty.shot.pose(prompt))]
    generated = yield from request(scene_shots)
    return (
        yield from _bake_results(scene_shots, generated, seed, "Pose from Text", progress, again)
    )


def _redo_segment(progress: Progress) -> Steps[Report]:
    """The job of Redo Segment: the next seed's motion on that segment's frames of the take."""
    rig = RigHandle.whole(bpy.context, required_armature(bpy.context))
    segment = settings_of(bpy.context).shot.active
    request = _prepare_request(progress, samples=1, seed=settings_of(bpy.context).seed + 1)
    scene_shot = yield from shot_builder.build_shot(rig, True, progress)
    old_take, sampled_range = yield from rig.waiting().sample(progress)
    if round(sampled_range[0]) != scene_shot.first:
        raise AnimaticaError("the shot's start has moved since this take; send all of it again")
    frames = scene_shot.shot.frames_of(segment)
    generated = yield from request(
        [replace(scene_shot, shot=scene_shot.shot.redo(old_take, segment))]
    )
    part = takes.with_scene_frames(generated.takes[0], scene_shot.first)[frames.start : frames.stop]
    if (waiting := waiting_take(bpy.context, rig.armature())) is None:
        raise AnimaticaError("the rig no longer plays the take; send the shot again")
    first, over = scene_shot.first + frames.start, takes.take_playback(waiting)
    with pending_takes(progress) as pending:
        baked = yield from pending.bake(rig, part, first, chosen_options(), over)
    takes.replace_take(bpy.context, rig.armature(), baked)
    settings_of(bpy.context).seed += 1
    jobs.push_undo("Redo Segment")
    return Report(f"Made frames {first} to {first + len(frames) - 1} anew", baked.notes)


def _connect(progress: Progress) -> Steps[Report]:
    """The job of Connect: ask the server for its models, and keep them for the panel."""
    url, work = settings_of(bpy.context).url, partial(list_models, _chosen_engine(), progress)
    found = yield from jobs.in_thread(work, still_wanted=lambda: None)
    models.remember(settings_of(bpy.context), url, found)
    return Report(f"Connected: {several([model.id for model in found])}")


class ANIMATICA_REF_OT_send_reference(jobs.IdleOperator):
    """Make a new take of this kind of motion, and bake it onto the rig as a new action"""

    bl_idname = "animatica_ref.send_reference"
    bl_label = "Send Reference"
    bl_options = {"UNDO"}

    def execute(self, context: Context) -> Status:
        return jobs.run(self, _send)


class ANIMATICA_REF_OT_cancel(Operator):
    """Stop the running job. The scene stays as it is"""

    bl_idname = "animatica_ref.cancel"
    bl_label = "Cancel"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return jobs.current is not None

    def execute(self, context: Context) -> Status:
        jobs.cancel()
        return {"FINISHED"}


class ANIMATICA_REF_OT_connect(jobs.IdleOperator):
    """Ask the server which models it has, and what they offer"""

    bl_idname = "animatica_ref.connect"
    bl_label = "Connect"

    def execute(self, context: Context) -> Status:
        return jobs.run(self, _connect)


class ANIMATICA_REF_OT_next_take(TakeOperator):
    """Make another take with the next seed, and discard this one"""

    bl_idname = "animatica_ref.next_take"
    bl_label = "Try Another"

    @classmethod
    def why_unavailable(cls, context: Context) -> str:
        waiting = waiting_take(context, chosen_armature(context))
        return "" if waiting and not waiting.is_repair else "No take is waiting"

    def execute(self, context: Context) -> Status:
        waiting = required_take(context, required_armature(context))
        if waiting.from_sentence:
            return jobs.run(self, partial(take_from_sentence, again=True), SENTENCE_PANEL)
        first, last = waiting.take.frame_range[:]
        was_a_pose = last - first < 0.5 and settings_of(context).shot.pose_prompt
        return jobs.run(self, partial(_pose_from_text if was_a_pose else _send, again=True))


class ANIMATICA_REF_OT_redo_segment(TakeOperator):
    """Make the selected segment of the waiting take anew. All its other frames stay as they are"""

    bl_idname = "animatica_ref.redo_segment"
    bl_label = "Redo Segment"

    @classmethod
    def why_unavailable(cls, context: Context) -> str:
        settings = settings_of(context)
        if settings.travel == "in_place":
            return "This needs root motion; set Travel to something other than In Place"
        if not settings.shot.active < len(settings.shot.segments):
            return "Select a segment"
        if (waiting := waiting_take(context, chosen_armature(context))) and waiting.from_sentence:
            return "The waiting take is the sentence's, and not the shot's"
        why_no_take = ANIMATICA_REF_OT_next_take.why_unavailable(context)
        return why_no_take or models.why_unavailable(settings, "pose_keyframe")

    def execute(self, context: Context) -> Status:
        return jobs.run(self, _redo_segment)


class ANIMATICA_REF_OT_pose_from_text(jobs.IdleOperator):
    """Key a single pose on this frame, as a new action"""

    bl_idname = "animatica_ref.pose_from_text"
    bl_label = "Pose from Text"
    bl_options = {"UNDO"}

    @classmethod
    def why_unavailable(cls, context: Context) -> str:
        return models.why_unavailable(settings_of(context), "pose")

    def execute(self, context: Context) -> Status:
        return jobs.run(self, _pose_from_text)
