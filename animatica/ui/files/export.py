"""Export Reference, and File > Export."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import bpy
from bpy.types import Context, Event, Menu

from ...blender.scene.playback import actions_for
from ...errors import AnimaticaError
from ...failures import Failures
from ...files import recording_inputs, size_text
from ...formats.options import WriteOptions
from ...formats.table import EXTENSIONS, FORMATS, format_of
from ...motion import Clip
from ...notes import Note
from ...progress import Progress, Steps
from ...tasks.environment import open_scene_files
from ...tasks.output_folder import UniqueNames
from ...tasks.verbs.export import output_path
from ...tasks.worker import Worker
from ...tasks.writer import write_clip
from ...words import count
from .. import drawing, jobs
from ..jobs import Report
from ..lookup import required_armature, settings_of, waiting_take
from ..rig_handle import RigHandle
from ..typed_bpy import Status, menu_layout, props, window_manager
from ..wording import ORDER_ITEMS, UNIT_ITEMS, UP_ITEMS


def _export(
    path: Path, all_actions: bool, options: WriteOptions | None, progress: Progress
) -> Steps[Report]:
    """The job that writes what the rig plays, or with no `options` the reference to be sent."""
    context = bpy.context
    if options:
        rig = RigHandle.whole(context, required_armature(context))
        waiting = waiting_take(context, rig.armature())
        if waiting and not all_actions:
            rig = replace(rig, to_repair=not waiting.is_repair)
    else:
        length = settings_of(context).length if settings_of(context).use_length else None
        rig = RigHandle.chosen(context)
        options = WriteOptions("reference", duration_frames=length)
    if all_actions:
        return (yield from _export_all(rig, path.parent, options, progress))
    clip, _ = yield from rig.sample(progress)
    notes = yield from _write(rig, clip, path, options, progress)
    return Report(f"Wrote {path.name}, {size_text(path.stat().st_size)}", notes)


def _export_all(
    rig: RigHandle, folder: Path, options: WriteOptions, progress: Progress
) -> Steps[Report]:
    """Write each of the armature's actions into the folder. A bad one costs only itself."""
    actions = {action.session_uid: action.name for action in actions_for(rig.armature())}
    if not actions:
        raise AnimaticaError(f"armature {rig.armature().name!r} has no actions")
    names, failures, notes = UniqueNames(), Failures(), []
    for index, (session_uid, name) in enumerate(actions.items()):
        progress.report(index / len(actions), f"Exporting {name}")
        yield
        with failures.caught(f"{name} failed"):
            action = replace(rig, action_id=session_uid, frames=None)
            clip, _ = yield from action.sample(Progress())
            path = output_path(folder, names.claim(name), options.format)
            found = yield from _write(rig, clip, path, options, progress)
            notes += [note.about(name) for note in found]
    headline = f"Wrote {count(len(actions) - len(failures), 'file')} to {folder.name}"
    if failures:
        headline += f", {len(failures)} failed"
    return Report.of_batch(headline, failures, notes)


def _write(
    rig: RigHandle, clip: Clip, path: Path, options: WriteOptions, progress: Progress
) -> Steps[list[Note]]:
    """Write the clip on a thread, never over a file of the open scene, and return the notes."""
    linked = open_scene_files()
    with Worker() as worker:

        def write() -> list[Note]:
            with recording_inputs(linked):
                return write_clip(clip, path, options, progress, worker)

        return (yield from jobs.in_thread(write, still_wanted=rig.armature))


class ANIMATICA_REF_OT_export_reference(jobs.IdleOperator):
    """Save the reference as a JSON file, to send it some other way"""

    bl_idname = "animatica_ref.export_reference"
    bl_label = "Export Reference"

    filepath: str = props.StringProperty(
        name="File", description="Where to save it", subtype="FILE_PATH"
    )
    all_actions: bool = props.BoolProperty(
        name="All Actions",
        description="Save every action of the rig in this folder, as <action>/reference.json",
    )
    filter_glob: str = props.StringProperty(default="*.json", options={"HIDDEN"})
    check_existing: bool = props.BoolProperty(default=True, options={"HIDDEN"})

    def invoke(self, context: Context, event: Event) -> Status:
        self.filepath = self.filepath or "reference.json"
        window_manager().fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> Status:
        path = Path(bpy.path.abspath(self.filepath or "//reference.json"))
        if path.is_dir() or self.filepath.endswith(("/", "\\")):
            path /= "reference.json"
        path = Path(bpy.path.ensure_ext(str(path), ".json"))
        return jobs.run(self, partial(_export, path, self.all_actions, None))


class ANIMATICA_REF_OT_export_motion(jobs.IdleOperator):
    """Save what the rig plays as BVH, glTF, AMASS or another format"""

    bl_idname = "animatica_ref.export_motion"
    bl_label = "Export Motion"

    filepath: str = props.StringProperty(
        name="File", description="Where to save it", subtype="FILE_PATH"
    )
    format: str = props.EnumProperty(
        name="Format",
        description="The kind of file. By default, the one that the extension stands for",
        items=[
            (e.name, f"{e.label} ({e.extensions[0]})", f"Write {e.label}") for e in FORMATS.values()
        ],
        default="bvh",
    )
    all_actions: bool = props.BoolProperty(
        name="All Actions", description="Save every action of the rig in this folder"
    )
    units: str = props.EnumProperty(
        name="Units", description="The file's unit of length", items=UNIT_ITEMS, default="cm"
    )
    up: str = props.EnumProperty(
        name="Up", description="The file's up axis", items=UP_ITEMS, default="z"
    )
    standard_tpose: bool = props.BoolProperty(
        name="Standard T-Pose", description="Rest in the T-pose, not in SOMA's own"
    )
    quat_order: str = props.EnumProperty(
        name="Quaternion", description="The order of its parts", items=ORDER_ITEMS
    )
    rest_zero: bool = props.BoolProperty(
        name="Rest Zero", description="Angles are zero in Kimodo's rest pose"
    )
    clamp: bool = props.BoolProperty(name="Clamp", description="Keep every hinge within its limits")
    check_existing: bool = props.BoolProperty(default=True, options={"HIDDEN"})

    def invoke(self, context: Context, event: Event) -> Status:
        self.format = self.format  # marks it as set, so that no typed extension overrules it
        self.filepath = self.filepath or "motion"
        self.check(context)
        window_manager().fileselect_add(self)
        return {"RUNNING_MODAL"}

    def _format_options(self) -> list[str]:
        """The names of this operator's properties that apply to the chosen format."""
        properties = self.properties.bl_rna.properties
        return [name for name in FORMATS[self.format].options if name in properties]

    def draw(self, context: Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        for name in ("format", *self._format_options(), "all_actions"):
            self.layout.prop(self, name)

    def check(self, context: Context) -> bool:
        """Keep the extension in step with the format."""
        stem, suffix = os.path.splitext(self.filepath)
        wanted = FORMATS[self.format].extensions
        if suffix.lower() in wanted or not os.path.basename(self.filepath):
            return False
        self.filepath = (stem if suffix.lower() in EXTENSIONS else self.filepath) + wanted[0]
        return True

    def execute(self, context: Context) -> Status:
        has_known_suffix = Path(self.filepath).suffix.lower() in EXTENSIONS
        if has_known_suffix and not self.properties.is_property_set("format"):
            self.format = format_of(Path(self.filepath)).name
        if not os.path.basename(self.filepath) or Path(bpy.path.abspath(self.filepath)).is_dir():
            self.filepath = os.path.join(self.filepath, "motion")
        self.check(context)
        chosen = {name: getattr(self, name) for name in self._format_options()}
        path, options = Path(bpy.path.abspath(self.filepath)), WriteOptions(self.format, **chosen)
        return jobs.run(self, partial(_export, path, self.all_actions, options))


def menu_entry(menu: Menu, context: Context) -> None:
    """Draw our line of File > Export."""
    drawing.button(menu_layout(menu), "export_motion", text="Motion (.bvh, .glb, .npz, .csv)")
