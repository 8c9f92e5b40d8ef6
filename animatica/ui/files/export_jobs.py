"""The jobs behind Export Reference and File > Export."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy

from ...blender.access import active_action, current_scene, runs_scripts
from ...blender.rest_pose import top_bone
from ...blender.scene.playback import actions_for
from ...errors import AnimaticaError
from ...failures import Failures
from ...files import recording_inputs, size_text
from ...formats.options import ReadOptions, WriteOptions
from ...formats.table import output_format
from ...motion.resample import same_rate
from ...notes import OPTIONS, Note, info, warning
from ...progress import Progress, Steps
from ...tasks.batch.names import UniqueNames
from ...tasks.delivery.from_python import write_like_origin
from ...tasks.delivery.from_scene import export_character
from ...tasks.environment import open_scene_files
from ...tasks.verbs.export import output_path
from ...tasks.worker import Worker
from ...tasks.writer import write_clip
from ...words import count
from .. import jobs
from ..jobs import Report
from ..lookup import required_armature, settings_of, waiting_take
from ..rig_handle import RigHandle
from .origins import origin_like


def export_reference(path: Path, all_actions: bool, progress: Progress) -> Steps[Report]:
    """The job that writes the reference which would be sent, or one for each action."""
    settings = settings_of(bpy.context)
    options = WriteOptions(
        "reference", duration_frames=settings.length if settings.use_length else None
    )
    del settings  # nothing of Blender's may be held across a yield
    rig = RigHandle.chosen(bpy.context)
    if all_actions:
        return (yield from _export_each_action(rig, path.parent, options, progress))
    return _report(path, (yield from _export_action(rig, path, options, progress)))


def export_motion(
    path: Path, all_actions: bool, options: WriteOptions, preserve: bool, progress: Progress
) -> Steps[Report]:
    """The job that writes what the rig plays, or all its actions.

    With `preserve`, the format's `options` apply only to an action that came from no such file.
    """
    rig = RigHandle.whole(bpy.context, required_armature(bpy.context))
    file_format = output_format(path, options)
    like = preserve and origin_like(active_action(rig.armature()), file_format)
    if file_format.holds_meshes and (options.engine or (preserve and (all_actions or not like))):
        options = replace(options, preserve=preserve)
        notes = yield from _export_character(rig, path, all_actions, options, progress)
        if like:
            text = f"All Actions writes the scene's rig, without the meshes of {like[0].path.name}"
            notes.append(warning("mesh_left_out", text))
        return _report(path, notes)
    if all_actions:
        return (yield from _export_each_action(rig, path.parent, options, progress, preserve))
    if waiting := waiting_take(bpy.context, rig.armature()):
        rig = replace(rig, to_repair=not waiting.is_repair)
    del waiting
    notes = yield from _export_action(rig, path, options, progress, preserve)
    if file_format.holds_meshes and not preserve:
        text = f"Only the body's skeleton is written; {OPTIONS} keeps the rig's bones and meshes"
        notes.append(info("not_preserved", text, options=["preserve"]))
    return _report(path, notes)


def _report(path: Path, notes: list[Note]) -> Report:
    return Report(f"Wrote {path.name}, {size_text(path.stat().st_size)}", notes)


def _export_each_action(
    rig: RigHandle, folder: Path, options: WriteOptions, progress: Progress, preserve: bool = False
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
            path = output_path(folder, names.claim(name), options.format)
            quiet = Progress(lambda *_: progress.report(progress.fraction, progress.label))
            found = yield from _export_action(action, path, options, quiet, preserve)
            notes += [note.about(name) for note in found]
    headline = f"Wrote {count(len(actions) - len(failures), 'file')} to {folder.name}"
    if failures:
        headline += f", {len(failures)} failed"
    return Report.of_batch(headline, failures, notes)


def _export_action(
    rig: RigHandle, path: Path, options: WriteOptions, progress: Progress, preserve: bool = False
) -> Steps[list[Note]]:
    """Sample the handle's motion and write it with no mesh, or into a copy of its origin."""
    file_format, like = output_format(path, options), None
    if preserve:
        like = origin_like(rig.action() or active_action(rig.armature()), file_format)
        if not like and file_format.name == "bvh":
            rig = replace(rig, root=rig.root or top_bone(rig.armature()))
    clip, _ = yield from rig.sample(progress)

    def write(worker: Worker) -> list[Note]:
        if like is None:
            return write_clip(clip, path, options, progress, worker)
        origin, fps = like
        writing = WriteOptions(fps=fps, preserve=True)
        notes = write_like_origin(clip, origin, path, writing, worker, progress)
        if fps > clip.fps and not same_rate(fps, clip.fps):
            text = (
                f"The scene has {clip.fps:g} fps, so the file's {fps:g} fps are interpolated; "
                "import with Set Scene Rate to keep every frame"
            )
            notes.append(warning("resampled", text, figures={"from_fps": clip.fps, "to_fps": fps}))
        return notes

    return (yield from _in_thread(write, rig))


def _export_character(
    rig: RigHandle, path: Path, all_actions: bool, options: WriteOptions, progress: Progress
) -> Steps[list[Note]]:
    """Write the rig with its meshes. A worker does so from a copy, so the scene is not touched."""
    reading = ReadOptions(rig.armature().name, trust_scripts=runs_scripts(), roles=rig.roles)
    with TemporaryDirectory() as folder:
        copy = Path(folder, "scene.blend")
        blocks = {current_scene(), *actions_for(rig.armature())}
        bpy.data.libraries.write(str(copy), blocks, path_remap="ABSOLUTE", fake_user=True)
        del blocks

        def write(worker: Worker) -> list[Note]:
            return export_character(copy, reading, path, options, all_actions, worker, progress)

        return (yield from _in_thread(write, rig))


def _in_thread(write: Callable[[Worker], list[Note]], rig: RigHandle) -> Steps[list[Note]]:
    """Run a function that writes a file, never over a file of the open scene. Returns its notes."""
    linked = open_scene_files()
    with Worker() as worker:

        def protected() -> list[Note]:
            with recording_inputs(linked):
                return write(worker)

        return (yield from jobs.in_thread(protected, still_wanted=rig.armature))
