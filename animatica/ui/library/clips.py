"""The operators on clips: search by example, preview, use in a take, label and credit."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Context, Event, Operator

from ...bake_options import BakeOptions
from ...blender.access import current_scene
from ...blender.baking.baker import BakedTake
from ...blender.builder import blank_playback
from ...blender.scene.credits import credit_notes
from ...blender.scene.playback import assigned_action, protect_action
from ...blender.scene.preview import make_preview
from ...blender.targets import TargetRig
from ...errors import AnimaticaError
from ...library.starter import starter_clips
from ...library.store import SUGGESTED, Store
from ...motion import Clip
from ...notes import info, warning
from ...progress import Progress, Steps
from ...tasks.library.interface import Library, Match
from ...words import count, valid_text
from .. import jobs, previews
from ..baking import chosen_options, pending_takes
from ..jobs import Report
from ..lookup import chosen_armature, required_armature, settings_of, waiting_take
from ..rig_handle import RigHandle
from ..typed_bpy import Status, props, window_manager
from . import queries
from .settings import Example, search_by

PANEL = "clips"  # where these jobs show their progress and their reports

previewed: Match | None = None  # the last that was previewed


def source_name(match: Match) -> str:
    """The name of the set that a clip of the starter set is from, or else that of its file."""
    return _starter_sources(Store().starter_folder).get(match.file) or valid_text(match.file.name)


@cache
def _starter_sources(folder: Path) -> dict[Path, str]:
    return {folder / clip.path: clip.source for clip in starter_clips()}


def label_text(match: Match) -> str:
    """A match's label, which says if it is only suggested, and if the clip is mirrored."""
    marks = [SUGGESTED] if match.origin == SUGGESTED else []
    marks += ["mirrored"] if match.mirrored else []
    label = match.label or "No label"
    return f"{label} ({', '.join(marks)})" if marks else label


def _shown_match(name: str) -> Match | None:
    """The search result of this name, which has the frames and the side that were found."""
    results = queries.search.result
    return next((each for each in results.matches if each.name == name), None) if results else None


def _on_the_rig(wanted: Match | str, target: TargetRig, progress: Progress) -> tuple[Match, Clip]:
    """A match, or the whole clip of a name, and its motion retargeted, noting its source."""
    library = Library()
    if isinstance(wanted, str):
        named = [each for each in library.clips() if each.name.casefold() == wanted.casefold()]
        if not named:
            raise AnimaticaError(f"the library has no clip {wanted!r}; search for its name")
        wanted = named[0]
    (first, last), mirrored = wanted.frames, ", mirrored" if wanted.mirrored else ""
    text = f"{wanted.name!r}, from {first} to {last}{mirrored}"
    source = info("source_clip", text, figures={"first": first, "last": last})
    return wanted, target.receive(library.motion(wanted).noting(source), progress=progress)


def _bake(
    wanted: Match | str, options: BakeOptions, suffix: str, progress: Progress
) -> Steps[tuple[RigHandle, Match, BakedTake]]:
    """Bake a clip for the chosen rig, from the scene's start, as an action that nothing plays."""
    rig = RigHandle.of(bpy.context, required_armature(bpy.context))
    target = yield from rig.target()
    work = partial(_on_the_rig, wanted, target, progress)
    match, clip = yield from jobs.in_thread(work, rig.armature)
    blank, first = (
        replace(blank_playback(rig.armature()), use_nla=False),
        current_scene().frame_start,
    )
    with pending_takes(progress) as pending:
        name = match.name + suffix
        baked = yield from pending.bake(rig, clip, first, options, blank, name, full_size=False)
        rig.armature()  # cancels if it is gone
    return rig, match, baked


def _preview(wanted: Match | str, progress: Progress) -> Steps[Report]:
    """The job of Preview."""
    global previewed
    rig, previewed, baked = yield from _bake(wanted, BakeOptions(), " preview", progress)
    make_preview(rig.armature(), baked.action, baked.play(rig.armature()))
    previews.start_playback()
    serious = [note for note in baked.notes if note.level != "info"]
    return Report(f"Previewing {previewed.name!r}", serious, is_quiet=not serious)


def _use_as_reference(wanted: Match | str, progress: Progress) -> Steps[Report]:
    """The job of Use as Reference: a new action, which becomes the Reference panel's."""
    _, _, baked = yield from _bake(wanted, chosen_options("hips"), "", progress)
    protect_action(baked.action)
    settings, notes = settings_of(bpy.context), list(baked.notes)
    settings.source, settings.use_range, settings.action = None, False, baked.action
    if settings.shot.segments:
        text = "Send Reference sends the shot instead, until its segments are removed"
        notes.append(warning("reference_unused", text))
    jobs.push_undo("Use as Reference")
    return Report(f"The reference is now {baked.action.name!r}", notes)


def _add_as_segment(wanted: Match | str, progress: Progress) -> Steps[Report]:
    """The job of Add as Segment: a new action, and a reference segment of it at the shot's end."""
    rig, _, baked = yield from _bake(wanted, chosen_options("hips"), "", progress)
    protect_action(baked.action)
    shot = settings_of(bpy.context).shot
    if not shot.segments and not shot.is_property_set("frame_start"):
        shot.frame_start = current_scene().frame_start
    segment = shot.segments.add()
    segment.armature, segment.action, segment.length = rig.armature(), baked.action, len(baked.take)
    shot.active = len(shot.segments) - 1
    jobs.push_undo("Add as Segment")
    return Report(f"Segment {len(shot.segments)} of the shot is {baked.action.name!r}", baked.notes)


def _search_by_example(progress: Progress) -> Steps[Report]:
    """The job that samples what the rig plays. The search itself then runs in the background."""
    armature = required_armature(bpy.context)
    rig, name = RigHandle.whole(bpy.context, armature), (assigned_action(armature) or armature).name
    if waiting := waiting_take(bpy.context, armature):
        # Sample what is on show. A handle passes over a waiting take of its own kind, repair or
        # not, so it needs the other kind while the take shows, and the same while that is hidden.
        shows_take = not waiting.set_aside
        rig = replace(rig, to_repair=waiting.is_repair != shows_take)
    del armature, waiting  # nothing of Blender's may be held across a yield
    clip, _ = yield from rig.sample(progress)
    search_by(Example(rig.at_origin(clip), name))
    return Report(f"Searching for motion like {name!r}", is_quiet=True)


def _label(name: str, text: str, _progress: Progress) -> Steps[Report]:
    """The job of Edit Label."""
    match = yield from jobs.in_thread(partial(Library().label, name, text), lambda: None)
    return Report(f"{match.name!r} is now labelled {match.label!r}", is_quiet=True)


def _clip_property() -> Any:
    return props.StringProperty(
        name="Clip",
        description="A clip's name. If it is among the results, the frames that were found",
        options={"HIDDEN", "SKIP_SAVE"},
    )


class _RigOperator(jobs.IdleOperator):
    """An operator that needs an armature."""

    @classmethod
    def why_unavailable(cls, context: Context) -> str:
        return "" if chosen_armature(context) else "Select an armature, or add the example"


class _ClipOperator(_RigOperator):
    """An operator that puts a clip on the chosen rig."""

    bl_options = {"UNDO"}

    def run(self, job: Callable[[Match | str, Progress], Steps[Report]], name: str) -> Status:
        """Start the job on the clip of this name, or with none on that which was last previewed."""
        wanted = (_shown_match(name) or name) if name or not previewed else previewed
        return jobs.run(self, partial(job, wanted), PANEL)


class ANIMATICA_REF_OT_preview_clip(_ClipOperator):
    """Play this clip on the rig for now. The rig's own actions and pose come back afterwards"""

    bl_idname = "animatica_ref.preview_clip"
    bl_label = "Preview"
    bl_options = set()  # no undo step: an undo ends a preview, so the step would restore nothing

    clip: str = _clip_property()

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        lines = [cls.__doc__ or ""]
        if match := _shown_match(properties.clip):
            place = f"{valid_text(str(match.file))} {match.action}".strip()
            lines += ["", f"Frames {match.frames[0]} to {match.frames[1]} of {place}", match.credit]
        return "\n".join(lines).strip()

    def execute(self, context: Context) -> Status:
        return self.run(_preview, self.clip)


class ANIMATICA_REF_OT_end_preview(jobs.IdleOperator):
    """Stop the preview, and put the rig back as it was"""

    bl_idname = "animatica_ref.end_preview"
    bl_label = "End Preview"

    def execute(self, context: Context) -> Status:
        previews.end()
        jobs.finish(None)
        return {"FINISHED"}


class ANIMATICA_REF_OT_use_as_reference(_ClipOperator):
    """Put this clip on the rig as a new action, and choose that in the Reference panel"""

    bl_idname = "animatica_ref.use_as_reference"
    bl_label = "Use as Reference"

    clip: str = _clip_property()

    def execute(self, context: Context) -> Status:
        return self.run(_use_as_reference, self.clip)


class ANIMATICA_REF_OT_add_as_segment(_ClipOperator):
    """Put this clip on the rig as a new action, and add that to the end of the shot"""

    bl_idname = "animatica_ref.add_as_segment"
    bl_label = "Add as Segment"

    clip: str = _clip_property()

    def execute(self, context: Context) -> Status:
        return self.run(_add_as_segment, self.clip)


class ANIMATICA_REF_OT_search_by_example(_RigOperator):
    """Find the clips that move like what the rig plays now"""

    bl_idname = "animatica_ref.search_by_example"
    bl_label = "Search by Example"

    def execute(self, context: Context) -> Status:
        return jobs.run(self, _search_by_example, PANEL, ends_preview=False)


class ANIMATICA_REF_OT_clear_example(Operator):
    """Search by text again"""

    bl_idname = "animatica_ref.clear_example"
    bl_label = "Clear Example"
    bl_options = {"INTERNAL"}

    def execute(self, context: Context) -> Status:
        search_by(None)
        return {"FINISHED"}


class ANIMATICA_REF_OT_label_clip(jobs.IdleOperator):
    """Say in your own words what this clip shows. Searches and sentences then go by that"""

    bl_idname = "animatica_ref.label_clip"
    bl_label = "Edit Label"

    clip: str = _clip_property()
    label: str = props.StringProperty(
        name="Label",
        description="What the clip shows. Empty: the label that it had before yours",
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: Context, event: Event) -> Status:
        if match := _shown_match(self.clip):
            self.label = match.label
        return window_manager().invoke_props_dialog(self, width=400)

    def execute(self, context: Context) -> Status:
        return jobs.run(self, partial(_label, self.clip, self.label), PANEL, ends_preview=False)


class ANIMATICA_REF_OT_copy_credit(Operator):
    """Copy the credit lines of the library clips in the rig's motion to the clipboard"""

    bl_idname = "animatica_ref.copy_credit"
    bl_label = "Copy Credit"

    @classmethod
    def poll(cls, context: Context) -> bool:
        armature = chosen_armature(context)
        if not (armature and credit_notes(armature)):
            cls.poll_message_set("The rig plays nothing that has a credit line")
            return False
        return True

    def execute(self, context: Context) -> Status:
        lines = credit_notes(required_armature(context))
        window_manager().clipboard = "\n".join(lines)
        self.report({"INFO"}, f"Copied {count(len(lines), 'credit line')}")
        return {"FINISHED"}
