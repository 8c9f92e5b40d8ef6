"""Export Reference."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Event, Operator

from ..blender.playback import actions_for
from ..errors import AnimaticaError, Cancelled
from ..files import refuse_overwrite, size_text
from ..progress import Progress
from ..tasks import write
from ..tasks.exporting import inputs_of, output_for
from ..tasks.naming import Names
from ..words import count
from . import jobs
from .jobs import Report, Steps
from .reference import Reference
from .settings import settings_of


def _export(path: Path, all_actions: bool, progress: Progress) -> Steps[Report]:
    reference, settings = Reference.chosen(bpy.context), settings_of(bpy.context)
    length = settings.length if settings.use_length else None
    del settings
    if all_actions:
        return (yield from _export_all(reference, path.parent, length, progress))
    refuse_overwrite(path, *inputs_of(None))
    clip, _ = yield from reference.sample(progress)
    notes = write(clip, path, format="reference", duration_frames=length)
    return Report(f"Wrote {path.name}, {size_text(path.stat().st_size)}", notes)


def _export_all(
    reference: Reference, folder: Path, length: int | None, progress: Progress
) -> Steps[Report]:
    actions = {action.session_uid: action.name for action in actions_for(reference.armature())}
    if not actions:
        raise AnimaticaError(f"armature {reference.armature().name!r} has no actions")
    names, failures, notes = Names(), [], []
    for number, (session_uid, name) in enumerate(actions.items()):
        progress.report(number / len(actions), f"Exporting {name}")
        yield
        try:
            clip, _ = yield from replace(reference, action_id=session_uid, frames=None).sample(
                Progress()
            )
            found = write(clip, output_for(folder, names.claim(name), None), duration_frames=length)
            notes += [f"{name}: {note}" for note in found]
        except Cancelled:
            raise
        except AnimaticaError as error:
            failures.append(f"{name} failed: {error}")
    headline = f"Wrote {count(len(actions) - len(failures), 'reference')} to {folder.name}"
    return Report(
        headline + f", {len(failures)} failed" * bool(failures), failures + notes, bool(failures)
    )


class ANIMATICA_REF_OT_export_reference(Operator):
    """Save the reference as a JSON file, to send it some other way"""

    bl_idname = "animatica_ref.export_reference"
    bl_label = "Export Reference"

    filepath: StringProperty(name="File", description="Where to save it", subtype="FILE_PATH")
    all_actions: BoolProperty(
        name="All Actions",
        description="Save every action of the rig in this folder, as <action>/reference.json",
    )
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    @classmethod
    def poll(cls, context: Context) -> bool:
        return jobs.idle(cls)

    def invoke(self, context: Context, event: Event) -> set[str]:
        self.filepath = self.filepath or "reference.json"
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> set[str]:
        path = Path(bpy.path.abspath(self.filepath or "//reference.json"))
        if path.is_dir() or self.filepath.endswith(("/", "\\")):
            path /= "reference.json"
        path = Path(bpy.path.ensure_ext(str(path), ".json"))
        return jobs.run(self, partial(_export, path, self.all_actions))


CLASSES = (ANIMATICA_REF_OT_export_reference,)
