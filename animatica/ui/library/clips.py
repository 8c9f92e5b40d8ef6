"""The operators on clips: search by example, preview, use in a take, label and credit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.types import Context, Event, Operator

from ...bake_options import BakeOptions
from ...blender.access import current_scene
from ...blender.baking.baker import BakedTake
from ...blender.builder import blank_playback
from ...blender.scene.credits import credit_notes
from ...blender.scene.playback import assigned_action, protect_action
from ...blender.scene.preview import make_preview
from ...blender.scene.timeline import default_range, preview_range_hides
from ...blender.targets import TargetRig
from ...errors import AnimaticaError
from ...library.catalog import open_catalog
from ...library.search.hits import Hit
from ...library.starter import starter_clips
from ...library.store import SUGGESTED, Store
from ...motion import Clip
from ...notes import info, warning
from ...progress import Progress, Steps
from ...tasks.library.interface import Library, Match, matches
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


def clip_arguments(match: Match) -> dict[str, Any]:
    """The properties with which a clip operator uses this match, whatever is searched for then."""
    hit = match._hit  # `match.frames` are the file's, rounded, so they cannot give these back
    return {"clip": match.name, "frames": (hit.start, hit.stop), "mirrored": match.mirrored}


@dataclass(frozen=True)
class _ClipPart:
    """Frames `start` up to `stop` of a clip as it is indexed. A `stop` of 0 is the clip's end."""

    name: str
    start: int
    stop: int
    mirrored: bool

    def match(self) -> Match:
        """Look it up. Raises if the library has no such clip, or the clip no such frames."""
        catalog = open_catalog(Store())
        entry = catalog.required(self.name)
        stop = self.stop or entry.record.own_frames
        length = len(catalog.motion(entry))
        if not self.start < stop <= length:
            raise AnimaticaError(
                f"{entry.name!r} has no frames {self.start} up to {stop}; it has {length}"
            )
        return matches([Hit(entry, self.start, stop, 0.0, self.mirrored)])[0]


def _shown_match(name: str) -> Match | None:
    """The search result of this name that the panel shows, for a tooltip or a dialog."""
    results = queries.search.result
    return next((each for each in results.matches if each.name == name), None) if results else None


def _on_the_rig(wanted: _ClipPart, target: TargetRig, progress: Progress) -> tuple[Match, Clip]:
    """The match for a part of a clip, and its motion retargeted, noting its source."""
    match = wanted.match()
    first, last = match.frames
    text = f"{match.name!r}, from {first} to {last}"
    if match.mirrored:
        text += ", mirrored"
    source = info("source_clip", text, figures={"first": first, "last": last})
    return match, target.receive(Library().motion(match).noting(source), progress=progress)


def _bake(
    wanted: _ClipPart, options: BakeOptions, suffix: str, progress: Progress
) -> Steps[tuple[RigHandle, Match, BakedTake]]:
    """Bake a clip for the chosen rig, from the scene's start, as an action that nothing plays."""
    rig = RigHandle.of(bpy.context, required_armature(bpy.context))
    target = yield from rig.target()
    work = partial(_on_the_rig, wanted, target, progress)
    match, clip = yield from jobs.in_thread(work, rig.armature)
    blank = replace(blank_playback(rig.armature()), use_nla=False)
    first = current_scene().frame_start
    name = f"{match.name} mirrored{suffix}" if match.mirrored else match.name + suffix
    with pending_takes(progress) as pending:
        baked = yield from pending.bake(rig, clip, first, options, blank, name, full_size=False)
        rig.armature()  # cancels if it is gone
    return rig, match, baked


def _preview(wanted: _ClipPart, progress: Progress) -> Steps[Report]:
    """The job of Preview."""
    global previewed
    rig, previewed, baked = yield from _bake(wanted, BakeOptions(), " preview", progress)
    make_preview(rig.armature(), baked.action, baked.play(rig.armature()))
    previews.start_playback()
    serious = [note for note in baked.notes if note.level != "info"]
    if preview_range_hides(*default_range(rig.armature(), baked.action)):
        text = "The scene's preview range hides part of the clip; turn it off"
        serious.append(warning("outside_preview_range", text))
    return Report(f"Previewing {previewed.name!r}", serious, is_quiet=not serious)


def _use_as_reference(wanted: _ClipPart, progress: Progress) -> Steps[Report]:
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


def _add_as_segment(wanted: _ClipPart, progress: Progress) -> Steps[Report]:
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
    entry = yield from jobs.in_thread(lambda: open_catalog(Store()).required(name), lambda: None)
    if text.split() == entry.label.split():  # a plain OK must not make a suggestion the user's own
        return Report(f"The label of {entry.name!r} is unchanged", is_quiet=True)
    match = yield from jobs.in_thread(partial(Library().label, name, text), lambda: None)
    return Report(f"{match.name!r} is now labelled {match.label!r}", is_quiet=True)


def _clip_property() -> Any:
    return props.StringProperty(
        name="Clip", description="A clip's name", options={"HIDDEN", "SKIP_SAVE"}
    )


def _frames_property() -> Any:
    return props.IntVectorProperty(
        name="Frames",
        description="The first frame and the one after the last, from 0, at 30 fps. Zeros: all",
        size=2,
        min=0,
        options={"HIDDEN", "SKIP_SAVE"},
    )


def _mirrored_property() -> Any:
    return props.BoolProperty(
        name="Mirrored", description="Swap left and right", options={"HIDDEN", "SKIP_SAVE"}
    )


class _RigOperator(jobs.IdleOperator):
    """An operator that needs an armature."""

    @classmethod
    def why_unavailable(cls, context: Context) -> str:
        return "" if chosen_armature(context) else "Select an armature, or add the example"


class _ClipOperator(_RigOperator):
    """An operator that bakes a clip for the chosen rig. It has `clip`, `frames` and `mirrored`."""

    bl_options = {"UNDO"}

    def run(self, job: Callable[[_ClipPart, Progress], Steps[Report]]) -> Status:
        """Start the job on the part of a clip that the operator's properties name."""
        given: Any = self.properties
        start, stop = given.frames
        return jobs.run(
            self, partial(job, _ClipPart(given.clip, start, stop, given.mirrored)), PANEL
        )


class ANIMATICA_REF_OT_preview_clip(_ClipOperator):
    """Play this clip on the rig for now. The rig's own actions and pose come back afterwards"""

    bl_idname = "animatica_ref.preview_clip"
    bl_label = "Preview"
    bl_options = set()  # no undo step: an undo ends a preview, so the step would restore nothing

    clip: str = _clip_property()
    frames: tuple[int, int] = _frames_property()
    mirrored: bool = _mirrored_property()

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        lines = [cls.__doc__ or ""]
        if match := _shown_match(properties.clip):
            place = f"{valid_text(str(match.file))} {match.action}".strip()
            lines += ["", f"Frames {match.frames[0]} to {match.frames[1]} of {place}", match.credit]
        return "\n".join(lines).strip()

    def execute(self, context: Context) -> Status:
        return self.run(_preview)


class ANIMATICA_REF_OT_end_preview(jobs.IdleOperator):
    """Stop the preview, and put the rig back as it was"""

    bl_idname = "animatica_ref.end_preview"
    bl_label = "End Preview"

    def execute(self, context: Context) -> Status:
        previews.end()
        jobs.finish(None)
        return {"FINISHED"}


class ANIMATICA_REF_OT_use_as_reference(_ClipOperator):
    """Make this clip the Reference panel's Action, unplayed, and clear Source and Set Frames"""

    bl_idname = "animatica_ref.use_as_reference"
    bl_label = "Use as Reference"

    clip: str = _clip_property()
    frames: tuple[int, int] = _frames_property()
    mirrored: bool = _mirrored_property()

    def execute(self, context: Context) -> Status:
        return self.run(_use_as_reference)


class ANIMATICA_REF_OT_add_as_segment(_ClipOperator):
    """Make an action of this clip for the rig, and add that to the end of the shot"""

    bl_idname = "animatica_ref.add_as_segment"
    bl_label = "Add as Segment"

    clip: str = _clip_property()
    frames: tuple[int, int] = _frames_property()
    mirrored: bool = _mirrored_property()

    def execute(self, context: Context) -> Status:
        return self.run(_add_as_segment)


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
        notes = credit_notes(required_armature(context))
        window_manager().clipboard = "\n".join(notes)
        self.report({"INFO"}, f"Copied {count(len(notes), 'credit line')}")
        return {"FINISHED"}


@persistent
def _on_load(*_: object) -> None:
    """Forget the previewed clip and the example, which belong to the file that is closed."""
    global previewed
    previewed = None
    search_by(None)


def register() -> None:
    """Have the loading of a file clear the previewed clip and the example."""
    bpy.app.handlers.load_pre.append(_on_load)


def unregister() -> None:
    """Clear them now, and remove the handler that `register` added."""
    _on_load()
    bpy.app.handlers.load_pre.remove(_on_load)
